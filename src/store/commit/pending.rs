//! What to clear away if a commit does not finish, written down before it is made.
//!
//! Each unfinished step has a file in the state folder's `pending/`, locked by its process. The same
//! code clears up after an error and, for a process that died, at the next mount or save.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::candidate::is_temporary_name;
use crate::error::{Context, Result};
use crate::store::history::{ExactPath, Folder};
use crate::store::{StateFolder, state};
use crate::sys;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Leftover {
    Temporary(ExactPath),
    /// A history entry for a change that has not happened as long as `unless_gone` exists.
    Entry {
        folder: ExactPath,
        number: u64,
        unless_gone: ExactPath,
    },
}

pub(super) struct Pending {
    file: File,
    path: PathBuf,
    leftovers: Vec<Leftover>,
}

impl Pending {
    pub fn begin(state: &StateFolder) -> Result<Self> {
        let folder = state.make("pending")?;
        let begin = || -> std::io::Result<_> {
            let no_recovery = File::open(&folder)?;
            no_recovery.lock_shared()?;
            let (file, path) = tempfile::Builder::new().prefix("").tempfile_in(&folder)?.keep()?;
            let pending = Self { file, path, leftovers: Vec::new() };
            pending.file.lock()?;
            Ok(pending)
        };
        begin().doing("write to the state folder (see --state-dir)", &folder)
    }

    pub fn temporary(&mut self, path: &Path) -> Result<()> {
        self.add(Leftover::Temporary(ExactPath(path.to_owned())))
    }

    pub fn entry(&mut self, folder: &Folder, number: u64, unless_gone: &Path) -> Result<()> {
        let (folder, unless_gone) = (ExactPath(folder.0.clone()), ExactPath(unless_gone.to_owned()));
        self.add(Leftover::Entry { folder, number, unless_gone })
    }

    pub fn done(mut self) {
        self.leftovers.clear();
    }

    fn add(&mut self, leftover: Leftover) -> Result<()> {
        let line = serde_json::to_string(&leftover).map_err(std::io::Error::from);
        self.leftovers.push(leftover);
        line.and_then(|line| self.file.write_all((line + "\n").as_bytes()))
            .doing("write to the state folder", &self.path)
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        // Its owner knows that the change did not happen, whatever became of the temporary file.
        let cleared = self.leftovers.iter().filter(|leftover| clear(leftover).is_ok()).count();
        if cleared == self.leftovers.len() {
            drop(fs::remove_file(&self.path));
        }
    }
}

fn clear(leftover: &Leftover) -> std::io::Result<()> {
    match leftover {
        Leftover::Entry { folder, number, .. } => Folder(folder.0.clone()).discard(*number),
        Leftover::Temporary(ExactPath(path)) if path.file_name().is_some_and(is_temporary_name) => {
            match fs::symlink_metadata(path) {
                Ok(found) if found.is_dir() => fs::remove_dir_all(path),
                Ok(_) => fs::remove_file(path),
                Err(_) => Ok(()),
            }
        }
        Leftover::Temporary(_) => Ok(()),
    }
}

pub(super) fn recover(state: &StateFolder) {
    let Ok(folder) = state.folder().map(|folder| folder.join("pending")) else { return };
    let Ok(_no_new_ones) = File::open(&folder).and_then(|file| file.lock().map(|()| file)) else { return };
    let abandoned: Vec<_> =
        sys::entries(&folder).filter(|(path, _)| state::unowned(path).is_some()).collect();
    let mut leftovers: Vec<Leftover> = Vec::new();
    for (path, _) in &abandoned {
        let lines = fs::read(path).unwrap_or_default();
        leftovers
            .extend(lines.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()));
    }
    // Decided first: an entry is judged by a temporary file that is about to go.
    leftovers.retain(|leftover| match leftover {
        Leftover::Entry { unless_gone, .. } => fs::symlink_metadata(&unless_gone.0).is_ok(),
        Leftover::Temporary(_) => true,
    });
    leftovers.sort_by_key(|leftover| matches!(leftover, Leftover::Temporary(_)));
    for error in leftovers.iter().filter_map(|leftover| clear(leftover).err()) {
        log::warn!("cannot clear up after an interrupted save: {error}");
    }
    abandoned.iter().for_each(|(path, _)| drop(fs::remove_file(path)));
}
