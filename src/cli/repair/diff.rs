//! Prints what a dry run would change in one log: as a patch in a pipe, and for reading on a terminal.

use std::path::Path;

use crate::cli::output::print_stdout;
use crate::printable::{self, PatchRow, count};
use crate::rows::quote::excerpt;
use crate::store::save::RowChange;

/// A terminal shows this many bytes of a row before its first difference, and this many from there on.
const SHOWN_BEFORE: usize = 60;
const SHOWN_AFTER: usize = 140;
/// A summary shows this many changes.
const SHOWN_CHANGES: u64 = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DiffDetail {
    WholeRows,
    /// Only the part of each row that differs is shown.
    Excerpts,
    /// Only the first few excerpts that are not mere renumbering are shown, and the rest are counted.
    Summary,
}

pub struct Diff {
    detail: DiffDetail,
    has_heading: bool,
    edited: u64,
    renumbered: u64,
}

impl Diff {
    pub fn new(detail: DiffDetail) -> Self {
        Self { detail, has_heading: false, edited: 0, renumbered: 0 }
    }

    pub fn change(&mut self, from: &Path, to: &Path, change: &RowChange) {
        if !std::mem::replace(&mut self.has_heading, true) {
            print_stdout(format_args!("--- {}\n+++ {}", printable::path(from), printable::path(to)));
        }
        if self.detail == DiffDetail::Summary {
            if change
                .old
                .as_ref()
                .zip(change.new.as_ref())
                .is_some_and(|(old, new)| differ_in_numbers(old, new))
            {
                return self.renumbered += 1;
            }
            self.edited += 1;
            if self.edited > SHOWN_CHANGES {
                return;
            }
        }
        let RowChange { lines_before, old, new } = change;
        let range = |before: u64, row: &Option<_>| {
            if row.is_some() { (before + 1).to_string() } else { format!("{before},0") }
        };
        print_stdout(format_args!("@@ -{} +{} @@", range(lines_before.0, old), range(lines_before.1, new)));
        let shared =
            old.iter().flatten().zip(new.iter().flatten()).take_while(|(old, new)| old == new).count();
        let shown = |row: &[u8]| match self.detail {
            DiffDetail::WholeRows => PatchRow(row).to_string(),
            DiffDetail::Excerpts | DiffDetail::Summary => {
                excerpt(row, shared.saturating_sub(SHOWN_BEFORE)..shared + SHOWN_AFTER)
            }
        };
        for (sign, row) in [('-', old), ('+', new)] {
            row.iter().for_each(|row| print_stdout(format_args!("{sign}{}", shown(row))));
        }
    }

    /// Ends the current log's diff.
    pub fn finish(&mut self) {
        let Self { edited, renumbered, .. } = std::mem::replace(self, Self::new(self.detail));
        let omitted = [(edited.saturating_sub(SHOWN_CHANGES), "more change"), (renumbered, "renumbered row")];
        let omitted: Vec<_> =
            omitted.iter().filter(|(rows, _)| *rows > 0).map(|&(rows, noun)| count(rows, noun)).collect();
        if !omitted.is_empty() {
            print_stdout(format_args!("Not shown without --all: {}", omitted.join(" and ")));
        }
    }
}

/// Returns whether the two rows are equal apart from their digits.
fn differ_in_numbers(old: &[u8], new: &[u8]) -> bool {
    let is_text = |byte: &&u8| !byte.is_ascii_digit();
    old.iter().filter(is_text).eq(new.iter().filter(is_text))
}
