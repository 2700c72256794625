//! Groups the receipts of a run into the steps in which they are taken back.

use std::path::Path;

use super::HistoryEntry;

/// One change, or the move of a folder with the rewrites of the logs in it. A move and its rewrites are taken back
/// together, because a log's header must agree with its place at every moment.
pub struct Step<'a> {
    /// The entries are ordered newest first.
    pub entries: &'a [&'a HistoryEntry],
}

impl<'a> Step<'a> {
    pub fn all(newest_first: &'a [&'a HistoryEntry]) -> Vec<Self> {
        let (mut steps, mut rest) = (Vec::new(), newest_first);
        while !rest.is_empty() {
            let (entries, older) = rest.split_at(length_of_first(rest));
            steps.push(Self { entries });
            rest = older;
        }
        steps
    }

    /// Returns the step's move and its destination, if it has one.
    pub fn moved(&self) -> Option<(&'a HistoryEntry, &'a Path)> {
        self.entries.iter().find_map(|entry| Some((*entry, &*entry.receipt.moved_to.as_ref()?.0)))
    }

    /// Returns the step's changes other than the move.
    pub fn rewritten(&self) -> impl Iterator<Item = &'a HistoryEntry> + use<'a> {
        self.entries.iter().copied().filter(|entry| entry.receipt.moved_to.is_none())
    }
}

/// Returns how many entries make up the first step. A move is recorded before the rewrites of its logs, and the
/// undo of a move is recorded after them.
fn length_of_first(newest_first: &[&HistoryEntry]) -> usize {
    let first = &newest_first[0].receipt;
    if first.moved_to.is_some() {
        return 1 + if first.undoes.is_some() { rewrites_in(&first.path.0, &newest_first[1..]) } else { 0 };
    }
    let Some(folder) = first.path.0.parent() else { return 1 };
    let rewrites = rewrites_in(folder, newest_first);
    let moved_to = newest_first.get(rewrites).and_then(|entry| entry.receipt.moved_to.as_ref());
    if moved_to.is_some_and(|to| to.0 == folder) { rewrites + 1 } else { 1 }
}

/// Counts the leading `entries` that each replaced a different file in `folder`.
fn rewrites_in(folder: &Path, entries: &[&HistoryEntry]) -> usize {
    let is_rewrite = |(index, entry): &(usize, &&HistoryEntry)| {
        let receipt = &entry.receipt;
        receipt.sha256_before.is_some()
            && receipt.sha256_after.is_some()
            && receipt.path.0.parent() == Some(folder)
            && entries[..*index].iter().all(|newer| newer.receipt.path != receipt.path)
    };
    entries.iter().enumerate().take_while(is_rewrite).count()
}
