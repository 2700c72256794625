//! The two queues in which messages wait for a turn or a step.

use std::collections::VecDeque;
use std::ops::Range;

use crate::rows::json::Value;

pub const TARGETS: [&str; 2] = ["next-turn", "next-step"];

/// Something about each waiting message, by target.
pub struct Queues<T>(pub [VecDeque<T>; 2]);

impl<T> Default for Queues<T> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<T> Queues<T> {
    /// The queue that a splice changes, and the positions that it removes.
    pub fn find(&mut self, data: Value<'_>) -> Option<(&mut VecDeque<T>, Range<usize>)> {
        let [target, start, removed] = data.pick(["target", "start", "removedCount"], |_| {});
        let queue = &mut self.0[TARGETS.iter().position(|name| target.is(name))?];
        let within = |count: Value<'_>, most: usize| count.count().unwrap_or(0).min(most as u64) as usize;
        let start = within(start, queue.len());
        let end = start + within(removed, queue.len() - start);
        Some((queue, start..end))
    }

    /// Applies a splice, with an item for each message that it inserts. Returns what it removes.
    pub fn splice(&mut self, data: Value<'_>, inserted: impl IntoIterator<Item = T>) -> Vec<T> {
        let Some((queue, span)) = self.find(data) else { return Vec::new() };
        let removed = queue.drain(span.clone()).collect();
        (span.start..).zip(inserted).for_each(|(at, item)| queue.insert(at, item));
        removed
    }
}
