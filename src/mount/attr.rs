//! What `stat` and `access` say of a node, and what `chmod`, `chown` and `utimens` do to it.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::Access;

use super::changes::Changes;
use super::context::MountContext;
use super::errno::{Errno, Result};
use super::files::Services;
use super::nodes::{Node, Opened};
use super::view::{AttributeSource, Backing, FileKind, Generated, Target, TreeEntry};
use crate::sys::Stamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attr {
    pub id: u64,
    /// `st_ino`
    pub number: u64,
    pub kind: FileKind,
    pub size: u64,
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
    pub modified: SystemTime,
    pub changed: SystemTime,
    /// These attributes must never be out of date, so the kernel has to ask again each time.
    pub is_volatile: bool,
}

impl Attr {
    fn like(self, stored: &Metadata) -> Self {
        let since = Duration::new(stored.ctime().try_into().unwrap_or(0), stored.ctime_nsec() as u32);
        Self {
            size: stored.len(),
            mode: stored.mode() & 0o7777,
            uid: stored.uid(),
            gid: stored.gid(),
            modified: stored.modified().unwrap_or(self.modified),
            changed: SystemTime::UNIX_EPOCH + since,
            ..self
        }
    }

    fn writable(self, is_writable: bool) -> Self {
        if is_writable { self } else { Self { mode: self.mode & !0o222, ..self } }
    }
}

pub fn of(services: &Services, node: &Node) -> Result<Attr> {
    with_size(services, node, None)
}

/// Returns the attributes to send with a listing. Returns `None` for a file that is open, or whose size would take decoding.
pub fn to_lease(services: &Services, node: &Node) -> Option<Attr> {
    let known = match node.entry() {
        _ if node.state().handles > 0 => return None,
        TreeEntry::Generated(_) | TreeEntry::Text { target: Target { section: Some(_), .. }, .. } => {
            return None;
        }
        TreeEntry::Text { target, .. } => {
            services.saver.leases.grant();
            let stored = fs::symlink_metadata(&target.stored).ok()?;
            Some(services.context.store.known_len(&target.stored, &stored).map(|size| (stored, size))?)
        }
        _ => None,
    };
    with_size(services, node, known).ok().filter(|attr| !attr.is_volatile)
}

/// `known` is what [`measure_stored`] would say of a log.
fn with_size(services: &Services, node: &Node, known: Option<(Metadata, u64)>) -> Result<Attr> {
    let MountContext { owner, mounted, .. } = &*services.context;
    let state = node.state();
    let (entry, open, is_new) = (state.entry.clone(), state.open.clone(), state.is_new);
    let draft = state.drafts.iter().rfind(|draft| draft.is_changed()).cloned();
    let own = Attr {
        id: node.id,
        number: node.number,
        kind: entry.kind(),
        size: 0,
        mode: 0o555,
        uid: owner.0,
        gid: owner.1,
        modified: *mounted,
        changed: *mounted,
        is_volatile: state.is_private,
    };
    drop(state);
    let real_file = |real: &Path| match &open {
        Some(Opened::Plain(file)) => file.metadata(),
        _ => fs::symlink_metadata(real),
    };
    let attr = match &entry {
        _ if is_new => {
            let Changes { mode, uid, gid, modified } = draft.as_ref().ok_or(Errno::NOT_FOUND)?.changes();
            let (uid, gid) = (uid.unwrap_or(own.uid), gid.unwrap_or(own.gid));
            Attr {
                mode: mode.unwrap_or(0o600),
                uid,
                gid,
                modified: modified.unwrap_or_else(SystemTime::now),
                ..own
            }
        }
        TreeEntry::Folder(folder) => match folder.backing() {
            Backing::None => {
                let Changes { mode, uid, gid, modified } = *services.top_attributes.lock();
                let (uid, gid) = (uid.unwrap_or(own.uid), gid.unwrap_or(own.gid));
                Attr {
                    mode: mode.unwrap_or(own.mode),
                    uid,
                    gid,
                    modified: modified.unwrap_or(own.modified),
                    ..own
                }
            }
            Backing::Real(real) | Backing::Scratch(real) => own.like(&fs::symlink_metadata(real)?),
            Backing::ReadOnly(like) => match fs::symlink_metadata(like) {
                Ok(folder) if folder.is_dir() => own.like(&folder).writable(false),
                Ok(file) if file.is_file() => {
                    Attr { mode: (file.mode() & 0o444) | (file.mode() & 0o444) >> 2, ..own.like(&file) }
                }
                _ => Attr { mode: 0o500, ..own },
            },
        },
        TreeEntry::Link { target, real } => {
            let like = real.as_ref().map(fs::symlink_metadata).transpose()?;
            let attr = like.map_or(Attr { mode: 0o777, ..own }, |like| own.like(&like));
            Attr { size: target.as_os_str().len() as u64, ..attr }
        }
        TreeEntry::Plain { real, writable } => own.like(&real_file(real)?).writable(*writable),
        TreeEntry::Checked(file) => own.like(&real_file(file.path())?),
        TreeEntry::Generated(file) => {
            let size = measure_generated(services, node, &**file)?;
            let attr = match file.attribute_source() {
                Ok(AttributeSource::Of(like)) => own.like(&like).writable(false),
                Ok(AttributeSource::Private(modified)) => {
                    Attr { mode: 0o400, modified, changed: modified, ..own }
                }
                Err(_) if open.is_some() => Attr { mode: 0o400, ..own },
                Err(errno) => return Err(errno),
            };
            Attr { size, is_volatile: true, ..attr }
        }
        TreeEntry::Text { target, writable } => {
            let (stored, size) = measure(services, node, target, known)?;
            // `tail -f` must see an append at once.
            let state = node.state();
            let is_volatile = own.is_volatile || state.open.is_some() || state.is_outdated;
            Attr { size, is_volatile, ..own.like(&stored) }.writable(*writable)
        }
    };
    Ok(Attr { size: draft.map_or(attr.size, |draft| draft.len()), ..attr })
}

/// Returns the size of a generated file. A text that has become shorter gets another node at its lookup.
fn measure_generated(services: &Services, node: &Node, file: &dyn Generated) -> Result<u64> {
    loop {
        let opened = node.state().open.clone();
        if let Some(Opened::Generated(text)) = opened {
            return text.update(&services.kernel, node, file);
        }
        let size = file.len()?;
        let mut state = node.state();
        if !matches!(state.open, Some(Opened::Generated(_))) {
            state.is_outdated |= size < state.longest;
            state.longest = state.longest.max(size);
            return Ok(size);
        }
    }
}

/// Returns the stored file's metadata and the size of the decoded text.
fn measure(
    services: &Services,
    node: &Node,
    target: &Target,
    known: Option<(Metadata, u64)>,
) -> Result<(Metadata, u64)> {
    let store = &services.context.store;
    let open = node.state().open.clone();
    match open {
        Some(Opened::Cached(text)) => {
            let updated = text.update(&services.kernel, |served| store.refresh(served));
            let (extent, was_rewritten) = updated.unwrap_or_else(|_| (text.shown(), true));
            node.state().is_outdated |= was_rewritten;
            return Ok((extent.version.metadata.clone(), extent.len()));
        }
        Some(Opened::Direct(version)) => {
            let version = store.refresh(&version).unwrap_or(*version);
            let range = target.range_in(&version)?;
            return Ok((version.metadata, range.end - range.start));
        }
        _ => {}
    }
    let (stored, size) = known.map_or_else(|| measure_stored(&services.context, target), Ok)?;
    let mut state = node.state();
    if matches!(state.open, Some(Opened::Cached(_))) {
        drop(state);
        return measure(services, node, target, None);
    }
    state.show(Stamp::of(&stored));
    state.longest = state.longest.max(size);
    Ok((stored, size))
}

/// A log that cannot be read still lists; opening it says why.
fn measure_stored(context: &MountContext, target: &Target) -> Result<(Metadata, u64)> {
    let MountContext { store, prefetch, notices, root, .. } = context;
    let stored = fs::symlink_metadata(&target.stored)?;
    if target.section.is_none() {
        match store.known_len(&target.stored, &stored) {
            Some(size) => return Ok((stored, size)),
            None => prefetch.note_stat(&target.stored),
        }
    }
    match store.open_guessing(&target.stored).inspect(|log| notices.report_damage(root, log)) {
        Ok(version) => target.range_in(&version).map(|range| (version.metadata, range.end - range.start)),
        Err(_) => Ok((stored.clone(), stored.len())),
    }
}

/// Answers `access`. The kernel asks only where it does not check modes itself, and then the caller is the mount's user.
pub fn access(node: &Node, wanted: Access) -> Result<()> {
    let (entry, is_new) = (node.entry(), node.state().is_new);
    let real = match &entry {
        _ if is_new => return Ok(()),
        TreeEntry::Folder(folder) => match folder.backing() {
            Backing::Real(real) => Some(real),
            Backing::Scratch(_) => return Ok(()),
            Backing::None | Backing::ReadOnly(_) => None,
        },
        TreeEntry::Plain { real, writable: true } => Some(real.as_path()),
        TreeEntry::Text { target, writable: true } => Some(target.stored.as_path()),
        TreeEntry::Checked(file) => Some(file.path()),
        _ => None,
    };
    match real {
        Some(real) => Ok(rustix::fs::access(real, wanted)?),
        None if wanted.contains(Access::WRITE_OK) => Err(Errno::READ_ONLY),
        None if wanted.contains(Access::EXEC_OK) && entry.kind() == FileKind::File => {
            Err(Errno(libc::EACCES))
        }
        None => Ok(()),
    }
}

pub fn change(services: &Services, node: &Node, changes: Changes) -> Result<()> {
    let root = &services.context.root;
    if changes == Changes::default() {
        return Ok(());
    } else if services.context.read_only {
        return Err(Errno::READ_ONLY);
    }
    // `cp -a` and `tar` set these before they close: they must wait for the verdict too.
    let unsaved = node
        .state()
        .drafts
        .iter()
        .filter(|draft| draft.is_changed())
        .map(|draft| draft.change(changes))
        .count();
    match &node.entry() {
        _ if unsaved > 0 => Ok(()),
        TreeEntry::Folder(folder) => match folder.backing() {
            Backing::Real(real) => changes.apply(root.beneath(real)?),
            Backing::Scratch(_) => Ok(()),
            Backing::None => {
                let mut attributes = services.top_attributes.lock();
                *attributes = changes.over(*attributes);
                Ok(())
            }
            Backing::ReadOnly(_) => Err(Errno::READ_ONLY),
        },
        TreeEntry::Text { target: Target { stored, section: None }, writable: true } => {
            changes.apply(root.file_beneath(stored)?)
        }
        TreeEntry::Checked(file) => changes.apply(file.path()),
        TreeEntry::Plain { real, writable: true } => {
            changes.apply(root.file_beneath(real)?)?;
            changes.modified.inspect(|_| services.processes.note_time_set(real));
            Ok(())
        }
        // Editors give a section the mode that it has; it has none of its own.
        TreeEntry::Text { writable: true, .. } | TreeEntry::Link { real: Some(_), .. } => Ok(()),
        _ => Err(Errno::READ_ONLY),
    }
}
