//! Makes text from a log safe to put in a message or a sed script.

use std::ops::Range;

use super::json::Value;
use crate::printable::Printable;

const QUOTED_BYTES: usize = 60;
const LONGEST_SED_PATTERN: usize = 160;

/// Returns this part of the text, widened to whole characters and made printable, with `…` wherever text was cut off.
pub fn excerpt(text: &[u8], part: Range<usize>) -> String {
    let continues = |at: &usize| text.get(*at).is_some_and(|byte| byte & 0xC0 == 0x80);
    let (start, end) = (part.start.min(text.len()), part.end.min(text.len()));
    let start = start - (1..=start).rev().take(3).take_while(continues).count();
    let end = end + (end..).take(3).take_while(continues).count();
    let cut = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{}{}", cut(start > 0), Printable(&text[start..end]), cut(end < text.len()))
}

/// Returns the start of the text, short enough for a message.
pub fn quote(text: &[u8]) -> String {
    excerpt(text, 0..QUOTED_BYTES)
}

/// Escapes text as a basic regular expression between slashes. Returns `None` unless the text is short, printable
/// ASCII.
pub fn sed_pattern(text: &[u8]) -> Option<String> {
    sed_escape(text, br"\/.*[]^$").filter(|_| text.len() <= LONGEST_SED_PATTERN)
}

/// Returns a script that replaces one span of one line. Returns `None` if the span's text occurs more than once in
/// the line, or cannot be written as a pattern.
pub fn sed_replace(line: u64, row: &[u8], span: Range<usize>, replacement: &str) -> Option<String> {
    let old = row.get(span.clone())?;
    let (pattern, replacement) = (sed_pattern(old)?, sed_escape(replacement.as_bytes(), br"\/&")?);
    let is_unique = memchr::memmem::find_iter(row, old).eq([span.start]);
    is_unique.then(|| format!("{line}s/{pattern}/{replacement}/"))
}

/// Returns a script that sets a member of an object on this line to another string, which must need no escapes.
pub fn sed_set(line: u64, object: Value<'_>, key: &str, value: &str) -> Option<String> {
    let member = object.members().filter(|member| member.is(key)).last()?;
    sed_replace(line, object.row(), member.span(), &format!("\"{key}\":\"{value}\""))
}

fn sed_escape(text: &[u8], special: &[u8]) -> Option<String> {
    let mut escaped = String::new();
    for byte in text {
        if !(b' '..=b'~').contains(byte) {
            return None;
        } else if special.contains(byte) {
            escaped.push('\\');
        }
        escaped.push(char::from(*byte));
    }
    Some(escaped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn excerpts_keep_characters_whole() {
        assert_eq!(excerpt("aéébc".as_bytes(), 2..4), "…éé…");
    }

    #[test]
    fn sed_scripts_match_literally_or_are_not_offered() {
        assert_eq!(sed_replace(3, b"x a/.* y", 2..6, "&").unwrap(), r"3s/a\/\.\*/\&/");
        assert_eq!(sed_replace(3, b"a a", 2..3, ""), None);
        assert_eq!(sed_replace(3, b"a\x1b", 0..2, ""), None);
    }
}
