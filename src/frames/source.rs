//! Gives files and decoded text one interface, through which bytes are read at any offset, a buffer at a time.

use std::io::{self, Read};
use std::ops::Range;

use std::sync::Arc;

use sha2::{Digest, Sha256};
use xxhash_rust::xxh3::Xxh3Default;

use super::{Error, Limit, MAX_ROW, Result};
use crate::sys::fs::File;

/// Bytes that can be read at any offset without being held in memory all at once.
pub trait Source {
    fn len(&self) -> u64;

    /// Returns some of the bytes from `offset` on. The result is empty only at the end.
    fn bytes_at(&mut self, offset: u64) -> Result<&[u8]>;

    /// Passes the bytes of `range` to `sink`, in order.
    fn feed(&mut self, range: Range<u64>, sink: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut offset = range.start;
        while offset < range.end {
            let bytes = self.bytes_at(offset)?;
            if bytes.is_empty() {
                return Err(Error::Changed);
            }
            let bytes = &bytes[..bytes.len().min((range.end - offset) as usize)];
            offset += bytes.len() as u64;
            sink(bytes)?;
        }
        Ok(())
    }

    fn to_vec(&mut self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut all = Vec::with_capacity(range.end.saturating_sub(range.start) as usize);
        self.feed(range, &mut |bytes| {
            all.extend_from_slice(bytes);
            Ok(())
        })?;
        Ok(all)
    }

    fn hash(&mut self, range: Range<u64>) -> Result<u128> {
        let mut hasher = Xxh3Default::new();
        self.feed(range, &mut |bytes| {
            hasher.update(bytes);
            Ok(())
        })?;
        Ok(hasher.digest128())
    }

    /// Returns the SHA-256 hash of all the bytes, in lower-case hex.
    fn sha256(&mut self) -> Result<String> {
        let mut hasher = Sha256::new();
        self.feed(0..self.len(), &mut |bytes| {
            hasher.update(bytes);
            Ok(())
        })?;
        Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
    }

    fn count_newlines(&mut self, range: Range<u64>) -> Result<u64> {
        let mut count = 0;
        self.feed(range, &mut |bytes| {
            count += memchr::memchr_iter(b'\n', bytes).count() as u64;
            Ok(())
        })?;
        Ok(count)
    }

    /// Returns the offset after the newline of the row that holds `start`, or the end of the text if there is no
    /// newline.
    fn row_end(&mut self, start: u64) -> Result<u64> {
        let mut offset = start;
        // The limit leaves room for white space around the row, which does not count towards the row's length.
        while offset - start <= MAX_ROW + BUFFER as u64 {
            let bytes = self.bytes_at(offset)?;
            match memchr::memchr(b'\n', bytes) {
                Some(at) => return Ok(offset + at as u64 + 1),
                None if bytes.is_empty() => return Ok(offset),
                None => offset += bytes.len() as u64,
            }
        }
        Err(Limit::Row.into())
    }

    /// Returns the offset after the last newline before `offset`, or 0 if there is none.
    fn row_start(&mut self, mut offset: u64) -> Result<u64> {
        while offset > 0 {
            let from = offset.saturating_sub(BUFFER as u64);
            if let Some(at) = memchr::memrchr(b'\n', &self.to_vec(from..offset)?) {
                return Ok(from + at as u64 + 1);
            }
            offset = from;
        }
        Ok(0)
    }
}

const BUFFER: usize = 128 << 10;

/// The first `len` bytes of a file, as a [`Source`].
pub struct FileSource<'a> {
    file: &'a File,
    len: u64,
    start: u64,
    buffer: Vec<u8>,
}

impl<'a> FileSource<'a> {
    pub fn new(file: &'a File, len: u64) -> Self {
        Self { file, len, start: 0, buffer: Vec::new() }
    }

    pub fn whole(file: &'a File) -> io::Result<Self> {
        Ok(Self::new(file, file.metadata()?.len()))
    }

    /// Returns at least `count` bytes from `offset` on, or all the bytes that are left.
    pub(super) fn at_least(&mut self, offset: u64, count: usize) -> Result<&[u8]> {
        let left = self.len.saturating_sub(offset);
        if left == 0 {
            return Ok(&[]);
        }
        let end = offset + left.min(count as u64);
        if offset < self.start || end > self.start + self.buffer.len() as u64 {
            self.start = offset;
            self.buffer.resize(left.min(count.max(BUFFER) as u64) as usize, 0);
            read_exact_at(self.file, &mut self.buffer, offset).inspect_err(|_| self.buffer.clear())?;
        }
        Ok(&self.buffer[(offset - self.start) as usize..])
    }
}

impl Source for FileSource<'_> {
    fn len(&self) -> u64 {
        self.len
    }

    fn bytes_at(&mut self, offset: u64) -> Result<&[u8]> {
        self.at_least(offset, 1)
    }
}

pub(super) fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> Result<()> {
    crate::sys::read_exact_at(file, buffer, offset).map_err(Error::of_short_read)
}

/// A range of another source, as a source that starts at 0.
pub struct Slice<'a> {
    pub text: &'a mut dyn Source,
    pub range: Range<u64>,
}

impl Source for Slice<'_> {
    fn len(&self) -> u64 {
        self.range.end - self.range.start
    }

    fn bytes_at(&mut self, offset: u64) -> Result<&[u8]> {
        let left = self.len().saturating_sub(offset);
        let bytes = if left == 0 { &[] } else { self.text.bytes_at(self.range.start + offset)? };
        Ok(&bytes[..(bytes.len() as u64).min(left) as usize])
    }
}

/// A range of a file as a stream. Reading it does not move the file's own position.
pub struct FileRange {
    pub file: Arc<File>,
    pub range: Range<u64>,
}

impl Read for FileRange {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.range.end - self.range.start).min(buffer.len() as u64) as usize;
        let count = crate::sys::read_at(&self.file, &mut buffer[..wanted], self.range.start)?;
        self.range.start += count as u64;
        Ok(count)
    }
}
