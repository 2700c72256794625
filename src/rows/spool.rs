//! Rows in a file without a name, so that memory follows the longest row and not the log.

use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::Path;

use crate::rows::json::{Scanner, Value};
use crate::sys::fs::File;

const BUFFER: usize = 256 << 10;

/// Remembers its first error and reports it at the end.
pub struct Writer {
    out: BufWriter<File>,
    written: io::Result<()>,
}

impl Writer {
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

pub struct Spool(pub File);

impl Spool {
    /// One reader at a time: they share the file's position.
    pub fn reader(&self) -> io::Result<Reader<'_>> {
        (&self.0).rewind()?;
        Ok(Reader { input: BufReader::with_capacity(BUFFER, &self.0), offset: 0, row: Vec::new() })
    }

    /// Visits each row of a spool that holds only JSON.
    pub fn each(&self, mut visit: impl FnMut(Value<'_>)) -> io::Result<()> {
        let (mut reader, mut scanner) = (self.reader()?, Scanner::default());
        while let Some(row) = reader.next_row()? {
            visit(scan(&mut scanner, row)?.root());
        }
        Ok(())
    }
}

pub fn scan<'a>(scanner: &'a mut Scanner, row: &'a [u8]) -> io::Result<crate::rows::json::Document<'a>> {
    scanner.scan(row).map_err(|_| io::Error::other("a mended row is past the limits on length or nesting"))
}

pub struct Reader<'a> {
    input: BufReader<&'a File>,
    offset: u64,
    row: Vec<u8>,
}

impl Reader<'_> {
    pub fn next_row(&mut self) -> io::Result<Option<&[u8]>> {
        self.row.clear();
        self.offset += self.input.read_until(b'\n', &mut self.row)? as u64;
        Ok(self.row.strip_suffix(b"\n"))
    }

    pub fn seek(&mut self, offset: u64) -> io::Result<()> {
        self.input.seek_relative(offset.wrapping_sub(std::mem::replace(&mut self.offset, offset)) as i64)
    }
}
