//! Replays the two queues of waiting messages.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use crate::agents::Rule;
use crate::agents::dsh::rules::report::{ReaderSet, Report};
use crate::rows::json::Value;

const TARGETS: [&str; 2] = ["next-turn", "next-step"];

/// A longer queue is changed only at its end, so that the time stays linear.
const MOST_ORDERED: usize = 10_000;

#[derive(Debug, Default)]
struct Queue {
    /// Fingerprints of ids. `None` stands for a message that a lost row inserted.
    ids: VecDeque<Option<u64>>,
    /// A splice was lost or at fault. The next plain insertion, which appends, tells the length again.
    is_unsure: bool,
}

#[derive(Debug, Default)]
pub struct Inbox {
    queues: [Queue; 2],
    waiting: FxHashSet<u64>,
}

impl Inbox {
    pub fn note_gap(&mut self) {
        self.queues.iter_mut().for_each(|queue| queue.is_unsure = true);
    }

    /// Whether the message with this fingerprint of its id is in a queue.
    pub fn is_waiting(&self, id: u64) -> bool {
        self.waiting.contains(&id)
    }

    pub fn splice(&mut self, data: Value<'_>, by: ReaderSet, report: &mut Report) {
        let [target, start, removed, inserted] =
            data.pick(["target", "start", "removedCount", "inserted"], |_| {});
        let mut expect = |holds, at, wanted| report.expect(Rule::Inbox, by, holds, at, wanted);
        let length = |value: Value<'_>| value.loose_count().and_then(|count| usize::try_from(count).ok());
        let queue = TARGETS.iter().position(|name| target.is(name));
        let (first, count) = (length(start), if removed.is_nullish() { Some(0) } else { length(removed) });
        // JavaScript spreads a string too, and at most one item may lack an id.
        let spreads =
            inserted.is_array() || inserted.string().is_some_and(|text| text.chars().nth(1).is_none());
        let is_well_formed = expect(queue.is_some(), target, "next-turn or next-step")
            & expect(first.is_some(), start, "a position in the queue")
            & expect(count.is_some(), removed, "a number of messages")
            & expect(
                spreads && inserted.items().all(|message| !message.is_nullish()),
                inserted,
                "an array of messages",
            );
        let (Some(queue), Some(first), Some(count), true) = (queue, first, count, is_well_formed) else {
            report.suspend(Rule::Inbox);
            return self.note_gap();
        };

        let queue = &mut self.queues[queue];
        let was_unsure = queue.is_unsure;
        if was_unsure {
            report.suspend(Rule::Inbox);
            if first + count == queue.ids.len() + 1 {
                queue.ids.push_back(None);
            }
            if count == 0 && first <= queue.ids.len() {
                queue.ids.drain(first..).flatten().for_each(|id| _ = self.waiting.remove(&id));
                queue.is_unsure = false;
            }
        }
        let held = queue.ids.len();
        if first + count > held {
            let at = if first > held { start } else { removed };
            report.fault(Rule::Inbox, by, at, format_args!("is {at}, but the queue holds {held} messages"));
            queue.is_unsure = true;
        }
        let first = if held > MOST_ORDERED { held.saturating_sub(count) } else { first.min(held) };
        queue.ids.drain(first..held.min(first + count)).flatten().for_each(|id| _ = self.waiting.remove(&id));
        let letter = inserted.is_name().then(|| inserted.get("id"));
        for (position, id) in (first..).zip(inserted.items().map(|message| message.get("id")).chain(letter)) {
            if self.waiting.insert(id.fingerprint()) {
                queue.ids.insert(position.min(queue.ids.len()), Some(id.fingerprint()));
            } else {
                report.fault(
                    Rule::Inbox,
                    by.when(!was_unsure),
                    id,
                    format_args!("is {id}, like that of a message that is already waiting"),
                );
                queue.is_unsure = true;
            }
        }
    }
}
