//! Finds the secrets that stand where JSON has a number.
//!
//! The usual placeholder is no number, so it would leave such JSON invalid. The whole number becomes a 0 instead.

use std::ops::Range;

use memchr::memmem;

use super::finder::strings;
use super::secrets::{Secrets, TELLING};
use crate::agents;
use crate::rows::json::{Scanner, Value};
use crate::rows::placeholders::NUMBER_PLACEHOLDER;

pub const ZERO: &[u8] = NUMBER_PLACEHOLDER.as_bytes();

/// Returns the numbers of a JSON row that are a secret, apart from their sign.
///
/// A short secret may equal a seq or a count by chance, so it is returned only where an agent knows the number to be
/// content.
pub fn in_row(secrets: &Secrets, row: &[u8]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for (secret, is_found) in secrets.each().filter(|(secret, _)| secret.iter().all(is_number_byte)) {
        let mut strings = strings(row).peekable();
        let mut is_in_string = |offset: usize| {
            while strings.next_if(|string| string.end <= offset).is_some() {}
            strings.peek().is_some_and(|string| string.start <= offset)
        };
        let mut numbers: Vec<_> = memmem::find_iter(row, secret)
            .map(|start| widened(row, start..start + secret.len()))
            .filter(|number| {
                unsigned(&row[number.clone()]) == unsigned(secret) && !is_in_string(number.start)
            })
            .collect();
        if secret.len() < TELLING && !numbers.is_empty() {
            let mut scanner = Scanner::default();
            let Ok(document) = scanner.scan(row) else { continue };
            numbers.retain(|number| is_content(document.root(), number.start));
        }
        is_found.set(is_found.get() || !numbers.is_empty());
        found.append(&mut numbers);
    }
    found
}

/// Returns the number around `span`, if `span` is a part of a number in JSON that is quoted in the string `raw`. The
/// arguments of a tool call are such JSON.
///
/// Only the bytes beside the number decide. A reply and its stream pieces therefore get the same answer, although
/// the pieces are searched a window at a time.
pub fn in_string(raw: &[u8], span: Range<usize>) -> Option<Range<usize>> {
    if !raw[span.clone()].iter().all(is_number_byte) {
        return None;
    }
    let number = widened(raw, span);
    let follows_json = match trim_space_end(&raw[..number.start]) {
        [before @ .., b':'] => trim_space_end(before).ends_with(b"\""),
        [before @ .., b','] => {
            let before = trim_space_end(before);
            before.last().is_some_and(|byte| byte.is_ascii_digit() || b"\"]}".contains(byte))
                || ["true", "false", "null"].iter().any(|word| before.ends_with(word.as_bytes()))
        }
        before => before.ends_with(b"["),
    };
    let precedes_json = matches!(trim_space_start(&raw[number.end..]), [b',' | b']' | b'}', ..]);
    (follows_json && precedes_json && Scanner::default().scan(&raw[number.clone()]).is_ok()).then_some(number)
}

fn is_content(row: Value<'_>, start: usize) -> bool {
    let path = row.path_to(start);
    agents::ALL.iter().any(|agent| agent.is_content_number(row, &path.0))
}

fn is_number_byte(byte: &u8) -> bool {
    byte.is_ascii_digit() || b"+-.eE".contains(byte)
}

fn unsigned(number: &[u8]) -> &[u8] {
    number.strip_prefix(b"-").unwrap_or(number)
}

/// Extends `span` to both ends of the number that it lies in. A longer run of digits than any program prints for a
/// number is not followed to its end, which bounds the work for each span.
fn widened(text: &[u8], span: Range<usize>) -> Range<usize> {
    const LONGEST: usize = 64;
    let before =
        text[..span.start].iter().rev().take(LONGEST).take_while(|byte| is_number_byte(byte)).count();
    let after = text[span.end..].iter().take(LONGEST).take_while(|byte| is_number_byte(byte)).count();
    span.start - before..span.end + after
}

/// Removes white space from the end of a string's inside, where a line break or a tab is an escape.
fn trim_space_end(mut raw: &[u8]) -> &[u8] {
    while let [rest @ .., b' ' | b'\\'] | [rest @ .., b'\\', b'n' | b'r' | b't'] = raw {
        raw = rest;
    }
    raw
}

/// Does the same at the start.
fn trim_space_start(mut raw: &[u8]) -> &[u8] {
    while let [b'\\', b'n' | b'r' | b't', rest @ ..] | [b' ' | b'\\', rest @ ..] = raw {
        raw = rest;
    }
    raw
}
