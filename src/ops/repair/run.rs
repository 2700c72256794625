//! A run over many files: check them all, repair each that has an error, and check again.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::path::{Path, PathBuf};

use super::apply::Steps;
use super::{Listener, Outcome, Verdict};
use crate::agents::notes::Notes;
use crate::agents::repair::{Job, Plan};
use crate::agents::survey::{Role, Survey};
use crate::agents::{Problem, Rule};
use crate::frames::{Encoding, FileSource};
use crate::ops::check;
use crate::ops::check::Report;
use crate::store::history::Author;

use crate::agents::layout;
use crate::error::{Context, ErrorKind, Result};
use crate::store::{self, Store};

/// A repair can uncover errors in other files: an older generation, or the parent of a subagent.
const MOST_PASSES: usize = 4;
/// Errors remembered of each rule and file. The rows' own are found again when they are mended.
const REMEMBERED: usize = 256;

pub struct Repairer<'a> {
    pub(super) store: &'a Store,
    pub(super) author: &'a Author,
    /// The directory for logs whose own is unusable, or disagrees with their folder.
    cwd: Option<&'a str>,
    is_dry: bool,
    /// By root, as it was before the run.
    encodings: RefCell<BTreeMap<PathBuf, Option<Encoding>>>,
}

/// A file that needs repair.
struct Faulty {
    path: PathBuf,
    role: Role,
    /// The first of each rule, and each conflict with another log.
    errors: Vec<Problem>,
}

impl Faulty {
    fn of(report: Report) -> Self {
        let mut rules = BTreeSet::new();
        let errors =
            report.findings.into_iter().filter(|finding| finding.is_error()).map(|finding| finding.problem);
        let errors = errors.filter(|error| rules.insert(error.rule) || error.rule == Rule::Catalog).collect();
        Self { path: report.path, role: report.role, errors }
    }
}

impl<'a> Repairer<'a> {
    pub fn new(store: &'a Store, author: &'a Author, cwd: Option<&'a str>, is_dry: bool) -> Self {
        Self { store, author, cwd, is_dry, encodings: RefCell::default() }
    }

    /// Repairs the files of `survey`, which was made of `paths`.
    pub fn run(&self, mut survey: Survey, paths: &[PathBuf], listener: &mut dyn Listener) -> Result<()> {
        let (mut paths, mut settled, mut repaired) = (paths.to_vec(), BTreeSet::new(), BTreeSet::new());
        let mut sound = BTreeSet::new();
        for _ in 0..MOST_PASSES {
            let mut files = Vec::new();
            sound.clear();
            survey.items.retain(|item| !settled.contains(&item.path));
            let Ok(()) = check::all(
                self.store,
                &survey,
                REMEMBERED,
                |_| {},
                |report| {
                    if report.errors > 0 || is_misnamed(&report) {
                        files.push(Faulty::of(report));
                    } else if report.role == Role::Read {
                        sound.insert(report.path);
                    }
                    Ok::<(), Infallible>(())
                },
            );
            // What lies beside a log goes first, since the log may take its folder elsewhere.
            files.sort_by_key(|file| file.role == Role::Read);

            let mut has_changed = false;
            for file in files.iter().filter(|file| file.path.exists()) {
                let outcome = self.repair(file, listener);
                let path = outcome
                    .moved_to
                    .as_ref()
                    .filter(|_| !outcome.is_quarantined)
                    .unwrap_or(&file.path)
                    .clone();
                match outcome.verdict {
                    Verdict::Sound => _ = sound.insert(path),
                    Verdict::Repaired => {
                        has_changed = true;
                        paths.extend(
                            Some(path.clone())
                                .filter(|path| !paths.iter().any(|known| path.starts_with(known))),
                        );
                        repaired.insert(path);
                    }
                    _ => _ = settled.insert(path),
                }
                if outcome.verdict != Verdict::Sound {
                    listener.outcome(&outcome);
                }
            }
            if self.is_dry || !has_changed {
                break;
            }
            paths.retain(|path| path.exists());
            survey = Survey::of(&paths, &self.store.config.rules)?;
        }
        sound.difference(&repaired).for_each(|path| listener.outcome(&Outcome::new(path, Verdict::Sound)));
        Ok(())
    }

    fn repair(&self, file: &Faulty, listener: &mut dyn Listener) -> Outcome {
        let mut outcome = Outcome::new(&file.path, Verdict::Repaired);
        if let Err(error) = self.try_repair(file, &mut outcome, listener) {
            // A log that changes under us has a writer.
            let is_busy = matches!(error.kind, ErrorKind::Busy | ErrorKind::Stale);
            let verdict = if is_busy { Verdict::Busy } else { Verdict::Left };
            // A move comes before the save, and stands even if that is refused.
            let moved_to = outcome.moved_to.filter(|to| to.exists() && !file.path.exists());
            let (reason, warnings) = (Some(error.explanation()), outcome.warnings);
            outcome = Outcome { reason, warnings, moved_to, ..Outcome::new(&file.path, verdict) };
        }
        outcome
    }

    fn try_repair(&self, file: &Faulty, outcome: &mut Outcome, listener: &mut dyn Listener) -> Result<()> {
        let mut notes = Notes::default();
        let Faulty { path, role, errors } = file;
        let job = Job { host: self.store, path, role, errors, cwd: self.cwd, encodings: &self.encodings };
        let beyond_us = [Rule::Limit, Rule::NewerFormat, Rule::Unreadable];
        let plan = match file.errors.iter().find(|error| beyond_us.contains(&error.rule)) {
            Some(error) if file.role == Role::Read && !job.has(Rule::HeaderPath) => {
                Plan::Leave { reason: format!("{}; {}", error.message, error.fix), choices: Vec::new() }
            }
            _ => {
                let agent = layout::agent_around(path).map_or_else(|| self.store.open(path)?.agent(), Ok)?;
                agent.plan_repair(&job, &mut notes)?
            }
        };
        if let Plan::Store { rival: Some(rival), .. } = &plan {
            notes.quarantined_copy(rival);
        }
        outcome.notes = notes.into_sorted();
        let notes = outcome.notes.iter().map(ToString::to_string).collect();
        let mut steps = Steps { repairer: self, notes, warnings: Vec::new(), has_changed: false };
        let applied = match plan {
            Plan::Leave { reason, choices } => {
                *outcome =
                    Outcome { reason: Some(reason), choices, ..Outcome::new(&file.path, Verdict::Left) };
                return Ok(());
            }
            Plan::Quarantine(path) => {
                outcome.is_quarantined = true;
                if self.is_dry {
                    Ok(())
                } else {
                    steps.quarantine(&path).map(|now_at| outcome.moved_to = Some(now_at))
                }
            }
            Plan::Store { log, text, path, rival, choices } => {
                outcome.moved_to = Some(path.clone()).filter(|path| *path != log.path);
                outcome.choices = choices;
                if !self.is_dry {
                    steps.store(&log, text.as_ref(), &path, rival.as_deref())
                } else if let Some(text) = &text {
                    let mut text = FileSource::whole(text).doing("read the mended text", &path)?;
                    store::save::diff(&log, &mut text, |change| listener.change(&log.path, &path, &change))
                } else {
                    Ok(())
                }
            }
        };
        let would_change = self.is_dry
            && (outcome.is_quarantined || outcome.moved_to.is_some() || !outcome.notes.is_empty());
        if !steps.has_changed && !would_change && applied.is_ok() {
            *outcome = self.look_again(&file.path)?;
        }
        outcome.warnings = steps.warnings;
        applied
    }

    /// For a file in which nothing was found to change: another file's repair may have mended it, or not.
    fn look_again(&self, path: &Path) -> Result<Outcome> {
        let survey = Survey::of(&[path.to_owned()], &self.store.config.rules)?;
        let mut findings = survey.items.iter().flat_map(|item| check::file(self.store, item, 1).findings);
        Ok(match findings.find(|finding| finding.is_error()).filter(|_| !self.is_dry) {
            None => Outcome::new(path, Verdict::Sound),
            Some(error) => {
                let reason =
                    format!("no mend was found for {}: {}", error.problem.rule.name(), error.problem.message);
                Outcome { reason: Some(reason), ..Outcome::new(path, Verdict::Left) }
            }
        })
    }
}

/// Whether a session's only log has a name that the harness does not look for, such as `session.v4.jsonl.zst`.
fn is_misnamed(report: &Report) -> bool {
    let is_like_log =
        report.path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"session."));
    let is_alone = || report.path.parent().is_some_and(|folder| layout::logs_of_session(folder).is_empty());
    report.role == Role::Stray
        && is_like_log
        && !report.path.is_symlink()
        && layout::store_root(&report.path).is_some()
        && is_alone()
}
