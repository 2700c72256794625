//! Finds the logs below a folder.
//!
//! - It follows no symbolic link, and enters neither a sessionfs mount nor the copies in any state folder.
//! - A folder that cannot be listed does not stop the search. It is returned with its error.

use std::io;
use std::path::{Path, PathBuf};

use super::layout;
use crate::own_folders;
use crate::sys::fs::{self, FileType};

#[derive(Default)]
pub struct FoundFiles {
    /// The logs are in name order.
    pub logs: Vec<PathBuf>,
    /// These are symbolic links that an agent would follow to a log.
    pub links: Vec<PathBuf>,
    pub unlisted: Vec<(PathBuf, io::Error)>,
    /// These are plain `.jsonl` files that no agent knows.
    pub skipped: Vec<PathBuf>,
}

/// Finds the logs at or below `path`. If `path` is a file, it counts as a log whatever its name.
pub fn find(path: &Path) -> io::Result<FoundFiles> {
    let mut found = FoundFiles::default();
    if !fs::symlink_metadata(path)?.is_dir() {
        found.logs.push(path.to_owned());
        return Ok(found);
    } else if own_folders::is_in_history(path) {
        return Ok(found);
    }
    let mut folders = Vec::new();
    found.take(path, list(path)?, &mut folders);
    while let Some(folder) = folders.pop() {
        match list(&folder) {
            Ok(entries) => found.take(&folder, entries, &mut folders),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => found.unlisted.push((folder, error)),
        }
    }
    found.logs.sort();
    Ok(found)
}

/// Works like [`find`], for a caller that need not report the folders that cannot be listed.
pub fn find_logs(path: &Path) -> io::Result<Vec<PathBuf>> {
    find(path).map(|found| found.logs)
}

fn list(folder: &Path) -> io::Result<Vec<(PathBuf, FileType)>> {
    fs::read_dir(folder)?
        .map(|entry| entry.and_then(|entry| Ok((entry.path(), entry.file_type()?))))
        .collect()
}

impl FoundFiles {
    fn take(&mut self, folder: &Path, entries: Vec<(PathBuf, FileType)>, folders: &mut Vec<PathBuf>) {
        let ours = own_folders::within(folder, |name| entries.iter().any(|(path, _)| path.ends_with(name)));
        for (path, kind) in entries {
            let name = path.file_name().unwrap_or_default();
            if kind.is_dir() {
                if !ours.contains(name) {
                    folders.push(path);
                }
            } else if layout::is_linked_log(&path, kind) {
                self.links.push(path);
            } else if kind.is_file() && layout::is_log(&path) {
                self.logs.push(path);
            } else if name.as_encoded_bytes().ends_with(b".jsonl")
                && !layout::is_apple_double(name)
                && name != own_folders::MOUNTS_FILE
            {
                self.skipped.push(path);
            }
        }
    }
}
