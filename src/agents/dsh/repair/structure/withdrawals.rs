//! Keeps messages hidden when a row replaces them although a row of its type may not.
//!
//! Plugins that rewind or fold a conversation write such rows. A user message, which may replace any span, takes over
//! the replacing.

use super::super::changes::a_row;
use super::super::stand_ins::{self, WITHDRAWN};
use super::Replay;
use crate::agents::dsh::model::EventEdit;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::{Event, blocks_of_type, text_block};

impl Replay<'_, '_> {
    /// Returns a user message to take the place of a reply or a result that exists only to replace other messages.
    pub(super) fn stand_in(&mut self, event: &Event<'_>) -> Option<Vec<u8>> {
        let Event { row, kind, .. } = *event;
        if !matches!(kind, EventKind::AssistantMessage | EventKind::ToolResult) || !event.is_replacement() {
            return None;
        }
        let span = self.without_system_prompt(self.stated_span(event)?)?;
        let is_needed = if kind == EventKind::ToolResult {
            // A result that cites only one row, though a wrong one, was meant to replace a single result.
            span.len() > 1 && self.cited(event.source_seqs).len() > 1
        } else {
            // A real reply can instead follow the span that it replaces, and a reply with calls has to stay a reply.
            let has_calls = blocks_of_type(event.message(), "tool-call").next().is_some();
            !stand_ins::has_content(event)
                || span.end < self.state.surface.messages.nodes().len() && !has_calls
        };
        is_needed.then(|| self.changes.stand_in(row, self.header.format))
    }

    /// Writes a note ahead of a reply or a system message. The note replaces the part of the row's span that a row of
    /// its type may not replace.
    pub(super) fn withdraw_before(&mut self, event: &EventEdit<'_>) {
        let is_system = event.kind == EventKind::SystemMessage;
        if !is_system && event.kind != EventKind::AssistantMessage || !event.is_replacement() {
            return;
        }
        let is_meant = !is_system || self.cited(event.source_seqs).len() > 2;
        let span = self.stated_span(event).filter(|span| is_meant && (!is_system || span.start == 0));
        let Some(span) =
            span.and_then(|span| self.without_system_prompt(span.start.max(is_system.into())..span.end))
        else {
            return;
        };
        self.changes.made_up(format_args!("a user message that hides what {} replaced", a_row(event.row)));
        self.state.surface.claim(self.state.next, span);
        let note = stand_ins::message_for(event, &[text_block(WITHDRAWN)], self.header.format);
        // The replay fills in the `surfaceOp` from the span that was just claimed.
        self.insert(note.with("surfaceOp", "{}"));
    }
}
