//! Changes to owner, mode and time. Those that a writer makes before it closes wait for its save.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::SystemTime;

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT};

use super::errno::{Errno, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Changes {
    pub mode: Option<u32>,
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    pub modified: Option<SystemTime>,
}

impl Changes {
    pub fn over(self, earlier: Self) -> Self {
        let Self { mode, uid, gid, modified } = earlier;
        Self {
            mode: self.mode.or(mode),
            uid: self.uid.or(uid),
            gid: self.gid.or(gid),
            modified: self.modified.or(modified),
        }
    }

    /// Changes nothing that is so already, which would move the change time.
    pub fn apply(self, path: &Path) -> Result<()> {
        let now = fs::symlink_metadata(path)?;
        let (uid, gid) = (self.uid.filter(|&uid| uid != now.uid()), self.gid.filter(|&gid| gid != now.gid()));
        if uid.is_some() || gid.is_some() {
            std::os::unix::fs::lchown(path, uid, gid)?;
        }
        // A mount by root must not let anyone plant a setuid program in the store.
        let mode = self.mode.map(|mode| mode & if now.is_dir() { 0o7777 } else { 0o1777 });
        if let Some(mode) = mode.filter(|&mode| mode != now.mode() & 0o7777 && !now.is_symlink()) {
            fs::set_permissions(path, fs::Permissions::from_mode(mode))?;
        }
        if let Some(time) = self.modified.filter(|&time| now.modified().ok() != Some(time)) {
            let last_access = Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT };
            let times = Timestamps { last_access, last_modification: timespec(time)? };
            rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?;
        }
        Ok(())
    }
}

fn timespec(time: SystemTime) -> Result<Timespec> {
    match time.duration_since(SystemTime::UNIX_EPOCH) {
        Ok(since) => Timespec::try_from(since).ok(),
        Err(before) => {
            Timespec::try_from(before.duration()).ok().and_then(|span| Timespec::default().checked_sub(span))
        }
    }
    .ok_or(Errno::INVALID)
}
