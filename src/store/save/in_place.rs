//! Aligns a new text with a log in which no row may move, because its agent refers to rows by their byte offsets.
//!
//! Every old line keeps its length: a shorter row is padded with spaces, and a deleted row is blanked. Rows are
//! paired by their numbers, so that no row ends up in the place of another. A new row goes at the end, or back into a
//! blank line of exactly its length.

use std::ops::Range;

use super::align::{AlignStep, StepSink, common_start};
use super::tidy::LineSpan;
use crate::agents::{FixedOffsets, Rule, Version};
use crate::error::Error;
use crate::error_code::ErrorCode;
use crate::frames::{MARKER, Result, Source, TextReader};
use crate::printable::count;

/// A row's number lies within this many bytes of its start.
const START: u64 = 256;
/// A blank line shorter than this was added by an editor, and is not a row that was blanked.
const SHORTEST_ROW: u64 = 32;

/// One alignment that keeps the offset of every row.
pub(super) struct InPlaceAligner<'a, 'b> {
    log: &'a Version,
    fixed: &'a FixedOffsets,
    old: TextReader,
    /// This range of the old text has not been aligned yet.
    left: Range<u64>,
    new: &'a mut dyn Source,
    new_offset: u64,
    /// This is the number of the line that starts at `new_offset`.
    line: u64,
    sink: &'a mut StepSink<'b>,
    drops_last_row: bool,
}

impl<'a, 'b> InPlaceAligner<'a, 'b> {
    /// Prepares to align all of `new` with the whole lines that `range` covers in `log`.
    pub fn new(
        log: &'a Version,
        fixed: &'a FixedOffsets,
        range: Range<u64>,
        new: &'a mut dyn Source,
        sink: &'a mut StepSink<'b>,
    ) -> Self {
        Self {
            log,
            fixed,
            old: log.text.reader(),
            left: range,
            new,
            new_offset: 0,
            line: 1,
            sink,
            drops_last_row: false,
        }
    }

    /// Sends every step to the sink. Returns the refusal if the text does not fit.
    pub fn run(mut self, allow_drop: bool) -> Result<Option<Error>> {
        loop {
            self.keep_equal_lines()?;
            if self.new_offset == self.new.len() {
                break;
            }
            let new = LineSpan::at(self.new, self.new_offset)?;
            if new.is_blank()
                && self.left.start == self.old.len()
                && len(&new.padded(self.new)?) >= SHORTEST_ROW
            {
                self.append(&new)?;
            } else if new.is_blank() {
                self.emit(AlignStep::Blank)?;
            } else if let Some(refusal) = self.place(&new)? {
                return Ok(Some(refusal));
            }
            (self.new_offset, self.line) = (new.whole.end, self.line + 1);
        }
        self.delete_until(self.left.end)?;
        Ok((self.drops_last_row && !allow_drop).then(|| {
            let message = "the log would lose its last row. That happens when a program is killed while \
             it saves, an editor has an outdated text, or an old backup is restored";
            Error::invalid(&self.log.path, (self.line - 1).max(1), Rule::EventsDropped, message)
                .with_hint("if you mean it, use --allow-drop with `sed -i`, `mv` or `sessionfs edit`")
        }))
    }

    fn keep_equal_lines(&mut self) -> Result<()> {
        let most = (self.left.end - self.left.start).min(self.new.len() - self.new_offset);
        let common = common_start(&mut self.old, self.left.start, self.new, self.new_offset, most)?;
        self.left.start += common.in_lines;
        self.new_offset += common.in_lines;
        self.line += common.lines;
        if common.lines > 0 { self.emit(AlignStep::Kept(common.lines)) } else { Ok(()) }
    }

    /// Puts a row of the new text in its place. Returns the refusal if there is no room for it.
    fn place(&mut self, new: &LineSpan) -> Result<Option<Error>> {
        let Some(old) = self.old_line_for(new)? else {
            if self.left.end < self.old.len() || self.next_row(self.left.start..self.left.end)?.is_some() {
                let hint = "keep the rows in their order and with their numbers, and add new ones at the end";
                return Ok(Some(self.refusal("there is no room for this row").with_hint(hint)));
            }
            self.delete_until(self.left.end)?;
            return self.append(new).map(|()| None);
        };
        self.delete_until(old.whole.start)?;
        self.left.start = old.whole.end;
        let excess = (len(&new.row) + 1).saturating_sub(len(&old.whole));
        if self.is_equal(&old, new)? {
            self.emit(AlignStep::Kept(1))?;
        } else if excess == 0 {
            let row = self.new.to_vec(new.row.clone())?;
            self.emit(AlignStep::Padded { old, row, is_written: true })?;
        } else if old.whole.end == self.old.len() && number_of(self.fixed, &mut self.old, &old)?.is_none() {
            // A last row that lacks its number may grow. No offset depends on its end, and it needs room for a
            // number.
            self.emit(AlignStep::Changed { old, new: new.clone() })?;
        } else {
            let excess = count(excess, "byte");
            let hint = format!("shorten the row by {excess}, and write it as compact JSON");
            return Ok(Some(
                self.refusal(&format!("this row is {excess} longer than the one it replaces"))
                    .with_hint(hint),
            ));
        }
        Ok(None)
    }

    /// Appends a row with its padding, because the text may be a later copy of this log that has offsets of its own.
    fn append(&mut self, new: &LineSpan) -> Result<()> {
        let new = LineSpan { row: new.padded(self.new)?, ..new.clone() };
        self.emit(AlignStep::Inserted { at: self.left.end, new })
    }

    /// Returns the old line whose place `new` takes. Any unaligned rows before that line have been deleted.
    fn old_line_for(&mut self, new: &LineSpan) -> Result<Option<LineSpan>> {
        let number = number_of(self.fixed, self.new, new)?;
        if let Some(first) = self.next_row(self.left.clone())? {
            let first_number = number_of(self.fixed, &mut self.old, &first)?;
            // Rows that lack their numbers, or repeat them, are paired by their text and their position.
            if let Some(second) = self.next_row(first.whole.end..self.left.end)?
                && !self.is_equal(&first, new)?
                && (self.is_equal(&second, new)?
                    || first_number.is_none()
                        && number.is_some()
                        && number == number_of(self.fixed, &mut self.old, &second)?)
            {
                return Ok(Some(second));
            } else if number.is_none() || first_number.is_none() {
                return Ok(Some(first));
            }
        }
        // A row that an earlier save deleted goes back into a blank line, where its number fits between its
        // neighbours.
        let (mut from, mut blank) = (self.left.start, None);
        while from < self.left.end || blank.is_some() && from < self.old.len() {
            let (old, is_inside) = (LineSpan::at(&mut self.old, from)?, from < self.left.end);
            from = old.whole.end;
            if old.is_blank() {
                let fits = len(&old.whole) == len(&new.row) + 1 || len(&old.whole) == len(&new.whole);
                blank = blank.or((fits && is_inside).then_some(old));
                continue;
            }
            let found = number_of(self.fixed, &mut self.old, &old)?;
            if found == number && is_inside {
                return Ok(Some(old));
            } else if let Some(blank) = blank.take().filter(|_| found > number) {
                return Ok(Some(blank));
            }
        }
        Ok(None)
    }

    /// Blanks the old rows before `end`. The last row of the log is replaced with the agent's filler, if that fits.
    fn delete_until(&mut self, end: u64) -> Result<()> {
        while self.left.start < end {
            let old = LineSpan::at(&mut self.old, self.left.start)?;
            self.left.start = old.whole.end;
            let step = if old.is_blank() {
                AlignStep::KeptBlank
            } else if self.is_marker(&old)? && !self.is_stored(&old) {
                AlignStep::Deleted { old, at: self.new_offset }
            } else if self.is_marker(&old)? || self.has_row_from(old.whole.end)? {
                AlignStep::Padded { old, row: Vec::new(), is_written: false }
            } else {
                self.drops_last_row = true;
                let filler = (self.fixed.filler)(&self.old.to_vec(old.row.clone())?);
                let row = filler.filter(|row| (row.len() as u64) < len(&old.whole)).unwrap_or_default();
                AlignStep::Padded { old, row, is_written: false }
            };
            self.emit(step)?;
        }
        Ok(())
    }

    fn is_marker(&mut self, old: &LineSpan) -> Result<bool> {
        Ok(start_of(&mut self.old, old)?.starts_with(MARKER.as_bytes()))
    }

    /// Returns whether a damage marker is part of the stored text, as in a log that was restored from a backup. A
    /// marker that only stands for damaged bytes is not stored, so deleting it leaves no gap.
    fn is_stored(&self, marker: &LineSpan) -> bool {
        self.log.text.index().damaged().all(|chunk| chunk.marker() != Some(marker.whole.clone()))
    }

    /// Returns whether the old text has a row at or after `offset`. A damage marker does not count as a row.
    fn has_row_from(&mut self, mut offset: u64) -> Result<bool> {
        while let Some(line) = self.next_row(offset..self.old.len())? {
            if !self.is_marker(&line)? {
                return Ok(true);
            }
            offset = line.whole.end;
        }
        Ok(false)
    }

    /// Returns the first line of the old text within `range` that is not blank.
    fn next_row(&mut self, mut range: Range<u64>) -> Result<Option<LineSpan>> {
        while !range.is_empty() {
            let line = LineSpan::at(&mut self.old, range.start)?;
            if !line.is_blank() {
                return Ok(Some(line));
            }
            range.start = line.whole.end;
        }
        Ok(None)
    }

    fn is_equal(&mut self, old: &LineSpan, new: &LineSpan) -> Result<bool> {
        let length = len(&old.row);
        // An old row behind a byte order mark counts as different, so that the mark is removed.
        Ok(length == len(&new.row)
            && (old.row.start == old.whole.start
                || self.old.bytes_at(old.whole.start)?.first() != Some(&0xEF))
            && common_start(&mut self.old, old.row.start, self.new, new.row.start, length)?.bytes == length)
    }

    fn refusal(&self, what: &str) -> Error {
        let message = format!("{what}, and no row may move: {}", self.fixed.reason);
        Error::invalid(&self.log.path, self.line, ErrorCode::Offsets, message)
    }

    fn emit(&mut self, step: AlignStep) -> Result<()> {
        (self.sink)(step, self.new)
    }
}

fn len(range: &Range<u64>) -> u64 {
    range.end - range.start
}

fn start_of(text: &mut dyn Source, line: &LineSpan) -> Result<Vec<u8>> {
    text.to_vec(line.row.start..line.row.end.min(line.row.start + START))
}

fn number_of(fixed: &FixedOffsets, text: &mut dyn Source, line: &LineSpan) -> Result<Option<u64>> {
    Ok((fixed.number)(&start_of(text, line)?))
}
