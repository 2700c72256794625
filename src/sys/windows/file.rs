//! A file that lets go of its handle when it is in the way.
//!
//! Windows will not replace a file that is open, nor rename a folder with an open file in it. So [`super::fs`]
//! closes this process's handles first, and a [`File`] opens itself again when it is next used.
//!
//! Invariants:
//! - A `File` only ever reads the file that it was opened on. If no known name leads there, reading fails.
//! - Its position is its own, since reading at an offset moves that of the handle.

use std::fs::{self, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Deref;
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS, FILE_WRITE_ATTRIBUTES,
    FileBasicInfo, GetFileInformationByHandle, GetFileInformationByHandleEx,
};

use super::is_within;
use super::locks::AdvisoryLock;

/// Every `File` of this process that has a name.
static NAMED: Mutex<Vec<Weak<Mutex<Handle>>>> = Mutex::new(Vec::new());

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct FileId {
    volume: u32,
    /// 0 on the few network drives that have none.
    pub index: u64,
}

/// The standard library's metadata, with what it does not yet tell on Windows.
#[derive(Clone, Debug)]
pub struct Metadata {
    standard: fs::Metadata,
    pub(super) id: FileId,
    pub(super) links: u64,
    pub(super) changed: Option<i64>,
}

impl Metadata {
    pub(super) fn of(file: &fs::File) -> io::Result<Self> {
        let mut found = Self::without_identity(file.metadata()?);
        let (mut identity, mut basic) = (BY_HANDLE_FILE_INFORMATION::default(), FILE_BASIC_INFO::default());
        let (handle, size) = (file.as_raw_handle(), size_of::<FILE_BASIC_INFO>() as u32);
        // SAFETY: the handle is open, and the struct is the one that the call fills.
        if unsafe { GetFileInformationByHandle(handle, &mut identity) } != 0 {
            let index = u64::from(identity.nFileIndexHigh) << 32 | u64::from(identity.nFileIndexLow);
            found.id = FileId { volume: identity.dwVolumeSerialNumber, index };
            found.links = identity.nNumberOfLinks.into();
        }
        // SAFETY: likewise, and `size` is that struct's.
        if unsafe { GetFileInformationByHandleEx(handle, FileBasicInfo, (&raw mut basic).cast(), size) } != 0
        {
            found.changed = Some(basic.ChangeTime).filter(|&time| time > 0);
        }
        Ok(found)
    }

    pub(super) fn without_identity(standard: fs::Metadata) -> Self {
        Self { standard, id: FileId::default(), links: 1, changed: None }
    }
}

impl Deref for Metadata {
    type Target = fs::Metadata;

    fn deref(&self) -> &fs::Metadata {
        &self.standard
    }
}

#[derive(Debug)]
enum HandleState {
    Open(Arc<fs::File>),
    /// With the file as it was last seen.
    Closed(Metadata),
}

#[derive(Debug)]
struct Handle {
    state: HandleState,
    /// Absolute: where it was opened or moved to, and the links that this process has made to it.
    names: Vec<PathBuf>,
    is_writable: bool,
}

impl Handle {
    fn get(&mut self) -> io::Result<Arc<fs::File>> {
        let last = match &self.state {
            HandleState::Open(file) => return Ok(file.clone()),
            HandleState::Closed(last) => last,
        };
        let reopen = |name: &PathBuf| {
            let file = options().read(true).write(self.is_writable).open(name).ok()?;
            (Metadata::of(&file).ok()?.id == last.id).then(|| Arc::new(file))
        };
        let file = self.names.iter().find_map(reopen);
        let file = file.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "it has been replaced"))?;
        self.state = HandleState::Open(file.clone());
        Ok(file)
    }
}

/// Folders can be opened too.
pub(super) fn options() -> fs::OpenOptions {
    let mut options = fs::File::options();
    options.custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    options
}

/// Runs `change` on each file that has a name at or below `path`.
fn each_within(path: &Path, change: impl Fn(&mut Handle)) {
    let handles: Vec<_> = NAMED.lock().iter().filter_map(Weak::upgrade).collect();
    for handle in handles {
        let mut handle = handle.lock();
        if handle.names.iter().any(|name| is_within(name, path)) {
            change(&mut handle);
        }
    }
}

pub(super) fn close_within(path: &Path) {
    each_within(path, |handle| {
        if let HandleState::Open(file) = &handle.state
            && let Ok(last) = Metadata::of(file)
        {
            handle.state = HandleState::Closed(last);
        }
    });
}

pub(super) fn note_removal(path: &Path) {
    each_within(path, |handle| {
        handle.names.retain(|name| !is_within(name, path));
        if let HandleState::Closed(last) = &mut handle.state {
            last.links = last.links.saturating_sub(1);
        }
    });
}

pub(super) fn note_move(from: &Path, to: &Path) {
    each_within(from, |handle| {
        for name in handle.names.iter_mut().filter(|name| is_within(name, from)) {
            *name = to.components().chain(name.components().skip(from.components().count())).collect();
        }
        // FAT gives a file a new index when it is moved.
        if let (HandleState::Closed(last), Some(Ok(now))) =
            (&mut handle.state, handle.names.first().map(super::fs::symlink_metadata))
        {
            last.id = now.id;
        }
    });
}

pub(super) fn note_link(original: &Path, link: &Path) {
    each_within(original, |handle| handle.names.push(link.to_owned()));
}

/// As much of `std::fs::File` as the crate uses, and behaving as that does on Unix.
pub struct File {
    handle: Arc<Mutex<Handle>>,
    position: Mutex<u64>,
    lock: Mutex<Option<AdvisoryLock>>,
}

impl File {
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::named(path.as_ref(), options().read(true), false)
    }

    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::named(path.as_ref(), options().write(true).create(true).truncate(true), true)
    }

    pub fn create_new(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::named(path.as_ref(), options().read(true).write(true).create_new(true), true)
    }

    pub(super) fn nameless(file: fs::File) -> Self {
        Self::new(Arc::new(file), Vec::new(), true)
    }

    pub(super) fn named(path: &Path, options: &fs::OpenOptions, is_writable: bool) -> io::Result<Self> {
        let file = Self::new(Arc::new(options.open(path)?), vec![std::path::absolute(path)?], is_writable);
        let mut named = NAMED.lock();
        named.retain(|handle| handle.strong_count() > 0);
        named.push(Arc::downgrade(&file.handle));
        Ok(file)
    }

    fn new(file: Arc<fs::File>, names: Vec<PathBuf>, is_writable: bool) -> Self {
        let handle = Arc::new(Mutex::new(Handle { state: HandleState::Open(file), names, is_writable }));
        Self { handle, position: Mutex::new(0), lock: Mutex::new(None) }
    }

    pub(super) fn get(&self) -> io::Result<Arc<fs::File>> {
        self.handle.lock().get()
    }

    /// Returns the path at which the file was opened, or to which this process has moved it.
    pub(super) fn path(&self) -> io::Result<PathBuf> {
        self.handle.lock().names.first().cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    /// The file itself if it can be written, else another handle with the access that `options` asks for.
    fn for_writing(&self, options: &fs::OpenOptions) -> io::Result<Arc<fs::File>> {
        let mut handle = self.handle.lock();
        match handle.names.first() {
            Some(name) if !handle.is_writable => options.open(name).map(Arc::new),
            _ => handle.get(),
        }
    }

    /// The clone starts at the same position, and then has its own. It holds no lock.
    pub fn try_clone(&self) -> io::Result<Self> {
        Ok(Self {
            handle: self.handle.clone(),
            position: Mutex::new(*self.position.lock()),
            lock: Mutex::new(None),
        })
    }

    pub fn metadata(&self) -> io::Result<Metadata> {
        let mut handle = self.handle.lock();
        match (handle.get(), &handle.state) {
            (Err(_), HandleState::Closed(last)) => Ok(last.clone()),
            (file, _) => Metadata::of(&*file?),
        }
    }

    pub fn set_len(&self, len: u64) -> io::Result<()> {
        self.get()?.set_len(len)
    }

    pub fn set_modified(&self, time: SystemTime) -> io::Result<()> {
        self.for_writing(options().access_mode(FILE_WRITE_ATTRIBUTES))?.set_modified(time)
    }

    /// Only a handle that can write can flush. That is not to be had for every folder, nor for a file that
    /// is read-only or in use, so those are flushed if possible. A rename is written through in any case.
    pub fn sync_all(&self) -> io::Result<()> {
        let flushed = self.for_writing(options().write(true)).and_then(|file| file.sync_all());
        if self.handle.lock().is_writable { flushed } else { Ok(()) }
    }

    pub fn sync_data(&self) -> io::Result<()> {
        self.sync_all()
    }

    pub(super) fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.get()?.seek_read(buffer, offset)
    }

    pub fn try_lock(&self) -> Result<(), TryLockError> {
        self.try_lock_as(false)
    }

    pub fn try_lock_shared(&self) -> Result<(), TryLockError> {
        self.try_lock_as(true)
    }

    pub fn lock(&self) -> io::Result<()> {
        self.lock_as(false)
    }

    pub fn lock_shared(&self) -> io::Result<()> {
        self.lock_as(true)
    }

    pub fn unlock(&self) -> io::Result<()> {
        *self.lock.lock() = None;
        Ok(())
    }

    fn lock_as(&self, is_shared: bool) -> io::Result<()> {
        loop {
            match self.try_lock_as(is_shared) {
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
                result => return Ok(result?),
            }
        }
    }

    fn try_lock_as(&self, is_shared: bool) -> Result<(), TryLockError> {
        let (metadata, name) =
            (self.metadata().map_err(TryLockError::Error)?, self.handle.lock().names.first().cloned());
        let key = match metadata.id {
            FileId { index: 0, .. } => {
                let name = format!("{name:?}").to_lowercase();
                format!("{:x}", xxhash_rust::xxh3::xxh3_128(name.as_bytes()))
            }
            FileId { volume, index } => format!("{volume:x}-{index:x}"),
        };
        let mut lock = self.lock.lock();
        *lock = None;
        let taken = AdvisoryLock::try_take(&key, is_shared);
        // Whoever has the folder may be about to replace a file in it, and would wait for us as we wait for it.
        if let (Err(TryLockError::WouldBlock), Some(folder)) = (&taken, name.filter(|_| metadata.is_dir())) {
            close_within(&folder);
        }
        *lock = Some(taken?);
        Ok(())
    }

    /// Runs a read or a write at the position, and moves on by what it returns.
    fn advance(&self, transfer: impl FnOnce(&fs::File, u64) -> io::Result<usize>) -> io::Result<usize> {
        let mut position = self.position.lock();
        transfer(&*self.get()?, *position).inspect(|&count| *position += count as u64)
    }
}

impl From<File> for Stdio {
    /// A child that gets no handle writes nothing, which no caller takes for a log.
    fn from(file: File) -> Self {
        file.get().and_then(|file| file.try_clone()).map_or_else(|_| Self::null(), Self::from)
    }
}

impl std::fmt::Debug for File {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.handle.fmt(out)
    }
}

/// Like the standard library's, a file is read and written through a shared reference too.
macro_rules! streams {
    ($($file:ty),*) => {$(
        impl Read for $file {
            fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
                self.advance(|file, position| file.seek_read(buffer, position))
            }
        }

        impl Write for $file {
            fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
                self.advance(|file, position| file.seek_write(bytes, position))
            }

            fn flush(&mut self) -> io::Result<()> {
                Ok(())
            }
        }

        impl Seek for $file {
            fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
                let mut position = self.position.lock();
                let target = match to {
                    SeekFrom::Start(offset) => Some(offset),
                    SeekFrom::Current(distance) => position.checked_add_signed(distance),
                    SeekFrom::End(distance) => self.metadata()?.len().checked_add_signed(distance),
                };
                *position = target.ok_or(io::ErrorKind::InvalidInput)?;
                Ok(*position)
            }
        }
    )*};
}
streams!(File, &File);
