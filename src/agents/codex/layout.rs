//! Knows how Codex names its files and where it puts them.
//!
//! A rollout lies in `HOME/sessions/YYYY/MM/DD/` or in `HOME/archived_sessions/`, so one home has two roots. Either may be
//! a symbolic link, and a rollout may be plain or compressed.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::CodexHomes;
use crate::sys::{self, entries, folders_in};

pub const SESSIONS: &str = "sessions";
const ARCHIVE: &str = "archived_sessions";
pub const ROOTS: [&str; 2] = [SESSIONS, ARCHIVE];
pub const LOCKS: &str = "thread-writer-locks";

/// The parts of a rollout's file name, `rollout-<time>-<thread>[_<rollout>].jsonl[.zst]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name<'a> {
    pub thread: &'a str,
    /// What a `history_base` calls this file. A revert goes on in a new file, with an id of its own.
    pub rollout: &'a str,
    pub is_compressed: bool,
}

impl<'a> Name<'a> {
    pub fn parse(name: &'a OsStr) -> Option<Self> {
        let name = name.to_str()?.strip_prefix("rollout-")?;
        let (name, is_compressed) = name.strip_suffix(".zst").map_or((name, false), |plain| (plain, true));
        let (time, ids) = name.strip_suffix(".jsonl")?.split_at_checked("0000-00-00T00-00-00-".len())?;
        let (thread, rollout) = ids.split_once('_').unwrap_or((ids, ids));
        (has_shape(time, "0000-00-00T00-00-00-") && is_id(thread) && is_id(rollout)).then_some(Self {
            thread,
            rollout,
            is_compressed,
        })
    }

    pub fn of(path: &'a Path) -> Option<Self> {
        Self::parse(path.file_name()?)
    }
}

pub fn is_id(text: &str) -> bool {
    has_shape(text, "ffffffff-ffff-ffff-ffff-ffffffffffff")
}

/// In `shape`, `0` stands for a digit and `f` for a hexadecimal one.
fn has_shape(text: &str, shape: &str) -> bool {
    let fits = |(byte, wanted): (u8, u8)| match wanted {
        b'0' => byte.is_ascii_digit(),
        b'f' => byte.is_ascii_hexdigit(),
        _ => byte == wanted,
    };
    text.len() == shape.len() && text.bytes().zip(shape.bytes()).all(fits)
}

fn is_named(folder: &Path, shape: &str) -> bool {
    folder.file_name().and_then(OsStr::to_str).is_some_and(|name| has_shape(name, shape))
}

/// Returns the root above `folder`, if Codex keeps rollouts in such a folder.
fn root_of_folder(folder: &Path) -> Option<&Path> {
    let is_dated = folder.ancestors().zip(["00", "00", "0000"]).all(|(part, shape)| is_named(part, shape));
    if is_dated {
        return folder.ancestors().nth(3);
    }
    ROOTS.iter().any(|root| folder.ends_with(root)).then_some(folder)
}

/// Other tools have date folders too, so the name must at least be derived from a rollout's.
pub fn root_of(file: &Path) -> Option<&Path> {
    let name = file.file_name()?.to_str()?.trim_start_matches('.');
    let stem = name.split_once(".jsonl")?.0;
    Name::parse(format!("{stem}.jsonl").as_ref())?;
    root_of_folder(file.parent()?)
}

pub fn is_inside_root(file: &Path) -> bool {
    let is_ours =
        |root: &Path| ROOTS.iter().any(|name| root.ends_with(name)) && root.parent().is_some_and(is_home);
    root_of(file).is_some() || file.ancestors().skip(1).take(4).any(is_ours)
}

pub fn is_root(folder: &Path) -> bool {
    let has_rollout =
        |folder: PathBuf| root_of_folder(&folder).is_some() && rollouts_in(&folder).next().is_some();
    ROOTS.iter().any(|root| folder.ends_with(root)) && folders_of(folder).into_iter().any(has_rollout)
}

/// Returns the date folders of a root, and the root itself.
fn folders_of(root: &Path) -> Vec<PathBuf> {
    let years = folders_in(root).filter(|year| is_named(year, "0000"));
    let days = years.flat_map(|year| folders_in(&year)).flat_map(|month| folders_in(&month));
    days.chain([root.to_owned()]).collect()
}

fn rollouts_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(folder).map(|(path, _)| path).filter(|path| Name::of(path).is_some())
}

pub fn default_home() -> Option<PathBuf> {
    let given = std::env::var_os("CODEX_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    sys::canonicalize(&given.or_else(|| Some(std::env::home_dir()?.join(".codex")))?).ok()
}

/// A home is known by its name, by the environment, or by files that only Codex puts there.
pub fn is_home(folder: &Path) -> bool {
    folder.ends_with(".codex")
        || [LOCKS, ARCHIVE, "config.toml", "installation_id"].iter().any(|own| folder.join(own).exists())
            && (folder.join(LOCKS).is_dir() || ROOTS.iter().any(|root| is_root(&folder.join(root))))
        || default_home().is_some_and(|home| home == folder)
}

/// Returns the targets of those roots of a home that are symbolic links, which Codex follows.
pub fn linked_roots(home: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let links = ROOTS.map(|root| home.join(root)).into_iter().filter(|root| root.is_symlink());
    links.filter_map(|root| sys::canonicalize(&root).ok())
}

/// Returns the root that a home stands for, if its only root is a link. Any other home is searched as it is.
pub fn root_in_home(folder: &Path) -> Option<PathBuf> {
    linked_roots(folder).next().filter(|_| !folder.join(ARCHIVE).exists() && is_root(&folder.join(SESSIONS)))
}

/// The rollouts that Codex finds along with `log`: those of its day first, then of earlier days, then the rest.
pub fn rollouts_around(homes: &CodexHomes, log: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let (own, home, log) = (log.parent().map(Path::to_owned), homes.of_log(log), log.to_owned());
    let others = std::iter::once_with(move || {
        let roots: Vec<_> = match home {
            Some(home) => ROOTS.iter().filter_map(|root| sys::canonicalize(home.join(root)).ok()).collect(),
            None => root_of(&log).map(Path::to_owned).into_iter().collect(),
        };
        let mut folders: Vec<_> = roots.iter().flat_map(|root| folders_of(root)).collect();
        folders.retain(|folder| Some(folder.as_path()) != log.parent());
        folders.sort_by(|a, b| (*a > log).cmp(&(*b > log)).then_with(|| b.cmp(a)));
        folders
    });
    own.into_iter().chain(others.flatten()).flat_map(|folder| rollouts_in(&folder))
}

/// Returns the file that Codex reads for this rollout id.
pub fn find_rollout(homes: &CodexHomes, beside: &Path, id: &str) -> Option<PathBuf> {
    let found =
        rollouts_around(homes, beside).find(|path| Name::of(path).is_some_and(|name| name.rollout == id))?;
    Some(plain_twin(&found).unwrap_or(found))
}

/// Codex reads a plain file instead of the compressed one beside it.
pub fn plain_twin(log: &Path) -> Option<PathBuf> {
    Name::of(log)
        .filter(|name| name.is_compressed)
        .map(|_| log.with_extension(""))
        .filter(|plain| plain.is_file())
}

/// Returns another file of the same rollout: its plain or compressed twin, or a copy in the other root.
pub fn duplicate_of(homes: &CodexHomes, log: &Path) -> Option<PathBuf> {
    let id = Name::of(log)?.rollout;
    rollouts_around(homes, log)
        .find(|other| other != log && Name::of(other).is_some_and(|name| name.rollout == id))
}
