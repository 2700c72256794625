//! Open files and folders.

use std::ffi::OsString;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::draft::Glimpse;
use super::editor::Editor;
use super::errno::{Errno, Result};
use super::nodes::Node;
use super::processes::Acquaintance;
use super::tree::{Found, Target};
use crate::agents::Version;
use crate::frames::Reader;
use crate::store::save::Base;

pub struct Handle {
    pub node: Arc<Node>,
    pub body: Mutex<Body>,
    /// More than one only for a log that was opened again before it was stored.
    pub opens: AtomicUsize,
}

impl Handle {
    pub fn new(node: Arc<Node>, body: Body) -> Arc<Self> {
        Arc::new(Self { node, body: Mutex::new(body), opens: AtomicUsize::new(0) })
    }
}

pub enum Body {
    Text(Box<OpenText>),
    Plain(OpenPlain),
    Errors,
    Control,
    /// Made when the first entry is asked for.
    Listing(Option<Listing>),
}

pub struct OpenText {
    pub target: Target,
    /// Where it was opened, below the mountpoint.
    pub path: PathBuf,
    /// `None` for a log that is not stored yet.
    pub stored: Option<Stored>,
    pub reader: Acquaintance,
    pub editor: Option<Editor>,
}

/// The version that a handle reads.
pub struct Stored {
    pub version: Version,
    pub range: Range<u64>,
    pub text: Reader,
    /// What a process that reads here has read: the version, unless that was rewritten in place since.
    pub base: Base,
}

impl Stored {
    pub fn new(version: Version, target: &Target) -> Result<Self> {
        let (range, text, base) =
            (target.range_in(&version)?, version.text.reader(), version.text.index().clone());
        Ok(Self { version, range, text, base })
    }
}

pub struct OpenPlain {
    pub file: Arc<File>,
    pub is_writable: bool,
    pub append: bool,
    pub writer: Acquaintance,
}

/// The frames of a log, which can be millions, and then any other entries.
pub struct Listing {
    /// The stored log, how many frames it has, and its inode.
    pub frames: Option<(PathBuf, u64, u64)>,
    pub others: Vec<(OsString, Found)>,
}

/// A log that is being written and is not stored yet. All who open it share one handle, because
/// restic closes and reopens a file between the parts that it restores.
pub struct Unborn {
    pub handle: Arc<Handle>,
    pub draft: Arc<Glimpse>,
}

#[derive(Default)]
pub struct Handles {
    open: Mutex<FxHashMap<u64, Arc<Handle>>>,
    last: AtomicU64,
    /// By path in the mount.
    pub unborn: Mutex<FxHashMap<PathBuf, Unborn>>,
}

impl Handles {
    pub fn add(&self, handle: Arc<Handle>) -> u64 {
        let id = self.last.fetch_add(1, Relaxed) + 1;
        self.open.lock().insert(id, handle);
        id
    }

    pub fn get(&self, id: u64) -> Result<Arc<Handle>> {
        self.open.lock().get(&id).cloned().ok_or(Errno::BAD_HANDLE)
    }

    pub fn remove(&self, id: u64) -> Option<Arc<Handle>> {
        self.open.lock().remove(&id)
    }

    pub fn all(&self) -> Vec<Arc<Handle>> {
        let unborn: Vec<_> = self.unborn.lock().values().map(|unborn| unborn.handle.clone()).collect();
        self.open.lock().values().cloned().chain(unborn).collect()
    }

    pub fn unborn_at(&self, path: &Path) -> Option<Arc<Handle>> {
        self.unborn.lock().get(path).map(|unborn| unborn.handle.clone())
    }

    pub fn unborn_draft(&self, node: &Node) -> Option<Arc<Glimpse>> {
        self.unborn
            .lock()
            .values()
            .find(|unborn| unborn.handle.node.id == node.id)
            .map(|unborn| unborn.draft.clone())
    }

    pub fn drop_unborn(&self, node: &Node) {
        self.unborn.lock().retain(|_, unborn| unborn.handle.node.id != node.id);
    }
}
