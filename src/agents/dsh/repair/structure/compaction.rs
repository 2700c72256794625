//! Keeps each compaction whole. DSH requires one start, one summary and one end under the same id, and they must all
//! lie within one turn or between two turns.

use super::{Replay, Replayed};
use crate::agents::dsh::model::EventEdit;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::formats::LEGACY_FORMS;
use crate::agents::dsh::model::{NewRow, new_id};
use crate::rows::json::Value;
use crate::rows::splice::fill;

const INCOMPLETE: &[u8] = br#""the log does not hold the whole of this compaction""#;

/// A compaction that has started and not ended. Its members are JSON text, which is empty for a missing member.
pub struct PendingCompaction {
    id: Vec<u8>,
    command: Vec<u8>,
    has_summary: bool,
}

impl Replay<'_, '_> {
    pub(super) fn start_compaction(&mut self, event: &mut EventEdit<'_>) {
        self.abort_compaction();
        let stated = event.data.get("compactionId");
        let is_usable = stated.is_name() || !stated.exists() && LEGACY_FORMS.is_in(self.header.format);
        let id = if is_usable { stated.raw().to_vec() } else { new_id(event.row, self.state.next) };
        if !is_usable && event.splice.set(event.data, "compactionId", &id) {
            self.changes.made_up("an id for a summary of earlier turns");
        }
        self.name_turn(event);
        let command = event.data.get("sourceCommandId").raw().to_vec();
        self.state.compaction = Some(PendingCompaction { id, command, has_summary: false });
    }

    /// Replays a `compaction/summary` or `compaction/prune`, which names the span that the next row replaces.
    pub(super) fn compact_span(&mut self, event: &mut EventEdit<'_>) -> Replayed {
        let data = event.data;
        let span = self.without_system_prompt(self.span(event.compacted_ends(), event.compacted_seqs())?)?;
        if event.kind == EventKind::CompactionSummary {
            if self.state.compaction.as_ref().is_some_and(|open| open.has_summary) {
                self.abort_compaction();
            }
            self.join_compaction(event, data);
            self.state.compaction.as_mut()?.has_summary = true;
        }
        let seqs = self.state.surface.messages.seqs(span.clone());
        if self.cited(event.compacted_seqs()) != seqs {
            self.changes.mended("made a summary of earlier turns name the rows that it replaces");
        }
        event.set_compacted_span(&seqs);
        self.state.surface.claim(self.state.next, span);
        Some(())
    }

    pub(super) fn end_compaction(&mut self, event: &mut EventEdit<'_>) -> Replayed {
        let has_summary = self.state.compaction.as_ref()?.has_summary;
        self.join_compaction(event, event.data);
        self.name_turn(event);
        if !has_summary && !event.data.get("error").exists() {
            self.correct(event, event.data, "error", INCOMPLETE);
        }
        self.state.compaction = None;
        Some(())
    }

    /// Ends the open compaction, if there is one, with a made-up row.
    pub(super) fn abort_compaction(&mut self) {
        if self.state.compaction.is_some() {
            self.make_up(NewRow::new("compaction/end", "{}"));
        }
    }

    /// Makes the object `holder` name the open compaction. If none is open, a start is made up from the ids in
    /// `holder`.
    pub(super) fn join_compaction<'a>(&mut self, event: &mut EventEdit<'a>, holder: Value<'a>) {
        let [id, command] = holder.pick(["compactionId", "sourceCommandId"], |_| {});
        if self.state.compaction.is_none() {
            let command = if command.is_name() {
                fill(r#","sourceCommandId":$"#, &[command.raw()])
            } else {
                Vec::new()
            };
            let data =
                fill(r#"{"compactionId":$$}"#, &[if id.is_name() { id.raw() } else { b"null" }, &command]);
            self.make_up(NewRow::new("compaction/start", data));
        }
        let Some(open) = &self.state.compaction else { return };
        let is_implied = LEGACY_FORMS.is_in(self.header.format) && !id.exists();
        let wanted = [("compactionId", open.id.clone()), ("sourceCommandId", open.command.clone())];
        for (key, text) in wanted.into_iter().skip(usize::from(is_implied)) {
            if !text.is_empty() {
                self.correct(event, holder, key, &text);
            } else if event.splice.remove(holder, holder.get(key)) {
                self.changes.keep_member(event.row, holder.get(key));
            }
        }
    }

    /// Sets the row's `turn` to the open turn, or to null between turns.
    fn name_turn(&mut self, event: &mut EventEdit<'_>) {
        match self.state.turns.turn() {
            Some(turn) => event.splice.set_count(event.data, "turn", turn),
            None => event.splice.set(event.data, "turn", "null"),
        };
    }
}
