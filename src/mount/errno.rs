//! Turns every error of the crate into the errno that a program sees. `docs/editing.md` and `docs/semantics.md`
//! say what they mean.

use std::io;

use crate::error::{self, ErrorKind};
use crate::{frames, printable};

pub type Result<T> = std::result::Result<T, Errno>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub i32);

impl Errno {
    pub const NOT_FOUND: Self = Self(libc::ENOENT);
    pub const NOT_A_FOLDER: Self = Self(libc::ENOTDIR);
    pub const IS_A_FOLDER: Self = Self(libc::EISDIR);
    pub const BAD_HANDLE: Self = Self(libc::EBADF);
    pub const INVALID: Self = Self(libc::EINVAL);
    pub const UNSUPPORTED: Self = Self(libc::EOPNOTSUPP);
    pub const READ_ONLY: Self = Self(libc::EROFS);
    /// The operation would delete or move a log, or make a name that hurts the store.
    pub const FORBIDDEN: Self = Self(libc::EPERM);
    /// The text is out of date. This errno also makes the kernel look the path up again and retry, once.
    pub const STALE: Self = Self(libc::ESTALE);
    pub const TOO_LARGE: Self = Self(libc::EFBIG);
}

impl From<&error::Error> for Errno {
    fn from(error: &error::Error) -> Self {
        // The message is left out, because it may quote the log.
        let (path, at) = (printable::path(&error.path), error.at.unwrap_or((1, 1)));
        log::debug!("{path}:{}:{}: the cause is the rule {} ({:?})", at.0, at.1, error.code, error.kind);
        match error.kind {
            // Not EINVAL, on which `mv` says "cannot move to a subdirectory of itself".
            ErrorKind::Invalid => Self(libc::EBADMSG),
            ErrorKind::Busy => Self(libc::EBUSY),
            ErrorKind::Stale => Self::STALE,
            ErrorKind::Limit => Self::TOO_LARGE,
            ErrorKind::Io(errno) => {
                Self(errno.or_else(|| crate::sys::errno_of(error.source.as_ref()?)).unwrap_or(libc::EIO))
            }
        }
    }
}

impl From<error::Error> for Errno {
    fn from(error: error::Error) -> Self {
        Self::from(&error)
    }
}

impl From<frames::Error> for Errno {
    fn from(error: frames::Error) -> Self {
        match error {
            frames::Error::Io(error) => error.into(),
            frames::Error::Changed => Self::STALE,
            frames::Error::Limit(_) => Self::TOO_LARGE,
        }
    }
}

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Self {
        Self(error.raw_os_error().unwrap_or(libc::EIO))
    }
}

impl From<rustix::io::Errno> for Errno {
    fn from(error: rustix::io::Errno) -> Self {
        Self(error.raw_os_error())
    }
}
