//! Holds all that differs by operating system. Each system has a module with the same items, and none of them
//! knows the rest of the crate.
//!
//! Other layers reach files through [`fs`]. On Unix that is `std::fs`; on Windows it is made to behave alike.
//! They sync files and folders only through [`sync_all`] and [`sync_data`], which know what each system supports.

mod file_system;
#[cfg(all(feature = "mount", target_os = "linux"))]
pub mod linux;
mod stamp;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;
mod wsl;

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

pub use file_system::FileSystem;
pub use stamp::Stamp;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;
pub use wsl::is_on_windows_drive;

pub fn folders_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(folder).filter(|(_, kind)| kind.is_dir()).map(|(path, _)| path)
}

/// Lists a folder, leaving out whatever cannot be read.
pub fn entries(folder: &Path) -> impl Iterator<Item = (PathBuf, fs::FileType)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.path(), entry.file_type().ok()?)))
}

/// Reads all of a small file. It follows no link, and does not wait on a pipe.
pub fn read_regular(path: &Path) -> io::Result<Vec<u8>> {
    // Through `take`, the file is not asked for its size and position. Most files fit in the first read anyway.
    let mut bytes = Vec::with_capacity(512);
    open_regular(path)?.take(u64::MAX).read_to_end(&mut bytes).map(|_| bytes)
}

/// A private file whose name starts with `.tmp`. It goes when it is dropped, unless it was given to [`persist`].
pub fn named_temporary_file(folder: &Path) -> io::Result<NamedTempFile<fs::File>> {
    tempfile::Builder::new().make_in(folder, create_private)
}

/// Puts the file at `path`, in place of any other.
pub fn persist(mut file: NamedTempFile<fs::File>, path: &Path) -> io::Result<()> {
    fs::rename(file.path(), path)?;
    file.disable_cleanup(true);
    Ok(())
}

/// Returns `program`'s folder below an XDG variable. The specification says to ignore a relative path.
fn xdg_folder(variable: &str, program: &str) -> Option<PathBuf> {
    let given = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(given?.join(program))
}

/// Whether the file's content changed no longer ago than `age`. A time in the future counts as now.
pub fn was_modified_within(path: &Path, age: std::time::Duration) -> bool {
    let modified = fs::metadata(path).and_then(|file| file.modified());
    modified.is_ok_and(|time| time.elapsed().unwrap_or_default() <= age)
}
