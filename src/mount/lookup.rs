//! Turns a name into a node.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::attr::Attr;
use super::errno::{Errno, Result};
use super::tree::{Entry, Found};
use super::{Caller, Fs};
use crate::store::Shelf;

impl Fs {
    pub(super) fn lookup(&self, caller: Caller, parent: u64, name: &OsStr) -> Result<Attr> {
        let (folder, path) = self.nodes.get(parent)?.place();
        let found = self.visible_child(&folder, &path, name)?;
        self.announce(caller, path.join(name), found)
    }

    /// Gives the kernel a node, which it will forget in time.
    pub(super) fn announce(&self, caller: Caller, path: PathBuf, found: Found) -> Result<Attr> {
        if found.entry == Entry::Errors {
            self.activity.wait_for_reports();
        }
        let node = self.nodes.look_up(path, found);
        self.attr(&node, caller, None).inspect_err(|_| self.nodes.forget(node.id, 1))
    }

    pub(super) fn visible_child(&self, folder: &Entry, path: &Path, name: &OsStr) -> Result<Found> {
        let child = path.join(name);
        if self.hidden.contains(&child) {
            return Err(Errno::NOT_FOUND);
        } else if matches!(folder, Entry::Shelf { shelf: Shelf::Rejected, .. }) {
            self.activity.wait_for_reports();
        }
        let unborn = |error| {
            self.handles.unborn_at(&child).map(|handle| Found::made_up(handle.node.place().0)).ok_or(error)
        };
        self.child(folder, path, name).or_else(unborn)
    }

    pub(super) fn read_link(&self, id: u64) -> Result<PathBuf> {
        let Entry::Link { real } = self.nodes.get(id)?.place().0 else { return Err(Errno::INVALID) };
        self.link_target(&real).ok_or(Errno::NOT_FOUND)
    }
}
