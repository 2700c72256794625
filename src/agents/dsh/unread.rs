//! Turns that only another file in a session's folder has: an older generation that an older release went
//! on writing, or a copy that a sync tool set aside under any name.
//!
//! Both files have a message if it has the same id, which upgrades and edits keep, or if all that was said
//! up to it is the same. Only what follows the last such message counts, so a turn that was cut from the
//! middle of the log on purpose is not reported.

use std::path::{Path, PathBuf};

use memchr::memmem;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128};

use super::layout::{self, DshName};
use super::names::uuid;
use crate::agents::{Host, Problem, Rule, Version, layout as any};
use crate::error::{Context, Result};
use crate::printable::{self, count};
use crate::rows::json::Scanner;
use crate::sys;

pub struct UnreadTurns {
    pub turns: u64,
    /// The id of the session that a repair makes of them. The same turns give the same id.
    pub session_id: String,
}

/// A warning for each file whose turns are in no session yet. It lists the folder, and reads no log
/// unless that has a second one.
pub fn check(host: &dyn Host, log: &Version) -> Vec<Problem> {
    let others = other_logs(&log.path);
    if others.is_empty() || layout::later_generation(&log.path).is_some() {
        return Vec::new();
    }
    let Some(root) = layout::store_root(&log.path) else { return Vec::new() };
    let is_made =
        |id: &str| sys::folders_in(root).any(|project| !layout::generations(&project.join(id)).is_empty());
    let warning = |other: PathBuf| {
        // A file that cannot be read says nothing of the log.
        let unread =
            find(log, &host.open(&other).ok()?).ok()?.filter(|unread| !is_made(&unread.session_id))?;
        let what = if DshName::of(&other).is_some() { "the older generation" } else { "the copy" };
        let message = format!(
            "{what} {} beside it has {} that this log lacks, and the harness does not read that file",
            printable::path(other.file_name()?.as_ref()),
            count(unread.turns, "turn"),
        );
        let fix = format!(
            "run `sessionfs repair --warnings {}`, which makes a session of that file",
            printable::path_word(&log.path)
        );
        let about = Some(other.to_str()?.to_owned());
        Some(Problem { about, ..Problem::warning(Rule::UnreadTurns, 1, message).with_fix(fix) })
    };
    others.into_iter().filter_map(warning).collect()
}

/// The other files beside `log` that start with a header, by name. Its copy in the other compression has a
/// rule of its own, and a temporary file is still being written.
fn other_logs(log: &Path) -> Vec<PathBuf> {
    let (Some(own), Some(folder)) = (DshName::of(log), log.parent()) else { return Vec::new() };
    let is_other = |path: &PathBuf| {
        DshName::of(path).is_none_or(|name| name.generation < own.generation)
            && !path.ends_with(layout::LOCK_NAME)
            && path.extension().is_none_or(|extension| extension != "tmp")
            && sys::open_regular(path)
                .ok()
                .and_then(|file| any::first_row_of(&file))
                .is_some_and(|row| super::is_header(row.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&row)))
    };
    let files = sys::entries(folder).filter(|(_, kind)| kind.is_file()).map(|(path, _)| path);
    let mut others: Vec<_> = files.filter(is_other).collect();
    others.sort();
    others
}

/// `None` if `log` has the last message of `other`.
pub fn find(log: &Version, other: &Version) -> Result<Option<UnreadTurns>> {
    let (mut turns, mut positions, mut last) = (Vec::new(), FxHashMap::default(), [0; 2]);
    each_message(other, |marks, turn| {
        turns.push(turn);
        positions.extend(marks.map(|mark| (mark, turns.len())));
        last = marks;
        true
    })?;
    let mut shared = 0;
    each_message(log, |marks, _| {
        shared = marks.iter().filter_map(|mark| positions.get(mark)).fold(shared, |most, &end| most.max(end));
        shared < turns.len()
    })?;
    let turns = turns[shared..].chunk_by(|left, right| left == right).count() as u64;
    let folder = log.path.parent().and_then(Path::file_name).unwrap_or_default().as_encoded_bytes();
    let bits = xxh3_128(&[folder, last.map(u64::to_le_bytes).as_flattened()].concat());
    let session_id = format!("session-{}", uuid(bits));
    Ok((turns > 0).then_some(UnreadTurns { turns, session_id }))
}

/// Passes on each prompt and reply, until `visit` returns false: hashes of its id and of all texts up to it,
/// and its turn.
fn each_message(log: &Version, mut visit: impl FnMut([u64; 2], u64) -> bool) -> Result<()> {
    let cues = ["message\"", "start\""].map(memmem::Finder::new);
    let (mut rows, mut scanner, mut turn, mut texts) = (log.text.rows(), Scanner::default(), 0, 0);
    while let Some(line) = rows.next_row().doing("read it", &log.path)? {
        if cues.iter().all(|cue| cue.find(line.bytes).is_none()) {
            continue;
        }
        let Ok(document) = scanner.scan(line.bytes) else { continue };
        let (kind, message) = (document.root().get("type"), super::row::message(document.root()));
        turn += u64::from(kind.is("turn/start"));
        let is_said = kind.is("assistant/message") && message.get("content").items().next().is_some()
            || kind.is("user/message") && message.get("source").get("kind").is("user");
        if !is_said {
            continue;
        }
        let blocks = message.get("content").items().filter(|block| block.get("type").is("text"));
        let add = |hash, text: u64| xxh3_64_with_seed(&text.to_le_bytes(), hash);
        texts = blocks.map(|block| block.get("text").fingerprint()).fold(add(texts, 0), add);
        let id = message.get("id");
        if !visit([if id.is_name() { id.fingerprint() } else { texts }, texts], turn) {
            break;
        }
    }
    Ok(())
}
