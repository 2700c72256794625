//! The second pass: decides for each row whether it stays, and writes it with its new numbers.

use super::inbox::InboxCutter;
use super::renumber::Renumberer;
use super::state::{State, Zone};
use crate::agents::dsh::edit::hide::is_note;
use crate::agents::dsh::edit::open_turn::OpenTurn;
use crate::agents::dsh::edit::remainder::{Remainder, Remainders};
use crate::agents::dsh::edit::rows::changed;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::{Event, span_keys};
use crate::rows::json::{Scanner, Value};
use crate::rows::splice::Splice;

/// What the user must hear of.
#[derive(Default)]
pub struct Traces {
    /// Those that stay, and were made from a turn that goes.
    pub summaries: u64,
    pub title: Option<TitleOutcome>,
    /// Those that a dropped turn started.
    pub subagents: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TitleOutcome {
    Removed,
    MadeFromDropped,
}

enum Compaction {
    None,
    /// Its start, which waits until the summary shows whether anything that it covers stays.
    Undecided(Vec<u8>, Zone),
    Decided {
        stays: bool,
    },
}

/// The first system message, which must stay the first message. No other row's span holds it.
#[derive(Default)]
struct Head {
    old_seq: Option<u64>,
    new_seq: Option<u64>,
    /// The newest from a dropped turn, while none is written.
    carried: Option<Vec<u8>>,
}

pub struct Cutter<'a> {
    format: u32,
    out: &'a mut dyn FnMut(&[u8]),
    pub numbers: Renumberer,
    inbox: InboxCutter,
    remainders: Remainders,
    state: State,
    compaction: Compaction,
    head: Head,
    /// A later turn has a request header and context of its own only if they differ, so it gets these.
    carried: [Option<Vec<u8>>; 2],
    turns_kept: u64,
    has_dropped: bool,
    /// Of the rows that stay.
    pub open: OpenTurn,
    pub traces: Traces,
}

impl<'a> Cutter<'a> {
    pub fn new(format: u32, inbox: InboxCutter, out: &'a mut dyn FnMut(&[u8])) -> Self {
        Self {
            format,
            out,
            numbers: Renumberer::new(format),
            inbox,
            remainders: Remainders::default(),
            state: State::default(),
            compaction: Compaction::None,
            head: Head::default(),
            carried: [None, None],
            turns_kept: 0,
            has_dropped: false,
            open: OpenTurn::default(),
            traces: Traces::default(),
        }
    }

    pub fn event(&mut self, event: &Event<'_>, zone: Zone) {
        let (Event { row, kind, data, .. }, is_kept) = (*event, zone == Zone::Kept);
        self.has_dropped |= !is_kept;
        let mut splice = Splice::new(row);
        self.state.count_rounds(&mut splice, event, zone);
        let stays = match kind {
            EventKind::SystemMessage if self.is_head(event) => return self.head(event, is_kept),
            EventKind::Inbox => self.inbox.splice(&mut splice, data, is_kept),
            EventKind::CompactionStart => return self.start_compaction(event, zone),
            EventKind::CompactionSummary => self.summary(&mut splice, event, zone),
            EventKind::CompactionEnd => self.end_compaction(&mut splice, data, is_kept),
            EventKind::CompactionPrune => {
                self.remainders.compacted_by(event).restate(&mut splice, data);
                is_kept
            }
            EventKind::UserMessage if event.is_replacement() => self.keeps_replacement(event, zone),
            EventKind::RequestHeader | EventKind::RequestContext => {
                self.carried[usize::from(kind == EventKind::RequestContext)] =
                    (!is_kept).then(|| row.row().to_vec());
                is_kept
            }
            EventKind::EndSeed => {
                let abandons = self.close_compaction();
                is_kept || abandons || data.get("inherited").is_true()
            }
            EventKind::Title => self.title(&mut splice, event, zone),
            EventKind::TitleRequest => is_kept && !self.cites_dropped(event),
            // It loses the targets that go.
            EventKind::ImageOffload => true,
            EventKind::Catalog if !is_kept => {
                self.traces.subagents.extend(data.get("childId").string());
                false
            }
            EventKind::Other
            | EventKind::CommandRun
            | EventKind::CommandDone
            | EventKind::Setting
            | EventKind::PlanMode
            | EventKind::WorkingDirectory
            | EventKind::Descriptor
            | EventKind::ModelPolicy
            | EventKind::TeamMessage => self.state.keeps(event, zone),
            _ => is_kept,
        };
        let is_written = match stays {
            true if splice.is_empty() => self.write(event),
            true => self.write_text(&splice.finish()),
            false => {
                self.numbers.skip(event);
                false
            }
        };
        self.after(event, is_written);
    }

    pub fn finish(&mut self) {
        self.close_compaction();
    }

    fn write(&mut self, event: &Event<'_>) -> bool {
        let Some(text) = self.numbers.keep(event) else { return false };
        (self.out)(&text);
        self.open.follow(event);
        true
    }

    fn write_text(&mut self, row: &[u8]) -> bool {
        Scanner::default()
            .scan(row)
            .is_ok_and(|document| self.write(&Event::read(document.root(), self.format)))
    }

    fn after(&mut self, event: &Event<'_>, is_written: bool) {
        let kind = event.kind;
        if kind.is_message() {
            let covered = self.remainders.replaced_by(event);
            let holds_words = is_written && covered.is_changed && !is_note(event);
            self.traces.summaries += u64::from(holds_words);
            let remainder = match is_written {
                true => Remainder::kept(event, holds_words),
                false => Remainder { is_changed: true, ..covered },
            };
            self.remainders.place(event, remainder);
        } else if kind == EventKind::TurnStart && is_written {
            self.turns_kept += 1;
            self.open.set_turn(self.turns_kept);
        } else if kind == EventKind::StepStart && is_written {
            if let Some(head) = self.head.carried.take() {
                self.write_head(&head, event.data.get("step").count());
            }
            for request in std::mem::take(&mut self.carried).into_iter().flatten() {
                self.write_text(&request);
            }
        }
    }

    fn is_head(&self, event: &Event<'_>) -> bool {
        event.replaced_ends()[0].count() == self.head.old_seq
    }

    fn head(&mut self, event: &Event<'_>, is_kept: bool) {
        self.head.old_seq = event.seq();
        self.numbers.skip(event);
        if is_kept {
            self.write_head(event.row.row(), None);
        } else if self.head.new_seq.is_none() {
            self.head.carried = Some(event.row.row().to_vec());
        }
    }

    fn write_head(&mut self, row: &[u8], step: Option<u64>) {
        let (seq, turn, keys) = (self.numbers.reserve_seq(), self.turns_kept, span_keys(self.format));
        let replaced = self.head.new_seq.replace(seq);
        (self.out)(&changed(row, |splice, row| {
            splice.set_count(row, "seq", seq);
            splice.set_count(row.get("data"), "turn", turn);
            step.map(|step| splice.set_count(row.get("data"), "step", step));
            if let Some(replaced) = replaced {
                keys.iter().for_each(|key| _ = splice.set_count(row.get("surfaceOp"), key, replaced));
                splice.set(row, "sourceEventSeqs", format!("[{replaced}]"));
            } else {
                splice.set(row, "surfaceOp", r#""append""#);
                splice.remove(row, row.get("sourceEventSeqs"));
            }
        }));
    }

    fn start_compaction(&mut self, event: &Event<'_>, zone: Zone) {
        self.close_compaction();
        self.compaction = match self.has_dropped {
            true => Compaction::Undecided(event.row.row().to_vec(), zone),
            false => Compaction::Decided { stays: self.write(event) },
        };
    }

    /// Writes the start of a compaction that waits, if `decide` says so of its zone. Returns whether it stays.
    fn settle_compaction(&mut self, decide: impl FnOnce(Zone) -> bool) -> Option<bool> {
        let stays = match std::mem::replace(&mut self.compaction, Compaction::None) {
            Compaction::None => return None,
            Compaction::Decided { stays } => stays,
            Compaction::Undecided(start, Zone::Kept) => decide(Zone::Kept) && self.write_text(&start),
            Compaction::Undecided(start, zone) => {
                decide(zone)
                    && self.write_text(&changed(&start, |splice, row| between_turns(splice, row.get("data"))))
            }
        };
        self.compaction = Compaction::Decided { stays };
        Some(stays)
    }

    /// Returns whether one was under way that stays.
    fn close_compaction(&mut self) -> bool {
        let stays = self.settle_compaction(|zone| zone == Zone::Kept);
        self.compaction = Compaction::None;
        stays == Some(true)
    }

    /// The turns after a gap need its summary to fit the window. A rewind goes back to before it was made.
    fn summary<'v>(&mut self, splice: &mut Splice<'v>, event: &Event<'v>, zone: Zone) -> bool {
        let covered = self.remainders.compacted_by(event);
        covered.restate(splice, event.data);
        self.settle_compaction(|zone| covered.survives && zone != Zone::Tail).unwrap_or(zone == Zone::Kept)
    }

    fn end_compaction<'v>(&mut self, splice: &mut Splice<'v>, data: Value<'v>, is_kept: bool) -> bool {
        if !is_kept {
            between_turns(splice, data);
        }
        let is_alone = matches!(self.compaction, Compaction::None);
        self.close_compaction() || is_alone && is_kept
    }

    /// Without it, the model would see again what it covers.
    fn keeps_replacement(&self, event: &Event<'_>, zone: Zone) -> bool {
        match self.compaction {
            Compaction::Decided { stays } if !is_note(event) => stays,
            _ => zone != Zone::Tail || is_note(event) || !self.remainders.replaced_by(event).is_changed,
        }
    }

    fn cites_dropped(&self, event: &Event<'_>) -> bool {
        event.title_prompts().items().filter_map(Value::count).any(|seq| self.numbers.new_seq(seq).is_none())
    }

    /// A title that is only the start of a dropped prompt goes. One that a model gave is the session's name, so it
    /// stays, as the user's own if it has no prompt left to cite.
    fn title<'v>(&mut self, splice: &mut Splice<'v>, event: &Event<'v>, zone: Zone) -> bool {
        let data = event.data;
        let mut cited = event.title_prompts().items().filter_map(Value::count);
        let has_source = cited.any(|seq| self.numbers.new_seq(seq).is_some());
        self.traces.title = match (self.cites_dropped(event), has_source) {
            (false, _) => self.traces.title.filter(|&earlier| earlier == TitleOutcome::MadeFromDropped),
            (true, true) => Some(TitleOutcome::MadeFromDropped),
            (true, false) if zone == Zone::Tail || data.get("source").get("kind").is("fallback") => {
                self.traces.title.or(Some(TitleOutcome::Removed))
            }
            (true, false) => {
                splice.set(data, "messageSeqs", "[]");
                splice.set(data, "source", r#"{"kind":"user"}"#);
                Some(TitleOutcome::MadeFromDropped)
            }
        };
        true
    }
}

fn between_turns<'a>(splice: &mut Splice<'a>, data: Value<'a>) {
    splice.replace(data.get("turn"), "null");
}
