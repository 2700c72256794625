//! The surface: the list of messages that the model sees, and the rows that rewrite it.

use std::ops::{Range, RangeInclusive};

use rustc_hash::{FxHashMap, FxHashSet};

use super::event::Event;
use super::formats::{CHUNK_ROWS, SEQ_SUFFIXED_ENDS, WRAPPED_RESULTS};
use super::kind::Kind;
use super::message::result_of;
use super::shape::Shapes;
use crate::agents::dsh::rules::report::{ReaderSet, Report};
use crate::agents::{Problem, Rule};
use crate::rows::json::{Member, Value};

#[derive(Clone, Copy, Debug)]
struct Node {
    seq: u64,
    /// Ascends along the surface, which seqs do not once rows are replaced.
    rank: u64,
    kind: Kind,
    /// For a tool result, the fingerprint of all but its content.
    outline: u64,
}

#[derive(Debug, Default)]
pub struct Surface {
    nodes: Vec<Node>,
    /// The ranks that differ from their seq.
    ranks: FxHashMap<u64, u64>,
    /// For each image of a message, whether it is offloaded.
    images: FxHashMap<u64, Vec<bool>>,
    /// A missing system prompt is reported once.
    has_reported_no_system: bool,
}

/// The first and last seq that a replacing row covers, if it says.
pub fn replaced_ends(event: &Event<'_>) -> Option<(u64, u64)> {
    let [start, end] = end_keys(event.format).map(|key| event.surface_op.get(key).count());
    start.zip(end)
}

fn end_keys(format: u32) -> [&'static str; 2] {
    if SEQ_SUFFIXED_ENDS.is_in(format) { ["startSeq", "endSeq"] } else { ["start", "end"] }
}

impl Surface {
    /// For a message, returns the positions that it took over: none if it was appended.
    pub fn event(
        &mut self,
        event: &Event<'_>,
        shapes: &'static Shapes,
        report: &mut Report,
    ) -> Option<Range<usize>> {
        match event.kind {
            Kind::CompactionSummary | Kind::CompactionPrune => self.check_shadowed(event, report),
            Kind::ImageOffload => self.offload(event, shapes, report),
            kind if kind.is_surface() => return Some(self.place(event, report)),
            _ => {}
        }
        None
    }

    /// Whether an `image/offload` has taken this image of a message out of the requests.
    pub fn is_offloaded(&self, seq: u64, image: usize) -> bool {
        self.images.get(&seq).and_then(|images| images.get(image)) == Some(&true)
    }

    fn position(&self, seq: u64) -> Option<usize> {
        let rank = self.ranks.get(&seq).copied().unwrap_or(seq);
        self.nodes.binary_search_by_key(&rank, |node| node.rank).ok().filter(|&at| self.nodes[at].seq == seq)
    }

    fn span(&self, start: u64, end: u64) -> Option<Range<usize>> {
        Some(self.position(start)?..self.position(end)? + 1).filter(|span| !span.is_empty())
    }

    /// Puts the node in place of a span.
    fn insert(&mut self, mut node: Node, span: Range<usize>) {
        let after_last = self.nodes.last().map_or(0, |last| last.rank + 1);
        node.rank = self.nodes.get(span.start).map_or(node.seq.max(after_last), |first| first.rank);
        for removed in self.nodes.splice(span, [node]) {
            self.images.remove(&removed.seq);
            self.ranks.remove(&removed.seq);
        }
        if node.rank != node.seq {
            self.ranks.insert(node.seq, node.rank);
        }
    }

    fn starts_with_system(&self) -> bool {
        self.nodes.first().is_some_and(|node| node.kind == Kind::SystemMessage)
    }

    fn place(&mut self, event: &Event<'_>, report: &mut Report) -> Range<usize> {
        let is_result = event.kind == Kind::ToolResult;
        let node = Node {
            seq: event.seq,
            rank: event.seq,
            kind: event.kind,
            outline: if is_result { result_outline(event) } else { 0 },
        };
        if event.kind == Kind::SystemMessage && !self.nodes.is_empty() && !self.starts_with_system() {
            if self.has_reported_no_system
                || event.suspends_if_doubtful(Rule::Surface, 0..=self.nodes[0].seq, report)
            {
                report.suspend(Rule::Surface);
            } else {
                let text = "is a system message, but the surface does not start with one";
                let fix = "add a system/message as the first message of the first step, and renumber the later rows";
                report.add(
                    report
                        .problem_at(Rule::Surface, ReaderSet::FROM_V4, event.row, text)
                        .map(|problem| problem.with_fix(fix)),
                );
            }
            self.has_reported_no_system = true;
        }
        if is_result || event.kind == Kind::UserMessage {
            let content = if is_result { result_of(event) } else { event.message }.get("content");
            let images = content.items().filter(|block| block.get("type").is("image"));
            let offloaded: Vec<bool> = images.map(|image| image.get("offloaded").is_true()).collect();
            if !offloaded.is_empty() {
                self.images.insert(event.seq, offloaded);
            }
        }
        let mut span = None;
        if !event.surface_op.is("append") {
            span = self.check_replacement(event, node, report).or_else(|| self.cited_span(event));
        }
        let span = span.unwrap_or(self.nodes.len()..self.nodes.len());
        self.insert(node, span.clone());
        span
    }

    /// The best guess at what a faulty row replaces.
    fn cited_span(&self, event: &Event<'_>) -> Option<Range<usize>> {
        let ends = event.sources.runs.iter().flatten().flat_map(|run| [run.start, run.end - 1]);
        let mut positions: Vec<usize> = ends.filter_map(|seq| self.position(seq)).collect();
        positions.sort_unstable();
        Some(*positions.first()?..positions.last()? + 1)
    }

    /// Returns the span, if it is on the surface and cited in full.
    fn check_replacement(&self, event: &Event<'_>, node: Node, report: &mut Report) -> Option<Range<usize>> {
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
        let [start_key, end_key] = end_keys(event.format);
        let [name, start, end] =
            operation.pick(["op", start_key, end_key], |member| report.unexpected(Rule::Surface, by, member));
        report.expect(Rule::Surface, by, name.is("replace"), name, "\"replace\"");
        let [start, end] = [start, end].map(|end| event.earlier.seq(end, ReaderSet::ALL, report));
        let (start, end) = start.zip(end)?;

        let cited = event.sources.sorted().unwrap_or_default();
        let last = cited.last().map_or(end, |run| run.end - 1).max(start).max(end);
        let by =
            ReaderSet::ALL.when(!event.suspends_if_doubtful(Rule::Surface, start.min(end)..=last, report));
        let span = self.span(start, end);
        let is_omitted = |node: &&Node| !contains(&cited, node.seq);
        let omitted =
            span.clone().map_or(usize::MAX, |span| self.nodes[span].iter().filter(is_omitted).count());
        if !by.any() || omitted > 0 {
            report.note_discrepancy(Rule::Surface, ReaderSet::ALL, operation, omitted as u64);
        }
        let Some(span) = span else {
            report.expect(
                Rule::Surface,
                by,
                false,
                operation,
                "a span whose ends are on the surface, in order",
            );
            return None;
        };
        let covered = &self.nodes[span.clone()];
        if span.start == 0
            && self.starts_with_system()
            && (node.kind != Kind::SystemMessage || covered.len() > 1)
        {
            report.fault(
                Rule::Surface,
                by,
                operation,
                "covers the system prompt, which only another may replace, alone",
            );
            return None;
        }
        if node.kind == Kind::ToolResult {
            if !matches!(covered, [Node { kind: Kind::ToolResult, .. }]) {
                report.expect(Rule::Surface, by, false, operation, "exactly one tool/result");
            } else if covered[0].outline != node.outline {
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

    fn check_shadowed(&self, event: &Event<'_>, report: &mut Report) {
        let [range, listed] = event.data.pick(["shadowedRange", "shadowedSeqs"], |_| {});
        let by = event.structure_readers();
        let ends = ["start", "end"].map(|key| {
            let end = range.get(key);
            // Every reader fails on an end that is no seq at all.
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
        let span = self.span(start, end);
        let covered: Vec<u64> =
            self.nodes[span.clone().unwrap_or_default()].iter().map(|node| node.seq).collect();
        let is_exact = span.is_some() && covered == seqs;
        if !by.any() || !is_exact {
            let [covered, seqs] = [covered, seqs].map(FxHashSet::from_iter);
            let extent = covered.symmetric_difference(&seqs).count() as u64;
            report.note_discrepancy(Rule::Compaction, event.structure_readers(), listed, extent);
        }
        report.expect(
            Rule::Compaction,
            by,
            is_exact,
            listed,
            "exactly the rows that the surface has within shadowedRange",
        );
        if self.starts_with_system() && span.is_some_and(|span| span.start == 0) {
            report.fault(Rule::Compaction, by, range, "covers the system prompt");
        }
    }

    fn offload(&mut self, event: &Event<'_>, shapes: &'static Shapes, report: &mut Report) {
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
                    "a message with images on the surface, named once",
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
                    "the next image that is not yet offloaded",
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

fn result_outline(event: &Event<'_>) -> u64 {
    fn with<'a>(object: Value<'a>, key: &str, stand_in: u64) -> u64 {
        object.fingerprint_with(
            |member: &Member<'a>| if member.is(key) { stand_in } else { member.value.fingerprint() },
        )
    }
    let wrapper = if WRAPPED_RESULTS.is_in(event.format) { with(result_of(event), "content", 0) } else { 0 };
    with(event.data, "message", with(event.message, "content", wrapper))
}
