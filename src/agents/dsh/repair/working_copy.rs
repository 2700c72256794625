//! Mends the text of one log, in passes from one spool to the next.
//!
//! Each round asks the rules for the faults, and runs the one pass that is for the
//! earliest stage of those faults. Rounds end when none is left. So the rules alone say what is
//! wrong, and a mend that uncovers or causes another fault is followed up.

use std::io;
use std::path::PathBuf;

use super::changes::{self, Changes};
use super::faults::{Criteria, Faults, Stage};
use super::lines::Lines;
use super::{header, members, next_turn, order, structure};
use crate::agents::dsh::model::formats::{CLOSED_PAYLOADS, SEED_MARKER};
use crate::agents::dsh::model::{Appender, Event, EventKind, NewRow, expand_seqs};
use crate::agents::{Options, Problem, Rule, Severity, Version};
use crate::error::{self, Context};
use crate::frames::{Encoding, FileSource, Kind, MAX_ROW, Source};
use crate::rows::json::{Scanner, Step, Value};
use crate::rows::splice::{Splice, array};
use crate::rows::spool::{Spool, Writer};
use crate::sys::fs::File;

/// From this round on, a row that is still at fault is carried whole.
const LAST_RESORT_FROM: usize = 14;
const MOST_ROUNDS: usize = 24;
/// Rounds for the next turn are counted apart: each mends only as many faults as the rules name at once.
const MOST_NEXT_TURN_ROUNDS: usize = 64;

/// How mending a working copy ended.
pub enum Ending {
    /// The target opens it. `left` are the user's choices, and a fault of the next turn that no pass could mend.
    Opens { events: u64, left: Vec<Problem> },
    /// The target refuses it for this problem, which no pass could mend.
    Refused(Problem),
    /// This problem may be the work of a newer release.
    Newer(Problem),
}

/// The header and rows of the log that is being mended.
pub struct WorkingCopy {
    /// `{}` if the log has none.
    pub header: Vec<u8>,
    pub has_header: bool,
    /// How many rows of the log could be read, besides the header.
    pub readable: u64,
    pub first_time: Option<i64>,
    rows: Spool,
    spool_dir: PathBuf,
}

impl WorkingCopy {
    /// `known` are problems that only other logs reveal, each with the right value of its member.
    pub fn read(
        log: &Version,
        known: &[Problem],
        spool_dir: PathBuf,
        changes: &mut Changes,
    ) -> error::Result<Self> {
        let mut lines =
            Lines::new(Writer::new(&spool_dir).doing("make a temporary file", &spool_dir)?, changes);
        let mut read = || -> crate::frames::Result<()> {
            let mut rows = log.text.rows();
            while let Some(row) = rows.next_row()? {
                match (row.damage, known.iter().find(|problem| problem.line == row.line)) {
                    (Some(damage), _) => lines.damage(damage),
                    (None, Some(problem)) => {
                        lines.corrected(row.bytes, |row, changes| agree(row, problem, changes))
                    }
                    (None, None) => lines.line(row.bytes),
                }
            }
            let index = log.text.index();
            if let Some(torn) = index.chunks().last().filter(|chunk| chunk.kind == Kind::Torn) {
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
        Ok(Self { header, has_header, readable, first_time, rows: split.rows, spool_dir })
    }

    pub fn likeliest_format(&self, named: Option<u32>, options: &Options) -> io::Result<u32> {
        header::likeliest_format(&self.header, named, &self.rows, options)
    }

    /// What a newer release may have put in the header. Ask before the header is mended.
    pub fn newer_header(&self, options: &Options) -> io::Result<Option<Problem>> {
        Ok(Faults::find(&self.header, None, Criteria::errors(options))?.from_newer_release)
    }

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

    /// The first answer that `find` has for a row.
    pub fn find<T>(&self, mut find: impl FnMut(&[u8]) -> Option<T>) -> io::Result<Option<T>> {
        let mut reader = self.rows.reader()?;
        while let Some(row) = reader.next_row()? {
            if let Some(found) = find(row) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    pub fn mend(
        &mut self,
        format: u32,
        mut criteria: Criteria<'_>,
        changes: &mut Changes,
    ) -> io::Result<Ending> {
        if !criteria.options.target.has_seq_pairs() {
            self.expand_pairs(changes)?;
        }
        if criteria.goal.warnings {
            self.replace_invalid_bytes(changes)?;
        }
        let (mut is_ordered, mut round, mut next_turn_round) = (false, 0, 0);
        let mut may_have_lost_rows = false;
        loop {
            let mut faults = Faults::find(&self.header, Some(&self.rows), criteria)?;
            if let Some(problem) = faults.from_newer_release.take().filter(|_| !criteria.goal.overrides_newer)
            {
                return Ok(Ending::Newer(problem));
            }
            // If its own release opens the log now, it must afterwards.
            criteria.includes_writer |= !faults.is_refused_by_writer;
            may_have_lost_rows |= faults.refusals > 0;
            let Some(stage) = faults.stage else {
                let has_queue = faults.choices.iter().any(|problem| problem.rule == Rule::QueuedPrompt);
                if has_queue && std::mem::take(&mut may_have_lost_rows) {
                    let rows = next_turn::mend_inbox(&self.rows, faults.events, self.writer()?, changes)?;
                    if self.replace_rows(rows) {
                        continue;
                    }
                }
                return Ok(Ending::Opens { events: faults.events, left: faults.choices });
            };
            log::debug!("round {round}: {stage:?} faults, the first at line {}", faults.list[0].line);
            let has_changed = if stage >= Stage::Content {
                next_turn_round += 1;
                next_turn_round <= MOST_NEXT_TURN_ROUNDS && self.mend_next_turn(format, &faults, changes)?
            } else if round >= MOST_ROUNDS {
                false
            } else if faults.has_seq_fault
                && faults.is_countable()
                && !std::mem::replace(&mut is_ordered, true)
            {
                self.rows = order::without_copies(&self.rows, self.writer()?, changes)?;
                self.rows = order::reorder(&self.rows, format, self.writer()?, changes)?;
                true
            } else {
                round += 1;
                stage == Stage::Structure
                    && (self.mend_seed_mark(format, &faults, changes)? || self.rebuild(format, changes)?)
                    || self.mend_members(
                        format,
                        &faults,
                        criteria.options,
                        round >= LAST_RESORT_FROM,
                        changes,
                    )?
            };
            match faults.worst.filter(|_| !has_changed) {
                Some(problem) if problem.severity() == Severity::Broken => {
                    return Ok(Ending::Refused(problem));
                }
                Some(problem) => {
                    faults.choices.push(problem);
                    return Ok(Ending::Opens { events: faults.events, left: faults.choices });
                }
                None => {}
            }
        }
    }

    fn mend_next_turn(&mut self, format: u32, faults: &Faults, changes: &mut Changes) -> io::Result<bool> {
        if faults.stage == Some(Stage::Content) {
            let rows = next_turn::mend_content(&self.rows, &faults.list, format, self.writer()?, changes)?;
            return Ok(self.replace_rows(rows));
        }
        // Unless a replacement is to blame, a row is missing: the system message, a call or a result.
        if faults.list.iter().any(|fault| fault.other_line.is_none()) && self.rebuild(format, changes)? {
            return Ok(true);
        }
        let parted: Vec<_> =
            faults.list.iter().filter(|fault| fault.rule == Rule::UnpairedCall).cloned().collect();
        let rows =
            next_turn::mend_pairing(&self.rows, &parted, format, faults.events, self.writer()?, changes)?;
        Ok(self.replace_rows(rows))
    }

    /// Spells out each `[first,last]` in `sourceEventSeqs`, for a release that cannot read those.
    fn expand_pairs(&mut self, changes: &mut Changes) -> io::Result<()> {
        let (mut out, mut bytes) = (self.writer()?, 0);
        self.rows.each(|row| {
            let event = Event::of_any_format(row);
            let (sources, mut splice) = (event.source_seqs, Splice::new(row));
            // A garbled pair may be of any width, but every real seq takes a byte of the log.
            let most = event.seq().unwrap_or(0).min(bytes) as usize;
            if sources.items().any(Value::is_array) {
                splice.replace(
                    sources,
                    array(expand_seqs(sources).take(most).flatten().map(|seq| seq.to_string())),
                );
                changes.mended("spelled out the pairs of seqs in a row's sourceEventSeqs");
            }
            bytes += row.row().len() as u64;
            out.push(&splice.finish());
        })?;
        self.rows = out.finish()?;
        Ok(())
    }

    fn replace_invalid_bytes(&mut self, changes: &mut Changes) -> io::Result<()> {
        let (mut out, mut reader) = (self.writer()?, self.rows.reader()?);
        while let Some(row) = reader.next_row()? {
            let text = String::from_utf8_lossy(row);
            if text.as_bytes() != row {
                changes.mended("wrote U+FFFD for bytes that are not UTF-8, as the harness reads them");
            }
            out.push(text.as_bytes());
        }
        self.rows = out.finish()?;
        Ok(())
    }

    /// The whole text, and from `next_seq` on the carriers of what was kept, and a new title.
    pub fn finish(self, next_seq: u64, title: Option<&str>, changes: Changes) -> io::Result<File> {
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

    fn writer(&self) -> io::Result<Writer> {
        Writer::new(&self.spool_dir)
    }

    fn replace_rows(&mut self, rows: Option<Spool>) -> bool {
        rows.map(|rows| self.rows = rows).is_some()
    }

    /// From format 2, the header says whether a row marks the end of inherited ones.
    fn mend_seed_mark(&mut self, format: u32, faults: &Faults, changes: &mut Changes) -> io::Result<bool> {
        let is_mark = |steps: &[Step]| matches!(steps, [_, Step::Key(key)] if key == "inherited");
        let mut seeds =
            faults.list.iter().filter(|fault| fault.rule == Rule::Seed && SEED_MARKER.is_in(format));
        let Some(fault) = seeds.find(|fault| fault.line == 1 || is_mark(&fault.member.0)) else {
            return Ok(false);
        };
        changes.mended("made the header's isSeeded agree with the rows");
        self.header = header::with(&self.header, "isSeeded", Some((fault.line > 1).to_string().as_bytes()))?;
        Ok(true)
    }

    fn rebuild(&mut self, format: u32, changes: &mut Changes) -> io::Result<bool> {
        let seed_length = header::read(&self.header, |row| row.seed_length.count())?;
        let header = structure::HeaderFacts { format, seed_length };
        let rebuilt = structure::rebuild(&self.rows, &header, self.writer()?, changes)?;
        let moved = rebuilt.seed_length.filter(|_| rebuilt.seed_length != seed_length);
        if let Some(length) = moved {
            changes.mended("moved the header's seedLength to where the inherited rows end");
            self.header = header::with(&self.header, "seedLength", Some(length.to_string().as_bytes()))?;
        }
        Ok(self.replace_rows(rebuilt.rows) || moved.is_some())
    }

    fn mend_members(
        &mut self,
        format: u32,
        faults: &Faults,
        options: &Options,
        is_last_resort: bool,
        changes: &mut Changes,
    ) -> io::Result<bool> {
        let context = members::Context {
            format,
            marking_suffices: !CLOSED_PAYLOADS.is_in(format) || format == options.target.format(),
            session_id: header::read(&self.header, |row| row.id.raw().to_vec())?,
            is_last_resort,
            line: 1,
            last_time: self.first_time.unwrap_or(0),
            route: [None, None],
        };
        let rows = members::mend(&self.rows, &faults.list, context, self.writer()?, changes)?;
        Ok(self.replace_rows(rows))
    }
}

/// Makes a parent's row about a subagent say what the subagent's own log does.
fn agree(row: Value<'_>, problem: &Problem, changes: &mut Changes) -> Vec<u8> {
    let ([_, Step::Key(key)], Some(own)) = (&problem.member.0[..], &problem.about) else {
        return row.row().to_vec();
    };
    let (data, mut splice) = (row.get("data"), Splice::new(row));
    changes.mended(format_args!("took a subagent's {key} from its own log"));
    changes.keep_member(row, data.get(key));
    _ = if own == "null" { splice.remove(data, data.get(key)) } else { splice.set(data, key, own) };
    splice.finish().into_owned()
}
