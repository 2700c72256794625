//! Checks the nesting and numbering of turns and steps.
//!
//! Turns count from 1, and the steps within each turn count from 1. A log may end inside a turn or a step. After a
//! fault, the rules continue from the most likely position, and their verdicts are suspended until the next start or
//! end that is in order.

use super::event::CheckedEvent;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::formats::{CHUNK_ROWS, UNCLOSED_TURNS};
use crate::agents::dsh::model::{Counter, InboxSplice, Position, QueueName};
use crate::agents::dsh::rules::report::{ReaderSet, RuleReport};
use crate::agents::{Problem, Rule};
use crate::rows::json::Value;

/// The unexpected number that the previous row gave to the open turn or step. If the next row states the same number,
/// the rules adopt that number.
#[derive(Debug, Default)]
struct DisputedNumber(Option<u64>);

impl DisputedNumber {
    /// Checks that a row states the number of `counter`, and returns whether it does.
    fn check(
        &mut self,
        counter: &mut Counter,
        stated: Value<'_>,
        what: &str,
        by: ReaderSet,
        report: &mut RuleReport,
    ) -> bool {
        let number = stated.count();
        if number == self.0.take() {
            counter.number = number.unwrap_or(counter.number);
        }
        let holds = number == Some(counter.number);
        self.0 = number.filter(|_| !holds);
        report.expect(
            Rule::Turn,
            by,
            holds,
            stated,
            format_args!("{}, the number of the {what}", counter.number),
        )
    }
}

/// The rules about turns and steps, with the position after the rows read so far.
#[derive(Debug, Default)]
pub struct TurnRules {
    position: Position,
    turn_dispute: DisputedNumber,
    step_dispute: DisputedNumber,
    /// Whether rows were lost, so that the next row that names its turn sets the position.
    is_position_unknown: bool,
    is_unsure: bool,
    /// Whether the previous row queued a message for the next turn. The upgrade closes an open turn after such a row.
    was_queued: bool,
    /// The problems that would keep DSH from closing the open turn and the open step. They are reported only if the
    /// log ends there.
    unclosable: [Option<Problem>; 2],
}

impl TurnRules {
    pub fn note_gap(&mut self) {
        (self.is_position_unknown, self.is_unsure) = (true, true);
        self.unclosable = Default::default();
    }

    pub fn finish(self, report: &mut RuleReport) {
        self.unclosable.into_iter().for_each(|problem| report.add(problem));
    }

    pub fn is_unsure(&self) -> bool {
        self.is_unsure
    }

    pub fn turn(&self) -> Option<u64> {
        self.position.turn.current()
    }

    /// Returns the numbers of the open turn and step.
    #[inline]
    pub fn position(&self) -> Option<(u64, u64)> {
        self.position.current()
    }

    /// Returns the number of the open step, or else of the step that ended last.
    pub fn latest_step(&self) -> u64 {
        self.position.step.number
    }

    pub fn is_in_step(&self) -> Option<bool> {
        Some(self.position.step.is_open).filter(|_| !self.is_position_unknown)
    }

    pub fn chunk(&mut self) {
        self.was_queued = false;
    }

    pub fn event(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) {
        let queues = event.kind == EventKind::Inbox && {
            let splice = InboxSplice::read(event.data);
            splice.queue() == Some(QueueName::NextTurn) && splice.inserted.items().next().is_some()
        };
        let was_queued = std::mem::replace(&mut self.was_queued, queues);
        let is_boundary = matches!(
            event.kind,
            EventKind::TurnStart | EventKind::TurnEnd | EventKind::StepStart | EventKind::StepEnd
        );
        if is_boundary && !report.concerns(event.structure_readers()) {
            self.note_unclosable(event, report);
        }
        let was_position_unknown = self.is_position_unknown;
        let is_in_order = match event.kind {
            EventKind::ToolResult if event.is_replacement() => self.inside_turn(event, report),
            EventKind::RequestHeader
            | EventKind::RequestContext
            | EventKind::DispatchStart
            | EventKind::Dispatch => self.inside_turn(event, report),
            EventKind::TurnStart => self.start_turn(event, was_queued, report),
            EventKind::TurnEnd => self.end_turn(event, report),
            EventKind::StepStart => self.start_step(event, report),
            EventKind::StepEnd => self.end_step(event, report),
            EventKind::SystemMessage
            | EventKind::DeveloperMessage
            | EventKind::AssistantMessage
            | EventKind::AssistantAttempt => self.inside_step(event, report),
            EventKind::ToolCall | EventKind::ToolResult => self.inside_step(event, report),
            _ => return,
        };
        self.is_unsure |= !is_in_order;
        if self.is_unsure {
            report.suspend(Rule::Turn);
            self.is_unsure = !is_boundary || !is_in_order || was_position_unknown;
        }
    }

    /// Remembers a start row whose number is unusable. Even releases that do not check the order of rows close an
    /// unfinished turn and step, and the rows that they add copy the numbers from the start rows.
    fn note_unclosable(&mut self, event: &CheckedEvent<'_>, report: &RuleReport) {
        let [turn, step] = ["turn", "step"].map(|key| event.data.get(key));
        let problem = |by, number| report.problem_expecting(Rule::Turn, by, number, "a whole number above 0");
        let if_missing = |number: Value<'_>| ReaderSet::ONLY_V3.when(!number.exists());
        self.unclosable[1] = None;
        match event.kind {
            EventKind::TurnStart => {
                let is_malformed = turn.raw() != b"null" && turn.count().is_none_or(|turn| turn == 0);
                self.unclosable[0] =
                    problem(if_missing(turn) | ReaderSet::BEFORE_V3.when(is_malformed), turn);
            }
            EventKind::TurnEnd => self.unclosable[0] = None,
            EventKind::StepStart => self.unclosable[1] = problem(if_missing(step), step),
            _ => {}
        }
    }

    /// Takes the position from this row if rows were lost before it. Returns whether it did so.
    fn resync(&mut self, event: &CheckedEvent<'_>) -> bool {
        if !std::mem::take(&mut self.is_position_unknown) {
            return false;
        }
        self.take_position_from(event);
        true
    }

    /// Sets the position to the one in which this row would be in order.
    fn take_position_from(&mut self, event: &CheckedEvent<'_>) {
        let [turn, step] =
            ["turn", "step"].map(|key| event.data.get(key).count().filter(|&number| number > 0));
        let is_in_turn = event.kind != EventKind::TurnStart;
        let is_in_step = is_in_turn && !matches!(event.kind, EventKind::TurnEnd | EventKind::StepStart);
        let resume = |counter: Counter, stated: Option<u64>, is_open: bool| {
            let number = stated.or(counter.current()).unwrap_or(counter.number + 1);
            Counter { number: number.saturating_sub(u64::from(!is_open)), is_open }
        };
        self.position = Position {
            turn: resume(self.position.turn, turn, is_in_turn),
            step: resume(self.position.step, step, is_in_step),
        };
        (self.turn_dispute, self.step_dispute) = Default::default();
    }

    fn start_turn(&mut self, event: &CheckedEvent<'_>, was_queued: bool, report: &mut RuleReport) -> bool {
        self.resync(event);
        let stated = event.data.get("turn");
        let mut is_in_order = true;
        if let Some(open) = self.turn() {
            let is_restart = was_queued && !self.position.step.is_open && stated.count() == Some(open + 1);
            let closed_by = ReaderSet::FROM_V4.when(UNCLOSED_TURNS.is_in(event.format))
                | ReaderSet::ONLY_V3.when(CHUNK_ROWS.is_in(event.format));
            let by = event.structure_readers().without(closed_by.when(is_restart));
            report.fault(
                Rule::Turn,
                by,
                event.row,
                format_args!("starts a turn, but turn {open} has no turn/end"),
            );
            is_in_order = !report.concerns(by);
        }
        self.position.start_turn();
        self.turn_dispute = DisputedNumber::default();
        let by = event.structure_readers().when(is_in_order);
        is_in_order & self.turn_dispute.check(&mut self.position.turn, stated, "next turn", by, report)
    }

    fn end_turn(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) -> bool {
        self.resync(event);
        let mut is_in_order = self.check_turn_number(event, report);
        if let Some(step) = self.position.step.current() {
            let text = format!("ends the turn, but step {step} has no step/end");
            report.fault(Rule::Turn, event.structure_readers(), event.row, text);
            is_in_order = false;
        }
        self.position.end_turn();
        is_in_order
    }

    fn start_step(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) -> bool {
        self.resync(event);
        let mut is_in_order = self.check_turn_number(event, report);
        let mut by = event.structure_readers();
        if let Some(open) = self.position.step.current() {
            report.fault(
                Rule::Turn,
                by,
                event.row,
                format_args!("starts a step, but step {open} has no step/end"),
            );
            (is_in_order, by) = (false, ReaderSet::NONE);
        }
        self.position.start_step();
        self.step_dispute = DisputedNumber::default();
        is_in_order
            & self.step_dispute.check(
                &mut self.position.step,
                event.data.get("step"),
                "next step",
                by,
                report,
            )
    }

    fn end_step(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) -> bool {
        let is_in_order = self.inside_step(event, report);
        self.position.end_step();
        is_in_order
    }

    /// Checks that `data.turn` names the open turn. If no turn is open, reports that and takes the position from the
    /// row.
    fn check_turn_number(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) -> bool {
        if self.position.turn.is_open {
            return self.turn_dispute.check(
                &mut self.position.turn,
                event.data.get("turn"),
                "open turn",
                event.structure_readers(),
                report,
            );
        }
        report.fault(
            Rule::Turn,
            event.structure_readers(),
            event.row,
            "needs an open turn, but there is none",
        );
        self.take_position_from(event);
        false
    }

    /// Checks that a turn is open, for a row that does not state the turn's number.
    fn inside_turn(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) -> bool {
        let is_in_order = self.position.turn.is_open || self.is_position_unknown;
        if !is_in_order {
            report.fault(
                Rule::Turn,
                event.structure_readers(),
                event.row,
                "needs an open turn, but there is none",
            );
            self.is_position_unknown = true;
        }
        is_in_order
    }

    fn inside_step(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) -> bool {
        self.resync(event);
        if !self.position.step.is_open {
            report.fault(
                Rule::Turn,
                event.structure_readers(),
                event.row,
                "needs an open step, but there is none",
            );
            // Either the row's `step/start` is missing or the row is out of place. The next row will show which.
            self.take_position_from(event);
            self.is_position_unknown = true;
            return false;
        }
        self.step_dispute.check(
            &mut self.position.step,
            event.data.get("step"),
            "open step",
            event.structure_readers(),
            report,
        ) & self.check_turn_number(event, report)
    }
}
