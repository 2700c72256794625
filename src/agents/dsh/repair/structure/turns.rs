//! Opens and closes turns and steps wherever other rows need that, and numbers them from 1.

use super::{Replay, Replayed};
use crate::agents::dsh::model::EventEdit;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::formats::SYSTEM_MESSAGES;
use crate::agents::dsh::model::{NewRow, Position};

/// The current turn or step as the stored rows know it. Its number in the repaired log may be different.
#[derive(Clone, Copy, Default)]
struct AsStored {
    /// This is the number that its rows state. It is `None` until a row states one, as when its start was made up.
    number: Option<u64>,
    /// This is true if its start was made up and it has had no reply yet, so the real start may only be late.
    is_provisional: bool,
}

/// The position of the replay among turns and steps.
#[derive(Default)]
pub struct TurnState {
    /// This is the position in the repaired log.
    position: Position,
    stored_turn: AsStored,
    stored_step: AsStored,
    has_had_step: bool,
    has_reply: bool,
    /// This is the fingerprint of the system prompt of the last request.
    prompt: Option<u64>,
}

impl TurnState {
    pub fn turn(&self) -> Option<u64> {
        self.position.turn.current()
    }

    /// Returns the numbers of the turn and the step that are open, or else of the last ones.
    pub fn numbers(&self) -> [u64; 2] {
        [self.position.turn.number, self.position.step.number]
    }

    pub fn has_reply(&self) -> bool {
        self.has_reply
    }

    pub fn note_reply(&mut self) {
        (self.has_reply, self.stored_turn.is_provisional, self.stored_step.is_provisional) =
            (true, false, false);
    }
}

impl Replay<'_, '_> {
    pub(super) fn start_turn(&mut self, event: &mut EventEdit<'_>) -> Replayed {
        let turns = &mut self.state.turns;
        if turns.position.turn.is_open && std::mem::take(&mut turns.stored_turn.is_provisional) {
            // This start came late, and another has already been made up for its turn.
            return None;
        }
        self.close_turn();
        self.abort_compaction();
        self.state.turns.position.start_turn();
        self.state.turns.stored_turn = self.as_started_by(event, "turn");
        self.state.turns.stored_step = AsStored::default();
        self.number(event, &["turn"]);
        Some(())
    }

    pub(super) fn end_turn(&mut self, event: &mut EventEdit<'_>) -> Replayed {
        self.state.turns.turn()?;
        self.close_step();
        self.abort_compaction();
        self.number(event, &["turn"]);
        self.state.turns.position.end_turn();
        (self.state.has_gap, self.state.attempt) = Default::default();
        Some(())
    }

    pub(super) fn start_step(&mut self, event: &mut EventEdit<'_>) -> Replayed {
        let turns = &mut self.state.turns;
        if turns.position.step.is_open && std::mem::take(&mut turns.stored_step.is_provisional) {
            return None;
        }
        self.leave_other_turn(event);
        self.ensure_turn();
        self.close_step();
        self.state.turns.stored_step = self.as_started_by(event, "step");
        let turns = &mut self.state.turns;
        turns.position.start_step();
        (turns.has_had_step, turns.has_reply) = (true, false);
        self.number(event, &["turn", "step"]);
        Some(())
    }

    pub(super) fn end_step(&mut self, event: &mut EventEdit<'_>) -> Replayed {
        self.state.turns.position.step.current()?;
        self.recover_reply();
        self.answer_calls();
        self.number(event, &["turn", "step"]);
        self.state.turns.position.end_step();
        self.state.attempt = Default::default();
        Some(())
    }

    fn as_started_by(&self, event: &EventEdit<'_>, key: &'static str) -> AsStored {
        AsStored { number: event.data.get(key).count(), is_provisional: self.state.is_made_up }
    }

    pub(super) fn ensure_turn(&mut self) {
        if !self.state.turns.position.turn.is_open {
            self.make_up(NewRow::new("turn/start", "{}"));
        }
    }

    pub(super) fn ensure_step(&mut self) {
        if !self.state.turns.position.step.is_open {
            self.ensure_turn();
            self.make_up(NewRow::new("step/start", "{}"));
        }
    }

    /// Puts a row in the open step, which is started if necessary, and makes the row name that turn and step.
    pub(super) fn enter_step(&mut self, event: &mut EventEdit<'_>) {
        self.ensure_step();
        self.number(event, &["turn", "step"]);
    }

    /// Puts a row of a reply in a step. If the open step already has a reply, and this row names another step or
    /// calls are still waiting, a new step is started.
    pub(super) fn enter_reply(&mut self, event: &mut EventEdit<'_>) {
        let TurnState { stored_turn, stored_step, has_reply, .. } = self.state.turns;
        let is_elsewhere = ["turn", "step"].map(|key| event.data.get(key).count())
            != [stored_turn.number, stored_step.number];
        if has_reply && !self.state.is_made_up && (is_elsewhere || self.state.tools.is_waiting()) {
            self.leave_other_turn(event);
            self.close_step();
        }
        self.enter_step(event);
    }

    pub(super) fn request_header(&mut self, event: &EventEdit<'_>) {
        let system = event.data.get("header").get("system");
        let prompt = system.is_name().then(|| system.fingerprint());
        // An upgrade turns a changed prompt into a system message, which has to lie in a step.
        if std::mem::replace(&mut self.state.turns.prompt, prompt) != prompt {
            self.ensure_step()
        } else {
            self.ensure_turn()
        }
    }

    /// Starts a step ahead of the first message of a log before format 3. An upgrade needs that step to hold the
    /// system prompt.
    pub(super) fn ensure_first_step(&mut self) {
        if !SYSTEM_MESSAGES.is_in(self.header.format) && !self.state.turns.has_had_step {
            self.ensure_step();
        }
    }

    pub(super) fn retry(&mut self, event: &mut EventEdit<'_>) {
        self.state.attempt = Default::default();
        if self.state.turns.position.turn.is_open {
            self.number(event, &["turn", "step"]);
        }
    }

    /// Keeps a hook's row naming its turn when the turn gets a new number.
    pub(super) fn follow_turn(&mut self, event: &mut EventEdit<'_>) {
        let TurnState { position, stored_turn, .. } = self.state.turns;
        if event.is_of_hook()
            && stored_turn.number.is_some()
            && event.data.get("turn").count() == stored_turn.number
        {
            event.splice.set_count(event.data, "turn", position.turn.number);
        }
    }

    /// Closes the open turn if this row is in the first step of another turn, whose start is lost.
    fn leave_other_turn(&mut self, event: &EventEdit<'_>) {
        let TurnState { position, stored_turn, .. } = self.state.turns;
        let [stated_turn, stated_step] = ["turn", "step"].map(|key| event.data.get(key).count());
        if position.step.number > 0
            && stated_step == Some(1)
            && stored_turn.number.zip(stated_turn).is_some_and(|(own, stated)| own != stated)
        {
            self.close_turn();
        }
    }

    fn close_turn(&mut self) {
        if self.state.turns.position.turn.is_open {
            self.make_up(NewRow::interrupted_turn_end());
        }
    }

    pub(super) fn close_step(&mut self) {
        if self.state.turns.position.step.is_open {
            self.make_up(NewRow::new("step/end", "{}"));
        }
    }

    /// Sets the row's members `keys`, which are `turn` and perhaps `step`, to the numbers in the repaired log.
    fn number(&mut self, event: &mut EventEdit<'_>, keys: &[&'static str]) {
        let TurnState { position, stored_turn, stored_step, .. } = &mut self.state.turns;
        for ((counter, stored), key) in
            [(position.turn, stored_turn), (position.step, stored_step)].into_iter().zip(keys)
        {
            stored.number = stored.number.or(event.data.get(key).count());
            let is_start =
                event.kind == if *key == "turn" { EventKind::TurnStart } else { EventKind::StepStart };
            let is_own_fault = is_start || event.data.get(key).count() != stored.number;
            if event.splice.set_count(event.data, key, counter.number)
                && is_own_fault
                && !self.state.is_made_up
            {
                self.changes.mended(format_args!("corrected the number of a {key}"));
            }
        }
    }
}
