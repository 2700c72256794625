//! Some agents store parts of a text again: a reply as the pieces in which it was streamed, and the start of a
//! prompt as the title. A secret can span such parts, so whoever searches a log must be told where they are.

use crate::rows::json::Value;

/// The ability of an agent to point out the excerpts in its rows.
pub trait Excerpts {
    /// Calls `visit` with each excerpt in a row, and with each prompt that a title may be cut from.
    fn each_in<'a>(&self, row: Value<'a>, visit: &mut dyn FnMut(Excerpt<'a>));
    /// Says what the strings under this key are, for a row that does not parse.
    fn kind_under(&self, key: &[u8]) -> Option<ExcerptKind>;
    /// Returns byte strings of which one occurs in every row with an excerpt, when that row is quoted in a string.
    fn signs_when_quoted(&self) -> &'static [&'static [u8]];
}

pub enum Excerpt<'a> {
    /// The string `text` is the next piece of a block. `seq` is the piece's own number, if it has one.
    Piece { block: ReplyBlock, seq: Option<u64>, text: Value<'a> },
    /// The user has sent this text.
    Prompt(Vec<u8>),
    /// This string is a title.
    Title(Value<'a>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExcerptKind {
    Piece,
    Title,
}

/// One block of one reply.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ReplyBlock {
    pub turn: Option<u64>,
    pub step: Option<u64>,
    pub index: u64,
}

/// Returns the excerpts of every agent, since a copy of any log may be in any file.
pub fn of_all_agents() -> impl Iterator<Item = &'static dyn Excerpts> {
    super::ALL.iter().filter_map(|agent| agent.excerpts())
}
