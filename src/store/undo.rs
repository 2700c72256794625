//! Takes back the newest run, byte for byte, through the same commit as any change.
//!
//! The whole run is checked before anything changes. What an undo replaces is kept like any version.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::commit::{Expected, Record, remove_unused_folder, sha256};
use super::history::{Action, Author, Entry, Receipt};
use super::{Store, Warning};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::sys::Attributes;
use crate::sys::{self, Stamp};

/// One change that was taken back.
pub struct Undone {
    pub receipt: Receipt,
    pub warnings: Vec<Warning>,
}

impl Store {
    /// Takes back the newest run at or below `path`, telling `report` of each change. False if there is none.
    pub fn undo(&self, path: &Path, author: &Author, mut report: impl FnMut(Undone)) -> Result<bool> {
        self.recover();
        let mut entries = self.history(path)?;
        entries.retain(|entry| !entry.undone && entry.receipt.action != Action::Undo);
        let Some(run) = entries.last().map(|entry| entry.receipt.run.clone()) else { return Ok(false) };
        entries.retain(|entry| entry.receipt.run == run);
        entries.reverse();

        self.check_run(&entries)?;
        for entry in entries {
            let record = Record {
                rows_changed: entry.receipt.rows_changed,
                frames_changed: entry.receipt.frames_changed,
                undoes: Some(entry.number),
                ..Record::new(author, Action::Undo)
            };
            let warnings = self.take_back(&entry, record)?;
            entry.receipt.made_folders.iter().rev().for_each(|folder| drop(remove_unused_folder(&folder.0)));
            if let (Action::Quarantine, Some(was_at)) = (entry.receipt.action, &entry.receipt.moved_to) {
                self.leave_quarantine(&was_at.0);
            }
            report(Undone { receipt: entry.receipt, warnings });
        }
        Ok(true)
    }

    /// Checks what can be known beforehand: each log's newest change, where the log is now.
    fn check_run(&self, newest_first: &[Entry]) -> Result<()> {
        let mut moves: Vec<(&Path, &Path)> = Vec::new();
        let mut seen = std::collections::HashSet::new();
        for entry in newest_first {
            let path = entry.receipt.path.0.as_path();
            let follow = |at: PathBuf, (from, to): &(&Path, &Path)| match at.strip_prefix(from) {
                Ok(rest) => to.components().chain(rest.components()).collect(),
                Err(_) => at,
            };
            let now_at = |path: &Path| moves.iter().rev().fold(path.to_owned(), follow);
            if let Some(to) = &entry.receipt.moved_to {
                let now_at = now_at(&to.0);
                fs::symlink_metadata(&now_at).doing("move it back", &now_at)?;
                moves.push((path, &to.0));
            } else {
                self.kept_version(entry)?;
                if seen.insert(path) {
                    self.current(&now_at(path), &entry.receipt)?;
                }
            }
        }
        Ok(())
    }

    fn take_back(&self, entry: &Entry, record: Record) -> Result<Vec<Warning>> {
        let path = &entry.receipt.path.0;
        if let Some(now_at) = &entry.receipt.moved_to {
            return Ok(self.commit_move(&now_at.0, path, record)?.warnings);
        }
        let (kept, current) = (self.kept_version(entry)?, self.current(path, &entry.receipt)?);
        let candidate = kept.map(|kept| {
            let old = kept.metadata().doing("inspect the kept version", path)?;
            let like = fs::symlink_metadata(path).unwrap_or_else(|_| old.clone());
            let candidate =
                self.candidate(path, Attributes { modified: old.modified().ok(), ..Attributes::of(&like) })?;
            candidate.copy_from(&kept).map(|()| candidate)
        });
        let mut warnings = match (candidate.transpose()?, current) {
            (None, None) => return self.file_receipt_only(entry, record),
            (candidate, current) => self.commit(path, current.as_ref(), candidate, record)?.warnings,
        };
        warnings.extend(super::save::later_generation_warning(path));
        Ok(warnings)
    }

    /// For a restored log that is gone already.
    fn file_receipt_only(&self, entry: &Entry, record: Record) -> Result<Vec<Warning>> {
        let receipt =
            Receipt { undoes: record.undoes, ..record.author.receipt(Action::Undo, &entry.receipt.path.0) };
        let written = entry.folder.write_receipt(entry.folder.next_number(), &receipt);
        written.doing("write the receipt", &entry.folder.0).map(|()| Vec::new())
    }

    /// The version to go back to, verified. `None` if the change made the log.
    fn kept_version(&self, entry: &Entry) -> Result<Option<File>> {
        let Receipt { path, action, sha256_before, .. } = &entry.receipt;
        let Some(sum) = sha256_before else { return Ok(None) };
        let refuse = |why: &str| Error::new(ErrorKind::Invalid, &path.0, "undo", why);
        let kept = entry.folder.text(entry.number).ok_or_else(|| match action {
            Action::Redact => refuse("a redaction cannot be undone: no version with the secret is kept"),
            _ => refuse("the version before this run is no longer kept (--keep); `sessionfs history` lists those that are"),
        })?;
        let file = sys::open_regular(&kept).doing("open it", &kept)?;
        let len = file.metadata().doing("inspect it", &kept)?.len();
        if sha256(&file, len).doing("read it", &kept)? != *sum {
            let kept = crate::printable::path(&kept);
            return Err(refuse(&format!(
                "{kept} no longer matches its receipt; check it, and copy it back by hand"
            )));
        }
        Ok(Some(file))
    }

    /// The log as it is now, if nothing would be discarded with it.
    fn current(&self, path: &Path, receipt: &Receipt) -> Result<Option<Expected>> {
        let file = match sys::open_regular(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file.doing("open it", path)?,
        };
        self.open(path).ok().map(|version| self.ensure_closed(&version)).transpose()?;
        let stamp = Stamp::of(&file.metadata().doing("inspect it", path)?);
        let current = Expected::new(path, Arc::new(file), stamp)?;
        let is_known =
            [&receipt.sha256_after, &receipt.sha256_before].contains(&&Some(current.sha256.clone()));
        if !is_known && !self.config.allow_drop {
            let message = "the log has grown or changed since that run, and undo would discard the newer rows; \
                           pass --allow-drop to undo anyway (they stay in the history)";
            return Err(Error::new(ErrorKind::Invalid, path, "events-dropped", message));
        }
        Ok(Some(current))
    }
}
