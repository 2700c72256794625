//! Builds user messages that stand in for rows which DSH cannot accept.
//!
//! Simply removing a row that replaces earlier messages would send those messages to the model again. The stand-in is
//! a user message because no other type may replace any span, at any point of a log and in every format.

use crate::agents::dsh::model::{Event, EventKind, NewRow, new_id, own_message, text_block};
use crate::rows::json::Value;

/// A stand-in with nothing to quote has this text, because some providers refuse an empty message.
pub const WITHDRAWN: &str = "(Messages here were taken back.)";

/// Returns a user message with these content blocks, to stand in for `event`.
pub fn message_for(event: &Event<'_>, blocks: &[Vec<u8>], format: u32) -> NewRow {
    own_message(&new_id(event.row, 0), blocks, format)
}

/// Returns a user message with the seq, the replaced span and the words of `event`, which must have a `surfaceOp`.
pub fn with_same_span(event: &Event<'_>, format: u32) -> Vec<u8> {
    let mut row = message_for(event, &quoted_content(event), format);
    if event.source_seqs.items().next().is_some() {
        row = row.with("sourceEventSeqs", event.source_seqs.raw());
    }
    row.with("surfaceOp", event.surface_op.raw()).text(event.stated_seq.count(), event.time().unwrap_or(0))
}

/// Returns whether a message has any content that a stand-in could quote.
pub fn has_content(event: &Event<'_>) -> bool {
    !blocks_of(event.message().get("content")).is_empty()
}

/// Returns the content of a message as blocks that a user message may hold. If the speaker was the assistant or a
/// tool, a first block says so.
pub fn quoted_content(event: &Event<'_>) -> Vec<Vec<u8>> {
    let mut blocks = blocks_of(event.message().get("content"));
    let lead = match event.kind {
        _ if blocks.is_empty() => WITHDRAWN,
        EventKind::ToolResult => "(A tool returned:)\n",
        kind if kind == EventKind::AssistantMessage || event.message().get("role").is("assistant") => {
            "(The assistant replied:)\n"
        }
        _ => return blocks,
    };
    blocks.insert(0, text_block(lead));
    blocks
}

/// Converts content to blocks for a user message. Reasoning is left out, as DSH leaves it out of a user message.
fn blocks_of(content: Value<'_>) -> Vec<Vec<u8>> {
    let words =
        |value: Value<'_>| value.units().map(|units| String::from_utf16_lossy(&units)).unwrap_or_default();
    let blocks = content.items().flat_map(|block| match block.get("type").is("tool-result") {
        true => block.get("content").items().collect(),
        false => vec![block],
    });
    let quote = |block: Value<'_>| match block.get("type").string().as_deref() {
        Some("reasoning") => None,
        Some("text") => block.get("text").is_name().then(|| text_block(&words(block.get("text")))),
        Some("tool-call") => {
            let [name, arguments] = ["name", "arguments"].map(|key| words(block.get(key)));
            Some(text_block(&format!("\n(It called {name} with {arguments})\n")))
        }
        Some(kind @ ("tool-addition" | "tool-removal")) => {
            let change = if kind == "tool-addition" { "added" } else { "removed" };
            Some(text_block(&format!("(The tool {} was {change}.)\n", words(block.get("toolName")))))
        }
        _ => Some(block.raw().to_vec()),
    };
    blocks.filter_map(quote).collect()
}
