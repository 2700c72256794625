//! The only code that changes a store: it replaces a log with given bytes, or moves a file.
//!
//! Invariants:
//! - The log changes in one `rename`, so at any crash it is wholly old or wholly new.
//! - Before that rename the new bytes, the old file and the receipt are all on disk.
//! - The rename happens under the harness's lock, and only if the log is still the expected file.
//! - A change that does not happen leaves nothing behind, at the latest after [`Store::recover`].

mod candidate;
mod hooks;
mod locks;
mod moves;
mod pending;

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Arc;

pub use candidate::{Candidate, is_temporary_name, sha256};

pub use locks::remove_unused_folder;

use super::history::{Action, Author, ExactPath, Folder, Receipt};
use super::state::Section;
use super::{Store, Warning, state};
use crate::agents::{Version, layout};
use crate::error::{Context, Error, ErrorKind, Result};

use crate::sys::{self, Attributes, Stamp};
use locks::{FolderLock, lock_session};
use pending::Pending;

/// What the receipt is to say.
pub struct Record<'a> {
    pub author: &'a Author,
    pub action: Action,
    pub rows_changed: u64,
    pub frames_changed: u64,
    pub undoes: Option<u64>,
    pub notes: Vec<String>,
}

impl<'a> Record<'a> {
    pub fn new(author: &'a Author, action: Action) -> Self {
        Self { author, action, rows_changed: 0, frames_changed: 0, undoes: None, notes: Vec::new() }
    }

    fn receipt(self, path: &Path) -> Receipt {
        let Self { author, action, rows_changed, frames_changed, undoes, notes } = self;
        Receipt { rows_changed, frames_changed, undoes, notes, ..author.receipt(action, path) }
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
        Ok(Self { sha256: sha256(&file, stamp.len).doing("read it", path)?, file, stamp })
    }
}

pub struct Committed {
    /// What went wrong after the change could no longer be taken back.
    pub warnings: Vec<Warning>,
}

impl Store {
    /// Puts `new` at `path` in place of `old`. Without `old` the log is created; without `new`, removed.
    pub fn commit(
        &self,
        path: &Path,
        old: Option<&Expected>,
        mut new: Option<Candidate>,
        record: Record,
    ) -> Result<Committed> {
        let sha256_after = new.as_mut().map(Candidate::seal).transpose()?;
        if let Some(new) = &new {
            self.ask_pre_save(path, new)?;
        }
        let folder_lock = FolderLock::take(state::parent(path))?;
        still_there(path, old, |now, then| now == then)?;

        let history = Folder(self.state.make(self.state.mirror(Section::History, path)?)?);
        let number = history.next_number();
        let mut pending = Pending::begin(&self.state)?;
        pending.entry(&history, number, new.as_ref().map_or(path, Candidate::path))?;
        let made_folders =
            new.as_ref().map_or(&[][..], Candidate::made_folders).iter().cloned().map(ExactPath).collect();
        let sha256_before = old.map(|old| old.sha256.clone());
        let mut receipt = Receipt { sha256_before, sha256_after, made_folders, ..record.receipt(path) };
        let kept = old.filter(|_| receipt.action != Action::Redact);
        file_in_history(&history, number, path, kept, &receipt).doing("keep the old version", &history.0)?;

        let session_lock = lock_session(path, old.is_some())?;
        still_there(path, old, |now, then| now.same_data(&then))?;
        match new {
            Some(new) => new.put_at(path)?,
            None => fs::remove_file(path).doing("remove it", path)?,
        }
        pending.done();
        let synced = state::sync_parent(path)
            .doing("sync its folder, so a power cut may bring the old version back", path);
        drop(session_lock);

        let mut warnings: Vec<_> = synced.err().into_iter().map(Warning::Failed).collect();
        if let Some(old) = kept {
            let tidied = self.after_replacing(&history, number, old, &mut receipt, &mut warnings);
            warnings.extend(tidied.doing("tidy the history", &history.0).err().map(Warning::Failed));
        }
        drop(folder_lock);
        warnings.extend(self.tell_post_save(path, &history.receipt(number)));
        Ok(Committed { warnings })
    }

    /// Replaces a copy of a log that no harness reads, such as a kept version. Keeps nothing.
    pub fn replace_copy(&self, old: &Version, mut new: Candidate) -> Result<()> {
        let path = &old.path;
        new.seal()?;
        let _no_other_commit = FolderLock::take(state::parent(path))?;
        if !Stamp::of(&fs::symlink_metadata(path).doing("inspect it", path)?).same_data(&old.stamp) {
            return Err(Error::stale(path, "was changed"));
        }
        new.put_at(path)?;
        state::sync_parent(path).doing("sync its folder", path)
    }

    /// Rescues an append that reached the old file after all, and prunes.
    fn after_replacing(
        &self,
        history: &Folder,
        number: u64,
        old: &Expected,
        receipt: &mut Receipt,
        warnings: &mut Vec<Warning>,
    ) -> io::Result<()> {
        let now = old.file.metadata()?;
        if now.len() != old.stamp.len
            && let Some(kept) = history.text(number)
        {
            let warning = Warning::LateAppend { kept: kept.clone() };
            warnings.push(warning.clone());
            if fs::metadata(&kept)?.len() != now.len() {
                copy_durably(&old.file, &kept)?;
            }
            receipt.sha256_before = Some(sha256(&old.file, now.len()).map_err(io::Error::other)?);
            receipt.notes.push(warning.to_string());
            history.write_receipt(number, receipt)?;
            history.write_sums()?;
        }
        // Else a series of undos would prune the versions that it is heading for.
        if receipt.action != Action::Undo {
            history.prune(self.config.keep)?;
        }
        Ok(())
    }

    /// Clears away what processes that died in a save have left. Does no work per log.
    pub fn recover(&self) {
        pending::recover(&self.state);
        self.state.sweep();
    }
}

fn still_there(path: &Path, old: Option<&Expected>, is_same: impl Fn(Stamp, Stamp) -> bool) -> Result<()> {
    let now = match fs::symlink_metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        found => Some(Stamp::of(&found.doing("inspect it", path)?)),
    };
    match (now, old) {
        (None, None) => Ok(()),
        (Some(now), Some(old)) if is_same(now, old.stamp) => Ok(()),
        (Some(now), Some(old)) if now.inode == old.stamp.inode && now.len > old.stamp.len => {
            Err(Error::stale(path, "grew"))
        }
        (Some(_), Some(_)) => Err(Error::stale(path, "was changed")),
        (None, Some(_)) => Err(Error::stale(path, "was removed")),
        (Some(_), None) => {
            Err(Error::new(ErrorKind::Stale, path, "stale", "a log of this name exists by now; try again"))
        }
    }
}

fn file_in_history(
    history: &Folder,
    number: u64,
    path: &Path,
    old: Option<&Expected>,
    receipt: &Receipt,
) -> io::Result<()> {
    if let Some(old) = old {
        let is_compressed = layout::encoding_of(path, &old.file) == crate::frames::Encoding::Zstd;
        let kept = history.path(number, if is_compressed { "jsonl.zstd" } else { "jsonl" });
        // A link also catches a late append. But a file with other links can change through them.
        if sys::link_count(&old.file.metadata()?) > 1 || fs::hard_link(path, &kept).is_err() {
            copy_durably(&old.file, &kept)?;
        } else {
            old.file.sync_data()?;
        }
    }
    history.write_receipt(number, receipt)?;
    history.write_sums()?;
    state::sync_parent(&history.receipt(number))
}

/// Copies a file's bytes, owner, mode and mtime. The copy appears whole or not at all.
fn copy_durably(from: &File, to: &Path) -> io::Result<()> {
    let metadata = from.metadata()?;
    let copy = tempfile::NamedTempFile::new_in(state::parent(to))?;
    candidate::copy_bytes(from, copy.as_file())?;
    drop(Attributes::of(&metadata).give_owner(copy.as_file()));
    Attributes { modified: metadata.modified().ok(), ..Attributes::of(&metadata) }
        .give_rest(copy.as_file())?;
    copy.as_file().sync_all()?;
    Ok(copy.persist(to).map(drop)?)
}
