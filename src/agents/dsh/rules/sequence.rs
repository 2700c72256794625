//! Checks that seqs run 0, 1, 2 and so on. After a wrong seq, counting continues from that seq, so that one missing
//! row gives one problem.

use std::ops::Range;

use memchr::memmem;

use super::header::COUNT;
use crate::agents::dsh::rules::report::{ReaderSet, RuleReport};
use crate::agents::{Problem, Rule};
use crate::rows::json::Value;

/// Once there are this many doubtful ranges, the last range is extended instead, so that memory stays bounded.
const MOST_DOUBTFUL_RANGES: usize = 256;
const ANY_NUMBER: u64 = u64::MAX;

/// Whether a row directly follows the previous row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Continuity {
    Unbroken,
    /// Rows may be missing, repeated or out of order here.
    Broken,
}

/// Consecutive rows with wrong seqs. They may turn out to be misnumbered rather than misplaced.
#[derive(Clone, Copy, Debug)]
struct MisnumberedRows {
    first: u64,
    /// The seq that would come next if the rows had been numbered by their position.
    next: u64,
}

/// The rule about seqs. It also tells the other rules which seqs an earlier fault has made doubtful.
#[derive(Debug, Default)]
pub struct Sequence {
    next: u64,
    streak: Option<MisnumberedRows>,
    /// How many seqs the unreadable lines since the last row may have taken.
    unread: u64,
    /// The seqs whose rows are missing, repeated or not understood.
    doubtful: Vec<Range<u64>>,
    last: Option<u64>,
    pub events: u64,
    pub skipped: u64,
}

impl Sequence {
    /// Checks a row of `count` events whose first seq is `stated`. Returns the seq that the rules assign to the row,
    /// and whether the row directly follows the previous row.
    #[inline]
    pub fn advance(&mut self, stated: Value<'_>, count: u64, report: &mut RuleReport) -> (u64, Continuity) {
        let seq = stated.count();
        report.seq = seq;
        self.events += count;
        let continuity = if seq == Some(self.next) {
            self.end_streak();
            Continuity::Unbroken
        } else {
            self.mismatch(stated, count, report)
        };
        let first = seq.unwrap_or(self.next);
        (self.next, self.unread) = (first + count, 0);
        if seq.is_some() {
            self.last = self.streak.map_or(self.next, |streak| streak.next.min(self.next)).checked_sub(1);
        }
        (first, continuity)
    }

    #[inline]
    fn end_streak(&mut self) {
        if let Some(streak) = self.streak.take() {
            self.doubt(streak.first.min(self.next - 1)..streak.next.max(self.next));
        }
    }

    #[cold]
    fn mismatch(&mut self, stated: Value<'_>, count: u64, report: &mut RuleReport) -> Continuity {
        let expected = self.next;
        let Some(seq) = stated.count() else {
            report.expect(Rule::Seq, ReaderSet::ALL, false, stated, COUNT);
            // The row is given the expected seq, but a row before it may be missing too.
            self.doubt(expected..expected + count);
            report.suspend_lines(Rule::Seq, report.line + 1..report.line + 2);
            return Continuity::Broken;
        };
        if let Some(streak) = self.streak.take_if(|streak| streak.next == seq) {
            self.doubt(streak.first..streak.next);
            return Continuity::Broken;
        }
        let skipped = seq.saturating_sub(expected);
        self.skipped = self.skipped.saturating_add(skipped);
        if self.streak.is_some() || self.unread > skipped {
            report.suspend(Rule::Seq);
        }
        if (1..=self.unread).contains(&skipped) {
            self.end_streak();
            self.doubt(expected..seq);
            return Continuity::Broken;
        }
        let expected = if skipped > 0 { expected + self.unread } else { expected };
        let cause = if seq > expected {
            "rows are missing or misnumbered"
        } else {
            "rows are repeated, as when two processes write"
        };
        let problem = report.problem_at(
            Rule::Seq,
            ReaderSet::ALL,
            stated,
            format_args!("is {seq}, but this row's running number should be {expected}: {cause}"),
        );
        report.add(problem.map(|problem| Problem {
            extent: seq.abs_diff(expected),
            ..problem.distinguished_by(seq > expected)
        }));
        let streak = self.streak.get_or_insert(MisnumberedRows { first: self.next, next: expected });
        streak.next += count;
        streak.first = streak.first.min(seq);
        Continuity::Broken
    }

    /// Notes a line that cannot be read, and estimates from `text` how many seqs it took. Without a text, any number
    /// of rows may be lost.
    pub fn note_gap(&mut self, text: Option<&[u8]>) {
        let taken = match text {
            Some(text) if text.trim_ascii().is_empty() => 0,
            Some(text) if memmem::find(text, b"-chunks").or(memmem::find(text, b"seq0")).is_none() => {
                memmem::find_iter(text, b"\"seq\"").count().max(1) as u64
            }
            _ => ANY_NUMBER,
        };
        self.unread = self.unread.saturating_add(taken);
    }

    /// Records that the rows with these seqs may be missing, repeated or misunderstood.
    pub fn doubt(&mut self, seqs: Range<u64>) {
        let is_full = self.doubtful.len() >= MOST_DOUBTFUL_RANGES;
        match self.doubtful.last_mut() {
            Some(last) if is_full || (last.start..=last.end).contains(&seqs.start) => {
                *last = last.start.min(seqs.start)..last.end.max(seqs.end);
            }
            _ => self.doubtful.push(seqs),
        }
    }

    /// Whether any seq from `first` to `last` is doubtful.
    pub fn doubts(&self, first: u64, last: u64) -> bool {
        let open = self.streak.map(|streak| streak.first..u64::MAX);
        self.doubtful.iter().chain(&open).any(|range| range.start <= last && first < range.end)
    }

    /// Whether the current row's own seq is wrong, so that nothing can be compared with it.
    pub fn is_misnumbered(&self) -> bool {
        self.streak.is_some()
    }

    pub fn has_unread(&self) -> bool {
        self.unread > 0
    }

    pub fn last(&self) -> Option<u64> {
        self.last
    }
}
