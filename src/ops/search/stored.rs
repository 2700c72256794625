//! Adds the matches that lie outside the timeline, for `grep --all`.
//!
//! A log stores most texts several times, so most matches in its strings repeat a match in a message. They wait until
//! their turn ends, and are then dropped if a message of that turn, or an earlier string, has shown the same text.

use std::ops::Range;

use regex::bytes::Regex;
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::Hit;
use crate::agents::timeline::Turn;
use crate::ops::redact::PatternFinder;
use crate::rows::lines::Line;

/// If a turn has more than this, matches may be reported twice, which bounds the memory.
const MOST_WAITING_BYTES: usize = 16 << 20;
const MOST_SHOWN: usize = 1 << 20;

pub struct StoredMatches<'a> {
    finder: PatternFinder<'a>,
    waiting: WaitingTexts,
    /// These are the hashes of the matches that have been shown in this turn.
    shown: FxHashSet<u64>,
    turn: u64,
}

#[derive(Default)]
struct WaitingTexts {
    texts: Vec<MatchingText>,
    bytes: usize,
}

struct MatchingText {
    line: u64,
    text: Vec<u8>,
    spans: Vec<Range<usize>>,
}

impl WaitingTexts {
    fn add(&mut self, line: u64, text: &[u8], spans: &[Range<usize>]) {
        self.bytes += size_of::<MatchingText>() + text.len() + size_of_val(spans);
        self.texts.push(MatchingText { line, text: text.to_vec(), spans: spans.to_vec() });
    }
}

impl<'a> StoredMatches<'a> {
    pub fn new(pattern: &'a Regex) -> Self {
        let finder = PatternFinder::new(pattern);
        Self { finder, waiting: WaitingTexts::default(), shown: FxHashSet::default(), turn: 0 }
    }

    /// Searches the next line. Returns hits only if too many are waiting.
    pub fn line(&mut self, line: &Line) -> Vec<Hit> {
        if line.damage.is_none() {
            self.finder
                .row(line.number, line.bytes, &mut |line, text, spans| self.waiting.add(line, text, spans));
        }
        if self.shown.len() > MOST_SHOWN {
            self.shown.clear();
        }
        if self.waiting.bytes > MOST_WAITING_BYTES { self.release(u64::MAX) } else { Vec::new() }
    }

    /// Notes the matches of a message.
    pub fn note_shown(&mut self, hit: &Hit) {
        self.shown.extend(hit.matches.iter().map(|text| xxh3_64(text.as_bytes())));
    }

    /// Returns the hits of a turn that has ended.
    pub fn end_turn(&mut self, turn: &Turn) -> Vec<Hit> {
        self.finder.finish_streams(&mut |line, text, spans| self.waiting.add(line, text, spans));
        self.turn = turn.number;
        let hits = self.release(turn.lines.end);
        self.turn += 1;
        self.shown.clear();
        hits
    }

    /// Makes hits of the texts before the line `end`. The rows that queue a prompt are read before its turn is known.
    fn release(&mut self, end: u64) -> Vec<Hit> {
        let (mut texts, mut hits) = (std::mem::take(&mut self.waiting).texts, Vec::new());
        texts.sort_by_key(|text| text.line);
        for MatchingText { line, text, mut spans } in texts {
            if line >= end {
                self.waiting.add(line, &text, &spans);
                continue;
            }
            spans.retain(|span| self.shown.insert(xxh3_64(&text[span.clone()])));
            hits.extend(Hit::new(self.turn, line, None, &text, spans));
        }
        hits
    }
}
