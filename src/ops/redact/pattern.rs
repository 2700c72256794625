//! Looks for a pattern in all the text in which [`SecretFinder`](super::finder::SecretFinder) looks for a secret.
//!
//! A secret that nobody has listed is found with `grep --all`, and then given to `redact`. That is only safe if the two
//! see the same text: every string and key, the joined pieces of each reply, and what lies below escapes.
//!
//! A match may be redacted, so it should be the secret and no more. Where two readings of the same bytes both match,
//! only the likelier one is reported.

use std::ops::Range;

use regex::bytes::Regex;
use rustc_hash::FxHashMap;

use super::escapes::{Escaping, RawOffsets};
use super::finder::{Spot, SpotReader, strings};
use super::streams::StreamId;
use crate::rows::json::Scanner;

/// JSON inside strings, and layers of escapes, are each followed this deep.
const DEEPEST: usize = 32;
/// Once this many bytes of pieces wait to be searched, the streams that a row does not add to count as ended.
const MOST_JOINED: usize = 8 << 20;

/// Is called with a line, a text of that line, and the matches in that text. There is at least one.
pub type MatchSink<'f> = &'f mut dyn FnMut(u64, &[u8], &[Range<usize>]);

pub struct PatternFinder<'a> {
    pattern: &'a Regex,
    reader: SpotReader<'static>,
    streams: FxHashMap<StreamId, JoinedPieces>,
    joined_bytes: usize,
}

struct JoinedPieces {
    lines: Range<u64>,
    /// The pieces are joined as they are spelled.
    escaped: Vec<u8>,
}

impl<'a> PatternFinder<'a> {
    pub fn new(pattern: &'a Regex) -> Self {
        Self { pattern, reader: SpotReader::new(None, 0), streams: FxHashMap::default(), joined_bytes: 0 }
    }

    /// Searches a row. Its stream pieces are searched later, when they have been joined with those of other rows.
    pub fn row(&mut self, line: u64, row: &[u8], found: MatchSink) {
        let mut pieces = Vec::new();
        let is_json = self.reader.read(row, &mut |span, spot| {
            if let Spot::Piece { stream, seq } = spot {
                pieces.push((span, stream, seq));
            }
        });
        // In a row that does not parse, a string that directly follows its key is more likely a whole text than a piece.
        let follows_key =
            |start: usize| row[..start].iter().rfind(|byte| !b"\"\\ ".contains(byte)) == Some(&b':');
        pieces.retain(|(span, stream, _)| stream.block.is_some() || !follows_key(span.start));
        for (span, stream, seq) in &pieces {
            // A piece without a seq is in a row that holds a whole stream, so an earlier row was another attempt.
            let is_other_attempt =
                |joined: &JoinedPieces| stream.block.is_some() && seq.is_none() && joined.lines.start != line;
            if self.streams.get(stream).is_some_and(is_other_attempt) {
                self.end_streams(|id, _| id == stream, found);
            }
            let joined = self
                .streams
                .entry(*stream)
                .or_insert(JoinedPieces { lines: line..line, escaped: Vec::new() });
            joined.escaped.extend_from_slice(&row[span.clone()]);
            joined.lines.end = line + 1;
            self.joined_bytes += span.len();
        }
        if self.joined_bytes > MOST_JOINED {
            self.end_streams(
                |_, joined| joined.lines.end <= line || joined.escaped.len() > MOST_JOINED,
                found,
            );
        }

        // Alone, a piece would match as a part of what the joined pieces match.
        let known = pieces.into_iter().filter(|(_, stream, _)| stream.block.is_some());
        let rest = without(row, known.map(|(span, ..)| span).collect());
        if is_json {
            strings(&rest).for_each(|string| _ = self.in_string(line, &rest[string], 0, found));
        } else {
            self.in_text(line, &rest, 0, found);
        }
    }

    /// Searches the pieces that have been joined so far. Call this at the end of each turn.
    pub fn finish_streams(&mut self, found: MatchSink) {
        self.end_streams(|_, _| true, found);
    }

    fn end_streams(&mut self, has_ended: impl Fn(&StreamId, &JoinedPieces) -> bool, found: MatchSink) {
        let mut ended: Vec<_> = self.streams.extract_if(|id, joined| has_ended(id, joined)).collect();
        ended.sort_by_key(|(id, joined)| (joined.lines.start, id.block.map(|block| block.index)));
        for (_, JoinedPieces { lines, escaped }) in ended {
            self.joined_bytes -= escaped.len();
            self.in_string(lines.start, &escaped, 0, found);
        }
    }

    fn in_string(&self, line: u64, escaped: &[u8], depth: usize, found: MatchSink) -> bool {
        self.in_text(line, Escaping::Backslash.undo(escaped).as_deref().unwrap_or(escaped), depth, found)
    }

    /// Searches a text and what is nested in it. Returns whether anything matched.
    fn in_text(&self, line: u64, text: &[u8], depth: usize, found: MatchSink) -> bool {
        let mut matched = MatchedBytes::default();
        let may_be_json = depth < DEEPEST && matches!(text.first(), Some(b'{' | b'['));
        let is_json = may_be_json && Scanner::default().scan(text).is_ok();
        // The strings of nested JSON come first, so that a match does not run on into the quotes and brackets.
        for string in is_json.then(|| strings(text)).into_iter().flatten() {
            if self.in_string(line, &text[string.clone()], depth + 1, found) {
                matched.take(string);
            }
        }
        let (mut layer, mut ways_back) = (std::borrow::Cow::Borrowed(text), Vec::<RawOffsets>::new());
        loop {
            let in_text = |span| ways_back.iter().rev().fold(span, |span, offsets| offsets.raw(span));
            let spans = self.pattern.find_iter(&layer).map(|hit| hit.range()).filter(|span| !span.is_empty());
            let spans: Vec<_> = spans.filter(|span| matched.take(in_text(span.clone()))).collect();
            if !spans.is_empty() {
                found(line, &layer, &spans);
            }
            let escapings = Escaping::ALL.into_iter().filter(|_| !is_json && ways_back.len() < DEEPEST);
            let Some((escaping, below)) =
                { escapings }.find_map(|escaping| Some((escaping, escaping.undo(&layer)?)))
            else {
                return !matched.0.is_empty();
            };
            ways_back.push(escaping.offsets(&layer));
            layer = below.into();
        }
    }
}

/// Says for each byte of a text, up to the last match, whether a reported match covers it.
#[derive(Default)]
struct MatchedBytes(Vec<bool>);

impl MatchedBytes {
    /// Marks the span, unless it overlaps one that is marked. Returns whether it did.
    fn take(&mut self, span: Range<usize>) -> bool {
        self.0.resize(self.0.len().max(span.end), false);
        let Some(bytes) = self.0.get_mut(span).filter(|bytes| !bytes.contains(&true)) else { return false };
        bytes.fill(true);
        true
    }
}

fn without(row: &[u8], mut spans: Vec<Range<usize>>) -> Vec<u8> {
    spans.sort_unstable_by_key(|span| span.start);
    let (mut rest, mut done) = (Vec::with_capacity(row.len()), 0);
    for span in spans {
        rest.extend_from_slice(&row[done.min(span.start)..span.start]);
        done = done.max(span.end);
    }
    rest.extend_from_slice(&row[done..]);
    rest
}
