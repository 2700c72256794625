//! Rows in, a conversation out: its entries, its turns and what the model is sent next, in the same terms
//! for every agent and format.
//!
//! - It judges nothing and takes any row, so that a broken log can still be read.
//! - The turns tile the log: each starts where the last one ends, and turn 0 is what comes before the first.
//! - Each message is one entry of its [`Kind`], however often the log stores it. Text that a row was to repeat
//!   comes out late if that row never comes: a reply that only exists as pieces, a call that was only
//!   announced, a prompt that was only queued.
//! - Text is as the log has it, and not yet safe to print.
//! - Nothing is kept of a row once it has been read, but for a [`Sent`] if those are wanted.

mod entry;
mod messages;
mod record;
mod selection;
pub(super) mod text;
mod turn;

pub use entry::{Entry, Kind, Moment, Tone};
pub use messages::{Message, Messages, TurnFate};
pub use record::{Conversation, Event, Record, Sent, Wanted};
pub use selection::Selection;
pub use turn::{Ending, Place, Turn, Usage};

use std::ops::Range;

use super::{Agent, Version};
use crate::error::{Context, Error};
use crate::frames::Source;
use crate::rows::json::{Scanner, Value};
use crate::rows::lines::Line;

/// One pass of an agent over one log.
pub trait Timeline {
    /// Reads the row at [`Record::place`].
    fn row(&mut self, row: Value<'_>, out: &mut Record);
    /// Gives out what is still waiting. Returns what the model is sent next, in its order, if that is wanted.
    fn finish(self: Box<Self>, out: &mut Record) -> Vec<Sent>;
    /// The entries that the model gets of a row that `finish` returned, or of that [part](Sent::part) of it.
    /// This is called on a new timeline.
    fn as_sent(&mut self, row: Value<'_>, _part: Option<usize>, out: &mut Record) {
        self.row(row, out);
    }
    /// Finds the messages in a row, by which two copies of a log are compared. `None` if that is not known.
    fn message_finder(&self) -> Option<fn(Value<'_>) -> Vec<Message>> {
        None
    }
    /// Lets a search pass over logs without parsing them. Only a timeline can have one whose entries, but
    /// for notes, are the JSON strings of their rows with [`JOINERS`] between them, unless the skim objects.
    fn skim(&self) -> Option<Box<dyn Skim>> {
        None
    }
}

/// What may stand between two strings in the text of an entry, also with a space beside it.
pub const JOINERS: [char; 5] = ['\n', '=', ':', '[', ']'];

/// A quick look at each row of a log. Both methods say whether an entry may be joined in any other way.
pub trait Skim {
    fn row(&mut self, row: &[u8]) -> bool;
    fn end(&mut self) -> bool;
}

/// A pass that is fed the lines of a log, for a caller that scans them anyway.
pub struct Pass {
    timeline: Box<dyn Timeline>,
    record: Record,
}

impl Pass {
    pub fn new(agent: &dyn Agent, wanted: Wanted) -> Self {
        Self { timeline: agent.timeline(), record: Record::new(wanted) }
    }

    pub fn line(&mut self, line: &Line) {
        let text = line.bytes;
        self.record.advance(text.len());
        match line.value() {
            Some(row) => self.timeline.row(row, &mut self.record),
            None if !self.record.wanted.entries || line.damage.is_some() || text.trim_ascii().is_empty() => {}
            None => {
                let at = self.record.moment(None, None);
                let entry = at.entry(Kind::Unreadable, String::from_utf8_lossy(text));
                self.record.push(entry.labelled(Tone::Failure, "NOT JSON"));
            }
        }
    }

    /// What the lines so far have completed.
    pub fn events(&mut self) -> impl Iterator<Item = Event> {
        self.record.events.drain(..)
    }

    /// `len` is that of the whole text. Returns the last events too.
    pub fn finish(mut self, len: u64) -> (Conversation, Vec<Event>) {
        let sent = self.timeline.finish(&mut self.record);
        self.record.finish(len, sent)
    }
}

/// A [`Pass`] that keeps only where each turn lies.
pub struct Bounds {
    pass: Pass,
    turns: Vec<Range<Place>>,
}

impl Bounds {
    pub fn new(agent: &dyn Agent) -> Self {
        Self { pass: Pass::new(agent, Wanted::TURNS), turns: Vec::new() }
    }

    pub fn line(&mut self, line: &Line) {
        self.pass.line(line);
        if !self.pass.record.events.is_empty() {
            self.turns.extend(self.pass.events().filter_map(bounds_of));
        }
    }

    /// The turns are from turn 0 on.
    pub fn finish(mut self, log: &Version) -> (Conversation, Vec<Range<Place>>) {
        let (conversation, events) = self.pass.finish(log.text.len());
        self.turns.extend(events.into_iter().filter_map(bounds_of));
        (conversation, self.turns)
    }
}

fn bounds_of(event: Event) -> Option<Range<Place>> {
    let Event::Turn(Turn { lines, bytes, .. }) = event else { return None };
    Some(Place { line: lines.start, offset: bytes.start }..Place { line: lines.end, offset: bytes.end })
}

/// Reads a log once, and passes on each event as it is complete.
pub fn read<E: From<Error>>(
    log: &Version,
    wanted: Wanted,
    mut each: impl FnMut(Event) -> Result<(), E>,
) -> Result<Conversation, E> {
    let mut pass = Pass::new(log.agent()?, wanted);
    log.each_line(|line| {
        pass.line(line);
        pass.events().try_for_each(&mut each)?;
        each(Event::Line(line.number))
    })?;
    let (conversation, events) = pass.finish(log.text.len());
    events.into_iter().try_for_each(each)?;
    Ok(conversation)
}

/// What a log says of itself.
pub fn describe(log: &Version) -> Result<Conversation, Error> {
    read(log, Wanted::TURNS, |_| Ok(()))
}

/// A log's turns, by number from turn 0 on. No entry is made.
pub fn outline(log: &Version, wanted: Wanted) -> Result<(Conversation, Vec<Turn>), Error> {
    let mut turns = Vec::new();
    let conversation = read(log, Wanted { entries: false, ..wanted }, |event| {
        if let Event::Turn(turn) = event {
            turns.push(turn);
        }
        Ok::<_, Error>(())
    })?;
    Ok((conversation, turns))
}

/// Passes on the entries that the model gets of these rows.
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

/// The entries that the model gets of `row`, which is the text of `sent`.
pub fn as_sent(agent: &dyn Agent, sent: &Sent, row: &[u8]) -> Vec<Entry> {
    let mut record = Record::at(sent);
    if let Ok(document) = Scanner::default().scan(row) {
        agent.timeline().as_sent(document.root(), sent.part, &mut record);
    }
    let entries = record.events.into_iter().filter_map(|event| match event {
        Event::Entry(entry) => Some(Entry { at: Moment { turn: sent.turn, ..entry.at }, ..entry }),
        _ => None,
    });
    entries.collect()
}
