//! The secrets, and where a text spells them. Nothing here can be printed: no type has `Debug`.

use std::cell::Cell;
use std::io::{self, Read};
use std::ops::Range;

use memchr::memmem::Finder;

use super::escapes::{Offsets, unescape};

/// Needs no escape at any depth of JSON.
pub const PLACEHOLDER: &str = "[REDACTED]";
/// Anything shorter is all over any log.
const SHORTEST: usize = 4;
/// Each level doubles the backslashes, so no row is long enough for more.
const DEEPEST: usize = 32;
/// A run of this many bytes gives away a part of a secret.
pub(super) const TELLING: usize = 8;

struct Secret {
    finder: Finder<'static>,
    /// In the list, from 1.
    line: usize,
    is_found: Cell<bool>,
}

pub struct Secrets(Vec<Secret>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadList {
    #[error("it lists no secret; put one on each line")]
    Empty,
    #[error("it is not UTF-8 text; save it as UTF-8, with one secret on each line")]
    NotText,
    #[error("line {0} is shorter than {SHORTEST} bytes and would match all over the logs; remove it")]
    TooShort(usize),
    #[error("line {0} is a part of the text that replaces secrets; remove it")]
    InPlaceholder(usize),
}

impl Secrets {
    /// One secret a line. White space around it is no part of it.
    pub fn parse(list: &[u8]) -> Result<Self, BadList> {
        let list = str::from_utf8(list).ok().filter(|list| !list.contains('\0')).ok_or(BadList::NotText)?;
        let mut secrets = Vec::new();
        for (line, text) in (1..).zip(list.trim_start_matches('\u{FEFF}').lines().map(str::trim)) {
            match text.len() {
                0 => {}
                1..SHORTEST => return Err(BadList::TooShort(line)),
                _ if PLACEHOLDER.contains(text) => return Err(BadList::InPlaceholder(line)),
                _ => secrets.push(Secret {
                    finder: Finder::new(text).into_owned(),
                    line,
                    is_found: false.into(),
                }),
            }
        }
        if secrets.is_empty() { Err(BadList::Empty) } else { Ok(Self(secrets)) }
    }

    /// The lines of the list whose secret no search has met.
    pub fn never_found(&self) -> impl Iterator<Item = usize> {
        self.0.iter().filter(|secret| !secret.is_found.get()).map(|secret| secret.line)
    }

    /// The text with the placeholder for each secret.
    pub fn mask(&self, text: &[u8]) -> Vec<u8> {
        let (mut masked, mut done) = (Vec::new(), 0);
        for span in self.find(text) {
            masked.extend([&text[done..span.start], PLACEHOLDER.as_bytes()].concat());
            done = span.end;
        }
        [&masked, &text[done..]].concat()
    }

    /// Where any text spells a secret, under any number of escapes. In order, and overlaps are joined.
    pub(super) fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        self.find_below(text, 0)
    }

    /// The same for the inside of a JSON string, which stays one: no span cuts an escape in two.
    pub(super) fn find_in_string(&self, raw: &[u8]) -> Vec<Range<usize>> {
        if raw.len() < SHORTEST {
            return Vec::new();
        }
        self.find_unescaped(raw, 0).unwrap_or_else(|| self.find_literal(raw))
    }

    fn find_below(&self, text: &[u8], depth: usize) -> Vec<Range<usize>> {
        let mut spans = self.find_literal(text);
        spans.extend(self.find_unescaped(text, depth).into_iter().flatten());
        joined(spans)
    }

    fn find_unescaped(&self, raw: &[u8], depth: usize) -> Option<Vec<Range<usize>>> {
        let spans = self.find_below(&unescape(raw).filter(|_| depth < DEEPEST)?, depth + 1);
        if spans.is_empty() {
            return Some(spans);
        }
        let offsets = Offsets::of(raw);
        Some(spans.into_iter().map(|span| offsets.raw(span)).collect())
    }

    fn find_literal(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut spans: Vec<Range<usize>> = Vec::new();
        for Secret { finder, is_found, .. } in &self.0 {
            let mut from = 0;
            // A byte at a time, because a secret may overlap itself.
            while let Some(start) = finder.find(&text[from..]).map(|found| from + found) {
                is_found.set(true);
                let end = start + finder.needle().len();
                match spans.last_mut().filter(|last| last.contains(&start)) {
                    Some(last) => last.end = last.end.max(end),
                    None => spans.push(start..end),
                }
                from = start + 1;
            }
        }
        joined(spans)
    }

    /// How many bytes a spelling of a secret may take: what windows of a search must overlap by.
    pub(super) fn reach(&self) -> usize {
        4096 + 32 * self.0.iter().map(|secret| secret.finder.needle().len()).max().unwrap_or(0)
    }

    /// Whether a stream of any length holds a secret.
    pub(super) fn occur_in(&self, mut stream: impl Read) -> io::Result<bool> {
        let (mut window, mut is_found) = (Vec::new(), false);
        while stream.by_ref().take(1 << 20).read_to_end(&mut window)? > 0 {
            is_found |= !self.find(&window).is_empty();
            window.drain(..window.len().saturating_sub(self.reach()));
        }
        Ok(is_found)
    }

    /// Each secret, with the flag to set where a part of it is found.
    pub(super) fn each(&self) -> impl Iterator<Item = (&[u8], &Cell<bool>)> {
        self.0.iter().map(|secret| (secret.finder.needle(), &secret.is_found))
    }
}

fn joined(mut spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    spans.sort_unstable_by_key(|span| span.start);
    spans.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    spans
}
