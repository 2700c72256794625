//! Makes the stream of an edited reply agree with its message.
//!
//! The pieces of a stream are a few characters each, so no pattern for sed matches them. Left alone, they would keep
//! the words that the user took out, and an upgrade would refuse a reply that differs from its stream.
//!
//! The new text is cut into as many pieces as there were, so that no seq moves. If the message has gained or lost a
//! block, no cut can help, and the reply gives up its stream.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::Dsh;
use super::model::formats::CHUNK_ROWS;
use super::model::stream::StreamRecord;
use super::model::{Event, EventKind, HeaderRow};
use crate::agents::following::{RowRole, StreamPieces};
use crate::rows::json::{Document, Scanner, Value};
use crate::rows::splice::Splice;

impl StreamPieces for Dsh {
    fn has_piece_rows(&self, header: &[u8]) -> bool {
        HeaderRow::scan(header, |header| header.format())
            .flatten()
            .is_some_and(|format| CHUNK_ROWS.is_in(format))
    }

    fn role_of(&self, row_type: &str) -> RowRole {
        use EventKind::*;
        match EventKind::named(row_type) {
            AssistantMessage => RowRole::Reply,
            AssistantChunk | Packed => RowRole::Pieces,
            TurnStart | TurnEnd | StepStart | StepEnd | Retry | RetryStarted | ToolCall => RowRole::Boundary,
            kind if kind.is_message() => RowRole::Boundary,
            _ => RowRole::Unrelated,
        }
    }

    fn recut(&self, stored: &[Vec<u8>], saved: &[Vec<u8>]) -> Option<Vec<(usize, Vec<u8>)>> {
        let (mut saved_scanners, mut stored_scanners) = (Vec::new(), Vec::new());
        let (saved, stored) =
            (scan_all(saved, &mut saved_scanners)?, scan_all(stored, &mut stored_scanners)?);
        let (new, old) = (StreamedReply::read(&saved)?, StreamedReply::read(&stored)?);
        if !new.is_edit_of(&old) {
            return None;
        }
        let mut splices: Vec<_> = saved.iter().map(|row| Splice::new(row.root())).collect();
        new.follow(&old, &mut splices);
        let changed = splices.into_iter().enumerate().filter(|(_, splice)| !splice.is_empty());
        Some(changed.map(|(index, splice)| (index, splice.finish().into_owned())).collect())
    }
}

fn scan_all<'a>(rows: &'a [Vec<u8>], scanners: &'a mut Vec<Scanner>) -> Option<Vec<Document<'a>>> {
    scanners.resize_with(rows.len(), Scanner::default);
    rows.iter().zip(scanners).map(|(row, scanner)| scanner.scan(row).ok()).collect()
}

/// A reply, with the blocks of its message and those of its stream.
struct StreamedReply<'a> {
    event: Event<'a>,
    content: Vec<Value<'a>>,
    streamed: Vec<StreamedBlock<'a>>,
}

/// The records of a stream that make up one block. Each has the index of the row that it is in.
struct StreamedBlock<'a> {
    /// This is the block's type, such as `text`.
    kind: Cow<'a, [u8]>,
    records: Vec<(usize, StreamRecord<'a>)>,
    /// This is true if DSH left the block out of the message, because the reply was cut short.
    is_left_out: bool,
}

impl<'a> StreamedReply<'a> {
    /// Reads the reply in the last of `rows`.
    fn read(rows: &'a [Document<'a>]) -> Option<Self> {
        let (last, before) = rows.split_last()?;
        let event = Event::of_any_format(last.root());
        let content = Some(event.message().get("content")).filter(|content| content.is_array())?;
        let embedded = StreamRecord::embedded_in(&event).map(|record| (before.len(), record));
        let in_rows = before.iter().map(|row| StreamRecord::read(row.root().get("data"))).enumerate();
        let is_citing = event.source_seqs.items().next().is_some();

        let (mut streamed, mut finish) = (Vec::<StreamedBlock>::new(), None);
        let mut position_by_index = FxHashMap::default();
        for (row, record) in in_rows.filter(|_| is_citing).chain(embedded) {
            // Rows after a `finish` are another attempt, and the reply is that of the last one.
            if row < before.len() && finish.take().is_some() {
                streamed.clear();
                position_by_index.clear();
            }
            if record.body.get("type").is("finish") {
                finish = Some(record.body.get("reason").get("kind"));
            }
            let Some(index) = record.block_index() else { continue };
            let position = *position_by_index.entry(index).or_insert(streamed.len());
            match streamed.get_mut(position) {
                Some(block) => block.records.push((row, record)),
                None => streamed.push(StreamedBlock {
                    kind: record.block_type(rows[row].root()).unwrap_or_default(),
                    records: vec![(row, record)],
                    is_left_out: false,
                }),
            }
        }
        let is_interrupted = event.data.get("interrupted").is_true();
        for block in &mut streamed {
            block.is_left_out = match &*block.kind {
                b"text" | b"reasoning" => is_interrupted && block.is_blank(),
                b"tool-call" => is_interrupted || finish.is_some_and(|reason| reason.is("max-tokens")),
                _ => is_interrupted,
            };
        }
        Some(Self { event, content: content.items().collect(), streamed })
    }

    fn is_edit_of(&self, stored: &Self) -> bool {
        let [own, other] = [self, stored].map(|reply| reply.event.message().get("id"));
        own.is_name() && own.equals(other) || self.event.time() == stored.event.time()
    }

    /// Returns the streamed block for each block of the message, if their types match one by one.
    fn counterparts(&self) -> Option<Vec<&StreamedBlock<'a>>> {
        let kept: Vec<_> = self.streamed.iter().filter(|block| !block.is_left_out).collect();
        kept.iter().map(|block| Cow::Borrowed(&*block.kind)).eq(self.block_types()).then_some(kept)
    }

    fn block_types(&self) -> impl Iterator<Item = Cow<'_, [u8]>> {
        self.content.iter().map(|block| block.get("type").bytes().unwrap_or_default())
    }

    /// Edits the stream so that it agrees with the message. `splices` has one entry for each row.
    fn follow(&self, stored: &Self, splices: &mut [Splice<'a>]) {
        let Some(counterparts) = self.counterparts() else {
            // A stored reply without a stream has given it up in an earlier save, and an editor's buffer still has it.
            let is_reshaped = !self.block_types().eq(stored.block_types()) || stored.streamed.is_empty();
            if is_reshaped && !self.streamed.is_empty() {
                self.give_up_stream(splices);
            }
            return;
        };
        let stored_counterparts = stored.counterparts().unwrap_or_default();
        for (position, (streamed, &block)) in counterparts.into_iter().zip(&self.content).enumerate() {
            // A block that differed from its stream before, and that this save leaves alone, is not ours to change.
            let is_old_difference = || {
                let old = stored.content.get(position).zip(stored_counterparts.get(position));
                old.is_some_and(|(&old, streamed)| old.equals(block) && !streamed.agrees_with(old))
            };
            if !streamed.agrees_with(block) && !is_old_difference() {
                streamed.follow(block, splices);
            }
        }
    }

    /// Removes an embedded stream. Rows of pieces must keep their seqs, so they are emptied and no longer cited.
    fn give_up_stream(&self, splices: &mut [Splice<'a>]) {
        let Some((reply, piece_rows)) = splices.split_last_mut() else { return };
        reply.replace(self.event.data.get("stream"), "[]");
        reply.replace(self.event.source_seqs, "[]");
        for &(row, record) in self.streamed.iter().flat_map(|block| &block.records) {
            let texts =
                record.pieces().chain([text_of(record.whole_block())]).filter(|text| text.is_string());
            for text in texts {
                piece_rows.get_mut(row).map(|splice| splice.replace(text, r#""""#));
            }
        }
    }
}

impl<'a> StreamedBlock<'a> {
    fn pieces(&self) -> impl Iterator<Item = (usize, Value<'a>)> {
        self.records.iter().flat_map(|&(row, record)| record.pieces().map(move |piece| (row, piece)))
    }

    fn is_blank(&self) -> bool {
        let wholes = self.records.iter().map(|(_, record)| text_of(record.whole_block()));
        let texts = self.pieces().map(|(_, piece)| piece).chain(wholes);
        texts.filter_map(Value::string).all(|text| text.trim().is_empty())
    }

    /// Returns each value that repeats the block or a member of it, with its row and the value that it repeats.
    fn copies(&self, block: Value<'a>) -> impl Iterator<Item = (usize, Value<'a>, Value<'a>)> {
        let members = self.records.iter().flat_map(move |&(row, record)| {
            let named = ["id", "name"].map(|key| (row, record.body.get(key), block.get(key)));
            named.into_iter().filter(|(_, copy, own)| copy.is_name() && own.is_name())
        });
        let wholes = self.records.iter().map(move |&(row, record)| (row, record.whole_block(), block));
        members.chain(wholes.filter(|(_, copy, _)| copy.exists()))
    }

    fn agrees_with(&self, block: Value<'a>) -> bool {
        self.copies(block).all(|(_, copy, own)| copy.equals(own)) && self.spells(text_of(block))
    }

    /// Says whether the pieces join to this text. A block may also arrive whole, without any pieces.
    fn spells(&self, text: Value<'_>) -> bool {
        let pieces = || self.pieces().map(|(_, piece)| piece);
        let Some(escaped) = text.escaped().filter(|_| pieces().next().is_some()) else { return true };
        let joined: Vec<u8> = pieces().filter_map(Value::escaped).flatten().copied().collect();
        // One character can be spelled in several ways, but only with an escape.
        joined == escaped
            || (joined.contains(&b'\\') || escaped.contains(&b'\\'))
                && Scanner::default().scan(&quoted(&joined)).is_ok_and(|joined| joined.root().equals(text))
    }

    fn follow(&self, block: Value<'a>, splices: &mut [Splice<'a>]) {
        for (row, copy, own) in self.copies(block).filter(|(_, copy, own)| !copy.equals(*own)) {
            splices[row].replace(copy, own.raw());
        }
        let Some(text) = text_of(block).escaped().filter(|_| !self.spells(text_of(block))) else { return };
        let old: Vec<_> = self.pieces().filter_map(|(_, piece)| piece.escaped()).collect();
        for ((row, piece), new) in self.pieces().zip(cut_like(&old, text)) {
            splices[row].replace(piece, quoted(new));
        }
    }
}

/// Returns the member of a block that is streamed in pieces.
fn text_of(block: Value<'_>) -> Value<'_> {
    block.get(if block.get("type").is("tool-call") { "arguments" } else { "text" })
}

fn quoted(escaped: &[u8]) -> Vec<u8> {
    [b"\"", escaped, b"\""].concat()
}

/// Cuts `text` into as many pieces as `old` has. All are the insides of JSON strings, with their escapes.
///
/// The pieces before the first difference and after the last one stay, so that few rows change. Those in between keep
/// about their lengths, and the last of them takes the rest. The result depends on nothing else, so an editor's second
/// save gives the same pieces as its first.
fn cut_like<'t>(old: &[&[u8]], text: &'t [u8]) -> Vec<&'t [u8]> {
    let is_boundary = character_starts(text);
    let (mut first, mut start) = (0, 0);
    while first + 1 < old.len() && text[start..].starts_with(old[first]) {
        (first, start) = (first + 1, start + old[first].len());
    }
    let (mut last, mut end) = (old.len().saturating_sub(1), text.len());
    while last > first && text[start..end].ends_with(old[last]) && is_boundary[end - old[last].len()] {
        (last, end) = (last - 1, end - old[last].len());
    }
    let mut from = 0;
    let pieces = old.iter().enumerate().map(|(index, piece)| {
        let to = match from + piece.len() {
            _ if index == last => end,
            wanted if (first..last).contains(&index) => {
                (wanted..end).find(|&at| is_boundary[at]).unwrap_or(end)
            }
            wanted => wanted,
        };
        &text[std::mem::replace(&mut from, to)..to]
    });
    pieces.collect()
}

/// Says for each offset in the inside of a JSON string, and for its end, whether a character starts there.
fn character_starts(text: &[u8]) -> Vec<bool> {
    let (mut starts, mut at) = (vec![false; text.len()], 0);
    while at < text.len() {
        let (is_start, len) = match text[at..] {
            // This is the second half of a surrogate pair.
            [b'\\', b'u', b'd' | b'D', b'c'..=b'f' | b'C'..=b'F', ..] => (false, 6),
            [b'\\', b'u', ..] => (true, 6),
            [b'\\', ..] => (true, 2),
            _ => (text[at] & 0xC0 != 0x80, 1),
        };
        starts[at] = is_start;
        at += len;
    }
    starts.push(true);
    starts
}
