//! Where a log stands: in which turn, and in which step of that turn.
//!
//! A turn is all that follows from one prompt, and a step is one request to the model with the tool calls of its
//! reply. Turns count from 1, and so do the steps of each turn. A log may end inside either.

use super::{Event, EventKind};

/// Counts turns, or the steps of one turn.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counter {
    /// The number of the one that is open, or else of the last. It is 0 before the first.
    pub number: u64,
    pub is_open: bool,
}

impl Counter {
    pub fn open_at(number: u64) -> Self {
        Self { number, is_open: true }
    }

    /// The number of the one that is open.
    #[inline]
    pub fn current(self) -> Option<u64> {
        self.is_open.then_some(self.number)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Position {
    pub turn: Counter,
    pub step: Counter,
}

impl Position {
    /// The numbers of the open turn and step, if both are open.
    #[inline]
    pub fn current(&self) -> Option<(u64, u64)> {
        self.turn.current().zip(self.step.current())
    }

    /// Opens the next turn, and returns its number.
    pub fn start_turn(&mut self) -> u64 {
        *self = Self { turn: Counter::open_at(self.turn.number + 1), step: Counter::default() };
        self.turn.number
    }

    pub fn end_turn(&mut self) {
        (self.turn.is_open, self.step.is_open) = (false, false);
    }

    /// Opens the next step, and returns its number.
    pub fn start_step(&mut self) -> u64 {
        self.step = Counter::open_at(self.step.number + 1);
        self.step.number
    }

    pub fn end_step(&mut self) {
        self.step.is_open = false;
    }

    /// Replays the next event of a log, and believes the number that it states.
    pub fn follow(&mut self, event: &Event<'_>) {
        let stated = |key| event.data.get(key).count();
        match event.kind {
            EventKind::TurnStart => {
                let next = self.start_turn();
                self.turn.number = stated("turn").unwrap_or(next);
            }
            EventKind::StepStart => {
                let next = self.start_step();
                self.step.number = stated("step").unwrap_or(next);
            }
            EventKind::TurnEnd => self.end_turn(),
            EventKind::StepEnd => self.end_step(),
            _ => {}
        }
    }
}
