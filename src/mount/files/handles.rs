//! The table of handles. Each request on an open file goes through it to the handle's own kind.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;

use super::flock::Flock;
use super::generated::GeneratedText;
use super::mode::{Caching, OpenMode, Parts};
use super::plain::PlainFile;
use super::reader::CachedReader;
use super::services::Services;
use super::writer::DraftWriter;
use crate::mount::changes::Changes;
use crate::mount::errno::{Errno, Result};
use crate::mount::nodes::{Node, Opened};
use crate::mount::processes::Caller;
use crate::mount::tree::Destination;
use crate::mount::view::TreeEntry;
use crate::sys::{self, Stamp};

struct OpenFile {
    node: Arc<Node>,
    body: Mutex<Body>,
    /// More than one only for a new file that was opened again before it was stored.
    opens: AtomicUsize,
    /// What its `flock` is taken on.
    locked: OnceLock<File>,
}

enum Body {
    Reader(CachedReader),
    Writer(Box<DraftWriter>),
    Plain(PlainFile),
    Generated(Arc<GeneratedText>),
}

impl OpenFile {
    fn new(node: &Arc<Node>, body: Body) -> Arc<Self> {
        Arc::new(Self {
            node: node.clone(),
            body: Mutex::new(body),
            opens: AtomicUsize::new(0),
            locked: OnceLock::new(),
        })
    }
}

pub struct Files {
    services: Arc<Services>,
    open: Mutex<FxHashMap<u64, Arc<OpenFile>>>,
    last: AtomicU64,
    /// Files that are being written and are not stored yet, by path in the mount. All who open one share its
    /// handle, because restic closes and reopens a file between the parts that it restores.
    new: Mutex<FxHashMap<PathBuf, Arc<OpenFile>>>,
}

impl Files {
    pub fn new(services: Arc<Services>) -> Self {
        Self { services, open: Mutex::default(), last: AtomicU64::new(0), new: Mutex::default() }
    }

    pub fn open(&self, caller: Caller, node: &Arc<Node>, mode: OpenMode) -> Result<(u64, Caching)> {
        let (entry, is_new) = (node.entry(), node.state().is_new);
        log::debug!("thread {} opens node {:x}, {entry}, with {mode:?}", caller.0, node.id);
        let is_judged = matches!(entry, TreeEntry::Text { writable: true, .. } | TreeEntry::Checked(_));
        if mode.changes() {
            if self.services.context.read_only
                || !is_judged && !matches!(entry, TreeEntry::Plain { writable: true, .. })
            {
                return Err(Errno::READ_ONLY);
            } else if is_judged {
                self.services.nodes.ensure_private(caller, node)?;
            }
        }
        if is_new {
            return self.reopen_new(node, mode).map(|id| (id, Caching::None));
        }
        // Counted from here, so that the node stands for one file while the handle is made.
        node.state().handles += 1;
        let opened = self.open_body(caller, node, entry, mode);
        let opened = opened.map(|(body, caching)| (self.add(OpenFile::new(node, body)), caching));
        node.close();
        opened
    }

    fn open_body(
        &self,
        caller: Caller,
        node: &Node,
        entry: TreeEntry,
        mode: OpenMode,
    ) -> Result<(Body, Caching)> {
        let services = &*self.services;
        let writer = |destination| {
            Ok((Body::Writer(Box::new(DraftWriter::open(services, node, destination, mode)?)), Caching::None))
        };
        let plain = |real: &Path| {
            let plain = PlainFile::open(services, real, mode, None)?;
            let stamp = Some(Stamp::of(&plain.file.metadata()?)).filter(|_| !mode.changes());
            let mut state = node.state();
            let caching = match std::mem::replace(&mut state.stamp, stamp) {
                _ if stamp.is_none() || state.is_private => Caching::None,
                before if before == stamp => Caching::Keep,
                _ => Caching::Anew,
            };
            Ok((Body::Plain(plain), caching))
        };
        let is_private = node.state().is_private;
        match entry {
            TreeEntry::Text { target, .. } if is_private => writer(Destination::Log(target)),
            TreeEntry::Text { target, .. } => CachedReader::open(services, caller, node, target)
                .map(|(reader, caching)| (Body::Reader(reader), caching)),
            TreeEntry::Checked(file) if mode.changes() => writer(Destination::Checked(file)),
            TreeEntry::Checked(file) => plain(file.path()),
            TreeEntry::Plain { real, .. } => plain(&real),
            TreeEntry::Generated(file) => {
                let text = GeneratedText::open(&services.kernel, node, &*file)?;
                Ok((Body::Generated(text), Caching::Anew))
            }
            TreeEntry::Folder(_) | TreeEntry::Link { .. } => Err(Errno::IS_A_FOLDER),
        }
    }

    fn reopen_new(&self, node: &Node, mode: OpenMode) -> Result<u64> {
        let id = self.add(self.new_handle(&node.path()).ok_or(Errno::STALE)?);
        if mode.truncate {
            self.truncate(None, id, 0).inspect_err(|_| self.release(id))?;
        }
        Ok(id)
    }

    /// Opens a file that is not stored yet. Fails with `ESTALE`, for another lookup, if someone else just has.
    pub fn create(
        &self,
        node: &Arc<Node>,
        destination: Destination,
        mode: OpenMode,
        like: Changes,
    ) -> Result<u64> {
        log::debug!("node {:x} is created as {}", node.id, destination.entry());
        node.state().is_new = true;
        let writer = DraftWriter::open(&self.services, node, destination, mode)?;
        writer.status.change(like);
        let handle = OpenFile::new(node, Body::Writer(Box::new(writer)));
        let first = self.new.lock().entry(node.path()).or_insert_with(|| handle.clone()).clone();
        if Arc::ptr_eq(&first, &handle) { Ok(self.add(handle)) } else { Err(Errno::STALE) }
    }

    pub fn add_plain(&self, node: &Arc<Node>, plain: PlainFile) -> u64 {
        self.add(OpenFile::new(node, Body::Plain(plain)))
    }

    fn add(&self, handle: Arc<OpenFile>) -> u64 {
        let (body, mut state) = (handle.body.lock(), handle.node.state());
        state.handles += 1;
        handle.opens.fetch_add(1, Relaxed);
        if let Body::Plain(plain) = &*body {
            state.open = Some(Opened::Plain(plain.file.clone()));
        }
        drop((body, state));
        let id = self.last.fetch_add(1, Relaxed) + 1;
        self.open.lock().insert(id, handle);
        id
    }

    fn get(&self, id: u64) -> Result<Arc<OpenFile>> {
        self.open.lock().get(&id).cloned().ok_or(Errno::BAD_HANDLE)
    }

    fn all(&self) -> Vec<Arc<OpenFile>> {
        let new: Vec<_> = self.new.lock().values().cloned().collect();
        self.open.lock().values().cloned().chain(new).collect()
    }

    pub fn read(&self, caller: Caller, id: u64, offset: u64, size: u64) -> Result<Parts> {
        let (handle, wanted) = (self.get(id)?, offset..offset.saturating_add(size));
        match &mut *handle.body.lock() {
            Body::Reader(reader) => reader.read(&self.services, caller, wanted),
            Body::Writer(writer) => writer.read(&self.services, caller, wanted),
            Body::Plain(plain) => plain.read(wanted),
            Body::Generated(text) => text.read(wanted),
        }
    }

    /// Refuses to fill the page cache through a handle whose text the kernel would pad with zeros. `sendfile` and
    /// `splice` go through the cache even under direct I/O. On `EINVAL` most of their callers fall back to `read`.
    pub fn ensure_may_fill_pages(&self, id: u64) -> Result<()> {
        match &*self.get(id)?.body.lock() {
            Body::Reader(reader) if reader.has_shrunk => Err(Errno::INVALID),
            _ => Ok(()),
        }
    }

    /// The kernel asks for the size through a handle when a cached read reaches the end.
    pub fn note_cached_read(&self, caller: Caller, id: u64) {
        if let Ok(handle) = self.get(id)
            && !handle.node.state().is_private
            && let Body::Reader(reader) = &mut *handle.body.lock()
        {
            reader.note_read(&self.services, caller);
        }
    }

    pub fn write(&self, caller: Caller, id: u64, offset: u64, bytes: &[u8]) -> Result<()> {
        let handle = self.get(id)?;
        match &mut *self.body_for_writing(&handle)? {
            Body::Writer(writer) => writer.write(&self.services, caller, offset, bytes),
            Body::Plain(plain) => {
                let TreeEntry::Plain { real, .. } = handle.node.entry() else { return Err(Errno::STALE) };
                plain.write(&self.services, caller, &real, offset, bytes)
            }
            _ => Err(Errno::BAD_HANDLE),
        }
    }

    pub fn truncate(&self, caller: Option<Caller>, id: u64, size: u64) -> Result<()> {
        let handle = self.get(id)?;
        match &mut *self.body_for_writing(&handle)? {
            Body::Writer(writer) => writer.truncate(&self.services, caller, size),
            Body::Plain(plain) => Ok(plain.file.set_len(size)?),
            _ => Err(Errno::READ_ONLY),
        }
    }

    /// A file that was renamed onto a log while open, as `sponge` does, now writes to that log.
    fn body_for_writing<'a>(&self, handle: &'a OpenFile) -> Result<MutexGuard<'a, Body>> {
        let mut body = handle.body.lock();
        let Body::Plain(plain) = &*body else { return Ok(body) };
        let destination = match &handle.node.state().entry {
            TreeEntry::Text { target, .. } => Destination::Log(target.clone()),
            TreeEntry::Checked(file) => Destination::Checked(file.clone()),
            _ => return Ok(body),
        };
        let mode = OpenMode { append: plain.mode.append, ..OpenMode::WRITE };
        *body = Body::Writer(Box::new(DraftWriter::open(&self.services, &handle.node, destination, mode)?));
        Ok(body)
    }

    pub fn allocate(&self, caller: Caller, id: u64, size: u64) -> Result<()> {
        let handle = self.get(id)?;
        let Body::Writer(writer) = &mut *handle.body.lock() else { return Err(Errno::UNSUPPORTED) };
        writer.allocate(&self.services, caller, size)
    }

    pub fn flock(&self, caller: Caller, id: u64, real: &Path, lock: Flock, waits: bool) -> Result<()> {
        let handle = self.get(id)?;
        if handle.locked.get().is_none() {
            // One that is not stored yet, or no more, has nobody to keep out.
            let Ok(file) = sys::open_regular(real) else { return Ok(()) };
            drop(handle.locked.set(file));
        }
        handle.locked.get().map_or(Ok(()), |file| lock.apply(file, caller, waits))
    }

    /// `is_sync` for `fsync`, as opposed to `close`.
    pub fn flush(&self, caller: Caller, id: u64, is_sync: bool) -> Result<()> {
        let (handle, activity) = (self.get(id)?, &self.services.context.activity);
        match &mut *handle.body.lock() {
            Body::Plain(plain) if is_sync => Ok(sys::sync_all(&plain.file)?),
            Body::Writer(writer) => {
                // So that whoever waits for this save also waits for the report of its refusal.
                let _saving = activity.begin_save().filter(|_| writer.status.is_changed());
                let verdict = writer.flush(&self.services, caller, &handle.node, is_sync);
                if verdict.is_err() || writer.awaits_bytes() {
                    activity.expect_report(id)
                } else {
                    activity.end_report(id)
                }
                if !handle.node.state().is_new {
                    self.forget_new(&handle);
                }
                Ok(verdict?)
            }
            _ => Ok(()),
        }
    }

    pub fn release(&self, id: u64) {
        let activity = &self.services.context.activity;
        activity.begin_report(id);
        let handle = self.open.lock().remove(&id);
        if let Some(handle) = handle {
            let mut body = handle.body.lock();
            let is_last = handle.opens.fetch_sub(1, Relaxed) == 1;
            match &mut *body {
                Body::Plain(plain) => {
                    plain.writer.last().into_iter().for_each(|writer| writer.set_copying(None))
                }
                Body::Writer(writer) if is_last && !writer.awaits_bytes() => self.give_up(&handle, writer),
                Body::Writer(writer) if is_last && !handle.node.state().is_new => {
                    self.give_up(&handle, writer)
                }
                _ => {}
            }
            handle.node.close();
        }
        activity.end_report(id);
    }

    fn give_up(&self, handle: &OpenFile, writer: &mut DraftWriter) {
        writer.give_up(&self.services);
        handle.node.state().drafts.retain(|draft| !Arc::ptr_eq(draft, &writer.status));
        self.forget_new(handle);
    }

    fn new_handle(&self, path: &Path) -> Option<Arc<OpenFile>> {
        self.new.lock().get(path).cloned()
    }

    fn forget_new(&self, handle: &OpenFile) {
        self.new.lock().retain(|_, new| new.node.id != handle.node.id);
    }

    /// The node of a file that is being written at `path` and is not stored yet.
    pub fn new_file(&self, path: &Path) -> Option<Arc<Node>> {
        self.new_handle(path).map(|handle| handle.node.clone())
    }

    pub fn new_files(&self) -> Vec<PathBuf> {
        self.new.lock().keys().cloned().collect()
    }

    /// Gives up a new file that still waits for parts. False if someone has it open.
    pub fn give_up_new(&self, path: &Path) -> bool {
        let Some(handle) = self.new_handle(path) else { return false };
        let Body::Writer(writer) = &mut *handle.body.lock() else { return false };
        let is_closed = handle.opens.load(Relaxed) == 0;
        if is_closed {
            self.give_up(&handle, writer);
        }
        is_closed
    }

    pub fn give_up_all(&self) {
        for handle in self.all() {
            if let Body::Writer(writer) = &mut *handle.body.lock() {
                writer.give_up(&self.services);
            }
        }
    }

    /// Whether an open file has changes that are not stored.
    pub fn has_drafts(&self) -> bool {
        self.all().iter().any(|handle| {
            let state = handle.node.state();
            state.handles > 0 && state.drafts.iter().any(|draft| draft.is_changed())
        })
    }

    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.all().len()
    }
}
