//! Puts each row that is spread over several lines, as `jq .` prints it, back on one line.
//!
//! A row is joined by leaving out the white space between its tokens, whether or not it is valid JSON. The judge then
//! finds any fault in the joined row, and [`place_in`] tells where that is in the text that the user sees.
//!
//! A tool that prints rows anew also respells numbers and escapes, and may sort the keys. So a row whose value is
//! unchanged gets its stored bytes back.

use std::io::{BufWriter, Write};
use std::ops::Range;
use std::path::Path;

use super::align::{AlignStep, align};
use super::rewrite::{WRITE_BUFFER, whole_rows};
use super::tidy::LineSpan;
use crate::agents::Version;
use crate::frames::{FileSource, Limit, MAX_ROW, Result, Slice, Source};
use crate::rows::BOM;
use crate::rows::json::{Scanner, SyntaxError};
use crate::sys::{self, fs::File};

/// Says whether the text is plainly pretty-printed, so that trying it as it is would be wasted work. That is so if it
/// begins with a lone opening brace, and the `replaced` part of the log does not.
pub(super) fn starts_spread(text: &mut dyn Source, log: &Version, replaced: Range<u64>) -> Result<bool> {
    let has_lone_brace = |text: &mut dyn Source| {
        let start = text.to_vec(0..text.len().min(BOM.len() as u64 + 2))?;
        Result::Ok(matches!(start.strip_prefix(BOM).unwrap_or(&start), [b'{', b'\r' | b'\n', ..]))
    };
    Ok(has_lone_brace(text)?
        && !has_lone_brace(&mut Slice { text: &mut log.text.reader(), range: replaced })?)
}

pub fn has_spread_row(text: &mut dyn Source) -> Result<bool> {
    let mut offset = 0;
    while offset < text.len() {
        let line = LineSpan::at(text, offset)?;
        if SpreadRow::at(text, &line, |_, _| {})?.is_some() {
            return Ok(true);
        }
        offset = line.whole.end;
    }
    Ok(false)
}

/// Returns the text with each row on one line. `replaced` is the part of the log that the text stands for.
pub(super) fn unfold(
    text: &mut dyn Source,
    log: &Version,
    replaced: Range<u64>,
    spool_dir: &Path,
) -> Result<File> {
    let joined = with_rows_joined(text, spool_dir)?;
    spooled(spool_dir, |out| with_stored_spelling(&mut FileSource::whole(&joined)?, log, replaced, out))
}

/// Returns a temporary file that holds `text`, with each row on one line.
pub fn with_rows_joined(text: &mut dyn Source, spool_dir: &Path) -> Result<File> {
    spooled(spool_dir, |out| join_spread_rows(text, out))
}

/// Copies `text`, with each row on one line.
pub fn join_spread_rows(text: &mut dyn Source, out: &mut dyn Write) -> Result<()> {
    let mut offset = 0;
    while offset < text.len() {
        let line = LineSpan::at(text, offset)?;
        match SpreadRow::at(text, &line, |_, _| {})? {
            Some(SpreadRow { row, end, .. }) => {
                out.write_all(&row)?;
                out.write_all(b"\n")?;
                offset = end;
            }
            None => {
                offset = line.whole.end;
                copy(text, line.whole, out)?;
            }
        }
    }
    Ok(())
}

/// Copies `text`, and writes the stored row in the place of each row that has the same value.
fn with_stored_spelling(
    text: &mut dyn Source,
    log: &Version,
    replaced: Range<u64>,
    out: &mut dyn Write,
) -> Result<()> {
    let (mut stored, mut copied) = (log.text.reader(), 0);
    let (mut old_scanner, mut new_scanner) = (Scanner::default(), Scanner::default());
    let rows = whole_rows(&mut stored, replaced)?;
    align(&mut log.text.reader(), rows, text, &mut |step, text| {
        let AlignStep::Changed { old, new } = step else { return Ok(()) };
        let (old_row, new_row) = (stored.to_vec(old.row)?, text.to_vec(new.row.clone())?);
        if let (Ok(before), Ok(after)) = (old_scanner.scan(&old_row), new_scanner.scan(&new_row))
            && before.root().equals(after.root())
        {
            copy(text, copied..new.row.start, out)?;
            out.write_all(&old_row)?;
            copied = new.row.end;
        }
        Ok(())
    })?;
    let rest = copied..text.len();
    copy(text, rest, out)
}

/// Returns the line and column in `text` for a line and column of the unfolded text. All count from 1.
pub(super) fn place_in(text: &mut dyn Source, (line, column): (u64, u64)) -> Result<(u64, u64)> {
    let (mut offset, mut unfolded_line, mut written_line) = (0, 1, 1);
    while offset < text.len() {
        let (first, mut place) = (LineSpan::at(text, offset)?, (0, column));
        let spread = SpreadRow::at(text, &first, |joined_column, written| {
            if joined_column <= column {
                place = written;
            }
        })?;
        if unfolded_line == line {
            return Ok(spread.map_or((written_line, column), |_| (written_line + place.0, place.1)));
        }
        let (end, lines) = spread.map_or((first.whole.end, 1), |row| (row.end, row.lines));
        (offset, unfolded_line, written_line) = (end, unfolded_line + 1, written_line + lines);
    }
    Ok((written_line + line - unfolded_line, column))
}

/// A row that takes several lines.
#[derive(Default)]
pub(super) struct SpreadRow {
    /// This is the row on one line.
    pub row: Vec<u8>,
    /// This is the offset after its last line.
    pub end: u64,
    lines: u64,
    /// This many of its brackets are open.
    depth: i64,
}

impl SpreadRow {
    /// Joins the row that starts in the line `first`. Returns `None` if no row starts there and goes on.
    ///
    /// `visit` is given the column of each byte of the joined row, and where that byte was written: how many lines
    /// below the first, and in which column.
    pub fn at(
        text: &mut dyn Source,
        first: &LineSpan,
        mut visit: impl FnMut(u64, (u64, u64)),
    ) -> Result<Option<Self>> {
        if !may_go_on(text, first)? {
            return Ok(None);
        }
        let indent = |line: &LineSpan| line.row.start - line.whole.start;
        // A byte order mark is no indentation.
        let own_indent = if text.bytes_at(first.whole.start)?.starts_with(BOM) { 0 } else { indent(first) };
        let (mut spread, mut line) = (Self::default(), first.clone());
        loop {
            let bytes = text.to_vec(line.row.clone())?;
            let is_outermost = !line.is_blank() && indent(&line) <= own_indent;
            if spread.lines > 0 && is_outermost && spread.is_ended_by(&bytes) {
                break;
            }
            spread.add(&bytes, indent(&line), &mut visit);
            if spread.row.len() as u64 > MAX_ROW {
                return Err(Limit::Row.into());
            }
            spread.end = line.whole.end;
            if is_outermost && spread.is_closed() || spread.end == text.len() {
                break;
            }
            line = LineSpan::at(text, spread.end)?;
        }
        Ok((spread.lines > 1).then_some(spread))
    }

    pub fn is_closed(&self) -> bool {
        self.depth <= 0
    }

    /// Says whether a line that is not indented is the next row or a damage marker, although this row is unfinished.
    fn is_ended_by(&self, line: &[u8]) -> bool {
        let awaits_value = matches!(self.row.last(), Some(b'[' | b',' | b':'));
        line.starts_with(b"#") || line.starts_with(b"{") && (line.ends_with(b"}") || !awaits_value)
    }

    /// Adds a line without the white space between its tokens.
    fn add(&mut self, line: &[u8], indent: u64, visit: &mut impl FnMut(u64, (u64, u64))) {
        let is_word = |byte: &u8| !b"{}[],:\"".contains(byte);
        let (mut is_in_string, mut is_escaped, mut follows_space) = (false, false, true);
        let mut push = |row: &mut Vec<u8>, byte, column| {
            row.push(byte);
            visit(row.len() as u64, (self.lines, column));
        };
        for (column, &byte) in (indent + 1..).zip(line) {
            match byte {
                _ if is_escaped => is_escaped = false,
                b'"' => is_in_string = !is_in_string,
                _ if is_in_string => is_escaped = byte == b'\\',
                b' ' | b'\t' => {
                    follows_space = true;
                    continue;
                }
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth -= 1,
                // Two numbers or words are a mistake, which must not turn into one valid token.
                _ if follows_space && is_word(&byte) && self.row.last().is_some_and(is_word) => {
                    push(&mut self.row, b' ', column);
                }
                _ => {}
            }
            follows_space = false;
            push(&mut self.row, byte, column);
        }
        // No string may go on in the next line. The judge finds this control character, and names the place.
        if is_in_string {
            push(&mut self.row, b'\t', indent + line.len() as u64 + 1);
        }
        self.lines += 1;
    }
}

/// Says whether this line is the start of an object, and is sound as far as it goes.
fn may_go_on(text: &mut dyn Source, line: &LineSpan) -> Result<bool> {
    let starts_object = |text: &mut dyn Source, at| Result::Ok(text.bytes_at(at)?.starts_with(b"{"));
    if line.is_blank() || !starts_object(text, line.row.start)? || line.whole.end == text.len() {
        return Ok(false);
    }
    // In a compact text this is the answer for every line, which then need not be parsed.
    if text.bytes_at(line.row.end - 1)?.starts_with(b"}") && starts_object(text, line.whole.end)? {
        return Ok(false);
    }
    let row = text.to_vec(line.row.clone())?;
    Ok(Scanner::default().scan(&row).is_err_and(|error| error == SyntaxError::Unexpected(row.len())))
}

fn copy(text: &mut dyn Source, range: Range<u64>, out: &mut dyn Write) -> Result<()> {
    text.feed(range, &mut |bytes| Ok(out.write_all(bytes)?))
}

fn spooled(folder: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<File> {
    let file = sys::temporary_file(folder)?;
    let mut out = BufWriter::with_capacity(WRITE_BUFFER, &file);
    write(&mut out)?;
    out.flush()?;
    drop(out);
    Ok(file)
}
