//! Builds the rows that sessionfs itself adds to a log.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::formats::{PLUGIN_SOURCES, WRAPPED_RESULTS};
use super::{CallText, QueueName, span_keys};
use crate::rows::json::Value;
use crate::rows::splice::{array, fill, quoted};
use crate::rows::spool::SpoolWriter;

/// An event that has no seq or time yet. Every value in it is JSON text.
pub struct NewRow {
    pub type_name: &'static str,
    data: Vec<u8>,
    /// The members that follow `data`, each after a comma.
    more_members: Vec<u8>,
}

impl NewRow {
    pub fn new(type_name: &'static str, data: impl Into<Vec<u8>>) -> Self {
        Self { type_name, data: data.into(), more_members: Vec::new() }
    }

    /// Adds a member beside `data`.
    pub fn with(mut self, key: &str, value: impl AsRef<[u8]>) -> Self {
        self.more_members.extend(fill(r#","$":$"#, &[key.as_bytes(), value.as_ref()]));
        self
    }

    /// Names a turn or a step at the start of `data`.
    pub fn numbered(mut self, key: &str, number: u64) -> Self {
        let comma = if self.data == b"{}" { "" } else { "," };
        self.data.splice(1..1, format!(r#""{key}":{number}{comma}"#).into_bytes());
        self
    }

    pub fn in_step(self, (turn, step): (u64, u64)) -> Self {
        self.numbered("step", step).numbered("turn", turn)
    }

    /// Makes a message join the end of the surface.
    pub fn appended(self) -> Self {
        self.with("surfaceOp", r#""append""#)
    }

    /// Makes a message take the place of these, which follow each other on the surface.
    pub fn replacing(self, seqs: &[u64], format: u32) -> Self {
        let (Some(&first), Some(&last)) = (seqs.first(), seqs.last()) else { return self.appended() };
        // Every seq is listed, because the oldest releases refuse a `[first,last]` pair.
        let cited = array(seqs.iter().map(u64::to_string));
        self.with("sourceEventSeqs", cited).with("surfaceOp", replacement(first, last, format))
    }

    /// The row's text. Without a `seq`, a later pass must number it.
    pub fn text(&self, seq: Option<u64>, time: i64) -> Vec<u8> {
        let seq = seq.map_or("null".to_owned(), |seq| seq.to_string());
        let start = format!(r#"{{"type":"{}","seq":{seq},"time":{time},"data":"#, self.type_name);
        [start.as_bytes(), &self.data, &self.more_members, b"}"].concat()
    }

    /// The end of a turn that was cut off.
    pub fn interrupted_turn_end() -> Self {
        Self::new("turn/end", r#"{"reason":{"kind":"interrupted"}}"#)
    }

    /// The start of a call that a reply has announced.
    pub fn tool_call(call: &CallText) -> Self {
        let [name, arguments] =
            [&call.name, &call.arguments].map(|text| if text.is_empty() { b"null" } else { &text[..] });
        Self::new("tool/call", fill(r#"{"callId":$,"name":$,"arguments":$}"#, &[&call.id, name, arguments]))
    }

    /// A result that says that the outcome of a call is unknown, as DSH writes one after a crash. `number` makes
    /// the message's id unique in the log.
    pub fn unknown_outcome(call: &CallText, explanation: &str, number: u64, format: u32) -> Self {
        let body = match WRAPPED_RESULTS.is_in(format) {
            true => {
                r#""role":"user","content":[{"type":"tool-result","toolCallId":$,"content":[$],"isError":true}]"#
            }
            false => r#""role":"tool","toolCallId":$,"content":[$],"isError":true"#,
        };
        let data = fill(
            r#"{"message":{"id":"sessionfs-result-$","source":{"kind":"tool","callId":$},$},"error":{"name":"ToolOutcomeUnknownError","code":"TOOL_OUTCOME_UNKNOWN"}}"#,
            &[number.to_string().as_bytes(), &call.id, &fill(body, &[&call.id, &text_block(explanation)])],
        );
        Self::new("tool/result", data)
    }

    /// The row that takes one message out of the inbox, either because it was sent or because it is cancelled.
    pub fn dequeue((queue, position): (QueueName, usize), is_cancelled: bool) -> Self {
        let (target, outcome) = (queue.as_str(), if is_cancelled { r#","outcome":"canceled""# } else { "" });
        let data =
            format!(r#"{{"target":"{target}","start":{position},"removedCount":1,"inserted":[]{outcome}}}"#);
        Self::new("agent/inbox/spliced", data)
    }

    /// A title, as if the user had given it.
    pub fn title(title: &str) -> Self {
        let template = r#"{"title":$,"messageSeqs":[],"source":{"kind":"user"}}"#;
        Self::new("session/title", fill(template, &[&quoted(title.as_bytes())]))
    }
}

/// Writes new events at the end of a log.
pub struct Appender<'a> {
    pub out: &'a mut SpoolWriter,
    pub next_seq: u64,
    pub time: i64,
}

impl Appender<'_> {
    /// Returns the seq that the row got.
    pub fn push(&mut self, row: NewRow) -> u64 {
        self.out.push(&row.text(Some(self.next_seq), self.time));
        self.next_seq += 1;
        self.next_seq - 1
    }
}

/// A user message whose source is sessionfs. Only a user message may replace any span of the surface, at any point
/// of a log and in every format. `id` is a JSON string.
pub fn own_message(id: &[u8], blocks: &[Vec<u8>], format: u32) -> NewRow {
    let source = plugin_source("sessionfs", format);
    let template = r#"{"id":$,"role":"user","content":$,"source":$}"#;
    NewRow::new("user/message", fill(template, &[id, &array(blocks), source.as_bytes()]))
}

/// The `source` of a message that the plugin of this name wrote. The name must need no escape in JSON.
pub fn plugin_source(name: &str, format: u32) -> String {
    match PLUGIN_SOURCES.is_in(format) {
        true => format!(r#"{{"kind":"plugin","plugin":"{name}"}}"#),
        false => format!(r#"{{"kind":"plugin:{name}"}}"#),
    }
}

pub fn text_block(text: &str) -> Vec<u8> {
    fill(r#"{"type":"text","text":$}"#, &[&quoted(text.as_bytes())])
}

/// The `surfaceOp` of a message that replaces those from seq `first` to seq `last`.
pub fn replacement(first: u64, last: u64, format: u32) -> String {
    let [start, end] = span_keys(format);
    format!(r#"{{"op":"replace","{start}":{first},"{end}":{last}}}"#)
}

/// An id, as a JSON string, that is the same in every run and differs for each `row` and each `place` in the log.
pub fn new_id(row: Value<'_>, place: u64) -> Vec<u8> {
    format!("\"sessionfs-{:016x}\"", xxh3_64_with_seed(row.row(), place)).into_bytes()
}
