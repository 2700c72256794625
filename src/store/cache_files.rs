//! Keeps values between runs, each in a private file of the cache folder.
//!
//! A cache only saves time, so nothing that goes wrong with one may fail a command or give a wrong answer. Each file
//! ends with a checksum that is seeded with the version of its format. A file that is damaged, or that another version
//! wrote, therefore reads as missing. A file that cannot be written is skipped.
//!
//! A cache may quote logs, so `redact` clears it while other processes may be about to write. They need no lock for
//! that. A writer creates its temporary file first, and only then works out what to store. Either the clearing deletes
//! that file and the write fails, or the writer looks at the logs after they were redacted.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128};

use crate::error::{Context, Result};
use crate::printable;
use crate::sys::{self, Stamp, fs};

/// Clearing is tried at most this often, because other processes may add files meanwhile.
const ATTEMPTS_TO_CLEAR: usize = 100;

/// One subfolder of the cache folder. The key of each value is the path that it is about.
pub struct CacheFiles {
    /// This is `None` if the user has no cache folder. Nothing is kept then.
    folder: Option<PathBuf>,
    seed: u64,
}

impl CacheFiles {
    /// `version` must change whenever an older file would be misread.
    pub fn new(cache_dir: Option<&Path>, subfolder: &str, version: &str) -> Self {
        Self { folder: cache_dir.map(|dir| dir.join(subfolder)), seed: xxh3_64(version.as_bytes()) }
    }

    pub fn read<T: DeserializeOwned>(&self, key: &Path) -> Option<T> {
        let bytes = sys::read_regular(&self.file_of(key)?).ok()?;
        let body = bytes.split_last_chunk().filter(|(body, sum)| **sum == self.checksum(body));
        let value = body.and_then(|(body, _)| postcard::from_bytes(body).ok());
        if value.is_none() {
            log::debug!("ignoring a cache file that is damaged or from another version");
        }
        value
    }

    /// Stores what `value` returns, and says whether that worked. The module's doc says why it is called late.
    pub fn write<T: Serialize>(&self, key: &Path, value: impl FnOnce() -> T) -> bool {
        let (Some(folder), Some(target)) = (&self.folder, self.file_of(key)) else { return false };
        let write = || -> io::Result<()> {
            let mut file = sys::named_temporary_file(folder).or_else(|_| {
                sys::create_private_folders(folder)?;
                sys::named_temporary_file(folder)
            })?;
            let mut bytes = postcard::to_stdvec(&value()).map_err(io::Error::other)?;
            bytes.extend(self.checksum(&bytes));
            file.write_all(&bytes)?;
            // Renaming over a file makes ext4 write it out at once, which a cache has no need of.
            drop(fs::remove_file(&target));
            sys::persist(file, &target)
        };
        write()
            .inspect_err(|error| log::debug!("cannot write to {}: {error}", printable::path(folder)))
            .is_ok()
    }

    pub fn remove(&self, key: &Path) {
        drop(self.file_of(key).map(fs::remove_file));
    }

    /// Returns the stamp of the value's file, which changes whenever any process writes the value.
    pub fn stamp(&self, key: &Path) -> Option<Stamp> {
        fs::symlink_metadata(self.file_of(key)?).ok().as_ref().map(Stamp::of)
    }

    /// Deletes the subfolder with all that any release has put in it.
    pub fn clear(&self) -> Result<()> {
        let Some(folder) = self.folder.as_ref().filter(|folder| folder.symlink_metadata().is_ok()) else {
            return Ok(());
        };
        let mut attempts = 1..ATTEMPTS_TO_CLEAR;
        loop {
            match fs::remove_dir_all(folder) {
                Err(error)
                    if error.kind() == io::ErrorKind::DirectoryNotEmpty && attempts.next().is_some() => {}
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
                outcome => return outcome.doing("delete this cache", folder),
            }
        }
    }

    fn file_of(&self, key: &Path) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{:032x}", xxh3_128(key.as_os_str().as_encoded_bytes()))))
    }

    fn checksum(&self, body: &[u8]) -> [u8; 8] {
        xxh3_64_with_seed(body, self.seed).to_le_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_that_began_before_the_clearing_stores_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let (files, key) = (CacheFiles::new(Some(folder.path()), "titles", "1"), Path::new("/root"));
        let overtaken = || {
            files.clear().unwrap();
            assert!(files.write(key, || "new title"));
            "old title"
        };
        assert!(!files.write(key, overtaken));
        assert_ne!(files.read::<String>(key).as_deref(), Some("old title"));
        assert!(
            sys::entries(&folder.path().join("titles")).all(|(file, _)| Some(file) == files.file_of(key))
        );
    }
}
