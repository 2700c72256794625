//! Rows in, problems out. Knows nothing of files or zstd.

use std::ffi::OsString;
use std::ops::Range;

/// A harness release, such as `0.2.1rc2`. `Default` is the newest known; has `FromStr` and `Display`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Release(usize);

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `--harness`
    pub target: Release,
    /// `--known-type`
    pub known_types: Vec<String>,
    /// `--rules json`
    pub json_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Dsh,
    Generic,
}

impl Dialect {
    /// The dialect of a log whose name does not tell, from its first row.
    pub fn of_first_row(row: &[u8]) -> Self {
        if row.starts_with(br#"{"type":"session","#) { Self::Dsh } else { Self::Generic }
    }
}

/// What the rules may know about a log besides its rows.
#[derive(Clone, Debug)]
pub struct Subject {
    pub dialect: Dialect,
    pub compressed: bool,
    /// Set only within a store, where path rules apply.
    pub place: Option<Place>,
}

/// `<project>/<folder>/session[.v<generation>].jsonl`
#[derive(Clone, Debug)]
pub struct Place {
    pub project: OsString,
    pub folder: OsString,
    pub generation: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Rule {
    /// The row is not JSON.
    Json,
    /// Invalid UTF-8: a warning, which a save may not add.
    Utf8,
    /// No usable header.
    Header,
    /// The header disagrees with the log's path or name, which stops the root from listing.
    HeaderPath,
    Damaged,
    EventsDropped,
    DuplicateId,
}

impl Rule {
    pub fn name(self) -> &'static str {
        "json"
    }
}

/// Who refuses the log over a problem. Neither: a warning for all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Readers {
    /// The release that writes this format.
    pub writer: bool,
    /// The target release, through any upgrade.
    pub target: bool,
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub rule: Rule,
    pub refused_by: Readers,
    /// Counts from 1, header included.
    pub line: u64,
    /// In bytes, from 1.
    pub column: u64,
    pub seq: Option<u64>,
    /// Tells two problems of one rule on one row apart, and survives unrelated edits to the row.
    pub detail: u64,
    pub message: String,
    pub fix: String,
}

/// A rule that an earlier fault kept from running.
#[derive(Clone, Debug)]
pub struct Suspension {
    pub rule: Rule,
    pub lines: Range<u64>,
}

#[derive(Clone, Debug)]
pub struct Header {
    pub id: String,
    pub format: u32,
    pub cwd: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub header: Option<Header>,
    pub title: Option<String>,
    /// Stored events; a packed row counts once per piece.
    pub events: u64,
    /// User, assistant and tool messages.
    pub messages: u64,
    /// The last seq of the last row that has one.
    pub last_seq: Option<u64>,
    pub suspended: Vec<Suspension>,
}

pub struct Checker<'a> {
    options: &'a Options,
}

impl<'a> Checker<'a> {
    pub fn new(options: &'a Options, _subject: &Subject) -> Self {
        Self { options }
    }

    /// Takes the next line, without its `\n`.
    pub fn row(&mut self, _row: &[u8], _problems: &mut Vec<Problem>) {}

    /// The next line is a damage marker: reports it, and expects that rows may be missing here.
    pub fn damage(&mut self, _cause: &str, _problems: &mut Vec<Problem>) {}

    pub fn finish(self, _problems: &mut Vec<Problem>) -> Summary {
        Summary::default()
    }
}

/// What a save needs from a single row. Every field is `None` if the row lacks it or is not JSON.
#[derive(Clone, Debug, Default)]
pub struct Glance {
    pub kind: Option<String>,
    /// `time`, or `time0` of a packed row.
    pub time: Option<i64>,
}

pub fn glance(_row: &[u8]) -> Glance {
    Glance::default()
}
