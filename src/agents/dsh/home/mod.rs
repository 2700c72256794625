//! Deals with DSH's home, which is the folder with its settings, its attachments, and what it derives from the
//! logs.
//!
//! A file here that cannot be read, or has a shape that we do not know, is left alone and reported to the user.

pub mod attachments;
mod cache;
mod expression;
mod homes;
mod listing;
mod membership;
pub mod misplaced;
mod patches;
mod workspaces;

use std::path::{Path, PathBuf};

pub use self::homes::{DshHomes, Home};
use super::layout::{self, DshName};
use crate::agents::effects::{Change, RegistryMember, SideEffect};
use crate::agents::{Problem, Version, layout as any};
use crate::error::Result;
use crate::rows::json::Scanner;
use crate::sys;
use crate::sys::fs::File;

pub fn check(homes: &DshHomes, log: &Version) -> Result<Vec<Problem>> {
    let home = homes.of_log(&log.path).filter(|_| layout::later_generation(&log.path).is_none());
    let Some(home) = home else { return Ok(Vec::new()) };
    Ok(cache::check(&home, log)?.into_iter().chain(membership::check(homes, &home, log)?).collect())
}

pub fn side_effects(homes: &DshHomes, change: Change<'_>) -> Vec<SideEffect> {
    let (left, now_at, old) = match change {
        Change::Added(path) => (None, Some(path), None),
        Change::Replaced { path, old } => (None, Some(path), Some(old)),
        Change::Repaired(path) => return return_to_workspace(homes, path).unwrap_or_default(),
        Change::Removed(path) => (Some(path), None, None),
        Change::Moved { from, to } => (Some(from), Some(to), None),
    };
    let session_at = |path| session_at(homes, path);
    let mut sessions: Vec<_> = now_at.into_iter().chain(left).filter_map(session_at).collect();
    sessions.dedup_by(|a, b| a.0.storages == b.0.storages && a.1.file_name() == b.1.file_name());
    let is_added = matches!(change, Change::Added(_));
    let mut effects: Vec<_> =
        sessions.iter().flat_map(|(home, session)| cache::renew(home, session, is_added)).collect();
    if let Some((home, session)) = now_at.and_then(session_at) {
        let header = || arrival(&sys::open_regular(&layout::newest_log(&session)?).ok()?);
        let is_new = |new: &RegistryMember| {
            old.and_then(arrival).is_none_or(|old| (&old.id, &old.cwd) != (&new.id, &new.cwd))
        };
        effects.extend(header().filter(is_new).map(|member| workspaces::register(&home, member)));
    }
    effects
}

/// Puts the session of a repaired log back into its workspace, if it has dropped out.
fn return_to_workspace(homes: &DshHomes, log: &Path) -> Option<Vec<SideEffect>> {
    let (home, stored) = (homes.of_log(log)?, sys::open_regular(log).ok()?);
    membership::has_dropped_out(homes, &home, &any::first_row_of(&stored)?).then_some(())?;
    Some(vec![workspaces::register(&home, arrival(&stored)?)])
}

/// Returns the home and the session folder for `path`, which is a log or a session folder and need not exist any
/// more.
fn session_at(homes: &DshHomes, path: &Path) -> Option<(Home, PathBuf)> {
    let session = if DshName::of(path).is_some() { path.parent()? } else { path };
    Some((homes.of_log(&session.join(layout::LOCK_NAME))?, session.to_owned()))
}

fn arrival(stored: &File) -> Option<RegistryMember> {
    let (header, mut scanner) = (any::first_row_of(stored)?, Scanner::default());
    let document = scanner.scan(&header).ok()?;
    let [id, cwd, origin] = document.root().pick(["id", "cwd", "origin"], |_| {});
    Some(RegistryMember { id: id.string()?, cwd: cwd.string()?, is_subagent: origin.is("subagent") })
}
