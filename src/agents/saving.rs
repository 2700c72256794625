//! Defines what an agent may demand of a save, beyond rows that pass its rules.

use std::path::Path;

use super::{Agent, Homes, Host, Options, Problem, Summary, Version};
use crate::error::Result;

/// The rules that compare a new version of a log with the old one, or with other logs.
pub trait SaveRules {
    /// Returns where the log at `path` would contradict other logs. A save may not add such a conflict.
    fn conflicts(&self, host: &dyn Host, path: &Path, summary: &Summary, is_sound: bool) -> Vec<Problem>;
    /// Says in words what the new version lacks at its end. `cut` says that of the rows, if the last ones are gone.
    fn loss(&self, before: &Summary, after: &Summary, cut: Option<String>) -> Option<String>;
    /// Returns the lines of `new` that retell a turn to the model, and have not followed an edit of that turn. This
    /// reads both versions, so it is asked only if [`Summary::has_retold_turns`] is set.
    fn outdated_copies(&self, old: &Version, new: &Version) -> Result<Vec<u64>>;
    /// Returns what the user must know of a save that added or removed rows.
    fn save_warnings(&self, options: &Options, path: &Path, before: &Summary, after: &Summary)
    -> Vec<String>;
}

/// An agent with this trait needs the header alone in the first frame, and cannot read a skippable frame.
pub trait StrictFraming {
    /// Says whether a frame of a new log is to end after this row.
    fn ends_frame(&self, row: &[u8]) -> bool;
}

/// An agent with this trait keeps byte offsets into its logs elsewhere, so it depends on where each row is.
pub trait ByteOffsets {
    /// Returns how to keep the rows in place, if none may move in a log that starts with this row.
    fn fixed_offsets(&self, header: &[u8]) -> Option<&'static FixedOffsets>;
    /// Fails if the intended change would harm the agent, whatever the rows are.
    fn veto(&self, homes: &Homes, log: &Path, intent: Intent<'_>) -> Result<()>;
}

impl dyn Agent + '_ {
    /// Asks [`ByteOffsets::fixed_offsets`], if the agent keeps offsets.
    pub fn fixed_offsets(&self, header: &[u8]) -> Option<&'static FixedOffsets> {
        self.byte_offsets()?.fixed_offsets(header)
    }

    /// Asks [`ByteOffsets::veto`], if the agent keeps offsets.
    pub fn veto(&self, homes: &Homes, log: &Path, intent: Intent<'_>) -> Result<()> {
        self.byte_offsets().map_or(Ok(()), |offsets| offsets.veto(homes, log, intent))
    }
}

/// How to change a log whose rows keep their offsets: a shorter row is padded, and a deleted one is blanked.
pub struct FixedOffsets {
    /// This sentence says who depends on the offsets.
    pub reason: &'static str,
    /// Reads the number that tells a row from the others, given the row's start.
    pub number: fn(&[u8]) -> Option<u64>,
    /// Makes the row that takes the place of the last row if that is deleted.
    pub filler: fn(&[u8]) -> Option<Vec<u8>>,
}

/// What is about to be done to a log.
#[derive(Clone, Copy)]
pub enum Intent<'a> {
    /// A new text is stored, or the file is brought back.
    Write,
    /// A version with `to` bytes of text is put back. `has_grown` is set if the rows that go are not all our own.
    Shorten { to: u64, has_grown: bool },
    /// The log is removed or moved, along with all that is at or below `with`.
    TakeAway { with: &'a Path },
}
