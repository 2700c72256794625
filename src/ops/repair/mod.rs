//! Repairs logs. It gives the problems that `check` finds to the log's agent, and carries out the plan that the
//! agent makes.
//!
//! Invariants:
//! - A file without an error or a frozen goal is not touched, unless the user asked for its warnings to be
//!   repaired. A file that cannot be made to open is not changed.
//! - Apart from the fault, the model is sent what it was meant to get, and the notes describe any difference. So
//!   what a newer release wrote stays, and no choice is made for the user.
//! - No readable row or member is lost. What must be removed is kept inside a row that the agent ignores, called a
//!   carrier row. Only an exact copy of a row is dropped.
//! - Rows are spliced, never parsed and printed again, and the same log gives the same bytes.
//! - Every change goes through the store, as part of one run.

mod apply;
mod findings;
mod run;

use std::path::{Path, PathBuf};

use serde::Serialize;

pub use run::Repairer;

use crate::agents::Problem;
use crate::agents::notes::Note;
use crate::command_line::Suggestion;
use crate::ops::check;
use crate::store::save::RowChange;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RepairStatus {
    Sound,
    Repaired,
    /// The file still has an error.
    Left,
    /// An agent has the session open.
    Busy,
}

/// What became of one file, or would in a dry run.
pub struct RepairOutcome {
    pub path: PathBuf,
    pub session: SessionName,
    pub status: RepairStatus,
    /// These are the verdicts that `check` would have given before the repair, and would give now.
    pub state_before: check::Verdict,
    pub state: check::Verdict,
    /// If a new session was made from this file, this is its log.
    pub created: Option<PathBuf>,
    pub moved_to: Option<PathBuf>,
    pub is_quarantined: bool,
    pub notes: Vec<Note>,
    pub warnings: Vec<String>,
    /// This says why the file was left or is busy.
    pub reason: Option<String>,
    pub choices: Vec<Suggestion>,
    /// These are the problems that only the user can settle.
    pub undecided: Vec<Problem>,
    /// This is true if the conversation has warnings that this run was not asked to repair.
    pub has_skipped_warnings: bool,
}

/// The id and title by which people know a session.
#[derive(Clone, Default)]
pub struct SessionName {
    pub id: Option<String>,
    pub title: Option<String>,
}

impl RepairOutcome {
    /// Returns whether the session is stuck only because this machine lacks a folder or an attachment.
    fn is_stuck_from_outside(&self) -> bool {
        let mut causes = self.undecided.iter().filter(|problem| problem.stops_next_turn).peekable();
        causes.peek().is_some() && causes.all(|problem| problem.is_outside_log)
    }

    /// Returns the file's path after the repair. For a quarantined file, it returns the original path.
    pub fn now_at(&self) -> &Path {
        self.moved_to.as_deref().filter(|_| !self.is_quarantined).unwrap_or(&self.path)
    }
}

pub trait Listener {
    /// Is called in a dry run for each row that would change. The log would move from `from` to `to`.
    fn change(&mut self, from: &Path, to: &Path, change: &RowChange);

    /// Is called once for each file, after its changes.
    fn outcome(&mut self, outcome: &RepairOutcome);
}
