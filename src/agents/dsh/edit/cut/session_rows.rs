//! Decides what happens to rows that lie in a turn without belonging to it. They either describe the whole session,
//! or answer a row of another turn.

use rustc_hash::FxHashMap;

use crate::agents::dsh::model::Event;
use crate::agents::dsh::model::EventKind;
use crate::rows::splice::Splice;

/// These rows record the user's choices, and are always kept. Dropping a turn must not undo a stricter sandbox.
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

/// Each of these rows builds on the one before it, so they can be dropped only from the end of the log.
const CHAINS: [&str; 6] = [
    "goal/change",
    "schedule/change",
    "team/member",
    "team/task",
    "team/message/queued",
    "team/message/delivered",
];

/// These series of rows are kept or dropped as a whole. Each entry has the type that begins a series, the member that
/// identifies it, and the types that follow, of which the last ends the series.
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

/// Where a row lies, relative to the turns that are dropped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CutZone {
    Kept,
    /// The row is in a dropped turn, and a later turn is kept.
    Gap,
    /// The row comes after the last turn that is kept.
    Tail,
}

/// The state that decides which of these rows are kept.
#[derive(Default)]
pub struct SessionRows {
    /// This records whether the first row of each open series is kept. The key is the index in [`SERIES`] and the
    /// fingerprint of the id.
    series: FxHashMap<(usize, u64), bool>,
    /// DSH numbers the rounds of a goal without gaps, so later rounds are lowered by this many.
    rounds_dropped: u64,
}

impl SessionRows {
    /// Returns whether to keep a row for which the cutter has no rule of its own.
    pub fn keeps(&mut self, event: &Event<'_>, zone: CutZone) -> bool {
        let name = event.type_name;
        for (index, (first, key, later)) in SERIES.into_iter().enumerate() {
            let id = || (index, event.data.get(key).fingerprint());
            if name.is(first) {
                self.series.insert(id(), zone == CutZone::Kept);
            } else if let Some(at) = later.iter().position(|later| name.is(later)) {
                let is_end = at + 1 == later.len();
                let stays = if is_end { self.series.remove(&id()) } else { self.series.get(&id()).copied() };
                return stays.unwrap_or(zone == CutZone::Kept);
            }
        }
        let is_among = |names: &[&str]| names.iter().any(|known| name.is(known));
        zone == CutZone::Kept || is_among(&SETTINGS) || zone == CutZone::Gap && is_among(&CHAINS)
    }

    /// Counts the dropped rounds of a goal, and renumbers the later ones.
    pub fn count_rounds<'a>(&mut self, splice: &mut Splice<'a>, event: &Event<'a>, zone: CutZone) {
        let (holder, key) = match event.kind {
            EventKind::UserMessage if event.message().get("source").get("kind").is("goal") => {
                (event.message().get("source"), "round")
            }
            EventKind::Other if event.type_name.is("goal/change") => (event.data, "roundsStarted"),
            _ => return,
        };
        match holder.get(key).count() {
            _ if holder.get("operation").is("create") => self.rounds_dropped = 0,
            Some(1..) if event.kind == EventKind::UserMessage && zone != CutZone::Kept => {
                self.rounds_dropped += 1
            }
            Some(rounds) => _ = splice.set_count(holder, key, rounds.saturating_sub(self.rounds_dropped)),
            None => {}
        }
    }
}
