//! Finishes or takes back what a process left half done, and rolls back a run that failed.
//!
//! Invariants:
//! - No log that has changed since is rolled back.
//! - Each interrupted run that had changed something is reported.

use std::collections::HashSet;
use std::io;
use std::path::Path;

use super::candidate::MadeFolders;
use super::effects::Effects;
use super::locks::{FolderLock, MoveLocks, lock_session, remove_unused_folder};
use super::pending::{Leftover, Pending};
use super::transfer::{in_the_way, remove_copied, transfer};
use crate::agents::effects::Change;
use crate::agents::{Host, layout};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::store::history::{Action, Author, Entry, Folder, History, Receipt};
use crate::store::{StateFolder, files};
use crate::sys;
use crate::sys::fs;

/// A run that was interrupted.
pub struct Recovered {
    /// What it had done, oldest first. Never empty.
    pub entries: Vec<Entry>,
    pub fate: Fate,
}

pub enum Fate {
    TakenBack,
    /// Its change had happened, and now has its side effects.
    Finished,
    /// It stands as far as it got, for this reason.
    Left(Error),
    /// The next recovery tries again.
    Postponed(Error),
}

impl Recovered {
    pub(in crate::store) fn is_undo_of(&self, path: &Path) -> bool {
        // Attachments lie beside the root.
        let concerns = |entry: &Entry| {
            entry.concerns(path)
                || entry.receipt.action == Action::Attach
                    && layout::is_root(path)
                    && entry.concerns(files::parent(path))
        };
        let was_undo = self.entries.iter().any(|entry| entry.receipt.action == Action::Undo);
        matches!((&self.fate, was_undo), (Fate::TakenBack, false) | (Fate::Finished, true))
            && self.entries.iter().any(concerns)
    }
}

#[derive(Clone, Copy)]
pub struct Recovery<'a> {
    pub state: &'a StateFolder,
    pub history: &'a History,
    pub host: &'a dyn Host,
    pub report: fn(&Recovered),
}

impl Recovery<'_> {
    /// Clears up after processes that died, and reports their runs. Does no work per log.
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
            recovered.retain(|step| step.entries.iter().all(|entry| entry.receipt.run != *run));
            let Ok(all) = self.history.all_entries(None) else { continue };
            let entries: Vec<_> = all.iter().filter(|entry| entry.receipt.run == *run).collect();
            let fate = match self.settle(&entries, &all) {
                Ok(()) => Fate::TakenBack,
                // An open session or a full disk may pass.
                Err(error) if matches!(error.kind, ErrorKind::Busy | ErrorKind::Io(_)) => {
                    Fate::Postponed(error)
                }
                Err(error) => Fate::Left(error),
            };
            if !matches!(fate, Fate::Postponed(_)) {
                pending.done();
            }
            if !entries.is_empty() {
                recovered.push(Recovered { entries: entries.into_iter().cloned().collect(), fate });
            }
        }
        self.state.remove_dead_scratch();
        recovered.iter().for_each(self.report);
        recovered
    }

    /// Rolls back an interrupted run, unless the agent has gone on from it.
    fn settle(&self, run: &[&Entry], all: &[Entry]) -> Result<()> {
        let mut run = run.to_vec();
        let Some(used) = used_since(&run)? else {
            run.retain(|entry| !entry.is_shared_attachment(all));
            return self.roll_back(&run);
        };
        // Only its last session can be half done, such as moved without its new header.
        if let Some(last) = run.last().copied().filter(|last| !last.receipt.is_creation()) {
            let folder = if last.now_at.is_dir() { &last.now_at } else { files::parent(&last.now_at) };
            run.retain(|entry| entry.now_at.starts_with(folder));
            if used_since(&run)?.is_none() {
                self.roll_back(&run)?;
            }
        }
        Err(used)
    }

    /// The changes that `author` makes in `steps` all stand, or none does, also if the process is killed.
    pub fn all_or_none<T, E: From<Error>>(
        &self,
        author: &Author,
        steps: impl FnOnce() -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        let (run, mut pending) = (author.run_id(), Pending::begin(self.state)?);
        if let Err(error) = pending.add(Leftover::Run(run.clone())) {
            pending.done();
            return Err(error.into());
        }
        // A rollback needs every version, whatever `--keep` says.
        *author.unlimited.lock() = Some(Vec::new());
        let outcome = steps();
        let unlimited = author.unlimited.lock().take().unwrap_or_default();
        if outcome.is_err() {
            let roll_back = |all: Vec<Entry>| {
                self.roll_back(&Vec::from_iter(all.iter().filter(|entry| entry.receipt.run == run)))
            };
            self.history.all_entries(None).and_then(roll_back).map_err(|error| Error {
                message: format!(
                    "the run failed, and what it did so far is not yet taken back: {}",
                    error.message
                ),
                ..error
            })?;
        }
        pending.done_durably()?;
        // If that fails, the log's next save does it.
        unlimited.iter().filter(|_| outcome.is_ok()).for_each(|folder| drop(self.history.limit(folder)));
        outcome
    }

    /// For a change that happened.
    fn finish(&self, step: &Pending) -> Option<Recovered> {
        let mut entries = Vec::new();
        for leftover in step.leftovers().iter().rev() {
            match leftover {
                Leftover::Happened | Leftover::Temporary(_) | Leftover::Run(_) => {}
                Leftover::Copied { from, to, .. } => drop(remove_copied(&from.0, &to.0)),
                Leftover::Entry { folder, number, .. } => {
                    let folder = Folder(folder.0.clone());
                    if let Ok(receipt) = Receipt::read(&folder.receipt(*number)) {
                        let effects =
                            Effects { host: self.host, keep_in: Some((&folder, *number)), reverts: None };
                        effects.apply(change_between(
                            &receipt.path.0,
                            receipt.moved_to.as_ref().map(|to| &*to.0),
                        ));
                        let now_at = receipt.moved_to.as_ref().unwrap_or(&receipt.path).0.clone();
                        let order = receipt.order.unwrap_or_default();
                        entries.push(Entry {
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
        (!entries.is_empty()).then_some(Recovered { entries, fate: Fate::Finished })
    }

    /// Leaves no trace in the history. It may be repeated.
    fn roll_back(&self, entries: &[&Entry]) -> Result<()> {
        for entry in entries.iter().rev() {
            let Receipt { path, moved_to, made_folders, .. } = &entry.receipt;
            let change = match moved_to {
                Some(to) => self.move_back(&to.0, &path.0).map(|()| change_between(&to.0, Some(&path.0)))?,
                None => put_back(entry).map(|()| change_between(&path.0, None))?,
            };
            Effects { host: self.host, keep_in: None, reverts: Some(entry) }.apply(change);
            made_folders.iter().rev().for_each(|folder| drop(remove_unused_folder(&folder.0)));
            moved_to.iter().for_each(|to| self.history.release_quarantine(&to.0));
            entry.folder.discard(entry.number).doing("remove its receipt", &entry.folder.0)?;
        }
        for Entry { receipt, .. } in entries.iter().rev().filter(|entry| entry.receipt.action == Action::Move)
        {
            receipt.moved_to.iter().for_each(|to| self.history.follow_move(&to.0, &receipt.path.0));
        }
        Ok(())
    }

    fn move_back(&self, from: &Path, to: &Path) -> Result<()> {
        match (files::exists(from), files::exists(to)) {
            (false, _) => Ok(()),
            (true, true) => Err(in_the_way(from, to)),
            (true, false) => {
                let (_locks, made) = (MoveLocks::take(from, to, None)?, MadeFolders::above(to)?);
                transfer(from, to, &mut Pending::begin(self.state)?).map(|_| made.keep())
            }
        }
    }
}

/// Names a log of the run that has changed since. Fails if one is open, and so may yet.
fn used_since(run: &[&Entry]) -> Result<Option<Error>> {
    let (mut seen, mut busy) = (HashSet::new(), None);
    for entry in run.iter().rev() {
        let (path, receipt) = (&entry.now_at, &entry.receipt);
        let is_log = receipt.sha256_after.is_some() && receipt.action != Action::Attach;
        if !is_log || !seen.insert(path) || !files::exists(path) {
            continue;
        }
        let used = |how: &str| Ok(Some(Error::new(ErrorKind::Stale, path, "stale", how)));
        let now = Some(files::sha256_at(path).doing("read it", path)?);
        if now != receipt.sha256_after && now != receipt.sha256_before {
            return used("it has grown or changed since");
        } else if entry.upgraded_to(run).is_some() {
            return used("the harness has upgraded it since");
        }
        match FolderLock::take(files::parent(path)).and_then(|_lock| lock_session(path, false).map(drop)) {
            Err(error) if error.kind == ErrorKind::Busy && receipt.is_creation() => {
                return used("a running harness has it open");
            }
            outcome => busy = busy.or(outcome.err()),
        }
    }
    busy.map_or(Ok(None), Err)
}

/// As far as it can be told afterwards.
fn change_between<'a>(path: &'a Path, moved_to: Option<&'a Path>) -> Change<'a> {
    match moved_to {
        Some(to) => Change::Moved { from: path, to },
        None if files::exists(path) => Change::Added(path),
        None => Change::Removed(path),
    }
}

/// Moves the kept version itself back, which on one filesystem takes no space.
fn put_back(entry: &Entry) -> Result<()> {
    let Receipt { path, sha256_before, sha256_after, .. } = &entry.receipt;
    if sha256_before == sha256_after {
        return Ok(());
    }
    let path = &path.0;
    let made = MadeFolders::above(path)?;
    let _locks = (FolderLock::take(files::parent(path))?, lock_session(path, false)?);
    let now = files::exists(path).then(|| files::sha256_at(path)).transpose().doing("read it", path)?;
    let kept = entry.folder.text(entry.number);
    if now == *sha256_before {
        return Ok(());
    } else if now != *sha256_after || kept.is_some() != sha256_before.is_some() {
        return Err(Error::new(ErrorKind::Stale, path, "stale", "it has changed since")
            .with_hint("see `sessionfs history`"));
    }
    let put = || match &kept {
        None => fs::remove_file(path),
        Some(kept) => fs::rename(kept, path).or_else(|_| {
            let copy = files::temporary_beside(path);
            let copied = files::copy_file(&sys::open_regular(kept)?, &sys::create_private(&copy)?);
            copied.and_then(|()| fs::rename(&copy, path)).inspect_err(|_| drop(fs::remove_file(&copy)))
        }),
    };
    io::Result::doing(put().and_then(|()| files::sync_parent(path)), "put it back", path)?;
    made.keep();
    Ok(())
}
