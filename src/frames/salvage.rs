//! Handles stored bytes that are not an intact frame: it finds where the damage ends, and which rows can still be
//! read.
//!
//! A stretch of damage ends at the next real frame. The zstd magic number can also occur inside data, so a frame
//! counts as real only if its headers are valid, and it either decodes or is followed by another magic number.

use std::io::{self, Cursor, Read};
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::cache::PIECE;
use super::decode::{DecodeEnd, Decoder, decode_into, read_piece};
use super::index::{Chunk, ChunkKind, TextStats, TextStatsBuilder};
use super::source::{FileRange, FileSource, Source};
use super::walk::{FrameProbe, MAGIC, MAX_BLOCK, walk};
use super::{Limit, MAX_TEXT, Result};
use crate::sys::fs::File;

/// The words with which every damage marker starts.
pub const MARKER: &str = "#sessionfs damaged";

/// What is wrong with a stretch of stored bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum DamageCause {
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

/// A description of one stretch of damaged bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Damage {
    pub cause: DamageCause,
    pub bytes: u64,
    /// The number of salvaged rows that follow the marker.
    pub rows: u64,
    /// Whether the text before the damage ends inside a row, so that a newline must come before the marker.
    pub(super) breaks_row: bool,
    pub(super) recipe: SalvageMethod,
}

/// A line of a log's text that stands for damage.
#[derive(Clone, Debug)]
pub struct Marker {
    /// The marker's line, counted from 1.
    pub line: u64,
    pub damage: Damage,
    /// The offset of the damaged bytes in the stored file. This is `None` if the log was restored from a text that
    /// had the marker, and so stores the marker instead of those bytes.
    pub stored_at: Option<u64>,
}

impl Damage {
    /// Returns the damage that `row` describes, if the row is exactly a marker. Backups and restored logs contain
    /// markers, so their wording is a stored format and must not change.
    #[inline]
    pub fn of_marker(row: &[u8]) -> Option<Self> {
        row.strip_prefix(MARKER.as_bytes()).and_then(|words| Self::parse(words, row))
    }

    #[cold]
    fn parse(words: &[u8], row: &[u8]) -> Option<Self> {
        use DamageCause::*;
        let mut clauses = str::from_utf8(words).ok()?.strip_prefix(": ")?.split("; ");
        let (stated, size, salvage) = (clauses.next()?, clauses.next()?, clauses.next()?);
        let causes = [BadChecksum, BrokenFrame, Zeros, PlainText, Gzip, Foreign, Dictionary, Window];
        let (bytes, hash) = size.split_once(" stored bytes, hash ")?;
        let damage = Self {
            cause: causes.into_iter().find(|cause| cause.to_string() == stated)?,
            bytes: bytes.parse().ok()?,
            rows: salvage.split_once(' ')?.0.parse().ok()?,
            breaks_row: false,
            recipe: SalvageMethod::Nothing,
        };
        let exact = damage.preface(u128::from_str_radix(hash, 16).ok()?);
        (exact.trim_end().as_bytes() == row).then_some(damage)
    }

    /// Returns the marker line that comes before the salvaged rows. It names no offset, so edits elsewhere do not
    /// change it.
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

/// The way to get text out of damaged bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum SalvageMethod {
    Nothing,
    /// The bytes are already text.
    Verbatim,
    /// The bytes are decoded up to the fault.
    Decode,
    /// The bytes are one block and its checksum, after `skip` bytes of damaged headers, and are decoded with new
    /// headers.
    Rebuild {
        skip: u8,
        compressed: bool,
    },
}

impl SalvageMethod {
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

/// Returns the headers of a frame that has a checksum, a 2 MiB window and one block.
fn fresh_headers(size: u64, compressed: bool) -> Vec<u8> {
    let block = size << 3 | if compressed { 0b101 } else { 0b001 };
    [&MAGIC[..], &[0x04, 0x58], &block.to_le_bytes()[..3]].concat()
}

/// The search for the end and the contents of each damaged stretch in one file.
pub(super) struct Salvager<'a> {
    file: &'a Arc<File>,
    stored: FileSource<'a>,
    /// The bytes that may still be read while trying possible frames, so that no file can make the search quadratic.
    search_budget: u64,
    /// The bytes that may still be decoded, so that many decompression bombs cost no more than a single bomb.
    decode_budget: u64,
}

impl<'a> Salvager<'a> {
    pub fn new(file: &'a Arc<File>, len: u64) -> Self {
        let search_budget = 16 * len + (256 << 20);
        Self { file, stored: FileSource::new(file, len), search_budget, decode_budget: 2 * MAX_TEXT }
    }

    /// Returns the torn or damaged chunk that starts at `start`, where no intact frame starts.
    pub fn chunk(&mut self, start: u64, breaks_row: bool) -> Result<Chunk> {
        let found = walk(&mut self.stored, start)?;
        let bad_checksum_until = match found {
            FrameProbe::Frame { end, .. } if self.decode(start..end)? == DecodeEnd::BadChecksum => Some(end),
            _ => None,
        };
        let end = self.next_frame(start, bad_checksum_until)?;
        let (range, is_last) = (start..end, end == self.stored.len());
        let hash = self.stored.hash(range.clone())?;

        let (cause, recipe) = match (found, self.rebuild(range.clone())?) {
            (FrameProbe::NeedsDictionary, recipe) => {
                (DamageCause::Dictionary, recipe.unwrap_or(SalvageMethod::Nothing))
            }
            (FrameProbe::WindowTooLarge, recipe) => {
                (DamageCause::Window, recipe.unwrap_or(SalvageMethod::Nothing))
            }
            (_, Some(recipe)) => (DamageCause::BrokenFrame, recipe),
            (FrameProbe::Cut, None)
                if is_last && (end - start < 4 || matches!(self.decode(range.clone())?, DecodeEnd::Cut)) =>
            {
                let rows = self.measure(SalvageMethod::Decode.open(self.file, range.clone()))?;
                let whole = self.measure(
                    SalvageMethod::Decode.open(self.file, range.clone()).take(rows.len - rows.tail),
                )?;
                return Ok(Chunk::new(ChunkKind::Torn, range, hash, whole, u64::from(whole.len > 0)));
            }
            _ if bad_checksum_until == Some(end) => (DamageCause::BadChecksum, SalvageMethod::Decode),

            (FrameProbe::Foreign, _) => self.name_foreign(range.clone())?,
            _ => (DamageCause::BrokenFrame, SalvageMethod::Decode),
        };
        let rows = self.measure(recipe.open(self.file, range.clone()))?;
        let damage = Damage { cause, bytes: end - start, rows: rows.newlines, breaks_row, recipe };
        let salvage = recipe.open(self.file, range.clone()).take(rows.len - rows.tail);
        let measure = self.measure(Cursor::new(damage.preface(hash)).chain(salvage))?;
        Ok(Chunk::new(ChunkKind::Damaged(Box::new(damage)), range, hash, measure, 1))
    }

    /// Returns the offset of the next real frame, or the end of the file. `claimed_end` is the stated end of a frame
    /// whose only fault is its checksum.
    fn next_frame(&mut self, start: u64, claimed_end: Option<u64>) -> Result<u64> {
        let len = self.stored.len();
        let mut from = start + 1;
        while let Some(candidate) = self.find_magic(from, claimed_end.unwrap_or(len))? {
            if self.search_budget == 0 {
                return Ok(len);
            }
            let is_true = match claimed_end {
                // Every block decoded, so this magic number is just data, unless a wrong block length swallowed whole
                // frames.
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
        let Some(end) = self.try_frame_at(start)? else { return Ok(false) };
        let next = self.stored.at_least(end, MAGIC.len())?;
        Ok(next.starts_with(&MAGIC)
            || matches!(self.decode(start..end)?, DecodeEnd::Sound | DecodeEnd::BadChecksum))
    }

    fn chain_reaches(&mut self, mut at: u64, end: u64) -> Result<bool> {
        while at < end {
            let Some(next) = self.try_frame_at(at)? else { return Ok(false) };
            at = next;
        }
        Ok(true)
    }

    /// Returns the end of the frame at `start`, if its headers are valid, and charges the search for the bytes
    /// covered.
    fn try_frame_at(&mut self, start: u64) -> Result<Option<u64>> {
        let (end, reached) = match walk(&mut self.stored, start)? {
            FrameProbe::Frame { end, .. } => (Some(end), end),
            FrameProbe::Cut => (None, self.stored.len()),
            FrameProbe::Broken { at } => (None, at),
            _ => (None, start),
        };
        self.search_budget = self.search_budget.saturating_sub(reached - start + 256);
        Ok(end)
    }

    /// Tries to decode the bytes as one block with new headers. The checksum shows whether a guess is right.
    fn rebuild(&mut self, range: Range<u64>) -> Result<Option<SalvageMethod>> {
        if range.end - range.start > MAX_BLOCK + 32 {
            return Ok(None);
        }
        let bytes = self.stored.to_vec(range)?;
        let mut text = Vec::with_capacity(MAX_BLOCK as usize);
        // These are the possible lengths of a frame's header and its first block's header together. A length below 9
        // occurs when a truncated frame before this frame has taken the start of the magic number as the end of its
        // own checksum.
        let guesses =
            [9, 10, 11, 12, 13, 8, 7, 6, 5].into_iter().flat_map(|skip| [(skip, true), (skip, false)]);
        for (skip, compressed) in guesses {
            let Some(body) = bytes.get(usize::from(skip)..).filter(|body| body.len() > 4) else { continue };
            if decode_into(&[&fresh_headers(body.len() as u64 - 4, compressed), body].concat(), &mut text) {
                return Ok(Some(SalvageMethod::Rebuild { skip, compressed }));
            }
        }
        Ok(None)
    }

    fn name_foreign(&mut self, range: Range<u64>) -> Result<(DamageCause, SalvageMethod)> {
        let sample = self.stored.to_vec(range.start..range.end.min(range.start + 4096))?;
        let is_text = sample.iter().all(|byte| *byte >= b' ' || byte.is_ascii_whitespace());
        Ok(if sample.iter().all(|&byte| byte == 0) {
            (DamageCause::Zeros, SalvageMethod::Nothing)
        } else if sample.starts_with(&[0x1F, 0x8B]) {
            (DamageCause::Gzip, SalvageMethod::Nothing)
        } else if is_text && sample.trim_ascii_start().starts_with(b"{") {
            (DamageCause::PlainText, SalvageMethod::Verbatim)
        } else {
            (DamageCause::Foreign, SalvageMethod::Nothing)
        })
    }

    fn decode(&mut self, range: Range<u64>) -> Result<DecodeEnd> {
        let mut decoder = Decoder::new(FileRange { file: self.file.clone(), range });
        self.measure(&mut decoder)?;
        Ok(decoder.end().unwrap_or(DecodeEnd::Corrupt))
    }

    fn measure(&mut self, mut text: impl Read) -> Result<TextStats> {
        let (mut measuring, mut piece) = (TextStatsBuilder::default(), Vec::new());
        loop {
            read_piece(&mut text, &mut piece, PIECE)?;
            if piece.is_empty() {
                return Ok(measuring.finish());
            }
            self.decode_budget = self.decode_budget.checked_sub(piece.len() as u64).ok_or(Limit::Text)?;
            measuring.add(&piece)?;
        }
    }
}
