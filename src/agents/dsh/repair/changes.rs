//! Records what a repair changes: the notes for the user, and the text that the repair takes out of the log.
//!
//! A repair must lose nothing, so text that DSH would refuse is stored as a string in a *carrier row*. A carrier has
//! a type that every release of DSH knows and no release acts on. To *carry* a row or a member means to move it into
//! a carrier.
//!
//! A row that has a seq of its own is carried in its place. Everything else is carried at the end of the log, so that
//! no row has to be renumbered.

use std::fmt::Display;
use std::io;
use std::path::Path;

use super::stand_ins;
use crate::agents::dsh::model::{Event, NewRow};
use crate::agents::notes::{Effect, Notes};
use crate::rows::json::Value;
use crate::rows::quote::excerpt;
use crate::rows::splice::{fill, quoted};
use crate::rows::spool::{Spool, SpoolWriter};

const CARRIER_TYPE: &str = "web/deepseek-search-llm-request";
const CARRIER_DATA: &str = concat!(
    r#"{"endpoint":"sessionfs:kept-$","apiVersion":"1","body":{"model":"none","max_tokens":1,"#,
    r#""messages":[{"role":"user","content":[{"type":"text","text":$}]}],"#,
    r#""tools":[{"type":"web_search_20250305","name":"web_search","max_uses":1}]}}"#
);

/// The record of one repair, which every pass adds to.
pub struct RepairRecord<'a> {
    pub notes: &'a mut Notes,
    /// This spool holds the `data` of each carrier that goes at the end of the log.
    kept: SpoolWriter,
}

impl<'a> RepairRecord<'a> {
    pub fn new(notes: &'a mut Notes, spool_dir: &Path) -> io::Result<Self> {
        Ok(Self { notes, kept: SpoolWriter::new(spool_dir)? })
    }

    /// Notes a change that neither invents nor loses anything.
    pub fn mended(&mut self, what: impl Display) {
        self.notes.add(Effect::Mended, what);
    }

    /// Notes that the repair invented a row or a value.
    pub fn made_up(&mut self, what: impl Display) {
        self.notes.add(Effect::MadeUp, what);
    }

    /// Notes that something could not be recovered.
    pub fn lost(&mut self, what: impl Display) {
        self.notes.add(Effect::Lost, what);
    }

    /// Returns the carrier that takes the place of `row`. If `seq` is given, it overrides the row's own seq.
    pub fn carry(&mut self, row: Value<'_>, seq: Option<u64>, last_time: i64) -> Vec<u8> {
        let event = Event::of_any_format(row);
        let effect = match event.surface_op {
            operation if operation.is_object() => ", so the model is sent what it replaced",
            operation if operation.exists() => ", so the model is not sent it",
            _ => "",
        };
        self.mended(format_args!("set {} aside, at a place in the log that DSH ignores{effect}", a_row(row)));
        carrier(&carrier_data("row", row.row())).text(seq.or(event.seq()), event.time().unwrap_or(last_time))
    }

    /// Returns a user message that replaces the same messages as `row` does. The row itself is kept in a carrier.
    pub fn stand_in(&mut self, row: Value<'_>, format: u32) -> Vec<u8> {
        self.made_up(format_args!(
            "a user message in place of {}, so that what it replaced stays hidden",
            a_row(row)
        ));
        self.keep_line(row.row());
        stand_ins::with_same_span(&Event::read(row, format), format)
    }

    /// Keeps a line that has no place among the numbered rows, in a carrier at the end of the log.
    pub fn keep_line(&mut self, line: &[u8]) {
        self.kept.push(&carrier_data("row", line));
    }

    /// Keeps a member that is about to be replaced or removed, unless the member is missing, null or empty.
    pub fn keep_member(&mut self, row: Value<'_>, member: Value<'_>) {
        if matches!(member.raw(), b"" | b"null" | b"\"\"" | b"[]" | b"{}") {
            return;
        }
        let [kind, time] = [row.get("type"), row.get("time")]
            .map(|value| if value.exists() { value.raw() } else { b"null" });
        let path = quoted(member.path().to_string().as_bytes());
        let record = fill(r#"{"type":$,"time":$,"member":$,"was":$}"#, &[kind, time, &path, member.raw()]);
        self.kept.push(&carrier_data("member", &record));
    }

    /// Returns the `data` of the carriers that go at the end of the log.
    pub fn finish(self) -> io::Result<Spool> {
        self.kept.finish()
    }
}

/// Names a row in a note, as in "a turn/end row".
pub fn a_row(row: Value<'_>) -> String {
    a_row_of(&row.get("type").escaped().map_or("typeless".to_owned(), |name| excerpt(name, 0..80)))
}

pub fn a_row_of(name: &str) -> String {
    format!("a{} {name} row", if name.starts_with(['a', 'e', 'i', 'o']) { "n" } else { "" })
}

pub fn carrier(data: &[u8]) -> NewRow {
    NewRow::new(CARRIER_TYPE, data)
}

/// Returns a carrier for a line that does not parse as a row. The carrier has no seq yet.
pub fn line_carrier(line: &[u8], time: i64) -> Vec<u8> {
    carrier(&carrier_data("row", line)).text(None, time)
}

fn carrier_data(what: &str, text: &[u8]) -> Vec<u8> {
    fill(CARRIER_DATA, &[what.as_bytes(), &quoted(text)])
}
