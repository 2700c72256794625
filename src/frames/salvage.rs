//! What to make of bytes that are not a sound frame: where they end, and which rows they still give.
//!
//! A stretch of damage ends at the next true frame. The magic number also occurs inside data, so a
//! frame is true only if its headers can be walked and it decodes or is followed by another.

use std::io::{self, Cursor, Read};
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::cache::PIECE;
use super::decode::{Decoder, End, decode_into, read_piece};
use super::index::{Chunk, Kind, Measure, Measuring};
use super::source::{FileRange, FileSource, Source};
use super::walk::{Found, MAGIC, MAX_BLOCK, walk};
use super::{Limit, MAX_TEXT, Result};
use crate::sys::fs::File;

pub const MARKER: &str = "#sessionfs damaged";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Cause {
    #[error("a frame's checksum does not match its text")]
    BadChecksum,
    #[error("a frame is broken")]
    BrokenFrame,
    #[error("zeros where a frame should be")]
    Zeros,
    #[error("uncompressed text where a zstd frame should be")]
    PlainText,
    #[error("gzip data where a zstd frame should be")]
    Gzip,
    #[error("bytes that are not a zstd frame")]
    Foreign,
    #[error("a frame needs a zstd dictionary")]
    Dictionary,
    #[error("a frame needs a zstd window above the limit of 128 MiB")]
    Window,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Damage {
    pub cause: Cause,
    pub bytes: u64,
    /// How many salvaged rows follow the marker.
    pub rows: u64,
    /// The text before it ends inside a row, so a newline comes before the marker.
    pub(super) breaks_row: bool,
    pub(super) recipe: Recipe,
}

/// A line of a log's text that stands for damage.
#[derive(Clone, Debug)]
pub struct Marker {
    /// From 1.
    pub line: u64,
    pub damage: Damage,
    /// Where the damaged bytes start in the stored file. `None` if the log was restored from a text with this line,
    /// and stores the line instead of those bytes.
    pub stored_at: Option<u64>,
}

impl Damage {
    /// What a marker says, if `row` is exactly one. Backups and restored logs hold markers, so their wording is a
    /// stored format.
    #[inline]
    pub fn of_marker(row: &[u8]) -> Option<Self> {
        row.strip_prefix(MARKER.as_bytes()).and_then(|words| Self::parse(words, row))
    }

    #[cold]
    fn parse(words: &[u8], row: &[u8]) -> Option<Self> {
        use Cause::*;
        let mut clauses = str::from_utf8(words).ok()?.strip_prefix(": ")?.split("; ");
        let (stated, size, salvage) = (clauses.next()?, clauses.next()?, clauses.next()?);
        let causes = [BadChecksum, BrokenFrame, Zeros, PlainText, Gzip, Foreign, Dictionary, Window];
        let (bytes, hash) = size.split_once(" stored bytes, hash ")?;
        let damage = Self {
            cause: causes.into_iter().find(|cause| cause.to_string() == stated)?,
            bytes: bytes.parse().ok()?,
            rows: salvage.split_once(' ')?.0.parse().ok()?,
            breaks_row: false,
            recipe: Recipe::Nothing,
        };
        let exact = damage.preface(u128::from_str_radix(hash, 16).ok()?);
        (exact.trim_end().as_bytes() == row).then_some(damage)
    }

    /// The text before the salvaged rows. It names no offset, so edits elsewhere leave it as it is.
    pub(super) fn preface(&self, hash: u128) -> String {
        let Self { cause, bytes, rows, .. } = self;
        format!(
            "{}{MARKER}: {cause}; {bytes} stored bytes, hash {:016x}; {rows} salvaged {}; \
             delete this line to accept the salvage\n",
            if self.breaks_row { "\n" } else { "" },
            hash as u64,
            if *rows == 1 { "row follows" } else { "rows follow" },
        )
    }
}

/// How to get text out of damaged bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Recipe {
    Nothing,
    /// They are text.
    Verbatim,
    /// Decode up to the fault.
    Decode,
    /// They are one block and its checksum behind `skip` bytes of ruined headers.
    Rebuild {
        skip: u8,
        compressed: bool,
    },
}

impl Recipe {
    pub(super) fn open(self, file: &Arc<File>, range: Range<u64>) -> Box<dyn Read + Send> {
        let part = |range| FileRange { file: file.clone(), range };
        match self {
            Self::Nothing => Box::new(io::empty()),
            Self::Verbatim => Box::new(part(range)),
            Self::Decode => Box::new(Decoder::new(part(range))),
            Self::Rebuild { skip, compressed } => {
                let body = (range.start + u64::from(skip)).min(range.end)..range.end;
                let headers = fresh_headers((body.end - body.start).saturating_sub(4), compressed);
                Box::new(Decoder::new(Cursor::new(headers).chain(part(body))))
            }
        }
    }
}

/// The headers of a frame with a checksum, a 2 MiB window and one block.
fn fresh_headers(size: u64, compressed: bool) -> Vec<u8> {
    let block = size << 3 | if compressed { 0b101 } else { 0b001 };
    [&MAGIC[..], &[0x04, 0x58], &block.to_le_bytes()[..3]].concat()
}

pub(super) struct Salvager<'a> {
    file: &'a Arc<File>,
    stored: FileSource<'a>,
    /// Bytes left to spend on false leads, so that no file makes the search quadratic.
    patience: u64,
    /// Bytes left to decode, so that many bombs cost no more than one.
    allowance: u64,
}

impl<'a> Salvager<'a> {
    pub fn new(file: &'a Arc<File>, len: u64) -> Self {
        let patience = 16 * len + (256 << 20);
        Self { file, stored: FileSource::new(file, len), patience, allowance: 2 * MAX_TEXT }
    }

    /// The chunk that starts at `start`, where no sound frame does.
    pub fn chunk(&mut self, start: u64, breaks_row: bool) -> Result<Chunk> {
        let found = walk(&mut self.stored, start)?;
        let bad_checksum_until = match found {
            Found::Frame { end, .. } if self.decode(start..end)? == End::BadChecksum => Some(end),
            _ => None,
        };
        let end = self.next_frame(start, bad_checksum_until)?;
        let (range, is_last) = (start..end, end == self.stored.len());
        let hash = self.stored.hash(range.clone())?;

        let (cause, recipe) = match (found, self.rebuild(range.clone())?) {
            (Found::NeedsDictionary, recipe) => (Cause::Dictionary, recipe.unwrap_or(Recipe::Nothing)),
            (Found::WindowTooLarge, recipe) => (Cause::Window, recipe.unwrap_or(Recipe::Nothing)),
            (_, Some(recipe)) => (Cause::BrokenFrame, recipe),
            (Found::Cut, None)
                if is_last && (end - start < 4 || matches!(self.decode(range.clone())?, End::Cut)) =>
            {
                let rows = self.measure(Recipe::Decode.open(self.file, range.clone()))?;
                let whole =
                    self.measure(Recipe::Decode.open(self.file, range.clone()).take(rows.len - rows.tail))?;
                return Ok(Chunk::new(Kind::Torn, range, hash, whole, u64::from(whole.len > 0)));
            }
            _ if bad_checksum_until == Some(end) => (Cause::BadChecksum, Recipe::Decode),

            (Found::Foreign, _) => self.name_foreign(range.clone())?,
            _ => (Cause::BrokenFrame, Recipe::Decode),
        };
        let rows = self.measure(recipe.open(self.file, range.clone()))?;
        let damage = Damage { cause, bytes: end - start, rows: rows.newlines, breaks_row, recipe };
        let salvage = recipe.open(self.file, range.clone()).take(rows.len - rows.tail);
        let measure = self.measure(Cursor::new(damage.preface(hash)).chain(salvage))?;
        Ok(Chunk::new(Kind::Damaged(Box::new(damage)), range, hash, measure, 1))
    }

    /// Where the next true frame starts, or the end of the file.
    fn next_frame(&mut self, start: u64, claimed_end: Option<u64>) -> Result<u64> {
        let len = self.stored.len();
        let mut from = start + 1;
        while let Some(candidate) = self.find_magic(from, claimed_end.unwrap_or(len))? {
            if self.patience == 0 {
                return Ok(len);
            }
            let is_true = match claimed_end {
                // Every block decoded, so this is data, unless a wrong length swallowed whole frames.
                Some(end) => self.chain_reaches(candidate, end)?,
                None => self.is_true_frame(candidate)?,
            };
            if is_true {
                return Ok(candidate);
            }
            from = candidate + 1;
        }
        Ok(claimed_end.unwrap_or(len))
    }

    fn find_magic(&mut self, mut from: u64, before: u64) -> Result<Option<u64>> {
        while from < before {
            let bytes = self.stored.at_least(from, MAGIC.len())?;
            if bytes.len() < MAGIC.len() {
                break;
            } else if let Some(at) = memchr::memmem::find(bytes, &MAGIC) {
                return Ok(Some(from + at as u64).filter(|&found| found < before));
            }
            from += (bytes.len() - MAGIC.len() + 1) as u64;
        }
        Ok(None)
    }

    fn is_true_frame(&mut self, start: u64) -> Result<bool> {
        let Some(end) = self.walk_lead(start)? else { return Ok(false) };
        let next = self.stored.at_least(end, MAGIC.len())?;
        Ok(next.starts_with(&MAGIC) || matches!(self.decode(start..end)?, End::Sound | End::BadChecksum))
    }

    fn chain_reaches(&mut self, mut at: u64, end: u64) -> Result<bool> {
        while at < end {
            let Some(next) = self.walk_lead(at)? else { return Ok(false) };
            at = next;
        }
        Ok(true)
    }

    /// The end of the frame at `start`, if it has one.
    fn walk_lead(&mut self, start: u64) -> Result<Option<u64>> {
        let (end, reached) = match walk(&mut self.stored, start)? {
            Found::Frame { end, .. } => (Some(end), end),
            Found::Cut => (None, self.stored.len()),
            Found::Broken { at } => (None, at),
            _ => (None, start),
        };
        self.patience = self.patience.saturating_sub(reached - start + 256);
        Ok(end)
    }

    /// Tries fresh headers on the bytes as one block. The checksum says whether a guess is right.
    fn rebuild(&mut self, range: Range<u64>) -> Result<Option<Recipe>> {
        if range.end - range.start > MAX_BLOCK + 32 {
            return Ok(None);
        }
        let bytes = self.stored.to_vec(range)?;
        let mut text = Vec::with_capacity(MAX_BLOCK as usize);
        // The lengths that a frame's headers and its first block's have together. Below 9, a cut frame
        // before it has taken the start of its magic number for the end of a checksum.
        let guesses =
            [9, 10, 11, 12, 13, 8, 7, 6, 5].into_iter().flat_map(|skip| [(skip, true), (skip, false)]);
        for (skip, compressed) in guesses {
            let Some(body) = bytes.get(usize::from(skip)..).filter(|body| body.len() > 4) else { continue };
            if decode_into(&[&fresh_headers(body.len() as u64 - 4, compressed), body].concat(), &mut text) {
                return Ok(Some(Recipe::Rebuild { skip, compressed }));
            }
        }
        Ok(None)
    }

    fn name_foreign(&mut self, range: Range<u64>) -> Result<(Cause, Recipe)> {
        let sample = self.stored.to_vec(range.start..range.end.min(range.start + 4096))?;
        let is_text = sample.iter().all(|byte| *byte >= b' ' || byte.is_ascii_whitespace());
        Ok(if sample.iter().all(|&byte| byte == 0) {
            (Cause::Zeros, Recipe::Nothing)
        } else if sample.starts_with(&[0x1F, 0x8B]) {
            (Cause::Gzip, Recipe::Nothing)
        } else if is_text && sample.trim_ascii_start().starts_with(b"{") {
            (Cause::PlainText, Recipe::Verbatim)
        } else {
            (Cause::Foreign, Recipe::Nothing)
        })
    }

    fn decode(&mut self, range: Range<u64>) -> Result<End> {
        let mut decoder = Decoder::new(FileRange { file: self.file.clone(), range });
        self.measure(&mut decoder)?;
        Ok(decoder.end().unwrap_or(End::Corrupt))
    }

    fn measure(&mut self, mut text: impl Read) -> Result<Measure> {
        let (mut measuring, mut piece) = (Measuring::default(), Vec::new());
        loop {
            read_piece(&mut text, &mut piece, PIECE)?;
            if piece.is_empty() {
                return Ok(measuring.finish());
            }
            self.allowance = self.allowance.checked_sub(piece.len() as u64).ok_or(Limit::Text)?;
            measuring.add(&piece)?;
        }
    }
}
