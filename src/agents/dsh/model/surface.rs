//! The surface is DSH's name for the list of messages that the model is sent.
//!
//! A log is only ever appended to, so DSH shortens a conversation by adding a row. The `surfaceOp` of each message
//! either appends it to the surface, or puts it in the place of a span of earlier messages, as a summary does.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Event;

#[derive(Clone, Copy, Debug)]
pub struct SurfaceNode<T> {
    pub seq: u64,
    /// Ranks ascend along the surface, so a node can be found by binary search. Seqs do not, since a replacement
    /// has a later seq than the messages that follow it. It takes the rank of the first message that it replaces.
    rank: u64,
    pub message: T,
}

/// The surface, with a `T` for each message on it.
#[derive(Debug)]
pub struct Surface<T> {
    nodes: Vec<SurfaceNode<T>>,
    /// The rank of each node whose rank is not its seq, by that seq.
    ranks: FxHashMap<u64, u64>,
}

impl<T> Default for Surface<T> {
    fn default() -> Self {
        Self { nodes: Vec::new(), ranks: FxHashMap::default() }
    }
}

impl<T> Surface<T> {
    pub fn nodes(&self) -> &[SurfaceNode<T>] {
        &self.nodes
    }

    pub fn into_messages(self) -> impl Iterator<Item = T> {
        self.nodes.into_iter().map(|node| node.message)
    }

    /// The seqs of the messages at these positions.
    pub fn seqs(&self, span: Range<usize>) -> Vec<u64> {
        self.nodes[span].iter().map(|node| node.seq).collect()
    }

    pub fn position(&self, seq: u64) -> Option<usize> {
        let rank = self.ranks.get(&seq).copied().unwrap_or(seq);
        self.nodes.binary_search_by_key(&rank, |node| node.rank).ok().filter(|&at| self.nodes[at].seq == seq)
    }

    /// The positions from one seq to another, if both are on the surface in that order.
    pub fn span(&self, start: u64, end: u64) -> Option<Range<usize>> {
        Some(self.position(start)?..self.position(end)? + 1).filter(|span| !span.is_empty())
    }

    /// The shortest span that holds all of these seqs that are on the surface.
    pub fn span_around(&self, seqs: impl IntoIterator<Item = u64>) -> Option<Range<usize>> {
        let spans = seqs.into_iter().filter_map(|seq| self.position(seq)).map(|at| at..at + 1);
        spans.reduce(|all, one| all.start.min(one.start)..all.end.max(one.end))
    }

    /// The positions that a message replaces. If the span that it states is not on the surface, the log does not
    /// open, and the best guess is the span around the messages that it cites.
    pub fn replaced_by(&self, event: &Event<'_>) -> Option<Range<usize>> {
        if !event.is_replacement() {
            return None;
        }
        let [start, end] = event.replaced_ends().map(|end| end.count());
        let stated = start.zip(end).and_then(|(start, end)| self.span(start, end));
        stated.or_else(|| self.span_around(event.ends_of_sources()))
    }

    /// The positions that a `compaction/summary` or `compaction/prune` says the next message replaces.
    pub fn compacted_by(&self, event: &Event<'_>) -> Option<Range<usize>> {
        let [start, end] = event.compacted_ends();
        self.span(start.count()?, end.count()?)
    }

    /// Puts a message in the place of a span, or else at the end. Returns the messages that it replaced.
    pub fn insert(&mut self, seq: u64, message: T, span: Option<Range<usize>>) -> Vec<SurfaceNode<T>> {
        let span = span.unwrap_or(self.nodes.len()..self.nodes.len());
        let after_last = self.nodes.last().map_or(0, |last| last.rank + 1);
        let rank = self.nodes.get(span.start).map_or(seq.max(after_last), |first| first.rank);
        let removed: Vec<_> = self.nodes.splice(span, [SurfaceNode { seq, rank, message }]).collect();
        for node in &removed {
            self.ranks.remove(&node.seq);
        }
        if rank != seq {
            self.ranks.insert(seq, rank);
        }
        removed
    }
}
