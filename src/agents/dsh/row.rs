//! Reads the type, seq, time and message of a row, however broken it is.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::agents::dsh::rules::Kind;
use crate::agents::dsh::rules::formats::{CHUNK_ROWS, LEGACY_FORMS, SYSTEM_MESSAGES, TOOL_CHANGES};
use crate::rows::json::Value;
use crate::rows::quote::excerpt;

/// A type that this format does not have is no more than a plugin's.
pub fn kind_of(row: Value<'_>, format: u32) -> Kind {
    let name = row.get("type").bytes().unwrap_or_default();
    let kind = Kind::named(str::from_utf8(&name).unwrap_or_default());
    let exists = match kind {
        Kind::Packed | Kind::AssistantChunk => CHUNK_ROWS.is_in(format),
        Kind::Steering => LEGACY_FORMS.is_in(format),
        Kind::AssistantAttempt => !CHUNK_ROWS.is_in(format),
        Kind::SystemMessage => SYSTEM_MESSAGES.is_in(format),
        Kind::DeveloperMessage => TOOL_CHANGES.is_in(format),
        _ => true,
    };
    if exists { kind } else { Kind::Other }
}

/// For a note: "a turn/end row".
pub fn a_row(row: Value<'_>) -> String {
    a_row_of(&row.get("type").escaped().map_or("typeless".to_owned(), |name| excerpt(name, 0..80)))
}

pub fn a_row_of(name: &str) -> String {
    format!("a{} {name} row", if name.starts_with(['a', 'e', 'i', 'o']) { "n" } else { "" })
}

pub fn seq_key(kind: Kind) -> &'static str {
    if kind == Kind::Packed { "seq0" } else { "seq" }
}

pub fn first_seq(row: Value<'_>) -> Option<u64> {
    row.get("seq").count().or_else(|| row.get("seq0").count())
}

pub fn first_time(row: Value<'_>) -> Option<i64> {
    row.get("time").integer().or_else(|| row.get("time0").integer())
}

/// The array of pieces in a packed row's `data`, or in a record of a stream.
pub fn pieces(holder: Value<'_>) -> Value<'_> {
    Some(holder.get("texts")).filter(|texts| texts.exists()).unwrap_or_else(|| holder.get("args"))
}

/// How many seqs a row takes.
pub fn width(row: Value<'_>, kind: Kind) -> u64 {
    if kind == Kind::Packed { pieces(row.get("data")).items().count().max(1) as u64 } else { 1 }
}

/// The message of a row on the surface. A user's, and any in the oldest form, is `data` itself.
pub fn message(row: Value<'_>) -> Value<'_> {
    let data = row.get("data");
    Some(data.get("message")).filter(|message| message.is_object()).unwrap_or(data)
}

/// Whether this is a result that stands in for one that never came.
pub fn is_stand_in(row: Value<'_>) -> bool {
    let code = row.get("data").get("error").get("code");
    code.is("TOOL_OUTCOME_UNKNOWN") || code.is("TOOL_NOT_STARTED")
}

/// A JSON string that is the same in every run, and differs for each row and `place` in the log.
pub fn new_id(row: Value<'_>, place: u64) -> Vec<u8> {
    format!("\"sessionfs-{:016x}\"", xxh3_64_with_seed(row.row(), place)).into_bytes()
}
