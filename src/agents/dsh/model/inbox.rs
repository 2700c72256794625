//! The inbox holds the messages that wait to be sent, such as a prompt that was typed while a turn ran.
//!
//! It has two queues. A log stores no queue as a whole: each `agent/inbox/spliced` row removes a span of one queue
//! and inserts messages in its place, like JavaScript's `Array.splice`, and a reader replays those rows.

use std::collections::VecDeque;
use std::ops::Range;

use crate::rows::json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueName {
    /// These messages join the turn that is running, or else the next one.
    NextStep,
    /// Each of these messages starts a turn.
    NextTurn,
}

impl QueueName {
    /// Both queues, in the order in which a turn takes their messages.
    const ALL: [Self; 2] = [Self::NextStep, Self::NextTurn];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::NextStep => "next-step",
            Self::NextTurn => "next-turn",
        }
    }
}

/// The `data` of an `agent/inbox/spliced` row.
#[derive(Clone, Copy)]
pub struct InboxSplice<'a> {
    pub target: Value<'a>,
    pub start: Value<'a>,
    pub removed_count: Value<'a>,
    pub inserted: Value<'a>,
    /// This is there only if the removed messages were not taken by a turn, such as when the user cancels one.
    pub outcome: Value<'a>,
}

impl<'a> InboxSplice<'a> {
    pub fn read(data: Value<'a>) -> Self {
        let [target, start, removed_count, inserted, outcome] =
            data.pick(["target", "start", "removedCount", "inserted", "outcome"], |_| {});
        Self { target, start, removed_count, inserted, outcome }
    }

    pub fn queue(&self) -> Option<QueueName> {
        QueueName::ALL.into_iter().find(|queue| self.target.is(queue.as_str()))
    }
}

/// The two queues, with a `T` for each waiting message.
#[derive(Debug)]
pub struct Inbox<T>([VecDeque<T>; 2]);

impl<T> Default for Inbox<T> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<T> Inbox<T> {
    pub fn queue(&self, name: QueueName) -> &VecDeque<T> {
        &self.0[name as usize]
    }

    /// The queue that a splice changes, and the positions that it removes, cut back to what that queue holds.
    pub fn locate(&self, splice: &InboxSplice<'_>) -> Option<(QueueName, Range<usize>)> {
        let name = splice.queue()?;
        let within = |count: Value<'_>, most: usize| count.count().unwrap_or(0).min(most as u64) as usize;
        let start = within(splice.start, self.queue(name).len());
        Some((name, start..start + within(splice.removed_count, self.queue(name).len() - start)))
    }

    /// Puts `inserted` in the place of a span that lies within the queue. Returns the messages that were there.
    pub fn replace(
        &mut self,
        name: QueueName,
        span: Range<usize>,
        inserted: impl IntoIterator<Item = T>,
    ) -> Vec<T> {
        let queue = &mut self.0[name as usize];
        let removed = queue.drain(span.clone()).collect();
        (span.start..).zip(inserted).for_each(|(position, message)| queue.insert(position, message));
        removed
    }

    /// Replays a splice, with one item of `inserted` for each message in it. Returns the messages that it removes.
    pub fn apply(&mut self, splice: &InboxSplice<'_>, inserted: impl IntoIterator<Item = T>) -> Vec<T> {
        self.locate(splice).map(|(name, span)| self.replace(name, span, inserted)).unwrap_or_default()
    }

    /// The waiting messages, in the order in which turns take them.
    pub fn messages(&self) -> impl Iterator<Item = &T> {
        self.0.iter().flatten()
    }

    /// Where the messages that pass `test` wait. The last comes first, so that removing one moves no other.
    pub fn positions(&self, test: impl Fn(&T) -> bool) -> impl Iterator<Item = (QueueName, usize)> {
        let all =
            QueueName::ALL.into_iter().flat_map(|name| (0..self.queue(name).len()).map(move |at| (name, at)));
        all.rev().filter(move |&(name, at)| test(&self.queue(name)[at]))
    }
}
