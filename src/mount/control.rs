//! How other sessionfs commands ask a mount about itself: a file at its top that no listing shows.
//! Reading it gives a [`MountStatus`], and syncing it waits for pending saves.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::context::MountContext;
use super::errno::Result;
use super::view::{AttributeSource, Generated, GeneratedBytes, TreeEntry};
use crate::agents::layout;
use crate::store::history::ExactPath;
use crate::sys::{self, linux};

pub const NAME: &str = crate::own_folders::STATUS_FILE;

#[derive(Serialize, Deserialize)]
pub struct MountStatus {
    /// A folder, or a single log.
    pub root: ExactPath,
    pub state_dir: Option<ExactPath>,
    pub pid: u32,
    pub stored: u64,
    pub refused: u64,
}

impl MountStatus {
    pub fn of(mountpoint: &Path) -> io::Result<Self> {
        Ok(serde_json::from_slice(&std::fs::read(mountpoint.join(NAME))?)?)
    }

    pub(super) fn now(context: &MountContext) -> Self {
        let (stored, refused) = context.notices.counts();
        Self {
            root: ExactPath(context.root.path().to_owned()),
            state_dir: context.store.config.state_dir.clone().map(ExactPath),
            pid: std::process::id(),
            stored,
            refused,
        }
    }

    /// Once pending saves are over.
    pub fn when_idle(mountpoint: &Path) -> io::Result<Self> {
        sys::sync_all(&File::open(mountpoint.join(NAME))?)?;
        Self::of(mountpoint)
    }
}

/// Whether asking failed because the mount's process is gone.
pub fn is_dead(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotConnected | io::ErrorKind::ConnectionAborted)
}

/// What a canonical path in a mount stands for, and that mount's status. A version under `history/` or
/// `rejected/` stands for itself.
pub fn in_store(path: &Path) -> Option<(PathBuf, MountStatus)> {
    let mountpoint = linux::mountpoints().into_iter().filter(|point| path.starts_with(point)).max()?;
    let status = MountStatus::of(&mountpoint).ok()?;
    let mut parts = path.strip_prefix(&mountpoint).ok()?.iter();
    match parts.next().map_or(Some("sessions"), |view| view.to_str())? {
        "sessions" | "frames" | "turns" => {}
        "transcripts" if path.is_file() => {
            let link = mountpoint.join("by-name").join(parts.as_path()).with_extension("");
            return in_store(&link.canonicalize().ok()?);
        }
        "by-name" | "transcripts" if path.is_dir() => {
            if let Some(name) = parts.next() {
                return in_store(&project_folder(&mountpoint.join("by-name").join(name))?);
            }
        }
        "history" | "rejected" if path.is_dir() => {}
        _ => return None,
    }
    let mut real = status.root.0.clone();
    for part in parts {
        // What is below a log is its frames or turns.
        if real.is_file() {
            break;
        }
        real.push(part);
        let stored = layout::stored_paths(&real).find(|stored| stored.is_file());
        real = stored.unwrap_or(real);
    }
    Some((real, status))
}

/// The folder under `sessions/` that holds the sessions of `by-name/PROJECT`, and no others.
fn project_folder(links: &Path) -> Option<PathBuf> {
    let sessions: BTreeSet<_> =
        sys::entries(links).filter_map(|(link, _)| link.canonicalize().ok()).collect();
    let folder = sessions.first()?.parent()?;
    let holds_log = |session: &PathBuf| sys::entries(session).next().is_some();
    (sys::folders_in(folder).filter(holds_log).collect::<BTreeSet<_>>() == sessions)
        .then(|| folder.to_owned())
}

struct Control(Arc<MountContext>);

pub(super) fn entry(context: &Arc<MountContext>) -> TreeEntry {
    TreeEntry::Generated(Arc::new(Control(context.clone())))
}

impl Generated for Control {
    fn text(&self) -> Result<Arc<dyn GeneratedBytes>> {
        Ok(Arc::new(serde_json::to_vec(&MountStatus::now(&self.0)).map_err(io::Error::from)?))
    }

    fn attribute_source(&self) -> Result<AttributeSource> {
        Ok(AttributeSource::Private(self.0.mounted))
    }
}
