//! Sessions that a restore has put where DSH does not look: nested in the root, or beside it.

use std::path::{Path, PathBuf};

use super::{is_surely_home, of_root};
use crate::agents::dsh::layout;
use crate::sys::{self, entries, folders_in};

/// The root in which the projects of `folder` belong, if that is not `folder`. It need not exist.
/// `named` is the path that the user gave.
pub fn proper_root(folder: &Path, named: &Path) -> Option<PathBuf> {
    let is_outer_root = |outer: &&Path| {
        let is_named_root = || layout::is_root(outer) && outer.join("sessions") != folder;
        of_root(outer).is_some() || *outer == named && (is_named_root() || is_bare_nest(outer, folder))
    };
    let outer = folder.ancestors().skip(1).filter(is_outer_root).last().map(Path::to_owned);
    let own = folder.join("sessions");
    let is_home = || is_surely_home(folder) || layout::is_root(&own) && !folder.ends_with("sessions");
    outer.or_else(|| is_home().then(|| sys::canonicalize(&own).unwrap_or_else(|_| own.clone())))
}

/// Whether one `sessions` holds nothing but the path to another, as when an absolute path is restored into
/// it. A folder of several people's stores does not.
fn is_bare_nest(outer: &Path, inner: &Path) -> bool {
    let mut between = inner.ancestors().skip(1).take_while(|folder| folder.starts_with(outer));
    [outer, inner].iter().all(|root| root.ends_with("sessions"))
        && between.all(|folder| entries(folder).count() == 1)
}

/// The logs in project folders that lie beside this root.
pub fn logs_beside(root: &Path) -> Vec<PathBuf> {
    let home =
        of_root(root).or_else(|| root.parent().filter(|_| root.ends_with("sessions")).map(Path::to_owned));
    let folders = home.iter().flat_map(|home| folders_in(home));
    let projects = folders.filter(|folder| folder.file_name().is_some_and(layout::is_project_name));
    let sessions = projects.flat_map(|project| folders_in(&project));
    sessions.flat_map(|session| layout::generations(&session)).map(|(_, log)| log).collect()
}
