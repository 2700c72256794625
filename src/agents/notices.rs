//! The warnings that are about an agent rather than about one log, and so are given only once in a run.
//!
//! A command that changes many logs gets such a warning with each of them. Warnings travel as text, so a notice is
//! known by its ending, which its author takes from this file.

use std::collections::HashSet;

/// This ends the warning about a change to anything that a running DSH keeps in its memory.
pub const RESTART: &str = "restart DSH if it is running";
pub(super) const RESTART_OR_BREAK: &str = "restart DSH if it is running, or it will break this log";
pub(super) const DELETE_CACHE: &str = "stop DSH and delete it";
pub(super) const REGROUP: &str = "stop DSH and move that file away, which makes DSH group all sessions anew";
pub(super) const OLD_TEXT: &str = "Codex still shows the old text, from its databases";
const OTHER_ENDINGS: [&str; 4] = [RESTART_OR_BREAK, DELETE_CACHE, REGROUP, OLD_TEXT];

/// The notices that one run has given.
#[derive(Default)]
pub struct GivenNotices(HashSet<String>);

impl GivenNotices {
    /// Leaves a notice out of this run, which does not need it.
    pub fn skip(&mut self, notice: &str) {
        self.0.insert(notice.to_owned());
    }

    /// Returns the warnings without the notices that were given before, and notes the other notices as given.
    pub fn unsaid(&mut self, warnings: &[impl ToString]) -> Vec<String> {
        let mut is_due = |text: &String| match text {
            // One restart serves every change, so it is asked for once whatever the reason is.
            _ if text.ends_with(RESTART) => self.0.insert(RESTART.to_owned()),
            _ if OTHER_ENDINGS.iter().any(|ending| text.ends_with(ending)) => self.0.insert(text.clone()),
            _ => true,
        };
        warnings.iter().map(ToString::to_string).filter(|text| is_due(text)).collect()
    }
}
