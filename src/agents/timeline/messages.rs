//! Compares two copies of a log by the ids of their messages.
//!
//! Two copies that have each gone on by themselves give their new rows the same seqs and turn numbers, so only the
//! ids tell the turns of one from those of the other. An edit keeps the ids, and so does an upgrade. Old releases
//! gave a message no id, and such a message is known by its time instead.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{TimelinePass, Wanted};
use crate::agents::{Agent, Version};
use crate::error::{self, Context};
use crate::frames::{Result, Rows, Slice, Source};
use crate::rows::json::Value;
use crate::rows::lines;

/// What tells one message from another. The id and the content are hashes.
#[derive(Clone, Copy, Debug)]
pub struct Message {
    id: Option<u64>,
    time: Option<i64>,
    content: u64,
    /// It is a prompt or a reply. What an agent adds by itself may be alike in two different turns.
    is_dialogue: bool,
    /// The row only queues the message. Another row delivers it.
    is_queued: bool,
}

impl Message {
    /// `message` is an object with an `id` and a `content`.
    pub fn new(message: Value, time: Option<i64>, is_dialogue: bool) -> Self {
        let [id, content] = message.pick(["id", "content"], |_| {});
        let (id, content) = (id.is_name().then(|| id.fingerprint()), content.fingerprint());
        Self { id, time, content, is_dialogue, is_queued: false }
    }

    pub fn queued(self) -> Self {
        Self { is_queued: true, ..self }
    }

    /// Returns a number that is the same in every copy of the message.
    pub fn identity(&self) -> u64 {
        self.id.unwrap_or(self.time.unwrap_or(0) as u64)
    }
}

/// What another copy of a log has made of a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TurnStatus {
    /// The copy has the turn, perhaps edited.
    Kept,
    /// The copy lacks the turn, and has no messages of its own.
    Missing,
    /// The copy has other messages instead of the turn, or instead of its end. The first is on this line of it.
    Replaced { line: u64 },
}

/// Where the row of a message is.
#[derive(Clone, Copy)]
pub struct MessagePlace {
    pub turn: u64,
    pub line: u64,
    /// This is the offset at which the next line starts.
    pub end: u64,
}

/// The messages of a log, or of some of its rows.
#[derive(Default)]
pub struct Messages {
    /// In the order of the log.
    list: Vec<(MessagePlace, Message)>,
    ids: FxHashSet<u64>,
    times: FxHashSet<Option<i64>>,
    times_without_id: FxHashSet<Option<i64>>,
}

impl Messages {
    pub fn of(log: &Version) -> error::Result<Self> {
        Self::read(log.agent()?, &mut log.text.reader(), 0..log.text.len()).doing("read it", &log.path)
    }

    /// Reads the rows that lie wholly within `range`, and numbers the turns and lines from there.
    pub fn read(agent: &dyn Agent, text: &mut dyn Source, range: Range<u64>) -> Result<Self> {
        let (mut pass, mut list, mut end) = (TimelinePass::new(agent, Wanted::TURNS), Vec::new(), 0);
        let Some(find) = pass.timeline.message_finder() else { return Ok(Self::default()) };
        lines::each(&mut Rows::of(Slice { text, range }), &mut |line| {
            pass.line(line);
            pass.record.events.clear();
            let found = line.value().map(find).unwrap_or_default();
            end += line.bytes.len() as u64 + 1;
            let position = MessagePlace { turn: pass.record.turn().number, line: line.number, end };
            list.extend(found.into_iter().map(|message| (position, message)));
            ControlFlow::Continue(())
        })?;
        let ids = list.iter().filter_map(|(_, message)| message.id).collect();
        let times = list.iter().map(|(_, message)| message.time).collect();
        let without_id = list.iter().filter(|(_, message)| message.id.is_none());
        let times_without_id = without_id.map(|(_, message)| message.time).collect();
        Ok(Self { list, ids, times, times_without_id })
    }

    fn dialogue(&self) -> impl DoubleEndedIterator<Item = &(MessagePlace, Message)> + Clone {
        self.list.iter().filter(|(_, message)| message.is_dialogue)
    }

    pub fn dialogue_count(&self) -> usize {
        self.dialogue().count()
    }

    /// Works like `contains`, and also knows a message that got its id only in an upgrade.
    fn has_had(&self, message: &Message) -> bool {
        self.contains(message) || self.times_without_id.contains(&message.time)
    }

    /// Returns where the last prompt or reply that both have is delivered, here and in `copy`.
    pub fn last_shared(&self, copy: &Self) -> Option<(MessagePlace, MessagePlace)> {
        let (mut by_id, mut by_time) = (FxHashMap::default(), FxHashMap::default());
        for (place, message) in copy.dialogue().filter(|(_, message)| !message.is_queued) {
            by_id.extend(message.id.map(|id| (id, *place)));
            by_time.insert(message.time, (*place, message.id));
        }
        self.dialogue().rev().filter(|(_, message)| !message.is_queued).find_map(|(place, message)| {
            let at_that_time =
                by_time.get(&message.time).filter(|(_, id)| id.is_none() || message.id.is_none());
            let with_that_id = message.id.and_then(|id| by_id.get(&id));
            Some((*place, *with_that_id.or(at_that_time.map(|(place, _)| place))?))
        })
    }

    /// Returns the first prompt or reply after the line `after` that `copy` lacks.
    pub fn first_missing_from(&self, copy: &Self, after: u64) -> Option<(MessagePlace, Message)> {
        self.dialogue().find(|(place, message)| place.line > after && !copy.has_had(message)).copied()
    }

    /// Returns the time of the latest prompt or reply that `copy` lacks.
    pub fn latest_missing_from(&self, copy: &Self) -> Option<i64> {
        self.dialogue()
            .filter(|(_, message)| !copy.has_had(message))
            .filter_map(|(_, message)| message.time)
            .max()
    }

    /// Returns the first place in each turn of which `copy` has no prompt and no reply.
    pub fn turns_missing_from(&self, copy: &Self) -> impl Iterator<Item = MessagePlace> + use<> {
        let mut turns = BTreeMap::new();
        for (place, message) in self.dialogue().filter(|(_, message)| !message.is_queued) {
            turns.entry(place.turn).or_insert((*place, false)).1 |= copy.has_had(message);
        }
        // A prompt may be queued during an earlier turn, so it counts only for a turn that has not started.
        for (place, message) in self.dialogue().filter(|(_, message)| message.is_queued) {
            turns.entry(place.turn).or_insert((*place, copy.has_had(message)));
        }
        turns.into_values().filter(|(place, is_there)| place.turn > 0 && !is_there).map(|(place, _)| place)
    }

    /// Returns the place of the last prompt or reply that was delivered at or before this time.
    pub fn last_until(&self, time: i64) -> Option<MessagePlace> {
        let last = self.dialogue().rfind(|(_, message)| !message.is_queued && message.time <= Some(time));
        last.map(|(place, _)| *place)
    }

    /// Returns the prompts and replies of the last turn that has any.
    pub fn last_turn(&self) -> Vec<Message> {
        self.turn_of(self.dialogue().next_back())
    }

    /// Works like [`Self::last_turn`], but passes over a turn that is only queued.
    pub fn last_started_turn(&self) -> Vec<Message> {
        self.turn_of(self.dialogue().rfind(|(_, message)| !message.is_queued))
    }

    fn turn_of(&self, member: Option<&(MessagePlace, Message)>) -> Vec<Message> {
        let turn = member.map(|(place, _)| place.turn);
        self.dialogue().filter(|(place, _)| Some(place.turn) == turn).map(|(_, message)| *message).collect()
    }

    pub fn contains(&self, message: &Message) -> bool {
        message.id.map_or_else(|| self.times.contains(&message.time), |id| self.ids.contains(&id))
    }

    /// What `copy` has made of `turn`, which is one of ours.
    ///
    /// A message whose id was changed is still the same message if another id in its turn stayed, or if it is the
    /// only one in its turn and nothing else about it changed.
    pub fn status_of(&self, turn: &[Message], copy: &Self) -> TurnStatus {
        let Some(last) = turn.last().filter(|last| !copy.contains(last)) else { return TurnStatus::Kept };
        let first_other = copy.list.iter().find(|(_, message)| !self.contains(message));
        let has_other_messages = first_other.is_some();
        let is_kept = if turn.iter().any(|message| copy.contains(message)) {
            // A copy that was made while the turn ran has its start, and has ended it at another time.
            !has_other_messages || last.id.is_none() || copy.times.contains(&last.time)
        } else {
            let ids: FxHashSet<_> = turn.iter().filter_map(|message| message.id).collect();
            let has_twin = |own: &Message| copy.list.iter().any(|(_, other)| self.is_twin(own, other));
            !(has_other_messages && ids.len() > 1) && turn.iter().all(has_twin)
        };
        match first_other {
            _ if is_kept => TurnStatus::Kept,
            None => TurnStatus::Missing,
            Some((position, _)) => TurnStatus::Replaced { line: position.line },
        }
    }

    /// Whether `other` differs from our message only in what we know it by: its id, or else its time.
    fn is_twin(&self, own: &Message, other: &Message) -> bool {
        own.content == other.content
            && if own.id.is_some() { own.time == other.time } else { !self.contains(other) }
    }
}
