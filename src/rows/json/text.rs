//! Decodes the escapes in the text between a JSON string's quotes.

use std::borrow::Cow;

use super::scan::{byte, escaped_unit};

/// A part of a string: either text without escapes, or the UTF-16 code unit of one escape.
enum StringPart<'a> {
    Literal(&'a [u8]),
    Unit(u16),
}

fn pieces(mut raw: &[u8]) -> impl Iterator<Item = StringPart<'_>> {
    std::iter::from_fn(move || {
        let (piece, length) = match (*raw.first()?, byte(raw, 1)) {
            (b'\\', b'u') => (StringPart::Unit(escaped_unit(raw, 0)?), 6),
            (b'\\', b'b') => (StringPart::Unit(8), 2),
            (b'\\', b't') => (StringPart::Unit(9), 2),
            (b'\\', b'n') => (StringPart::Unit(10), 2),
            (b'\\', b'f') => (StringPart::Unit(12), 2),
            (b'\\', b'r') => (StringPart::Unit(13), 2),
            (b'\\', itself) => (StringPart::Unit(itself.into()), 2),
            _ => {
                let length = memchr::memchr(b'\\', raw).unwrap_or(raw.len());
                (StringPart::Literal(&raw[..length]), length)
            }
        };
        raw = raw.get(length..)?;
        Some(piece)
    })
}

/// Decodes a string to UTF-8, except that a lone surrogate takes three bytes as in WTF-8, and invalid bytes are kept.
#[inline]
pub fn unescape(raw: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(b'\\', raw).is_none() {
        Cow::Borrowed(raw)
    } else {
        Cow::Owned(with_escapes_decoded(raw))
    }
}

fn with_escapes_decoded(raw: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(raw.len());
    let mut pieces = pieces(raw).peekable();
    while let Some(piece) = pieces.next() {
        let point = match (piece, pieces.peek()) {
            (StringPart::Literal(bytes), _) => {
                text.extend_from_slice(bytes);
                continue;
            }
            (StringPart::Unit(high @ 0xD800..0xDC00), Some(&StringPart::Unit(low @ 0xDC00..0xE000))) => {
                pieces.next();
                0x10000 + (u32::from(high - 0xD800) << 10) + u32::from(low - 0xDC00)
            }
            (StringPart::Unit(unit), _) => unit.into(),
        };
        match char::from_u32(point) {
            Some(character) => text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
            None => text.extend([0xED, 0x80 | (point >> 6 & 0x3F) as u8, 0x80 | (point & 0x3F) as u8]),
        }
    }
    text
}

/// Returns the offset of each surrogate escape in valid JSON, such as `\uD800`, that lacks its other half.
pub fn lone_surrogates(json: &[u8]) -> impl Iterator<Item = usize> {
    let mut next = 0;
    std::iter::from_fn(move || {
        loop {
            let at = next + memchr::memchr(b'\\', json.get(next..)?)?;
            next = at + 2;
            match (escaped_unit(json, at), escaped_unit(json, at + 6)) {
                (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => next += 6,
                (Some(0xD800..0xE000), _) => return Some(at),
                _ => {}
            }
        }
    })
}

/// Counts a valid string's UTF-16 code units without decoding it. That is its length in JavaScript.
pub fn unit_count(raw: &[u8]) -> usize {
    // Only the first byte of a character counts, and that of a character of four bytes counts twice.
    let of_byte = |&byte: &u8| u8::from(byte & 0xC0 != 0x80) + u8::from(byte >= 0xF0);
    // The count for 64 bytes fits in a `u8`, which lets the compiler use vector instructions.
    let mut count = raw.chunks(64).map(|bytes| usize::from(bytes.iter().map(of_byte).sum::<u8>())).sum();
    // An escape stands for one unit, but each of its bytes was counted above.
    let mut end_of_escape = 0;
    for at in memchr::memchr_iter(b'\\', raw) {
        if at >= end_of_escape {
            let length = if byte(raw, at + 1) == b'u' { 6 } else { 2 };
            (count, end_of_escape) = (count - (length - 1), at + length);
        }
    }
    count
}

/// Decodes a string to UTF-16 code units, which is how JavaScript holds it.
pub fn units(raw: &[u8]) -> Vec<u16> {
    let mut units = Vec::new();
    for piece in pieces(raw) {
        match piece {
            StringPart::Literal(bytes) => units.extend(String::from_utf8_lossy(bytes).encode_utf16()),
            StringPart::Unit(unit) => units.push(unit),
        }
    }
    units
}
