//! Tracks what is still open when a log ends in the middle of a turn, and closes it as DSH would on resuming.

use crate::agents::dsh::model::{
    Appender, CallText, Event, EventKind, NewRow, OpenCalls, Position, blocks_of_type,
};

const NO_RESULT: &str = "The turn was cut off. Whether this call ran is unknown.";

/// The turn, the step, the tool calls and the compaction that are open at some point of a log.
#[derive(Default)]
pub struct OpenTurn {
    position: Position,
    calls: OpenCalls<CallText>,
    pub is_compacting: bool,
}

impl OpenTurn {
    /// Replays the next event of the log.
    pub fn follow(&mut self, event: &Event<'_>) {
        self.position.follow(event);
        match event.kind {
            EventKind::TurnStart | EventKind::TurnEnd => {
                (self.calls, self.is_compacting) = Default::default()
            }
            EventKind::StepEnd => self.calls = OpenCalls::default(),
            EventKind::CompactionStart => self.is_compacting = true,
            EventKind::CompactionEnd | EventKind::EndSeed => self.is_compacting = false,
            EventKind::AssistantMessage => {
                for block in blocks_of_type(event.message(), "tool-call") {
                    self.calls.announce(block.get("id").fingerprint(), CallText::of_block(block));
                }
            }
            EventKind::ToolCall => {
                if let Some(call) = self.calls.get_mut(event.data.get("callId").fingerprint()) {
                    call.started_at = event.seq();
                }
            }
            EventKind::ToolResult if !event.is_replacement() => {
                self.calls.end(event.message().get("source").get("callId").fingerprint());
            }
            _ => {}
        }
    }

    /// Gives the open turn the number that it has after renumbering.
    pub fn set_turn(&mut self, number: u64) {
        self.position.turn.number = number;
    }

    /// Appends the rows that close whatever is open. Returns the seqs of the tool results among them.
    pub fn close(&self, format: u32, out: &mut Appender) -> Vec<u64> {
        let mut results = Vec::new();
        if let Some(step) = self.position.current() {
            for call in self.calls.iter() {
                if call.started_at.is_none() {
                    out.push(NewRow::tool_call(&call.details).in_step(step));
                }
                let result = NewRow::unknown_outcome(&call.details, NO_RESULT, out.next_seq, format);
                results.push(out.push(result.in_step(step).appended()));
            }
            out.push(NewRow::new("step/end", "{}").in_step(step));
        }
        if let Some(turn) = self.position.turn.current() {
            out.push(NewRow::interrupted_turn_end().numbered("turn", turn));
        }
        if self.is_compacting {
            // This row makes DSH abandon the compaction.
            out.push(NewRow::new("session/end-seed", "{}"));
        }
        results
    }
}
