//! Keeps the history of each log: its replaced versions with their receipts, its refused texts, and the quarantine.
//! Only this module knows where they lie in the state folder; `docs/state.md` describes the layout.
//!
//! Invariants:
//! - A kept version is the old file itself, and `SHA256SUMS` beside it passes `sha256sum -c`.
//! - Numbers only rise within a folder. Version N is what the save of receipt N replaced.
//! - `--keep` spares the oldest version, and nothing removes the receipt of a change that is still in effect.
//! - The receipts say which log an entry is about. When a log moves, its history folder is renamed too, but only so
//!   that people can find it.

mod author;
mod folder;
mod inventory;
mod moves;
mod prune;
mod quarantine;
mod receipt;
mod steps;

use std::collections::HashSet;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

pub use author::Author;
pub use folder::HistoryFolder;
pub use inventory::{KeptFile, KeptKind};
pub(super) use moves::{Moves, rebased};
pub use prune::Pruning;
pub use receipt::{Action, ExactPath, Receipt, SideFile};
pub(super) use steps::Step;

use super::{StateFolder, files};
use crate::agents::layout;
use crate::error::{Context, Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::frames::Source;
use crate::sys;
use crate::sys::fs::{self, File};

/// This file holds the `order` of the newest receipt.
const ORDER_FILE: &str = "ORDER";

/// The parts of the state folder that mirror the absolute paths of logs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HistorySection {
    History,
    Rejected,
}

impl HistorySection {
    fn name(self) -> &'static str {
        if self == Self::History { "history" } else { "rejected" }
    }
}

/// A receipt and where it is kept.
#[derive(Clone)]
pub struct HistoryEntry {
    pub folder: HistoryFolder,
    pub number: u64,
    pub receipt: Receipt,
    /// This is true if `undo` has taken the change back.
    pub undone: bool,
    /// This is where the changed file or folder is now, after any later moves.
    pub now_at: PathBuf,
    /// This number sorts entries by age, even those of different state folders.
    pub order: i64,
}

impl HistoryEntry {
    /// Returns whether the change is still in effect and is not itself an undo, so that `undo` may take it back.
    pub fn stands(&self) -> bool {
        !self.undone && self.receipt.action != Action::Undo
    }

    /// Returns whether the change affected something that is or was at or below `path`, or moved a folder that
    /// contains `path`.
    pub fn concerns(&self, path: &Path) -> bool {
        let moved_to = self.receipt.moved_to.as_ref().map(|to| &to.0);
        let mut places = [&self.receipt.path.0, &self.now_at].into_iter().chain(moved_to);
        places.any(|place| sys::is_within(place, path) || moved_to.is_some() && sys::is_within(path, place))
    }

    /// Returns the newer file that the agent has since made from this log and now reads instead. A file that
    /// belongs to the same `run` does not count.
    pub(super) fn upgraded_to(&self, run: &[&Self]) -> Option<PathBuf> {
        let later = self.receipt.was_newest.then(|| layout::read_instead(&self.now_at)).flatten()?;
        run.iter().all(|entry| entry.now_at != later).then_some(later)
    }
}

pub struct History {
    state: StateFolder,
    /// This many versions of each log are kept, besides the oldest.
    keep: usize,
}

impl History {
    pub(super) fn new(state: StateFolder, keep: usize) -> Self {
        Self { state, keep }
    }

    /// Returns the folder in which `section` keeps what belongs to the absolute `path`.
    pub fn mirror(&self, section: HistorySection, path: &Path) -> Result<PathBuf> {
        Ok(sys::below(&self.top(section)?, path))
    }

    fn top(&self, section: HistorySection) -> Result<PathBuf> {
        Ok(self.state.folder()?.join(section.name()))
    }

    pub(super) fn make_folder(&self, section: HistorySection, path: &Path) -> Result<HistoryFolder> {
        self.state.make(self.mirror(section, path)?).map(HistoryFolder)
    }

    /// Returns the entries for what is or was at or below `path`, oldest first.
    pub fn entries(&self, path: &Path) -> Result<Vec<HistoryEntry>> {
        let mut entries = self.all_entries(Some(path))?;
        entries.retain(|entry| entry.concerns(path));
        Ok(entries)
    }

    /// Returns the newest change that stands, if its run did not touch `path` and its file is still there. A
    /// redaction gives `None`, since it cannot be undone.
    pub fn newest_elsewhere(&self, path: &Path) -> Result<Option<HistoryEntry>> {
        let mut standing = self.all_entries(None)?;
        standing.retain(|entry| entry.stands() && entry.receipt.action != Action::Attach);
        let is_of_path = |run| standing.iter().any(|entry| entry.receipt.run == run && entry.concerns(path));
        let is_elsewhere = standing.last().is_some_and(|newest| {
            newest.receipt.action != Action::Redact
                && newest.now_at.exists()
                && !is_of_path(newest.receipt.run.clone())
        });
        Ok(standing.pop().filter(|_| is_elsewhere))
    }

    /// Returns the receipts of the changes of one file that have not been taken back, newest first.
    pub(super) fn standing_receipts(&self, file: &Path) -> impl Iterator<Item = Receipt> + use<> {
        let folder = self.mirror(HistorySection::History, file).map(HistoryFolder);
        let files = folder.map(|folder| folder.numbered(|ending| ending == "json")).unwrap_or_default();
        let mut undone = HashSet::new();
        files.into_iter().rev().filter_map(move |(number, file)| {
            let receipt = Receipt::read(&file).ok()?;
            undone.extend(receipt.undoes);
            (receipt.undoes.is_none() && !undone.contains(&number)).then_some(receipt)
        })
    }

    /// Returns all entries, oldest first. An unreadable receipt is an error only if it is filed below `needed`.
    pub(super) fn all_entries(&self, needed: Option<&Path>) -> Result<Vec<HistoryEntry>> {
        let needed = needed.map(|path| self.mirror(HistorySection::History, path)).transpose()?;
        let (mut entries, mut folders) =
            (Vec::<HistoryEntry>::new(), vec![self.top(HistorySection::History)?]);
        while let Some(folder) = folders.pop().map(HistoryFolder) {
            folders.extend(sys::folders_in(&folder.0));
            let (first, mut order) = (entries.len(), i64::MIN);
            for (number, file) in folder.numbered(|ending| ending == "json") {
                match Receipt::read(&file) {
                    Ok(receipt) => {
                        // Older receipts have no `order`, so their time stands in. Within a folder the numbers
                        // still decide, even if the clock went back.
                        order = receipt
                            .order
                            .unwrap_or(receipt.time.as_microsecond())
                            .max(order.saturating_add(1));
                        let (folder, now_at) = (folder.clone(), PathBuf::new());
                        entries.push(HistoryEntry { folder, number, receipt, undone: false, now_at, order });
                    }
                    Err(error) if needed.as_ref().is_some_and(|needed| folder.0.starts_with(needed)) => {
                        let message = format!("cannot read this receipt: {error}");
                        let error = Error::new(ErrorKind::Io(None), &file, ErrorCode::State, message);
                        return Err(error.with_hint("move it away to go on without it"));
                    }
                    Err(_) => {}
                }
            }
            let undone: HashSet<u64> =
                entries[first..].iter().filter_map(|entry| entry.receipt.undoes).collect();
            entries[first..].iter_mut().for_each(|entry| entry.undone = undone.contains(&entry.number));
        }
        entries.sort_by_key(|entry| entry.order);
        let mut later = Moves::default();
        for HistoryEntry { receipt, now_at, .. } in entries.iter_mut().rev() {
            let then_at = &receipt.moved_to.as_ref().unwrap_or(&receipt.path).0;
            *now_at = later.now_at(then_at).unwrap_or_else(|| then_at.clone());
            if receipt.moved_to.is_some() {
                later.step_back(&receipt.path.0, then_at);
            }
        }
        Ok(entries)
    }

    /// Returns whether `log` was already a duplicate before `entry` took it away. Its session id is now at `other`.
    pub(super) fn was_duplicate(&self, entry: &HistoryEntry, log: &Path, other: &Path) -> bool {
        if let Some(duplicates) = &entry.receipt.duplicates {
            return duplicates.iter().any(|duplicate| duplicate.0 == log);
        }
        // An older receipt does not say, but the history knows whether the other one was added since.
        let added_other = |later: &HistoryEntry| {
            later.order > entry.order
                && later.stands()
                && later.receipt.is_creation()
                && sys::is_within(&later.now_at, other)
        };
        self.all_entries(None).is_ok_and(|all| !all.iter().any(added_other))
    }

    /// Returns the `order` for a new receipt. That is the time in microseconds, or one more than the last order if
    /// the clock has gone back.
    pub(super) fn next_order(&self) -> Result<i64> {
        let path = self.state.folder()?.join(ORDER_FILE);
        let history = self.top(HistorySection::History)?;
        let next = || -> io::Result<i64> {
            let mut file =
                sys::open_lock_file(&path, Some(&fs::metadata(&history)?))?.ok_or(io::ErrorKind::NotFound)?;
            sys::lock(&file)?;
            let stored = fs::read(&path)?;
            let stored = str::from_utf8(&stored).ok().and_then(|digits| digits.trim().parse::<i64>().ok());
            let last = stored.or_else(|| Some(self.all_entries(None).ok()?.last()?.order));
            let order = jiff::Timestamp::now().as_microsecond().max(last.unwrap_or(0).saturating_add(1));
            let written = file
                .write_all(format!("{order:020}\n").as_bytes())
                .and_then(|()| self.state.syncs.by_next(&file, sys::sync_data));
            // Closing the file would not release the lock while a hook that is being started shares the descriptor.
            drop(file.unlock());
            written.map(|()| order)
        };
        next().doing("write to the state folder (see --state-dir)", &path)
    }

    /// Takes the lock that is held while a run is taken back, so that two processes never undo the same run.
    pub(super) fn lock_for_undo(&self) -> Option<File> {
        files::lock_folder(&self.top(HistorySection::History).ok()?).ok()
    }

    /// Applies `--keep` to one log's versions.
    pub(super) fn limit(&self, folder: &HistoryFolder) -> io::Result<()> {
        folder.keep_newest(self.keep)
    }

    /// Files the history of a moved log or folder under its new path. Anything that is already filed there stays.
    pub(super) fn follow_move(&self, from: &Path, to: &Path) {
        for section in [HistorySection::History, HistorySection::Rejected] {
            if let (Ok(from), Ok(to)) = (self.mirror(section, from), self.mirror(section, to))
                && from.is_dir()
            {
                refile(&from, &to);
            }
        }
    }

    /// Keeps the text of a refused save, as private as the log itself.
    pub fn keep_rejected(&self, log: &Path, text: &mut dyn Source) -> Result<PathBuf> {
        let folder = self.make_folder(HistorySection::Rejected, log)?;
        let mut keep = || -> crate::frames::Result<PathBuf> {
            let mut file = sys::named_temporary_file(&folder.0)?;
            // Runs of zeros become holes, so that `truncate -s 10G` does not fill the disk.
            text.feed(0..text.len(), &mut |bytes| match bytes.iter().all(|&byte| byte == 0) {
                true => Ok(file.seek_relative(bytes.len() as i64)?),
                false => Ok(file.write_all(bytes)?),
            })?;
            file.as_file().set_len(text.len())?;
            if let Ok(like) = fs::symlink_metadata(log) {
                let like = sys::Attributes::of(&like);
                drop(like.give_owner(file.as_file()));
                like.for_text().give_rest(file.as_file())?;
            }
            sys::sync_data(file.as_file())?;
            let _one_at_a_time = files::lock_folder(&folder.0)?;
            let path = folder.path(folder.next_number(), "jsonl");
            sys::persist(file, &path)?;
            files::sync_parent(&path)?;
            folder.keep_newest(self.keep.max(1))?;
            Ok(path)
        };
        keep().doing("keep the refused text", &folder.0)
    }
}

/// Moves the history folder `from` to `to`. Entry numbers are unique only within a folder, so if `to` exists, the
/// files stay where they are and only the subfolders are tried.
fn refile(from: &Path, to: &Path) {
    drop(fs::remove_dir(to));
    if !to.exists() {
        drop(files::make_folders(files::parent(to)).and_then(|_| fs::rename(from, to)));
        return;
    }
    for inner in sys::folders_in(from) {
        refile(&inner, &to.join(inner.file_name().unwrap_or_default()));
    }
}
