//! Lets the commits of one run share their syncs.
//!
//! A commit syncs about a dozen files and folders, and a run over a thousand small logs would spend most of its time
//! waiting for them. Yet the order matters at only three points: the record of the change must be durable before the
//! history entry is made, the entry before the rename, and the rename before the command returns.
//!
//! So a commit marks each sync as one that it needs [now](Syncs::now) or only [by the next](Syncs::by_next) such
//! point. Alone, it does both at once. In [`Syncs::share`], many threads each run ordinary commits, and wait at those
//! points for a *round*, in which the calling thread syncs their filesystems as a whole.
//!
//! Invariants:
//! - `now` returns only after a round that began after the call, so that round covers all that its thread wrote.
//! - Once a round has failed, every later `now` fails, since nobody knows whose writes were lost.
//! - No round waits for a thread for long, because that thread may be waiting for a lock that another holds.
//! - A file on a filesystem that cannot be synced as a whole is synced by itself, at once.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::files;
use crate::sys::fs::File;
use crate::sys::{self, FileSystem};

/// Each commit has about eight files open, and macOS allows a process 256.
const WORKERS: usize = 24;
/// A round also writes out what other programs have left unsynced, which a few commits should not wait for.
const FEWEST_SHARED: usize = 8;
/// A round begins when half of the workers wait for it, so that the others keep the processors busy, or after this.
const LONGEST_WAIT: Duration = Duration::from_millis(20);

/// [`sys::sync_all`] or [`sys::sync_data`].
pub type SyncCall = fn(&File) -> io::Result<()>;

/// Its clones share one state. By default nothing is shared.
#[derive(Clone, Default)]
pub struct Syncs(Arc<Shared>);

#[derive(Default)]
struct Shared {
    rounds: Mutex<Rounds>,
    round_wanted: Condvar,
    round_ended: Condvar,
}

#[derive(Default)]
struct Rounds {
    /// The number of workers that have not finished. Syncs are shared while there are any.
    workers: usize,
    /// The number of threads that wait for a round which has not begun.
    waiting: usize,
    begun: u64,
    ended: u64,
    file_systems: Vec<Arc<FileSystem>>,
    failure: Option<io::Error>,
}

/// Counts a worker as finished when it is dropped, even by a panic.
struct Worker<'a>(&'a Shared);

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        self.0.rounds.lock().workers -= 1;
        self.0.round_wanted.notify_one();
    }
}

impl Syncs {
    pub fn are_shared(&self) -> bool {
        self.0.rounds.lock().workers > 0
    }

    /// Makes `file` durable no later than this thread's next call of [`Self::now`] does.
    pub fn by_next(&self, file: &File, alone: SyncCall) -> io::Result<()> {
        let mut rounds = self.0.rounds.lock();
        if rounds.workers > 0 {
            if rounds.file_systems.iter().any(|known| known.holds(file)) {
                return Ok(());
            } else if let Some(file_system) = FileSystem::of(file) {
                rounds.file_systems.push(Arc::new(file_system));
                return Ok(());
            }
        }
        drop(rounds);
        alone(file)
    }

    /// Makes the name of `path` in its folder durable, and all that this thread gave to [`Self::by_next`].
    pub fn now(&self, path: &Path) -> io::Result<()> {
        self.by_next(&File::open(files::parent(path))?, sys::sync_all)?;
        let mut rounds = self.0.rounds.lock();
        if rounds.file_systems.is_empty() {
            return Ok(());
        }
        let wanted = rounds.begun + 1;
        rounds.waiting += 1;
        self.0.round_wanted.notify_one();
        self.0.round_ended.wait_while(&mut rounds, |rounds| rounds.ended < wanted);
        match &rounds.failure {
            None => Ok(()),
            Some(error) => {
                Err(error.raw_os_error().map_or(error.kind().into(), io::Error::from_raw_os_error))
            }
        }
    }

    /// Calls `work` for each item, and returns the results in order. If there are enough items, they are worked on
    /// side by side and share their syncs. No other thread may commit through these `Syncs` meanwhile.
    pub fn share<T: Sync, R: Send + Sync>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let results: Vec<_> = items.iter().map(|_| std::sync::OnceLock::new()).collect();
        let next = AtomicUsize::new(0);
        let work_on_rest = || {
            let places = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for place in places.take_while(|place| *place < items.len()) {
                results[place].get_or_init(|| work(&items[place]));
            }
        };
        if items.len() >= FEWEST_SHARED {
            std::thread::scope(|scope| {
                for _ in 0..WORKERS.min(items.len()) {
                    self.0.rounds.lock().workers += 1;
                    let (worker, work_on_rest) = (Worker(&self.0), &work_on_rest);
                    // If a thread cannot be started, the others do its share, or else this one does below.
                    drop(std::thread::Builder::new().spawn_scoped(scope, move || {
                        let _worker = worker;
                        work_on_rest();
                    }));
                }
                self.run_rounds();
            });
        }
        work_on_rest();
        results.into_iter().filter_map(std::sync::OnceLock::into_inner).collect()
    }

    /// Returns when every worker has finished.
    fn run_rounds(&self) {
        let Shared { rounds, round_wanted, round_ended } = &*self.0;
        let mut rounds = rounds.lock();
        loop {
            round_wanted.wait_while(&mut rounds, |rounds| rounds.waiting == 0 && rounds.workers > 0);
            if rounds.waiting == 0 {
                *rounds = Rounds::default();
                return;
            }
            round_wanted.wait_while_for(
                &mut rounds,
                |rounds| 2 * rounds.waiting < rounds.workers,
                LONGEST_WAIT,
            );
            (rounds.waiting, rounds.begun) = (0, rounds.begun + 1);
            let file_systems = rounds.file_systems.clone();
            let synced =
                MutexGuard::unlocked(&mut rounds, || file_systems.iter().try_for_each(|each| each.sync()));
            rounds.failure = rounds.failure.take().or(synced.err());
            rounds.ended += 1;
            round_ended.notify_all();
        }
    }
}
