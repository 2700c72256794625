//! Finds out whether a new text still has the last turn of the rows that it replaces.
//!
//! The rules cannot tell that. When two machines have each added a turn to a session, either log is a sound text to
//! save over the other, and it need not be shorter.

use std::ops::Range;

use crate::agents::timeline::{Messages, TurnStatus};
use crate::agents::{Agent, Version};
use crate::frames::{Result, Source};

/// Each attempt reads this many bytes at the end of both texts. Nearly every save keeps the last message, and the
/// first attempt shows that, so a large log is rarely read again in full.
const REACHES: [u64; 3] = [128 << 10, 8 << 20, u64::MAX];

/// Returns what becomes of the last turn if `text` takes the place of the `replaced` range of `old`.
pub(super) fn outcome(
    agent: &dyn Agent,
    old: &Version,
    replaced: Range<u64>,
    text: &mut dyn Source,
) -> Result<TurnStatus> {
    let (mut old_text, written) = (old.text.reader(), 0..text.len());
    for reach in REACHES {
        let end_of = |range: &Range<u64>| range.end.saturating_sub(reach).max(range.start)..range.end;
        let before = Messages::read(agent, &mut old_text, end_of(&replaced))?;
        let after = Messages::read(agent, text, end_of(&written))?;
        let turn = before.last_turn();
        if end_of(&replaced) == replaced && end_of(&written) == written {
            return Ok(match before.status_of(&turn, &after) {
                // Taking a waiting prompt out of its row is an edit. If the row is gone, the judge sees that.
                TurnStatus::Missing => before.status_of(&before.last_started_turn(), &after),
                status => status,
            });
        } else if turn.last().is_some_and(|last| after.contains(last)) {
            break;
        }
    }
    Ok(TurnStatus::Kept)
}
