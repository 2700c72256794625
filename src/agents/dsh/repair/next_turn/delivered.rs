//! Takes messages that were already delivered out of the inbox, which is DSH's queue of prompts.
//!
//! If the row that took a message out is lost or carried, the message is still queued, and the next turn would send
//! it a second time.

use std::io;

use rustc_hash::FxHashSet;

use super::super::changes::RepairRecord;
use crate::agents::dsh::model::{Appender, Event, EventKind, Inbox, InboxSplice, NewRow};
use crate::rows::spool::{Spool, SpoolWriter};

/// Appends a row for each delivered message that is still queued. The log must be one that opens, and `next_seq` is
/// the seq after its last row. Returns `None` if no row was added.
pub fn repair(
    rows: &Spool,
    next_seq: u64,
    mut out: SpoolWriter,
    changes: &mut RepairRecord,
) -> io::Result<Option<Spool>> {
    let (mut inbox, mut delivered, mut time) = (Inbox::default(), FxHashSet::default(), 0);
    rows.each(|row| {
        out.push(row.row());
        let event = Event::of_any_format(row);
        time = event.time().unwrap_or(time);
        match event.kind {
            EventKind::UserMessage => _ = delivered.insert(event.message().get("id").fingerprint()),
            EventKind::Inbox => {
                let splice = InboxSplice::read(event.data);
                let ids = splice.inserted.items().map(|message| message.get("id").fingerprint());
                // A message that is queued again after its delivery is meant to be sent again.
                inbox.apply(&splice, ids.inspect(|id| _ = delivered.remove(id)));
            }
            _ => {}
        }
    })?;
    let mut end = Appender { out: &mut out, next_seq, time };
    for place in inbox.positions(|id| delivered.contains(id)) {
        changes.made_up(
            "a row that takes a delivered message out of the queue of waiting prompts, so that \
             it is not sent twice",
        );
        end.push(NewRow::dequeue(place, false));
    }
    let has_added = end.next_seq > next_seq;
    Ok(Some(out.finish()?).filter(|_| has_added))
}
