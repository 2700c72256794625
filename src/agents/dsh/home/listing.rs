//! Builds the smallest cache record with which `dsh web` lists a session under its title and at its time.
//!
//! DSH's session list reads no log: it takes the title and the time of the last prompt from the projection cache.
//! So the record of a changed log cannot simply be deleted. Our record has only those two values, and dates them
//! before the first event. DSH therefore applies the whole log on top of them, and derives all other values from
//! the log alone.

use std::path::Path;

use memchr::memmem::Finder;
use serde_json::{Value as Json, json};

use crate::agents::{Host, Version};
use crate::rows::json::Scanner;
use crate::sys;

/// DSH gives this seq to a cached value that no event has affected yet.
pub const BEFORE_ANY_EVENT: i64 = -1;
/// The versions of a record. The releases of format 0 read only the older one, and later releases read both.
const OLDER_VERSION: u32 = 5;
const NEWER_VERSION: u32 = 7;
/// This many records of other sessions are read to learn which release uses the home.
const SAMPLE: usize = 8;

/// Returns whether a record is as minimal as ours, and so cannot keep an edit from taking effect.
pub fn is_only_listing(record: &Json) -> bool {
    let rows = record["record"]["rows"].as_object();
    rows.is_some_and(|rows| !rows.is_empty() && rows.values().all(|row| row["seq"] == BEFORE_ANY_EVENT))
}

/// Returns the log format of the release that wrote this record.
pub fn format_of(record: &Json) -> Option<u64> {
    let identity = record["record"]["identity"].as_object()?;
    Some(identity.get("formatVersion").and_then(Json::as_u64).unwrap_or(0))
}

/// Returns the log format of the newest release that has written to this folder of records, judging by a few of
/// them.
fn format_in(folder: &Path) -> Option<u64> {
    let records = sys::entries(folder).take(SAMPLE).filter_map(|(path, _)| super::cache::read(&path));
    records.filter_map(|record| format_of(&record)).max()
}

/// Returns the record for `log`, or `None` if the log cannot be read. `old_format` is the format of the record that
/// it replaces.
pub fn record(host: &dyn Host, log: &Path, folder: &Path, old_format: Option<u64>) -> Option<Vec<u8>> {
    let log = host.open(log).ok()?;
    let header: Json = serde_json::from_slice(&log.first_row().ok()?).ok()?;
    let format = header["version"].as_u64()?;
    // A release lists an older log as if it were upgraded, and takes the time only from a record of its own format.
    let listed_format = old_format.or_else(|| format_in(folder));
    let listed_format = listed_format.unwrap_or(host.options().target.format().into());
    let mut identity = json!({
        "formatVersion": listed_format.max(format),
        "createdAt": header["createdAt"].as_u64()?,
        "isSeeded": header["isSeeded"] == true || header.get("seedLength").is_some(),
    });
    if let Some(cwd) = header["cwd"].as_str() {
        identity["cwd"] = cwd.into();
    }
    let Listed { title, has_turn, last_prompt_at } = Listed::of(&log)?;
    let row = |value: Json| json!({"ver": 1, "seq": BEFORE_ANY_EVENT, "val": value});
    let rows = json!({
        "title": row(title.into()),
        "sessionListMetadata": row(json!({"blank": !has_turn, "lastPromptAt": last_prompt_at})),
    });
    let version = if format == 0 { OLDER_VERSION } else { NEWER_VERSION };
    Some(
        format!("{:#}\n", json!({"version": version, "record": {"identity": identity, "rows": rows}})).into(),
    )
}

/// The values that DSH's session list takes from a session's events.
#[derive(Default)]
struct Listed {
    title: Option<String>,
    has_turn: bool,
    last_prompt_at: Option<i64>,
}

impl Listed {
    fn of(log: &Version) -> Option<Self> {
        // Only the rows that may be of one of the three types are scanned.
        let ends_of_types = ["/title\"", "/start\"", "/message\""].map(Finder::new);
        let (mut listed, mut scanner, mut rows) = (Self::default(), Scanner::default(), log.text.rows());
        while let Some(row) = rows.next_row().ok()? {
            if ends_of_types.iter().all(|end| end.find(row.bytes).is_none()) {
                continue;
            }
            let Ok(document) = scanner.scan(row.bytes) else { continue };
            let [kind, time, data] = document.root().pick(["type", "time", "data"], |_| {});
            if kind.is("session/title") {
                listed.title = data.get("title").string().filter(|title| !title.is_empty());
            } else if kind.is("turn/start") {
                listed.has_turn = true;
            } else if kind.is("user/message") && data.get("source").get("kind").is("user") {
                listed.last_prompt_at = time.integer();
            }
        }
        Some(listed)
    }
}
