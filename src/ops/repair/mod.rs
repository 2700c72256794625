//! `check`'s problems in, a sound log out. Knows nothing of FUSE.
//!
//! Invariants:
//! - A file without an error is not touched, and one that cannot be made sound is not changed.
//! - No row or member that can be read is lost: what must give way goes into a carrier row. Only an
//!   exact copy of a row is dropped.
//! - Rows are spliced, never parsed and printed again, and the same log gives the same bytes.
//! - Every change goes through the store, as part of one run.

mod apply;
mod run;

use std::path::{Path, PathBuf};

use serde::Serialize;

pub use run::Repairer;

use crate::agents::notes::Note;
use crate::agents::repair::Choice;
use crate::store::save::Change;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Sound,
    Repaired,
    /// It still has an error.
    Left,
    /// A harness has the session open.
    Busy,
}

/// What became of one file, or would in a dry run.
pub struct Outcome {
    pub path: PathBuf,
    pub verdict: Verdict,
    pub moved_to: Option<PathBuf>,
    pub is_quarantined: bool,
    pub notes: Vec<Note>,
    pub warnings: Vec<String>,
    /// Why it is left or busy.
    pub reason: Option<String>,
    pub choices: Vec<Choice>,
}

impl Outcome {
    fn new(path: &Path, verdict: Verdict) -> Self {
        let (moved_to, is_quarantined, notes, warnings, reason, choices) = Default::default();
        Self { path: path.to_owned(), verdict, moved_to, is_quarantined, notes, warnings, reason, choices }
    }
}

pub trait Listener {
    /// In a dry run, a row that would change in the log that would go from one path to the other.
    fn change(&mut self, from: &Path, to: &Path, change: &Change);

    /// Comes after the file's changes.
    fn outcome(&mut self, outcome: &Outcome);
}
