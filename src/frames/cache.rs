//! Decoded text in memory, bounded in bytes, and the threads that decode ahead of readers.
//!
//! Nothing waits for a queued job: a reader decodes what it needs itself, unless another thread is
//! decoding that very piece. So one slow log cannot stall another.

use std::sync::{Arc, OnceLock};

use crossbeam_channel::Sender;
use lru::LruCache;
use parking_lot::{Condvar, Mutex};
use rustc_hash::FxHashSet;

use super::Result;

/// Up to [`PIECE`] bytes of one chunk's text.
pub type Piece = Arc<Vec<u8>>;
pub(super) const PIECE: usize = 2 << 20;
/// A chunk's key and the number of a piece within it.
pub(super) type Key = (u128, u64);

/// Below this, read-ahead would push out what it has just decoded.
const MIN_CAPACITY: usize = 8 * PIECE;
/// What listing many logs may leave in memory on the chance that they will be read.
const UNREAD_SHARE: usize = 24 << 20;
const ENTRY_OVERHEAD: usize = 128;

type Job = Box<dyn FnOnce() + Send>;

pub struct Cache {
    capacity: usize,
    threads: usize,
    shelves: Mutex<Shelves>,
    loaded: Condvar,
    jobs: OnceLock<Sender<Job>>,
}

#[derive(Default)]
struct Shelves {
    read: Shelf,
    /// Text that was decoded only to learn its size.
    unread: Shelf,
    loading: FxHashSet<Key>,
}

impl Cache {
    pub fn new(capacity: usize, threads: usize) -> Arc<Self> {
        Arc::new(Self {
            capacity: capacity.max(MIN_CAPACITY),
            threads: threads.max(1),
            shelves: Mutex::default(),
            loaded: Condvar::new(),
            jobs: OnceLock::new(),
        })
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// How far ahead of a sequential reader to decode.
    pub fn read_ahead(&self) -> u64 {
        (self.capacity / 4).min(2 * PIECE * self.threads) as u64
    }

    pub(super) fn get(&self, key: Key) -> Option<Piece> {
        self.shelves.lock().get(key)
    }

    pub(super) fn has_or_is_loading(&self, key: Key) -> bool {
        let shelves = self.shelves.lock();
        shelves.read.pieces.contains(&key)
            || shelves.unread.pieces.contains(&key)
            || shelves.loading.contains(&key)
    }

    pub(super) fn get_or_load(&self, key: Key, load: impl FnOnce() -> Result<Piece>) -> Result<Piece> {
        let mut shelves = self.shelves.lock();
        loop {
            if let Some(piece) = shelves.get(key) {
                return Ok(piece);
            } else if shelves.loading.insert(key) {
                break;
            }
            self.loaded.wait(&mut shelves);
        }
        drop(shelves);
        let _loading = Loading(self, key);
        load().inspect(|piece| self.insert(key, piece.clone()))
    }

    pub(super) fn insert(&self, key: Key, piece: Piece) {
        let mut shelves = self.shelves.lock();
        shelves.read.put(key, piece);
        let evicted = shelves.evict(self.capacity);
        drop((shelves, evicted));
    }

    pub(super) fn remove(&self, key: Key) {
        let mut shelves = self.shelves.lock();
        let removed = [shelves.read.take(key), shelves.unread.take(key)];
        drop((shelves, removed));
    }

    /// Makes room for the text of a log that is about to be scanned. Returns how much it may offer.
    pub(super) fn begin_scan(&self) -> usize {
        let mut shelves = self.shelves.lock();
        while shelves.unread.bytes > UNREAD_SHARE.min(self.capacity / 4) {
            shelves.unread.pop_oldest();
        }
        self.capacity - self.capacity / 8
    }

    pub(super) fn offer(&self, key: Key, text: Vec<u8>) {
        let mut shelves = self.shelves.lock();
        if !shelves.read.pieces.contains(&key) {
            shelves.unread.put(key, Arc::new(text));
            let evicted = shelves.evict(self.capacity);
            drop((shelves, evicted));
        }
    }

    pub fn in_background(&self, job: impl FnOnce() + Send + 'static) {
        let jobs = self.jobs.get_or_init(|| {
            let (sender, receiver) = crossbeam_channel::bounded::<Job>(1024);
            for _ in 0..self.threads {
                let receiver = receiver.clone();
                let worker = std::thread::Builder::new().name("read-ahead".into());
                // Without workers or room in the queue, readers just decode for themselves.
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

/// Frees those who wait for a piece, however its loading ends.
struct Loading<'a>(&'a Cache, Key);

impl Drop for Loading<'_> {
    fn drop(&mut self) {
        self.0.shelves.lock().loading.remove(&self.1);
        self.0.loaded.notify_all();
    }
}

impl Shelves {
    fn get(&mut self, key: Key) -> Option<Piece> {
        if let Some(piece) = self.unread.take(key) {
            self.read.put(key, piece);
        }
        self.read.pieces.get(&key).cloned()
    }

    /// Returns the pieces so that they are freed outside the lock.
    fn evict(&mut self, capacity: usize) -> Vec<Piece> {
        let mut evicted = Vec::new();
        while self.read.bytes + self.unread.bytes > capacity {
            let shelf = if self.read.bytes > capacity / 2 { &mut self.read } else { &mut self.unread };
            evicted.extend(shelf.pop_oldest());
        }
        evicted
    }
}

struct Shelf {
    pieces: LruCache<Key, Piece>,
    bytes: usize,
}

impl Default for Shelf {
    fn default() -> Self {
        Self { pieces: LruCache::unbounded(), bytes: 0 }
    }
}

impl Shelf {
    fn put(&mut self, key: Key, piece: Piece) {
        self.take(key);
        self.bytes += piece.capacity() + ENTRY_OVERHEAD;
        self.pieces.put(key, piece);
    }

    fn take(&mut self, key: Key) -> Option<Piece> {
        self.pieces.pop(&key).inspect(|piece| self.bytes -= piece.capacity() + ENTRY_OVERHEAD)
    }

    fn pop_oldest(&mut self) -> Option<Piece> {
        let key = *self.pieces.peek_lru()?.0;
        self.take(key)
    }
}
