//! Gives the bytes at any offset of a log's text, by finding the chunk in the index and decoding it through the
//! cache.

mod streams;

use std::io;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_128;

use self::streams::{ChunkDecoder, DEEP, StreamAhead};
use super::cache::{Cache, PIECE, Piece};
use super::decode::{Decoder, decode_again};
use super::index::{Chunk, ChunkKind, Encoding, Index};
use super::reader::{Rows, TextReader};
use super::salvage::{Damage, Marker};
use super::scan::SMALL_CHUNK;
use super::source::{FileSource, Source, read_exact_at};
use super::{Error, Result};
use crate::sys::fs::File;

/// A chunk's table of frames is cached like a piece of its text, under this piece number.
const FRAME_TABLE: u64 = u64::MAX;
/// No damage marker is longer than this many bytes.
const LONGEST_MARKER: u64 = 512;
/// The offsets at which a frame ends within its chunk: first in the stored bytes, then in the text.
type FrameEnd = [[u8; 8]; 2];

/// One version of a log's text, which consists of an open file and its index.
pub struct Text {
    file: Arc<File>,
    index: Arc<Index>,
    pub(super) cache: Arc<Cache>,
    /// Decoders that have stopped inside large chunks, kept so that the next read need not decode from the chunk's
    /// start.
    streams: Arc<Mutex<Vec<Arc<ChunkDecoder>>>>,
    ahead: StreamAhead,
}

/// One frame of a log, with its ranges in the stored file and in the text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub number: u64,
    pub stored: Range<u64>,
    pub text: Range<u64>,
}

impl Text {
    pub fn new(file: Arc<File>, index: Arc<Index>, cache: Arc<Cache>) -> Arc<Self> {
        Arc::new(Self { file, index, cache, streams: Arc::default(), ahead: StreamAhead::default() })
    }

    /// Returns the text of the same file under a newer index.
    pub fn reindexed(&self, index: Arc<Index>) -> Arc<Self> {
        let (file, cache, streams) = (self.file.clone(), self.cache.clone(), self.streams.clone());
        Arc::new(Self { file, index, cache, streams, ahead: StreamAhead::default() })
    }

    pub fn file(&self) -> &Arc<File> {
        &self.file
    }

    pub fn index(&self) -> &Arc<Index> {
        &self.index
    }

    pub fn len(&self) -> u64 {
        self.index.text_len()
    }

    pub fn threads(&self) -> usize {
        self.cache.threads()
    }

    pub fn reader(self: &Arc<Self>) -> TextReader {
        TextReader::new(self.clone())
    }

    pub fn rows(self: &Arc<Self>) -> Rows {
        Rows::of(self.reader())
    }

    /// Returns the damage markers in the order of their lines. Only the chunks that may store a marker are decoded.
    pub fn markers(self: &Arc<Self>) -> Result<Vec<Marker>> {
        let (mut markers, mut reader) = (Vec::new(), self.reader());
        for chunk in self.index.chunks().iter().filter(|chunk| chunk.measure.may_hold_marker) {
            if let Some((damage, line)) = chunk.damage().zip(chunk.marker_line()) {
                markers.push(Marker { line, damage: damage.clone(), stored_at: Some(chunk.stored.start) });
                continue;
            }
            let (mut start, mut line) = (chunk.text().start, chunk.first_line());
            if chunk.start.open_row > 0 {
                (start, line) = (reader.row_end(start)?, line + 1);
            }
            while start < chunk.text().end {
                let end = reader.row_end(start)?;
                let row = reader.to_vec(start..end.min(start + LONGEST_MARKER))?;
                let damage = Damage::of_marker(row.strip_suffix(b"\n").unwrap_or(&row));
                markers.extend(damage.map(|damage| Marker { line, damage, stored_at: None }));
                (start, line) = (end, line + 1);
            }
        }
        Ok(markers)
    }

    /// Removes this text from the cache. In a pass over many logs, the next log then reuses the memory. That matters
    /// because filling fresh memory costs half as much as decoding.
    pub fn evict(&self) {
        for chunk in self.index.chunks() {
            let pieces = 0..chunk.measure.len.div_ceil(PIECE as u64);
            pieces.for_each(|number| self.cache.remove((chunk.key(), number)));
        }
    }

    /// Whether this text starts with the whole text that `earlier` was made from.
    pub fn continues(self: &Arc<Self>, earlier: &Index) -> Result<bool> {
        earlier.describes_start_of(&mut self.reader(), self.index.chunks())
    }

    /// Returns the line that holds the byte at `offset`, counted from 1.
    pub fn line_at(self: &Arc<Self>, offset: u64) -> Result<u64> {
        let Some(chunk) = self.index.chunk_at(offset) else {
            return Ok(self.index.rows() + u64::from(!self.index.ends_inside_row()));
        };
        Ok(chunk.first_line() + self.reader().count_newlines(chunk.text().start..offset)?)
    }

    pub fn frame(&self, number: u64) -> Result<Option<Frame>> {
        if self.index.encoding == Encoding::Plain {
            return Ok((number == 0).then(|| Frame { number, stored: 0..self.len(), text: 0..self.len() }));
        }
        let Some(chunk) = self.index.chunk_of_frame(number) else { return Ok(None) };
        self.frame_in(chunk, |_| (number - chunk.first_frame()) as usize)
    }

    /// Returns the frame that holds the byte at `offset`.
    pub fn frame_at(&self, offset: u64) -> Result<Option<Frame>> {
        let Some(chunk) = self.index.chunk_at(offset) else { return Ok(None) };
        if self.index.encoding == Encoding::Plain {
            return self.frame(0);
        }
        let within = offset - chunk.text().start;
        self.frame_in(chunk, |ends| ends.partition_point(|&[_, text]| u64::from_le_bytes(text) <= within))
    }

    /// Whether the stored file starts with a frame that holds the first row and nothing else.
    pub fn first_row_is_alone(self: &Arc<Self>) -> Result<bool> {
        let Some(chunk) = self.index.chunks().first().filter(|chunk| chunk.kind == ChunkKind::Frames) else {
            return Ok(false);
        };
        // This avoids the table of frames, because building the table would decode most of a small log a second time.
        let end = match chunk.frames {
            1 => chunk.measure.len,
            _ => take_frame(&mut &self.verified_bytes(chunk)?[..], &mut Vec::with_capacity(PIECE))?,
        };
        let mut reader = self.reader();
        Ok(end > 0 && reader.row_end(0)? == end && reader.to_vec(end - 1..end)? == b"\n")
    }

    /// Returns the frame of `chunk` whose position `place` chooses from the chunk's table of frames.
    fn frame_in(&self, chunk: &Chunk, place: impl FnOnce(&[FrameEnd]) -> usize) -> Result<Option<Frame>> {
        if chunk.frames == 1 {
            return Ok(Some(Frame {
                number: chunk.first_frame(),
                stored: chunk.stored.clone(),
                text: chunk.text(),
            }));
        }
        let table =
            self.cache.get_or_load((chunk.key(), FRAME_TABLE), || self.frame_table(chunk).map(Arc::new))?;
        let ends = table.as_chunks::<8>().0.as_chunks::<2>().0;
        let place = place(ends);
        let offsets = |[stored, text]: FrameEnd| {
            (chunk.stored.start + u64::from_le_bytes(stored), chunk.text().start + u64::from_le_bytes(text))
        };
        Ok(ends.get(place).map(|&end| {
            let (start, end) = (
                offsets(place.checked_sub(1).map_or_else(FrameEnd::default, |last| ends[last])),
                offsets(end),
            );
            Frame { number: chunk.first_frame() + place as u64, stored: start.0..end.0, text: start.1..end.1 }
        }))
    }

    fn frame_table(&self, chunk: &Chunk) -> Result<Vec<u8>> {
        let stored = self.verified_bytes(chunk)?;
        let (mut rest, mut text, mut text_len) = (&stored[..], Vec::with_capacity(PIECE), 0);
        let mut table = Vec::with_capacity(size_of::<FrameEnd>() * chunk.frames as usize);
        while !rest.is_empty() {
            text_len += take_frame(&mut rest, &mut text)?;
            table.extend([(stored.len() - rest.len()) as u64, text_len].map(u64::to_le_bytes).as_flattened());
        }
        Ok(table)
    }

    /// Returns the offset at which the piece that holds `offset` starts, and that piece.
    pub(super) fn piece_at(&self, offset: u64) -> Result<Option<(u64, Piece)>> {
        let Some((chunk, number, range)) = self.locate(offset) else { return Ok(None) };
        let piece = self.cache.get_or_load((chunk.key(), number), || match is_small(chunk) {
            true => self.decode_small(chunk).map(Arc::new),
            false => self.stream_to(chunk, number),
        })?;
        if piece.len() as u64 != range.end - range.start {
            return Err(Error::Changed);
        }
        Ok(Some((range.start, piece)))
    }

    /// Asks for the piece at `offset` to be decoded in the background. Returns the piece's range, and whether it was
    /// missing from the cache.
    pub(super) fn prefetch(self: &Arc<Self>, offset: u64) -> Option<(Range<u64>, bool)> {
        let (chunk, number, range) = self.locate(offset)?;
        let is_missing = !self.cache.has_or_is_loading((chunk.key(), number));
        if is_missing {
            let (text, is_deep) = (Arc::downgrade(self), number >= DEEP);
            if is_deep {
                self.ahead.push(offset);
            }
            self.cache.in_background(move || match text.upgrade() {
                Some(text) if is_deep => text.stream_ahead(),
                Some(text) => text.decode_ahead(offset),
                None => {}
            });
        }
        Some((range, is_missing))
    }

    /// Asks for the piece at `offset` to be removed from the cache. That waits its turn behind the request to decode the
    /// piece, which would otherwise decode it again if it came late.
    pub(super) fn evict_piece(&self, offset: u64) {
        if let Some((chunk, number, _)) = self.locate(offset) {
            let (cache, key) = (self.cache.clone(), (chunk.key(), number));
            self.cache.in_background(move || cache.remove(key));
        }
    }

    /// Decodes a piece into the cache. An error is ignored here, because the reader will meet it again and can report
    /// it.
    fn decode_ahead(&self, offset: u64) {
        if self.is_near(offset) {
            drop(self.piece_at(offset));
        }
    }

    fn locate(&self, offset: u64) -> Option<(&Chunk, u64, Range<u64>)> {
        let chunk = self.index.chunk_at(offset)?;
        let number = (offset - chunk.text().start) / PIECE as u64;
        let start = chunk.text().start + number * PIECE as u64;
        Some((chunk, number, start..chunk.text().end.min(start + PIECE as u64)))
    }

    fn decode_small(&self, chunk: &Chunk) -> Result<Vec<u8>> {
        let stored = self.verified_bytes(chunk)?;
        if chunk.kind == ChunkKind::Plain {
            return Ok(stored);
        }
        let mut text = Vec::with_capacity(chunk.measure.len as usize);
        if decode_again(&stored, &mut text) { Ok(text) } else { Err(Error::Changed) }
    }

    fn verified_bytes(&self, chunk: &Chunk) -> Result<Vec<u8>> {
        let mut stored = vec![0; (chunk.stored.end - chunk.stored.start) as usize];
        read_exact_at(&self.file, &mut stored, chunk.stored.start)?;
        if xxh3_128(&stored) == chunk.hash { Ok(stored) } else { Err(Error::Changed) }
    }

    /// Fails if the chunk's stored bytes are no longer those that were indexed.
    pub(super) fn verify(&self, chunk: &Chunk) -> Result<()> {
        let hash = FileSource::new(&self.file, chunk.stored.end).hash(chunk.stored.clone())?;
        if hash == chunk.hash { Ok(()) } else { Err(Error::Changed) }
    }
}

/// Advances `stored` past its first frame, whose bytes must have been verified, and returns the length of the frame's
/// text. Few frames declare that length, so the frame is decoded.
fn take_frame(stored: &mut &[u8], buffer: &mut Vec<u8>) -> Result<u64> {
    let size = zstd::zstd_safe::find_frame_compressed_size(stored).map_err(|_| Error::Changed)?;
    let frame = stored.split_off(..size).ok_or(Error::Changed)?;
    Ok(match decode_again(frame, buffer) {
        true => buffer.len() as u64,
        false => io::copy(&mut Decoder::new(frame), &mut io::sink())?,
    })
}

/// Whether a chunk is small enough to be decoded in one call.
fn is_small(chunk: &Chunk) -> bool {
    matches!(chunk.kind, ChunkKind::Frames | ChunkKind::Plain)
        && chunk.measure.len <= PIECE as u64
        && chunk.stored.end - chunk.stored.start <= SMALL_CHUNK
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frames::{Prior, scan};

    /// Returns a text with these frames, none of which is in the cache yet.
    fn text_of(frames: &[&[u8]]) -> Arc<Text> {
        let stored: Vec<_> = frames.iter().flat_map(|text| zstd::encode_all(*text, 1).unwrap()).collect();
        let file = Arc::new(tempfile::tempfile().unwrap());
        io::Write::write_all(&mut &*file, &stored).unwrap();
        let index = scan(&file, stored.len() as u64, Encoding::Zstd, Prior::Nothing, &Cache::new(0, 1));
        Text::new(file, Arc::new(index.unwrap()), Cache::new(32 << 20, 4))
    }

    #[test]
    fn readers_of_a_long_frame_get_its_text_beside_the_read_ahead() {
        let rows = (0..5000).map(|row| format!("{row} ").repeat(1000) + "\n");
        let plain = rows.collect::<String>().into_bytes();
        let (text, len) = (text_of(&[&plain]), plain.len() as u64);
        assert!(len > 2 * DEEP * PIECE as u64);
        std::thread::scope(|scope| {
            for from in [0, 0, len / 3, len / 2] {
                let (mut reader, plain) = (text.reader(), &plain);
                scope.spawn(move || assert!(reader.to_vec(from..len).unwrap() == plain[from as usize..]));
            }
        });
    }

    #[test]
    fn a_reader_that_evicts_behind_leaves_in_the_cache_only_what_was_there() {
        let plain =
            (0..5000).map(|row| format!("{row} ").repeat(1000) + "\n").collect::<String>().into_bytes();
        let Text { file, index, .. } = &*text_of(&[&plain]);
        let text = Text::new(file.clone(), index.clone(), Cache::new(64 << 20, 1));
        let is_middle_cached = || {
            let (done, wait) = std::sync::mpsc::channel();
            text.cache.in_background(move || done.send(()).unwrap());
            wait.recv().unwrap();
            text.cache.get((text.index.chunks()[0].key(), 3)).is_some()
        };
        for (evicts_behind, stays) in [(true, false), (false, true), (true, true)] {
            let mut reader = if evicts_behind { text.reader().evicting_behind() } else { text.reader() };
            assert!(reader.to_vec(0..text.len()).unwrap() == plain);
            assert_eq!(is_middle_cached(), stays);
        }
    }

    #[test]
    fn whether_the_first_row_is_alone_is_told_without_a_table_of_frames() {
        let is_alone = |frames: &[&[u8]]| {
            let text = text_of(frames);
            let is_alone = text.first_row_is_alone().unwrap();
            assert!(text.cache.get((text.index.chunks()[0].key(), FRAME_TABLE)).is_none());
            is_alone
        };
        assert!(is_alone(&[b"a\n"]) && is_alone(&[b"a\n", b"b\n", b"c\n"]));
        assert!(!is_alone(&[b"a\nb\n"]) && !is_alone(&[b"a\nb\n", b"c\n"]));
        assert!(!is_alone(&[b"a", b"\n"]) && !is_alone(&[b"", b"a\n"]) && !is_alone(&[b"a"]));
    }
}
