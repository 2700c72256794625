//! Moves a file or folder: to its right place in a store, to the quarantine, or back.
//!
//! A move never replaces anything. Between filesystems the copy is whole and durable before the
//! original goes.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::candidate::temporary_beside;
use super::locks::{FolderLock, lock_session};
use super::pending::Pending;
use super::{Committed, Record, copy_durably};
use crate::agents::{SessionLock, layout};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::printable;
use crate::store::history::{Action, ExactPath, Folder, Receipt};
use crate::store::state::Section;
use crate::store::{Store, Warning, state};
use crate::sys::{self, Attributes};

/// Beside each thing in the quarantine: where it came from, and why.
const ORIGIN: &str = "ORIGIN.txt";

impl Store {
    /// Moves `path` out of its store. Returns where it is now.
    pub fn quarantine(&self, path: &Path, record: Record) -> Result<(PathBuf, Committed)> {
        let section = self.state.make("quarantine")?;
        let prefix = format!("{}-", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ"));
        let folder = tempfile::Builder::new()
            .prefix(&prefix)
            .tempdir_in(&section)
            .doing("write in it", &section)?
            .keep();
        let target = state::below(&folder.join("from"), path);
        let why: String = record.notes.iter().map(|note| format!("{note}\n")).collect();
        let origin = format!(
            "{}\n{why}`sessionfs undo {}` puts it back.\n",
            printable::path(path),
            printable::path_word(path)
        );
        let moved = state::write_durably(&folder.join(ORIGIN), origin.as_bytes())
            .doing("write in it", &folder)
            .and_then(|()| self.commit_move(path, &target, record));
        if moved.is_err() && fs::symlink_metadata(&target).is_err() {
            drop(fs::remove_dir_all(&folder));
        }
        Ok((target, moved?))
    }

    /// Removes the note of something that has left the quarantine.
    pub(in crate::store) fn leave_quarantine(&self, was_at: &Path) {
        let Ok(section) = self.state.folder().map(|folder| folder.join("quarantine")) else { return };
        if let Some(folder) = was_at.ancestors().find(|folder| folder.parent() == Some(&section))
            && !folder.join("from").exists()
        {
            drop(fs::remove_dir_all(folder));
        }
    }

    /// Moves `from` to `to`, making the folders above it.
    pub fn commit_move(&self, from: &Path, to: &Path, record: Record) -> Result<Committed> {
        self.recover();
        let is_folder = fs::symlink_metadata(from).doing("inspect it", from)?.is_dir();
        let folder_lock = FolderLock::take(if is_folder { from } else { state::parent(from) })?;
        let session_locks = self.lock_sessions(from, to, record.action)?;
        if fs::symlink_metadata(to).is_ok() {
            let message = format!("{} is in the way; move it aside, or quarantine it", printable::path(to));
            return Err(Error::new(ErrorKind::Invalid, from, "in-the-way", message));
        }

        // An undo is filed with the move that it takes back.
        let filed_under = if record.action == Action::Undo { to } else { from };
        let history = Folder(self.state.make(self.state.mirror(Section::History, filed_under)?)?);
        let number = history.next_number();
        let mut pending = Pending::begin(&self.state)?;
        pending.entry(&history, number, from)?;
        let made = make_store_folders(state::parent(to))?;
        let made_folders = made.iter().cloned().map(ExactPath).collect();
        let receipt =
            Receipt { moved_to: Some(ExactPath(to.to_owned())), made_folders, ..record.receipt(from) };
        let moved = (history.write_receipt(number, &receipt))
            .and_then(|()| state::sync_parent(&history.receipt(number)))
            .doing("write the receipt", &history.0)
            .and_then(|()| transfer(from, to, &mut pending));
        let mut warnings =
            moved.inspect_err(|_| made.iter().rev().for_each(|folder| drop(fs::remove_dir(folder))))?;
        pending.done();
        drop((session_locks, folder_lock));

        warnings.extend(self.tell_post_save(from, &history.receipt(number)));
        Ok(Committed { warnings })
    }

    /// Locks each session that loses or gains a log.
    fn lock_sessions(&self, from: &Path, to: &Path, action: Action) -> Result<Vec<SessionLock>> {
        let mut logs = layout::find_logs(from).doing("list it", from)?;
        logs.retain(|log| layout::agent_named(log).is_some());
        for log in logs.iter().filter(|_| action != Action::Undo) {
            self.open(log).ok().as_ref().map(|version| self.ensure_quiet(version)).transpose()?;
        }
        logs.push(to.to_owned());
        logs.sort_by(|a, b| a.parent().cmp(&b.parent()));
        logs.dedup_by(|a, b| a.parent() == b.parent());
        logs.iter().map(|log| lock_session(log, false)).collect()
    }
}

/// Makes missing folders with the owner of the folder above them. Returns them, outermost first.
pub(super) fn make_store_folders(folder: &Path) -> Result<Vec<PathBuf>> {
    let make = || {
        let made = state::make_folders(folder)?;
        if let Some(outermost) = made.first() {
            let like = Attributes::of(&fs::metadata(state::parent(outermost))?);
            made.iter()
                .for_each(|folder| drop(File::open(folder).and_then(|folder| like.give_owner(&folder))));
        }
        Ok(made)
    };
    io::Result::doing(make(), "make the folder", folder)
}

/// Returns warnings about what failed once the move had happened.
fn transfer(from: &Path, to: &Path, pending: &mut Pending) -> Result<Vec<Warning>> {
    let mut discarded = None;
    match fs::rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            let (copy, original) = (temporary_beside(to), temporary_beside(from));
            pending.temporary(&copy)?;
            pending.temporary(&original)?;
            let arrive = || {
                copy_tree(from, &copy)?;
                fs::rename(&copy, to)?;
                // Renamed first, so that no crash leaves half of a folder under its old name.
                let left = state::sync_parent(to).and_then(|()| fs::rename(from, &original));
                left.inspect_err(|_| drop(fs::rename(to, &copy)))
            };
            arrive().doing("move it", from)?;
            discarded = Some(original);
        }
        renamed => renamed.doing("move it", from)?,
    }
    let finish = || {
        discarded
            .map(|path| if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) })
            .transpose()?;
        state::sync_parent(to).and_then(|()| state::sync_parent(from))
    };
    Ok(finish().doing("finish the move", from).err().into_iter().map(Warning::Failed).collect())
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(from)?;
    if metadata.is_symlink() {
        return sys::copy_link(from, to, &metadata);
    } else if !metadata.is_dir() {
        return copy_durably(&sys::open_regular(from)?, to);
    }
    state::make_folders(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        copy_tree(&entry.path(), &to.join(entry.file_name()))?;
    }
    let (folder, like) =
        (File::open(to)?, Attributes { modified: metadata.modified().ok(), ..Attributes::of(&metadata) });
    drop(like.give_owner(&folder));
    like.give_rest(&folder)?;
    folder.sync_all()
}
