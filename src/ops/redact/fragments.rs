//! Finds what a cut has left of a secret: its start, its end, or a part of its middle.
//!
//! `trim`, the agents and tools such as `head` shorten texts without regard to words, and 45 characters of a key
//! of 47 are as good as the key. But a redaction cannot be undone, and innocent text shares bytes with secrets too:
//! all keys of one provider start alike, and a passphrase is made of words. So the shorter a fragment is, the more
//! evidence of a cut it needs:
//!
//! | The fragment has | It counts if, on each side where the secret goes on, the text |
//! |---|---|
//! | 8 characters | has a mark of a cut: an ellipsis, or a note such as `[… truncated]` |
//! | 16 characters, or 10 and three quarters of the secret | ends, or does not go on with a letter or digit |
//! | 32 characters and half of the secret | is anything |
//!
//! Every four consecutive bytes of every spelling are indexed. The search looks up the text only at every fifth
//! offset, which no run of eight bytes can slip through, and extends each hit in both directions.

use std::ops::Range;

use memchr::memmem;
use rustc_hash::FxHashMap;

use super::secrets::TELLING;
use super::spellings::SecretSpelling;

const SEED: usize = 4;
const STRIDE: usize = TELLING - SEED + 1;

const LONG: usize = 16;
const LONG_IN_SHORT_SECRET: usize = 10;
const VERY_LONG: usize = 32;

const ELLIPSES: [&str; 2] = ["…", "..."];
/// The words of the notes that stand for removed text, and how far from the cut they may stand.
const NOTE_WORDS: [&str; 4] = ["trimmed", "truncated", "omitted", "pruned"];
const NOTE_LENGTH: usize = 64;

/// Holds, for each seed, the spellings that contain it and its offsets in them.
pub struct FragmentIndex(FxHashMap<[u8; SEED], Vec<(usize, usize)>>);

/// What stands beside one end of a fragment, from the weakest evidence of a cut to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Beside {
    /// The word goes on differently, as another key with the same prefix does.
    OtherWord,
    WordBoundary,
    CutMark,
    /// The secret itself ends here, so this side needs no cut.
    EndOfSecret,
}

impl FragmentIndex {
    pub fn of(spellings: &[SecretSpelling]) -> Self {
        let mut seeds = FxHashMap::<_, Vec<_>>::default();
        for (which, spelling) in spellings.iter().enumerate().filter(|(_, it)| it.bytes().len() > TELLING) {
            for offset in 0..spelling.bytes().len() {
                if let Some(seed) = spelling.bytes()[offset..].first_chunk() {
                    seeds.entry(*seed).or_default().push((which, offset));
                }
            }
        }
        Self(seeds)
    }

    /// Calls `found` for each fragment in `text`. `spellings` must be those that were indexed.
    pub fn find(
        &self,
        spellings: &[SecretSpelling],
        text: &[u8],
        mut found: impl FnMut(&SecretSpelling, Range<usize>),
    ) {
        if text.len() < TELLING {
            return;
        }
        for at in (0..text.len()).step_by(STRIDE) {
            let Some(hits) = text[at..].first_chunk().and_then(|seed| self.0.get(seed)) else { continue };
            for &(which, offset) in hits {
                let (spelling, bytes) = (&spellings[which], spellings[which].bytes());
                let backwards = text[..at].iter().rev().zip(bytes[..offset].iter().rev());
                let before = backwards.take(STRIDE).take_while(|(a, b)| a == b).count();
                // A run that reaches back to the previous lookup was handled there.
                if before == STRIDE {
                    continue;
                }
                let after = text[at..].iter().zip(&bytes[offset..]).take_while(|(a, b)| a == b).count();
                if (TELLING..bytes.len()).contains(&(before + after))
                    && let Some(span) =
                        as_fragment(spelling, offset - before..offset + after, text, at - before)
                {
                    found(spelling, span);
                }
            }
        }
    }
}

/// Judges the bytes `part` of a spelling, which `text` has from `start` on. Returns what to remove of the text.
fn as_fragment(
    spelling: &SecretSpelling,
    part: Range<usize>,
    text: &[u8],
    start: usize,
) -> Option<Range<usize>> {
    let whole = str::from_utf8(spelling.bytes()).ok()?;
    let first = (part.start..part.end).find(|&at| whole.is_char_boundary(at))?;
    let end = (first..=part.end).rfind(|&at| whole.is_char_boundary(at))?;
    let (fragment, start) = (&whole[first..end], start + first - part.start);
    let (before, after) = (&text[..start], &text[start + fragment.len()..]);

    let left = if first == 0 { Beside::EndOfSecret } else { before_fragment(spelling, before) };
    let right =
        if end == whole.len() { Beside::EndOfSecret } else { after_fragment(spelling, fragment, after) };
    let length = whole.chars().count();
    let needed = match left.min(right) {
        Beside::OtherWord => VERY_LONG.max(length / 2),
        Beside::WordBoundary => (length * 3 / 4).clamp(LONG_IN_SHORT_SECRET, LONG),
        Beside::CutMark | Beside::EndOfSecret => TELLING,
    };
    // A quote or a backslash at the edge may belong to JSON that is nested in the text, which must stay valid.
    let is_json_syntax = |character| character == '"' || character == '\\';
    let is_escaped = before.ends_with(b"\\");
    let rest = if is_escaped { fragment.strip_prefix(|_| true)? } else { fragment };
    let rest = rest.trim_start_matches(is_json_syntax);
    let (start, kept) = (start + fragment.len() - rest.len(), rest.trim_end_matches(is_json_syntax));
    (fragment.chars().count() >= needed && !kept.is_empty()).then_some(start..start + kept.len())
}

fn before_fragment(spelling: &SecretSpelling, before: &[u8]) -> Beside {
    let near = &before[before.len().saturating_sub(NOTE_LENGTH)..];
    if near.last().is_some_and(|&byte| spelling.is_word_byte(byte)) {
        Beside::OtherWord
    } else if ELLIPSES.iter().any(|mark| near.ends_with(mark.as_bytes()))
        || near.trim_ascii_end().last().is_some_and(|byte| b"])>.".contains(byte)) && has_note_word(near)
    {
        Beside::CutMark
    } else {
        Beside::WordBoundary
    }
}

fn after_fragment(spelling: &SecretSpelling, fragment: &str, after: &[u8]) -> Beside {
    let near = &after[..after.len().min(NOTE_LENGTH)];
    // Manuals write the prefix of a kind of key with an ellipsis, as in `sk-proj-...`.
    let is_public_prefix = fragment.ends_with(['-', '_']);
    if near.first().is_some_and(|&byte| spelling.is_word_byte(byte)) {
        Beside::OtherWord
    } else if ELLIPSES.iter().any(|mark| near.starts_with(mark.as_bytes())) && !is_public_prefix
        || near.trim_ascii_start().first().is_some_and(|byte| b"[(<.".contains(byte)) && has_note_word(near)
    {
        Beside::CutMark
    } else {
        Beside::WordBoundary
    }
}

fn has_note_word(text: &[u8]) -> bool {
    let text = text.to_ascii_lowercase();
    NOTE_WORDS.iter().any(|word| memmem::find(&text, word.as_bytes()).is_some())
}
