//! What a change of a log means for the files that its agent derives from it.
//!
//! Effects are worked out from the store as it is after the change, so asking twice does no harm.

use std::path::{Path, PathBuf};

use crate::sys::fs::File;

/// What a commit has just done. A path is a log's, or a folder's that holds logs.
#[derive(Clone, Copy)]
pub enum Change<'a> {
    Added(&'a Path),
    /// `old` is the stored file that was there before.
    Replaced {
        path: &'a Path,
        old: &'a File,
    },
    Removed(&'a Path),
    Moved {
        from: &'a Path,
        to: &'a Path,
    },
}

pub enum SideEffect {
    /// Remove this file. It is derived from the log, so the agent makes it again.
    Retire(PathBuf),
    /// Replace this file, which may be the only record of what it holds.
    Replace { path: PathBuf, bytes: Vec<u8> },
    /// Tell the user.
    Warn(String),
}

/// For every agent, since a folder's name does not tell whose it is.
pub fn side_effects(host: &dyn super::Host, change: Change<'_>) -> Vec<SideEffect> {
    super::ALL.iter().flat_map(|agent| agent.side_effects(host, change)).collect()
}
