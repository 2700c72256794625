//! The byte strings that stand for a secret once a text's escapes are undone.
//!
//! Base64 cannot be undone like an escape, because nothing marks where it starts. So the secret is encoded instead.
//! Base64 turns each three bytes into four characters, and the secret may start at any of the three, as it does
//! after `user:` in an `Authorization: Basic` header. That gives three spellings in each of the two alphabets.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use memchr::memmem;

/// Fewer characters of base64 than this occur by chance in images and encrypted reasoning.
const UNMISTAKABLE_BASE64: usize = 7;

pub struct SecretSpelling {
    /// The position of the secret among the secrets.
    pub secret: usize,
    finder: memmem::Finder<'static>,
    base64: Option<SharedCharacters>,
}

/// Says at which ends of a base64 spelling one more character mixes bits of the secret with its neighbour's.
#[derive(Clone, Copy)]
struct SharedCharacters {
    before: bool,
    after: bool,
}

/// Whether a byte is a digit of the standard or the URL-safe alphabet.
pub fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'-' | b'_')
}

impl SecretSpelling {
    /// Returns every spelling of `text`, which is the secret at position `secret`.
    pub fn all_of(secret: usize, text: &str) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        let mut add = |bytes: &[u8], base64| {
            if all.iter().all(|known| known.bytes() != bytes) {
                all.push(Self { secret, finder: memmem::Finder::new(bytes).into_owned(), base64 });
            }
        };
        add(text.as_bytes(), None);
        // A web form writes a space as a plus sign.
        add(text.replace(' ', "+").as_bytes(), None);
        for bytes_before in 0..3 {
            let shifted = [&[0; 2][..bytes_before], text.as_bytes()].concat();
            let (first_bit, end_bit) = (8 * bytes_before, 8 * shifted.len());
            let shared = SharedCharacters { before: first_bit % 6 != 0, after: end_bit % 6 != 0 };
            for alphabet in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
                add(&alphabet.encode(&shifted).as_bytes()[first_bit.div_ceil(6)..end_bit / 6], Some(shared));
            }
        }
        all
    }

    pub fn bytes(&self) -> &[u8] {
        self.finder.needle()
    }

    /// Whether a match counts whatever stands around it.
    pub fn is_unmistakable(&self) -> bool {
        self.base64.is_none() || self.bytes().len() >= UNMISTAKABLE_BASE64
    }

    /// Whether `byte` would be read as one more character of a word in this spelling.
    pub fn is_word_byte(&self, byte: u8) -> bool {
        if self.base64.is_some() { is_base64(byte) } else { byte.is_ascii_alphanumeric() }
    }

    /// Returns each place where `text` holds the whole spelling. Places may overlap, as a secret may overlap itself.
    pub fn find<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        let next = |from: usize| self.finder.find(&text[from..]).map(|found| from + found);
        let starts = std::iter::successors(next(0), move |start| next(start + 1));
        starts.filter_map(|start| {
            let span = start..start + self.bytes().len();
            let Some(shared) = self.base64 else { return Some(span) };
            (self.is_unmistakable() || is_in_encoded_text(text, &span)).then(|| shared.widen(text, span))
        })
    }
}

impl SharedCharacters {
    /// Adds the shared characters and the padding to `span`, where the text has them.
    fn widen(self, text: &[u8], Range { mut start, mut end }: Range<usize>) -> Range<usize> {
        let is_digit = |byte: Option<&u8>| byte.is_some_and(|&byte| is_base64(byte));
        let is_escaped = start >= 2 && text[start - 2] == b'\\';
        start -= usize::from(self.before && is_digit(text[..start].last()) && !is_escaped);
        if self.after && is_digit(text.get(end)) {
            end += 1 + text[end + 1..].iter().take(2).take_while(|&&byte| byte == b'=').count();
        }
        start..end
    }
}

/// Whether the word around `span` is the base64 of text, as credentials are and random bytes are not.
fn is_in_encoded_text(text: &[u8], span: &Range<usize>) -> bool {
    const LONGEST_WORD: usize = 4096;
    let before =
        text[..span.start].iter().rev().take(LONGEST_WORD).take_while(|&&byte| is_base64(byte)).count();
    let after = text[span.end..].iter().take(LONGEST_WORD).take_while(|&&byte| is_base64(byte)).count();
    let word = &text[span.start - before..span.end + after];
    let decoded = STANDARD_NO_PAD.decode(word).or_else(|_| URL_SAFE_NO_PAD.decode(word));
    decoded.is_ok_and(|bytes| str::from_utf8(&bytes).is_ok())
}
