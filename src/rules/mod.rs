//! Rows in, problems out. Knows nothing of files or zstd.
//!
//! - One pass: a [`Checker`] sees each row once and keeps only small facts about it.
//! - A problem is reported on the row at fault, though perhaps only when a later row or the end of
//!   the log proves it. So problems do not arrive in the order of their lines.
//! - One fault gives few problems. Where a fault leaves a rule unsure about other rows, the
//!   [`Summary`] has a [`Suspension`] for them.

mod checker;
mod dsh;
pub mod json;
mod layout;
mod problem;
mod quote;
mod report;
pub mod timeline;
mod vocabulary;

use std::ffi::OsString;

pub use checker::Checker;
pub use dsh::Kind;
pub use layout::{project_folder, session_folder, session_id};
pub use problem::{Flaw, Problem, Readers, Rule, Suspension};
pub use quote::excerpt;
pub use vocabulary::Release;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `--harness`
    pub target: Release,
    /// `--known-type`
    pub known_types: Vec<String>,
    /// `--rules json`
    pub json_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Dsh,
    Generic,
}

impl Dialect {
    /// The dialect of a log whose name does not tell, from its first row.
    pub fn of_first_row(row: &[u8]) -> Self {
        let is_header = json::Scanner::default().scan(row).is_ok_and(|document| {
            let row = document.root();
            row.get("type").is("session") && row.get("version").exists() && row.get("createdAt").exists()
        });
        if is_header { Self::Dsh } else { Self::Generic }
    }
}

/// What the rules may know about a log besides its rows.
#[derive(Clone, Debug)]
pub struct Subject {
    pub dialect: Dialect,
    pub compressed: bool,
    /// Set only within a store, where path rules apply.
    pub place: Option<Place>,
}

/// `<project>/<folder>/session[.v<generation>].jsonl`
#[derive(Clone, Debug)]
pub struct Place {
    pub project: OsString,
    pub folder: OsString,
    pub generation: u32,
}

/// A first row that has at least an id and a format.
#[derive(Clone, Debug, Default)]
pub struct Header {
    pub id: String,
    pub format: u32,
    pub created_at: Option<u64>,
    /// The session that this one is a subagent of.
    pub delegated_by: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub header: Option<Header>,
    pub title: Option<String>,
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
    /// The subagents that this log lists as its own.
    pub children: Vec<Child>,
    /// How this log describes itself, if it is a subagent's.
    pub delegation: Option<Delegation>,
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
pub struct Glance {
    pub kind: Option<String>,
    /// `time`, or `time0` of a packed row.
    pub time: Option<i64>,
}

pub fn glance(row: &[u8]) -> Glance {
    let mut scanner = json::Scanner::default();
    let Ok(document) = scanner.scan(row) else { return Glance::default() };
    let [kind, time, time0] = document.root().pick(["type", "time", "time0"], |_| {});
    Glance { kind: kind.string(), time: time.integer().or(time0.integer()) }
}
