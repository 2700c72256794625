//! Keeps hidden what a row replaces, where a row of its type may not replace that span. Plugins that
//! rewind or fold a conversation write such rows.

use super::super::stand_ins::{self, WITHDRAWN, text_block};
use super::{Event, Replay};
use crate::agents::dsh::row::{a_row, message};
use crate::agents::dsh::rules::Kind;
use crate::rows::json::Value;

impl Replay<'_, '_> {
    /// The user message that is to take the place of a row which is only there to replace others.
    pub(super) fn stand_in(&mut self, row: Value<'_>, kind: Kind) -> Option<Vec<u8>> {
        if !matches!(kind, Kind::AssistantMessage | Kind::ToolResult) || !row.get("surfaceOp").is_object() {
            return None;
        }
        let span = self.spare_head(self.stated_span(row)?)?;
        let is_needed = if kind == Kind::ToolResult {
            // A result that cites one wrong row was meant to replace a result.
            span.len() > 1 && self.cited(row.get("sourceEventSeqs")).len() > 1
        } else {
            // A real reply can follow the span that it replaces, and with calls it has to stay a reply.
            let has_calls =
                message(row).get("content").items().any(|block| block.get("type").is("tool-call"));
            !stand_ins::has_content(row) || span.end < self.state.surface.len() && !has_calls
        };
        is_needed.then(|| self.changes.stand_in(row, self.header.format))
    }

    /// Replaces with a note the part of its span that a reply or a system message cannot.
    pub(super) fn withdraw_before(&mut self, event: &Event<'_>) {
        let is_system = event.kind == Kind::SystemMessage;
        if !is_system && event.kind != Kind::AssistantMessage || !event.row.get("surfaceOp").is_object() {
            return;
        }
        let is_meant = !is_system || self.cited(event.row.get("sourceEventSeqs")).len() > 2;
        let span = self.stated_span(event.row).filter(|span| is_meant && (!is_system || span.start == 0));
        let Some(span) = span.and_then(|span| self.spare_head(span.start.max(is_system.into())..span.end))
        else {
            return;
        };
        self.changes.made_up(format_args!("a user message that hides what {} replaced", a_row(event.row)));
        self.state.surface.claim(self.state.next, span);
        let data = stand_ins::data(event.row, self.header.format, &[text_block(WITHDRAWN)]);
        self.insert("user/message", &data, r#","surfaceOp":{}"#);
    }
}
