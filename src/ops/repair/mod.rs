//! `check`'s problems in, a sound log out. Knows nothing of FUSE.
//!
//! Invariants:
//! - A file without an error is not touched, unless its warnings are to be mended. One that cannot be made
//!   to open is not changed.
//! - Apart from the fault, the model is sent what it was meant to get, and the notes tell of any difference.
//!   So what a newer release wrote stays, and no choice is made for the user.
//! - No row or member that can be read is lost: what must give way goes into a carrier row. Only an
//!   exact copy of a row is dropped.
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
    /// It still has an error.
    Left,
    /// A harness has the session open.
    Busy,
}

/// What became of one file, or would in a dry run.
pub struct RepairOutcome {
    pub path: PathBuf,
    pub session: SessionName,
    pub status: RepairStatus,
    /// As `check` would have said before, and would say now.
    pub state_before: check::Verdict,
    pub state: check::Verdict,
    /// The log of the session that was made of this file.
    pub created: Option<PathBuf>,
    pub moved_to: Option<PathBuf>,
    pub is_quarantined: bool,
    pub notes: Vec<Note>,
    pub warnings: Vec<String>,
    /// Why it is left or busy.
    pub reason: Option<String>,
    pub choices: Vec<Suggestion>,
    /// What only the user can settle.
    pub undecided: Vec<Problem>,
    /// It has warnings about its conversation that this run was not asked to deal with.
    pub has_skipped_warnings: bool,
}

/// What people know a file by.
#[derive(Clone, Default)]
pub struct SessionName {
    pub id: Option<String>,
    pub title: Option<String>,
}

impl RepairOutcome {
    /// Whether it is stuck only for a folder or an attachment that this machine lacks.
    fn is_stuck_from_outside(&self) -> bool {
        let mut causes = self.undecided.iter().filter(|problem| problem.stops_next_turn).peekable();
        causes.peek().is_some() && causes.all(|problem| problem.is_outside_log)
    }

    /// Where the file is now, unless in the quarantine.
    pub fn now_at(&self) -> &Path {
        self.moved_to.as_deref().filter(|_| !self.is_quarantined).unwrap_or(&self.path)
    }
}

pub trait Listener {
    /// In a dry run, a row that would change in the log that would go from one path to the other.
    fn change(&mut self, from: &Path, to: &Path, change: &RowChange);

    /// Comes after the file's changes.
    fn outcome(&mut self, outcome: &RepairOutcome);
}
