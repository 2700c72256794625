//! Holds the settings and services of one mount, which all of its parts and views share.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::activity::Activity;
use super::errno::Result;
use super::notices::Notices;
use super::root::MountedRoot;
use crate::agents::Version;
use crate::error::ErrorKind;
use crate::store::{Prefetch, Store};

pub struct MountSettings {
    /// The root is a folder or a single log. Its path is canonical, as is the mountpoint.
    pub root: PathBuf,
    pub mountpoint: PathBuf,
    pub read_only: bool,
    /// If this is true, a save that would be refused is repaired.
    pub repair: bool,
    /// Prints a line on the terminal that started the mount.
    pub announce: fn(&str),
}

pub struct MountContext {
    pub store: Arc<Store>,
    pub prefetch: Prefetch,
    pub root: MountedRoot,
    pub read_only: bool,
    pub repair: bool,
    pub mounted: SystemTime,
    /// The user and group of what exists only in the mount.
    pub owner: (u32, u32),
    pub notices: Arc<Notices>,
    pub activity: Activity,
}

impl MountContext {
    pub fn new(
        store: Store,
        MountSettings { root, mountpoint, read_only, repair, announce }: MountSettings,
    ) -> Arc<Self> {
        let store = Arc::new(store);
        Arc::new(Self {
            prefetch: Prefetch::new(store.clone(), root.clone()),
            store,
            root: MountedRoot::new(root, mountpoint.clone()),
            read_only,
            repair,
            mounted: SystemTime::now(),
            owner: (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw()),
            notices: Arc::new(Notices::new(mountpoint, announce)),
            activity: Activity::default(),
        })
    }

    /// `shown` is its path below the mountpoint, for `errors`.
    pub fn open_log(&self, stored: &Path, shown: &Path) -> Result<Version> {
        let version = self.store.open(self.root.file_beneath(stored)?);
        let version = version.inspect(|log| self.notices.report_damage(&self.root, log));
        Ok(version.inspect_err(|error| {
            if error.kind == ErrorKind::Limit {
                self.notices.failed(shown, error);
            }
        })?)
    }
}
