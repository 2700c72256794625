//! Finishes or takes back what a process left half done, and rolls back a run that failed.

use std::io;
use std::path::Path;

use super::candidate::MadeFolders;
use super::effects::Effects;
use super::locks::{FolderLock, MoveLocks, lock_session, remove_unused_folder};
use super::pending::{Leftover, Pending};
use super::transfer::{in_the_way, remove_copied, transfer};
use crate::agents::Host;
use crate::agents::effects::Change;
use crate::error::{Context, Error, ErrorKind, Result};
use crate::store::history::{Action, Author, Entry, Folder, History, Receipt};
use crate::store::{StateFolder, files};
use crate::sys;
use crate::sys::fs;

#[derive(Clone, Copy)]
pub struct Recovery<'a> {
    pub state: &'a StateFolder,
    pub history: &'a History,
    pub host: &'a dyn Host,
}

impl Recovery<'_> {
    /// Clears up after processes that died. Does no work per log.
    pub fn recover(&self) {
        let is_run = |pending: &Pending| matches!(pending.leftovers(), [Leftover::Run(_)]);
        let (runs, steps): (Vec<_>, Vec<_>) = Pending::abandoned(self.state).into_iter().partition(is_run);
        steps.into_iter().filter(Pending::has_happened).for_each(|step| self.finish(&step));
        for pending in runs {
            let ([Leftover::Run(run)], _no_undo) = (pending.leftovers(), self.history.lock_for_undo()) else {
                continue;
            };
            match self.roll_back(run) {
                // An open session or a full disk may pass.
                Err(error) if matches!(error.kind, ErrorKind::Busy | ErrorKind::Io(_)) => {
                    log::warn!("{error}")
                }
                _ => pending.done(),
            }
        }
        self.state.remove_dead_scratch();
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
        let outcome = steps();
        if outcome.is_err() {
            self.roll_back(&run).map_err(|error| Error {
                message: format!(
                    "the run failed, and what it did so far is not yet taken back: {}",
                    error.message
                ),
                ..error
            })?;
        }
        pending.done_durably()?;
        outcome
    }

    /// For a change that happened.
    fn finish(&self, step: &Pending) {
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
                    }
                }
            }
        }
    }

    /// Leaves no trace in the history. It may be repeated.
    fn roll_back(&self, run: &str) -> Result<()> {
        let mut entries = self.history.all_entries(None)?;
        entries.retain(|entry| entry.receipt.run == run);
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
