//! Finds the members in which two rows differ, and within a long text the places that differ.
//!
//! A row can hold a megabyte, and the reader wants to see the one word that changed. So the result quotes only what
//! differs, with a little context, and its size is bounded whatever the rows are.

use std::ops::Range;
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Algorithm, DiffTag};

use crate::rows::json::{MemberPath, PathSegment, Scanner, Type, Value};
use crate::rows::quote::excerpt;

/// Further differences in a row are only counted.
const MOST_SHOWN: usize = 6;
/// This many bytes are quoted on each side of a difference, and at most `LONGEST_QUOTE` of the difference itself.
const CONTEXT: usize = 30;
const LONGEST_QUOTE: usize = 200;
/// Values that are nested deeper than this are compared as text, which bounds the recursion.
const DEEPEST: usize = 32;
/// A stretch that is longer than this, or takes longer to compare, counts as one difference.
const LONGEST_COMPARED: usize = 1 << 20;
const LONGEST_COMPARISON: Duration = Duration::from_millis(200);

/// One place at which two rows differ.
pub struct Difference {
    pub member: MemberPath,
    /// These are printable quotes, in the rows' own spelling. One is `None` if its row lacks the member.
    pub old: Option<String>,
    pub new: Option<String>,
}

#[derive(Default)]
pub struct Differences {
    pub shown: Vec<Difference>,
    /// The number of further places.
    pub unshown: u64,
    /// Something other than the value of a number differs.
    pub is_beyond_numbers: bool,
}

/// Compares two rows. The result is empty if they have the same value. A row that is not JSON is compared as text.
pub fn compare(old: &[u8], new: &[u8]) -> Differences {
    let (mut found, mut old_scanner, mut new_scanner) =
        (Differences::default(), Scanner::default(), Scanner::default());
    match (old_scanner.scan(old), new_scanner.scan(new)) {
        (Ok(old), Ok(new)) => found.compare_values(&mut Vec::new(), Some(old.root()), Some(new.root())),
        _ => found.compare_texts(&[], old, new),
    }
    found
}

/// Quotes the start of a row or value that only one side has.
pub fn quote_start(text: &[u8]) -> String {
    excerpt(text, 0..LONGEST_QUOTE)
}

impl Differences {
    fn compare_values(&mut self, path: &mut Vec<PathSegment>, old: Option<Value>, new: Option<Value>) {
        let quote_whole = || [old, new].map(|value| value.map(|value| quote_start(value.raw())));
        let (Some(old), Some(new)) = (old, new) else {
            self.is_beyond_numbers = true;
            return self.add(path, quote_whole);
        };
        if old.raw() == new.raw() {
            return;
        }
        match (old.kind(), new.kind()) {
            (Type::Object, Type::Object) if path.len() < DEEPEST => self.compare_objects(path, old, new),
            (Type::Array, Type::Array) if path.len() < DEEPEST => self.compare_arrays(path, old, new),
            _ if old.equals(new) => {}
            (Type::Number, Type::Number) => self.add(path, quote_whole),
            (old_kind, new_kind) if old_kind == new_kind => self.compare_texts(path, old.raw(), new.raw()),
            _ => {
                self.is_beyond_numbers = true;
                self.add(path, quote_whole);
            }
        }
    }

    /// As in JavaScript, the last member with a key is the one that counts.
    fn compare_objects(&mut self, path: &mut Vec<PathSegment>, old: Value, new: Value) {
        let old_values: FxHashMap<_, _> = old.members().map(|member| (member.key(), member.value)).collect();
        let new_values: FxHashMap<_, _> = new.members().map(|member| (member.key(), member.value)).collect();
        let mut seen = FxHashSet::default();
        let keys = new.members().map(|member| member.key().into_owned());
        for key in keys.chain(old.members().map(|member| member.key().into_owned())) {
            if seen.insert(key.clone()) {
                path.push(PathSegment::Key(String::from_utf8_lossy(&key).into_owned()));
                self.compare_values(
                    path,
                    old_values.get(&key[..]).copied(),
                    new_values.get(&key[..]).copied(),
                );
                path.pop();
            }
        }
    }

    /// Items are paired by position, after the equal ones at the end have been set aside. So an item that was added
    /// or removed does not make all later ones differ.
    fn compare_arrays(&mut self, path: &mut Vec<PathSegment>, old: Value, new: Value) {
        let (old_len, new_len) = (old.items().count(), new.items().count());
        let shorter = old_len.min(new_len);
        let from_the_end = old.items().skip(old_len - shorter).zip(new.items().skip(new_len - shorter));
        let equal_at_end = match old_len == new_len {
            true => 0,
            false => from_the_end.fold(0, |run, (old, new)| if old.equals(new) { run + 1 } else { 0 }),
        };
        let mut old_items = old.items().take(old_len - equal_at_end);
        let mut new_items = new.items().take(new_len - equal_at_end);
        for index in 0..old_len.max(new_len) - equal_at_end {
            path.push(PathSegment::Index(index));
            self.compare_values(path, old_items.next(), new_items.next());
            path.pop();
        }
    }

    fn compare_texts(&mut self, path: &[PathSegment], old: &[u8], new: &[u8]) {
        self.is_beyond_numbers = true;
        let quote = |text: &[u8], place: Range<usize>| {
            let end = place.end.min(place.start + LONGEST_QUOTE) + CONTEXT;
            Some(excerpt(text, place.start.saturating_sub(CONTEXT)..end))
        };
        for (in_old, in_new) in differing_places(old, new) {
            self.add(path, || [quote(old, in_old), quote(new, in_new)]);
        }
    }

    fn add(&mut self, path: &[PathSegment], quotes: impl FnOnce() -> [Option<String>; 2]) {
        if self.shown.len() == MOST_SHOWN {
            return self.unshown += 1;
        }
        let [old, new] = quotes();
        self.shown.push(Difference { member: MemberPath(path.to_vec()), old, new });
    }
}

/// Returns the ranges at which two texts differ. Differences that are close enough for one quote are one place.
fn differing_places(old: &[u8], new: &[u8]) -> Vec<(Range<usize>, Range<usize>)> {
    let start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let end =
        old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(old, new)| old == new).count();
    let (in_old, in_new) = (start..old.len() - end, start..new.len() - end);
    if !(LONGEST_QUOTE..=LONGEST_COMPARED).contains(&in_old.len().max(in_new.len())) {
        return vec![(in_old, in_new)];
    }
    let ((old_words, old_offsets), (new_words, new_offsets)) = (words(old, in_old), words(new, in_new));
    let deadline = Some(Instant::now() + LONGEST_COMPARISON);
    let mut places = Vec::<(Range<usize>, Range<usize>)>::new();
    for step in similar::capture_diff_slices_deadline(Algorithm::Myers, &old_words, &new_words, deadline) {
        let (tag, old, new) = step.as_tag_tuple();
        let (old, new) =
            (old_offsets[old.start]..old_offsets[old.end], new_offsets[new.start]..new_offsets[new.end]);
        match places.last_mut() {
            _ if tag == DiffTag::Equal => {}
            Some((last_old, last_new)) if old.start <= last_old.end + CONTEXT => {
                (last_old.end, last_new.end) = (last_old.end.max(old.end), last_new.end.max(new.end));
            }
            _ => places.push((old, new)),
        }
    }
    places
}

/// Splits a range of `text` into runs of ASCII letters and digits, and single other bytes. The second result has the
/// offset of each, and then the end of the range.
fn words(text: &[u8], range: Range<usize>) -> (Vec<&[u8]>, Vec<usize>) {
    let is_one_word = |left: &u8, right: &u8| left.is_ascii_alphanumeric() && right.is_ascii_alphanumeric();
    let words: Vec<_> = text[range.clone()].chunk_by(is_one_word).collect();
    let ends = words.iter().scan(range.start, |offset, word| {
        *offset += word.len();
        Some(*offset)
    });
    let offsets = std::iter::once(range.start).chain(ends).collect();
    (words, offsets)
}

/// Two rows, given as two lines, differ somewhere exactly if their values do, and the result stays small.
#[cfg(any(test, fuzzing))]
pub fn fuzz_members(input: &[u8]) {
    let (old, new) = input.split_at(memchr::memchr(b'\n', input).unwrap_or(input.len() / 2));
    let found = compare(old, new);
    assert!(found.shown.len() <= MOST_SHOWN);
    let mut quotes = found.shown.iter().flat_map(|difference| difference.old.iter().chain(&difference.new));
    assert!(quotes.all(|quote| quote.len() < 10 * (LONGEST_QUOTE + 3 * CONTEXT) && !quote.contains('\n')));
    if let (Ok(old), Ok(new)) = (Scanner::default().scan(old), Scanner::default().scan(new)) {
        assert!(!found.shown.is_empty() || old.root().equals(new.root()) || input.len() > 2 * DEEPEST);
        assert!(found.shown.is_empty() || old.root().raw() != new.root().raw());
    }
}
