//! Keeps the inbox consistent. The inbox is DSH's queue of waiting messages, and each `agent/inbox/spliced` row must
//! fit the queue that it changes.

use rustc_hash::FxHashSet;

use super::Replay;
use crate::agents::dsh::model::{EventEdit, Inbox, InboxSplice, NewRow, new_id};

/// The ids of the waiting messages, as JSON text, both in queue order and as a set.
#[derive(Default)]
pub struct InboxState {
    inbox: Inbox<Vec<u8>>,
    waiting: FxHashSet<Vec<u8>>,
}

impl Replay<'_, '_> {
    /// Replays a splice. Its span is clamped to the queue, and a message whose id is already waiting gets a new id.
    pub(super) fn splice_inbox(&mut self, event: &mut EventEdit<'_>) {
        let (data, InboxState { inbox, waiting }) = (event.data, &mut self.state.inbox);
        let stated = InboxSplice::read(data);
        let Some((queue, span)) = inbox.locate(&stated) else { return };
        if event.splice.set_count(data, "start", span.start as u64)
            | (!stated.removed_count.is_nullish()
                && event.splice.set_count(data, "removedCount", span.len() as u64))
        {
            self.changes
                .mended("corrected a change to the queue of waiting prompts, so that it fits that queue");
        }
        inbox.replace(queue, span.clone(), []).iter().for_each(|id| _ = waiting.remove(id));
        let ids = (span.start..).zip(stated.inserted.items()).map(|(position, message)| {
            let mut id = message.get("id").raw().to_vec();
            if waiting.contains(&id) {
                id = new_id(event.row, self.state.next << 32 | position as u64);
                event.splice.set(message, "id", &id);
                self.changes.made_up("an id for a waiting message that had none of its own");
            }
            waiting.insert(id.clone());
            id
        });
        inbox.replace(queue, span.start..span.start, ids);
    }

    /// Takes a delivered message out of the inbox if the row that did so may be lost. Otherwise DSH would send the
    /// message again when it resumes the session.
    pub(super) fn leave_inbox(&mut self, event: &EventEdit<'_>) {
        let (id, InboxState { inbox, waiting }) = (event.data.get("id"), &self.state.inbox);
        if !self.state.has_gap || !id.is_name() || !waiting.contains(id.raw()) {
            return;
        }
        let place = inbox.positions(|own| own == id.raw()).next();
        if let Some(place) = place {
            self.make_up(NewRow::dequeue(place, false));
        }
    }
}
