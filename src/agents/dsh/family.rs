//! Checks that a parent's log agrees with the logs of its subagents. When DSH upgrades a parent to format 4, it
//! reads those logs and refuses the parent if they contradict it.

use std::path::{Path, PathBuf};

use super::layout;
use crate::agents::dsh::names::session_folder;
use crate::agents::{Child, Host, Problem, Readers, Rule, Summary};
use crate::printable;
use crate::rows::json;
use crate::rows::json::PathSegment;

/// The upgrade to this format is the one that compares a parent with its subagents.
const COMPARING_FORMAT: u32 = 4;

/// A related log, and what the rules found in it.
struct Relative<'a> {
    path: &'a Path,
    summary: &'a Summary,
    /// This is true if the target release opens the log.
    is_sound: bool,
}

pub struct Family<'a>(pub &'a dyn Host);

impl Family<'_> {
    /// Returns a problem for each entry in the log's catalog of subagents that contradicts that subagent's own log.
    pub fn conflicts_with_children(&self, path: &Path, parent: &Summary) -> Vec<Problem> {
        let conflict = |listed: &Child| {
            let (path, summary, is_sound) = self.relative(path, &listed.id)?;
            self.conflict(parent, listed, &Relative { path: &path, summary: &summary, is_sound })
        };
        parent.children.iter().filter(|_| self.is_compared(parent)).filter_map(conflict).collect()
    }

    /// Returns a problem for each place where a log contradicts its subagents' logs or its parent's.
    pub fn conflicts(&self, path: &Path, summary: &Summary, is_sound: bool) -> Vec<Problem> {
        let mut conflicts = self.conflicts_with_children(path, summary);
        conflicts.extend(self.conflict_with_parent(&Relative { path, summary, is_sound }));
        conflicts
    }

    /// Returns the conflict between a subagent and its parent, if any. It is reported on the subagent's first line.
    fn conflict_with_parent(&self, child: &Relative) -> Option<Problem> {
        let header = child.summary.header.as_ref()?;
        let parent = header.delegated_by.as_ref()?;
        let is_old = |(name, _): &(layout::DshName, _)| name.generation < COMPARING_FORMAT;
        newest_log(child.path, parent).filter(is_old)?;
        let (path, parent, _) =
            self.relative(child.path, parent).filter(|(_, parent, _)| self.is_compared(parent))?;
        let listed = parent.children.iter().find(|listed| listed.id == header.id)?;
        let problem = self.conflict(&parent, listed, child)?;
        let message = format!("at {}:{}, {}", printable::path(&path), listed.line, problem.message);
        Some(Problem { line: 1, seq: None, message, ..problem })
    }

    fn is_compared(&self, parent: &Summary) -> bool {
        let options = self.0.options();
        let is_upgraded = parent.header.as_ref().is_some_and(|header| header.format < COMPARING_FORMAT);
        is_upgraded && options.target.format() >= COMPARING_FORMAT && !options.json_only
    }

    /// Runs the rules over the session with this id, in the same root as the log at `beside`.
    fn relative(&self, beside: &Path, id: &str) -> Option<(PathBuf, Summary, bool)> {
        let (_, path) = newest_log(beside, id)?;
        let (version, mut is_sound) = (self.0.open(&path).ok()?, true);
        let summary = version.run_rules(&super::Dsh, self.0.options(), |problem| {
            is_sound &= !problem.refused_by.target;
            Ok(())
        });
        Some((path, summary.ok()?, is_sound))
    }

    fn conflict(&self, parent: &Summary, listed: &Child, child: &Relative) -> Option<Problem> {
        let (key, actual) = contradiction(&parent.header.as_ref()?.id, listed, child)?;
        let message = format!(
            "data.{key} is not {actual}, as the subagent's own log {} has it; so DSH {} refuses to upgrade the log",
            printable::path(child.path),
            self.0.options().target,
        );
        Some(Problem {
            refused_by: Readers { writer: false, target: true },
            seq: Some(listed.seq),
            member: json::MemberPath(vec![
                PathSegment::Key("data".to_owned()),
                PathSegment::Key(key.to_owned()),
            ]),
            about: Some(actual),
            ..Problem::new(Rule::Catalog, listed.line, message)
                .with_fix("make the two agree; to change both, save the first with --rules json")
        })
    }
}

/// Finds the newest log of session `id`. It looks in the same project first, where a relative nearly always is.
fn newest_log(beside: &Path, id: &str) -> Option<(layout::DshName, PathBuf)> {
    let (root, folder) = (layout::store_root(beside)?, session_folder(id));
    let nearby = layout::newest_log(&beside.ancestors().nth(2)?.join(&folder));
    let log = nearby.or_else(|| layout::logs_in_folders_named(root, folder).next())?;
    Some((layout::DshName::of(&log)?, log))
}

/// Returns the member of the parent's row that differs, and the child's own value as JSON.
fn contradiction(parent: &str, listed: &Child, child: &Relative) -> Option<(&'static str, String)> {
    let header =
        child.summary.header.as_ref().filter(|header| header.delegated_by.as_deref() == Some(parent))?;
    let created_at = header.created_at?;
    if created_at != listed.created_at {
        return Some(("childCreatedAt", created_at.to_string()));
    }
    // An unreadable child does not block its parent.
    let own = child.summary.delegation.as_ref().filter(|_| child.is_sound)?;
    if own.mode != listed.delegation.mode {
        return Some(("mode", printable::json(&own.mode)));
    }
    (own.label != listed.delegation.label).then(|| ("label", printable::json(&own.label)))
}
