//! Reads the rows of a log as a conversation: its entries, its turns, and what the model is sent next.
//!
//! Every agent and format stores a conversation differently, but `show`, `grep`, `ls` and the mount's views should
//! not have to know that. So each agent implements [`Timeline`], and the rest of the program sees only the types of
//! this module. Every timeline keeps these promises:
//!
//! - It judges nothing and accepts any row, so that a broken log can still be read.
//! - The turns cover the log. Each starts where the one before ends, and turn 0 is everything before the first.
//! - Each message is one entry of its [`EntryKind`], however often the log stores it. If a later row should have repeated
//!   a text and never does, the entry comes out late. That happens to a reply that exists only as stream pieces, a
//!   call that was only announced, and a prompt that was only queued.
//! - Text is given as the log has it, so the caller must make it safe to print.
//! - Nothing is kept of a row once it has been read, except for a [`Sent`] if those are wanted.

mod entry;
mod messages;
mod record;
mod selection;
pub(super) mod text;
mod turn;

pub use entry::{Entry, EntryKind, Moment, Tone};
pub use messages::{Message, MessagePlace, Messages, TurnStatus};
pub use record::{Conversation, Sent, TimelineBuilder, TimelineItem, Wanted};
pub use selection::Selection;
pub use turn::{Ending, RowStart, Turn, Usage};

use std::ops::Range;

use super::{Agent, Version};
use crate::error::{Context, Error};
use crate::frames::Source;
use crate::rows::json::{Scanner, Value};
use crate::rows::lines::Line;

/// An agent's reader of one log, which is given the rows in order.
pub trait Timeline: Send {
    /// Reads the row at [`TimelineBuilder::place`].
    fn row(&mut self, row: Value<'_>, out: &mut TimelineBuilder);
    /// Writes the entries that are still held back. Returns what the model is sent next, in order, if that is wanted.
    fn finish(self: Box<Self>, out: &mut TimelineBuilder) -> Vec<Sent>;
    /// Writes the entries that the model receives from a row that `finish` returned, or from one [part](Sent::part)
    /// of that row. This is called on a new timeline.
    fn as_sent(&mut self, row: Value<'_>, _part: Option<usize>, out: &mut TimelineBuilder) {
        self.row(row, out);
    }
    /// Returns a function that finds the messages in a row, by which two copies of a log are compared. Returns `None`
    /// if the agent has no such function.
    fn message_finder(&self) -> Option<fn(Value<'_>) -> Vec<Message>> {
        None
    }
    /// Returns a [`Skim`], which lets a search skip logs without parsing them.
    ///
    /// A timeline may offer one only if the text of every entry, other than a note, consists of JSON strings of its
    /// row with [`JOINERS`] between them. The skim must report each log for which that might not hold.
    fn skim(&self) -> Option<Box<dyn Skim>> {
        None
    }
}

/// The characters that may stand between two JSON strings in the text of an entry. A space may stand beside them.
pub const JOINERS: [char; 5] = ['\n', '=', ':', '[', ']'];

/// A quick look at the raw rows of a log. Both methods return true if the text of an entry may be put together in
/// some other way than with [`JOINERS`], as a reply is from its stream pieces.
pub trait Skim {
    /// Looks at the next row.
    fn row(&mut self, row: &[u8]) -> bool;
    /// Gives the answer for the whole log, after its last row.
    fn end(&mut self) -> bool;
}

/// A run of a timeline to which the caller feeds the lines of a log. It suits a caller that scans them anyway.
pub struct TimelinePass {
    timeline: Box<dyn Timeline>,
    record: TimelineBuilder,
}

impl TimelinePass {
    pub fn new(agent: &dyn Agent, wanted: Wanted) -> Self {
        Self { timeline: agent.timeline(), record: TimelineBuilder::new(wanted) }
    }

    pub fn line(&mut self, line: &Line) {
        let text = line.bytes;
        self.record.advance(text.len());
        match line.value() {
            Some(row) => self.timeline.row(row, &mut self.record),
            None if !self.record.wanted.entries || line.damage.is_some() || text.trim_ascii().is_empty() => {}
            None => {
                let at = self.record.moment(None, None);
                let entry = at.entry(EntryKind::Unreadable, String::from_utf8_lossy(text));
                self.record.push(entry.labelled(Tone::Failure, "NOT JSON"));
            }
        }
    }

    /// Takes the events that the lines so far have completed.
    pub fn events(&mut self) -> impl Iterator<Item = TimelineItem> {
        self.record.events.drain(..)
    }

    /// Ends the pass, and returns the conversation and the remaining events. `len` is the length of the whole text.
    pub fn finish(mut self, len: u64) -> (Conversation, Vec<TimelineItem>) {
        let sent = self.timeline.finish(&mut self.record);
        self.record.finish(len, sent)
    }
}

/// A [`TimelinePass`] that keeps only where each turn lies.
pub struct TurnBounds {
    pass: TimelinePass,
    turns: Vec<Range<RowStart>>,
}

impl TurnBounds {
    pub fn new(agent: &dyn Agent) -> Self {
        Self { pass: TimelinePass::new(agent, Wanted::TURNS), turns: Vec::new() }
    }

    pub fn line(&mut self, line: &Line) {
        self.pass.line(line);
        if !self.pass.record.events.is_empty() {
            self.turns.extend(self.pass.events().filter_map(bounds_of));
        }
    }

    /// Ends the pass, and returns the conversation and the range of each turn, starting with turn 0.
    pub fn finish(mut self, log: &Version) -> (Conversation, Vec<Range<RowStart>>) {
        let (conversation, events) = self.pass.finish(log.text.len());
        self.turns.extend(events.into_iter().filter_map(bounds_of));
        (conversation, self.turns)
    }
}

fn bounds_of(event: TimelineItem) -> Option<Range<RowStart>> {
    let TimelineItem::Turn(Turn { lines, bytes, .. }) = event else { return None };
    Some(RowStart { line: lines.start, offset: bytes.start }..RowStart { line: lines.end, offset: bytes.end })
}

/// Reads a log once, and calls `each` with every event as soon as it is complete.
pub fn read<E: From<Error>>(
    log: &Version,
    wanted: Wanted,
    mut each: impl FnMut(TimelineItem) -> Result<(), E>,
) -> Result<Conversation, E> {
    let mut pass = TimelinePass::new(log.agent()?, wanted);
    log.each_line(|line| {
        pass.line(line);
        pass.events().try_for_each(&mut each)?;
        each(TimelineItem::Line(line.number))
    })?;
    let (conversation, events) = pass.finish(log.text.len());
    events.into_iter().try_for_each(each)?;
    Ok(conversation)
}

/// Reads a log only for the facts about its session.
pub fn describe(log: &Version) -> Result<Conversation, Error> {
    read(log, Wanted::TURNS, |_| Ok(()))
}

/// Returns the conversation and its turns, indexed by number from turn 0. It makes no entries.
pub fn outline(log: &Version, wanted: Wanted) -> Result<(Conversation, Vec<Turn>), Error> {
    let mut turns = Vec::new();
    let conversation = read(log, Wanted { entries: false, ..wanted }, |event| {
        if let TimelineItem::Turn(turn) = event {
            turns.push(turn);
        }
        Ok::<_, Error>(())
    })?;
    Ok((conversation, turns))
}

/// Calls `each` with the entries that the model receives from these rows.
pub fn read_sent<E: From<Error>>(
    log: &Version,
    rows: &[Sent],
    mut each: impl FnMut(Entry) -> Result<(), E>,
) -> Result<(), E> {
    let (agent, mut text) = (log.agent()?, log.text.reader());
    rows.iter().try_for_each(|sent| {
        let row = text.to_vec(sent.bytes.clone()).doing("read it", &log.path)?;
        as_sent(agent, sent, &row).into_iter().try_for_each(&mut each)
    })
}

/// Returns the entries that the model receives from `row`, which is the text of `sent`.
pub fn as_sent(agent: &dyn Agent, sent: &Sent, row: &[u8]) -> Vec<Entry> {
    let mut record = TimelineBuilder::at(sent);
    if let Ok(document) = Scanner::default().scan(row) {
        agent.timeline().as_sent(document.root(), sent.part, &mut record);
    }
    let entries = record.events.into_iter().filter_map(|event| match event {
        TimelineItem::Entry(entry) => Some(Entry { at: Moment { turn: sent.turn, ..entry.at }, ..entry }),
        _ => None,
    });
    entries.collect()
}
