//! The goal pass, which lets DSH replay the session's goal again.
//!
//! A wrong count of rounds is corrected. Any other round that does not fit becomes a plain message with the same words,
//! and a change that does not fit is carried. If that happens to the last change, new rows at the end set the goal that
//! it described, so that the user gets back the goal that they last had.

use std::io;

use super::changes::RepairRecord;
use crate::agents::dsh::model::{Appender, Event, GoalMisfit, GoalReplay, GoalRow, plugin_source};
use crate::rows::json::Scanner;
use crate::rows::splice::Splice;
use crate::rows::spool::{Spool, SpoolWriter};

/// The name cannot be `goal`, because an upgrade would turn that plugin's message back into a round.
const SOURCE_OF_PLAIN_ROUND: &str = "goal-round";

/// `next_seq` is the seq after the last row. Returns `None` if no row changed.
pub fn repair(
    rows: &Spool,
    format: u32,
    next_seq: u64,
    mut out: SpoolWriter,
    changes: &mut RepairRecord,
) -> io::Result<Option<Spool>> {
    let (mut replay, mut has_changed, mut time) = (GoalReplay::default(), false, 0);
    // This holds the last change of the goal, if the replay passed over it.
    let mut unreached: Option<Vec<u8>> = None;
    rows.each(|row| {
        let event = Event::read(row, format);
        time = event.time().unwrap_or(time);
        let Some(goal_row) = GoalRow::of(&event, format) else { return out.push(row.row()) };
        let (misfit, mut splice) = (replay.follow(goal_row), Splice::new(row));
        has_changed |= misfit.is_some();
        if let GoalRow::Change(change) | GoalRow::ChangeInMessage(change) = goal_row {
            unreached = matches!(misfit, Some(GoalMisfit::Unfounded { .. })).then(|| change.raw().to_vec());
        }
        match (misfit, goal_row) {
            (None, _) => {}
            (Some(GoalMisfit::WrongCount { count, due }), _) => {
                changes.mended("corrected a count of the goal's rounds");
                changes.keep_member(row, count);
                match goal_row {
                    GoalRow::Round(source) => splice.set_count(source, "round", due),
                    _ => splice.replace(count, due.to_string()),
                };
            }
            (Some(_), GoalRow::Change(_)) => return out.push(&changes.carry(row, None, time)),
            (Some(_), _) => {
                let source = event.message().get("source");
                changes.mended("made a plain message of a goal's round that the log cannot account for");
                changes.keep_member(row, source);
                splice.replace(source, plugin_source(SOURCE_OF_PLAIN_ROUND, format));
            }
        }
        out.push(&splice.finish());
    })?;
    let mut scanner = Scanner::default();
    if let Some(change) = unreached.as_deref().and_then(|change| scanner.scan(change).ok()) {
        let mut end = Appender { out: &mut out, next_seq, time };
        for row in replay.rows_to_reach(change.root()) {
            changes.made_up("a row that leads to the goal as it was last written, with no rounds used");
            end.push(row);
        }
    }
    Ok(Some(out.finish()?).filter(|_| has_changed))
}
