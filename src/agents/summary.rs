//! What the rules learn of a log, besides its problems.

use std::path::PathBuf;

use super::{Problem, Suspension};
use crate::rows::json::Scanner;

/// A first row that has at least an id and a format.
#[derive(Clone, Debug, Default)]
pub struct SessionIdentity {
    pub id: String,
    pub format: u32,
    pub created_at: Option<u64>,
    /// The session that this one is a subagent of.
    pub delegated_by: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub header: Option<SessionIdentity>,
    pub title: Option<String>,
    /// The agent's name, if its logs have no formats and are judged for no release.
    pub unversioned: Option<&'static str>,
    /// Stored events; a packed row counts once per piece. In the generic dialect, rows.
    pub events: u64,
    /// Seqs that were jumped over, also where damage may account for them.
    pub skipped: u64,
    /// User, assistant and tool messages.
    pub messages: u64,
    /// The last seq of the last row that has one; if that seq jumps ahead, the one it should have.
    pub last_seq: Option<u64>,
    /// Ordered by rule, then by line. Those of one rule do not overlap.
    pub suspended: Vec<Suspension>,
    /// Members that a fault in another row may have made wrong, or kept from being judged. The `extent` of each says
    /// how far it is from what the other rows call for, so that a save can be kept from taking it further.
    pub discrepancies: Vec<Problem>,
    /// The subagents that this log lists as its own.
    pub children: Vec<Child>,
    /// How this log describes itself, if it is a subagent's.
    pub delegation: Option<Delegation>,
    /// The system prompts in the log, if the agent writes its own in their place when it resumes a session.
    pub system_prompts: SystemPrompts,
    /// Files and folders outside the log that the verdict depends on. They need not exist.
    pub consulted: Vec<PathBuf>,
}

/// What it takes to tell whether a save has edited a system prompt.
#[derive(Clone, Debug, Default)]
pub struct SystemPrompts {
    /// The lines of the rows that hold one.
    pub lines: Vec<u64>,
    /// A hash of their texts, whatever the spelling.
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
    /// `time`, or `time0` of a packed row.
    pub time: Option<i64>,
}

pub fn row_head(row: &[u8]) -> RowHead {
    let mut scanner = Scanner::default();
    let Ok(document) = scanner.scan(row) else { return RowHead::default() };
    let [kind, time, time0] = document.root().pick(["type", "time", "time0"], |_| {});
    RowHead { kind: kind.string(), time: time.integer().or(time0.integer()) }
}
