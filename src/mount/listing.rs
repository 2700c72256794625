//! Listing a folder. A listing decodes no log but the one whose sections it lists.
//!
//! Folders have no handles, which halves the requests of a walk through the tree. Instead each offset that the
//! kernel is given holds the number of its listing, above the place in it.

use std::ffi::OsStr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use lru::LruCache;
use parking_lot::Mutex;

use super::attr::{self, Attr};
use super::errno::Result;
use super::files::Services;
use super::guests::Guest;
use super::nodes;
use super::tree::Tree;
use super::view::{Children, FileKind, Found};

/// Unfinished listings. One that was dropped goes on at the same place in a new one.
const KEPT: NonZeroUsize = NonZeroUsize::new(128).expect("not zero");
const PLACE_BITS: u32 = 40;

/// A listed name's path in the mount and what it stands for; `None` for `.` and `..`.
type ListedChild = Option<(PathBuf, Found)>;

pub struct Listings {
    services: Arc<Services>,
    tree: Arc<Tree>,
    /// By folder and number.
    unfinished: Mutex<LruCache<(u64, u64), Children>>,
    last: AtomicU64,
}

impl Listings {
    pub fn new(services: Arc<Services>, tree: Arc<Tree>) -> Self {
        Self { services, tree, unfinished: Mutex::new(LruCache::new(KEPT)), last: AtomicU64::new(0) }
    }

    /// Passes each entry from offset `from` on to `add`, with the next offset, until it says that it is full.
    pub fn list(
        &self,
        guest: Option<&Guest>,
        folder: u64,
        from: u64,
        mut add: impl FnMut(u64, &OsStr, u64, FileKind) -> bool,
    ) -> Result<()> {
        self.each_entry(guest, folder, from, |next, name, child| match child {
            None => add(next, name, folder, FileKind::Folder),
            Some((path, found)) => add(next, name, nodes::key(&path, &found), found.entry.kind()),
        })
    }

    /// Like [`Self::list`], and counts as a lookup of each entry. Only one with an [`Attr`] is leased.
    pub fn list_with_attrs(
        &self,
        guest: Option<&Guest>,
        folder: u64,
        from: u64,
        mut add: impl FnMut(u64, &OsStr, u64, FileKind, Option<Attr>) -> bool,
    ) -> Result<()> {
        let nodes = &self.services.nodes;
        self.each_entry(guest, folder, from, |next, name, child| {
            let Some((path, found)) = child else { return add(next, name, folder, FileKind::Folder, None) };
            let kind = found.entry.kind();
            let node = nodes.look_up(path, found);
            let is_full = add(next, name, node.id, kind, attr::to_lease(&self.services, &node));
            if is_full {
                nodes.forget(node.id, 1);
            }
            is_full
        })
    }

    fn each_entry(
        &self,
        guest: Option<&Guest>,
        id: u64,
        from: u64,
        mut visit: impl FnMut(u64, &OsStr, ListedChild) -> bool,
    ) -> Result<()> {
        let (folder, first) = (self.services.nodes.folder(id)?, from % (1 << PLACE_BITS));
        let number = match from >> PLACE_BITS {
            0 => self.last.fetch_add(1, Relaxed) % (1 << (62 - PLACE_BITS)) + 1,
            number => number,
        };
        let begun = self.unfinished.lock().pop(&(id, number)).filter(|_| from > 0);
        let children = begun.map_or_else(|| self.tree.children(&folder), Ok)?;
        let mut is_at_end = true;
        for place in first..2 + children.count {
            let next = number << PLACE_BITS | (place + 1);
            let is_full = match place.checked_sub(2).map(&children.at) {
                None => visit(next, [".", ".."][place as usize].as_ref(), None),
                Some((name, _)) if self.tree.hidden.contains(&folder.path.join(&name)) => continue,
                Some((name, _)) if guest.is_some_and(|guest| !folder.folder.shows_to(guest, &name)) => {
                    continue;
                }
                Some((name, found)) => visit(next, &name, Some((folder.path.join(&name), found))),
            };
            is_at_end = false;
            if is_full {
                break;
            }
        }
        if !is_at_end {
            self.unfinished.lock().put((id, number), children);
            return Ok(());
        }
        // The kernel would now keep the listing until the folder's mtime changes, which tells too little.
        self.services.kernel.invalidate(id, 0..u64::MAX);
        Ok(())
    }
}
