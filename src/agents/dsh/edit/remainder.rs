//! Tracks what an edit leaves of the messages that a summary, or another replacement, covers.
//!
//! `drop` needs to know whether a summary still has anything to stand for. Also, a compaction states how many tokens
//! it replaces, and the reader of format 0 fails if it states more than there are, so both `drop` and `trim` must
//! lower that figure.

use std::ops::Range;

use crate::agents::dsh::model::{Event, Surface, metered_tokens};
use crate::rows::json::Value;
use crate::rows::splice::Splice;

/// What an edit leaves of one message of the old log, or of a span of them.
#[derive(Clone, Copy, Default)]
pub struct Remainder {
    /// This is true if any of the messages is still in the log. It is false for an empty span.
    pub survives: bool,
    /// This is true if any of the messages was removed or shortened, or was made from one that was.
    pub is_changed: bool,
    /// DSH counts this many tokens for what is left of them.
    pub tokens: u64,
}

/// The surface of the old log, with the [`Remainder`] of each message.
#[derive(Default)]
pub struct Remainders(Surface<Remainder>);

impl Remainders {
    pub fn surface(&self) -> &Surface<Remainder> {
        &self.0
    }

    /// Takes the next message of the old log.
    pub fn place(&mut self, event: &Event<'_>, remainder: Remainder) {
        self.0.insert(event.seq().unwrap_or(0), remainder, self.0.replaced_by(event));
    }

    /// Returns what is left of the messages that `event` replaces.
    pub fn replaced_by(&self, event: &Event<'_>) -> Remainder {
        self.sum(self.0.replaced_by(event))
    }

    /// Returns what is left of the messages that a `compaction/summary` or `compaction/prune` names.
    pub fn compacted_by(&self, event: &Event<'_>) -> Remainder {
        self.sum(self.0.compacted_by(event))
    }

    fn sum(&self, span: Option<Range<usize>>) -> Remainder {
        self.0.nodes()[span.unwrap_or_default()].iter().fold(Remainder::default(), |sum, node| Remainder {
            survives: sum.survives || node.message.survives,
            is_changed: sum.is_changed || node.message.is_changed,
            tokens: sum.tokens + node.message.tokens,
        })
    }
}

impl Remainder {
    /// Returns the remainder of a message that stays in the log as `event`.
    pub fn kept(event: &Event<'_>, is_changed: bool) -> Self {
        Self { survives: true, is_changed, tokens: metered_tokens(event) }
    }

    /// Makes a compaction of these messages state no more tokens than are left of them.
    pub fn restate<'a>(self, splice: &mut Splice<'a>, data: Value<'a>) {
        if self.is_changed && data.get("shadowedTokenCount").count() > Some(self.tokens) {
            splice.set_count(data, "shadowedTokenCount", self.tokens);
        }
    }
}
