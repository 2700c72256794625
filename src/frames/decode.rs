//! Turns frames into text: in one call where the text is small, else as a stream.

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, Read};

use zstd::zstd_safe::{self, DCtx, DParameter, InBuffer, OutBuffer, ResetDirective};

use super::Result;
use super::cache::PIECE;
use super::walk::MAX_BLOCK;

thread_local! {
    /// Making a context costs more than decoding a typical frame.
    static CONTEXT: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

/// Decodes whole frames into the capacity of `text`. False if they are unsound or do not fit.
pub fn decode_into(stored: &[u8], text: &mut Vec<u8>) -> bool {
    decode(stored, text, false)
}

/// Likewise for bytes that have the hash of ones that were found sound, so that their checksums need no check.
pub fn decode_again(stored: &[u8], text: &mut Vec<u8>) -> bool {
    decode(stored, text, true)
}

fn decode(stored: &[u8], text: &mut Vec<u8>, is_verified: bool) -> bool {
    text.clear();
    CONTEXT.with_borrow_mut(|context| {
        // A decode that failed leaves the context in mid-frame, where it takes no setting.
        context.reset(ResetDirective::SessionOnly).is_ok()
            && context.set_parameter(DParameter::ForceIgnoreChecksum(is_verified)).is_ok()
            && context.decompress(text, stored).is_ok()
    })
}

/// How a [`Decoder`] came to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Sound,
    Cut,
    BadChecksum,
    Corrupt,
}

/// Streams the text of frames. It stops at a fault as at the end, after handing out every block
/// before the fault; only a failure to read the input is an error.
pub struct Decoder<R> {
    input: BufReader<R>,
    context: DCtx<'static>,
    /// How much input zstd asks for next; 0 between frames.
    wanted: usize,
    has_output_waiting: bool,
    end: Option<End>,
}

impl<R: Read> Decoder<R> {
    pub fn new(input: R) -> Self {
        let input = BufReader::with_capacity(MAX_BLOCK as usize, input);
        Self { input, context: DCtx::create(), wanted: 0, has_output_waiting: false, end: None }
    }

    /// For frames as in [`decode_again`].
    pub fn again(input: R) -> Self {
        let mut decoder = Self::new(input);
        _ = decoder.context.set_parameter(DParameter::ForceIgnoreChecksum(true));
        decoder
    }

    /// `None` until a read has returned 0.
    pub fn end(&self) -> Option<End> {
        self.end
    }

    pub fn has_ended_well(&self) -> bool {
        self.end == Some(End::Sound)
    }
}

impl<R: Read> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let room = buffer.len();
        while self.end.is_none() && room > 0 {
            let available = self.input.fill_buf()?;
            if available.is_empty() && !self.has_output_waiting {
                self.end = Some(if self.wanted == 0 { End::Sound } else { End::Cut });
                break;
            }
            // A call that fails loses the text it made. zstd asks for a block and the next block's
            // header together, so hold those three bytes back until the block's text is out.
            let step = if self.has_output_waiting { 0 } else { self.wanted.saturating_sub(3).max(1) };
            let mut input = InBuffer::around(&available[..step.min(available.len())]);
            let mut output = OutBuffer::around(buffer);
            match self.context.decompress_stream(&mut output, &mut input) {
                Ok(wanted) => self.wanted = wanted,
                Err(code) if zstd_safe::get_error_name(code).contains("checksum") => {
                    self.end = Some(End::BadChecksum);
                }
                // No fault of the log's, so it must not show as damage.
                Err(code) if zstd_safe::get_error_name(code).starts_with("Allocation error") => {
                    return Err(io::ErrorKind::OutOfMemory.into());
                }
                Err(_) => self.end = Some(End::Corrupt),
            }
            let (consumed, produced) = (input.pos(), output.pos());
            self.input.consume(consumed);
            self.has_output_waiting = produced == room && self.wanted != 0;
            if produced > 0 {
                return Ok(produced);
            }
        }
        Ok(0)
    }
}

/// Replaces `piece` with the next `size` bytes of `stream`, or with all that are left.
pub fn read_piece(stream: &mut impl Read, piece: &mut Vec<u8>, size: usize) -> io::Result<()> {
    piece.clear();
    stream.take(size as u64).read_to_end(piece).map(drop)
}

/// Decodes on another thread while this one takes the pieces. Does nothing if no thread can be had.
pub fn decode_beside(
    decoder: &mut Decoder<impl Read + Send>,
    take: &mut impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    std::thread::scope(|scope| {
        let (send_full, full) = crossbeam_channel::bounded(1);
        let (send_empty, empty) = crossbeam_channel::unbounded();
        let decode = move || {
            let mut is_wanted = true;
            while is_wanted && decoder.end().is_none() {
                let mut piece = empty.try_recv().unwrap_or_else(|_| Vec::with_capacity(PIECE));
                is_wanted = send_full.send(read_piece(decoder, &mut piece, PIECE).map(|()| piece)).is_ok();
            }
        };
        drop(std::thread::Builder::new().spawn_scoped(scope, decode));
        full.into_iter().try_for_each(|piece| {
            let piece = piece?;
            take(&piece)?;
            drop(send_empty.send(piece));
            Ok(())
        })
    })
}
