//! Finds a session that has dropped out of its workspace.
//!
//! Whenever DSH changes a workspace, it strikes out each session whose header it could not read at its start. It never
//! adds one again, so `dsh web` does not show the session under its project even after the log is mended.
//!
//! The registry does not record that a session was struck out, and many sessions were never in it, such as those of
//! DSH's other clients. So a session counts only if DSH would have listed it: `dsh web` made it, or it is no younger
//! than the workspace, which took in the sessions of its folder at DSH's first start.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value as Json;

use super::workspaces::{REGISTRY, is_known, resolved};
use super::{DshHomes, Home};
use crate::agents::dsh::model::HeaderRow;
use crate::agents::notices::RESTART;
use crate::agents::{Problem, Rule, Version};
use crate::command_line::CommandLine;
use crate::error::Result;
use crate::printable::Printable;
use crate::sys::{self, Stamp, fs};

/// What one version of the registry says about who belongs where.
#[derive(Default)]
struct Membership {
    /// This is the time at which each workspace was made, in milliseconds since 1970. The key is its directory.
    created_at: FxHashMap<String, i64>,
    /// These are the ids of the sessions that are in some workspace, or that the user has archived.
    accounted_for: FxHashSet<String>,
}

impl Membership {
    /// Returns `None` if the registry cannot be read, has an unknown shape, or is yet to be filled by DSH.
    fn read(path: &Path) -> Option<Self> {
        let registry: Json = serde_json::from_slice(&sys::read_regular(path).ok()?).ok()?;
        (is_known(&registry) && registry["global"]["initialized"] == true).then_some(())?;
        let workspaces = registry["tables"]["workspaces"].as_object()?.values();
        let created_at = workspaces.clone().filter_map(|workspace| {
            let time: Timestamp = workspace["createdAt"].as_str()?.parse().ok()?;
            Some((workspace["path"].as_str()?.to_owned(), time.as_millisecond()))
        });
        let lists = workspaces.map(|workspace| &workspace["sessionIds"]);
        let ids =
            lists.chain([&registry["global"]["archivedSessionIds"]]).filter_map(Json::as_array).flatten();
        let accounted_for = ids.filter_map(|id| Some(id.as_str()?.to_owned())).collect();
        Some(Self { created_at: created_at.collect(), accounted_for })
    }

    fn has_lost(&self, header: HeaderRow<'_>) -> Option<String> {
        header.id.string().filter(|id| !self.accounted_for.contains(id) && !header.is_subagent())?;
        let directory = resolved(&header.cwd.string()?);
        let since = *self.created_at.get(&directory)?;
        // Only `dsh web` gives a session a preset.
        let was_listed = header.agent_preset.is_string() || header.created_at.integer()? <= since;
        was_listed.then_some(directory)
    }
}

/// The registries that a command has read. Without it, a check would parse the registry once for every session.
#[derive(Clone, Default)]
pub struct MembershipCache(Arc<Mutex<FxHashMap<PathBuf, StampedMembership>>>);

type StampedMembership = (Stamp, Arc<Membership>);

impl MembershipCache {
    fn of(&self, home: &Home) -> Option<Arc<Membership>> {
        let path = home.storages.join(REGISTRY);
        let stamp = Stamp::of(&fs::metadata(&path).ok()?);
        let mut known = self.0.lock();
        if let Some((_, membership)) = known.get(&path).filter(|(then, _)| *then == stamp) {
            return Some(membership.clone());
        }
        let is_settled = stamp.has_settled();
        let membership = Arc::new(Membership::read(&path).unwrap_or_default());
        known.extend(is_settled.then(|| (path, (stamp, membership.clone()))));
        Some(membership)
    }
}

/// The catalog compares the options by this text, and what is cached is no part of them.
impl fmt::Debug for MembershipCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("MembershipCache")
    }
}

/// Returns whether the session with this header has dropped out of its workspace.
pub fn has_dropped_out(homes: &DshHomes, home: &Home, header: &[u8]) -> bool {
    let membership = homes.memberships.of(home);
    membership
        .is_some_and(|membership| HeaderRow::scan(header, |row| membership.has_lost(row)).flatten().is_some())
}

/// Returns a warning if the session of this log has dropped out of its workspace.
pub fn check(homes: &DshHomes, home: &Home, log: &Version) -> Result<Option<Problem>> {
    let Some(membership) = homes.memberships.of(home) else { return Ok(None) };
    let directory = HeaderRow::scan(&log.first_row()?, |row| membership.has_lost(row)).flatten();
    Ok(directory.map(|directory| {
        let message = format!(
            "this session is missing from its workspace {} in {REGISTRY}, so `dsh web` does not show it there",
            Printable(&directory)
        );
        let repair = CommandLine::sessionfs("repair").arg("--warnings").path(&log.path);
        Problem::warning(Rule::Workspace, 1, message)
            .with_fix_command(repair, |repair| format!("run `{repair}`, then {RESTART}"))
    }))
}
