//! Checks that each change to the inbox fits the queue that it changes.
//!
//! After a splice that was lost or is at fault, the length of a queue is unsure. The rule is then suspended until
//! the next plain insertion, which appends and so tells the length again.

use rustc_hash::FxHashSet;

use crate::agents::Rule;
use crate::agents::dsh::model::{Inbox, InboxSplice, QueueName};
use crate::agents::dsh::rules::report::{ReaderSet, RuleReport};
use crate::rows::json::Value;

/// In a queue that is longer than this, every splice is applied at the end, so that the check takes linear time.
const MOST_ORDERED: usize = 10_000;

/// The rules about `agent/inbox/spliced` rows.
#[derive(Debug, Default)]
pub struct InboxRules {
    /// Each message is the fingerprint of its id, or `None` if a lost row inserted it.
    inbox: Inbox<Option<u64>>,
    waiting: FxHashSet<u64>,
    /// For each queue, whether its length is unsure.
    is_unsure: [bool; 2],
}

impl InboxRules {
    pub fn note_gap(&mut self) {
        self.is_unsure = [true; 2];
    }

    /// Whether a message is in either queue. `id` is the fingerprint of the message's id.
    pub fn is_waiting(&self, id: u64) -> bool {
        self.waiting.contains(&id)
    }

    pub fn splice(&mut self, data: Value<'_>, by: ReaderSet, report: &mut RuleReport) {
        let splice @ InboxSplice { target, start, removed_count: removed, inserted, .. } =
            InboxSplice::read(data);
        let mut expect = |holds, at, wanted| report.expect(Rule::Inbox, by, holds, at, wanted);
        let length = |value: Value<'_>| value.loose_count().and_then(|count| usize::try_from(count).ok());
        let queue = splice.queue();
        let (first, count) = (length(start), if removed.is_nullish() { Some(0) } else { length(removed) });
        // JavaScript's spread operator accepts a string too. Its characters have no id, and only one item may lack an
        // id.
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

        let was_unsure = self.is_unsure[queue as usize];
        if was_unsure {
            report.suspend(Rule::Inbox);
            self.guess_length(queue, first, count);
        }
        let held = self.inbox.queue(queue).len();
        if first + count > held {
            let at = if first > held { start } else { removed };
            report.fault(Rule::Inbox, by, at, format_args!("is {at}, but the queue holds {held} messages"));
            self.is_unsure[queue as usize] = true;
        }
        let first = if held > MOST_ORDERED { held.saturating_sub(count) } else { first.min(held) };
        self.remove(queue, first..held.min(first + count));
        let letter = inserted.is_name().then(|| inserted.get("id"));
        for (position, id) in (first..).zip(inserted.items().map(|message| message.get("id")).chain(letter)) {
            if self.waiting.insert(id.fingerprint()) {
                let position = position.min(self.inbox.queue(queue).len());
                self.inbox.replace(queue, position..position, [Some(id.fingerprint())]);
            } else {
                let text = format_args!("is {id}, like that of a message that is already waiting");
                report.fault(Rule::Inbox, by.when(!was_unsure), id, text);
                self.is_unsure[queue as usize] = true;
            }
        }
    }

    /// Makes a queue of unsure length fit a splice that removes `count` messages from position `first` on.
    fn guess_length(&mut self, queue: QueueName, first: usize, count: usize) {
        let held = self.inbox.queue(queue).len();
        if first + count == held + 1 {
            self.inbox.replace(queue, held..held, [None]);
        }
        let held = self.inbox.queue(queue).len();
        if count == 0 && first <= held {
            self.remove(queue, first..held);
            self.is_unsure[queue as usize] = false;
        }
    }

    fn remove(&mut self, queue: QueueName, span: std::ops::Range<usize>) {
        self.inbox.replace(queue, span, []).into_iter().flatten().for_each(|id| _ = self.waiting.remove(&id));
    }
}
