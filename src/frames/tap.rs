//! Hands the text that a scan decodes to a reader on another thread, who need not wait for the index.

use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;

use super::Result;
use super::index::{Index, Kind};
use super::source::Source;

/// Beyond these the log may be one that the scan is about to refuse, and the reader is cut off.
const LONGEST_ROW: u64 = 32 << 20;
const HIGHEST_RATIO: u64 = 40;

/// The scan's end. A scan that has one decodes in order, on one thread.
pub struct Tap(Mutex<Flow>);

struct Flow {
    pieces: Option<Sender<Vec<u8>>>,
    sent: u64,
    most: u64,
    open_row: u64,
}

/// The reader's end. It can only be read forwards.
pub struct TappedText {
    pieces: Receiver<Vec<u8>>,
    start: u64,
    piece: Vec<u8>,
}

impl Tap {
    pub fn new(stored_len: u64) -> (Self, TappedText) {
        let (sender, pieces) = crossbeam_channel::bounded(4);
        let flow = Flow {
            pieces: Some(sender),
            sent: 0,
            most: stored_len.saturating_mul(HIGHEST_RATIO),
            open_row: 0,
        };
        (Self(Mutex::new(flow)), TappedText { pieces, start: 0, piece: Vec::new() })
    }

    pub(super) fn send(&self, text: &[u8]) {
        let flow = &mut *self.0.lock();
        flow.sent += text.len() as u64;
        flow.open_row = match memchr::memrchr(b'\n', text) {
            Some(at) => (text.len() - at) as u64,
            None => flow.open_row + text.len() as u64,
        };
        let is_plausible = flow.sent <= flow.most && flow.open_row <= LONGEST_ROW;
        flow.pieces.take_if(|pieces| !is_plausible || pieces.send(text.to_vec()).is_err());
    }

    /// Ends the reader's text, and says whether that was the text of `index`.
    pub fn finish(self, index: &Index) -> bool {
        let flow = self.0.into_inner();
        let is_sound =
            index.chunks().iter().all(|chunk| matches!(chunk.kind, Kind::Frames | Kind::Skippable));
        flow.pieces.is_some() && is_sound && flow.sent == index.text_len()
    }
}

impl Source for TappedText {
    /// So far.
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
