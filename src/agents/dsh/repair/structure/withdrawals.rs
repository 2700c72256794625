//! Keeps hidden what a row replaces, where a row of its type may not replace that span. Plugins that
//! rewind or fold a conversation write such rows.

use super::super::changes::a_row;
use super::super::stand_ins::{self, WITHDRAWN};
use super::Replay;
use crate::agents::dsh::model::EventEdit;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::{Event, blocks_of_type, text_block};

impl Replay<'_, '_> {
    /// The user message that is to take the place of a row which is only there to replace others.
    pub(super) fn stand_in(&mut self, event: &Event<'_>) -> Option<Vec<u8>> {
        let Event { row, kind, .. } = *event;
        if !matches!(kind, EventKind::AssistantMessage | EventKind::ToolResult) || !event.is_replacement() {
            return None;
        }
        let span = self.spare_head(self.stated_span(event)?)?;
        let is_needed = if kind == EventKind::ToolResult {
            // A result that cites one wrong row was meant to replace a result.
            span.len() > 1 && self.cited(event.source_seqs).len() > 1
        } else {
            // A real reply can follow the span that it replaces, and with calls it has to stay a reply.
            let has_calls = blocks_of_type(event.message(), "tool-call").next().is_some();
            !stand_ins::has_content(event)
                || span.end < self.state.surface.messages.nodes().len() && !has_calls
        };
        is_needed.then(|| self.changes.stand_in(row, self.header.format))
    }

    /// Replaces with a note the part of its span that a reply or a system message cannot.
    pub(super) fn withdraw_before(&mut self, event: &EventEdit<'_>) {
        let is_system = event.kind == EventKind::SystemMessage;
        if !is_system && event.kind != EventKind::AssistantMessage || !event.is_replacement() {
            return;
        }
        let is_meant = !is_system || self.cited(event.source_seqs).len() > 2;
        let span = self.stated_span(event).filter(|span| is_meant && (!is_system || span.start == 0));
        let Some(span) = span.and_then(|span| self.spare_head(span.start.max(is_system.into())..span.end))
        else {
            return;
        };
        self.changes.made_up(format_args!("a user message that hides what {} replaced", a_row(event.row)));
        self.state.surface.claim(self.state.next, span);
        let note = stand_ins::message_for(event, &[text_block(WITHDRAWN)], self.header.format);
        // Replaying the row fills in the span that was just claimed for it.
        self.insert(note.with("surfaceOp", "{}"));
    }
}
