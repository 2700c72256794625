//! Finds the titles that an agent keeps outside its logs, as Codex does with the name that a user gives a thread.
//!
//! Such a title changes while its log stays the same, so it is never cached with what the log says of itself. It is
//! looked up when a session is shown, and then takes the place of the log's own title.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::layout;

/// The key is a session's id.
pub type TitlesById = FxHashMap<String, String>;

/// Reads the titles of each root once. Make a new one to see later changes.
#[derive(Default)]
pub struct GivenTitles {
    by_root: FxHashMap<PathBuf, TitlesById>,
}

impl GivenTitles {
    /// Returns the title that was given to the session `id`, whose log is at `log`.
    pub fn of(&mut self, log: &Path, id: &str) -> Option<String> {
        let agent = layout::agent_named(log)?;
        let read = agent.given_titles()?;
        let root = agent.root_of(log)?;
        self.by_root.entry(root.to_owned()).or_insert_with(|| read(root)).get(id).cloned()
    }
}
