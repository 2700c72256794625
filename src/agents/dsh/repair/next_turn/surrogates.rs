//! Replaces lone halves of UTF-16 surrogate pairs, which JSON can spell as escapes but UTF-8 cannot hold.

/// Returns the JSON text with `\ufffd` for each surrogate escape that lacks its other half. All other bytes stay.
pub fn well_formed(json: &[u8]) -> Vec<u8> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut text, mut at) = (json.to_vec(), 0);
    while let Some(offset) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += offset;
        match (unit(at), unit(at + 6)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => at += 6,
            (Some(0xD800..0xE000), _) => text[at + 2..at + 6].copy_from_slice(b"fffd"),
            _ => {}
        }
        at += 2;
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_escapes_without_their_other_half_change() {
        let repaired = super::well_formed(br#""\ud83c\udf50 \uD83C\ud83c\udf50 \\ud83c \udf50\n""#);
        assert_eq!(repaired, br#""\ud83c\udf50 \ufffd\ud83c\udf50 \\ud83c \ufffd\n""#);
    }
}
