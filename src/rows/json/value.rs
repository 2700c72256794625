//! Reads the values in a scanned row.
//!
//! The rules must judge rows in which any member may be absent or have the wrong type. So, as with JavaScript's
//! `undefined`, asking for an absent member gives a *missing* value, and lookups can be chained without a check at
//! each step. A missing value still knows its path, so that a problem can name it.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use super::scan::{Document, KeySpan, TapeNode, UNTAPED, byte, skip_space, value_end};
use super::text;
use crate::rows::quote::quote;

/// JavaScript holds every whole number up to this one exactly.
pub const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// The JSON type of a value, or `Missing` for a member that is not there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Missing,
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

/// A JSON value inside a scanned row, or a member that is missing from the row.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    document: &'a Document<'a>,
    start: u32,
    end: u32,
    node: u32,
    /// For a missing member, the key that was not found. The span is then that of the value which lacks the member.
    missing: Option<&'a str>,
}

/// A member of an object, or an item of an array. An item's key is empty.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    key: KeySpan,
    pub value: Value<'a>,
}

impl<'a> Member<'a> {
    #[inline]
    fn raw_key(&self) -> &'a [u8] {
        &self.value.document.text[self.key.start as usize..self.key.end as usize]
    }

    pub fn key(&self) -> Cow<'a, [u8]> {
        if self.key.escaped { text::unescape(self.raw_key()) } else { Cow::Borrowed(self.raw_key()) }
    }

    #[inline(always)]
    pub fn is(&self, key: &str) -> bool {
        if self.key.escaped {
            return spells(self.raw_key(), key);
        }
        (self.key.end - self.key.start) as usize == key.len() && self.raw_key() == key.as_bytes()
    }

    /// Returns the byte offsets from the key's opening quote to the end of the value.
    pub fn span(&self) -> Range<usize> {
        (self.key.start as usize).saturating_sub(1)..self.value.span().end
    }
}

impl<'a> Value<'a> {
    #[inline]
    pub(super) fn taped(document: &'a Document<'a>, node: u32) -> Self {
        let taped = &document.tape[node as usize];
        Self { document, start: taped.start, end: taped.end, node, missing: None }
    }

    /// Returns the value's byte offsets in the row. For a missing member, these are the offsets of the value that
    /// lacks it.
    #[inline]
    pub fn span(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Returns the text of the whole row that contains this value.
    pub fn row(self) -> &'a [u8] {
        self.document.text
    }

    /// Returns the value's text exactly as the row spells it. The text is empty if the value is missing.
    #[inline]
    pub fn raw(self) -> &'a [u8] {
        if self.exists() { &self.document.text[self.span()] } else { &[] }
    }

    #[inline]
    pub fn kind(self) -> Type {
        match byte(self.document.text, self.start as usize) {
            _ if !self.exists() => Type::Missing,
            b'"' => Type::String,
            b'{' => Type::Object,
            b'[' => Type::Array,
            b'n' => Type::Null,
            b't' | b'f' => Type::Bool,
            _ => Type::Number,
        }
    }

    #[inline]
    pub fn exists(self) -> bool {
        self.missing.is_none()
    }

    #[inline]
    fn starts_with(self, first: u8) -> bool {
        self.exists() && byte(self.document.text, self.start as usize) == first
    }

    /// Whether the value is missing or `null`. JavaScript throws when it reads a member of such a value.
    pub fn is_nullish(self) -> bool {
        !self.exists() || self.starts_with(b'n')
    }

    pub fn is_object(self) -> bool {
        self.starts_with(b'{')
    }

    pub fn is_array(self) -> bool {
        self.starts_with(b'[')
    }

    pub fn is_string(self) -> bool {
        self.starts_with(b'"')
    }

    /// Whether the value is a string that is not empty.
    pub fn is_name(self) -> bool {
        self.is_string() && self.end - self.start > 2
    }

    pub fn is_true(self) -> bool {
        self.starts_with(b't')
    }

    /// Whether the value is the string `expected`, however it is escaped. `expected` must contain no quote or
    /// backslash.
    #[inline]
    pub fn is(self, expected: &str) -> bool {
        let Some(raw) = self.escaped() else { return false };
        if raw.len() <= expected.len() {
            return raw == expected.as_bytes();
        }
        let may_match = raw[0] == b'\\' || Some(&raw[0]) == expected.as_bytes().first();
        may_match && raw.len() <= 6 * expected.len() && spells(raw, expected)
    }

    /// Returns the text between a string's quotes, with its escapes still in place.
    #[inline]
    pub fn escaped(self) -> Option<&'a [u8]> {
        self.is_string().then(|| &self.document.text[self.start as usize + 1..self.end as usize - 1])
    }

    /// Returns a string's contents without loss. They are UTF-8, except that lone surrogates are encoded as in WTF-8
    /// and invalid bytes are kept.
    pub fn bytes(self) -> Option<Cow<'a, [u8]>> {
        self.escaped().map(text::unescape)
    }

    /// Returns a string's contents, with U+FFFD in place of anything that UTF-8 cannot hold.
    pub fn string(self) -> Option<String> {
        self.bytes().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Returns a string's UTF-16 code units.
    pub fn units(self) -> Option<Vec<u16>> {
        self.escaped().map(text::units)
    }

    /// Returns the number of a string's UTF-16 code units, or 0 for any other value.
    pub fn unit_count(self) -> usize {
        self.escaped().map_or(0, text::unit_count)
    }

    /// Returns the text of a string, with U+FFFD for each lone surrogate. Any other value is returned as its JSON.
    pub fn lossy(self) -> String {
        match self.units() {
            Some(units) => String::from_utf16_lossy(&units),
            None => String::from_utf8_lossy(self.raw()).into_owned(),
        }
    }

    /// Parses a number of up to 15 plain digits, which a double always holds exactly. This is the fast path.
    #[inline(always)]
    fn small_count(self) -> Option<u64> {
        let raw = self.raw();
        if let [digit @ b'0'..=b'9'] = raw {
            return Some(u64::from(digit - b'0'));
        } else if let [tens @ b'0'..=b'9', ones @ b'0'..=b'9'] = raw {
            return Some(u64::from((tens - b'0') * 10 + (ones - b'0')));
        } else if raw.is_empty() || raw.len() > 15 {
            return None;
        }
        raw.iter()
            .try_fold(0, |sum, digit| digit.is_ascii_digit().then(|| sum * 10 + u64::from(digit - b'0')))
    }

    pub fn number(self) -> Option<f64> {
        self.small_count().map(|count| count as f64).or_else(|| parse_number(self.raw()))
    }

    /// Returns the number, however it is spelled, if it is a safe integer in JavaScript and is not `-0`.
    #[inline(always)]
    pub fn integer(self) -> Option<i64> {
        self.small_count().map(|count| count as i64).or_else(|| unusual_integer(self.raw()))
    }

    /// Returns the number if it is an [`integer`](Self::integer) that is not negative.
    #[inline]
    pub fn count(self) -> Option<u64> {
        self.integer()?.try_into().ok()
    }

    /// Returns what [`count`](Self::count) does, but also accepts `-0` as 0.
    pub fn loose_count(self) -> Option<u64> {
        self.count().or_else(|| self.is_negative_zero().then_some(0))
    }

    pub fn is_negative_zero(self) -> bool {
        self.starts_with(b'-') && self.number() == Some(0.0)
    }

    /// Returns an object's members in stored order, including repeated keys. Any other value has no members.
    #[inline]
    pub fn members(self) -> impl Iterator<Item = Member<'a>> + Clone {
        ChildIter::of(self, b'{')
    }

    /// Returns an array's items. Any other value has no items.
    #[inline]
    pub fn items(self) -> impl Iterator<Item = Value<'a>> + Clone {
        ChildIter::of(self, b'[').map(|item| item.value)
    }

    /// Returns an array's item if the array has exactly one item.
    pub fn only_item(self) -> Option<Value<'a>> {
        let mut items = self.items();
        items.next().filter(|_| items.next().is_none())
    }

    #[inline]
    fn lacking(self, key: &'a str) -> Self {
        Self { missing: self.missing.or(Some(key)), ..self }
    }

    /// Returns the value of the last member with this key, or a missing value.
    #[inline(always)]
    pub fn get(self, key: &'a str) -> Self {
        let mut found = self.lacking(key);
        for member in self.members() {
            if member.is(key) {
                found = member.value;
            }
        }
        found
    }

    /// Does what [`get`](Self::get) does for several keys in one pass, and calls `other` with each remaining member.
    #[inline(always)]
    pub fn pick<const N: usize>(self, keys: [&'a str; N], mut other: impl FnMut(Member<'a>)) -> [Self; N] {
        let mut found = keys.map(|key| self.lacking(key));
        for member in self.members() {
            match keys.iter().position(|key| member.is(key)) {
                Some(index) => found[index] = member.value,
                None => other(member),
            }
        }
        found
    }

    /// Returns the keys and indexes that lead from the top of the row to this value.
    pub fn path(self) -> MemberPath {
        let mut path = self.document.root().path_to(self.start as usize);
        path.0.extend(self.missing.map(|key| PathSegment::Key(key.to_owned())));
        path
    }

    /// Returns the keys and indexes that lead from this value to the one inside it that starts at the offset `start`.
    pub fn path_to(self, start: usize) -> MemberPath {
        let (mut steps, mut parent) = (Vec::new(), self);
        while parent.span().start != start {
            let children = ChildIter::of(parent, if parent.is_array() { b'[' } else { b'{' });
            let Some((index, child)) = children.enumerate().find(|(_, child)| child.value.span().end > start)
            else {
                break;
            };
            let key = || PathSegment::Key(String::from_utf8_lossy(&child.key()).into_owned());
            steps.push(if parent.is_array() { PathSegment::Index(index) } else { key() });
            parent = child.value;
        }
        MemberPath(steps)
    }
}

#[cold]
fn spells(escaped: &[u8], text: &str) -> bool {
    *text::unescape(escaped) == *text.as_bytes()
}

pub(super) fn parse_number(raw: &[u8]) -> Option<f64> {
    raw.first().filter(|first| matches!(first, b'-' | b'0'..=b'9'))?;
    str::from_utf8(raw).ok()?.parse().ok()
}

#[cold]
fn unusual_integer(raw: &[u8]) -> Option<i64> {
    let number = parse_number(raw).filter(|&number| !is_negative_zero(number))?;
    (number.fract() == 0.0 && number.abs() <= MAX_SAFE_INTEGER as f64).then_some(number as i64)
}

pub(super) fn is_negative_zero(number: f64) -> bool {
    number == 0.0 && number.is_sign_negative()
}

/// A value is displayed as the start of its text, made safe for a terminal.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.exists() { f.write_str(&quote(self.raw())) } else { f.write_str("missing") }
    }
}

/// An iterator over the members of an object or the items of an array.
#[derive(Clone)]
struct ChildIter<'a> {
    document: &'a Document<'a>,
    /// The indexes of the remaining children, if the children are on the tape.
    nodes: Range<u32>,
    /// The offsets of the remaining children's text, if the children are not on the tape.
    text: Range<u32>,
    keyed: bool,
}

impl<'a> ChildIter<'a> {
    #[inline(always)]
    fn of(parent: Value<'a>, opener: u8) -> Self {
        let mut children = Self { document: parent.document, nodes: 0..0, text: 0..0, keyed: opener == b'{' };
        if parent.starts_with(opener) {
            match parent.document.tape.get(parent.node as usize) {
                Some(node) if node.next > parent.node + 1 => children.nodes = parent.node + 1..node.next,
                _ => children.text = parent.start + 1..parent.end - 1,
            }
        }
        children
    }
}

impl<'a> Iterator for ChildIter<'a> {
    type Item = Member<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Member<'a>> {
        let document = self.document;
        let (index, node) = if self.nodes.start < self.nodes.end {
            let index = self.nodes.start;
            let node = *document.tape.get(index as usize)?;
            self.nodes.start = node.next;
            (index, node)
        } else if self.text.start < self.text.end {
            let node = untaped_child(document.text, self.text.clone(), self.keyed)?;
            self.text.start = node.next;
            (UNTAPED, node)
        } else {
            return None;
        };
        let value = Value { document, start: node.start, end: node.end, node: index, missing: None };
        Some(Member { key: node.key, value })
    }
}

/// Finds the first child in this part of a container's text. The node's `next` is the offset of the following child.
#[cold]
fn untaped_child(text: &[u8], part: Range<u32>, keyed: bool) -> Option<TapeNode> {
    let mut start = Some(skip_space(text, part.start as usize)).filter(|&start| start < part.end as usize)?;
    let mut key = KeySpan::default();
    if keyed {
        let end = value_end(text, start);
        key = KeySpan {
            start: start as u32 + 1,
            end: end as u32 - 1,
            escaped: text[start..end].contains(&b'\\'),
        };
        start = skip_space(text, skip_space(text, end) + 1);
    }
    let end = value_end(text, start);
    Some(TapeNode { key, start: start as u32, end: end as u32, next: skip_space(text, end) as u32 + 1 })
}

/// One key or index in a [`MemberPath`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PathSegment {
    Key(String),
    Index(usize),
}

/// The path to a member of a row, such as `data.message.content[0].id`. The path of the row itself is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct MemberPath(pub Vec<PathSegment>);

impl fmt::Display for MemberPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("the row");
        }
        self.0.iter().enumerate().try_for_each(|(position, step)| match step {
            PathSegment::Key(key) => {
                write!(f, "{}{}", if position == 0 { "" } else { "." }, quote(key.as_bytes()))
            }
            PathSegment::Index(index) => write!(f, "[{index}]"),
        })
    }
}
