//! Compares two copies of a log by the ids of their messages.
//!
//! Two copies that have each gone on by themselves give their new rows the same seqs and turn numbers, so only the
//! ids tell the turns of one from those of the other. An edit keeps the ids, and so does an upgrade. Old releases
//! gave a message no id, and such a message is known by its time instead.

use std::ops::{ControlFlow, Range};

use rustc_hash::FxHashSet;

use super::{TimelinePass, Wanted};
use crate::agents::Agent;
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
}

impl Message {
    /// `message` is an object with an `id` and a `content`.
    pub fn new(message: Value, time: Option<i64>, is_dialogue: bool) -> Self {
        let [id, content] = message.pick(["id", "content"], |_| {});
        Self { id: id.is_name().then(|| id.fingerprint()), time, content: content.fingerprint(), is_dialogue }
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

#[derive(Clone, Copy)]
struct Position {
    turn: u64,
    line: u64,
}

/// The messages of a log, or of some of its rows.
#[derive(Default)]
pub struct Messages {
    /// In the order of the log.
    list: Vec<(Position, Message)>,
    ids: FxHashSet<u64>,
    times: FxHashSet<Option<i64>>,
}

impl Messages {
    /// Reads the rows that lie wholly within `range`, and numbers the turns and lines from there.
    pub fn read(agent: &dyn Agent, text: &mut dyn Source, range: Range<u64>) -> Result<Self> {
        let (mut pass, mut list) = (TimelinePass::new(agent, Wanted::TURNS), Vec::new());
        let Some(find) = pass.timeline.message_finder() else { return Ok(Self::default()) };
        lines::each(&mut Rows::of(Slice { text, range }), &mut |line| {
            pass.line(line);
            pass.record.events.clear();
            let found = line.value().map(find).unwrap_or_default();
            let position = Position { turn: pass.record.turn().number, line: line.number };
            list.extend(found.into_iter().map(|message| (position, message)));
            ControlFlow::Continue(())
        })?;
        let ids = list.iter().filter_map(|(_, message)| message.id).collect();
        let times = list.iter().map(|(_, message)| message.time).collect();
        Ok(Self { list, ids, times })
    }

    /// The prompts and replies of the last turn that has any.
    pub fn last_turn(&self) -> Vec<Message> {
        let dialogue = self.list.iter().filter(|(_, message)| message.is_dialogue);
        let last = dialogue.clone().next_back().map(|(position, _)| position.turn);
        dialogue.filter(|(position, _)| Some(position.turn) == last).map(|(_, message)| *message).collect()
    }

    pub fn contains(&self, message: &Message) -> bool {
        message.id.map_or_else(|| self.times.contains(&message.time), |id| self.ids.contains(&id))
    }

    /// What `copy` has made of `turn`, which is one of ours.
    ///
    /// A message whose id was changed is still the same message if another id in its turn stayed, or if it is the
    /// only one in its turn and nothing else about it changed.
    pub fn fate_of(&self, turn: &[Message], copy: &Self) -> TurnStatus {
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
