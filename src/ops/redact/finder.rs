//! Reads the rows of a text, and returns the cuts that remove every secret from it.
//!
//! The log must still open afterwards, so the cuts keep its structure:
//!
//! - A row that is JSON stays JSON of the same shape, because cuts lie inside its strings and keys, or put 0 in place
//!   of a number. So does JSON that is quoted in a string.
//! - Equal strings get equal cuts, so a message, its `block-end` and its `tool/call` still agree.
//! - Rows are also looked for inside strings: in a carrier row, or in a tool's output of a log.

use std::ops::Range;

use memchr::memmem;

use super::cuts;
use super::cuts::{Cut, in_text};
use super::escapes::Escaping;
use super::numbers;
use super::secrets::Secrets;
use super::streams::{StreamId, Streams};
use super::titles::TitleCuts;
use crate::agents::excerpts::{self, Excerpt, ExcerptKind};
use crate::rows::json::{Scanner, Value};

const DEEPEST_ROW: u8 = 8;

pub struct SecretFinder<'a> {
    secrets: &'a Secrets,
    /// The header's id and cwd say where the log lies, so they cannot change.
    is_placed: bool,
    /// The header's id or cwd holds a secret that had to be left there.
    pub secret_in_place: bool,
    streams: Streams<'a>,
    cuts: Vec<Cut>,
    reader: SpotReader<'a>,
}

/// A span of a row that needs more than a search of each string.
pub enum Spot {
    Piece { stream: StreamId, seq: Option<u64> },
    TitleEnd,
}

impl<'a> SecretFinder<'a> {
    pub fn new(secrets: &'a Secrets, is_placed: bool) -> Self {
        let (streams, reader) = (Streams::new(secrets), SpotReader::new(Some(secrets), 0));
        Self { secrets, is_placed, secret_in_place: false, streams, cuts: Vec::new(), reader }
    }

    /// Takes the row that starts at `offset` in the text.
    pub fn row(&mut self, offset: u64, row: &[u8]) {
        let Self { secrets, streams, cuts, reader, .. } = self;
        let mut piece_starts = Vec::new();
        let is_json = reader.read(row, &mut |span, spot| match spot {
            Spot::Piece { stream, seq } => {
                piece_starts.extend((stream.depth == 0 && stream.block.is_some()).then_some(span.start));
                streams.add(stream, seq, offset + span.start as u64, &row[span], cuts)
            }
            Spot::TitleEnd => cuts.push(Cut::new(in_text(offset, span), true)),
        });
        if !is_json {
            return cuts
                .extend(secrets.find(row).into_iter().map(|span| Cut::new(in_text(offset, span), true)));
        }
        let fixed = if self.is_placed && offset == 0 { place_in(row) } else { Vec::new() };
        // The pieces of a reply are searched once they are joined. Alone, the end of each would look like a cut.
        piece_starts.sort_unstable();
        for string in strings(row) {
            let is_piece = piece_starts.binary_search(&string.start).is_ok();
            if is_piece && !secrets.is_whole_in(&row[string.clone()]) {
                continue;
            }
            let found = secrets.find_in_string(&row[string.clone()]);
            let cut = |(span, replacement)| {
                Cut::replacing(in_text(offset + string.start as u64, span), true, replacement)
            };
            match fixed.contains(&string) {
                true => self.secret_in_place |= !found.is_empty(),
                false => cuts.extend(found.into_iter().map(cut)),
            }
        }
        let numbers = numbers::in_row(secrets, row).into_iter();
        cuts.extend(numbers.map(|number| Cut::replacing(in_text(offset, number), true, numbers::ZERO)));
    }

    /// Returns the cuts, which are in order and do not overlap.
    pub fn finish(mut self) -> Vec<Cut> {
        self.streams.finish(&mut self.cuts);
        cuts::settle(&mut self.cuts);
        self.cuts
    }
}

/// Returns `text` without the secrets.
#[cfg(any(test, fuzzing))]
pub(super) fn redacted(secrets: &Secrets, text: &[u8]) -> Vec<u8> {
    let (mut finder, mut offset) = (SecretFinder::new(secrets, false), 0);
    for row in text.split(|&byte| byte == b'\n') {
        finder.row(offset, row);
        offset += row.len() as u64 + 1;
    }
    let mut file = crate::sys::temporary_file(&std::env::temp_dir()).expect("a temporary file can be made");
    std::io::Write::write_all(&mut file, text).expect("the file can be written");
    let (mut source, mut redacted) = (crate::frames::FileSource::new(&file, text.len() as u64), Vec::new());
    cuts::splice(&mut source, &finder.finish(), &mut redacted).expect("the file can be read");
    redacted
}

/// The first line is a secret. The cuts in the other lines leave each row that was JSON as JSON.
#[cfg(any(test, fuzzing))]
pub fn fuzz_cuts(input: &[u8]) {
    let (secret, text) = input.split_at(memchr::memchr(b'\n', input).map_or(0, |end| end + 1));
    let Ok(secrets) = Secrets::parse(secret) else { return };
    let redacted = redacted(&secrets, text);
    let is_json = |row| Scanner::default().scan(row).is_ok();
    let mut pairs = text.split(|&byte| byte == b'\n').zip(redacted.split(|&byte| byte == b'\n'));
    assert!(pairs.all(|(old, new)| !is_json(old) || is_json(new)));
}

fn place_in(header: &[u8]) -> Vec<Range<usize>> {
    let mut scanner = Scanner::default();
    let Ok(document) = scanner.scan(header) else { return Vec::new() };
    document.root().pick(["id", "cwd"], |_| {}).into_iter().filter_map(inside).collect()
}

type SpotSink<'f> = &'f mut dyn FnMut(Range<usize>, Spot);

/// Finds the spots in the rows of one depth.
pub struct SpotReader<'a> {
    /// Without secrets, only the stream pieces are found.
    secrets: Option<&'a Secrets>,
    depth: u8,
    scanner: Scanner,
    titles: TitleCuts,
    /// The last key that was read, if it names pieces or a title. In pretty-printed JSON its values are on later lines.
    last_key: Option<ExcerptKind>,
    nested: Option<Box<Self>>,
    signs: Vec<memmem::Finder<'static>>,
}

impl<'a> SpotReader<'a> {
    pub fn new(secrets: Option<&'a Secrets>, depth: u8) -> Self {
        let (scanner, titles) = (Scanner::default(), TitleCuts::default());
        let signs = excerpts::of_all_agents().flat_map(|agent| agent.signs_when_quoted());
        let signs = signs.map(|&sign| memmem::Finder::new(sign)).collect();
        Self { secrets, depth, scanner, titles, last_key: None, nested: None, signs }
    }

    /// Says whether the row is JSON.
    pub fn read(&mut self, row: &[u8], found: SpotSink) -> bool {
        let mut scanner = std::mem::take(&mut self.scanner);
        let document = scanner.scan(row).ok();
        let is_json = document.is_some();
        match document.as_ref().map(|document| document.root()).filter(|root| root.is_object()) {
            Some(event) => self.read_event(event, found),
            None => self.read_loosely(row, found),
        }
        self.scanner = scanner;
        if self.depth < DEEPEST_ROW && self.may_hold_rows(row) {
            strings(row).for_each(|string| self.read_nested(string.start, &row[string], found));
        }
        is_json
    }

    fn read_event(&mut self, event: Value, found: SpotSink) {
        for agent in excerpts::of_all_agents() {
            agent.each_in(event, &mut |excerpt| match excerpt {
                Excerpt::Piece { block, seq, text } => {
                    let stream = StreamId { depth: self.depth, block: Some(block) };
                    inside(text).into_iter().for_each(|span| found(span, Spot::Piece { stream, seq }));
                }
                Excerpt::Prompt(text) => {
                    self.secrets.into_iter().for_each(|secrets| self.titles.note_prompt(secrets, &text))
                }
                Excerpt::Title(title) => {
                    inside(title).into_iter().for_each(|title| self.read_title(event.row(), title, found));
                }
            });
        }
    }

    fn read_title(&self, row: &[u8], title: Range<usize>, found: SpotSink) {
        if let Some(end) = self.secrets.and_then(|secrets| self.titles.find(secrets, &row[title.clone()])) {
            found(title.start + end.start..title.start + end.end, Spot::TitleEnd);
        }
    }

    fn read_loosely(&mut self, row: &[u8], found: SpotSink) {
        for string in strings(row) {
            if after_quote(row, string.end) == Some(b':') {
                self.last_key =
                    excerpts::of_all_agents().find_map(|agent| agent.kind_under(&row[string.clone()]));
            } else if self.last_key == Some(ExcerptKind::Title) {
                self.read_title(row, string, found);
            } else if self.last_key == Some(ExcerptKind::Piece) {
                found(string, Spot::Piece { stream: StreamId { depth: self.depth, block: None }, seq: None });
            }
        }
    }

    fn may_hold_rows(&self, text: &[u8]) -> bool {
        self.signs.iter().any(|sign| sign.find(text).is_some())
    }

    fn read_nested(&mut self, start: usize, raw: &[u8], found: SpotSink) {
        let Some(text) = self.may_hold_rows(raw).then(|| Escaping::Backslash.undo(raw)).flatten() else {
            return;
        };
        let nested = self.nested.get_or_insert_with(|| Box::new(Self::new(self.secrets, self.depth + 1)));
        let (offsets, mut at) = (Escaping::Backslash.offsets(raw), 0);
        for row in text.split(|&byte| byte == b'\n') {
            nested.read(row, &mut |span, spot| {
                let span = offsets.raw(at + span.start..at + span.end);
                found(start + span.start..start + span.end, spot);
            });
            at += row.len() + 1;
        }
    }
}

fn inside(string: Value) -> Option<Range<usize>> {
    string.is_string().then(|| string.span().start + 1..string.span().end - 1)
}

/// Returns the insides of a row's strings and keys. In a broken row, it resynchronises after a missing quote.
pub fn strings(row: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let start = from + memchr::memchr(b'"', row.get(from..)?)? + 1;
        let mut end = start;
        loop {
            end = row
                .get(end..)
                .and_then(|rest| memchr::memchr2(b'"', b'\\', rest))
                .map_or(row.len(), |at| end + at);
            match row.get(end) {
                Some(b'\\') => end += 2,
                _ => break,
            }
        }
        let is_closed = after_quote(row, end).is_none_or(|next| b",:]}".contains(&next));
        from = end + usize::from(is_closed);
        Some(start..end)
    })
}

fn after_quote(row: &[u8], quote: usize) -> Option<u8> {
    row.get(quote + 1..)?.trim_ascii_start().first().copied()
}
