//! The map from a log's text to its stored bytes.
//!
//! Chunks cover the stored file and the text without gaps, in order. An index holds a record per
//! chunk, not per frame, so it stays small for logs of millions of frames.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use super::salvage::Damage;
use super::source::{Source, read_exact_at};
use super::{Limit, MAX_CHUNKS, MAX_ROW, MAX_TEXT, Result};
use crate::sys::fs::File;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Encoding {
    Zstd,
    Plain,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// One or more sound frames.
    Frames,
    /// A slice of an uncompressed log. All slices together are frame 0.
    Plain,
    /// Skippable frames, which hold no text.
    Skippable,
    /// An unfinished last frame, or last row of a plain log. Its text is its whole rows.
    Torn,
    /// Its text is a marker row and the rows salvaged.
    Damaged(Box<Damage>),
}

/// Facts about a stretch of text that hold wherever it stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Measure {
    pub len: u64,
    pub newlines: u64,
    /// Bytes before the first newline and after the last.
    pub head: u64,
    pub tail: u64,
    pub hash: u128,
    /// The stretch, or a line in it, starts with `#`, as a marker does and no JSON row.
    pub may_hold_marker: bool,
}

/// Measures a text that arrives in pieces, each shorter than the row limit.
#[derive(Default)]
pub struct Measuring {
    measure: Measure,
    hasher: Xxh3Default,
}

impl Measuring {
    pub fn add(&mut self, piece: &[u8]) -> Result<()> {
        let measure = &mut self.measure;
        let head = memchr::memchr(b'\n', piece).unwrap_or(piece.len()) as u64;
        if measure.tail + head > MAX_ROW {
            return Err(Limit::Row.into());
        }
        measure.may_hold_marker |=
            measure.tail == 0 && piece.starts_with(b"#") || memchr::memmem::find(piece, b"\n#").is_some();
        if measure.newlines == 0 {
            measure.head += head;
        }
        measure.tail = match memchr::memrchr(b'\n', piece) {
            Some(at) => (piece.len() - at - 1) as u64,
            None => measure.tail + head,
        };
        measure.newlines += memchr::memchr_iter(b'\n', piece).count() as u64;
        measure.len += piece.len() as u64;
        self.hasher.update(piece);
        Ok(())
    }

    pub fn finish(self) -> Measure {
        Measure { hash: self.hasher.digest128(), ..self.measure }
    }
}

/// Stored bytes that are decoded together.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chunk {
    pub kind: Kind,
    pub stored: Range<u64>,
    /// Of the stored bytes.
    pub(super) hash: u128,
    pub(super) measure: Measure,
    pub(super) frames: u64,
    /// Whether an append to the log leaves this chunk as it is.
    pub(super) settled: bool,
    pub(super) start: Position,
}

/// A place between two chunks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Position {
    pub text: u64,
    pub newlines: u64,
    pub frame: u64,
    /// Bytes of text since the last newline.
    pub open_row: u64,
}

impl Chunk {
    pub(super) fn new(kind: Kind, stored: Range<u64>, hash: u128, measure: Measure, frames: u64) -> Self {
        Self { kind, stored, hash, measure, frames, settled: false, start: Position::default() }
    }

    pub fn text(&self) -> Range<u64> {
        self.start.text..self.start.text + self.measure.len
    }

    /// The line, from 1, on which this chunk's text starts.
    pub fn first_line(&self) -> u64 {
        self.start.newlines + 1
    }

    pub fn first_frame(&self) -> u64 {
        self.start.frame
    }

    pub fn damage(&self) -> Option<&Damage> {
        match &self.kind {
            Kind::Damaged(damage) => Some(damage),
            _ => None,
        }
    }

    /// Where a damaged chunk's marker row stands in the text.
    pub fn marker(&self) -> Option<Range<u64>> {
        let damage = self.damage()?;
        let end = self.start.text + damage.preface(self.hash).len() as u64;
        Some(self.start.text + u64::from(damage.breaks_row)..end)
    }

    pub fn marker_line(&self) -> Option<u64> {
        Some(self.first_line() + u64::from(self.damage()?.breaks_row))
    }

    /// Names this chunk's text in the cache.
    pub(super) fn key(&self) -> u128 {
        match self.kind {
            // Known before decoding, so that a scan can offer pieces as it goes.
            Kind::Frames => self.hash,
            _ => self.measure.hash ^ self.hash.rotate_left(1),
        }
    }

    fn end(&self) -> Position {
        let Self { start, measure, .. } = self;
        Position {
            text: start.text + measure.len,
            newlines: start.newlines + measure.newlines,
            frame: start.frame + self.frames,
            open_row: measure.tail + if measure.newlines == 0 { start.open_row } else { 0 },
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Index {
    pub encoding: Encoding,
    pub(super) chunks: Vec<Chunk>,
    /// A hash of the first and last stored bytes, to tell an append from a rewrite cheaply.
    pub(super) edges: u128,
}

impl Index {
    pub fn chunks(&self) -> &[Chunk] {
        &self.chunks
    }

    pub fn stored_len(&self) -> u64 {
        self.chunks.last().map_or(0, |chunk| chunk.stored.end)
    }

    pub fn text_len(&self) -> u64 {
        self.end().text
    }

    /// A last row without a newline counts.
    pub fn rows(&self) -> u64 {
        self.end().newlines + u64::from(self.ends_inside_row())
    }

    pub fn ends_inside_row(&self) -> bool {
        self.end().open_row > 0
    }

    pub fn frames(&self) -> u64 {
        match self.encoding {
            Encoding::Zstd => self.end().frame,
            Encoding::Plain => 1,
        }
    }

    pub fn damaged(&self) -> impl Iterator<Item = &Chunk> {
        self.chunks.iter().filter(|chunk| chunk.damage().is_some())
    }

    /// False if [`Text::markers`](super::Text::markers) would find none.
    pub fn may_hold_markers(&self) -> bool {
        self.chunks.iter().any(|chunk| chunk.measure.may_hold_marker)
    }

    /// Whether both were made from the same stored bytes.
    pub fn same_bytes(&self, other: &Self) -> bool {
        self.chunks.iter().map(|chunk| chunk.hash).eq(other.chunks.iter().map(|chunk| chunk.hash))
    }

    /// Equal for two that have the [same bytes](Self::same_bytes).
    pub fn fingerprint(&self) -> u128 {
        let mut hasher = Xxh3Default::new();
        self.chunks.iter().for_each(|chunk| hasher.update(&chunk.hash.to_le_bytes()));
        hasher.digest128()
    }

    /// Whether `file` starts and, where this index ends, ends with the bytes that were indexed.
    pub fn has_edges_of(&self, file: &File) -> bool {
        edges(file, self.stored_len()).is_ok_and(|edges| edges == self.edges)
    }

    /// Whether an index from outside keeps the invariants that readers rely on.
    pub fn is_consistent(&self) -> bool {
        let mut rebuilt = Self { chunks: Vec::new(), ..*self };
        let mut fits = |chunk: &Chunk| {
            let Measure { len, newlines, head, tail, .. } = chunk.measure;
            let stored_len = chunk.stored.end.saturating_sub(chunk.stored.start);
            let is_plausible =
                len <= MAX_TEXT && newlines.max(head).max(tail) <= len && chunk.frames <= stored_len;
            let follows =
                chunk.stored.start == rebuilt.stored_len() && stored_len > 0 && chunk.stored.end < 1 << 62;
            is_plausible && follows && chunk.start == rebuilt.end() && rebuilt.push(chunk.clone()).is_ok()
        };
        self.chunks.iter().all(&mut fits)
    }

    /// Whether `text` is the text that this index was made from, which need no longer exist.
    pub fn describes(&self, text: &mut dyn Source) -> Result<bool> {
        Ok(text.len() == self.text_len() && self.describes_start_of(text, &[])?)
    }

    /// Like [`Self::describes`] for the start of `text`, not reading the chunks it has in common.
    pub(super) fn describes_start_of(&self, text: &mut dyn Source, its_chunks: &[Chunk]) -> Result<bool> {
        let shared = self.chunks.iter().zip(its_chunks).take_while(|(a, b)| a.key() == b.key()).count();
        for chunk in &self.chunks[shared..] {
            if chunk.text().end > text.len() || text.hash(chunk.text())? != chunk.measure.hash {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The chunk that holds the text at `offset`.
    pub(super) fn chunk_at(&self, offset: u64) -> Option<&Chunk> {
        self.chunks.get(self.chunks.partition_point(|chunk| chunk.text().end <= offset))
    }

    pub(super) fn chunk_of_frame(&self, frame: u64) -> Option<&Chunk> {
        self.chunks.get(self.chunks.partition_point(|chunk| chunk.end().frame <= frame))
    }

    pub(super) fn push(&mut self, mut chunk: Chunk) -> Result<()> {
        chunk.start = self.end();
        if chunk.start.open_row + chunk.measure.head > MAX_ROW {
            return Err(Limit::Row.into());
        } else if chunk.text().end > MAX_TEXT {
            return Err(Limit::Text.into());
        } else if self.chunks.len() >= MAX_CHUNKS {
            return Err(Limit::Stretches.into());
        }
        self.chunks.push(chunk);
        Ok(())
    }

    fn end(&self) -> Position {
        self.chunks.last().map(Chunk::end).unwrap_or_default()
    }
}

/// A hash of the first and last bytes of the first `len` bytes of `file`.
pub(super) fn edges(file: &File, len: u64) -> Result<u128> {
    let edge = len.min(4096);
    let mut bytes = vec![0; 2 * edge as usize];
    let (first, last) = bytes.split_at_mut(edge as usize);
    read_exact_at(file, first, 0)?;
    read_exact_at(file, last, len - edge)?;
    Ok(xxh3_128(&bytes))
}
