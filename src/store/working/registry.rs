//! Lists the working folders in the state folder, so that `redact` finds them wherever they lie.

use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_128;

use crate::error::{Context, Result};
use crate::own_folders;
use crate::store::history::ExactPath;
use crate::store::{StateFolder, Store, files};
use crate::sys;

/// This folder has a file for each working folder, which holds its path.
const FOLDER: &str = "working-folders";

pub(super) fn add(state: &StateFolder, working_folder: &Path) -> Result<()> {
    let name = format!("{:032x}", xxh3_128(working_folder.as_os_str().as_encoded_bytes()));
    let entry = state.make(FOLDER)?.join(name);
    if files::exists(&entry) {
        return Ok(());
    }
    let write = || {
        files::write_durably(&entry, &serde_json::to_vec(&ExactPath(working_folder.to_owned()))?)?;
        files::sync_parent(&entry)
    };
    write().doing("write to the state folder (see --state-dir)", &entry)
}

impl Store {
    /// Returns the working folders that were used with this state folder, and are still in their place.
    pub fn working_folders(&self) -> Vec<PathBuf> {
        let entries = self.state.folder().into_iter().flat_map(|state| sys::entries(&state.join(FOLDER)));
        let read = |entry: &Path| serde_json::from_slice::<ExactPath>(&sys::read_regular(entry).ok()?).ok();
        let folders = entries.filter_map(|(entry, _)| Some(read(&entry)?.0));
        folders.filter(|folder| own_folders::is_working_folder(folder)).collect()
    }
}
