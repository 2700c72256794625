//! Makes text from logs and file names safe to print.
//!
//! A log holds whatever a model, a tool or a web page produced. Printed as it is, such text could drive a
//! terminal, forge a line of our output, reorder what the reader sees, or hide characters in a command that the
//! reader pastes. So every such character is written as an escape, in the notation of where the text is going:
//! [`Printable`] for people, [`word`] for a shell and [`json`] for a program.

use std::fmt::{self, Display, Write};
use std::path::Path;

/// Displays text on one line, with escapes for unsafe characters and for bytes that are not UTF-8.
///
/// A zero-width joiner or non-joiner stays where it follows a visible character outside ASCII, because emoji and
/// scripts such as Persian are spelled with them.
pub struct Printable<T>(pub T);

impl<T: AsRef<[u8]>> Display for Printable<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut may_join = false;
        write_escaped(self.0.as_ref(), out, |character| {
            let joins = may_join && matches!(character, '\u{200C}' | '\u{200D}');
            may_join = !character.is_ascii() && !is_unsafe(character);
            is_unsafe(character) && !joins
        })
    }
}

/// Displays a row in a patch. It escapes only what sound JSON does not hold, such as control characters, since
/// `patch` must find the row as it is. It is not for a terminal.
pub struct PatchRow<'a>(pub &'a [u8]);

impl Display for PatchRow<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write_escaped(self.0, out, char::is_control)
    }
}

fn write_escaped(
    bytes: &[u8],
    out: &mut fmt::Formatter,
    mut needs_escape: impl FnMut(char) -> bool,
) -> fmt::Result {
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                _ if !needs_escape(character) => out.write_char(character)?,
                '\n' | '\r' | '\t' => write!(out, "{}", character.escape_default())?,
                _ => write!(out, "{}", character.escape_unicode())?,
            }
        }
        chunk.invalid().iter().try_for_each(|byte| write!(out, "\\x{byte:02x}"))?;
    }
    Ok(())
}

/// Whether a character is a control, separates lines, reorders text, or is invisible.
///
/// The invisible ones are Unicode's default-ignorable code points and the other format characters that have no
/// glyph. Variation selectors are not counted, because they only choose how the character before them looks.
pub fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{061C}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' // direction
            | '\u{2028}' | '\u{2029}' // line and paragraph separators
            | '\u{00AD}' | '\u{034F}' | '\u{180E}' | '\u{200B}'..='\u{200D}' | '\u{FEFF}' // breaks and joiners
            | '\u{2060}'..='\u{2065}' | '\u{206A}'..='\u{206F}' // invisible operators, and obsolete controls
            | '\u{115F}' | '\u{1160}' | '\u{17B4}' | '\u{17B5}' | '\u{3164}' | '\u{FFA0}' // blank letters
            | '\u{FFF0}'..='\u{FFFB}' // annotations
            | '\u{13430}'..='\u{1343F}' | '\u{1BCA0}'..='\u{1BCA3}' | '\u{1D173}'..='\u{1D17A}' // layout controls
            | '\u{E0000}'..='\u{E00FF}' | '\u{E01F0}'..='\u{E0FFF}' // tags, which can spell hidden ASCII
        )
}

/// Escapes each UTF-16 unit of a character, for the notations that have no escape above U+FFFF.
fn escape_utf16(character: char, escape: impl Fn(u16) -> String) -> String {
    character.encode_utf16(&mut [0; 2]).iter().map(|&unit| escape(unit)).collect()
}

/// A path that is absolute or starts with `./`: project folders start with `--`.
pub fn path(path: &Path) -> String {
    Printable(anchored(path)).to_string()
}

/// A path as one word of a shell command.
pub fn path_word(path: &Path) -> String {
    word(&anchored(path))
}

/// Bytes as one word of a command, for bash and zsh, or on Windows for PowerShell.
pub fn word(bytes: &[u8]) -> String {
    if cfg!(windows) { powershell_word(&String::from_utf8_lossy(bytes)) } else { posix_word(bytes) }
}

fn powershell_word(text: &str) -> String {
    // It splits a word that starts like a flag at a dot or a colon.
    let marks = if text.starts_with('-') { "_-" } else { r"_-./\=:+" };
    // It takes typographic quotes for quotes.
    let is_quote = |character| matches!(character, '\'' | '\u{2018}'..='\u{201B}');
    let is_plain = |character: char| character.is_ascii_alphanumeric() || marks.contains(character);
    if !text.is_empty() && text.chars().all(is_plain) {
        return text.to_owned();
    }
    if !text.chars().any(is_unsafe) {
        let doubled = |character| std::iter::repeat_n(character, 1 + usize::from(is_quote(character)));
        return format!("'{}'", text.chars().flat_map(doubled).collect::<String>());
    }
    let escape = |character: char| match character {
        _ if is_unsafe(character) => escape_utf16(character, |unit| format!("$([char]{unit:#x})")),
        '$' | '`' | '"' | '\u{201C}'..='\u{201E}' => format!("`{character}"),
        _ => character.into(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn posix_word(bytes: &[u8]) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-./=:,+@%".contains(byte);
    match str::from_utf8(bytes) {
        Ok(text) if !text.is_empty() && bytes.iter().all(is_plain) => text.to_owned(),
        Ok(text) if !text.chars().any(is_unsafe) => format!("'{}'", text.replace('\'', r"'\''")),
        _ => {
            let escape = |byte: &u8| {
                if is_plain(byte) { char::from(*byte).to_string() } else { format!("\\{byte:03o}") }
            };
            format!("$'{}'", bytes.iter().map(escape).collect::<String>())
        }
    }
}

/// One line of JSON. serde leaves some characters raw that a terminal acts on.
pub fn json(value: &impl serde::Serialize) -> String {
    let escape = |character| {
        if is_unsafe(character) {
            escape_utf16(character, |unit| format!("\\u{unit:04x}"))
        } else {
            character.into()
        }
    };
    let text = serde_json::to_string(value).unwrap_or_default();
    if text.contains(is_unsafe) { text.chars().map(escape).collect() } else { text }
}

/// "1 row", "2 rows".
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Lists the first `most` items, as in "9, 16, 23 and 15 more".
pub fn listed(items: impl IntoIterator<Item: fmt::Display>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// The bytes of a path, with `./` before it if it is relative.
pub fn anchored(path: &Path) -> Vec<u8> {
    let bytes = path.as_os_str().as_encoded_bytes();
    let here: &[u8] = if cfg!(windows) { br".\" } else { b"./" };
    [if path.has_root() || path.starts_with(".") { b"" } else { here }, bytes].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_what_could_drive_a_terminal() {
        let text = Printable(b"a\x1b[2J\n\xff\xe2\x80\xae caf\xc3\xa9").to_string();
        assert_eq!(text, r"a\u{1b}[2J\n\xff\u{202e} café");
    }

    #[test]
    #[cfg(unix)]
    fn a_relative_path_cannot_pass_for_a_flag() {
        assert_eq!(path(Path::new("--app--/id")), "./--app--/id");
        assert_eq!(path(Path::new("./a")), "./a");
    }

    #[test]
    fn powershell_gets_its_own_quotes() {
        for (text, word) in [
            (r"C:\Users\ana\--D-app--", r"C:\Users\ana\--D-app--"),
            ("--dry-run", "--dry-run"),
            ("-a.b", "'-a.b'"),
            ("1,3", "'1,3'"),
            ("it's \u{2019} $x", "'it''s \u{2019}\u{2019} $x'"),
            ("\u{e0041}", "\"$([char]0xdb40)$([char]0xdc41)\""),
            ("a\n$(b)\"", "\"a$([char]0xa)`$(b)`\"\""),
        ] {
            assert_eq!(powershell_word(text), word);
        }
    }

    #[test]
    #[cfg(unix)]
    fn the_shell_reads_a_word_back_as_it_was() {
        for bytes in [&b"plain"[..], b"", b"it's $(id) `id` \\", b"line\nbreak'\xff\x1b7"] {
            let script = format!("printf %s {}", word(bytes));
            let output = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
            assert_eq!(output.stdout, bytes);
        }
    }
}
