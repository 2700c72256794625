//! Writes text as a stored log. Every frame has a checksum and declares its size, and the same text always gives the
//! same bytes.

use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::SpooledTempFile;
use zstd::zstd_safe::{self, CCtx, CParameter, InBuffer, OutBuffer};

use super::index::Encoding;
use super::walk::MAX_BLOCK;

/// The compression level that DSH uses.
const LEVEL: i32 = 3;
const SPOOL_IN_MEMORY: usize = 4 << 20;

/// A writer that compresses text into frames. For an uncompressed log it passes the text through.
pub struct FrameWriter<W> {
    out: W,
    encoding: Encoding,
    context: CCtx<'static>,
    spool_dir: PathBuf,
    /// The text of the current frame. It waits here because the frame's header must declare the text's size.
    spool: SpooledTempFile,
    spooled: u64,
    input: Vec<u8>,
    output: Vec<u8>,
}

impl<W: Write> FrameWriter<W> {
    pub fn new(out: W, encoding: Encoding, spool_dir: &Path) -> io::Result<Self> {
        let mut context = CCtx::create();
        context.set_parameter(CParameter::CompressionLevel(LEVEL)).map_err(failure)?;
        context.set_parameter(CParameter::ChecksumFlag(true)).map_err(failure)?;
        Ok(Self {
            out,
            encoding,
            context,
            spool_dir: spool_dir.to_owned(),
            spool: SpooledTempFile::new_in(SPOOL_IN_MEMORY, spool_dir),
            spooled: 0,
            input: Vec::new(),
            output: Vec::with_capacity(CCtx::out_size()),
        })
    }

    pub fn add_text(&mut self, text: &[u8]) -> io::Result<()> {
        self.spooled += text.len() as u64;
        match self.encoding {
            Encoding::Zstd => self.spool.write_all(text),
            Encoding::Plain => self.out.write_all(text),
        }
    }

    /// Returns how many bytes of text were added since the last frame ended.
    pub fn pending(&self) -> u64 {
        self.spooled
    }

    /// Writes a frame with the text added since the last frame ended, even if that text is empty.
    pub fn end_frame(&mut self) -> io::Result<()> {
        let mut left = std::mem::take(&mut self.spooled);
        if self.encoding == Encoding::Plain {
            return Ok(());
        }
        let mut spool =
            std::mem::replace(&mut self.spool, SpooledTempFile::new_in(SPOOL_IN_MEMORY, &self.spool_dir));
        spool.rewind()?;
        self.context.set_pledged_src_size(Some(left)).map_err(failure)?;
        loop {
            self.input.resize(left.min(MAX_BLOCK) as usize, 0);
            spool.read_exact(&mut self.input)?;
            left -= self.input.len() as u64;
            self.compress_input(left == 0)?;
            if left == 0 {
                return Ok(());
            }
        }
    }

    /// Copies bytes that are already in stored form. This may be called only between frames.
    pub(super) fn add_stored(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.out.write_all(bytes)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.out.flush()
    }

    fn compress_input(&mut self, is_last: bool) -> io::Result<()> {
        use zstd_safe::zstd_sys::ZSTD_EndDirective::{ZSTD_e_continue, ZSTD_e_end};
        let mut input = InBuffer::around(&self.input);
        loop {
            self.output.clear();
            let directive = if is_last { ZSTD_e_end } else { ZSTD_e_continue };
            let mut output = OutBuffer::around(&mut self.output);
            let unflushed =
                self.context.compress_stream2(&mut output, &mut input, directive).map_err(failure)?;
            self.out.write_all(&self.output)?;
            if input.pos() == self.input.len() && (unflushed == 0 || !is_last) {
                return Ok(());
            }
        }
    }
}

fn failure(code: usize) -> io::Error {
    io::Error::other(zstd_safe::get_error_name(code))
}
