//! Makes each splice fit the queue of waiting messages that it changes.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::{Event, Replay};
use crate::agents::dsh::row::new_id;
use crate::rows::splice::fill;

const TARGETS: [&str; 2] = ["next-turn", "next-step"];

/// Ids are held as JSON text.
#[derive(Default)]
pub struct Inbox {
    queues: [VecDeque<Vec<u8>>; 2],
    waiting: FxHashSet<Vec<u8>>,
}

impl Replay<'_, '_> {
    pub(super) fn splice_inbox(&mut self, event: &mut Event<'_>) {
        let (data, Inbox { queues, waiting }) = (event.data, &mut self.state.inbox);
        let Some(target) = TARGETS.iter().position(|name| data.get("target").is(name)) else { return };
        let (queue, removed) = (&mut queues[target], data.get("removedCount"));
        let start = data.get("start").count().unwrap_or(0).min(queue.len() as u64);
        let count = removed.count().unwrap_or(0).min(queue.len() as u64 - start);
        if event.splice.set_count(data, "start", start)
            | (!removed.is_nullish() && event.splice.set_count(data, "removedCount", count))
        {
            self.changes.mended("made an inbox splice fit its queue");
        }
        queue.drain(start as usize..(start + count) as usize).for_each(|id| _ = waiting.remove(&id));
        for (position, message) in (start as usize..).zip(data.get("inserted").items()) {
            let mut id = message.get("id").raw().to_vec();
            if waiting.contains(&id) {
                id = new_id(event.row, self.state.next << 32 | position as u64);
                event.splice.set(message, "id", &id);
                self.changes.made_up("an id for a waiting message that had none of its own");
            }
            waiting.insert(id.clone());
            queue.insert(position, id);
        }
    }

    /// A message that is delivered must not wait any more, or a resume would send it again.
    pub(super) fn leave_inbox(&mut self, event: &Event<'_>) {
        let (id, inbox) = (event.data.get("id"), &self.state.inbox);
        if !self.state.has_gap || !id.is_name() || !inbox.waiting.contains(id.raw()) {
            return;
        }
        let mut queues = TARGETS.iter().zip(&inbox.queues);
        if let Some((target, start)) =
            queues.find_map(|(target, queue)| Some((target, queue.iter().position(|own| own == id.raw())?)))
        {
            let data = fill(
                r#"{"target":"$","start":$,"removedCount":1,"inserted":[]}"#,
                &[target.as_bytes(), start.to_string().as_bytes()],
            );
            self.make_up("agent/inbox/spliced", &data, "");
        }
    }
}
