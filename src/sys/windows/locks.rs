//! Locks. Each goes with the last process that holds it.

use std::fs::TryLockError;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_ALREADY_EXISTS, ERROR_FILE_NOT_FOUND, HANDLE, WAIT_OBJECT_0, WAIT_TIMEOUT,
};
use windows_sys::Win32::System::Threading::{
    CreateEventW, CreateSemaphoreW, OpenEventW, ReleaseSemaphore, SYNCHRONIZATION_SYNCHRONIZE,
    WaitForSingleObject,
};

use super::fs::{File, Metadata};
use super::wide;

/// Windows's own exclusive lock on a file, as other programs take it. Held until it is dropped.
pub struct FileLock(Arc<std::fs::File>);

impl FileLock {
    /// `None` if another holds it.
    pub fn try_take(file: File) -> io::Result<Option<Self>> {
        let file = file.get()?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing releases it only some time later.
        drop(self.0.unlock());
    }
}

/// Opens a lock file. A missing one is made only if there is an `owner`.
pub fn open_lock_file(path: &Path, owner: Option<&Metadata>) -> io::Result<Option<File>> {
    let for_writing = File::named(path, super::file::options().write(true).create(owner.is_some()), true);
    // A restored lock file may be read-only.
    match for_writing.or_else(|error| File::open(path).map_err(|_| error)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && owner.is_none() => Ok(None),
        found => found.map(Some),
    }
}

/// A named semaphore with one place, held until it is dropped.
pub struct Semaphore(OwnedHandle);

impl Semaphore {
    /// `None` if another holds it.
    pub fn try_take(name: &str) -> io::Result<Option<Self>> {
        let name = wide(name);
        // SAFETY: the name ends in NUL, and the handle is new.
        let (handle, code) = unsafe { owned(CreateSemaphoreW(null(), 1, 1, name.as_ptr())) };
        let handle = match handle {
            Some(handle) => handle,
            // It exists, and its holder runs as an administrator.
            None if code == ERROR_ACCESS_DENIED => return Ok(None),
            None => return Err(io::Error::from_raw_os_error(code as i32)),
        };
        // SAFETY: the handle is open.
        match unsafe { WaitForSingleObject(handle.as_raw_handle(), 0) } {
            WAIT_OBJECT_0 => Ok(Some(Self(handle))),
            WAIT_TIMEOUT => Ok(None),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and the former count is not asked for.
        unsafe { ReleaseSemaphore(self.0.as_raw_handle(), 1, null_mut()) };
    }
}

/// What `flock` is on Unix. Windows's own file locks keep readers out, and cannot be taken on a folder.
///
/// To hold it is to have an event open. Each side makes its event before it looks for the other's, so two
/// that conflict never both succeed.
pub(super) struct AdvisoryLock {
    _event: OwnedHandle,
}

impl AdvisoryLock {
    /// `key` has no backslash.
    pub fn try_take(key: &str, is_shared: bool) -> Result<Self, TryLockError> {
        let name = |is_shared| wide(format!(r"Global\sessionfs-{}-{key}", if is_shared { "r" } else { "w" }));
        let (own, other) = (name(is_shared), name(!is_shared));
        // SAFETY: the name ends in NUL, and the handle is new.
        let event = match unsafe { owned(CreateEventW(null(), 0, 0, own.as_ptr())) } {
            (Some(_), ERROR_ALREADY_EXISTS) if !is_shared => return Err(TryLockError::WouldBlock),
            (Some(event), _) => event,
            (None, ERROR_ACCESS_DENIED) => return Err(TryLockError::WouldBlock),
            (None, code) => return Err(TryLockError::Error(io::Error::from_raw_os_error(code as i32))),
        };
        // SAFETY: as above.
        match unsafe { owned(OpenEventW(SYNCHRONIZATION_SYNCHRONIZE, 0, other.as_ptr())) } {
            (None, ERROR_FILE_NOT_FOUND) => Ok(Self { _event: event }),
            (Some(_), _) | (None, ERROR_ACCESS_DENIED) => Err(TryLockError::WouldBlock),
            (None, code) => Err(TryLockError::Error(io::Error::from_raw_os_error(code as i32))),
        }
    }
}

/// The handle that a call has just returned, with that call's error code.
///
/// # Safety
///
/// `handle` is null, or open and nobody else's.
pub(super) unsafe fn owned(handle: HANDLE) -> (Option<OwnedHandle>, u32) {
    let code = io::Error::last_os_error().raw_os_error().unwrap_or_default() as u32;
    // SAFETY: the caller's promise.
    ((!handle.is_null()).then(|| unsafe { OwnedHandle::from_raw_handle(handle) }), code)
}
