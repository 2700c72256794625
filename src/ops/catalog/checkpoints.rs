//! The [`Digest`] of each large log, in a file of the cache folder, so that only appended rows are read again.
//!
//! - A checkpoint is used only by the build that wrote it, with the same options, and for a log at the same path
//!   that begins with the same text.
//! - It holds a title, the start of two prompts, and what problems and open tool calls quote. So it goes with the
//!   cached titles, with its log, and when it is found not to fit.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::{files, root_above};
use crate::agents::{Digest, Digested, Version};
use crate::error::Result;
use crate::store::Store;
use crate::sys::{self, fs};

/// Bytes of text. A shorter log is read in 20 ms.
pub(super) const LARGE: u64 = 4 << 20;
/// So many bytes of new text are read in less time than a checkpoint is written.
const WORTH_SAVING: u64 = 256 << 10;

/// With a hider if `is_for_hiding`, or else with one only where that makes a checkpoint.
pub fn digest<'s>(store: &'s Store, log: &Version, is_for_hiding: bool) -> Result<Digested<'s>> {
    if let Some(digest) = resume(store, log)? {
        return Ok(digest);
    }
    let editor = log.agent()?.editor().filter(|_| is_for_hiding || log.text.len() >= LARGE);
    let hider = editor.map(|editor| editor.hider(log)).transpose();
    let hider = if is_for_hiding { hider? } else { hider.unwrap_or(None) };
    complete(store, log, Digest::new(log, &store.config.rules, hider)?)
}

/// `None` if there is no checkpoint for it.
pub(super) fn resume<'s>(store: &'s Store, log: &Version) -> Result<Option<Digested<'s>>> {
    let Some(file) = file_of(store, log) else { return Ok(None) };
    let restore = || {
        let (saved, hider) = (files::read(&file, seed(store))?, log.agent().ok()?.editor()?.hider(log).ok());
        Digest::new(log, &store.config.rules, hider).ok()?.restored(log, &saved)
    };
    let Some(digest) = restore() else {
        drop(fs::remove_file(&file));
        return Ok(None);
    };
    log::debug!("reading {} from its checkpoint on", crate::printable::path(&log.path));
    complete(store, log, digest).map(Some)
}

fn complete<'s>(store: &Store, log: &Version, mut digest: Digest<'s>) -> Result<Digested<'s>> {
    if digest.catch_up(log)? >= WORTH_SAVING
        && let Some(file) = file_of(store, log)
        && let Some(bytes) = digest.to_bytes()
    {
        files::write(&file, bytes, seed(store));
    }
    Ok(digest.finish(log))
}

/// Deletes the checkpoints in `root` of any log but these.
pub(super) fn keep_only<'a>(store: &Store, root: &Path, logs: impl Iterator<Item = &'a Path>) {
    let Some(folder) = folder_of(store, root) else { return };
    let kept: FxHashSet<_> = logs.map(|log| folder.join(files::name_for(log))).collect();
    sys::entries(&folder)
        .filter(|(file, _)| !kept.contains(file))
        .for_each(|(file, _)| drop(fs::remove_file(file)));
}

fn folder_of(store: &Store, root: &Path) -> Option<PathBuf> {
    Some(files::folder(store)?.join(files::name_for(root) + ".checkpoints"))
}

fn file_of(store: &Store, log: &Version) -> Option<PathBuf> {
    let root = (log.text.len() >= LARGE).then(|| root_above(&log.path))?;
    Some(folder_of(store, root)?.join(files::name_for(&log.path)))
}

fn seed(store: &Store) -> u64 {
    xxh3_64(format!("{:?}", store.config.rules).as_bytes())
}
