//! Saves a new text for a log. The text is tidied, aligned with the old rows and framed into a candidate file,
//! which is then read back, judged and committed.
//!
//! A text that the user wrote is taken for what they meant by it: `unfold` joins pretty-printed rows, `pieces` makes
//! the stream of an edited reply follow it, and `repair` adjusts the other rows if the user asks for that.
//!
//! Invariants:
//! - What is judged is the candidate file as it reads back, so it is exactly what gets stored.
//! - A text that equals its base, or the log, changes nothing and needs no lock.
//! - Memory use depends on the longest row, and not on the size of the log.

mod advice;
mod align;
mod attempt;
mod create;
mod diff;
mod in_place;
mod judge;
mod kept;
mod last_turn;
mod line_map;
mod pieces;
mod recorded;
mod repair;
mod rewrite;
#[cfg(test)]
mod tests;
mod tidy;
mod unfold;

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::{Condvar, Mutex};

pub use diff::{RowChange, diff};
pub use judge::check_appended;
pub use kept::KeptBase;
pub use recorded::{RecordedVersion, TextDigest};
pub use unfold::{has_spread_row, join_spread_rows, with_rows_joined};

use self::attempt::{Accepted, Attempt};
use super::Warning;
use super::commit::{self, Candidate, ChangeRecord, Committer, Interrupt};
use super::history::{Action, Author};
use super::logs::Logs;
use crate::agents::Version;
use crate::agents::timeline::Messages;
use crate::error::{Context, Error, ErrorKind, Result};
use crate::frames::{Index, Source};
use crate::printable::count;
use crate::rows::lines::LineObserver;
use crate::sys::Attributes;
use crate::sys::fs::File;

/// The version of a log that a text was made from, as described by its index.
pub type Base = Arc<Index>;

/// The part of the log that a text replaces.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    Whole,
    Frame(u64),
    /// Whole rows, by their offsets in the text of the base.
    Rows(Range<u64>),
    /// The text replaces nothing. It is appended, in a frame of its own.
    End,
}

/// How strictly a save is judged, and whether the old version is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    Edit,
    /// A repair also corrects the framing, and may change a row that did not parse into one that still does not.
    Repair,
    /// A redaction may also change a row that does not parse, and it keeps no old version.
    Redact,
}

pub struct Save<'a> {
    pub path: &'a Path,
    pub text: &'a mut dyn Source,
    pub part: Part,
    /// These are the versions that the text was made from. There is usually one, and none if its writer read
    /// nothing.
    pub bases: Vec<Base>,
    /// This is true if another process wrote the text. It may then be a copy of the base that the user means to
    /// restore.
    pub is_handed_over: bool,
    pub allow_drop: bool,
    /// If this is true, a text that would be refused is repaired, as long as that keeps every part of the edit.
    pub repair: bool,
    /// If the writer's last save was repaired, this is the version that it had edited. An editor's buffer is still an
    /// edit of that version.
    pub earlier: Option<Version>,
    /// This is the mtime, if the writer set one.
    pub modified: Option<SystemTime>,
    pub author: &'a Author,
    pub policy: Policy,
    /// The receipt records the save under this name.
    pub action: Action,
    pub is_interrupted: Interrupt<'a>,
    pub notes: Vec<String>,
    /// If this is true, the bytes of a torn tail that are not whole rows are dropped, even if the text is the same.
    pub cut_torn_tail: bool,
    /// If this is true, everything is done except the commit.
    pub is_dry: bool,
    /// If this is set, the text is judged as if the log were at this path.
    pub judged_at: Option<&'a Path>,
    /// This is true for the first log of a new session, whose folder must hold no other.
    pub starts_session: bool,
}

impl<'a> Save<'a> {
    pub fn new(path: &'a Path, text: &'a mut dyn Source, author: &'a Author) -> Self {
        let (part, bases, modified, notes) = (Part::Whole, Vec::new(), None, Vec::new());
        Self {
            path,
            text,
            part,
            bases,
            is_handed_over: false,
            allow_drop: false,
            repair: false,
            earlier: None,
            modified,
            author,
            policy: Policy::Edit,
            action: Action::Save,
            is_interrupted: None,
            notes,
            cut_torn_tail: false,
            is_dry: false,
            judged_at: None,
            starts_session: false,
        }
    }
}

pub struct Saved {
    pub version: Version,
    /// This is the version that was replaced, or `None` for a new log.
    pub replaced: Option<Base>,
    pub rows_changed: u64,
    pub frames_changed: u64,
    pub errors_left: u64,
    /// This counts the turns that have ended in the new version. It is `None` for a new log.
    pub ended_turns: Option<u64>,
    pub warnings: Vec<Warning>,
    /// These say what was changed beyond the text: stream pieces that were cut again, and each repair.
    pub notes: Vec<String>,
    /// If the text was repaired, this is the version that it was an edit of.
    pub repaired_from: Option<Version>,
}

impl Saved {
    pub fn is_repaired(&self) -> bool {
        self.repaired_from.is_some()
    }

    /// Says what was done with the text.
    pub fn verb(&self) -> &'static str {
        if self.is_repaired() { "saved and repaired" } else { "saved" }
    }
}

impl std::fmt::Display for Saved {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (rows, frames) = (count(self.rows_changed, "row"), count(self.frames_changed, "frame"));
        write!(out, "{rows} changed in {frames}, {} left", count(self.errors_left, "error"))
    }
}

pub(super) struct LogSaver<'a> {
    pub logs: &'a Logs,
    pub locks: &'a SaveLocks,
    pub committer: Committer<'a>,
}

impl LogSaver<'_> {
    pub fn save(&self, save: Save, observer: Option<LineObserver>) -> Result<Option<Saved>> {
        let (path, host) = (save.path, self.committer.host);
        for base in save.bases.iter().filter(|_| save.part == Part::Whole && save.policy == Policy::Edit) {
            // A text that equals an outdated base may be an old copy that someone is putting back. Doing nothing
            // would look like success to them, so such a text goes on to be refused.
            let is_current = || host.open(path)?.text.continues(base).doing("read it", path);
            if base.describes(save.text).doing("read the new text", path)?
                && (!save.is_handed_over || is_current()?)
            {
                return Ok(None);
            }
        }
        let _lock = self.begin(path, save.is_dry)?;
        let old = host.open(path).map_err(|error| match error.is_not_found() && !save.bases.is_empty() {
            true => Error::stale(path, "was moved, compressed or decompressed"),
            false => error,
        })?;
        let replaced = save.part.range_in(&old)?;
        // If the text was made from the current version, the loop above has already compared the two.
        let is_of_old = || save.bases.iter().any(|base| base.same_bytes(old.text.index()));
        if save.policy != Policy::Repair
            && !save.cut_torn_tail
            && !(save.part == Part::Whole && save.policy == Policy::Edit && is_of_old())
            && align::is_same(&old, replaced.clone(), save.text)?
        {
            return Ok(None);
        }
        commit::ensure_closed(host, &old)?;
        if let Some(base) = save.bases.iter().find(|base| !base.same_bytes(old.text.index())) {
            let grew = old.text.len() > base.text_len() && old.text.continues(base).doing("read it", path)?;
            return Err(Error::stale(path, if grew { "grew" } else { "was replaced" }));
        }
        // Unchanged frames are verified as they are copied, so a stale error may also mean that the index was
        // wrong.
        self.prepare_and_commit(&old, replaced, save, observer).inspect_err(|error| {
            if error.kind == ErrorKind::Stale {
                self.logs.distrust(&old);
            }
        })
    }

    fn begin<'p>(&'p self, path: &'p Path, is_dry: bool) -> Result<SaveLock<'p>> {
        commit::refuse_own_file(path)?;
        let lock = self.locks.take(path);
        // Saves that share their syncs have had one recovery for all.
        if !is_dry && !self.committer.state.syncs.are_shared() {
            // Recovery must run before the log is opened. It may remove a hard link to the log, which alters its
            // change time.
            self.committer.recovery().recover();
        }
        Ok(lock)
    }

    /// Returns the file to write the new version to, and its candidate unless the save is dry.
    fn output(
        &self,
        path: &Path,
        is_dry: bool,
        attributes: Attributes,
    ) -> Result<(Arc<File>, Option<Candidate>)> {
        if is_dry {
            return Ok((Arc::new(self.committer.state.spool()?), None));
        }
        let candidate = Candidate::new(self.committer.state, path, attributes)?;
        Ok((candidate.file().clone(), Some(candidate)))
    }

    fn prepare_and_commit(
        &self,
        old: &Version,
        replaced: Range<u64>,
        save: Save,
        observer: Option<LineObserver>,
    ) -> Result<Option<Saved>> {
        let Save { path, policy, action, .. } = save;
        let attempt = Attempt {
            saver: self,
            host: self.committer.host,
            old,
            part: save.part,
            replaced,
            policy,
            is_written: action == Action::Save,
            allow_drop: save.allow_drop,
            repair: save.repair,
            earlier: save.earlier.as_ref(),
            modified: save.modified,
            cut_torn_tail: save.cut_torn_tail,
            is_dry: save.is_dry,
            judged_at: save.judged_at,
        };
        let Some(accepted) = attempt.take(save.text, observer.unwrap_or(&mut |_| {}))? else {
            return Ok(None);
        };
        let Accepted {
            mut version,
            files,
            map,
            frames_changed,
            errors_left,
            ended_turns,
            mut warnings,
            notes,
            repaired_from,
        } = accepted;
        let rows_changed = map.rows_changed();
        if let Some((candidate, expected)) = files {
            let has_other_end = save.allow_drop && map.origin(version.text.index().rows()).is_changed;
            let dropped_until =
                match matches!(action, Action::Save | Action::Drop) && (map.deleted > 0 || has_other_end) {
                    true => Messages::of(old)?.latest_missing_from(&Messages::of(&version)?),
                    false => None,
                };
            let record = ChangeRecord {
                ended_turns,
                dropped_until,
                rows_changed,
                frames_changed,
                notes: [save.notes, notes.clone()].concat(),
                keeps_old_version: policy != Policy::Redact,
                ..ChangeRecord::new(save.author, action)
            };
            let committed = self.committer.replace(path, Some(&expected), Some(candidate), record)?;
            warnings.splice(..0, committed.warnings);
            version = self.logs.adopt(Version { path: path.to_owned(), ..version });
        }
        let replaced = Some(old.text.index().clone());
        Ok(Some(Saved {
            version,
            replaced,
            rows_changed,
            frames_changed,
            errors_left,
            ended_turns,
            warnings,
            notes,
            repaired_from,
        }))
    }
}

impl Part {
    fn range_in(&self, log: &Version) -> Result<Range<u64>> {
        let len = log.text.len();
        match self {
            Self::Whole => Ok(0..len),
            Self::End => Ok(len..len),
            Self::Rows(rows) if rows.start <= rows.end && rows.end <= len => Ok(rows.clone()),
            Self::Rows(_) => Err(Error::stale(&log.path, "lost these rows")),
            Self::Frame(number) => {
                let frame = log.text.frame(*number).doing("read it", &log.path)?;
                frame.map(|frame| frame.text).ok_or_else(|| Error::stale(&log.path, "lost this frame"))
            }
        }
    }
}

/// Locks that make this process save each log one save at a time, so that each save sees the one before.
#[derive(Default)]
pub(super) struct SaveLocks {
    taken: Mutex<HashSet<PathBuf>>,
    freed: Condvar,
}

struct SaveLock<'a>(&'a SaveLocks, &'a Path);

impl SaveLocks {
    fn take<'a>(&'a self, path: &'a Path) -> SaveLock<'a> {
        let mut taken = self.taken.lock();
        while !taken.insert(path.to_owned()) {
            self.freed.wait(&mut taken);
        }
        SaveLock(self, path)
    }
}

impl Drop for SaveLock<'_> {
    fn drop(&mut self) {
        self.0.taken.lock().remove(self.1);
        self.0.freed.notify_all();
    }
}
