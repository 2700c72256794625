//! Keeps a commit apart from other sessionfs processes, and from a harness that has the session open.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::agents::{self, Homes, Host, KnownAgent, SessionLock, Version, layout};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::store::files;
use crate::store::history::rebased;
use crate::sys;
use crate::sys::fs::{self, File, TryLockError};

/// How long to wait for another sessionfs process, which holds the lock only to rename and to copy.
const LOCK_TIMEOUT: Duration = Duration::from_secs(20);
/// Each lock is an open file, and macOS allows a process 256 of those.
const MOST_HELD: usize = 32;

/// Taken by every sessionfs process on a log's folder, so that they wait for each other instead of
/// mistaking each other for a harness. The harness does not look at it.
pub(super) struct FolderLock(File);

impl FolderLock {
    pub fn take(folder: &Path) -> Result<Self> {
        let file = File::open(folder).doing("open the folder", folder)?;
        let started = Instant::now();
        while let Err(TryLockError::WouldBlock) = sys::try_lock(&file) {
            if started.elapsed() > LOCK_TIMEOUT {
                let message = "another process keeps this folder locked";
                return Err(Error::new(ErrorKind::Busy, folder, ErrorCode::Busy, message)
                    .with_hint("try again when it has finished"));
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(Self(file))
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        // Closing is not enough while a hook that is being started shares the descriptor.
        drop(self.0.unlock());
    }
}

/// Locks the session of `log`. A missing lock file is made only if `create`.
pub(super) fn lock_session(homes: &Homes, log: &Path, create: bool) -> Result<SessionLock> {
    layout::agent_named(log).map_or(Ok(SessionLock::none()), |agent| lock_as(agent, homes, log, create))
}

fn lock_as(agent: &dyn KnownAgent, homes: &Homes, log: &Path, create: bool) -> Result<SessionLock> {
    let busy =
        || Error::new(ErrorKind::Busy, log, ErrorCode::Busy, "a running harness has this session open");
    let lock = agent.lock(homes, log, create).doing("take the session's lock", log)?;
    lock.ok_or_else(|| busy().with_hint("close it there, or stop the harness, and try again"))
}

/// Removes a folder that holds at most a lock file which no harness holds.
pub fn remove_unused_folder(folder: &Path) -> Result<()> {
    let entries: Vec<_> = sys::entries(folder).map(|(path, _)| path).take(2).collect();
    if let [file] = &entries[..]
        && let Some(&agent) = agents::ALL.iter().find(|agent| agent.is_lock(file))
    {
        // The lock file is at hand, so no home is needed to find it.
        let _lock = lock_as(agent, &Homes::default(), file, false)?;
        drop(fs::remove_file(file));
    }
    fs::remove_dir(folder).doing("remove it", folder)
}

/// Fails if an agent seems to write the log without a lock that can be seen.
fn ensure_quiet(host: &dyn Host, log: &Version) -> Result<()> {
    let Some(agent) = layout::agent_named(&log.path) else { return Ok(()) };
    match agent.sign_of_writer(host.options(), log)? {
        Some(sign) => Err(Error::new(ErrorKind::Busy, &log.path, ErrorCode::Busy, sign)
            .with_hint("stop the harness and try again")),
        None => Ok(()),
    }
}

/// Fails if a harness has the log's session open, as far as that can be told.
pub fn ensure_closed(host: &dyn Host, log: &Version) -> Result<()> {
    let _no_other_commit = FolderLock::take(files::parent(&log.path))?;
    lock_session(host.homes(), &log.path, false)?;
    ensure_quiet(host, log)
}

/// Held for a move: the folder, and each session that loses or gains a log.
///
/// Where it cannot hold a session's lock, it tries that lock before the move, and again in [`Self::confirm`].
pub struct MoveLocks {
    pub homes: Homes,
    /// Those that are moved.
    pub logs: Vec<PathBuf>,
    /// The folder that is moved, or that of the file.
    pub folder: PathBuf,
    /// The stored size of each of `logs`.
    sizes: Vec<Option<u64>>,
    /// A log of each session, with the session's lock if that is held.
    sessions: Vec<(PathBuf, Option<SessionLock>)>,
    folder_lock: Option<FolderLock>,
}

impl MoveLocks {
    /// With a `host`, a log that seems to be written without a lock counts as open too.
    pub fn take(homes: &Homes, from: &Path, to: &Path, host: Option<&dyn Host>) -> Result<Self> {
        let is_folder = fs::symlink_metadata(from).doing("inspect it", from)?.is_dir();
        let folder = if is_folder { from } else { files::parent(from) };
        let folder_lock = Some(FolderLock::take(folder)?);
        let mut logs = layout::find_logs(from).doing("list it", from)?;
        logs.retain(|log| layout::agent_named(log).is_some());
        if let Some(host) = host {
            logs.iter().flat_map(|log| host.open(log)).try_for_each(|log| ensure_quiet(host, &log))?;
        }
        // Under another spelling of the same folder, the target would find its lock taken by the source.
        let target = match to.file_name().filter(|_| sys::is_same_file(files::parent(to), folder)) {
            Some(name) => folder.join(name),
            None => to.to_owned(),
        };
        let lock_of = |log: &Path| layout::lock_path(homes, log);
        let by_lock: BTreeMap<_, _> =
            [&target].into_iter().chain(&logs).map(|log| (lock_of(log), log)).collect();
        let mut sessions = Vec::new();
        for log in by_lock.into_values() {
            let lock = lock_session(homes, log, false)?;
            sessions.push((log.clone(), (sessions.len() < MOST_HELD).then_some(lock)));
        }
        let sizes = logs.iter().map(|log| size_of(log)).collect();
        Ok(Self { homes: homes.clone(), logs, folder: folder.to_owned(), sizes, sessions, folder_lock })
    }

    /// A Windows drive renames no folder in which a file is open, not even a lock. There the locks are given
    /// up: if the agent has opened the session in the meantime, the rename fails again.
    pub fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        match fs::rename(from, to) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied && from.is_dir() => {
                self.sessions.iter_mut().for_each(|(_, lock)| *lock = None);
                self.folder_lock = None;
                fs::rename(from, to)
            }
            renamed => renamed,
        }
    }

    /// Fails if the agent got at a session before `from` was renamed to `now_at`.
    pub fn confirm(&self, from: &Path, now_at: &Path) -> Result<()> {
        for (log, _) in self.sessions.iter().filter(|(log, lock)| lock.is_none() && log.starts_with(from)) {
            // One agent's lock moves with the log, and another's stays where it was.
            for place in [log, &rebased(log, from, now_at)] {
                lock_session(&self.homes, place, false)
                    .map_err(|error| Error { path: log.clone(), ..error })?;
            }
        }
        let mut logs = self.logs.iter().zip(&self.sizes);
        match logs.find(|(log, size)| size_of(&rebased(log, from, now_at)) != **size) {
            Some((log, _)) => {
                Err(Error::new(ErrorKind::Busy, log, ErrorCode::Busy, "it grew while it was being moved")
                    .with_hint("stop the harness and try again"))
            }
            None => Ok(()),
        }
    }
}

fn size_of(log: &Path) -> Option<u64> {
    fs::symlink_metadata(log).ok().map(|metadata| metadata.len())
}
