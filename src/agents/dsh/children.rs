//! Finds the sessions that were started from another one. It reads their own headers, because nothing else records
//! the parent in every format.

use std::path::Path;

use super::layout;
use crate::agents::ChildSession;

/// Returns the children of session `id` in the root of its `log`, oldest first. Unreadable logs are skipped.
pub fn children_of(log: &Path, id: &str) -> Vec<ChildSession> {
    let headers = layout::store_root(log)
        .into_iter()
        .flat_map(super::edit::header::sessions_of)
        .map(|(_, header)| header);
    let mut children: Vec<_> = headers
        .filter(|header| header.parent.as_deref() == Some(id))
        .map(|header| ChildSession {
            created_at: header.created_at,
            id: header.id,
            is_subagent: header.is_subagent,
        })
        .collect();
    children.sort();
    children
}
