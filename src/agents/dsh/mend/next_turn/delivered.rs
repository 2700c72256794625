//! Takes messages out of the inbox that were delivered, where the row that said so is lost or carried.
//! The next turn would send them a second time.

use std::io;

use rustc_hash::FxHashSet;

use super::super::changes::Changes;
use crate::agents::dsh::row::first_time;
use crate::rows::spool::{Spool, Writer};

const TARGETS: [&str; 2] = ["next-turn", "next-step"];

/// The log must open. `next_seq` is the one after its last row. Returns `None` if no row was added.
pub fn mend(
    rows: &Spool,
    mut next_seq: u64,
    mut out: Writer,
    changes: &mut Changes,
) -> io::Result<Option<Spool>> {
    let (mut queues, mut delivered) = ([Vec::new(), Vec::new()], FxHashSet::default());
    let (mut time, first_added) = (0, next_seq);
    rows.each(|row| {
        out.push(row.row());
        time = first_time(row).unwrap_or(time);
        let data = row.get("data");
        if row.get("type").is("user/message") {
            delivered.insert(data.get("id").fingerprint());
        } else if row.get("type").is("agent/inbox/spliced")
            && let Some(target) = TARGETS.iter().position(|name| data.get("target").is(name))
        {
            let queue = &mut queues[target];
            let [start, count] =
                ["start", "removedCount"].map(|key| data.get(key).count().unwrap_or(0) as usize);
            let span = start.min(queue.len())..start.saturating_add(count).min(queue.len());
            let inserted: Vec<_> =
                data.get("inserted").items().map(|message| message.get("id").fingerprint()).collect();
            // One that is queued again is meant to be sent again.
            inserted.iter().for_each(|id| _ = delivered.remove(id));
            queue.splice(span, inserted);
        }
    })?;
    for (target, queue) in TARGETS.iter().zip(queues) {
        for (start, _) in queue.iter().enumerate().rev().filter(|(_, id)| delivered.contains(*id)) {
            changes.made_up(
                "a row that takes a delivered message out of the inbox, so that it is not sent twice",
            );
            let data = format!(r#"{{"target":"{target}","start":{start},"removedCount":1,"inserted":[]}}"#);
            out.push(
                format!(r#"{{"type":"agent/inbox/spliced","seq":{next_seq},"time":{time},"data":{data}}}"#)
                    .as_bytes(),
            );
            next_seq += 1;
        }
    }
    Ok(Some(out.finish()?).filter(|_| next_seq > first_added))
}
