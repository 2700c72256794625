//! Replays a log and rebuilds what relates its rows: seqs and references, turns and steps, tool
//! calls, the surface, compactions and the inbox.
//!
//! - A row that fits where it stands keeps its bytes, but for numbers that have shifted.
//! - A row that lacks what must precede it gets that made up. Made-up rows are replayed like any other.
//! - A row that closes nothing, or repeats what is done, is carried in its place.

mod compaction;
mod inbox;
mod references;
mod replies;
mod surface;
mod tools;
mod turns;
mod withdrawals;

use std::io;

use super::changes::{Changes, a_row, a_row_of};
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::{Event, EventEdit, NewRow, SeqMap};
use crate::rows::json::{Scanner, Value};
use crate::rows::spool::{Spool, Writer};

/// What the header says.
pub struct HeaderFacts {
    pub format: u32,
    pub seed_length: Option<u64>,
}

pub struct Rebuilt {
    /// `None` if no row changed.
    pub rows: Option<Spool>,
    pub seed_length: Option<u64>,
}

pub fn rebuild(
    rows: &Spool,
    header: &HeaderFacts,
    out: Writer,
    changes: &mut Changes,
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

struct Replay<'a, 'b> {
    header: &'a HeaderFacts,
    out: Writer,
    changes: &'a mut Changes<'b>,
    state: ReplayState,
}

#[derive(Default)]
struct ReplayState {
    /// The seq of the next row that is written.
    next: u64,
    /// The seq that the next row states, unless rows are missing or repeated.
    next_stated: u64,
    /// The same, counting rows that state none.
    next_cited: u64,
    /// Rows are missing since the last turn ended.
    has_gap: bool,
    last_time: i64,
    /// The new `seedLength`.
    cut: Option<u64>,
    /// The row that is being replayed was not in the log.
    is_made_up: bool,
    has_changed: bool,
    has_renumbered: bool,
    seqs: SeqMap,
    /// The new seqs of the messages that the user wrote.
    prompts: Vec<u64>,
    turns: turns::TurnState,
    attempt: replies::Attempt,
    tools: tools::CallState,
    surface: surface::SurfaceState,
    compaction: Option<compaction::OpenCompaction>,
    inbox: inbox::InboxState,
}

/// `None` where a row has no place and must be carried.
type Fits = Option<()>;

impl Replay<'_, '_> {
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
        // Later rows know one without a usable seq by its place.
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

    /// Writes what must precede the row, and edits the row to follow it.
    fn fit(&mut self, event: &mut EventEdit<'_>) -> Fits {
        use EventKind::{StepEnd, StepStart, ToolCall, TurnEnd, TurnStart};
        if matches!(event.kind, TurnStart | TurnEnd | StepStart | StepEnd | ToolCall)
            && !event.data.is_object()
        {
            return None;
        }
        self.ensure_head(event);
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
            EventKind::CompactionSummary | EventKind::CompactionPrune => self.shadow(event)?,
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

    /// Writes a row that the log lacks, and tells the user. Replaying it gives it its seq, turn, step and `surfaceOp`.
    fn make_up(&mut self, row: NewRow) {
        self.changes.made_up(a_row_of(row.type_name));
        self.insert(row);
    }

    fn insert(&mut self, row: NewRow) {
        if let Ok(document) = Scanner::default().scan(&row.text(None, self.state.last_time)) {
            let was_made_up = std::mem::replace(&mut self.state.is_made_up, true);
            self.take(document.root());
            self.state.is_made_up = was_made_up;
        }
    }

    /// Sets a member to what other rows demand, and keeps what it held.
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
