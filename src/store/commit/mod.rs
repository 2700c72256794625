//! Commits a change: it replaces a log with given bytes, or moves a file or folder. No other code changes a log.
//!
//! Invariants:
//! - The log changes in one `rename`, so at any crash it is wholly old or wholly new.
//! - Before that rename the new bytes, the old file and the receipt are all on disk.
//! - The rename and its side effects happen under the agent's lock, and only if the log is still the
//!   expected file.
//! - No log arrives in a root that has its session's id elsewhere, unless an undo restores exactly that state.
//! - A change that does not happen leaves nothing behind, at the latest after [`Recovery::recover`].

mod candidate;
mod detour;
mod duplicates;
mod effects;
mod hooks;
mod locks;
mod moves;
mod pending;
mod recovery;
mod registries;
mod transfer;

use std::io;
use std::path::Path;
use std::sync::Arc;

pub use super::files::is_temporary_name;
pub use candidate::Candidate;
pub(super) use duplicates::duplicate;
pub(super) use hooks::HookRunner;
pub use hooks::{Hooks, Interrupt};
pub use locks::remove_unused_folder;
pub(super) use locks::{MoveLocks, ensure_closed, is_open_in_agent};
pub use moves::Rewrite;
pub(super) use recovery::Recovery;
pub use recovery::{Recovered, RecoveryListener, RecoveryOutcome};
pub(super) use registries::Registrations;
pub(super) use transfer::in_the_way;

use super::history::{
    Action, Author, ExactPath, History, HistoryEntry, HistoryFolder, HistorySection, Receipt,
};
use super::{StateFolder, Warning, files};
use crate::agents::effects::Change;
use crate::agents::{Host, Intent, Version, layout};
use crate::command_line::CommandLine;
use crate::error::{Context, Error, ErrorKind, Hint, Result};
use crate::error_code::ErrorCode;
use crate::own_folders;
use crate::sys::Stamp;
use crate::sys::fs::{self, File};
use effects::Effects;
use locks::{FolderLock, lock_session};
use pending::{Leftover, Pending};

/// The caller's description of a change, from which the commit writes the receipt.
pub struct ChangeRecord<'a> {
    pub author: &'a Author,
    pub action: Action,
    pub rows_changed: u64,
    pub frames_changed: u64,
    pub ended_turns: Option<u64>,
    pub dropped_until: Option<i64>,
    /// This is true if the file is the first log of a new session.
    pub starts_session: bool,
    /// If this change is an undo, this is the entry that it takes back. The new receipt is filed in the same
    /// folder, and the caller runs `--post-save` itself.
    pub undoes: Option<&'a HistoryEntry>,
    pub notes: Vec<String>,
    pub keeps_old_version: bool,
}

impl<'a> ChangeRecord<'a> {
    pub fn new(author: &'a Author, action: Action) -> Self {
        Self {
            author,
            action,
            ended_turns: None,
            dropped_until: None,
            starts_session: false,
            rows_changed: 0,
            frames_changed: 0,
            undoes: None,
            notes: Vec::new(),
            keeps_old_version: true,
        }
    }

    /// Returns whether the hooks run for this change. They run for logs, and not for attachments.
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
    /// These say what the user must know, and what went wrong after the change could no longer be taken back.
    pub warnings: Vec<Warning>,
    /// `folder` and `number` say where the change's receipt is.
    pub(super) folder: HistoryFolder,
    pub(super) number: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Committer<'a> {
    pub state: &'a StateFolder,
    pub history: &'a History,
    pub host: &'a dyn Host,
    pub hooks: HookRunner<'a>,
    pub recovery_listener: Option<&'a dyn RecoveryListener>,
}

/// A history entry that is being written. Its `Pending` record removes it again if the change does not happen.
struct NewEntry {
    folder: HistoryFolder,
    number: u64,
    receipt: Receipt,
}

impl<'a> Committer<'a> {
    pub fn recovery(&self) -> Recovery<'a> {
        Recovery {
            state: self.state,
            history: self.history,
            host: self.host,
            listener: self.recovery_listener,
        }
    }

    /// Puts `new` at `path` in place of `old`. Without `old` the file is created; without `new`, removed.
    pub fn replace(
        &self,
        path: &Path,
        old: Option<&Expected>,
        mut new: Option<Candidate>,
        record: ChangeRecord,
    ) -> Result<Committed> {
        refuse_own_file(path)?;
        let (_hold, syncs) = (self.state.shutdown.hold(), &self.state.syncs);
        let sha256_after = new.as_mut().map(|new| new.seal_by_next(syncs)).transpose()?;
        if let Some(new) = &new {
            self.pre_save(&record, path, new)?;
        }
        self.stop_if_asked(&record, path)?;
        let (folder_lock, stamp) = (FolderLock::take(files::parent(path))?, old.map(|old| old.stamp));
        still_there(path, stamp, Stamp::eq)?;
        if record.starts_session {
            duplicates::ensure_first_in_folder(path)?;
        }

        let mut pending = Pending::begin(self.state)?;
        let unless_gone = new.as_ref().map_or(path, Candidate::path);
        let mut entry = self.begin_entry(&record, path, unless_gone, &mut pending)?;
        let logs = Vec::from_iter(record.is_for_hooks().then(|| path.to_owned()));
        entry.receipt.duplicates = new.is_none().then(|| duplicates::among(self.host.homes(), &logs));
        let made_folders = new.iter().flat_map(Candidate::made_folders).cloned().map(ExactPath).collect();
        let sha256_before = old.map(|old| old.sha256.clone());
        let was_newest = new.is_some() && record.is_for_hooks() && layout::read_instead(path).is_none();
        entry.receipt = Receipt { sha256_before, sha256_after, made_folders, was_newest, ..entry.receipt };
        let kept = old.filter(|_| record.keeps_old_version);
        (entry.folder.add(entry.number, &entry.receipt, kept.map(|old| (path, &*old.file)), syncs))
            .doing("keep the old version", &entry.folder.0)?;

        let session_lock = lock_session(self.host.homes(), path, old.is_some())?;
        still_there(path, stamp, Stamp::same_data)?;
        let intent = if new.is_some() { Intent::Write } else { Intent::TakeAway { with: path } };
        // A redaction skips the agent's veto. A secret must go from every file, whichever one the agent reads.
        if record.keeps_old_version {
            layout::agent_of(path).veto(self.host.homes(), path, intent)?;
        }
        let arriving = if old.is_none() { &logs[..] } else { &[] };
        let root_lock = duplicates::admit(self.host.homes(), arriving, files::parent(path), |_, _| false)?;
        let change = match (new, old) {
            (Some(new), Some(old)) => new.put_at(path).map(|()| Change::Replaced { path, old: &old.file })?,
            (Some(new), None) => new.put_at(path).map(|()| Change::Added(path))?,
            (None, _) => fs::remove_file(path).doing("remove it", path).map(|()| Change::Removed(path))?,
        };
        drop(root_lock);
        let synced =
            syncs.now(path).doing("sync its folder, so a power cut may bring the old version back", path);
        pending.happened();
        let mut warnings: Vec<_> = synced.err().into_iter().map(Warning::Failed).collect();
        if let Some(old) = kept {
            let tidied = rescue_late_append(&mut entry, old, &mut warnings)
                .and_then(|()| self.limit_versions(&record, &entry.folder));
            warnings.extend(tidied.doing("tidy the history", &entry.folder.0).err().map(Warning::Failed));
        }
        let committed = self.finish_entry(&entry, &record, change, warnings);
        drop((pending, session_lock, folder_lock));
        Ok(self.announce(path, &record, committed))
    }

    /// Writes the receipt for undoing the creation of a file, without removing the file. It is either gone already
    /// or still needed.
    pub fn record_only(&self, path: &Path, record: ChangeRecord) -> Result<Committed> {
        let mut pending = Pending::begin(self.state)?;
        let entry = self.begin_entry(&record, path, path, &mut pending)?;
        (entry.folder.add(entry.number, &entry.receipt, None, &self.state.syncs))
            .doing("write the receipt", &entry.folder.0)?;
        pending.happened();
        Ok(self.finish_entry(&entry, &record, Change::Removed(path), Vec::new()))
    }

    /// Replaces a copy of a log that no agent reads, such as a kept version. The old bytes are not kept.
    pub fn replace_copy(&self, old: &Version, mut new: Candidate) -> Result<()> {
        let path = &old.path;
        new.seal()?;
        let _no_other_commit = FolderLock::take(files::parent(path))?;
        still_there(path, Some(old.stamp), Stamp::same_data)?;
        new.put_at(path)?;
        self.state.shutdown.count_change();
        files::sync_parent(path).doing("sync its folder", path)
    }

    /// Carries out the side effects that a save of `log` would have, without changing the log.
    pub fn retire_derived(&self, log: &Version) -> Result<Vec<Warning>> {
        let _locks =
            (FolderLock::take(files::parent(&log.path))?, lock_session(self.host.homes(), &log.path, false)?);
        let effects = Effects { host: self.host, syncs: &self.state.syncs, keep_in: None, reverts: None };
        let mut warnings = effects
            .apply(Change::Replaced { path: &log.path, old: log.file() }, &mut Registrations::default());
        match warnings
            .iter()
            .position(|warning| matches!(warning, Warning::LeftAlone(_)))
            .map(|at| warnings.remove(at))
        {
            Some(Warning::LeftAlone(error)) => Err(error),
            _ => Ok(warnings),
        }
    }

    /// Fails if the process has been asked to end and the change is part of an all-or-nothing run.
    fn stop_if_asked(&self, record: &ChangeRecord, path: &Path) -> Result<()> {
        if record.author.whole_run.lock().is_some() { self.state.shutdown.check(path) } else { Ok(()) }
    }

    fn pre_save(&self, record: &ChangeRecord, path: &Path, new: &Candidate) -> Result<()> {
        self.stop_if_asked(record, path)?;
        if record.is_for_hooks() { self.hooks.pre_save(path, new.file()) } else { Ok(()) }
    }

    /// Applies `--keep` to a history folder. In an all-or-nothing run, that is put off until the run has ended.
    fn limit_versions(&self, record: &ChangeRecord, folder: &HistoryFolder) -> io::Result<()> {
        match (record.undoes, &mut *record.author.whole_run.lock()) {
            // An undo removes nothing, or a series of undos would remove the very versions that it is about to
            // restore.
            (Some(_), _) => Ok(()),
            (None, Some(run)) => {
                run.unlimited.push(folder.clone());
                Ok(())
            }
            (None, None) => self.history.limit(folder),
        }
    }

    /// Starts a history entry. Recovery takes the change not to have happened for as long as `unless_gone` exists.
    fn begin_entry(
        &self,
        record: &ChangeRecord,
        path: &Path,
        unless_gone: &Path,
        pending: &mut Pending,
    ) -> Result<NewEntry> {
        let folder = match record.undoes {
            Some(entry) => entry.folder.clone(),
            None => self.history.make_folder(HistorySection::History, path)?,
        };
        let number = folder.next_number();
        let receipt = record.author.receipt(record.action, path);
        pending.add(Leftover::entry(&folder, number, &receipt.run, unless_gone))?;
        let receipt = Receipt {
            order: Some(self.history.next_order()?),
            ended_turns: record.ended_turns,
            dropped_until: record.dropped_until,
            rows_changed: record.rows_changed,
            frames_changed: record.frames_changed,
            undoes: record.undoes.map(|entry| entry.number),
            notes: record.notes.clone(),
            ..receipt
        };
        Ok(NewEntry { folder, number, receipt })
    }

    /// Counts the change as done, and carries out its side effects.
    fn finish_entry(
        &self,
        entry: &NewEntry,
        record: &ChangeRecord,
        change: Change,
        mut warnings: Vec<Warning>,
    ) -> Committed {
        self.state.shutdown.count_change();
        let keep_in = Some((&entry.folder, entry.number));
        let effects = Effects { host: self.host, syncs: &self.state.syncs, keep_in, reverts: record.undoes };
        let mut for_now = Registrations::default();
        // The lock is held only for a run that is all or none, since other runs commit from several threads.
        let mut whole_run = Some(record.author.whole_run.lock()).filter(|run| run.is_some());
        let registrations = whole_run
            .as_mut()
            .and_then(|run| run.as_mut())
            .map_or(&mut for_now, |run| &mut run.registrations);
        warnings.extend(effects.apply(change, registrations));
        if let (Action::Repair, Change::Replaced { path, .. }) = (record.action, change) {
            warnings.extend(effects.apply(Change::Repaired(path), registrations));
        }
        warnings.extend(for_now.enter(self.history));
        Committed { warnings, folder: entry.folder.clone(), number: entry.number }
    }

    fn announce(&self, path: &Path, record: &ChangeRecord, mut committed: Committed) -> Committed {
        if record.is_for_hooks() && record.undoes.is_none() {
            committed
                .warnings
                .extend(self.hooks.post_save(path, &committed.folder.receipt(committed.number)));
        }
        committed
    }
}

/// Checks whether a writer that takes no lock appended to the old file during the commit. If so, the kept version
/// and its receipt are updated to include those rows, and the user is warned.
fn rescue_late_append(entry: &mut NewEntry, old: &Expected, warnings: &mut Vec<Warning>) -> io::Result<()> {
    let NewEntry { folder, number, receipt } = entry;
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
    if let Some(folder) = own_folders::working_folder_around(path) {
        let message = "this lies in a working folder, which holds only copies of logs";
        let hint = Hint::command(
            "change the file with any tool; then, to store it",
            CommandLine::on("save", folder),
        );
        return Err(Error::new(ErrorKind::Invalid, path, ErrorCode::NotAllowed, message).with_hint(hint));
    }
    if !own_folders::is_in_history(path) {
        return Ok(());
    }
    let error = Error::new(
        ErrorKind::Invalid,
        path,
        ErrorCode::State,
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
            Err(Error::new(ErrorKind::Stale, path, ErrorCode::Stale, "a file of this name exists by now")
                .with_hint("try again"))
        }
    }
}
