//! Repairs the text of one log, in passes that each read one temporary file and write the next.
//!
//! Each round asks the rules for the faults, and runs the pass for the earliest [`Stage`] that has any. The rounds
//! end when no fault is left, or when a pass changes nothing. So the rules alone say what is wrong, and a correction
//! that uncovers or causes another fault is followed up.

use std::io;
use std::path::PathBuf;

use super::changes::{self, RepairRecord};
use super::faults::{Criteria, Fault, Faults, Stage};
use super::lines::RowSplitter;
use super::{goal, header, members, next_turn, order, structure};
use crate::agents::dsh::model::formats::{CLOSED_PAYLOADS, SEED_MARKER};
use crate::agents::dsh::model::{Appender, Event, EventKind, MeteredSurface, NewRow, expand_seqs};
use crate::agents::{Options, Problem, Rule, Severity, Version};
use crate::error::{self, Context};
use crate::frames::{ChunkKind, Encoding, FileSource, MAX_ROW, Source};
use crate::rows::json::{PathSegment, Scanner, Value};
use crate::rows::splice::{Splice, array};
use crate::rows::spool::{Spool, SpoolWriter};
use crate::sys::fs::File;

/// From this round on, a row that is still at fault is moved into a carrier row as a whole.
const LAST_RESORT_FROM: usize = 14;
const MOST_ROUNDS: usize = 24;
/// The rounds for the next turn have a limit of their own, because each corrects only as many faults as the rules
/// report at once.
const MOST_NEXT_TURN_ROUNDS: usize = 64;

/// The result of repairing a working copy.
pub enum RepairResult {
    /// The target release opens the log, whose rows take `events` seqs. `left` holds the problems that only the user
    /// can settle, and a fault of the next turn if no pass could correct it.
    Opens { events: u64, left: Vec<Problem> },
    /// The target release refuses the log because of this problem, which no pass could correct.
    Refused(Problem),
    /// The repair stopped, because this problem may be the work of a newer release.
    Newer(Problem),
}

/// The header and the rows of the log that is being repaired.
pub struct WorkingCopy {
    /// The header is `{}` if the log has none.
    pub header: Vec<u8>,
    pub has_header: bool,
    /// This is the number of rows that could be read, not counting the header.
    pub readable: u64,
    pub first_time: Option<i64>,
    /// This is true once the rows are known to be in the order that was meant, whatever their seqs say.
    pub is_ordered: bool,
    rows: Spool,
    spool_dir: PathBuf,
}

impl WorkingCopy {
    /// Reads a log into a temporary file. `known` holds problems that only other logs reveal. Each states the right
    /// value of its member, which is corrected as the row is read.
    pub fn read(
        log: &Version,
        known: &[Problem],
        spool_dir: PathBuf,
        changes: &mut RepairRecord,
    ) -> error::Result<Self> {
        let mut lines = RowSplitter::new(
            SpoolWriter::new(&spool_dir).doing("make a temporary file", &spool_dir)?,
            changes,
        );
        let mut read = || -> crate::frames::Result<()> {
            let mut rows = log.text.rows();
            while let Some(row) = rows.next_row()? {
                match (row.damage, known.iter().find(|problem| problem.line == row.line)) {
                    (Some(damage), _) => lines.damage(damage),
                    (None, Some(problem)) => {
                        lines.corrected(row.bytes, |row, changes| agree_with_subagent(row, problem, changes))
                    }
                    (None, None) => lines.line(row.bytes),
                }
            }
            let index = log.text.index();
            if let Some(torn) = index.chunks().last().filter(|chunk| chunk.kind == ChunkKind::Torn) {
                match index.encoding == Encoding::Plain && torn.stored.end - torn.stored.start <= MAX_ROW {
                    true => {
                        lines.line(&FileSource::new(log.file(), torn.stored.end).to_vec(torn.stored.clone())?)
                    }
                    false => lines.torn_tail(),
                }
            }
            Ok(())
        };
        read().doing("read it", &log.path)?;
        let split = lines.finish().doing("write a temporary file", &spool_dir)?;
        let (has_header, readable, first_time) = (split.header.is_some(), split.readable, split.first_time);
        let header = split.header.unwrap_or_else(|| b"{}".into());
        Ok(Self { header, has_header, readable, first_time, is_ordered: false, rows: split.rows, spool_dir })
    }

    pub fn likeliest_format(&self, named: Option<u32>, options: &Options) -> io::Result<u32> {
        header::likeliest_format(&self.header, named, &self.rows, options)
    }

    /// Returns a problem of the header that a newer release may explain. Call this before the header is repaired,
    /// since the repair removes the evidence.
    pub fn newer_header(&self, options: &Options) -> io::Result<Option<Problem>> {
        Ok(Faults::find(&self.header, None, Criteria::errors(options))?.from_newer_release)
    }

    /// Returns the last title that the log sets.
    pub fn title(&self) -> io::Result<Option<String>> {
        let mut title = None;
        self.rows.each(|row| {
            let event = Event::of_any_format(row);
            if event.kind == EventKind::Title {
                title = event.data.get("title").string();
            }
        })?;
        Ok(title)
    }

    /// Calls `find` on each row in turn, and returns its first answer.
    pub fn find<T>(&self, mut find: impl FnMut(&[u8]) -> Option<T>) -> io::Result<Option<T>> {
        let mut reader = self.rows.reader()?;
        while let Some(row) = reader.next_row()? {
            if let Some(found) = find(row) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// Runs rounds of passes until the rules find no fault, or no pass can help.
    pub fn repair(
        &mut self,
        format: u32,
        mut criteria: Criteria<'_>,
        changes: &mut RepairRecord,
    ) -> io::Result<RepairResult> {
        if !criteria.options.target.has_seq_pairs() {
            self.expand_pairs(changes)?;
        }
        if criteria.goal.warnings {
            self.replace_invalid_bytes(changes)?;
        }
        let (mut round, mut next_turn_round) = (0, 0);
        let mut may_have_lost_rows = false;
        loop {
            let mut faults = Faults::find(&self.header, Some(&self.rows), criteria)?;
            if let Some(problem) = faults.from_newer_release.take().filter(|_| !criteria.goal.overrides_newer)
            {
                return Ok(RepairResult::Newer(problem));
            }
            // Once the release that wrote the log opens it, no later pass may make that release refuse it.
            criteria.includes_writer |= !faults.is_refused_by_writer;
            may_have_lost_rows |= faults.refusals > 0;
            let Some(stage) = faults.stage else {
                let has_queue = faults.choices.iter().any(|problem| problem.rule == Rule::QueuedPrompt);
                if has_queue && std::mem::take(&mut may_have_lost_rows) {
                    log::debug!(
                        "running the inbox pass, because a prompt is queued and rows may have been lost"
                    );
                    let rows = next_turn::repair_inbox(&self.rows, faults.events, self.writer()?, changes)?;
                    if self.replace_rows(rows) {
                        continue;
                    }
                }
                return Ok(RepairResult::Opens { events: faults.events, left: faults.choices });
            };
            log::debug!(
                "round {round}: {} faults of the stage {stage:?}, the first by the rule {:?} at line {}",
                faults.list.len(),
                faults.list[0].rule,
                faults.list[0].line
            );
            let has_changed = if stage >= Stage::Content {
                next_turn_round += 1;
                next_turn_round <= MOST_NEXT_TURN_ROUNDS
                    && self.repair_opening_log(format, &faults, changes)?
            } else if round >= MOST_ROUNDS {
                false
            } else if faults.has_seq_fault
                && faults.is_countable()
                && !std::mem::replace(&mut self.is_ordered, true)
            {
                log::debug!("running the order pass, because a seq is wrong");
                self.rows = order::without_copies(&self.rows, self.writer()?, changes)?;
                self.rows = order::reorder(&self.rows, format, self.writer()?, changes)?;
                true
            } else {
                round += 1;
                stage == Stage::Structure
                    && (self.repair_seed_mark(format, &faults, changes)? || self.rebuild(format, changes)?)
                    || self.repair_members(
                        format,
                        &faults,
                        criteria.options,
                        round >= LAST_RESORT_FROM,
                        changes,
                    )?
            };
            if !has_changed {
                log::debug!("giving up: no pass changed the log, or the rounds are used up");
            }
            match faults.worst.filter(|_| !has_changed) {
                Some(problem) if problem.severity() == Severity::Broken => {
                    return Ok(RepairResult::Refused(problem));
                }
                Some(problem) => {
                    faults.choices.push(problem);
                    return Ok(RepairResult::Opens { events: faults.events, left: faults.choices });
                }
                None => {}
            }
        }
    }

    /// Runs the pass for faults that do not keep the log from opening. Returns whether a row changed.
    fn repair_opening_log(
        &mut self,
        format: u32,
        faults: &Faults,
        changes: &mut RepairRecord,
    ) -> io::Result<bool> {
        if faults.stage == Some(Stage::Goal) {
            log::debug!("running the goal pass");
            let rows = goal::repair(&self.rows, format, faults.events, self.writer()?, changes)?;
            return Ok(self.replace_rows(rows));
        } else if faults.stage == Some(Stage::Content) {
            log::debug!("running the content pass");
            let rows = next_turn::repair_content(&self.rows, &faults.list, format, self.writer()?, changes)?;
            return Ok(self.replace_rows(rows));
        }
        // Unless a replacement is to blame, a row is missing: the system message, a call or a result. The structure
        // pass supplies missing rows.
        let lacks_row = |fault: &Fault| fault.other_line.is_none() && fault.rule != Rule::SystemUpdate;
        if faults.list.iter().any(lacks_row) && self.rebuild(format, changes)? {
            return Ok(true);
        }
        let parted: Vec<_> =
            faults.list.iter().filter(|fault| fault.rule != Rule::NoSystemMessage).cloned().collect();
        log::debug!(
            "running the pairing pass for {} messages that cannot be sent where they stand",
            parted.len()
        );
        let rows =
            next_turn::repair_pairing(&self.rows, &parted, format, faults.events, self.writer()?, changes)?;
        Ok(self.replace_rows(rows))
    }

    /// Spells out each pair `[first,last]` in `sourceEventSeqs`, for a release that cannot read pairs.
    fn expand_pairs(&mut self, changes: &mut RepairRecord) -> io::Result<()> {
        let (mut out, mut bytes) = (self.writer()?, 0);
        self.rows.each(|row| {
            let event = Event::of_any_format(row);
            let (sources, mut splice) = (event.source_seqs, Splice::new(row));
            // A garbled pair may span any number of seqs. Every real seq takes at least a byte of the log, which
            // bounds the expansion.
            let most = event.seq().unwrap_or(0).min(bytes) as usize;
            if sources.items().any(Value::is_array) {
                splice.replace(
                    sources,
                    array(expand_seqs(sources).take(most).flatten().map(|seq| seq.to_string())),
                );
                changes.mended("wrote out the ranges of row numbers in a row's sourceEventSeqs");
            }
            bytes += row.row().len() as u64;
            out.push(&splice.finish());
        })?;
        self.rows = out.finish()?;
        Ok(())
    }

    fn replace_invalid_bytes(&mut self, changes: &mut RepairRecord) -> io::Result<()> {
        let (mut out, mut reader) = (self.writer()?, self.rows.reader()?);
        while let Some(row) = reader.next_row()? {
            let text = String::from_utf8_lossy(row);
            if text.as_bytes() != row {
                changes.mended("wrote U+FFFD for bytes that are not UTF-8, as DSH reads them");
            }
            out.push(text.as_bytes());
        }
        self.rows = out.finish()?;
        Ok(())
    }

    /// Returns the whole text of the repaired log. The carriers from `changes` are appended, numbered from
    /// `next_seq`, and then a row that sets `title`, if one is given.
    pub fn finish(self, next_seq: u64, title: Option<&str>, changes: RepairRecord) -> io::Result<File> {
        let (mut out, mut reader) = (self.writer()?, self.rows.reader()?);
        out.push(&self.header);
        let mut last = Vec::new();
        while let Some(row) = reader.next_row()? {
            out.push(row);
            row.clone_into(&mut last);
        }
        let time = Scanner::default()
            .scan(&last)
            .ok()
            .and_then(|row| Event::of_any_format(row.root()).time())
            .unwrap_or(0);
        let kept = changes.finish()?;
        let mut reader = kept.reader()?;
        let mut end = Appender { out: &mut out, next_seq, time };
        while let Some(data) = reader.next_row()? {
            end.push(changes::carrier(data));
        }
        if let Some(title) = title {
            end.push(NewRow::title(title));
        }
        Ok(out.finish()?.0)
    }

    fn writer(&self) -> io::Result<SpoolWriter> {
        SpoolWriter::new(&self.spool_dir)
    }

    /// Adopts the rows that a pass wrote, and returns false if the pass changed nothing.
    fn replace_rows(&mut self, rows: Option<Spool>) -> bool {
        rows.map(|rows| self.rows = rows).is_some()
    }

    /// Makes the header's `isSeeded` agree with the rows, and returns whether it had to. From format 2 on, that
    /// member says whether some row marks the end of the rows inherited from a parent session.
    fn repair_seed_mark(
        &mut self,
        format: u32,
        faults: &Faults,
        changes: &mut RepairRecord,
    ) -> io::Result<bool> {
        let is_mark =
            |steps: &[PathSegment]| matches!(steps, [_, PathSegment::Key(key)] if key == "inherited");
        let mut seeds =
            faults.list.iter().filter(|fault| fault.rule == Rule::Seed && SEED_MARKER.is_in(format));
        let Some(fault) = seeds.find(|fault| fault.line == 1 || is_mark(&fault.member.0)) else {
            return Ok(false);
        };
        changes.mended("made the header's isSeeded agree with the rows");
        self.header = header::with(&self.header, "isSeeded", Some((fault.line > 1).to_string().as_bytes()))?;
        Ok(true)
    }

    /// Runs the structure pass, and returns whether it changed a row or the header.
    fn rebuild(&mut self, format: u32, changes: &mut RepairRecord) -> io::Result<bool> {
        let seed_length = header::read(&self.header, |row| row.seed_length.count())?;
        log::debug!("running the structure pass in format {format}");
        let header = structure::HeaderFacts { format, seed_length };
        let rebuilt = structure::rebuild(&self.rows, &header, self.writer()?, changes)?;
        let moved = rebuilt.seed_length.filter(|_| rebuilt.seed_length != seed_length);
        if let Some(length) = moved {
            changes.mended("moved the header's seedLength to where the inherited rows end");
            self.header = header::with(&self.header, "seedLength", Some(length.to_string().as_bytes()))?;
        }
        Ok(self.replace_rows(rebuilt.rows) || moved.is_some())
    }

    /// Runs the members pass, and returns whether it changed a row.
    fn repair_members(
        &mut self,
        format: u32,
        faults: &Faults,
        options: &Options,
        is_last_resort: bool,
        changes: &mut RepairRecord,
    ) -> io::Result<bool> {
        log::debug!("running the members pass, carrying faulty rows whole: {is_last_resort}");
        let context = members::RowContext {
            format,
            marking_suffices: !CLOSED_PAYLOADS.is_in(format) || format == options.target.format(),
            session_id: header::read(&self.header, |row| row.id.raw().to_vec())?,
            is_last_resort,
            line: 1,
            last_time: self.first_time.unwrap_or(0),
            route: [None, None],
            surface: MeteredSurface::default(),
        };
        let rows = members::repair(&self.rows, &faults.list, context, self.writer()?, changes)?;
        Ok(self.replace_rows(rows))
    }
}

/// Corrects a parent's row about a subagent, so that it says what the subagent's own log says.
fn agree_with_subagent(row: Value<'_>, problem: &Problem, changes: &mut RepairRecord) -> Vec<u8> {
    let ([_, PathSegment::Key(key)], Some(own)) = (&problem.member.0[..], &problem.about) else {
        return row.row().to_vec();
    };
    let (data, mut splice) = (row.get("data"), Splice::new(row));
    changes.mended(format_args!("took a subagent's {key} from its own log"));
    changes.keep_member(row, data.get(key));
    _ = if own == "null" { splice.remove(data, data.get(key)) } else { splice.set(data, key, own) };
    splice.finish().into_owned()
}
