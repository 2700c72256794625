//! The session's goal, which DSH works out by replaying the rows about it.
//!
//! A `goal/change` row creates, changes or clears the goal. A *round* is a prompt that DSH sends by itself to pursue
//! the goal. Each such row must follow from those before it. At the first that does not, DSH stops replaying for good,
//! and the goal is frozen: it can no longer be read, changed or replaced.

use rustc_hash::FxHashSet;

use super::formats::GOAL_IN_MESSAGES;
use super::{Event, EventKind, NewRow, new_id};
use crate::rows::json::Value;
use crate::rows::splice::{fill, quoted};

const CHANGE_TYPE: &str = "goal/change";

/// A row about the goal.
#[derive(Clone, Copy)]
pub enum GoalRow<'a> {
    /// This holds the `data` of a `goal/change` row.
    Change(Value<'a>),
    /// This holds a change in its oldest form, which is a member of a message's source.
    ChangeInMessage(Value<'a>),
    /// This holds the source of a round's message.
    Round(Value<'a>),
}

impl<'a> GoalRow<'a> {
    pub fn of(event: &Event<'a>, format: u32) -> Option<Self> {
        match event.kind {
            EventKind::Other => event.type_name.is(CHANGE_TYPE).then_some(Self::Change(event.data)),
            EventKind::UserMessage | EventKind::Steering => {
                let source =
                    Some(event.message().get("source")).filter(|from| from.get("kind").is("goal"))?;
                let change = source.get("change");
                let is_change = change.is_object() && GOAL_IN_MESSAGES.is_in(format);
                Some(if is_change { Self::ChangeInMessage(change) } else { Self::Round(source) })
            }
            _ => None,
        }
    }
}

/// Why a row does not follow from those before it.
pub enum GoalMisfit<'a> {
    /// The row is right but for this count of rounds, which should be `due`. The replay goes on as if it were.
    WrongCount { count: Value<'a>, due: u64 },
    /// The replay passes over the row. `why` continues a sentence whose subject is `at`.
    Unfounded { at: Value<'a>, why: &'static str },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Active,
    Paused,
    Blocked,
    Complete,
}

/// One revision of a goal. Its texts are kept as JSON, in one spelling.
#[derive(Clone, Debug)]
struct Revision {
    id: Vec<u8>,
    number: u64,
    objective: Vec<u8>,
    most_rounds: u64,
    phase: Phase,
    /// This is empty unless the goal is blocked.
    blocked_reason: Vec<u8>,
    rounds_started: u64,
    created_at: u64,
    updated_at: u64,
}

impl Revision {
    /// Returns `None` for a change that clears the goal, or that DSH cannot decode.
    fn read(change: Value<'_>) -> Option<Self> {
        let goal = change.get("goal");
        let phase = match &*goal.get("phase").bytes()? {
            b"active" => Phase::Active,
            b"paused" => Phase::Paused,
            b"blocked" => Phase::Blocked,
            b"complete" => Phase::Complete,
            _ => return None,
        };
        let is_blocked = phase == Phase::Blocked;
        let revision = Self {
            id: id_of(goal.get("id"))?,
            number: goal.get("revision").count()?,
            objective: trimmed_text(goal.get("objective"))?,
            most_rounds: goal.get("maxGoalRounds").count().filter(|&most| most > 0)?,
            phase,
            blocked_reason: if is_blocked { blocked_reason(goal.get("blockedReason"))? } else { Vec::new() },
            rounds_started: change.get("roundsStarted").count()?,
            created_at: change.get("createdAt").count()?,
            updated_at: change.get("updatedAt").count()?,
        };
        let is_exact = is_change_with(change, 7) && goal.members().count() == 5 + usize::from(is_blocked);
        (is_exact && revision.created_at <= revision.updated_at).then_some(revision)
    }

    fn has_same_task(&self, other: &Self) -> bool {
        (&self.objective, self.most_rounds) == (&other.objective, other.most_rounds)
    }

    /// Whether `operation` can lead from this revision to `next`. The count of rounds is not compared.
    fn leads_to(&self, next: &Self, operation: &[u8]) -> bool {
        use Phase::*;
        let is_allowed = match (operation, self.phase, next.phase) {
            (b"edit", from, to) => from == to && self.blocked_reason == next.blocked_reason,
            (b"resume", Active | Paused | Blocked, Active) => {
                self.has_same_task(next) && self.rounds_started < next.most_rounds
            }
            (b"pause", Active, Paused)
            | (b"block", Active, Blocked)
            | (b"complete", Active | Paused | Blocked, Complete) => self.has_same_task(next),
            _ => false,
        };
        is_allowed
            && (&next.id, next.number, next.created_at) == (&self.id, self.number + 1, self.created_at)
            && next.updated_at >= self.updated_at
    }

    fn row(&self, operation: &str) -> NewRow {
        let Self { number, most_rounds, rounds_started, created_at, updated_at, .. } = self;
        let (phase, reason_key) = match self.phase {
            Phase::Active => ("active", ""),
            Phase::Paused => ("paused", ""),
            Phase::Blocked => ("blocked", r#","blockedReason":"#),
            Phase::Complete => ("complete", ""),
        };
        let template = format!(
            r#"{{"kind":"{CHANGE_TYPE}","version":1,"operation":"{operation}","goal":{{"id":$,"revision":{number},"objective":$,"phase":"{phase}","maxGoalRounds":{most_rounds}{reason_key}$}},"roundsStarted":{rounds_started},"createdAt":{created_at},"updatedAt":{updated_at}}}"#
        );
        NewRow::new(CHANGE_TYPE, fill(&template, &[&self.id, &self.objective, &self.blocked_reason]))
    }

    fn clearing_row(&self) -> NewRow {
        let (number, time) = (self.number + 1, self.updated_at);
        let template = format!(
            r#"{{"kind":"{CHANGE_TYPE}","version":1,"operation":"clear","cleared":{{"id":$,"revision":{number}}},"clearedAt":{time}}}"#
        );
        NewRow::new(CHANGE_TYPE, fill(&template, &[&self.id]))
    }
}

/// The state of the replay.
#[derive(Debug, Default)]
pub struct GoalReplay {
    current: Option<Revision>,
    used_ids: FxHashSet<Vec<u8>>,
}

impl GoalReplay {
    /// Replays the next row about the goal, and says if it does not follow from those before it.
    pub fn follow<'a>(&mut self, row: GoalRow<'a>) -> Option<GoalMisfit<'a>> {
        let (at, outcome) = match row {
            GoalRow::Round(source) => (source, self.start_round(source)),
            GoalRow::Change(change) | GoalRow::ChangeInMessage(change) => {
                (change, self.change(change, matches!(row, GoalRow::Change(_))))
            }
        };
        match outcome {
            Err(why) => Some(GoalMisfit::Unfounded { at, why }),
            Ok(None) => None,
            Ok(Some((count, due))) => {
                (count.count() != Some(due)).then_some(GoalMisfit::WrongCount { count, due })
            }
        }
    }

    /// Returns the rows that lead from here to the goal that `change` describes, although `change` itself does not
    /// follow. The goal is created anew, so its rounds count from 0 again.
    pub fn rows_to_reach(&self, change: Value<'_>) -> Vec<NewRow> {
        let mut rows = Vec::from_iter(self.current.as_ref().map(Revision::clearing_row));
        let Some(wanted) = Revision::read(change) else {
            return if change.get("operation").is("clear") { rows } else { Vec::new() };
        };
        let is_reached =
            |now: &Revision| now.id == wanted.id && now.phase == wanted.phase && now.has_same_task(&wanted);
        if self.current.as_ref().is_some_and(is_reached) {
            return Vec::new();
        }
        let is_used = self.used_ids.contains(&wanted.id);
        let id = if is_used { new_id(change, self.used_ids.len() as u64) } else { wanted.id };
        let last = Revision { id, number: 2, rounds_started: 0, ..wanted };
        let first = Revision { number: 1, phase: Phase::Active, blocked_reason: Vec::new(), ..last.clone() };
        rows.push(first.row("create"));
        rows.extend(match last.phase {
            Phase::Active => None,
            Phase::Paused => Some(last.row("pause")),
            Phase::Blocked => Some(last.row("block")),
            Phase::Complete => Some(last.row("complete")),
        });
        rows
    }

    fn start_round<'a>(&mut self, source: Value<'a>) -> Outcome<'a> {
        let id = id_of(source.get("goalId"));
        let goal = self.current.as_mut().filter(|goal| id.as_ref() == Some(&goal.id));
        let goal = goal.ok_or("names a round of a goal that the log does not have at this point")?;
        if source.get("revision").count() != Some(goal.number) {
            return Err("names a round of another revision than the goal has at this point");
        } else if goal.phase != Phase::Active || goal.rounds_started >= goal.most_rounds {
            return Err("names a round of a goal that is not active, or has no round left");
        }
        goal.rounds_started += 1;
        Ok(Some((source.get("round"), goal.rounds_started)))
    }

    /// A change inside a message is repeated in the message's text, so its count cannot be corrected on its own.
    fn change<'a>(&mut self, change: Value<'a>, is_correctable: bool) -> Outcome<'a> {
        const UNRELATED: &str = "is a change that does not follow from the goal at this point";
        let operation = change.get("operation").bytes().unwrap_or_default();
        if *operation == *b"clear" {
            return self.current.take_if(|goal| clears(change, goal)).map(|_| None).ok_or(UNRELATED);
        }
        let next = Revision::read(change).ok_or("is not a change of a goal as DSH writes one")?;
        let due = if *operation == *b"create" {
            let is_free = self.current.as_ref().is_none_or(|goal| goal.phase == Phase::Complete);
            let is_new = next.number == 1 && next.phase == Phase::Active && !self.used_ids.contains(&next.id);
            (is_free && is_new).then_some(0)
        } else {
            let goal = self.current.as_ref().filter(|goal| goal.leads_to(&next, &operation));
            goal.map(|goal| goal.rounds_started)
        };
        let due = due.filter(|&due| is_correctable || due == next.rounds_started).ok_or(UNRELATED)?;
        self.used_ids.insert(next.id.clone());
        self.current = Some(Revision { rounds_started: due, ..next });
        Ok(Some((change.get("roundsStarted"), due)))
    }
}

/// The count of rounds that a replayed row states, with what it should be, or else why the row was passed over.
type Outcome<'a> = Result<Option<(Value<'a>, u64)>, &'static str>;

fn is_change_with(change: Value<'_>, members: usize) -> bool {
    change.get("kind").is(CHANGE_TYPE)
        && change.get("version").count() == Some(1)
        && change.members().count() == members
}

fn clears(change: Value<'_>, goal: &Revision) -> bool {
    let cleared = change.get("cleared");
    is_change_with(change, 5)
        && cleared.members().count() == 2
        && id_of(cleared.get("id")).as_ref() == Some(&goal.id)
        && cleared.get("revision").count() == Some(goal.number + 1)
        && change.get("clearedAt").count() >= Some(goal.updated_at)
}

fn id_of(id: Value<'_>) -> Option<Vec<u8>> {
    id.string().filter(|id| !id.is_empty()).map(|id| quoted(id.as_bytes()))
}

/// Returns a text that is not empty and has no space at either end, by JavaScript's idea of a space.
fn trimmed_text(text: Value<'_>) -> Option<Vec<u8>> {
    let is_space = |letter: char| letter.is_whitespace() && letter != '\u{85}' || letter == '\u{feff}';
    let text = text.string().filter(|text| !text.is_empty() && text.trim_matches(is_space) == text)?;
    Some(quoted(text.as_bytes()))
}

/// The code of a reason is made of lower-case words with hyphens between them.
fn blocked_reason(reason: Value<'_>) -> Option<Vec<u8>> {
    let (code, message) = (reason.get("code").string()?, trimmed_text(reason.get("message"))?);
    let is_word =
        |word: &str| !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'));
    let is_code = code.starts_with(char::is_alphabetic) && code.split('-').all(is_word);
    (is_code && reason.members().count() == 2)
        .then(|| fill(r#"{"code":"$","message":$}"#, &[code.as_bytes(), &message]))
}
