//! The tool calls of the open step that have no result yet.
//!
//! A call takes three rows. A block in a reply announces it, a `tool/call` row starts it, and a `tool/result` row
//! ends it, all within one step.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::rows::json::Value;

#[derive(Debug)]
pub struct OpenCall<T> {
    /// The fingerprint of the call's id, by which [`OpenCalls`] knows it.
    pub key: u64,
    /// The seq of its `tool/call` row, once that has come.
    pub started_at: Option<u64>,
    pub details: T,
}

/// The open calls in the order in which they were announced, with a `T` for each.
#[derive(Debug)]
pub struct OpenCalls<T> {
    by_order: BTreeMap<u64, OpenCall<T>>,
    order_by_key: FxHashMap<u64, u64>,
}

impl<T> Default for OpenCalls<T> {
    fn default() -> Self {
        Self { by_order: BTreeMap::new(), order_by_key: FxHashMap::default() }
    }
}

impl<T> OpenCalls<T> {
    /// Adds a call. Returns false if another open call had its id, and forgets that one.
    pub fn announce(&mut self, key: u64, details: T) -> bool {
        let is_new = self.end(key).is_none();
        let order = self.by_order.last_key_value().map_or(0, |(last, _)| last + 1);
        self.order_by_key.insert(key, order);
        self.by_order.insert(order, OpenCall { key, started_at: None, details });
        is_new
    }

    pub fn get(&self, key: u64) -> Option<&OpenCall<T>> {
        self.by_order.get(self.order_by_key.get(&key)?)
    }

    pub fn get_mut(&mut self, key: u64) -> Option<&mut OpenCall<T>> {
        self.by_order.get_mut(self.order_by_key.get(&key)?)
    }

    /// Removes a call whose result has come.
    pub fn end(&mut self, key: u64) -> Option<OpenCall<T>> {
        self.by_order.remove(&self.order_by_key.remove(&key)?)
    }

    /// Removes every call, since the step is over, and returns them.
    pub fn end_all(&mut self) -> impl Iterator<Item = OpenCall<T>> + use<T> {
        self.order_by_key.clear();
        std::mem::take(&mut self.by_order).into_values()
    }

    pub fn is_empty(&self) -> bool {
        self.by_order.is_empty()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &OpenCall<T>> {
        self.by_order.values()
    }
}

/// The members of a call as JSON text, for a caller that may have to write the call's missing rows.
/// A member that the call lacks is empty.
#[derive(Clone)]
pub struct CallText {
    pub id: Vec<u8>,
    pub name: Vec<u8>,
    pub arguments: Vec<u8>,
}

impl CallText {
    /// Reads a `tool-call` block of a reply.
    pub fn of_block(block: Value<'_>) -> Self {
        let [id, name, arguments] =
            block.pick(["id", "name", "arguments"], |_| {}).map(|member| member.raw().to_vec());
        Self { id, name, arguments }
    }
}
