//! Takes DSH's lock on a session and, where that lock cannot be seen, looks for other signs that DSH has the
//! session open.

use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::DshHomes;
use super::layout::{self, DshName, LOCK_NAME};
use crate::agents::{self, Options, Platform, SessionLock, Version};
use crate::error::{Context, Result};
use crate::frames::Source;
use crate::sys;

/// A log that grew within this time counts as open, if its writer's lock cannot be seen.
const QUIET: Duration = Duration::from_secs(5);
/// The last row is looked for in this many bytes at the end of a log.
const LAST_ROW: u64 = 1 << 20;

/// Takes the session's lock, or returns `None` if it is held. A missing lock file is made only if `create` is true
/// and the log lies in a root.
#[cfg(unix)]
pub fn take(_: &DshHomes, log: &Path, create: bool) -> io::Result<Option<SessionLock>> {
    use sys::{FileLock, fs};

    let path = log.with_file_name(LOCK_NAME);
    let owner = (create && layout::place(log).is_some())
        .then(|| fs::symlink_metadata(log).or_else(|_| fs::metadata(log.with_file_name(""))))
        .transpose()?;
    // As in DSH itself, the lock counts only if the path still names the file that was locked.
    for _ in 0..3 {
        let Some(file) = sys::open_lock_file(&path, owner.as_ref())? else {
            return Ok(Some(SessionLock::none()));
        };
        let Some(lock) = FileLock::try_take(file)? else { break };
        if lock.is_at(&path)? {
            return Ok(Some(SessionLock::holding(lock)));
        }
    }
    Ok(None)
}

/// Takes the session's lock. On Windows that is a semaphore, named after the path that the lock file would have.
#[cfg(windows)]
pub fn take(homes: &DshHomes, log: &Path, _: bool) -> io::Result<Option<SessionLock>> {
    use sha2::{Digest, Sha256};

    let path = log.with_file_name(LOCK_NAME);
    // DSH resolves no junction, so it may spell the root differently.
    let as_configured = || {
        let home = homes.of_log(log).filter(|home| home.is_in_use)?;
        std::path::absolute(home.spelled_root.join(path.strip_prefix(&home.root).ok()?)).ok()
    };
    let mut spellings: Vec<_> = [&path]
        .into_iter()
        .chain(&as_configured())
        .map(|path| path.to_string_lossy().to_lowercase())
        .collect();
    spellings.dedup();
    let take = |spelling| {
        let hash: String = Sha256::digest(spelling).iter().map(|byte| format!("{byte:02x}")).collect();
        sys::Semaphore::try_take(&format!(r"Local\dsh-session-lock-{hash}"))
    };
    let semaphores: Option<Vec<_>> = spellings.into_iter().map(take).collect::<io::Result<_>>()?;
    Ok(semaphores.map(SessionLock::holding))
}

/// Returns the reason why the lock cannot show whether DSH has this log open, or `None` if it can.
pub fn why_unseen(options: &Options, log: &Path) -> Option<&'static str> {
    if DshName::of(log)?.generation == 0 {
        return Some("the release that writes format 0 takes no lock");
    }
    (options.platform == Platform::Windows && !cfg!(windows))
        .then_some("the lock that DSH takes on Windows cannot be seen from here")
}

pub fn may_have_unseen_writer(options: &Options, log: &Path) -> bool {
    why_unseen(options, log).is_some() && sys::was_modified_within(log, QUIET)
}

/// Describes the evidence that DSH is writing a log whose lock cannot be seen. A recent mtime is not enough,
/// because a copy or a save has one too. We must also have seen an append, or the last row must be recent and
/// younger than the file.
pub fn sign_of_writer(options: &Options, version: &Version) -> Result<Option<String>> {
    let Some(why) = why_unseen(options, &version.path) else { return Ok(None) };
    let is_recent = |time: SystemTime| time.elapsed().unwrap_or_else(|ahead| ahead.duration()) < QUIET;
    let modified = version.metadata.modified().doing("inspect it", &version.path)?;
    let was_appended = |row| is_recent(row) && version.metadata.created().ok().is_none_or(|born| born < row);
    let is_growing =
        is_recent(modified) && (version.grew || last_row_time(version)?.is_some_and(was_appended));
    let seconds = QUIET.as_secs();
    Ok(is_growing.then(|| format!("this log grew in the last {seconds} seconds, and {why}")))
}

fn last_row_time(version: &Version) -> Result<Option<SystemTime>> {
    let len = version.text.len();
    let end =
        version.text.reader().to_vec(len.saturating_sub(LAST_ROW)..len).doing("read it", &version.path)?;
    let time = end.rsplit(|&byte| byte == b'\n').take(3).find_map(|row| agents::row_head(row).time);
    Ok(time.and_then(|millis| {
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(millis.try_into().ok()?))
    }))
}
