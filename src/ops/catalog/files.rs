//! The catalog's files in the cache folder.
//!
//! One that is damaged, is from another build or cannot be written costs time and nothing else.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128};

use crate::error::{Context, Result};
use crate::store::Store;
use crate::sys::{self, fs};

/// Seeds each file's checksum. Two builds of one version may have other rules, so the program counts too.
static BUILD: LazyLock<u64> = LazyLock::new(|| {
    let program = std::env::current_exe().and_then(fs::metadata).ok();
    let program = program.map(|file| (file.len(), file.modified().ok()));
    xxh3_64(format!("catalog {} {program:?}", env!("CARGO_PKG_VERSION")).as_bytes())
});

pub(super) fn folder(store: &Store) -> Option<PathBuf> {
    Some(store.config.cache_dir.as_ref()?.join("catalog"))
}

pub(super) fn name_for(path: &Path) -> String {
    format!("{:032x}", xxh3_128(path.as_os_str().as_encoded_bytes()))
}

/// Deletes what is cached of every root.
pub fn forget_all(store: &Store) -> Result<()> {
    let Some(folder) = folder(store).filter(|folder| folder.symlink_metadata().is_ok()) else {
        return Ok(());
    };
    fs::remove_dir_all(&folder).doing("delete the cached titles", &folder)
}

/// `None` unless this build wrote it.
pub(super) fn read(path: &Path) -> Option<Vec<u8>> {
    let mut body = sys::read_regular(path).ok()?;
    let sum = body.split_off(body.len().checked_sub(size_of::<u64>())?);
    (sum == checksum(&body)).then_some(body)
}

/// False if it could not be written.
pub(super) fn write(path: &Path, mut body: Vec<u8>) -> bool {
    let folder = path.parent().unwrap_or(path);
    body.extend(checksum(&body));
    let write = || -> io::Result<()> {
        sys::create_private_folders(folder)?;
        let mut file = sys::named_temporary_file(folder)?;
        file.write_all(&body)?;
        // Renaming over a file makes ext4 write it out at once, which a cache has no need of.
        drop(fs::remove_file(path));
        sys::persist(file, path)
    };
    let report =
        |error: &io::Error| log::debug!("cannot write to {}: {error}", crate::printable::path(folder));
    write().inspect_err(report).is_ok()
}

fn checksum(body: &[u8]) -> [u8; 8] {
    xxh3_64_with_seed(body, *BUILD).to_le_bytes()
}
