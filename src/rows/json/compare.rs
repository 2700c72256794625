//! Answers questions about everything inside a value, such as whether two values are deeply equal.

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::scan::{byte, value_end};
use super::value::{Member, Type, Value, is_negative_zero, parse_number};

/// Values that are nested deeper than this are compared by their spelling, which bounds the recursion.
const COMPARED_DEPTH: u32 = 48;

/// Repeated keys are merged only among this many members of an object, which bounds the memory.
const DEDUPLICATED_MEMBERS: usize = 10_000;

fn mix(left: u64, right: u64) -> u64 {
    xxh3_64_with_seed(&right.to_le_bytes(), left)
}

impl<'a> Value<'a> {
    /// Returns a hash that is the same for deeply equal values, whatever their spelling and the order of their keys.
    pub fn fingerprint(self) -> u64 {
        self.fingerprint_within(COMPARED_DEPTH)
    }

    /// Returns an object's fingerprint, using `of` to get the fingerprint of each member's value.
    pub fn fingerprint_with(self, mut of: impl FnMut(&Member<'a>) -> u64) -> u64 {
        let mut members = self.members().map(|member| (xxh3_64(&member.key()), of(&member)));
        let last: FxHashMap<u64, u64> = members.by_ref().take(DEDUPLICATED_MEMBERS).collect();
        last.into_iter()
            .chain(members)
            .fold(Type::Object as u64, |sum, (key, value)| sum.wrapping_add(mix(key, value)))
    }

    pub fn equals(self, other: Value<'_>) -> bool {
        self.raw() == other.raw() || self.fingerprint() == other.fingerprint()
    }

    fn fingerprint_within(self, depth: u32) -> u64 {
        let kind = self.kind();
        match kind {
            Type::String => xxh3_64_with_seed(&self.bytes().unwrap_or_default(), kind as u64),
            Type::Number => mix(kind as u64, self.number().unwrap_or_default().to_bits()),
            Type::Array if depth > 0 => {
                self.items().fold(kind as u64, |sum, item| mix(sum, item.fingerprint_within(depth - 1)))
            }
            Type::Object if depth > 0 => {
                self.fingerprint_with(|member| member.value.fingerprint_within(depth - 1))
            }
            _ => xxh3_64(self.raw()),
        }
    }

    /// Whether JavaScript can parse the value and print it again without loss. It cannot if the value contains `-0`
    /// or a number that overflows a double.
    pub fn is_lossless(self) -> bool {
        let raw = self.raw();
        let mut at = 0;
        while at < raw.len() {
            let first = byte(raw, at);
            if !matches!(first, b'"' | b'-' | b'0'..=b'9' | b't' | b'f') {
                at += 1;
                continue;
            }
            let token = &raw[at..value_end(raw, at)];
            at += token.len();
            let may_be_lossy = first == b'-'
                || first.is_ascii_digit() && (token.len() > 300 || !token.iter().all(u8::is_ascii_digit));

            if may_be_lossy
                && parse_number(token).is_some_and(|number| number.is_infinite() || is_negative_zero(number))
            {
                return false;
            }
        }
        true
    }
}
