//! Listing a folder. A listing decodes no log but the one whose sections it lists.
//!
//! Folders have no handles, which halves the requests of a walk through the tree. Instead each offset that the
//! kernel is given holds the number of its listing, above the place in it.
//!
//! A walk waits for each answer. So each answer names the folder that may come next, to be read meanwhile.

use std::ffi::OsStr;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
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
use super::view::{Backing, Children, Entry, FileKind, Folder, Found};

/// Unfinished listings. One that was dropped goes on at the same place in a new one.
const KEPT: NonZeroUsize = NonZeroUsize::new(128).expect("not zero");
const PLACE_BITS: u32 = 40;
/// A session's folder has fewer entries, and so does not take the place of its project.
const MANY: u64 = 16;

/// A listed name's path in the mount and what it stands for; `None` for `.` and `..`.
type ListedChild = Option<(PathBuf, Found)>;

/// The folder to [read ahead](Folder::read_ahead) once the kernel has its answer.
pub type Next = Option<Arc<dyn Folder>>;

pub struct Listings {
    services: Arc<Services>,
    tree: Arc<Tree>,
    /// By folder and number.
    unfinished: Mutex<LruCache<(u64, u64), Children>>,
    last: AtomicU64,
    /// The last folder of the store with [`MANY`] entries that was listed to its end.
    walked: Mutex<Option<(PathBuf, Children)>>,
}

impl Listings {
    pub fn new(services: Arc<Services>, tree: Arc<Tree>) -> Self {
        Self {
            services,
            tree,
            unfinished: Mutex::new(LruCache::new(KEPT)),
            last: AtomicU64::new(0),
            walked: Mutex::default(),
        }
    }

    /// Passes each entry from offset `from` on to `add`, with the next offset, until it says that it is full.
    pub fn list(
        &self,
        guest: Option<&Guest>,
        folder: u64,
        from: u64,
        mut add: impl FnMut(u64, &OsStr, u64, FileKind) -> bool,
    ) -> Result<Next> {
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
    ) -> Result<Next> {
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
    ) -> Result<Next> {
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
        let next = self.next_after(&folder.path);
        if !is_at_end {
            self.unfinished.lock().put((id, number), children);
            return Ok(next);
        }
        // The kernel would now keep the listing until the folder's mtime changes, which tells too little.
        self.services.kernel.invalidate(id, 0..u64::MAX);
        if children.count >= MANY && matches!(folder.folder.backing(), Backing::Real(_)) {
            *self.walked.lock() = Some((folder.path, children));
        }
        Ok(next)
    }

    fn next_after(&self, path: &Path) -> Next {
        let walked = self.walked.lock();
        let (_, siblings) = walked.as_ref().filter(|(parent, _)| path.parent() == Some(parent))?;
        let Entry::Folder(next) = siblings.after(path.file_name()?)?.entry else { return None };
        Some(next)
    }
}
