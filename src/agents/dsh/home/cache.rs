//! Checks and renews DSH's projection cache. That cache has one record for each session, with values that DSH
//! derives from the log, such as its title and its sandbox mode. DSH trusts a record by its seq alone, so it would
//! go on using old values after the log is edited.

use std::path::{Path, PathBuf};

use regex::bytes::Regex;
use serde_json::Value as Json;

use super::{Home, listing};
use crate::agents::dsh::layout;
use crate::agents::effects::SideEffect;
use crate::agents::notices::{DELETE_CACHE, RESTART};
use crate::agents::{Problem, Rule, Version};
use crate::command_line::CommandLine;
use crate::error::{Context, Result};
use crate::printable;
use crate::sys;
use crate::sys::fs;

const UNIT: &str = "session_projcache";

/// A cached value that is a copy of a member of the last event of one type.
struct Copied {
    /// This is the name of the record's row, and a JSON pointer into that row's value.
    cached: (&'static str, &'static str),
    event: &'static str,
    /// `member` is a JSON pointer into the event's data. `initial` points into the header, at the value before any
    /// event.
    member: &'static str,
    initial: Option<&'static str>,
}

const fn copied(row: &'static str, at: &'static str, event: &'static str, member: &'static str) -> Copied {
    Copied { cached: (row, at), event, member, initial: None }
}

const COPIED: [Copied; 9] = [
    copied("title", "", "session/title", "/title"),
    copied("sandboxMode", "", "sandbox/mode", "/mode"),
    copied("permissions", "/preset", "permission/preset", "/preset"),
    copied("permissions", "/sandbox", "sandbox/mode", "/mode"),
    copied("permissions", "/approval", "approval/policy", "/policy"),
    copied("todos", "", "todo/write", "/todos"),
    copied("modelSelection", "/pending/model", "model/selection", "/model"),
    Copied {
        initial: Some("/agentPreset"),
        ..copied("agentPreset", "", "agent-preset/selected", "/agentPreset")
    },
    Copied { initial: Some("/cwd"), ..copied("workingDirectory", "", "working-directory/change", "/cwd") },
];

/// Returns the path of a session's record. DSH keeps none for an id with characters other than letters, digits, `_`
/// and `-`.
fn record_of(home: &Home, session: &Path) -> Option<PathBuf> {
    let is_plain = |id: &&str| id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    let id = session.file_name()?.to_str().filter(is_plain)?;
    Some(home.storages.join(UNIT).join("sessions").join(format!("{id}.json")))
}

/// Reads a record. Returns `None` if it is missing or is not JSON, because DSH does not use such a record either.
pub(super) fn read(record: &Path) -> Option<Json> {
    parse(&sys::read_regular(record).ok()?)
}

/// Returns the side effects that renew the record of a session whose log was changed, added or removed. A session
/// that `is_added` gets a record even if DSH has not made the cache's folder yet.
pub fn renew(home: &Home, session: &Path, is_added: bool) -> Vec<SideEffect> {
    let Some(record) = record_of(home, session) else { return Vec::new() };
    let warn = |file: &Path, why: &str| {
        let file = printable::path(file);
        SideEffect::Warn(format!("DSH may go on using old values from {file}, {why}; {DELETE_CACHE}"))
    };
    let shared = home.storages.join(UNIT).with_extension("json");
    let (old, folder) = (read(&record), home.storages.join(UNIT).join("sessions"));
    // DSH takes over the records of the shared file only while the folder has none.
    let has_cache = if shared.exists() {
        sys::entries(&folder).next().is_some()
    } else {
        folder.is_dir() || is_added && (home.is_in_use || home.storages.is_dir())
    };
    let (old_format, session_folder) = (old.as_ref().and_then(listing::format_of), session.to_owned());
    let rebuild = SideEffect::Rebuild {
        path: record.clone(),
        make: Box::new(move |host| {
            listing::record(host, &log_with_id_of(&session_folder)?, &folder, old_format)
        }),
    };
    let mut effects = match fs::symlink_metadata(&record) {
        Ok(found) if found.is_dir() => vec![warn(&record, "which is a folder")],
        Ok(_) if old.as_ref().is_some_and(listing::is_only_listing) => vec![rebuild],
        Ok(_) => {
            vec![
                rebuild,
                SideEffect::Warn(format!("DSH may still remember the old title and settings; {RESTART}")),
            ]
        }
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            Vec::from_iter(has_cache.then_some(rebuild))
        }
        Err(error) => vec![warn(&record, &format!("which cannot be reached: {error}"))],
    };
    // Before 0.1.2 all records were one file, and later releases fall back on it.
    let key = printable::json(&session.file_name().unwrap_or_default().to_string_lossy());
    if sys::read_regular(&shared).is_ok_and(|bytes| memchr::memmem::find(&bytes, key.as_bytes()).is_some()) {
        effects.push(warn(&shared, "whose layout sessionfs does not know"));
    }
    effects
}

/// Returns the log that DSH now reads for the id of this session folder. It may lie in another project.
fn log_with_id_of(session: &Path) -> Option<PathBuf> {
    let elsewhere =
        || layout::logs_in_folders_named(session.parent()?.parent()?, session.file_name()?).next();
    layout::newest_log(session).or_else(elsewhere)
}

/// Returns a warning if DSH would use a record that contradicts the log.
pub fn check(home: &Home, log: &Version) -> Result<Option<Problem>> {
    let Some(path) = log.path.parent().and_then(|session| record_of(home, session)) else { return Ok(None) };
    let Some(record) = read(&path) else { return Ok(None) };
    let header = parse(&log.first_row()?).unwrap_or_default();
    let identity = &record["record"]["identity"];
    let has_format = listing::is_only_listing(&record)
        || identity.get("formatVersion").is_none_or(|format| *format == header["version"]);
    if !has_format || ["createdAt", "cwd"].iter().any(|key| identity[key] != header[key]) {
        return Ok(None);
    }
    Ok(stale_row(&record["record"]["rows"], &header, log)?.map(|row| {
        let message = format!(
            "DSH's cache {} has another {row} than the log, and DSH uses the cache",
            printable::path(&path)
        );
        let fix = |repair: &CommandLine| format!("run `{repair}`, then {RESTART}");
        Problem {
            about: Some(path.to_string_lossy().into_owned()),
            ..Problem::warning(Rule::StaleCache, 1, message)
                .with_fix_command(CommandLine::on("repair", &log.path), fix)
        }
    }))
}

fn parse(bytes: &[u8]) -> Option<Json> {
    serde_json::from_slice(bytes).ok()
}

/// Returns the name of the first cached row that the log contradicts.
fn stale_row(rows: &Json, header: &Json, log: &Version) -> Result<Option<&'static str>> {
    static EVENTS: std::sync::LazyLock<Regex> = std::sync::LazyLock::new(|| {
        let types: Vec<_> = COPIED.iter().map(|copied| copied.event).chain(["user/message"]).collect();
        Regex::new(&format!("\"(?:{})\"", types.join("|"))).expect("event types are plain words")
    });
    let initial = |copied: &Copied| copied.initial.and_then(|at| header.pointer(at)).cloned();
    let mut logged = COPIED.each_ref().map(initial);
    let cached_prompt = &rows["titleInput"]["val"]["first"];
    let mut has_prompt = !cached_prompt["text"].is_string();
    let mut lines = log.text.rows();
    while let Some(line) = lines.next_row().doing("read it", &log.path)? {
        if !EVENTS.is_match(line.bytes) {
            continue;
        }
        // What serde cannot parse, such as half a surrogate pair, cannot be compared.
        let Some(event) = parse(line.bytes) else { return Ok(None) };
        for (copied, value) in COPIED.iter().zip(&mut logged) {
            let seq = &rows[copied.cached.0]["seq"];
            // A value that sessionfs wrote for DSH's session list reflects the whole log, although its seq is
            // before any event.
            let is_counted = *seq == listing::BEFORE_ANY_EVENT || event["seq"].as_u64() <= seq.as_u64();
            if event["type"] == copied.event && is_counted {
                *value = event["data"].pointer(copied.member).cloned();
            }
        }
        has_prompt |= event["type"] == "user/message" && cached_prompt["text"] == text_of(&event["data"]);
    }
    let differs = |(copied, value): &(&Copied, Option<Json>)| {
        let cached = rows[copied.cached.0]["val"].pointer(copied.cached.1).filter(|cached| !cached.is_null());
        cached.is_some_and(|cached| Some(cached) != value.as_ref())
    };
    let stale = COPIED.iter().zip(logged).find(differs).map(|(copied, _)| copied.cached.0);
    Ok(stale.or((!has_prompt).then_some("first prompt")))
}

fn text_of(message: &Json) -> String {
    let blocks = message["content"].as_array().into_iter().flatten().filter(|block| block["type"] == "text");
    blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
}
