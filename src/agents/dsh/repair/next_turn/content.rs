//! The content pass, which corrects the content blocks that faults name.
//!
//! Other rows repeat or count those blocks: the stream of a reply, `tool/call` rows and `image/offload` rows. The
//! pass changes them to match, since DSH may compare them with the message.

use std::collections::BTreeMap;
use std::io;

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::changes::RepairRecord;
use super::super::faults::{ByLine, Fault};
use super::blocks::BlockRepair;
use super::surrogates::well_formed;
use crate::agents::Rule;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::formats::CHUNK_ROWS;
use crate::agents::dsh::model::stream::StreamRecord;
use crate::agents::dsh::model::{Event, text_block};
use crate::rows::json::{PathSegment, Scanner, Value};
use crate::rows::splice::{Splice, array};
use crate::rows::spool::{Spool, SpoolWriter};

/// The identity of a block in a reply: its turn, its step and its fingerprint.
type BlockKey = (Option<u64>, Option<u64>, u64);

fn key_of(row: Value<'_>, block: Value<'_>) -> BlockKey {
    (row.get("data").get("turn").count(), row.get("data").get("step").count(), block.fingerprint())
}

/// Corrects the blocks that `faults` name, which must be ordered by line. Returns `None` if no row changed.
pub fn repair(
    rows: &Spool,
    faults: &[Fault],
    format: u32,
    mut out: SpoolWriter,
    changes: &mut RepairRecord,
) -> io::Result<Option<Spool>> {
    let mut pass = ContentPass { format, ..ContentPass::default() };
    if CHUNK_ROWS.is_in(format) {
        // The chunk rows of a reply come before the reply, so its corrections have to be collected in advance.
        let mut faults = ByLine::new(faults);
        rows.each(|row| {
            let own = faults.of_next_row();
            if !own.is_empty() && Event::read(row, format).kind == EventKind::AssistantMessage {
                let repairs = block_repairs(row, EventKind::AssistantMessage, own).into_values();
                pass.streamed.extend(repairs.map(|(block, repair)| (key_of(row, block), repair)));
            }
        })?;
    }
    let (mut faults, mut has_changed) = (ByLine::new(faults), false);
    rows.each(|row| {
        let text = pass.row(row, faults.of_next_row(), changes);
        has_changed |= text != row.row();
        out.push(&text);
    })?;
    Ok(Some(out.finish()?).filter(|_| has_changed))
}

/// What the content pass remembers from one row to the next.
#[derive(Default)]
struct ContentPass {
    format: u32,
    /// `streamed` holds the corrections of blocks that may have a copy in a `block-end` row. The next field holds the
    /// blocks whose copy was found and corrected.
    streamed: FxHashMap<BlockKey, BlockRepair>,
    repaired_in_stream: FxHashSet<BlockKey>,
    /// These are the corrected calls of the last reply, by the fingerprint of their old id.
    calls: FxHashMap<u64, Vec<u8>>,
    /// For the seq of each message, this lists the positions among its images of those that have become text.
    removed_images: FxHashMap<u64, Vec<u64>>,
}

impl ContentPass {
    fn row(&mut self, row: Value<'_>, faults: &[Fault], changes: &mut RepairRecord) -> Vec<u8> {
        let (kind, data, mut splice) =
            (Event::read(row, self.format).kind, row.get("data"), Splice::new(row));
        let repairs = block_repairs(row, kind, faults);
        for &(block, repair) in repairs.values() {
            if splice.replace(block, repair.apply(block)) {
                repair.record(row, block, changes);
            }
        }
        match kind {
            EventKind::AssistantChunk => self.chunk(row, &mut splice),
            EventKind::AssistantMessage => self.reply(row, &repairs, &mut splice, changes),
            EventKind::ToolCall => self.call(data, &mut splice),
            EventKind::ImageOffload => self.offload(data, &mut splice),
            _ => self.note_removed_images(row, &repairs),
        }
        let mut has_surrogates_outside_blocks = false;
        for fault in faults {
            let Some(chain) = resolve(row, kind, &fault.member.0) else { continue };
            match (fault.rule, chain.last()) {
                // DSH empties an update in the same way, and sends the current system prompt again with the next turn.
                (Rule::SystemUpdate, Some(&(_, content))) if kind == EventKind::SystemMessage => {
                    splice.replace(content, "[]");
                    changes.mended(
                        "emptied a system message that DSH cannot send; the next turn writes a new one",
                    );
                    changes.keep_member(row, content);
                }
                (Rule::EmptyContent | Rule::SystemUpdate, Some(&(Some("content"), content))) => {
                    fill_prompt(row, content, &mut splice, changes)
                }
                (Rule::LoneSurrogate, Some((Some("toolCallId" | "signature"), _))) => {
                    has_surrogates_outside_blocks = true
                }
                _ => {}
            }
        }
        let text = splice.finish();
        if has_surrogates_outside_blocks {
            BlockRepair::ReplaceLoneSurrogates.record(row, row, changes);
            return well_formed(&text);
        }
        text.into_owned()
    }

    /// Corrects the copy of a block in a `block-end` row.
    fn chunk<'a>(&mut self, row: Value<'a>, splice: &mut Splice<'a>) {
        let block = StreamRecord::read(row.get("data")).whole_block();
        if block.exists()
            && !self.streamed.is_empty()
            && let Some(repair) = self.streamed.get(&key_of(row, block))
        {
            splice.replace(block, repair.apply(block));
            self.repaired_in_stream.insert(key_of(row, block));
        }
    }

    /// Makes the stream of a reply agree with its corrected blocks, and remembers its corrected calls.
    fn reply<'a>(
        &mut self,
        row: Value<'a>,
        repairs: &BlockRepairs<'a>,
        splice: &mut Splice<'a>,
        changes: &mut RepairRecord,
    ) {
        let calls = repairs.values().filter(|(block, _)| block.get("type").is("tool-call"));
        self.calls =
            calls.map(|&(block, repair)| (block.get("id").fingerprint(), repair.apply(block))).collect();
        if repairs.is_empty() {
            return;
        }
        let has_chunk_rows = CHUNK_ROWS.is_in(self.format);
        let stream = if has_chunk_rows { row.get("sourceEventSeqs") } else { row.get("data").get("stream") };
        let by_key: FxHashMap<_, _> =
            repairs.values().map(|&(block, repair)| (key_of(row, block), repair)).collect();
        let mut copies = Vec::new();
        for copy in
            stream.items().map(|record| StreamRecord::read(record).whole_block()).filter(|copy| copy.exists())
        {
            if let Some(repair) = by_key.get(&key_of(row, copy)) {
                copies.push((copy, repair));
                self.repaired_in_stream.insert(key_of(row, copy));
            }
        }
        // A block without a `block-end` is in the stream only as pieces. An upgrade compares the reply with those
        // pieces, so in an older format the stream has to be detached.
        let is_compared = self.format < crate::agents::Release::default().format();
        let is_whole = by_key.keys().all(|key| self.repaired_in_stream.contains(key));
        if is_whole || !is_compared {
            copies.into_iter().for_each(|(copy, repair)| _ = splice.replace(copy, repair.apply(copy)));
        } else if splice.replace(stream, "[]") {
            changes.mended("detached a mended reply from the pieces that it arrived in");
            changes.keep_member(row, stream);
        }
    }

    /// Makes a `tool/call` row agree with the corrected block that announced it.
    fn call<'a>(&self, data: Value<'a>, splice: &mut Splice<'a>) {
        let mut scanner = Scanner::default();
        let block = self.calls.get(&data.get("callId").fingerprint());
        let Some(block) = block.and_then(|block| scanner.scan(block).ok()) else { return };
        for (key, own_key) in [("id", "callId"), ("name", "name"), ("arguments", "arguments")] {
            let wanted = block.root().get(key);
            if wanted.exists() && !wanted.equals(data.get(own_key)) {
                splice.set(data, own_key, wanted.raw());
            }
        }
    }

    fn note_removed_images(&mut self, row: Value<'_>, repairs: &BlockRepairs<'_>) {
        let (Some(seq), false) = (row.get("seq").count(), repairs.is_empty()) else { return };
        let content = Event::read(row, self.format).message().get("content");
        let wrapped = content.only_item().filter(|block| block.get("type").is("tool-result"));
        let blocks = wrapped.map_or(content, |wrapper| wrapper.get("content")).items();
        let images = (0..).zip(blocks.filter(|block| block.get("type").is("image")));
        let removed = images.filter(|(_, image)| repairs.contains_key(&image.span().start));
        self.removed_images.insert(seq, removed.map(|(position, _)| position).collect());
    }

    /// Renumbers the images in an `image/offload` row, which names them by their position in the message.
    fn offload<'a>(&self, data: Value<'a>, splice: &mut Splice<'a>) {
        for target in data.get("targets").items() {
            let Some(removed) = target.get("seq").count().and_then(|seq| self.removed_images.get(&seq))
            else {
                continue;
            };
            for index in target.get("imageIndexes").items() {
                let Some(old) = index.count() else { continue };
                let before = removed.partition_point(|&position| position < old) as u64;
                splice.replace(index, (old - before).to_string());
            }
        }
    }
}

fn fill_prompt<'a>(row: Value<'a>, content: Value<'a>, splice: &mut Splice<'a>, changes: &mut RepairRecord) {
    if splice.replace(content, array([text_block("(empty)")])) {
        changes.made_up("a text for an empty prompt");
        if content.items().any(|block| block.get("text").raw() != b"\"\"") {
            changes.keep_member(row, content);
        }
    }
}

/// The corrections of one row, by the offset of their block. A block's second fault waits for the next round.
type BlockRepairs<'a> = BTreeMap<usize, (Value<'a>, BlockRepair)>;

fn block_repairs<'a>(row: Value<'a>, kind: EventKind, faults: &'a [Fault]) -> BlockRepairs<'a> {
    let mut repairs = BlockRepairs::new();
    for fault in faults {
        let Some(chain) = resolve(row, kind, &fault.member.0) else { continue };
        let (content, block, key) = match chain[..] {
            [.., (Some("toolCallId"), _)] => continue,
            [.., (Some("content"), content), (None, block)] => (content, block, None),
            [.., (Some("content"), content), (None, block), (key, _)] => (content, block, key),
            _ => continue,
        };
        let Some(repair) = BlockRepair::of(fault.rule, key) else { continue };
        if repair == BlockRepair::ToText && !block.is_object() && !repairs.contains_key(&block.span().start) {
            // The rules report a limited number of blocks for one message, and a tool may return thousands of bare
            // strings. So all of them are corrected at once.
            let bare = content.items().filter(|other| !other.is_object());
            repairs.extend(bare.map(|other| (other.span().start, (other, repair))));
        }
        repairs.entry(block.span().start).or_insert((block, repair));
    }
    repairs
}

/// Returns each value on the path to a member, with its key. The rules give the path as if every message had today's
/// form, so the first steps are skipped for a message in one of the oldest forms.
fn resolve<'a>(
    row: Value<'a>,
    kind: EventKind,
    path: &'a [PathSegment],
) -> Option<Vec<(Option<&'a str>, Value<'a>)>> {
    let (data, is_nested) = (row.get("data"), row.get("data").get("message").exists());
    let (mut value, skipped) = match kind {
        EventKind::Steering if is_nested => (data.get("message"), 1),
        EventKind::AssistantMessage if !is_nested => (data, 2),
        EventKind::ToolResult if !is_nested => (data, 4),
        _ => (row, 0),
    };
    let step_into = |step: &'a PathSegment| {
        let (key, child) = match step {
            PathSegment::Key(key) => (Some(key.as_str()), value.get(key)),
            PathSegment::Index(index) => (None, value.items().nth(*index)?),
        };
        value = child;
        Some((key, child))
    };
    path.get(skipped..)?.iter().map(step_into).collect()
}
