//! The inodes that the kernel knows.
//!
//! A node's number is a hash of its path and of the stored file's inode, so it is the same on every
//! mount and changes when the file is replaced. A node that a name no longer leads to is retired: it
//! serves its open handles until the kernel forgets it, and no lookup finds it again.

use std::collections::hash_map::Entry as Slot;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::draft::Glimpse;
use super::errno::{Errno, Result};
use super::tree::{Entry, Found};
use crate::agents::Version;
use crate::sys::Stamp;

pub const TOP: u64 = 1;

pub struct Node {
    pub id: u64,
    state: Mutex<State>,
}

pub struct State {
    /// Below the mountpoint.
    pub path: PathBuf,
    pub entry: Entry,
    /// Of the stored file; 0 if there is none.
    pub inode: u64,
    /// The stored file, for as long as a handle is open: its path may lead elsewhere by then.
    pub open: Option<Version>,
    /// Likewise for a file that shows as it is.
    pub open_plain: Option<Arc<std::fs::File>>,
    pub handles: usize,
    /// It now stands for a later file than the one that was looked up.
    pub has_moved_on: bool,
    pub drafts: Vec<Arc<Glimpse>>,
    /// What the kernel's page cache was filled from.
    pub cached: Option<Stamp>,
}

impl Node {
    /// Never hold this while decoding or saving.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Makes it stand for `version` while it is open, unless it stands for one already. Returns which.
    pub fn bind(&self, version: &Version) -> Version {
        let state = &mut *self.state();
        let open = state.open.get_or_insert_with(|| version.clone());
        state.has_moved_on |= std::mem::replace(&mut state.inode, open.stamp.inode) != open.stamp.inode;
        open.clone()
    }

    /// Counts a handle less, and lets go of the file with the last.
    pub fn close(&self) {
        let mut state = self.state();
        state.handles -= 1;
        let closed = (state.handles == 0).then(|| (state.open.take(), state.open_plain.take()));
        drop((state, closed));
    }

    pub fn place(&self) -> (Entry, PathBuf) {
        let state = self.state();
        (state.entry.clone(), state.path.clone())
    }
}

pub struct Nodes(Mutex<Table>);

#[derive(Default)]
struct Table {
    by_id: FxHashMap<u64, Known>,
    /// Where the next lookup of a key leads. Almost always the key itself.
    by_key: FxHashMap<u64, u64>,
}

struct Known {
    node: Arc<Node>,
    key: u64,
    lookups: u64,
}

/// The number that a node has, unless a retired one holds it.
pub fn key(path: &Path, found: &Found) -> u64 {
    let kind = found.entry.kind() as u64;
    xxh3_64_with_seed(path.as_os_str().as_bytes(), found.inode ^ kind << 62) >> 1 | 2
}

impl Nodes {
    pub fn new() -> Self {
        let top = Known {
            node: new_node(TOP, PathBuf::new(), Found::made_up(Entry::Top)),
            key: TOP,
            lookups: u64::MAX,
        };
        Self(Mutex::new(Table { by_id: FxHashMap::from_iter([(TOP, top)]), ..Table::default() }))
    }

    pub fn get(&self, id: u64) -> Result<Arc<Node>> {
        self.0.lock().by_id.get(&id).map(|known| known.node.clone()).ok_or(Errno::STALE)
    }

    /// The node for what was found at `path`, with one more lookup for the kernel to forget.
    pub fn look_up(&self, path: PathBuf, found: Found) -> Arc<Node> {
        let key = key(&path, &found);
        let table = &mut *self.0.lock();
        if let Some(known) = table.by_key.get(&key).and_then(|id| table.by_id.get_mut(id)) {
            let mut state = known.node.state();
            if state.path == path && state.inode == found.inode {
                state.entry = found.entry;
                known.lookups += 1;
                return known.node.clone();
            }
        }
        let mut id = key;
        while table.by_id.contains_key(&id) {
            id += 4;
        }
        let node = new_node(id, path, found);
        table.by_id.insert(id, Known { node: node.clone(), key, lookups: 1 });
        table.by_key.insert(key, id);
        node
    }

    /// The node that the kernel has for what was found at `path`, if it has one.
    pub fn at(&self, path: &Path, found: &Found) -> Option<Arc<Node>> {
        let table = self.0.lock();
        Some(table.by_id.get(table.by_key.get(&key(path, found))?)?.node.clone())
    }

    pub fn forget(&self, id: u64, lookups: u64) {
        let table = &mut *self.0.lock();
        let Slot::Occupied(mut known) = table.by_id.entry(id) else { return };
        known.get_mut().lookups = known.get().lookups.saturating_sub(lookups);
        if known.get().lookups == 0 && id != TOP {
            let key = known.remove().key;
            table.unlist(key, id);
        }
    }

    pub fn retire(&self, node: &Node) {
        let mut table = self.0.lock();
        if let Some(key) = table.by_id.get(&node.id).map(|known| known.key) {
            table.unlist(key, node.id);
        }
    }

    /// Follows the rename of a file. Only one that shows as it is keeps its node for later lookups: a log's
    /// node has a number of its own.
    pub fn rename(&self, node: &Node, path: PathBuf, found: Found) {
        self.retire(node);
        let (table, mut state) = (&mut *self.0.lock(), node.state());
        if let (Entry::Plain { .. }, Entry::Plain { .. }, Some(known)) =
            (&state.entry, &found.entry, table.by_id.get_mut(&node.id))
        {
            known.key = key(&path, &found);
            table.by_key.insert(known.key, node.id);
        }
        if state.open.is_none() {
            (state.entry, state.inode, state.path) = (found.entry, found.inode, path);
        }
    }

    /// Follows the rename of a folder in the mount and in the store.
    pub fn move_below(&self, paths: (&Path, &Path), reals: (&Path, &Path)) {
        let moved = |path: &mut PathBuf, (from, to): (&Path, &Path)| {
            if let Ok(rest) = path.strip_prefix(from) {
                *path = to.components().chain(rest.components()).collect();
            }
        };
        for known in self.0.lock().by_id.values() {
            let state = &mut *known.node.state();
            if let (true, Entry::Folder { real, .. } | Entry::Plain { real, .. }) =
                (state.path.starts_with(paths.0), &mut state.entry)
            {
                moved(real, reals);
                moved(&mut state.path, paths);
            }
        }
    }

    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.0.lock().by_id.len()
    }
}

impl Table {
    fn unlist(&mut self, key: u64, id: u64) {
        if self.by_key.get(&key) == Some(&id) {
            self.by_key.remove(&key);
        }
    }
}

fn new_node(id: u64, path: PathBuf, Found { entry, inode }: Found) -> Arc<Node> {
    let state = State {
        path,
        entry,
        inode,
        open: None,
        open_plain: None,
        handles: 0,
        has_moved_on: false,
        drafts: Vec::new(),
        cached: None,
    };
    Arc::new(Node { id, state: Mutex::new(state) })
}
