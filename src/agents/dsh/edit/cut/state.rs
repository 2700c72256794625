//! Rows that lie in a turn but are about the session, or that answer a row of another turn.

use rustc_hash::FxHashMap;

use crate::agents::dsh::model::Event;
use crate::agents::dsh::model::EventKind;
use crate::rows::splice::Splice;

/// What the user has chosen outlasts any turn: a dropped one must not take a stricter sandbox with it.
const SETTINGS: [&str; 9] = [
    "permission/preset",
    "sandbox/mode",
    "approval/policy",
    "plan/mode",
    "agent-preset/selected",
    "model/selection",
    "working-directory/change",
    "subagent/descriptor",
    "subagent/model-selection-policy",
];

/// Each builds on the one before it, so they can go only at the end.
const CHAINS: [&str; 6] = [
    "goal/change",
    "schedule/change",
    "team/member",
    "team/task",
    "team/message/queued",
    "team/message/delivered",
];

/// The row that begins something, the member that names it, and the rows that follow, with its end last.
const SERIES: [(&str, &str, &[&str]); 4] = [
    ("command/run", "commandId", &["command/done"]),
    ("job/registered", "jobId", &["job/settled"]),
    ("approval/asked", "id", &["approval/decided"]),
    (
        "tool-workflow/run-start",
        "runId",
        &["tool-workflow/agent-start", "tool-workflow/agent-end", "tool-workflow/run-end"],
    ),
];

/// Where a row lies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Zone {
    Kept,
    /// In a turn that goes, with a kept one after it.
    Gap,
    /// After the last turn that is kept.
    Tail,
}

#[derive(Default)]
pub struct State {
    /// By kind of series and fingerprint of its name: whether its first row stays.
    series: FxHashMap<(usize, u64), bool>,
    /// DSH counts the rounds of a goal without gaps.
    rounds_dropped: u64,
}

impl State {
    /// For a row that has no rule of its own.
    pub fn keeps(&mut self, event: &Event<'_>, zone: Zone) -> bool {
        let name = event.type_name;
        for (index, (first, key, later)) in SERIES.into_iter().enumerate() {
            let id = || (index, event.data.get(key).fingerprint());
            if name.is(first) {
                self.series.insert(id(), zone == Zone::Kept);
            } else if let Some(at) = later.iter().position(|later| name.is(later)) {
                let is_end = at + 1 == later.len();
                let stays = if is_end { self.series.remove(&id()) } else { self.series.get(&id()).copied() };
                return stays.unwrap_or(zone == Zone::Kept);
            }
        }
        let is_among = |names: &[&str]| names.iter().any(|known| name.is(known));
        zone == Zone::Kept || is_among(&SETTINGS) || zone == Zone::Gap && is_among(&CHAINS)
    }

    pub fn count_rounds<'a>(&mut self, splice: &mut Splice<'a>, event: &Event<'a>, zone: Zone) {
        let (holder, key) = match event.kind {
            EventKind::UserMessage if event.message().get("source").get("kind").is("goal") => {
                (event.message().get("source"), "round")
            }
            EventKind::Other if event.type_name.is("goal/change") => (event.data, "roundsStarted"),
            _ => return,
        };
        match holder.get(key).count() {
            _ if holder.get("operation").is("create") => self.rounds_dropped = 0,
            Some(1..) if event.kind == EventKind::UserMessage && zone != Zone::Kept => {
                self.rounds_dropped += 1
            }
            Some(rounds) => _ = splice.set_count(holder, key, rounds.saturating_sub(self.rounds_dropped)),
            None => {}
        }
    }
}
