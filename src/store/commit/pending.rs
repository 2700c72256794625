//! Records what must be cleared away if a change does not finish. Each item is written down before it is created.
//!
//! Each unfinished step has a file in the state folder's `pending/`, which its process keeps locked. After an
//! error, the items are cleared at once. If the process died, the next mount, save or undo clears them.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::detour::Detour;
use crate::error::{Context, Result};
use crate::store::history::{ExactPath, HistoryFolder, Receipt};
use crate::store::shutdown::Hold;
use crate::store::syncs::Syncs;
use crate::store::{StateFolder, files};
use crate::sys;
use crate::sys::fs::{self, File};

const FOLDER: &str = "pending";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Leftover {
    Temporary(ExactPath),
    /// A folder that was made for the change. It is removed if it is empty.
    Folder(ExactPath),
    /// A history entry. Its change has not happened for as long as `unless_gone` exists.
    Entry {
        folder: ExactPath,
        number: u64,
        /// This identifies the entry's owner. Until a file with the number exists, another run may take the same
        /// number.
        #[serde(default)]
        run: Option<String>,
        unless_gone: ExactPath,
    },
    /// The change is a move by way of `copy`, and happens when that is renamed to `to`.
    Copied {
        copy: ExactPath,
        from: ExactPath,
        to: ExactPath,
    },
    /// The change is a move that replaces logs too, and happens when the folder leaves its place.
    Detour(Detour),
    /// The change has happened, and only its side effects may be missing.
    Happened,
    /// A run that is to be rolled back.
    Run(String),
}

impl Leftover {
    pub fn temporary(path: &Path) -> Self {
        Self::Temporary(ExactPath(path.to_owned()))
    }

    pub fn entry(folder: &HistoryFolder, number: u64, run: &str, unless_gone: &Path) -> Self {
        Self::Entry {
            folder: ExactPath(folder.0.clone()),
            number,
            run: Some(run.to_owned()),
            unless_gone: ExactPath(unless_gone.to_owned()),
        }
    }

    fn read_all(path: &Path) -> Option<Vec<Self>> {
        Some(fs::read(path).ok()?.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice).collect())
    }

    /// Returns whether this is an entry whose number another run has taken. That run has either written the
    /// receipt, or lists the number among the `live` leftovers.
    fn is_taken(&self, live: &[Self]) -> bool {
        let Self::Entry { folder, number, run: Some(run), .. } = self else { return false };
        let has_number = |other: &Self| matches!(other, Self::Entry { folder: its_folder, number: its, .. } if its_folder == folder && its == number);
        match Receipt::read(&HistoryFolder(folder.0.clone()).receipt(*number)) {
            Ok(receipt) => receipt.run != *run,
            Err(_) => live.iter().any(has_number),
        }
    }
}

pub(super) struct Pending {
    file: File,
    path: PathBuf,
    leftovers: Vec<Leftover>,
    has_happened: bool,
    syncs: Syncs,
    _hold: Hold,
}

/// The record of a process that died. Its file is locked for as long as this exists.
pub(super) struct Abandoned {
    file: File,
    leftovers: Vec<Leftover>,
    has_happened: bool,
}

impl Abandoned {
    /// Returns the leftovers of each abandoned record, and whether its change has happened. Nothing is changed.
    pub fn all(state: &StateFolder) -> Vec<(Vec<Leftover>, bool)> {
        let Ok(folder) = state.folder().map(|folder| folder.join(FOLDER)) else { return Vec::new() };
        let Ok(_no_recovery) = files::lock_folder(&folder) else { return Vec::new() };
        let records = sys::entries(&folder).filter_map(|(path, _)| Self::read(&path));
        records.map(|record| (record.leftovers, record.has_happened)).collect()
    }

    /// Reads and locks a record. Returns `None` if its process is still running.
    fn read(path: &Path) -> Option<Self> {
        let file = sys::open_lock_file(path, None).ok()??;
        sys::try_lock(&file).ok()?;
        let leftovers = Leftover::read_all(path)?;
        let verdict = |leftover: &Leftover| match leftover {
            Leftover::Happened => Some(true),
            Leftover::Copied { copy, from, to } => {
                Some(!files::exists(&copy.0) && (files::exists(&to.0) || !files::exists(&from.0)))
            }
            Leftover::Detour(detour) => Some(detour.is_under_way() || !files::exists(&detour.from.0)),
            Leftover::Entry { unless_gone, .. } => Some(!files::exists(&unless_gone.0)),
            Leftover::Temporary(_) | Leftover::Folder(_) | Leftover::Run(_) => None,
        };
        let has_happened = leftovers.iter().rev().find_map(verdict).unwrap_or(false);
        Some(Self { file, leftovers, has_happened })
    }
}

impl Pending {
    pub fn begin(state: &StateFolder) -> Result<Self> {
        let (_hold, folder) = (state.shutdown.hold(), state.make(FOLDER)?);
        let begin = || -> io::Result<_> {
            let no_recovery = File::open(&folder)?;
            no_recovery.lock_shared()?;
            let path = folder.join(files::unique_name());
            let file = sys::create_private(&path)?;
            let syncs = state.syncs.clone();
            let pending = Self { file, path, leftovers: Vec::new(), has_happened: false, syncs, _hold };
            pending.file.lock()?;
            Ok(pending)
        };
        begin().doing("write to the state folder (see --state-dir)", &folder)
    }

    pub fn add(&mut self, leftover: Leftover) -> Result<()> {
        // These records are synced. After a power cut, a receipt without its record would describe a change that
        // never happened.
        let must_last =
            !matches!(leftover, Leftover::Temporary(_) | Leftover::Folder(_) | Leftover::Happened);
        let write = |file: &mut File| {
            file.write_all(&[serde_json::to_vec(&leftover)?, vec![b'\n']].concat())?;
            if must_last {
                self.syncs.by_next(file, sys::sync_data).and_then(|()| self.syncs.now(&self.path))
            } else {
                Ok(())
            }
        };
        let written = write(&mut self.file).doing("write to the state folder", &self.path);
        self.leftovers.push(leftover);
        written
    }

    /// Records that the change has happened, so that its history entry is no longer removed.
    pub fn happened(&mut self) {
        self.has_happened = true;
        drop(self.add(Leftover::Happened));
    }

    /// Ends the record without clearing anything away.
    pub fn done(mut self) {
        self.leftovers.clear();
    }

    /// Works like [`Self::done`], and also syncs the folder so that no power cut brings the record back.
    pub fn done_durably(self) -> Result<()> {
        let path = self.path.clone();
        fs::remove_file(&path).doing("remove it", &path)?;
        self.done();
        files::sync_parent(&path).doing("sync its folder", &path)
    }

    pub fn leftovers(&self) -> &[Leftover] {
        &self.leftovers
    }

    pub fn has_happened(&self) -> bool {
        self.has_happened
    }

    /// Takes over the records of processes that died, and removes the history entries of changes that never
    /// happened.
    pub fn abandoned(state: &StateFolder) -> Vec<Self> {
        let Ok(folder) = state.folder().map(|folder| folder.join(FOLDER)) else { return Vec::new() };
        let Ok(_no_new_ones) = files::lock_folder(&folder) else { return Vec::new() };
        // All records are read before any is cleared. Whether an entry's change happened can depend on a temporary
        // file that another record would remove.
        let (mut all, mut live) = (Vec::new(), Vec::new());
        for (path, _) in sys::entries(&folder) {
            match Abandoned::read(&path) {
                Some(Abandoned { file, leftovers, has_happened }) => {
                    let (syncs, _hold) = (state.syncs.clone(), state.shutdown.hold());
                    all.push(Self { file, path, leftovers, has_happened, syncs, _hold });
                }
                None => live.extend(Leftover::read_all(&path).unwrap_or_default()),
            }
        }
        all.iter_mut().for_each(|pending| pending.leftovers.retain(|leftover| !leftover.is_taken(&live)));
        for pending in all.iter_mut().filter(|pending| !pending.has_happened) {
            let is_entry = |leftover: &Leftover| matches!(leftover, Leftover::Entry { .. });
            pending.leftovers.retain(|leftover| !is_entry(leftover) || !clear(leftover, false));
        }
        all
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        let cleared =
            self.leftovers.iter().rev().filter(|leftover| clear(leftover, self.has_happened)).count();
        if cleared == self.leftovers.len() {
            drop(fs::remove_file(&self.path));
        }
    }
}

/// Clears away one leftover. Returns false if it must be left for the next recovery.
fn clear(leftover: &Leftover, has_happened: bool) -> bool {
    let cleared = match leftover {
        Leftover::Entry { folder, number, .. } if !has_happened => {
            HistoryFolder(folder.0.clone()).discard(*number)
        }
        Leftover::Temporary(ExactPath(path)) if path.file_name().is_some_and(files::is_temporary_name) => {
            files::remove(path)
        }
        Leftover::Detour(detour) if detour.is_under_way() => return false,
        Leftover::Folder(folder) => {
            drop(fs::remove_dir(&folder.0));
            Ok(())
        }
        Leftover::Run(_) => return false,
        _ => Ok(()),
    };
    cleared.inspect_err(|error| log::warn!("cannot clear up after an unfinished change: {error}")).is_ok()
}
