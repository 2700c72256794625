//! Keeps a reply consistent with the stream that it arrived in. The reply must cite its own chunk rows, and each of
//! its tool calls must have the same id in both.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Replay;
use crate::agents::dsh::model::EventEdit;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::formats::CHUNK_ROWS;
use crate::agents::dsh::model::stream::StreamRecord;
use crate::agents::dsh::model::{NewRow, blocks_of_type, new_id};
use crate::rows::json::Value;
use crate::rows::splice::{array, fill};

/// A lost reply is put together again from at most about this many bytes of its chunks.
const MOST_BYTES: usize = 16 << 20;

/// One attempt of the model to reply, which is the chunks since the last reply, retry or `finish` chunk.
#[derive(Default)]
pub struct ReplyAttempt {
    seqs: Vec<u64>,
    is_finished: bool,
    has_succeeded: bool,
    /// These are the block of each `block-end` chunk, and their total size.
    blocks: Vec<Vec<u8>>,
    bytes: usize,
    /// These are the ids of the calls, in the order in which the stream starts them. `call_by_index` maps the index
    /// of a block to its position in this list.
    call_ids: Vec<Vec<u8>>,
    call_by_index: FxHashMap<u64, usize>,
    taken_ids: FxHashSet<Vec<u8>>,
}

impl ReplyAttempt {
    pub fn is_open(&self) -> bool {
        !self.seqs.is_empty()
    }
}

impl Replay<'_, '_> {
    /// Replays a chunk row or a packed row, and adds it to the current attempt.
    pub(super) fn chunk(&mut self, event: &mut EventEdit<'_>) {
        self.enter_reply(event);
        if self.state.attempt.is_finished {
            self.state.attempt = ReplyAttempt::default();
        }
        let chunk = event.data.get("chunk");
        self.identify_call(event, if event.kind == EventKind::Packed { event.data } else { chunk });
        let (attempt, seq) = (&mut self.state.attempt, self.state.next);
        attempt.seqs.extend(seq..seq + event.width());
        if chunk.get("type").is("finish") {
            attempt.is_finished = true;
            attempt.has_succeeded =
                ["stop", "tool-calls"].iter().any(|kind| chunk.get("reason").get("kind").is(kind));
        } else if chunk.get("block").is_object() && attempt.bytes < MOST_BYTES {
            attempt.bytes += chunk.get("block").raw().len();
            attempt.blocks.push(chunk.get("block").raw().to_vec());
        }
    }

    /// Replays an `assistant/message`, which announces its calls and ends the current attempt.
    pub(super) fn reply(&mut self, event: &mut EventEdit<'_>) {
        self.enter_reply(event);
        for record in StreamRecord::embedded_in(event) {
            self.identify_call(event, record.body);
        }
        let attempt = std::mem::take(&mut self.state.attempt);
        let mut streamed = attempt.call_ids.into_iter();
        for block in blocks_of_type(event.message(), "tool-call") {
            let (stated, streamed) = (block.get("id"), streamed.next());
            let is_free = |id: &[u8]| !self.state.tools.is_pending(id);
            let id = match streamed.filter(|id| is_free(id)) {
                _ if stated.is_name() && is_free(stated.raw()) => stated.raw().to_vec(),
                Some(id) => id,
                None => self.new_call_id(event, block),
            };
            event.splice.set(block, "id", &id);
            self.state.tools.announce(block, id);
        }
        self.state.turns.note_reply();

        let sources = event.source_seqs;
        if !CHUNK_ROWS.is_in(self.header.format) {
            event.splice.remove(event.row, sources);
        } else if sources.raw() != b"[]" && (sources.exists() || !attempt.seqs.is_empty()) {
            if self.cited(sources) != attempt.seqs {
                self.changes.mended("made a reply name the pieces that it arrived in");
            }
            event.list_sources(&attempt.seqs);
        }
    }

    /// Puts a lost reply together again from its chunks. The new reply does not cite them, so they remain an attempt
    /// of their own.
    pub(super) fn recover_reply(&mut self) {
        let attempt = &mut self.state.attempt;
        if self.state.has_gap
            && attempt.has_succeeded
            && !attempt.blocks.is_empty()
            && !self.state.turns.has_reply()
        {
            let content = array(std::mem::take(&mut attempt.blocks));
            self.make_up_reply(&content);
        }
    }

    /// Writes a reply with this content and no stream.
    pub(super) fn make_up_reply(&mut self, content: &[u8]) {
        let is_embedded = !CHUNK_ROWS.is_in(self.header.format);
        let data = fill(
            r#"{"message":{"id":"sessionfs-reply-$","role":"assistant","content":$,"source":{"kind":"model","provider":"unknown","model":"unknown"}}$}"#,
            &[
                self.state.next.to_string().as_bytes(),
                content,
                if is_embedded { br#","stream":[]"# } else { b"" },
            ],
        );
        let reply = NewRow::new("assistant/message", data);
        self.make_up(if is_embedded { reply } else { reply.with("sourceEventSeqs", "[]") });
    }

    /// If a chunk or a run of pieces belongs to a tool call, gives it an id that no other call has.
    fn identify_call<'a>(&mut self, event: &mut EventEdit<'a>, record: Value<'a>) {
        let holder = match record.get("block") {
            block if block.get("type").is("tool-call") => block,
            _ if record.get("args").exists() || record.get("type").is("tool-call-delta") => record,
            _ => return,
        };
        let (stated, index) = (holder.get("id"), record.get("index").count().unwrap_or(0));
        let is_usable = stated.is_name() && !self.state.attempt.taken_ids.contains(stated.raw());
        let known = self.state.attempt.call_by_index.get(&index).copied();
        let id = match known {
            _ if is_usable => stated.raw().to_vec(),
            Some(position) => self.state.attempt.call_ids[position].clone(),
            None => self.new_call_id(event, holder),
        };
        event.splice.set(holder, "id", &id);
        let attempt = &mut self.state.attempt;
        attempt.taken_ids.insert(id.clone());
        match known {
            Some(position) => attempt.call_ids[position] = id,
            None => {
                attempt.call_by_index.insert(index, attempt.call_ids.len());
                attempt.call_ids.push(id);
            }
        }
    }

    pub(super) fn new_call_id(&mut self, event: &EventEdit<'_>, at: Value<'_>) -> Vec<u8> {
        self.changes.made_up("an id for a tool call that had none of its own");
        new_id(event.row, self.state.next << 32 | at.span().start as u64)
    }
}
