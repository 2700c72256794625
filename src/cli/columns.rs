//! Formats texts, sizes and times to fit the columns of a listing.

use std::io;

use jiff::Timestamp;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::agents::timeline::Conversation;
use crate::printable::Printable;

/// A line has this width if there is no terminal to ask. A text is never cut to less than `NARROWEST_TEXT`.
const DEFAULT_WIDTH: usize = 160;
pub const NARROWEST_TEXT: usize = 30;
const SHOWN_TITLE: usize = 100;

pub fn line_width() -> usize {
    terminal_size::terminal_size_of(io::stdout()).map_or(DEFAULT_WIDTH, |(width, _)| usize::from(width.0))
}

/// Returns the text as one printable line of at most `width` columns.
pub fn clip(text: &str, width: usize) -> String {
    let is_plain = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_graphic());
    if text.len() <= width && text.split(' ').all(is_plain) {
        return text.to_owned();
    }
    // Combining marks take no columns, so the number of characters needs a limit of its own.
    let most = 4 * width;
    let characters = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let start = Printable(characters.take(most + 1).collect::<String>()).to_string();
    let fitting = |width: usize| {
        let columns = start.chars().take(most).scan(0, |used, character| {
            *used += character.width().unwrap_or(0);
            Some((*used, character))
        });
        columns.take_while(|(used, _)| *used <= width).map(|(_, character)| character).collect::<String>()
    };
    if fitting(width) == start { start } else { fitting(width - 1) + "…" }
}

/// Returns the spaces that fill `width` columns after the text.
pub fn padding(text: &str, width: usize) -> String {
    " ".repeat(width.saturating_sub(text.width()))
}

/// Names a session as `check` does, with its title in quotes and then its id.
pub fn session_name(id: &str, about: &Conversation) -> String {
    let title = about.title.as_ref().map(|title| format!("\"{}\"", clip(title, SHOWN_TITLE)));
    format!("{} ({})", title.as_deref().unwrap_or("Untitled session"), clip(id, SHOWN_TITLE))
}

/// Formats a size in units of 1,000, such as `999 B`, `1.5 KB` or `24 MB`.
pub fn size(bytes: u64) -> String {
    let (number, power) = scaled(bytes);
    format!("{number} {}", ["B", "KB", "MB", "GB", "TB", "PB", "EB"][power])
}

/// Formats a count briefly, such as `999`, `1.5k` or `24M`.
pub fn amount(count: u64) -> String {
    let (number, power) = scaled(count);
    number + ["", "k", "M", "G", "T", "P", "E"][power]
}

fn scaled(count: u64) -> (String, usize) {
    let (mut number, mut power) = (count as f64, 0);
    while number >= 999.5 {
        (number, power) = (number / 1000.0, power + 1);
    }
    let tenths = (number * 10.0).round() as u64;
    match power > 0 && tenths < 100 {
        true => (format!("{}.{}", tenths / 10, tenths % 10), power),
        false => ((number.round() as u64).to_string(), power),
    }
}

/// Converts milliseconds since 1970 to a timestamp.
pub fn timestamp(time: Option<i64>) -> Option<Timestamp> {
    Timestamp::from_millisecond(time?).ok()
}

/// Formats a time, always with milliseconds so that such times sort as text.
pub fn rfc_3339(time: Option<i64>) -> Option<String> {
    timestamp(time).map(|time| format!("{time:.3}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_size_has_at_most_three_digits() {
        assert_eq!(
            [0, 999, 1000, 9949, 9950, 999_499, 999_500, 24_400_000, u64::MAX].map(super::size),
            ["0 B", "999 B", "1.0 KB", "9.9 KB", "10 KB", "999 KB", "1.0 MB", "24 MB", "18 EB"]
        );
    }
}
