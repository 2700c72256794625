//! Describes what a change of a log means for the files that its agent derives from it.
//!
//! The effects are worked out from the files as they are after the change, so asking for them twice does no harm.

use std::path::{Path, PathBuf};

use super::Host;
use crate::sys::fs::File;

/// What a commit has just done. Each path is that of a log, or of a folder that holds logs.
#[derive(Clone, Copy)]
pub enum Change<'a> {
    Added(&'a Path),
    /// `old` is the stored file that was there before.
    Replaced {
        path: &'a Path,
        old: &'a File,
    },
    /// The log that was just replaced is the work of a repair.
    Repaired(&'a Path),
    Removed(&'a Path),
    Moved {
        from: &'a Path,
        to: &'a Path,
    },
}

impl<'a> Change<'a> {
    /// Returns the path that the change has led to, or has cleared.
    pub fn now_at(self) -> &'a Path {
        match self {
            Self::Added(path) | Self::Replaced { path, .. } | Self::Repaired(path) | Self::Removed(path) => {
                path
            }
            Self::Moved { to, .. } => to,
        }
    }
}

/// A function that reads the log and returns the bytes of a file that is derived from it, if there is to be one.
pub type Make = Box<dyn FnOnce(&dyn Host) -> Option<Vec<u8>>>;

pub enum SideEffect {
    /// Remove this file, which is derived from the log, and then write what `make` returns in its place.
    /// The agent can do without it.
    Rebuild { path: PathBuf, make: Make },
    /// Enter this session in a registry. The store may put that off until its run ends.
    Register(Registry, RegistryMember),
    /// Tell the user.
    Warn(String),
}

/// A file in which an agent lists all of its sessions. It may be the only record of what it holds.
pub struct Registry {
    pub path: PathBuf,
    /// This function reads the file at the path, and enters the members. Of two with one id, the later counts.
    pub rewrite: fn(&Path, &[RegistryMember]) -> RewrittenRegistry,
}

/// A session that is new to its root, or has a new `cwd`.
pub struct RegistryMember {
    pub id: String,
    pub cwd: String,
    pub is_subagent: bool,
}

#[derive(Default)]
pub struct RewrittenRegistry {
    /// This is `None` if the file stays as it is.
    pub bytes: Option<Vec<u8>>,
    pub warning: Option<String>,
}

/// Asks every agent for its side effects, because a folder's name does not tell which agent it belongs to.
pub fn side_effects(host: &dyn Host, change: Change<'_>) -> Vec<SideEffect> {
    super::ALL.iter().flat_map(|agent| agent.side_effects(host, change)).collect()
}
