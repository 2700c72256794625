//! Keeps the list of messages that the model sees, so that each replacement names a span that is on it.
//!
//! A replacement of which nothing is left to replace is appended: the model then sees more, never less.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{Event, Replay};
use crate::agents::dsh::mend::members::empty_system_prompt;
use crate::agents::dsh::renumber::{set_list, span_keys};
use crate::agents::dsh::row::{a_row, message};
use crate::agents::dsh::rules::Kind;
use crate::agents::dsh::rules::formats::SYSTEM_MESSAGES;
use crate::rows::json::Value;
use crate::rows::splice::fill;

struct Node {
    seq: u64,
    kind: Kind,
    /// For a tool result, what a replacement must repeat.
    result: Option<Box<Answer>>,
}

/// The turn and step of a call, its id, and the seq of the result.
type Answer = ([u64; 2], Vec<u8>, u64);

#[derive(Default)]
pub struct Surface {
    nodes: Vec<Node>,
    /// The seq of a compaction's row, and the span that it says the next row replaces.
    claim: Option<(u64, Range<usize>)>,
    /// The call that the result on its way here answers.
    pub next_call_id: Vec<u8>,
}

impl Surface {
    pub fn after_row(&mut self, seq: u64) {
        self.claim.take_if(|(claimed_at, _)| *claimed_at != seq);
    }

    pub fn claim(&mut self, seq: u64, span: Range<usize>) {
        self.claim = Some((seq, span));
    }

    pub fn seqs(&self, span: Range<usize>) -> Vec<u64> {
        self.nodes[span].iter().map(|node| node.seq).collect()
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn is_one_result(&self, span: Range<usize>) -> bool {
        matches!(self.nodes[span], [Node { result: Some(_), .. }])
    }

    fn has_head(&self) -> bool {
        self.nodes.first().is_some_and(|node| node.kind == Kind::SystemMessage)
    }
}

impl Replay<'_, '_> {
    pub(super) fn user_message(&mut self, event: &mut Event<'_>) {
        self.ensure_first_step();
        self.leave_inbox(event);
        let source = event.data.get("source");
        let is_checkpoint = source.get("kind").is("compact-checkpoint") || source.get("plugin").is("compact");
        if is_checkpoint && self.replaced_span(event).is_some() {
            self.join_compaction(event, source);
        }
    }

    /// Puts a message on the surface.
    pub(super) fn place(&mut self, event: &mut Event<'_>) {
        let span = self.replaced_span(event);
        let (row, seq) = (event.row, self.state.next);
        let (operation, sources) = (row.get("surfaceOp"), row.get("sourceEventSeqs"));
        let mut cited = if event.kind == Kind::AssistantMessage { Vec::new() } else { self.cited(sources) };
        let mut position = self.state.turns.position();
        if let Some(span) = span.clone() {
            let covered = self.state.surface.seqs(span.clone());
            self.name_span(event, &covered);
            let known: FxHashSet<u64> = cited.iter().copied().collect();
            cited.extend(covered.into_iter().filter(|seq| !known.contains(seq)));
            position =
                self.state.surface.nodes[span.start].result.as_ref().map_or(position, |result| result.0);
        } else if !operation.is("append") {
            if operation.is_object() && event.kind != Kind::AssistantMessage {
                self.changes.mended(format_args!("appended {} that had nothing left to replace", a_row(row)));
            }
            self.correct(event, row, "surfaceOp", br#""append""#);
        }
        if event.kind != Kind::AssistantMessage {
            match cited.is_empty() {
                true => _ = event.splice.remove(row, sources),
                false => set_list(&mut event.splice, row, "sourceEventSeqs", &cited),
            }
        }
        if message(row).get("source").get("kind").is("user") && event.kind != Kind::AssistantMessage {
            self.state.prompts.push(seq);
        }
        let surface = &mut self.state.surface;
        let result = (event.kind == Kind::ToolResult)
            .then(|| Box::new((position, std::mem::take(&mut surface.next_call_id), seq)));
        let end = surface.nodes.len();
        surface.nodes.splice(span.unwrap_or(end..end), [Node { seq, kind: event.kind, result }]);
    }

    /// Gives the surface an empty system prompt ahead of its first message. Without one the log may
    /// open, but not after the next turn.
    pub(super) fn ensure_head(&mut self, event: &Event<'_>) {
        let is_first = event.kind.is_surface()
            && event.kind != Kind::SystemMessage
            && self.state.surface.nodes.is_empty();
        if is_first && SYSTEM_MESSAGES.is_in(self.header.format) {
            let data = fill(r#"{"message":$}"#, &[&empty_system_prompt(self.header.format)]);
            self.make_up("system/message", &data, "");
        }
    }

    pub(super) fn replaced_result(&self, event: &Event<'_>) -> Option<Answer> {
        self.state.surface.nodes[self.replaced_span(event)?.start].result.as_deref().cloned()
    }

    /// The span between two rows if `listed` agrees. Otherwise the one that holds whichever of `listed` are
    /// on the surface, or failing that whichever of the rows between the two.
    pub(super) fn span(&self, ends: [Value<'_>; 2], listed: Value<'_>) -> Option<Range<usize>> {
        let nodes = &self.state.surface.nodes;
        let [start, end] = ends.map(|end| {
            self.state.seqs.of(end).and_then(|seq| nodes.iter().rposition(|node| node.seq == seq))
        });
        let cited: FxHashSet<u64> = self.cited(listed).into_iter().collect();
        let is_cited = |node: &Node| cited.contains(&node.seq);
        let hull = |is_in: &dyn Fn(&Node) -> bool| {
            Some(nodes.iter().position(is_in)?..nodes.iter().rposition(is_in)? + 1)
        };
        let between = || {
            let seqs = self.state.seqs.of(ends[0])?..=self.state.seqs.of(ends[1])?;
            hull(&|node| seqs.contains(&node.seq))
        };
        match start.zip(end) {
            Some((start, end))
                if start <= end && (cited.is_empty() || is_cited(&nodes[start]) && is_cited(&nodes[end])) =>
            {
                Some(start..end + 1)
            }
            _ => hull(&is_cited).or_else(between),
        }
    }

    /// The span without the system prompt, which only another may replace.
    pub(super) fn spare_head(&self, span: Range<usize>) -> Option<Range<usize>> {
        Some(span.start.max(usize::from(self.state.surface.has_head()))..span.end)
            .filter(|span| !span.is_empty())
    }

    /// What a row says that it replaces, whether or not a row of its type may.
    pub(super) fn stated_span(&self, row: Value<'_>) -> Option<Range<usize>> {
        let [start, end, start_seq, end_seq] =
            row.get("surfaceOp").pick(["start", "end", "startSeq", "endSeq"], |_| {});
        let ends = if start.exists() || end.exists() { [start, end] } else { [start_seq, end_seq] };
        self.span(ends, row.get("sourceEventSeqs"))
    }

    /// A row whose `surfaceOp` is lost or garbled still cites what it replaces.
    pub(super) fn replaced_span(&self, event: &Event<'_>) -> Option<Range<usize>> {
        let (operation, surface) = (event.row.get("surfaceOp"), &self.state.surface);
        let claimed =
            surface.claim.clone().map(|(_, span)| span).filter(|_| event.kind != Kind::SystemMessage);
        let is_checkpoint = message(event.row).get("source").get("compactionId").exists();
        let is_replacement = operation.is_object() || event.row.get("sourceEventSeqs").is_array();
        if operation.is("append")
            || event.kind == Kind::AssistantMessage
            || !(is_replacement || is_checkpoint && claimed.is_some())
        {
            return None;
        }
        let span = claimed.or_else(|| self.stated_span(event.row))?;
        match event.kind {
            Kind::SystemMessage if span.start == 0 => Some(0..1),
            Kind::ToolResult => Some(span).filter(|span| surface.is_one_result(span.clone())),
            _ => self.spare_head(span),
        }
    }

    fn name_span(&mut self, event: &mut Event<'_>, covered: &[u64]) {
        let (&[first, ..], &[.., last]) = (covered, covered) else { return };
        let [start, end] = span_keys(self.header.format);
        let operation = event.row.get("surfaceOp");
        let stated = [start, end].map(|key| self.state.seqs.of(operation.get(key)));
        if stated != [Some(first), Some(last)] && !event.is_made_up {
            self.changes.mended(format_args!("corrected the span that {} replaces", a_row(event.row)));
        }
        if operation.get("op").is("replace")
            && operation.members().count() == 3
            && operation.get(start).exists()
        {
            event.splice.set_count(operation, start, first);
            event.splice.set_count(operation, end, last);
        } else {
            event.splice.set(
                event.row,
                "surfaceOp",
                format!(r#"{{"op":"replace","{start}":{first},"{end}":{last}}}"#),
            );
        }
    }
}
