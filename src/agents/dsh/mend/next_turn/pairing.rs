//! Mends a reply that would be sent without its results, or a result without its call.
//!
//! A row at the end of the log replaces the one that is left alone with a user message that quotes it. So
//! what was hidden stays hidden, what was to be sent is sent, and no row changes.

use std::io;

use rustc_hash::FxHashSet;

use super::super::changes::Changes;
use super::super::faults::Fault;
use super::super::stand_ins;
use crate::agents::dsh::renumber::span_keys;
use crate::agents::dsh::row::{a_row, first_time};
use crate::rows::splice::fill;
use crate::rows::spool::{Spool, Writer};

/// `next_seq` is the one after the last row. Returns `None` if no row was added.
pub fn mend(
    rows: &Spool,
    faults: &[Fault],
    format: u32,
    mut next_seq: u64,
    mut out: Writer,
    changes: &mut Changes,
) -> io::Result<Option<Spool>> {
    let alone: FxHashSet<u64> = faults.iter().map(|fault| fault.other_line.unwrap_or(fault.line)).collect();
    let (mut line, mut time, first_added) = (1, 0, next_seq);
    rows.each(|row| {
        out.push(row.row());
        time = first_time(row).unwrap_or(time);
    })?;
    let [start, end] = span_keys(format);
    rows.each(|row| {
        line += 1;
        let Some(seq) = row.get("seq").count().filter(|_| alone.contains(&line)) else { return };
        changes.made_up(format_args!(
            "a user message that quotes {} to the model, since a call and its result were parted",
            a_row(row)
        ));
        let template = format!(
            r#"{{"type":"user/message","seq":{next_seq},"time":{time},"data":$,"sourceEventSeqs":[{seq}],"surfaceOp":{{"op":"replace","{start}":{seq},"{end}":{seq}}}}}"#
        );
        out.push(&fill(&template, &[&stand_ins::data(row, format, &stand_ins::quoted_content(row))]));
        next_seq += 1;
    })?;
    Ok(Some(out.finish()?).filter(|_| next_seq > first_added))
}
