//! Where a symbolic link in the store leads.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::Fs;
use crate::agents::layout;

/// The kernel's own limit.
const MOST_LINKS: usize = 40;

impl Fs {
    /// As a relative path within the mount. `None` if it leaves the root.
    pub(super) fn link_target(&self, link: &Path) -> Option<PathBuf> {
        let mut target = self.resolve(link)?;
        if target.is_file() && layout::is_log(&target) {
            target = target.with_file_name(layout::shown_name(target.file_name()?));
        }
        let up: PathBuf = link.parent()?.strip_prefix(&self.root).ok()?.iter().map(|_| "..").collect();
        Some(Path::new(".").join(up).join(target.strip_prefix(&self.root).ok()?))
    }

    /// A step at a time, because a step into our own mount would have us wait for ourselves.
    fn resolve(&self, link: &Path) -> Option<PathBuf> {
        let (mut at, mut links) = (link.parent()?.to_owned(), 0..MOST_LINKS);
        let mut steps = vec![link.file_name()?.to_owned()];
        while let Some(step) = steps.pop() {
            match step.to_str() {
                Some(".") => {}
                Some("..") => _ = at.pop(),
                _ => at.push(step),
            }
            if self.notices.is_in_mount(&at) {
                return None;
            } else if fs::symlink_metadata(&at).ok()?.is_symlink() {
                links.next()?;
                steps.extend(fs::read_link(&at).ok()?.iter().rev().map(OsString::from));
                at.pop();
            }
        }
        Some(at)
    }
}
