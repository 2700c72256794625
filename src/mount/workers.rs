//! Where a request runs. One thread is always free to take the next, so no request waits for another.

use std::os::fd::OwnedFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// Threads that take requests from the kernel.
pub const THREADS: usize = 3;
/// About what it costs to wake an idle core, which is most of what a small request costs.
const LINGER: Duration = Duration::from_micros(50);

#[derive(Default)]
pub struct Workers {
    /// The mount's `/dev/fuse`.
    pub device: OnceLock<OwnedFd>,
    busy: AtomicUsize,
    taken: AtomicU64,
}

impl Workers {
    /// Any request can be slow, so the last free thread hands its request to a new one.
    pub fn run(&self, job: impl FnOnce() + Send + 'static) {
        self.taken.fetch_add(1, SeqCst);
        // Dropping a reply, as a panic or a failed spawn does, answers EIO.
        if self.busy.fetch_add(1, SeqCst) + 1 < THREADS {
            drop(catch_unwind(AssertUnwindSafe(job)));
        } else {
            drop(std::thread::Builder::new().spawn(job));
        }
        if self.busy.fetch_sub(1, SeqCst) == 1 {
            self.linger();
        }
    }

    /// Stays awake for a moment, since a tool that walks a tree asks again at once.
    fn linger(&self) {
        let Some(device) = self.device.get() else { return };
        let (started, taken) = (Instant::now(), self.taken.load(SeqCst));
        let is_quiet =
            || poll(&mut [PollFd::new(device, PollFlags::IN)], Some(&Timespec::default())) == Ok(0);
        while started.elapsed() < LINGER && self.taken.load(SeqCst) == taken && is_quiet() {
            std::thread::yield_now();
        }
    }
}
