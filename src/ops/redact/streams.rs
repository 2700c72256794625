//! Joins the pieces in which a reply was streamed, to find the secrets that no single piece holds.
//!
//! - Pieces are joined as they are spelled, so a span of the joined text is a span of each of them.
//! - No row ends a stream: in a broken log, others stand between its pieces. Memory is bounded by
//!   the number of streams that are remembered and by a window on each.

use std::num::NonZeroUsize;

use lru::LruCache;

use super::cuts::{Cut, in_text};
use super::secrets::Secrets;
use crate::agents::excerpts::ReplyBlock;

const REMEMBERED: NonZeroUsize = NonZeroUsize::new(64).unwrap();
const WINDOW: usize = 32 << 10;

/// Tells one stream of pieces from the others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct StreamId {
    /// This is how many strings its rows are nested in.
    pub depth: u8,
    /// The block is unknown in a row that does not parse.
    pub block: Option<ReplyBlock>,
}

pub struct Streams<'a> {
    secrets: &'a Secrets,
    reach: usize,
    open: LruCache<StreamId, Stream>,
}

#[derive(Default)]
struct Stream {
    text: Vec<u8>,
    pieces: Vec<StreamPiece>,
    /// Bytes added since the last search.
    unsearched: usize,
}

struct StreamPiece {
    /// In the joined text.
    start: usize,
    /// In the log's text.
    offset: u64,
    seq: Option<u64>,
}

impl<'a> Streams<'a> {
    pub fn new(secrets: &'a Secrets) -> Self {
        Self { secrets, reach: secrets.reach(), open: LruCache::new(REMEMBERED) }
    }

    /// Adds the inside of a string that stands at `offset` in the log's text.
    pub fn add(&mut self, id: StreamId, seq: Option<u64>, offset: u64, raw: &[u8], cuts: &mut Vec<Cut>) {
        if raw.is_empty() {
            return;
        }
        if !self.open.contains(&id)
            && let Some((_, mut oldest)) = self.open.push(id, Stream::default())
        {
            oldest.search(self.secrets, cuts);
        }
        let Some(stream) = self.open.get_mut(&id) else { return };
        if let Some(first_copy) = seq.and_then(|seq| stream.repeated(seq, raw)) {
            stream.search(self.secrets, cuts);
            stream.text.truncate(stream.pieces[first_copy].start);
            stream.pieces.truncate(first_copy);
        }
        stream.pieces.push(StreamPiece { start: stream.text.len(), offset, seq });
        stream.text.extend_from_slice(raw);
        stream.unsearched += raw.len();
        if stream.unsearched > WINDOW.max(self.reach) {
            stream.search(self.secrets, cuts);
            stream.keep_last(self.reach);
        }
    }

    pub fn finish(self, cuts: &mut Vec<Cut>) {
        self.open.into_iter().for_each(|(_, mut stream)| stream.search(self.secrets, cuts));
    }
}

impl Stream {
    /// The piece that this one stores again, as a packed row does that overlaps the one before.
    fn repeated(&self, seq: u64, raw: &[u8]) -> Option<usize> {
        let later = self.pieces.iter().enumerate().rev().take_while(|(_, piece)| piece.seq >= Some(seq));
        let (position, piece) = later.take(1024).find(|(_, piece)| piece.seq == Some(seq))?;
        (self.text[piece.start..self.end_of(position)] == *raw).then_some(position)
    }

    fn end_of(&self, position: usize) -> usize {
        self.pieces.get(position + 1).map_or(self.text.len(), |next| next.start)
    }

    fn piece_at(&self, offset: usize) -> usize {
        self.pieces.partition_point(|piece| piece.start <= offset).saturating_sub(1)
    }

    fn search(&mut self, secrets: &Secrets, cuts: &mut Vec<Cut>) {
        self.unsearched = 0;
        for (span, replacement) in secrets.find_in_string(&self.text) {
            for position in self.piece_at(span.start)..=self.piece_at(span.end - 1) {
                let StreamPiece { start, offset, .. } = self.pieces[position];
                let part = span.start.max(start) - start..span.end.min(self.end_of(position)) - start;
                cuts.push(Cut::replacing(in_text(offset, part), span.start >= start, replacement));
            }
        }
    }

    /// Forgets all but the last `reach` bytes or so.
    fn keep_last(&mut self, reach: usize) {
        let wanted = self.text.len().saturating_sub(reach);
        self.pieces.drain(..self.piece_at(wanted));
        let Some(first) = self.pieces.first_mut() else { return };
        // Within a long piece, go on from a byte that is in no escape.
        let is_clear = |bytes: &[u8]| !bytes.contains(&b'\\');
        let clear = self.text[first.start..wanted].windows(6).rposition(is_clear);
        let from = first.start + clear.map_or(0, |at| at + 6);
        first.offset += (from - first.start) as u64;
        self.pieces.iter_mut().for_each(|piece| piece.start = piece.start.saturating_sub(from));
        self.text = self.text[from..].to_vec();
    }
}
