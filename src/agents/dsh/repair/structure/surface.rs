//! Tracks the surface, which is the list of messages that the model is sent, so that each replacement names a span
//! that is on it.
//!
//! If nothing is left of the span that a message replaces, the message is appended. The model then sees more than it
//! did, and never less.

use std::ops::Range;

use super::super::changes::a_row;
use super::Replay;
use crate::agents::dsh::model::EventEdit;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::formats::SYSTEM_MESSAGES;
use crate::agents::dsh::model::{Event, NewRow, Surface, replacement, span_keys};
use crate::agents::dsh::repair::members::empty_system_prompt;
use crate::rows::json::Value;
use crate::rows::splice::fill;

/// What the repair remembers about a message on the surface.
pub struct SurfaceMessage {
    kind: EventKind,
    result: Option<Box<ResultIdentity>>,
}

/// The values that a tool result must repeat if it replaces this result.
#[derive(Clone)]
pub struct ResultIdentity {
    pub turn_and_step: [u64; 2],
    /// This is the id of the call, as JSON text.
    pub call_id: Vec<u8>,
    pub seq: u64,
}

/// The surface of the repaired log, and what is known in advance about its next message.
#[derive(Default)]
pub struct SurfaceState {
    pub messages: Surface<SurfaceMessage>,
    /// This holds the seq of a compaction's row, and the span that it says the next row replaces.
    claim: Option<(u64, Range<usize>)>,
    /// This is the id of the call that the result being replayed answers.
    pub next_call_id: Vec<u8>,
}

impl SurfaceState {
    /// Forgets a claim that an earlier row made, since a claim holds only for the row that follows it.
    pub fn after_row(&mut self, seq: u64) {
        self.claim.take_if(|(claimed_at, _)| *claimed_at != seq);
    }

    /// Records that the row after `seq` is to replace this span.
    pub fn claim(&mut self, seq: u64, span: Range<usize>) {
        self.claim = Some((seq, span));
    }

    fn is_one_result(&self, span: Range<usize>) -> bool {
        span.len() == 1 && self.result_at(span.start).is_some()
    }

    fn result_at(&self, position: usize) -> Option<&ResultIdentity> {
        self.messages.nodes()[position].message.result.as_deref()
    }

    /// Returns whether the surface starts with a system prompt.
    fn has_system_prompt(&self) -> bool {
        self.messages.nodes().first().is_some_and(|node| node.message.kind == EventKind::SystemMessage)
    }
}

impl Replay<'_, '_> {
    pub(super) fn user_message(&mut self, event: &mut EventEdit<'_>) {
        self.ensure_first_step();
        self.leave_inbox(event);
        let source = event.data.get("source");
        let is_checkpoint = source.get("kind").is("compact-checkpoint") || source.get("plugin").is("compact");
        if is_checkpoint && self.replaced_span(event).is_some() {
            self.join_compaction(event, source);
        }
    }

    /// Puts a message on the surface, and corrects its `surfaceOp` and `sourceEventSeqs` to match.
    pub(super) fn place(&mut self, event: &mut EventEdit<'_>) {
        let span = self.replaced_span(event);
        let (row, seq) = (event.row, self.state.next);
        let (operation, sources) = (event.surface_op, event.source_seqs);
        let mut turn_and_step = self.state.turns.numbers();
        let covered = self.state.surface.messages.seqs(span.clone().unwrap_or_default());
        if let Some(span) = &span {
            self.name_span(event, &covered);
            turn_and_step =
                self.state.surface.result_at(span.start).map_or(turn_and_step, |result| result.turn_and_step);
        } else if !operation.is("append") {
            if operation.is_object() && event.kind != EventKind::AssistantMessage {
                self.changes.mended(format_args!("appended {} that had nothing left to replace", a_row(row)));
            }
            self.correct(event, row, "surfaceOp", br#""append""#);
        }
        if event.kind != EventKind::AssistantMessage {
            let cited = self.cited(sources);
            match cited.is_empty() && covered.is_empty() {
                true => _ = event.splice.remove(row, sources),
                false => event.set_sources(cited, &covered),
            }
        }
        if event.message().get("source").get("kind").is("user") && event.kind != EventKind::AssistantMessage {
            self.state.prompts.push(seq);
        }
        let surface = &mut self.state.surface;
        let result = (event.kind == EventKind::ToolResult).then(|| {
            Box::new(ResultIdentity {
                turn_and_step,
                call_id: std::mem::take(&mut surface.next_call_id),
                seq,
            })
        });
        surface.messages.insert(seq, SurfaceMessage { kind: event.kind, result }, span);
    }

    /// Gives the surface an empty system prompt ahead of its first message. A log without one may open now, but it no
    /// longer opens after the next turn.
    pub(super) fn ensure_system_prompt(&mut self, event: &EventEdit<'_>) {
        let is_first = event.kind.is_message()
            && event.kind != EventKind::SystemMessage
            && self.state.surface.messages.nodes().is_empty();
        if is_first && SYSTEM_MESSAGES.is_in(self.header.format) {
            let data = fill(r#"{"message":$}"#, &[&empty_system_prompt(self.header.format)]);
            self.make_up(NewRow::new("system/message", data));
        }
    }

    /// Returns the tool result that this row replaces, if it replaces one.
    pub(super) fn replaced_result(&self, event: &EventEdit<'_>) -> Option<ResultIdentity> {
        self.state.surface.result_at(self.replaced_span(event)?.start).cloned()
    }

    /// Finds the span of the surface that a row means by its two `ends` and its list of seqs.
    ///
    /// The span between the ends is used if `listed` agrees with them. The next choice is the span around those of
    /// `listed` that are on the surface. The last is the span around the messages whose seqs lie between the ends.
    pub(super) fn span(&self, ends: [Value<'_>; 2], listed: Value<'_>) -> Option<Range<usize>> {
        let surface = &self.state.surface.messages;
        let ends = self.state.seqs.of(ends[0]).zip(self.state.seqs.of(ends[1]));
        let cited = self.cited(listed);
        let agreed =
            ends.filter(|(start, end)| cited.is_empty() || cited.contains(start) && cited.contains(end));
        let between = |(start, end)| {
            surface.span_around(
                surface.nodes().iter().map(|node| node.seq).filter(|seq| (start..=end).contains(seq)),
            )
        };
        (agreed.and_then(|(start, end)| surface.span(start, end)))
            .or_else(|| surface.span_around(cited))
            .or_else(|| between(ends?))
    }

    /// Returns the span without the leading system prompt, which only another system message may replace.
    pub(super) fn without_system_prompt(&self, span: Range<usize>) -> Option<Range<usize>> {
        Some(span.start.max(usize::from(self.state.surface.has_system_prompt()))..span.end)
            .filter(|span| !span.is_empty())
    }

    /// Returns the span that a row says it replaces, whether or not a row of its type may replace it.
    pub(super) fn stated_span(&self, event: &Event<'_>) -> Option<Range<usize>> {
        self.span(event.replaced_ends(), event.source_seqs)
    }

    /// Returns the span that a row replaces in the repaired log, or `None` if the row is appended. If its `surfaceOp`
    /// is lost or garbled, the rows that it cites still show the span.
    pub(super) fn replaced_span(&self, event: &EventEdit<'_>) -> Option<Range<usize>> {
        let (operation, surface) = (event.surface_op, &self.state.surface);
        let claimed =
            surface.claim.clone().map(|(_, span)| span).filter(|_| event.kind != EventKind::SystemMessage);
        let is_checkpoint = event.message().get("source").get("compactionId").exists();
        let is_replacement = operation.is_object() || event.source_seqs.is_array();
        if operation.is("append")
            || event.kind == EventKind::AssistantMessage
            || !(is_replacement || is_checkpoint && claimed.is_some())
        {
            return None;
        }
        let span = claimed.or_else(|| self.stated_span(event))?;
        match event.kind {
            EventKind::SystemMessage if span.start == 0 => Some(0..1),
            EventKind::ToolResult => Some(span).filter(|span| surface.is_one_result(span.clone())),
            _ => self.without_system_prompt(span),
        }
    }

    /// Makes the row's `surfaceOp` name the first and the last of the `covered` seqs.
    fn name_span(&mut self, event: &mut EventEdit<'_>, covered: &[u64]) {
        let (&[first, ..], &[.., last]) = (covered, covered) else { return };
        let [start, end] = span_keys(self.header.format);
        let operation = event.surface_op;
        let stated = [start, end].map(|key| self.state.seqs.of(operation.get(key)));
        if stated != [Some(first), Some(last)] && !self.state.is_made_up {
            self.changes.mended(format_args!("corrected which messages {} replaces", a_row(event.row)));
        }
        if operation.get("op").is("replace")
            && operation.members().count() == 3
            && operation.get(start).exists()
        {
            event.set_replaced_span(covered);
        } else {
            event.splice.set(event.row, "surfaceOp", replacement(first, last, self.header.format));
        }
    }
}
