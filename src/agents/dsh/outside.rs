//! Where DSH keeps the text of sessions outside their logs.

use std::path::PathBuf;

use super::{Homes, layout};
use crate::sys::fs;
use crate::sys::{entries, folders_in};

/// What DSH keeps beside `sessions`, in a folder that is not known to be wholly DSH's.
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
pub fn files(homes: &Homes, paths: &[PathBuf]) -> Vec<PathBuf> {
    let mut roots: Vec<_> =
        paths.iter().filter_map(|path| path.ancestors().take(4).find(|root| layout::is_root(root))).collect();
    // A root whose sessions are all gone does not look like one, but its home may still quote them.
    let is_in_use = |path: &&PathBuf| homes.in_use().iter().any(|home| home.root == **path);
    roots.extend(paths.iter().filter(is_in_use).map(PathBuf::as_path));
    roots.sort();
    roots.dedup();
    let mut found = Vec::new();
    for root in roots {
        let own = homes.all_of_root(root);
        // `dsh --patch` can put the root anywhere, and the rest then stays in the home that is in use.
        for home in own.iter().chain(homes.in_use()) {
            found.extend([home.storages.clone(), home.attachments.clone(), home.folder.join("cache")]);
        }
        let around = root.parent().unwrap_or(root);
        found.extend(FOLDERS.map(|name| around.join(name)));
        let whole = own.into_iter().chain(homes.at(around)).map(|home| home.folder);
        let is_no_root = |path: &PathBuf| !root.starts_with(path) && !path.ends_with("sessions");
        found.extend(
            whole
                .filter(|home| home != root)
                .flat_map(|home| entries(&home))
                .map(|(path, _)| path)
                .filter(is_no_root),
        );
    }
    let is_ours = |folder: &PathBuf| {
        let name = folder.file_name().unwrap_or_default().as_encoded_bytes();
        // One that cannot be listed is another user's.
        TEMPORARY.iter().any(|start| name.starts_with(start.as_bytes())) && fs::read_dir(folder).is_ok()
    };
    found.extend(folders_in(&std::env::temp_dir()).filter(is_ours));
    found
}
