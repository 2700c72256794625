//! Lists every file in which a secret may be left, and says what may be done to each.
//!
//! A walk that followed every symbolic link could change files that have nothing to do with a log. So it follows only
//! the links that an agent does: those to its roots, and those in its home. Any other link to a log is reported.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use crate::agents::{self, layout};
use crate::error::{Context, Error};
use crate::own_folders::{self, Ours};
use crate::sys::{self, fs};

/// What a file is to sessionfs. The roles up to `Kept` are redacted, and the later ones are only named to the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileRole {
    Log,
    /// Any other file in a store, or one named after a log: a `.bak`, an editor's temporary file.
    Copy,
    /// A file in the state folder: a replaced version, a receipt, a refused text or a quarantined file.
    Kept,
    /// A file in the state folder that a running sessionfs is using.
    InUse,
    /// A file that an agent keeps outside its root.
    Harness,
    /// A file in a temporary folder that a sessionfs command has left behind, or is using.
    Temporary,
    /// An unrelated file in a folder of logs.
    Foreign,
}

#[derive(Default)]
pub struct Places {
    pub files: BTreeMap<PathBuf, FileRole>,
    /// Folders that could not be listed.
    pub errors: Vec<Error>,
    /// The state folders that the walk came upon.
    pub state_folders: Vec<PathBuf>,
    /// The working folders that the walk came upon. Their files are not listed here.
    pub working_folders: Vec<PathBuf>,
}

impl Places {
    /// Lists what is at or below `paths`. A log brings its other generations and its copies with it.
    pub fn below(homes: &agents::Homes, paths: &[PathBuf]) -> Self {
        let mut places = Self::default();
        // A root that was deleted has no files, and is only named for the sake of its home.
        for path in paths.iter().filter(|path| path.exists()) {
            match path.parent().filter(|_| !path.is_dir()) {
                None => places.walk(path, &role_in_folder),
                Some(folder) => {
                    let siblings = sys::entries(folder).filter(|(_, kind)| kind.is_file());
                    for (file, _) in siblings.filter(|(file, _)| belongs_to(homes, file, path)) {
                        places.files.insert(file.clone(), role_in_folder(&file).min(FileRole::Copy));
                    }
                    let is_copy = layout::store_root(path).is_some() && !layout::is_log(path);
                    places.files.insert(path.clone(), if is_copy { FileRole::Copy } else { FileRole::Log });
                }
            }
        }
        places
    }

    /// Lists what the agents and sessionfs keep outside the logs that were found at or below `paths`.
    pub fn outside_logs(homes: &agents::Homes, paths: &[PathBuf], found: &Self) -> Self {
        let roots: BTreeSet<_> = found.files.keys().filter_map(|file| layout::store_root(file)).collect();
        let paths: Vec<_> = roots.into_iter().map(Path::to_owned).chain(paths.iter().cloned()).collect();
        let outside = agents::ALL.iter().flat_map(|agent| agent.files_outside_logs(homes, &paths));
        let mut places = Self::default();
        let temporary = sys::folders_in(&std::env::temp_dir()).filter(|folder| is_own_temporary(folder));
        let mut starts = BTreeMap::new();
        for (path, role) in outside
            .map(|path| (path, FileRole::Harness))
            .chain(temporary.map(|path| (path, FileRole::Temporary)))
        {
            match sys::canonicalize(&path).doing("search it", &path) {
                Ok(path) => _ = starts.insert(path, role),
                Err(error) if error.is_not_found() => {}
                Err(error) => places.errors.push(error),
            }
        }
        for (start, role) in starts {
            places.walk(&start, &|_| role);
        }
        places
    }

    /// Lists a working folder. Its copies of logs are ours to change, and the user's other files there are not.
    pub fn in_working_folder(folder: &Path) -> Self {
        let (mut places, copies) = (Self::default(), folder.join(own_folders::WORKING_FILES));
        let is_copy = |file: &Path| file.starts_with(&copies) || is_named_after_log(file);
        for (path, _) in sys::entries(folder) {
            places.walk(&path, &|file| if is_copy(file) { FileRole::Copy } else { FileRole::Foreign });
        }
        places
    }

    fn walk(&mut self, start: &Path, role: &dyn Fn(&Path) -> FileRole) {
        let (mut waiting, mut followed) = (vec![start.to_owned()], BTreeSet::new());
        while let Some(path) = waiting.pop() {
            let mut visit = || {
                let kind = fs::symlink_metadata(&path)?.file_type();
                if kind.is_dir() {
                    let ours = own_folders::within(&path, |name| path.join(name).exists());
                    self.state_folders.extend((ours == Ours::State).then(|| path.clone()));
                    self.working_folders.extend((ours == Ours::Working).then(|| path.clone()));
                    // A mount only shows what lies elsewhere.
                    if !matches!(ours, Ours::Mount | Ours::Working) {
                        fs::read_dir(&path)?
                            .try_for_each(|entry| entry.map(|entry| waiting.push(entry.path())))?;
                    }
                } else if kind.is_file() && !layout::is_lock(&path) {
                    self.files.insert(path.clone(), role(&path));
                } else if kind.is_symlink() && path.parent() == Some(start) && layout::is_root(&path) {
                    waiting
                        .extend(Some(sys::canonicalize(&path)?).filter(|root| followed.insert(root.clone())));
                } else if layout::is_linked_log(&path, kind)
                    || kind.is_symlink() && leads_to_logs(&path, start)
                {
                    return Err(io::Error::other(
                        "it is a symbolic link; give its own path to redact its log",
                    ));
                }
                Ok(())
            };
            let error = io::Result::doing(visit(), "search it", &path).err();
            self.errors.extend(error.filter(|error| !error.is_not_found()));
        }
    }
}

/// Whether a folder in the system's temporary folder is one that sessionfs made for this user: the scratch space of
/// a command that was killed, or a refused text that the state folder could not take.
fn is_own_temporary(folder: &Path) -> bool {
    const RANDOM_LETTERS: usize = 6;
    let is_random = |end: &[u8]| end.len() == RANDOM_LETTERS && end.iter().all(u8::is_ascii_alphanumeric);
    let rest = name_of(folder).strip_prefix(b"sessionfs-");
    // A folder that cannot be listed is another user's.
    rest.is_some_and(|rest| is_random(rest.strip_prefix(b"refused-").unwrap_or(rest)))
        && fs::read_dir(folder).is_ok()
}

/// Whether a link is, or is in, a root, and leads out of `start` to a folder with logs.
fn leads_to_logs(link: &Path, start: &Path) -> bool {
    let has_logs = |folder: PathBuf| {
        !folder.starts_with(start) && layout::find_logs(&folder).is_ok_and(|logs| !logs.is_empty())
    };
    link.is_dir()
        && (layout::is_root(link) || is_inside_root(link))
        && sys::canonicalize(link).is_ok_and(has_logs)
}

/// Programs and repositories are full of archives, and hold no conversation.
pub fn is_installed(file: &Path) -> bool {
    file.iter().any(|part| part == "node_modules" || part == ".git")
}

pub fn is_inside_root(file: &Path) -> bool {
    agents::ALL.iter().any(|agent| agent.is_inside_root(file))
}

pub fn is_named_after_log(file: &Path) -> bool {
    memchr::memmem::find(name_of(file), b".jsonl").is_some()
}

fn role_in_folder(file: &Path) -> FileRole {
    match layout::is_log(file) {
        true => FileRole::Log,
        false if is_named_after_log(file) || is_inside_root(file) => FileRole::Copy,
        false => FileRole::Foreign,
    }
}

fn belongs_to(homes: &agents::Homes, file: &Path, log: &Path) -> bool {
    let shown = layout::shown_name(log.file_name().unwrap_or_default()).as_encoded_bytes();
    let name = name_of(file);
    let lock_of = |log: &Path| layout::lock_path(homes, log);
    let is_of_session = || layout::agent_named(file).is_some() || layout::store_root(log).is_some();
    let has_own_folder = || layout::logs_of_session(log.parent().unwrap_or(log)).iter().any(|own| own == log);
    name.strip_prefix(b".").unwrap_or(name).starts_with(shown) && shown.ends_with(b".jsonl")
        || is_of_session() && !layout::is_lock(file) && has_own_folder()
        || layout::agent_named(file).is_some() && lock_of(file).is_some() && lock_of(file) == lock_of(log)
}

fn name_of(path: &Path) -> &[u8] {
    path.file_name().unwrap_or_default().as_encoded_bytes()
}
