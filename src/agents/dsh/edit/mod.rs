//! The commands that edit DSH's turns and sessions: `hide`, `flatten`, `drop`, `trim`, `fork`, `move` and `import`.
//!
//! An edit should change only what the user asked for, so a row keeps its bytes except for the members that the edit
//! is about.
//!
//! An edit that renumbers or appends rows needs every row to be JSON and in sequence. It tolerates other faults,
//! because getting rid of a faulty turn is a common reason to edit.
//!
//! A log can be larger than memory, so new text goes to temporary files. An edit remembers only the seq, the position
//! and the size of a message.

pub(super) mod cure;
mod cut;
mod flatten;
mod fork;
pub(super) mod header;
mod hide;
pub(super) mod import;
mod log_end;
pub(super) mod open_turn;
mod outline;
mod places;
mod relocate;
mod remainder;
mod rows;
mod shorten;
mod transcript;
mod trim;

use std::path::{Path, PathBuf};

pub(super) use self::trim::sizes_of_texts;
use super::Dsh;
use crate::agents::edit::{Destination, Directory, Edit, Editor, Hidden, Limits, Move, NewSession};
use crate::agents::import::{Import, Imported};
use crate::agents::timeline::Selection;
use crate::agents::{Host, Version};
use crate::error::Result;
use crate::sys::fs::File;

impl Editor for Dsh {
    fn hide(&self, host: &dyn Host, log: &Version, wanted: &Hidden) -> Result<Edit> {
        hide::hide(host, log, wanted)
    }

    fn flatten(&self, host: &dyn Host, log: &Version, turns: Option<&Selection>) -> Result<Edit> {
        flatten::flatten(host, log, turns)
    }

    fn drop_turns(&self, host: &dyn Host, log: &Version, turns: &Selection) -> Result<Edit> {
        cut::drop_turns(host, log, turns)
    }

    fn trim(&self, host: &dyn Host, log: &Version, limits: Limits) -> Result<Edit> {
        trim::trim(host, log, limits)
    }

    fn fork(
        &self,
        host: &dyn Host,
        log: &Version,
        turns: Option<&Selection>,
        is_open: bool,
    ) -> Result<NewSession> {
        fork::fork(host, log, turns, is_open)
    }

    fn sessions_in(&self, root: &Path, cwd: &str) -> Vec<PathBuf> {
        relocate::sessions_in(root, cwd)
    }

    fn sessions_below(&self, root: &Path, folder: &str) -> Vec<(PathBuf, String)> {
        relocate::sessions_below(root, folder)
    }

    fn cwd_of(&self, project: &Path) -> Option<Directory> {
        places::cwd_of(project)
    }

    fn log_with_id_of(&self, root: &Path, header: &[u8]) -> Option<PathBuf> {
        places::log_with_id_of(root, header)
    }

    fn plan_moves(&self, host: &dyn Host, logs: &[PathBuf], destination: &Destination) -> Result<Vec<Move>> {
        relocate::plan(host, logs, destination)
    }

    fn with_cwd(
        &self,
        host: &dyn Host,
        log: &Version,
        cwd: &str,
        destination: &Destination,
    ) -> Result<Option<File>> {
        relocate::with_cwd(host, log, cwd, destination)
    }

    fn plan_import(&self, host: &dyn Host, job: &Import) -> Result<Imported> {
        import::plan(host, job)
    }
}
