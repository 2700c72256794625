//! Tracks the logs from before an upgrade, which still hold the turns that are dropped from the current log.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::agents::dsh::layout::{self, DshName};
use crate::agents::dsh::unread::{MessageHistory, MessageMarker};
use crate::agents::{Host, Version};
use crate::command_line::CommandLine;
use crate::printable;

/// The older generations that lie beside a log.
pub struct OlderGenerations(Vec<Generation>);

struct Generation {
    path: PathBuf,
    history: MessageHistory,
    reader: MessageMarker,
    /// `before` and `after` count the messages that the log shares with this generation, before and after the drop.
    before: usize,
    after: usize,
}

impl OlderGenerations {
    pub fn beside(host: &dyn Host, log: &Version) -> Self {
        let own = DshName::of(&log.path).map_or(0, |name| name.generation);
        let all = log.path.parent().into_iter().flat_map(layout::generations);
        let read = |(_, path): (_, PathBuf)| {
            // A generation that cannot be read is treated as empty.
            let history = host.open(&path).and_then(|older| MessageHistory::of(&older)).unwrap_or_default();
            let before = history.shared_with(log).unwrap_or(0);
            Generation { path, history, reader: MessageMarker::default(), before, after: 0 }
        };
        Self(all.filter(|(name, _)| name.generation < own).map(read).collect())
    }

    /// Takes a row that stays in the log.
    pub fn note_kept(&mut self, row: &[u8]) {
        for older in &mut self.0 {
            older.after = older.after.max(older.history.shown_by(&mut older.reader, row));
        }
    }

    /// Returns the times at which `session/end-seed` marks must be appended. Without them, the dropped turns would
    /// seem to have been written to the older generation after the upgrade.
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
                CommandLine::on("quarantine", path)
            )
        })
    }
}
