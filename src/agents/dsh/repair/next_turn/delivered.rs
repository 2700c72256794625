//! Takes messages out of the inbox that were delivered, where the row that said so is lost or carried.
//! The next turn would send them a second time.

use std::io;

use rustc_hash::FxHashSet;

use super::super::changes::Changes;
use crate::agents::dsh::model::{Appender, Event, EventKind, Inbox, InboxSplice, NewRow};
use crate::rows::spool::{Spool, Writer};

/// The log must open. `next_seq` is the one after its last row. Returns `None` if no row was added.
pub fn mend(
    rows: &Spool,
    next_seq: u64,
    mut out: Writer,
    changes: &mut Changes,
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
                // A message that is queued again is meant to be sent again.
                inbox.apply(&splice, ids.inspect(|id| _ = delivered.remove(id)));
            }
            _ => {}
        }
    })?;
    let mut end = Appender { out: &mut out, next_seq, time };
    for place in inbox.positions(|id| delivered.contains(id)) {
        changes
            .made_up("a row that takes a delivered message out of the inbox, so that it is not sent twice");
        end.push(NewRow::dequeue(place, false));
    }
    let has_added = end.next_seq > next_seq;
    Ok(Some(out.finish()?).filter(|_| has_added))
}
