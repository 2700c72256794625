//! Every file in which a secret may be left, and what may be done to it. Follows no symbolic link.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::agents::{self, layout};
use crate::error::{Context, Error, Result};
use crate::store::{Section, StateFolder};
use crate::sys;

/// gzip, xz, bzip2, zip, and UTF-16 with a byte order mark or a brace.
const PACKED_STARTS: [&[u8]; 8] =
    [b"\x1F\x8B", b"\xFD7zXZ", b"BZh9", b"PK\x03\x04", b"\xFF\xFE", b"\xFE\xFF", b"{\0", b"\0{"];
const ZSTD_MAGIC: &[u8] = b"\x28\xB5\x2F\xFD";

/// In the order of the work, so that the receipts which a redaction writes are searched too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Log,
    /// Any other file in a store, or one named after a log: a `.bak`, an editor's temporary file.
    Copy,
    /// In the state folder: a replaced version, a receipt, a refused text or the quarantine.
    Kept,
    /// In the state folder, and in use by a running sessionfs. Only named.
    InUse,
    /// An agent's, outside the root. Only named.
    Harness,
    /// Somebody else's, in a folder of logs. Only named.
    Foreign,
}

#[derive(Default)]
pub struct Places {
    pub files: BTreeMap<PathBuf, Role>,
    /// Folders that could not be listed.
    pub errors: Vec<Error>,
}

impl Places {
    /// What is at or below `paths`. A log brings its other generations and its copies with it.
    pub fn below(paths: &[PathBuf]) -> Self {
        let mut places = Self::default();
        for path in paths {
            match path.parent().filter(|_| !path.is_dir()) {
                None => places.walk(path, &role_in_folder),
                Some(folder) => {
                    let siblings = sys::entries(folder).filter(|(_, kind)| kind.is_file());
                    for (file, _) in siblings.filter(|(file, _)| belongs_to(file, path)) {
                        places.files.insert(file.clone(), role_in_folder(&file).min(Role::Copy));
                    }
                    let is_copy = layout::store_root(path).is_some() && !layout::is_log(path);
                    places.files.insert(path.clone(), if is_copy { Role::Copy } else { Role::Log });
                }
            }
        }
        places
    }

    /// All of it, whatever the paths: one `sed` leaves its command in the receipts of many logs.
    pub fn in_state(state: &StateFolder) -> Result<Self> {
        let mut places = Self::default();
        for section in [Section::History, Section::Rejected] {
            places.walk(&state.mirror(section, Path::new("/"))?, &|_| Role::Kept);
        }
        places.walk(&state.folder()?.join("quarantine"), &|_| Role::Kept);
        places.walk(&state.folder()?.join("tmp"), &|_| Role::InUse);
        Ok(places)
    }

    /// What the agents keep outside their logs.
    pub fn of_harness(paths: &[PathBuf]) -> Self {
        let mut places = Self::default();
        for path in agents::ALL.iter().flat_map(|agent| agent.files_outside_logs(paths)) {
            places.walk(&path, &|_| Role::Harness);
        }
        places
    }

    fn walk(&mut self, start: &Path, role: &dyn Fn(&Path) -> Role) {
        let mut waiting = vec![start.to_owned()];
        while let Some(path) = waiting.pop() {
            let mut visit = || {
                let kind = fs::symlink_metadata(&path)?.file_type();
                if kind.is_dir() {
                    fs::read_dir(&path)?
                        .try_for_each(|entry| entry.map(|entry| waiting.push(entry.path())))?;
                } else if kind.is_file() && !layout::is_lock(&path) {
                    self.files.insert(path.clone(), role(&path));
                } else if layout::is_linked_log(&path, kind) {
                    return Err(io::Error::other(
                        "it is a symbolic link; name it outright to redact its log",
                    ));
                }
                Ok(())
            };
            let error = io::Result::doing(visit(), "search it", &path).err();
            self.errors.extend(error.filter(|error| !error.is_not_found()));
        }
    }
}

fn role_in_folder(file: &Path) -> Role {
    let is_named_after_log = memchr::memmem::find(name_of(file), b".jsonl").is_some();

    match layout::is_log(file) {
        true => Role::Log,
        false if is_named_after_log || agents::ALL.iter().any(|agent| agent.is_inside_root(file)) => {
            Role::Copy
        }
        false => Role::Foreign,
    }
}

fn belongs_to(file: &Path, log: &Path) -> bool {
    let shown = layout::shown_name(log.file_name().unwrap_or_default()).as_encoded_bytes();
    let name = name_of(file);
    let is_of_session = || layout::agent_named(file).is_some() || layout::store_root(log).is_some();
    name.strip_prefix(b".").unwrap_or(name).starts_with(shown) && shown.ends_with(b".jsonl")
        || layout::agent_named(log).is_some() && is_of_session() && !layout::is_lock(file)
}

fn name_of(path: &Path) -> &[u8] {
    path.file_name().unwrap_or_default().as_encoded_bytes()
}

/// Whether a file in the state folder comes from at or below one of `paths`.
pub fn comes_from(state: &StateFolder, kept: &Path, paths: &[PathBuf]) -> bool {
    let Some(inner) = state.folder().ok().and_then(|folder| kept.strip_prefix(folder).ok()) else {
        return false;
    };
    // `history/PATH/…`, `rejected/PATH/…` or `quarantine/TIME/from/PATH`.
    let shelf_parts = if inner.starts_with("quarantine") { 3 } else { 1 };
    let origin = Path::new("/").join(inner.iter().skip(shelf_parts).collect::<PathBuf>());
    paths.iter().any(|path| origin.starts_with(path))
}

/// What a file that is no log is, going by its start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    /// Plain, or in zstd frames.
    Text,
    /// It can be searched, but would not survive a change of length.
    Binary,
    /// An archive or another encoding, which hides its text from a search.
    Packed,
}

impl Content {
    pub fn of(path: &Path) -> io::Result<Self> {
        let mut start = Vec::new();
        sys::open_regular(path)?.take(8192).read_to_end(&mut start)?;
        let is_compressed_log = path
            .file_name()
            .and_then(layout::without_suffix)
            .is_some_and(|stem| stem.as_encoded_bytes().ends_with(b".jsonl"));
        Ok(match memchr::memmem::find(&start, ZSTD_MAGIC) {
            _ if is_compressed_log => Self::Text,
            Some(0) if memchr::memmem::find(name_of(path), b".tar").is_none() => Self::Text,
            Some(_) => Self::Packed,
            None if PACKED_STARTS.iter().any(|packed| start.starts_with(packed)) => Self::Packed,
            None if start.contains(&0) && !start.starts_with(b"{") => Self::Binary,
            None => Self::Text,
        })
    }
}
