//! Passes the text that a scan decodes to a reader on another thread, so that the reader need not wait for the index.
//!
//! The text arrives in order, whichever thread decoded it. The reader is cut off at the first fault.
//!
//! This takes about a fifth off the benchmark's `check` of a 100 MB log that was never seen. It takes 30% off where
//! the log outgrows the cache, because such a log would otherwise be decoded twice.

use std::ops::Range;

use crossbeam_channel::{Receiver, Sender};
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::Result;
use super::index::{ChunkKind, Index};
use super::source::Source;

/// The reader is cut off beyond this row length or compression ratio, because the scan may be about to refuse the
/// log.
const LONGEST_ROW: u64 = 32 << 20;
const HIGHEST_RATIO: u64 = 40;

/// The end of the channel that the scan writes to.
pub struct Tap {
    flow: Mutex<Flow>,
    moved_on: Condvar,
}

struct Flow {
    pieces: Option<Sender<Vec<u8>>>,
    /// The offset of the stored bytes whose text is to be sent next.
    next: u64,
    sent: u64,
    most: u64,
    open_row: u64,
}

/// The end of the channel that the reader reads from. It can only be read forwards.
pub struct TappedText {
    pieces: Receiver<Vec<u8>>,
    start: u64,
    piece: Vec<u8>,
}

impl Tap {
    pub fn new(stored_len: u64) -> (Self, TappedText) {
        let (sender, pieces) = crossbeam_channel::bounded(10);
        let flow = Flow {
            pieces: Some(sender),
            next: 0,
            sent: 0,
            most: stored_len.saturating_mul(HIGHEST_RATIO),
            open_row: 0,
        };
        let tap = Self { flow: Mutex::new(flow), moved_on: Condvar::new() };
        (tap, TappedText { pieces, start: 0, piece: Vec::new() })
    }

    /// Starts a range of stored bytes. The text of later bytes waits until the returned value is dropped.
    pub(super) fn begin(&self, stored: Range<u64>) -> Stretch<'_> {
        Stretch { tap: self, stored, is_sound: false }
    }

    /// Sends more text of the [`Stretch`] that begins at `start`.
    pub(super) fn send(&self, start: u64, text: &[u8]) {
        let flow = &mut *self.wait_for(start);
        flow.sent += text.len() as u64;
        flow.open_row = match memchr::memrchr(b'\n', text) {
            Some(at) => (text.len() - at) as u64,
            None => flow.open_row + text.len() as u64,
        };
        let is_plausible = flow.sent <= flow.most && flow.open_row <= LONGEST_ROW;
        flow.pieces.take_if(|pieces| !is_plausible || pieces.send(text.to_vec()).is_err());
    }

    pub(super) fn cut_off(&self) {
        self.flow.lock().pieces = None;
        self.moved_on.notify_all();
    }

    fn wait_for(&self, start: u64) -> MutexGuard<'_, Flow> {
        let mut flow = self.flow.lock();
        self.moved_on.wait_while(&mut flow, |flow| flow.pieces.is_some() && flow.next < start);
        // The scan has gone back to bytes whose text was already sent.
        if flow.next > start {
            flow.pieces = None;
        }
        flow
    }

    /// Ends the reader's text, and returns whether the reader got the whole text of `index`.
    pub fn finish(self, index: &Index) -> bool {
        let flow = self.flow.into_inner();
        let is_sound =
            index.chunks().iter().all(|chunk| matches!(chunk.kind, ChunkKind::Frames | ChunkKind::Skippable));
        flow.pieces.is_some() && is_sound && flow.sent == index.text_len()
    }
}

/// A range of stored bytes that one thread is decoding.
pub(super) struct Stretch<'a> {
    tap: &'a Tap,
    stored: Range<u64>,
    pub is_sound: bool,
}

impl Drop for Stretch<'_> {
    fn drop(&mut self) {
        if self.is_sound {
            self.tap.wait_for(self.stored.start).next = self.stored.end;
            self.tap.moved_on.notify_all();
        } else {
            self.tap.cut_off();
        }
    }
}

impl Source for TappedText {
    /// Returns the length of the text that has arrived so far.
    fn len(&self) -> u64 {
        self.start + self.piece.len() as u64
    }

    fn bytes_at(&mut self, offset: u64) -> Result<&[u8]> {
        while offset >= self.len() {
            let Ok(next) = self.pieces.recv() else { return Ok(&[]) };
            (self.start, self.piece) = (self.len(), next);
        }
        Ok(&self.piece[(offset - self.start) as usize..])
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::frames::{Cache, Encoding, Prior, scan};

    /// Scans `stored` on four threads. Returns the text that a reader gets, and whether the tap calls that text
    /// complete.
    fn tapped(stored: &[u8]) -> (Vec<u8>, bool) {
        let (file, len) = (Arc::new(tempfile::tempfile().unwrap()), stored.len() as u64);
        std::io::Write::write_all(&mut &*file, stored).unwrap();
        let ((tap, mut text), mut read) = (Tap::new(len), Vec::new());
        let scanning = std::thread::spawn(move || {
            let index = scan(&file, len, Encoding::Zstd, Prior::Tapped(&tap), &Cache::new(0, 4));
            tap.finish(&index.unwrap())
        });
        while let piece @ [_, ..] = text.bytes_at(read.len() as u64).unwrap() {
            read.extend_from_slice(piece);
        }
        (read, scanning.join().unwrap())
    }

    #[test]
    fn the_text_comes_in_order_up_to_the_first_fault() {
        let number = |n: u64| format!("{}\n", xxhash_rust::xxh3::xxh3_64(&n.to_le_bytes()));
        let texts: Vec<String> = (0..300).map(|n| (n * 1000..(n + 1) * 1000).map(number).collect()).collect();
        let frames: Vec<_> = texts.iter().map(|text| zstd::encode_all(text.as_bytes(), 1).unwrap()).collect();
        let with = |middle: &[u8]| [&frames[..150].concat(), middle, &frames[150..].concat()].concat();
        let (whole, first_half) = (texts.concat().into_bytes(), texts[..150].concat().into_bytes());

        let skippable = b"\x50\x2A\x4D\x18\x01\0\0\0x";
        assert!(tapped(&with(skippable)) == (whole, true));
        let block_of_noise = b"\x28\xB5\x2F\xFD\x00\x00\x1D\x00\x00\xFF\xFF\xFF";
        for fault in [&b"no frame"[..], block_of_noise] {
            let (read, is_whole) = tapped(&with(fault));
            assert!(!is_whole && first_half.starts_with(&read));
        }
    }
}
