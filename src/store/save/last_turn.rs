//! Finds out whether a new text still has the last turn of the rows that it replaces.
//!
//! The rules cannot tell. When two machines have each added a turn to a session, the log of one is a sound text for
//! the other, and may be of any length.

use std::ops::Range;

use crate::agents::timeline::{Messages, TurnFate};
use crate::agents::{Agent, Version};
use crate::frames::{Result, Source};

/// How many bytes at the end of both texts are read. Nearly every save keeps the last message, which the first
/// attempt shows, so that a large log is not read once more.
const REACHES: [u64; 3] = [128 << 10, 8 << 20, u64::MAX];

/// `text` is to take the place of the `replaced` part of `old`.
pub(super) fn fate(
    agent: &dyn Agent,
    old: &Version,
    replaced: Range<u64>,
    text: &mut dyn Source,
) -> Result<TurnFate> {
    let (mut old_text, written) = (old.text.reader(), 0..text.len());
    for reach in REACHES {
        let end_of = |range: &Range<u64>| range.end.saturating_sub(reach).max(range.start)..range.end;
        let before = Messages::read(agent, &mut old_text, end_of(&replaced))?;
        let after = Messages::read(agent, text, end_of(&written))?;
        let turn = before.last_turn();
        if end_of(&replaced) == replaced && end_of(&written) == written {
            return Ok(before.fate_of(&turn, &after));
        } else if turn.last().is_some_and(|last| after.contains(last)) {
            break;
        }
    }
    Ok(TurnFate::Kept)
}
