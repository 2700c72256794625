//! Looking up, listing, opening and reading.

use std::ffi::OsStr;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::fs::Access;

use super::attr::Attr;
use super::errno::{Errno, Result};
use super::handles::{Body, Handle, Listing, OpenPlain, OpenText, Stored};
use super::nodes::{self, Node};
use super::processes::Acquaintance;
use super::tree::{self, Entry, Found, Kind, Target};
use super::write::Editor;
use super::{Caller, Fs};
use crate::frames::{self, Piece, Source};
use crate::store::{ErrorKind, Shelf, Stamp, Version};

#[derive(Clone, Copy, Debug, Default)]
pub struct OpenMode {
    pub read: bool,
    pub write: bool,
    pub append: bool,
    pub truncate: bool,
}

/// What the kernel's page cache may do. It keeps one size per inode, which a draft would move, so it
/// serves only what cannot be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caching {
    None,
    Anew,
    Keep,
}

/// Bytes that were read, as parts of shared buffers.
pub type Parts = Vec<(Piece, Range<usize>)>;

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

    pub(super) fn open_folder(&self, id: u64) -> Result<u64> {
        let node = self.nodes.get(id)?;
        Ok(self.register(&Arc::new(Handle { node, body: Mutex::new(Body::Listing(None)) })))
    }

    /// Passes entries from place `from` on to `add`, until it says that it is full.
    pub(super) fn list(
        &self,
        handle: u64,
        from: u64,
        mut add: impl FnMut(u64, u64, Kind, &OsStr) -> bool,
    ) -> Result<()> {
        let handle = self.handles.get(handle)?;
        let Body::Listing(listing) = &mut *handle.body.lock() else { return Err(Errno::NOT_A_FOLDER) };
        let (folder, path) = handle.node.place();
        let Listing { frames, others } = match listing {
            Some(listing) if from > 0 => listing,
            _ => listing.insert(self.listing(&folder, &path)?),
        };
        let count = frames.as_ref().map_or(0, |(_, count, _)| *count);
        for place in from..2 + count + others.len() as u64 {
            let mut add_child = |name: &OsStr, found: &Found| {
                let child = path.join(name);
                !self.hidden.contains(&child)
                    && add(place + 1, nodes::key(&child, found), found.entry.kind(), name)
            };
            let is_full = match (place.checked_sub(2), &frames) {
                (None, _) => {
                    add(place + 1, handle.node.id, Kind::Folder, [".", ".."][place as usize].as_ref())
                }
                (Some(number), Some((log, _, inode))) if number < count => add_child(
                    tree::frame_name(number, count).as_ref(),
                    &tree::frame(&log.stored, number, *inode),
                ),
                (Some(number), _) => {
                    others.get((number - count) as usize).is_some_and(|(name, found)| add_child(name, found))
                }
            };
            if is_full {
                break;
            }
        }
        Ok(())
    }

    fn listing(&self, folder: &Entry, path: &Path) -> Result<Listing> {
        let frames = match folder {
            Entry::Shelf { shelf: Shelf::Rejected, .. } => {
                self.activity.wait_for_reports();
                None
            }
            // One log that cannot be read must not fail `ls -R`.
            Entry::Frames { stored } => self.open_log(stored, path).ok().map(|version| {
                (
                    Target { stored: stored.clone(), frame: None },
                    version.text.index().frames(),
                    version.stamp.inode,
                )
            }),
            _ => None,
        };
        Ok(Listing { frames, others: self.children(folder, path)? })
    }

    pub(super) fn open(&self, id: u64, mode: OpenMode) -> Result<(u64, Caching)> {
        let node = self.nodes.get(id)?;
        let (entry, path) = node.place();
        let is_writable = !self.read_only
            && matches!(
                entry,
                Entry::Text { writable: true, .. }
                    | Entry::Plain { writable: true, .. }
                    | Entry::NewLog { .. }
            );
        if (mode.write || mode.truncate) && !is_writable {
            return Err(Errno::READ_ONLY);
        }
        let (body, stamp) = match entry {
            Entry::Errors => (Body::Errors, None),
            Entry::Control => (Body::Control, None),
            Entry::NewLog { .. } => {
                let handle = self.handles.unborn_at(&path).ok_or(Errno::STALE)?;
                let id = self.register(&handle);
                if mode.truncate {
                    self.truncate_handle(None, id, 0).inspect_err(|_| self.release(id))?;
                }
                return Ok((id, Caching::None));
            }
            Entry::Plain { real, .. } => {
                let file = self.open_plain(&real, mode, None)?;
                let stamp = Stamp::of(&file.metadata()?);
                (Body::Plain(OpenPlain::new(file, mode)), Some(stamp).filter(|_| !mode.write))
            }
            Entry::Text { target, .. } => {
                let text = self.open_text(&node, target, path, mode, is_writable)?;
                let stamp = text.stored.as_ref().map(|stored| stored.version.stamp).filter(|_| !is_writable);
                (Body::Text(Box::new(text)), stamp)
            }
            _ => return Err(Errno::IS_A_FOLDER),
        };
        let cached = std::mem::replace(&mut node.state().cached, stamp);
        let caching = stamp
            .map_or(Caching::None, |stamp| if cached == Some(stamp) { Caching::Keep } else { Caching::Anew });
        Ok((self.register(&Arc::new(Handle { node, body: Mutex::new(body) })), caching))
    }

    /// `create` is the mode of a file to make.
    pub(super) fn open_plain(&self, real: &Path, mode: OpenMode, create: Option<u32>) -> Result<File> {
        self.beneath(real.parent().unwrap_or(real))?;
        let mut options = File::options();
        options.read(mode.read || !mode.write).write(mode.write || mode.truncate || create.is_some());
        options.create_new(create.is_some()).mode(create.unwrap_or(0) & 0o777);
        let file = options.custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(real)?;
        let metadata = file.metadata()?;
        // Its other name may be a log, or lie outside the root.
        if !metadata.is_file() || (mode.write || mode.truncate) && metadata.nlink() > 1 {
            return Err(Errno::FORBIDDEN);
        }
        if mode.truncate || create.is_some() {
            self.processes.forget_file(real);
            if metadata.len() > 0 {
                file.set_len(0)?;
            }
        }
        Ok(file)
    }

    fn open_text(
        &self,
        node: &Node,
        target: Target,
        path: PathBuf,
        mode: OpenMode,
        is_writable: bool,
    ) -> Result<OpenText> {
        let (open, inode) = {
            let state = node.state();
            (state.open.clone(), state.inode)
        };
        let version = match open {
            Some(version) if !mode.truncate => self.store.refresh(&version)?,
            _ => self.open_log(&target.stored, &path)?,
        };
        // Replaced since its lookup. Under direct I/O the kernel holds nothing of the old file.
        if version.stamp.inode != inode && !is_writable {
            return Err(Errno::STALE);
        }
        let stored = Stored::new(version, &target)?;
        let editor = if mode.write || mode.truncate {
            rustix::fs::access(&target.stored, Access::WRITE_OK).or_else(|error| match error {
                // The save will say so, and keep the text.
                rustix::io::Errno::ROFS => Ok(()),
                _ => Err(error),
            })?;
            Some(Editor::open(&self.store, Some(&stored), mode)?)
        } else {
            None
        };
        Ok(OpenText { target, path, stored: Some(stored), reader: Acquaintance::default(), editor })
    }

    pub(super) fn open_log(&self, stored: &Path, shown: &Path) -> Result<Version> {
        self.beneath(stored.parent().unwrap_or(stored))?;
        let version = self.store.open(stored);
        Ok(version.inspect_err(|error| {
            if error.kind == ErrorKind::Limit {
                self.notices.failed(shown, error);
            }
        })?)
    }

    /// Numbers a handle, and ties its node to the file that it has open.
    pub(super) fn register(&self, handle: &Arc<Handle>) -> u64 {
        let id = self.handles.add(handle.clone());
        let body = handle.body.lock();
        let mut state = handle.node.state();
        state.handles += 1;
        match &*body {
            Body::Plain(plain) => state.open_plain = Some(plain.file.clone()),
            Body::Text(text) => {
                if let Some(editor) = &text.editor {
                    editor.glimpse.set_handle(id);
                    state.drafts.retain(|draft| !Arc::ptr_eq(draft, &editor.glimpse));
                    state.drafts.push(editor.glimpse.clone());
                }
                if let (None, Some(stored)) = (&state.open, &text.stored) {
                    (state.inode, state.open) = (stored.version.stamp.inode, Some(stored.version.clone()));
                }
            }
            _ => {}
        }
        id
    }

    pub(super) fn read(&self, caller: Caller, handle: u64, offset: u64, size: u64) -> Result<Parts> {
        let handle = self.handles.get(handle)?;
        let wanted = offset..offset.saturating_add(size);
        let clip = |len: u64| wanted.start.min(len)..wanted.end.min(len);
        let bytes = match &mut *handle.body.lock() {
            Body::Text(text) => match text.editor.as_ref().and_then(Editor::draft) {
                Some(draft) => draft.text().to_vec(clip(draft.len()))?,
                None => return self.read_stored(caller, &handle.node, text, wanted),
            },
            Body::Plain(plain) => {
                let range = clip(plain.file.metadata()?.len());
                let mut bytes = vec![0; (range.end - range.start) as usize];
                let count = plain.file.read_at(&mut bytes, offset)?;
                bytes.truncate(count);
                bytes
            }
            Body::Errors => self.notices.read(offset, size)?,
            Body::Control => {
                let status = serde_json::to_vec(&self.status()).map_err(std::io::Error::from)?;
                let range = clip(status.len() as u64);
                status[range.start as usize..range.end as usize].to_vec()
            }
            Body::Listing(_) => return Err(Errno::IS_A_FOLDER),
        };
        let all = 0..bytes.len();
        Ok(vec![(Arc::new(bytes), all)])
    }

    fn read_stored(
        &self,
        caller: Caller,
        node: &Node,
        text: &mut OpenText,
        wanted: Range<u64>,
    ) -> Result<Parts> {
        let Some(stored) = &mut text.stored else { return Ok(Parts::new()) };
        let len = |stored: &Stored| stored.range.end - stored.range.start;
        // Cached reads are whole pages, and the kernel takes a short one for the end of the file.
        let is_cached = node.state().cached.is_some();
        if wanted.start >= len(stored) || is_cached && wanted.end > len(stored) {
            self.follow(node, stored, &text.target, self.store.refresh(&stored.version)?)?;
        }
        let share = |stored: &mut Stored| {
            let (start, len) = (stored.range.start, len(stored));
            stored.text.share(start + wanted.start.min(len)..start + wanted.end.min(len))
        };
        let parts = match share(stored) {
            Err(frames::Error::Changed) => {
                self.follow(node, stored, &text.target, self.store.reindex(&stored.version)?)?;
                share(stored)
            }
            parts => parts,
        }?;
        if !is_cached {
            text.reader.meet(caller, &self.processes).note_read(&text.target, &stored.base);
        }
        Ok(parts)
    }

    /// Moves a handle on to what its file holds now.
    fn follow(&self, node: &Node, stored: &mut Stored, target: &Target, newer: Version) -> Result<()> {
        if !Arc::ptr_eq(newer.text.index(), stored.version.text.index()) {
            self.note_growth(node, &newer);
            let base = if newer.text.continues(&stored.base)? {
                newer.text.index().clone()
            } else {
                stored.base.clone()
            };
            *stored = Stored { base, ..Stored::new(newer, target)? };
        }
        Ok(())
    }
}

impl OpenPlain {
    pub fn new(file: File, mode: OpenMode) -> Self {
        Self {
            file: Arc::new(file),
            is_writable: mode.write,
            append: mode.append,
            writer: Acquaintance::default(),
        }
    }
}
