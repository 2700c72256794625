//! Holds the secrets, and finds the places where a text has one.
//!
//! A text rarely holds a secret just as the user typed it. The search therefore looks for each of its
//! [spellings](super::spellings), whole or as a [fragment](super::fragments), then undoes one layer of
//! [escapes](super::escapes) and looks again, until no layer is left.
//!
//! No type that holds a secret implements `Debug`, so that none can be printed by mistake.

use std::cell::Cell;
use std::io::{self, Read};
use std::ops::Range;

use super::escapes::Escaping;
use super::fragments::FragmentIndex;
use super::numbers;
use super::spellings::SecretSpelling;
use crate::rows::placeholders::PLACEHOLDER;

/// A shorter secret would match all over any log.
const SHORTEST: usize = 4;
/// The most layers of escapes that are undone. Each layer of JSON doubles the backslashes, so no row has more.
const DEEPEST: usize = 32;
/// A run of this many bytes gives away a part of a secret.
pub(super) const TELLING: usize = 8;

struct Secret {
    text: String,
    /// Its line in the user's list, counted from 1.
    line: usize,
    is_found: Cell<bool>,
}

pub struct Secrets {
    secrets: Vec<Secret>,
    spellings: Vec<SecretSpelling>,
    fragments: FragmentIndex,
}

/// A place where a text has a secret.
struct Occurrence {
    span: Range<usize>,
    /// This is false for a fragment.
    is_whole: bool,
}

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
    /// Reads a list with one secret on each line. White space around a secret is no part of it.
    pub fn parse(list: &[u8]) -> Result<Self, BadList> {
        let list = str::from_utf8(list).ok().filter(|list| !list.contains('\0')).ok_or(BadList::NotText)?;
        let (mut secrets, mut spellings) = (Vec::new(), Vec::new());
        for (line, text) in (1..).zip(list.trim_start_matches('\u{FEFF}').lines().map(str::trim)) {
            match text.len() {
                0 => {}
                1..SHORTEST => return Err(BadList::TooShort(line)),
                _ if PLACEHOLDER.contains(text) => return Err(BadList::InPlaceholder(line)),
                _ => {
                    spellings.extend(SecretSpelling::all_of(secrets.len(), text));
                    secrets.push(Secret { text: text.to_owned(), line, is_found: false.into() });
                }
            }
        }
        if secrets.is_empty() {
            return Err(BadList::Empty);
        }
        Ok(Self { secrets, fragments: FragmentIndex::of(&spellings), spellings })
    }

    /// Returns the lines of the list whose secret no search has met.
    pub fn never_found(&self) -> impl Iterator<Item = usize> {
        self.secrets.iter().filter(|secret| !secret.is_found.get()).map(|secret| secret.line)
    }

    /// Returns the text with the placeholder in place of each secret.
    pub fn mask(&self, text: &[u8]) -> Vec<u8> {
        let (mut masked, mut done) = (Vec::new(), 0);
        for span in self.find(text) {
            masked.extend([&text[done..span.start], PLACEHOLDER.as_bytes()].concat());
            done = span.end;
        }
        [&masked, &text[done..]].concat()
    }

    /// Returns the places where any text has a secret or a fragment of one. They are in order and do not overlap.
    pub(super) fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        joined(self.in_all_layers(text, 0))
    }

    /// Does the same for the inside of a JSON string, and gives each place with its replacement. The string stays
    /// valid because no span cuts an escape in two, and so does JSON that is quoted in it.
    pub(super) fn find_in_string(&self, raw: &[u8]) -> Vec<(Range<usize>, &'static [u8])> {
        if raw.len() < SHORTEST {
            return Vec::new();
        }
        let spans =
            joined(self.below(Escaping::Backslash, raw, 0).unwrap_or_else(|| self.in_all_layers(raw, 0)));
        let replaced = |span: Range<usize>| match numbers::in_string(raw, span.clone()) {
            Some(number) => (number, numbers::ZERO),
            None => (span, PLACEHOLDER.as_bytes()),
        };
        spans.into_iter().map(replaced).collect()
    }

    /// Whether a text has all of a secret, and not just a fragment.
    pub(super) fn is_whole_in(&self, text: &[u8]) -> bool {
        self.in_all_layers(text, 0).iter().any(|occurrence| occurrence.is_whole)
    }

    /// Searches `text` as it is, and below each layer of escapes. `depth` layers have been undone already.
    fn in_all_layers(&self, text: &[u8], depth: usize) -> Vec<Occurrence> {
        let mut found = self.in_one_layer(text);
        if depth < DEEPEST {
            let below = Escaping::ALL.into_iter().find_map(|escaping| self.below(escaping, text, depth));
            found.extend(below.into_iter().flatten());
        }
        found
    }

    /// Searches what `raw` stands for, and gives the places in `raw`. Returns `None` if it has no such escapes.
    fn below(&self, escaping: Escaping, raw: &[u8], depth: usize) -> Option<Vec<Occurrence>> {
        let mut found = self.in_all_layers(&escaping.undo(raw)?, depth + 1);
        if !found.is_empty() {
            let offsets = escaping.offsets(raw);
            found.iter_mut().for_each(|occurrence| occurrence.span = offsets.raw(occurrence.span.clone()));
        }
        Some(found)
    }

    fn in_one_layer(&self, text: &[u8]) -> Vec<Occurrence> {
        let mut found: Vec<Occurrence> = Vec::new();
        let mut note = |spelling: &SecretSpelling, span: Range<usize>, is_whole: bool| {
            self.secrets[spelling.secret].is_found.set(true);
            // Joining at once keeps the list short for a secret that overlaps itself.
            match found.last_mut().filter(|last| last.span.contains(&span.start)) {
                Some(last) => {
                    last.span.end = last.span.end.max(span.end);
                    last.is_whole |= is_whole;
                }
                None => found.push(Occurrence { span, is_whole }),
            }
        };
        for spelling in self.spellings.iter().filter(|spelling| spelling.bytes().len() <= text.len()) {
            spelling.find(text).for_each(|span| note(spelling, span, true));
        }
        self.fragments.find(&self.spellings, text, |spelling, span| note(spelling, span, false));
        found
    }

    /// Returns how many bytes a secret may take once it is escaped. The windows of a search must overlap by that.
    pub(super) fn reach(&self) -> usize {
        4096 + 32 * self.secrets.iter().map(|secret| secret.text.len()).max().unwrap_or(0)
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

    /// Returns each secret, with the flag that the caller sets if it finds a part of it.
    pub(super) fn each(&self) -> impl Iterator<Item = (&[u8], &Cell<bool>)> {
        self.secrets.iter().map(|secret| (secret.text.as_bytes(), &secret.is_found))
    }

    /// Does the same for each spelling of each secret.
    pub(super) fn each_spelling(&self) -> impl Iterator<Item = (&[u8], &Cell<bool>)> {
        let unmistakable = self.spellings.iter().filter(|spelling| spelling.is_unmistakable());
        unmistakable.map(|spelling| (spelling.bytes(), &self.secrets[spelling.secret].is_found))
    }
}

fn joined(found: Vec<Occurrence>) -> Vec<Range<usize>> {
    let mut spans: Vec<_> = found.into_iter().map(|occurrence| occurrence.span).collect();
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
