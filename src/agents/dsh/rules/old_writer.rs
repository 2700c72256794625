//! Keeps a log that a release before 0.1.2 wrote readable for that release.
//!
//! Those releases list every seq in `sourceEventSeqs`, where later ones write three or more as a pair. So
//! listed runs show who wrote a log. A later release may have resumed it since, and that is no fault.

use std::ops::Range;

use super::event::CheckedEvent;
use super::report::Report;
use super::vocabulary::Release;
use crate::agents::dsh::model::EventKind;
use crate::agents::{Choice, Problem, Rule};

const MOST_HELD: usize = 100;

#[derive(Debug)]
pub struct OldWriter {
    release: Release,
    /// Rows that only it writes, and rows that it cannot read.
    own_rows: u64,
    unreadable_rows: u64,
    held: Vec<Problem>,
    /// A harness has opened the log since the last row that only it writes.
    is_resumed: bool,
    /// The first row that it cannot read came after that.
    is_taken_over: bool,
}

impl OldWriter {
    /// `None` for another format, and if the user has named the release that must read this one.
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

    pub fn event(&mut self, event: &CheckedEvent<'_>, report: &Report) {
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

    fn unreadable_row(&mut self, event: &CheckedEvent<'_>, report: &Report) {
        self.is_taken_over |= self.is_resumed && self.unreadable_rows == 0;
        self.unreadable_rows += 1;
        // A later release writes nothing but such rows, and they are not worth holding.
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
        let choice = script.map(|script| Choice::sed("to list every seq", script));
        let problem = report.warning_at(Rule::OlderRelease, at, text).with_choices(choice);
        self.held.push(Problem { blocks_save: true, ..problem });
    }

    pub fn finish(self, report: &mut Report) {
        if !self.is_taken_over && self.own_rows >= self.unreadable_rows {
            self.held.into_iter().for_each(|problem| report.add(problem));
        }
    }
}

/// The runs as an array of single seqs, which every release reads. `None` if that is too long for a command.
pub fn listed(runs: &[Range<u64>]) -> Option<String> {
    const MOST_SEQS: usize = 2000;
    let seqs: Vec<_> =
        runs.iter().cloned().flatten().take(MOST_SEQS + 1).map(|seq| seq.to_string()).collect();
    (seqs.len() <= MOST_SEQS).then(|| format!("[{}]", seqs.join(",")))
}
