//! Notices the start of a secret in a file that is only named to the user.
//!
//! Agents' caches hold prompts and replies on one line and cut short, perhaps in the middle of a secret. Naming a file
//! does no harm, so this accepts shorter parts than [`fragments`](super::fragments), whose finds are removed for good.

use memchr::memmem;

use super::escapes::Escaping;
use super::secrets::{Secrets, TELLING};
use super::titles::one_line;

/// Before an ellipsis, this much of a secret is no chance.
const BEFORE_ELLIPSIS: usize = 4;
/// Manuals write the first letters of a kind of key with three dots.
const BEFORE_DOTS: usize = 12;

/// Whether a string of `text` ends with the start of a secret, or has all of it with other white space.
pub fn occur_in(secrets: &Secrets, text: &[u8]) -> bool {
    let unescaped = Escaping::Backslash.undo(text);
    let mut is_any = false;
    for (secret, is_found) in secrets.each() {
        let squeezed: Vec<u8> = one_line(secret).collect();
        let mut texts = [text].into_iter().chain(unescaped.as_deref());
        if texts.any(|text| is_cut_in(text, secret) || squeezed != secret && is_cut_in(text, &squeezed)) {
            is_found.set(true);
            is_any = true;
        }
    }
    is_any
}

fn is_cut_in(text: &[u8], secret: &[u8]) -> bool {
    let Some(first) = secret.get(..BEFORE_ELLIPSIS) else { return false };
    memmem::find_iter(text, first).any(|start| {
        let common = text[start..].iter().zip(secret).take_while(|(a, b)| a == b).count();
        // What marks the cut may begin as the secret goes on.
        common == secret.len()
            || (common.saturating_sub(2).max(BEFORE_ELLIPSIS)..=common).any(|held| {
                let rest = &text[start + held..];
                let ends_value = rest
                    .strip_prefix(b"\"")
                    .is_some_and(|after| matches!(after.trim_ascii_start(), [] | [b',' | b'}' | b']', ..]));
                rest.starts_with("…".as_bytes())
                    || held >= BEFORE_DOTS && rest.starts_with(b"...")
                    || held >= TELLING && ends_value
            })
    })
}
