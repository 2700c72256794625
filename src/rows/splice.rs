//! Changes members of a row, and leaves every other byte as it is.
//!
//! An edit that overlaps an earlier edit is declined, so the result is always valid JSON.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use crate::rows::json::Value;

/// A set of edits to one row, which [`Self::finish`] applies.
pub struct Splice<'a> {
    row: &'a [u8],
    /// The edits by their start offset, each with its end offset and its new text.
    edits: BTreeMap<usize, (usize, Vec<u8>)>,
}

impl<'a> Splice<'a> {
    pub fn new(row: Value<'a>) -> Self {
        Self { row: row.row(), edits: BTreeMap::new() }
    }

    /// Sets a member of `object` to this JSON text, and adds the member if it is missing. Returns whether the row
    /// changes.
    pub fn set(&mut self, object: Value<'a>, key: &'a str, text: impl AsRef<[u8]>) -> bool {
        let old = object.get(key);
        if old.exists() || !object.is_object() {
            return self.replace(old, text);
        }
        // The new member overwrites the closing brace, so that it conflicts with a removal of the object's only
        // member.
        let brace = object.span().end - 1;
        let member = [&quoted(key.as_bytes())[..], b":", text.as_ref(), b"}"].concat();
        if let Some((_, added)) = self.edits.get_mut(&brace) {
            added.pop();
            added.push(b',');
            added.extend(member);
            return true;
        }
        let comma: &[u8] = if object.members().next().is_some() { b"," } else { b"" };
        self.edit(brace..brace + 1, [comma, &member].concat())
    }

    /// Sets a member to a number like [`Self::set`], but keeps the old spelling if the member already has that value.
    pub fn set_count(&mut self, object: Value<'a>, key: &'a str, count: u64) -> bool {
        object.get(key).count() != Some(count) && self.set(object, key, count.to_string())
    }

    /// Replaces a value with this JSON text. Returns whether the row changes.
    pub fn replace(&mut self, old: Value<'a>, text: impl AsRef<[u8]>) -> bool {
        old.exists() && old.raw() != text.as_ref() && self.edit(old.span(), text.as_ref().to_vec())
    }

    /// Removes a member from its object, or an item from its array. Returns whether the row changes.
    pub fn remove(&mut self, parent: Value<'a>, child: Value<'a>) -> bool {
        let member = parent.members().find(|member| member.value.span() == child.span());
        let span = member.map_or(child.span(), |member| member.span());
        let before = self.row[..span.start].trim_ascii_end();
        let after = self.row[span.end..].trim_ascii_start();
        let past_next = self.row.len() - after.len() + 1;
        match (child.exists(), before.last(), after.first()) {
            (true, Some(b','), _) => self.edit(before.len() - 1..span.end, Vec::new()),
            (true, _, Some(b',')) => self.edit(span.start..past_next, Vec::new()),
            (true, _, Some(&closer)) => self.edit(span.start..past_next, vec![closer]),
            _ => false,
        }
    }

    fn edit(&mut self, span: Range<usize>, text: Vec<u8>) -> bool {
        let is_free = self.edits.range(..span.end).next_back().is_none_or(|(_, (end, _))| *end <= span.start);
        if is_free {
            self.edits.insert(span.start, (span.end, text));
        }
        is_free
    }

    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }

    /// Returns the new text of `part`, which must contain all the edits.
    pub fn finish_part(self, part: Value<'a>) -> Vec<u8> {
        let after = self.row.len() - part.span().end;
        let text = self.finish();
        text[part.span().start..text.len() - after].to_vec()
    }

    pub fn finish(self) -> Cow<'a, [u8]> {
        if self.is_empty() {
            return Cow::Borrowed(self.row);
        }
        let (mut text, mut copied) = (Vec::with_capacity(self.row.len()), 0);
        for (start, (end, new)) in self.edits {
            text.extend_from_slice(&self.row[copied..start]);
            text.extend(new);
            copied = end;
        }
        text.extend_from_slice(&self.row[copied..]);
        Cow::Owned(text)
    }
}

/// Writes text as a JSON string. Bytes that are not UTF-8 become U+FFFD, as they do when DSH reads them.
pub fn quoted(text: &[u8]) -> Vec<u8> {
    serde_json::to_vec(&String::from_utf8_lossy(text)).unwrap_or_default()
}

/// Joins JSON texts into a JSON array.
pub fn array<T: AsRef<[u8]>>(items: impl IntoIterator<Item = T>) -> Vec<u8> {
    let mut text = vec![b'['];
    for item in items {
        if text.len() > 1 {
            text.push(b',');
        }
        text.extend_from_slice(item.as_ref());
    }
    text.push(b']');
    text
}

/// Returns the template with each `$` replaced by the next of `parts`.
pub fn fill(template: &str, parts: &[&[u8]]) -> Vec<u8> {
    let parts = parts.iter().copied().chain([&[][..]]);
    template
        .split('$')
        .zip(parts)
        .flat_map(|(fixed, part)| [fixed.as_bytes(), part])
        .collect::<Vec<_>>()
        .concat()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rows::json::Scanner;

    fn spliced(row: &str, edit: impl for<'a> FnOnce(&mut Splice<'a>, Value<'a>)) -> String {
        let mut scanner = Scanner::default();
        let document = scanner.scan(row.as_bytes()).unwrap();
        let mut splice = Splice::new(document.root());
        edit(&mut splice, document.root());
        String::from_utf8(splice.finish().into_owned()).unwrap()
    }

    #[test]
    fn other_bytes_stay() {
        let row = spliced(r#"{ "a" : 1.0 , "b":"\ud800", "c":{} }"#, |splice, row| {
            assert!(!splice.set_count(row, "a", 1));
            assert!(splice.set(row.get("c"), "x", "1") && splice.set(row.get("c"), "y", "2"));
        });
        assert_eq!(row, r#"{ "a" : 1.0 , "b":"\ud800", "c":{"x":1,"y":2} }"#);
    }

    #[test]
    fn edits_that_share_a_comma_or_a_brace_are_declined() {
        let row = spliced(r#"{"a":1,"b":2,"c":{"d":3}}"#, |splice, row| {
            assert!(splice.remove(row, row.get("a")) && !splice.remove(row, row.get("b")));
            assert!(
                splice.remove(row.get("c"), row.get("c").get("d")) && !splice.set(row.get("c"), "e", "4")
            );
        });
        assert_eq!(row, r#"{"b":2,"c":{}}"#);
    }
}
