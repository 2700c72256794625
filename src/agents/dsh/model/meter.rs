//! The tokens of a conversation as DSH's own meter counts them.
//!
//! The meter keeps only a total. It adds each message that is appended, and subtracts what a compaction says that it
//! replaces, as `shadowedTokenCount`. A release of format 0 does not open a log whose total ends below zero, so whatever
//! judges or rewrites that member must count exactly as the meter does. `tokens.rs` is another matter: it estimates
//! what a provider will count.

use std::ops::Range;

use super::{Event, EventKind, Surface};
use crate::rows::json::{Type, Value};

const CHARACTERS_PER_TOKEN: u64 = 4;
const TOKENS_AROUND_BLOCK: u64 = 4;
const TOKENS_AROUND_MESSAGE: u64 = 4;
/// What is nested more deeply than this is not looked into.
const DEEPEST: u32 = 64;

/// Returns the tokens that the meter counts for the message of this row.
pub fn metered_tokens(event: &Event<'_>) -> u64 {
    let content = event.message().get("content");
    let is_left_out = event.kind == EventKind::AssistantMessage && content.items().next().is_none();
    if is_left_out { 0 } else { tokens_of_blocks(content, DEEPEST) + TOKENS_AROUND_MESSAGE }
}

/// The surface, with the tokens that the meter's total holds for each message.
#[derive(Debug, Default)]
pub struct MeteredSurface {
    surface: Surface<u64>,
    /// This is the seq of the row after the last compaction row. Only that row can be the compaction's replacement.
    replacement_seq: Option<u64>,
}

impl MeteredSurface {
    /// Replays the next event. Returns the tokens that the meter adds for it.
    pub fn follow(&mut self, event: &Event<'_>) -> u64 {
        if matches!(event.kind, EventKind::CompactionSummary | EventKind::CompactionPrune) {
            self.replacement_seq = event.seq().map(|seq| seq + 1);
        }
        if !event.kind.is_message() {
            return 0;
        }
        // The meter overlooks a replacement that no compaction announces, and goes on counting what that replaced.
        let is_counted = !event.is_replacement() || event.seq() == self.replacement_seq;
        let span = self.surface.replaced_by(event);
        let tokens = if is_counted { metered_tokens(event) } else { self.tokens_in(span.clone()) };
        self.surface.insert(event.seq().unwrap_or(0), tokens, span);
        if is_counted { tokens } else { 0 }
    }

    /// Returns the `shadowedTokenCount` that a `compaction/summary` or `compaction/prune` row should state.
    pub fn compacted_by(&self, event: &Event<'_>) -> u64 {
        self.tokens_in(self.surface.compacted_by(event))
    }

    fn tokens_in(&self, span: Option<Range<usize>>) -> u64 {
        self.surface.nodes()[span.unwrap_or_default()].iter().map(|node| node.message).sum()
    }
}

fn tokens_of_blocks(blocks: Value<'_>, depth: u32) -> u64 {
    let of_text = |text: Value<'_>| (text.unit_count() as u64).div_ceil(CHARACTERS_PER_TOKEN);
    let of_block = |block: Value<'_>| {
        let [kind, text, name, arguments, content] =
            block.pick(["type", "text", "name", "arguments", "content"], |_| {});
        if kind.is("text") || kind.is("reasoning") {
            of_text(text)
        } else if kind.is("tool-call") {
            of_text(name) + of_text(arguments)
        } else if kind.is("tool-result") && depth > 0 {
            tokens_of_blocks(content, depth - 1)
        } else {
            printed_length(block, depth).div_ceil(CHARACTERS_PER_TOKEN)
        }
    };
    blocks.items().map(|block| of_block(block) + TOKENS_AROUND_BLOCK).sum()
}

/// Returns the length of a value as `JSON.stringify` prints it, however the log spells it.
fn printed_length(value: Value<'_>, depth: u32) -> u64 {
    // Each part is followed by a comma or by the closing bracket.
    let in_brackets =
        |parts: &mut dyn Iterator<Item = u64>| 1 + parts.map(|part| part + 1).sum::<u64>().max(1);
    match value.kind() {
        Type::String => printed_text_length(value.units().unwrap_or_default()),
        Type::Array if depth > 0 => {
            in_brackets(&mut value.items().map(|item| printed_length(item, depth - 1)))
        }
        Type::Object if depth > 0 => in_brackets(&mut value.members().map(|member| {
            let key = printed_text_length(String::from_utf8_lossy(&member.key()).encode_utf16());
            key + 1 + printed_length(member.value, depth - 1)
        })),
        _ => value.integer().map_or(value.raw().len(), |number| number.to_string().len()) as u64,
    }
}

fn printed_text_length(units: impl IntoIterator<Item = u16>) -> u64 {
    let lengths = char::decode_utf16(units).map(|letter| match letter {
        Ok('"' | '\\' | '\u{8}' | '\t' | '\n' | '\u{c}' | '\r') => r"\n".len(),
        Ok('\0'..' ') | Err(_) => r"\u0000".len(),
        Ok(letter) => letter.len_utf16(),
    });
    (lengths.sum::<usize>() + r#""""#.len()) as u64
}
