//! The harness makes a title by cutting the first prompt short, perhaps in the middle of a secret.
//!
//! That a title ends like the start of a secret proves little: "…harvest for" and "forty". So it must
//! be the start of a prompt that goes on with the secret, or else the part must be long.

use std::ops::Range;

use super::escapes::Escaping;
use super::secrets::{Secrets, TELLING};

/// The harness cuts at 40 bytes, less what is left of a character.
const CUT_SHORT: Range<usize> = 37..41;
/// In a title of that length, this much of a secret is no chance.
const TELLING_WHEN_CUT: usize = 4;
const OPENING_BYTES: usize = 256;
const OPENINGS: usize = 256;

/// Remembers the starts of the prompts that hold a secret, with white space as a title has it.
#[derive(Default)]
pub struct TitleCuts(Vec<Vec<u8>>);

impl TitleCuts {
    pub fn note_prompt(&mut self, secrets: &Secrets, prompt: &[u8]) {
        if self.0.len() < OPENINGS && !secrets.find(prompt).is_empty() {
            self.0.push(one_line(prompt).take(OPENING_BYTES).collect());
        }
    }

    /// Returns the span at the end of a title that is the start of a secret. `raw` is the inside of the title's string.
    pub fn find(&self, secrets: &Secrets, raw: &[u8]) -> Option<Range<usize>> {
        let title = Escaping::Backslash.undo(raw).unwrap_or_else(|| raw.to_vec());
        let title = title.strip_suffix("…".as_bytes()).or(title.strip_suffix(b"...")).unwrap_or(&title);
        let telling = if CUT_SHORT.contains(&title.len()) { TELLING_WHEN_CUT } else { TELLING };
        let held = secrets.each().filter_map(|(secret, is_found)| {
            let secret: Vec<u8> = one_line(secret).collect();
            let goes_on = |held: usize| {
                let whole = title.iter().chain(&secret[held..]).take(OPENING_BYTES);
                self.0
                    .iter()
                    .any(|opening| whole.clone().eq(opening.iter().take(title.len() + secret.len() - held)))
            };
            let mut lengths = (1..=secret.len().min(title.len())).rev();
            let held = lengths
                .find(|&held| title.ends_with(&secret[..held]) && (held >= telling || goes_on(held)))?;
            is_found.set(true);
            Some(held)
        });
        Some(Escaping::Backslash.offsets(raw).raw(title.len() - held.max()?..title.len()))
    }
}

pub fn one_line(text: &[u8]) -> impl Iterator<Item = u8> {
    let words = text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    words.flat_map(|word| b" ".iter().chain(word)).skip(1).copied()
}
