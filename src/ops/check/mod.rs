//! Finds everything that would stop an agent from using a log: in its rows, in its frames, and in its place in the
//! root.
//!
//! Checking changes nothing and takes no lock. Each [`CheckReport`] is independent of the others, so logs are checked in
//! parallel and reported batch by batch. A file can have an error only if the target release reads it, or if it stops
//! its root from being listed.

mod blockers;
mod findings;
mod moved_trees;

use std::path::PathBuf;

pub use blockers::add_blockers;
pub use findings::Finding;

use self::findings::FindingCollector;
use self::moved_trees::MovedTrees;
use super::parallel;
use crate::agents::given_titles::GivenTitles;
use crate::agents::survey::{Item, Role, Survey};
use crate::agents::{Host, Problem, Rule, Severity, Summary, Version, layout, run_rules_over};
use crate::error::{Error, ErrorKind, Result};
use crate::store::Store;

/// Reports wait in memory for the slowest log of their batch, and larger logs give larger reports. So a batch is
/// limited in bytes as well as in files.
const BATCH_BYTES: u64 = 32 << 20;
const BATCH_FILES: usize = 256;

/// What a log's worst problem means for its conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Sound,
    /// The log opens, but its next turn will fail, or will leave a log that no longer opens.
    Stuck,
    Broken,
}

impl Verdict {
    pub const ALL: [Self; 3] = [Self::Sound, Self::Stuck, Self::Broken];

    pub fn of(worst: Severity) -> Self {
        match worst {
            Severity::Warning => Self::Sound,
            Severity::Stuck => Self::Stuck,
            Severity::Broken => Self::Broken,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Sound => "sound",
            Self::Stuck => "stuck",
            Self::Broken => "broken",
        }
    }
}

/// What is wrong with one file.
pub struct CheckReport {
    pub path: PathBuf,
    pub role: Role,
    pub state: Verdict,
    /// The summary is empty for a file that was not read.
    pub summary: Summary,
    /// The findings about the file come first, and then those about its rows, by line and column.
    pub findings: Vec<Finding>,
    /// For each rule, this counts the findings that were left out.
    pub omitted: Vec<(Rule, u64)>,
    /// `errors` and `warnings` count the omitted findings too.
    pub errors: u64,
    pub warnings: u64,
    /// This is true if the file could not be read, so that its rows are unchecked.
    pub is_unread: bool,
}

/// Checks the survey's files in parallel, and calls `each` with their reports in order. Up to `most` findings are
/// kept for each rule and file. `progress` is called as each file is done.
pub fn all<E>(
    store: &Store,
    survey: &Survey,
    most: usize,
    progress: impl Fn(&Item) + Sync,
    mut each: impl FnMut(CheckReport) -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    let check = |item: &Item| {
        let report = file(store, item, most);
        progress(item);
        report
    };
    let mut titles = GivenTitles::new(&store.config.rules.homes);
    let mut moved_trees = MovedTrees::new(&store.config.rules);
    let mut each = |mut report: CheckReport| {
        moved_trees.add_to(&mut report);
        let given = report.summary.header.as_ref().and_then(|header| titles.of(&report.path, &header.id));
        report.summary.title = given.or(report.summary.title);
        each(report)
    };
    let mut rest = &survey.items[..];
    while !rest.is_empty() {
        let mut bytes = 0;
        let fits = |item: &&Item| {
            bytes += item.size;
            bytes <= BATCH_BYTES
        };
        let count = rest.iter().take(BATCH_FILES).take_while(fits).count().max(store.config.threads);
        let batch;
        (batch, rest) = rest.split_at(count.min(rest.len()));
        parallel::map(store, batch, check).into_iter().try_for_each(&mut each)?;
    }
    Ok(())
}

/// Checks one file, and keeps `most` findings of each rule.
pub fn file(store: &Store, item: &Item, most: usize) -> CheckReport {
    let begin = || {
        let mut findings = FindingCollector::new(item.role == Role::Read, most);
        item.problems.iter().for_each(|problem| findings.add_about_file(problem.clone()));
        findings
    };
    let read = |version: &Version| -> Result<_> {
        let mut findings = begin();
        let summary = problems_of(store, version, |problem| findings.add(problem))?;
        findings.locate(version)?;
        Ok((findings, summary))
    };
    // This runs the rules while a large log is still being indexed.
    let read_early = |rows| {
        let (mut findings, agent) = (begin(), layout::agent_named(&item.path)?);
        let add = |problem| {
            findings.add(problem);
            Ok(())
        };
        let summary = run_rules_over(rows, &item.path, agent, store.options(), add).ok()?;
        Some((findings, summary))
    };
    let finish = |version: &Version, early: Option<(FindingCollector, Summary)>| {
        let Some((mut findings, summary)) = early else { return read(version) };
        let problems = store.options().judge(version.agent()?).check_file(store, version, &summary)?;
        problems.into_iter().for_each(|problem| findings.add(problem));
        findings.locate(version).map(|()| (findings, summary))
    };
    let outcome: Result<_> = match item.role {
        Role::Stray => Ok((begin(), Summary::default())),
        _ => store.open_and_read(&item.path, read_early).and_then(|(version, early)| {
            let outcome = match finish(&version, early.flatten()) {
                Err(error) if error.kind == ErrorKind::Stale => read(&store.reindex(&version)?),
                outcome => outcome,
            };
            version.text.evict();
            outcome
        }),
    };
    let is_unlisted =
        item.problems.iter().any(|problem| problem.rule == Rule::Unreadable && problem.refused_by.target);
    let is_unread = is_unlisted || outcome.as_ref().is_err_and(|error| error.kind != ErrorKind::Limit);
    let (findings, summary) = outcome.unwrap_or_else(|error| {
        let mut findings = begin();
        findings.add(problem_of(&error));
        (findings, Summary::default())
    });
    CheckReport { is_unread, ..findings.into_report(item, summary) }
}

/// Calls `each` with every problem of a log's frames, its rows and its subagents, in no particular order.
fn problems_of(store: &Store, version: &Version, mut each: impl FnMut(Problem)) -> Result<Summary> {
    let (options, agent) = (store.options(), version.agent()?);
    let summary = version.run_rules(agent, options, |problem| {
        each(problem);
        Ok(())
    })?;
    options.judge(agent).check_file(store, version, &summary)?.into_iter().for_each(each);
    Ok(summary)
}

fn problem_of(error: &Error) -> Problem {
    let rule = if error.kind == ErrorKind::Limit { Rule::Limit } else { Rule::Unreadable };
    let problem = Problem::new(rule, 1, &error.message);
    match &error.hint {
        Some(hint) => problem.with_fix(hint.to_string()),
        None => problem,
    }
}
