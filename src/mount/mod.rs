//! The filesystem: views, nodes and drafts. Knows nothing of JSON or zstd, and, outside `adapter`,
//! `workers` and `serve`, nothing of the kernel. `docs/semantics.md` says what each operation does.
//!
//! Invariants:
//! - A reader sees one stored version from `open` to `close`, plus appends, and never a draft. So a
//!   node stands for a stored file, not for a path.
//! - Each handle that writes to a log has a private draft. It is saved in `flush` and `fsync`, as is a
//!   file renamed onto a log, before the reply. `release` never stores.
//! - No operation deletes or moves a log.
//! - No lock that two logs share is held while decoding, saving or running a hook.

mod activity;
mod adapter;
mod attr;
mod changes;
mod close;
pub mod control;
mod draft;
mod editor;
mod errno;
mod handles;
mod hidden;
mod links;
mod list;
mod lookup;
mod names;
mod nodes;
mod notices;
mod open;
mod processes;
mod read;
mod rename;
mod saving;
pub mod serve;
mod tree;
mod workers;
mod write;

#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;

use crate::store::{Prefetch, Scratch, Store};

pub struct Settings {
    /// A folder, or a single log. Canonical, like the mountpoint.
    pub root: PathBuf,
    pub mountpoint: PathBuf,
    pub read_only: bool,
    /// Prints a line on the terminal that started the mount.
    pub announce: fn(&str),
}

/// The thread that makes a request; 0 if it is outside our PID namespace.
#[derive(Clone, Copy, Debug)]
struct Caller(u32);

struct Fs {
    store: Arc<Store>,
    sweep: Prefetch,
    /// The folder that the views mirror.
    root: PathBuf,
    /// The one log to show of it, if the root that was asked for is a file.
    only: Option<PathBuf>,
    read_only: bool,
    mounted: SystemTime,
    /// The user and group of what exists only in the mount.
    owner: (u32, u32),
    nodes: nodes::Nodes,
    handles: handles::Handles,
    hidden: Arc<hidden::Hidden>,
    loans: list::Loans,
    processes: processes::Processes,
    notices: Arc<notices::Notices>,
    activity: activity::Activity,
    /// Holds the other files of folders that exist only in the mount.
    scratch: Mutex<Option<Scratch>>,
}

impl Fs {
    fn new(store: Store, settings: Settings) -> Self {
        let Settings { root, mountpoint, read_only, announce } = settings;
        let only = Some(root.clone()).filter(|root| !root.is_dir());
        let notices = Arc::new(notices::Notices::new(mountpoint, announce));
        if !read_only {
            store.recover();
        }
        let store = Arc::new(store);
        Self {
            sweep: Prefetch::new(store.clone(), root.clone()),
            loans: list::Loans::default(),
            root: only.as_deref().and_then(Path::parent).map_or(root, Path::to_owned),
            only,
            read_only,
            mounted: SystemTime::now(),
            owner: (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw()),
            nodes: nodes::Nodes::new(),
            handles: handles::Handles::default(),
            hidden: Arc::new(hidden::Hidden::new(notices.clone())),
            processes: processes::Processes::default(),
            notices,
            activity: activity::Activity::default(),
            scratch: Mutex::default(),
            store,
        }
    }
}
