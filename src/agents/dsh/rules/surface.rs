//! Checks the rows that change the surface, which is the list of messages that the model is sent.
//!
//! A replacement that is at fault is taken to cover the messages that it cites, so that later rows are judged
//! against the surface that its writer most likely meant.

use std::ops::{Range, RangeInclusive};

use rustc_hash::{FxHashMap, FxHashSet};

use super::event::CheckedEvent;
use super::next_turn::SentMessage;
use super::shape::Shapes;
use crate::agents::dsh::model::formats::{CHUNK_ROWS, WRAPPED_RESULTS};
use crate::agents::dsh::model::{EventKind, Surface, SurfaceNode, blocks_of_type, span_keys};
use crate::agents::dsh::rules::report::{ReaderSet, RuleReport};
use crate::agents::{Problem, Rule};
use crate::rows::json::{Member, Value};

/// What the rules remember of a message on the surface.
#[derive(Debug)]
struct RememberedMessage {
    kind: EventKind,
    /// For a tool result, this is the fingerprint of everything but its content. A replacement must have the same
    /// fingerprint.
    outline: u64,
    as_sent: SentMessage,
}

/// The rules about the surface, with the surface as it stands after the rows read so far.
#[derive(Debug, Default)]
pub struct SurfaceRules {
    surface: Surface<RememberedMessage>,
    /// For each image of a message, by the message's seq, whether an `image/offload` has taken it out of requests.
    images: FxHashMap<u64, Vec<bool>>,
    /// Whether a missing system prompt has been reported, which is done only once.
    has_reported_no_system: bool,
}

impl SurfaceRules {
    /// Checks an event against the surface. If the event is a message that replaces other messages, returns their
    /// positions. The caller must then [`place`](Self::place) the message.
    pub fn check(
        &mut self,
        event: &CheckedEvent<'_>,
        shapes: &'static Shapes,
        report: &mut RuleReport,
    ) -> Option<Range<usize>> {
        match event.kind {
            EventKind::CompactionSummary | EventKind::CompactionPrune => self.check_shadowed(event, report),
            EventKind::ImageOffload => self.offload(event, shapes, report),
            kind if kind.is_message() => return self.check_message(event, report),
            _ => {}
        }
        None
    }

    /// Puts a message on the surface, and returns the messages that it replaces.
    pub fn place(
        &mut self,
        event: &CheckedEvent<'_>,
        as_sent: SentMessage,
        span: Option<Range<usize>>,
    ) -> impl Iterator<Item = SentMessage> + use<> {
        let is_result = event.kind == EventKind::ToolResult;
        if is_result || event.kind == EventKind::UserMessage {
            let holder = if is_result { event.tool_result(event.format) } else { event.message };
            let offloaded: Vec<bool> =
                blocks_of_type(holder, "image").map(|image| image.get("offloaded").is_true()).collect();
            if !offloaded.is_empty() {
                self.images.insert(event.seq, offloaded);
            }
        }
        let outline = if is_result { result_outline(event) } else { 0 };
        let replaced =
            self.surface.insert(event.seq, RememberedMessage { kind: event.kind, outline, as_sent }, span);
        replaced.iter().for_each(|node| _ = self.images.remove(&node.seq));
        replaced.into_iter().map(|node| node.message.as_sent)
    }

    /// Returns the messages on the surface, without the attachments that are offloaded.
    pub fn into_messages(self) -> Vec<SentMessage> {
        let without_offloaded = |RememberedMessage { mut as_sent, .. }| {
            if let (Some(details), Some(images)) = (&mut as_sent.details, self.images.get(&as_sent.seq)) {
                details
                    .attachments
                    .retain(|attachment| attachment.image.is_none_or(|at| images.get(at) != Some(&true)));
            }
            as_sent
        };
        self.surface.into_messages().map(without_offloaded).collect()
    }

    fn starts_with_system(&self) -> bool {
        self.surface.nodes().first().is_some_and(|node| node.message.kind == EventKind::SystemMessage)
    }

    fn check_message(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) -> Option<Range<usize>> {
        if event.kind == EventKind::SystemMessage
            && !self.surface.nodes().is_empty()
            && !self.starts_with_system()
        {
            if self.has_reported_no_system
                || event.suspends_if_doubtful(Rule::Surface, 0..=self.surface.nodes()[0].seq, report)
            {
                report.suspend(Rule::Surface);
            } else {
                let text = "is a system message, but what the model is sent does not start with one";
                let fix = "add a system/message as the first message of the first step, and renumber the later rows";
                report.add(
                    report
                        .problem_at(Rule::Surface, ReaderSet::FROM_V4, event.row, text)
                        .map(|problem| problem.with_fix(fix)),
                );
            }
            self.has_reported_no_system = true;
        }
        if event.surface_op.is("append") {
            return None;
        }
        let cited = event.sources.runs.iter().flatten().flat_map(|run| [run.start, run.end - 1]);
        self.check_replacement(event, report).or_else(|| self.surface.span_around(cited))
    }

    /// Checks a `surfaceOp` other than `"append"`. Returns the positions that it replaces, or `None` if it names no
    /// span that may be replaced.
    fn check_replacement(&self, event: &CheckedEvent<'_>, report: &mut RuleReport) -> Option<Range<usize>> {
        let operation = event.surface_op;
        if !operation.is_object() {
            let problem = report.problem_expecting(
                Rule::Surface,
                ReaderSet::ALL,
                operation,
                "\"append\" or a replacement",
            );
            let sed = (!operation.exists() && !report.is_rewritten)
                .then(|| format!("{}s/}}$/,\"surfaceOp\":\"append\"}}/", report.line));
            report.add(problem.map(|problem| Problem { sed, ..problem }));
            return None;
        }
        // The upgrade from format 1 keeps only the two ends.
        let by = if CHUNK_ROWS.is_in(event.format) { ReaderSet::BEFORE_V3 } else { ReaderSet::ALL };
        let [start_key, end_key] = span_keys(event.format);
        let [name, start, end] =
            operation.pick(["op", start_key, end_key], |member| report.unexpected(Rule::Surface, by, member));
        report.expect(Rule::Surface, by, name.is("replace"), name, "\"replace\"");
        let [start, end] = [start, end].map(|end| event.earlier.seq(end, ReaderSet::ALL, report));
        let (start, end) = start.zip(end)?;

        let cited = event.sources.sorted().unwrap_or_default();
        let last = cited.last().map_or(end, |run| run.end - 1).max(start).max(end);
        let by =
            ReaderSet::ALL.when(!event.suspends_if_doubtful(Rule::Surface, start.min(end)..=last, report));
        let span = self.surface.span(start, end);
        let is_omitted = |node: &&SurfaceNode<_>| !contains(&cited, node.seq);
        let omitted = span
            .clone()
            .map_or(usize::MAX, |span| self.surface.nodes()[span].iter().filter(is_omitted).count());
        if !by.any() || omitted > 0 {
            report.note_discrepancy(Rule::Surface, ReaderSet::ALL, operation, omitted as u64);
        }
        let Some(span) = span else {
            report.expect(
                Rule::Surface,
                by,
                false,
                operation,
                "a range of messages that the model is still sent, from first to last",
            );
            return None;
        };
        let covered = &self.surface.nodes()[span.clone()];
        if span.start == 0
            && self.starts_with_system()
            && (event.kind != EventKind::SystemMessage || covered.len() > 1)
        {
            report.fault(
                Rule::Surface,
                by,
                operation,
                "covers the system prompt, which only another may replace, alone",
            );
            return None;
        }
        if event.kind == EventKind::ToolResult {
            if !matches!(
                covered,
                [SurfaceNode { message: RememberedMessage { kind: EventKind::ToolResult, .. }, .. }]
            ) {
                report.expect(Rule::Surface, by, false, operation, "exactly one tool/result");
            } else if covered[0].message.outline != result_outline(event) {
                report.fault(
                    Rule::Surface,
                    by,
                    event.data,
                    "may differ from that of the replaced result only in its content",
                );
            }
        }
        let is_malformed = event.sources.value.exists() && event.sources.runs.is_none();
        if is_malformed {
            report.suspend(Rule::Surface);
        } else if let Some(omitted) = covered.iter().find(is_omitted) {
            report.fault(
                Rule::Surface,
                by,
                event.sources.value,
                format_args!("must include the replaced row {}", omitted.seq),
            );
        }
        Some(span)
    }

    /// Checks that a compaction's `shadowedSeqs` lists exactly the messages in its `shadowedRange`.
    fn check_shadowed(&self, event: &CheckedEvent<'_>, report: &mut RuleReport) {
        let (range, listed) = (event.data.get("shadowedRange"), event.compacted_seqs());
        let by = event.structure_readers();
        let ends = event.compacted_ends().map(|end| {
            // Every release fails if an end of the range is not a seq at all.
            event.earlier.seq(end, if end.count().is_some() { by } else { ReaderSet::ALL }, report)
        });
        let (Some(seqs), [Some(start), Some(end)]) = (event.earlier.seqs(listed, by, report), ends) else {
            return;
        };
        let by = by.when(!event.suspends_if_doubtful(
            Rule::Compaction,
            bounds(seqs.iter().chain(&[start, end])),
            report,
        ));
        let span = self.surface.span(start, end);
        let covered: Vec<u64> = self.surface.seqs(span.clone().unwrap_or_default());
        let is_exact = span.is_some() && covered == seqs;
        if !by.any() || !is_exact {
            // An end of the span may be a lost row. The messages between the ends must still be listed.
            let between =
                self.surface.nodes().iter().map(|node| node.seq).filter(|seq| (start..=end).contains(seq));
            let covered = if span.is_some() { covered } else { between.collect() };
            let [covered, seqs] = [covered, seqs].map(FxHashSet::from_iter);
            let extent = covered.symmetric_difference(&seqs).count() as u64 + u64::from(span.is_none());
            report.note_discrepancy(Rule::Compaction, event.structure_readers(), listed, extent);
        }
        report.expect(
            Rule::Compaction,
            by,
            is_exact,
            listed,
            "exactly the rows within shadowedRange that the model is still sent",
        );
        if self.starts_with_system() && span.is_some_and(|span| span.start == 0) {
            report.fault(Rule::Compaction, by, range, "covers the system prompt");
        }
    }

    fn offload(&mut self, event: &CheckedEvent<'_>, shapes: &'static Shapes, report: &mut RuleReport) {
        shapes.check("offload", event.data, Rule::ImageOffload, ReaderSet::FROM_V4, report);
        let mut seen = FxHashSet::default();
        for target in event.data.get("targets").items() {
            let [stated, indexes] = target.pick(["seq", "imageIndexes"], |_| {});
            let Some(seq) = stated.count() else { continue };
            let by =
                ReaderSet::FROM_V4.when(!event.suspends_if_doubtful(Rule::ImageOffload, seq..=seq, report));
            let Some(images) = self.images.get_mut(&seq).filter(|_| seen.insert(seq)) else {
                report.expect(
                    Rule::ImageOffload,
                    by,
                    false,
                    stated,
                    "a message with images that the model is still sent, named once",
                );
                continue;
            };
            let mut least = 0;
            for (index, number) in
                indexes.items().filter_map(|index| Some((index, usize::try_from(index.count()?).ok()?)))
            {
                let was_inline =
                    images.get_mut(number).is_some_and(|is_offloaded| !std::mem::replace(is_offloaded, true));
                report.expect(
                    Rule::ImageOffload,
                    by,
                    was_inline && number >= least,
                    index,
                    "the next image that the model is still sent",
                );
                least = number;
            }
        }
    }
}

fn contains(sorted: &[Range<u64>], seq: u64) -> bool {
    sorted.get(sorted.partition_point(|run| run.end <= seq)).is_some_and(|run| run.contains(&seq))
}

fn bounds<'a>(seqs: impl Iterator<Item = &'a u64>) -> RangeInclusive<u64> {
    let (first, last) = seqs.fold((u64::MAX, 0), |(first, last), &seq| (first.min(seq), last.max(seq)));
    first..=last
}

/// Returns a fingerprint of a tool result's `data` that ignores the result's content.
fn result_outline(event: &CheckedEvent<'_>) -> u64 {
    fn with<'a>(object: Value<'a>, key: &str, stand_in: u64) -> u64 {
        object.fingerprint_with(
            |member: &Member<'a>| if member.is(key) { stand_in } else { member.value.fingerprint() },
        )
    }
    let wrapper = if WRAPPED_RESULTS.is_in(event.format) {
        with(event.tool_result(event.format), "content", 0)
    } else {
        0
    };
    with(event.data, "message", with(event.message, "content", wrapper))
}
