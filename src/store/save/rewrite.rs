//! Writes the candidate, which is the file that replaces the log if the save is accepted.
//!
//! Each step of the alignment goes to the framer, which copies the frames that did not change and compresses the
//! others, and into the line map, which the judge reads afterwards.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::Path;

use super::Part;
use super::align::{AlignStep, align};
use super::in_place;
use super::line_map::LineMap;
use super::pieces::PieceFollower;
use super::tidy::LineSpan;
use crate::agents::following::StreamPieces;
use crate::agents::{FixedOffsets, Rule, Version};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::frames::{self, Chunk, ChunkKind, Encoding, Framer, Framing, Source, TextReader};
use crate::store::Warning;
use crate::sys::{self, fs::File};

pub(super) const WRITE_BUFFER: usize = 256 << 10;
const WRITEBACK_EVERY: usize = 4 << 20;

/// The description of one rewrite of a log.
pub(super) struct RewriteJob<'a> {
    pub old: &'a Version,
    /// This is the first row of the old version.
    pub header: &'a [u8],
    pub part: Part,
    /// This is the range of `part` in the old text.
    pub replaced: Range<u64>,
    pub fixed: Option<&'a FixedOffsets>,
    /// If this is set, the stream pieces of each edited reply are made to follow its message.
    pub pieces: Option<&'a dyn StreamPieces>,
    pub allow_drop: bool,
    /// If this is true, the header must be alone in the first frame, and no frame may be skippable.
    pub strict: bool,
    /// If this is true, the frames are made to meet `strict` even when no row changes.
    pub mend_container: bool,
    pub cut_torn_tail: bool,
    /// This is true if the file will be synced, so that writing to the disk may as well begin early.
    pub is_synced: bool,
}

/// What a rewrite changed.
pub(super) struct Rewritten {
    pub map: LineMap,
    pub frames_changed: u64,
    pub replies_recut: u64,
    pub warnings: Vec<Warning>,
    strict: bool,
    /// This is the length that the new text must have.
    len: u64,
    accepted_salvages: usize,
}

impl RewriteJob<'_> {
    /// Writes the new version to `out`. Returns `None` if the text, once tidied, is the same as the old one.
    pub fn run(&self, text: &mut dyn Source, out: &File, spool_dir: &Path) -> Result<Option<Rewritten>> {
        self.rewrite(text, out, spool_dir).doing("write the new version", &self.old.path)?
    }

    /// The outer error is a failure to read or write, and the inner error is a refusal of the text.
    fn rewrite(
        &self,
        text: &mut dyn Source,
        out: &File,
        spool_dir: &Path,
    ) -> frames::Result<Result<Option<Rewritten>>> {
        let old = &self.old.text;
        let mut reader = old.reader();
        let replaced = self.replaced.clone();
        let own_rows = whole_rows(&mut reader, replaced.clone())?;
        let mut follower = self.pieces.map(|agent| PieceFollower::new(agent, self.old, self.header));
        let rows = match &mut follower {
            Some(follower) if self.part != Part::Whole => follower.whole_replies(own_rows.clone())?,
            _ => own_rows.clone(),
        };
        let context = (
            reader.count_newlines(rows.start..own_rows.start)?,
            reader.count_newlines(own_rows.end..rows.end)?,
        );
        let home = if let Part::Frame(number) = self.part { Some(number) } else { None };
        let framing = Framing { strict: self.strict, home, cut_torn_tail: self.cut_torn_tail };
        let mut writer = StepWriter {
            framer: Framer::new(
                old,
                BufWriter::with_capacity(
                    WRITE_BUFFER,
                    CandidateOutput { file: out, is_synced: self.is_synced, unsent: 0 },
                ),
                framing,
                spool_dir,
            )?,
            map: LineMap::starting_at(old.line_at(rows.start)?, context),
            len: old.len(),
            damaged: old.index().damaged().collect(),
            home: framing.home,
            touched: BTreeMap::new(),
        };
        let repairs_frames = self.mend_container && self.strict && self.container_is_faulty()?;
        if repairs_frames
            && !old.first_row_is_alone()?
            && old.index().chunks().first().is_some_and(|chunk| chunk.damage().is_none())
        {
            writer.framer.edit_at(0)?;
        }
        // If rows of the log follow a text that lacks its last newline, the log's own newline stands in.
        let lacks_newline = own_rows.end == replaced.end
            && rows.end > replaced.end
            && !text.bytes_at(text.len().saturating_sub(1))?.starts_with(b"\n");
        let mut new = WithWholeRows {
            log: old.reader(),
            before: rows.start..replaced.start,
            text,
            after: replaced.end - u64::from(lacks_newline)..rows.end,
        };
        let sink = &mut |step, new: &mut dyn Source| match &mut follower {
            Some(follower) => follower.take(step, new, &mut writer),
            None => writer.take(step, new),
        };
        if let Some(fixed) = self.fixed {
            log::debug!("aligning in place, because the rows of this log must keep their offsets");
            if let Some(refusal) =
                in_place::InPlaceAligner::new(self.old, fixed, rows, &mut new, sink).run(self.allow_drop)?
            {
                return Ok(Err(refusal));
            }
        } else {
            align(&mut reader, rows, &mut new, sink)?;
        }
        if writer.map.rows_changed() == 0 && !repairs_frames && !self.cut_torn_tail {
            return Ok(Ok(None));
        }

        let StepWriter { framer, map, len, touched, .. } = writer;
        let reframed = framer.finish()?;
        if let Some(line) = touched.values().find_map(|touch| touch.line.filter(|_| !touch.marker_is_gone)) {
            log::debug!("the save is refused, because it changes salvaged rows at line {line}");
            let message = "these rows were read from a damaged part of the file, and cannot be changed yet";
            let hint = "first accept them by deleting the `#sessionfs damaged` line above them";
            return Ok(Err(Error::invalid(&self.old.path, line, Rule::Damaged, message).with_hint(hint)));
        }
        let mut warnings = Vec::new();
        if reframed.cut_torn_tail {
            warnings.push(Warning::TornTailCut);
        }
        if !touched.is_empty() {
            warnings.push(Warning::SalvagesAccepted(touched.len() as u64));
        }
        let (frames_changed, strict) = (reframed.frames_changed, self.strict);
        Ok(Ok(Some(Rewritten {
            map,
            frames_changed,
            replies_recut: follower.map_or(0, |follower| follower.replies),
            warnings,
            strict,
            len,
            accepted_salvages: touched.len(),
        })))
    }

    fn container_is_faulty(&self) -> frames::Result<bool> {
        let (text, index) = (&self.old.text, self.old.text.index());
        let has_skippable = index.chunks().iter().any(|chunk| chunk.kind == ChunkKind::Skippable);
        let starts_damaged = index.chunks().first().is_none_or(|chunk| chunk.damage().is_some());
        Ok(index.encoding == Encoding::Zstd
            && (has_skippable || !starts_damaged && text.len() > 0 && !text.first_row_is_alone()?))
    }
}

impl Rewritten {
    /// Checks that the candidate reads back as it was meant to be written.
    pub fn verify(&self, old: &Version, new: &Version) -> Result<()> {
        let (before, after) = (old.text.index(), new.text.index());
        let is_meant = after.text_len() == self.len
            && after.rows() + self.map.deleted == before.rows() + self.map.inserted
            && after.damaged().count() + self.accepted_salvages == before.damaged().count();
        if !is_meant {
            let message =
                "the new version does not read back as it was written; check the disk, and try again";
            return Err(Error::new(ErrorKind::Io(None), &old.path, ErrorCode::Io, message));
        }
        let is_alone = |version: &Version| version.text.first_row_is_alone().doing("read it", &version.path);
        if self.strict && after.encoding == Encoding::Zstd && is_alone(old)? && !is_alone(new)? {
            let message = "the log would not start with its header; put the header line back";
            return Err(Error::invalid(&old.path, 1, Rule::Header, message));
        }
        Ok(())
    }
}

/// The candidate file, which starts writing back to the disk while it is still being written.
struct CandidateOutput<'a> {
    file: &'a File,
    is_synced: bool,
    /// This counts the bytes written since the last writeback began.
    unsent: usize,
}

impl Write for CandidateOutput<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_synced && self.unsent >= WRITEBACK_EVERY {
            sys::start_writeback(self.file);
            self.unsent = 0;
        }
        self.file.write(bytes).inspect(|count| self.unsent += count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// What an edit did to one stretch of damage.
#[derive(Default)]
struct DamageEdit {
    line: Option<u64>,
    marker_is_gone: bool,
}

/// The consumer of the alignment's steps, which writes the frames and fills the line map.
pub(super) struct StepWriter<'a> {
    framer: Framer<BufWriter<CandidateOutput<'a>>>,
    map: LineMap,
    len: u64,
    damaged: Vec<&'a Chunk>,
    home: Option<u64>,
    /// These are the stretches of damage that the edit touched, by their offset in the stored file.
    touched: BTreeMap<u64, DamageEdit>,
}

impl StepWriter<'_> {
    pub fn take(&mut self, step: AlignStep, text: &mut dyn Source) -> frames::Result<()> {
        match step {
            AlignStep::Kept(lines) => self.keep(lines),
            AlignStep::Blank => self.map.skip_blank(),
            AlignStep::Inserted { at, new } => {
                self.note_damage(at..at);
                self.framer.insert_at(at)?;
                self.add(&new, text)?;
                self.map.insert();
            }
            AlignStep::Changed { old, new } => {
                self.framer.edit_at(old.whole.start)?;
                self.add(&new, text)?;
                self.remove(&old)?;
                self.map.change();
            }
            AlignStep::Deleted { old, .. } => {
                self.framer.edit_at(old.whole.start)?;
                self.remove(&old)?;
                self.map.delete();
            }
            AlignStep::Padded { old, mut row, is_written } => {
                row.resize((old.whole.end - old.whole.start - 1) as usize, b' ');
                self.change(&old, &row)?;
                if !is_written {
                    self.map.unwritten();
                }
            }
            AlignStep::KeptBlank => {
                self.map.keep(1);
                self.map.unwritten();
            }
        }
        Ok(())
    }

    pub fn keep(&mut self, lines: u64) {
        self.map.keep(lines);
    }

    /// Writes `row` in the place of the next old line.
    pub fn change(&mut self, old: &LineSpan, row: &[u8]) -> frames::Result<()> {
        self.amend(0, old, row)?;
        self.map.keep(1);
        Ok(())
    }

    /// Writes `row` in the place of a line that was kept, this many lines ago. No later line may have been edited.
    pub fn amend(&mut self, lines_back: u64, old: &LineSpan, row: &[u8]) -> frames::Result<()> {
        self.framer.edit_at(old.whole.start)?;
        self.add_row(row)?;
        self.map.amend(lines_back);
        self.remove(old)
    }

    /// Inserts `row` at this offset of the old text.
    pub fn insert(&mut self, at: u64, row: &[u8]) -> frames::Result<()> {
        self.note_damage(at..at);
        self.framer.insert_at(at)?;
        self.map.insert();
        self.add_row(row)
    }

    fn add_row(&mut self, row: &[u8]) -> frames::Result<()> {
        self.len += row.len() as u64 + 1;
        self.framer.add(row)?;
        self.framer.add(b"\n")
    }

    fn add(&mut self, line: &LineSpan, text: &mut dyn Source) -> frames::Result<()> {
        self.len += line.row.end - line.row.start + 1;
        text.feed(line.row.clone(), &mut |bytes| self.framer.add(bytes))?;
        self.framer.add(b"\n")
    }

    fn remove(&mut self, line: &LineSpan) -> frames::Result<()> {
        self.len -= line.whole.end - line.whole.start;
        self.note_damage(line.whole.clone());
        self.framer.drop_until(line.whole.end)
    }

    fn note_damage(&mut self, edited: Range<u64>) {
        let first = self.damaged.partition_point(|chunk| chunk.text().end < edited.start);
        for chunk in self.damaged[first..].iter().take_while(|chunk| chunk.text().start <= edited.end) {
            let is_inside = chunk.text().start < edited.end && edited.start < chunk.text().end;
            if is_inside || edited.is_empty() && self.home == Some(chunk.first_frame()) {
                let touch = self.touched.entry(chunk.stored.start).or_default();
                touch.marker_is_gone |= chunk.marker() == Some(edited.clone());
                touch.line.get_or_insert(self.map.written_line());
            }
        }
    }
}

/// Widens `range` to whole lines, because other tools end frames in the middle of rows.
pub(super) fn whole_rows(text: &mut TextReader, range: Range<u64>) -> frames::Result<Range<u64>> {
    let end = if text.row_start(range.end)? == range.end { range.end } else { text.row_end(range.end)? };
    Ok(text.row_start(range.start)?..end)
}

/// The new text of a frame, extended at both ends with the rest of any row or reply that the frame cuts through.
struct WithWholeRows<'a> {
    log: TextReader,
    before: Range<u64>,
    text: &'a mut dyn Source,
    after: Range<u64>,
}

impl Source for WithWholeRows<'_> {
    fn len(&self) -> u64 {
        self.before.end - self.before.start + self.text.len() + self.after.end - self.after.start
    }

    fn bytes_at(&mut self, offset: u64) -> frames::Result<&[u8]> {
        let text_start = self.before.end - self.before.start;
        let part = match offset.checked_sub(text_start) {
            None => self.before.start + offset..self.before.end,
            Some(within) if within < self.text.len() => return self.text.bytes_at(within),
            Some(within) => self.after.start + within - self.text.len()..self.after.end,
        };
        if part.is_empty() {
            return Ok(&[]);
        }
        let bytes = self.log.bytes_at(part.start)?;
        Ok(&bytes[..bytes.len().min((part.end - part.start) as usize)])
    }
}
