//! Updates the registry by which `dsh web` groups sessions into workspaces. DSH fills it once, at its first start.
//! So a session that is added later, or whose `cwd` changes, is in no workspace until it is put into one.
//!
//! DSH refuses to start if a session is in two workspaces, a path has two workspaces, or a workspace is missing
//! from the ordered list of their ids.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value as Json, json};
use xxhash_rust::xxh3::xxh3_128;

use super::Home;
use crate::agents::dsh::names::uuid;
use crate::agents::effects::{Registry, RegistryMember, RewrittenRegistry, SideEffect};
use crate::agents::notices::{REGROUP, RESTART};
use crate::printable::{self, Printable};
use crate::sys;

pub(super) const REGISTRY: &str = "workspace.json";

pub fn register(home: &Home, session: RegistryMember) -> SideEffect {
    SideEffect::Register(Registry { path: home.storages.join(REGISTRY), rewrite }, session)
}

fn rewrite(path: &Path, sessions: &[RegistryMember]) -> RewrittenRegistry {
    let Some(first) = sessions.first() else { return RewrittenRegistry::default() };
    let left_alone = |why: &str| {
        let warning = format!(
            "{} {why} and is left alone, so `dsh web` may not list this session under its workspace; \
             add {} as a workspace there, or {REGROUP}",
            printable::path(path),
            Printable(&first.cwd),
        );
        RewrittenRegistry { bytes: None, warning: Some(warning) }
    };
    let bytes = match sys::read_regular(path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return RewrittenRegistry::default(),
        Err(error) => return left_alone(&format!("cannot be read ({error})")),
    };
    let old: Json = serde_json::from_slice(&bytes).unwrap_or_default();
    let mut new = old.clone();
    if !is_known(&old) || place(&mut new, sessions).is_none() {
        return left_alone("has a shape that sessionfs does not know");
    } else if new == old || old["global"]["initialized"] == false {
        return RewrittenRegistry::default();
    }
    let what = match sessions.iter().all(|session| session.id == first.id) {
        true => "the session in its workspace",
        false => "the sessions in their workspaces",
    };
    let warning = Some(format!("put {what} for `dsh web`; {RESTART}"));
    RewrittenRegistry { bytes: Some(format!("{new:#}\n").into_bytes()), warning }
}

pub(super) fn is_known(registry: &Json) -> bool {
    let is_workspace = |workspace: &Json| workspace["path"].is_string() && workspace["sessionIds"].is_array();
    registry["unit"] == json!({"name": "workspace", "version": 2})
        && registry["global"]["initialized"].is_boolean()
        && registry["global"]["pendingMutation"].is_null()
        && registry["tables"]["workspaces"].as_object().is_some_and(|all| all.values().all(is_workspace))
}

/// Lists each session first in the workspace of its `cwd`, unless it is there already, and in no other. Returns `None`
/// if the registry has the wrong shape.
fn place(registry: &mut Json, sessions: &[RegistryMember]) -> Option<()> {
    let directories: HashMap<_, _> =
        sessions.iter().map(|session| (&*session.id, resolved(&session.cwd))).collect();
    let workspaces = registry.pointer_mut("/tables/workspaces")?.as_object_mut()?;
    let (mut keys, mut placed, mut taken_out) = (HashMap::new(), HashSet::new(), HashSet::new());
    for (key, workspace) in workspaces.iter_mut() {
        let path = workspace["path"].as_str()?.to_owned();
        workspace["sessionIds"].as_array_mut()?.retain(|id| {
            let Some((&id, directory)) = id.as_str().and_then(|id| directories.get_key_value(id)) else {
                return true;
            };
            if *directory == path { &mut placed } else { &mut taken_out }.insert(id);
            *directory == path
        });
        keys.entry(path).or_insert_with(|| key.clone());
    }

    let (mut arrivals, mut new_keys) = (HashMap::<_, Vec<_>>::new(), Vec::new());
    for RegistryMember { id, is_subagent, .. } in sessions.iter().rev() {
        // A subagent is shown under its parent, and needs no workspace of its own.
        if (!is_subagent || taken_out.contains(&**id)) && placed.insert(id) {
            let directory = &directories[&**id];
            let key = keys.entry(directory.clone()).or_insert_with(|| {
                let key = add_workspace(workspaces, directory);
                new_keys.push(Json::from(&*key));
                key
            });
            arrivals.entry(key.clone()).or_default().push(Json::from(&**id));
        }
    }
    for (key, ids) in arrivals {
        workspaces.get_mut(&key)?["sessionIds"].as_array_mut()?.splice(..0, ids);
    }
    if !new_keys.is_empty() {
        registry.pointer_mut("/global/workspaceIds")?.as_array_mut()?.splice(..0, new_keys);
    }
    Some(())
}

/// Adds a workspace with one session. Returns the workspace's id, which has the form of a UUID.
fn add_workspace(workspaces: &mut Map<String, Json>, directory: &str) -> String {
    let now = format!("{:.3}", jiff::Timestamp::now());
    let key = uuid(xxh3_128(format!("{now}{directory}").as_bytes()));
    let title = directory.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(directory);
    let workspace =
        json!({"path": directory, "title": title, "sessionIds": [], "createdAt": now, "updatedAt": now});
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
