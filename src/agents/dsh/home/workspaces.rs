//! Updates the registry by which `dsh web` groups sessions into workspaces. DSH fills it once, at its first start.
//! So a session that is added later, or whose `cwd` changes, is in no workspace until it is put into one.
//!
//! DSH refuses to start if a session is in two workspaces, a path has two workspaces, or a workspace is missing
//! from the ordered list of their ids.

use std::io;
use std::path::PathBuf;

use serde_json::{Map, Value as Json, json};
use xxhash_rust::xxh3::xxh3_128;

use super::Home;
use super::cache::RESTART;
use crate::agents::dsh::names::uuid;
use crate::agents::effects::SideEffect;
use crate::printable::{self, Printable};
use crate::sys;

pub(super) const REGISTRY: &str = "workspace.json";

/// A session that is new to the root, or has a new `cwd`.
pub struct NewMember {
    pub id: String,
    pub cwd: String,
    /// A subagent is shown under its parent, and needs no workspace of its own.
    pub is_subagent: bool,
}

pub fn register(home: &Home, sessions: &[NewMember]) -> Vec<SideEffect> {
    let Some(first) = sessions.first() else { return Vec::new() };
    let path = home.storages.join(REGISTRY);
    let left_alone = |why: &str| {
        vec![SideEffect::Warn(format!(
            "{} {why} and is left alone, so `dsh web` may not list this session under its workspace; \
             add {} as a workspace there, or stop DSH and move that file away, which makes DSH group all sessions anew",
            printable::path(&path),
            Printable(&first.cwd),
        ))]
    };
    let bytes = match sys::read_regular(&path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Vec::new(),
        Err(error) => return left_alone(&format!("cannot be read ({error})")),
    };
    let old: Json = serde_json::from_slice(&bytes).unwrap_or_default();
    let mut new = old.clone();
    if !is_known(&old) || sessions.iter().any(|session| place(&mut new, session).is_none()) {
        return left_alone("has a shape that sessionfs does not know");
    } else if new == old || old["global"]["initialized"] == false {
        return Vec::new();
    }
    let warning = format!("put the session in its workspace for `dsh web`; {RESTART}");
    vec![SideEffect::Replace { path, bytes: format!("{new:#}\n").into_bytes() }, SideEffect::Warn(warning)]
}

pub(super) fn is_known(registry: &Json) -> bool {
    let is_workspace = |workspace: &Json| workspace["path"].is_string() && workspace["sessionIds"].is_array();
    registry["unit"] == json!({"name": "workspace", "version": 2})
        && registry["global"]["initialized"].is_boolean()
        && registry["global"]["pendingMutation"].is_null()
        && registry["tables"]["workspaces"].as_object().is_some_and(|all| all.values().all(is_workspace))
}

/// Lists the session in the workspace of its `cwd`, and in no other. Returns `None` if the registry's shape is
/// wrong.
fn place(registry: &mut Json, session: &NewMember) -> Option<()> {
    let (directory, id) = (resolved(&session.cwd), Json::from(&*session.id));
    let workspaces = registry.pointer_mut("/tables/workspaces")?.as_object_mut()?;
    let mut was_listed = false;
    for workspace in workspaces.values_mut() {
        let is_own = workspace["path"] == directory;
        let ids = workspace["sessionIds"].as_array_mut()?;
        if ids.contains(&id) {
            if is_own {
                return Some(());
            }
            ids.retain(|other| *other != id);
            was_listed = true;
        }
    }
    if session.is_subagent && !was_listed {
        return Some(());
    }
    if let Some(own) = workspaces.values_mut().find(|workspace| workspace["path"] == directory) {
        own["sessionIds"].as_array_mut()?.insert(0, id);
        return Some(());
    }
    let key = add_workspace(workspaces, &directory, id);
    registry.pointer_mut("/global/workspaceIds")?.as_array_mut()?.insert(0, key.into());
    Some(())
}

/// Adds a workspace with one session. Returns the workspace's id, which has the form of a UUID.
fn add_workspace(workspaces: &mut Map<String, Json>, directory: &str, session: Json) -> String {
    let now = format!("{:.3}", jiff::Timestamp::now());
    let key = uuid(xxh3_128(format!("{now}{directory}").as_bytes()));
    let title = directory.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(directory);
    let workspace = json!({"path": directory, "title": title, "sessionIds": [session], "createdAt": now, "updatedAt": now});
    workspaces.insert(key.clone(), workspace);
    key
}

/// Returns the real path of `cwd`, by which DSH knows a workspace. A directory of another machine stays as it is
/// spelled.
pub(super) fn resolved(cwd: &str) -> String {
    let real =
        Some(PathBuf::from(cwd)).filter(|cwd| cwd.is_absolute()).and_then(|cwd| sys::canonicalize(&cwd).ok());
    real.and_then(|real| real.into_os_string().into_string().ok()).unwrap_or_else(|| cwd.to_owned())
}
