//! The second pass: decides for each row whether it stays, and writes it with its new numbers.

use super::inbox::Inbox;
use super::state::{State, Zone};
use crate::agents::dsh::edit::hide::is_note;
use crate::agents::dsh::edit::open_turn::OpenTurn;
use crate::agents::dsh::edit::rows::changed;
use crate::agents::dsh::edit::shadows::{Fate, Shadows};
use crate::agents::dsh::renumber::{Renumberer, span_keys};
use crate::agents::dsh::row::{first_seq, kind_of};
use crate::agents::dsh::rules::Kind;
use crate::rows::json::{Scanner, Value};
use crate::rows::splice::Splice;

/// What the user must hear of.
#[derive(Default)]
pub struct Traces {
    /// Those that stay, and were made from a turn that goes.
    pub summaries: u64,
    pub title: Option<TitleFate>,
    /// Those that a dropped turn started.
    pub subagents: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TitleFate {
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
    inbox: Inbox,
    shadows: Shadows,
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
    pub fn new(format: u32, inbox: Inbox, out: &'a mut dyn FnMut(&[u8])) -> Self {
        Self {
            format,
            out,
            numbers: Renumberer::new(format),
            inbox,
            shadows: Shadows::new(format),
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

    pub fn row(&mut self, row: Value<'_>, zone: Zone) {
        let (kind, data, is_kept) = (kind_of(row, self.format), row.get("data"), zone == Zone::Kept);
        self.has_dropped |= !is_kept;
        let mut splice = Splice::new(row);
        self.state.count_rounds(&mut splice, row, kind, zone);
        let stays = match kind {
            Kind::SystemMessage if self.is_head(row) => return self.head(row, is_kept),
            Kind::Inbox => self.inbox.splice(&mut splice, data, is_kept),
            Kind::CompactionStart => return self.start_compaction(row, zone),
            Kind::CompactionSummary => self.summary(&mut splice, data, zone),
            Kind::CompactionEnd => self.end_compaction(&mut splice, data, is_kept),
            Kind::CompactionPrune => {
                self.shadows.shadowed_by(data).restate(&mut splice, data);
                is_kept
            }
            Kind::UserMessage if row.get("surfaceOp").is_object() => self.keeps_replacement(row, zone),
            Kind::RequestHeader | Kind::RequestContext => {
                self.carried[usize::from(kind == Kind::RequestContext)] =
                    (!is_kept).then(|| row.row().to_vec());
                is_kept
            }
            Kind::EndSeed => {
                let abandons = self.close_compaction();
                is_kept || abandons || data.get("inherited").is_true()
            }
            Kind::Title => self.title(&mut splice, data, zone),
            Kind::TitleRequest => is_kept && !self.cites_dropped(data),
            // It loses the targets that go.
            Kind::ImageOffload => true,
            Kind::Catalog if !is_kept => {
                self.traces.subagents.extend(data.get("childId").string());
                false
            }
            Kind::Other
            | Kind::CommandRun
            | Kind::CommandDone
            | Kind::Setting
            | Kind::PlanMode
            | Kind::WorkingDirectory
            | Kind::Descriptor
            | Kind::ModelPolicy
            | Kind::TeamMessage => self.state.keeps(row, zone),
            _ => is_kept,
        };
        let is_written = match stays {
            true if splice.is_empty() => self.write(row),
            true => self.write_text(&splice.finish()),
            false => {
                self.numbers.skip(row);
                false
            }
        };
        self.after(row, kind, is_written);
    }

    pub fn finish(&mut self) {
        self.close_compaction();
    }

    fn write(&mut self, row: Value<'_>) -> bool {
        let Some(text) = self.numbers.keep(row) else { return false };
        (self.out)(&text);
        self.open.row(row, kind_of(row, self.format));
        true
    }

    fn write_text(&mut self, row: &[u8]) -> bool {
        Scanner::default().scan(row).is_ok_and(|document| self.write(document.root()))
    }

    fn after(&mut self, row: Value<'_>, kind: Kind, is_written: bool) {
        if kind.is_surface() || kind == Kind::Steering {
            let covered = self.shadows.replaced_by(row);
            let holds_words = is_written && covered.is_changed && !is_note(row);
            self.traces.summaries += u64::from(holds_words);
            let fate = match is_written {
                true => Fate::kept(row, holds_words),
                false => Fate { is_changed: true, ..covered },
            };
            self.shadows.place(row, fate);
        } else if kind == Kind::TurnStart && is_written {
            self.turns_kept += 1;
            self.open.set_turn(self.turns_kept);
        } else if kind == Kind::StepStart && is_written {
            if let Some(head) = self.head.carried.take() {
                self.write_head(&head, row.get("data").get("step").count());
            }
            for request in std::mem::take(&mut self.carried).into_iter().flatten() {
                self.write_text(&request);
            }
        }
    }

    fn is_head(&self, row: Value<'_>) -> bool {
        let replaced = row.get("surfaceOp").get(span_keys(self.format)[0]).count();
        replaced == self.head.old_seq
    }

    fn head(&mut self, row: Value<'_>, is_kept: bool) {
        self.head.old_seq = first_seq(row);
        self.numbers.skip(row);
        if is_kept {
            self.write_head(row.row(), None);
        } else if self.head.new_seq.is_none() {
            self.head.carried = Some(row.row().to_vec());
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

    fn start_compaction(&mut self, row: Value<'_>, zone: Zone) {
        self.close_compaction();
        self.compaction = match self.has_dropped {
            true => Compaction::Undecided(row.row().to_vec(), zone),
            false => Compaction::Decided { stays: self.write(row) },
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
    fn summary<'v>(&mut self, splice: &mut Splice<'v>, data: Value<'v>, zone: Zone) -> bool {
        let covered = self.shadows.shadowed_by(data);
        covered.restate(splice, data);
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
    fn keeps_replacement(&self, row: Value<'_>, zone: Zone) -> bool {
        match self.compaction {
            Compaction::Decided { stays } if !is_note(row) => stays,
            _ => zone != Zone::Tail || is_note(row) || !self.shadows.replaced_by(row).is_changed,
        }
    }

    fn cites_dropped(&self, data: Value<'_>) -> bool {
        data.get("messageSeqs")
            .items()
            .filter_map(Value::count)
            .any(|seq| self.numbers.new_seq(seq).is_none())
    }

    /// A title that is only the start of a dropped prompt goes. One that a model gave is the session's name, so it
    /// stays, as the user's own if it has no prompt left to cite.
    fn title<'v>(&mut self, splice: &mut Splice<'v>, data: Value<'v>, zone: Zone) -> bool {
        let mut cited = data.get("messageSeqs").items().filter_map(Value::count);
        let has_source = cited.any(|seq| self.numbers.new_seq(seq).is_some());
        self.traces.title = match (self.cites_dropped(data), has_source) {
            (false, _) => self.traces.title.filter(|&earlier| earlier == TitleFate::MadeFromDropped),
            (true, true) => Some(TitleFate::MadeFromDropped),
            (true, false) if zone == Zone::Tail || data.get("source").get("kind").is("fallback") => {
                self.traces.title.or(Some(TitleFate::Removed))
            }
            (true, false) => {
                splice.set(data, "messageSeqs", "[]");
                splice.set(data, "source", r#"{"kind":"user"}"#);
                Some(TitleFate::MadeFromDropped)
            }
        };
        true
    }
}

fn between_turns<'a>(splice: &mut Splice<'a>, data: Value<'a>) {
    splice.replace(data.get("turn"), "null");
}
