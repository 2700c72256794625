//! The views as one tree, with the temporary files that tools put in it, and without its hidden names.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_128;

use super::context::MountContext;
use super::errno::{Errno, Result};
use super::files::OpenMode;
use super::hidden::HiddenNames;
use super::root::regular;
use super::view::{Allowed, Backing, Checked, Children, Denied, Folder, Found, NewFile, Target, TreeEntry};
use super::{control, views};
use crate::agents::layout;
use crate::error::{Error, ErrorKind};
use crate::error_code::ErrorCode;
use crate::store::Scratch;
use crate::sys;

/// A folder, and its path below the mountpoint.
pub struct FolderInMount {
    pub folder: Arc<dyn Folder>,
    pub path: PathBuf,
}

/// What a draft, or a renamed file, is stored as.
#[derive(Clone)]
pub enum Destination {
    /// The next version of this.
    Log(Target),
    NewLog(PathBuf),
    Checked(Arc<dyn Checked>),
}

impl Destination {
    pub fn stored(&self) -> &Path {
        match self {
            Self::Log(target) => &target.stored,
            Self::NewLog(stored) => stored,
            Self::Checked(file) => file.path(),
        }
    }

    /// What its name stands for once it is stored.
    pub fn entry(&self) -> TreeEntry {
        match self {
            Self::Log(target) => TreeEntry::Text { target: target.clone(), writable: true },
            Self::NewLog(stored) => TreeEntry::Text { target: Target::whole(stored.clone()), writable: true },
            Self::Checked(file) => TreeEntry::Checked(file.clone()),
        }
    }
}

/// What becomes of a file that arrives under a name.
pub enum IncomingFile {
    Judged(Destination),
    /// The harness's lock, which is never replaced.
    Lock(PathBuf),
    Plain(PathBuf),
}

/// A file that was taken for a temporary one, although it could also be stored under its name.
pub struct Provisional {
    /// Where it is in scratch space.
    pub real: PathBuf,
    /// Its path below the mountpoint.
    pub path: PathBuf,
    pub file: Arc<dyn Checked>,
}

pub struct Tree {
    context: Arc<MountContext>,
    top: Arc<MountTop>,
    pub hidden: Arc<HiddenNames>,
    scratch: Mutex<Option<Scratch>>,
    provisional: Mutex<Vec<Provisional>>,
}

impl Tree {
    pub fn new(context: &Arc<MountContext>) -> Self {
        let views = views::all(context).into_iter().filter_map(|(name, view)| Some((name, view?))).collect();
        Self {
            context: context.clone(),
            top: Arc::new(MountTop { views, control: control::entry(context) }),
            hidden: Arc::new(HiddenNames::new(context.notices.clone())),
            scratch: Mutex::default(),
            provisional: Mutex::default(),
        }
    }

    pub fn top(&self) -> TreeEntry {
        TreeEntry::Folder(self.top.clone())
    }

    /// Even if its name is hidden.
    pub fn child(&self, place: &FolderInMount, name: &OsStr) -> Result<Found> {
        let temporary = || temporary_file(self.scratch_of(&place.path)?.join(name));
        place.folder.child(name)?.or_else(temporary).ok_or(Errno::NOT_FOUND)
    }

    pub fn visible_child(&self, place: &FolderInMount, name: &OsStr) -> Result<Found> {
        if self.hidden.contains(&place.path.join(name)) {
            Err(Errno::NOT_FOUND)
        } else {
            self.child(place, name)
        }
    }

    /// Hidden names included.
    pub fn children(&self, place: &FolderInMount) -> Result<Children> {
        let own = place.folder.children()?;
        let Some(scratch) = self.scratch_of(&place.path) else { return Ok(own) };
        let temporary = sys::entries(&scratch).filter_map(|(real, _)| {
            let name = real.file_name()?.to_owned();
            place.folder.child(&name).ok()?.is_none().then_some((name, temporary_file(real)?))
        });
        let temporary = Children::sorted(temporary.collect());
        let count = own.count + temporary.count;
        let at = move |place: u64| match place.checked_sub(own.count) {
            None => (own.at)(place),
            Some(place) => (temporary.at)(place),
        };
        Ok(Children { count, at: Box::new(at) })
    }

    /// What a path below the mountpoint stands for.
    pub fn find(&self, path: &Path) -> Result<Found> {
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            return Ok(self.top().into());
        };
        let TreeEntry::Folder(folder) = self.find(parent)?.entry else { return Err(Errno::NOT_A_FOLDER) };
        self.child(&FolderInMount { folder, path: parent.to_owned() }, name)
    }

    pub fn arrival(&self, place: &FolderInMount, name: &OsStr) -> Result<IncomingFile> {
        if self.context.read_only || matches!(place.folder.backing(), Backing::None | Backing::ReadOnly(_)) {
            return Err(Errno::READ_ONLY);
        }
        let path = place.path.join(name);
        Ok(match self.child(place, name).map(|found| found.entry) {
            Ok(TreeEntry::Text { target, writable: true }) => IncomingFile::Judged(Destination::Log(target)),
            Ok(TreeEntry::Checked(file)) => IncomingFile::Judged(Destination::Checked(file)),
            Ok(TreeEntry::Plain { real, .. }) if self.is_lock(&real) => IncomingFile::Lock(real),
            Ok(TreeEntry::Plain { real, writable: true }) => IncomingFile::Plain(real),
            Ok(TreeEntry::Folder(_)) => return Err(Errno::IS_A_FOLDER),
            Ok(_) => {
                let denied = Denied::because("this file cannot be replaced here", "change it in the store");
                return Err(self.deny(&path, denied));
            }
            Err(Errno::NOT_FOUND) => match self.allowed(&path, place.folder.new_file(name))? {
                NewFile::Temporary => IncomingFile::Plain(self.make_scratch_for(&place.path)?.join(name)),
                NewFile::Plain(real) => IncomingFile::Plain(real),
                NewFile::Log(stored) => IncomingFile::Judged(Destination::NewLog(stored)),
                NewFile::Checked(file) => IncomingFile::Judged(Destination::Checked(file)),
            },
            Err(errno) => return Err(errno),
        })
    }

    /// Like [`Self::arrival`], for a file that is being created.
    ///
    /// A name cannot tell rsync's `.photo.a1B2c3` from an attachment called `.env.sample`. So a file counts as
    /// temporary only if it is also opened as `mkstemp` does. Should that guess be wrong, the file is never renamed,
    /// and [`Self::take_provisional`] hands it over to be stored.
    pub fn arrival_by_create(
        &self,
        place: &FolderInMount,
        name: &OsStr,
        mode: OpenMode,
    ) -> Result<IncomingFile> {
        let is_temporary = mode.is_like_mkstemp() && place.folder.could_be_temporary(name);
        if !is_temporary || self.context.read_only || self.child(place, name).is_ok() {
            return self.arrival(place, name);
        }
        let real = self.make_scratch_for(&place.path)?.join(name);
        if let Ok(NewFile::Checked(file)) = place.folder.new_file(name) {
            let mut provisional = self.provisional.lock();
            provisional.push(Provisional { real: real.clone(), path: place.path.join(name), file });
        }
        Ok(IncomingFile::Plain(real))
    }

    /// Returns the provisional files that still have the name under which they were created.
    pub fn take_provisional(&self) -> Vec<Provisional> {
        let all = std::mem::take(&mut *self.provisional.lock());
        all.into_iter().filter(|provisional| provisional.real.exists()).collect()
    }

    /// The real path for a folder of this name.
    pub fn new_folder(&self, place: &FolderInMount, name: &OsStr) -> Result<PathBuf> {
        let path = place.path.join(name);
        if self.context.read_only {
            return Err(Errno::READ_ONLY);
        } else if self.hidden.contains(&path) {
            return Err(
                self.deny(&path, Denied::because("a folder cannot have the name of a log", "choose another"))
            );
        }
        self.allowed(&path, place.folder.new_folder(name))
    }

    pub fn is_lock(&self, real: &Path) -> bool {
        real.starts_with(&self.context.root.folder)
            && real.file_name().is_some_and(|name| layout::is_lock(name.as_ref()))
    }

    pub fn allowed<T>(&self, path: &Path, allowed: Allowed<T>) -> Result<T> {
        allowed.map_err(|denied| self.deny(path, denied))
    }

    pub fn deny(&self, path: &Path, denied: Denied) -> Errno {
        match denied {
            Denied::Errno(errno) => errno,
            Denied::Because(why, hint) => {
                let error = Error {
                    hint: hint.map(Box::new),
                    ..Error::new(ErrorKind::Invalid, path, ErrorCode::NotAllowed, why)
                };
                self.context.notices.refused(path, &error, None);
                Errno::FORBIDDEN
            }
        }
    }

    pub fn remove_scratch(&self) {
        self.scratch.lock().take();
    }

    fn scratch_of(&self, folder: &Path) -> Option<PathBuf> {
        Some(scratch_folder(self.scratch.lock().as_ref()?, folder))
    }

    fn make_scratch_for(&self, folder: &Path) -> Result<PathBuf> {
        let mut scratch = self.scratch.lock();
        let scratch = match &*scratch {
            Some(scratch) => scratch,
            None => scratch.insert(self.context.store.state.scratch()?),
        };
        let real = scratch_folder(scratch, folder);
        fs::create_dir_all(&real)?;
        Ok(real)
    }
}

fn scratch_folder(scratch: &Scratch, folder: &Path) -> PathBuf {
    scratch.path().join(format!("{:032x}", xxh3_128(folder.as_os_str().as_bytes())))
}

fn temporary_file(real: PathBuf) -> Option<Found> {
    Some(Found { inode: regular(&real)?.ino(), entry: TreeEntry::Plain { real, writable: true } })
}

struct MountTop {
    views: Vec<(&'static str, TreeEntry)>,
    control: TreeEntry,
}

impl Folder for MountTop {
    fn backing(&self) -> Backing<'_> {
        Backing::None
    }

    fn child(&self, name: &OsStr) -> Result<Option<Found>> {
        let view = self.views.iter().find(|(own, _)| *own == name).map(|(_, view)| view);
        Ok(view.or((name == control::NAME).then_some(&self.control)).cloned().map(Found::from))
    }

    fn children(&self) -> Result<Children> {
        Ok(Children::sorted(
            self.views.iter().map(|(name, view)| (name.into(), view.clone().into())).collect(),
        ))
    }
}
