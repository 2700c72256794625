//! The surface: the list of messages that the model sees. A row is appended to it, or replaces a span of it.
//!
//! This is only the list. The rules judge the rows that change it, and the timeline reads it.

use std::ops::Range;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug)]
pub struct Node<T> {
    pub seq: u64,
    /// Ascends along the surface, which seqs do not once rows are replaced.
    rank: u64,
    pub message: T,
}

#[derive(Debug)]
pub struct Surface<T> {
    nodes: Vec<Node<T>>,
    /// The ranks that differ from their seq.
    ranks: FxHashMap<u64, u64>,
}

impl<T> Default for Surface<T> {
    fn default() -> Self {
        Self { nodes: Vec::new(), ranks: FxHashMap::default() }
    }
}

/// The keys of a replacement's first and last seq.
pub fn end_keys(format: u32) -> [&'static str; 2] {
    if format < 3 { ["start", "end"] } else { ["startSeq", "endSeq"] }
}

impl<T> Surface<T> {
    pub fn nodes(&self) -> &[Node<T>] {
        &self.nodes
    }

    pub fn position(&self, seq: u64) -> Option<usize> {
        let rank = self.ranks.get(&seq).copied().unwrap_or(seq);
        self.nodes.binary_search_by_key(&rank, |node| node.rank).ok().filter(|&at| self.nodes[at].seq == seq)
    }

    /// The positions from one seq to another, if both are on the surface in that order.
    pub fn span(&self, start: u64, end: u64) -> Option<Range<usize>> {
        Some(self.position(start)?..self.position(end)? + 1).filter(|span| !span.is_empty())
    }

    /// The least span that holds all of these seqs that are on the surface.
    pub fn span_around(&self, seqs: impl IntoIterator<Item = u64>) -> Option<Range<usize>> {
        let spans = seqs.into_iter().filter_map(|seq| self.position(seq)).map(|at| at..at + 1);
        spans.reduce(|all, one| all.start.min(one.start)..all.end.max(one.end))
    }

    /// Puts a message in place of a span, or else at the end. Returns what it replaced.
    pub fn insert(&mut self, seq: u64, message: T, span: Option<Range<usize>>) -> Vec<Node<T>> {
        let span = span.unwrap_or(self.nodes.len()..self.nodes.len());
        let after_last = self.nodes.last().map_or(0, |last| last.rank + 1);
        let rank = self.nodes.get(span.start).map_or(seq.max(after_last), |first| first.rank);
        let removed: Vec<_> = self.nodes.splice(span, [Node { seq, rank, message }]).collect();
        for node in &removed {
            self.ranks.remove(&node.seq);
        }
        if rank != seq {
            self.ranks.insert(seq, rank);
        }
        removed
    }
}
