//! Finds turns that are missing from a session's log, but are in another file in its folder. That file may be an
//! older generation that an older release went on writing, or a copy that a sync tool set aside under any name.
//!
//! A message counts as being in both files if it has the same id, which upgrades and edits keep, or if all the text
//! up to it is the same. Only what follows the last such message is reported, so a turn that was cut from the
//! middle of the log on purpose is not. Nor is a turn that `drop` cut from the end, because `drop` leaves a
//! `session/end-seed` with the time of the last message that both files had.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use memchr::memmem;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128};

use super::layout::{self, DshName};
use super::model::{Event, EventKind, blocks_of_type};
use super::names::uuid;
use crate::agents::{Host, Problem, Rule, Version, layout as any};
use crate::command_line::CommandLine;
use crate::error::{Context, Result};
use crate::printable::{self, count};
use crate::rows::json::Scanner;
use crate::sys;

pub struct UnreadTurns {
    pub turns: u64,
    /// This is the id of the session that a repair makes from these turns. The same turns always give the same id.
    pub session_id: String,
}

/// Returns a warning for each file whose turns are in no session yet. No log is read unless the folder holds a
/// second one.
pub fn check(host: &dyn Host, log: &Version) -> Vec<Problem> {
    let others = other_logs(&log.path);
    if others.is_empty() || layout::later_generation(&log.path).is_some() {
        return Vec::new();
    }
    let Some(root) = layout::store_root(&log.path) else { return Vec::new() };
    let is_made = |id: &str| layout::logs_in_folders_named(root, id).next().is_some();
    let warning = |other: PathBuf| {
        // A file that cannot be read says nothing of the log.
        let unread =
            find(log, &host.open(&other).ok()?).ok()?.filter(|unread| !is_made(&unread.session_id))?;
        let what = if DshName::of(&other).is_some() { "the log in an older format" } else { "the copy" };
        let message = format!(
            "{what} {} beside it has {} that this log lacks, and DSH does not read that file",
            printable::path(other.file_name()?.as_ref()),
            count(unread.turns, "turn"),
        );
        let repair = CommandLine::sessionfs("repair").arg("--warnings").path(&log.path);
        let fix = |repair: &CommandLine| format!("run `{repair}`, which makes a session of that file");
        let about = Some(other.to_str()?.to_owned());
        Some(Problem {
            about,
            ..Problem::warning(Rule::UnreadTurns, 1, message).with_fix_command(repair, fix)
        })
    };
    others.into_iter().filter_map(warning).collect()
}

/// Returns the other files beside `log` that start with a header, sorted by name. Its copy in the other compression
/// is left out because it has a rule of its own, and so is a temporary file, which is still being written.
fn other_logs(log: &Path) -> Vec<PathBuf> {
    let (Some(own), Some(folder)) = (DshName::of(log), log.parent()) else { return Vec::new() };
    let is_other = |path: &PathBuf| {
        DshName::of(path).is_none_or(|name| name.generation < own.generation)
            && !path.ends_with(layout::LOCK_NAME)
            && path.extension().is_none_or(|extension| extension != "tmp")
            && sys::open_regular(path)
                .ok()
                .and_then(|file| any::first_row_of(&file))
                .is_some_and(|row| super::is_header(&row))
    };
    let files = sys::entries(folder).filter(|(_, kind)| kind.is_file()).map(|(path, _)| path);
    let mut others: Vec<_> = files.filter(is_other).collect();
    others.sort();
    others
}

/// Returns the turns of `other` that `log` lacks, or `None` if `log` has the last message of `other`.
pub fn find(log: &Version, other: &Version) -> Result<Option<UnreadTurns>> {
    let history = MessageHistory::of(other)?;
    let shared = history.shared_with(log)?;
    let turns = history.messages[shared..].chunk_by(|left, right| left.turn == right.turn).count() as u64;
    let folder = log.path.parent().and_then(Path::file_name).unwrap_or_default().as_encoded_bytes();
    let bits = xxh3_128(&[folder, history.last.map(u64::to_le_bytes).as_flattened()].concat());
    let session_id = format!("session-{}", uuid(bits));
    Ok((turns > 0).then_some(UnreadTurns { turns, session_id }))
}

/// The prompts and replies of the other file.
#[derive(Default)]
pub struct MessageHistory {
    messages: Vec<Said>,
    /// These map a message's hash, or its time, to the number of messages up to and including the last one that has
    /// it.
    by_mark: FxHashMap<u64, usize>,
    by_time: FxHashMap<u64, usize>,
    last: [u64; 2],
}

struct Said {
    turn: u64,
    time: Option<u64>,
}

impl MessageHistory {
    pub fn of(other: &Version) -> Result<Self> {
        let (mut rows, mut reader, mut history) =
            (other.text.rows(), MessageMarker::default(), Self::default());
        while let Some(line) = rows.next_row().doing("read it", &other.path)? {
            if let Some(MarkedRow::Said(marks, said)) = reader.read(line.bytes) {
                let end = history.messages.len() + 1;
                history.by_mark.extend(marks.map(|mark| (mark, end)));
                history.by_time.extend(said.time.map(|time| (time, end)));
                history.messages.push(said);
                history.last = marks;
            }
        }
        Ok(history)
    }

    /// Returns the number of messages up to the last one that `log` has, or once had.
    pub fn shared_with(&self, log: &Version) -> Result<usize> {
        let (mut rows, mut reader, mut shared) = (log.text.rows(), MessageMarker::default(), 0);
        while shared < self.messages.len()
            && let Some(line) = rows.next_row().doing("read it", &log.path)?
        {
            shared = shared.max(self.shown_by(&mut reader, line.bytes));
        }
        Ok(shared)
    }

    /// Reads the next row of a log, and returns how many of the messages it proves that log to have had.
    pub fn shown_by(&self, reader: &mut MessageMarker, row: &[u8]) -> usize {
        let end = match reader.read(row) {
            Some(MarkedRow::Said(marks, _)) => marks.iter().filter_map(|mark| self.by_mark.get(mark)).max(),
            Some(MarkedRow::EndSeed(time)) => self.by_time.get(&time),
            None => None,
        };
        end.copied().unwrap_or(0)
    }

    /// Returns the time of the last of the first `count` messages.
    pub fn time_at(&self, count: usize) -> Option<u64> {
        self.messages.get(count.checked_sub(1)?)?.time
    }
}

enum MarkedRow {
    /// A prompt or reply, with a hash of its id and a hash of all the text up to it.
    Said([u64; 2], Said),
    EndSeed(u64),
}

/// Computes the hashes that identify each message. It must be given the rows of one log in order.
#[derive(Default)]
pub struct MessageMarker {
    scanner: Scanner,
    turn: u64,
    texts: u64,
}

impl MessageMarker {
    fn read(&mut self, row: &[u8]) -> Option<MarkedRow> {
        static CUES: LazyLock<[memmem::Finder; 3]> =
            LazyLock::new(|| ["message\"", "start\"", "seed\""].map(memmem::Finder::new));
        CUES.iter().find_map(|cue| cue.find(row))?;
        let document = self.scanner.scan(row).ok()?;
        let event = Event::of_any_format(document.root());
        let (message, time) = (event.message(), event.stated_time.count());
        self.turn += u64::from(event.kind == EventKind::TurnStart);
        let is_said = match event.kind {
            EventKind::AssistantMessage => message.get("content").items().next().is_some(),
            EventKind::UserMessage => message.get("source").get("kind").is("user"),
            _ => false,
        };
        if !is_said {
            return time.filter(|_| event.kind == EventKind::EndSeed).map(MarkedRow::EndSeed);
        }
        let blocks = blocks_of_type(message, "text");
        let add = |hash, text: u64| xxh3_64_with_seed(&text.to_le_bytes(), hash);
        self.texts = blocks.map(|block| block.get("text").fingerprint()).fold(add(self.texts, 0), add);
        let id = message.get("id");
        let marks = [if id.is_name() { id.fingerprint() } else { self.texts }, self.texts];
        Some(MarkedRow::Said(marks, Said { turn: self.turn, time }))
    }
}
