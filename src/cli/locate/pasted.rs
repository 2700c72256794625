//! Finds the session that an agent's error text mentions, when the user pastes that text as a session's name.
//!
//! A path that does not exist must never be taken for such a text. It may lie in a backup that is not mounted, and the
//! command would then change the session of the same id in the root. So a path counts only as a word of its own, after
//! other words.

use std::path::{Path, PathBuf};

const FEWEST_WORDS: usize = 3;
/// A word of this length may be an id wherever it stands.
const LONG_ID: usize = 20;
const PUNCTUATION: &[char] =
    &['"', '\'', '`', '“', '”', '(', ')', '[', ']', '{', '}', ',', ':', ';', '.', '\\'];

/// Whether the text starts as a sentence does, and not as a path.
pub fn is_sentence(text: &str) -> bool {
    let is_plain = |word: &&str| !word.contains(['/', '\\']);
    let words = || text.split_whitespace();
    words().next().as_ref().is_some_and(is_plain) && words().filter(is_plain).count() >= FEWEST_WORDS
}

/// Returns the first log that the text names by its whole path and that exists here.
pub fn existing_log(text: &str) -> Option<PathBuf> {
    paths_of_logs(text).map(PathBuf::from).find(|path| path.is_absolute() && path.is_file())
}

/// Returns the words of the text that may be a session's id, the likeliest first.
pub fn ids(text: &str) -> Vec<&str> {
    let words: Vec<_> = text.split_whitespace().filter(|_| is_sentence(text)).collect();
    let is_announced = |pair: &&[&str]| ["session", "id"].contains(&bare(pair[0]).to_lowercase().as_str());
    let mut ids: Vec<_> = words.windows(2).filter(is_announced).map(|pair| bare(pair[1])).collect();
    // The text may come from another machine, where the session had another path.
    ids.extend(
        paths_of_logs(text)
            .filter_map(|path| path.rsplit(['/', '\\']).filter(|name| !name.is_empty()).nth(1)),
    );
    let parts =
        words.iter().filter(|word| !word.contains(['/', '\\'])).flat_map(|word| word.split(PUNCTUATION));
    ids.extend(parts.filter(|part| part.len() >= LONG_ID));
    ids.retain(|id| !id.is_empty());
    ids
}

fn bare(word: &str) -> &str {
    word.trim_matches(PUNCTUATION)
}

/// Returns each stretch of the text that starts as a whole path does, and ends with the name of a log.
fn paths_of_logs(text: &str) -> impl Iterator<Item = &str> {
    let text = if is_sentence(text) { text } else { "" };
    let rests = text.match_indices([' ', '\n', '"', '\'', '(']).map(move |(at, _)| &text[at + 1..]);
    let is_whole = |rest: &&str| Path::new(rest).has_root() || rest.get(1..3) == Some(":\\");
    rests.filter(is_whole).filter_map(|rest| {
        let end = rest.find(".jsonl")?;
        let after = &rest[end..];
        let suffix = after.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '.').next()?;
        Some(rest[..end + suffix.len()].trim_end_matches('.'))
    })
}
