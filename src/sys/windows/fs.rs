//! `std::fs`, with the items replaced that Windows would not let behave as on Unix.

use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, absolute};
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT, MOVEFILE_REPLACE_EXISTING,
    MOVEFILE_WRITE_THROUGH, MoveFileExW,
};

pub use super::file::{File, Metadata};
#[allow(unused_imports, reason = "it must hide the standard one, used or not")]
pub use super::paths::canonicalize;
use super::paths::verbatim;
use super::{checked, file, wide};
pub use std::fs::*;

/// How long to wait for a virus scanner or an indexer to let go of a file.
const RETRY_TIME: Duration = Duration::from_secs(2);

pub fn metadata(path: impl AsRef<Path>) -> io::Result<Metadata> {
    identified(path.as_ref(), 0).or_else(|_| std::fs::metadata(path).map(Metadata::without_identity))
}

pub fn symlink_metadata(path: impl AsRef<Path>) -> io::Result<Metadata> {
    identified(path.as_ref(), FILE_FLAG_OPEN_REPARSE_POINT)
        .or_else(|_| std::fs::symlink_metadata(path).map(Metadata::without_identity))
}

fn identified(path: &Path, flags: u32) -> io::Result<Metadata> {
    Metadata::of(&file::options().access_mode(0).custom_flags(FILE_FLAG_BACKUP_SEMANTICS | flags).open(path)?)
}

/// Happens in one step or not at all, and never while another program has `to` open: the standard `rename`
/// would replace it then, and what that program went on to write would be lost.
pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    let (from, to) = (absolute(from)?, absolute(to)?);
    let (source, target) = (wide(verbatim(&from)?), wide(verbatim(&to)?));
    let flags = MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH;
    when_let_go(&to, || {
        file::close_within(&from);
        // SAFETY: both paths end in NUL.
        checked(unsafe { MoveFileExW(source.as_ptr(), target.as_ptr(), flags) })
    })?;
    if !super::is_within(&from, &to) {
        file::note_removal(&to);
    }
    file::note_move(&from, &to);
    Ok(())
}

pub fn hard_link(original: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    std::fs::hard_link(&original, &link)?;
    file::note_link(&absolute(original)?, &absolute(link)?);
    Ok(())
}

pub fn remove_file(path: impl AsRef<Path>) -> io::Result<()> {
    remove(path.as_ref(), |path| std::fs::remove_file(path))
}

pub fn remove_dir(path: impl AsRef<Path>) -> io::Result<()> {
    remove(path.as_ref(), |path| std::fs::remove_dir(path))
}

pub fn remove_dir_all(path: impl AsRef<Path>) -> io::Result<()> {
    let path = absolute(path)?;
    file::close_within(&path);
    std::fs::remove_dir_all(&path).inspect(|()| file::note_removal(&path))
}

fn remove(path: &Path, remove: impl Fn(&Path) -> io::Result<()>) -> io::Result<()> {
    let path = absolute(path)?;
    when_let_go(&path, || remove(&path)).inspect(|()| file::note_removal(&path))
}

/// Repeats an attempt to replace or remove `path` while a handle may be what stands in the way. It stops if
/// the file changes meanwhile, since the caller has judged only what was there before.
fn when_let_go(path: &Path, attempt: impl Fn() -> io::Result<()>) -> io::Result<()> {
    let look = || std::fs::symlink_metadata(path).ok().map(|found| (found.len(), found.modified().ok()));
    let is_read_only = || {
        std::fs::symlink_metadata(path).is_ok_and(|found| found.is_file() && found.permissions().readonly())
    };
    let may_be_held = |error: &io::Error| {
        let code = error.raw_os_error().unwrap_or_default() as u32;
        matches!(code, ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION | ERROR_LOCK_VIOLATION)
            && !is_read_only()
    };
    let busy = |why: String| Err(io::Error::new(io::ErrorKind::ResourceBusy, why));
    let (before, started) = (look(), Instant::now());
    loop {
        file::close_within(path);
        match attempt() {
            Err(error) if may_be_held(&error) && started.elapsed() > RETRY_TIME => {
                return busy(format!("another program has it open, or it is not yours to change ({error})"));
            }
            Err(error) if may_be_held(&error) => std::thread::sleep(Duration::from_millis(20)),
            result => return result,
        }
        if look() != before {
            return busy("another program is writing to it".to_owned());
        }
    }
}
