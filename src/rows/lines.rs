//! A pass over the lines of a log, each with its JSON. A long log is scanned on another thread, a batch ahead.
//!
//! Both ways give the same lines, and neither holds more than one long row at a time.

use std::ops::{ControlFlow, Range};

use crossbeam_channel::{Receiver, Sender};

use super::json::{Document, Scanner, SyntaxError, Taped, Value};
use crate::frames::{Damage, Result, Rows, Source};

/// Bytes of text. With its tape a batch should stay in the processor's cache.
const BATCH: usize = 256 << 10;
const BATCHES: usize = 4;

pub struct Line<'a> {
    /// Without the newline.
    pub bytes: &'a [u8],
    /// From 1.
    pub number: u64,
    /// Set if this line is a damage marker.
    pub damage: Option<&'a Damage>,
    pub json: std::result::Result<Document<'a>, SyntaxError>,
}

impl Line<'_> {
    /// `None` if it is no JSON, which a damage marker never is.
    pub fn value(&self) -> Option<Value<'_>> {
        self.json.as_ref().ok().map(Document::root)
    }
}

pub type Visit<'a> = dyn FnMut(&Line) -> ControlFlow<()> + 'a;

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

/// Like [`each`], which it falls back on if no thread can be had.
pub fn each_scanned_ahead(rows: &mut Rows<impl Source + Send>, visit: &mut Visit) -> Result<()> {
    let threaded = std::thread::scope(|scope| {
        let (send_full, full) = crossbeam_channel::bounded(BATCHES);
        let (send_back, visited) = crossbeam_channel::bounded(BATCHES);
        let rows = &mut *rows;
        let scan = move || scan_batches(rows, &send_full, &visited);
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
    threaded.unwrap_or_else(|| each(rows, visit))
}

fn scan_batches(rows: &mut Rows<impl Source>, full: &Sender<Batch>, visited: &Receiver<Batch>) -> Result<()> {
    let mut free: Vec<Batch> = std::iter::repeat_with(Batch::default).take(BATCHES).collect();
    let take_back = || visited.recv().ok().map(Batch::cleared);
    while let Some(mut batch) = free.pop().or_else(take_back) {
        let has_more = batch.fill(rows);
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
    lines: Vec<Scanned>,
}

struct Scanned {
    bytes: Range<usize>,
    number: u64,
    damage: Option<Box<Damage>>,
    json: std::result::Result<Taped, SyntaxError>,
}

impl Batch {
    /// False at the end of the log.
    fn fill(&mut self, rows: &mut Rows<impl Source>) -> Result<bool> {
        self.text.reserve_exact(2 * BATCH);
        while self.text.len() + self.lines.len() * size_of::<Scanned>() < BATCH && !self.scanner.is_full() {
            let start = self.text.len();
            let Some(row) = rows.append_row(&mut self.text)? else { return Ok(false) };
            let (number, damage) = (row.line, row.damage.cloned().map(Box::new));
            let json = self.scanner.add(row.bytes);
            self.lines.push(Scanned { bytes: start..self.text.len(), number, damage, json });
        }
        Ok(true)
    }

    fn visit(&self, visit: &mut Visit) -> ControlFlow<()> {
        self.lines.iter().try_for_each(|line| {
            let bytes = &self.text[line.bytes.clone()];
            let json = line.json.map(|row| self.scanner.document(bytes, row));
            visit(&Line { bytes, number: line.number, damage: line.damage.as_deref(), json })
        })
    }

    fn cleared(mut self) -> Self {
        self.text.clear();
        self.text.shrink_to(2 * BATCH);
        self.scanner.clear();
        self.lines.clear();
        self
    }
}
