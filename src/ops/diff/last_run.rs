//! Finds the two versions between which the newest run changed each log.
//!
//! The history keeps the version before a change, but only the hash of the one after it. That version is the log as
//! it is now, or the start of the log if the agent has gone on since.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::agents::Version;
use crate::error::{Context, Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::frames::{self, Encoding, FileSource, Source};
use crate::store::Store;
use crate::store::history::{Action, HistoryEntry};

/// What the newest run did to one file or folder. It may have done that in several commits.
pub struct RunChange {
    pub first: HistoryEntry,
    last: HistoryEntry,
}

pub enum Effect {
    MovedTo(PathBuf),
    Created,
    Removed,
    /// `len_after` is the length of the text that the run left. It is `None` if the log no longer starts with that.
    Edited {
        before: Box<Version>,
        now: Box<Version>,
        len_after: Option<u64>,
    },
}

/// Returns the changes of the newest run at or below `path`, oldest first. An undo is a run too.
pub fn changes(stores: &[Store], path: &Path) -> Result<Vec<RunChange>> {
    let mut entries = Vec::new();
    for store in stores {
        entries.extend(store.history.entries(path)?);
    }
    entries.sort_by_key(|entry| entry.order);
    let run = entries.last().map(|entry| entry.receipt.run.clone());
    entries.retain(|entry| Some(&entry.receipt.run) == run.as_ref());

    let mut changes = Vec::<RunChange>::new();
    for entry in entries {
        let is_edit = |entry: &HistoryEntry| entry.receipt.moved_to.is_none();
        let is_of_same_log = |change: &&mut RunChange| {
            is_edit(&entry) && is_edit(&change.last) && change.last.now_at == entry.now_at
        };
        match changes.iter_mut().find(is_of_same_log) {
            Some(change) => change.last = entry,
            None => changes.push(RunChange { first: entry.clone(), last: entry }),
        }
    }
    Ok(changes)
}

impl RunChange {
    pub fn effect(&self, store: &Store) -> Result<Effect> {
        let (first, last) = (&self.first, &self.last);
        let sha256_after =
            match (&first.receipt.moved_to, &first.receipt.sha256_before, &last.receipt.sha256_after) {
                (Some(to), ..) => return Ok(Effect::MovedTo(to.0.clone())),
                (None, _, None) => return Ok(Effect::Removed),
                (None, None, Some(_)) => return Ok(Effect::Created),
                (None, Some(_), Some(after)) => after,
            };
        let kept = first.folder.text(first.number).ok_or_else(|| {
            let message = match first.receipt.action {
                Action::Redact => "its last change was a redaction, which keeps no version to compare with",
                _ => "the version before its last change is no longer kept (--keep or `prune`)",
            };
            Error::new(ErrorKind::Io(None), &last.now_at, ErrorCode::State, message)
        })?;
        let (before, now) = (store.open(&kept)?, store.open(&last.now_at)?);
        let len_after = text_len_of_start(&now, sha256_after).doing("read it", &now.path)?;
        Ok(Effect::Edited { before: Box::new(before), now: Box::new(now), len_after })
    }
}

/// Finds the start of the stored file that has this hash, and returns the length of its text. An agent appends whole
/// frames or rows, so only their ends are tried.
fn text_len_of_start(log: &Version, sha256: &str) -> frames::Result<Option<u64>> {
    let mut stored = FileSource::new(log.file(), log.stamp.len);
    if stored.sha256()? == sha256 {
        return Ok(Some(log.text.len()));
    }
    let byte_at = |at: usize| u8::from_str_radix(sha256.get(at..at + 2)?, 16).ok();
    let wanted: Vec<_> = (0..sha256.len()).step_by(2).filter_map(byte_at).collect();
    let (mut hasher, mut start) = (Sha256::new(), 0);
    for number in 0.. {
        let (stored_end, text_end) = match log.text.index().encoding {
            Encoding::Plain if start < log.text.len() => stored.row_end(start).map(|end| (end, end))?,
            Encoding::Plain => break,
            Encoding::Zstd => match log.text.frame(number)? {
                Some(frame) => (frame.stored.end, frame.text.end),
                None => break,
            },
        };
        stored.feed(start..stored_end, &mut |bytes| {
            hasher.update(bytes);
            Ok(())
        })?;
        if hasher.clone().finalize()[..] == wanted[..] {
            return Ok(Some(text_end));
        }
        start = stored_end;
    }
    Ok(None)
}
