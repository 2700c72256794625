//! Aligns a new text with a log in which no row may move.
//!
//! - Every old line keeps its length: a shorter row is padded with spaces, and a deleted one is blanked.
//! - Rows are paired by their numbers, so a row never ends up in the place of another.
//! - New rows go at the end, or back into a blank line of exactly their length.

use std::ops::Range;

use super::align::{Sink, Step, common_start};
use super::tidy::Line;
use crate::agents::{FixedOffsets, Rule, Version};
use crate::error::Error;
use crate::frames::{MARKER, Reader, Result, Source};
use crate::printable::count;

/// A row's number is within this many bytes of its start.
const START: u64 = 256;
/// A line of fewer spaces is an editor's, and no row that was blanked.
const SHORTEST_ROW: u64 = 32;

pub(super) struct Aligner<'a, 'b> {
    log: &'a Version,
    fixed: &'a FixedOffsets,
    old: Reader,
    /// What is not yet aligned of it.
    left: Range<u64>,
    new: &'a mut dyn Source,
    new_offset: u64,
    /// The line of the new text at that offset.
    line: u64,
    sink: &'a mut Sink<'b>,
    drops_last_row: bool,
}

impl<'a, 'b> Aligner<'a, 'b> {
    /// For all of `new`, and the whole lines that `range` covers in `log`.
    pub fn new(
        log: &'a Version,
        fixed: &'a FixedOffsets,
        range: Range<u64>,
        new: &'a mut dyn Source,
        sink: &'a mut Sink<'b>,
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

    /// Returns the refusal, if the text does not fit.
    pub fn run(mut self, allow_drop: bool) -> Result<Option<Error>> {
        loop {
            self.keep_equal_lines()?;
            if self.new_offset == self.new.len() {
                break;
            }
            let new = Line::at(self.new, self.new_offset)?;
            if new.is_blank()
                && self.left.start == self.old.len()
                && len(&new.padded(self.new)?) >= SHORTEST_ROW
            {
                self.append(&new)?;
            } else if new.is_blank() {
                self.emit(Step::Blank)?;
            } else if let Some(refusal) = self.place(&new)? {
                return Ok(Some(refusal));
            }
            (self.new_offset, self.line) = (new.whole.end, self.line + 1);
        }
        self.delete_until(self.left.end)?;
        Ok((self.drops_last_row && !allow_drop).then(|| {
            let message = "the log would lose its last row. A killed writer, a stale buffer and an old backup all look like this";
            Error::invalid(&self.log.path, (self.line - 1).max(1), Rule::EventsDropped.name(), message)
                .with_hint("if you mean it, use --allow-drop with `sed -i`, `mv` or `sessionfs edit`")
        }))
    }

    fn keep_equal_lines(&mut self) -> Result<()> {
        let most = (self.left.end - self.left.start).min(self.new.len() - self.new_offset);
        let common = common_start(&mut self.old, self.left.start, self.new, self.new_offset, most)?;
        self.left.start += common.in_lines;
        self.new_offset += common.in_lines;
        self.line += common.lines;
        if common.lines > 0 { self.emit(Step::Kept(common.lines)) } else { Ok(()) }
    }

    fn place(&mut self, new: &Line) -> Result<Option<Error>> {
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
            self.emit(Step::Kept(1))?;
        } else if excess == 0 {
            let row = self.new.to_vec(new.row.clone())?;
            self.emit(Step::Padded { old, row, is_written: true })?;
        } else if old.whole.end == self.old.len() && number_of(self.fixed, &mut self.old, &old)?.is_none() {
            // Nothing counts on the end of a last row that lacks its number, and it needs room for one.
            self.emit(Step::Changed { old, new: new.clone() })?;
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

    /// With its padding: the text may be a later copy of this log, with offsets of its own.
    fn append(&mut self, new: &Line) -> Result<()> {
        let new = Line { row: new.padded(self.new)?, ..new.clone() };
        self.emit(Step::Inserted { at: self.left.end, new })
    }

    /// The old line that `new` takes the place of. The rows before it were deleted.
    fn old_line_for(&mut self, new: &Line) -> Result<Option<Line>> {
        let number = number_of(self.fixed, self.new, new)?;
        if let Some(first) = self.next_row(self.left.clone())? {
            let first_number = number_of(self.fixed, &mut self.old, &first)?;
            // Rows that lack their numbers, or repeat them, go by their text and their position.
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
        // A row that was deleted earlier goes back between the rows that its number lies between.
        let (mut from, mut blank) = (self.left.start, None);
        while from < self.left.end || blank.is_some() && from < self.old.len() {
            let (old, is_inside) = (Line::at(&mut self.old, from)?, from < self.left.end);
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

    fn delete_until(&mut self, end: u64) -> Result<()> {
        while self.left.start < end {
            let old = Line::at(&mut self.old, self.left.start)?;
            self.left.start = old.whole.end;
            let step = if old.is_blank() {
                Step::KeptBlank
            } else if self.is_marker(&old)? && !self.is_stored(&old) {
                Step::Deleted { old }
            } else if self.is_marker(&old)? || self.has_row_from(old.whole.end)? {
                Step::Padded { old, row: Vec::new(), is_written: false }
            } else {
                self.drops_last_row = true;
                let filler = (self.fixed.filler)(&self.old.to_vec(old.row.clone())?);
                let row = filler.filter(|row| (row.len() as u64) < len(&old.whole)).unwrap_or_default();
                Step::Padded { old, row, is_written: false }
            };
            self.emit(step)?;
        }
        Ok(())
    }

    fn is_marker(&mut self, old: &Line) -> Result<bool> {
        Ok(start_of(&mut self.old, old)?.starts_with(MARKER.as_bytes()))
    }

    /// The marker of damaged bytes is no part of the stored text, so it leaves no gap. That of a restored log is.
    fn is_stored(&self, marker: &Line) -> bool {
        self.log.text.index().damaged().all(|chunk| chunk.marker() != Some(marker.whole.clone()))
    }

    /// Whether the old text has a row at or after `offset`. A marker is none.
    fn has_row_from(&mut self, mut offset: u64) -> Result<bool> {
        while let Some(line) = self.next_row(offset..self.old.len())? {
            if !self.is_marker(&line)? {
                return Ok(true);
            }
            offset = line.whole.end;
        }
        Ok(false)
    }

    /// The first line of the old text within `range` that is not blank.
    fn next_row(&mut self, mut range: Range<u64>) -> Result<Option<Line>> {
        while !range.is_empty() {
            let line = Line::at(&mut self.old, range.start)?;
            if !line.is_blank() {
                return Ok(Some(line));
            }
            range.start = line.whole.end;
        }
        Ok(None)
    }

    fn is_equal(&mut self, old: &Line, new: &Line) -> Result<bool> {
        let length = len(&old.row);
        // A row behind a byte order mark is not yet the row.
        Ok(length == len(&new.row)
            && (old.row.start == old.whole.start
                || self.old.bytes_at(old.whole.start)?.first() != Some(&0xEF))
            && common_start(&mut self.old, old.row.start, self.new, new.row.start, length)?.bytes == length)
    }

    fn refusal(&self, what: &str) -> Error {
        let message = format!("{what}, and no row may move: {}", self.fixed.reason);
        Error::invalid(&self.log.path, self.line, "offsets", message)
    }

    fn emit(&mut self, step: Step) -> Result<()> {
        (self.sink)(step, self.new)
    }
}

fn len(range: &Range<u64>) -> u64 {
    range.end - range.start
}

fn start_of(text: &mut dyn Source, line: &Line) -> Result<Vec<u8>> {
    text.to_vec(line.row.start..line.row.end.min(line.row.start + START))
}

fn number_of(fixed: &FixedOffsets, text: &mut dyn Source, line: &Line) -> Result<Option<u64>> {
    Ok((fixed.number)(&start_of(text, line)?))
}
