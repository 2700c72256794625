//! `by-name/PROJECT/NAME`: a symbolic link to each session's folder in `sessions/`.

use std::path::Path;
use std::sync::Arc;

use super::projects::{self, Leaf, Projects};
use crate::mount::context::MountContext;
use crate::mount::root::shown_name;
use crate::mount::view::{Found, TreeEntry};
use crate::ops::catalog;

struct Links(Arc<MountContext>);

pub fn top(context: &Arc<MountContext>, projects: &Arc<Projects>) -> TreeEntry {
    projects::top(projects, Arc::new(Links(context.clone())))
}

impl Leaf for Links {
    fn suffix(&self) -> &'static str {
        ""
    }

    /// A log that has no folder to itself is linked directly.
    fn of(self: Arc<Self>, log: &Path) -> Option<Found> {
        let folder = catalog::own_folder(log).filter(|_| self.0.root.only.is_none());
        let real = folder.map_or_else(|| log.with_file_name(shown_name(log)), Path::to_owned);
        let target = Path::new("../../sessions").join(real.strip_prefix(&self.0.root.folder).ok()?);
        Some(TreeEntry::Link { target, real: None }.into())
    }
}
