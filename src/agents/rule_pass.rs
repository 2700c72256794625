//! Runs an agent's rules over a version of a log, from its start or from where an earlier version ended.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::resumable::{Resumable, put, take};
use super::version::until_failure;
use super::{Agent, Checker, Options, Problem, Severity, Summary, Version};
use crate::error::{Context, Result};
use crate::frames::{Chunk, Index, Rows, Source};
use crate::rows::lines::{self, Line};

impl Version {
    /// Runs an agent's rules over every row, and stops if `report` fails.
    pub fn run_rules(
        &self,
        agent: &dyn Agent,
        options: &Options,
        report: impl FnMut(Problem) -> Result<()>,
    ) -> Result<Summary> {
        self.run_rules_with(agent, options, |_| {}, report)
    }

    /// Shows `observe` each line too.
    pub fn run_rules_with(
        &self,
        agent: &dyn Agent,
        options: &Options,
        mut observe: impl FnMut(&Line),
        mut report: impl FnMut(Problem) -> Result<()>,
    ) -> Result<Summary> {
        let mut pass = RulePass::new(agent, options, &self.path);
        self.each_line(|line| {
            observe(line);
            pass.line(line, &mut report)
        })?;
        pass.finish(report)
    }
}

/// Like [`Version::run_rules`], for the rows of the log at `path`.
pub fn run_rules_over(
    mut rows: Rows<impl Source>,
    path: &Path,
    agent: &dyn Agent,
    options: &Options,
    mut report: impl FnMut(Problem) -> Result<()>,
) -> Result<Summary> {
    let mut pass = RulePass::new(agent, options, path);
    until_failure(path, |visit| lines::each(&mut rows, visit), |line| pass.line(line, &mut report))?;
    pass.finish(report)
}

struct RulePass<'a> {
    checker: Checker<'a>,
    /// Found, and not yet reported.
    problems: Vec<Problem>,
}

impl<'a> RulePass<'a> {
    fn new(agent: &dyn Agent, options: &'a Options, path: &Path) -> Self {
        Self { checker: Checker::new(agent, options, Some(path)), problems: Vec::new() }
    }

    #[inline]
    fn line(&mut self, line: &Line, report: impl FnMut(Problem) -> Result<()>) -> Result<()> {
        self.checker.line(line, &mut self.problems);
        if self.problems.is_empty() { Ok(()) } else { self.problems.drain(..).try_for_each(report) }
    }

    fn finish(mut self, report: impl FnMut(Problem) -> Result<()>) -> Result<Summary> {
        let summary = self.checker.finish(&mut self.problems);
        self.problems.into_iter().try_for_each(report).map(|()| summary)
    }
}

/// What problems come to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub errors: u64,
    pub worst: Option<Severity>,
}

impl Tally {
    pub fn add(&mut self, problem: &Problem) {
        self.errors += u64::from(problem.is_error());
        self.worst = self.worst.max(Some(problem.severity()));
    }
}

/// The rules at the end of a version, so that rows appended to it are judged without a second pass.
pub struct HeadStart<'a> {
    pass: RulePass<'a>,
    path: PathBuf,
    /// Of the version that was read.
    index: Option<Arc<Index>>,
    /// Of the problems so far, which any version that begins with these rows has too.
    tally: Tally,
}

impl<'a> HeadStart<'a> {
    pub(super) fn new(log: &Version, options: &'a Options) -> Result<Self> {
        let pass = RulePass::new(log.agent()?, options, &log.path);
        Ok(Self { pass, path: log.path.clone(), index: None, tally: Tally::default() })
    }

    /// Whether `log` begins with the rows that were read.
    pub fn fits(&self, log: &Version) -> Result<bool> {
        let Some(index) = &self.index else { return Ok(true) };
        // A row may have the text of a marker.
        let markers = |index: &'_ Index| index.damaged().map(Chunk::marker).collect::<Vec<_>>();
        let is_alike =
            self.path == log.path && !index.ends_inside_row() && markers(index) == markers(log.text.index());
        Ok(is_alike && log.text.continues(index).doing("read it", &log.path)?)
    }

    /// Reads the other rows of a log that [fits](Self::fits), and returns how many bytes those were.
    pub(super) fn catch_up(&mut self, log: &Version, mut observe: impl FnMut(&Line)) -> Result<u64> {
        let (rows, offset) = self.rest_of(log);
        log.each_of(rows, offset, |line| {
            observe(line);
            self.pass.line(line, |problem| {
                self.tally.add(&problem);
                Ok(())
            })
        })?;
        self.index = Some(log.text.index().clone());
        Ok(log.text.len() - offset)
    }

    /// Of all problems, if the log ends here.
    pub fn finish(mut self) -> (Tally, Summary) {
        let summary = self.pass.checker.finish(&mut self.pass.problems);
        self.pass.problems.iter().for_each(|problem| self.tally.add(problem));
        (self.tally, summary)
    }

    /// Like [`Version::run_rules`] for a log that [fits](Self::fits), but tallies the problems that were found
    /// before instead of reporting them.
    pub fn run_on(
        mut self,
        log: &Version,
        mut report: impl FnMut(Problem) -> Result<()>,
    ) -> Result<(Tally, Summary)> {
        let (rows, offset) = self.rest_of(log);
        log.each_of(rows, offset, |line| self.pass.line(line, &mut report))?;
        Ok((self.tally, self.pass.finish(report)?))
    }

    fn rest_of(&self, log: &Version) -> (Rows, u64) {
        let (lines, offset) = self.index.as_ref().map_or((0, 0), |index| (index.rows(), index.text_len()));
        (log.text.rows().after(lines, offset), offset)
    }
}

impl Resumable for HeadStart<'_> {
    fn save(&self, out: &mut Vec<u8>) -> Option<()> {
        self.pass.checker.save(out)?;
        put(&(&self.index, self.tally), out)
    }

    fn restore(&mut self, saved: &mut &[u8]) -> Option<()> {
        self.pass.checker.restore(saved)?;
        take(saved).map(|state| (self.index, self.tally) = state)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frames::{self, Cache, Encoding, Prior, Text};
    use crate::sys::{Stamp, fs};

    const HEADER: &str = "{\"type\":\"session\",\"version\":4,\"id\":\"chat\",\"createdAt\":1}\n";

    /// Rows of an unknown type, each a problem.
    fn notes(seqs: std::ops::Range<u64>) -> String {
        seqs.map(|seq| format!("{{\"type\":\"note/{seq}\",\"seq\":{seq},\"time\":1,\"data\":{{}}}}\n"))
            .collect()
    }

    fn version(text: &str) -> Version {
        let file = Arc::new(tempfile::tempfile().unwrap());
        std::io::Write::write_all(&mut &*file, &zstd::encode_all(text.as_bytes(), 1).unwrap()).unwrap();
        let (metadata, cache): (fs::Metadata, _) = (file.metadata().unwrap(), Cache::new(0, 1));
        let index = frames::scan(&file, metadata.len(), Encoding::Zstd, Prior::Nothing, &cache).unwrap();
        let (path, text) = ("chat/session.v4.jsonl.zstd".into(), Text::new(file, Arc::new(index), cache));
        Version { path, stamp: Stamp::of(&metadata), metadata, text, grew: false }
    }

    fn start_over<'a>(old: &str, options: &'a Options) -> HeadStart<'a> {
        let old = version(old);
        let mut start = HeadStart::new(&old, options).unwrap();
        start.catch_up(&old, |_| {}).unwrap();
        start
    }

    #[test]
    fn a_head_start_counts_the_old_problems_and_reports_the_new() {
        let (options, old) = (Options::default(), HEADER.to_owned() + &notes(0..3));
        let new = version(&(old.clone() + &notes(4..6) + "{\n"));
        let (mut whole, mut rest) = (Vec::new(), Vec::new());
        let note = |found: &mut Vec<_>, problem: Problem| {
            found.extend(problem.is_error().then_some((problem.line, problem.rule.name())));
            Ok(())
        };
        new.run_rules(new.agent().unwrap(), &options, |problem| note(&mut whole, problem)).unwrap();
        let (earlier, _) =
            start_over(&old, &options).run_on(&new, |problem| note(&mut rest, problem)).unwrap();
        assert!(rest.contains(&(5, "seq")) && rest.contains(&(7, "json")), "{rest:?}");
        assert!(earlier.errors >= 3);
        assert_eq!(rest, whole[earlier.errors as usize..]);
    }

    #[test]
    fn a_head_start_fits_only_if_rows_were_only_added() {
        let (options, old) = (Options::default(), HEADER.to_owned() + &notes(0..3));
        let fits = |old: &str, new: String| start_over(old, &options).fits(&version(&new)).unwrap();
        assert!(fits(&old, old.clone() + &notes(3..4)));
        assert!(!fits(&old, old.replace("note/1", "note/x") + &notes(3..4)));
        assert!(!fits(&old, HEADER.to_owned() + &notes(0..2)));
        assert!(!fits(old.trim_end(), old.trim_end().to_owned() + "x\n"));
    }
}
