//! Knows how DSH names its files and where it puts them. A log lies at
//! `ROOT/<project>/<id>/session[.vN].jsonl[.zstd]`.

use std::ffi::{OsStr, OsString};

use std::path::{Path, PathBuf};

use crate::agents::Platform;
use crate::frames::Encoding;
use crate::sys::{entries, folders_in, is_same_file};

pub const LOCK_NAME: &str = "session.lock";

/// The file name of a log, which has the form `session[.v<generation>].jsonl[.zstd]`.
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

/// The parts of a log's path, which has the form `<root>/<project>/<folder>/session[.v<generation>].jsonl`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    root: PathBuf,
    pub project: OsString,
    pub folder: OsString,
    pub generation: u32,
}

impl Place {
    pub fn is_in_project(&self, wanted: &str, platform: Platform) -> bool {
        is_spelling_of(&self.project, wanted, &self.root, platform)
    }

    pub fn is_in_folder(&self, wanted: &str, platform: Platform) -> bool {
        is_spelling_of(&self.folder, wanted, &self.root.join(&self.project), platform)
    }
}

/// Returns whether both names lead to the same entry of `parent`. DSH compares real paths, so it accepts another
/// spelling on a volume that ignores case, or through a link.
fn is_spelling_of(found: &OsStr, wanted: &str, parent: &Path, platform: Platform) -> bool {
    found == wanted
        || platform == Platform::Windows && found.eq_ignore_ascii_case(wanted)
        || is_same_file(&parent.join(found), &parent.join(wanted))
}

/// Returns the path of the folder `name` in `parent`. If the folder exists, its name is spelled as `parent` lists
/// it.
pub fn as_listed(parent: &Path, name: &str) -> PathBuf {
    let path = parent.join(name);
    if !path.exists() || folders_in(parent).any(|listed| listed == path) {
        return path;
    }
    folders_in(parent).find(|listed| is_same_file(listed, &path)).unwrap_or(path)
}

pub fn is_project_name(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes();
    name == b"_no-cwd" || name.len() > 4 && name.starts_with(b"--") && name.ends_with(b"--")
}

/// Returns whether a folder holds a project folder.
pub fn is_root(folder: &Path) -> bool {
    folders_in(folder).any(|child| child.file_name().is_some_and(is_project_name))
}

/// Returns whether DSH would treat a folder as a project folder, as it does with every folder in its root.
pub fn is_project(folder: &Path) -> bool {
    let is_named = |folder: &Path| folder.file_name().is_some_and(is_project_name);
    // A project is not listed to learn that it is no root, since it may have thousands of sessions.
    is_named(folder) || folder.parent().is_some_and(|parent| !is_named(parent) && is_root(parent))
}

/// Returns the root above a file that lies in a session folder.
pub fn store_root(file: &Path) -> Option<&Path> {
    file.parent()?.parent().filter(|project| is_project(project))?.parent()
}

/// Splits a log's path into its parts. Returns `None` outside a root, where the rules about paths do not apply.
pub fn place(log: &Path) -> Option<Place> {
    let generation = DshName::of(log)?.generation;
    let root = store_root(log)?;
    let mut names = log.strip_prefix(root).ok()?.iter().map(OsString::from);
    Some(Place { root: root.to_owned(), project: names.next()?, folder: names.next()?, generation })
}

/// Returns whether `log` lies as deep in `root` as a session's log would, but in no project folder, while `root`
/// may still become a root of DSH's.
pub fn is_misplaced_in_new_root(log: &Path, root: &Path) -> bool {
    let is_new = || root.ends_with("sessions") || entries(root).all(|(folder, _)| log.starts_with(folder));
    log.ancestors().nth(3) == Some(root) && store_root(log).is_none() && is_new()
}

/// Returns whether a file at `path` would stop DSH from listing its root, whatever the file holds.
pub fn is_flat_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    (name.ends_with(b".jsonl") || name.ends_with(b".jsonl.zstd")) && path.parent().is_some_and(is_project)
}

/// Returns DSH's logs in one folder, with the oldest generation first.
pub fn generations(folder: &Path) -> Vec<(DshName, PathBuf)> {
    let files = entries(folder).filter(|(_, kind)| kind.is_file());
    let mut logs: Vec<_> = files.filter_map(|(path, _)| Some((DshName::of(&path)?, path))).collect();
    logs.sort_by_key(|(name, _)| (name.generation, name.encoding == Encoding::Zstd));
    logs
}

/// Returns the log that DSH reads in a session's folder.
pub fn newest_log(folder: &Path) -> Option<PathBuf> {
    Some(generations(folder).pop()?.1)
}

/// Lists the folders in a root that DSH takes for those of sessions.
pub fn session_folders(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folders_in(root).flat_map(|project| folders_in(&project))
}

/// Lists the newest log of each session in a root whose folder has this name. A sound root has at most one.
pub fn logs_in_folders_named<N: AsRef<Path>>(root: &Path, name: N) -> impl Iterator<Item = PathBuf> + use<N> {
    folders_in(root).filter_map(move |project| newest_log(&project.join(&name)))
}

/// Returns the log that DSH reads instead of this one, if there is one.
pub fn later_generation(log: &Path) -> Option<PathBuf> {
    let own = DshName::of(log)?.generation;
    generations(log.parent()?).pop().filter(|(name, _)| name.generation > own).map(|(_, path)| path)
}

/// Returns how a root's logs are compressed, judging by the first sessions found. A decoded copy beside a log is
/// not counted. Uncompressed logs need a large majority, because DSH compresses by default and people decode its
/// logs.
pub fn root_encoding(root: &Path) -> Option<Encoding> {
    let newest: Vec<_> =
        session_folders(root).filter_map(|session| generations(&session).pop()).take(9).collect();
    let plain = newest.iter().filter(|(name, _)| name.encoding == Encoding::Plain).count();
    (!newest.is_empty()).then_some(if plain > 4 * (newest.len() - plain) {
        Encoding::Plain
    } else {
        Encoding::Zstd
    })
}

/// Returns another session folder in the root that has the same name as this log's folder, and holds a log.
pub fn duplicate_of(log: &Path) -> Option<PathBuf> {
    let own = log.parent()?;
    let logs = logs_in_folders_named(store_root(log)?, place(log)?.folder);
    logs.filter_map(|other| Some(other.parent()?.to_owned())).find(|other| !is_same_file(other, own))
}

/// Returns the stored path for a new log, so that it is compressed like the other logs of its root.
pub fn path_for_new_log(shown: &Path, default: Encoding) -> PathBuf {
    let siblings = || generations(shown.parent()?).pop().map(|(name, _)| name.encoding);
    let encoding = store_root(shown).map_or_else(siblings, root_encoding).unwrap_or(default);
    let name = DshName::of(shown).map(|name| DshName { encoding, ..name });
    name.map_or_else(|| shown.to_owned(), |name| shown.with_file_name(name.file_name()))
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
