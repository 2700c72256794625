//! Checks the members that refer to other rows by seq: `sourceEventSeqs`, and the references inside `data`.

use std::ops::Range;

use super::sequence::Sequence;
use crate::agents::Rule;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::formats::CHUNK_ROWS;
use crate::agents::dsh::model::run_of_seqs;
use crate::agents::dsh::rules::report::{ReaderSet, RuleReport};
use crate::rows::json::Value;

/// A row's `sourceEventSeqs`, which holds single seqs and inclusive pairs of seqs.
pub struct Sources<'a> {
    pub value: Value<'a>,
    /// The seqs in stored order, with adjacent seqs joined. This is `None` if the member is missing or malformed.
    pub runs: Option<Vec<Range<u64>>>,
    pub has_pair: bool,
}

impl<'a> Sources<'a> {
    #[inline]
    pub fn read(
        value: Value<'a>,
        kind: EventKind,
        format: u32,
        seq: EarlierSeqs,
        report: &mut RuleReport,
    ) -> Self {
        let runs = if value.exists() { read_runs(value, kind, format, seq, report) } else { None };
        let has_pair = runs.is_some() && value.raw()[1..].contains(&b'[');
        Self { value, runs, has_pair }
    }

    pub fn sorted(&self) -> Option<Vec<Range<u64>>> {
        let mut runs = self.runs.clone()?;
        runs.sort_unstable_by_key(|run| run.start);
        Some(runs)
    }
}

fn read_runs(
    value: Value<'_>,
    kind: EventKind,
    format: u32,
    seq: EarlierSeqs,
    report: &mut RuleReport,
) -> Option<Vec<Range<u64>>> {
    let mut expect =
        |holds, at, wanted| report.expect(Rule::Reference, ReaderSet::ALL, holds, at, wanted).then_some(());
    let is_reply = kind == EventKind::AssistantMessage;
    expect(!is_reply || CHUNK_ROWS.is_in(format), value, "left out, since a reply holds its own stream")?;
    expect(value.is_array(), value, "an array")?;
    // In a chunk, the upgrade only expands the pairs, and checks nothing else.
    let by = if kind == EventKind::AssistantChunk { ReaderSet::BEFORE_V3 } else { ReaderSet::ALL };
    let mut runs: Vec<Range<u64>> = Vec::new();
    let (mut has_pair, mut ascends, mut is_malformed) = (false, true, false);
    for item in value.items() {
        if item.is_array() && !std::mem::replace(&mut has_pair, true) {
            check_pair_is_read(item, report);
        }
        let run = run_of_seqs(item).map(|run| *run.start()..run.end() + 1);
        report.expect(
            Rule::Reference,
            ReaderSet::ALL,
            run.is_some(),
            item,
            "a row number (seq), or an ascending pair of them",
        );
        // The remaining items are still checked, so that this fault does not hide a fault in them.
        let Some(run) = run.filter(|run| seq.admits(run.end - 1, item, by, report)) else {
            is_malformed = true;
            continue;
        };
        ascends &= runs.last().is_none_or(|last| last.end <= run.start);
        match runs.last_mut() {
            Some(last) if last.end == run.start => last.end = run.end,
            _ => runs.push(run),
        }
        if runs.len() as u64 > seq.seq.saturating_add(1) {
            break;
        }
    }
    if is_malformed {
        return None;
    }
    let is_in_order = ascends || !has_pair && are_distinct(runs.clone());
    report.expect(
        Rule::Reference,
        if has_pair { ReaderSet::ALL } else { by },
        is_in_order,
        value,
        "distinct row numbers, ascending if there is a pair",
    );
    let may_be_empty = !kind.is_message() || is_reply;
    report.expect(
        Rule::Reference,
        ReaderSet::ALL,
        may_be_empty || !runs.is_empty(),
        value,
        "left out rather than empty",
    );
    Some(runs)
}

/// Reports a pair of seqs if the log's writer is one of the oldest releases, which read only single seqs.
fn check_pair_is_read(pair: Value<'_>, report: &mut RuleReport) {
    if let Some(writer) = report.writer().filter(|writer| !writer.has_seq_pairs()) {
        let text = format!("is the pair {pair}, but {writer} reads only single row numbers");
        let problem = report.problem_at(Rule::Reference, ReaderSet::writer_of(writer.format()), pair, text);
        report.add(
            problem.map(|problem| problem.with_fix("list every row number, or use release 0.1.2 or later")),
        );
    }
}

fn are_distinct(mut runs: Vec<Range<u64>>) -> bool {
    runs.sort_unstable_by_key(|run| run.start);
    runs.is_sorted_by(|left, right| left.end <= right.start)
}

/// The seqs that the current row may refer to, which are those below its own seq.
#[derive(Clone, Copy, Debug)]
pub struct EarlierSeqs {
    seq: u64,
    /// Whether the row's own seq is wrong. A reference that seems to point forwards is then not reported.
    is_misnumbered: bool,
}

impl EarlierSeqs {
    pub fn new(seq: u64, sequence: &Sequence) -> Self {
        Self { seq, is_misnumbered: sequence.is_misnumbered() }
    }

    fn admits(self, seq: u64, at: Value<'_>, by: ReaderSet, report: &mut RuleReport) -> bool {
        if seq >= self.seq && self.is_misnumbered {
            report.suspend(Rule::Reference);
            return false;
        }
        report.expect(Rule::Reference, by, seq < self.seq, at, "the number (seq) of an earlier row")
    }

    /// Checks that the member holds the seq of an earlier row, and returns that seq.
    pub fn seq(self, at: Value<'_>, by: ReaderSet, report: &mut RuleReport) -> Option<u64> {
        report.expect(Rule::Reference, by, at.count().is_some(), at, "the number (seq) of an earlier row");
        at.count().filter(|&seq| self.admits(seq, at, by, report))
    }

    /// Checks that the member lists distinct seqs of earlier rows, and returns those seqs.
    pub fn seqs(self, at: Value<'_>, by: ReaderSet, report: &mut RuleReport) -> Option<Vec<u64>> {
        report.expect(Rule::Reference, by, at.is_array(), at, "an array of row numbers").then_some(())?;
        // A list that is longer than this must repeat a seq, so the rest need not be read.
        let most = usize::try_from(self.seq).unwrap_or(usize::MAX).saturating_add(1);
        let checked: Vec<_> = at.items().take(most).map(|item| self.seq(item, by, report)).collect();
        let seqs: Vec<u64> = checked.into_iter().collect::<Option<_>>()?;
        let is_distinct = are_distinct(seqs.iter().map(|&seq| seq..seq + 1).collect());
        report.expect(Rule::Reference, by, is_distinct, at, "distinct seqs").then_some(seqs)
    }
}
