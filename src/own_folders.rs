//! Tells sessionfs's own folders by what they hold, so that those of any user, release or mount are known.
//! Their files look like logs, and are copies or views of them.

use std::ffi::OsStr;
use std::path::Path;

/// In a state folder, the number of its layout.
pub const VERSION_FILE: &str = "VERSION";
/// Beside the default state folder: a row for each state folder that a mount or a command has used.
pub const MOUNTS_FILE: &str = "sessionfs-mounts.jsonl";
/// In a mount, and not listed.
pub const STATUS_FILE: &str = ".sessionfs";
/// A working folder has its records in the first of these folders, and its copies of logs in the second.
pub const WORKING_RECORDS: &str = ".sessionfs-checkout";
pub const WORKING_FILES: &str = "sessions";

/// The folders of a state folder that only sessionfs has a reason to look into.
const HISTORY: [&str; 3] = ["history", "rejected", "pending"];
/// Those that a user may name outright: to look at what was put away, or at a hook's scratch root.
const OTHERS: [&str; 2] = ["quarantine", "tmp"];

/// Which of a folder's subfolders are ours.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ours {
    None,
    /// It may be a shared folder, such as `/tmp`, with other things in it.
    State,
    Mount,
    Working,
}

impl Ours {
    pub fn contains(self, name: &OsStr) -> bool {
        match self {
            Self::None => false,
            Self::State => HISTORY.iter().chain(&OTHERS).any(|own| name == *own),
            Self::Mount => true,
            Self::Working => name == WORKING_FILES || name == WORKING_RECORDS,
        }
    }
}

/// `lists` tells whether the folder has a name, which spares most folders a system call.
pub fn within(folder: &Path, lists: impl Fn(&str) -> bool) -> Ours {
    if lists(VERSION_FILE) && is_state_folder(folder) {
        Ours::State
    } else if lists("frames") && folder.join(STATUS_FILE).is_file() {
        Ours::Mount
    } else if lists(WORKING_RECORDS) && is_working_folder(folder) {
        Ours::Working
    } else {
        Ours::None
    }
}

pub fn is_working_folder(folder: &Path) -> bool {
    folder.join(WORKING_RECORDS).is_dir()
}

/// Returns the working folder that `path` is, or among whose files it lies.
pub fn working_folder_around(path: &Path) -> Option<&Path> {
    let is_own = |folder: &&Path| folder.file_name().is_some_and(|name| Ours::Working.contains(name));
    let above = path.ancestors().filter(is_own).filter_map(Path::parent);
    std::iter::once(path).chain(above).find(|folder| is_working_folder(folder))
}

/// Whether `path` is among the versions, texts and records of any state folder.
pub fn is_in_history(path: &Path) -> bool {
    let is_history = |folder: &&Path| HISTORY.iter().any(|name| folder.ends_with(name));
    path.ancestors().filter(is_history).filter_map(Path::parent).any(is_state_folder)
}

/// Whether `path` is among the refused texts of any state folder or mount.
pub fn is_refused_text(path: &Path) -> bool {
    let mut tops = path.ancestors().filter(|folder| folder.ends_with("rejected")).filter_map(Path::parent);
    tops.any(|top| within(top, |_| true) != Ours::None)
}

fn is_state_folder(folder: &Path) -> bool {
    let file = folder.join(VERSION_FILE);
    let is_number =
        |bytes: Vec<u8>| str::from_utf8(&bytes).is_ok_and(|text| text.trim().parse::<u8>().is_ok());
    file.metadata().is_ok_and(|file| file.is_file() && file.len() < 8)
        && std::fs::read(&file).is_ok_and(is_number)
}
