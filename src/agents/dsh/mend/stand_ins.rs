//! User messages that stand in for rows which the harness cannot take. Only a user message may replace
//! any span, at any point of a log and in every format.

use crate::agents::dsh::row::{first_time, message, new_id};
use crate::agents::dsh::rules::formats::PLUGIN_SOURCES;
use crate::rows::json::Value;
use crate::rows::splice::{array, fill, quoted};

/// Some providers refuse an empty message.
pub const WITHDRAWN: &str = "(Messages here were taken back.)";

pub fn text_block(text: &str) -> Vec<u8> {
    fill(r#"{"type":"text","text":$}"#, &[&quoted(text.as_bytes())])
}

/// The `data` of a user message that stands in for `row`.
pub fn data(row: Value<'_>, format: u32, blocks: &[Vec<u8>]) -> Vec<u8> {
    let source = match PLUGIN_SOURCES.is_in(format) {
        true => r#"{"kind":"plugin","plugin":"sessionfs"}"#,
        false => r#"{"kind":"plugin:sessionfs"}"#,
    };
    let parts = [&new_id(row, 0)[..], &array(blocks), source.as_bytes()];
    fill(r#"{"id":$,"role":"user","content":$,"source":$}"#, &parts)
}

/// A user message with the seq, the span and the words of `row`, which has a `surfaceOp`.
pub fn with_same_span(row: Value<'_>, format: u32) -> Vec<u8> {
    let seq = row.get("seq").count().map_or("null".to_owned(), |seq| seq.to_string());
    let time = first_time(row).unwrap_or(0).to_string();
    let sources = Some(row.get("sourceEventSeqs")).filter(|sources| sources.items().next().is_some());
    let sources =
        sources.map(|sources| fill(r#","sourceEventSeqs":$"#, &[sources.raw()])).unwrap_or_default();
    let data = data(row, format, &quoted_content(row));
    fill(
        r#"{"type":"user/message","seq":$,"time":$,"data":$$,"surfaceOp":$}"#,
        &[seq.as_bytes(), time.as_bytes(), &data, &sources, row.get("surfaceOp").raw()],
    )
}

/// Whether the message of `row` has anything to send.
pub fn has_content(row: Value<'_>) -> bool {
    !blocks_of(message(row).get("content")).is_empty()
}

/// What a message says, as blocks that a user message may hold, after one that names the speaker.
pub fn quoted_content(row: Value<'_>) -> Vec<Vec<u8>> {
    let (message, mut blocks) = (message(row), blocks_of(message(row).get("content")));
    let lead = match () {
        _ if blocks.is_empty() => WITHDRAWN,
        _ if row.get("type").is("tool/result") => "(A tool returned:)\n",
        _ if row.get("type").is("assistant/message") || message.get("role").is("assistant") => {
            "(The assistant replied:)\n"
        }
        _ => return blocks,
    };
    blocks.insert(0, text_block(lead));
    blocks
}

/// Reasoning is left out, as the harness leaves it out of a user message.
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
        _ => Some(block.raw().to_vec()),
    };
    blocks.filter_map(quote).collect()
}
