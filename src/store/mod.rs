//! Opens and saves the logs on disk, and keeps the history of what was replaced. This layer knows nothing of FUSE.
//!
//! Invariants:
//! - [`commit`] holds the only code that changes a log or moves it.
//! - Every path given to a [`Store`] is canonical, because the state folder files things by path.
//! - Reading needs no state folder, and no cache folder that can be written.

mod archives;
mod attachments;
pub mod cache_files;
pub mod commit;
pub mod files;
pub mod history;
mod indexes;
mod logs;
mod prefetch;
pub mod save;
mod shutdown;
mod state;
mod syncs;
pub mod undo;
mod warning;
pub mod working;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub use commit::{Hooks, Recovered, RecoveryListener, RecoveryOutcome};
pub use history::HistorySection;
pub use prefetch::Prefetch;
pub use shutdown::Shutdown;
pub use state::{Scratch, StateFolder};
pub use warning::Warning;

use crate::agents::{self, Host, Options, Version};
use crate::error::{Context, Error, Result};
use crate::frames::{Encoding, FileSource, Rows, Source, TappedText};
use crate::rows::lines::LineObserver;
use crate::sys::Attributes;
use crate::sys::fs::Metadata;
use commit::{Candidate, ChangeRecord, Committed, Committer, Expected, HookRunner, Interrupt, Rewrite};
use history::{Action, Author, History, HistoryEntry};
use indexes::Growth;
use logs::Logs;
use save::{LogSaver, Save, SaveLocks, Saved};
use undo::{Undo, Undone};

/// From this stored size on, hashing and syncing run in parallel with the rest of a save. Below it, that would save
/// less time than it wastes on refused saves.
const OVERLAP_FROM: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub struct Config {
    pub rules: agents::Options,
    pub allow_drop: bool,
    pub hooks: Hooks,
    /// This many versions of each log are kept, besides the oldest.
    pub keep: usize,
    /// A new log gets this encoding if its root has no other log.
    pub compression: Encoding,
    pub state_dir: Option<PathBuf>,
    pub cache_dir: Option<PathBuf>,
    pub cache_size: usize,
    pub threads: usize,
    /// If this is true, nothing is written to the state folder, and nothing is recovered.
    pub is_dry: bool,
    pub recovery_listener: Option<Arc<dyn RecoveryListener>>,
    /// This is called with the state folder before a store first writes there.
    pub before_state_is_written: Option<fn(&Path)>,
    pub shutdown: Shutdown,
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
            is_dry: false,
            recovery_listener: None,
            before_state_is_written: None,
            shutdown: Shutdown::default(),
        }
    }
}

/// The entry point for the layers above. It passes each call on to the module that does the work.
pub struct Store {
    pub config: Config,
    pub state: StateFolder,
    pub history: History,
    logs: Logs,
    save_locks: SaveLocks,
    /// This tells a hook when to stop, if the caller has no interrupt of its own.
    is_overdue: Box<dyn Fn() -> bool + Send + Sync>,
}

impl Store {
    pub fn new(config: Config) -> Self {
        let state = StateFolder::new(&config);
        let shutdown = config.shutdown.clone();
        let is_overdue = Box::new(move || shutdown.is_overdue());
        let (history, logs) = (History::new(state.clone(), config.keep), Logs::new(&config));
        Self { config, state, history, logs, save_locks: SaveLocks::default(), is_overdue }
    }

    // Reading

    pub fn open(&self, path: &Path) -> Result<Version> {
        self.logs.open(path, Growth::Verify)
    }

    /// Works like [`Self::open`], and gives `read` the rows of a large log while it is indexed for the first time.
    /// If the result of `read` is `None`, the caller must still read the rows from the version.
    pub fn open_and_read<T>(
        &self,
        path: &Path,
        read: impl FnOnce(Rows<TappedText>) -> T,
    ) -> Result<(Version, Option<T>)> {
        self.logs.open_and_read(path, read)
    }

    /// Returns the current version of the same stored file, whether or not its path still leads to it.
    pub fn reopen(&self, version: &Version) -> Result<Version> {
        self.logs.refresh(version, Growth::Verify)
    }

    /// Works like [`Self::open`], but assumes that a large log that grew was appended to. Use it only for the log's
    /// size.
    pub fn open_guessing(&self, path: &Path) -> Result<Version> {
        self.logs.open(path, Growth::GuessAppend)
    }

    /// Works like [`Self::reopen`], but assumes that growth is an append. It is for a reader that follows the log's
    /// end.
    pub fn refresh(&self, version: &Version) -> Result<Version> {
        self.logs.refresh(version, Growth::GuessAppend)
    }

    /// Works like [`Self::reopen`], but first discards an index that turned out not to match the file.
    pub fn reindex(&self, version: &Version) -> Result<Version> {
        self.logs.reindex(version)
    }

    /// Fails as [`Self::open`] would for an archive, but reads only the file's start.
    pub fn refuse_archive(path: &Path) -> Result<()> {
        crate::sys::open_regular(path).map_or(Ok(()), |file| archives::refuse(path, &file.into()))
    }

    /// Returns the decoded size of the file that `metadata` describes, if that is known without opening it.
    pub fn known_len(&self, path: &Path, metadata: &Metadata) -> Option<u64> {
        self.logs.known_len(path, metadata)
    }

    /// Fails if an agent has the log's session open, as far as that can be detected.
    pub fn ensure_closed(&self, log: &Version) -> Result<()> {
        commit::ensure_closed(self, log)
    }

    /// Whether an agent has the session of this log open, so that a change would be refused as busy.
    pub fn is_open_in_agent(&self, log: &Path) -> bool {
        commit::is_open_in_agent(self, log)
    }

    // Changing

    /// Judges and stores a new text for an existing log. Returns `None` if there was nothing to change.
    pub fn save(&self, save: Save) -> Result<Option<Saved>> {
        self.save_observed(save, None)
    }

    /// Works like [`Self::save`], and shows `observer` each line of the new version, which saves the caller a pass of
    /// its own. A save may judge several versions, and then starts again at line 1. The last one is stored.
    pub fn save_observed(&self, save: Save, observer: Option<LineObserver>) -> Result<Option<Saved>> {
        self.saver(save.is_interrupted).save(save, observer)
    }

    /// Stores a text as a new log, whose path must be one that an agent uses for logs. It never replaces a file.
    pub fn create(&self, save: Save, attributes: Attributes) -> Result<Saved> {
        self.saver(save.is_interrupted).create(save, attributes)
    }

    pub fn restore(
        &self,
        path: &Path,
        text: &mut dyn Source,
        attributes: Attributes,
        author: &Author,
    ) -> Result<Saved> {
        self.create(Save { action: Action::Restore, ..Save::new(path, text, author) }, attributes)
    }

    /// Stores a new file that is not a log, such as an attachment. It never replaces a file.
    pub fn add_file(
        &self,
        path: &Path,
        bytes: &mut dyn Source,
        attributes: Attributes,
        record: ChangeRecord,
    ) -> Result<Committed> {
        if files::exists(path) {
            return Err(commit::in_the_way(path, path));
        }
        let candidate = self.candidate(path, attributes)?;
        candidate.fill(bytes)?;
        self.committer(None).replace(
            path,
            None,
            Some(candidate),
            ChangeRecord { action: Action::Attach, ..record },
        )
    }

    /// Moves a file or folder, making the folders above `to`. It never replaces anything.
    pub fn commit_move(&self, from: &Path, to: &Path, record: ChangeRecord) -> Result<Committed> {
        self.committer(None).recovery().recover();
        self.committer(None).move_path(from, to, record)
    }

    /// Moves a folder and replaces logs in it, all or nothing. The caller must have none of its files open.
    pub fn move_rewriting(
        &self,
        from: &Path,
        to: &Path,
        record: ChangeRecord,
        rewrites: Vec<Rewrite>,
    ) -> Result<Vec<Warning>> {
        let (moved, rewritten) = self.committer(None).move_rewriting(from, to, record, rewrites)?;
        Ok([moved].into_iter().chain(rewritten).flat_map(|committed| committed.warnings).collect())
    }

    /// Turns the result of a dry save of `old` into a rewrite for [`Self::move_rewriting`].
    pub fn rewrite<'a>(
        &self,
        old: &Version,
        judged: &Saved,
        record: ChangeRecord<'a>,
    ) -> Result<Rewrite<'a>> {
        let (log, modified) = (old.path.clone(), old.metadata.modified().ok());
        let new = self.candidate(&log, Attributes { modified, ..Attributes::of(&old.metadata) })?;
        new.fill(&mut FileSource::whole(judged.version.file()).doing("read the new version", &log)?)?;
        let Saved { rows_changed, frames_changed, ended_turns, .. } = *judged;
        let old = Expected::new(&log, old.text.file().clone(), old.stamp)?;
        Ok(Rewrite {
            log,
            old,
            new,
            record: ChangeRecord { rows_changed, frames_changed, ended_turns, ..record },
        })
    }

    /// Replaces a log by a copy of itself, so that the side effects of `record` get a receipt.
    pub fn commit_unchanged(&self, log: &Path, record: ChangeRecord) -> Result<Committed> {
        let old = self.open(log)?;
        let modified = old.metadata.modified().ok();
        let new = self.candidate(log, Attributes { modified, ..Attributes::of(&old.metadata) })?;
        new.fill(&mut FileSource::new(old.file(), old.stamp.len))?;
        let old = Expected::new(log, old.text.file().clone(), old.stamp)?;
        self.committer(None).replace(log, Some(&old), Some(new), record)
    }

    /// Moves `path` into the quarantine, and returns its new path.
    pub fn quarantine(&self, path: &Path, record: ChangeRecord) -> Result<(PathBuf, Committed)> {
        self.committer(None).recovery().recover();
        self.committer(None).quarantine(path, record)
    }

    /// Removes what the agent has derived from a log, as a save of it would.
    pub fn retire_derived(&self, log: &Path) -> Result<Vec<Warning>> {
        self.committer(None).retire_derived(&self.open(log)?)
    }

    /// Creates an empty file for [`Self::replace_copy`].
    pub fn candidate(&self, path: &Path, attributes: Attributes) -> Result<Candidate> {
        Candidate::new(&self.state, path, attributes)
    }

    /// Replaces a copy of a log that no agent reads, such as a kept version. The old bytes are not kept.
    pub fn replace_copy(&self, old: &Version, new: Candidate) -> Result<()> {
        self.committer(None).replace_copy(old, new)
    }

    pub fn keep_rejected(&self, log: &Path, text: &mut dyn Source) -> Result<PathBuf> {
        self.history.keep_rejected(log, text)
    }

    // Runs

    /// Calls `save` for each item, side by side if there are many, so that their commits share their syncs. No two
    /// items may save logs of one folder. Hooks need not expect to run side by side, so with any the items take turns.
    pub fn save_together<T: Sync, R: Send + Sync>(
        &self,
        items: &[T],
        save: impl Fn(&T) -> R + Sync,
    ) -> Vec<R> {
        if self.config.hooks.pre_save.is_some() || self.config.hooks.post_save.is_some() {
            return items.iter().map(save).collect();
        }
        self.committer(None).recovery().recover();
        self.state.syncs.share(items, save)
    }

    /// Runs `steps`. If it fails or the process is killed, all changes of `author`'s run are rolled back.
    pub fn all_or_none<T, E: From<Error>>(
        &self,
        author: &Author,
        steps: impl FnOnce() -> std::result::Result<T, E>,
    ) -> std::result::Result<(T, Vec<Warning>), E> {
        if self.config.is_dry {
            return Ok((steps()?, Vec::new()));
        }
        self.committer(None).recovery().all_or_none(author, steps)
    }

    /// Takes back the newest run at or below `path`. Returns its changes, newest first, if there is one.
    pub fn undo(&self, path: &Path, author: &Author) -> Result<Vec<Undone>> {
        Undo { committer: self.committer(None), author, path, allow_drop: self.config.allow_drop }
            .newest_run()
    }

    /// Clears up after processes that died during a change. Its cost does not depend on the number of logs.
    pub fn recover(&self) {
        self.recover_runs();
    }

    fn recover_runs(&self) -> Vec<Recovered> {
        if !self.config.is_dry {
            self.state.remove_dead_scratch();
        }
        self.committer(None).recovery().recover()
    }

    /// Returns the changes of each run that was killed, is not yet recovered, and changed something at or below
    /// `path`. Nothing is changed.
    pub fn interrupted_runs(&self, path: &Path) -> Vec<Vec<HistoryEntry>> {
        self.committer(None).recovery().interrupted_runs(path)
    }

    /// Works like [`Self::recover`]. Returns true if the recovery already did what an undo of `path` was meant to
    /// do.
    pub fn recover_as_undo(&self, path: &Path) -> bool {
        self.recover_runs().iter().any(|run| run.is_undo_of(path))
    }

    fn committer<'a>(&'a self, is_interrupted: Interrupt<'a>) -> Committer<'a> {
        let is_interrupted = is_interrupted.or(Some(&*self.is_overdue));
        let hooks = HookRunner { hooks: &self.config.hooks, state: &self.state, is_interrupted };
        Committer {
            state: &self.state,
            history: &self.history,
            host: self,
            hooks,
            recovery_listener: self.config.recovery_listener.as_deref(),
        }
    }

    fn saver<'a>(&'a self, is_interrupted: Interrupt<'a>) -> LogSaver<'a> {
        LogSaver { logs: &self.logs, locks: &self.save_locks, committer: self.committer(is_interrupted) }
    }
}

impl Host for Store {
    fn options(&self) -> &Options {
        &self.config.rules
    }

    fn open(&self, log: &Path) -> Result<Version> {
        Store::open(self, log)
    }

    fn spool_dir(&self) -> PathBuf {
        self.state.spool_dir()
    }

    fn turns_at_last_change(&self, log: &Path) -> Option<u64> {
        self.history.standing_receipts(log).find_map(|receipt| receipt.ended_turns)
    }
}

fn side_by_side<A, B: Send>(here: impl FnOnce() -> A, beside: impl FnOnce() -> B + Send) -> (A, B) {
    std::thread::scope(|scope| {
        let beside = scope.spawn(beside);
        (here(), beside.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
