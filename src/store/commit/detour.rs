//! Moves a session's folder and replaces logs in it, so that no agent sees one without the other.
//!
//! A header that disagrees with its place can stop an agent from listing any session, and no single `rename`
//! changes both. So the folder first goes one level deeper than agents look, gets its new logs there, and
//! then goes to its place. The first rename decides: after it, recovery does the rest.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::duplicates;
use super::locks::MoveLocks;
use super::pending::{Leftover, Pending};
use super::transfer::{in_the_way, transfer};
use crate::error::{Context, Result};
use crate::store::history::ExactPath;
use crate::store::{Warning, files};
use crate::sys::fs;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Detour {
    pub from: ExactPath,
    /// This is where the folder lies while its logs are replaced.
    pub via: ExactPath,
    pub to: ExactPath,
    /// This is true if the session's id was already duplicated before the move. The duplicate then does not stop
    /// the move.
    pub is_duplicate: bool,
    /// Each pair holds the name of a new file in the folder and the name of the log that it replaces.
    replacements: Vec<(ExactPath, ExactPath)>,
}

/// Moves `from` to `to`. Each of `replacements` pairs a closed file in `from` with the log there that it replaces.
/// A failure after the move has happened is returned as a warning.
pub(super) fn move_replacing(
    from: &Path,
    to: &Path,
    replacements: &[(PathBuf, PathBuf)],
    locks: &mut MoveLocks,
    pending: &mut Pending,
) -> Result<Option<Warning>> {
    if replacements.is_empty() {
        return transfer(from, to, locks, pending);
    }
    let name = |path: &Path| ExactPath(path.file_name().unwrap_or_default().into());
    // This must not be a temporary name. Anything with such a name may be deleted, and this folder holds the only
    // copy of the session.
    let via = to.with_file_name(format!("sessionfs-moving-{}", files::unique_name())).join("session");
    let detour = Detour {
        from: ExactPath(from.to_owned()),
        via: ExactPath(via.clone()),
        to: ExactPath(to.to_owned()),
        is_duplicate: !duplicates::among(&locks.homes, &locks.logs).is_empty(),
        replacements: replacements.iter().map(|(new, log)| (name(new), name(log))).collect(),
    };
    // The new files are synced first, so that no power cut leaves the folder at `via` without them.
    replacements.iter().try_for_each(|(new, _)| files::sync_parent(new)).doing("sync it", from)?;
    pending.add(Leftover::Folder(ExactPath(files::parent(&via).to_owned())))?;
    pending.add(Leftover::Detour(detour.clone()))?;
    files::make_owned_folders(files::parent(&via)).doing("make a folder beside it", to)?;
    let warning = transfer(from, &via, locks, pending)?;
    Ok(warning.or(detour.finish(locks)?))
}

impl Detour {
    pub fn is_under_way(&self) -> bool {
        files::exists(&self.via.0)
    }

    /// Replaces the logs and moves the folder from `via` to `to`. It is safe to call this again for as long as the
    /// folder is at `via`.
    pub fn finish(&self, locks: &mut MoveLocks) -> Result<Option<Warning>> {
        let (via, to) = (&self.via.0, &self.to.0);
        for (ExactPath(new), ExactPath(log)) in &self.replacements {
            let log = via.join(log);
            match fs::rename(via.join(new), &log) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                renamed => renamed.doing("replace it", &log)?,
            }
            files::sync_parent(&log).doing("sync it", via)?;
        }
        if files::exists(to) {
            return Err(in_the_way(via, to));
        }
        locks.rename(via, to).doing("move it", via)?;
        Ok(files::sync_parent(to).doing("finish the move", to).err().map(Warning::Failed))
    }
}
