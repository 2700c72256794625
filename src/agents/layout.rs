//! Answers questions about file names and places by asking whichever agent knows them. A symbolic link is never
//! taken for a log.

use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader, Read};
use std::path::{Component, Path, PathBuf};

pub use super::find::{find, find_logs};
use super::{ALL, Agent, Attachments, FALLBACK, Homes, KnownAgent, SessionFolders};
use crate::error::Result;
use crate::frames::{self, Encoding};
use crate::sys::fs::{self, File};
use crate::sys::{self, open_regular};

/// At most this many bytes are read to find a header, which is far shorter.
pub(super) const LONGEST_HEADER: u64 = 1 << 20;
/// These suffixes mark a compressed log. If two files would show under one name, the earlier suffix wins.
const SUFFIXES: [&str; 2] = [".zstd", ".zst"];

/// Returns the name without `.zstd` or `.zst`, if it has such a suffix.
pub fn without_suffix(name: &OsStr) -> Option<&OsStr> {
    let stem = SUFFIXES.iter().find_map(|suffix| sys::strip_suffix(name, suffix))?;
    Some(stem).filter(|stem| !matches!(stem.as_encoded_bytes(), b"" | b"." | b".."))
}

/// Returns the name under which a log is shown as text.
pub fn shown_name(stored: &OsStr) -> &OsStr {
    without_suffix(stored).unwrap_or(stored)
}

/// Returns the path of a log with the name under which it is shown.
pub fn shown_path(stored: &Path) -> PathBuf {
    stored.with_file_name(shown_name(stored.file_name().unwrap_or_default()))
}

/// Returns the paths at which the log shown as `shown` may be stored, in order of precedence.
pub fn stored_paths(shown: &Path) -> impl Iterator<Item = PathBuf> {
    let mut suffixes = [SUFFIXES[0], SUFFIXES[1], ""];
    if agent_named(shown).is_some_and(|agent| agent.prefers_plain()) {
        suffixes.reverse();
    }
    suffixes.into_iter().map(move |suffix| {
        let mut path = OsString::from(shown);
        path.push(suffix);
        PathBuf::from(path)
    })
}

/// Returns whether a name alone makes a file a log.
pub fn is_log_name(name: &OsStr) -> bool {
    let has_log_suffix =
        || without_suffix(name).is_some_and(|stem| stem.as_encoded_bytes().ends_with(b".jsonl"));
    agent_named(name.as_ref()).is_some() || has_log_suffix() && !is_apple_double(name)
}

/// Returns whether the name has the form `._NAME`, under which macOS keeps a file's attributes in archives and on
/// other systems' disks.
pub fn is_apple_double(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b"._")
}

/// Returns whether a regular file is a log, either by its name or because it holds compressed rows and lies outside
/// any root.
pub fn is_log(path: &Path) -> bool {
    let Some(name) = path.file_name() else { return false };
    is_log_name(name) || without_suffix(name).is_some() && store_root(path).is_none() && starts_with_row(path)
}

/// Returns whether a file in a session's folder is a compressed log under any name, as sync tools leave them.
/// Hidden and `.tmp` files do not count, because they may be about to be renamed.
pub fn is_compressed_copy(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    if name.starts_with(b".") || name.ends_with(b".tmp") || is_lock(path) {
        return false;
    }
    let Some(agent) = ALL.iter().find(|agent| agent.root_of(path).is_some()) else { return false };
    let file = open_regular(path).ok().filter(frames::starts_with_frame);
    file.and_then(|file| first_row_of(&file)).is_some_and(|row| agent.is_header(&row))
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

pub fn is_linked_log(path: &Path, kind: fs::FileType) -> bool {
    kind.is_symlink() && is_in_place(path)
}

/// Returns the agent that gives its logs names like this file's.
pub fn agent_named(path: &Path) -> Option<&'static dyn KnownAgent> {
    let name = path.file_name()?;
    ALL.iter().copied().find(|agent| agent.is_log_name(name))
}

/// Returns what a message calls the agent that uses this file.
pub fn agent_name(path: &Path) -> &'static str {
    agent_named(path).or_else(|| agent_around(path)).map_or("the agent", |agent| agent.name())
}

/// Returns the agent that would look for a log of this name, or the generic agent if none would.
pub fn agent_of(path: &Path) -> &'static dyn Agent {
    agent_named(path).map_or(FALLBACK, |agent| agent)
}

/// Returns the agent in whose root a file lies, either where a log would or where it stops the root from being
/// listed.
pub fn agent_around(path: &Path) -> Option<&'static dyn KnownAgent> {
    ALL.iter().copied().find(|agent| {
        agent.root_of(path).is_some()
            || agent.session_folders().is_some_and(|folders| folders.blocks_root(path))
    })
}

/// Returns whether an agent would find a log at this path.
pub fn is_in_place(path: &Path) -> bool {
    agent_named(path).is_some_and(|agent| agent.root_of(path).is_some())
}

/// Returns the root above a file that lies where a log would.
pub fn store_root(file: &Path) -> Option<&Path> {
    ALL.iter().find_map(|agent| agent.root_of(file))
}

pub fn is_root(folder: &Path) -> bool {
    ALL.iter().any(|agent| agent.is_root(folder))
}

pub fn is_lock(path: &Path) -> bool {
    ALL.iter().any(|agent| agent.is_lock(path))
}

/// Returns whether a file at `path` would stop an agent from listing its root, whatever the file holds.
pub fn blocks_root(path: &Path) -> bool {
    session_folders().any(|folders| folders.blocks_root(path))
}

/// Returns the logs of the session that has this folder to itself. Its agent reads the last one.
pub fn logs_of_session(folder: &Path) -> Vec<PathBuf> {
    session_folders().flat_map(|folders| folders.logs_of_session(folder)).collect()
}

fn session_folders() -> impl Iterator<Item = &'static dyn SessionFolders> {
    ALL.iter().filter_map(|agent| agent.session_folders())
}

/// Returns another place in the root that has the same session id as `log`.
pub fn duplicate_of(homes: &Homes, log: &Path) -> Option<PathBuf> {
    agent_named(log)?.duplicate_of(homes, log)
}

/// Returns the path that names the lock of `log`. Logs that share it are locked together.
pub fn lock_path(homes: &Homes, log: &Path) -> Option<PathBuf> {
    agent_named(log)?.lock_path(homes, log)
}

/// Returns where the files that the logs of this canonical root name by hash are kept.
pub fn attachments(homes: &Homes, root: &Path) -> Option<Attachments> {
    ALL.iter().find_map(|agent| agent.attachment_store()?.attachments(homes, root))
}

/// Returns the file that the log's agent reads instead of it.
pub fn read_instead(log: &Path) -> Option<PathBuf> {
    agent_named(log)?.read_instead(log)
}

/// Returns the encoding that a log's name implies, if it is a name that an agent uses.
pub fn encoding_named(path: &Path) -> Option<Encoding> {
    agent_named(path)?;
    Some(if without_suffix(path.file_name()?).is_some() { Encoding::Zstd } else { Encoding::Plain })
}

pub fn default_root(homes: &Homes) -> Result<Option<PathBuf>> {
    ALL.first().map_or(Ok(None), |agent| Ok(agent.default_roots(homes)?.into_iter().next()))
}

/// Returns the root of the home at `path`, or `path` itself if it is not a home.
pub fn enter_home(homes: &Homes, path: PathBuf) -> PathBuf {
    ALL.iter().find_map(|agent| agent.root_in_home(homes, &path)).unwrap_or(path)
}

/// Resolves links as far as the path exists, and takes the rest as written.
pub fn canonical_so_far(path: &Path) -> PathBuf {
    let path = sys::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved = path
        .ancestors()
        .find_map(|start| Some((fs::canonicalize(start).ok()?, path.strip_prefix(start).ok()?)));
    let Some((mut whole, rest)) = resolved else { return path };
    for part in rest.components() {
        match part {
            Component::ParentDir => _ = whole.pop(),
            _ => whole.push(part),
        }
    }
    whole
}

/// Reads the first row of a stored file without indexing it.
pub fn first_row_of(stored: &File) -> Option<Vec<u8>> {
    let bytes =
        frames::FileRange { file: stored.try_clone().ok()?.into(), range: 0..stored.metadata().ok()?.len() };
    let text: Box<dyn Read> = if frames::starts_with_frame(stored) {
        Box::new(frames::Decoder::new(bytes))
    } else {
        Box::new(bytes)
    };
    BufReader::with_capacity(256, text.take(LONGEST_HEADER)).split(b'\n').next()?.ok()
}
