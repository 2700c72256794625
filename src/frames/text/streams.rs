//! Decodes the pieces of a chunk that is too large to decode in one call.
//!
//! A zstd frame can only be decoded from its start. So each decoder is kept where it stopped, and a later read
//! continues with the nearest decoder before its piece.

use std::collections::VecDeque;
use std::io::{Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::Text;
use crate::frames::cache::{PIECE, Piece};
use crate::frames::decode::Decoder;
use crate::frames::index::{Chunk, ChunkKind};
use crate::frames::salvage::SalvageMethod;
use crate::frames::source::{FileRange, FileSource};
use crate::frames::walk::{FrameProbe, walk};
use crate::frames::{Error, Result};

/// The memory that the zstd windows of one log's decoders may take together.
const STREAM_MEMORY: u64 = 64 << 20;

/// From this piece of a chunk on, [`StreamAhead`] does the read-ahead. Shorter chunks are decoded in parallel.
pub(super) const DEEP: u64 = 4;

/// A decoder that has stopped between two pieces of the chunk whose cache key is `key`.
pub(super) struct ChunkDecoder {
    key: u128,
    /// The number of the piece that `text` gives next.
    next: AtomicU64,
    text: Mutex<Box<dyn Read + Send>>,
}

/// The state of read-ahead deep inside a large chunk.
///
/// One thread decodes all the pieces. A second thread could only take turns with the first, and would have to fetch
/// the zstd window from the other core's cache at each turn.
#[derive(Default)]
pub(super) struct StreamAhead {
    offsets: Mutex<VecDeque<u64>>,
    decoding: Mutex<()>,
}

impl StreamAhead {
    /// Queues a piece for the [`Text::stream_ahead`] that is running, or else for the next call.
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

    /// Whether the piece at `offset` can be decoded without first decoding much of the text before it.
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
        // The buffer is allocated before the decoder is locked, so that other threads do not wait for the allocation.
        let mut own = blank(wanted);
        loop {
            // The cache is checked after the decoder is chosen, because a decoder that has just passed the piece has
            // cached it.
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

    /// Returns the decoder that has the least to decode before it reaches the piece `number`.
    fn stream_before(&self, chunk: &Chunk, number: u64) -> Option<Arc<ChunkDecoder>> {
        let streams = self.streams.lock();
        let usable =
            streams.iter().filter(|stream| stream.key == chunk.key() && stream.next.load(Relaxed) <= number);
        usable.max_by_key(|stream| stream.next.load(Relaxed)).cloned()
    }

    fn open_stream(&self, chunk: &Chunk) -> Result<Arc<ChunkDecoder>> {
        let mut streams = self.streams.lock();
        if let Some(fresh) =
            streams.iter().find(|stream| stream.key == chunk.key() && stream.next.load(Relaxed) == 0)
        {
            return Ok(fresh.clone());
        }
        self.verify(chunk)?;
        let window = match walk(&mut FileSource::new(&self.file, chunk.stored.end), chunk.stored.start)? {
            FrameProbe::Frame { window, .. } => window,
            _ => STREAM_MEMORY / 2,
        };
        let most = (STREAM_MEMORY / window.max(PIECE as u64)).max(1) as usize;
        let surplus = (streams.len() + 1).saturating_sub(most);
        streams.drain(..surplus);

        let stored = chunk.stored.clone();
        let text: Box<dyn Read + Send> = match &chunk.kind {
            ChunkKind::Damaged(damage) => Box::new(
                Cursor::new(damage.preface(chunk.hash)).chain(damage.recipe.open(&self.file, stored)),
            ),
            ChunkKind::Plain => Box::new(FileRange { file: self.file.clone(), range: stored }),
            ChunkKind::Frames => {
                Box::new(Decoder::again(FileRange { file: self.file.clone(), range: stored }))
            }
            ChunkKind::Torn | ChunkKind::Skippable => SalvageMethod::Decode.open(&self.file, stored),
        };
        let stream =
            Arc::new(ChunkDecoder { key: chunk.key(), next: AtomicU64::new(0), text: Mutex::new(text) });
        streams.push(stream.clone());
        Ok(stream)
    }
}
