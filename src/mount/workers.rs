//! Where a request runs. One thread is always free to take the next, so none waits longer than two [`NAP`]s for
//! another.
//!
//! After a request, one thread stays awake for a moment while the others keep away from the kernel's queue. Together
//! that takes 30% off the benchmark's `ls -lR` of 1,000 sessions, and 25% off its `grep -r`.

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
const NAP: Duration = Duration::from_millis(1);

#[derive(Default)]
pub struct Workers {
    /// The mount's `/dev/fuse`.
    pub device: OnceLock<OwnedFd>,
    busy: AtomicUsize,
    napping: AtomicUsize,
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
            let all_but_one = |napping| (napping + 1 < THREADS).then_some(napping + 1);
            match self.napping.fetch_update(SeqCst, SeqCst, all_but_one) {
                Ok(_) => self.nap(),
                Err(_) => self.linger(),
            }
        }
    }

    /// Keeps away for as long as another thread keeps up. The kernel wakes a waiting thread for each request,
    /// even if one that lingers then takes it.
    fn nap(&self) {
        let mut taken = self.taken.load(SeqCst);
        while self.is_quiet() {
            std::thread::sleep(NAP);
            let before = std::mem::replace(&mut taken, self.taken.load(SeqCst));
            if taken == before {
                break;
            }
        }
        self.napping.fetch_sub(1, SeqCst);
    }

    /// Stays awake for a moment, since a tool that walks a tree asks again at once.
    fn linger(&self) {
        let (started, taken) = (Instant::now(), self.taken.load(SeqCst));
        while started.elapsed() < LINGER && self.taken.load(SeqCst) == taken && self.is_quiet() {
            std::thread::yield_now();
        }
    }

    /// Whether no request waits to be taken.
    fn is_quiet(&self) -> bool {
        let poll = |device| poll(&mut [PollFd::new(device, PollFlags::IN)], Some(&Timespec::default()));
        self.device.get().map(poll) == Some(Ok(0))
    }
}
