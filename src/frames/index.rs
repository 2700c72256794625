//! The index, which maps a log's text to its stored bytes.
//!
//! The index is a list of chunks, which cover both the stored file and the text in order and without gaps. It has one
//! record for each chunk rather than for each frame, so it stays small for a log of millions of frames.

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

/// What the stored bytes of a chunk are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ChunkKind {
    /// One or more undamaged frames.
    Frames,
    /// A slice of an uncompressed log. All the slices together count as frame 0.
    Plain,
    /// Skippable frames, which hold no text.
    Skippable,
    /// An unfinished last frame, or the unfinished last row of an uncompressed log. Its text has only its complete
    /// rows.
    Torn,
    /// Damaged bytes. Their text is a marker row, followed by the rows that could be salvaged.
    Damaged(Box<Damage>),
}

/// Facts about a stretch of text that do not depend on where in the log the stretch lies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextStats {
    pub len: u64,
    pub newlines: u64,
    /// The number of bytes before the first newline.
    pub head: u64,
    /// The number of bytes after the last newline.
    pub tail: u64,
    pub hash: u128,
    /// Whether the stretch, or a line in it, starts with `#`. A damage marker does so, and a JSON row never does.
    pub may_hold_marker: bool,
}

/// Collects the [`TextStats`] of a text that arrives in pieces. Each piece must be shorter than the limit on a row.
#[derive(Default)]
pub struct TextStatsBuilder {
    measure: TextStats,
    hasher: Xxh3Default,
}

impl TextStatsBuilder {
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

    pub fn finish(self) -> TextStats {
        TextStats { hash: self.hasher.digest128(), ..self.measure }
    }
}

/// A range of stored bytes that is decoded as a unit. A chunk usually consists of many frames.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chunk {
    pub kind: ChunkKind,
    pub stored: Range<u64>,
    /// The hash of the stored bytes.
    pub(super) hash: u128,
    pub(super) measure: TextStats,
    pub(super) frames: u64,
    /// Whether an append to the log leaves this chunk as it is.
    pub(super) settled: bool,
    pub(super) start: ChunkBoundary,
}

/// The place in a log at which a chunk starts or ends, as counts of what comes before that place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct ChunkBoundary {
    pub text: u64,
    pub newlines: u64,
    pub frame: u64,
    /// The number of bytes of text since the last newline.
    pub open_row: u64,
}

impl Chunk {
    pub(super) fn new(
        kind: ChunkKind,
        stored: Range<u64>,
        hash: u128,
        measure: TextStats,
        frames: u64,
    ) -> Self {
        Self { kind, stored, hash, measure, frames, settled: false, start: ChunkBoundary::default() }
    }

    pub fn text(&self) -> Range<u64> {
        self.start.text..self.start.text + self.measure.len
    }

    /// Returns the line on which this chunk's text starts, counted from 1.
    pub fn first_line(&self) -> u64 {
        self.start.newlines + 1
    }

    pub fn first_frame(&self) -> u64 {
        self.start.frame
    }

    pub fn damage(&self) -> Option<&Damage> {
        match &self.kind {
            ChunkKind::Damaged(damage) => Some(damage),
            _ => None,
        }
    }

    /// Returns the offsets in the text of a damaged chunk's marker row.
    pub fn marker(&self) -> Option<Range<u64>> {
        let damage = self.damage()?;
        let end = self.start.text + damage.preface(self.hash).len() as u64;
        Some(self.start.text + u64::from(damage.breaks_row)..end)
    }

    pub fn marker_line(&self) -> Option<u64> {
        Some(self.first_line() + u64::from(self.damage()?.breaks_row))
    }

    /// Returns the key under which this chunk's text is cached.
    pub(super) fn key(&self) -> u128 {
        match self.kind {
            // This hash is known before decoding, so a scan can cache each piece as soon as it is decoded.
            ChunkKind::Frames => self.hash,
            _ => self.measure.hash ^ self.hash.rotate_left(1),
        }
    }

    fn end(&self) -> ChunkBoundary {
        let Self { start, measure, .. } = self;
        ChunkBoundary {
            text: start.text + measure.len,
            newlines: start.newlines + measure.newlines,
            frame: start.frame + self.frames,
            open_row: measure.tail + if measure.newlines == 0 { start.open_row } else { 0 },
        }
    }
}

/// The chunks of one version of a log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Index {
    pub encoding: Encoding,
    pub(super) chunks: Vec<Chunk>,
    /// A hash of the first and last stored bytes, which cheaply tells an append from a rewrite.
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

    /// Returns the number of rows, including a last row that has no newline.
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

    /// Returns false if [`Text::markers`](super::Text::markers) would certainly find no marker.
    pub fn may_hold_markers(&self) -> bool {
        self.chunks.iter().any(|chunk| chunk.measure.may_hold_marker)
    }

    /// Whether both indexes were made from the same stored bytes.
    pub fn same_bytes(&self, other: &Self) -> bool {
        self.chunks.iter().map(|chunk| chunk.hash).eq(other.chunks.iter().map(|chunk| chunk.hash))
    }

    /// Returns a hash that is equal for two indexes that have the [same bytes](Self::same_bytes).
    pub fn fingerprint(&self) -> u128 {
        let mut hasher = Xxh3Default::new();
        self.chunks.iter().for_each(|chunk| hasher.update(&chunk.hash.to_le_bytes()));
        hasher.digest128()
    }

    /// Whether `file` still has the indexed bytes at its start, and at the place where this index ends.
    pub fn has_edges_of(&self, file: &File) -> bool {
        edges(file, self.stored_len()).is_ok_and(|edges| edges == self.edges)
    }

    /// Whether the index keeps the invariants that readers rely on. An index that was read from a file might not.
    pub fn is_consistent(&self) -> bool {
        let mut rebuilt = Self { chunks: Vec::new(), ..*self };
        let mut fits = |chunk: &Chunk| {
            let TextStats { len, newlines, head, tail, .. } = chunk.measure;
            let stored_len = chunk.stored.end.saturating_sub(chunk.stored.start);
            let is_plausible =
                len <= MAX_TEXT && newlines.max(head).max(tail) <= len && chunk.frames <= stored_len;
            let follows =
                chunk.stored.start == rebuilt.stored_len() && stored_len > 0 && chunk.stored.end < 1 << 62;
            is_plausible && follows && chunk.start == rebuilt.end() && rebuilt.push(chunk.clone()).is_ok()
        };
        self.chunks.iter().all(&mut fits)
    }

    /// Whether `text` is the text that this index was made from. The indexed file need no longer exist.
    pub fn describes(&self, text: &mut dyn Source) -> Result<bool> {
        Ok(text.len() == self.text_len() && self.describes_start_of(text, &[])?)
    }

    /// Does what [`Self::describes`] does for the start of `text`. It skips the leading chunks that this index shares
    /// with `its_chunks`, which are the chunks of `text`.
    pub(super) fn describes_start_of(&self, text: &mut dyn Source, its_chunks: &[Chunk]) -> Result<bool> {
        let shared = self.chunks.iter().zip(its_chunks).take_while(|(a, b)| a.key() == b.key()).count();
        for chunk in &self.chunks[shared..] {
            if chunk.text().end > text.len() || text.hash(chunk.text())? != chunk.measure.hash {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Returns the chunk that holds the text at `offset`.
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

    fn end(&self) -> ChunkBoundary {
        self.chunks.last().map(Chunk::end).unwrap_or_default()
    }
}

/// Returns a hash of both ends of the first `len` bytes of `file`.
pub(super) fn edges(file: &File, len: u64) -> Result<u128> {
    let edge = len.min(4096);
    let mut bytes = vec![0; 2 * edge as usize];
    let (first, last) = bytes.split_at_mut(edge as usize);
    read_exact_at(file, first, 0)?;
    read_exact_at(file, last, len - edge)?;
    Ok(xxh3_128(&bytes))
}
