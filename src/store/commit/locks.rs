//! Takes the locks that keep a commit from running at the same time as another sessionfs process, or as an agent
//! that has the session open.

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

/// We wait this long for another sessionfs process, which holds the lock only while it renames and copies.
const LOCK_TIMEOUT: Duration = Duration::from_secs(20);
/// A move holds at most this many session locks. Each is an open file, and macOS allows a process 256 of those.
const MOST_HELD: usize = 32;

/// A lock on a log's folder. Every sessionfs process takes it first, so that they wait for each other instead of
/// mistaking each other for a running agent. Agents ignore it.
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
        // Closing the file would not release the lock while a hook that is being started shares the descriptor.
        drop(self.0.unlock());
    }
}

/// Locks the session of `log`. A missing lock file is created only if `create` is true.
pub(super) fn lock_session(homes: &Homes, log: &Path, create: bool) -> Result<SessionLock> {
    layout::agent_named(log).map_or(Ok(SessionLock::none()), |agent| lock_as(agent, homes, log, create))
}

fn lock_as(agent: &dyn KnownAgent, homes: &Homes, log: &Path, create: bool) -> Result<SessionLock> {
    let busy = || {
        Error::new(ErrorKind::Busy, log, ErrorCode::Busy, format!("{} has this session open", agent.name()))
    };
    let lock = agent.lock(homes, log, create).doing("take the session's lock", log)?;
    lock.ok_or_else(|| busy().with_hint(agent.how_to_unlock()))
}

/// Removes a folder that is empty, or holds only a lock file that no agent has locked.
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
            .with_hint(format!("stop {} and try again", agent.name()))),
        None => Ok(()),
    }
}

/// Fails if an agent has the log's session open, as far as that can be detected.
pub fn ensure_closed(host: &dyn Host, log: &Version) -> Result<()> {
    if host.options().ignores_locks {
        return Ok(());
    }
    let _no_other_commit = FolderLock::take(files::parent(&log.path))?;
    lock_session(host.homes(), &log.path, false)?;
    ensure_quiet(host, log)
}

/// Whether an agent has the session of this log open. The answer is false if that cannot be told.
pub fn is_open_in_agent(host: &dyn Host, log: &Path) -> bool {
    let is_in_doubt =
        layout::agent_named(log).is_some_and(|agent| agent.may_have_unseen_writer(host.options(), log));
    let version = is_in_doubt.then(|| host.open(log).ok()).flatten();
    // Without this lock, the session lock of another sessionfs process would pass for the agent's.
    let _no_other_commit = FolderLock::take(files::parent(log));
    let closed = lock_session(host.homes(), log, false)
        .and_then(|_| version.map_or(Ok(()), |log| ensure_quiet(host, &log)));
    closed.is_err_and(|error| error.kind == ErrorKind::Busy)
}

/// The locks that a move holds: one on the folder, and one on each session that loses or gains a log.
///
/// A session's lock that cannot be held throughout is tested before the move, and again in [`Self::confirm`].
pub struct MoveLocks {
    pub homes: Homes,
    /// These are the logs that are moved.
    pub logs: Vec<PathBuf>,
    /// This is the folder that is moved or, if a file is moved, the folder that holds it.
    pub folder: PathBuf,
    /// These are the stored sizes of `logs` before the move.
    sizes: Vec<Option<u64>>,
    /// Each entry is one log of a session, with the session's lock if that is held.
    sessions: Vec<(PathBuf, Option<SessionLock>)>,
    folder_lock: Option<FolderLock>,
}

impl MoveLocks {
    /// Takes the locks for moving `from` to `to`. If `host` is given, a log that seems to be written without a lock
    /// also counts as open.
    pub fn take(homes: &Homes, from: &Path, to: &Path, host: Option<&dyn Host>) -> Result<Self> {
        let is_folder = fs::symlink_metadata(from).doing("inspect it", from)?.is_dir();
        let folder = if is_folder { from } else { files::parent(from) };
        let folder_lock = Some(FolderLock::take(folder)?);
        let mut logs = layout::find_logs(from).doing("list it", from)?;
        logs.retain(|log| layout::agent_named(log).is_some());
        if let Some(host) = host {
            logs.iter().flat_map(|log| host.open(log)).try_for_each(|log| ensure_quiet(host, &log))?;
        }
        // If both paths lie in one folder, they must spell it alike. Otherwise the same lock would be taken twice,
        // and the second attempt would find it busy.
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

    /// Renames `from` to `to`. A Windows drive refuses to rename a folder in which any file is open, even a lock
    /// file, so there the locks are released for a second attempt. If the agent has opened the session in the
    /// meantime, that attempt fails too.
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

    /// Fails if the agent opened a session, or appended to a log, before `from` was renamed to `now_at`.
    pub fn confirm(&self, from: &Path, now_at: &Path) -> Result<()> {
        for (log, _) in self.sessions.iter().filter(|(log, lock)| lock.is_none() && log.starts_with(from)) {
            // Both places are tested, because one agent's lock moves with the log and another's stays where it was.
            for place in [log, &rebased(log, from, now_at)] {
                lock_session(&self.homes, place, false)
                    .map_err(|error| Error { path: log.clone(), ..error })?;
            }
        }
        let mut logs = self.logs.iter().zip(&self.sizes);
        match logs.find(|(log, size)| size_of(&rebased(log, from, now_at)) != **size) {
            Some((log, _)) => {
                Err(Error::new(ErrorKind::Busy, log, ErrorCode::Busy, "it grew while it was being moved")
                    .with_hint(format!("stop {} and try again", layout::agent_name(log))))
            }
            None => Ok(()),
        }
    }
}

fn size_of(log: &Path) -> Option<u64> {
    fs::symlink_metadata(log).ok().map(|metadata| metadata.len())
}
