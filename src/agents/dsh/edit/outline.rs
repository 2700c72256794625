//! The first pass of an edit of turns. It finds where the turns lie, and refuses a log whose rows cannot be relied
//! on.

use std::ops::RangeInclusive;

use super::header::Header;
use super::rows::{needs_repair, refusal, refuse_unterminated_row};
use crate::agents::Version;
use crate::agents::dsh::Dsh;
use crate::agents::dsh::model::{Event, EventKind};
use crate::agents::edit::Turns;
use crate::agents::timeline::{Selection, TurnBounds};
use crate::command_line::CommandLine;
use crate::error::{Hint, Result};
use crate::error_code::ErrorCode;

/// The positions of the turns in a log, and what is needed to append to it.
pub struct Outline {
    pub header: Header,
    /// This is the first line of each turn, starting with turn 0.
    starts: Vec<u64>,
    /// This is the line of the last `turn/end`, or 0.
    last_end: u64,
    pub next_seq: u64,
    /// This is the latest time of any row.
    pub time: i64,
}

impl Outline {
    /// Reads the log, and calls `visit` with each event and its line. Fails if a row is not JSON, is out of sequence,
    /// or lacks its newline.
    pub fn read(log: &Version, header: Header, visit: impl FnMut(u64, &Event<'_>)) -> Result<Self> {
        refuse_unterminated_row(log)?;
        Self::read_whole_rows(log, header, visit)
    }

    /// Does as [`Self::read`], but passes over a last row that lacks its newline.
    pub fn read_whole_rows(
        log: &Version,
        header: Header,
        mut visit: impl FnMut(u64, &Event<'_>),
    ) -> Result<Self> {
        let (mut bounds, mut next_seq, mut last_end) = (TurnBounds::new(&Dsh), 0, 0);
        log.each_line(|line| {
            bounds.line(line);
            let unreliable = |cause: &str| needs_repair(log, line.number, cause);
            let row = line.value().ok_or_else(|| unreliable("this row is damaged or is not JSON"))?;
            if line.number == 1 {
                return Ok(());
            }
            let event = Event::read(row, header.format);
            if event.seq() != Some(next_seq) {
                return Err(unreliable(&format!("this row's number (seq) is not {next_seq}")));
            }
            next_seq += event.width();
            if event.kind == EventKind::TurnEnd {
                last_end = line.number;
            }
            visit(line.number, &event);
            Ok(())
        })?;
        let (about, turns) = bounds.finish(log);
        let starts = turns.iter().map(|turn| turn.start.line).collect();
        Ok(Self { header, starts, last_end, next_seq, time: about.updated.unwrap_or(0) })
    }

    pub fn last_turn(&self) -> u64 {
        self.starts.len().saturating_sub(1) as u64
    }

    pub fn has_ended(&self, turn: u64) -> bool {
        turn <= self.turn_at(self.last_end)
    }

    pub fn turn_at(&self, line: u64) -> u64 {
        self.starts.partition_point(|&start| start <= line).saturating_sub(1) as u64
    }

    pub fn turns_at(&self, lines: &RangeInclusive<u64>) -> RangeInclusive<u64> {
        self.turn_at(*lines.start())..=self.turn_at(*lines.end())
    }

    /// Resolves a selection against this log. Fails if it names a turn that does not exist.
    pub fn select(&self, log: &Version, selection: &Selection) -> Result<Turns> {
        selection.spans(self.last_turn()).map(Turns).map_err(|message| {
            let list = Hint::command(
                "to list its turns",
                CommandLine::sessionfs("show").arg("--turns").path(&log.path),
            );
            refusal(&log.path, ErrorCode::NoSuchTurn, message).with_hint(list)
        })
    }
}
