//! Reads and writes the folder that holds one log's history: its kept versions, its receipts and `SHA256SUMS`.

use std::io;
use std::path::{Path, PathBuf};

use super::receipt::Receipt;
use crate::agents::layout;
use crate::frames::Encoding;
use crate::store::files;
use crate::store::syncs::Syncs;
use crate::sys;
use crate::sys::fs::{self, File};

const SUMS: &str = "SHA256SUMS";
pub(super) const SIDE_FILE: &str = "side-";

/// The numbered files of one log: its versions and receipts, or its refused texts.
#[derive(Clone)]
pub struct HistoryFolder(pub PathBuf);

impl HistoryFolder {
    /// Returns the kept texts with their numbers, oldest first.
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

    /// Returns the file that keeps the old bytes of the side file at index `place` in the receipt.
    pub(in crate::store) fn side_file(&self, number: u64, place: usize) -> PathBuf {
        self.path(number, &format!("{SIDE_FILE}{place}"))
    }

    /// Stores the receipt durably. If `old` gives the path and file that the change replaces, that file is kept
    /// too.
    pub(in crate::store) fn add(
        &self,
        number: u64,
        receipt: &Receipt,
        old: Option<(&Path, &File)>,
        syncs: &Syncs,
    ) -> io::Result<()> {
        if let Some((path, old)) = old {
            let is_compressed = layout::encoding_of(path, old) == Encoding::Zstd;
            let kept = self.path(number, if is_compressed { "jsonl.zstd" } else { "jsonl" });
            // A hard link is best, because it also catches rows that are appended late. But a file that has other
            // links could change through them, so it is copied.
            if sys::link_count(&old.metadata()?) > 1 || fs::hard_link(path, &kept).is_err() {
                files::copy_durably(old, &kept)?;
            } else {
                syncs.by_next(old, sys::sync_data)?;
            }
        }
        // If a power cut empties these two, the change has not happened, and its recovery discards the entry.
        files::write_by_next(&self.receipt(number), &line_of(receipt)?, syncs)?;
        old.map_or(Ok(()), |_| self.write_sums_of(self.texts(), syncs))?;
        syncs.now(&self.receipt(number))
    }

    pub(super) fn path(&self, number: u64, ending: &str) -> PathBuf {
        self.0.join(format!("{number:04}.{ending}"))
    }

    pub(in crate::store) fn next_number(&self) -> u64 {
        self.numbered(|_| true).last().map_or(1, |(number, _)| number.saturating_add(1))
    }

    pub fn write_receipt(&self, number: u64, receipt: &Receipt) -> io::Result<()> {
        files::write_durably(&self.receipt(number), &line_of(receipt)?)
    }

    /// Writes `SHA256SUMS`, which lists each kept version with the hash that its receipt gives.
    pub fn write_sums(&self) -> io::Result<()> {
        self.write_sums_of(self.texts(), &Syncs::default())
    }

    fn write_sums_of(&self, texts: Vec<(u64, PathBuf)>, syncs: &Syncs) -> io::Result<()> {
        let line = |(number, path): (u64, PathBuf)| {
            let sum = Receipt::read(&self.receipt(number)).ok()?.sha256_before?;
            Some(format!("{sum}  {}\n", path.file_name()?.to_str()?))
        };
        let sums: String = texts.into_iter().filter_map(line).collect();
        match sums.is_empty() {
            true => files::remove(&self.0.join(SUMS)),
            false => files::write_by_next(&self.0.join(SUMS), sums.as_bytes(), syncs),
        }
    }

    /// Removes an entry whose change never happened, or was rolled back.
    pub(in crate::store) fn discard(&self, number: u64) -> io::Result<()> {
        files::remove(&self.receipt(number))?;
        self.write_sums()?;
        let own = format!("{number:04}.");
        let is_leftover = |name: &[u8]| name.starts_with(b".tmp") || name.starts_with(own.as_bytes());
        sys::entries(&self.0)
            .filter(|(path, kind)| {
                kind.is_file() && path.file_name().is_some_and(|name| is_leftover(name.as_encoded_bytes()))
            })
            .try_for_each(|(path, _)| fs::remove_file(path))?;
        drop(fs::remove_dir(&self.0));
        Ok(())
    }

    /// Removes all texts but the oldest and the newest `keep`.
    pub(super) fn keep_newest(&self, keep: usize) -> io::Result<()> {
        let mut texts = self.texts();
        if texts.len() <= keep.saturating_add(1) {
            return Ok(());
        }
        let surplus: Vec<_> = texts.drain(1..texts.len() - keep).map(|(_, path)| path).collect();
        self.remove_texts(&surplus)
    }

    pub(super) fn remove_texts(&self, unwanted: &[PathBuf]) -> io::Result<()> {
        // The list is updated first, so that no crash leaves it naming a file that is gone.
        let wanted = self.texts().into_iter().filter(|(_, path)| !unwanted.contains(path));
        self.write_sums_of(wanted.collect(), &Syncs::default())?;
        unwanted.iter().try_for_each(|path| files::remove(path))
    }

    pub(super) fn numbered(&self, wanted: impl Fn(&str) -> bool) -> Vec<(u64, PathBuf)> {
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

fn line_of(receipt: &Receipt) -> io::Result<Vec<u8>> {
    Ok([serde_json::to_vec(receipt)?, vec![b'\n']].concat())
}
