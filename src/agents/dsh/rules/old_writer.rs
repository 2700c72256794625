//! Keeps a log that a release before 0.1.2 wrote readable for that release.
//!
//! Those releases list every seq in `sourceEventSeqs`, whereas later releases write three or more consecutive seqs as
//! a pair. A run that is listed in full therefore shows that an old release wrote the row. A later release may have
//! resumed the session since then, and its rows are not faults.

use std::ops::Range;

use super::event::CheckedEvent;
use super::report::RuleReport;
use super::vocabulary::Release;
use crate::agents::dsh::model::EventKind;
use crate::agents::{Choice, Problem, Rule};

const MOST_HELD: usize = 100;

/// The evidence that an old release wrote a log, and the warnings to give if it did.
#[derive(Debug)]
pub struct OldWriter {
    release: Release,
    /// The number of rows that only the old release would write.
    own_rows: u64,
    /// The number of rows that the old release cannot read.
    unreadable_rows: u64,
    held: Vec<Problem>,
    /// Whether DSH has resumed the session since the last row that only the old release would write.
    is_resumed: bool,
    /// Whether the first unreadable row came after such a resume, which means that a later release has taken over.
    is_taken_over: bool,
}

impl OldWriter {
    /// Returns `None` if the old releases do not write this format, or if the user has named a target of this format.
    pub fn of(format: u32, target: Release) -> Option<Self> {
        let release = target.last_without_seq_pairs().filter(|old| old.format() == format)?;
        (target.format() > format).then(|| Self {
            release,
            own_rows: 0,
            unreadable_rows: 0,
            held: Vec::new(),
            is_resumed: false,
            is_taken_over: false,
        })
    }

    pub fn event(&mut self, event: &CheckedEvent<'_>, report: &RuleReport) {
        let sources = &event.sources;
        if event.kind == EventKind::EndSeed {
            self.is_resumed = true;
        } else if sources.has_pair || self.release.lacked_types().iter().any(|name| name == event.name) {
            self.unreadable_row(event, report);
        } else if sources.runs.iter().flatten().any(|run| run.end - run.start > 2) {
            self.own_rows += 1;
            (self.is_resumed, self.is_taken_over) = (false, false);
        }
    }

    fn unreadable_row(&mut self, event: &CheckedEvent<'_>, report: &RuleReport) {
        self.is_taken_over |= self.is_resumed && self.unreadable_rows == 0;
        self.unreadable_rows += 1;
        // If unreadable rows outnumber the old release's rows, a later release wrote the log and no warning is
        // needed.
        if self.held.len() >= MOST_HELD || self.unreadable_rows > self.own_rows + 2 {
            return;
        }
        let sources = &event.sources;
        let (at, what) = match sources.has_pair {
            true => (sources.value, "has a pair"),
            false => (event.row.get("type"), "names a type"),
        };
        let text = format!("{what} that {} cannot read, and a release that old wrote this log", self.release);
        let runs = sources.runs.as_deref().filter(|_| sources.has_pair);
        let script = runs.and_then(listed).and_then(|seqs| report.sed(at.row(), at.span(), &seqs));
        let choice = script.map(|script| Choice::sed("to list every row number", script));
        let problem = report.warning_at(Rule::OlderRelease, at, text).with_choices(choice);
        self.held.push(Problem { blocks_save: true, ..problem });
    }

    pub fn finish(self, report: &mut RuleReport) {
        if !self.is_taken_over && self.own_rows >= self.unreadable_rows {
            self.held.into_iter().for_each(|problem| report.add(problem));
        }
    }
}

/// Writes the runs as an array of single seqs, which every release reads. Returns `None` if the array would be too
/// long for a command line.
pub fn listed(runs: &[Range<u64>]) -> Option<String> {
    const MOST_SEQS: usize = 2000;
    let seqs: Vec<_> =
        runs.iter().cloned().flatten().take(MOST_SEQS + 1).map(|seq| seq.to_string()).collect();
    (seqs.len() <= MOST_SEQS).then(|| format!("[{}]", seqs.join(",")))
}
