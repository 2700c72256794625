//! One level of backslash escapes, undone in any text, and the way back to the offsets that it had.
//!
//! These are JSON's escapes, and a backslash before punctuation as in Markdown or a regular
//! expression. Any other backslash is text, because JSON may be nested in the middle of prose.

use std::ops::Range;

/// `None` if the text has no escapes.
pub fn unescape(raw: &[u8]) -> Option<Vec<u8>> {
    let mut escapes = escapes(raw).peekable();
    escapes.peek()?;
    let (mut text, mut done) = (Vec::with_capacity(raw.len()), 0);
    for (span, character) in escapes {
        text.extend_from_slice(&raw[done..span.start]);
        text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        done = span.end;
    }
    text.extend_from_slice(&raw[done..]);
    Some(text)
}

/// Where each escape ends: in the unescaped text, and in the raw one. Rows are shorter than 4 GiB.
pub struct Offsets(Vec<(u32, u32)>);

impl Offsets {
    pub fn of(raw: &[u8]) -> Self {
        let mut saved = 0;
        let end = |(span, character): (Range<usize>, char)| {
            saved += span.len() - character.len_utf8();
            ((span.end - saved) as u32, span.end as u32)
        };
        Self(escapes(raw).map(end).collect())
    }

    /// The raw bytes that spell these whole characters of the unescaped text.
    pub fn raw(&self, span: Range<usize>) -> Range<usize> {
        let raw = |offset: usize| {
            let passed = &self.0[..self.0.partition_point(|&(end, _)| end as usize <= offset)];
            offset + passed.last().map_or(0, |(end, raw_end)| (raw_end - end) as usize)
        };
        raw(span.start)..raw(span.end)
    }
}

fn escapes(raw: &[u8]) -> impl Iterator<Item = (Range<usize>, char)> {
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let start = from + memchr::memchr(b'\\', &raw[from..])?;
            from = start + 1;
            if let Some((length, character)) = escape(&raw[start..]) {
                from = start + length;
                return Some((start..from, character));
            }
        }
    })
}

fn escape(raw: &[u8]) -> Option<(usize, char)> {
    let character = match *raw.get(1)? {
        b'b' => '\x08',
        b'f' => '\x0c',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'u' => {
            let units = [Some(unit(raw)?), raw.get(6..).and_then(unit)].into_iter().flatten();
            let character = char::decode_utf16(units).next()?.unwrap_or(char::REPLACEMENT_CHARACTER);
            return Some((6 * character.len_utf16(), character));
        }
        other => other.is_ascii_punctuation().then_some(other.into())?,
    };
    Some((2, character))
}

fn unit(raw: &[u8]) -> Option<u16> {
    let digits = raw.strip_prefix(b"\\u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}
