//! What names and places mean, to whichever agent knows them. Nothing here follows a symbolic link.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{ALL, Agent, FALLBACK};
use crate::frames::{self, Encoding};
use crate::sys::{self, open_regular};

/// Where two files would show under one name, the earlier suffix has it.
const SUFFIXES: [&str; 2] = [".zstd", ".zst"];

/// The name without `.zstd` or `.zst`, if it has one.
pub fn without_suffix(name: &OsStr) -> Option<&OsStr> {
    let stem = SUFFIXES.iter().find_map(|suffix| sys::strip_suffix(name, suffix))?;
    Some(stem).filter(|stem| !matches!(stem.as_encoded_bytes(), b"" | b"." | b".."))
}

/// The name under which a log shows as text.
pub fn shown_name(stored: &OsStr) -> &OsStr {
    without_suffix(stored).unwrap_or(stored)
}

/// The paths at which the log shown as `shown` may be stored, by precedence.
pub fn stored_paths(shown: &Path) -> impl Iterator<Item = PathBuf> {
    SUFFIXES.into_iter().chain([""]).map(move |suffix| {
        let mut path = OsString::from(shown);
        path.push(suffix);
        PathBuf::from(path)
    })
}

/// Whether a name alone makes a file a log.
pub fn is_log_name(name: &OsStr) -> bool {
    agent_named(name.as_ref()).is_some()
        || without_suffix(name).is_some_and(|stem| stem.as_encoded_bytes().ends_with(b".jsonl"))
}

/// Whether a regular file is a log: by its name, or else as compressed rows outside a store.
pub fn is_log(path: &Path) -> bool {
    let Some(name) = path.file_name() else { return false };
    is_log_name(name) || without_suffix(name).is_some() && store_root(path).is_none() && starts_with_row(path)
}

fn starts_with_row(path: &Path) -> bool {
    let mut start = [0; 2];
    let read = open_regular(path).and_then(|file| frames::Decoder::new(file).read_exact(&mut start));
    read.is_ok() && start == *b"{\""
}

pub fn encoding_of(path: &Path, file: &File) -> Encoding {
    let is_named_so = path.file_name().and_then(without_suffix).is_some();
    let is_compressed = is_named_so || !is_in_place(path) && frames::starts_with_frame(file);
    if is_compressed { Encoding::Zstd } else { Encoding::Plain }
}

/// Every log at or below `path`, in name order. A file that is named outright is a log under any name.
pub fn find_logs(path: &Path) -> io::Result<Vec<PathBuf>> {
    find(path, |path, kind| kind.is_file() && is_log(path))
}

/// Likewise, with the symbolic links that the harness would follow to a log.
pub fn find_logs_and_links(path: &Path) -> io::Result<Vec<PathBuf>> {
    find(path, |path, kind| kind.is_file() && is_log(path) || is_linked_log(path, kind))
}

pub fn is_linked_log(path: &Path, kind: fs::FileType) -> bool {
    kind.is_symlink() && is_in_place(path)
}

fn find(path: &Path, is_wanted: impl Fn(&Path, fs::FileType) -> bool) -> io::Result<Vec<PathBuf>> {
    if !fs::symlink_metadata(path)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let (mut logs, mut folders) = (Vec::new(), vec![path.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            match entry.file_type()? {
                kind if kind.is_dir() => folders.push(entry.path()),
                kind if is_wanted(&entry.path(), kind) => logs.push(entry.path()),
                _ => {}
            }
        }
    }
    logs.sort();
    Ok(logs)
}

/// The agent whose name for a log this file has.
pub fn agent_named(path: &Path) -> Option<&'static dyn Agent> {
    let name = path.file_name()?;
    ALL.iter().copied().find(|agent| agent.is_log_name(name))
}

/// The agent that would look for a log of this name, if any does.
pub fn agent_of(path: &Path) -> &'static dyn Agent {
    agent_named(path).unwrap_or(FALLBACK)
}

/// The agent in whose store a file lies, as a log or in the way of one.
pub fn agent_around(path: &Path) -> Option<&'static dyn Agent> {
    ALL.iter().copied().find(|agent| agent.root_of(path).is_some() || agent.blocks_root(path))
}

/// Whether an agent would find a log there.
pub fn is_in_place(path: &Path) -> bool {
    agent_of(path).root_of(path).is_some()
}

/// The root of the store in which a file lies as a log would.
pub fn store_root(file: &Path) -> Option<&Path> {
    ALL.iter().find_map(|agent| agent.root_of(file))
}

pub fn is_root(folder: &Path) -> bool {
    ALL.iter().any(|agent| agent.is_root(folder))
}

pub fn is_lock(path: &Path) -> bool {
    ALL.iter().any(|agent| agent.is_lock(path))
}

/// Whether a file at `path` would stop an agent from listing its root, whatever it holds.
pub fn blocks_root(path: &Path) -> bool {
    ALL.iter().any(|agent| agent.blocks_root(path))
}

/// The logs of the session that has this folder to itself. Its agent reads the last.
pub fn logs_of_session(folder: &Path) -> Vec<PathBuf> {
    ALL.iter().flat_map(|agent| agent.logs_of_session(folder)).collect()
}

/// The file that its agent reads instead of this log.
pub fn read_instead(log: &Path) -> Option<PathBuf> {
    agent_of(log).read_instead(log)
}

/// How a log with an agent's name is stored.
pub fn encoding_named(path: &Path) -> Option<Encoding> {
    agent_named(path)?;
    Some(if without_suffix(path.file_name()?).is_some() { Encoding::Zstd } else { Encoding::Plain })
}

pub fn default_root() -> Option<PathBuf> {
    ALL.first()?.default_root()
}

/// An agent's home stands for its root.
pub fn enter_home(path: PathBuf) -> PathBuf {
    ALL.iter().find_map(|agent| agent.root_in_home(&path)).unwrap_or(path)
}
