//! Text from logs and file names, made safe to print: it stays on its line and cannot drive a terminal.

use std::fmt::{self, Display, Write};
use std::path::Path;

/// Shows control characters and bytes that are not UTF-8 as escapes.
pub struct Printable<T>(pub T);

impl<T: AsRef<[u8]>> Display for Printable<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for chunk in self.0.as_ref().utf8_chunks() {
            for character in chunk.valid().chars() {
                match character {
                    '\n' | '\r' | '\t' => write!(out, "{}", character.escape_default())?,
                    _ if is_unsafe(character) => write!(out, "{}", character.escape_unicode())?,
                    _ => out.write_char(character)?,
                }
            }
            chunk.invalid().iter().try_for_each(|byte| write!(out, "\\x{byte:02x}"))?;
        }
        Ok(())
    }
}

/// Controls, line separators and the marks that reorder text.
fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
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
        _ if is_unsafe(character) => format!("$([char]{:#x})", character as u32),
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
        if is_unsafe(character) { format!("\\u{:04x}", character as u32) } else { character.into() }
    };
    let text = serde_json::to_string(value).unwrap_or_default();
    if text.contains(is_unsafe) { text.chars().map(escape).collect() } else { text }
}

/// "1 row", "2 rows".
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn anchored(path: &Path) -> Vec<u8> {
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
