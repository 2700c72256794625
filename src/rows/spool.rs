//! Keeps rows in an anonymous temporary file, so that a pass which rewrites a log needs memory only for the longest
//! row.

use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::Path;

use crate::rows::json::{Scanner, Value};
use crate::sys::fs::File;

const BUFFER: usize = 256 << 10;

/// A writer of rows to a new [`Spool`]. It remembers its first I/O error, which [`Self::finish`] returns.
pub struct SpoolWriter {
    out: BufWriter<File>,
    written: io::Result<()>,
}

impl SpoolWriter {
    pub fn new(folder: &Path) -> io::Result<Self> {
        Ok(Self {
            out: BufWriter::with_capacity(BUFFER, crate::sys::temporary_file(folder)?),
            written: Ok(()),
        })
    }

    pub fn push(&mut self, row: &[u8]) {
        if self.written.is_ok() {
            self.written = self.out.write_all(row).and_then(|()| self.out.write_all(b"\n"));
        }
    }

    pub fn finish(self) -> io::Result<Spool> {
        self.written?;
        Ok(Spool(self.out.into_inner()?))
    }
}

/// A temporary file of rows, each of which ends in a newline.
pub struct Spool(pub File);

impl Spool {
    /// Returns a reader at the first row. Only one reader may be used at a time, because readers share the file's
    /// position.
    pub fn reader(&self) -> io::Result<SpoolReader<'_>> {
        (&self.0).rewind()?;
        Ok(SpoolReader { input: BufReader::with_capacity(BUFFER, &self.0), offset: 0, row: Vec::new() })
    }

    /// Visits each row. Fails if a row is not valid JSON.
    pub fn each(&self, mut visit: impl FnMut(Value<'_>)) -> io::Result<()> {
        let (mut reader, mut scanner) = (self.reader()?, Scanner::default());
        while let Some(row) = reader.next_row()? {
            visit(scan(&mut scanner, row)?.root());
        }
        Ok(())
    }
}

/// Scans a row that sessionfs wrote itself, which can fail only if the row exceeds a limit of the scanner.
pub fn scan<'a>(scanner: &'a mut Scanner, row: &'a [u8]) -> io::Result<crate::rows::json::Document<'a>> {
    scanner.scan(row).map_err(|_| io::Error::other("a mended row is past the limits on length or nesting"))
}

/// A reader of the rows in a [`Spool`].
pub struct SpoolReader<'a> {
    input: BufReader<&'a File>,
    offset: u64,
    row: Vec<u8>,
}

impl SpoolReader<'_> {
    pub fn next_row(&mut self) -> io::Result<Option<&[u8]>> {
        self.row.clear();
        self.offset += self.input.read_until(b'\n', &mut self.row)? as u64;
        Ok(self.row.strip_suffix(b"\n"))
    }

    pub fn seek(&mut self, offset: u64) -> io::Result<()> {
        self.input.seek_relative(offset.wrapping_sub(std::mem::replace(&mut self.offset, offset)) as i64)
    }
}
