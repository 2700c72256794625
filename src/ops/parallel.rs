//! Spreads work on many logs over as many threads as `--threads` allows. If no threads can be started, the work
//! runs on the calling thread.

use std::sync::OnceLock;

use rayon::ThreadPool;
use rayon::prelude::*;

use crate::store::Store;

/// Returns the thread pool. One pool serves the whole process, because the number of threads never changes.
fn pool(store: &Store) -> Option<&'static ThreadPool> {
    static POOL: OnceLock<Option<ThreadPool>> = OnceLock::new();
    POOL.get_or_init(|| rayon::ThreadPoolBuilder::new().num_threads(store.config.threads).build().ok())
        .as_ref()
}

pub fn map<T: Sync, R: Send>(store: &Store, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    match (items.len() > 1).then(|| pool(store)).flatten() {
        // The items are handed out one at a time, because one log may take as long as all the others together.
        Some(pool) => pool.install(|| items.par_iter().with_max_len(1).map(&work).collect()),
        None => items.iter().map(work).collect(),
    }
}

pub fn join<A: Send, B: Send>(
    store: &Store,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    match pool(store) {
        Some(pool) => pool.join(first, second),
        None => (first(), second()),
    }
}
