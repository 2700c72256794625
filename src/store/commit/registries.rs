//! Enters sessions in a registry of the agent: one file that lists all of its sessions.
//!
//! Such a file is rewritten whole, and its old bytes are kept for `undo`. Doing that for each session of a large
//! `move` or `import` would take time and space by the square of their number. So a run that is all or none collects
//! its sessions, and enters them together just before it ends.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::effects::{replace_side_file, temporary_for};
use super::locks::FolderLock;
use crate::agents::effects::{Registry, RegistryMember};
use crate::error::{Context, Result};
use crate::store::history::{History, HistoryFolder, HistorySection};
use crate::store::{Warning, files};

/// The sessions that have yet to be entered.
#[derive(Default)]
pub(in crate::store) struct Registrations {
    by_file: BTreeMap<PathBuf, Batch>,
    /// These files have their bytes from before the run that is being taken back, and so need no entry.
    restored: BTreeSet<PathBuf>,
}

struct Batch {
    registry: Registry,
    members: Vec<RegistryMember>,
    keeper: Option<Keeper>,
}

/// The history entry that keeps the old bytes of a registry.
pub(super) struct Keeper {
    pub folder: HistoryFolder,
    pub number: u64,
    /// This is where the change has put its file or folder. The history follows a move to there.
    pub now_at: PathBuf,
}

impl Registrations {
    pub(super) fn add(&mut self, registry: Registry, member: RegistryMember, keeper: Option<Keeper>) {
        let batch = self.by_file.entry(registry.path.clone());
        let batch = batch.or_insert_with(|| Batch { registry, members: Vec::new(), keeper: None });
        batch.members.push(member);
        batch.keeper = keeper;
    }

    pub(super) fn note_restore(&mut self, file: &Path, has_succeeded: bool) {
        _ = if has_succeeded { self.restored.insert(file.to_owned()) } else { self.restored.remove(file) };
    }

    /// Enters nothing, and clears away what a process may have left that was killed while it wrote a registry.
    pub(super) fn discard(self) {
        for file in self.by_file.keys().filter(|file| files::exists(&temporary_for(file))) {
            drop(FolderLock::take(files::parent(file)).map(|_lock| files::remove(&temporary_for(file))));
        }
    }

    /// Rewrites each registry once. The changes are stored by now, so a failure is only a warning.
    pub(super) fn enter(self, history: &History) -> Vec<Warning> {
        let batches = self.by_file.into_iter().filter(|(file, _)| !self.restored.contains(file));
        batches
            .filter_map(|(_, batch)| batch.enter(history).unwrap_or_else(|it| Some(Warning::LeftAlone(it))))
            .collect()
    }
}

impl Batch {
    fn enter(self, history: &History) -> Result<Option<Warning>> {
        let path = &self.registry.path;
        let rewrite = || (self.registry.rewrite)(path, &self.members);
        let unlocked = rewrite();
        if unlocked.bytes.is_none() {
            return Ok(unlocked.warning.map(Warning::Agent));
        }
        // Other processes change the same file, so the bytes are made again while the folder is locked.
        let _lock = FolderLock::take(files::parent(path))?;
        let rewritten = rewrite();
        if let Some(bytes) = &rewritten.bytes {
            let keep_in = self.keeper.map(|keeper| keeper.entry(history)).transpose()?;
            let keep_in = keep_in.as_ref().map(|(folder, number)| (folder, *number));
            replace_side_file(path, bytes, keep_in).doing("replace it", path)?;
        }
        Ok(rewritten.warning.map(Warning::Agent))
    }
}

impl Keeper {
    fn entry(self, history: &History) -> Result<(HistoryFolder, u64)> {
        let folder = match self.folder.0.exists() {
            true => self.folder,
            false => HistoryFolder(history.mirror(HistorySection::History, &self.now_at)?),
        };
        Ok((folder, self.number))
    }
}
