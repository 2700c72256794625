//! What `stat`, `access` and `statfs` say.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::Access;

use super::changes::Changes;
use super::errno::{Errno, Result};
use super::nodes::Node;
use super::tree::{Entry, Kind, Target};
use super::{Caller, Fs};
use crate::agents::Version;
use crate::sys::linux;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attr {
    pub id: u64,
    pub kind: Kind,
    pub size: u64,
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
    pub modified: SystemTime,
    pub changed: SystemTime,
    /// The kernel must ask again each time: it differs by caller, or must never lag.
    pub is_volatile: bool,
}

impl Fs {
    pub(super) fn getattr(&self, caller: Caller, id: u64, handle: Option<u64>) -> Result<Attr> {
        self.attr(&*self.nodes.get(id)?, caller, handle)
    }

    pub(super) fn attr(&self, node: &Node, caller: Caller, handle: Option<u64>) -> Result<Attr> {
        let (entry, open_plain, drafts) = {
            let state = node.state();
            (state.entry.clone(), state.open_plain.clone(), state.drafts.clone())
        };
        let own = Attr {
            id: node.id,
            kind: entry.kind(),
            size: 0,
            mode: 0o555,
            uid: self.owner.0,
            gid: self.owner.1,
            modified: self.mounted,
            changed: self.mounted,
            is_volatile: !drafts.is_empty(),
        };
        let like = |stored: &Metadata| {
            let since = Duration::new(stored.ctime().try_into().unwrap_or(0), stored.ctime_nsec() as u32);
            let (modified, changed) =
                (stored.modified().unwrap_or(self.mounted), SystemTime::UNIX_EPOCH + since);
            Attr {
                size: stored.len(),
                mode: stored.mode() & 0o7777,
                uid: stored.uid(),
                gid: stored.gid(),
                modified,
                changed,
                ..own
            }
        };
        let unwritable = |attr: Attr| Attr { mode: attr.mode & !0o222, ..attr };
        let folder_of = |log: &Path| fs::symlink_metadata(log.parent().unwrap_or(log));

        let mut attr = match &entry {
            Entry::Top => own,
            Entry::Control => Attr { mode: 0o400, ..own },
            Entry::Errors => {
                let (size, modified) = self.notices.size_and_time();
                Attr { mode: 0o400, size, modified, changed: modified, is_volatile: true, ..own }
            }
            Entry::Folder { real, .. } => like(&fs::symlink_metadata(real)?),
            Entry::Frames { stored } => like(&folder_of(stored)?),
            // As open to others as the folder or the log is now; the state folder's own are all private.
            Entry::Shelf { like: path, .. } => match fs::symlink_metadata(path) {
                Ok(folder) if folder.is_dir() => unwritable(like(&folder)),
                Ok(log) => Attr { mode: (log.mode() & 0o444) | (log.mode() & 0o444) >> 2, ..like(&log) },
                Err(_) => Attr { mode: 0o500, ..own },
            },
            Entry::Link { real } => {
                let size = self.link_target(real).ok_or(Errno::NOT_FOUND)?.as_os_str().len() as u64;
                Attr { size, ..like(&fs::symlink_metadata(real)?) }
            }
            Entry::Plain { real, writable } => {
                let attr =
                    like(&open_plain.map_or_else(|| fs::symlink_metadata(real), |file| file.metadata())?);
                if *writable { attr } else { unwritable(attr) }
            }
            Entry::Text { target, writable } => {
                let (stored, size) = self.measure(node, target)?;
                // `tail -f` must see an append at once. And if the file was replaced since the lookup,
                // whoever opened the node just before has the old one.
                let state = node.state();
                let is_volatile = own.is_volatile || state.open.is_some() || stored.ino() != state.inode;
                let attr = Attr { size, is_volatile, ..like(&stored) };
                if *writable { attr } else { unwritable(attr) }
            }
            Entry::NewLog { .. } => {
                let draft = drafts
                    .first()
                    .cloned()
                    .or_else(|| self.handles.unborn_draft(node))
                    .ok_or(Errno::NOT_FOUND)?;
                let Changes { mode, uid, gid, modified } = draft.changes();
                let (uid, gid, modified) = (
                    uid.unwrap_or(own.uid),
                    gid.unwrap_or(own.gid),
                    modified.unwrap_or_else(SystemTime::now),
                );
                Attr {
                    size: draft.len(),
                    mode: mode.unwrap_or(0o600),
                    uid,
                    gid,
                    modified,
                    is_volatile: true,
                    ..own
                }
            }
        };
        // A draft shows only to its writer. `fstat` names no handle, so go by the process too.
        if drafts.iter().any(|draft| draft.is_changed()) {
            let process = handle.is_none().then(|| linux::process_of(caller.0)).flatten();
            if let Some(draft) =
                drafts.iter().find(|draft| draft.is_changed() && draft.belongs_to(handle, process))
            {
                attr.size = draft.len();
            }
        }
        Ok(attr)
    }

    /// The stored file and the decoded size. A log that cannot be read still lists; opening it says why.
    fn measure(&self, node: &Node, target: &Target) -> Result<(Metadata, u64)> {
        let open = node.state().open.clone();
        let version = match open {
            Some(version) => self
                .store
                .refresh(&version)
                .inspect(|newer| self.note_growth(node, newer))
                .or(Ok::<_, Errno>(version))?,
            None => {
                let stored = fs::symlink_metadata(&target.stored)?;
                if let (None, Some(size)) = (target.frame, self.store.known_len(&target.stored, &stored)) {
                    return Ok((stored, size));
                }
                if target.frame.is_none() {
                    self.sweep.note_stat(&target.stored);
                }
                match self.store.open(&target.stored) {
                    Ok(version) => version,
                    Err(_) => return Ok((stored.clone(), stored.len())),
                }
            }
        };
        let range = target.range_in(&version)?;
        Ok((version.metadata, range.end - range.start))
    }

    /// Keeps the node's open file up to date, so that the next refresh starts from here.
    pub(super) fn note_growth(&self, node: &Node, newer: &Version) {
        if let Some(open) = node.state().open.as_mut().filter(|open| open.stamp.inode == newer.stamp.inode) {
            *open = newer.clone();
        }
    }

    /// Asked only where the kernel does not check modes itself: then the caller is the mount's user.
    pub(super) fn access(&self, id: u64, wanted: Access) -> Result<()> {
        let entry = self.nodes.get(id)?.place().0;
        let real = match &entry {
            Entry::Folder { real, .. } | Entry::Plain { real, writable: true } => real,
            Entry::Text { target, writable: true } => &target.stored,
            Entry::Frames { .. } | Entry::NewLog { .. } => return Ok(()),
            _ if wanted.contains(Access::WRITE_OK) => return Err(Errno::READ_ONLY),
            _ if wanted.contains(Access::EXEC_OK) && entry.kind() == Kind::File => {
                return Err(Errno(libc::EACCES));
            }
            _ => return Ok(()),
        };
        Ok(rustix::fs::access(real, wanted)?)
    }

    pub(super) fn statfs(&self) -> Result<rustix::fs::StatVfs> {
        Ok(rustix::fs::statvfs(&self.root)?)
    }
}

impl Target {
    /// Its part of the text.
    pub fn range_in(&self, version: &Version) -> Result<std::ops::Range<u64>> {
        match self.frame {
            None => Ok(0..version.text.len()),
            Some(number) => Ok(version.text.frame(number)?.ok_or(Errno::NOT_FOUND)?.text),
        }
    }
}
