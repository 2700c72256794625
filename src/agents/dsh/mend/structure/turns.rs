//! Opens and closes turns and steps where rows need it, and numbers them from 1.

use super::{Event, Fits, Replay};
use crate::agents::dsh::rules::Kind;
use crate::agents::dsh::rules::formats::SYSTEM_MESSAGES;

#[derive(Clone, Copy, Default)]
struct Span {
    /// Of the open one, or else of the last.
    number: u64,
    is_open: bool,
    /// The number that its rows state. `None` while none has, as when its start was made up.
    stated: Option<u64>,
    /// Its start was made up, and it has had no reply: the real start may only be late.
    is_provisional: bool,
}

#[derive(Default)]
pub struct Turns {
    turn: Span,
    step: Span,
    has_had_step: bool,
    has_reply: bool,
    /// The fingerprint of the system prompt of the last request.
    prompt: Option<u64>,
}

impl Turns {
    pub fn turn(&self) -> Option<u64> {
        self.turn.is_open.then_some(self.turn.number)
    }

    pub fn position(&self) -> [u64; 2] {
        [self.turn.number, self.step.number]
    }

    pub fn has_reply(&self) -> bool {
        self.has_reply
    }

    pub fn note_reply(&mut self) {
        (self.has_reply, self.turn.is_provisional, self.step.is_provisional) = (true, false, false);
    }
}

impl Span {
    fn open(&mut self, event: &Event<'_>, key: &str) {
        let stated = event.data.get(key).count();
        *self = Self { number: self.number + 1, is_open: true, stated, is_provisional: event.is_made_up };
    }

    /// Takes a late start for the one that was made up.
    fn absorbs_start(&mut self) -> bool {
        self.is_open && std::mem::take(&mut self.is_provisional)
    }
}

impl Replay<'_, '_> {
    pub(super) fn start_turn(&mut self, event: &mut Event<'_>) -> Fits {
        if self.state.turns.turn.absorbs_start() {
            return None;
        }
        self.close_turn();
        self.abort_compaction();
        self.state.turns.turn.open(event, "turn");
        self.state.turns.step = Span::default();
        self.number(event, &["turn"]);
        Some(())
    }

    pub(super) fn end_turn(&mut self, event: &mut Event<'_>) -> Fits {
        self.state.turns.turn()?;
        self.close_step();
        self.abort_compaction();
        self.number(event, &["turn"]);
        (self.state.turns.turn.is_open, self.state.has_gap) = (false, false);
        self.state.attempt = Default::default();
        Some(())
    }

    pub(super) fn start_step(&mut self, event: &mut Event<'_>) -> Fits {
        if self.state.turns.step.absorbs_start() {
            return None;
        }
        self.leave_other_turn(event);
        self.ensure_turn();
        self.close_step();
        let turns = &mut self.state.turns;
        turns.step.open(event, "step");
        (turns.has_had_step, turns.has_reply) = (true, false);
        self.number(event, &["turn", "step"]);
        Some(())
    }

    pub(super) fn end_step(&mut self, event: &mut Event<'_>) -> Fits {
        self.state.turns.step.is_open.then_some(())?;
        self.recover_reply();
        self.answer_calls();
        self.number(event, &["turn", "step"]);
        self.state.turns.step.is_open = false;
        self.state.attempt = Default::default();
        Some(())
    }

    pub(super) fn ensure_turn(&mut self) {
        if !self.state.turns.turn.is_open {
            self.make_up("turn/start", b"{}", "");
        }
    }

    pub(super) fn ensure_step(&mut self) {
        if !self.state.turns.step.is_open {
            self.ensure_turn();
            self.make_up("step/start", b"{}", "");
        }
    }

    /// For a row that names its turn and step.
    pub(super) fn enter_step(&mut self, event: &mut Event<'_>) {
        self.ensure_step();
        self.number(event, &["turn", "step"]);
    }

    /// For a row of a reply, which starts another step if this one has had its own.
    pub(super) fn enter_reply(&mut self, event: &mut Event<'_>) {
        let Turns { turn, step, has_reply, .. } = self.state.turns;
        let is_elsewhere =
            ["turn", "step"].map(|key| event.data.get(key).count()) != [turn.stated, step.stated];
        if has_reply && !event.is_made_up && (is_elsewhere || self.state.tools.is_waiting()) {
            self.leave_other_turn(event);
            self.close_step();
        }
        self.enter_step(event);
    }

    pub(super) fn request_header(&mut self, event: &Event<'_>) {
        let system = event.data.get("header").get("system");
        let prompt = system.is_name().then(|| system.fingerprint());
        // The upgrade turns a new prompt into a system message, which needs a step.
        if std::mem::replace(&mut self.state.turns.prompt, prompt) != prompt {
            self.ensure_step()
        } else {
            self.ensure_turn()
        }
    }

    /// Before format 3, the upgrade needs a step for the system prompt ahead of the first message.
    pub(super) fn ensure_first_step(&mut self) {
        if !SYSTEM_MESSAGES.is_in(self.header.format) && !self.state.turns.has_had_step {
            self.ensure_step();
        }
    }

    pub(super) fn retry(&mut self, event: &mut Event<'_>) {
        self.state.attempt = Default::default();
        if self.state.turns.turn.is_open {
            self.number(event, &["turn", "step"]);
        }
    }

    /// A hook's row keeps naming its turn when that gets another number.
    pub(super) fn follow_turn(&mut self, event: &mut Event<'_>) {
        let is_hook = event.row.get("type").escaped().is_some_and(|name| name.starts_with(b"hook/"));
        let turn = self.state.turns.turn;
        if is_hook && turn.stated.is_some() && event.data.get("turn").count() == turn.stated {
            event.splice.set_count(event.data, "turn", turn.number);
        }
    }

    /// Closes the turn if this row is in the first step of another, whose start is lost.
    fn leave_other_turn(&mut self, event: &Event<'_>) {
        let Turns { turn, step, .. } = self.state.turns;
        let [stated_turn, stated_step] = ["turn", "step"].map(|key| event.data.get(key).count());
        if step.number > 0
            && stated_step == Some(1)
            && turn.stated.zip(stated_turn).is_some_and(|(own, stated)| own != stated)
        {
            self.close_turn();
        }
    }

    fn close_turn(&mut self) {
        if self.state.turns.turn.is_open {
            self.make_up("turn/end", br#"{"reason":{"kind":"interrupted"}}"#, "");
        }
    }

    pub(super) fn close_step(&mut self) {
        if self.state.turns.step.is_open {
            self.make_up("step/end", b"{}", "");
        }
    }

    fn number(&mut self, event: &mut Event<'_>, keys: &[&'static str]) {
        let Turns { turn, step, .. } = &mut self.state.turns;
        for (span, key) in [turn, step].into_iter().zip(keys) {
            span.stated = span.stated.or(event.data.get(key).count());
            let is_start = event.kind == if *key == "turn" { Kind::TurnStart } else { Kind::StepStart };
            let is_own_fault = is_start || event.data.get(key).count() != span.stated;
            if event.splice.set_count(event.data, key, span.number) && is_own_fault && !event.is_made_up {
                self.changes.mended(format_args!("corrected the number of a {key}"));
            }
        }
    }
}
