//! Where DSH keeps the text of sessions outside their logs.

use std::path::{Path, PathBuf};

use super::{home, layout};
use crate::agents::layout::folders_with_links;
use crate::sys::fs;
use crate::sys::{self, entries, folders_in};

/// What DSH keeps beside `sessions`, for a home that is not known to be wholly DSH's.
const FOLDERS: [&str; 3] = ["storages", "attachments", "cache"];
/// Its temporary folders that hold commands, their output or files of the workspace. They may outlive it.
const TEMPORARY: [&str; 7] = [
    "dsh-spill-",
    "dsh-subprocess-",
    "dsh-shell-",
    "dsh-node-",
    "dsh-native-command-",
    "dsh-workspace-changes-",
    "dsh-office-to-pdf-",
];

/// DSH's files in the homes of the roots that `paths` are in, and its temporary folders.
pub fn files(paths: &[PathBuf]) -> Vec<PathBuf> {
    let mut roots: Vec<_> =
        paths.iter().filter_map(|path| path.ancestors().take(4).find(|root| layout::is_root(root))).collect();
    roots.sort();
    roots.dedup();
    let mut found = Vec::new();
    for root in roots {
        let leads_here =
            |home: &Path| sys::canonicalize(home.join("sessions")).is_ok_and(|found| found == root);
        let linked = folders_with_links().into_iter().filter(|home| leads_here(home));
        // A profile can put the root anywhere, and the rest then stays in the default home.
        for home in linked.chain(root.parent().map(Path::to_owned)).chain(home::default_home()) {
            let Ok(home) = sys::canonicalize(&home) else { continue };
            let is_whole = home::is_surely_home(&home) && (leads_here(&home) || root.parent() == Some(&home));
            let is_searched = |path: &Path| is_whole || FOLDERS.iter().any(|name| path.ends_with(name));
            let all = entries(&home).map(|(path, _)| path);
            found.extend(all.filter(|path| path != root && !path.ends_with("sessions") && is_searched(path)));
        }
    }
    let is_ours = |folder: &PathBuf| {
        let name = folder.file_name().unwrap_or_default().as_encoded_bytes();
        // One that cannot be listed is another user's.
        TEMPORARY.iter().any(|start| name.starts_with(start.as_bytes())) && fs::read_dir(folder).is_ok()
    };
    found.extend(folders_in(&std::env::temp_dir()).filter(is_ours));
    found
}
