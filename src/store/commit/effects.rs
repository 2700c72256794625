//! Carries out the side effects of a change: it updates or removes the files that the agent derives from the log.
//! The change itself is already stored by then, so a failure here is only a warning.
//!
//! The recovery from a kill carries the effects out again. Each file is written under a temporary name that
//! is always the same, so the second attempt clears away what the first one left.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};
use xxhash_rust::xxh3::xxh3_64;

use super::locks::FolderLock;
use super::registries::{Keeper, Registrations};
use crate::agents::Host;
use crate::agents::effects::{Change, Make, SideEffect, side_effects};
use crate::error::{Context, Result};
use crate::store::history::{Action, ExactPath, HistoryEntry, HistoryFolder, Receipt, SideFile};
use crate::store::syncs::Syncs;
use crate::store::{Warning, files};
use crate::sys::fs::{self, File};
use crate::sys::{self, Attributes};

pub(super) struct Effects<'a> {
    pub host: &'a dyn Host,
    pub syncs: &'a Syncs,
    /// This is the change's own history entry, where the old bytes of each replaced file are kept.
    pub keep_in: Option<(&'a HistoryFolder, u64)>,
    /// If the change takes back an earlier one, this is the earlier one's entry.
    pub reverts: Option<&'a HistoryEntry>,
}

impl Effects<'_> {
    /// The entries in the agent's registries are only collected in `registrations`.
    pub fn apply(&self, change: Change<'_>, registrations: &mut Registrations) -> Vec<Warning> {
        let mut warnings = self.reverts.map(|entry| self.restore(entry, registrations)).unwrap_or_default();
        // A warning from the agent describes the effect before it. If that effect failed, the
        // warning would be untrue, so it is left out.
        let mut is_muted = false;
        for effect in side_effects(self.host, change) {
            let outcome = match effect {
                SideEffect::Warn(text) => {
                    warnings.extend((!std::mem::take(&mut is_muted)).then_some(Warning::Agent(text)));
                    continue;
                }
                SideEffect::Rebuild { path, make } => retire(&path, self.syncs).map(|()| {
                    warnings.extend(self.rebuild(&path, make).err().map(Warning::Failed));
                }),
                SideEffect::Register(registry, member) => {
                    registrations.add(registry, member, self.keeper(change));
                    Ok(())
                }
            };
            is_muted = outcome.is_err();
            warnings.extend(outcome.err().map(Warning::LeftAlone));
        }
        warnings
    }

    /// Works like [`Self::apply`], for a change whose other effects were carried out already.
    pub fn collect_registrations(&self, change: Change<'_>, registrations: &mut Registrations) {
        for effect in side_effects(self.host, change) {
            if let SideEffect::Register(registry, member) = effect {
                registrations.add(registry, member, self.keeper(change));
            }
        }
    }

    fn keeper(&self, change: Change<'_>) -> Option<Keeper> {
        let (folder, number) = self.keep_in?;
        Some(Keeper { folder: folder.clone(), number, now_at: change.now_at().to_owned() })
    }

    /// Puts back the agent's files that were replaced along with `entry` and have not changed since.
    fn restore(&self, entry: &HistoryEntry, registrations: &mut Registrations) -> Vec<Warning> {
        let mut warnings = Vec::new();
        for (place, SideFile { path: ExactPath(path), sha256_after }) in
            entry.receipt.side_files.iter().enumerate()
        {
            registrations.note_restore(path, false);
            let Ok(_lock) = FolderLock::take(files::parent(path)) else { continue };
            if files::sha256_at(path).is_ok_and(|now| now == *sha256_after)
                && let Ok(old) = sys::read_regular(&entry.folder.side_file(entry.number, place))
            {
                let outcome = replace_side_file(path, &old, self.keep_in).doing("put it back", path);
                registrations.note_restore(path, outcome.is_ok());
                warnings.push(outcome.map_or_else(Warning::LeftAlone, |()| Warning::PutBack(path.clone())));
            }
        }
        warnings
    }

    /// Writes a derived file again. The file is only a cache, so it is not synced. After a redaction it is not
    /// written, because it might quote the secret in a form that no search finds.
    fn rebuild(&self, path: &Path, make: Make) -> Result<()> {
        let receipt = self.keep_in.and_then(|(folder, number)| Receipt::read(&folder.receipt(number)).ok());
        if receipt.is_some_and(|receipt| receipt.action == Action::Redact) {
            return Ok(());
        }
        let Some(bytes) = make(self.host) else { return Ok(()) };
        let write = || {
            let folder = files::parent(path);
            files::make_owned_folders(folder)?;
            let mut new = new_temporary(path)?;
            new.write_all(&bytes)?;
            Attributes::of(&fs::metadata(folder)?).give_owner(new.as_file())?;
            sys::persist(new, path)
        };
        write().doing("write it for the list of sessions", path)
    }
}

/// Replaces one of the agent's files, whose folder the caller has locked. Its old bytes go into the entry `keep_in`.
pub(super) fn replace_side_file(
    path: &Path,
    bytes: &[u8],
    keep_in: Option<(&HistoryFolder, u64)>,
) -> io::Result<()> {
    let (old, mut new) = (sys::open_regular(path)?, new_temporary(path)?);
    let like = Attributes::of(&old.metadata()?);
    sys::copy_access_list(&old, new.as_file())?;
    new.write_all(bytes)?;
    like.give_owner(new.as_file()).and_then(|()| like.give_rest(new.as_file()))?;
    sys::sync_all(new.as_file())?;
    if let Some((folder, number)) = keep_in {
        let mut receipt = Receipt::read(&folder.receipt(number))?;
        files::copy_durably(&old, &folder.side_file(number, receipt.side_files.len()))?;
        let sha256_after = files::sha256(new.as_file(), bytes.len() as u64)?;
        receipt.side_files.push(SideFile { path: ExactPath(path.to_owned()), sha256_after });
        folder.write_receipt(number, &receipt)?;
        files::sync_parent(&folder.receipt(number))?;
    }
    drop(old);
    sys::persist(new, path).and_then(|()| files::sync_parent(path))
}

pub(super) fn temporary_for(path: &Path) -> PathBuf {
    let name = xxh3_64(path.file_name().unwrap_or_default().as_encoded_bytes());
    path.with_file_name(format!(".sessionfs-{name:016x}.tmp"))
}

/// The caller holds a lock that keeps other writers of `path` away.
fn new_temporary(path: &Path) -> io::Result<NamedTempFile<File>> {
    let temporary = temporary_for(path);
    files::remove(&temporary)?;
    Ok(NamedTempFile::from_parts(sys::create_private(&temporary)?, TempPath::try_from_path(temporary)?))
}

fn retire(path: &Path, syncs: &Syncs) -> Result<()> {
    drop(files::remove(&temporary_for(path)));
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.and_then(|()| syncs.now(path)).doing("remove this outdated file", path),
    }
}
