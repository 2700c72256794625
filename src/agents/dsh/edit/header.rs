//! What edits need of a header, and the place that it gives a session.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::rows::{needs_repair, refusal};
use crate::agents::dsh::layout;
pub use crate::agents::dsh::model::Header;
use crate::agents::dsh::names::{project_folder, session_folder};
use crate::agents::{Release, Version, layout as any};
use crate::error::Result;
use crate::rule::Rule;
use crate::sys;

impl Header {
    pub fn of(log: &Version) -> Result<Self> {
        Self::parse(&log.first_row()?).ok_or_else(|| needs_repair(log, 1, "this is no usable header"))
    }

    /// Refuses a format whose rows may mean what we do not know.
    pub fn of_known_format(log: &Version) -> Result<Self> {
        let header = Self::of(log)?;
        if Release::all().any(|release| release.format() >= header.format) {
            return Ok(header);
        }
        let message = format!("format {} is from a newer release than sessionfs knows", header.format);
        Err(refusal(&log.path, Rule::NewerFormat, message).with_hint("update sessionfs"))
    }

    /// Without indexing the log.
    pub fn at(log: &Path) -> Option<Self> {
        Self::parse(&any::first_row_of(&sys::open_regular(log).ok()?)?)
    }
}

pub fn session_place(root: &Path, cwd: Option<&str>, id: &str) -> PathBuf {
    layout::as_listed(&layout::as_listed(root, &project_folder(cwd)), &session_folder(id))
}

/// The newest log of each session in a root whose header can be read, in the order of their paths.
pub fn sessions_of(root: &Path) -> Vec<(PathBuf, Header)> {
    let mut logs: Vec<_> =
        layout::session_folders(root).filter_map(|folder| layout::newest_log(&folder)).collect();
    logs.sort();
    logs.into_iter().filter_map(|log| Header::at(&log).map(|header| (log, header))).collect()
}

/// The subagents in a root, by the id of the session that started them.
pub struct Subagents(BTreeMap<String, Vec<(PathBuf, Header)>>);

impl Subagents {
    pub fn of(root: &Path) -> Self {
        let mut by_parent = BTreeMap::<_, Vec<_>>::new();
        for (log, header) in sessions_of(root) {
            if let Some(parent) = header.delegated_by() {
                by_parent.entry(parent.to_owned()).or_default().push((log, header));
            }
        }
        Self(by_parent)
    }

    /// Returns the newest log and the header of each subagent of this session.
    pub fn started_by(&self, id: &str) -> &[(PathBuf, Header)] {
        self.0.get(id).map_or(&[], Vec::as_slice)
    }
}
