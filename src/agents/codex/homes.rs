//! Says which of Codex's homes a root belongs to.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::layout::{self, ROOTS};

/// The known homes whose roots are symbolic links. Any other root lies directly in its home.
#[derive(Clone, Debug, Default)]
pub struct CodexHomes {
    /// Each item is the target of a link, and the canonical folder that has the link.
    linked_roots: Arc<[(PathBuf, PathBuf)]>,
}

impl CodexHomes {
    /// Finds the home in use.
    pub fn find() -> Self {
        Self::default().with_named(&BTreeSet::from_iter(layout::default_home()))
    }

    /// Adds those of these canonical folders that link to a root.
    pub fn with_named(&self, folders: &BTreeSet<PathBuf>) -> Self {
        let named =
            folders.iter().flat_map(|home| layout::linked_roots(home).map(|root| (root, home.clone())));
        Self { linked_roots: self.linked_roots.iter().cloned().chain(named).collect() }
    }

    /// Returns the folder that contains this canonical root or links to it. That folder need not be a whole home.
    pub fn of_root(&self, root: &Path) -> Option<PathBuf> {
        let linking = self.linked_roots.iter().find(|(linked, _)| linked == root).map(|(_, home)| &**home);
        let around = || root.parent().filter(|_| ROOTS.iter().any(|name| root.ends_with(name)));
        linking.or_else(around).map(Path::to_owned)
    }

    pub fn of_log(&self, log: &Path) -> Option<PathBuf> {
        self.of_root(layout::root_of(log)?)
    }
}
