//! The pieces of a chunk that is too large to decode in one call, from decoders that stay where they stopped.

use std::collections::VecDeque;
use std::io::{Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::Text;
use crate::frames::cache::{PIECE, Piece};
use crate::frames::decode::Decoder;
use crate::frames::index::{Chunk, Kind};
use crate::frames::salvage::Recipe;
use crate::frames::source::{FileRange, FileSource};
use crate::frames::walk::{Found, walk};
use crate::frames::{Error, Result};

/// What the zstd windows of one log's streams may take together.
const STREAM_MEMORY: u64 = 64 << 20;

/// The piece of a chunk from which [`StreamAhead`] takes over. Shorter chunks are decoded side by side.
pub(super) const DEEP: u64 = 4;

pub(super) struct Stream {
    key: u128,
    /// The piece that `text` gives next.
    next: AtomicU64,
    text: Mutex<Box<dyn Read + Send>>,
}

/// Read-ahead deep inside a large chunk. One thread decodes piece after piece, since a second could only take
/// turns with it, and would have to fetch the window from the other's cache at each turn.
#[derive(Default)]
pub(super) struct StreamAhead {
    offsets: Mutex<VecDeque<u64>>,
    decoding: Mutex<()>,
}

impl StreamAhead {
    /// For the next [`Text::stream_ahead`], or for one that is under way.
    pub fn push(&self, offset: u64) {
        self.offsets.lock().push_back(offset);
    }
}

impl Text {
    pub(super) fn stream_ahead(&self) {
        let StreamAhead { offsets, decoding } = &self.ahead;
        if let Some(_alone) = decoding.try_lock() {
            std::iter::from_fn(|| offsets.lock().pop_front()).for_each(|offset| self.decode_ahead(offset));
        }
    }

    /// Whether the piece at `offset` can be had without decoding much that comes before it.
    pub(super) fn is_near(&self, offset: u64) -> bool {
        let reach = self.cache.read_ahead() / PIECE as u64 + 1;
        self.locate(offset).is_some_and(|(chunk, number, _)| {
            let from = self.stream_before(chunk, number).map_or(0, |stream| stream.next.load(Relaxed));
            number.saturating_sub(from) <= reach
        })
    }

    /// Decodes a large chunk up to the piece `wanted`, caching each piece on the way.
    pub(super) fn stream_to(&self, chunk: &Chunk, wanted: u64) -> Result<Piece> {
        let blank =
            |number: u64| vec![b' '; (chunk.measure.len - number * PIECE as u64).min(PIECE as u64) as usize];
        // Made before the turn at the stream.
        let mut own = blank(wanted);
        loop {
            // In this order: a stream that has just passed the piece has cached it.
            let stream = self.stream_before(chunk, wanted);
            if let Some(piece) = self.cache.get((chunk.key(), wanted)) {
                return Ok(piece);
            }
            let stream = stream.map_or_else(|| self.open_stream(chunk), Ok)?;
            let mut text = stream.text.lock();
            for number in stream.next.load(Relaxed)..=wanted {
                let mut bytes = if number == wanted { std::mem::take(&mut own) } else { blank(number) };
                text.read_exact(&mut bytes).map_err(|error| {
                    stream.next.store(u64::MAX, Relaxed);
                    Error::of_short_read(error)
                })?;
                let piece = Arc::new(bytes);
                self.cache.insert((chunk.key(), number), piece.clone());
                stream.next.store(number + 1, Relaxed);
                if number == wanted {
                    return Ok(piece);
                }
            }
        }
    }

    /// The stream that has least to decode before it gives the piece `number`.
    fn stream_before(&self, chunk: &Chunk, number: u64) -> Option<Arc<Stream>> {
        let streams = self.streams.lock();
        let usable =
            streams.iter().filter(|stream| stream.key == chunk.key() && stream.next.load(Relaxed) <= number);
        usable.max_by_key(|stream| stream.next.load(Relaxed)).cloned()
    }

    fn open_stream(&self, chunk: &Chunk) -> Result<Arc<Stream>> {
        let mut streams = self.streams.lock();
        if let Some(fresh) =
            streams.iter().find(|stream| stream.key == chunk.key() && stream.next.load(Relaxed) == 0)
        {
            return Ok(fresh.clone());
        }
        self.verify(chunk)?;
        let window = match walk(&mut FileSource::new(&self.file, chunk.stored.end), chunk.stored.start)? {
            Found::Frame { window, .. } => window,
            _ => STREAM_MEMORY / 2,
        };
        let most = (STREAM_MEMORY / window.max(PIECE as u64)).max(1) as usize;
        let surplus = (streams.len() + 1).saturating_sub(most);
        streams.drain(..surplus);

        let stored = chunk.stored.clone();
        let text: Box<dyn Read + Send> = match &chunk.kind {
            Kind::Damaged(damage) => Box::new(
                Cursor::new(damage.preface(chunk.hash)).chain(damage.recipe.open(&self.file, stored)),
            ),
            Kind::Plain => Box::new(FileRange { file: self.file.clone(), range: stored }),
            Kind::Frames => Box::new(Decoder::again(FileRange { file: self.file.clone(), range: stored })),
            Kind::Torn | Kind::Skippable => Recipe::Decode.open(&self.file, stored),
        };
        let stream = Arc::new(Stream { key: chunk.key(), next: AtomicU64::new(0), text: Mutex::new(text) });
        streams.push(stream.clone());
        Ok(stream)
    }
}
