//! Stores other rows in the same container as a log has: the same cuts into frames, and the same kinds of damage.
//!
//! An anonymized log must still show a fault of its container, but no stored byte may be copied, because damaged bytes
//! can hold text that we cannot see. So each stretch is made anew, from its kind and from the replaced rows alone.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use super::encode::FrameWriter;
use super::index::{Chunk, ChunkKind, Encoding};
use super::reader::Rows;
use super::salvage::{Damage, DamageCause};
use super::source::{FileSource, Source};
use super::text::Text;
use super::walk::{MAGIC, MAX_BLOCK};
use super::{Error, MAX_ROW, Result};
use crate::sys::fs::File;

const EMPTY_SKIPPABLE_FRAME: &[u8] = b"\x50\x2A\x4D\x18\0\0\0\0";
/// After the magic number, these bytes announce a checksum and a window of 2 MiB.
const FRAME_HEADER: [u8; 2] = [0x04, 0x58];
/// These end a frame whose blocks are sound: with a block that is cut short, with an empty last block and a checksum
/// of zero, and with a block of the reserved type.
const TORN_END: &[u8] = b"\x00\x02\x00xxxx";
const BAD_CHECKSUM_END: &[u8] = b"\x01\0\0\0\0\0\0";
const BROKEN_END: &[u8] = b"\x06\0\0xxxx";

/// Writes to `out` a stored log like `text`, in which each row is what `replace` makes of it. `replace` is called once
/// for each row but the damage markers, in order and without the newline.
pub fn imitate(
    text: &Arc<Text>,
    mut out: &File,
    spool_dir: &Path,
    replace: &mut dyn FnMut(&[u8]) -> Vec<u8>,
) -> Result<()> {
    let encoding = text.index().encoding;
    let mut rows =
        ReplacedRows { rows: text.rows(), replace, old_start: 0, old_end: 0, new: Vec::new(), given: 0 };
    let mut frames = FrameWriter::new(out, Encoding::Zstd, spool_dir)?;
    for chunk in text.index().chunks() {
        let end = chunk.text().end;
        match &chunk.kind {
            ChunkKind::Frames => {
                for number in chunk.first_frame()..chunk.first_frame() + chunk.frames {
                    let frame = text.frame(number)?.ok_or(Error::Changed)?;
                    rows.feed_until(frame.text.end, &mut |bytes| frames.add_text(bytes))?;
                    frames.end_frame()?;
                }
            }
            ChunkKind::Plain => rows.feed_until(end, &mut |bytes| out.write_all(bytes))?,
            ChunkKind::Skippable => out.write_all(EMPTY_SKIPPABLE_FRAME)?,
            ChunkKind::Torn if encoding == Encoding::Plain => {
                let stored = chunk.stored.start..chunk.stored.end.min(chunk.stored.start + MAX_ROW);
                let row = FileSource::new(text.file(), stored.end).to_vec(stored)?;
                out.write_all(&(rows.replace)(&row))?;
            }
            ChunkKind::Torn => write_faulty_frame(&mut rows, end, TORN_END, out)?,
            ChunkKind::Damaged(damage) => write_damage(&mut rows, chunk, damage, out)?,
        }
    }
    Ok(())
}

fn write_damage(rows: &mut ReplacedRows, chunk: &Chunk, damage: &Damage, mut out: &File) -> Result<()> {
    // The marker is not stored. Whoever reads the copy makes a new one.
    rows.feed_until(chunk.marker().unwrap_or_default().end, &mut |_| Ok(()))?;
    let end = chunk.text().end;
    let (start, byte): (&[u8], u8) = match damage.cause {
        DamageCause::BadChecksum => return write_faulty_frame(rows, end, BAD_CHECKSUM_END, out),
        DamageCause::BrokenFrame | DamageCause::Dictionary | DamageCause::Window => {
            return write_faulty_frame(rows, end, BROKEN_END, out);
        }
        DamageCause::PlainText if damage.rows > 0 => {
            return rows.feed_until(end, &mut |bytes| out.write_all(bytes));
        }
        DamageCause::PlainText => (b"{", b'x'),
        DamageCause::Zeros => (b"", 0),
        DamageCause::Gzip => (b"\x1F\x8B", b'x'),
        DamageCause::Foreign => (b"", b'x'),
    };
    io::copy(&mut start.chain(io::repeat(byte)).take(damage.bytes), &mut out)?;
    Ok(())
}

/// Writes the rows up to the offset `end` as a frame of uncompressed blocks, which then goes wrong with `ending`.
fn write_faulty_frame(rows: &mut ReplacedRows, end: u64, ending: &[u8], mut out: &File) -> Result<()> {
    out.write_all(&[&MAGIC[..], &FRAME_HEADER].concat())?;
    rows.feed_until(end, &mut |bytes| {
        bytes.chunks(MAX_BLOCK as usize).try_for_each(|block| {
            out.write_all(&(block.len() << 3).to_le_bytes()[..3])?;
            out.write_all(block)
        })
    })?;
    Ok(out.write_all(ending)?)
}

/// The new text, which is read by offsets in the old text.
struct ReplacedRows<'a> {
    rows: Rows,
    replace: &'a mut dyn FnMut(&[u8]) -> Vec<u8>,
    /// The current row lies between these offsets of the old text, with its newline.
    old_start: u64,
    old_end: u64,
    /// This replaces the current row. It ends in a newline, and `given` bytes of it have been fed.
    new: Vec<u8>,
    given: usize,
}

impl ReplacedRows<'_> {
    /// Feeds the new text that stands for the old text up to `offset`. An offset inside an old row is inside the new
    /// row too, so a frame that ends in the middle of a row still does.
    fn feed_until(&mut self, offset: u64, sink: &mut dyn FnMut(&[u8]) -> io::Result<()>) -> Result<()> {
        loop {
            let before_newline = self.new.len().saturating_sub(1);
            let end = match self.old_end.saturating_sub(offset) {
                0 => self.new.len(),
                1 => before_newline,
                _ => ((offset - self.old_start) as usize).min(before_newline.saturating_sub(1)),
            };
            sink(&self.new[self.given..end.max(self.given)])?;
            self.given = end.max(self.given);
            if offset <= self.old_end {
                return Ok(());
            }
            let row = self.rows.next_row()?.ok_or(Error::Changed)?;
            (self.old_start, self.old_end) = (self.old_end, self.old_end + row.bytes.len() as u64 + 1);
            self.given = 0;
            self.new = match row.damage {
                // A marker that was restored from a backup is stored, and holds a hash of the damaged bytes.
                Some(damage) => damage.preface(0).into_bytes(),
                None => (self.replace)(row.bytes),
            };
            self.new.extend(row.damage.is_none().then_some(b'\n'));
        }
    }
}
