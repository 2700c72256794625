//! Makes the stream pieces of each edited reply follow its message, while the candidate is being written.
//!
//! [`PieceFollower`] stands between the alignment and the writer. It looks only at the rows around a difference, so a
//! save needs no further pass over the log, and one that touches no reply costs a look at each changed row's type.
//!
//! The pieces may be in rows before their reply, and the alignment has reported those as kept by the time that it
//! finds the reply changed. But kept rows are copied only when a later edit is written, so they can still be amended.

use std::collections::VecDeque;
use std::ops::Range;

use super::align::AlignStep;
use super::rewrite::StepWriter;
use super::tidy::LineSpan;
use crate::agents::following::{RowRole, StreamPieces};
use crate::agents::{self, Version};
use crate::frames::{Result, Source, TextReader};

/// A reply whose rows take more bytes is left as it was written, so that memory stays bounded.
const LONGEST_REPLY: u64 = 32 << 20;
/// The search for the first piece of a reply goes back this far at first.
const FIRST_REACH: u64 = 8 << 10;

pub(super) struct PieceFollower<'a> {
    finder: ReplyFinder<'a>,
    old: TextReader,
    /// The old text before this offset has been written, and can no longer be amended.
    written: u64,
    /// Any reply before this offset of the new text has been dealt with.
    examined: u64,
    /// These are the recut rows that the alignment has not reached yet, each with its offset in the new text.
    waiting: VecDeque<(u64, Vec<u8>)>,
    /// These are the offsets of the next step in the old and the new text. They hold only while a row is waiting.
    next: (u64, u64),
    /// This counts the replies whose pieces were cut again.
    pub replies: u64,
}

impl<'a> PieceFollower<'a> {
    pub fn new(agent: &'a dyn StreamPieces, log: &Version, header: &[u8]) -> Self {
        let finder = ReplyFinder { agent, has_piece_rows: agent.has_piece_rows(header) };
        let (old, waiting) = (log.text.reader(), VecDeque::new());
        Self { finder, old, written: 0, examined: 0, waiting, next: (0, 0), replies: 0 }
    }

    /// Widens a range of the log's lines so that it cuts through no reply, as a frame may.
    pub fn whole_replies(&mut self, mut lines: Range<u64>) -> Result<Range<u64>> {
        if self.finder.has_piece_rows {
            let [at_start, at_end] = [lines.start, lines.end].map(|edge| {
                let rows = self.finder.reply_around(&mut self.old, edge)?.rows;
                let span =
                    rows.first().zip(rows.last()).map(|(first, last)| first.0.whole.start..last.0.whole.end);
                Result::Ok(span.filter(|span| span.start < edge))
            });
            lines.start = at_start?.map_or(lines.start, |reply| reply.start);
            lines.end = at_end?.map_or(lines.end, |reply| reply.end);
        }
        Ok(lines)
    }

    /// Passes a step on to the writer, with any row of it recut.
    pub fn take(&mut self, step: AlignStep, text: &mut dyn Source, writer: &mut StepWriter) -> Result<()> {
        let (old, new) = match &step {
            &AlignStep::Kept(lines) => return self.keep(lines, text, writer),
            AlignStep::Blank if !self.waiting.is_empty() => {
                self.next.1 = text.row_end(self.next.1)?;
                return writer.take(step, text);
            }
            AlignStep::Blank | AlignStep::KeptBlank | AlignStep::Padded { .. } => {
                return writer.take(step, text);
            }
            AlignStep::Changed { old, new } => (old.whole.clone(), new.whole.clone()),
            AlignStep::Inserted { at, new } => (*at..*at, new.whole.clone()),
            AlignStep::Deleted { old, at } => (old.whole.clone(), *at..*at),
        };
        let may_touch_reply = match &step {
            _ if new.start < self.examined => false,
            AlignStep::Changed { new, .. } | AlignStep::Inserted { new, .. } => {
                self.finder.role(text, new)? != RowRole::Boundary
            }
            // Of several deleted rows in a row, the first is enough.
            _ => self.finder.has_piece_rows && old.start > self.written,
        };
        if may_touch_reply {
            self.examine((old.start, new.start), new.is_empty(), text, writer)?;
        }
        (self.written, self.next) = (old.end, (old.end, new.end));
        let recut = if new.is_empty() { None } else { self.recut_row_at(new.start) };
        match (step, recut) {
            (AlignStep::Changed { old, .. }, Some(row)) => self.change(old, &row, writer),
            (AlignStep::Inserted { at, .. }, Some(row)) => writer.insert(at, &row),
            (step, _) => writer.take(step, text),
        }
    }

    fn keep(&mut self, mut lines: u64, text: &mut dyn Source, writer: &mut StepWriter) -> Result<()> {
        while lines > 0 && !self.waiting.is_empty() {
            let (old, new_start) = (LineSpan::at(&mut self.old, self.next.0)?, self.next.1);
            (self.next, lines) = ((old.whole.end, text.row_end(new_start)?), lines - 1);
            match self.recut_row_at(new_start) {
                Some(row) => self.change(old, &row, writer)?,
                None => writer.keep(1),
            }
        }
        if lines > 0 {
            writer.keep(lines);
        }
        Ok(())
    }

    fn recut_row_at(&mut self, offset: u64) -> Option<Vec<u8>> {
        self.waiting.front().filter(|(at, _)| *at == offset)?;
        self.waiting.pop_front().map(|(_, row)| row)
    }

    /// Writes a recut row, unless it is the stored row again, as in an editor's second save.
    fn change(&mut self, old: LineSpan, row: &[u8], writer: &mut StepWriter) -> Result<()> {
        self.written = old.whole.end;
        if old.row.end - old.row.start == row.len() as u64 && self.old.to_vec(old.row.clone())? == row {
            writer.keep(1);
            return Ok(());
        }
        writer.change(&old, row)
    }

    /// Recuts the reply, if any, that a difference at these offsets of the old and the new text lies in.
    fn examine(
        &mut self,
        (old_at, new_at): (u64, u64),
        is_deletion: bool,
        text: &mut dyn Source,
        writer: &mut StepWriter,
    ) -> Result<()> {
        let saved = self.finder.reply_around(text, new_at)?;
        if saved.rows.is_empty() {
            self.examined = saved.searched;
            return Ok(());
        }
        let stored = self.finder.reply_around(&mut self.old, old_at)?;
        let (stored_rows, saved_rows) = (stored.read(&mut self.old)?, saved.read(text)?);
        let recut = self.finder.agent.recut(&stored_rows, &saved_rows);
        // Deleted rows may be of another reply, and a later difference then finds the right one.
        if recut.is_some() || !is_deletion {
            self.examined = saved.searched;
        }
        let own_rows: Vec<_> = saved.own_rows().collect();
        let (mut amended, mut waiting) = (Vec::new(), Vec::new());
        for (index, row) in recut.into_iter().flatten() {
            let (position, line) = own_rows[index];
            if position >= saved.rows_before {
                waiting.push((line.whole.start, row));
                continue;
            }
            // The rows just before the difference were kept, so they are the same in both texts.
            let old =
                (stored.rows_before + position).checked_sub(saved.rows_before).map(|at| &stored.rows[at].0);
            let Some(old) = old.filter(|old| old.whole.start >= self.written) else { return Ok(()) };
            amended.push((old, row));
        }
        self.replies += u64::from(!amended.is_empty() || !waiting.is_empty());
        self.waiting.extend(waiting);
        let first = amended.first().map_or(old_at, |(old, _)| old.whole.start);
        let (mut counted, mut lines_back) = (first, self.old.count_newlines(first..old_at)?);
        for (old, row) in amended {
            lines_back -= self.old.count_newlines(counted..old.whole.start)?;
            counted = old.whole.start;
            writer.amend(lines_back, old, &row)?;
        }
        Ok(())
    }
}

/// Finds the rows of a reply by their types, without parsing them.
struct ReplyFinder<'a> {
    agent: &'a dyn StreamPieces,
    has_piece_rows: bool,
}

/// The rows from the last boundary before a reply to the reply itself. There are none if no reply was found.
#[derive(Default)]
struct ReplyRows {
    rows: Vec<(LineSpan, RowRole)>,
    /// This many of the rows come before the offset at which the search began.
    rows_before: usize,
    /// The search ended at this offset.
    searched: u64,
}

impl ReplyRows {
    /// Returns the reply and its pieces, each with its position among all the rows.
    fn own_rows(&self) -> impl Iterator<Item = (usize, &LineSpan)> {
        let own = self.rows.iter().enumerate().filter(|(_, (_, role))| *role != RowRole::Unrelated);
        own.map(|(position, (line, _))| (position, line))
    }

    fn read(&self, text: &mut dyn Source) -> Result<Vec<Vec<u8>>> {
        self.own_rows().map(|(_, line)| text.to_vec(line.row.clone())).collect()
    }
}

impl ReplyFinder<'_> {
    /// Finds the reply that the line at `offset` is, or stands amid the pieces of.
    fn reply_around(&self, text: &mut dyn Source, offset: u64) -> Result<ReplyRows> {
        let (mut after, mut searched) = (Vec::new(), offset);
        while after.last().is_none_or(|(_, role)| *role != RowRole::Reply) {
            if searched >= text.len() {
                return Ok(ReplyRows { searched, ..ReplyRows::default() });
            }
            let line = LineSpan::at(text, searched)?;
            searched = line.whole.end;
            match self.role(text, &line)? {
                _ if searched - offset > LONGEST_REPLY => {
                    return Ok(ReplyRows { searched, ..ReplyRows::default() });
                }
                _ if line.is_blank() => {}
                RowRole::Boundary => return Ok(ReplyRows { searched, ..ReplyRows::default() }),
                role => after.push((line, role)),
            }
        }
        Ok(match self.rows_before(text, offset)? {
            Some(before) => ReplyRows { rows_before: before.len(), rows: [before, after].concat(), searched },
            None => ReplyRows { searched, ..ReplyRows::default() },
        })
    }

    /// Returns the rows between the last boundary or reply and `offset`, or `None` if they are too long.
    fn rows_before(&self, text: &mut dyn Source, offset: u64) -> Result<Option<Vec<(LineSpan, RowRole)>>> {
        if !self.has_piece_rows {
            return Ok(Some(Vec::new()));
        }
        // Reading backwards is slow, so each round reads forwards from further back.
        let mut reach = FIRST_REACH;
        while reach <= LONGEST_REPLY {
            let (mut rows, mut has_start) = (Vec::new(), offset <= reach);
            let mut at = if has_start { 0 } else { text.row_end(offset - reach)? };
            while at < offset {
                let line = LineSpan::at(text, at)?;
                at = line.whole.end;
                match self.role(text, &line)? {
                    _ if line.is_blank() => {}
                    RowRole::Boundary | RowRole::Reply => (rows, has_start) = (Vec::new(), true),
                    role => rows.push((line, role)),
                }
            }
            if has_start {
                return Ok(Some(rows));
            }
            reach *= 4;
        }
        Ok(None)
    }

    fn role(&self, text: &mut dyn Source, line: &LineSpan) -> Result<RowRole> {
        // The type is nearly always the first member, and then the row need not be read.
        let start = text.bytes_at(line.row.start)?.strip_prefix(br#"{"type":""#);
        let name = start.and_then(|rest| {
            let end = memchr::memchr3(b'"', b'\\', b'\n', rest).filter(|&end| rest[end] == b'"')?;
            str::from_utf8(&rest[..end]).ok()
        });
        let role = match name {
            Some(name) => self.agent.role_of(name),
            None if line.row.end - line.row.start > LONGEST_REPLY => RowRole::Boundary,
            None => self
                .agent
                .role_of(&agents::row_head(&text.to_vec(line.row.clone())?).kind.unwrap_or_default()),
        };
        Ok(if self.has_piece_rows || role == RowRole::Reply { role } else { RowRole::Boundary })
    }
}
