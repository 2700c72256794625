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

use super::changes::Changes;
use crate::agents::dsh::renumber::SeqMap;
use crate::agents::dsh::row::{a_row, a_row_of, first_time, kind_of, seq_key, width};
use crate::agents::dsh::rules::Kind;
use crate::rows::json::{Scanner, Value};
use crate::rows::splice::{Splice, fill};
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
    rows.each(|row| replay.take(row, false))?;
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
    has_changed: bool,
    has_renumbered: bool,
    seqs: SeqMap,
    /// The new seqs of the messages that the user wrote.
    prompts: Vec<u64>,
    turns: turns::Turns,
    attempt: replies::Attempt,
    tools: tools::Tools,
    surface: surface::Surface,
    compaction: Option<compaction::OpenCompaction>,
    inbox: inbox::Inbox,
}

/// The row that is being replayed, and the edits to it.
struct Event<'a> {
    row: Value<'a>,
    data: Value<'a>,
    kind: Kind,
    is_made_up: bool,
    splice: Splice<'a>,
}

/// `None` where a row has no place and must be carried.
type Fits = Option<()>;

impl Replay<'_, '_> {
    fn take(&mut self, row: Value<'_>, is_made_up: bool) {
        let kind = kind_of(row, self.header.format);
        if let Some(text) = self.stand_in(row, kind)
            && let Ok(document) = Scanner::default().scan(&text)
        {
            self.state.has_changed = true;
            return self.take(document.root(), false);
        }
        let (stated, mut count) = (row.get(seq_key(kind)).count(), width(row, kind));
        if let Some(stated) = stated {
            self.state.has_gap |= stated > std::mem::replace(&mut self.state.next_stated, stated + count);
            let is_in_reply =
                self.state.attempt.is_open() && !matches!(kind, Kind::StepEnd | Kind::TurnEnd | Kind::Retry);
            if self.header.seed_length.is_some_and(|length| stated >= length) && !is_in_reply {
                self.state.cut.get_or_insert(self.state.next);
            }
        }
        if self.state.next == 0 {
            self.state.last_time = first_time(row).unwrap_or(0);
        }
        let mut event = Event { row, data: row.get("data"), kind, is_made_up, splice: Splice::new(row) };
        let fits = self.fit(&mut event).is_some();

        let seq = self.state.next;
        if fits {
            self.state.has_renumbered |= event.splice.set_count(row, seq_key(kind), seq) && !is_made_up;
            self.state.has_changed |= !event.splice.is_empty();
            self.out.push(&event.splice.finish());
        } else {
            (self.state.has_changed, count) = (true, 1);
            self.out.push(&self.changes.carry(row, Some(seq), self.state.last_time));
        }
        // Later rows know one without a usable seq by its place.
        let by_place = Some(self.state.next_cited).filter(|_| !is_made_up);
        if let Some(cited) = stated.or(by_place) {
            if stated.is_some() || kind != Kind::Other && self.state.seqs.seq(cited).is_none() {
                self.state.seqs.add(cited, seq, count);
            }
            self.state.next_cited = cited + width(row, kind);
        }
        self.state.surface.after_row(seq);
        self.state.next += count;
        self.state.last_time = first_time(row).unwrap_or(self.state.last_time);
    }

    /// Writes what must precede the row, and edits the row to follow it.
    fn fit(&mut self, event: &mut Event<'_>) -> Fits {
        use Kind::{StepEnd, StepStart, ToolCall, TurnEnd, TurnStart};
        if matches!(event.kind, TurnStart | TurnEnd | StepStart | StepEnd | ToolCall)
            && !event.data.is_object()
        {
            return None;
        }
        self.ensure_head(event);
        self.withdraw_before(event);
        match event.kind {
            Kind::TurnStart => self.start_turn(event)?,
            Kind::TurnEnd => self.end_turn(event)?,
            Kind::StepStart => self.start_step(event)?,
            Kind::StepEnd => self.end_step(event)?,
            Kind::RequestHeader => self.request_header(event),
            Kind::RequestContext | Kind::DispatchStart | Kind::Dispatch => self.ensure_turn(),
            Kind::Retry | Kind::RetryStarted => self.retry(event),
            Kind::Packed | Kind::AssistantChunk => self.chunk(event),
            Kind::AssistantMessage => self.reply(event),
            Kind::AssistantAttempt | Kind::SystemMessage | Kind::DeveloperMessage => self.enter_step(event),
            Kind::UserMessage | Kind::Steering => self.user_message(event),
            Kind::ToolCall => self.call(event)?,
            Kind::ToolResult => self.result(event)?,
            Kind::CompactionStart => self.start_compaction(event),
            Kind::CompactionSummary | Kind::CompactionPrune => self.shadow(event)?,
            Kind::CompactionEnd => self.end_compaction(event)?,
            Kind::EndSeed => self.state.compaction = None,
            Kind::Inbox => self.splice_inbox(event),
            _ => self.follow_turn(event),
        }
        if event.kind.is_surface() || event.kind == Kind::Steering {
            self.place(event);
        }
        self.follow_references(event)
    }

    /// Writes a row that the log lacks. `envelope` is more members, each with its leading comma.
    fn make_up(&mut self, name: &str, data: &[u8], envelope: &str) {
        self.changes.made_up(a_row_of(name));
        self.insert(name, data, envelope);
    }

    fn insert(&mut self, name: &str, data: &[u8], envelope: &str) {
        let time = self.state.last_time.to_string();
        let parts = [name.as_bytes(), time.as_bytes(), data, envelope.as_bytes()];
        let text = fill(r#"{"type":"$","seq":null,"time":$,"data":$$}"#, &parts);
        if let Ok(document) = Scanner::default().scan(&text) {
            self.take(document.root(), true);
        }
    }

    /// Sets a member to what other rows demand, and keeps what it held.
    fn correct<'a>(&mut self, event: &mut Event<'a>, object: Value<'a>, key: &'a str, text: &[u8]) {
        let old = object.get(key);
        let is_equal =
            old.raw() == text || Scanner::default().scan(text).is_ok_and(|new| new.root().equals(old));
        if !is_equal && event.splice.set(object, key, text) && !event.is_made_up {
            self.changes.mended(format_args!("corrected {key} in {}", a_row(event.row)));
            self.changes.keep_member(event.row, old);
        }
    }
}
