//! DSH's home: the folder around the root.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::layout;
use crate::sys::{entries, folders_in};

/// What DSH keeps beside `sessions`, for a home that is not known to be wholly DSH's.
const FOLDERS: [&str; 3] = ["storages", "attachments", "cache"];

pub fn default_home() -> Option<PathBuf> {
    let given = std::env::var_os("DSH_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    given.or_else(|| Some(std::env::home_dir()?.join(".dsh")))
}

pub fn root_in(folder: &Path) -> Option<PathBuf> {
    let sessions = folder.join("sessions");
    let is_home = has_default_name(folder) || layout::is_root(&sessions) && !layout::is_root(folder);
    (is_home && fs::symlink_metadata(&sessions).is_ok_and(|found| found.is_dir())).then_some(sessions)
}

fn has_default_name(folder: &Path) -> bool {
    folder.file_name() == Some(OsStr::new(".dsh"))
}

/// DSH's files beside the roots that `paths` are in, and its spilled tool output.
pub fn files_outside_logs(paths: &[PathBuf]) -> Vec<PathBuf> {
    let default = default_home().and_then(|home| fs::canonicalize(home).ok());
    let mut found = Vec::new();
    let roots = paths.iter().filter_map(|path| path.ancestors().take(4).find(|root| layout::is_root(root)));
    for (root, home) in roots.filter_map(|root| Some((root, root.parent()?))) {
        let is_dshs = has_default_name(home) || default.as_deref() == Some(home);
        let is_searched = |path: &Path| is_dshs || FOLDERS.iter().any(|name| path.ends_with(name));
        found.extend(entries(home).map(|(path, _)| path).filter(|path| path != root && is_searched(path)));
    }
    let is_spill = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"dsh-spill-"))
            && fs::read_dir(path).is_ok()
    };
    found.extend(folders_in(&std::env::temp_dir()).filter(is_spill));
    found
}
