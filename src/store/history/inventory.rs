//! Lists every file in the state folder or in scratch space that may hold text from a log, for `redact` and
//! `prune`.

use std::io;
use std::path::{Path, PathBuf};

use super::folder::{HistoryFolder, SIDE_FILE};
use super::{History, HistorySection, Receipt, quarantine};
use crate::error::{Context, Error, Result};
use crate::sys;
use crate::sys::fs;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeptKind {
    Version,
    Receipt,
    /// The old bytes of an agent's own file.
    Replaced,
    Rejected,
    Quarantined,
    /// A file in the scratch space of a running sessionfs.
    InUse,
    /// A list of checksums, a note or a leftover.
    Other,
}

#[derive(Clone, Debug)]
pub struct KeptFile {
    pub path: PathBuf,
    pub kind: KeptKind,
    /// This is the file's path within the part of the state folder that mirrors the paths of logs, if it lies in
    /// one.
    mirrored: Option<PathBuf>,
}

impl KeptFile {
    /// Returns whether this file was kept for something at or below `path`.
    pub fn comes_from(&self, path: &Path) -> bool {
        self.mirrored.as_ref().is_some_and(|own| sys::is_within(own, &sys::below(Path::new(""), path)))
    }

    /// Returns the file's folder, its number and the rest of its name, if the name starts with a number.
    pub(super) fn numbered(&self) -> Option<(HistoryFolder, u64, &str)> {
        let (digits, ending) = self.path.file_name()?.to_str()?.split_once('.')?;
        Some((HistoryFolder(self.path.parent()?.to_owned()), digits.parse().ok()?, ending))
    }

    /// Passes the receipt to `edit`, and stores it if `edit` returns true and this is no dry run. Returns false if
    /// this file is not a readable receipt.
    pub fn edit_receipt(&self, is_dry: bool, edit: impl FnOnce(&mut Receipt) -> bool) -> Result<bool> {
        let Some((folder, number, _)) = self.numbered().filter(|_| self.kind == KeptKind::Receipt) else {
            return Ok(false);
        };
        let Ok(mut receipt) = Receipt::read(&self.path) else { return Ok(false) };
        if edit(&mut receipt) && !is_dry {
            folder.write_receipt(number, &receipt).doing("write it", &self.path)?;
        }
        Ok(true)
    }

    /// Records the new hash of a kept version that is about to be rewritten, so that `SHA256SUMS` passes and `undo`
    /// accepts it. It does nothing for any other kind of file.
    pub fn rehash(&self, sha256: &str) -> Result<()> {
        let Some((folder, number, _)) = self.numbered().filter(|_| self.kind == KeptKind::Version) else {
            return Ok(());
        };
        let Ok(mut receipt) = Receipt::read(&folder.receipt(number)) else { return Ok(()) };
        let old = receipt.sha256_before.replace(sha256.to_owned());
        let write = || {
            // The change before this one made that version, and its undo expects to find it.
            let mut earlier = (1..number)
                .rev()
                .filter_map(|number| Some((number, Receipt::read(&folder.receipt(number)).ok()?)));
            if let Some((number, made)) = earlier.find(|(_, receipt)| receipt.moved_to.is_none())
                && made.sha256_after == old
            {
                folder.write_receipt(number, &Receipt { sha256_after: Some(sha256.to_owned()), ..made })?;
            }
            folder.write_receipt(number, &receipt)?;
            folder.write_sums()
        };
        write().doing("write its receipt", &self.path)
    }
}

impl History {
    /// Returns all kept files in the order of their paths, and an error for each folder that cannot be listed.
    pub fn files(&self) -> Result<(Vec<KeptFile>, Vec<Error>)> {
        let (state, mut found, mut errors) = (self.state.folder()?, Vec::new(), Vec::new());
        let parts = [
            (HistorySection::History.name(), KeptKind::Version),
            (HistorySection::Rejected.name(), KeptKind::Rejected),
            (quarantine::FOLDER, KeptKind::Quarantined),
        ];
        let scratch = self.state.scratch_folders().into_iter().map(|folder| (folder, KeptKind::InUse));
        for (top, kind) in parts.map(|(name, kind)| (state.join(name), kind)).into_iter().chain(scratch) {
            let paths = files_below(&top, &mut errors);
            found.extend(paths.into_iter().map(|path| classify(path, &top, kind)));
        }
        found.sort_by(|a, b| a.path.cmp(&b.path));
        Ok((found, errors))
    }
}

/// Works out what kind of file `path` is. `usual` is the kind that the folder `top` is meant for.
fn classify(path: PathBuf, top: &Path, usual: KeptKind) -> KeptFile {
    let inner = path.strip_prefix(top).unwrap_or(&path).to_owned();
    let mirrored = match usual {
        KeptKind::InUse => None,
        KeptKind::Quarantined => inner
            .iter()
            .skip(1)
            .collect::<PathBuf>()
            .strip_prefix(quarantine::CONTENT)
            .ok()
            .map(Path::to_owned),
        _ => Some(inner),
    };
    let file = KeptFile { path, kind: usual, mirrored };
    let kind = match (usual, file.numbered().map(|(_, _, ending)| ending)) {
        (KeptKind::InUse, _) | (KeptKind::Version | KeptKind::Rejected, Some("jsonl" | "jsonl.zstd")) => {
            usual
        }
        (KeptKind::Quarantined, _) if file.mirrored.is_some() => usual,
        (KeptKind::Version, Some("json")) => KeptKind::Receipt,
        (KeptKind::Version, Some(ending)) if ending.starts_with(SIDE_FILE) => KeptKind::Replaced,
        _ => KeptKind::Other,
    };
    KeptFile { kind, ..file }
}

/// Lists all files below `top`, without following symbolic links.
pub(super) fn files_below(top: &Path, errors: &mut Vec<Error>) -> Vec<PathBuf> {
    let (mut files, mut folders) = (Vec::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        let mut list = || {
            for entry in fs::read_dir(&folder)? {
                let entry = entry?;
                match entry.file_type()? {
                    kind if kind.is_dir() => folders.push(entry.path()),
                    kind if kind.is_file() => files.push(entry.path()),
                    _ => {}
                }
            }
            Ok(())
        };
        errors.extend(
            io::Result::doing(list(), "list it", &folder).err().filter(|error| !error.is_not_found()),
        );
    }
    files
}
