//! Decodes zstd frames. Small frames are decoded in one call, and large frames as a stream.

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, Read};

use zstd::zstd_safe::{self, DCtx, DParameter, InBuffer, OutBuffer, ResetDirective};

use super::Result;
use super::cache::PIECE;
use super::walk::MAX_BLOCK;

thread_local! {
    /// Each thread reuses one context, because making a context costs more than decoding a typical frame.
    static CONTEXT: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

/// Decodes whole frames into `text` without growing it. Returns false if the frames are damaged or their text does
/// not fit.
pub fn decode_into(stored: &[u8], text: &mut Vec<u8>) -> bool {
    decode(stored, text, false)
}

/// Does what [`decode_into`] does, but skips the checksums. The bytes must have the hash of frames that decoded
/// before.
pub fn decode_again(stored: &[u8], text: &mut Vec<u8>) -> bool {
    decode(stored, text, true)
}

fn decode(stored: &[u8], text: &mut Vec<u8>, is_verified: bool) -> bool {
    text.clear();
    CONTEXT.with_borrow_mut(|context| {
        // A failed decode leaves the context in the middle of a frame, where it accepts no parameter, so it is reset
        // first.
        context.reset(ResetDirective::SessionOnly).is_ok()
            && context.set_parameter(DParameter::ForceIgnoreChecksum(is_verified)).is_ok()
            && context.decompress(text, stored).is_ok()
    })
}

/// The reason why a [`Decoder`] stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecodeEnd {
    Sound,
    Cut,
    BadChecksum,
    Corrupt,
}

/// A stream of the text of some frames.
///
/// At a fault, the stream gives the text of every block before the fault and then simply ends, and [`Self::end`] says
/// why. A read fails only if the input cannot be read or memory runs out.
pub struct Decoder<R> {
    input: BufReader<R>,
    context: DCtx<'static>,
    /// The number of input bytes that zstd asks for next. It is 0 between frames.
    wanted: usize,
    has_output_waiting: bool,
    end: Option<DecodeEnd>,
}

impl<R: Read> Decoder<R> {
    pub fn new(input: R) -> Self {
        let input = BufReader::with_capacity(MAX_BLOCK as usize, input);
        Self { input, context: DCtx::create(), wanted: 0, has_output_waiting: false, end: None }
    }

    /// Makes a decoder that skips the checksums, under the same condition as [`decode_again`].
    pub fn again(input: R) -> Self {
        let mut decoder = Self::new(input);
        _ = decoder.context.set_parameter(DParameter::ForceIgnoreChecksum(true));
        decoder
    }

    /// Returns why the stream ended, or `None` if it has not ended yet.
    pub fn end(&self) -> Option<DecodeEnd> {
        self.end
    }

    pub fn has_ended_well(&self) -> bool {
        self.end == Some(DecodeEnd::Sound)
    }
}

impl<R: Read> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let room = buffer.len();
        while self.end.is_none() && room > 0 {
            let available = self.input.fill_buf()?;
            if available.is_empty() && !self.has_output_waiting {
                self.end = Some(if self.wanted == 0 { DecodeEnd::Sound } else { DecodeEnd::Cut });
                break;
            }
            // A zstd call that fails loses the text that it produced. zstd asks for a block together with the next
            // block's header, so the three bytes of that header are held back until the block's text has been
            // returned.
            let step = if self.has_output_waiting { 0 } else { self.wanted.saturating_sub(3).max(1) };
            let mut input = InBuffer::around(&available[..step.min(available.len())]);
            let mut output = OutBuffer::around(buffer);
            match self.context.decompress_stream(&mut output, &mut input) {
                Ok(wanted) => self.wanted = wanted,
                Err(code) if zstd_safe::get_error_name(code).contains("checksum") => {
                    self.end = Some(DecodeEnd::BadChecksum);
                }
                // Running out of memory is not the log's fault, so it must not be shown as damage.
                Err(code) if zstd_safe::get_error_name(code).starts_with("Allocation error") => {
                    return Err(io::ErrorKind::OutOfMemory.into());
                }
                Err(_) => self.end = Some(DecodeEnd::Corrupt),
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

/// Decodes on another thread, while the calling thread passes the pieces to `take`. Does nothing if no thread can be
/// started.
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
