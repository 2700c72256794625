//! The second pass of a cut, which decides whether each row stays, and writes the kept rows with their new numbers.

use super::inbox::InboxCutter;
use super::renumber::Renumberer;
use super::session_rows::{CutZone, SessionRows};
use crate::agents::dsh::edit::open_turn::OpenTurn;
use crate::agents::dsh::edit::remainder::{Remainder, Remainders};
use crate::agents::dsh::edit::rows::changed;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::{Event, OwnMessage, span_keys};
use crate::rows::json::{Scanner, Value};
use crate::rows::splice::Splice;

/// The effects of the dropped turns that the user must be warned about.
#[derive(Default)]
pub struct DropEffects {
    /// This counts the kept summaries that were made from a dropped turn.
    pub summaries: u64,
    pub title: Option<TitleOutcome>,
    /// These are the ids of the subagents that a dropped turn started.
    pub subagents: Vec<String>,
}

/// What became of a title that was made from a dropped turn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TitleOutcome {
    Removed,
    MadeFromDropped,
}

/// The compaction that is in progress at the current row.
enum Compaction {
    None,
    /// The start row is held back until the summary shows whether any message that it replaces is kept.
    Undecided(Vec<u8>, CutZone),
    Decided {
        stays: bool,
    },
}

/// The first system message, which must remain the first message. It is tracked apart from the others, because no
/// other row's span can include it.
#[derive(Default)]
struct SystemPrompt {
    old_seq: Option<u64>,
    new_seq: Option<u64>,
    /// This is its newest version from a dropped turn, which is held as long as no version has been written.
    held_back: Option<Vec<u8>>,
}

/// The state of the second pass, which sends each kept row to `out`.
pub struct Cutter<'a> {
    format: u32,
    out: &'a mut dyn FnMut(&[u8]),
    pub numbers: Renumberer,
    inbox: InboxCutter,
    remainders: Remainders,
    session_rows: SessionRows,
    compaction: Compaction,
    system_prompt: SystemPrompt,
    /// These are the last request header and request context of a dropped turn. DSH writes them only when they
    /// change, so the next kept step needs them.
    held_back: [Option<Vec<u8>>; 2],
    turns_kept: u64,
    has_dropped: bool,
    /// This tracks what the kept rows leave open.
    pub open: OpenTurn,
    pub effects: DropEffects,
}

impl<'a> Cutter<'a> {
    pub fn new(format: u32, inbox: InboxCutter, out: &'a mut dyn FnMut(&[u8])) -> Self {
        Self {
            format,
            out,
            numbers: Renumberer::new(format),
            inbox,
            remainders: Remainders::default(),
            session_rows: SessionRows::default(),
            compaction: Compaction::None,
            system_prompt: SystemPrompt::default(),
            held_back: [None, None],
            turns_kept: 0,
            has_dropped: false,
            open: OpenTurn::default(),
            effects: DropEffects::default(),
        }
    }

    /// Takes the next event of the old log, and writes it if it stays.
    pub fn event(&mut self, event: &Event<'_>, zone: CutZone) {
        let (Event { row, kind, data, .. }, is_kept) = (*event, zone == CutZone::Kept);
        self.has_dropped |= !is_kept;
        let mut splice = Splice::new(row);
        self.session_rows.count_rounds(&mut splice, event, zone);
        let stays = match kind {
            EventKind::SystemMessage if self.is_system_prompt(event) => {
                return self.take_system_prompt(event, is_kept);
            }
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
                self.held_back[usize::from(kind == EventKind::RequestContext)] =
                    (!is_kept).then(|| row.row().to_vec());
                is_kept
            }
            EventKind::EndSeed => {
                let abandons = self.close_compaction();
                is_kept || abandons || data.get("inherited").is_true()
            }
            EventKind::Title => self.title(&mut splice, event, zone),
            EventKind::TitleRequest => is_kept && !self.cites_dropped(event),
            // The renumberer removes the targets that were dropped.
            EventKind::ImageOffload => true,
            EventKind::Catalog if !is_kept => {
                self.effects.subagents.extend(data.get("childId").string());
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
            | EventKind::TeamMessage => self.session_rows.keeps(event, zone),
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

    /// Updates the state after a row. When a step starts, writes the rows that were held back from dropped turns.
    fn after(&mut self, event: &Event<'_>, is_written: bool) {
        let kind = event.kind;
        if kind.is_message() {
            let covered = self.remainders.replaced_by(event);
            let holds_words = is_written && covered.is_changed && OwnMessage::of(event).is_none();
            self.effects.summaries += u64::from(holds_words);
            let remainder = match is_written {
                true => Remainder::kept(event, holds_words),
                false => Remainder { is_changed: true, ..covered },
            };
            self.remainders.place(event, remainder);
        } else if kind == EventKind::TurnStart && is_written {
            self.turns_kept += 1;
            self.open.set_turn(self.turns_kept);
        } else if kind == EventKind::StepStart && is_written {
            if let Some(prompt) = self.system_prompt.held_back.take() {
                self.write_system_prompt(&prompt, event.data.get("step").count());
            }
            for request in std::mem::take(&mut self.held_back).into_iter().flatten() {
                self.write_text(&request);
            }
        }
    }

    /// Returns whether this system message is the first one, or replaces the first one.
    fn is_system_prompt(&self, event: &Event<'_>) -> bool {
        event.replaced_ends()[0].count() == self.system_prompt.old_seq
    }

    fn take_system_prompt(&mut self, event: &Event<'_>, is_kept: bool) {
        self.system_prompt.old_seq = event.seq();
        self.numbers.skip(event);
        if is_kept {
            self.write_system_prompt(event.row.row(), None);
        } else if self.system_prompt.new_seq.is_none() {
            self.system_prompt.held_back = Some(event.row.row().to_vec());
        }
    }

    /// Writes a version of the system prompt, which replaces the version written before, if there is one.
    fn write_system_prompt(&mut self, row: &[u8], step: Option<u64>) {
        let (seq, turn, keys) = (self.numbers.reserve_seq(), self.turns_kept, span_keys(self.format));
        let replaced = self.system_prompt.new_seq.replace(seq);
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

    fn start_compaction(&mut self, event: &Event<'_>, zone: CutZone) {
        self.close_compaction();
        self.compaction = match self.has_dropped {
            true => Compaction::Undecided(event.row.row().to_vec(), zone),
            false => Compaction::Decided { stays: self.write(event) },
        };
    }

    /// Decides the compaction in progress. A start that was held back is written if `decide` accepts its zone.
    /// Returns whether the compaction stays, or `None` if none is in progress.
    fn settle_compaction(&mut self, decide: impl FnOnce(CutZone) -> bool) -> Option<bool> {
        let stays = match std::mem::replace(&mut self.compaction, Compaction::None) {
            Compaction::None => return None,
            Compaction::Decided { stays } => stays,
            Compaction::Undecided(start, CutZone::Kept) => decide(CutZone::Kept) && self.write_text(&start),
            Compaction::Undecided(start, zone) => {
                decide(zone)
                    && self.write_text(&changed(&start, |splice, row| between_turns(splice, row.get("data"))))
            }
        };
        self.compaction = Compaction::Decided { stays };
        Some(stays)
    }

    /// Ends the compaction in progress, and returns whether there was one that stays.
    fn close_compaction(&mut self) -> bool {
        let stays = self.settle_compaction(|zone| zone == CutZone::Kept);
        self.compaction = Compaction::None;
        stays == Some(true)
    }

    /// Returns whether a summary stays. The turns after a gap need the gap's summary to fit the context window. But
    /// dropping the last turns goes back to a time before their summary was made.
    fn summary<'v>(&mut self, splice: &mut Splice<'v>, event: &Event<'v>, zone: CutZone) -> bool {
        let covered = self.remainders.compacted_by(event);
        covered.restate(splice, event.data);
        self.settle_compaction(|zone| covered.survives && zone != CutZone::Tail)
            .unwrap_or(zone == CutZone::Kept)
    }

    fn end_compaction<'v>(&mut self, splice: &mut Splice<'v>, data: Value<'v>, is_kept: bool) -> bool {
        if !is_kept {
            between_turns(splice, data);
        }
        let is_alone = matches!(self.compaction, Compaction::None);
        self.close_compaction() || is_alone && is_kept
    }

    /// Returns whether a replacing user message stays. Without it, the model would again be sent what it replaces.
    fn keeps_replacement(&self, event: &Event<'_>, zone: CutZone) -> bool {
        match self.compaction {
            // The renumberer leaves it out if nothing that it replaces is kept.
            _ if OwnMessage::of(event).is_some() => true,
            Compaction::Decided { stays } => stays,
            _ => zone != CutZone::Tail || !self.remainders.replaced_by(event).is_changed,
        }
    }

    fn cites_dropped(&self, event: &Event<'_>) -> bool {
        event.title_prompts().items().filter_map(Value::count).any(|seq| self.numbers.new_seq(seq).is_none())
    }

    /// Decides about a title that cites dropped prompts. The row is always passed on, and the renumberer skips it if
    /// it cites no kept prompt.
    ///
    /// A title that is only the start of a dropped prompt is removed, and so is one set after the last kept turn. Any
    /// other title is the session's name, so it stays. If it has no prompt left to cite, it is marked as the user's
    /// own.
    fn title<'v>(&mut self, splice: &mut Splice<'v>, event: &Event<'v>, zone: CutZone) -> bool {
        let data = event.data;
        let mut cited = event.title_prompts().items().filter_map(Value::count);
        let has_source = cited.any(|seq| self.numbers.new_seq(seq).is_some());
        self.effects.title = match (self.cites_dropped(event), has_source) {
            (false, _) => self.effects.title.filter(|&earlier| earlier == TitleOutcome::MadeFromDropped),
            (true, true) => Some(TitleOutcome::MadeFromDropped),
            (true, false) if zone == CutZone::Tail || data.get("source").get("kind").is("fallback") => {
                self.effects.title.or(Some(TitleOutcome::Removed))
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

/// Sets a compaction's `turn` to null, which places it between turns.
fn between_turns<'a>(splice: &mut Splice<'a>, data: Value<'a>) {
    splice.replace(data.get("turn"), "null");
}
