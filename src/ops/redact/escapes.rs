//! Undoes one layer of escapes in a text, and maps places in the result back to the original.
//!
//! A secret may be hidden by several layers: a URL inside a tool's JSON arguments inside a row. The search peels
//! them off one at a time, and a cut must then be made in the bytes as they are stored.

use std::ops::Range;

use super::spellings::is_base64;

/// A line break counts as wrapping only after this many characters of base64.
const SHORTEST_WRAPPED_LINE: usize = 8;

/// A way to write a text that hides it from a plain search.
#[derive(Clone, Copy)]
pub enum Escaping {
    /// JSON's escapes, and a backslash before punctuation as in Markdown or a regular expression. Any other
    /// backslash is text, because JSON may be nested in the middle of prose.
    Backslash,
    /// A URL's `%2F`, in either case. Any other percent sign is text.
    Percent,
    /// A line break and its indentation in the middle of a long word, as `base64` and `fold` write them.
    LineWrap,
    /// The NUL between any two ASCII characters of UTF-16 that was read as UTF-8, as a tool's output on Windows may be.
    Utf16,
}

/// What one escape stands for.
#[derive(Clone, Copy)]
enum Meaning {
    Character(char),
    Byte(u8),
    Nothing,
}

impl Meaning {
    fn bytes(self, buffer: &mut [u8; 4]) -> &[u8] {
        match self {
            Self::Character(character) => character.encode_utf8(buffer).as_bytes(),
            Self::Byte(byte) => {
                buffer[0] = byte;
                &buffer[..1]
            }
            Self::Nothing => &[],
        }
    }
}

impl Escaping {
    /// The outermost layer comes first.
    pub const ALL: [Self; 4] = [Self::Backslash, Self::Percent, Self::LineWrap, Self::Utf16];

    /// Returns `None` if the text has no escapes of this kind.
    pub fn undo(self, raw: &[u8]) -> Option<Vec<u8>> {
        let mut escapes = self.escapes(raw).peekable();
        escapes.peek()?;
        let (mut text, mut done) = (Vec::with_capacity(raw.len()), 0);
        for (span, meaning) in escapes {
            text.extend_from_slice(&raw[done..span.start]);
            text.extend_from_slice(meaning.bytes(&mut [0; 4]));
            done = span.end;
        }
        text.extend_from_slice(&raw[done..]);
        Some(text)
    }

    /// Returns the way back from the result of [`Self::undo`] to `raw`.
    pub fn offsets(self, raw: &[u8]) -> RawOffsets {
        let mut saved = 0;
        let end = |(span, meaning): (Range<usize>, Meaning)| {
            let length = meaning.bytes(&mut [0; 4]).len();
            saved += span.len() - length;
            EscapeEnd { unescaped: (span.end - saved) as u32, raw: span.end as u32, is_empty: length == 0 }
        };
        RawOffsets(self.escapes(raw).map(end).collect())
    }

    fn escapes(self, raw: &[u8]) -> impl Iterator<Item = (Range<usize>, Meaning)> {
        let mut from = 0;
        std::iter::from_fn(move || {
            loop {
                let rest = &raw[from..];
                let start = from
                    + match self {
                        Self::Backslash => memchr::memchr(b'\\', rest),
                        Self::Percent => memchr::memchr(b'%', rest),
                        Self::LineWrap => memchr::memchr2(b'\r', b'\n', rest),
                        Self::Utf16 => memchr::memchr(0, rest),
                    }?;
                from = start + 1;
                let escape = match self {
                    Self::Backslash => backslash_escape(&raw[start..]),
                    Self::Percent => percent_escape(&raw[start..]),
                    Self::LineWrap => line_wrap(&raw[..start], &raw[start..]),
                    Self::Utf16 => utf16_padding(&raw[..start], &raw[from..]),
                };
                if let Some((length, meaning)) = escape {
                    from = start + length;
                    return Some((start..from, meaning));
                }
            }
        })
    }
}

/// Maps places in an unescaped text to the raw text.
pub struct RawOffsets(Vec<EscapeEnd>);

/// Where an escape ends in each of the two texts. Rows are shorter than 4 GiB.
struct EscapeEnd {
    unescaped: u32,
    raw: u32,
    /// The escape stands for nothing, so a span that only touches it does not include it.
    is_empty: bool,
}

impl RawOffsets {
    /// Returns the raw bytes that spell these whole characters of the unescaped text.
    pub fn raw(&self, span: Range<usize>) -> Range<usize> {
        let raw = |offset: usize, passes_empty: bool| {
            let is_passed =
                |end: &EscapeEnd| (end.unescaped as usize, end.is_empty) <= (offset, passes_empty);
            let passed = &self.0[..self.0.partition_point(is_passed)];
            offset + passed.last().map_or(0, |end| (end.raw - end.unescaped) as usize)
        };
        raw(span.start, true)..raw(span.end, false)
    }
}

fn backslash_escape(raw: &[u8]) -> Option<(usize, Meaning)> {
    let character = match *raw.get(1)? {
        b'b' => '\x08',
        b'f' => '\x0c',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'u' => {
            let units = [Some(utf16_unit(raw)?), raw.get(6..).and_then(utf16_unit)].into_iter().flatten();
            let character = char::decode_utf16(units).next()?.unwrap_or(char::REPLACEMENT_CHARACTER);
            return Some((6 * character.len_utf16(), Meaning::Character(character)));
        }
        other => other.is_ascii_punctuation().then_some(other.into())?,
    };
    Some((2, Meaning::Character(character)))
}

fn percent_escape(raw: &[u8]) -> Option<(usize, Meaning)> {
    Some((3, Meaning::Byte(hexadecimal(raw.get(1..3)?)? as u8)))
}

fn line_wrap(before: &[u8], raw: &[u8]) -> Option<(usize, Meaning)> {
    let line_end = before.last_chunk::<SHORTEST_WRAPPED_LINE>()?;
    let next_line = raw.strip_prefix(b"\r\n").or(raw.strip_prefix(b"\n"))?;
    let indentation = next_line.iter().position(|byte| !b" \t".contains(byte))?;
    let is_inside_word = line_end.iter().all(|&byte| is_base64(byte)) && is_base64(next_line[indentation]);
    is_inside_word.then_some((raw.len() - next_line.len() + indentation, Meaning::Nothing))
}

/// A NUL also parts the names of a list, so it counts only if another one stands a single character away.
fn utf16_padding(before: &[u8], after: &[u8]) -> Option<(usize, Meaning)> {
    let is_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let ((previous, before), (next, after)) = (before.split_last()?, after.split_first()?);
    let is_repeated = before.last() == Some(&0) || after.first() == Some(&0);
    (is_text(previous) && is_text(next) && is_repeated).then_some((1, Meaning::Nothing))
}

fn utf16_unit(raw: &[u8]) -> Option<u16> {
    hexadecimal(raw.strip_prefix(b"\\u")?.get(..4)?)
}

fn hexadecimal(digits: &[u8]) -> Option<u16> {
    digits.iter().try_fold(0, |number, &digit| Some(number << 4 | char::from(digit).to_digit(16)? as u16))
}
