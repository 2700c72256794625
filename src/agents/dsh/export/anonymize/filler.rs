//! Makes the filler that stands for a value.
//!
//! Filler is one made-up word, repeated to about the size of the value. The word comes from a hash of the whole value
//! under a random key that is never stored. So equal values get equal filler within one export, but nobody can test a
//! guess against it, and two values that start or end alike get filler that has nothing in common.

use std::io;

use sha2::{Digest, Sha256};

use crate::rows::json::Scanner;

/// Without vowels, filler spells no word of any log by chance.
const LETTERS: &[u8; 20] = b"bcdfghjklmnpqrstvwxz";
/// Shorter values get this much filler, so that they stay distinct and do not show their length.
const SHORTEST: usize = 12;
const WORD: usize = 16;
/// This is the first half of a surrogate pair, as JSON spells it.
const LONE_SURROGATE: &str = r"\ud83d";

/// The secret of one export.
pub struct FillerKey([u8; 32]);

/// The filler for one string.
#[derive(Clone, Copy)]
pub struct Filler {
    word: [u8; WORD],
    letters: usize,
    wrapping: Wrapping,
    has_lone_surrogate: bool,
}

/// What stands around the letters. Providers refuse arguments that are not JSON, so filler is JSON exactly if they are.
#[derive(Clone, Copy)]
enum Wrapping {
    Nothing,
    JsonObject,
    /// The JSON has an escape that stands for half of a surrogate pair.
    JsonWithLoneSurrogate,
    OtherJson,
}

impl FillerKey {
    pub fn random() -> io::Result<Self> {
        let mut key = [0; 32];
        getrandom::fill(&mut key).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self(key))
    }

    /// `text` is a string without its escapes. Its filler is empty, or blank, exactly if the text is.
    pub fn text(&self, text: &[u8]) -> Filler {
        let is_blank = str::from_utf8(text).is_ok_and(|text| text.trim().is_empty());
        // The estimate of a request's tokens counts the backslashes of escapes too.
        let escapes = text.iter().filter(|&&byte| byte < b' ' || byte == b'"' || byte == b'\\').count();
        Filler {
            word: if is_blank { [b' '; WORD] } else { self.word(text) },
            letters: if text.is_empty() { 0 } else { (text.len() + escapes).max(SHORTEST) },
            wrapping: Wrapping::Nothing,
            has_lone_surrogate: text.windows(2).any(|pair| matches!(pair, [0xED, 0xA0..=0xBF])),
        }
    }

    pub fn arguments(&self, text: &[u8]) -> Filler {
        let wrapping = match Scanner::default().scan(text) {
            Err(_) => Wrapping::Nothing,
            Ok(json) if json.lone_surrogate().is_some() => Wrapping::JsonWithLoneSurrogate,
            Ok(json) if json.root().is_object() => Wrapping::JsonObject,
            Ok(_) => Wrapping::OtherJson,
        };
        Filler { wrapping, ..self.text(text) }
    }

    /// Returns filler that is nothing but letters, for a name or a part of a string.
    pub fn letters(&self, text: &[u8]) -> String {
        Filler { word: self.word(text), has_lone_surrogate: false, ..self.text(text) }.escaped()
    }

    /// DSH refuses `-0` and numbers too large for a double in some places, so those stay what they are.
    pub fn number(&self, number: f64) -> String {
        if number.is_infinite() {
            return "1e999".to_owned();
        } else if number == 0.0 && number.is_sign_negative() {
            return "-0".to_owned();
        }
        let [a, b, c, d, ..] = self.digest(b'n', &number.to_le_bytes());
        (100_000_000 + u32::from_le_bytes([a, b, c, d]) % 900_000_000).to_string()
    }

    /// Returns 64 hexadecimal digits to stand for a hash.
    pub fn hash(&self, hash: &str) -> String {
        self.digest(b'h', hash.as_bytes()).iter().map(|byte| format!("{byte:02x}")).collect()
    }

    pub fn word(&self, text: &[u8]) -> [u8; WORD] {
        let digest = self.digest(b'w', text);
        std::array::from_fn(|at| LETTERS[usize::from(digest[at]) % LETTERS.len()])
    }

    /// The key is hashed in twice, so that one digest cannot be extended into that of a longer value.
    fn digest(&self, purpose: u8, value: &[u8]) -> [u8; 32] {
        let inner = Sha256::new().chain_update(self.0).chain_update([purpose]).chain_update(value).finalize();
        Sha256::new().chain_update(self.0).chain_update(inner).finalize().into()
    }
}

impl Filler {
    /// Returns the filler as it stands between the quotes of a JSON string.
    pub fn escaped(&self) -> String {
        self.escaped_piece(0, 1)
    }

    /// Cuts the filler into `count` pieces, and returns the one at `position`.
    ///
    /// The pieces are of even length. The real pieces of a reply are the model's tokens, and a list of their lengths
    /// is often enough to guess the text.
    pub fn escaped_piece(&self, position: usize, count: usize) -> String {
        let (opening, closing) = match self.wrapping {
            Wrapping::Nothing => ("", ""),
            Wrapping::JsonObject => (r#"{\"x\":\""#, r#"\"}"#),
            Wrapping::JsonWithLoneSurrogate => (r#"{\"x\":\"\\ud83d"#, r#"\"}"#),
            Wrapping::OtherJson => (r#"[\""#, r#"\"]"#),
        };
        let boundary = |position: usize| (self.letters as u64 * position as u64 / count as u64) as usize;
        let mut piece = String::from(if position == 0 { opening } else { "" });
        piece.extend((boundary(position)..boundary(position + 1)).map(|at| char::from(self.word[at % WORD])));
        if position + 1 == count {
            piece.extend([if self.has_lone_surrogate { LONE_SURROGATE } else { "" }, closing]);
        }
        piece
    }
}
