//! Describes how two versions of a log differ, for a person to read: by turn, row and member.
//!
//! The rows are paired as a save pairs them. One inserted or deleted row renumbers all later ones, so from there on
//! the rows in which only numbers differ are counted rather than shown.

pub mod last_run;
mod members;

use std::collections::BTreeSet;

#[cfg(any(test, fuzzing))]
pub use members::fuzz_members;
pub use members::{Difference, Differences};

use crate::agents::timeline::TurnBounds;
use crate::agents::{self, Version};
use crate::error::{Error, Result};
use crate::frames::Source;
use crate::store::save::{self, RowChange};

/// The names of at most this many renumbered members are kept.
const MOST_NAMED: usize = 8;

/// One row that differs.
pub struct RowDiff {
    /// The turn in the old version.
    pub turn: u64,
    /// The line in the new text, or for a deleted row in the old one.
    pub line: u64,
    /// The row's `type`.
    pub kind: Option<String>,
    pub edit: RowEdit,
}

pub enum RowEdit {
    /// These hold a printable quote of the row's start.
    Inserted(String),
    Deleted(String),
    Changed(Differences),
}

/// The rows that were counted rather than shown.
#[derive(Default)]
pub struct Renumbered {
    pub rows: u64,
    /// The paths of the numbers that differ in them.
    pub members: BTreeSet<String>,
}

/// Calls `each` for the rows in which `text` differs from the first `old_lines` lines of `old`.
pub fn compare(
    old: &Version,
    old_lines: u64,
    text: &mut dyn Source,
    mut each: impl FnMut(RowDiff),
) -> Result<Renumbered> {
    let mut bounds = TurnBounds::new(old.agent()?);
    old.each_line(|line| {
        bounds.line(line);
        Ok::<_, Error>(())
    })?;
    let (_, turns) = bounds.finish(old);

    let (mut renumbered, mut has_moved_rows) = (Renumbered::default(), false);
    save::diff(old, text, |RowChange { lines_before: (before_old, before_new), old, new }| {
        let (line, edit) = match (&old, &new) {
            (Some(old), Some(new)) => (before_new + 1, RowEdit::Changed(members::compare(old, new))),
            (None, Some(new)) => (before_new + 1, RowEdit::Inserted(members::quote_start(new))),
            (Some(old), None) if before_old < old_lines => {
                (before_old + 1, RowEdit::Deleted(members::quote_start(old)))
            }
            _ => return,
        };
        match &edit {
            RowEdit::Changed(found) if has_moved_rows && !found.is_beyond_numbers => {
                let room = MOST_NAMED.saturating_sub(renumbered.members.len());
                renumbered.members.extend(found.shown.iter().take(room).map(|each| each.member.to_string()));
                return renumbered.rows += 1;
            }
            RowEdit::Changed(_) => {}
            _ => has_moved_rows = true,
        }
        let turn = turns.partition_point(|turn| turn.start.line <= before_old + 1).saturating_sub(1) as u64;
        let kind = new.iter().chain(&old).find_map(|row| agents::row_head(row).kind);
        each(RowDiff { turn, line, kind, edit });
    })?;
    Ok(renumbered)
}
