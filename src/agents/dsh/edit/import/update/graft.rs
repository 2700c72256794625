//! Writes the last rows of an incoming log so that they follow the rows of a log in the root.
//!
//! As a rule both logs number their rows alike, and the new rows keep their bytes. But `hide`, `drop` and `repair`
//! shift the seqs and turns of one copy, and change what its model is sent and which prompts wait. The new rows are
//! then renumbered as after a `drop`, and what they say about a message that the root's log lacks is left out.
//! So is a row that sends an earlier message anew in the words of the incoming log: a pruned result, or a transcript if
//! the log was edited here.

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::overlap::RowKey;
use crate::agents::dsh::edit::cut::Renumberer;
use crate::agents::dsh::edit::import::incoming::Relabel;
use crate::agents::dsh::edit::open_turn::OpenTurn;
use crate::agents::dsh::edit::remainder::{Remainder, Remainders};
use crate::agents::dsh::edit::rows::{changed, needs_repair, refuse_unterminated_row, spool};
use crate::agents::dsh::model::{Appender, Event, EventKind, Inbox, InboxSplice, OwnMessage, Position};
use crate::agents::{Host, Version};
use crate::error::Result;
use crate::rows::json::{Scanner, Value};
use crate::rows::spool::SpoolWriter;
use crate::sys::fs::File;

/// A compaction without a summary must end with an error. This is the JSON of that error.
const NOTHING_TO_COMPACT: &str =
    r#""sessionfs left this summary out, because this copy no longer sends its messages""#;

/// The rows of `incoming` after the line `after`, to follow the first `own_lines` lines of `own`.
pub struct Graft {
    pub own: PathBuf,
    pub own_lines: u64,
    /// If this is set, those lines of `own` are written too, and the result is a whole log.
    pub own_relabel: Option<Relabel>,
    /// The user has edited `own`, so its messages may be shorter than a compaction states.
    pub is_edited: bool,
    pub incoming: PathBuf,
    pub after: u64,
    pub relabel: Relabel,
}

impl Graft {
    pub fn text(&self, host: &dyn Host) -> Result<File> {
        let (own, incoming) = (host.open(&self.own)?, host.open(&self.incoming)?);
        refuse_unterminated_row(&own)?;
        spool(host, |out| {
            let mut grafter = Grafter::new(self, out);
            self.own_relabel
                .as_ref()
                .unwrap_or(&Relabel::none(&self.relabel.header))
                .each_row(&own, |line, text, row| grafter.own_row(line, text, row))?;
            let mut outcome = Ok(());
            self.relabel.each_row(&incoming, |line, text, row| {
                if outcome.is_ok() && line > 1 {
                    outcome = grafter.incoming_row(&incoming, line, text, row);
                }
            })?;
            outcome
        })
    }
}

/// The state of a log after some of its rows, as far as it decides how the next row is numbered.
#[derive(Default)]
struct Numbering {
    next_seq: u64,
    time: i64,
    position: Position,
    open: OpenTurn,
    /// Each waiting message is known by a hash of its id.
    inbox: Inbox<u64>,
}

impl Numbering {
    fn follow(&mut self, event: &Event<'_>) {
        self.next_seq = event.seq().unwrap_or(self.next_seq) + event.width();
        self.time = event.time().unwrap_or(self.time);
        self.position.follow(event);
        self.open.follow(event);
        if event.kind == EventKind::Inbox {
            let splice = InboxSplice::read(event.data);
            self.inbox.apply(&splice, splice.inserted.items().map(|message| message.get("id").fingerprint()));
        }
    }
}

struct Grafter<'a> {
    graft: &'a Graft,
    out: &'a mut SpoolWriter,
    format: u32,
    /// `own` and `sent` describe the result so far.
    own: Numbering,
    sent: Remainders,
    /// These are the seqs of the own rows that later rows can cite.
    own_seqs: FxHashMap<RowKey, u64>,
    incoming: Numbering,
    numbers: Renumberer,
    /// These are the incoming and the own seq of the last citable row, if both logs have it.
    last_match: Option<(u64, u64)>,
    /// This is true as long as both logs have the same messages, and number their rows alike.
    is_aligned: bool,
    /// This is the incoming seq of the first new row, once that has been read.
    first_new_seq: Option<u64>,
    /// The summary of the compaction in progress was left out.
    lacks_summary: bool,
}

impl<'a> Grafter<'a> {
    fn new(graft: &'a Graft, out: &'a mut SpoolWriter) -> Self {
        let (format, (own, sent, own_seqs, incoming)) = (graft.relabel.header.format, Default::default());
        let (numbers, last_match) = (Renumberer::new(format), None);
        Self {
            graft,
            out,
            format,
            own,
            sent,
            own_seqs,
            incoming,
            numbers,
            last_match,
            is_aligned: !graft.is_edited,
            first_new_seq: None,
            lacks_summary: false,
        }
    }

    fn own_row(&mut self, line: u64, text: &[u8], row: Option<Value<'_>>) {
        if line > self.graft.own_lines {
            return;
        } else if self.graft.own_relabel.is_some() {
            self.out.push(text);
        }
        if let Some(row) = row.filter(|_| line > 1) {
            let event = Event::read(row, self.format);
            self.own_seqs
                .extend(event.seq().filter(|_| is_citable(&event)).map(|seq| (RowKey::of(&event), seq)));
            self.follow_own(&event);
        }
    }

    fn follow_own(&mut self, event: &Event<'_>) {
        self.own.follow(event);
        if event.kind.is_message() {
            self.sent.place(event, Remainder::kept(event, self.graft.is_edited));
        }
    }

    fn incoming_row(&mut self, log: &Version, line: u64, text: &[u8], row: Option<Value<'_>>) -> Result<()> {
        let event = row.map(|row| Event::read(row, self.format));
        if line <= self.graft.after {
            event.inspect(|event| self.match_with_own(event));
        } else {
            if self.first_new_seq.is_none() {
                self.join();
            }
            match event {
                _ if self.is_aligned => self.write(text),
                Some(event) if event.seq() == Some(self.incoming.next_seq) => {
                    if !self.renumber(&event) && event.kind.is_message() && !event.is_replacement() {
                        return Err(needs_repair(log, line, "this message lies in no turn"));
                    }
                }
                _ => return Err(needs_repair(log, line, "this row is damaged or out of sequence")),
            }
        }
        event.inspect(|event| self.incoming.follow(event));
        Ok(())
    }

    /// Tells the renumberer which own row an incoming row is. A row that cannot be cited by itself, such as a piece
    /// of a stream, is as far from the last citable row in both logs.
    fn match_with_own(&mut self, event: &Event<'_>) {
        let seq = event.seq().unwrap_or(self.incoming.next_seq);
        if is_citable(event) {
            self.last_match = self.own_seqs.get(&RowKey::of(event)).map(|own| (seq, *own));
            self.is_aligned &= self.last_match.is_none_or(|(incoming, own)| incoming == own);
        }
        let own = self.last_match.and_then(|(incoming, own)| Some(own + seq.checked_sub(incoming)?));
        self.numbers.adopt(event, own);
    }

    /// Prepares for the first new row. A turn or compaction that only the root's log leaves open is closed first.
    fn join(&mut self) {
        self.first_new_seq = Some(self.incoming.next_seq);
        let (own_turn, incoming_turn) = (self.own.position.turn, self.incoming.position.turn);
        if !incoming_turn.is_open && !self.incoming.open.is_compacting {
            let mut end = Appender { out: self.out, next_seq: self.own.next_seq, time: self.own.time };
            self.own.open.close(self.format, &mut end);
            self.own.next_seq = end.next_seq;
        }
        self.is_aligned &=
            (self.own.next_seq, own_turn.number) == (self.incoming.next_seq, incoming_turn.number);
        self.numbers.go_on_from(self.own.next_seq, incoming_turn.number, own_turn.number);
    }

    /// Writes the event with its new numbers. Returns false if nothing is left of it.
    fn renumber(&mut self, event: &Event<'_>) -> bool {
        let fitted = self.fit_to_inbox(event).or_else(|| self.as_failed_compaction(event));
        let mut scanner = Scanner::default();
        let text = match fitted.as_ref().and_then(|row| scanner.scan(row).ok()) {
            Some(document) => self.numbers.keep(&Event::read(document.root(), self.format)),
            None if event.kind == EventKind::Inbox || self.repeats_old_words(event) => {
                self.numbers.skip(event);
                None
            }
            None => self.numbers.keep_on(event, self.sent.surface()),
        };
        match event.kind {
            EventKind::CompactionStart => self.lacks_summary = false,
            EventKind::CompactionSummary => self.lacks_summary = text.is_none(),
            _ => {}
        }
        text.inspect(|text| self.write(text)).is_some()
    }

    /// Whether the row replaces a message that both logs have with a copy of its text in the incoming log. That copy
    /// would take back an edit that was made here.
    fn repeats_old_words(&self, event: &Event<'_>) -> bool {
        let [first, _] = match event.kind {
            EventKind::CompactionPrune => event.compacted_ends(),
            EventKind::ToolResult => event.replaced_ends(),
            _ if self.graft.is_edited && OwnMessage::of(event) == Some(OwnMessage::Transcript) => {
                event.replaced_ends()
            }
            _ => return false,
        };
        first.count().is_some_and(|seq| Some(seq) < self.first_new_seq)
    }

    /// Returns the end of a compaction whose summary was left out, as the end of one that failed. Returns `None` for
    /// any other row.
    fn as_failed_compaction(&self, event: &Event<'_>) -> Option<Vec<u8>> {
        (event.kind == EventKind::CompactionEnd && self.lacks_summary).then(|| {
            changed(event.row.row(), |splice, row| {
                _ = splice.set(row.get("data"), "error", NOTHING_TO_COMPACT)
            })
        })
    }

    /// Returns a splice of the inbox that removes the same messages from the own queue. Returns `None` for any other
    /// row, and for a splice that has nothing left to do.
    fn fit_to_inbox(&self, event: &Event<'_>) -> Option<Vec<u8>> {
        let stated = Some(InboxSplice::read(event.data)).filter(|_| event.kind == EventKind::Inbox)?;
        let (name, span) = self.incoming.inbox.locate(&stated)?;
        let (removed, queue) =
            (self.incoming.inbox.queue(name).range(span.clone()), self.own.inbox.queue(name));
        let positions: Vec<_> = removed.filter_map(|id| queue.iter().position(|own| own == id)).collect();
        let start = positions.first().copied().unwrap_or(span.start.min(queue.len()));
        (!positions.is_empty() || stated.inserted.items().next().is_some()).then(|| {
            changed(event.row.row(), |splice, row| {
                splice.set_count(row.get("data"), "start", start as u64);
                if positions.len() != span.len() {
                    splice.set_count(row.get("data"), "removedCount", positions.len() as u64);
                }
            })
        })
    }

    /// Writes a row that has its final numbers.
    fn write(&mut self, text: &[u8]) {
        let mut scanner = Scanner::default();
        let Ok(document) = scanner.scan(text) else { return self.out.push(text) };
        let event = Event::read(document.root(), self.format);
        if matches!(event.kind, EventKind::CompactionSummary | EventKind::CompactionPrune) {
            let covered = self.sent.compacted_by(&event);
            let covered = Remainder { is_changed: covered.is_changed || !self.is_aligned, ..covered };
            self.out.push(&changed(text, |splice, row| covered.restate(splice, row.get("data"))));
        } else {
            self.out.push(text);
        }
        self.follow_own(&event);
    }
}

/// Returns whether a later row can hold the seq of this one, or of the stream pieces that follow it.
fn is_citable(event: &Event<'_>) -> bool {
    use EventKind::*;
    event.kind.is_message() || matches!(event.kind, RequestHeader | ToolCall | StepStart)
}
