//! Reads a [`Text`] by offset or by row. While the reading is sequential, later pieces are decoded in the background.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::Result;
use super::cache::{PIECE, Piece};
use super::salvage::Damage;
use super::source::Source;
use super::text::Text;

/// The kernel's requests arrive slightly out of order, so a piece stays until the reader is this many bytes past it.
const KEPT_BEHIND: u64 = PIECE as u64;

/// A reader of a [`Text`] by offset. It holds on to the piece that it read last.
pub struct TextReader {
    text: Arc<Text>,
    start: u64,
    piece: Piece,
    /// The offset up to which pieces have been requested in the background.
    ahead: u64,
    /// These pieces were decoded only for this reader. Only [`Self::evicting_behind`] starts the list.
    own_pieces: Option<VecDeque<Range<u64>>>,
}

impl TextReader {
    pub(super) fn new(text: Arc<Text>) -> Self {
        Self { text, start: 0, piece: Piece::default(), ahead: 0, own_pieces: None }
    }

    /// Makes the reader take what it has decoded ahead out of the cache, once it has passed that. This suits a reader
    /// that fills another cache. The next pieces then reuse the memory, which is far cheaper than new memory.
    pub fn evicting_behind(self) -> Self {
        Self { own_pieces: Some(VecDeque::new()), ..self }
    }

    /// Returns the bytes of `range` as parts of cached pieces, without copying them. Stops at the end of the text.
    pub fn share(&mut self, range: Range<u64>) -> Result<Vec<(Piece, Range<usize>)>> {
        let (mut parts, mut offset) = (Vec::new(), range.start);
        while offset < range.end.min(self.len()) {
            let count = self.bytes_at(offset)?.len().min((range.end - offset) as usize);
            let from = (offset - self.start) as usize;
            parts.push((self.piece.clone(), from..from + count));
            offset += count as u64;
        }
        Ok(parts)
    }

    fn end(&self) -> u64 {
        self.start + self.piece.len() as u64
    }

    fn read_ahead(&mut self, offset: u64) {
        let until = offset + self.text.cache.read_ahead();
        if !(offset..until).contains(&self.ahead) && self.ahead.abs_diff(until) > self.text.cache.read_ahead()
        {
            self.ahead = offset;
        }
        if let Some(own) = &mut self.own_pieces {
            let passed = own.iter().take_while(|piece| piece.end + KEPT_BEHIND <= offset).count();
            own.drain(..passed).for_each(|piece| self.text.evict_piece(piece.start));
        }
        while self.ahead < until
            && let Some((piece, is_new)) = self.text.prefetch(self.ahead)
        {
            self.ahead = piece.end;
            if let Some(own) = self.own_pieces.as_mut().filter(|_| is_new) {
                own.push_back(piece);
            }
        }
    }
}

impl Source for TextReader {
    fn len(&self) -> u64 {
        self.text.len()
    }

    fn bytes_at(&mut self, offset: u64) -> Result<&[u8]> {
        if !(self.start..self.end()).contains(&offset) {
            // The first piece starts no read-ahead, so that reading only the header decodes nothing else. A small
            // jump still counts as sequential, because the kernel's own read-ahead requests arrive slightly out of
            // order.
            if self.end() > 0 && (self.end()..self.end() + (1 << 20)).contains(&offset) {
                self.read_ahead(offset);
            }
            let Some(found) = self.text.piece_at(offset)? else { return Ok(&[]) };
            (self.start, self.piece) = found;
        }
        Ok(&self.piece[(offset - self.start) as usize..])
    }
}

/// One line of a log's text.
pub struct TextRow<'a> {
    /// The line's text, without the newline.
    pub bytes: &'a [u8],
    /// The line's number, counted from 1.
    pub line: u64,
    /// The damage that the line stands for, if the line is exactly a damage marker.
    pub damage: Option<&'a Damage>,
}

/// A reader that gives the lines of a [`Source`] in order.
pub struct Rows<S = TextReader> {
    reader: S,
    offset: u64,
    line: u64,
    /// The buffer for a row that spans several pieces.
    joined: Vec<u8>,
    /// The damage that the last row stands for, if that row was a marker.
    current: Option<Damage>,
}

impl<S: Source> Rows<S> {
    pub fn of(reader: S) -> Self {
        Self { reader, offset: 0, line: 0, joined: Vec::new(), current: None }
    }

    pub fn next_row(&mut self) -> Result<Option<TextRow<'_>>> {
        let start = self.offset;
        let available = self.reader.bytes_at(start)?;
        if available.is_empty() {
            return Ok(None);
        }
        let newline = memchr::memchr(b'\n', available);
        self.line += 1;
        let bytes = if let Some(len) = newline {
            self.offset += len as u64 + 1;
            &self.reader.bytes_at(start)?[..len]
        } else {
            self.joined.clear();
            self.joined.shrink_to(super::cache::PIECE);
            copy_row(&mut self.reader, &mut self.offset, &mut self.joined)?;
            &self.joined[..]
        };
        self.current = Damage::of_marker(bytes);
        Ok(Some(TextRow { bytes, line: self.line, damage: self.current.as_ref() }))
    }

    /// Does what [`Self::next_row`] does, but appends the row to `text`.
    pub fn append_row<'a>(&'a mut self, text: &'a mut Vec<u8>) -> Result<Option<TextRow<'a>>> {
        if self.reader.bytes_at(self.offset)?.is_empty() {
            return Ok(None);
        }
        self.line += 1;
        let start = text.len();
        copy_row(&mut self.reader, &mut self.offset, text)?;
        self.current = Damage::of_marker(&text[start..]);
        Ok(Some(TextRow { bytes: &text[start..], line: self.line, damage: self.current.as_ref() }))
    }
}

/// Appends the row at `offset` to `to`, and advances `offset` past the row's newline.
fn copy_row(text: &mut impl Source, offset: &mut u64, to: &mut Vec<u8>) -> Result<()> {
    loop {
        let available = text.bytes_at(*offset)?;
        let newline = memchr::memchr(b'\n', available);
        let part = &available[..newline.unwrap_or(available.len())];
        // The usual doubling of the capacity could take twice the row's size.
        to.reserve_exact(part.len());
        to.extend_from_slice(part);
        *offset += part.len() as u64 + u64::from(newline.is_some());
        if newline.is_some() || available.is_empty() {
            return Ok(());
        }
    }
}
