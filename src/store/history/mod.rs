//! What is kept of each log: replaced versions with their receipts, and refused texts.
//!
//! Invariants:
//! - A kept version is the old file itself, and `SHA256SUMS` beside it passes `sha256sum -c`.
//! - Numbers only rise within a folder. Version N is what the save of receipt N replaced.
//! - Pruning spares the oldest version and every receipt.

mod author;
mod receipt;

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

pub use author::Author;
pub use receipt::{Action, ExactPath, Receipt};

use super::state::Section;
use super::{Store, state};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::frames::Source;
use crate::sys;

const SUMS: &str = "SHA256SUMS";

/// The numbered files of one log, on one section.
pub struct Folder(pub PathBuf);

impl Folder {
    /// The kept texts with their numbers, oldest first.
    pub fn texts(&self) -> Vec<(u64, PathBuf)> {
        self.numbered(|ending| ending == "jsonl" || ending == "jsonl.zstd")
    }

    pub fn text(&self, number: u64) -> Option<PathBuf> {
        ["jsonl.zstd", "jsonl"]
            .into_iter()
            .map(|ending| self.path(number, ending))
            .find(|path| path.is_file())
    }

    pub fn receipt(&self, number: u64) -> PathBuf {
        self.path(number, "json")
    }

    pub(super) fn path(&self, number: u64, ending: &str) -> PathBuf {
        self.0.join(format!("{number:04}.{ending}"))
    }

    pub(super) fn next_number(&self) -> u64 {
        self.numbered(|_| true).last().map_or(1, |(number, _)| number.saturating_add(1))
    }

    pub fn write_receipt(&self, number: u64, receipt: &Receipt) -> io::Result<()> {
        state::write_durably(&self.receipt(number), &[serde_json::to_vec(receipt)?, vec![b'\n']].concat())
    }

    /// Lists the kept versions under the hashes that their receipts give.
    pub fn write_sums(&self) -> io::Result<()> {
        self.write_sums_of(self.texts())
    }

    fn write_sums_of(&self, texts: Vec<(u64, PathBuf)>) -> io::Result<()> {
        let line = |(number, path): (u64, PathBuf)| {
            let sum = Receipt::read(&self.receipt(number)).ok()?.sha256_before?;
            Some(format!("{sum}  {}\n", path.file_name()?.to_str()?))
        };
        let sums: String = texts.into_iter().filter_map(line).collect();
        match sums.is_empty() {
            true => remove_if_there(&self.0.join(SUMS)),
            false => state::write_durably(&self.0.join(SUMS), sums.as_bytes()),
        }
    }

    /// Takes back an entry whose change never happened.
    pub(super) fn discard(&self, number: u64) -> io::Result<()> {
        remove_if_there(&self.receipt(number))?;
        self.write_sums()?;
        self.text(number).map_or(Ok(()), fs::remove_file)?;
        sys::entries(&self.0)
            .filter(|(path, _)| {
                path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".tmp"))
            })
            .try_for_each(|(path, _)| fs::remove_file(path))?;
        drop(fs::remove_dir(&self.0));
        Ok(())
    }

    /// Removes all texts but the oldest and the newest `keep`.
    pub(super) fn prune(&self, keep: usize) -> io::Result<()> {
        let mut texts = self.texts();
        if texts.len() <= keep.saturating_add(1) {
            return Ok(());
        }
        let surplus: Vec<_> = texts.drain(1..texts.len() - keep).collect();
        // First, so that no crash leaves a sum without its file.
        self.write_sums_of(texts)?;
        surplus.iter().try_for_each(|(_, path)| remove_if_there(path))
    }

    fn numbered(&self, wanted: impl Fn(&str) -> bool) -> Vec<(u64, PathBuf)> {
        let number = |path: &Path| {
            let (digits, ending) = path.file_name()?.to_str()?.split_once('.')?;
            digits.parse().ok().filter(|_| wanted(ending))
        };
        let files = sys::entries(&self.0).filter(|(_, kind)| kind.is_file());
        let mut found: Vec<_> = files.filter_map(|(path, _)| Some((number(&path)?, path))).collect();
        found.sort();
        found
    }
}

pub(super) fn remove_if_there(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// A receipt and where it is kept.
pub struct Entry {
    pub folder: Folder,
    pub number: u64,
    pub receipt: Receipt,
    /// `undo` has taken it back.
    pub undone: bool,
}

impl Store {
    /// The receipts for what is or was at or below `path`, oldest first.
    pub fn history(&self, path: &Path) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        // All of it, because a move is filed under the path it started from.
        let mut folders = vec![self.state.mirror(Section::History, Path::new("/"))?];
        while let Some(folder) = folders.pop() {
            folders.extend(sys::folders_in(&folder));
            let is_below = folder.starts_with(self.state.mirror(Section::History, path)?);
            let first = entries.len();
            for (number, file) in Folder(folder.clone()).numbered(|ending| ending == "json") {
                match Receipt::read(&file) {
                    Ok(receipt) if receipt.concerns(path) => {
                        entries.push(Entry {
                            folder: Folder(folder.clone()),
                            number,
                            receipt,
                            undone: false,
                        });
                    }
                    Err(error) if is_below => {
                        let message =
                            format!("cannot read this receipt: {error}; move it away to go on without it");
                        return Err(Error::new(ErrorKind::Io(None), &file, "state", message));
                    }
                    _ => {}
                }
            }
            let undone: Vec<u64> = entries[first..].iter().filter_map(|entry| entry.receipt.undoes).collect();
            entries[first..].iter_mut().for_each(|entry| entry.undone = undone.contains(&entry.number));
        }
        entries.sort_by_key(|entry| (entry.receipt.time, entry.number));
        Ok(entries)
    }

    /// Keeps the text of a refused save, as private as the log itself.
    pub fn keep_rejected(&self, log: &Path, text: &mut dyn Source) -> Result<PathBuf> {
        let folder = Folder(self.state.make(self.state.mirror(Section::Rejected, log)?)?);
        let mut keep = || -> crate::frames::Result<PathBuf> {
            let mut file = tempfile::NamedTempFile::new_in(&folder.0)?;
            // `truncate -s 10G` must not fill the disk.
            text.feed(0..text.len(), &mut |bytes| match bytes.iter().all(|&byte| byte == 0) {
                true => Ok(file.seek_relative(bytes.len() as i64)?),
                false => Ok(file.write_all(bytes)?),
            })?;
            file.as_file().set_len(text.len())?;
            if let Ok(like) = fs::symlink_metadata(log) {
                let like = sys::Attributes::of(&like);
                drop(like.give_owner(file.as_file()));
                sys::Attributes { mode: like.mode & 0o666, ..like }.give_rest(file.as_file())?;
            }
            file.as_file().sync_data()?;
            let one_at_a_time = File::open(&folder.0)?;
            one_at_a_time.lock()?;
            let path = folder.path(folder.next_number(), "jsonl");
            file.persist(&path).map_err(io::Error::from)?;
            folder.prune(self.config.keep.max(1))?;
            Ok(path)
        };
        keep().doing("keep the refused text", &folder.0)
    }
}
