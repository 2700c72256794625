//! Implements `flock`. The kernel would keep one lock for each node, but a log has several nodes. So the lock is
//! taken on the stored file.

use std::fs::{File, TryLockError};
use std::time::{Duration, Instant};

use crate::mount::errno::{Errno, Result};
use crate::mount::processes::Caller;

/// The kernel tells us of a `close` only after it has returned, so a holder may be gone already.
const RELEASE_DELAY: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flock {
    Shared,
    Exclusive,
    None,
}

impl Flock {
    pub(super) fn apply(self, file: &File, caller: Caller, waits: bool) -> Result<()> {
        let started = Instant::now();
        loop {
            let taken = match self {
                Self::Shared => file.try_lock_shared(),
                Self::Exclusive => file.try_lock(),
                Self::None => return Ok(file.unlock()?),
            };
            match taken {
                Ok(()) => return Ok(()),
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(_) if !waits && started.elapsed() > RELEASE_DELAY => {
                    return Err(Errno(libc::EWOULDBLOCK));
                }
                Err(_) if waits && caller.has_signal() => return Err(Errno(libc::EINTR)),
                Err(_) => std::thread::sleep(RETRY),
            }
        }
    }
}
