//! Finds the row at which two copies of a log part.
//!
//! The last prompt or reply that both have is found by its id, so edits, drops and upgrades before it do not matter.
//! From there the rows are compared by their type and time, because a copy may have been made in the middle of a turn.

use std::ops::ControlFlow;
use std::path::Path;

use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64;

use crate::agents::dsh::edit::header::Header;
use crate::agents::dsh::edit::import::incoming::{Renames, rename_in_text};
use crate::agents::dsh::model::{Event, EventKind};
use crate::agents::timeline::{self, EntryKind, MessagePlace, Messages, TimelineItem, Wanted};
use crate::agents::{Host, Version};
use crate::error::{Context, Error, Result};
use crate::frames::{Rows, Slice};
use crate::rows::lines::{self, Line};

/// An open log, with the ids of its messages.
pub struct LogCopy {
    pub log: Version,
    pub header: Header,
    pub messages: Messages,
}

impl LogCopy {
    pub fn open(host: &dyn Host, path: &Path) -> Result<Self> {
        let log = host.open(path)?;
        Ok(Self { header: Header::of(&log)?, messages: Messages::of(&log)?, log })
    }

    /// Returns the line of the row that ends the turn of this message.
    pub fn end_of_turn(&self, message: MessagePlace) -> Result<u64> {
        self.end_of_turn_at(message, message.line)
    }

    /// Returns `line` if no turn and no compaction is open there, and otherwise the line at which that ends, if it
    /// ever does. The log is read from `start`, which is the header or a message.
    fn end_of_turn_at(&self, start: MessagePlace, line: u64) -> Result<u64> {
        let (mut is_in_turn, mut is_compacting, mut end) = (start.line > 1, false, line);
        self.each_line_after(start, |number, row| {
            // A `turn/start` also ends a turn that has lost its `turn/end`.
            if number > line && (!is_in_turn && !is_compacting || row.kind == EventKind::TurnStart) {
                return ControlFlow::Break(());
            }
            match row.kind {
                EventKind::TurnStart => is_in_turn = true,
                EventKind::TurnEnd => (is_in_turn, is_compacting) = (false, false),
                EventKind::CompactionStart => is_compacting = true,
                EventKind::CompactionEnd | EventKind::EndSeed => is_compacting = false,
                _ => {}
            }
            end = number.max(line);
            ControlFlow::Continue(())
        })?;
        Ok(end)
    }

    fn header_place(&self) -> Result<MessagePlace> {
        let end = (self.log.first_row()?.len() as u64 + 1).min(self.log.text.len());
        Ok(MessagePlace { turn: 0, line: 1, end })
    }

    /// Returns the rows between `start` and the first prompt or reply that `other` lacks, and whether there is one.
    fn rows_before_own_dialogue(&self, start: MessagePlace, other: &Self) -> Result<(Vec<RowKey>, bool)> {
        let own = self.messages.first_missing_from(&other.messages, start.line).map(|(place, _)| place.line);
        let mut rows = Vec::new();
        self.each_line_after(start, |number, row| {
            if Some(number) == own {
                return ControlFlow::Break(());
            }
            rows.push(row);
            ControlFlow::Continue(())
        })?;
        Ok((rows, own.is_some()))
    }

    fn each_line_after(
        &self,
        start: MessagePlace,
        mut visit: impl FnMut(u64, RowKey) -> ControlFlow<()>,
    ) -> Result<()> {
        let rest = Slice { text: &mut self.log.text.reader(), range: start.end..self.log.text.len() };
        let mut visit = |line: &Line| visit(start.line + line.number, RowKey::of_line(line));
        lines::each(&mut Rows::of(rest), &mut visit).doing("read it", &self.log.path)
    }

    /// Returns a hash of each text in the conversation, with its turn and line. An upgrade keeps all of these texts.
    fn texts(&self, renames: &Renames) -> Result<Vec<(u64, u64, u64)>> {
        let mut texts = Vec::new();
        timeline::read(&self.log, Wanted::ENTRIES, |item| {
            use EntryKind::*;
            if let TimelineItem::Entry(entry) = item
                && !entry.text.is_empty()
                && (!matches!(entry.kind, System | Copy | Note | Unreadable) || entry.label == "title")
            {
                let hash = xxh3_64(rename_in_text(entry.text, renames).as_bytes());
                texts.push((hash, entry.at.turn, entry.at.line));
            }
            Ok::<_, Error>(())
        })?;
        Ok(texts)
    }
}

/// What identifies a row in both copies, whatever its seq is and however its text was edited.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RowKey {
    kind: EventKind,
    time: Option<i64>,
    /// This is a hash of the id of the row's message or call, or of the whole line if that is not JSON.
    id: u64,
}

impl RowKey {
    pub fn of(event: &Event<'_>) -> Self {
        let id = match event.kind {
            EventKind::ToolCall => event.data.get("callId").fingerprint(),
            kind if kind.is_message() => event.message().get("id").fingerprint(),
            _ => 0,
        };
        Self { kind: event.kind, time: event.time(), id }
    }

    fn of_line(line: &Line) -> Self {
        let unreadable = || Self { kind: EventKind::Other, time: None, id: xxh3_64(line.bytes.trim_ascii()) };
        line.value().map_or_else(unreadable, |row| Self::of(&Event::of_any_format(row)))
    }
}

/// How much of an incoming log one of the root's logs has.
#[derive(Clone, Copy)]
pub struct Overlap {
    /// This is the incoming log's line of the last prompt or reply that both have, or 1 if there is none.
    pub message_line: u64,
    /// These are the lines of the last row that both have.
    pub own_line: u64,
    pub incoming_line: u64,
    /// This is the incoming log's line at which the turn of that row ends.
    pub turn_end: u64,
    /// The root's log has a later prompt or reply that the incoming one lacks.
    pub has_own_dialogue: bool,
}

impl Overlap {
    /// Returns `None` if the two logs are different conversations.
    pub fn find(own: &LogCopy, incoming: &LogCopy) -> Result<Option<Self>> {
        let (incoming_start, own_start) = match incoming.messages.last_shared(&own.messages) {
            Some(places) => places,
            None if own.header.created_at != incoming.header.created_at => return Ok(None),
            None => (incoming.header_place()?, own.header_place()?),
        };
        let (own_rows, has_own_dialogue) = own.rows_before_own_dialogue(own_start, incoming)?;
        let (incoming_rows, _) = incoming.rows_before_own_dialogue(incoming_start, own)?;
        let (mut own_count, mut incoming_count) = (0, 0);
        for (index, row) in incoming_rows.iter().enumerate() {
            if let Some(skipped) = own_rows[own_count..].iter().position(|own| own == row) {
                (own_count, incoming_count) = (own_count + skipped + 1, index + 1);
            }
        }
        let incoming_line = incoming_start.line + incoming_count as u64;
        Ok(Some(Self {
            message_line: incoming_start.line,
            own_line: own_start.line + own_count as u64,
            incoming_line,
            turn_end: incoming.end_of_turn_at(incoming_start, incoming_line)?,
            has_own_dialogue,
        }))
    }

    /// Returns whether the part that both logs have reads differently in them. The `dropped` turns of the incoming
    /// log do not count.
    pub fn differs_in_text(
        &self,
        own: &LogCopy,
        incoming: &LogCopy,
        dropped: impl Fn(u64) -> bool,
    ) -> Result<bool> {
        let renames = Renames::from([(incoming.header.id.clone(), own.header.id.clone())]);
        let (ours, theirs) = (own.texts(&Renames::new())?, incoming.texts(&renames)?);
        let [our_hashes, their_hashes] =
            [&ours, &theirs].map(|texts| texts.iter().map(|(hash, ..)| *hash).collect::<FxHashSet<_>>());
        let own_end = if self.has_own_dialogue { self.own_line } else { u64::MAX };
        Ok(ours.iter().any(|(hash, _, line)| *line <= own_end && !their_hashes.contains(hash))
            || theirs.iter().any(|(hash, turn, line)| {
                *line <= self.message_line && !dropped(*turn) && !our_hashes.contains(hash)
            }))
    }
}
