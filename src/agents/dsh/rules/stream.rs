//! Checks that a reply agrees with the stream that it arrived in.
//!
//! An upgrade assembles each reply from its stream again, and refuses the log if the result differs from the stored
//! reply. This module repeats that assembly.

use rustc_hash::FxHashMap;

use super::event::CheckedEvent;
use super::packed::PackedRun;
use super::shape::Shapes;
use crate::agents::Rule;
use crate::agents::dsh::model::formats::{CHUNK_ROWS, CLOSED_PAYLOADS};
use crate::agents::dsh::rules::report::{ReaderSet, RuleReport};
use crate::rows::json::{Scanner, Value};

const CHUNK_TYPES: [&str; 7] =
    ["text-delta", "reasoning-delta", "tool-call-delta", "block-start", "block-end", "usage", "finish"];
const BLOCK_TYPES: [&str; 6] = ["text", "reasoning", "tool-call", "tool-result", "image", "file"];
/// A longer reply is not compared, so that memory stays bounded.
const MOST_BYTES: usize = 32 << 20;

/// A content block that is being assembled from a stream. Its parts are held as JSON text.
#[derive(Debug, Default)]
struct StreamedBlock {
    /// The block's type. It is empty if a block of that type cannot be assembled from pieces.
    kind: &'static str,
    index: u64,
    /// The pieces of the text, as JSON arrays of strings with a comma after each array. `arguments` has the same
    /// form.
    texts: Vec<u8>,
    arguments: Vec<u8>,
    id: Vec<u8>,
    name: Vec<u8>,
    /// The complete block from a `block-end` chunk. If there is such a chunk, the pieces are ignored.
    whole: Vec<u8>,
}

/// A reply that is being assembled from its stream.
#[derive(Debug, Default)]
pub struct ReplyAssembler {
    blocks: Vec<StreamedBlock>,
    positions: FxHashMap<u64, usize>,
    usage: Vec<u8>,
    replay: Vec<u8>,
    hit_token_limit: bool,
    bytes: usize,
    /// Whether a record of the stream was at fault, so that the assembled reply is unknown.
    pub has_fault: bool,
}

/// Checks the `data.stream` of a reply or attempt in format 2 or 3, and returns the reply that it assembles to.
pub fn check_embedded(
    event: &CheckedEvent<'_>,
    shapes: &'static Shapes,
    report: &mut RuleReport,
) -> ReplyAssembler {
    let by = ReaderSet::upgrading(event.format);
    let mut assembly = ReplyAssembler::default();
    let faults = report.faults();
    for record in event.data.get("stream").items() {
        if let Some(run) = PackedRun::from_record(record, by, report) {
            assembly.run(&run);
        } else if report.expect(
            Rule::Stream,
            by,
            record.get("type").is("chunk"),
            record.get("type"),
            "a kind of stream record",
        ) {
            let [_, time, chunk] =
                record.pick(["type", "time", "chunk"], |member| report.unexpected(Rule::Stream, by, member));
            report.expect(
                Rule::Stream,
                by,
                time.integer().is_some() || time.is_negative_zero(),
                time,
                "a whole number",
            );
            assembly.chunk(chunk, event.format, shapes, report);
        }
    }
    assembly.has_fault |= report.faults() > faults;
    assembly
}

impl ReplyAssembler {
    #[inline]
    pub fn run(&mut self, run: &PackedRun<'_>) {
        self.pieces(run.block_type, run.index, run.id, run.name, &[run.pieces.raw()]);
    }

    pub fn chunk(&mut self, chunk: Value<'_>, format: u32, shapes: &'static Shapes, report: &mut RuleReport) {
        let by = ReaderSet::upgrading(format);
        let [kind, index] = chunk.pick(["type", "index"], |_| {});
        let Some(kind) = CHUNK_TYPES.into_iter().find(|known| kind.is(known)) else {
            self.has_fault = true;
            report.expect(Rule::Stream, by, false, kind, "a kind of stream chunk");
            return;
        };
        // Only the upgrade that moves chunk rows into `data.stream` serialises the chunks again.
        report.expect(
            Rule::Stream,
            by.when(CHUNK_ROWS.is_in(format)),
            chunk.is_lossless(),
            chunk,
            "without -0 or a number too large for a double",
        );
        self.bytes += 1;
        match kind {
            "block-start" => {
                let stated = chunk.get("blockType");
                let is_known = BLOCK_TYPES.iter().any(|known| stated.is(known));
                report.expect(
                    Rule::BlockType,
                    by.when(CLOSED_PAYLOADS.is_in(format)),
                    is_known,
                    stated,
                    "a type of block that the upgrade knows",
                );
                self.block(index, assemblable(stated), 0);
            }
            "block-end" => {
                let whole = chunk.get("block");
                shapes.check("block", whole, Rule::Payload, by.when(CLOSED_PAYLOADS.is_in(format)), report);
                if let Some(block) = self.block(index, "", whole.raw().len()) {
                    (block.kind, block.whole) = (assemblable(whole.get("type")), whole.raw().to_vec());
                }
            }
            "usage" => self.usage = chunk.get("usage").raw().to_vec(),
            "finish" => {
                self.hit_token_limit = chunk.get("reason").get("kind").is("max-tokens");
                self.replay = chunk.get("replayState").raw().to_vec();
            }
            _ => {
                let piece = chunk.get(if kind == "tool-call-delta" { "argumentsDelta" } else { "text" });
                let piece = if piece.is_string() { piece.raw() } else { b"\"undefined\"" };
                self.pieces(
                    kind.strip_suffix("-delta").unwrap_or(kind),
                    index,
                    chunk.get("id"),
                    chunk.get("name"),
                    &[b"[", piece, b"]"],
                );
            }
        }
    }

    #[inline]
    fn pieces(
        &mut self,
        kind: &'static str,
        index: Value<'_>,
        id: Value<'_>,
        name: Value<'_>,
        array: &[&[u8]],
    ) {
        let Some(block) = self.block(index, kind, array.iter().map(|part| part.len()).sum()) else { return };
        let is_call = kind == "tool-call";
        if is_call {
            id.raw().clone_into(&mut block.id);
            if name.is_name() {
                name.raw().clone_into(&mut block.name);
            }
        }
        let pieces = if is_call { &mut block.arguments } else { &mut block.texts };
        array.iter().for_each(|part| pieces.extend_from_slice(part));
        pieces.push(b',');
    }

    /// Returns the block with this index, and creates it with the type `kind` if it is new. Returns `None` if the
    /// block has already ended, or if the reply has grown too long to compare.
    #[inline]
    fn block(&mut self, index: Value<'_>, kind: &'static str, bytes: usize) -> Option<&mut StreamedBlock> {
        self.bytes += bytes + 16;
        if self.bytes > MOST_BYTES {
            return None;
        }
        let index = index.count().unwrap_or_else(|| index.fingerprint());
        let position = *self.positions.entry(index).or_insert(self.blocks.len());
        if position == self.blocks.len() {
            self.blocks.push(StreamedBlock { kind, index, ..StreamedBlock::default() });
        }
        self.blocks.get_mut(position).filter(|block| block.whole.is_empty())
    }

    /// Compares the assembled reply with the stored `assistant/message`.
    pub fn compare(self, event: &CheckedEvent<'_>, report: &mut RuleReport) {
        if self.has_fault {
            return report.suspend(Rule::Stream);
        } else if self.bytes == 0 || self.bytes > MOST_BYTES || !event.message.is_object() {
            return;
        }
        let by = ReaderSet::upgrading(event.format);
        let content = event.message.get("content");
        if self.blocks.iter().any(|block| block.kind.is_empty() && block.whole.is_empty()) {
            return report.fault(
                Rule::Stream,
                by,
                content,
                "comes from a stream that starts a block and never ends it",
            );
        }
        let is_interrupted = event.data.get("interrupted").is_true();
        let is_kept = |block: &&StreamedBlock| match block.kind {
            "text" | "reasoning" => !is_interrupted || !block.is_blank(),
            "tool-call" => !is_interrupted && !self.hit_token_limit,
            _ => !is_interrupted,
        };
        let kept: Vec<&StreamedBlock> = self.blocks.iter().filter(is_kept).collect();
        let is_same = content.items().count() == kept.len()
            && content.items().zip(kept).all(|(stated, block)| block.equals(stated));
        let replay = event.message.get("source").get("replayState");
        for (holds, at) in [
            (is_same, content),
            (equals(&self.usage, event.data.get("usage")), event.data.get("usage")),
            (self.replay_equals(replay), replay),
        ] {
            if !holds {
                report.fault(
                    Rule::Stream,
                    by,
                    at,
                    "disagrees with the pieces that the reply arrived in, which the log keeps too",
                );
            }
        }
    }

    /// Whether the reply's `replayState` is what the stream gives. DSH drops a state whose `blocks` does not have one
    /// entry for each block.
    fn replay_equals(&self, stated: Value<'_>) -> bool {
        let mut scanner = Scanner::default();
        let Ok(document) = scanner.scan(&self.replay) else { return !stated.exists() };
        let (state, entries) = (document.root(), document.root().get("blocks"));
        if entries.exists() && entries.items().count() != self.blocks.len() {
            return !stated.exists();
        } else if !entries.exists()
            || !self.hit_token_limit
            || self.blocks.iter().all(|block| block.kind != "tool-call")
        {
            return stated.equals(state);
        }
        let kept = entries
            .items()
            .zip(&self.blocks)
            .filter(|(_, block)| block.kind != "tool-call")
            .map(|(entry, _)| entry.fingerprint());
        stated.get("response").equals(state.get("response"))
            && stated.get("blocks").items().map(Value::fingerprint).eq(kept)
    }
}

impl StreamedBlock {
    fn equals(&self, stated: Value<'_>) -> bool {
        if self.whole.is_empty() { equals(&self.assembled(), stated) } else { equals(&self.whole, stated) }
    }

    fn is_blank(&self) -> bool {
        let text = if self.whole.is_empty() { self.assembled() } else { self.whole.clone() };
        let text = Scanner::default().scan(&text).ok().and_then(|block| block.root().get("text").string());
        text.is_none_or(|text| text.trim().is_empty())
    }

    fn assembled(&self) -> Vec<u8> {
        if self.kind != "tool-call" {
            return [b"{\"type\":\"", self.kind.as_bytes(), b"\",\"text\":", &joined(&self.texts), b"}"]
                .concat();
        }
        let default_id = format!("\"call-{}\"", self.index);
        let id = if matches!(&self.id[..], b"" | b"null") { default_id.as_bytes() } else { &self.id };
        let name = if self.name.is_empty() { b"\"\"" } else { &self.name[..] };
        [
            b"{\"type\":\"tool-call\",\"id\":",
            id,
            b",\"name\":",
            name,
            b",\"arguments\":",
            &joined(&self.arguments),
            b"}",
        ]
        .concat()
    }
}

/// Returns the block's type if such a block can be assembled from pieces, and otherwise the empty string.
fn assemblable(block_type: Value<'_>) -> &'static str {
    BLOCK_TYPES[..3].iter().find(|known| block_type.is(known)).unwrap_or(&"")
}

/// Joins the pieces into one JSON string.
fn joined(arrays: &[u8]) -> Vec<u8> {
    let mut text = vec![b'"'];
    if let Ok(document) = Scanner::default().scan(&[b"[", arrays, b"[]]"].concat()) {
        text.extend(document.root().items().flat_map(Value::items).filter_map(Value::escaped).flatten());
    }
    text.push(b'"');
    text
}

/// Whether the value equals this JSON text. A missing value equals the empty text.
fn equals(text: &[u8], stated: Value<'_>) -> bool {
    text == stated.raw() || Scanner::default().scan(text).is_ok_and(|document| document.root().equals(stated))
}
