//! Replaces lone halves of UTF-16 surrogate pairs, which JSON can spell as escapes but UTF-8 cannot hold.

use crate::rows::json::lone_surrogates;

/// Returns the JSON text with `\ufffd` for each surrogate escape that lacks its other half. All other bytes stay.
pub fn well_formed(json: &[u8]) -> Vec<u8> {
    let mut text = json.to_vec();
    lone_surrogates(json).for_each(|at| text[at + 2..at + 6].copy_from_slice(b"fffd"));
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_escapes_without_their_other_half_change() {
        let repaired = super::well_formed(br#""\ud83c\udf50 \uD83C\ud83c\udf50 \\ud83c \udf50\n""#);
        assert_eq!(repaired, br#""\ud83c\udf50 \ufffd\ud83c\udf50 \\ud83c \ufffd\n""#);
    }
}
