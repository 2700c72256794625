//! Finds the homes that a command knows of. They are found once, from the environment and from the user's paths,
//! and are then passed down.
//!
//! A root cannot always lead to its home, because a symbolic link cannot be followed backwards. So the paths are
//! looked at as the user gave them, before their links are resolved.

use std::collections::BTreeSet;
use std::path::Path;

use super::layout::canonical_so_far;
use super::{codex, dsh};
use crate::sys;

#[derive(Clone, Debug, Default)]
pub struct Homes {
    pub(super) dsh: dsh::DshHomes,
    pub(super) codex: codex::CodexHomes,
}

impl Homes {
    /// Finds the homes that the agents use on this machine. `given_root` is the user's `--root`.
    pub fn find(given_root: Option<&Path>) -> Self {
        Self { dsh: dsh::DshHomes::find(given_root), codex: codex::CodexHomes::find() }
    }

    /// Adds the homes that these paths name, or lead out of through a link. The paths must be as the user gave
    /// them.
    pub fn with_named<'a>(&self, paths: impl IntoIterator<Item = &'a Path>) -> Self {
        let mut folders = BTreeSet::new();
        for path in paths.into_iter().filter_map(|path| sys::absolute(path).ok()) {
            let ancestors = path.ancestors().map(|ancestor| ancestor.components().as_path());
            let linking = ancestors.filter(|ancestor| ancestor.is_symlink()).filter_map(Path::parent);
            folders.extend(linking.chain([&*path]).filter(|folder| folder.is_dir()).map(canonical_so_far));
        }
        Self { dsh: self.dsh.with_named(&folders), codex: self.codex.with_named(&folders) }
    }
}
