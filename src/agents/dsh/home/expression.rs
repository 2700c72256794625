//! Works out a path that a patch file gives as a `!!js` expression, without running any JavaScript.
//!
//! It knows what people write for a path: strings, templates, `+`, `??`, `||`, parentheses, `process.env`,
//! `process.cwd()` and DSH's own `dshHomePath(…)`. Any other expression has no value here.

use std::path::Path;

/// Deeper parentheses are refused, so that no file can overflow the stack.
const DEEPEST: usize = 32;

/// A string, or `None` for JavaScript's `undefined`.
type Evaluated = Option<String>;

/// Returns the string that `source` evaluates to in the home `home`. DSH's working directory is given as `.`.
pub fn evaluate(source: &str, home: &Path) -> Option<String> {
    let mut reader = ExpressionParser { rest: source, home, depth: 0 };
    let value = reader.alternatives()?;
    reader.take(";");
    value.filter(|_| reader.rest.trim().is_empty())
}

/// Each method reads one kind of expression from the start of `rest`, and returns `None` if it is not there.
struct ExpressionParser<'a> {
    rest: &'a str,
    home: &'a Path,
    depth: usize,
}

impl ExpressionParser<'_> {
    fn take(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn alternatives(&mut self) -> Option<Evaluated> {
        self.depth = Some(self.depth + 1).filter(|depth| *depth <= DEEPEST)?;
        let mut value = self.sum()?;
        loop {
            if self.take("??") {
                value = value.or(self.sum()?);
            } else if self.take("||") {
                value = value.filter(|text| !text.is_empty()).or(self.sum()?);
            } else {
                self.depth -= 1;
                return Some(value);
            }
        }
    }

    /// Reads terms joined by `+`. If one is an unset variable, the sum has no value, because it may well be set for
    /// DSH.
    fn sum(&mut self) -> Option<Evaluated> {
        let mut value = self.term()?;
        while self.take("+") {
            value = value.zip(self.term()?).map(|(left, right)| left + &right);
        }
        Some(value)
    }

    fn term(&mut self) -> Option<Evaluated> {
        if let Some(quote) = ["'", "\"", "`"].into_iter().find(|quote| self.take(quote)) {
            self.string(quote)
        } else if self.take("(") {
            self.closed_by(")")
        } else if self.take("process.cwd()") {
            Some(Some(".".to_owned()))
        } else if self.take("process.env[") {
            Some(std::env::var(self.closed_by("]")??).ok())
        } else if self.take("process.env.") {
            let end = self.rest.find(|next: char| !next.is_ascii_alphanumeric() && next != '_');
            let (name, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
            self.rest = rest;
            Some(std::env::var(name).ok())
        } else if self.take("dshHomePath(") {
            let mut path = self.home.to_owned();
            while !self.take(")") {
                // Node's `join` appends an absolute path too.
                path.push(self.alternatives()??.trim_start_matches(std::path::is_separator));
                self.take(",");
            }
            Some(Some(path.into_os_string().into_string().ok()?))
        } else {
            None
        }
    }

    fn closed_by(&mut self, bracket: &str) -> Option<Evaluated> {
        self.alternatives().filter(|_| self.take(bracket))
    }

    /// Reads the rest of a string or template, after its opening quote.
    fn string(&mut self, quote: &str) -> Option<Evaluated> {
        let mut text = String::new();
        loop {
            if let Some(rest) = self.rest.strip_prefix(quote) {
                self.rest = rest;
                return Some(Some(text));
            } else if let Some(rest) = self.rest.strip_prefix("${").filter(|_| quote == "`") {
                self.rest = rest;
                text += &self.closed_by("}")??;
                continue;
            }
            let mut characters = self.rest.chars();
            text.push(match characters.next()? {
                '\\' => characters.next().filter(char::is_ascii_punctuation)?,
                character => character,
            });
            self.rest = characters.as_str();
        }
    }
}
