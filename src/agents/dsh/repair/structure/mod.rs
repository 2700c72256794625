//! The structure pass, which rebuilds what relates the rows of a log to each other: seqs and references, turns and
//! steps, tool calls, the surface, compactions and the inbox.
//!
//! One lost row can break several of these at once. So the pass does not correct faults one by one. It replays the
//! whole log, tracks the state that DSH would, and treats each row in one of three ways:
//!
//! - A row that fits where it stands keeps its bytes, except for numbers that have shifted.
//! - If a row lacks something that must precede it, that row is made up first, and is replayed like any other.
//! - A row that closes nothing, or that repeats what is already done, is replaced with a carrier row.
//!
//! Each submodule adds the methods of [`Replay`] for one of those relations.

mod compaction;
mod inbox;
mod references;
mod replies;
mod surface;
mod tools;
mod turns;
mod withdrawals;

use std::io;

use super::changes::{RepairRecord, a_row, a_row_of};
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::{Event, EventEdit, NewRow, SeqMap};
use crate::rows::json::{Scanner, Value};
use crate::rows::spool::{Spool, SpoolWriter};

/// The members of the header that the structure pass needs.
pub struct HeaderFacts {
    pub format: u32,
    pub seed_length: Option<u64>,
}

/// The output of the structure pass, with the `seedLength` that the header should now have.
pub struct Rebuilt {
    /// The rows are `None` if none of them changed.
    pub rows: Option<Spool>,
    pub seed_length: Option<u64>,
}

pub fn rebuild(
    rows: &Spool,
    header: &HeaderFacts,
    out: SpoolWriter,
    changes: &mut RepairRecord,
) -> io::Result<Rebuilt> {
    let mut replay = Replay { header, out, changes, state: ReplayState::default() };
    rows.each(|row| replay.take(row))?;
    let ReplayState { has_changed, has_renumbered, cut, next, .. } = replay.state;
    if has_renumbered {
        replay.changes.mended("renumbered rows and the references to them");
    }
    let rows = Some(replay.out.finish()?).filter(|_| has_changed);
    Ok(Rebuilt { rows, seed_length: header.seed_length.map(|_| cut.unwrap_or(next)) })
}

/// One replay of a log, which writes the repaired rows to `out`.
struct Replay<'a, 'b> {
    header: &'a HeaderFacts,
    out: SpoolWriter,
    changes: &'a mut RepairRecord<'b>,
    state: ReplayState,
}

/// What the replay knows after the rows that it has written so far.
#[derive(Default)]
struct ReplayState {
    /// This is the seq of the next row to be written.
    next: u64,
    /// This is the seq that the next stored row should state, unless rows are missing or repeated.
    next_stated: u64,
    /// This is like `next_stated`, but it also counts the stored rows that state no seq.
    next_cited: u64,
    /// This is true if rows have gone missing since the last turn ended.
    has_gap: bool,
    last_time: i64,
    /// This is the new `seedLength`, once the replay has passed the inherited rows.
    cut: Option<u64>,
    /// This is true while the row being replayed is a made-up one.
    is_made_up: bool,
    has_changed: bool,
    has_renumbered: bool,
    seqs: SeqMap,
    /// These are the new seqs of the messages that the user wrote.
    prompts: Vec<u64>,
    turns: turns::TurnState,
    attempt: replies::ReplyAttempt,
    tools: tools::CallState,
    surface: surface::SurfaceState,
    compaction: Option<compaction::PendingCompaction>,
    inbox: inbox::InboxState,
}

/// The result of replaying a row. It is `None` if the row has no place in the log and must be carried.
type Replayed = Option<()>;

impl Replay<'_, '_> {
    /// Replays one row, and writes it or its carrier with the next seq.
    fn take(&mut self, row: Value<'_>) {
        let event @ Event { kind, .. } = Event::read(row, self.header.format);
        let is_made_up = self.state.is_made_up;
        if let Some(text) = self.stand_in(&event)
            && let Ok(document) = Scanner::default().scan(&text)
        {
            self.state.has_changed = true;
            return self.take(document.root());
        }
        let (stated, mut count) = (row.get(event.seq_key()).count(), event.width());
        if let Some(stated) = stated {
            self.state.has_gap |= stated > std::mem::replace(&mut self.state.next_stated, stated + count);
            let is_in_reply = self.state.attempt.is_open()
                && !matches!(kind, EventKind::StepEnd | EventKind::TurnEnd | EventKind::Retry);
            if self.header.seed_length.is_some_and(|length| stated >= length) && !is_in_reply {
                self.state.cut.get_or_insert(self.state.next);
            }
        }
        if self.state.next == 0 {
            self.state.last_time = event.time().unwrap_or(0);
        }
        let mut edit = EventEdit::new(event, self.header.format);
        let fits = self.fit(&mut edit).is_some();

        let seq = self.state.next;
        if fits {
            self.state.has_renumbered |= edit.set_seq(seq) && !is_made_up;
            self.state.has_changed |= !edit.splice.is_empty();
            self.out.push(&edit.splice.finish());
        } else {
            (self.state.has_changed, count) = (true, 1);
            self.out.push(&self.changes.carry(row, Some(seq), self.state.last_time));
        }
        // If a row has no usable seq, later rows are assumed to refer to it by its position.
        let by_place = Some(self.state.next_cited).filter(|_| !is_made_up);
        if let Some(cited) = stated.or(by_place) {
            if stated.is_some() || kind != EventKind::Other && self.state.seqs.seq(cited).is_none() {
                self.state.seqs.add(cited, seq, count);
            }
            self.state.next_cited = cited + event.width();
        }
        self.state.surface.after_row(seq);
        self.state.next += count;
        self.state.last_time = event.time().unwrap_or(self.state.last_time);
    }

    /// Writes the rows that must precede this row, and edits the row so that it follows them.
    fn fit(&mut self, event: &mut EventEdit<'_>) -> Replayed {
        use EventKind::{StepEnd, StepStart, ToolCall, TurnEnd, TurnStart};
        if matches!(event.kind, TurnStart | TurnEnd | StepStart | StepEnd | ToolCall)
            && !event.data.is_object()
        {
            return None;
        }
        self.ensure_system_prompt(event);
        self.withdraw_before(event);
        match event.kind {
            EventKind::TurnStart => self.start_turn(event)?,
            EventKind::TurnEnd => self.end_turn(event)?,
            EventKind::StepStart => self.start_step(event)?,
            EventKind::StepEnd => self.end_step(event)?,
            EventKind::RequestHeader => self.request_header(event),
            EventKind::RequestContext | EventKind::DispatchStart | EventKind::Dispatch => self.ensure_turn(),
            EventKind::Retry | EventKind::RetryStarted => self.retry(event),
            EventKind::Packed | EventKind::AssistantChunk => self.chunk(event),
            EventKind::AssistantMessage => self.reply(event),
            EventKind::AssistantAttempt | EventKind::SystemMessage | EventKind::DeveloperMessage => {
                self.enter_step(event)
            }
            EventKind::UserMessage | EventKind::Steering => self.user_message(event),
            EventKind::ToolCall => self.call(event)?,
            EventKind::ToolResult => self.result(event)?,
            EventKind::CompactionStart => self.start_compaction(event),
            EventKind::CompactionSummary | EventKind::CompactionPrune => self.compact_span(event)?,
            EventKind::CompactionEnd => self.end_compaction(event)?,
            EventKind::EndSeed => self.state.compaction = None,
            EventKind::Inbox => self.splice_inbox(event),
            _ => self.follow_turn(event),
        }
        if event.kind.is_message() {
            self.place(event);
        }
        self.follow_references(event)
    }

    /// Writes a row that the log lacks, and tells the user. The replay gives the row its seq, turn, step and
    /// `surfaceOp`.
    fn make_up(&mut self, row: NewRow) {
        self.changes.made_up(a_row_of(row.type_name));
        self.insert(row);
    }

    /// Replays a made-up row without adding a note.
    fn insert(&mut self, row: NewRow) {
        if let Ok(document) = Scanner::default().scan(&row.text(None, self.state.last_time)) {
            let was_made_up = std::mem::replace(&mut self.state.is_made_up, true);
            self.take(document.root());
            self.state.is_made_up = was_made_up;
        }
    }

    /// Sets a member to the value that other rows require, and keeps its old value in a carrier row.
    fn correct<'a>(&mut self, event: &mut EventEdit<'a>, object: Value<'a>, key: &'a str, text: &[u8]) {
        let old = object.get(key);
        let is_equal =
            old.raw() == text || Scanner::default().scan(text).is_ok_and(|new| new.root().equals(old));
        if !is_equal && event.splice.set(object, key, text) && !self.state.is_made_up {
            self.changes.mended(format_args!("corrected {key} in {}", a_row(event.row)));
            self.changes.keep_member(event.row, old);
        }
    }
}
