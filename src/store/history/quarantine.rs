//! Manages the quarantine, where things go that are taken out of a root. Each gets a folder of its own, with a note
//! that says where it came from.

use std::path::{Path, PathBuf};

use super::History;
use crate::command_line::CommandLine;
use crate::error::{Context, Result};
use crate::store::files;
use crate::sys::fs;
use crate::{printable, sys};

pub(super) const FOLDER: &str = "quarantine";
/// This subfolder of an item's folder holds what was moved, below a copy of its old path.
pub(super) const CONTENT: &str = "from";
pub(super) const TIME_FORMAT: &str = "%Y%m%dT%H%M%SZ";
const NOTE: &str = "ORIGIN.txt";

impl History {
    /// Creates a folder and a note for `path` in the quarantine, and returns the path to move it to.
    pub(in crate::store) fn reserve_quarantine(&self, path: &Path, reasons: &[String]) -> Result<PathBuf> {
        let quarantine = self.state.make(FOLDER)?;
        let prefix = format!("{}-", jiff::Timestamp::now().strftime(TIME_FORMAT));
        let item = sys::private_temporary_folder(&quarantine, &prefix).doing("write in it", &quarantine)?;
        let why: String = reasons.iter().map(|reason| format!("{reason}\n")).collect();
        let note =
            format!("{}\n{why}`{}` puts it back.\n", printable::path(path), CommandLine::on("undo", path));
        let written = files::write_durably(&item.path().join(NOTE), note.as_bytes());
        written.and_then(|()| files::sync_parent(item.path())).doing("write in it", &quarantine)?;
        Ok(sys::below(&item.keep().join(CONTENT), path))
    }

    /// Removes the folder and note of something that has left the quarantine, or never arrived.
    pub(in crate::store) fn release_quarantine(&self, place: &Path) {
        let Ok(quarantine) = self.state.folder().map(|folder| folder.join(FOLDER)) else { return };
        if let Some(item) = place.ancestors().find(|item| item.parent() == Some(&quarantine)) {
            files::remove_empty_folders(files::parent(place), item);
            if !item.join(CONTENT).exists() {
                drop(fs::remove_dir_all(item));
            }
        }
    }
}
