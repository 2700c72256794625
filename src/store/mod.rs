//! Logs on disk: finding, opening and saving them, and the history of what was replaced.
//! Knows nothing of FUSE.
//!
//! Invariants:
//! - [`commit`] holds the only code that changes a log or moves it.
//! - Every path given to a [`Store`] is canonical: the state folder is keyed by it.
//! - Reading needs no state folder, and no cache folder that can be written.

pub mod commit;

pub mod history;
mod indexes;
mod prefetch;
pub mod save;
mod state;

pub mod undo;
mod version;
mod warning;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use prefetch::Prefetch;
pub use state::{Scratch, Section, Section as Shelf, StateFolder};
pub use warning::Warning;

use crate::agents;
use crate::frames::{Cache, Encoding};

#[derive(Clone, Debug)]
pub struct Config {
    pub rules: agents::Options,
    pub allow_drop: bool,
    pub hooks: Hooks,
    /// How many versions to keep of each log, besides the oldest.
    pub keep: usize,
    /// For a new log in a root that has no other.
    pub compression: Encoding,
    pub state_dir: Option<PathBuf>,
    pub cache_dir: Option<PathBuf>,
    pub cache_size: usize,
    pub threads: usize,
}

#[derive(Clone, Debug)]
pub struct Hooks {
    pub pre_save: Option<OsString>,
    pub post_save: Option<OsString>,
    pub time_limit: Duration,
    /// Where they run.
    pub folder: PathBuf,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            rules: agents::Options::default(),
            allow_drop: false,
            hooks: Hooks {
                pre_save: None,
                post_save: None,
                time_limit: Duration::from_secs(30),
                folder: "/".into(),
            },
            keep: 20,
            compression: Encoding::Zstd,
            state_dir: None,
            cache_dir: None,
            cache_size: 128 << 20,
            threads: std::thread::available_parallelism().map_or(1, usize::from),
        }
    }
}

pub struct Store {
    pub config: Config,
    pub state: StateFolder,
    cache: Arc<Cache>,
    indexes: indexes::Indexes,
    save_locks: save::SaveLocks,
}

impl Store {
    pub fn new(config: Config) -> Self {
        Self {
            state: StateFolder::new(config.state_dir.clone()),
            cache: Cache::new(config.cache_size, config.threads),
            indexes: indexes::Indexes::new(config.cache_dir.clone()),
            save_locks: save::SaveLocks::default(),
            config,
        }
    }
}
