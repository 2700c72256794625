//! Runs the sed scripts that sessionfs suggests, so that they also work on a system without sed.
//!
//! A script consists of `s/OLD/NEW/` commands joined by `;`. Each command may have a line number or a `/PATTERN/`
//! before it, and a `g` after it. Patterns may use `.`, `*`, `^`, `$` and escapes. A script either gives the same
//! result as in GNU sed, or is refused.

use std::io::{self, Write};
use std::str::FromStr;

use regex::bytes::{NoExpand, Regex};

/// A parsed sed script.
#[derive(Clone, Debug)]
pub struct Script(Vec<Substitution>);

#[derive(Clone, Debug)]
struct Substitution {
    address: Address,
    old: Regex,
    new: String,
    is_global: bool,
}

/// The lines to which a command applies.
#[derive(Clone, Debug)]
enum Address {
    Every,
    Line(u64),
    Matching(Regex),
}

/// A character of a pattern or a replacement.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Token {
    Bare(char),
    Escaped(char),
}

/// Rewrites a script so that it has no `"`, because Windows PowerShell drops that character from a program's
/// arguments.
pub fn without_quotes(script: &str) -> String {
    script.replace('"', r"\x22")
}

impl FromStr for Script {
    type Err = &'static str;

    fn from_str(script: &str) -> Result<Self, Self::Err> {
        let mut rest = script;
        let mut commands = Vec::new();
        while !rest.is_empty() || commands.is_empty() {
            commands.push(Substitution::parse(&mut rest).ok_or(
                "expected s/OLD/NEW/, after a line number or a /PATTERN/ if any, with no more than . * ^ $ in a \
                 pattern; for the rest of sed, give it as a filter after --",
            )?);
        }
        Ok(Self(commands))
    }
}

impl Substitution {
    fn parse(rest: &mut &str) -> Option<Self> {
        let (digits, after) = rest.split_at(rest.find(|next: char| !next.is_ascii_digit())?);
        *rest = after;
        let address = match digits {
            "" if skip(rest, "/") => Address::Matching(pattern(&tokens(rest)?)?),
            "" => Address::Every,
            _ => Address::Line(digits.parse().ok().filter(|&line| line > 0)?),
        };
        skip(rest, "s/").then_some(())?;
        let old = pattern(&tokens(rest)?)?;
        let literal = |token| match token {
            Token::Bare('&') => None,
            Token::Bare(character) | Token::Escaped(character) => Some(character),
        };
        let new = tokens(rest)?.into_iter().map(literal).collect::<Option<_>>()?;
        let is_global = skip(rest, "g");
        (rest.is_empty() || skip(rest, ";")).then_some(Self { address, old, new, is_global })
    }
}

fn skip(rest: &mut &str, start: &str) -> bool {
    rest.strip_prefix(start).map(|after| *rest = after).is_some()
}

/// Reads the characters up to the next unescaped `/`, and skips that slash.
fn tokens(rest: &mut &str) -> Option<Vec<Token>> {
    let mut tokens = Vec::new();
    while !skip(rest, "/") {
        if skip(rest, r"\x22") {
            tokens.push(Token::Escaped('"'));
            continue;
        }
        let mut characters = rest.chars();
        tokens.push(match characters.next()? {
            '\\' => Token::Escaped(characters.next().filter(|&next| r"\/.*[]^$&".contains(next))?),
            character => Token::Bare(character),
        });
        *rest = characters.as_str();
    }
    Some(tokens)
}

fn pattern(tokens: &[Token]) -> Option<Regex> {
    let last = tokens.len().checked_sub(1)?;
    let translate = |(index, &token): (usize, &Token)| match token {
        Token::Bare('[') => None,
        Token::Bare('*') if matches!(tokens[..index], [] | [Token::Bare('^')]) => None,
        Token::Bare(mark @ ('.' | '*')) => Some(mark.into()),
        Token::Bare('^') if index == 0 => Some("^".into()),
        Token::Bare('$') if index == last => Some("$".into()),
        Token::Bare(character) | Token::Escaped(character) => Some(regex::escape(&character.to_string())),
    };
    Regex::new(&tokens.iter().enumerate().map(translate).collect::<Option<String>>()?).ok()
}

/// A writer that applies a script to each line and passes the result on. The caller must call [`Self::finish`] at the
/// end.
pub struct Substituter<'a, W> {
    script: &'a Script,
    out: W,
    line: Vec<u8>,
    number: u64,
}

impl<'a, W: Write> Substituter<'a, W> {
    pub fn new(script: &'a Script, out: W) -> Self {
        Self { script, out, line: Vec::new(), number: 0 }
    }

    pub fn finish(mut self) -> io::Result<()> {
        if !self.line.is_empty() {
            self.end_line()?;
        }
        self.out.flush()
    }

    fn end_line(&mut self) -> io::Result<()> {
        self.number += 1;
        for Substitution { address, old, new, is_global } in &self.script.0 {
            let applies = match address {
                Address::Every => true,
                Address::Line(number) => *number == self.number,
                Address::Matching(pattern) => pattern.is_match(&self.line),
            };
            if applies {
                self.line =
                    old.replacen(&self.line, usize::from(!is_global), NoExpand(new.as_bytes())).into();
            }
        }
        self.out.write_all(&self.line)?;
        self.line.clear();
        Ok(())
    }
}

impl<W: Write> Write for Substituter<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(end) = memchr::memchr(b'\n', bytes) else { return self.line.write(bytes) };
        self.line.extend(&bytes[..end]);
        self.end_line()?;
        self.out.write_all(b"\n").map(|()| end + 1)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn a_script_gives_what_sed_gives() {
        const TEXT: &str =
            "{\"type\":\"a/b\",\"in\":[1,[2]],\"x\":\"$^&+?(|)\\\\\"}\n{\"type\":\"c\",\"é\":{}}\n{{;";
        let file = tempfile::NamedTempFile::new().unwrap();
        crate::sys::fs::write(&file, TEXT).unwrap();
        let scripts = [
            r#"/^{"type":"a\/b"/s/{/{"ignorable":true,/"#,
            r#"1s/"in":\[.*\]/"in":[]/"#,
            r#"1s/\$\^&+?(|)\\\\"/\&$1\\"/;2s/".":/"e":/"#,
            "s/{/;/g;3s/;$//",
        ];
        for script in scripts.into_iter().flat_map(|script| [script.to_owned(), without_quotes(script)]) {
            let (parsed, mut ours) = (script.parse().unwrap(), Vec::new());
            let mut substituter = Substituter::new(&parsed, &mut ours);
            TEXT.as_bytes().chunks(7).for_each(|part| substituter.write_all(part).unwrap());
            substituter.finish().unwrap();
            let mut sed = std::process::Command::new("sed");
            let theirs = sed.env("LC_ALL", "C.UTF-8").arg(&script).arg(file.path()).output().unwrap().stdout;
            assert_eq!(str::from_utf8(&ours), str::from_utf8(&theirs), "{script}");
            assert_ne!(ours, TEXT.as_bytes());
        }
    }

    #[test]
    fn the_rest_of_sed_is_refused() {
        for script in
            ["", "3d", "3", "s/a/b", "s//b/", "s/[ab]/c/", r"s/\(a\)/b/", "s/a/&&/", "s/a/b/2", "0s/a/b/"]
        {
            assert!(script.parse::<Script>().is_err(), "{script}");
        }
    }
}
