//! Tracks the work in progress that others must wait for.
//!
//! Unmounting must not cut a save short, so it waits for the saves that have begun. A refusal is reported only
//! after its writer's `close` has returned, so a reader of `errors` waits for the reports that are due.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

/// A writer that has not written for this long is not about to save.
const PAUSE: Duration = Duration::from_millis(300);
/// How soon after its last `flush` a handle's `release` arrives, at the latest.
const RELEASE_DELAY: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Activity {
    work: Mutex<Work>,
    changed: Condvar,
}

#[derive(Default)]
struct Work {
    saves: usize,
    is_closed: bool,
    /// The last write to a file that may yet be renamed onto a log.
    last_write: Option<Instant>,
    /// By handle, refusals not yet reported: until when to expect the release, or `None` during it.
    unreported: HashMap<u64, Option<Instant>>,
}

pub struct Saving<'a>(&'a Activity);

impl Drop for Saving<'_> {
    fn drop(&mut self) {
        self.0.update(|work| (work.saves, work.last_write) = (work.saves - 1, None));
    }
}

impl Activity {
    /// Returns `None` once the mount is going down.
    pub fn begin_save(&self) -> Option<Saving<'_>> {
        let mut work = self.work.lock();
        (!work.is_closed).then(|| work.saves += 1).map(|()| Saving(self))
    }

    pub fn note_write(&self) {
        self.work.lock().last_write = Some(Instant::now());
    }

    /// Waits for the saves that have begun, and up to `patience` for those that are being written.
    pub fn wait_for_saves(&self, patience: Duration, has_drafts: impl Fn() -> bool) {
        let started = Instant::now();
        loop {
            let has_drafts = has_drafts();
            let mut work = self.work.lock();
            let is_writing = has_drafts || work.last_write.is_some_and(|time| time.elapsed() < PAUSE);
            if work.saves == 0 && (!is_writing || started.elapsed() > patience) {
                return;
            }
            self.changed.wait_for(&mut work, Duration::from_millis(10));
        }
    }

    /// Lets no save begin, and waits for those that have.
    pub fn close(&self) {
        let mut work = self.work.lock();
        work.is_closed = true;
        self.changed.wait_while(&mut work, |work| work.saves > 0);
    }

    /// A refusal is reported at `release`, which the writer's `close` does not wait for. Removing an unfinished
    /// file must wait for the `release` too.
    pub fn expect_report(&self, handle: u64) {
        self.update(|work| _ = work.unreported.insert(handle, Some(Instant::now() + RELEASE_DELAY)));
    }

    pub fn begin_report(&self, handle: u64) {
        self.update(|work| _ = work.unreported.get_mut(&handle).map(Option::take));
    }

    pub fn end_report(&self, handle: u64) {
        self.update(|work| _ = work.unreported.remove(&handle));
    }

    /// Waits for the reports that are due, so that `cp bad log; cat errors` shows the refusal.
    pub fn wait_for_reports(&self) {
        let mut work = self.work.lock();
        let awaited = work.unreported.clone();
        let is_due = |(handle, until): (&u64, &Option<Instant>)| {
            awaited
                .get(handle)
                .is_some_and(|first| until.and(*first).is_none_or(|until| until > Instant::now()))
        };
        while work.unreported.iter().any(is_due) {
            self.changed.wait_for(&mut work, Duration::from_millis(20));
        }
    }

    fn update(&self, change: impl FnOnce(&mut Work)) {
        change(&mut self.work.lock());
        self.changed.notify_all();
    }
}
