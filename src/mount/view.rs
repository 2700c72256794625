//! What a view is made of. A view is a tree of [`TreeEntry`]s; the rest of the mount gives them nodes, handles,
//! drafts and scratch space, and knows no view by name.
//!
//! A [`Folder`] is asked anew at each lookup, from any thread. It remembers only what it can check.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::fs::{File, Metadata};
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::errno::{Errno, Result};
use super::guests::Guest;
use crate::agents::{Version, layout};
use crate::error::{self, Hint};
use crate::frames::Source;
use crate::printable;
use crate::rows::lines::Line;
use crate::store::history::Author;
use crate::store::save::Part;
use crate::sys::Attributes;

/// A folder of a view.
pub trait Folder: Send + Sync {
    fn backing(&self) -> Backing<'_>;

    fn child(&self, name: &OsStr) -> Result<Option<Found>>;

    /// Returns the entries in the order in which they are to be listed.
    fn children(&self) -> Result<Children>;

    /// Whether another user may see the entry `name`. A view needs this only where the modes of its folders are
    /// not those of all the stored folders that lead to the entry.
    fn shows_to(&self, _guest: &Guest, _name: &OsStr) -> bool {
        true
    }

    /// What a file becomes that is made under `name`, or renamed to it, if [`Self::child`] has none.
    fn new_file(&self, _name: &OsStr) -> Allowed<NewFile> {
        match self.backing() {
            Backing::Real(_) | Backing::Scratch(_) => Ok(NewFile::Temporary),
            Backing::None | Backing::ReadOnly(_) => Err(Errno::READ_ONLY.into()),
        }
    }

    /// Whether tools give `name` to a temporary file, although [`Self::new_file`] would check or refuse it. See
    /// [`super::tree::Tree::arrival_by_create`].
    fn could_be_temporary(&self, _name: &OsStr) -> bool {
        false
    }

    /// The real folder to make for `name`. [`Self::child`] must then find it.
    fn new_folder(&self, _name: &OsStr) -> Allowed<PathBuf> {
        match self.backing() {
            Backing::Real(_) | Backing::Scratch(_) => Err(Errno::FORBIDDEN.into()),
            Backing::None | Backing::ReadOnly(_) => Err(Errno::READ_ONLY.into()),
        }
    }

    /// Whether this real folder may be renamed to `real`, which [`Self::new_folder`] gave.
    fn may_move(&self, _real: &Path) -> Allowed<()> {
        Err(Errno::FORBIDDEN.into())
    }
}

/// Where a folder's owner, mode and times come from, and what can be done to it.
#[derive(Clone, Copy)]
pub enum Backing<'a> {
    /// It is the top of the mount, which belongs to the mount's user and takes no files.
    None,
    /// It is as open to readers as this file or folder. If that is gone, it is open only to the mount's user.
    ReadOnly(&'a Path),
    /// It looks like this folder, and takes files.
    Scratch(&'a Path),
    /// It is this folder: `chmod`, `utimens` and `rmdir` go there.
    Real(&'a Path),
}

/// What a new file in a folder becomes.
pub enum NewFile {
    /// A temporary file, such as an editor's. It lives in scratch space until it is renamed or the mount ends.
    Temporary,
    /// An ordinary file at this real path.
    Plain(PathBuf),
    /// A log that is to be stored at this path: a restore.
    Log(PathBuf),
    /// A file that is written to a draft, and stored whole at `close` or `rename`.
    Checked(Arc<dyn Checked>),
}

/// A file that reaches its place only whole, and only if its bytes pass.
pub trait Checked: Send + Sync {
    /// Where it is, or will be.
    fn path(&self) -> &Path;

    /// Checks `bytes` and stores them, unless they are there already. After a refusal the writer may go on,
    /// and this is called again: a shell closes a file once before it writes to it.
    fn store(&self, bytes: &mut dyn Source, attributes: Attributes, author: &Author) -> error::Result<()>;
}

/// A read-only file whose text a view makes.
pub trait Generated: Send + Sync {
    /// Returns the text as it is now. While nothing changes, return the same `Arc`: an open file asks at each `fstat` and at its
    /// end, and moves on to a text that continues its own.
    fn text(&self) -> Result<Arc<dyn GeneratedBytes>>;

    /// The length of [`Self::text`], which may be known without making it.
    fn len(&self) -> Result<u64> {
        Ok(self.text()?.len())
    }

    fn attribute_source(&self) -> Result<AttributeSource>;
}

/// Where the owner, mode and times of a generated file come from.
pub enum AttributeSource {
    /// It is for the mount's user alone, and was modified then.
    Private(SystemTime),
    Of(Metadata),
}

/// Bytes that do not change, though more may follow.
pub trait GeneratedBytes: Send + Sync {
    fn len(&self) -> u64;

    /// `range` is within [`Self::len`].
    fn read(&self, range: Range<u64>) -> Result<Vec<u8>>;
}

impl GeneratedBytes for Vec<u8> {
    fn len(&self) -> u64 {
        self.as_slice().len() as u64
    }

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        Ok(self[range.start as usize..range.end as usize].to_vec())
    }
}

impl GeneratedBytes for File {
    fn len(&self) -> u64 {
        self.metadata().map_or(0, |metadata| metadata.len())
    }

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.read_exact_at(&mut bytes, range.start)?;
        Ok(bytes)
    }
}

/// A way to cut a log's text into numbered sections, which joined give the text.
pub trait Division: Send + Sync {
    /// What one section is called, such as "frame".
    fn noun(&self) -> &'static str;

    /// The fewest digits in a section's name.
    fn digits(&self) -> usize;

    fn count(&self, log: &Version) -> error::Result<u64>;

    /// Asked at each `stat` and `open`, so it must be quick for a version that it has seen.
    fn range(&self, log: &Version, number: u64) -> error::Result<Option<Range<u64>>>;

    /// Finds the sections of the next version of `log` while that is judged, if it would take a pass.
    fn finder(&self, _log: &Version) -> Option<Box<dyn SectionFinder + '_>> {
        None
    }

    /// What the store is to replace, for a section that has this range.
    fn part(&self, _number: u64, range: Range<u64>) -> Part {
        Part::Rows(range)
    }

    /// Whether an empty text may be saved as a section.
    fn may_be_empty(&self) -> bool;

    /// What to do instead of deleting a section.
    fn how_to_remove(&self, log: &Path, number: u64) -> Hint;
}

/// Finds the sections of a log from its lines, during a pass that reads them anyway.
pub trait SectionFinder: Send {
    fn line(&mut self, line: &Line);

    /// This is called once [`Self::line`] has seen every line of `log`.
    fn finish(self: Box<Self>, log: &Version);
}

/// One numbered part of a log, such as a frame or a turn.
#[derive(Clone)]
pub struct Section {
    pub division: Arc<dyn Division>,
    pub number: u64,
}

/// A log, or a section of it.
#[derive(Clone)]
pub struct Target {
    pub stored: PathBuf,
    pub section: Option<Section>,
}

/// A log that its agent compresses or decompresses stays the same target.
impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Target {}

impl Hash for Target {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.identity().hash(hasher);
    }
}

impl Target {
    fn identity(&self) -> (&OsStr, Option<(&str, u64)>) {
        let section = self.section.as_ref().map(|section| (section.division.noun(), section.number));
        (layout::shown_name(self.stored.as_os_str()), section)
    }

    pub fn whole(stored: PathBuf) -> Self {
        Self { stored, section: None }
    }

    pub fn range_in(&self, version: &Version) -> Result<Range<u64>> {
        match &self.section {
            None => Ok(0..version.text.len()),
            Some(Section { division, number }) => division.range(version, *number)?.ok_or(Errno::NOT_FOUND),
        }
    }
}

/// What a name in the mount stands for.
#[derive(Clone)]
pub enum TreeEntry {
    Folder(Arc<dyn Folder>),
    /// Decoded text. What is written to it is judged and saved.
    Text {
        target: Target,
        writable: bool,
    },
    /// A real file that shows as it is.
    Plain {
        real: PathBuf,
        writable: bool,
    },
    /// A real file that shows as it is, and is written as [`NewFile::Checked`] is.
    Checked(Arc<dyn Checked>),
    Generated(Arc<dyn Generated>),
    /// A symbolic link. `real` is set if the store has the link, which can then be removed.
    Link {
        target: PathBuf,
        real: Option<PathBuf>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Folder,
    File,
    Link,
}

/// Names an entry for the debug log. It gives stored paths only, because a name in the mount may hold a title.
impl fmt::Display for TreeEntry {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Text { target: Target { stored, section: Some(Section { division, number }) }, .. } => {
                write!(out, "{} {number} of the log {}", division.noun(), printable::path(stored))
            }
            Self::Text { target, .. } => write!(out, "the log {}", printable::path(&target.stored)),
            Self::Plain { real, .. } => write!(out, "the file {}", printable::path(real)),
            Self::Checked(_) => out.write_str("an attachment"),
            Self::Generated(_) => out.write_str("a generated file"),
            Self::Folder(_) => out.write_str("a folder"),
            Self::Link { .. } => out.write_str("a link"),
        }
    }
}

impl TreeEntry {
    pub fn folder(folder: impl Folder + 'static) -> Self {
        Self::Folder(Arc::new(folder))
    }

    pub fn kind(&self) -> FileKind {
        match self {
            Self::Folder(_) => FileKind::Folder,
            Self::Link { .. } => FileKind::Link,
            _ => FileKind::File,
        }
    }
}

#[derive(Clone)]
pub struct Found {
    pub entry: TreeEntry,
    /// The inode of the stored file behind the entry, or 0. The kernel takes another inode for another file.
    pub inode: u64,
}

impl From<TreeEntry> for Found {
    fn from(entry: TreeEntry) -> Self {
        Self { entry, inode: 0 }
    }
}

/// A folder's entries by their place. A log can have millions of frames, so they need not be held.
pub struct Children {
    pub count: u64,
    pub at: Box<dyn Fn(u64) -> (OsString, Found) + Send>,
}

impl Children {
    pub fn sorted(mut all: Vec<(OsString, Found)>) -> Self {
        all.sort_by(|a, b| a.0.cmp(&b.0));
        all.dedup_by(|a, b| a.0 == b.0);
        Self { count: all.len() as u64, at: Box::new(move |place| all[place as usize].clone()) }
    }
}

pub type Allowed<T> = std::result::Result<T, Denied>;

/// Why a view does not allow a new name or a rename.
pub enum Denied {
    Errno(Errno),
    /// The caller gets `EPERM`, and `errors` gets a line with this reason and hint.
    Because(String, Option<Hint>),
}

impl Denied {
    pub fn because(why: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self::Because(why.into(), Some(hint.into()))
    }
}

impl From<Errno> for Denied {
    fn from(errno: Errno) -> Self {
        Self::Errno(errno)
    }
}
