//! Work on many logs, on as many threads as `--threads` allows. Without threads it runs on this one.

use std::sync::OnceLock;

use rayon::ThreadPool;
use rayon::prelude::*;

use crate::store::Store;

/// A process has one number of threads, so one pool serves it.
fn pool(store: &Store) -> Option<&'static ThreadPool> {
    static POOL: OnceLock<Option<ThreadPool>> = OnceLock::new();
    POOL.get_or_init(|| rayon::ThreadPoolBuilder::new().num_threads(store.config.threads).build().ok())
        .as_ref()
}

pub fn map<T: Sync, R: Send>(store: &Store, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    match (items.len() > 1).then(|| pool(store)).flatten() {
        // One at a time, since one log may take as long as all the others.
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
