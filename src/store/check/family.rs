//! The upgrade of a parent to format 4 reads its subagents' logs, and refuses if they contradict it.

use std::path::Path;

use crate::printable;
use crate::rules::json::{self, Step};
use crate::rules::{Child, Problem, Readers, Rule, Summary, session_folder};
use crate::store::{Store, layout};

/// The upgrade to this format compares.
const COMPARING_FORMAT: u32 = 4;

pub(super) fn check(store: &Store, path: &Path, parent: &Summary, each: &mut impl FnMut(Problem)) {
    let options = &store.config.rules;
    let is_upgraded = |format| format < COMPARING_FORMAT && COMPARING_FORMAT <= options.target.format();
    let Some(header) = parent.header.as_ref().filter(|header| is_upgraded(header.format)) else { return };
    let Some(root) = layout::store_root(path).filter(|_| !options.json_only && !parent.children.is_empty())
    else {
        return;
    };
    let projects: Vec<_> = layout::folders_in(root).collect();
    for child in &parent.children {
        let folder = session_folder(&child.id);
        let log = projects.iter().find_map(|project| layout::generations(&project.join(&folder)).pop());
        let Some((_, log)) = log else { continue };
        let Some((key, actual)) = contradiction(store, &log, child, &header.id) else { continue };
        let message = format!(
            "data.{key} is not {actual}, as the subagent's own log {} has it; this stops the upgrade to {}",
            printable::path(&log),
            options.target,
        );
        each(Problem {
            refused_by: Readers { writer: false, target: true },
            seq: Some(child.seq),
            member: json::Path(vec![Step::Key("data".to_owned()), Step::Key(key.to_owned())]),
            about: Some(actual),
            ..Problem::new(Rule::Catalog, child.line, message)
        });
    }
}

/// The member of the parent's row that differs, and the child's own value as JSON.
fn contradiction(store: &Store, log: &Path, listed: &Child, parent: &str) -> Option<(&'static str, String)> {
    let version = store.open(log).ok()?;
    let mut is_sound = true;
    let summary = version.run_rules(&store.config.rules, &version.subject().ok()?, |problem| {
        is_sound &= !problem.refused_by.target;
        Ok(())
    });
    let summary = summary.ok()?;
    let header = summary.header.filter(|header| header.delegated_by.as_deref() == Some(parent))?;
    let created_at = header.created_at?;
    if created_at != listed.created_at {
        return Some(("childCreatedAt", created_at.to_string()));
    }
    // An unreadable child does not block its parent.
    let own = summary.delegation.filter(|_| is_sound)?;
    if own.mode != listed.delegation.mode {
        return Some(("mode", printable::json(&own.mode)));
    }
    (own.label != listed.delegation.label).then(|| ("label", printable::json(&own.label)))
}
