//! What other users may see of a mount that lets them in (`allow_other`).
//!
//! The kernel checks the modes that the mount reports. That is enough for a view with the same folders as the
//! store, since each of them has the mode of its original. `by-name/` and `transcripts/` group the sessions in
//! other folders, and put titles in their names, so no mode can say who may see an entry. Such a view
//! implements [`super::view::Folder::shows_to`], which is asked for each name that a guest lists or looks up.

use std::cell::OnceCell;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::processes::Caller;
use crate::sys::linux;

const READ: u32 = 0o4;
const ENTER: u32 = 0o1;

/// A user who is neither root nor the one who made the mount.
pub struct Guest {
    uid: u32,
    gid: u32,
    caller: Caller,
    /// A request does not carry these, so they are read from `/proc` when they are first needed.
    supplementary_groups: OnceCell<Vec<u32>>,
}

impl Guest {
    /// Returns `None` for root and for `mount_user`, who can read whatever the mount can.
    pub fn of(caller: Caller, uid: u32, gid: u32, mount_user: u32) -> Option<Self> {
        (uid != 0 && uid != mount_user).then(|| Self {
            uid,
            gid,
            caller,
            supplementary_groups: OnceCell::new(),
        })
    }

    /// Whether the guest could find and read `file` in the store, starting from the folder `top`.
    pub fn may_read(&self, file: &Path, top: &Path) -> bool {
        let mut folders = file.ancestors().skip(1).take_while(|folder| folder.starts_with(top));
        self.has_rights(file, READ) && folders.all(|folder| self.has_rights(folder, READ | ENTER))
    }

    pub fn may_enter(&self, folder: &Path) -> bool {
        self.has_rights(folder, ENTER)
    }

    fn has_rights(&self, path: &Path, wanted: u32) -> bool {
        let Ok(metadata) = fs::metadata(path) else { return false };
        let groups = || self.supplementary_groups.get_or_init(|| linux::groups_of(self.caller.0));
        let rights = if metadata.uid() == self.uid {
            metadata.mode() >> 6
        } else if metadata.gid() == self.gid || groups().contains(&metadata.gid()) {
            metadata.mode() >> 3
        } else {
            metadata.mode()
        };
        rights & wanted == wanted
    }
}
