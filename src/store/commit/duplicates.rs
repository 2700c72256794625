//! Keeps a log from arriving in a root that has its session's id in another place.
//!
//! The check and the rename that follows it happen under one lock on the root, so of two processes that
//! bring the same id, the second sees the first.

use std::path::{Path, PathBuf};

use super::locks::FolderLock;
use crate::agents::{Homes, Rule, layout};
use crate::command_line::CommandLine;
use crate::error::{Error, ErrorKind, Hint, Result};
use crate::error_code::ErrorCode;
use crate::store::files;
use crate::store::history::ExactPath;
use crate::{printable, sys};

/// Returns those of `logs` whose session id also exists in another place.
pub(super) fn among(homes: &Homes, logs: &[PathBuf]) -> Vec<ExactPath> {
    let duplicates = logs.iter().filter(|log| layout::duplicate_of(homes, log).is_some());
    duplicates.cloned().map(ExactPath).collect()
}

/// Locks the root, and fails if one of the `arriving` logs would duplicate a session id, unless `is_excused`
/// accepts that log and the other place. The caller must keep the returned lock until the logs have arrived. `held`
/// is a folder that the caller has already locked.
pub(super) fn admit(
    homes: &Homes,
    arriving: &[PathBuf],
    held: &Path,
    is_excused: impl Fn(&Path, &Path) -> bool,
) -> Result<Option<FolderLock>> {
    let root = arriving.iter().find_map(|log| layout::store_root(log));
    let root = root.filter(|root| root.exists() && !sys::is_same_file(root, held));
    let lock = root.map(FolderLock::take).transpose()?;
    for log in arriving {
        match layout::duplicate_of(homes, log) {
            Some(other) if !is_excused(log, &other) => return Err(duplicate(log, &other)),
            _ => {}
        }
    }
    Ok(lock)
}

/// Fails if the folder of `log`, which is to be the first of a new session, has got a log meanwhile. The agent would
/// take the two for one session, and read only the one in the later format. The caller must have locked the folder.
pub(super) fn ensure_first_in_folder(log: &Path) -> Result<()> {
    let Some(other) = layout::logs_of_session(files::parent(log)).pop() else { return Ok(()) };
    let message = format!("a session with this id exists by now, in {}", printable::path(&other));
    Err(Error::new(ErrorKind::Stale, log, ErrorCode::Stale, message).with_hint("try again"))
}

/// Builds the error that refuses `log` because `other` already has its session id.
pub fn duplicate(log: &Path, other: &Path) -> Error {
    let message = format!(
        "{} has the same session id, which would stop every session from being listed",
        printable::path(other)
    );
    let hint = Hint::command("to take that one out of the root first", CommandLine::on("quarantine", other));
    Error::invalid(log, 1, Rule::DuplicateId, message).with_hint(hint)
}
