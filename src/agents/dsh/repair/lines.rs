//! The first pass of a repair, which turns the lines of a log into a header and rows that are JSON objects.
//!
//! Editors and crashes break the rule of one row per line, and every later pass relies on that rule. This pass keeps
//! the rows that were salvaged from damage, splits rows that share a line, and joins a row that is spread over
//! several lines. Whatever still does not parse goes into a carrier row.

use std::io;

use memchr::memmem;
use serde::de::IgnoredAny;

use super::changes::{RepairRecord, line_carrier};
use crate::agents::dsh::model::Event;
use crate::frames::Damage;
use crate::rows::BOM;
use crate::rows::json::{Scanner, Value};
use crate::rows::spool::{Spool, SpoolWriter};

/// A row with raw line breaks in its strings is joined only if it has at most this many lines.
const MOST_BROKEN_LINES: usize = 32;
/// At most this many places in a broken line are tried as the start of a whole row.
const MOST_STARTS: usize = 32;
const LONGEST_PRETTY_ROW: usize = 64 << 20;

/// A log that has been split into its header and its rows.
pub struct SplitLog {
    pub header: Option<Vec<u8>>,
    pub rows: Spool,
    /// This counts the rows that came from the log, and leaves out the carriers that this pass added.
    pub readable: u64,
    pub first_time: Option<i64>,
}

/// A parser that takes a log line by line and builds a [`SplitLog`].
pub struct RowSplitter<'a, 'b> {
    out: SpoolWriter,
    changes: &'a mut RepairRecord<'b>,
    scanner: Scanner,
    /// These lines are not rows on their own, but may yet turn out to be parts of one row.
    held: Vec<Vec<u8>>,
    held_bytes: usize,
    header: Option<Vec<u8>>,
    readable: u64,
    first_time: Option<i64>,
    last_time: i64,
}

impl<'a, 'b> RowSplitter<'a, 'b> {
    pub fn new(out: SpoolWriter, changes: &'a mut RepairRecord<'b>) -> Self {
        let (scanner, held) = Default::default();
        Self {
            out,
            changes,
            scanner,
            held,
            held_bytes: 0,
            header: None,
            readable: 0,
            first_time: None,
            last_time: 0,
        }
    }

    pub fn damage(&mut self, damage: &Damage) {
        self.release();
        self.changes.notes.damage(damage);
    }

    pub fn torn_tail(&mut self) {
        self.changes.lost("the end of the file, which was never written in full");
    }

    /// Takes a line that is known to be a row, after `correct` has rewritten it.
    pub fn corrected(&mut self, line: &[u8], correct: impl FnOnce(Value<'_>, &mut RepairRecord) -> Vec<u8>) {
        let corrected = self.scanner.scan(line).map(|document| correct(document.root(), self.changes));
        self.line(corrected.as_deref().unwrap_or(line));
    }

    /// Takes the next line of the log.
    pub fn line(&mut self, line: &[u8]) {
        let row = trimmed(line);
        let is_in_pretty_row = self.held.first().is_some_and(|first| first == b"{");
        if is_in_pretty_row && !line.starts_with(b"{") && self.held_bytes < LONGEST_PRETTY_ROW {
            self.hold(row);
            if line.starts_with(b"}") {
                self.join(b"");
                self.release();
            }
        } else if row.is_empty() && self.held.is_empty() {
            self.changes.mended("removed a blank line");
        } else if self.is_row(row) {
            self.release();
            if row.len() < line.len() {
                self.changes.mended("removed stray bytes around a row");
            }
            self.row(row);
        } else {
            if row == b"{" || row.starts_with(br#"{"type":""#) || self.held.len() >= MOST_BROKEN_LINES {
                self.release();
            }
            self.hold(if row == b"{" { row } else { line });
            if self.held.len() > 1 && row.ends_with(b"}") && !self.join(b"") {
                self.join(br"\n");
            }
        }
    }

    pub fn finish(mut self) -> io::Result<SplitLog> {
        self.release();
        let Self { header, readable, first_time, .. } = self;
        Ok(SplitLog { header, rows: self.out.finish()?, readable, first_time })
    }

    fn is_row(&mut self, text: &[u8]) -> bool {
        text.starts_with(b"{") && self.scanner.scan(text).is_ok()
    }

    /// Takes a JSON object, which is either a header or an event. Text that does not parse is ignored.
    fn row(&mut self, text: &[u8]) {
        let Ok(document) = self.scanner.scan(text) else { return };
        let row = document.root();
        let has = |key| row.get(key).exists();
        let is_header = !has("seq") && (row.get("type").is("session") || has("version") && has("createdAt"));
        match &self.header {
            None if is_header => {
                if self.readable > 0 {
                    self.changes.mended("moved the header to the first line");
                }
                self.header = Some(text.to_vec());
            }
            Some(header) if header == text => self.changes.mended("removed a copy of the header"),
            Some(_) if is_header => {
                self.changes.mended("set a second header aside, at a place in the log that DSH ignores");
                self.changes.keep_line(text);
            }
            _ => {
                let time = Event::of_any_format(row).time();
                (self.first_time, self.last_time) =
                    (self.first_time.or(time), time.unwrap_or(self.last_time));
                self.readable += 1;
                self.out.push(text);
            }
        }
    }

    fn hold(&mut self, line: &[u8]) {
        self.held_bytes += line.len() + size_of::<Vec<u8>>();
        self.held.push(line.to_vec());
    }

    /// Joins the held lines with `glue` between them. If the result is one row, takes it and returns true.
    fn join(&mut self, glue: &[u8]) -> bool {
        let joined = self.held.join(glue);
        let is_row = self.is_row(trimmed(&joined));
        if is_row {
            (self.held, self.held_bytes) = (Vec::new(), 0);
            self.changes.mended("joined a row that was spread over several lines");
            self.row(trimmed(&joined));
        }
        is_row
    }

    /// Gives up on joining the held lines, and treats each as a broken line.
    fn release(&mut self) {
        self.held_bytes = 0;
        for line in std::mem::take(&mut self.held) {
            self.broken(trimmed(&line));
        }
    }

    /// Takes whole rows from the start and the end of a broken line, and carries the text that is left between them.
    fn broken(&mut self, mut line: &[u8]) {
        while let Some((row, rest)) = leading_value(line).filter(|(row, _)| self.is_event(row)) {
            self.changes.mended("gave a row a line of its own");
            self.row(row);
            line = trimmed(rest.strip_prefix(b",").unwrap_or(rest));
        }
        let mut starts =
            memmem::find_iter(line, br#"{"type":""#).filter(|&start| has_seq_early(&line[start..]));
        let start = starts.by_ref().take(MOST_STARTS).find(|&start| self.is_event(&line[start..]));
        let (torn, whole) = line.split_at(start.unwrap_or(line.len()));
        if !torn.is_empty() {
            self.changes.mended("set a line that is not JSON aside, at a place in the log that DSH ignores");
            self.out.push(&line_carrier(torn, self.last_time));
        }
        self.row(whole);
    }

    fn is_event(&mut self, text: &[u8]) -> bool {
        self.scanner.scan(text).is_ok_and(|document| {
            let row = document.root();
            row.get("type").is("session")
                || Event::of_any_format(row).time().is_some() && row.get("data").exists()
        })
    }
}

/// Returns whether a `seq` member comes soon. That tells the start of a row from the start of a content block, which
/// also begins with `{"type":"`.
fn has_seq_early(text: &[u8]) -> bool {
    memmem::find(&text[..text.len().min(100)], br#","seq"#).is_some()
}

/// Splits `text` into its first JSON value and the rest.
fn leading_value(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    text.split_at_checked(values.byte_offset())
}

/// Strips what editors and power cuts leave around a row: a byte order mark, white space and zero bytes.
fn trimmed(line: &[u8]) -> &[u8] {
    let line = line.strip_prefix(BOM).unwrap_or(line);
    let is_text = |byte: &u8| *byte != 0 && !byte.is_ascii_whitespace();
    line.iter()
        .position(is_text)
        .zip(line.iter().rposition(is_text))
        .map_or(&[], |(first, last)| &line[first..=last])
}
