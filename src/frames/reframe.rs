//! Applies edits of a log's text to its stored bytes.
//!
//! Compressing a whole log again would be slow, and would destroy damaged bytes that the user may still want. So a
//! frame whose text no edit touches keeps its bytes, whether it is damaged or not. New text goes into the frame of
//! the text that it replaces, and an emptied frame is kept, so that the other frames keep their numbers.
//!
//! The caller must give the edits in order, and the edits must not overlap.

use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::encode::FrameWriter;
use super::index::{Chunk, ChunkKind, Encoding};
use super::reader::TextReader;
use super::source::{FileSource, Source};
use super::text::{Frame, Text};
use super::{Error, Result};

/// The options that decide how edited text is divided into frames.
#[derive(Clone, Copy, Debug, Default)]
pub struct Framing {
    /// Whether the agent needs the first row alone in the first frame, and cannot read skippable frames.
    pub strict: bool,
    /// The frame that takes text which is inserted at its start or end, in preference to the neighbouring frame.
    pub home: Option<u64>,
    /// Whether a torn tail is cut down to its complete rows even if no edit touches them.
    pub cut_torn_tail: bool,
}

/// What applying the edits did to the stored file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reframed {
    pub frames_changed: u64,
    /// Whether stored bytes of a torn tail were dropped, because its rows changed or new rows follow it.
    pub cut_torn_tail: bool,
}

/// A writer of a new stored file, made from an old version of the log and a series of edits.
pub struct Framer<W> {
    old: Arc<Text>,
    reader: TextReader,
    out: FrameWriter<W>,
    framing: Framing,
    /// The old frame whose replacement is being written. For a newly inserted frame, the ranges are empty.
    open: Option<Frame>,
    /// The offset up to which the old text has been kept or dropped. `stored_done` is the same for the old stored
    /// bytes.
    text_done: u64,
    stored_done: u64,
    next_frame: u64,
    /// Whether the first row needs a frame of its own and has not been written completely yet.
    in_first_row: bool,
    /// Whether the open frame has already been replaced by the frame that holds the first row.
    gave_first_row: bool,
    /// Whether rows were added at the end of an uncompressed log.
    extends_plain: bool,
    outcome: Reframed,
}

impl<W: Write> Framer<W> {
    pub fn new(old: &Arc<Text>, out: W, framing: Framing, spool_dir: &Path) -> Result<Self> {
        let encoding = old.index().encoding;
        Ok(Self {
            old: old.clone(),
            reader: old.reader(),
            out: FrameWriter::new(out, encoding, spool_dir)?,
            framing,
            open: None,
            text_done: 0,
            stored_done: 0,
            next_frame: 0,
            in_first_row: framing.strict && encoding == Encoding::Zstd,
            gave_first_row: false,
            extends_plain: false,
            outcome: Reframed::default(),
        })
    }

    /// Starts an edit of the row at `offset`. The caller then uses [`Self::add`] and [`Self::drop_until`].
    pub fn edit_at(&mut self, offset: u64) -> Result<()> {
        match self.old.frame_at(offset)? {
            Some(frame) => self.enter(frame, offset),
            None => self.insert_at(offset),
        }
    }

    /// Starts an insertion of rows at `offset`. The caller then uses [`Self::add`].
    pub fn insert_at(&mut self, offset: u64) -> Result<()> {
        let touches = |frame: &Frame| frame.text.start <= offset && offset <= frame.text.end;
        let home = self.framing.home.map(|number| self.old.frame(number)).transpose()?.flatten();
        let before = offset.checked_sub(1).map(|last| self.old.frame_at(last)).transpose()?.flatten();
        let after = self.old.frame_at(offset)?;
        let is_plain = self.old.index().encoding == Encoding::Plain;
        self.extends_plain |= is_plain && offset == self.old.len();
        let takes_rows = |frame: &Frame| {
            let is_header = self.framing.strict && frame.number == 0;
            !is_header && self.chunk_of(frame).is_none_or(|chunk| chunk.damage().is_none())
        };
        let is_torn = |frame: &Frame| self.chunk_of(frame).is_some_and(|chunk| chunk.kind == ChunkKind::Torn);

        let existing = home
            .filter(touches)
            .or_else(|| self.open.clone().filter(touches))
            .or_else(|| after.clone().filter(|frame| frame.text.start < offset))
            .or_else(|| before.clone().filter(|frame| is_torn(frame) || after.is_some() && takes_rows(frame)))
            .or_else(|| after.clone().filter(takes_rows));
        let frame = match (existing, is_plain) {
            (_, true) => self.old.frame(0)?.ok_or(Error::Changed)?,
            (Some(frame), _) => frame,
            (None, _) => {
                let end = self.old.index().chunks().iter().rfind(|chunk| chunk.kind != ChunkKind::Torn);
                let at_end = (self.old.index().frames(), end.map_or(0, |chunk| chunk.stored.end));
                let (number, stored) = after.map_or(at_end, |frame| (frame.number, frame.stored.start));
                Frame { number, stored: stored..stored, text: offset..offset }
            }
        };
        self.enter(frame, offset)
    }

    pub fn add(&mut self, mut text: &[u8]) -> Result<()> {
        if self.in_first_row
            && let Some(newline) = memchr::memchr(b'\n', text)
        {
            let (first_row, rest) = text.split_at(newline + 1);
            self.out.add_text(first_row)?;
            self.end_frame()?;
            (self.in_first_row, self.gave_first_row) = (false, true);
            text = rest;
        }
        Ok(self.out.add_text(text)?)
    }

    /// Leaves out the old text from the current edit up to `offset`.
    pub fn drop_until(&mut self, offset: u64) -> Result<()> {
        while let Some(end) = self.open.as_ref().map(|frame| frame.text.end).filter(|&end| end < offset) {
            self.text_done = end;
            let next = self.old.frame_at(end)?.ok_or(Error::Changed)?;
            self.enter(next, end)?;
        }
        self.text_done = offset;
        Ok(())
    }

    pub fn finish(mut self) -> Result<Reframed> {
        let index = self.old.index().clone();
        let is_new_last = |frame: &Frame| frame.stored.is_empty() && frame.text.start == index.text_len();
        let appended = index.encoding == Encoding::Zstd && self.open.as_ref().is_some_and(is_new_last);
        let torn = index.chunks().last().filter(|chunk| chunk.kind == ChunkKind::Torn);
        let unwanted = torn.filter(|_| self.framing.cut_torn_tail);
        if let Some(torn) = unwanted.filter(|torn| !torn.text().is_empty()) {
            self.edit_at(torn.text().start)?;
        }
        self.close()?;
        match torn {
            Some(torn) if appended || self.extends_plain || self.stored_done > torn.stored.start => {
                self.outcome.cut_torn_tail = true
            }
            _ => self.copy_stored(unwanted.map_or(index.stored_len(), |torn| torn.stored.start))?,
        }
        self.out.finish()?;
        Ok(self.outcome)
    }

    /// Opens `frame` unless it or a later frame is already open, and keeps the old text up to `offset`.
    fn enter(&mut self, frame: Frame, offset: u64) -> Result<()> {
        let is_ahead = |open: &Frame| frame != *open && frame.stored.start >= open.stored.end;
        if self.open.as_ref().is_none_or(is_ahead) {
            self.close_before(Some(&frame))?;
            // Empty frames must not come before the frame of the first row, so they are skipped.
            if self.in_first_row && frame.text.start == 0 {
                self.stored_done = self.stored_done.max(frame.stored.start);
            }
            self.copy_stored(frame.stored.start)?;
            self.begin(frame);
        }
        self.keep_until(offset)
    }

    fn begin(&mut self, frame: Frame) {
        self.text_done = frame.text.start;
        self.gave_first_row = false;
        self.next_frame = frame.number + u64::from(!frame.stored.is_empty());
        self.open = Some(frame);
    }

    fn keep_until(&mut self, offset: u64) -> Result<()> {
        while self.text_done < offset {
            for (piece, range) in self.reader.share(self.text_done..offset.min(self.text_done + (1 << 20)))? {
                self.text_done += range.len() as u64;
                self.add(&piece[range])?;
            }
        }
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        self.close_before(None)?;
        if self.out.pending() > 0 {
            self.end_frame()?;
        }
        Ok(())
    }

    /// Finishes the open frame. If the first row is still incomplete, the following frames before `next` are merged
    /// into it.
    fn close_before(&mut self, next: Option<&Frame>) -> Result<()> {
        while let Some(frame) = self.open.take() {
            self.keep_until(frame.text.end)?;
            self.stored_done = frame.stored.end;
            if self.in_first_row {
                let following = self.old.frame(self.next_frame)?;
                let is_free = |frame: &Frame| next.is_none_or(|next| frame.number < next.number);
                match following.filter(is_free) {
                    Some(frame) if self.chunk_of(&frame).is_some_and(|chunk| chunk.damage().is_none()) => {
                        self.begin(frame)
                    }
                    Some(_) if self.out.pending() > 0 => self.end_frame()?,
                    _ => {}
                }
            } else if self.out.pending() > 0 || self.stays_when_empty(&frame) {
                self.end_frame()?;
            }
        }
        Ok(())
    }

    fn stays_when_empty(&self, frame: &Frame) -> bool {
        let was_trailing_junk = frame.stored.end == self.old.index().stored_len()
            && self.chunk_of(frame).is_some_and(|chunk| chunk.kind != ChunkKind::Frames);
        !frame.stored.is_empty() && !was_trailing_junk && !self.gave_first_row
    }

    fn end_frame(&mut self) -> Result<()> {
        self.outcome.frames_changed += 1;
        Ok(self.out.end_frame()?)
    }

    /// Copies the old stored bytes up to `end`.
    fn copy_stored(&mut self, end: u64) -> Result<()> {
        let old = self.old.clone();
        let chunks = old.index().chunks();
        let first = chunks.partition_point(|chunk| chunk.stored.end <= self.stored_done);
        let mut stored = FileSource::new(old.file(), end);
        for chunk in chunks[first..].iter().take_while(|chunk| chunk.stored.start < end) {
            let range: Range<u64> = chunk.stored.start.max(self.stored_done)..chunk.stored.end.min(end);
            if range.is_empty()
                || chunk.kind == ChunkKind::Skippable && self.drops_skippable(&mut stored, chunk)?
            {
                continue;
            }
            let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
            stored.feed(range.clone(), &mut |bytes| {
                hasher.update(bytes);
                Ok(self.out.add_stored(bytes)?)
            })?;
            // If only a part of the chunk is copied, the chunk was already verified when its frames were looked up.
            if range == chunk.stored && hasher.digest128() != chunk.hash {
                return Err(Error::Changed);
            }
            self.in_first_row = false;
        }
        self.stored_done = self.stored_done.max(end);
        Ok(())
    }

    /// Whether these skippable frames are to be left out. Some agents cannot read any, and the size hints of pzstd
    /// and the table of the seekable format would be wrong after an edit.
    fn drops_skippable(&self, stored: &mut FileSource, chunk: &Chunk) -> Result<bool> {
        let header = stored.at_least(chunk.stored.start, 8)?;
        Ok(self.framing.strict
            || header.starts_with(b"\x50\x2A\x4D\x18\x04\0\0\0")
            || header.starts_with(b"\x5E"))
    }

    fn chunk_of(&self, frame: &Frame) -> Option<&Chunk> {
        self.old.index().chunk_of_frame(frame.number).filter(|_| !frame.stored.is_empty())
    }
}
