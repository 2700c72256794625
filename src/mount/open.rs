//! Opening a file: which version the handle gets, and what the kernel may cache of it.

use std::fs::File;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustix::fs::Access;

use super::Fs;
use super::editor::Editor;
use super::errno::{Errno, Result};
use super::handles::{Body, Handle, OpenPlain, OpenText, Stored};
use super::nodes::Node;
use super::processes::Acquaintance;
use super::tree::{Entry, Target};
use crate::agents::Version;
use crate::error::ErrorKind;
use crate::sys::Stamp;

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
    /// Nothing, and the size that it has is that of a file which was replaced since the lookup.
    Outdated,
    Anew,
    Keep,
}

impl Fs {
    pub(super) fn open(&self, id: u64, mode: OpenMode) -> Result<(u64, Caching)> {
        let node = self.nodes.get(id)?;
        // Counted from here, so that the node stands for one file while the handle is made.
        node.state().handles += 1;
        let opened = self.open_node(&node, mode);
        node.close();
        opened
    }

    fn open_node(&self, node: &Arc<Node>, mode: OpenMode) -> Result<(u64, Caching)> {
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
                let text = self.open_text(node, target, path, mode, is_writable)?;
                let stamp = text.stored.as_ref().map(|stored| stored.version.stamp).filter(|_| !is_writable);
                (Body::Text(Box::new(text)), stamp)
            }
            _ => return Err(Errno::IS_A_FOLDER),
        };
        let (cached, has_moved_on) = {
            let mut state = node.state();
            (std::mem::replace(&mut state.cached, stamp), state.has_moved_on)
        };
        let caching = match stamp {
            None if has_moved_on => Caching::Outdated,
            None => Caching::None,
            _ if cached == stamp => Caching::Keep,
            _ => Caching::Anew,
        };
        Ok((self.register(&Handle::new(node.clone(), body)), caching))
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
        if target.frame.is_none() && mode.read {
            self.sweep.note_read(&target.stored);
        }
        let version = match open {
            Some(version) if !mode.truncate => self.store.refresh(&version)?,
            _ => self.open_log(&target.stored, &path)?,
        };
        // Replaced since its lookup, and the page cache may hold the old file.
        if version.stamp.inode != inode && !is_writable {
            return Err(Errno::STALE);
        }
        let bound = node.bind(&version);
        let is_another = bound.stamp.inode != version.stamp.inode && !mode.truncate;
        let stored = Stored::new(if is_another { bound } else { version }, &target)?;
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
        handle.opens.fetch_add(1, Relaxed);
        match &*body {
            Body::Plain(plain) => state.open_plain = Some(plain.file.clone()),
            Body::Text(text) => {
                if let Some(editor) = &text.editor {
                    editor.glimpse.set_handle(id);
                    state.drafts.retain(|draft| !Arc::ptr_eq(draft, &editor.glimpse));
                    state.drafts.push(editor.glimpse.clone());
                }
            }
            _ => {}
        }
        id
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
