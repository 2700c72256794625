//! Finds sessions that a restore has put where DSH does not look: nested in the root, or beside it.

use std::path::{Path, PathBuf};

use super::DshHomes;
use crate::agents::dsh::layout;
use crate::agents::layout::canonical_so_far;
use crate::sys::{entries, folders_in};

/// Returns the root in which the projects of `folder` belong, if that is not `folder` itself. That root need not
/// exist. `named` is the path that the user gave.
pub fn proper_root(homes: &DshHomes, folder: &Path, named: &Path) -> Option<PathBuf> {
    // A patch file may put a root inside another profile's, or make the home itself the root.
    if homes.of_root(folder).is_some_and(|home| home.is_moved()) {
        return None;
    }
    let is_outer_root = |outer: &&Path| {
        let is_named_root = || layout::is_root(outer) && outer.join("sessions") != folder;
        homes.of_root(outer).is_some() || *outer == named && (is_named_root() || is_bare_nest(outer, folder))
    };
    let outer = folder.ancestors().skip(1).filter(is_outer_root).last().map(Path::to_owned);
    let of_home = || homes.at(folder).into_iter().next().map(|home| home.root);
    let own = folder.join("sessions");
    let below = || (layout::is_root(&own) && !folder.ends_with("sessions")).then(|| canonical_so_far(&own));
    outer.or_else(of_home).or_else(below)
}

/// Returns whether one `sessions` folder holds nothing but the path to another, as happens when an absolute path is
/// restored into it. A folder that holds several people's roots does not count.
fn is_bare_nest(outer: &Path, inner: &Path) -> bool {
    let mut between = inner.ancestors().skip(1).take_while(|folder| folder.starts_with(outer));
    [outer, inner].iter().all(|root| root.ends_with("sessions"))
        && between.all(|folder| entries(folder).count() == 1)
}

/// Returns the logs in project folders that lie beside this root.
pub fn logs_beside(homes: &DshHomes, root: &Path) -> Vec<PathBuf> {
    let around = || root.parent().filter(|_| root.ends_with("sessions")).map(Path::to_owned);
    let home = homes.of_root(root).map(|home| home.folder).or_else(around);
    let folders = home.iter().filter(|home| *home != root).flat_map(|home| folders_in(home));
    let projects = folders.filter(|folder| folder.file_name().is_some_and(layout::is_project_name));
    let sessions = projects.flat_map(|project| folders_in(&project));
    sessions.flat_map(|session| layout::generations(&session)).map(|(_, log)| log).collect()
}
