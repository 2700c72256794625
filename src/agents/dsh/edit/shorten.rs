//! Cuts the middle out of JSON strings without decoding them, so that the text that stays keeps its escapes.

use crate::rows::json::escaped_unit;

/// This many bytes are reserved for the note that replaces the middle.
const NOTE_ROOM: usize = 80;

/// Yields two sizes for each character of a JSON string's content: its bytes as written, and its bytes in UTF-8.
fn characters(mut escaped: &[u8]) -> impl Iterator<Item = (usize, usize)> {
    std::iter::from_fn(move || {
        let sizes = match *escaped.first()? {
            b'\\' => match (escaped_unit(escaped, 0), escaped_unit(escaped, 6)) {
                (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => (12, 4),
                (Some(unit), _) => (6, char::from_u32(unit.into()).map_or(3, char::len_utf8)),
                (None, _) => (2, 1),
            },
            _ => {
                let len = 1 + escaped[1..].iter().take(3).take_while(|&&byte| byte & 0xC0 == 0x80).count();
                (len, len)
            }
        };
        escaped = escaped.get(sizes.0..)?;
        Some(sizes)
    })
}

/// Treats several texts as one, and keeps only its head and its tail, so that it has at most `longest` bytes. Returns
/// `None` if it is already short enough. A text that lies wholly in the middle comes back empty.
pub fn shorten(texts: &[&[u8]], longest: usize) -> Option<Vec<Vec<u8>>> {
    if texts.iter().map(|text| text.len()).sum::<usize>() <= longest {
        return None;
    }
    let total: usize = texts.iter().flat_map(|text| characters(text)).map(|(_, size)| size).sum();
    if total <= longest {
        return None;
    }
    let half = longest.saturating_sub(NOTE_ROOM) / 2;
    let mut note = Some(format!("\\n[sessionfs trimmed about {} bytes here]\\n", total - 2 * half));
    let mut position = 0;
    let shorten = |text: &&[u8]| {
        let (mut kept, mut offset) = (Vec::new(), 0);
        for (len, size) in characters(text) {
            if position + size <= half || position >= total - half {
                kept.extend_from_slice(&text[offset..offset + len]);
            } else if let Some(note) = note.take() {
                kept.extend(note.into_bytes());
            }
            (offset, position) = (offset + len, position + size);
        }
        kept
    };
    Some(texts.iter().map(shorten).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_character_is_cut_in_any_spelling_and_once_is_enough() {
        let text = r#"a\n\"🌍\ud83c\udf0d\u00e9好\\u"#.repeat(40);
        for longest in 100..140 {
            let [kept] = &shorten(&[text.as_bytes()], longest).unwrap()[..] else { panic!() };
            let decoded: String = serde_json::from_slice(&[b"\"", &kept[..], b"\""].concat()).unwrap();
            assert!(decoded.len() <= longest && decoded.starts_with("a\n\"🌍") && decoded.ends_with("好\\u"));
            assert_eq!(shorten(&[kept], longest), None);
        }
    }

    #[test]
    fn the_size_is_that_of_all_texts_once_decoded() {
        assert_eq!(shorten(&["\\n".repeat(100).as_bytes()], 100), None);
        let kept = shorten(&[&[b'a'; 60], &[b'b'; 60], &[b'c'; 60]], 100).unwrap();
        assert!(kept[0].starts_with(b"aaaaaaaaaa\\n[") && kept[1].is_empty() && kept[2] == [b'c'; 10]);
    }
}
