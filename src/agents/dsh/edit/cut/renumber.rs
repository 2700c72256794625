//! Renumbers the rows that stay when turns are cut out of a log. This covers every member that holds a seq, and the
//! numbers of turns. A reference to a dropped row is left out.
//!
//! A row keeps its bytes except for the numbers that have shifted. This module judges nothing and makes nothing up.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::agents::dsh::model::{Event, EventEdit, EventKind, SeqMap, Surface, expand_seqs};
use crate::rows::json::Value;

/// A function from what is left of a span to the messages that the span covers in the new log, if there are any.
type FitSpan<'a> = &'a dyn Fn(Vec<u64>) -> Option<Vec<u64>>;

/// The mapping from the old numbers of a log to the new ones.
///
/// The caller gives each event of the old log, in order, either to [`keep`](Self::keep) or to [`skip`](Self::skip).
pub struct Renumberer {
    format: u32,
    map: SeqMap,
    next_seq: u64,
    /// This is the old seq that follows the last event read.
    seqs_read: u64,
    /// This maps the old number of each kept turn to its new number.
    turns: FxHashMap<u64, u64>,
    last_turn: u64,
    /// This is the surface of the old log. Each message holds the new seqs of the messages that now take its place. A
    /// kept message holds its own, and a skipped one holds none. A skipped replacement holds those of the messages
    /// that it had replaced.
    surface: Surface<Vec<u64>>,
}

impl Renumberer {
    pub fn new(format: u32) -> Self {
        let (map, turns, surface) = Default::default();
        Self { format, map, next_seq: 0, seqs_read: 0, turns, last_turn: 0, surface }
    }

    /// Returns the seq that the next row gets.
    pub fn next_seq(&self) -> u64 {
        self.next_seq
    }

    /// Reserves a seq for a row that the caller writes itself.
    pub fn reserve_seq(&mut self) -> u64 {
        self.next_seq += 1;
        self.next_seq - 1
    }

    /// Returns the new seq of a row, or `None` if the row was skipped or has not been read yet.
    pub fn new_seq(&self, old: u64) -> Option<u64> {
        self.map.seq(old)
    }

    /// Leaves a row out. If the row is a replacement, the model is again sent the messages that it replaced.
    pub fn skip(&mut self, event: &Event<'_>) {
        self.pass(event, None);
    }

    /// Returns the row with its new numbers. Its lists and spans no longer name skipped rows.
    ///
    /// Returns `None`, and skips this row too, if nothing is left of what it refers to. That may be the span of a
    /// replacement or a compaction, the prompts of a title, the images of an offload, or the turn that the row names.
    pub fn keep(&mut self, event: &Event<'_>) -> Option<Vec<u8>> {
        self.keep_fitted(event, &Some)
    }

    /// Works like [`Self::keep`], for a new log that has rows of its own, whose surface is `surface`. A span then
    /// covers whatever lies between its ends there.
    pub fn keep_on<T>(&mut self, event: &Event<'_>, surface: &Surface<T>) -> Option<Vec<u8>> {
        self.keep_fitted(event, &|seqs| Some(surface.seqs(surface.span_around(seqs)?)))
    }

    /// Moves past a row that the new log has already at the seq `new`, or that it lacks.
    pub fn adopt(&mut self, event: &Event<'_>, new: Option<u64>) {
        self.pass(event, new);
    }

    /// Makes the next kept row follow the end of the new log, whose last turn stands for this one of the old log.
    pub fn go_on_from(&mut self, next_seq: u64, old_turn: u64, new_turn: u64) {
        (self.next_seq, self.last_turn) = (next_seq, new_turn);
        self.turns.insert(old_turn, new_turn);
    }

    fn keep_fitted(&mut self, event: &Event<'_>, fit: FitSpan) -> Option<Vec<u8>> {
        let text = self.renumbered(event, fit);
        self.pass(event, text.is_some().then_some(self.next_seq));
        text
    }

    /// Moves past an event. `new` is its new seq, or `None` if it was skipped.
    fn pass(&mut self, event: &Event<'_>, new: Option<u64>) {
        let (old, count) = (event.seq().unwrap_or(self.seqs_read), event.width());
        self.seqs_read = old + count;
        if let Some(new) = new {
            self.map.add(old, new, count);
            self.next_seq += count;
        }
        if event.kind.is_message() {
            let span = self.surface.replaced_by(event);
            let in_place = new.map(|new| vec![new]).or_else(|| self.survivors(span.clone()));
            self.surface.insert(old, in_place.unwrap_or_default(), span);
        }
    }

    fn renumbered(&mut self, event: &Event<'_>, fit: FitSpan) -> Option<Vec<u8>> {
        let mut edit = EventEdit::new(*event, self.format);
        edit.set_seq(self.next_seq);
        self.map_turn(&mut edit)?;

        let replaced = if event.is_replacement() {
            fit(self.survivors(self.surface.replaced_by(event))?)?
        } else {
            Vec::new()
        };
        edit.set_replaced_span(&replaced);
        edit.set_sources(self.mapped(event.source_seqs), &replaced);

        match event.kind {
            EventKind::CompactionSummary | EventKind::CompactionPrune => {
                edit.set_compacted_span(&fit(self.survivors(self.surface.compacted_by(event))?)?)
            }
            EventKind::Title | EventKind::TitleRequest if event.title_prompts().items().next().is_some() => {
                edit.set_title_prompts(
                    &Some(self.mapped(event.title_prompts())).filter(|seqs| !seqs.is_empty())?,
                )
            }
            EventKind::ImageOffload => edit.map_offload_targets(&self.map)?,
            // A result that prunes another keeps the id of the original, which holds the original's seq.
            EventKind::ToolResult => {
                edit.set_seq_in_forked_id(replaced.first().copied().unwrap_or(self.next_seq))
            }
            kind => {
                if let Some(dangling) = edit.map_single_seqs(&self.map)? {
                    (kind == EventKind::CommandDone && edit.splice.remove(event.data, dangling))
                        .then_some(())?;
                }
            }
        }
        Some(edit.splice.finish().into_owned())
    }

    /// Renumbers the turn that the event names. Returns `None` if that turn is dropped.
    fn map_turn(&mut self, edit: &mut EventEdit<'_>) -> Option<()> {
        let Some(old) = edit.data.get("turn").count() else { return Some(()) };
        if edit.kind == EventKind::TurnStart {
            self.last_turn += 1;
            self.turns.insert(old, self.last_turn);
        }
        match self.turns.get(&old) {
            // A plugin's row may mean anything by `turn`, so it is left alone.
            _ if edit.kind == EventKind::Other && !edit.is_of_hook() => {}
            Some(&new) => _ = edit.splice.set_count(edit.data, "turn", new),
            None if edit.is_of_hook() => {}
            None => return None,
        }
        Some(())
    }

    /// Returns the new seqs of what is left of a span of the old surface, or `None` if nothing is left.
    fn survivors(&self, span: Option<Range<usize>>) -> Option<Vec<u64>> {
        let seqs: Vec<_> =
            self.surface.nodes()[span?].iter().flat_map(|node| &node.message).copied().collect();
        (!seqs.is_empty()).then_some(seqs)
    }

    fn mapped(&self, list: Value<'_>) -> Vec<u64> {
        expand_seqs(list).take(self.seqs_read as usize).filter_map(|old| self.map.seq(old?)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rows::json::Scanner;

    #[test]
    fn references_lose_what_is_skipped() {
        let rows = [
            r#"{"type":"turn/start","seq":0,"data":{"turn":1}}"#,
            r#"{"type":"user/message","seq":1,"surfaceOp":"append"}"#,
            r#"{"type":"turn/start","seq":2,"data":{"turn":2}}"#,
            r#"{"type":"user/message","seq":3,"surfaceOp":"append"}"#,
            r#"{"type":"text-chunks","seq0":4,"data":{"turn":2,"texts":["a","b","c"]}}"#,
            r#"{"type":"assistant/message","seq":7,"surfaceOp":"append","sourceEventSeqs":[4,5,6]}"#,
            r#"{"type":"session/title","seq":8,"data":{"messageSeqs":[1]}}"#,
            r#"{"type":"image/offload","seq":9,"data":{"targets":[{"seq":1},{"seq":3}]}}"#,
            r#"{"type":"user/message","seq":10,"surfaceOp":{"start":1,"end":7},"sourceEventSeqs":[1,3,7]}"#,
        ];
        let (mut renumberer, mut scanner, mut kept) = (Renumberer::new(0), Scanner::default(), Vec::new());
        for (index, row) in rows.iter().enumerate() {
            let document = scanner.scan(row.as_bytes()).unwrap();
            let event = Event::read(document.root(), 0);
            match index {
                ..2 => renumberer.skip(&event),
                _ => kept.extend(renumberer.keep(&event).map(|row| String::from_utf8(row).unwrap())),
            }
        }
        let expected = [
            r#"{"type":"turn/start","seq":0,"data":{"turn":1}}"#,
            r#"{"type":"user/message","seq":1,"surfaceOp":"append"}"#,
            r#"{"type":"text-chunks","seq0":2,"data":{"turn":1,"texts":["a","b","c"]}}"#,
            r#"{"type":"assistant/message","seq":5,"surfaceOp":"append","sourceEventSeqs":[2,3,4]}"#,
            r#"{"type":"image/offload","seq":6,"data":{"targets":[{"seq":1}]}}"#,
            r#"{"type":"user/message","seq":7,"surfaceOp":{"start":1,"end":5},"sourceEventSeqs":[1,5]}"#,
        ];
        assert_eq!(kept, expected);
    }
}
