//! Repairs a reply that would be sent without its tool results, or a result that would be sent without its call.
//!
//! This happens when a summary replaces only one of the two. The pass appends a user message that quotes the
//! remaining message and replaces it. So hidden messages stay hidden, the model is still sent the same words, and no
//! existing row changes. A developer message that follows no prompt is replaced in the same way.

use std::io;

use rustc_hash::FxHashSet;

use super::super::changes::{RepairRecord, a_row};
use super::super::faults::Fault;
use super::super::stand_ins;
use crate::agents::Flaw;
use crate::agents::dsh::edit::open_turn::OpenTurn;
use crate::agents::dsh::model::{Appender, Event, EventKind};
use crate::rows::spool::{Spool, SpoolWriter};

/// Appends a stand-in for each unpaired message. `next_seq` is the seq after the last row. Returns `None` if no row
/// was added.
pub fn repair(
    rows: &Spool,
    faults: &[Fault],
    format: u32,
    next_seq: u64,
    mut out: SpoolWriter,
    changes: &mut RepairRecord,
) -> io::Result<Option<Spool>> {
    let alone: FxHashSet<u64> = faults.iter().map(|fault| fault.other_line.unwrap_or(fault.line)).collect();
    let (mut line, mut time, mut open) = (1, 0, OpenTurn::default());
    rows.each(|row| {
        out.push(row.row());
        let event = Event::read(row, format);
        time = event.time().unwrap_or(time);
        open.follow(&event);
    })?;
    let mut end = Appender { out: &mut out, next_seq, time };
    // A result that DSH has yet to add cannot be replaced. So it is added now, and the next round finds it unpaired.
    if faults.iter().any(|fault| fault.flaw == Flaw::Missing) {
        open.close(format, &mut end);
        changes.made_up(format_args!("the end of the last turn, with a result for each call that had none"));
        return out.finish().map(Some);
    }
    rows.each(|row| {
        line += 1;
        let event = Event::read(row, format);
        let Some(seq) = event.seq().filter(|_| alone.contains(&line)) else { return };
        let reason = match event.kind {
            EventKind::DeveloperMessage => "it followed no prompt",
            _ => "a tool call and its result were separated",
        };
        changes
            .made_up(format_args!("a user message that quotes {} to the model, since {reason}", a_row(row)));
        end.push(
            stand_ins::message_for(&event, &stand_ins::quoted_content(&event), format)
                .replacing(&[seq], format),
        );
    })?;
    let has_added = end.next_seq > next_seq;
    Ok(Some(out.finish()?).filter(|_| has_added))
}
