//! The generations from before an upgrade, which keep the turns that are dropped from the log.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::agents::dsh::edit::rows::command;
use crate::agents::dsh::layout::{self, DshName};
use crate::agents::dsh::unread::{History, Reader};
use crate::agents::{Host, Version};
use crate::printable;

pub struct Older(Vec<Generation>);

struct Generation {
    path: PathBuf,
    history: History,
    reader: Reader,
    /// How many of its messages the log shares, without the drop and with it.
    before: usize,
    after: usize,
}

impl Older {
    pub fn beside(host: &dyn Host, log: &Version) -> Self {
        let own = DshName::of(&log.path).map_or(0, |name| name.generation);
        let all = log.path.parent().into_iter().flat_map(layout::generations);
        let read = |(_, path): (_, PathBuf)| {
            // One that cannot be read says nothing of the log.
            let history = host.open(&path).and_then(|older| History::of(&older)).unwrap_or_default();
            let before = history.shared_with(log).unwrap_or(0);
            Generation { path, history, reader: Reader::default(), before, after: 0 }
        };
        Self(all.filter(|(name, _)| name.generation < own).map(read).collect())
    }

    pub fn note_kept(&mut self, row: &[u8]) {
        for older in &mut self.0 {
            older.after = older.after.max(older.history.shown_by(&mut older.reader, row));
        }
    }

    /// The times of the marks without which dropped turns would seem to be written after the upgrade.
    pub fn marks(&self) -> BTreeSet<i64> {
        let cut = self.0.iter().filter(|older| older.after < older.before);
        cut.filter_map(|older| older.history.time_at(older.before)?.try_into().ok()).collect()
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|Generation { path, .. }| {
            format!(
                "{} still holds the words of every turn from before an upgrade, dropped or not; DSH does not read it, \
                 and `{}` takes it away",
                printable::path(path),
                command("quarantine", path, "")
            )
        })
    }
}
