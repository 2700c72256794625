//! Keeps a bounded amount of decoded text in memory, and runs the threads that decode ahead of readers.
//!
//! No reader waits for a queued job. A reader decodes what it needs itself, unless another thread is already decoding
//! that very piece. One slow log therefore cannot stall another.

use std::sync::{Arc, OnceLock};

use crossbeam_channel::Sender;
use lru::LruCache;
use parking_lot::{Condvar, Mutex};
use rustc_hash::FxHashSet;

use super::Result;

/// Up to [`PIECE`] bytes of one chunk's text.
pub type Piece = Arc<Vec<u8>>;
pub(super) const PIECE: usize = 2 << 20;
/// The key of a cached piece, which is its chunk's key and its number within the chunk.
pub(super) type PieceKey = (u128, u64);

/// In a smaller cache than this, read-ahead would evict the pieces that it has just decoded.
const MIN_CAPACITY: usize = 8 * PIECE;
/// The number of bytes that listing many logs may leave in the cache, in case those logs are read afterwards.
const UNREAD_SHARE: usize = 24 << 20;
const ENTRY_OVERHEAD: usize = 128;

type BackgroundJob = Box<dyn FnOnce() + Send>;

/// The decoded pieces of all logs, of which the least recently used are evicted first.
pub struct Cache {
    capacity: usize,
    threads: usize,
    state: Mutex<CacheState>,
    loaded: Condvar,
    jobs: OnceLock<Sender<BackgroundJob>>,
}

/// The contents of the cache. Pieces that a reader has asked for are kept apart, so that scans cannot evict them all.
#[derive(Default)]
struct CacheState {
    read: PieceLru,
    /// The pieces that a scan decoded only to learn their size.
    unread: PieceLru,
    loading: FxHashSet<PieceKey>,
}

impl Cache {
    pub fn new(capacity: usize, threads: usize) -> Arc<Self> {
        Arc::new(Self {
            capacity: capacity.max(MIN_CAPACITY),
            threads: threads.max(1),
            state: Mutex::default(),
            loaded: Condvar::new(),
            jobs: OnceLock::new(),
        })
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Returns how many bytes to decode ahead of a sequential reader.
    pub fn read_ahead(&self) -> u64 {
        (self.capacity / 4).min(2 * PIECE * self.threads) as u64
    }

    pub(super) fn get(&self, key: PieceKey) -> Option<Piece> {
        self.state.lock().get(key)
    }

    pub(super) fn has_or_is_loading(&self, key: PieceKey) -> bool {
        let state = self.state.lock();
        state.read.pieces.contains(&key) || state.unread.pieces.contains(&key) || state.loading.contains(&key)
    }

    pub(super) fn get_or_load(&self, key: PieceKey, load: impl FnOnce() -> Result<Piece>) -> Result<Piece> {
        let mut state = self.state.lock();
        loop {
            if let Some(piece) = state.get(key) {
                return Ok(piece);
            } else if state.loading.insert(key) {
                break;
            }
            self.loaded.wait(&mut state);
        }
        drop(state);
        let _loading = LoadGuard(self, key);
        load().inspect(|piece| self.insert(key, piece.clone()))
    }

    pub(super) fn insert(&self, key: PieceKey, piece: Piece) {
        let mut state = self.state.lock();
        state.read.put(key, piece);
        let evicted = state.evict(self.capacity);
        drop((state, evicted));
    }

    pub(super) fn remove(&self, key: PieceKey) {
        let mut state = self.state.lock();
        let removed = [state.read.take(key), state.unread.take(key)];
        drop((state, removed));
    }

    /// Makes room for the text of a log that is about to be scanned. Returns how many bytes the scan may offer to the
    /// cache.
    pub(super) fn begin_scan(&self) -> usize {
        let mut state = self.state.lock();
        while state.unread.bytes > UNREAD_SHARE.min(self.capacity / 4) {
            state.unread.pop_oldest();
        }
        self.capacity - self.capacity / 8
    }

    /// Caches a piece that a scan decoded and that no reader has asked for yet.
    pub(super) fn offer(&self, key: PieceKey, text: Vec<u8>) {
        let mut state = self.state.lock();
        if !state.read.pieces.contains(&key) {
            state.unread.put(key, Arc::new(text));
            let evicted = state.evict(self.capacity);
            drop((state, evicted));
        }
    }

    pub fn in_background(&self, job: impl FnOnce() + Send + 'static) {
        let jobs = self.jobs.get_or_init(|| {
            let (sender, receiver) = crossbeam_channel::bounded::<BackgroundJob>(1024);
            for _ in 0..self.threads {
                let receiver = receiver.clone();
                let worker = std::thread::Builder::new().name("read-ahead".into());
                // If no worker can be started, or the queue is full, readers decode the pieces themselves.
                drop(worker.spawn(move || {
                    crate::sys::schedule_as_batch();
                    receiver.into_iter().for_each(|job| job());
                }));
            }
            sender
        });
        drop(jobs.try_send(Box::new(job)));
    }
}

/// A guard that wakes the threads waiting for a piece, whether loading the piece succeeds, fails or panics.
struct LoadGuard<'a>(&'a Cache, PieceKey);

impl Drop for LoadGuard<'_> {
    fn drop(&mut self) {
        self.0.state.lock().loading.remove(&self.1);
        self.0.loaded.notify_all();
    }
}

impl CacheState {
    fn get(&mut self, key: PieceKey) -> Option<Piece> {
        if let Some(piece) = self.unread.take(key) {
            self.read.put(key, piece);
        }
        self.read.pieces.get(&key).cloned()
    }

    /// Evicts pieces until the cache fits its capacity. Returns them, so that the caller can free them outside the
    /// lock.
    fn evict(&mut self, capacity: usize) -> Vec<Piece> {
        let mut evicted = Vec::new();
        while self.read.bytes + self.unread.bytes > capacity {
            let lru = if self.read.bytes > capacity / 2 { &mut self.read } else { &mut self.unread };
            evicted.extend(lru.pop_oldest());
        }
        evicted
    }
}

/// A set of pieces in order of last use, with their total size.
struct PieceLru {
    pieces: LruCache<PieceKey, Piece>,
    bytes: usize,
}

impl Default for PieceLru {
    fn default() -> Self {
        Self { pieces: LruCache::unbounded(), bytes: 0 }
    }
}

impl PieceLru {
    fn put(&mut self, key: PieceKey, piece: Piece) {
        self.take(key);
        self.bytes += piece.capacity() + ENTRY_OVERHEAD;
        self.pieces.put(key, piece);
    }

    fn take(&mut self, key: PieceKey) -> Option<Piece> {
        self.pieces.pop(&key).inspect(|piece| self.bytes -= piece.capacity() + ENTRY_OVERHEAD)
    }

    fn pop_oldest(&mut self) -> Option<Piece> {
        let key = *self.pieces.peek_lru()?.0;
        self.take(key)
    }
}
