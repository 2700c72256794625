//! Rows in, entries out: what happened in a session, in the same terms for every format.
//!
//! - It judges nothing and takes any row, so that a broken log can still be read.
//! - Text that a row was to repeat comes out late if that row never comes: a reply that only exists
//!   as pieces, a call that was only announced, a prompt that was only queued.
//! - An entry's text is as the log has it, and not yet safe to print.

pub(super) mod text;

use super::Version;
use crate::error::Context;
use crate::rows::json::{Scanner, Value};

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

/// One pass of an agent over one log.
pub trait Timeline {
    fn row(&mut self, line: u64, row: Value<'_>, out: &mut Vec<Entry>);
    fn finish(self: Box<Self>, out: &mut Vec<Entry>);
}

/// Passes on the entries that each line completes, and last of all, as line `u64::MAX`, the late ones.
pub fn read<E: From<crate::error::Error>>(
    log: &Version,
    mut each: impl FnMut(u64, std::vec::Drain<'_, Entry>) -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    let (mut timeline, mut scanner, mut entries) = (log.agent()?.timeline(), Scanner::default(), Vec::new());
    let mut rows = log.text.rows();
    while let Some(row) = rows.next_row().doing("read it", &log.path)? {
        match scanner.scan(row.bytes) {
            _ if row.damage.is_some() || row.bytes.trim_ascii().is_empty() => {}
            Ok(document) => timeline.row(row.line, document.root(), &mut entries),
            Err(_) => {
                let at = Moment { line: row.line, ..Moment::default() };
                entries.push(at.entry(Tone::Failure, "NOT JSON", String::from_utf8_lossy(row.bytes)));
            }
        }
        each(row.line, entries.drain(..))?;
    }
    timeline.finish(&mut entries);
    each(u64::MAX, entries.drain(..))
}
