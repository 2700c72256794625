//! What a save asks of an agent whose rows depend on each other, so that an edit of one row can carry over to the
//! others.

use std::borrow::Cow;

use super::notes::Notes;
use super::{Host, Version};
use crate::error::Result;
use crate::rows::json::Value;
use crate::sys::fs::File;

/// An agent with this trait stores a reply twice: as a message, and as the pieces in which it was streamed.
pub trait StreamPieces {
    /// Says whether a log that starts with this row has its pieces in rows of their own, before their reply.
    /// Otherwise they are inside the reply's row.
    fn has_piece_rows(&self, header: &[u8]) -> bool;
    /// Says what a row of this type is to a reply.
    fn role_of(&self, row_type: &str) -> RowRole;
    /// Makes the pieces of a saved reply agree with its message. Each list has the reply's rows of pieces, and then
    /// the reply.
    ///
    /// Returns the new text of each row that changes, with its index in `saved`. Returns `None` if the two lists are
    /// not of the same reply.
    fn recut(&self, stored: &[Vec<u8>], saved: &[Vec<u8>]) -> Option<Vec<(usize, Vec<u8>)>>;
}

/// What a row is to a streamed reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowRole {
    Reply,
    /// The row holds pieces of the next reply.
    Pieces,
    /// The row has nothing to do with a reply, but may stand amid its pieces.
    Unrelated,
    /// No piece before this row belongs to a reply after it.
    Boundary,
}

/// An agent with this trait can repair what a user's edit has broken, as `--repair` asks.
pub trait EditRepair {
    /// Returns the number by which other rows refer to this one.
    fn number_of(&self, row: Value<'_>) -> Option<u64>;
    /// Starts to follow one edit.
    fn dependents(&self) -> Box<dyn Dependents>;
    /// Returns the repaired text of `edited`, which the user made from `original`, or else the reason why there is
    /// none. The log stays where it is, and its rows stay in the user's order.
    fn repair_rows(
        &self,
        host: &dyn Host,
        original: &Version,
        edited: &Version,
        notes: &mut Notes,
    ) -> Result<std::result::Result<File, String>>;
}

/// Carries one edit over to the rows that depend on those that it changed. It is first told of all the differences,
/// in the order of the log, and is then shown each row of the edited log.
pub trait Dependents {
    fn deleted(&mut self, row: Value<'_>);
    fn inserted(&mut self, row: Value<'_>);
    fn changed(&mut self, old: Value<'_>, new: Value<'_>);
    /// Returns the row as it must be now, or `None` if it must go.
    fn adjust<'a>(&mut self, row: Value<'a>, is_inserted: bool, notes: &mut Notes) -> Option<Cow<'a, [u8]>>;
}
