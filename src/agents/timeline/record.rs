//! Collects what an agent's timeline finds in a log.
//!
//! Each agent only says where a turn begins and what a row holds. [`TimelineBuilder`] numbers the turns, and makes sure that
//! they cover the log with no gap and no overlap.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Ending, Entry, Moment, RowStart, Turn, Usage};

/// These are the numbers of characters that are kept of a turn's prompt, and of the reason why it ended.
const PROMPT_LENGTH: usize = 200;
const REASON_LENGTH: usize = 400;

/// The optional results of a pass. The turns and the [`Conversation`] are always worked out.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wanted {
    /// This asks for the entries, whose texts are most of the work.
    pub entries: bool,
    /// This asks for [`Conversation::sent`].
    pub sent: bool,
}

impl Wanted {
    pub const TURNS: Self = Self { entries: false, sent: false };
    pub const ENTRIES: Self = Self { entries: true, sent: false };
    pub const SENT: Self = Self { entries: false, sent: true };
}

/// An item that a pass yields as it reads a log.
#[derive(Clone, Debug)]
pub enum TimelineItem {
    Entry(Entry),
    /// A turn is yielded when the next one begins, or when the log ends.
    Turn(Turn),
    /// The line with this number has been read.
    Line(u64),
}

/// The facts about a session that are known once its whole log has been read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Conversation {
    pub id: Option<String>,
    pub title: Option<String>,
    /// This is the start of the first prompt.
    pub prompt: Option<String>,
    pub cwd: Option<String>,
    pub format: Option<u32>,
    /// Both times are in milliseconds since 1970. `updated` is the latest time of any row.
    pub created: Option<i64>,
    pub updated: Option<i64>,
    /// This is the last model that was asked. `window` is the size of its context window in tokens.
    pub model: Option<String>,
    pub window: Option<u64>,
    /// This is the id of the session of which this one is a subagent or a fork.
    pub parent: Option<String>,
    pub is_subagent: bool,
    /// This counts the turns that have started.
    pub turns: u64,
    pub usage: Usage,
    /// This is the size of the context, as the provider counted the last request and its reply. Where the rules
    /// estimate the next request, the catalog holds that figure instead.
    pub context_tokens: Option<u64>,
    /// These are the rows that the model is sent next, in order. The list is empty unless [`Wanted::sent`] is set.
    #[serde(skip)]
    pub sent: Vec<Sent>,
}

/// A row that the model is sent, or one message of such a row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sent {
    pub line: u64,
    /// This is the row's range in the decoded text, without its newline.
    pub bytes: Range<u64>,
    /// This is the turn in whose lines the row lies.
    pub turn: u64,
    /// The seq is `None` for something that is sent without being a message of the history, such as a queued prompt.
    pub seq: Option<u64>,
    /// If the row holds several messages that can be sent independently, this is the index of the one that is meant.
    pub part: Option<usize>,
    /// This is the size of the content in bytes. The row may be much larger, since it can hold the content several
    /// times.
    pub size: u64,
    /// If the message retells a turn as plain text, this is the number of that turn.
    pub retells: Option<u64>,
}

/// The collector to which a [`Timeline`](super::Timeline) writes.
pub struct TimelineBuilder {
    pub wanted: Wanted,
    /// The timeline fills in every field except `prompt`, `updated`, `turns`, `usage` and `sent`.
    pub conversation: Conversation,
    pub(super) events: Vec<TimelineItem>,
    turn: Turn,
    /// This is the start of the row being read. `next_offset` is where the next row would start.
    place: RowStart,
    next_offset: u64,
}

impl TimelineBuilder {
    pub(super) fn new(wanted: Wanted) -> Self {
        Self {
            wanted,
            conversation: Conversation::default(),
            events: Vec::new(),
            turn: Turn { lines: 1..1, ending: Ending::Completed, ..Turn::default() },
            place: RowStart::default(),
            next_offset: 0,
        }
    }

    /// Returns a collector that is positioned at one row, to read that row alone.
    pub(super) fn at(sent: &Sent) -> Self {
        let place = RowStart { line: sent.line, offset: sent.bytes.start };
        Self { place, next_offset: sent.bytes.end + 1, ..Self::new(Wanted::ENTRIES) }
    }

    /// Moves to the next row, which has `len` bytes without its newline.
    pub(super) fn advance(&mut self, len: usize) {
        self.place = RowStart { line: self.place.line + 1, offset: self.next_offset };
        self.next_offset += len as u64 + 1;
    }

    pub(super) fn finish(mut self, len: u64, sent: Vec<Sent>) -> (Conversation, Vec<TimelineItem>) {
        self.close_turn(RowStart { line: self.place.line + 1, offset: len });
        (Conversation { sent, ..self.conversation }, self.events)
    }

    /// Returns the start of the row being read.
    pub fn place(&self) -> RowStart {
        self.place
    }

    /// Records the time of the row being read, and returns its position. If the row begins a turn, call
    /// [`Self::begin_turn`] first.
    pub fn moment(&mut self, seq: Option<u64>, time: Option<i64>) -> Moment {
        self.turn.time = self.turn.time.or(time);
        self.conversation.updated = self.conversation.updated.max(time);
        Moment { line: self.place.line, turn: self.turn.number, seq, time }
    }

    /// Describes the row being read as one that is sent, with `size` bytes of content.
    pub fn as_sent(&self, seq: Option<u64>, size: usize) -> Sent {
        let (line, bytes) = (self.place.line, self.place.offset..self.next_offset - 1);
        Sent { line, bytes, turn: self.turn.number, seq, part: None, size: size as u64, retells: None }
    }

    pub fn push(&mut self, entry: Entry) {
        if self.wanted.entries {
            self.events.push(TimelineItem::Entry(entry));
        }
    }

    /// Returns the turn being read.
    pub fn turn(&self) -> &Turn {
        &self.turn
    }

    /// Begins the next turn at `start`, which is this row or an earlier one. The new turn is [`Ending::Open`].
    pub fn begin_turn(&mut self, start: RowStart) {
        let is_inside = start.line > self.turn.lines.start || self.turn.number == 0;
        let start = if is_inside { start.min(self.place) } else { self.place };
        let number = self.turn.number + 1;
        self.close_turn(start);
        let (lines, bytes) = (start.line..start.line, start.offset..start.offset);
        self.turn = Turn { number, lines, bytes, ..Turn::default() };
    }

    /// Records how the turn ended. Later rows still belong to the turn until the next one begins.
    pub fn set_ending(&mut self, mut ending: Ending) {
        if let Ending::Stopped(reason) | Ending::Failed(reason) = &mut ending {
            *reason = start_of(reason, REASON_LENGTH);
        }
        if self.turn.number > 0 {
            self.turn.ending = ending;
        }
    }

    /// Sets the turn's prompt. `text` is called only if the turn has no prompt yet.
    pub fn prompt(&mut self, text: impl FnOnce() -> String) {
        if self.turn.prompt_line.is_none() || self.turn.prompt.is_empty() {
            self.turn.prompt = start_of(&text(), PROMPT_LENGTH);
            self.turn.prompt_line = Some(self.place.line);
        }
    }

    /// Marks the turn's prompt as provisional, so that the next prompt replaces it.
    pub fn doubt_prompt(&mut self) {
        self.turn.prompt_line = None;
    }

    /// Adds the tokens of one request to the turn and to the session.
    pub fn count(&mut self, usage: Usage) {
        self.turn.usage += usage;
        self.conversation.usage += usage;
        self.turn.context = Some(usage.total());
        self.conversation.context_tokens = self.turn.context;
    }

    /// Takes the requests so far out of the session's total, because it inherited them from a parent that counts
    /// them itself. Each turn still shows what it cost.
    pub fn disown_usage(&mut self) {
        self.conversation.usage = Usage::default();
    }

    fn close_turn(&mut self, end: RowStart) {
        let mut turn = std::mem::take(&mut self.turn);
        (turn.lines.end, turn.bytes.end) = (end.line, end.offset);
        self.conversation.turns += u64::from(turn.number > 0 && turn.ending != Ending::Queued);
        if self.conversation.prompt.is_none() && !turn.prompt.is_empty() {
            self.conversation.prompt = Some(turn.prompt.clone());
        }
        self.events.push(TimelineItem::Turn(turn));
    }
}

impl Extend<Entry> for TimelineBuilder {
    fn extend<T: IntoIterator<Item = Entry>>(&mut self, entries: T) {
        entries.into_iter().for_each(|entry| self.push(entry));
    }
}

fn start_of(text: &str, length: usize) -> String {
    text.trim_start().chars().take(length).collect()
}
