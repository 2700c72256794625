//! Removes secrets from the commands and notes that the history's receipts quote.
//!
//! A command such as `sed s/KEY/x/` has the secret in the shell's quoting, or only a part of it. Its place cannot be
//! found exactly, so all the arguments or the whole note are replaced.

use super::secrets::{Secrets, TELLING};
use crate::rows::placeholders::PLACEHOLDER;
use crate::store::history::Receipt;

/// Takes the secrets out of a receipt, and says how many of its texts held one.
pub fn redact(secrets: &Secrets, receipt: &mut Receipt) -> u64 {
    let mut places = 0;
    if gives_away(secrets, &receipt.command) {
        let program = receipt.command.split(' ').next().filter(|program| !gives_away(secrets, program));
        let command = format!("{} {PLACEHOLDER}", program.unwrap_or_default());
        places += u64::from(std::mem::replace(&mut receipt.command, command) != receipt.command);
    }
    for note in receipt.notes.iter_mut().filter(|note| *note != PLACEHOLDER && gives_away(secrets, note)) {
        *note = PLACEHOLDER.to_owned();
        places += 1;
    }
    places
}

/// A command or a note may hold a secret quoted for the shell, as a pattern, or cut short.
fn gives_away(secrets: &Secrets, text: &str) -> bool {
    let bare = without_quoting(text.as_bytes());
    let holds_part = secrets.each().any(|(secret, _)| {
        let secret = without_quoting(secret);
        let length = secret.len().min(TELLING.max(secret.len() / 2).min(2 * TELLING));
        length >= TELLING / 2
            && secret.windows(length).any(|part| memchr::memmem::find(&bare, part).is_some())
    });
    !secrets.find(text.as_bytes()).is_empty() || holds_part
}

/// Undoes the octal escapes of `$'…'`, and drops quotes and backslashes.
fn without_quoting(mut text: &[u8]) -> Vec<u8> {
    let mut bare = Vec::new();
    while let Some(&first) = text.first() {
        let octal = || u8::from_str_radix(str::from_utf8(text.strip_prefix(b"\\")?.get(..3)?).ok()?, 8).ok();
        let (byte, length) = octal().map_or((first, 1), |byte| (byte, 4));
        bare.extend(Some(byte).filter(|byte| !b"\\'".contains(byte)));
        text = &text[length..];
    }
    bare
}
