//! The characters that the text between a string's quotes stands for.

use std::borrow::Cow;

use super::scan::{byte, escaped_unit};

enum Piece<'a> {
    Literal(&'a [u8]),
    Unit(u16),
}

fn pieces(mut raw: &[u8]) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let (piece, length) = match (*raw.first()?, byte(raw, 1)) {
            (b'\\', b'u') => (Piece::Unit(escaped_unit(raw, 0)?), 6),
            (b'\\', b'b') => (Piece::Unit(8), 2),
            (b'\\', b't') => (Piece::Unit(9), 2),
            (b'\\', b'n') => (Piece::Unit(10), 2),
            (b'\\', b'f') => (Piece::Unit(12), 2),
            (b'\\', b'r') => (Piece::Unit(13), 2),
            (b'\\', itself) => (Piece::Unit(itself.into()), 2),
            _ => {
                let length = memchr::memchr(b'\\', raw).unwrap_or(raw.len());
                (Piece::Literal(&raw[..length]), length)
            }
        };
        raw = raw.get(length..)?;
        Some(piece)
    })
}

/// UTF-8, except that a lone surrogate keeps its three bytes (WTF-8) and invalid bytes stay.
pub fn unescape(raw: &[u8]) -> Cow<'_, [u8]> {
    if !raw.contains(&b'\\') {
        return Cow::Borrowed(raw);
    }
    let mut text = Vec::with_capacity(raw.len());
    let mut pieces = pieces(raw).peekable();
    while let Some(piece) = pieces.next() {
        let point = match (piece, pieces.peek()) {
            (Piece::Literal(bytes), _) => {
                text.extend_from_slice(bytes);
                continue;
            }
            (Piece::Unit(high @ 0xD800..0xDC00), Some(&Piece::Unit(low @ 0xDC00..0xE000))) => {
                pieces.next();
                0x10000 + (u32::from(high - 0xD800) << 10) + u32::from(low - 0xDC00)
            }
            (Piece::Unit(unit), _) => unit.into(),
        };
        match char::from_u32(point) {
            Some(character) => text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
            None => text.extend([0xED, 0x80 | (point >> 6 & 0x3F) as u8, 0x80 | (point & 0x3F) as u8]),
        }
    }
    Cow::Owned(text)
}

/// The string as JavaScript holds it.
pub fn units(raw: &[u8]) -> Vec<u16> {
    let mut units = Vec::new();
    for piece in pieces(raw) {
        match piece {
            Piece::Literal(bytes) => units.extend(String::from_utf8_lossy(bytes).encode_utf16()),
            Piece::Unit(unit) => units.push(unit),
        }
    }
    units
}
