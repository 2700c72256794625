//! Rows in, entries out: what happened in a session, in the same terms for every format.
//!
//! - It judges nothing and takes any row, so that a broken log can still be read.
//! - Text that a row was to repeat comes out late if that row never comes: a reply that only exists
//!   as pieces, a call that was only announced, a prompt that was only queued.
//! - An entry's text is as the log has it, and not yet safe to print.

mod dsh;
mod generic;
mod text;

use super::Dialect;
use super::json::Scanner;

/// Where a row stands.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moment {
    pub line: u64,
    pub seq: Option<u64>,
    /// Milliseconds since 1970.
    pub time: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    /// What the user and the model said.
    Speech,
    Plain,
    /// What the harness added.
    Background,
    /// Left out unless whole texts are wanted.
    Detail,
    Notice,
    Failure,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub at: Moment,
    pub tone: Tone,
    /// A word or two. Those of notices and failures are in capitals, to stand out without colour.
    pub label: String,
    pub text: String,
}

impl Moment {
    pub fn entry(self, tone: Tone, label: impl Into<String>, text: impl Into<String>) -> Entry {
        Entry { at: self, tone, label: label.into(), text: text.into() }
    }
}

pub struct Timeline {
    scanner: Scanner,
    /// `None` in the generic dialect.
    session: Option<dsh::Session>,
}

impl Timeline {
    pub fn new(dialect: Dialect) -> Self {
        Self { scanner: Scanner::default(), session: (dialect == Dialect::Dsh).then(dsh::Session::default) }
    }

    pub fn row(&mut self, line: u64, row: &[u8], out: &mut Vec<Entry>) {
        match (self.scanner.scan(row), &mut self.session) {
            (Ok(document), Some(session)) => session.row(line, document.root(), out),
            (Ok(document), None) => out.push(generic::entry(line, document.root())),
            (Err(_), _) if row.trim_ascii().is_empty() => {}
            (Err(_), _) => {
                let at = Moment { line, ..Moment::default() };
                out.push(at.entry(Tone::Failure, "NOT JSON", String::from_utf8_lossy(row)));
            }
        }
    }

    pub fn finish(self, out: &mut Vec<Entry>) {
        self.session.into_iter().for_each(|session| session.finish(out));
    }
}
