//! Turns count from 1 and hold steps that count from 1. A log may end inside either.
//!
//! After a fault the rules go on from the likeliest state, and their verdicts are suspended up to
//! the next start or end that is in order.

use super::event::Event;
use super::formats::{CHUNK_ROWS, UNCLOSED_TURNS};
use super::kind::Kind;
use crate::agents::dsh::rules::report::{ReaderSet, Report};
use crate::agents::{Problem, Rule};
use crate::rows::json::Value;

/// The number of the open turn or step.
#[derive(Clone, Copy, Debug)]
struct Number {
    value: u64,
    /// What a row at fault said instead. If the next row agrees with it, so do we.
    disputed: Option<u64>,
}

impl Number {
    fn new(value: u64) -> Self {
        Self { value, disputed: None }
    }

    fn check(&mut self, stated: Value<'_>, what: &str, by: ReaderSet, report: &mut Report) -> bool {
        let number = stated.count();
        if number == self.disputed.take() {
            self.value = number.unwrap_or(self.value);
        }
        let holds = number == Some(self.value);
        self.disputed = number.filter(|_| !holds);
        report.expect(Rule::Turn, by, holds, stated, format_args!("{}, the number of the {what}", self.value))
    }
}

#[derive(Debug, Default)]
pub struct Turns {
    turn: Option<Number>,
    step: Option<Number>,
    last_turn: u64,
    last_step: u64,
    /// Rows were lost, so the next row that names its turn sets the position.
    is_position_unknown: bool,
    is_unsure: bool,
    /// The last row queued a message for the next turn, after which an upgrade closes an open turn.
    was_queued: bool,
    /// Of the open turn and step. They count only if the log ends there.
    unclosable: [Option<Problem>; 2],
}

impl Turns {
    pub fn note_gap(&mut self) {
        (self.is_position_unknown, self.is_unsure) = (true, true);
        self.unclosable = Default::default();
    }

    pub fn finish(self, report: &mut Report) {
        self.unclosable.into_iter().for_each(|problem| report.add(problem));
    }

    pub fn is_unsure(&self) -> bool {
        self.is_unsure
    }

    pub fn turn(&self) -> Option<u64> {
        self.turn.map(|turn| turn.value)
    }

    /// The open turn and step.
    #[inline]
    pub fn position(&self) -> Option<(u64, u64)> {
        self.turn().zip(self.step.map(|step| step.value))
    }

    /// The open step, or else the one that ended last.
    pub fn latest_step(&self) -> u64 {
        self.step.map_or(self.last_step, |step| step.value)
    }

    pub fn is_in_step(&self) -> Option<bool> {
        Some(self.step.is_some()).filter(|_| !self.is_position_unknown)
    }

    pub fn chunk(&mut self) {
        self.was_queued = false;
    }

    pub fn event(&mut self, event: &Event<'_>, report: &mut Report) {
        let data = event.data;
        let queues = event.kind == Kind::Inbox
            && data.get("target").is("next-turn")
            && data.get("inserted").items().next().is_some();
        let was_queued = std::mem::replace(&mut self.was_queued, queues);
        let is_boundary =
            matches!(event.kind, Kind::TurnStart | Kind::TurnEnd | Kind::StepStart | Kind::StepEnd);
        if is_boundary && !report.concerns(event.structure_readers()) {
            self.note_unclosable(event, report);
        }
        let was_position_unknown = self.is_position_unknown;
        let is_in_order = match event.kind {
            Kind::ToolResult if event.is_replacement() => self.inside_turn(event, report),
            Kind::RequestHeader | Kind::RequestContext | Kind::DispatchStart | Kind::Dispatch => {
                self.inside_turn(event, report)
            }
            Kind::TurnStart => self.start_turn(event, was_queued, report),
            Kind::TurnEnd => self.end_turn(event, report),
            Kind::StepStart => self.start_step(event, report),
            Kind::StepEnd => self.end_step(event, report),
            Kind::SystemMessage
            | Kind::DeveloperMessage
            | Kind::AssistantMessage
            | Kind::AssistantAttempt => self.inside_step(event, report),
            Kind::ToolCall | Kind::ToolResult => self.inside_step(event, report),
            _ => return,
        };
        self.is_unsure |= !is_in_order;
        if self.is_unsure {
            report.suspend(Rule::Turn);
            self.is_unsure = !is_boundary || !is_in_order || was_position_unknown;
        }
    }

    /// Releases that ask for no order still close a cut log, with rows that copy the numbers of these starts.
    fn note_unclosable(&mut self, event: &Event<'_>, report: &Report) {
        let [turn, step] = ["turn", "step"].map(|key| event.data.get(key));
        let problem = |by, number| report.problem_expecting(Rule::Turn, by, number, "a whole number above 0");
        let if_missing = |number: Value<'_>| ReaderSet::ONLY_V3.when(!number.exists());
        self.unclosable[1] = None;
        match event.kind {
            Kind::TurnStart => {
                let is_malformed = turn.raw() != b"null" && turn.count().is_none_or(|turn| turn == 0);
                self.unclosable[0] =
                    problem(if_missing(turn) | ReaderSet::BEFORE_V3.when(is_malformed), turn);
            }
            Kind::TurnEnd => self.unclosable[0] = None,
            Kind::StepStart => self.unclosable[1] = problem(if_missing(step), step),
            _ => {}
        }
    }

    /// After lost rows, takes the state from this row. Returns whether it did.
    fn resync(&mut self, event: &Event<'_>) -> bool {
        if !std::mem::take(&mut self.is_position_unknown) {
            return false;
        }
        self.take_position_from(event);
        true
    }

    /// Takes the state in which this row would be in order.
    fn take_position_from(&mut self, event: &Event<'_>) {
        let [turn, step] =
            ["turn", "step"].map(|key| event.data.get(key).count().filter(|&number| number > 0));
        let turn = turn.or(self.turn()).unwrap_or(self.last_turn + 1);
        let step = step.or(self.step.map(|step| step.value)).unwrap_or(self.last_step + 1);
        (self.last_turn, self.last_step) = (turn - 1, step - 1);
        self.turn = (event.kind != Kind::TurnStart).then_some(Number::new(turn));
        let is_outside = matches!(event.kind, Kind::TurnStart | Kind::TurnEnd | Kind::StepStart);
        self.step = (!is_outside).then_some(Number::new(step));
    }

    fn start_turn(&mut self, event: &Event<'_>, was_queued: bool, report: &mut Report) -> bool {
        self.resync(event);
        let stated = event.data.get("turn");
        let mut is_in_order = true;
        if let Some(open) = self.turn() {
            let is_restart = was_queued && self.step.is_none() && stated.count() == Some(open + 1);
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
            self.last_turn = open;
        }
        let mut turn = Number::new(self.last_turn + 1);
        is_in_order &= turn.check(stated, "next turn", event.structure_readers().when(is_in_order), report);
        (self.turn, self.step, self.last_step) = (Some(turn), None, 0);
        is_in_order
    }

    fn end_turn(&mut self, event: &Event<'_>, report: &mut Report) -> bool {
        self.resync(event);
        let mut is_in_order = self.in_turn(event, report);
        if let Some(step) = self.step.take() {
            let text = format!("ends the turn, but step {} has no step/end", step.value);
            report.fault(Rule::Turn, event.structure_readers(), event.row, text);
            is_in_order = false;
        }
        self.last_turn = self.turn.take().map_or(self.last_turn, |turn| turn.value);
        is_in_order
    }

    fn start_step(&mut self, event: &Event<'_>, report: &mut Report) -> bool {
        self.resync(event);
        let mut is_in_order = self.in_turn(event, report);
        let mut by = event.structure_readers();
        if let Some(open) = self.step {
            report.fault(
                Rule::Turn,
                by,
                event.row,
                format_args!("starts a step, but step {} has no step/end", open.value),
            );
            (self.last_step, is_in_order, by) = (open.value, false, ReaderSet::NONE);
        }
        let mut step = Number::new(self.last_step + 1);
        is_in_order &= step.check(event.data.get("step"), "next step", by, report);
        self.step = Some(step);
        is_in_order
    }

    fn end_step(&mut self, event: &Event<'_>, report: &mut Report) -> bool {
        let is_in_order = self.inside_step(event, report);
        self.last_step = self.step.take().map_or(self.last_step, |step| step.value);
        is_in_order
    }

    /// Checks `data.turn`. Leaves a turn open in any case.
    fn in_turn(&mut self, event: &Event<'_>, report: &mut Report) -> bool {
        if let Some(turn) = &mut self.turn {
            return turn.check(event.data.get("turn"), "open turn", event.structure_readers(), report);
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

    fn inside_turn(&mut self, event: &Event<'_>, report: &mut Report) -> bool {
        let is_in_order = self.turn.is_some() || self.is_position_unknown;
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

    fn inside_step(&mut self, event: &Event<'_>, report: &mut Report) -> bool {
        self.resync(event);
        let Some(step) = self.step.as_mut() else {
            report.fault(
                Rule::Turn,
                event.structure_readers(),
                event.row,
                "needs an open step, but there is none",
            );
            // Either its step/start is missing or it is out of place. The next row will tell.
            self.take_position_from(event);
            self.is_position_unknown = true;
            return false;
        };
        step.check(event.data.get("step"), "open step", event.structure_readers(), report)
            & self.in_turn(event, report)
    }
}
