//! Open folders. A listing decodes no log but the one whose sections it lists.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::attr::{self, Attr};
use super::errno::{Errno, Result};
use super::files::Services;
use super::nodes::{self, Node};
use super::tree::Tree;
use super::view::{Children, Entry, Found, Kind};

/// A listed name's path in the mount and what it stands for; `None` for `.` and `..`.
type Child = Option<(PathBuf, Found)>;

pub struct Listings {
    services: Arc<Services>,
    tree: Arc<Tree>,
    /// The children are found when the first is asked for.
    open: Mutex<FxHashMap<u64, Arc<Mutex<Option<Children>>>>>,
    last: AtomicU64,
}

impl Listings {
    pub fn new(services: Arc<Services>, tree: Arc<Tree>) -> Self {
        Self { services, tree, open: Mutex::default(), last: AtomicU64::new(0) }
    }

    pub fn open(&self) -> u64 {
        let handle = self.last.fetch_add(1, Relaxed) + 1;
        self.open.lock().insert(handle, Arc::default());
        handle
    }

    pub fn release(&self, handle: u64) {
        self.open.lock().remove(&handle);
    }

    /// Passes each entry from place `from` on to `add`, with the next place, until it says that it is full.
    pub fn list(
        &self,
        folder: u64,
        handle: u64,
        from: u64,
        mut add: impl FnMut(u64, &OsStr, u64, Kind) -> bool,
    ) -> Result<()> {
        self.each_entry(folder, handle, from, |next, name, child| match child {
            None => add(next, name, folder, Kind::Folder),
            Some((path, found)) => add(next, name, nodes::key(&path, &found), found.entry.kind()),
        })
    }

    /// Like [`Self::list`], and counts as a lookup of each entry. Only one with an [`Attr`] is leased.
    pub fn list_with_attrs(
        &self,
        folder: u64,
        handle: u64,
        from: u64,
        mut add: impl FnMut(u64, &OsStr, u64, Kind, Option<Attr>) -> bool,
    ) -> Result<()> {
        let nodes = &self.services.nodes;
        self.each_entry(folder, handle, from, |next, name, child| {
            let Some((path, found)) = child else { return add(next, name, folder, Kind::Folder, None) };
            let kind = found.entry.kind();
            let node = nodes.look_up(path, found);
            let is_full = add(next, name, node.id, kind, self.attr_to_lease(&node));
            if is_full {
                nodes.forget(node.id, 1);
            }
            is_full
        })
    }

    /// `None` for a file that is open, or whose size would take decoding.
    fn attr_to_lease(&self, node: &Node) -> Option<Attr> {
        match node.entry() {
            _ if node.state().handles > 0 => return None,
            Entry::Generated(_) => return None,
            Entry::Text { target, .. } if target.section.is_some() => return None,
            Entry::Text { target, .. } => {
                self.services.saver.leases.grant();
                self.services
                    .context
                    .store
                    .known_len(&target.stored, &fs::symlink_metadata(&target.stored).ok()?)?;
            }
            _ => {}
        }
        attr::of(&self.services, node).ok().filter(|attr| !attr.is_volatile)
    }

    fn each_entry(
        &self,
        folder: u64,
        handle: u64,
        from: u64,
        mut visit: impl FnMut(u64, &OsStr, Child) -> bool,
    ) -> Result<()> {
        let listing = self.open.lock().get(&handle).cloned().ok_or(Errno::BAD_HANDLE)?;
        let (folder, listing) = (self.services.nodes.folder(folder)?, &mut *listing.lock());
        let children = match listing {
            Some(children) if from > 0 => children,
            _ => listing.insert(self.tree.children(&folder)?),
        };
        for place in from..2 + children.count {
            let is_full = match place.checked_sub(2).map(&children.at) {
                None => visit(place + 1, [".", ".."][place as usize].as_ref(), None),
                Some((name, found)) => {
                    let path = folder.path.join(&name);
                    !self.tree.hidden.contains(&path) && visit(place + 1, &name, Some((path, found)))
                }
            };
            if is_full {
                break;
            }
        }
        Ok(())
    }
}
