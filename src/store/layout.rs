//! What names and places mean: which files are logs, and which folders make a DSH store.
//!
//! A store is `ROOT/<project>/<id>/session[.vN].jsonl[.zstd]`. Nothing here follows a symbolic link.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::frames::{self, Encoding};
use crate::rules::Place;

pub const LOCK_NAME: &str = "session.lock";
/// Where two files would show under one name, the earlier suffix has it.
const SUFFIXES: [&str; 2] = [".zstd", ".zst"];

/// `session[.v<generation>].jsonl[.zstd]`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DshName {
    pub generation: u32,
    pub encoding: Encoding,
}

impl DshName {
    pub fn parse(name: &OsStr) -> Option<Self> {
        let name = name.to_str()?.strip_prefix("session")?;
        let (name, encoding) =
            name.strip_suffix(".zstd").map_or((name, Encoding::Plain), |rest| (rest, Encoding::Zstd));
        let generation = match name.strip_suffix(".jsonl")? {
            "" => 0,
            version => {
                let digits = version
                    .strip_prefix(".v")
                    .filter(|digits| digits.starts_with(|c| ('1'..='9').contains(&c)));
                digits?.parse().ok()?
            }
        };
        Some(Self { generation, encoding })
    }

    pub fn of(path: &Path) -> Option<Self> {
        Self::parse(path.file_name()?)
    }

    pub fn file_name(self) -> String {
        let version = if self.generation == 0 { String::new() } else { format!(".v{}", self.generation) };
        format!("session{version}.jsonl{}", if self.encoding == Encoding::Zstd { ".zstd" } else { "" })
    }
}

/// The name without `.zstd` or `.zst`, if it has one.
pub fn without_suffix(name: &OsStr) -> Option<&OsStr> {
    let stem = SUFFIXES.iter().find_map(|suffix| name.as_bytes().strip_suffix(suffix.as_bytes()))?;
    Some(OsStr::from_bytes(stem)).filter(|stem| !matches!(stem.as_bytes(), b"" | b"." | b".."))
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
    DshName::parse(name).is_some()
        || without_suffix(name).is_some_and(|stem| stem.as_bytes().ends_with(b".jsonl"))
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

pub(super) fn encoding_of(path: &Path, file: &File) -> Encoding {
    let is_named_so = path.file_name().and_then(without_suffix).is_some();
    let is_compressed = is_named_so || place(path).is_none() && frames::starts_with_frame(file);
    if is_compressed { Encoding::Zstd } else { Encoding::Plain }
}

/// Opens without following a link or waiting on a pipe.
pub fn open_regular(path: &Path) -> io::Result<File> {
    use std::os::unix::fs::OpenOptionsExt;
    let file = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
    match file.metadata()?.is_file() {
        true => Ok(file),
        false => Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file")),
    }
}

pub fn is_project_name(name: &OsStr) -> bool {
    let name = name.as_bytes();
    name == b"_no-cwd" || name.len() > 4 && name.starts_with(b"--") && name.ends_with(b"--")
}

/// Whether a folder holds a project folder.
pub fn is_root(folder: &Path) -> bool {
    folders_in(folder).any(|child| child.file_name().is_some_and(is_project_name))
}

/// Whether the harness would take a folder for a project's: it does so with all in its root.
pub fn is_project(folder: &Path) -> bool {
    folder.file_name().is_some_and(is_project_name) || folder.parent().is_some_and(is_root)
}

/// The root of the store in whose session folder a file lies.
pub fn store_root(file: &Path) -> Option<&Path> {
    file.parent()?.parent().filter(|project| is_project(project))?.parent()
}

/// `None` outside a store, where path rules do not apply.
pub fn place(log: &Path) -> Option<Place> {
    let generation = DshName::of(log)?.generation;
    let mut names = log.strip_prefix(store_root(log)?).ok()?.iter().map(OsString::from);
    Some(Place { project: names.next()?, folder: names.next()?, generation })
}

/// Whether `log` is where a session's would be, but in no project folder, and `root` may yet become a store.
pub fn is_misplaced_in_new_root(log: &Path, root: &Path) -> bool {
    let is_new = || root.ends_with("sessions") || entries(root).all(|(folder, _)| log.starts_with(folder));
    log.ancestors().nth(3) == Some(root) && store_root(log).is_none() && is_new()
}

/// Whether a file at `path` would stop the harness from listing its root, whatever it holds.
pub fn is_flat_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_bytes();
    (name.ends_with(b".jsonl") || name.ends_with(b".jsonl.zstd")) && path.parent().is_some_and(is_project)
}

/// DSH's logs in one folder, the oldest generation first.
pub fn generations(folder: &Path) -> Vec<(DshName, PathBuf)> {
    let files = entries(folder).filter(|(_, kind)| kind.is_file());
    let mut logs: Vec<_> = files.filter_map(|(path, _)| Some((DshName::of(&path)?, path))).collect();
    logs.sort_by_key(|(name, _)| (name.generation, name.encoding == Encoding::Zstd));
    logs
}

/// The log that the harness reads instead of this one.
pub fn later_generation(log: &Path) -> Option<PathBuf> {
    let own = DshName::of(log)?.generation;
    generations(log.parent()?).pop().filter(|(name, _)| name.generation > own).map(|(_, path)| path)
}

/// How a store's logs are compressed, going by the first sessions found. A decoded copy loses the vote,
/// and decoded logs need a large majority: the harness compresses by default, and people decode its logs.
pub fn root_encoding(root: &Path) -> Option<Encoding> {
    let sessions = folders_in(root).flat_map(|project| folders_in(&project));
    let newest: Vec<_> = sessions.filter_map(|session| generations(&session).pop()).take(9).collect();
    let plain = newest.iter().filter(|(name, _)| name.encoding == Encoding::Plain).count();
    (!newest.is_empty()).then_some(if plain > 4 * (newest.len() - plain) {
        Encoding::Plain
    } else {
        Encoding::Zstd
    })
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
    kind.is_symlink() && place(path).is_some()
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

/// A `.dsh` folder stands for its sessions.
pub fn enter_home(path: PathBuf) -> PathBuf {
    let sessions = path.join("sessions");
    let is_home = path.file_name() == Some(OsStr::new(".dsh")) || is_root(&sessions) && !is_root(&path);
    if is_home && fs::symlink_metadata(&sessions).is_ok_and(|found| found.is_dir()) { sessions } else { path }
}

pub fn folders_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(folder).filter(|(_, kind)| kind.is_dir()).map(|(path, _)| path)
}

/// What can be listed of a folder.
pub fn entries(folder: &Path) -> impl Iterator<Item = (PathBuf, fs::FileType)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.path(), entry.file_type().ok()?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_harnesss_own_spelling_is_a_dsh_name() {
        for name in ["session.jsonl", "session.jsonl.zstd", "session.v4.jsonl", "session.v12.jsonl.zstd"] {
            assert_eq!(DshName::parse(name.as_ref()).unwrap().file_name(), name);
        }
        for name in [
            "session.v0.jsonl",
            "session.v04.jsonl",
            "session.v+4.jsonl",
            "session.jsonl.zst",
            "session.jsonl~",
        ] {
            assert_eq!(DshName::parse(name.as_ref()), None, "{name}");
        }
    }
}
