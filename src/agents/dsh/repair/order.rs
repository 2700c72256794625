//! Decides which rows stay, and in which order, when the seqs of a log do not count up by one.
//!
//! The log is cut into *runs* of rows whose seqs follow each other. Each break between runs gets the first of these
//! explanations that fits:
//!
//! - The rows are exact copies of earlier ones, and are removed.
//! - The rows are misplaced, and are moved to where their seqs belong.
//! - The rows are misnumbered, and get the seqs that their neighbours leave free.
//! - The rows are stale, which means that other rows have taken their seqs. They go into carrier rows.
//! - The rows are a second branch of the conversation, and stay as they are.
//!
//! This pass does not close gaps or renumber the log; `structure` does that. Afterwards, each row has the seq by
//! which later rows refer to it.

use std::collections::BTreeSet;
use std::io;
use std::ops::Range;

use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::changes::{RepairRecord, a_row};
use crate::agents::dsh::model::Event;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::stream::packed_pieces;
use crate::rows::json::{Scanner, Value};
use crate::rows::splice::{Splice, array};
use crate::rows::spool::{Spool, SpoolWriter, scan};

/// At most this many rows are remembered, to bound memory. A copy of an older row is taken for a second branch.
const REMEMBERED_ROWS: usize = 3_000_000;

/// Removes each row that repeats an earlier one byte for byte.
pub fn without_copies(rows: &Spool, mut out: SpoolWriter, changes: &mut RepairRecord) -> io::Result<Spool> {
    let (mut seen, mut reader) = (FxHashSet::default(), rows.reader()?);
    while let Some(row) = reader.next_row()? {
        if seen.len() >= REMEMBERED_ROWS {
            seen.clear();
        }
        match seen.insert(xxh3_64(row)) {
            true => out.push(row),
            false => changes.mended("removed an exact copy of a row"),
        }
    }
    out.finish()
}

/// The kinds of row that a second writer or a repeated write adds without adding any conversation. A `Closer` ends a
/// step, a turn or a call, as DSH does when it resumes a session. A `Chunk` is a piece of a streamed reply.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Filler {
    None,
    Closer,
    Chunk,
}

fn filler(event: &Event<'_>) -> Filler {
    match event.kind {
        EventKind::EndSeed if !event.data.get("inherited").exists() => Filler::Closer,
        EventKind::TurnEnd if event.data.get("reason").get("kind").is("interrupted") => Filler::Closer,
        EventKind::ToolResult if event.is_placeholder_result() => Filler::Closer,
        EventKind::StepEnd => Filler::Closer,
        EventKind::Packed | EventKind::AssistantChunk => Filler::Chunk,
        _ => Filler::None,
    }
}

/// A run of rows whose seqs follow each other.
struct SeqRun {
    offset: u64,
    /// The first seq is `None` if the run is a row that has no seq.
    start: Option<u64>,
    len: u64,
    time: i64,
    /// `head` and `tail` give the kind of filler that the run starts and ends with, and how many seqs it takes.
    head: (Filler, u32),
    tail: (Filler, u32),
    /// These are the numbers of stale seqs at the start and at the end of the run.
    stale: (u32, u32),
}

impl SeqRun {
    fn end(&self) -> Option<u64> {
        Some(self.start? + self.len)
    }

    /// Returns the seqs that are not stale, counted from the start of the run.
    fn live(&self) -> Range<u64> {
        self.stale.0.into()..self.len.saturating_sub(self.stale.1.into())
    }

    fn add(&mut self, filler: Filler, width: u64) {
        let count = u32::try_from(width).unwrap_or(u32::MAX);
        if self.head.0 == filler && u64::from(self.head.1) == self.len {
            self.head.1 = self.head.1.saturating_add(count);
        }
        self.tail = (filler, count.saturating_add(if self.tail.0 == filler { self.tail.1 } else { 0 }));
        self.len += width;
    }
}

/// Writes the rows in the order in which DSH wrote them, with corrected seqs and without the stale rows.
pub fn reorder(
    rows: &Spool,
    format: u32,
    mut out: SpoolWriter,
    changes: &mut RepairRecord,
) -> io::Result<Spool> {
    let mut runs = runs_of(rows, format)?;
    let order = written_order(&runs, changes);
    explain_breaks(&mut runs, &order);

    let (mut reader, mut scanner) = (rows.reader()?, Scanner::default());
    for run in order.iter().map(|&index| &runs[index]) {
        reader.seek(run.offset)?;
        let (mut position, live) = (0, run.live());
        while position < run.len
            && let Some(text) = reader.next_row()?
        {
            let document = scan(&mut scanner, text)?;
            let event @ Event { row, .. } = Event::read(document.root(), format);
            let seqs = position..position + event.width();
            position = seqs.end;
            if seqs.start < live.start || seqs.start >= live.end {
                changes.mended(format_args!(
                    "set {} with an outdated row number aside, at a place in the log that DSH ignores",
                    a_row(row)
                ));
                changes.keep_line(text);
            }
            let first = seqs.start.max(live.start);
            if first < seqs.end.min(live.end) {
                let mut splice = Splice::new(row);
                if run.start.is_some_and(|start| splice.set_count(row, event.seq_key(), start + first))
                    && first == seqs.start
                {
                    changes.mended("corrected a seq");
                }
                drop_pieces(row, (first - seqs.start) as usize, &mut splice);
                out.push(&splice.finish());
            }
        }
    }
    out.finish()
}

fn runs_of(rows: &Spool, format: u32) -> io::Result<Vec<SeqRun>> {
    let (mut runs, mut offset) = (Vec::<SeqRun>::new(), 0);
    rows.each(|row| {
        let event = Event::read(row, format);
        let (start, filler) = (row.get(event.seq_key()).count(), filler(&event));
        if runs.last().is_none_or(|run| run.end() != start) {
            let (time, edge) = (event.time().unwrap_or(0), (filler, 0));
            runs.push(SeqRun { offset, start, len: 0, time, head: edge, tail: edge, stale: (0, 0) });
        }
        runs.last_mut().into_iter().for_each(|run| run.add(filler, event.width()));
        offset += row.row().len() as u64 + 1;
    })?;
    Ok(runs)
}

/// Returns the indexes of the runs in the order in which they were probably written. This is the stored order, except
/// that a run moves forward if its seq is the next one due and its time is not later.
fn written_order(runs: &[SeqRun], changes: &mut RepairRecord) -> Vec<usize> {
    let mut waiting: BTreeSet<(u64, usize)> =
        runs.iter().enumerate().filter_map(|(index, run)| Some((run.start?, index))).collect();
    let (mut order, mut is_placed, mut next) = (Vec::new(), vec![false; runs.len()], Some(0));
    for stored in 0..runs.len() {
        while !is_placed[stored] {
            let due = next.and_then(|seq| waiting.range((seq, 0)..=(seq, usize::MAX)).next());
            let is_overtaken =
                |&index: &usize| runs[index].time <= runs[stored].time && runs[stored].start > next;
            let index = due.map(|&(_, index)| index).filter(is_overtaken).unwrap_or(stored);
            if index != stored {
                changes.mended("moved rows back into the order of their numbers");
            }
            runs[index].start.map(|start| waiting.remove(&(start, index)));
            (is_placed[index], next) = (true, runs[index].end().or(next));
            order.push(index);
        }
    }
    order
}

/// Corrects the first seq of each misnumbered run, and marks the stale seqs where two runs overlap.
fn explain_breaks(runs: &mut [SeqRun], order: &[usize]) {
    let (mut previous, mut next) = (None::<usize>, 0);
    for (position, &index) in order.iter().enumerate() {
        let following = order.get(position + 1).and_then(|&following| runs[following].start);
        let run = &mut runs[index];
        let is_lone_last = following.is_none() && run.len == 1 && run.start > Some(next);
        if following == Some(next + run.len)
            && (run.len == 1 || run.head.0 != Filler::Closer || run.start > Some(next))
            || is_lone_last
        {
            run.start = Some(next);
        }
        let Some(start) = run.start else { continue };
        let overlap = u32::try_from(next.saturating_sub(start)).unwrap_or(u32::MAX);
        let (head, len) = (run.head, u32::try_from(run.len).unwrap_or(u32::MAX));
        if let Some(before) = previous.map(|previous| &mut runs[previous]).filter(|_| overlap > 0) {
            let has_tail = |filler| before.tail.0 == filler && before.tail.1 >= overlap;
            let has_head = |filler| head.0 == filler && head.1 >= overlap.min(len);
            if has_tail(Filler::Closer) {
                before.stale.1 = overlap;
            } else if has_head(Filler::Closer)
                || has_head(Filler::Chunk) && (has_tail(Filler::Chunk) || len <= overlap)
            {
                runs[index].stale.0 = overlap.min(len);
            }
        }
        if !runs[index].live().is_empty() {
            (previous, next) = (Some(index), start + runs[index].len);
        }
    }
}

/// Removes the first `count` pieces of a packed row, and moves its start time forward to match.
fn drop_pieces<'a>(row: Value<'a>, count: usize, splice: &mut Splice<'a>) {
    if count == 0 {
        return;
    }
    let (data, time) = (row.get("data"), row.get("time0"));
    let elapsed = data.get("dt").items().take(count).filter_map(Value::integer);
    splice.replace(time, elapsed.fold(time.integer().unwrap_or(0), i64::saturating_add).to_string());
    for list in [packed_pieces(data), data.get("dt")] {
        splice.replace(list, array(list.items().skip(count).map(Value::raw)));
    }
}
