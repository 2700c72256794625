//! Finds out whether Codex has a thread loaded, and keeps it from loading one during a save.
//!
//! Codex keeps a loaded rollout open, so after a replacement its turns would go to the deleted file. sessionfs therefore
//! takes the same `flock` as Codex. Releases without that lock are recognised by a rollout that is still growing.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::CodexHomes;
use super::layout::{LOCKS, Name};
use crate::agents::timeline::text::milliseconds;
use crate::agents::{SessionLock, Version};
use crate::error::{Context, Result};
use crate::frames::Source;
use crate::rows::json::Scanner;
use crate::sys::fs;
use crate::sys::{self, FileLock};

/// Codex makes and removes lock files only while it holds this one, which is never for long.
const COORDINATION: &str = ".coordination.lock";
const LONGEST_WAIT: Duration = Duration::from_secs(2);
/// Where Codex takes no lock, a rollout that grew within this time counts as open.
const QUIET: Duration = Duration::from_secs(5);
/// The last row is looked for in this many bytes at the end of a log.
const LAST_ROW: u64 = 1 << 20;

/// Returns the lock file of the thread, or `None` if the rollout is not in a home.
pub fn path_for(homes: &CodexHomes, log: &Path) -> Option<PathBuf> {
    Some(homes.of_log(log)?.join(LOCKS).join(format!("{}.lock", Name::of(log)?.thread)))
}

/// A missing lock file is made only if `create`, and only where Codex has made their folder.
pub fn take(homes: &CodexHomes, log: &Path, create: bool) -> io::Result<Option<SessionLock>> {
    let Some((path, folder)) =
        path_for(homes, log).and_then(|path| Some((path.clone(), fs::metadata(path.parent()?).ok()?)))
    else {
        return Ok(Some(SessionLock::none()));
    };
    let owner = create.then_some(&folder);
    let Some(_coordination) = coordinate(&path, owner)? else { return Ok(None) };
    let is_made = !path.exists();
    let Some(file) = sys::open_lock_file(&path, owner)? else { return Ok(Some(SessionLock::none())) };
    Ok(FileLock::try_take(file)?
        .map(|lock| SessionLock::holding(Held { _lock: lock, made: is_made.then_some(path) })))
}

/// Waits for the coordination lock. Returns `None` if another process keeps holding it.
fn coordinate(lock: &Path, owner: Option<&fs::Metadata>) -> io::Result<Option<SessionLock>> {
    let started = Instant::now();
    while started.elapsed() < LONGEST_WAIT {
        let Some(file) = sys::open_lock_file(&lock.with_file_name(COORDINATION), owner)? else {
            return Ok(Some(SessionLock::none()));
        };
        if let Some(lock) = FileLock::try_take(file)? {
            return Ok(Some(SessionLock::holding(lock)));
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    log::debug!("another process held Codex's {COORDINATION} for {LONGEST_WAIT:?}");
    Ok(None)
}

struct Held {
    _lock: FileLock,
    made: Option<PathBuf>,
}

impl Drop for Held {
    fn drop(&mut self) {
        if let Some(path) = &self.made
            && let Ok(Some(_coordination)) = coordinate(path, None)
        {
            drop(fs::remove_file(path));
        }
    }
}

/// Whether the rollout has just changed, in a home whose release of Codex takes no locks.
pub fn may_have_unseen_writer(homes: &CodexHomes, log: &Path) -> bool {
    sys::was_modified_within(log, QUIET)
        && path_for(homes, log).is_some_and(|lock| !lock.parent().is_some_and(Path::is_dir))
}

/// Says why a rollout seems open in a release that takes no lock. A save leaves a fresh mtime too, so the last row
/// must also be fresh, and younger than the file.
pub fn sign_of_writer(homes: &CodexHomes, log: &Version) -> Result<Option<String>> {
    let is_recent = |time: SystemTime| time.elapsed().is_ok_and(|age| age < QUIET);
    if !may_have_unseen_writer(homes, &log.path) {
        return Ok(None);
    }
    let len = log.text.len();
    let end = log.text.reader().to_vec(len.saturating_sub(LAST_ROW)..len).doing("read it", &log.path)?;
    let time_of = |row: &[u8]| {
        let time = milliseconds(Scanner::default().scan(row).ok()?.root().get("timestamp"))?;
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(time.try_into().ok()?))
    };
    let was_appended = |row| is_recent(row) && log.metadata.created().ok().is_none_or(|born| born < row);
    let is_growing = end.rsplit(|&byte| byte == b'\n').take(3).find_map(time_of).is_some_and(was_appended);
    let seconds = QUIET.as_secs();
    Ok(is_growing
        .then(|| format!("this rollout grew in the last {seconds} seconds, and this Codex takes no lock")))
}
