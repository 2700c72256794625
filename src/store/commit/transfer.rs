//! Moves a file or folder without ever replacing anything. Between filesystems it makes a copy, which is complete
//! and synced before the original is removed.

use std::io;
use std::path::{Path, PathBuf};

use super::locks::MoveLocks;
use super::pending::{Leftover, Pending};
use crate::agents::layout;
use crate::command_line::CommandLine;
use crate::error::{Context, Error, ErrorKind, Hint, Result};
use crate::error_code::ErrorCode;
use crate::printable;
use crate::store::history::ExactPath;
use crate::store::{Warning, files};
use crate::sys::fs::{self, File};
use crate::sys::{self, Attributes};

/// Builds the error which says that `subject` cannot go to `place`, because something is already there.
pub fn in_the_way(subject: &Path, place: &Path) -> Error {
    let message = format!("{} is in the way", printable::path(place));
    let mut aside = place.as_os_str().to_owned();
    aside.push(".aside");
    let hint = Hint::command("to move it aside", CommandLine::program("mv").path(place).path(aside.as_ref()));
    let is_in_store = place.ancestors().skip(1).take(3).any(layout::is_root);
    let hint = if is_in_store { "move it out of the root".into() } else { hint };
    Error::new(ErrorKind::Invalid, subject, ErrorCode::InTheWay, message).with_hint(hint)
}

/// Moves `from` to `to`. A failure after the move has happened is returned as a warning.
pub(super) fn transfer(
    from: &Path,
    to: &Path,
    locks: &mut MoveLocks,
    pending: &mut Pending,
) -> Result<Option<Warning>> {
    let mut original = None;
    match locks.rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            let (copy, aside) = (out_of_sight(to, pending)?, out_of_sight(from, pending)?);
            copy_tree(from, &copy).doing("move it", from)?;
            let exact = |path: &Path| ExactPath(path.to_owned());
            pending.add(Leftover::Copied { copy: exact(&copy), from: exact(from), to: exact(to) })?;
            fs::rename(&copy, to).doing("move it", from)?;
            let left =
                files::sync_parent(to).doing("move it", from).and_then(|()| set_aside(from, &aside, locks));
            original = Some(left.inspect_err(|_| drop(fs::rename(to, &copy)))?.to_owned());
        }
        renamed => {
            renamed.doing("move it", from)?;
            confirm_or_return(from, to, locks)?;
        }
    }
    let finish = || {
        original.as_deref().map_or(Ok(()), files::remove)?;
        files::sync_parent(to).and_then(|()| files::sync_parent(from))
    };
    let warning = finish().doing("finish the move", from).err().map(Warning::Failed);
    pending.happened();
    Ok(warning)
}

/// Returns a temporary path near `path`. It is one level deeper, because an agent would take a folder beside a
/// session's folder for a session with the wrong name.
fn out_of_sight(path: &Path, pending: &mut Pending) -> Result<PathBuf> {
    let folder = files::temporary_beside(path);
    pending.add(Leftover::temporary(&folder))?;
    files::make_owned_folders(&folder).doing("move it", path)?;
    Ok(folder.join("moved"))
}

/// Renames the original before it is deleted, so that no crash leaves half of it under its old name. Returns its
/// path.
fn set_aside<'a>(original: &'a Path, aside: &'a Path, locks: &mut MoveLocks) -> Result<&'a Path> {
    match locks.rename(original, aside) {
        // overlayfs cannot rename a folder of a lower layer, but it can remove one.
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            locks.confirm(original, original).map(|()| original)
        }
        renamed => {
            renamed.doing("move it", original)?;
            confirm_or_return(original, aside, locks).map(|()| aside)
        }
    }
}

/// Takes a rename back if the agent used the session before it. If renaming back fails too, the move stays.
fn confirm_or_return(from: &Path, now_at: &Path, locks: &mut MoveLocks) -> Result<()> {
    match locks.confirm(from, now_at) {
        Err(error) if locks.rename(now_at, from).is_ok() => Err(error),
        _ => Ok(()),
    }
}

/// Finishes a move that was cut short. It removes each file of `original` whose bytes `copy` has, with or without
/// more bytes after them.
pub(super) fn remove_copied(original: &Path, copy: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(original)?;
    if metadata.is_dir() {
        for (inner, _) in sys::entries(original) {
            drop(remove_copied(&inner, &copy.join(inner.file_name().unwrap_or_default())));
        }
        return fs::remove_dir(original);
    }
    let is_copied = match metadata.is_symlink() {
        true => fs::read_link(original)? == fs::read_link(copy)?,
        false => files::sha256_at(original)? == files::sha256(&sys::open_regular(copy)?, metadata.len())?,
    };
    if is_copied { fs::remove_file(original) } else { Ok(()) }
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(from)?;
    if metadata.is_symlink() {
        return sys::copy_link(from, to, &metadata);
    } else if !metadata.is_dir() {
        return files::copy_file(&sys::open_regular(from)?, &sys::create_private(to)?);
    }
    sys::create_private_folders(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        copy_tree(&entry.path(), &to.join(entry.file_name()))?;
    }
    let (folder, like) =
        (File::open(to)?, Attributes { modified: metadata.modified().ok(), ..Attributes::of(&metadata) });
    drop(like.give_owner(&folder));
    like.give_rest(&folder)?;
    sys::sync_all(&folder)
}
