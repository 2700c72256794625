//! Runs a repair over many files: it checks them all, repairs each one that needs it, and checks again.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::path::{Path, PathBuf};

use super::apply::Steps;
use super::findings::Findings;
use super::{Listener, RepairOutcome, RepairStatus};
use crate::agents::notes::{Effect, Note, Notes};
use crate::agents::repair::{Goal, Job, Plan, no_mend};
use crate::agents::survey::{Role, Survey};
use crate::agents::{Rule, Severity, layout};
use crate::error::{Context, ErrorKind, Result};
use crate::frames::{Encoding, FileSource};
use crate::ops::check::{self, Verdict};
use crate::store::history::Author;
use crate::store::{self, Store};

/// Several passes may be needed, because a repair can uncover errors in other files, such as an older generation or
/// the parent of a subagent.
const MOST_PASSES: usize = 4;
/// At most this many problems are kept for each rule and file. Problems in rows are found again during the repair.
const REMEMBERED: usize = 256;

pub struct Repairer<'a> {
    pub(super) store: &'a Store,
    pub(super) author: &'a Author,
    goal: Goal,
    /// This directory is given to a log whose own is unusable, or disagrees with its folder.
    cwd: Option<&'a str>,
    pub(super) is_dry: bool,
    /// This holds the encoding that each root had before the run.
    encodings: RefCell<BTreeMap<PathBuf, Option<Encoding>>>,
}

impl<'a> Repairer<'a> {
    pub fn new(store: &'a Store, author: &'a Author, goal: Goal, cwd: Option<&'a str>, is_dry: bool) -> Self {
        Self { store, author, goal, cwd, is_dry, encodings: RefCell::default() }
    }

    /// Repairs the files of `survey`, which was made from `paths`. Files that need no change are reported last.
    pub fn run(&self, mut survey: Survey, paths: &[PathBuf], listener: &mut dyn Listener) -> Result<()> {
        let (mut paths, mut settled, mut repaired) = (paths.to_vec(), BTreeSet::new(), BTreeMap::new());
        let mut untouched = BTreeMap::new();
        for _ in 0..MOST_PASSES {
            untouched.clear();
            survey.items.retain(|item| !settled.contains(&item.path));
            let mut has_changed = false;
            for file in self.check(&survey) {
                if settled.contains(&file.path) || !file.path.exists() {
                    continue;
                }
                let outcome = self.repair(&file, listener);
                let path = outcome.now_at().to_owned();
                match outcome.status {
                    RepairStatus::Sound => {
                        untouched.extend((file.role == Role::Read).then_some((path, outcome)));
                        continue;
                    }
                    // The file is not marked as settled, because a later pass may still find something to repair in
                    // its rows.
                    RepairStatus::Left
                        if !file.needs_plan() && !file.has_stale_cache && outcome.is_stuck_from_outside() =>
                    {
                        untouched.insert(path, outcome);
                        continue;
                    }
                    RepairStatus::Repaired => {
                        has_changed = true;
                        if outcome.state != Verdict::Sound && !outcome.is_stuck_from_outside() {
                            settled.insert(path.clone());
                        }
                        for path in outcome.created.iter().cloned().chain([path]) {
                            if file.role == Role::Read && !paths.iter().any(|known| path.starts_with(known)) {
                                paths.push(path.clone());
                            }
                            repaired.insert(path, outcome.state);
                        }
                    }
                    RepairStatus::Left | RepairStatus::Busy => _ = settled.insert(path),
                }
                listener.outcome(&outcome);
            }
            if self.is_dry || !has_changed {
                break;
            }
            paths.retain(|path| path.exists());
            survey = Survey::of(&paths, &self.store.config.rules)?;
        }
        untouched
            .iter()
            .filter(|(path, outcome)| repaired.get(*path).is_none_or(|reported| *reported < outcome.state))
            .for_each(|(_, outcome)| listener.outcome(outcome));
        Ok(())
    }

    /// Checks the files. Those beside a log are ordered before the logs, because repairing a log may move its
    /// folder.
    fn check(&self, survey: &Survey) -> Vec<Findings> {
        let mut files = Vec::new();
        let keep = |report| {
            files.extend(Findings::of(report, self.goal));
            Ok::<(), Infallible>(())
        };
        let Ok(()) = check::all(self.store, survey, REMEMBERED, |_| {}, keep);
        files.sort_by_key(|file| file.role == Role::Read);
        files
    }

    fn repair(&self, file: &Findings, listener: &mut dyn Listener) -> RepairOutcome {
        let mut outcome = file.untouched();
        let is_placed =
            file.errors.iter().all(|error| !matches!(error.rule, Rule::HeaderPath | Rule::Misplaced));
        let mut steps =
            Steps { repairer: self, notes: Vec::new(), warnings: Vec::new(), has_changed: false, is_placed };
        let mut attempt = || {
            if file.needs_plan() {
                self.mend(file, &mut outcome, &mut steps, listener)?;
            }
            if file.has_left_workspace {
                self.return_to_workspace(&mut outcome, &mut steps)?;
            }
            if file.has_stale_cache {
                self.retire_cache(&mut outcome, &mut steps)?;
            }
            Result::Ok(())
        };
        if let Err(error) = attempt() {
            // A log that changes during the repair has a writer, and so counts as busy.
            let is_busy = matches!(error.kind, ErrorKind::Busy | ErrorKind::Stale);
            let status = if is_busy { RepairStatus::Busy } else { RepairStatus::Left };
            // A move comes before the save, and stays in effect even if the save is refused.
            let moved_to = outcome.moved_to.filter(|to| to.exists() && !file.path.exists());
            let created = outcome.created.filter(|path| path.exists());
            outcome = RepairOutcome {
                status,
                reason: Some(error.explanation()),
                moved_to,
                created,
                ..file.untouched()
            };
        }
        if outcome.status == RepairStatus::Left && outcome.reason.is_none() {
            let cause = outcome.undecided.iter().find(|problem| problem.stops_next_turn);
            outcome.reason = cause.map(|problem| {
                format!("every turn will fail, and only you can choose the way out ({})", problem.rule.name())
            });
        }
        RepairOutcome { warnings: steps.warnings, ..outcome }
    }

    fn plan(&self, file: &Findings, notes: &mut Notes) -> Result<Plan> {
        let Findings { path, role, errors, warnings, .. } = file;
        let Self { store, goal, cwd, ref encodings, .. } = *self;
        let job = Job { host: store, path, role, errors, warnings, goal, cwd, encodings };
        let is_placed = !job.has(Rule::HeaderPath) && !job.has(Rule::Misplaced);
        match errors.iter().find(|error| error.rule.is_beyond_repair()) {
            Some(error) if *role == Role::Read && is_placed => {
                Ok(Plan::Leave { reason: format!("{}; {}", error.message, error.fix), choices: Vec::new() })
            }
            _ => layout::agent_around(path)
                .map_or_else(|| store.open(path)?.agent(), |agent| Ok(agent))?
                .plan_repair(&job, notes),
        }
    }

    fn mend(
        &self,
        file: &Findings,
        outcome: &mut RepairOutcome,
        steps: &mut Steps,
        listener: &mut dyn Listener,
    ) -> Result<()> {
        let mut notes = Notes::default();
        let plan = self.plan(file, &mut notes)?;
        if let Plan::Store { rival: Some(rival), .. } = &plan {
            notes.quarantined_copy(rival);
        }
        outcome.notes = notes.into_sorted();
        steps.notes = outcome.notes.iter().map(ToString::to_string).collect();
        // Ctrl-C waits for all the steps of one file.
        let _hold = (!self.is_dry).then(|| self.store.state.shutdown.hold());
        match plan {
            Plan::Keep => {}
            Plan::Leave { reason, choices } => {
                *outcome = RepairOutcome {
                    status: RepairStatus::Left,
                    reason: Some(reason),
                    choices,
                    ..file.untouched()
                };
                return Ok(());
            }
            Plan::Quarantine(path) => {
                outcome.undecided.clear();
                self.quarantine(&path, outcome, steps)?;
            }
            Plan::Create { source, text, path, keeps_source } => {
                outcome.created = Some(path.clone());
                steps.create(&source, &text, &path)?;
                if !keeps_source {
                    self.quarantine(&source.path, outcome, steps)?;
                }
            }
            Plan::Store { log, text, path, rival, left, choices } => {
                outcome.moved_to = Some(path.clone()).filter(|path| *path != log.path);
                outcome.choices = choices;
                if let Some(mut left) = left {
                    left.retain(|problem| problem.severity() > Severity::Warning || self.goal.warnings);
                    outcome.undecided = left;
                }
                let shown = self.is_dry.then(|| log.clone());
                steps.store(*log, text.as_ref(), &path, rival.as_deref())?;
                if let Some((log, text)) = shown.zip(text.as_ref()) {
                    let mut text = FileSource::whole(text).doing("read the mended text", &path)?;
                    store::save::diff(&log, &mut text, |change| listener.change(&log.path, &path, &change))?;
                }
            }
        }
        let would_change = self.is_dry
            && (outcome.is_quarantined || outcome.moved_to.is_some() || !outcome.notes.is_empty());
        if !steps.has_changed && !would_change {
            *outcome = self.look_again(file)?;
            return Ok(());
        }
        outcome.status = RepairStatus::Repaired;
        if !self.is_dry {
            let is_stuck = outcome.undecided.iter().any(|problem| problem.stops_next_turn);
            outcome.state = if is_stuck { Verdict::Stuck } else { Verdict::Sound };
        }
        Ok(())
    }

    fn quarantine(&self, path: &Path, outcome: &mut RepairOutcome, steps: &mut Steps) -> Result<()> {
        outcome.moved_to = steps.quarantine(path)?;
        outcome.is_quarantined = true;
        Ok(())
    }

    /// Any repair that stores the log has put its session back already.
    fn return_to_workspace(&self, outcome: &mut RepairOutcome, steps: &mut Steps) -> Result<()> {
        let is_repaired = outcome.status == RepairStatus::Repaired;
        if outcome.is_quarantined || !is_repaired && (!self.goal.warnings || outcome.state == Verdict::Broken)
        {
            return Ok(());
        }
        let message = "put the session back in its workspace".to_owned();
        outcome.notes.push(Note { effect: Effect::Mended, message, count: 1 });
        if !is_repaired {
            steps.notes = outcome.notes.iter().map(ToString::to_string).collect();
            steps.store_unchanged(&outcome.path)?;
            outcome.status = RepairStatus::Repaired;
        }
        Ok(())
    }

    /// Replaces the agent's stale cached record of the log. If the log was changed, that has already replaced the
    /// record.
    fn retire_cache(&self, outcome: &mut RepairOutcome, steps: &mut Steps) -> Result<()> {
        if !steps.has_changed {
            steps.retire_derived(&outcome.path)?;
        }
        let message =
            "replaced the cached copy of its title and settings, which contradicted the log".to_owned();
        outcome.notes.push(Note { effect: Effect::Mended, message, count: 1 });
        if outcome.status == RepairStatus::Sound {
            outcome.status = RepairStatus::Repaired;
        }
        Ok(())
    }

    /// Checks again a file in which the plan changed nothing, because the repair of another file may have fixed it.
    fn look_again(&self, file: &Findings) -> Result<RepairOutcome> {
        if file.errors.is_empty() {
            return Ok(file.untouched());
        }
        let survey = Survey::of(std::slice::from_ref(&file.path), &self.store.config.rules)?;
        let Some(now) = self.check(&survey).into_iter().find(|now| now.path == file.path) else {
            return Ok(file.untouched());
        };
        let outcome = RepairOutcome { state_before: file.untouched().state_before, ..now.untouched() };
        Ok(match now.errors.first() {
            None => outcome,
            // In a real run, the repair of the other file would have fixed this error first.
            Some(error) if self.is_dry && !error.stops_next_turn => {
                RepairOutcome { status: RepairStatus::Sound, ..outcome }
            }
            Some(error) => RepairOutcome { reason: Some(no_mend(error)), ..outcome },
        })
    }
}
