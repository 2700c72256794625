//! Checks that the upgrade can attach each stream chunk to its reply.
//!
//! Formats 0 and 1 store a reply's stream as separate events, called chunks. The upgrade folds each run of chunks
//! into the `assistant/message` that cites the run. A run that no message cites becomes an `assistant/attempt`.

use std::ops::Range;

use super::event::CheckedEvent;
use super::old_writer::listed;
use super::stream::ReplyAssembler;
use super::turns::TurnRules;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::rules::report::{ReaderSet, RuleReport};
use crate::agents::{Problem, Rule};
use crate::rows::json::Value;
use crate::rows::quote::quote;

const UPGRADE: ReaderSet = ReaderSet::FROM_V3;

/// The chunks of one request to the model that no reply has cited yet.
#[derive(Debug, Default)]
struct ChunkedAttempt {
    position: [Option<u64>; 2],
    runs: Vec<Range<u64>>,
    is_finished: bool,
    assembly: ReplyAssembler,
    /// The problem to report if the last chunk lies outside its step. It is dropped if a reply cites the chunks.
    misplaced: Option<Problem>,
}

/// The rules about the chunks of formats 0 and 1.
#[derive(Debug, Default)]
pub struct ChunkRules {
    attempt: Option<ChunkedAttempt>,
    /// The seqs of all chunks so far, in ascending order.
    folded: Vec<Range<u64>>,
    /// The seqs of the chunks since the last reply, retry or end of a step, whatever turn and step they state.
    unclaimed: Vec<Range<u64>>,
    /// The first seq that is not inherited.
    cut: u64,
    /// Whether rows of this step were lost or misnumbered.
    has_gap: bool,
}

impl ChunkRules {
    pub fn new(cut: Option<u64>) -> Self {
        Self { cut: cut.unwrap_or(0), ..Self::default() }
    }

    pub fn note_gap(&mut self) {
        self.has_gap = true;
    }

    /// Records a row of chunks with these seqs, and returns the reply that is being assembled from them. `stated`
    /// holds the row's turn and step.
    #[inline]
    pub fn take(
        &mut self,
        seqs: Range<u64>,
        stated: [Value<'_>; 2],
        turns: &TurnRules,
        report: &mut RuleReport,
    ) -> &mut ReplyAssembler {
        let position = stated.map(Value::count);
        if self.attempt.as_ref().is_some_and(|attempt| attempt.is_finished || attempt.position != position) {
            self.end_attempt(report);
        }
        if self.folded.last().is_none_or(|last| last.end <= seqs.start) {
            append(&mut self.folded, seqs.clone());
        }
        append(&mut self.unclaimed, seqs.clone());
        let attempt =
            self.attempt.get_or_insert_with(|| ChunkedAttempt { position, ..ChunkedAttempt::default() });
        attempt.misplaced = None;
        if turns.is_unsure() {
            report.suspend(Rule::Turn);
        } else if turns.position().is_none() || turns.position() != position[0].zip(position[1]) {
            let at = if turns.turn() == position[0] { stated[1] } else { stated[0] };
            attempt.misplaced =
                report.problem_expecting(Rule::Turn, UPGRADE, at, "that of the open turn and step");
        }
        let previous = attempt.runs.last().map_or(seqs.start, |run| run.end - 1);
        if previous < self.cut && self.cut < seqs.end {
            report_split_reply(report);
        }
        append(&mut attempt.runs, seqs);
        &mut attempt.assembly
    }

    /// Notes that the latest chunk was a `finish`, so that the next chunk starts a new attempt.
    pub fn finish_attempt(&mut self) {
        if let Some(attempt) = &mut self.attempt {
            attempt.is_finished = true;
        }
    }

    pub fn event(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) {
        match event.kind {
            EventKind::AssistantMessage => return self.reply(event, report),
            EventKind::TurnEnd | EventKind::StepEnd | EventKind::Retry | EventKind::RetryStarted => {
                self.end_attempt(report);
                self.has_gap = false;
                self.unclaimed.clear();
            }
            EventKind::CommandDone => {
                let source = event.data.get("sourceEventSeq");
                self.check_cites_no_chunk(
                    event,
                    source.count().map(|seq| seq..seq + 1).as_slice(),
                    source,
                    report,
                );
            }
            _ => {}
        }
        if let Some(runs) = &event.sources.runs {
            self.check_cites_no_chunk(event, runs, event.sources.value, report);
        }
    }

    pub fn end_attempt(&mut self, report: &mut RuleReport) {
        if let Some(misplaced) = self.attempt.take().and_then(|attempt| attempt.misplaced) {
            // The chunks before the misplaced chunk have become a separate attempt, so the reply cannot be compared.
            self.has_gap = true;
            report.add(misplaced);
        }
    }

    /// Reports a reference to a chunk, since chunks have no seqs after the upgrade.
    fn check_cites_no_chunk(
        &self,
        event: &CheckedEvent<'_>,
        runs: &[Range<u64>],
        at: Value<'_>,
        report: &mut RuleReport,
    ) {
        for run in runs {
            let next = self.folded.get(self.folded.partition_point(|chunks| chunks.end <= run.start));
            if next.is_some_and(|chunks| chunks.start < run.end)
                && !event.suspends_if_doubtful(Rule::Reference, run.start..=run.end - 1, report)
            {
                return report.fault(
                    Rule::Reference,
                    UPGRADE,
                    at,
                    "names a chunk, which the upgrade folds into its reply",
                );
            }
        }
    }

    fn reply(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) {
        let position = event.data.pick(["turn", "step"], |_| {}).map(Value::count);
        let sources = &event.sources;
        let is_malformed = sources.value.exists() && sources.runs.is_none();
        let is_elsewhere = self.attempt.as_ref().is_some_and(|attempt| attempt.position != position);
        let unclaimed = std::mem::take(&mut self.unclaimed);
        if let Some(cited) = sources.sorted().filter(|cited| self.has_gap || *cited != unclaimed) {
            report.note_discrepancy(Rule::Chunks, UPGRADE, sources.value, distance(&cited, &unclaimed));
        }
        if is_elsewhere || self.has_gap {
            report.suspend(Rule::Chunks);
            report.suspend(Rule::Stream);
        }
        if is_elsewhere || self.has_gap || sources.runs.as_ref().is_some_and(Vec::is_empty) {
            self.end_attempt(report);
            return self.has_gap = false;
        }
        let attempt = self.attempt.take().unwrap_or_default();
        if is_malformed {
            report.suspend(Rule::Chunks);
        } else if sources.runs.as_deref().unwrap_or_default() != attempt.runs {
            let runs: Vec<String> =
                attempt.runs.iter().map(|run| format!("[{},{}]", run.start, run.end - 1)).collect();
            let wanted = format!("[{}]", runs.join(","));
            let text = format!("{}, the chunks of this reply", quote(wanted.as_bytes()));
            let problem = report.problem_expecting(Rule::Chunks, UPGRADE, sources.value, text);
            // The oldest releases cannot read a pair of seqs, so the fix uses pairs only if the row already does.
            let spelled = if sources.has_pair { Some(wanted.clone()) } else { listed(&attempt.runs) };
            // A reply that replaces messages also cites those messages, and the fix would drop their seqs.
            let spelled = spelled.filter(|_| sources.value.exists() && !event.is_replacement());
            let sed = spelled.and_then(|seqs| report.sed(event.row.row(), sources.value.span(), &seqs));
            report.add(problem.map(|problem| Problem { sed, about: Some(wanted), ..problem }));
            report.suspend(Rule::Stream);
        }
        if attempt.runs.last().is_some_and(|run| (run.end..=event.seq).contains(&self.cut)) {
            report_split_reply(report);
        }
        attempt.assembly.compare(event, report);
    }
}

/// Measures how far the ascending seqs that a reply cites are from the seqs of its chunks.
///
/// One omitted chunk weighs more than any number of other cited rows, because those rows may be chunks that a fault
/// has made unrecognisable.
fn distance(cited: &[Range<u64>], chunks: &[Range<u64>]) -> u64 {
    let count = |runs: &[Range<u64>]| runs.iter().map(|run| run.end - run.start).fold(0, u64::saturating_add);
    let overlaps = chunks.iter().flat_map(|chunk| {
        let later = &cited[cited.partition_point(|run| run.end <= chunk.start)..];
        let touching = later.iter().take_while(|run| run.start < chunk.end);
        touching.map(|run| run.end.min(chunk.end).saturating_sub(run.start.max(chunk.start)))
    });
    let shared = overlaps.fold(0, u64::saturating_add);
    let (left_out, others) = (count(chunks).saturating_sub(shared), count(cited).saturating_sub(shared));
    // An empty list is not a fault, because the upgrade then keeps the chunks as a separate attempt.
    if cited.is_empty() { 0 } else { left_out.saturating_mul(1 << 32).saturating_add(others) }
}

fn append(runs: &mut Vec<Range<u64>>, run: Range<u64>) {
    match runs.last_mut() {
        Some(last) if last.end == run.start => last.end = run.end,
        _ => runs.push(run),
    }
}

/// Reports that the inherited rows end in the middle of a reply.
#[cold]
fn report_split_reply(report: &mut RuleReport) {
    let problem = Problem::new(Rule::Seed, report.line, "the header's seedLength ends inside this reply");
    if report.concerns(UPGRADE) {
        report.add(Problem {
            refused_by: report.readers(UPGRADE),
            ..problem.with_fix("move seedLength past the reply's assistant/message")
        });
    }
}
