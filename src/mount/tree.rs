//! What each name in the mount stands for. Nothing here is remembered: the store is asked each time.
//!
//! No symbolic link is followed. One that stays inside the root shows as a link; any other is left out.

use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_128;

use super::errno::{Errno, Result};
use super::{Fs, control};
use crate::agents::layout;
use crate::store::Shelf;
use crate::store::commit::is_temporary_name;
use crate::store::history::Folder;
use crate::sys;

/// Added to the name of a file whose place a log takes, such as a decoded copy beside it.
const SHADOWED: &str = ".shadowed";
const TOP: [&str; 5] = ["sessions", "frames", "history", "rejected", "errors"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Sessions,
    Frames,
}

/// A log, or one of its frames.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub stored: PathBuf,
    pub frame: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    Top,
    Errors,
    Control,
    /// A folder of the store.
    Folder {
        real: PathBuf,
        view: View,
    },
    /// `frames/P`
    Frames {
        stored: PathBuf,
    },
    /// A folder under `history/` or `rejected/`, for the folder or log `like`.
    Shelf {
        shelf: Shelf,
        like: PathBuf,
    },
    /// Decoded text. A kept version is not writable.
    Text {
        target: Target,
        writable: bool,
    },
    /// A log that is being written and is not stored yet.
    NewLog {
        stored: PathBuf,
    },
    /// A file that shows as it is.
    Plain {
        real: PathBuf,
        writable: bool,
    },
    Link {
        real: PathBuf,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Folder,
    File,
    Link,
}

impl Entry {
    pub fn log(stored: PathBuf) -> Self {
        Self::Text { target: Target { stored, frame: None }, writable: true }
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Top | Self::Folder { .. } | Self::Frames { .. } | Self::Shelf { .. } => Kind::Folder,
            Self::Link { .. } => Kind::Link,
            _ => Kind::File,
        }
    }
}

/// An entry, and the inode of the stored file that it stands for; 0 if it stands for none.
#[derive(Clone)]
pub struct Found {
    pub entry: Entry,
    pub inode: u64,
}

impl Found {
    pub fn made_up(entry: Entry) -> Self {
        Self { entry, inode: 0 }
    }
}

pub fn frame_name(number: u64, frames: u64) -> String {
    // Wider only where six digits would not sort.
    let width = frames.saturating_sub(1).checked_ilog10().map_or(0, |log| log as usize + 1).max(6);
    format!("{number:0width$}.jsonl")
}

/// The number in a name such as `000012.jsonl`.
pub fn number_in(name: &OsStr) -> Option<u64> {
    name.to_str()?
        .strip_suffix(".jsonl")
        .filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))?
        .parse()
        .ok()
}

impl Fs {
    /// What `name` stands for in the folder `parent`, which is at `path` in the mount.
    pub(super) fn child(&self, parent: &Entry, path: &Path, name: &OsStr) -> Result<Found> {
        let own = match parent {
            Entry::Top => self.top_child(name).map(Found::made_up),
            Entry::Folder { real, view } => self.store_child(real, *view, name)?,
            Entry::Frames { stored } => self.frame_child(stored, name)?,
            Entry::Shelf { shelf, like } => self.shelf_child(*shelf, like, name)?,
            _ => return Err(Errno::NOT_A_FOLDER),
        };
        let in_scratch = || {
            let real = self.scratch_for(parent, path)?.join(name);
            Some(Found { inode: regular(&real)?.ino(), entry: Entry::Plain { real, writable: true } })
        };
        own.or_else(in_scratch).ok_or(Errno::NOT_FOUND)
    }

    pub(super) fn children(&self, parent: &Entry, path: &Path) -> Result<Vec<(OsString, Found)>> {
        let mut all = match parent {
            Entry::Top => TOP
                .iter()
                .filter_map(|name| Some((name.into(), Found::made_up(self.top_child(name.as_ref())?))))
                .collect(),
            Entry::Folder { real, view } => self.store_children(real, *view)?,
            Entry::Frames { .. } => Vec::new(),
            Entry::Shelf { shelf, like } => self.shelf_children(*shelf, like)?,
            _ => return Err(Errno::NOT_A_FOLDER),
        };
        for (real, _) in self.scratch_for(parent, path).iter().flat_map(|folder| sys::entries(folder)) {
            let name = real.file_name().unwrap_or_default();
            all.extend(self.child(parent, path, name).map(|found| (name.to_owned(), found)));
        }
        all.sort_by(|a, b| a.0.cmp(&b.0));
        all.dedup_by(|a, b| a.0 == b.0);
        Ok(all)
    }

    /// The folder that holds the files that tools make beside logs. In the store, where it can be.
    pub(super) fn folder_for_files(&self, parent: &Entry, path: &Path) -> Result<PathBuf> {
        match parent {
            _ if self.read_only => Err(Errno::READ_ONLY),
            Entry::Folder { real, view: View::Sessions } if self.only.is_none() => {
                self.beneath(real).map(Path::to_owned)
            }
            Entry::Folder { .. } | Entry::Frames { .. } => {
                let mut scratch = self.scratch.lock();
                let scratch = match &*scratch {
                    Some(scratch) => scratch,
                    None => scratch.insert(self.store.state.scratch()?),
                };
                let folder = scratch_folder(scratch.path(), path);
                fs::create_dir_all(&folder)?;
                Ok(folder)
            }
            _ => Err(Errno::READ_ONLY),
        }
    }

    fn scratch_for(&self, parent: &Entry, path: &Path) -> Option<PathBuf> {
        let is_in_store = matches!(parent, Entry::Folder { view: View::Sessions, .. }) && self.only.is_none();
        if is_in_store { None } else { Some(scratch_folder(self.scratch.lock().as_ref()?.path(), path)) }
    }

    /// `folder`, if no part of its path below the root has become a link since it was looked up.
    pub(super) fn beneath<'a>(&self, folder: &'a Path) -> Result<&'a Path> {
        for part in folder.ancestors().take_while(|part| *part != self.root && part.starts_with(&self.root)) {
            if !fs::symlink_metadata(part)?.is_dir() {
                return Err(Errno::NOT_FOUND);
            }
        }
        Ok(folder)
    }

    fn top_child(&self, name: &OsStr) -> Option<Entry> {
        let root = self.root.clone();
        Some(match name.to_str()? {
            "sessions" => Entry::Folder { real: root, view: View::Sessions },
            "frames" => Entry::Folder { real: root, view: View::Frames },
            "history" => Entry::Shelf { shelf: Shelf::History, like: root },
            "rejected" => Entry::Shelf { shelf: Shelf::Rejected, like: root },
            "errors" => Entry::Errors,
            control::NAME => Entry::Control,
            _ => return None,
        })
    }

    /// The stored log that shows as `shown`.
    pub(super) fn log_shown_as(&self, shown: &Path) -> Option<(PathBuf, Metadata)> {
        let is_log = |stored: &Path| match &self.only {
            Some(only) => stored == only,
            None => layout::is_log(stored),
        };
        let mut candidates =
            layout::stored_paths(shown).filter(|stored| stored.with_file_name(shown_name(stored)) == shown);
        candidates
            .find_map(|stored| regular(&stored).filter(|_| is_log(&stored)).map(|found| (stored, found)))
    }

    fn store_child(&self, folder: &Path, view: View, name: &OsStr) -> Result<Option<Found>> {
        let path = self.beneath(folder)?.join(name);
        if let Some((stored, found)) = self.log_shown_as(&path) {
            return Ok(Some(log_in(view, stored, found.ino())));
        } else if self.only.is_some() {
            return Ok(None);
        }
        let shadowed = name
            .as_bytes()
            .strip_suffix(SHADOWED.as_bytes())
            .map(|name| folder.join(OsStr::from_bytes(name)));
        for real in std::iter::once(path.clone()).chain(shadowed).chain(layout::stored_paths(&path)) {
            match fs::symlink_metadata(&real) {
                Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
                    return Err(error.into());
                }
                Err(_) => {}
                Ok(found) if found.is_dir() && real == path && !is_temporary_name(name) => {
                    return Ok(Some(Found::made_up(Entry::Folder { real, view })));
                }
                Ok(found) => {
                    let shown = self.show(real, view, found.file_type(), found.ino());
                    if let Some((_, found)) = shown.filter(|(shown, _)| shown == name) {
                        return Ok(Some(found));
                    }
                }
            }
        }
        Ok(None)
    }

    fn store_children(&self, folder: &Path, view: View) -> Result<Vec<(OsString, Found)>> {
        if let Some(only) = &self.only {
            let found = regular(only)
                .map(|found| (shown_name(only).to_owned(), log_in(view, only.clone(), found.ino())));
            return Ok(found.into_iter().collect());
        }
        let entries = fs::read_dir(self.beneath(folder)?)?.collect::<std::io::Result<Vec<_>>>()?;
        let has_compressed = entries.iter().any(|entry| layout::without_suffix(&entry.file_name()).is_some());
        let show = |entry: &fs::DirEntry| match entry.file_type().ok()? {
            // Spares a store of thousands of sessions two system calls for each.
            kind if kind.is_dir() && !has_compressed && !is_temporary_name(&entry.file_name()) => {
                Some((entry.file_name(), Found::made_up(Entry::Folder { real: entry.path(), view })))
            }
            kind => self.show(entry.path(), view, kind, entry.ino()),
        };
        Ok(entries.iter().filter_map(show).collect())
    }

    /// The name and entry under which something in the store shows, if it does.
    fn show(&self, real: PathBuf, view: View, kind: fs::FileType, inode: u64) -> Option<(OsString, Found)> {
        let mut name = real.file_name().filter(|name| !is_temporary_name(name))?.to_owned();
        let is_log = kind.is_file() && layout::is_log(&real);
        // A link to a log leads to text, so it drops its suffix as the log does.
        if is_log || kind.is_symlink() && layout::is_log_name(&name) {
            name = shown_name(&real).to_owned();
        }
        let wanted = real.with_file_name(&name);
        let is_shadowed = self.log_shown_as(&wanted).is_some_and(|(stored, _)| stored != real);
        if is_shadowed {
            name = real.file_name()?.to_owned();
            name.push(SHADOWED);
        } else if is_log {
            return Some((name, log_in(view, real, inode)));
        }
        let found = match view {
            _ if kind.is_dir() => Found::made_up(Entry::Folder { real, view }),
            View::Sessions if kind.is_symlink() => {
                self.link_target(&real).map(|_| Found { entry: Entry::Link { real }, inode })?
            }
            View::Sessions if kind.is_file() => {
                Found { entry: Entry::Plain { real, writable: !is_shadowed }, inode }
            }
            _ => return None,
        };
        Some((name, found))
    }

    fn frame_child(&self, stored: &Path, name: &OsStr) -> Result<Option<Found>> {
        let Some(number) = number_in(name) else { return Ok(None) };
        self.beneath(stored.parent().unwrap_or(stored))?;
        let version = self.store.open(stored)?;
        let frames = version.text.index().frames();
        Ok((number < frames && name == OsStr::new(&frame_name(number, frames)))
            .then(|| frame(stored, number, version.stamp.inode)))
    }

    fn shelf_child(&self, shelf: Shelf, like: &Path, name: &OsStr) -> Result<Option<Found>> {
        let folder = Folder(self.store.state.mirror(shelf, like)?);
        if let Some(kept) =
            number_in(name).and_then(|number| folder.text(number)).filter(|kept| shown_name(kept) == name)
        {
            return Ok(kept_text(shelf, kept));
        }
        let is_shown = |like: &PathBuf| self.only.as_ref().is_none_or(|only| only == like);
        let has_folder = |like: &PathBuf| like.file_name().is_some_and(|name| folder.0.join(name).is_dir());
        let like = layout::stored_paths(&like.join(name)).filter(is_shown).find(has_folder);
        Ok(like.map(|like| Found::made_up(Entry::Shelf { shelf, like })))
    }

    fn shelf_children(&self, shelf: Shelf, like: &Path) -> Result<Vec<(OsString, Found)>> {
        let folder = Folder(self.store.state.mirror(shelf, like)?);
        let paths = folder.texts().into_iter().map(|(_, kept)| kept).chain(sys::folders_in(&folder.0));
        let child = |path: PathBuf| {
            Some((shown_name(&path).to_owned(), self.shelf_child(shelf, like, shown_name(&path)).ok()??))
        };
        Ok(paths.filter_map(child).collect())
    }
}

pub fn frame(stored: &Path, number: u64, inode: u64) -> Found {
    let target = Target { stored: stored.to_owned(), frame: Some(number) };
    Found { entry: Entry::Text { target, writable: true }, inode }
}

fn log_in(view: View, stored: PathBuf, inode: u64) -> Found {
    match view {
        View::Sessions => Found { entry: Entry::log(stored), inode },
        View::Frames => Found::made_up(Entry::Frames { stored }),
    }
}

fn kept_text(shelf: Shelf, kept: PathBuf) -> Option<Found> {
    let inode = regular(&kept)?.ino();
    let entry = match shelf {
        Shelf::History => Entry::Text { target: Target { stored: kept, frame: None }, writable: false },
        Shelf::Rejected => Entry::Plain { real: kept, writable: false },
    };
    Some(Found { entry, inode })
}

fn shown_name(stored: &Path) -> &OsStr {
    layout::shown_name(stored.file_name().unwrap_or_default())
}

fn scratch_folder(scratch: &Path, path: &Path) -> PathBuf {
    scratch.join(format!("{:032x}", xxh3_128(path.as_os_str().as_bytes())))
}

fn regular(path: &Path) -> Option<Metadata> {
    fs::symlink_metadata(path).ok().filter(Metadata::is_file)
}
