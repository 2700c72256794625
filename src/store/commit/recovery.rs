//! Finishes or takes back what a process left half done, and rolls back a run that failed.
//!
//! Invariants:
//! - No log that has changed since is rolled back.
//! - Each interrupted run that had changed something is reported.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use super::candidate::MadeFolders;
use super::detour::{Detour, move_replacing};
use super::effects::Effects;
use super::locks::{FolderLock, MoveLocks, lock_session, remove_unused_folder};
use super::pending::{Abandoned, Leftover, Pending};
use super::registries::Registrations;
use super::transfer::{in_the_way, remove_copied};
use super::{duplicates, moves};
use crate::agents::effects::Change;
use crate::agents::{Homes, Host, layout};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::store::history::{Action, Author, History, HistoryEntry, HistoryFolder, Receipt, Step, rebased};
use crate::store::{StateFolder, Warning, attachments, files};
use crate::sys;
use crate::sys::fs;

/// A run that was interrupted.
pub struct Recovered {
    /// These are the changes that the run had made, oldest first. There is at least one.
    pub entries: Vec<HistoryEntry>,
    pub outcome: RecoveryOutcome,
}

pub enum RecoveryOutcome {
    TakenBack,
    /// The change itself had happened, and recovery has now carried out its side effects.
    Finished,
    /// The run could not be taken back, for this reason, and its changes stay as they are.
    Left(Error),
    /// Recovery failed for a reason that may pass, so the next recovery tries again.
    Postponed(Error),
}

/// Hears what became of each interrupted run, whichever call came upon it. A postponed run is heard of repeatedly.
pub trait RecoveryListener: std::fmt::Debug + Send + Sync {
    fn hear(&self, run: &Recovered);
}

impl Recovered {
    pub(in crate::store) fn is_undo_of(&self, path: &Path) -> bool {
        let was_undo = self.entries.iter().any(|entry| entry.receipt.action == Action::Undo);
        matches!(
            (&self.outcome, was_undo),
            (RecoveryOutcome::TakenBack, false) | (RecoveryOutcome::Finished, true)
        ) && self.entries.iter().any(|entry| is_part_of(entry, path))
    }
}

fn is_part_of(entry: &HistoryEntry, path: &Path) -> bool {
    // Attachments are stored beside the root and not in it, but count as part of it.
    entry.concerns(path)
        || entry.receipt.action == Action::Attach
            && layout::is_root(path)
            && entry.concerns(files::parent(path))
}

#[derive(Clone, Copy)]
pub struct Recovery<'a> {
    pub state: &'a StateFolder,
    pub history: &'a History,
    pub host: &'a dyn Host,
    pub listener: Option<&'a dyn RecoveryListener>,
}

impl Recovery<'_> {
    /// Clears up after processes that died, and reports their runs. Its cost does not depend on the number of logs.
    pub fn recover(&self) -> Vec<Recovered> {
        if self.state.is_dry() {
            return Vec::new();
        }
        let is_run = |pending: &Pending| matches!(pending.leftovers(), [Leftover::Run(_)]);
        let (runs, steps): (Vec<_>, Vec<_>) = Pending::abandoned(self.state).into_iter().partition(is_run);
        let mut recovered: Vec<_> =
            steps.into_iter().filter(Pending::has_happened).filter_map(|step| self.finish(&step)).collect();
        for pending in runs {
            let ([Leftover::Run(run)], _no_undo) = (pending.leftovers(), self.history.lock_for_undo()) else {
                continue;
            };
            let is_own = |step: &Recovered| step.entries.iter().any(|entry| entry.receipt.run == *run);
            if recovered
                .iter()
                .any(|step| is_own(step) && matches!(step.outcome, RecoveryOutcome::Postponed(_)))
            {
                continue;
            }
            recovered.retain(|step| !is_own(step));
            let Ok(all) = self.history.all_entries(None) else { continue };
            let entries: Vec<_> = all.iter().filter(|entry| entry.receipt.run == *run).collect();
            let outcome = match self.settle(&entries, &all) {
                Ok(()) => RecoveryOutcome::TakenBack,
                // An open session or a full disk may be temporary.
                Err(error) if matches!(error.kind, ErrorKind::Busy | ErrorKind::Io(_)) => {
                    RecoveryOutcome::Postponed(error)
                }
                Err(error) => {
                    self.register(&entries);
                    RecoveryOutcome::Left(error)
                }
            };
            if !matches!(outcome, RecoveryOutcome::Postponed(_)) {
                pending.done();
            }
            if !entries.is_empty() {
                recovered.push(Recovered { entries: entries.into_iter().cloned().collect(), outcome });
            }
        }
        self.state.remove_dead_scratch_in_state();
        if let Some(listener) = self.listener {
            recovered.iter().for_each(|run| listener.hear(run));
        }
        recovered
    }

    /// Returns the changes of each run that was killed, is not yet recovered, and changed something at or below
    /// `path`. Nothing is changed.
    pub fn interrupted_runs(&self, path: &Path) -> Vec<Vec<HistoryEntry>> {
        let (mut runs, mut unmade) = (Vec::new(), HashSet::new());
        for (leftovers, has_happened) in Abandoned::all(self.state) {
            for leftover in leftovers {
                match leftover {
                    Leftover::Run(run) => runs.push(run),
                    Leftover::Entry { folder, number, .. } if !has_happened => {
                        _ = unmade.insert((folder.0, number))
                    }
                    _ => {}
                }
            }
        }
        if runs.is_empty() {
            return Vec::new();
        }
        let mut all = self.history.all_entries(None).unwrap_or_default();
        all.retain(|entry| !unmade.contains(&(entry.folder.0.clone(), entry.number)));
        let entries_of = |run| Vec::from_iter(all.iter().filter(|entry| entry.receipt.run == run).cloned());
        let runs = runs.into_iter().map(entries_of);
        runs.filter(|entries| entries.iter().any(|entry| is_part_of(entry, path))).collect()
    }

    /// Rolls back an interrupted run, unless the agent has used one of its logs since.
    fn settle(&self, run: &[&HistoryEntry], all: &[HistoryEntry]) -> Result<()> {
        let mut run = run.to_vec();
        let Some(used) = used_since(self.host.homes(), &run)? else { return self.roll_back(&run, all) };
        // The run as a whole must stay. Only its last session can be half done, for example moved without its new
        // header, so that session is still rolled back if it is unused.
        if let Some(last) = run.last().copied().filter(|last| !last.receipt.is_creation()) {
            let folder = if last.now_at.is_dir() { &last.now_at } else { files::parent(&last.now_at) };
            run.retain(|entry| entry.now_at.starts_with(folder));
            if used_since(self.host.homes(), &run)?.is_none() {
                self.roll_back(&run, all)?;
            }
        }
        Err(used)
    }

    /// Enters the sessions of a killed run that stays in the agent's registries, as its end would have done.
    fn register(&self, run: &[&HistoryEntry]) {
        let mut registrations = Registrations::default();
        for HistoryEntry { folder, number, now_at, receipt, .. } in run {
            if (receipt.moved_to.is_some() || receipt.is_creation())
                && files::exists(&folder.receipt(*number))
            {
                let keep_in = Some((folder, *number));
                let effects = Effects { host: self.host, syncs: &self.state.syncs, keep_in, reverts: None };
                effects.collect_registrations(Change::Added(now_at), &mut registrations);
            }
        }
        registrations.enter(self.history);
    }

    /// Runs `steps` so that either all of `author`'s changes stay or none does, even if the process is killed.
    /// Also returns the warnings about the agent's registries, which are written once for all the changes.
    pub fn all_or_none<T, E: From<Error>>(
        &self,
        author: &Author,
        steps: impl FnOnce() -> std::result::Result<T, E>,
    ) -> std::result::Result<(T, Vec<Warning>), E> {
        let (run, mut pending) = (author.run_id(), Pending::begin(self.state)?);
        if let Err(error) = pending.add(Leftover::Run(run.clone())) {
            pending.done();
            return Err(error.into());
        }
        // A rollback needs every version, whatever `--keep` says.
        *author.whole_run.lock() = Some(Default::default());
        let before = self.state.shutdown.progress();
        let outcome = steps();
        let put_off = author.whole_run.lock().take().unwrap_or_default();
        let outcome = outcome.map(|done| (done, put_off.registrations.enter(self.history)));
        if outcome.is_err() {
            let roll_back = |all: Vec<HistoryEntry>| {
                self.roll_back(&Vec::from_iter(all.iter().filter(|entry| entry.receipt.run == run)), &all)
            };
            self.history.all_entries(None).and_then(roll_back).map_err(|error| Error {
                message: format!(
                    "the run failed, and what it did so far is not yet taken back: {}",
                    error.message
                ),
                ..error
            })?;
            self.state.shutdown.count_rollback(before);
        }
        pending.done_durably()?;
        // A failure is ignored, because the log's next save applies `--keep` again.
        put_off
            .unlimited
            .iter()
            .filter(|_| outcome.is_ok())
            .for_each(|folder| drop(self.history.limit(folder)));
        outcome
    }

    /// Completes a change that had already happened when its process died.
    fn finish(&self, step: &Pending) -> Option<Recovered> {
        let (mut entries, mut outcome) = (Vec::new(), RecoveryOutcome::Finished);
        for leftover in step.leftovers().iter().rev() {
            match leftover {
                Leftover::Happened | Leftover::Temporary(_) | Leftover::Folder(_) | Leftover::Run(_) => {}
                Leftover::Copied { from, to, .. } => drop(remove_copied(&from.0, &to.0)),
                Leftover::Detour(detour) => {
                    outcome = finish_detour(self.host.homes(), detour)
                        .map_or_else(RecoveryOutcome::Postponed, |()| outcome)
                }
                Leftover::Entry { folder, number, .. } => {
                    let folder = HistoryFolder(folder.0.clone());
                    if let Ok(receipt) = Receipt::read(&folder.receipt(*number)) {
                        let effects = Effects {
                            host: self.host,
                            syncs: &self.state.syncs,
                            keep_in: Some((&folder, *number)),
                            reverts: None,
                        };
                        let (moved_to, mut registrations) =
                            (receipt.moved_to.as_ref(), Registrations::default());
                        effects.apply(
                            change_between(&receipt.path.0, moved_to.map(|to| &*to.0)),
                            &mut registrations,
                        );
                        registrations.enter(self.history);
                        let now_at = receipt.moved_to.as_ref().unwrap_or(&receipt.path).0.clone();
                        let order = receipt.order.unwrap_or_default();
                        entries.push(HistoryEntry {
                            folder,
                            number: *number,
                            receipt,
                            undone: false,
                            now_at,
                            order,
                        });
                    }
                }
            }
        }
        entries.reverse();
        (!entries.is_empty()).then_some(Recovered { entries, outcome })
    }

    /// Takes back `entries` and removes them from the history, except for attachments that other logs need by now.
    /// It is safe to call this again after a failure.
    fn roll_back(&self, entries: &[&HistoryEntry], all: &[HistoryEntry]) -> Result<()> {
        let needed = attachments::still_needed(self.host, entries, all);
        let mut newest_first: Vec<_> = entries.iter().rev().copied().collect();
        newest_first.retain(|entry| !needed.contains(&entry.receipt.path.0));
        let mut registrations = Registrations::default();
        for step in Step::all(&newest_first) {
            let moved = step.moved();
            match moved {
                Some((entry, now_at)) => self.move_back(entry, now_at, &step)?,
                None => step
                    .rewritten()
                    .try_for_each(|entry| put_back(self.host.homes(), entry, &entry.receipt.path.0))?,
            }
            // The agent's own files were replaced along with a rewrite. They must be put back before anything else
            // changes them, so the rewrites come first.
            for entry in step.rewritten().chain(moved.map(|(entry, _)| entry)) {
                let Receipt { path, moved_to, .. } = &entry.receipt;
                let path = moved
                    .filter(|_| moved_to.is_none())
                    .map_or(path.0.clone(), |(moved, _)| in_folder(&moved.receipt.path.0, entry));
                let change = match moved_to {
                    Some(to) => change_between(&to.0, Some(&path)),
                    None => change_between(&path, None),
                };
                Effects { host: self.host, syncs: &self.state.syncs, keep_in: None, reverts: Some(entry) }
                    .apply(change, &mut registrations);
            }
            for HistoryEntry { receipt, folder, number, .. } in step.entries {
                receipt.made_folders.iter().rev().for_each(|folder| drop(remove_unused_folder(&folder.0)));
                receipt.moved_to.iter().for_each(|to| self.history.release_quarantine(&to.0));
                folder.discard(*number).doing("remove its receipt", &folder.0)?;
            }
        }
        // A run that got no further than collecting its sessions has left the registries as they were.
        match entries.iter().all(|entry| entry.receipt.side_files.is_empty()) {
            true => registrations.discard(),
            false => drop(registrations.enter(self.history)),
        }
        for HistoryEntry { receipt, .. } in
            entries.iter().rev().filter(|entry| entry.receipt.action == Action::Move)
        {
            receipt.moved_to.iter().for_each(|to| self.history.follow_move(&to.0, &receipt.path.0));
        }
        Ok(())
    }

    /// Takes back the move of `entry`, whose folder is now at `from`, together with the rewrites in the same step.
    fn move_back(&self, entry: &HistoryEntry, from: &Path, step: &Step) -> Result<()> {
        let to = &entry.receipt.path.0;
        if !files::exists(from) {
            return step
                .rewritten()
                .try_for_each(|entry| put_back(self.host.homes(), entry, &in_folder(to, entry)));
        } else if files::exists(to) {
            return Err(in_the_way(from, to));
        }
        let (mut locks, made) =
            (MoveLocks::take(self.host.homes(), from, to, None)?, MadeFolders::above(to)?);
        let (mut pending, mut replacements) = (Pending::begin(self.state)?, Vec::new());
        for entry in step.rewritten() {
            let log = in_folder(from, entry);
            if needs_putting_back(entry, &log)?
                && let Some(kept) = entry.folder.text(entry.number)
            {
                let old = files::temporary_beside(&log);
                pending.add(Leftover::temporary(&old))?;
                fs::hard_link(&kept, &old).or_else(|_| copy_to(&kept, &old)).doing("put it back", &log)?;
                replacements.push((old, log));
            }
        }
        let _root_lock =
            moves::admit_move(from, to, &locks, |log, other| self.history.was_duplicate(entry, log, other))?;
        move_replacing(from, to, &replacements, &mut locks, &mut pending).map(|_| made.keep())
    }
}

/// Completes the move of a session whose folder was left at its temporary place.
fn finish_detour(homes: &Homes, detour: &Detour) -> Result<()> {
    if !detour.is_under_way() {
        return Ok(());
    }
    let (via, to) = (&detour.via.0, &detour.to.0);
    let mut locks = MoveLocks::take(homes, via, to, None)?;
    let _root_lock = moves::admit_move(via, to, &locks, |_, _| detour.is_duplicate)?;
    detour.finish(&mut locks).map(drop)
}

/// Returns the path that the log of `entry` would have in `folder`.
fn in_folder(folder: &Path, entry: &HistoryEntry) -> PathBuf {
    let log = &entry.receipt.path.0;
    rebased(log, files::parent(log), folder)
}

/// Returns an error that names a log of the run that has been used since, if there is one. Fails if a log is open,
/// and so may still change.
fn used_since(homes: &Homes, run: &[&HistoryEntry]) -> Result<Option<Error>> {
    let (mut seen, mut busy) = (HashSet::new(), None);
    for entry in run.iter().rev() {
        let (path, receipt) = (&entry.now_at, &entry.receipt);
        let is_log = receipt.sha256_after.is_some() && receipt.action != Action::Attach;
        if !is_log || !seen.insert(path) || !files::exists(path) {
            continue;
        }
        let used = |how: &str| Ok(Some(Error::new(ErrorKind::Stale, path, ErrorCode::Stale, how)));
        let now = Some(files::sha256_at(path).doing("read it", path)?);
        if now != receipt.sha256_after && now != receipt.sha256_before {
            return used("it has grown or changed since");
        } else if entry.upgraded_to(run).is_some() {
            return used("it has been upgraded to a newer format since");
        }
        match FolderLock::take(files::parent(path))
            .and_then(|_lock| lock_session(homes, path, false).map(drop))
        {
            Err(error) if error.kind == ErrorKind::Busy && receipt.is_creation() => {
                return used("a running program has it open");
            }
            outcome => busy = busy.or(outcome.err()),
        }
    }
    busy.map_or(Ok(None), Err)
}

/// Works out from the files on disk what kind of change took place.
fn change_between<'a>(path: &'a Path, moved_to: Option<&'a Path>) -> Change<'a> {
    match moved_to {
        Some(to) => Change::Moved { from: path, to },
        None if files::exists(path) => Change::Added(path),
        None => Change::Removed(path),
    }
}

/// Returns whether the file at `path` is still as `entry` left it. Fails if it is neither that nor as it was
/// before.
fn needs_putting_back(entry: &HistoryEntry, path: &Path) -> Result<bool> {
    let Receipt { sha256_before, sha256_after, .. } = &entry.receipt;
    let now = files::exists(path).then(|| files::sha256_at(path)).transpose().doing("read it", path)?;
    if now == *sha256_before {
        return Ok(false);
    } else if now != *sha256_after || entry.folder.text(entry.number).is_some() != sha256_before.is_some() {
        return Err(Error::new(ErrorKind::Stale, path, ErrorCode::Stale, "it has changed since")
            .with_hint("see `sessionfs history`"));
    }
    Ok(true)
}

/// Moves the kept version itself back to `path`, which on one filesystem takes no space.
fn put_back(homes: &Homes, entry: &HistoryEntry, path: &Path) -> Result<()> {
    let Receipt { sha256_before, sha256_after, duplicates, .. } = &entry.receipt;
    if sha256_before == sha256_after {
        return Ok(());
    }
    let made = MadeFolders::above(path)?;
    let _locks = (FolderLock::take(files::parent(path))?, lock_session(homes, path, false)?);
    if !needs_putting_back(entry, path)? {
        return Ok(());
    }
    let arriving = Vec::from_iter(sha256_after.is_none().then(|| path.to_owned()));
    let was_duplicate = duplicates.as_ref().is_some_and(|logs| !logs.is_empty());
    let _root_lock = duplicates::admit(homes, &arriving, files::parent(path), |_, _| was_duplicate)?;
    let put = || match &entry.folder.text(entry.number) {
        None => fs::remove_file(path),
        Some(kept) => fs::rename(kept, path).or_else(|_| {
            let copy = files::temporary_beside(path);
            let copied = copy_to(kept, &copy).and_then(|()| fs::rename(&copy, path));
            copied.inspect_err(|_| drop(fs::remove_file(&copy)))
        }),
    };
    io::Result::doing(put().and_then(|()| files::sync_parent(path)), "put it back", path)?;
    made.keep();
    Ok(())
}

fn copy_to(file: &Path, new: &Path) -> io::Result<()> {
    files::copy_file(&sys::open_regular(file)?, &sys::create_private(new)?)
}
