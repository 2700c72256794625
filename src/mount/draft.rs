//! The private text of one writer. It lives on disk, and shares its start with the stored text for as
//! long as that is untouched, so an append to a large log copies nothing.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::changes::Changes;
use super::errno::{Errno, Result};
use crate::frames::{self, FileSource, MAX_TEXT, Source, Text, TextReader};

pub struct Draft {
    /// The stored text that it started as, and where in it.
    origin: Option<(Arc<Text>, u64)>,
    /// How many of the first bytes are still the origin's.
    shared: u64,
    /// Holds the rest, at their own offsets.
    file: File,
    len: u64,
}

impl Draft {
    pub fn empty(file: File) -> Self {
        Self { origin: None, shared: 0, file, len: 0 }
    }

    /// `file` has the first `len` bytes already.
    pub fn of_file(file: File, len: u64) -> Self {
        Self { len, ..Self::empty(file) }
    }

    pub fn copy_of(text: &Arc<Text>, range: Range<u64>, file: File) -> Self {
        let len = range.end - range.start;
        Self { origin: Some((text.clone(), range.start)), shared: len, file, len }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn write_at(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        let end =
            offset.checked_add(bytes.len() as u64).filter(|&end| end <= MAX_TEXT).ok_or(Errno::TOO_LARGE)?;
        if offset < self.shared {
            let mut at = end;
            self.text().feed(end..self.shared, &mut |bytes| {
                self.file.write_all_at(bytes, at)?;
                at += bytes.len() as u64;
                Ok(())
            })?;
        }
        self.file.write_all_at(bytes, offset)?;
        (self.shared, self.len) = (self.shared.min(offset), self.len.max(end));
        Ok(())
    }

    pub fn set_len(&mut self, len: u64) -> Result<()> {
        if len > MAX_TEXT {
            return Err(Errno::TOO_LARGE);
        }
        self.file.set_len(len)?;
        (self.shared, self.len) = (self.shared.min(len), len);
        Ok(())
    }

    pub fn text(&self) -> impl Source + '_ {
        let origin = self.origin.as_ref().map(|(text, start)| (text.reader(), *start));
        DraftText { origin, shared: self.shared, own: FileSource::new(&self.file, self.len) }
    }
}

struct DraftText<'a> {
    origin: Option<(TextReader, u64)>,
    shared: u64,
    own: FileSource<'a>,
}

impl Source for DraftText<'_> {
    fn len(&self) -> u64 {
        self.own.len()
    }

    fn bytes_at(&mut self, offset: u64) -> frames::Result<&[u8]> {
        match &mut self.origin {
            Some((reader, start)) if offset < self.shared => {
                let bytes = reader.bytes_at(*start + offset)?;
                Ok(&bytes[..bytes.len().min((self.shared - offset) as usize)])
            }
            _ => self.own.bytes_at(offset),
        }
    }
}

/// What `stat` and `chmod` need of a draft, without waiting for a save that has it locked.
#[derive(Default)]
pub struct DraftStatus {
    len: AtomicU64,
    is_changed: AtomicBool,
    changes: Mutex<Changes>,
}

impl DraftStatus {
    pub fn len(&self) -> u64 {
        self.len.load(Relaxed)
    }

    /// Whether the draft differs from what was last stored through it.
    pub fn is_changed(&self) -> bool {
        self.is_changed.load(Relaxed)
    }

    pub fn mark_changed(&self, len: u64) {
        self.len.store(len, Relaxed);
        self.is_changed.store(true, Relaxed);
    }

    pub fn mark_stored(&self) {
        self.is_changed.store(false, Relaxed);
        *self.changes.lock() = Changes::default();
    }

    pub fn changes(&self) -> Changes {
        *self.changes.lock()
    }

    pub fn change(&self, changes: Changes) {
        let mut all = self.changes.lock();
        *all = changes.over(*all);
    }
}
