//! What `stat` says of a node, and the changes to owner, mode and time.

use std::fs::{self, Metadata};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::{Access, AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT};

use super::errno::{Errno, Result};
use super::nodes::Node;
use super::tree::{Entry, Kind, Target};
use super::{Caller, Fs};
use crate::platform;
use crate::store::Version;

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

impl Attr {
    /// For a listed entry, about which the kernel must ask before it tells anyone.
    pub fn unknown(id: u64, kind: Kind) -> Self {
        let never = SystemTime::UNIX_EPOCH;
        Self {
            id,
            kind,
            size: 0,
            mode: 0,
            uid: 0,
            gid: 0,
            modified: never,
            changed: never,
            is_volatile: true,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Changes {
    pub mode: Option<u32>,
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    pub modified: Option<SystemTime>,
}

impl Changes {
    pub fn over(self, earlier: Self) -> Self {
        let Self { mode, uid, gid, modified } = earlier;
        Self {
            mode: self.mode.or(mode),
            uid: self.uid.or(uid),
            gid: self.gid.or(gid),
            modified: self.modified.or(modified),
        }
    }

    /// Changes nothing that is so already, which would move the change time.
    fn apply(self, path: &Path) -> Result<()> {
        let now = fs::symlink_metadata(path)?;
        let (uid, gid) = (self.uid.filter(|&uid| uid != now.uid()), self.gid.filter(|&gid| gid != now.gid()));
        if uid.is_some() || gid.is_some() {
            std::os::unix::fs::lchown(path, uid, gid)?;
        }
        // A mount by root must not let anyone plant a setuid program in the store.
        let mode = self.mode.map(|mode| mode & if now.is_dir() { 0o7777 } else { 0o1777 });
        if let Some(mode) = mode.filter(|&mode| mode != now.mode() & 0o7777 && !now.is_symlink()) {
            fs::set_permissions(path, fs::Permissions::from_mode(mode))?;
        }
        if let Some(time) = self.modified.filter(|&time| now.modified().ok() != Some(time)) {
            let last_access = Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT };
            let times = Timestamps { last_access, last_modification: timespec(time)? };
            rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?;
        }
        Ok(())
    }
}

fn timespec(time: SystemTime) -> Result<Timespec> {
    match time.duration_since(SystemTime::UNIX_EPOCH) {
        Ok(since) => Timespec::try_from(since).ok(),
        Err(before) => {
            Timespec::try_from(before.duration()).ok().and_then(|span| Timespec::default().checked_sub(span))
        }
    }
    .ok_or(Errno::INVALID)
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
            // As open to others as the store's folder is; the state folder's own are all private.
            Entry::Shelf { like: path, .. } => match fs::symlink_metadata(path) {
                Ok(folder) if folder.is_dir() => unwritable(like(&folder)),
                Ok(_) => unwritable(like(&folder_of(path)?)),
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
                if *writable {
                    Attr { size, ..like(&stored) }
                } else {
                    unwritable(Attr { size, ..like(&stored) })
                }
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
            let process = handle.is_none().then(|| platform::process_of(caller.0)).flatten();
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
                    self.sweep.note(&target.stored);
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

    pub(super) fn change(&self, node: &Node, changes: Changes) -> Result<()> {
        if changes.mode.is_none()
            && changes.uid.is_none()
            && changes.gid.is_none()
            && changes.modified.is_none()
        {
            return Ok(());
        }
        let (entry, drafts) = {
            let state = node.state();
            (state.entry.clone(), state.drafts.clone())
        };
        // `cp -a` and `tar` set these before they close: they must wait for the verdict too.
        let mut unsaved: Vec<_> = drafts.into_iter().filter(|draft| draft.is_changed()).collect();
        unsaved.extend(self.handles.unborn_draft(node));
        unsaved.iter().for_each(|draft| draft.change(changes));
        match &entry {
            _ if self.read_only => Err(Errno::READ_ONLY),
            _ if !unsaved.is_empty() => Ok(()),
            Entry::Folder { real, .. } if self.only.is_none() => changes.apply(self.beneath(real)?),
            Entry::Text { target: Target { stored, frame: None }, writable: true } => {
                self.change_file(stored, changes)
            }
            Entry::Plain { real, writable: true } => {
                self.change_file(real, changes)?;
                if changes.modified.is_some() {
                    self.processes.note_time_set(real);
                }
                Ok(())
            }
            // Editors give a frame the mode that it has; it has none of its own.
            Entry::Text { writable: true, .. }
            | Entry::Frames { .. }
            | Entry::Folder { .. }
            | Entry::Link { .. } => Ok(()),
            _ => Err(Errno::READ_ONLY),
        }
    }

    fn change_file(&self, real: &Path, changes: Changes) -> Result<()> {
        self.beneath(real.parent().unwrap_or(real))?;
        changes.apply(real)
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
