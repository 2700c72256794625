//! What the mount shows of the root, and under which names. The disk is asked each time.
//!
//! No symbolic link is followed. One that stays inside the root shows as a link; any other is left out.

use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::FileType;

use super::errno::{Errno, Result};
use super::folders::{self, DirEntry};
use crate::agents::layout;
use crate::store::commit::is_temporary_name;

/// Added to the name of a file whose place a log takes, such as a decoded copy beside it.
const SHADOWED: &str = ".shadowed";
/// The kernel's own limit.
const MOST_LINKS: usize = 40;

pub struct MountedRoot {
    pub folder: PathBuf,
    /// The one log to show of it, if the root that was asked for is a file.
    pub only: Option<PathBuf>,
    mountpoint: PathBuf,
}

/// Something in the root.
pub struct RootItem {
    pub real: PathBuf,
    pub inode: u64,
    pub kind: RootItemKind,
}

pub enum RootItemKind {
    Folder,
    Log,
    File {
        is_shadowed: bool,
    },
    /// Where it leads, as a relative path within `sessions/`.
    Link(PathBuf),
}

impl MountedRoot {
    pub fn new(root: PathBuf, mountpoint: PathBuf) -> Self {
        let only = Some(root.clone()).filter(|root| !root.is_dir());
        Self { folder: only.as_deref().and_then(Path::parent).map_or(root, Path::to_owned), only, mountpoint }
    }

    /// As it was asked for: a folder, or a single log.
    pub fn path(&self) -> &Path {
        self.only.as_ref().unwrap_or(&self.folder)
    }

    /// `folder`, if no part of its path below the root has become a link since it was looked up.
    pub fn beneath<'a>(&self, folder: &'a Path) -> Result<&'a Path> {
        let is_below = |part: &&Path| *part != self.folder && part.starts_with(&self.folder);
        for part in folder.ancestors().take_while(is_below) {
            if !fs::symlink_metadata(part)?.is_dir() {
                return Err(Errno::NOT_FOUND);
            }
        }
        Ok(folder)
    }

    /// Likewise for a file.
    pub fn file_beneath<'a>(&self, file: &'a Path) -> Result<&'a Path> {
        self.beneath(file.parent().unwrap_or(file)).map(|_| file)
    }

    pub fn child(&self, folder: &Path, name: &OsStr) -> Result<Option<RootItem>> {
        let path = self.beneath(folder)?.join(name);
        if let Some((real, found)) = self.log_shown_as(&path) {
            return Ok(Some(RootItem { real, inode: found.ino(), kind: RootItemKind::Log }));
        } else if self.only.is_some() {
            return Ok(None);
        }
        let shadowed = name
            .as_bytes()
            .strip_suffix(SHADOWED.as_bytes())
            .map(|name| folder.join(OsStr::from_bytes(name)));
        for real in std::iter::once(path.clone()).chain(shadowed).chain(layout::stored_paths(&path)) {
            match fs::symlink_metadata(&real) {
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Err(error.into()),
                Err(_) => {}
                Ok(found) if found.is_dir() && real == path && !is_temporary_name(name) => {
                    return Ok(Some(RootItem { real, inode: 0, kind: RootItemKind::Folder }));
                }
                Ok(found) => {
                    let shown = self.show(real, FileType::from_raw_mode(found.mode()), found.ino());
                    if let Some((_, item)) = shown.filter(|(shown, _)| shown == name) {
                        return Ok(Some(item));
                    }
                }
            }
        }
        Ok(None)
    }

    pub fn children(&self, folder: &Path) -> Result<Vec<(OsString, RootItem)>> {
        if let Some(only) = &self.only {
            let name = shown_name(only);
            return Ok(Vec::from_iter(self.child(folder, name)?.map(|item| (name.to_owned(), item))));
        }
        let entries = folders::entries(self.beneath(folder)?)?;
        let has_compressed = entries.iter().any(|entry| layout::without_suffix(&entry.name).is_some());
        let show = |DirEntry { name, kind, inode }| match folder.join(&name) {
            // Spares a store of thousands of sessions two system calls for each.
            real if kind.is_dir() && !has_compressed && !is_temporary_name(&name) => {
                Some((name, RootItem { real, inode: 0, kind: RootItemKind::Folder }))
            }
            real => self.show(real, kind, inode),
        };
        Ok(entries.into_iter().filter_map(show).collect())
    }

    /// The stored log that shows as `shown`.
    fn log_shown_as(&self, shown: &Path) -> Option<(PathBuf, Metadata)> {
        let is_log = |stored: &Path| match &self.only {
            Some(only) => stored == only,
            None => shows_as_text(stored),
        };
        layout::stored_paths(shown)
            .filter(|stored| stored.with_file_name(shown_name(stored)) == shown)
            .find_map(|stored| regular(&stored).filter(|_| is_log(&stored)).map(|found| (stored, found)))
    }

    /// The name under which something in the store shows, if it does.
    fn show(&self, real: PathBuf, kind: FileType, inode: u64) -> Option<(OsString, RootItem)> {
        let mut name = real.file_name().filter(|name| !is_temporary_name(name))?.to_owned();
        let is_log = kind.is_file() && shows_as_text(&real);
        // A link to a log leads to text, so it drops its suffix as the log does.
        if is_log || kind.is_symlink() && layout::is_log_name(&name) {
            name = shown_name(&real).to_owned();
        }
        let wanted = real.with_file_name(&name);
        let has_precedence = is_log && layout::stored_paths(&wanted).next().as_ref() == Some(&real);
        let is_shadowed =
            !has_precedence && self.log_shown_as(&wanted).is_some_and(|(stored, _)| stored != real);
        if is_shadowed {
            name = real.file_name()?.to_owned();
            name.push(SHADOWED);
        }
        let (kind, inode) = match kind {
            _ if is_log && !is_shadowed => (RootItemKind::Log, inode),
            kind if kind.is_dir() => (RootItemKind::Folder, 0),
            kind if kind.is_symlink() => (RootItemKind::Link(self.link_target(&real)?), inode),
            kind if kind.is_file() => (RootItemKind::File { is_shadowed }, inode),
            _ => return None,
        };
        Some((name, RootItem { real, inode, kind }))
    }

    /// `None` if it leaves the root.
    fn link_target(&self, link: &Path) -> Option<PathBuf> {
        let mut target = self.resolve(link)?;
        if target.is_file() && shows_as_text(&target) {
            target = target.with_file_name(shown_name(&target));
        }
        let up: PathBuf = link.parent()?.strip_prefix(&self.folder).ok()?.iter().map(|_| "..").collect();
        Some(Path::new(".").join(up).join(target.strip_prefix(&self.folder).ok()?))
    }

    /// A step at a time, because a step into our own mount would have us wait for ourselves.
    fn resolve(&self, link: &Path) -> Option<PathBuf> {
        let (mut at, mut links) = (link.parent()?.to_owned(), 0..MOST_LINKS);
        let mut steps = vec![link.file_name()?.to_owned()];
        while let Some(step) = steps.pop() {
            match step.to_str() {
                Some(".") => {}
                Some("..") => _ = at.pop(),
                _ => at.push(step),
            }
            if at.starts_with(&self.mountpoint) {
                return None;
            } else if fs::symlink_metadata(&at).ok()?.is_symlink() {
                links.next()?;
                steps.extend(fs::read_link(&at).ok()?.iter().rev().map(OsString::from));
                at.pop();
            }
        }
        Some(at)
    }
}

fn shows_as_text(file: &Path) -> bool {
    layout::is_log(file) || layout::is_compressed_copy(file)
}

pub fn shown_name(stored: &Path) -> &OsStr {
    layout::shown_name(stored.file_name().unwrap_or_default())
}

pub fn regular(path: &Path) -> Option<Metadata> {
    fs::symlink_metadata(path).ok().filter(Metadata::is_file)
}
