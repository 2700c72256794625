//! DSH's home: the folder around the root, with what DSH derives from the logs.
//!
//! A file here that cannot be read, or has a shape that we do not know, is left alone and named.

pub mod attachments;
mod cache;
mod listing;
pub mod misplaced;
mod workspaces;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use self::workspaces::Arrival;
use super::layout::{self, DshName};
use crate::agents::effects::{Change, SideEffect};
use crate::agents::{Problem, Version, layout as any};
use crate::error::Result;
use crate::rows::json::Scanner;
use crate::sys;
use crate::sys::fs::File;

/// As DSH reads `DSH_HOME`: a blank value is none, and a leading `~` is the user's home.
pub fn default_home() -> Option<PathBuf> {
    let given = std::env::var_os("DSH_HOME").filter(|home| !home.as_encoded_bytes().trim_ascii().is_empty());
    let given = given.map_or_else(|| PathBuf::from("~/.dsh"), PathBuf::from);
    match given.strip_prefix("~") {
        Ok(below) => Some(std::env::home_dir()?.join(below)),
        Err(_) => Some(given),
    }
}

/// The home itself if a restore has put the sessions there, so that `check` and `repair` see them.
pub fn default_root() -> Option<PathBuf> {
    let home = default_home()?;
    let root = home.join("sessions");
    Some(if !root.exists() && layout::is_root(&home) { home } else { root })
}

/// Canonical: DSH follows a `sessions` that is a symbolic link.
pub fn root_in(folder: &Path) -> Option<PathBuf> {
    let sessions = folder.join("sessions");
    let is_new = || sys::entries(folder).count() == 1 && sys::entries(&sessions).next().is_none();
    let is_home =
        is_surely_home(folder) || !folder.ends_with("sessions") && (layout::is_root(&sessions) || is_new());
    sys::canonicalize(&sessions).ok().filter(|root| is_home && root.is_dir())
}

/// By its name, the environment, or what only DSH puts there.
pub fn is_surely_home(folder: &Path) -> bool {
    has_default_name(folder)
        || default_home().and_then(|home| sys::canonicalize(&home).ok()).is_some_and(|home| home == folder)
        || ["storages", "attachments/v1", "profiles"].iter().any(|own| folder.join(own).is_dir())
            && folder.join("sessions").is_dir()
        || folder.join("attachments").is_dir() && layout::is_root(&folder.join("sessions"))
}

/// The home whose `sessions` is this canonical root, or leads to it. A root that was copied alone has none.
pub fn of_root(root: &Path) -> Option<PathBuf> {
    let is_sessions =
        |home: &PathBuf| sys::canonicalize(home.join("sessions")).is_ok_and(|found| found == root);
    let linked = || default_home().into_iter().chain(any::folders_with_links()).find(is_sessions);
    let around = root.parent().filter(|home| root.ends_with("sessions") && is_surely_home(home));
    around.map(Path::to_owned).or_else(|| sys::canonicalize(&linked()?).ok())
}

pub fn of_log(log: &Path) -> Option<PathBuf> {
    of_root(layout::store_root(log)?)
}

pub fn check(log: &Version) -> Result<Option<Problem>> {
    of_log(&log.path)
        .filter(|_| layout::later_generation(&log.path).is_none())
        .map_or(Ok(None), |home| cache::check(&home, log))
}

pub fn side_effects(change: Change<'_>) -> Vec<SideEffect> {
    let (left, now_at, old) = match change {
        Change::Added(path) => (None, Some(path), None),
        Change::Replaced { path, old } => (None, Some(path), Some(old)),
        Change::Removed(path) => (Some(path), None, None),
        Change::Moved { from, to } => (Some(from), Some(to), None),
    };
    let mut sessions: Vec<_> = now_at.into_iter().chain(left).filter_map(session_at).collect();
    sessions.dedup_by(|a, b| a.0 == b.0 && a.1.file_name() == b.1.file_name());
    let is_added = matches!(change, Change::Added(_));
    let renew = |(home, session): &(PathBuf, PathBuf)| {
        let is_used =
            home.join("storages").is_dir() || default_home().is_some_and(|default| default == *home);
        cache::renew(home, session, is_added && is_used)
    };
    let mut effects: Vec<_> = sessions.iter().flat_map(renew).collect();
    if let Some((home, session)) = now_at.and_then(session_at) {
        let header = || arrival(&sys::open_regular(&layout::generations(&session).pop()?.1).ok()?);
        let is_new = |new: &Arrival| {
            old.and_then(arrival).is_none_or(|old| (&old.id, &old.cwd) != (&new.id, &new.cwd))
        };
        effects.extend(workspaces::register(&home, header().filter(is_new).as_slice()));
    }
    effects
}

/// The home and the session folder of a log or of that folder, which may be gone.
fn session_at(path: &Path) -> Option<(PathBuf, PathBuf)> {
    let session = if DshName::of(path).is_some() { path.parent()? } else { path };
    Some((of_log(&session.join(layout::LOCK_NAME))?, session.to_owned()))
}

fn arrival(stored: &File) -> Option<Arrival> {
    let (header, mut scanner) = (any::first_row_of(stored)?, Scanner::default());
    let document = scanner.scan(&header).ok()?;
    let [id, cwd, origin] = document.root().pick(["id", "cwd", "origin"], |_| {});
    Some(Arrival { id: id.string()?, cwd: cwd.string()?, is_subagent: origin.is("subagent") })
}

fn has_default_name(folder: &Path) -> bool {
    folder.file_name() == Some(OsStr::new(".dsh"))
}
