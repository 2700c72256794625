//! The inodes that the kernel knows.
//!
//! A node's `st_ino` is a hash of its path and of the stored file's inode, so it is the same on every mount and
//! changes when the file is replaced. A node that a name no longer leads to is retired: it serves its open
//! handles until the kernel forgets it, and no lookup finds it again.
//!
//! The kernel keeps one size and one set of pages for each node, and a draft moves both. So readers share a node
//! and its pages, and each writer has a private one, with the same `st_ino`.

use std::collections::hash_map::Entry as Slot;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::cached::{CachedText, Extent};
use super::draft::DraftStatus;
use super::errno::{Errno, Result};
use super::files::GeneratedText;
use super::processes::Caller;
use super::retries::Retries;
use super::tree::FolderInMount;
use super::view::{Found, Target, TreeEntry};
use crate::agents::Version;
use crate::store::save::Base;
use crate::sys::Stamp;

pub const TOP: u64 = 1;

pub struct Node {
    pub id: u64,
    /// Its `st_ino`.
    pub number: u64,
    state: Mutex<NodeState>,
}

pub struct NodeState {
    /// The path below the mountpoint.
    pub path: PathBuf,
    pub entry: TreeEntry,
    /// The inode of the stored file, or 0 if there is none.
    pub inode: u64,
    pub handles: usize,
    /// What it stands for while a handle is open: its path may lead elsewhere by then.
    pub open: Option<Opened>,
    /// The node belongs to one writer, and no reader uses its page cache.
    pub is_private: bool,
    /// It was made for readers, even if a writer that had no name to look up has since made it private.
    pub was_shared: bool,
    pub drafts: Vec<Arc<DraftStatus>>,
    /// Its file is not stored yet.
    pub is_new: bool,
    /// The state of the file that the kernel has the size and pages of.
    pub stamp: Option<Stamp>,
    /// The version that the kernel has pages of, once the node was opened. A stamp alone can miss a quick rewrite.
    pub pages_of: Option<Base>,
    /// The kernel may have a size or pages of two states. The next lookup makes another node.
    pub is_outdated: bool,
    /// The largest size that the kernel may have had while no handle was open.
    pub longest: u64,
}

#[derive(Clone)]
pub enum Opened {
    Cached(Arc<CachedText>),
    Direct(Box<Version>),
    Plain(Arc<File>),
    Generated(Arc<GeneratedText>),
}

impl NodeState {
    /// Fails with `ESTALE` if the kernel may take the file to be longer than `len`. We can raise the kernel's
    /// size but not lower it, and `sendfile` would pad the text with zeros. The next lookup makes another node.
    pub fn ensure_not_shrunk(&mut self, len: u64) -> Result<()> {
        let has_shrunk = self.longest > len;
        self.is_outdated |= has_shrunk;
        if has_shrunk { Err(Errno::STALE) } else { Ok(()) }
    }

    /// The kernel is about to learn of this state of the file.
    pub fn show(&mut self, stamp: Stamp) {
        self.is_outdated |= self.stamp.replace(stamp).is_some_and(|shown| shown != stamp);
    }
}

impl Node {
    fn new(id: u64, path: PathBuf, found: Found, is_private: bool) -> Arc<Self> {
        let number = if id == TOP { TOP } else { key(&path, &found) };
        let state = NodeState {
            path,
            entry: found.entry,
            inode: found.inode,
            handles: 0,
            open: None,
            is_private,
            was_shared: !is_private,
            drafts: Vec::new(),
            is_new: false,
            stamp: None,
            pages_of: None,
            is_outdated: false,
            longest: 0,
        };
        Arc::new(Self { id, number, state: Mutex::new(state) })
    }

    /// Never hold this while decoding or saving.
    pub fn state(&self) -> MutexGuard<'_, NodeState> {
        self.state.lock()
    }

    /// Notes that a handle was closed. Closing the last one lets go of the stored file.
    pub fn close(&self) {
        let mut state = self.state();
        state.handles -= 1;
        let closed = (state.handles == 0).then(|| state.open.take()).flatten();
        if let Some(Opened::Cached(text)) = &closed {
            let shown = text.shown();
            (state.stamp, state.pages_of) = (Some(shown.version.stamp), Some(shown.index().clone()));
            state.longest = state.longest.max(shown.len());
        }
        drop((state, closed));
    }

    pub fn entry(&self) -> TreeEntry {
        self.state().entry.clone()
    }

    pub fn path(&self) -> PathBuf {
        self.state().path.clone()
    }
}

pub struct Nodes(Mutex<Table>);

#[derive(Default)]
struct Table {
    by_id: FxHashMap<u64, Known>,
    /// Where the next lookup of a key leads. Almost always the key itself.
    by_key: FxHashMap<u64, u64>,
    writers: Retries,
    readers: Retries,
    /// Numbers the nodes whose key is already another node's id. These ids have the top bit set, and keys do not.
    last_id: u64,
}

struct Known {
    node: Arc<Node>,
    key: u64,
    lookups: u64,
}

pub fn key(path: &Path, found: &Found) -> u64 {
    let kind = found.entry.kind() as u64;
    xxh3_64_with_seed(path.as_os_str().as_bytes(), found.inode ^ kind << 62) >> 1 | 2
}

impl Nodes {
    pub fn new(top: TreeEntry) -> Self {
        let top =
            Known { node: Node::new(TOP, PathBuf::new(), top.into(), false), key: TOP, lookups: u64::MAX };
        Self(Mutex::new(Table { by_id: FxHashMap::from_iter([(TOP, top)]), ..Table::default() }))
    }

    pub fn get(&self, id: u64) -> Result<Arc<Node>> {
        self.0.lock().by_id.get(&id).map(|known| known.node.clone()).ok_or(Errno::STALE)
    }

    pub fn folder(&self, id: u64) -> Result<FolderInMount> {
        let node = self.get(id)?;
        let state = node.state();
        let TreeEntry::Folder(folder) = &state.entry else { return Err(Errno::NOT_A_FOLDER) };
        Ok(FolderInMount { folder: folder.clone(), path: state.path.clone() })
    }

    /// The shared node for what was found at `path`, with one more lookup for the kernel to forget.
    pub fn look_up(&self, path: PathBuf, found: Found) -> Arc<Node> {
        let key = key(&path, &found);
        let table = &mut *self.0.lock();
        if let Some(known) = table.by_key.get(&key).and_then(|id| table.by_id.get_mut(id)) {
            let mut state = known.node.state();
            if state.path == path && state.inode == found.inode && !state.is_outdated && !state.is_private {
                state.entry = found.entry;
                known.lookups += 1;
                return known.node.clone();
            }
        }
        let node = table.add(path, found, false);
        table.by_key.insert(key, node.id);
        node
    }

    /// Makes a node for one writer. No other lookup leads to it.
    pub fn private(&self, path: PathBuf, found: Found) -> Arc<Node> {
        self.0.lock().add(path, found, true)
    }

    /// Makes a node for one reader. It stands for `extent` from now on, so its size cannot go stale before the `open`.
    pub fn unshared(&self, path: PathBuf, found: Found, target: Target, extent: Extent) -> Arc<Node> {
        let node = self.0.lock().add(path, found, false);
        node.state().open = Some(Opened::Cached(Arc::new(CachedText::new(node.id, target, extent))));
        node
    }

    /// Counts another lookup of a node, which the kernel may have forgotten.
    pub fn look_up_again(&self, node: &Arc<Node>) {
        let mut table = self.0.lock();
        table
            .by_id
            .entry(node.id)
            .or_insert_with(|| Known { node: node.clone(), key: 0, lookups: 0 })
            .lookups += 1;
    }

    /// The shared node for what was found at `path`, if the kernel has one.
    pub fn at(&self, path: &Path, found: &Found) -> Option<Arc<Node>> {
        let table = self.0.lock();
        Some(table.by_id.get(table.by_key.get(&key(path, found))?)?.node.clone())
    }

    /// Fails with `ESTALE` on a shared node. The kernel then looks the name up again, once, and
    /// [`Self::is_writer`] tells that lookup to make a private node.
    pub fn ensure_private(&self, caller: Caller, node: &Node) -> Result<()> {
        let (writers, mut state) = (&mut self.0.lock().writers, node.state());
        let was_sent_back = writers.remove(caller, &state.path);
        // It has no name to look up, as with `/proc/self/fd/N`.
        state.is_private |= was_sent_back && state.handles == 0;
        if !state.is_private && !was_sent_back {
            log::debug!("readers share node {:x}, so its writer must look it up again", node.id);
            writers.insert(caller, state.path.clone());
        }
        if state.is_private { Ok(()) } else { Err(Errno::STALE) }
    }

    /// Fails with `ESTALE` if `has_shrunk`. The kernel then looks the name up again, and [`Self::is_reader`] tells
    /// that lookup to make an unshared node. The kernel retries only once, so a second try always passes.
    pub fn send_reader_back(&self, caller: Caller, node: &Node, has_shrunk: bool) -> Result<()> {
        let (readers, state) = (&mut self.0.lock().readers, node.state());
        let was_sent_back = readers.remove(caller, &state.path) || readers.contains(caller, &state.path);
        if was_sent_back || !has_shrunk {
            return Ok(());
        }
        log::debug!("node {:x} was longer at its lookup, so its reader must look it up again", node.id);
        readers.insert(caller, state.path.clone());
        Err(Errno::STALE)
    }

    pub fn is_reader(&self, caller: Caller, path: &Path) -> bool {
        self.0.lock().readers.contains(caller, path)
    }

    pub fn expect_writer(&self, caller: Caller, path: PathBuf) {
        self.0.lock().writers.insert(caller, path);
    }

    pub fn is_writer(&self, caller: Caller, path: &Path) -> bool {
        self.0.lock().writers.contains(caller, path)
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

    /// Follows the rename of a file that shows as it is. If it has become a log, only its handles keep the node.
    pub fn rename(&self, node: &Node, path: PathBuf, found: Found) {
        self.retire(node);
        let (table, mut state) = (&mut *self.0.lock(), node.state());
        if let (TreeEntry::Plain { .. }, Some(known)) = (&found.entry, table.by_id.get_mut(&node.id)) {
            known.key = key(&path, &found);
            table.by_key.insert(known.key, node.id);
        } else {
            (state.is_private, state.is_outdated) = (true, true);
        }
        (state.entry, state.inode, state.path) = (found.entry, found.inode, path);
    }

    /// Follows the rename of a folder. `find` says what a path stands for now.
    pub fn move_below(&self, from: &Path, to: &Path, find: impl Fn(&Path) -> Result<Found>) {
        let nodes: Vec<_> = self.0.lock().by_id.values().map(|known| known.node.clone()).collect();
        for node in nodes {
            let path = node.path();
            let Ok(rest) = path.strip_prefix(from) else { continue };
            let path: PathBuf = to.components().chain(rest.components()).collect();
            if let Ok(found) = find(&path) {
                let mut state = node.state();
                (state.entry, state.path) = (found.entry, path);
            }
        }
    }

    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.0.lock().by_id.len()
    }
}

impl Table {
    fn add(&mut self, path: PathBuf, found: Found, is_private: bool) -> Arc<Node> {
        let key = key(&path, &found);
        self.last_id += 1;
        let id = if is_private || self.by_id.contains_key(&key) { 1 << 63 | self.last_id } else { key };
        let node = Node::new(id, path, found, is_private);
        self.by_id.insert(id, Known { node: node.clone(), key, lookups: 1 });
        node
    }

    fn unlist(&mut self, key: u64, id: u64) {
        if self.by_key.get(&key) == Some(&id) {
            self.by_key.remove(&key);
        }
    }
}
