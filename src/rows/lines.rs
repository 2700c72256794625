//! Visits each line of a log together with its scanned JSON.
//!
//! Scanning takes much of the time of a pass over a long log. So [`each_scanned_ahead`] scans batches of lines on
//! another thread, while the caller visits earlier lines. It gives the same lines as [`each`], and neither function
//! holds more than one long row at a time.

use std::ops::{ControlFlow, Range};

use crossbeam_channel::{Receiver, Sender};

use super::json::{Document, Scanner, SyntaxError, TapeSpan, Value};
use crate::frames::{Damage, Result, Rows, Source};

/// The size of a batch in bytes. A batch and its tape should fit in the processor's cache.
const BATCH: usize = 256 << 10;
const BATCHES: usize = 4;
/// This many lines are loaded into the processor's innermost cache at once. They should stay there until they are
/// visited.
const FETCHED_TOGETHER: usize = 16;

/// One line of a log, with the result of scanning it as JSON.
pub struct Line<'a> {
    /// The line's text, without the newline.
    pub bytes: &'a [u8],
    /// The line's number, counted from 1.
    pub number: u64,
    /// The damage that the line stands for, if the line is a damage marker.
    pub damage: Option<&'a Damage>,
    pub json: std::result::Result<Document<'a>, SyntaxError>,
}

impl Line<'_> {
    /// Returns the row, or `None` if the line is not JSON. A damage marker is never JSON.
    pub fn value(&self) -> Option<Value<'_>> {
        self.json.as_ref().ok().map(Document::root)
    }
}

pub type Visit<'a> = dyn FnMut(&Line) -> ControlFlow<()> + 'a;
/// A callback that sees each line before the visitor does. If the visitor stops the pass, it may have seen later lines.
pub type LineObserver<'a> = &'a mut (dyn FnMut(&Line) + Send);

/// Visits the lines in order, until they end or the visitor breaks.
pub fn each(rows: &mut Rows<impl Source>, visit: &mut Visit) -> Result<()> {
    let mut scanner = Scanner::default();
    while let Some(row) = rows.next_row()? {
        let line =
            Line { bytes: row.bytes, number: row.line, damage: row.damage, json: scanner.scan(row.bytes) };
        if visit(&line).is_break() {
            break;
        }
    }
    Ok(())
}

/// Does what [`each`] does, and also shows each line to `observe`.
pub fn each_observed(rows: &mut Rows<impl Source>, observe: LineObserver, visit: &mut Visit) -> Result<()> {
    each(rows, &mut |line| {
        observe(line);
        visit(line)
    })
}

/// Does what [`each_observed`] does, but scans and observes on another thread, if one can be started.
pub fn each_scanned_ahead(
    rows: &mut Rows<impl Source + Send>,
    observe: LineObserver,
    visit: &mut Visit,
) -> Result<()> {
    let threaded = std::thread::scope(|scope| {
        let (send_full, full) = crossbeam_channel::bounded(BATCHES);
        let (send_back, visited) = crossbeam_channel::bounded(BATCHES);
        let (rows, observe) = (&mut *rows, &mut *observe);
        let scan = move || scan_batches(rows, observe, &send_full, &visited);
        let scanning = std::thread::Builder::new().name("scan".into()).spawn_scoped(scope, scan).ok()?;
        let flow = full.into_iter().try_for_each(|batch: Batch| {
            batch.visit(visit)?;
            drop(send_back.send(batch));
            ControlFlow::Continue(())
        });
        drop(send_back);
        let scanned = scanning.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Some(if flow.is_break() { Ok(()) } else { scanned })
    });
    threaded.unwrap_or_else(|| each_observed(rows, observe, visit))
}

fn scan_batches(
    rows: &mut Rows<impl Source>,
    observe: LineObserver,
    full: &Sender<Batch>,
    visited: &Receiver<Batch>,
) -> Result<()> {
    let mut free: Vec<Batch> = std::iter::repeat_with(Batch::default).take(BATCHES).collect();
    let take_back = || visited.recv().ok().map(Batch::cleared);
    while let Some(mut batch) = free.pop().or_else(take_back) {
        let has_more = batch.fill(rows);
        batch.lines.iter().for_each(|line| observe(&batch.line(line)));
        let has_long_row = batch.text.len() > 4 * BATCH;
        if full.send(batch).is_err() || !has_more? {
            break;
        } else if has_long_row {
            free.extend(std::iter::from_fn(take_back).take(BATCHES - free.len()));
        }
    }
    Ok(())
}

#[derive(Default)]
struct Batch {
    text: Vec<u8>,
    scanner: Scanner,
    lines: Vec<ScannedLine>,
}

struct ScannedLine {
    bytes: Range<usize>,
    number: u64,
    damage: Option<Box<Damage>>,
    json: std::result::Result<TapeSpan, SyntaxError>,
}

impl Batch {
    /// Reads and scans lines until the batch is full. Returns false at the end of the log.
    fn fill(&mut self, rows: &mut Rows<impl Source>) -> Result<bool> {
        self.text.reserve_exact(2 * BATCH);
        while self.text.len() + self.lines.len() * size_of::<ScannedLine>() < BATCH && !self.scanner.is_full()
        {
            let start = self.text.len();
            let Some(row) = rows.append_row(&mut self.text)? else { return Ok(false) };
            let (number, damage) = (row.line, row.damage.cloned().map(Box::new));
            let json = self.scanner.add(row.bytes);
            self.lines.push(ScannedLine { bytes: start..self.text.len(), number, damage, json });
        }
        Ok(true)
    }

    fn visit(&self, visit: &mut Visit) -> ControlFlow<()> {
        self.lines.chunks(FETCHED_TOGETHER).try_for_each(|lines| {
            lines.iter().for_each(|line| _ = self.document(line).inspect(Document::fetch));
            lines.iter().try_for_each(|line| visit(&self.line(line)))
        })
    }

    fn line<'a>(&'a self, line: &'a ScannedLine) -> Line<'a> {
        let (bytes, json) = (&self.text[line.bytes.clone()], self.document(line));
        Line { bytes, number: line.number, damage: line.damage.as_deref(), json }
    }

    fn document(&self, line: &ScannedLine) -> std::result::Result<Document<'_>, SyntaxError> {
        line.json.map(|row| self.scanner.document(&self.text[line.bytes.clone()], row))
    }

    fn cleared(mut self) -> Self {
        self.text.clear();
        self.text.shrink_to(2 * BATCH);
        self.scanner.clear();
        self.lines.clear();
        self
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::frames::FileSource;

    /// Describes the first `most` lines of `text`, once as `each` gives them and once as `each_scanned_ahead` does.
    fn both_ways(text: &str, most: u64) -> [Vec<String>; 2] {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(text.as_bytes()).unwrap();
        [false, true].map(|is_ahead| {
            let (mut rows, mut seen) = (Rows::of(FileSource::whole(&file).unwrap()), Vec::new());
            let mut visit = |line: &Line| {
                let json = line.json.as_ref().map(|row| {
                    let items = row.root().get("items").items();
                    (row.lone_surrogate(), items.clone().count(), items.last().map(Value::span))
                });
                seen.push(format!("{} {:x} {json:?}", line.number, xxhash_rust::xxh3::xxh3_64(line.bytes)));
                if line.number == most { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            let mut observed = 0;
            let mut observe = |line: &Line| {
                observed += 1;
                assert_eq!(line.number, observed);
            };
            match is_ahead {
                true => each_scanned_ahead(&mut rows, &mut observe, &mut visit).unwrap(),
                false => each_observed(&mut rows, &mut observe, &mut visit).unwrap(),
            }
            assert!(observed >= seen.len() as u64);
            seen
        })
    }

    fn row_of(items: usize) -> String {
        format!("{{\"items\":[{}\"\\ud800\"]}}\n", "[1],".repeat(items))
    }

    #[test]
    fn scanning_ahead_gives_the_same_lines() {
        // The text has rows that fill a batch's tape, rows that overflow it, and lines that are not JSON, between
        // short rows.
        let odd = [row_of(20_000), row_of(300_000), row_of(300_000), "{\"items\":[1,\n".into(), "\n".into()];
        let text: String = odd.iter().map(|row| row_of(3).repeat(5000) + row).collect::<String>() + "[1]";
        let [serial, ahead] = both_ways(&text, u64::MAX);
        assert_eq!(serial.len(), 5 * 5001 + 1);
        assert_eq!(serial, ahead);
    }

    #[test]
    fn a_pass_that_stops_early_ends_there() {
        let text = row_of(3).repeat(30_000) + &row_of(300_000) + &row_of(3).repeat(30_000);
        for most in [1, 30_001, 30_002] {
            let [serial, ahead] = both_ways(&text, most);
            assert_eq!((serial.len() as u64, &serial), (most, &ahead));
        }
    }
}
