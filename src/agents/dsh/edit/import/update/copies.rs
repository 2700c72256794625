//! Finds what the root has of each conversation, and what it has had.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::lineage::Lineage;
use crate::agents::dsh::layout::{self, DshName};
use crate::agents::dsh::names::session_id;
use crate::agents::import::{LocalChange, LocalChangeKind};
use crate::sys;

/// A session in the root or in the quarantine, with all that the user has done to it.
#[derive(Default)]
pub struct LocalSession {
    /// This is the newest log. It is `None` if the session has left the root.
    pub log: Option<PathBuf>,
    pub is_edited: bool,
    /// These are earlier versions and quarantined logs, which may have turns that were removed.
    pub former_logs: Vec<PathBuf>,
    /// This is the time of the last `drop` or `quarantine` of which no version is kept any more.
    pub removed_unkept_at: Option<i64>,
    was_quarantined: bool,
}

impl LocalSession {
    pub fn is_quarantined(&self) -> bool {
        self.was_quarantined && self.log.is_none()
    }

    fn note_removal(&mut self, kept: Vec<PathBuf>, time: i64) {
        if kept.is_empty() {
            self.removed_unkept_at = self.removed_unkept_at.max(Some(time));
        }
        self.former_logs.extend(kept);
    }
}

/// The sessions of a root, by their lineage and their id.
#[derive(Default)]
pub struct LocalSessions {
    by_lineage: BTreeMap<Lineage, BTreeMap<String, LocalSession>>,
    /// These project folders were quarantined at these times and then pruned, so their sessions' ids are unknown.
    pruned_projects: Vec<(PathBuf, i64)>,
}

impl LocalSessions {
    pub fn new<'a>(root: &Path, logs: impl Iterator<Item = &'a Path>, changes: &[LocalChange]) -> Self {
        let mut all = Self::default();
        for log in logs {
            if let Some(session) = log.parent().and_then(|folder| all.in_folder(folder)) {
                session.log = Some(log.to_owned());
            }
        }
        for change in changes {
            if change.kind == LocalChangeKind::Quarantine {
                all.note_quarantine(root, change);
            } else if let Some(session) = change.path.parent().and_then(|folder| all.in_folder(folder)) {
                session.is_edited = true;
                match change.kind {
                    LocalChangeKind::Drop => {
                        session.note_removal(Vec::from_iter(change.kept.clone()), change.time)
                    }
                    _ => session.former_logs.extend(change.kept.clone()),
                }
            }
        }
        all
    }

    pub fn of(&self, lineage: Lineage) -> impl Iterator<Item = (&String, &LocalSession)> {
        self.by_lineage.get(&lineage).into_iter().flatten()
    }

    pub fn get(&self, id: &str) -> Option<&LocalSession> {
        self.by_lineage.get(&Lineage::of(id))?.get(id)
    }

    /// Returns whether a session with this folder and this time of creation went with a project that was pruned.
    pub fn was_in_pruned_project(&self, folder: &Path, created_at: Option<i64>) -> bool {
        self.pruned_projects
            .iter()
            .any(|(project, time)| folder.starts_with(project) && created_at <= Some(*time))
    }

    fn in_folder(&mut self, folder: &Path) -> Option<&mut LocalSession> {
        let id = session_id(folder.file_name()?.to_str()?)?;
        Some(self.by_lineage.entry(Lineage::of(&id)).or_default().entry(id).or_default())
    }

    fn note_quarantine(&mut self, root: &Path, LocalChange { path, kept, time, .. }: &LocalChange) {
        let logs_in = |folder: &Path| Vec::from_iter(layout::newest_log(folder));
        let depth = path.strip_prefix(root).map_or(0, |inner| inner.iter().count());
        let sessions = match (depth, kept, path.parent()) {
            (1, Some(project), _) => {
                sys::folders_in(project).map(|folder| (logs_in(&folder), folder)).collect()
            }
            (1, None, _) => return self.pruned_projects.push((path.clone(), *time)),
            (2, kept, _) => vec![(kept.as_deref().map(logs_in).unwrap_or_default(), path.clone())],
            (3, kept, Some(folder)) if DshName::of(path).is_some() => {
                vec![(Vec::from_iter(kept.clone()), folder.to_owned())]
            }
            _ => return,
        };
        for (logs, folder) in sessions {
            // A stray copy of a session that is still in the root took no turn away from it.
            if let Some(session) = self.in_folder(&folder).filter(|it| it.log.is_none() || !logs.is_empty()) {
                session.was_quarantined = true;
                session.note_removal(logs, *time);
            }
        }
    }
}
