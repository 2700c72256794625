//! Decides when a process that has been asked to end, as by Ctrl-C, may do so.
//!
//! Invariants:
//! - The process does not end while a [`Hold`] exists, and every unfinished change has one.
//! - An all-or-nothing run makes no further change after the request, and is rolled back.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::error::{Error, ErrorKind, Result};
use crate::error_code::ErrorCode;

/// A handle on the request to end the process. Its clones share one state. By default nothing ever makes the
/// request.
#[derive(Clone, Debug, Default)]
pub struct Shutdown {
    /// This is the number of the signal that has arrived, or 0.
    signal: Arc<AtomicUsize>,
    shared: Arc<Shared>,
}

#[derive(Debug, Default)]
struct Shared {
    progress: Mutex<Progress>,
    released: Condvar,
}

/// How far the process has got with its changes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// This counts the changes that were made and not rolled back.
    pub changes: u64,
    pub has_rolled_back: bool,
    /// This is true if some work was left undone because of the request.
    pub is_cut_short: bool,
    has_begun: bool,
    /// This is true once the time to finish is up. The process then begins nothing new.
    is_overdue: bool,
    holds: usize,
}

/// A guard that keeps the process from ending until it is dropped.
pub struct Hold(Arc<Shared>);

impl Shutdown {
    /// Returns the flag in which a signal handler must store the number of its signal.
    pub fn flag(&self) -> Arc<AtomicUsize> {
        self.signal.clone()
    }

    pub fn signal(&self) -> Option<i32> {
        i32::try_from(self.signal.load(Ordering::SeqCst)).ok().filter(|signal| *signal != 0)
    }

    pub fn progress(&self) -> Progress {
        *self.shared.progress.lock()
    }

    /// Takes a hold. If the process is overdue and no other hold exists, this blocks until the process ends.
    pub fn hold(&self) -> Hold {
        let mut progress = self.shared.progress.lock();
        self.shared.released.wait_while(&mut progress, |progress| progress.is_overdue && progress.holds == 0);
        progress.holds += 1;
        progress.has_begun = true;
        Hold(self.shared.clone())
    }

    /// Fails if the process has been asked to end. `path` is what the caller was about to work on.
    pub fn check(&self, path: &Path) -> Result<()> {
        if self.signal().is_none() {
            return Ok(());
        }
        self.shared.progress.lock().is_cut_short = true;
        Err(Error::new(
            ErrorKind::Invalid,
            path,
            ErrorCode::Interrupted,
            "the command stopped before it came to this",
        ))
    }

    /// Returns whether the time to finish is up, so that a hook that is still running must be killed.
    pub(super) fn is_overdue(&self) -> bool {
        let mut progress = self.shared.progress.lock();
        progress.is_cut_short |= progress.is_overdue;
        progress.is_overdue
    }

    /// Returns when the process may end, after which it begins no change. A process that has begun to make changes
    /// first gets `grace` to finish by itself.
    pub fn wait_until_safe(&self, grace: Duration) {
        let mut progress = self.shared.progress.lock();
        if progress.has_begun {
            parking_lot::MutexGuard::unlocked(&mut progress, || std::thread::sleep(grace));
        }
        progress.is_overdue = true;
        self.shared.released.wait_while(&mut progress, |progress| progress.holds > 0);
    }

    pub(super) fn count_change(&self) {
        self.shared.progress.lock().changes += 1;
    }

    /// Notes that the changes made since `before` were taken back.
    pub(super) fn count_rollback(&self, before: Progress) {
        let mut progress = self.shared.progress.lock();
        progress.has_rolled_back |= progress.changes > before.changes;
        progress.changes = before.changes;
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.progress.lock().holds -= 1;
        self.0.released.notify_all();
    }
}
