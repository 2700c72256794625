//! The only code that changes a store: it replaces a log with given bytes, or moves a file.
//!
//! Invariants:
//! - The log changes in one `rename`, so at any crash it is wholly old or wholly new.
//! - Before that rename the new bytes, the old file and the receipt are all on disk.
//! - The rename and its side effects happen under the agent's lock, and only if the log is still the
//!   expected file.
//! - A change that does not happen leaves nothing behind, at the latest after [`Recovery::recover`].

mod candidate;
mod effects;
mod hooks;
mod locks;
mod pending;
mod recovery;
mod transfer;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use super::files::is_temporary_name;
pub use candidate::Candidate;
pub(super) use hooks::HookRunner;
pub use hooks::{Hooks, Interrupt};
pub use locks::remove_unused_folder;
pub(super) use locks::{MoveLocks, ensure_closed};
pub(super) use recovery::Recovery;
pub use recovery::{Fate, Recovered};
pub(super) use transfer::in_the_way;

use super::history::{Action, Author, Entry, ExactPath, Folder, History, Receipt, Section};
use super::{StateFolder, Warning, files};
use crate::agents::effects::Change;
use crate::agents::{Host, Intent, Version, layout};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::own_folders;
use crate::sys::Stamp;
use crate::sys::fs::{self, File};
use candidate::MadeFolders;
use effects::Effects;
use locks::{FolderLock, lock_session};
use pending::{Leftover, Pending};

/// What the receipt is to say.
pub struct Record<'a> {
    pub author: &'a Author,
    pub action: Action,
    pub rows_changed: u64,
    pub frames_changed: u64,
    /// The change that this one takes back. It is filed beside that, and its caller runs `--post-save`.
    pub undoes: Option<&'a Entry>,
    pub notes: Vec<String>,
    pub keeps_old_version: bool,
}

impl<'a> Record<'a> {
    pub fn new(author: &'a Author, action: Action) -> Self {
        Self {
            author,
            action,
            rows_changed: 0,
            frames_changed: 0,
            undoes: None,
            notes: Vec::new(),
            keeps_old_version: true,
        }
    }

    /// Hooks are for logs.
    fn is_for_hooks(&self) -> bool {
        self.undoes.map_or(self.action, |entry| entry.receipt.action) != Action::Attach
    }
}

/// The file that a commit expects to replace.
pub struct Expected {
    file: Arc<File>,
    stamp: Stamp,
    pub sha256: String,
}

impl Expected {
    pub fn new(path: &Path, file: Arc<File>, stamp: Stamp) -> Result<Self> {
        let sha256 = files::sha256(&file, stamp.len)
            .doing("read it", path)
            .map_err(|error| still_there(path, Some(stamp), Stamp::same_data).err().unwrap_or(error))?;
        Ok(Self { sha256, file, stamp })
    }
}

pub struct Committed {
    /// What the user must know, and what went wrong after the change could no longer be taken back.
    pub warnings: Vec<Warning>,
    /// Where its receipt is.
    pub(super) folder: Folder,
    pub(super) number: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Committer<'a> {
    pub state: &'a StateFolder,
    pub history: &'a History,
    pub host: &'a dyn Host,
    pub hooks: HookRunner<'a>,
    pub on_recovery: fn(&Recovered),
}

/// A history entry that is being made. It goes again unless its change happens.
struct NewEntry {
    folder: Folder,
    number: u64,
    receipt: Receipt,
    pending: Pending,
}

impl<'a> Committer<'a> {
    pub fn recovery(&self) -> Recovery<'a> {
        Recovery { state: self.state, history: self.history, host: self.host, report: self.on_recovery }
    }

    /// Puts `new` at `path` in place of `old`. Without `old` the file is created; without `new`, removed.
    pub fn replace(
        &self,
        path: &Path,
        old: Option<&Expected>,
        mut new: Option<Candidate>,
        record: Record,
    ) -> Result<Committed> {
        refuse_own_file(path)?;
        let sha256_after = new.as_mut().map(Candidate::seal).transpose()?;
        if let Some(new) = new.as_ref().filter(|_| record.is_for_hooks()) {
            self.hooks.pre_save(path, new.file())?;
        }
        let (folder_lock, stamp) = (FolderLock::take(files::parent(path))?, old.map(|old| old.stamp));
        still_there(path, stamp, Stamp::eq)?;

        let mut entry = self.begin_entry(&record, path, new.as_ref().map_or(path, Candidate::path))?;
        let made_folders = new.iter().flat_map(Candidate::made_folders).cloned().map(ExactPath).collect();
        let sha256_before = old.map(|old| old.sha256.clone());
        let was_newest = new.is_some() && record.is_for_hooks() && layout::read_instead(path).is_none();
        entry.receipt = Receipt { sha256_before, sha256_after, made_folders, was_newest, ..entry.receipt };
        let kept = old.filter(|_| record.keeps_old_version);
        (entry.folder.add(entry.number, &entry.receipt, kept.map(|old| &*old.file)))
            .doing("keep the old version", &entry.folder.0)?;

        let session_lock = lock_session(path, old.is_some())?;
        still_there(path, stamp, Stamp::same_data)?;
        let intent = if new.is_some() { Intent::Write } else { Intent::TakeAway { with: path } };
        // A secret must go from every file, whichever is read.
        if record.keeps_old_version {
            layout::agent_of(path).veto(path, intent)?;
        }
        let change = match (new, old) {
            (Some(new), Some(old)) => new.put_at(path).map(|()| Change::Replaced { path, old: &old.file })?,
            (Some(new), None) => new.put_at(path).map(|()| Change::Added(path))?,
            (None, _) => fs::remove_file(path).doing("remove it", path).map(|()| Change::Removed(path))?,
        };
        let synced = files::sync_parent(path)
            .doing("sync its folder, so a power cut may bring the old version back", path);
        entry.pending.happened();
        let mut warnings: Vec<_> = synced.err().into_iter().map(Warning::Failed).collect();
        if let Some(old) = kept {
            let tidied =
                rescue_late_append(&mut entry, old, &mut warnings).and_then(|()| match record.undoes {
                    // Else a series of undos would remove the versions that it is heading for.
                    Some(_) => Ok(()),
                    None => match &mut *record.author.unlimited.lock() {
                        Some(for_later) => {
                            for_later.push(entry.folder.clone());
                            Ok(())
                        }
                        None => self.history.limit(&entry.folder),
                    },
                });
            warnings.extend(tidied.doing("tidy the history", &entry.folder.0).err().map(Warning::Failed));
        }
        let committed = self.finish_entry(entry, &record, change, warnings);
        drop((session_lock, folder_lock));
        Ok(self.announce(path, &record, committed))
    }

    /// Moves `from` to `to`, making the folders above it.
    pub fn move_path(&self, from: &Path, to: &Path, record: Record) -> Result<Committed> {
        refuse_own_file(from).and_then(|()| refuse_own_file(to))?;
        let locks = MoveLocks::take(from, to, record.undoes.is_none().then_some(self.host))?;
        if files::exists(to) {
            return Err(in_the_way(from, to));
        }
        locks
            .logs
            .iter()
            .try_for_each(|log| layout::agent_of(log).veto(log, Intent::TakeAway { with: from }))?;
        layout::agent_of(to).veto(to, Intent::Write)?;
        let made = MadeFolders::above(to)?;
        let mut entry = self.begin_entry(&record, from, from)?;
        let made_folders = made.0.iter().cloned().map(ExactPath).collect();
        entry.receipt = Receipt { moved_to: Some(ExactPath(to.to_owned())), made_folders, ..entry.receipt };
        entry.folder.add(entry.number, &entry.receipt, None).doing("write the receipt", &entry.folder.0)?;
        let warnings = Vec::from_iter(transfer::transfer(from, to, &mut entry.pending)?);
        made.keep();

        let mut committed = self.finish_entry(entry, &record, Change::Moved { from, to }, warnings);
        if record.action == Action::Move {
            self.history.follow_move(from, to);
            if !committed.folder.0.exists() {
                committed.folder = Folder(self.history.mirror(Section::History, to)?);
            }
        }
        drop(locks);
        Ok(self.announce(from, &record, committed))
    }

    /// Moves `path` out of its store. Returns where it is now.
    pub fn quarantine(&self, path: &Path, record: Record) -> Result<(PathBuf, Committed)> {
        let place = self.history.reserve_quarantine(path, &record.notes)?;
        let committed =
            self.move_path(path, &place, record).inspect_err(|_| self.history.release_quarantine(&place))?;
        Ok((place, committed))
    }

    /// Records that a change which made a file is taken back, when that file is gone already.
    pub fn record_only(&self, path: &Path, record: Record) -> Result<Committed> {
        let mut entry = self.begin_entry(&record, path, path)?;
        entry.folder.add(entry.number, &entry.receipt, None).doing("write the receipt", &entry.folder.0)?;
        entry.pending.happened();
        Ok(self.finish_entry(entry, &record, Change::Removed(path), Vec::new()))
    }

    /// Replaces a copy of a log that no agent reads, such as a kept version. Keeps nothing.
    pub fn replace_copy(&self, old: &Version, mut new: Candidate) -> Result<()> {
        let path = &old.path;
        new.seal()?;
        let _no_other_commit = FolderLock::take(files::parent(path))?;
        still_there(path, Some(old.stamp), Stamp::same_data)?;
        new.put_at(path)?;
        files::sync_parent(path).doing("sync its folder", path)
    }

    /// The side effects of a save, for a log that needs none itself.
    pub fn retire_derived(&self, log: &Version) -> Result<Vec<Warning>> {
        let _locks = (FolderLock::take(files::parent(&log.path))?, lock_session(&log.path, false)?);
        let effects = Effects { host: self.host, keep_in: None, reverts: None };
        let mut warnings = effects.apply(Change::Replaced { path: &log.path, old: log.file() });
        match warnings
            .iter()
            .position(|warning| matches!(warning, Warning::LeftAlone(_)))
            .map(|at| warnings.remove(at))
        {
            Some(Warning::LeftAlone(error)) => Err(error),
            _ => Ok(warnings),
        }
    }

    fn begin_entry(&self, record: &Record, path: &Path, unless_gone: &Path) -> Result<NewEntry> {
        let folder = match record.undoes {
            Some(entry) => entry.folder.clone(),
            None => self.history.make_folder(Section::History, path)?,
        };
        let (number, mut pending) = (folder.next_number(), Pending::begin(self.state)?);
        let receipt = record.author.receipt(record.action, path);
        pending.add(Leftover::entry(&folder, number, &receipt.run, unless_gone))?;
        let receipt = Receipt {
            order: Some(self.history.next_order()?),
            rows_changed: record.rows_changed,
            frames_changed: record.frames_changed,
            undoes: record.undoes.map(|entry| entry.number),
            notes: record.notes.clone(),
            ..receipt
        };
        Ok(NewEntry { folder, number, receipt, pending })
    }

    /// Carries out the side effects.
    fn finish_entry(
        &self,
        entry: NewEntry,
        record: &Record,
        change: Change,
        mut warnings: Vec<Warning>,
    ) -> Committed {
        let keep_in = Some((&entry.folder, entry.number));
        warnings.extend(Effects { host: self.host, keep_in, reverts: record.undoes }.apply(change));
        Committed { warnings, folder: entry.folder, number: entry.number }
    }

    fn announce(&self, path: &Path, record: &Record, mut committed: Committed) -> Committed {
        if record.is_for_hooks() && record.undoes.is_none() {
            committed
                .warnings
                .extend(self.hooks.post_save(path, &committed.folder.receipt(committed.number)));
        }
        committed
    }
}

/// A writer without a lock may have appended to the old file after all.
fn rescue_late_append(entry: &mut NewEntry, old: &Expected, warnings: &mut Vec<Warning>) -> io::Result<()> {
    let NewEntry { folder, number, receipt, .. } = entry;
    let len = old.file.metadata()?.len();
    let Some(kept) = (len != old.stamp.len).then(|| folder.text(*number)).flatten() else { return Ok(()) };
    let warning = Warning::LateAppend { kept: kept.clone() };
    receipt.notes.push(warning.to_string());
    warnings.push(warning);
    if fs::metadata(&kept)?.len() != len {
        files::copy_durably(&old.file, &kept)?;
    }
    receipt.sha256_before = Some(files::sha256(&old.file, len)?);
    folder.write_receipt(*number, receipt)?;
    folder.write_sums()
}

pub(super) fn refuse_own_file(path: &Path) -> Result<()> {
    if !own_folders::is_in_history(path) {
        return Ok(());
    }
    let error = Error::new(
        ErrorKind::Invalid,
        path,
        "state",
        "this is part of sessionfs's history, which `undo` needs as it is",
    );
    Err(error.with_hint("copy it elsewhere, and change the copy"))
}

fn still_there(path: &Path, old: Option<Stamp>, is_same: impl Fn(&Stamp, &Stamp) -> bool) -> Result<()> {
    let now = match fs::symlink_metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        found => Some(Stamp::of(&found.doing("inspect it", path)?)),
    };
    match (now, old) {
        (None, None) => Ok(()),
        (Some(now), Some(old)) if is_same(&now, &old) => Ok(()),
        (Some(now), Some(old)) if now.inode == old.inode && now.len > old.len => {
            Err(Error::stale(path, "grew"))
        }
        (Some(_), Some(_)) => Err(Error::stale(path, "was changed")),
        (None, Some(_)) => Err(Error::stale(path, "was removed")),
        (Some(_), None) => {
            Err(Error::new(ErrorKind::Stale, path, "stale", "a file of this name exists by now")
                .with_hint("try again"))
        }
    }
}
