//! Finds the titles that an agent keeps outside its logs, as Codex does with the name that a user gives a thread.
//!
//! Such a title changes while its log stays the same, so it is never cached with what the log says of itself. It is
//! looked up when a session is shown, and then takes the place of the log's own title.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::{Homes, layout};

/// The key is a session's id.
pub type TitlesById = FxHashMap<String, String>;

/// The ability of an agent that keeps titles outside its logs.
pub trait TitleIndex {
    fn titles(&self, homes: &Homes, root: &Path) -> TitlesById;
}

/// Reads the titles of each root once. Make a new one to see later changes.
pub struct GivenTitles<'a> {
    homes: &'a Homes,
    by_root: FxHashMap<PathBuf, TitlesById>,
}

impl<'a> GivenTitles<'a> {
    pub fn new(homes: &'a Homes) -> Self {
        Self { homes, by_root: FxHashMap::default() }
    }

    /// Returns the title that was given to the session `id`, whose log is at `log`.
    pub fn of(&mut self, log: &Path, id: &str) -> Option<String> {
        let agent = layout::agent_named(log)?;
        let (index, root) = (agent.title_index()?, agent.root_of(log)?);
        self.by_root.entry(root.to_owned()).or_insert_with(|| index.titles(self.homes, root)).get(id).cloned()
    }
}
