//! An event is a row after the header. It has a type, a seq, a time and `data`.

use super::formats::WRAPPED_RESULTS;
use super::{EventKind, stream};
use crate::rows::json::Value;

/// One event, however broken its row is. A member that the row lacks is a missing [`Value`].
#[derive(Clone, Copy)]
pub struct Event<'a> {
    pub row: Value<'a>,
    pub kind: EventKind,
    pub type_name: Value<'a>,
    pub stated_seq: Value<'a>,
    pub stated_time: Value<'a>,
    pub data: Value<'a>,
    /// How a message joins the surface: `"append"`, or the span that it replaces.
    pub surface_op: Value<'a>,
    /// The earlier events that this one was made from.
    pub source_seqs: Value<'a>,
    pub ignorable: Value<'a>,
    /// Whether the row has a member that is not one of [`Self::KEYS`].
    pub has_other_members: bool,
}

impl<'a> Event<'a> {
    pub const KEYS: [&'static str; 7] =
        ["type", "seq", "time", "data", "surfaceOp", "sourceEventSeqs", "ignorable"];

    /// Reads a row of a log in this format.
    pub fn read(row: Value<'a>, format: u32) -> Self {
        Self::of_any_format(row).in_format(format)
    }

    /// Reads a row where the format is unknown, or does not matter.
    pub fn of_any_format(row: Value<'a>) -> Self {
        let mut event = Self::of_kind(row, EventKind::Other);
        event.kind = EventKind::named(event.type_name.bytes().unwrap_or_default());
        event
    }

    /// Reads a row whose type the caller has already looked up.
    #[inline]
    pub fn of_kind(row: Value<'a>, kind: EventKind) -> Self {
        let mut has_other_members = false;
        let [type_name, stated_seq, stated_time, data, surface_op, source_seqs, ignorable] =
            row.pick(Self::KEYS, |_| has_other_members = true);
        Self {
            row,
            kind,
            type_name,
            stated_seq,
            stated_time,
            data,
            surface_op,
            source_seqs,
            ignorable,
            has_other_members,
        }
    }

    /// Returns the event with the kind `Other` if this format does not have its type.
    pub fn in_format(self, format: u32) -> Self {
        Self { kind: if self.kind.exists_in(format) { self.kind } else { EventKind::Other }, ..self }
    }

    /// The seq that the row states. A packed row states that of its first piece.
    pub fn seq(&self) -> Option<u64> {
        self.stated_seq.count().or_else(|| self.row.get("seq0").count())
    }

    /// The key under which a row of this kind must state its seq.
    pub fn seq_key(&self) -> &'static str {
        if self.kind == EventKind::Packed { "seq0" } else { "seq" }
    }

    /// How many seqs the row takes: one, or one for each piece of a packed row.
    pub fn width(&self) -> u64 {
        match self.kind {
            EventKind::Packed => stream::packed_pieces(self.data).items().count().max(1) as u64,
            _ => 1,
        }
    }

    /// The time that the row states, in milliseconds since 1970.
    pub fn time(&self) -> Option<i64> {
        self.stated_time.integer().or_else(|| self.row.get("time0").integer())
    }

    /// The message of a row that holds one. A user's message, and any in the oldest form, is `data` itself.
    pub fn message(&self) -> Value<'a> {
        let nested = self.data.get("message");
        let is_data =
            !nested.is_object() || self.kind == EventKind::UserMessage && self.data.get("content").exists();
        if is_data { self.data } else { nested }
    }

    /// The object that holds a tool result's `toolCallId`, `content` and `isError`.
    pub fn tool_result(&self, format: u32) -> Value<'a> {
        let message = self.data.get("message");
        if !WRAPPED_RESULTS.is_in(format) {
            return message;
        }
        let content = message.get("content");
        content.items().next().unwrap_or(content.get("0"))
    }

    /// Whether this message takes the place of earlier ones, as a summary does.
    pub fn is_replacement(&self) -> bool {
        self.surface_op.is_object()
    }

    /// Whether this is a result that was written for a call whose real result never came.
    pub fn is_placeholder_result(&self) -> bool {
        self.data.get("error").get("code").is("TOOL_OUTCOME_UNKNOWN") || self.is_result_of_unstarted_call()
    }

    /// Whether this is a result that DSH wrote for a call which it never started.
    pub fn is_result_of_unstarted_call(&self) -> bool {
        self.data.get("error").get("code").is("TOOL_NOT_STARTED")
    }

    /// Whether this row is about a hook. Such a row names its turn, though its kind is `Other`.
    pub fn is_of_hook(&self) -> bool {
        self.type_name.escaped().is_some_and(|name| name.starts_with(b"hook/"))
    }

    /// The system prompt that this row holds: a system message's content or, up to format 2, a member of a
    /// request header.
    pub fn system_prompt(&self) -> Option<Value<'a>> {
        match self.kind {
            EventKind::SystemMessage => Some(self.message().get("content")),
            EventKind::RequestHeader => {
                Some(self.data.get("header").get("system")).filter(|text| text.is_string())
            }
            _ => None,
        }
    }
}

/// Whether the user wrote this message, and not DSH or a plugin.
pub fn is_prompt(message: Value<'_>) -> bool {
    let source = message.get("source").get("kind");
    source.is("user") || !source.exists()
}

/// The blocks in a message's content that have this type, such as `tool-call`.
pub fn blocks_of_type<'a>(message: Value<'a>, name: &'a str) -> impl Iterator<Item = Value<'a>> {
    message.get("content").items().filter(move |block| block.get("type").is(name))
}
