//! Checks the order of a compaction's rows.
//!
//! A compaction consists of a start, a summary, a checkpoint message and an end, which all have the same id. It must
//! lie within one turn, or between two turns.

use super::event::CheckedEvent;
use super::message::NAME;
use super::turns::TurnRules;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::formats::LEGACY_FORMS;
use crate::agents::dsh::rules::report::RuleReport;
use crate::agents::{Problem, Rule};
use crate::rows::json::Value;

/// A compaction that has started and not ended. `id`, `command` and `turn` are fingerprints.
#[derive(Debug)]
struct StartedCompaction {
    id: u64,
    command: u64,
    turn: u64,
    has_summary: bool,
    /// The problem to report if a turn started or ended during the compaction. It is dropped if a `session/end-seed`
    /// abandons the compaction.
    crossing: Option<Problem>,
}

/// The rules about the order of a compaction's rows.
#[derive(Debug, Default)]
pub struct CompactionRules {
    open: Option<StartedCompaction>,
    /// Whether rows were lost since the last turn or compaction began.
    has_gap: bool,
    has_fault: bool,
}

impl CompactionRules {
    pub fn note_gap(&mut self) {
        self.has_gap = true;
    }

    pub fn abandon(&mut self) {
        self.open = None;
    }

    pub fn event(&mut self, event: &CheckedEvent<'_>, turns: &TurnRules, report: &mut RuleReport) {
        let is_in_order = match event.kind {
            EventKind::CompactionStart => self.start(event, turns, report),
            EventKind::CompactionSummary => self.summarise(event, report),
            EventKind::CompactionEnd => self.end(event, report),
            EventKind::UserMessage
                if event.is_replacement()
                    && event.is_from(event.data.get("source"), "compact", "compact-checkpoint") =>
            {
                self.check_owner(event, event.data.get("source"), report)
            }
            EventKind::TurnStart | EventKind::TurnEnd => return self.turn_boundary(event, report),
            EventKind::EndSeed => return self.abandon(),
            _ => return,
        };
        self.has_fault |= !is_in_order;
        if self.has_fault || self.has_gap || turns.is_unsure() {
            report.suspend(Rule::Compaction);
        }
    }

    pub fn finish(self, report: &mut RuleReport) {
        report.add(self.open.and_then(|open| open.crossing));
    }

    /// Handles the start or end of a turn, which must not happen during a compaction.
    fn turn_boundary(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) {
        if std::mem::take(&mut self.has_gap) {
            self.open = None;
            report.suspend(Rule::Compaction);
        }
        self.has_fault = self.open.is_some();
        if let Some(open) = self.open.as_mut().filter(|open| open.crossing.is_none()) {
            let text = "starts or ends a turn, but a compaction has no compaction/end yet";
            open.crossing = report.problem_at(Rule::Compaction, event.structure_readers(), event.row, text);
        }
    }

    fn start(&mut self, event: &CheckedEvent<'_>, turns: &TurnRules, report: &mut RuleReport) -> bool {
        let by = event.structure_readers();
        let [id, command, turn] = event.data.pick(["compactionId", "sourceCommandId", "turn"], |_| {});
        let open = StartedCompaction {
            id: id.fingerprint(),
            command: command.fingerprint(),
            turn: turn.fingerprint(),
            has_summary: false,
            crossing: None,
        };
        let earlier = self.open.replace(open);
        let mut is_in_order = earlier.is_none();
        match earlier.map(|earlier| earlier.crossing) {
            Some(Some(crossing)) => report.add(crossing),
            Some(None) if !self.has_gap => {
                report.fault(Rule::Compaction, by, event.row, "starts a compaction inside another")
            }
            _ => {}
        }
        if std::mem::take(&mut self.has_gap) {
            report.suspend(Rule::Compaction);
        }
        is_in_order &= report.expect(Rule::Compaction, by, id.is_name() || is_implied(event, id), id, NAME);
        let is_own_turn = turns.turn().map_or(turn.raw() == b"null", |open| turn.count() == Some(open));
        is_in_order
            & report.expect(
                Rule::Compaction,
                by.when(!turns.is_unsure()),
                is_own_turn,
                turn,
                "the open turn, or null between turns",
            )
    }

    fn summarise(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) -> bool {
        let is_repeat = self.open.as_mut().is_some_and(|open| std::mem::replace(&mut open.has_summary, true));
        if is_repeat {
            report.fault(
                Rule::Compaction,
                event.structure_readers().when(!self.has_gap),
                event.row,
                "is this compaction's second summary",
            );
        }
        self.check_owner(event, event.data, report) && !is_repeat
    }

    fn end(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) -> bool {
        let is_owned = self.check_owner(event, event.data, report);
        let Some(open) = self.open.take() else { return false };
        report.add(open.crossing);
        let (by, turn) = (event.structure_readers(), event.data.get("turn"));
        let is_done = open.has_summary || event.data.get("error").exists();
        if !is_done {
            report.fault(
                Rule::Compaction,
                by.when(!self.has_gap),
                event.row,
                "ends a compaction that has neither a summary nor an error",
            );
        }
        let by = by.when(!self.has_fault);
        report.expect(
            Rule::Compaction,
            by,
            turn.fingerprint() == open.turn,
            turn,
            "the same as in compaction/start",
        ) && is_owned
            && is_done
    }

    /// Checks that the ids in `holder` are those of the open compaction.
    fn check_owner(&self, event: &CheckedEvent<'_>, holder: Value<'_>, report: &mut RuleReport) -> bool {
        let [id, command] = holder.pick(["compactionId", "sourceCommandId"], |_| {});
        let mut expect = |by, holds, at, wanted| report.expect(Rule::Compaction, by, holds, at, wanted);
        let Some(open) = &self.open else {
            return expect(
                event.structure_readers().when(!self.has_gap),
                false,
                id,
                "that of an open compaction, of which there is none",
            );
        };
        let wanted = "the same as in compaction/start";
        expect(event.structure_readers(), id.fingerprint() == open.id || is_implied(event, id), id, wanted)
            & expect(event.structure_readers(), command.fingerprint() == open.command, command, wanted)
    }
}

/// Whether the id is missing in a log of format 0, where the upgrade supplies it.
fn is_implied(event: &CheckedEvent<'_>, id: Value<'_>) -> bool {
    LEGACY_FORMS.is_in(event.format) && !id.exists()
}
