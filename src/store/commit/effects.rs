//! Carries out what a change means for the agent's other files. The change stands by then, so a failure
//! is only a warning.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::locks::FolderLock;
use crate::agents::Host;
use crate::agents::effects::{Change, SideEffect, side_effects};
use crate::error::{Context, Result};
use crate::store::history::{Entry, ExactPath, Folder, Receipt, SideFile};
use crate::store::{Warning, files};
use crate::sys::fs;
use crate::sys::{self, Attributes};

pub(super) struct Effects<'a> {
    pub host: &'a dyn Host,
    /// The change's own entry, in which to keep the files that are replaced.
    pub keep_in: Option<(&'a Folder, u64)>,
    /// The entry that the change takes back.
    pub reverts: Option<&'a Entry>,
}

impl Effects<'_> {
    pub fn apply(&self, change: Change<'_>) -> Vec<Warning> {
        let mut warnings = Vec::new();
        let restored = self.reverts.map(|entry| self.restore(entry, &mut warnings)).unwrap_or_default();
        // What the agent says of a file that we leave as it was restored would be untrue.
        let mut is_muted = false;
        for effect in side_effects(self.host, change) {
            let outcome = match effect {
                SideEffect::Warn(text) => {
                    warnings.extend((!std::mem::take(&mut is_muted)).then_some(Warning::Agent(text)));
                    continue;
                }
                SideEffect::Retire(path) => retire(&path),
                SideEffect::Replace { path, .. } if restored.contains(&path) => {
                    is_muted = true;
                    continue;
                }
                SideEffect::Replace { path, .. } => self.update(&path, change),
            };
            is_muted = outcome.is_err();
            warnings.extend(outcome.err().map(Warning::LeftAlone));
        }
        warnings
    }

    /// Puts back the files that went with `entry` and have not changed since. Returns those.
    fn restore(&self, entry: &Entry, warnings: &mut Vec<Warning>) -> Vec<PathBuf> {
        let mut restored = Vec::new();
        for (place, SideFile { path: ExactPath(path), sha256_after }) in
            entry.receipt.side_files.iter().enumerate()
        {
            let Ok(_lock) = FolderLock::take(files::parent(path)) else { continue };
            if files::sha256_at(path).is_ok_and(|now| now == *sha256_after)
                && let Ok(old) = sys::read_regular(&entry.folder.side_file(entry.number, place))
            {
                let outcome = self.replace(path, &old).doing("put it back", path);
                restored.extend(outcome.is_ok().then(|| path.clone()));
                warnings.push(outcome.map_or_else(Warning::LeftAlone, |()| Warning::PutBack(path.clone())));
            }
        }
        restored
    }

    /// Asks again under a lock, since the saves of other logs change the same file.
    fn update(&self, path: &Path, change: Change<'_>) -> Result<()> {
        let _lock = FolderLock::take(files::parent(path))?;
        let bytes = side_effects(self.host, change).into_iter().find_map(|effect| match effect {
            SideEffect::Replace { path: other, bytes } if other == path => Some(bytes),
            _ => None,
        });
        bytes.map_or(Ok(()), |bytes| self.replace(path, &bytes)).doing("replace it", path)
    }

    fn replace(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let (old, mut new) = (sys::open_regular(path)?, sys::named_temporary_file(files::parent(path))?);
        let like = Attributes::of(&old.metadata()?);
        new.write_all(bytes)?;
        like.give_owner(new.as_file()).and_then(|()| like.give_rest(new.as_file()))?;
        new.as_file().sync_all()?;
        if let Some((folder, number)) = self.keep_in {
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
}

fn retire(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.and_then(|()| files::sync_parent(path)).doing("remove this outdated file", path),
    }
}
