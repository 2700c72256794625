//! Reads the names that users have given their threads. Codex appends a row to `session_index.jsonl` in its home
//! whenever a thread is named, and does not change the rollout.

use std::path::Path;

use serde::Deserialize;

use super::CodexHomes;
use crate::agents::given_titles::TitlesById;
use crate::sys;

const INDEX: &str = "session_index.jsonl";

#[derive(Deserialize)]
struct NamingRow {
    id: String,
    thread_name: String,
}

/// The last row of a thread counts. Rows that do not parse are skipped.
pub fn in_root(homes: &CodexHomes, root: &Path) -> TitlesById {
    let read = || sys::read_regular(&sys::canonicalize(homes.of_root(root)?.join(INDEX)).ok()?).ok();
    let text = read().unwrap_or_default();
    let rows = text.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice::<NamingRow>);
    let mut names: TitlesById = rows.map(|row| (row.id, row.thread_name)).collect();
    names.retain(|_, name| !name.trim().is_empty());
    log::debug!("Codex's index names {} threads", names.len());
    names
}
