//! Compares a name that the user typed with the titles of sessions.

use unicode_normalization::UnicodeNormalization;

/// These limits bound the work of comparing a long name with many long titles.
const MOST_WORDS: usize = 8;
const LONGEST_WORD: usize = 24;
const LONGEST_TITLE: usize = 120;

/// Prepares a text for matching: it folds the letter case, and collapses white space as `ls` does.
pub fn folded(text: &str) -> String {
    let letters = text.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc();
    let mut letters: Vec<_> =
        letters.map(|letter| if letter.is_whitespace() { ' ' } else { letter }).collect();
    letters.dedup_by(|a, b| *a == ' ' && *b == ' ');
    String::from_iter(letters)
}

/// Works like [`folded`], and also leaves out accents. The marks of scripts such as Thai and Hindi are vowels, and stay.
pub fn without_accents(text: &str) -> String {
    let is_accent = |mark: &char| ('\u{300}'..='\u{36f}').contains(mark);
    let bare: String = text.nfkd().filter(|letter| !is_accent(letter)).collect();
    // Unicode does not count a stroke as an accent.
    let unstruck = |letter| match letter {
        'ø' => 'o',
        'ł' => 'l',
        'đ' => 'd',
        'ħ' => 'h',
        other => other,
    };
    folded(&bare).chars().map(unstruck).collect()
}

/// Counts the typing mistakes that keep the words of `name` from being parts of `title`, in any order. Returns `None`
/// if more than half of the letters would have to be wrong.
pub fn mistakes(name: &str, title: &str) -> Option<usize> {
    let (name, title) = (without_accents(name), without_accents(title));
    let starts = title.char_indices().map(|(start, _)| start).chain([title.len()]);
    let starts: Vec<_> = starts.take(LONGEST_TITLE).collect();
    let (mut mistakes, mut letters) = (0, 0);
    for word in name.split_whitespace().take(MOST_WORDS) {
        let word: String = word.chars().take(LONGEST_WORD).collect();
        let length = word.chars().count();
        let parts = (length - 1..=length + 1).flat_map(|length| starts.windows(length + 1));
        let distances = parts.map(|part| strsim::osa_distance(&word, &title[part[0]..part[part.len() - 1]]));
        (mistakes, letters) = (mistakes + distances.min().unwrap_or(length), letters + length);
    }
    (2 * mistakes < letters).then_some(mistakes)
}
