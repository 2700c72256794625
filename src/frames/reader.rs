//! Reads a [`Text`] by offset or by row, decoding ahead while the reading is sequential.

use std::ops::Range;
use std::sync::Arc;

use super::Result;
use super::cache::Piece;
use super::salvage::Damage;
use super::source::Source;
use super::text::Text;

pub struct Reader {
    text: Arc<Text>,
    start: u64,
    piece: Piece,
    /// Where the pieces asked for in the background end.
    ahead: u64,
}

impl Reader {
    pub(super) fn new(text: Arc<Text>) -> Self {
        Self { text, start: 0, piece: Piece::default(), ahead: 0 }
    }

    /// The bytes of `range`, as parts of shared pieces. Stops at the end of the text.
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
        while self.ahead < until
            && let Some(end) = self.text.prefetch(self.ahead)
        {
            self.ahead = end;
        }
    }
}

impl Source for Reader {
    fn len(&self) -> u64 {
        self.text.len()
    }

    fn bytes_at(&mut self, offset: u64) -> Result<&[u8]> {
        if !(self.start..self.end()).contains(&offset) {
            // Not on the first piece, so that a look at the header decodes nothing else.
            // The kernel's own read-ahead arrives a little out of order.
            if self.end() > 0 && (self.end()..self.end() + (1 << 20)).contains(&offset) {
                self.read_ahead(offset);
            }
            let Some(found) = self.text.piece_at(offset)? else { return Ok(&[]) };
            (self.start, self.piece) = found;
        }
        Ok(&self.piece[(offset - self.start) as usize..])
    }
}

pub struct Row<'a> {
    /// Without the newline.
    pub bytes: &'a [u8],
    /// From 1.
    pub line: u64,
    /// Set if this row is a damage marker, word for word.
    pub damage: Option<&'a Damage>,
}

pub struct Rows<S = Reader> {
    reader: S,
    offset: u64,
    line: u64,
    /// A row that spans pieces.
    joined: Vec<u8>,
    /// What the last row said, if it was a marker.
    current: Option<Damage>,
}

impl<S: Source> Rows<S> {
    pub fn of(reader: S) -> Self {
        Self { reader, offset: 0, line: 0, joined: Vec::new(), current: None }
    }

    pub fn next_row(&mut self) -> Result<Option<Row<'_>>> {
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
        Ok(Some(Row { bytes, line: self.line, damage: self.current.as_ref() }))
    }

    /// Like [`Self::next_row`], but copies the row to the end of `text`.
    pub fn append_row<'a>(&'a mut self, text: &'a mut Vec<u8>) -> Result<Option<Row<'a>>> {
        if self.reader.bytes_at(self.offset)?.is_empty() {
            return Ok(None);
        }
        self.line += 1;
        let start = text.len();
        copy_row(&mut self.reader, &mut self.offset, text)?;
        self.current = Damage::of_marker(&text[start..]);
        Ok(Some(Row { bytes: &text[start..], line: self.line, damage: self.current.as_ref() }))
    }
}

/// Moves `offset` past the row.
fn copy_row(text: &mut impl Source, offset: &mut u64, to: &mut Vec<u8>) -> Result<()> {
    loop {
        let available = text.bytes_at(*offset)?;
        let newline = memchr::memchr(b'\n', available);
        let part = &available[..newline.unwrap_or(available.len())];
        // Doubling would take twice the row's size.
        to.reserve_exact(part.len());
        to.extend_from_slice(part);
        *offset += part.len() as u64 + u64::from(newline.is_some());
        if newline.is_some() || available.is_empty() {
            return Ok(());
        }
    }
}
