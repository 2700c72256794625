//! Defines what the rules learn about a log besides its problems.

use std::path::PathBuf;

use super::failed_turn::FailedTurn;
use super::{Problem, Suspension};
use crate::rows::json::Scanner;

/// What a log's header says about its session. It exists only if the header has at least an id and a format.
#[derive(Clone, Debug, Default)]
pub struct SessionIdentity {
    pub id: String,
    pub format: u32,
    pub created_at: Option<u64>,
    /// If this session is a subagent, this is the id of its parent.
    pub delegated_by: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub header: Option<SessionIdentity>,
    pub title: Option<String>,
    /// This is the agent's name if its logs have no format numbers and are not judged for any particular release.
    pub unversioned: Option<&'static str>,
    /// This counts the stored events, and a packed row counts once for each piece. For a generic log it counts the
    /// rows.
    pub events: u64,
    /// This is the estimated size of the next request, if the rules work that out.
    pub context_tokens: Option<u64>,
    /// This counts the seqs that were jumped over, even where damage may account for them.
    pub skipped: u64,
    /// This counts the user, assistant and tool messages.
    pub messages: u64,
    /// This is the last seq of the last row that has one. If that seq jumps ahead, it is the one that the row
    /// should have.
    pub last_seq: Option<u64>,
    /// These are ordered by rule and then by line. Those of one rule do not overlap.
    pub suspended: Vec<Suspension>,
    /// These are members that a fault in another row may have made wrong, or kept from being judged. The `extent`
    /// of each says how far it is from what the other rows call for, so that a save can be kept from taking it
    /// further.
    pub discrepancies: Vec<Problem>,
    /// These are the subagents that this log lists as its own.
    pub children: Vec<Child>,
    /// If this is a subagent's log, this is how it describes itself.
    pub delegation: Option<Delegation>,
    /// These are the system prompts in the log, if the agent replaces them with its own when it resumes a session.
    pub system_prompts: SystemPrompts,
    /// This is true if `flatten` has retold a turn, whose words are then in the log twice.
    pub has_retold_turns: bool,
    /// This counts the turns that have ended, in whatever way.
    pub ended_turns: u64,
    /// This is set if the last turn failed, unless an error in the log accounts for that.
    pub failed_turn: Option<FailedTurn>,
    /// The verdict depends on these files and folders outside the log. They need not exist.
    pub consulted: Vec<PathBuf>,
}

/// What it takes to tell whether a save has edited a system prompt.
#[derive(Clone, Debug, Default)]
pub struct SystemPrompts {
    /// These are the lines of the rows that hold a system prompt.
    pub lines: Vec<u64>,
    /// This is a hash of their texts, which does not depend on how the JSON is spelled.
    pub fingerprint: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delegation {
    pub mode: String,
    pub label: Option<String>,
}

/// A `subagent/catalog` row.
#[derive(Clone, Debug)]
pub struct Child {
    pub line: u64,
    pub seq: u64,
    pub id: String,
    pub created_at: u64,
    pub delegation: Delegation,
}

/// What a save needs from a single row. Every field is `None` if the row lacks it or is not JSON.
#[derive(Clone, Debug, Default)]
pub struct RowHead {
    pub kind: Option<String>,
    /// This is the row's `time`, or the `time0` of a packed row.
    pub time: Option<i64>,
}

pub fn row_head(row: &[u8]) -> RowHead {
    let mut scanner = Scanner::default();
    let Ok(document) = scanner.scan(row) else { return RowHead::default() };
    let [kind, time, time0] = document.root().pick(["type", "time", "time0"], |_| {});
    RowHead { kind: kind.string(), time: time.integer().or(time0.integer()) }
}
