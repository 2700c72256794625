//! Lists the places where DSH keeps text from sessions outside their logs, so that `redact` can search them.

use std::path::PathBuf;

use super::{DshHomes, layout};
use crate::sys::fs;
use crate::sys::{entries, folders_in};

/// DSH keeps these folders beside `sessions`. They are searched even if the folder around them is not known to be a
/// home.
const FOLDERS: [&str; 3] = ["storages", "attachments", "cache"];
/// These are the prefixes of DSH's temporary folders that hold commands, their output or files of the workspace.
/// Such a folder may remain after DSH exits.
const TEMPORARY: [&str; 7] = [
    "dsh-spill-",
    "dsh-subprocess-",
    "dsh-shell-",
    "dsh-node-",
    "dsh-native-command-",
    "dsh-workspace-changes-",
    "dsh-office-to-pdf-",
];

/// Returns DSH's files in the homes of the roots that `paths` are in, and its temporary folders.
pub fn files(homes: &DshHomes, paths: &[PathBuf]) -> Vec<PathBuf> {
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
        // A folder that cannot be listed belongs to another user.
        TEMPORARY.iter().any(|start| name.starts_with(start.as_bytes())) && fs::read_dir(folder).is_ok()
    };
    found.extend(folders_in(&std::env::temp_dir()).filter(is_ours));
    found
}
