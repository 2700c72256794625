//! Records what a repair changes: notes for the user, and the text that it takes out of the log. That text
//! is kept in carrier rows, which have a type that every release knows and none reads.
//!
//! A row that has a seq of its own is carried in its place. The rest is carried at the end of the
//! log, which renumbers nothing.

use std::fmt::Display;
use std::io;
use std::path::Path;

use super::stand_ins;
use crate::agents::dsh::model::{Event, NewRow};
use crate::agents::notes::{Effect, Notes};
use crate::rows::json::Value;
use crate::rows::quote::excerpt;
use crate::rows::splice::{fill, quoted};
use crate::rows::spool::{Spool, Writer};

const CARRIER_TYPE: &str = "web/deepseek-search-llm-request";
const CARRIER_DATA: &str = concat!(
    r#"{"endpoint":"sessionfs:kept-$","apiVersion":"1","body":{"model":"none","max_tokens":1,"#,
    r#""messages":[{"role":"user","content":[{"type":"text","text":$}]}],"#,
    r#""tools":[{"type":"web_search_20250305","name":"web_search","max_uses":1}]}}"#
);

pub struct Changes<'a> {
    pub notes: &'a mut Notes,
    /// The `data` of each carrier that goes at the end.
    kept: Writer,
}

impl<'a> Changes<'a> {
    pub fn new(notes: &'a mut Notes, spool_dir: &Path) -> io::Result<Self> {
        Ok(Self { notes, kept: Writer::new(spool_dir)? })
    }

    pub fn mended(&mut self, what: impl Display) {
        self.notes.add(Effect::Mended, what);
    }

    pub fn made_up(&mut self, what: impl Display) {
        self.notes.add(Effect::MadeUp, what);
    }

    pub fn lost(&mut self, what: impl Display) {
        self.notes.add(Effect::Lost, what);
    }

    /// The carrier that takes the place of `row`. `seq` overrides the row's own.
    pub fn carry(&mut self, row: Value<'_>, seq: Option<u64>, last_time: i64) -> Vec<u8> {
        let event = Event::of_any_format(row);
        let effect = match event.surface_op {
            operation if operation.is_object() => ", so the model is sent what it replaced",
            operation if operation.exists() => ", so the model is not sent it",
            _ => "",
        };
        self.mended(format_args!("put {} in a carrier row{effect}", a_row(row)));
        carrier(&carrier_data("row", row.row())).text(seq.or(event.seq()), event.time().unwrap_or(last_time))
    }

    /// The user message that replaces what `row` does. The row itself is kept.
    pub fn stand_in(&mut self, row: Value<'_>, format: u32) -> Vec<u8> {
        self.made_up(format_args!(
            "a user message in place of {}, so that what it replaced stays hidden",
            a_row(row)
        ));
        self.keep_line(row.row());
        stand_ins::with_same_span(&Event::read(row, format), format)
    }

    /// Keeps a line that has no place in the sequence.
    pub fn keep_line(&mut self, line: &[u8]) {
        self.kept.push(&carrier_data("row", line));
    }

    /// Keeps a member that is about to be replaced or removed, unless it holds nothing.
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

    /// The `data` of the carriers that go at the end.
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

/// The carrier of a line that is no row.
pub fn line_carrier(line: &[u8], time: i64) -> Vec<u8> {
    carrier(&carrier_data("row", line)).text(None, time)
}

fn carrier_data(what: &str, text: &[u8]) -> Vec<u8> {
    fill(CARRIER_DATA, &[what.as_bytes(), &quoted(text)])
}
