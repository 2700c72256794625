//! A save, from text to the commit: tidy, align, frame, read back, judge.
//!
//! Invariants:
//! - What is judged is the candidate file as it reads back, so it is exactly what gets stored.
//! - Text equal to its base, or to the log, changes nothing and needs no lock.
//! - Memory follows the longest row, not the log.

mod align;
mod diff;
mod in_place;
mod judge;
mod line_map;
mod restore;
mod rewrite;
#[cfg(test)]
mod tests;
mod tidy;

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::{Condvar, Mutex};

pub use diff::{Change, diff};
pub use judge::check_appended;

use super::commit::{Candidate, Expected, Record};
use super::history::{Action, Author};
use super::{Store, Warning};
use crate::agents::{Version, layout};
use crate::error::{Context, Error, Result};
use crate::frames::{self, Encoding, Index, Prior, Source, Text};
use crate::printable::count;
use crate::sys::Attributes;
use crate::sys::Stamp;

/// The version of a log, and so its length, that a text was made from.
pub type Base = Arc<Index>;

/// Below this stored size, syncing beside the judge saves less than a refused save wastes.
const OVERLAP_FROM: u64 = 1 << 20;

/// What of the log a text stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    Whole,
    Frame(u64),
    /// Whole rows, by their offsets in the text of the base.
    Rows(Range<u64>),
    /// Nothing: the text is appended, in a frame of its own.
    End,
}

/// How a save is judged and kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    Edit,
    /// Also mends the container, and may change a row that did not parse into one that still does not.
    Repair,
    /// May change such a row too, and keeps no old version.
    Redact,
}

/// Polled while a hook runs. Once it says yes, the hook is killed.
pub type Interrupt<'a> = Option<&'a (dyn Fn() -> bool + Sync)>;

pub struct Save<'a> {
    pub path: &'a Path,
    pub text: &'a mut dyn Source,
    pub part: Part,
    /// What the text was made from: one version as a rule, and none if its writer read nothing.
    pub bases: Vec<Base>,
    /// Another process wrote the text, so it may be a copy of the base that is meant to come back.
    pub is_handed_over: bool,
    pub allow_drop: bool,
    /// The mtime, if the writer set one.
    pub modified: Option<SystemTime>,
    pub author: &'a Author,
    pub policy: Policy,
    /// What the receipt calls it.
    pub action: Action,
    pub is_interrupted: Interrupt<'a>,
    pub notes: Vec<String>,
    /// Drop the bytes of a torn tail that are no whole rows, even if the text is the same.
    pub cut_torn_tail: bool,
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
            modified,
            author,
            policy: Policy::Edit,
            action: Action::Save,
            is_interrupted: None,
            notes,
            cut_torn_tail: false,
        }
    }
}

pub struct Saved {
    pub version: Version,
    /// `None` for a new log.
    pub replaced: Option<Base>,
    pub rows_changed: u64,
    pub frames_changed: u64,
    pub errors_left: u64,
    pub warnings: Vec<Warning>,
}

impl std::fmt::Display for Saved {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (rows, frames) = (count(self.rows_changed, "row"), count(self.frames_changed, "frame"));
        write!(out, "{rows} changed in {frames}, {} left", count(self.errors_left, "error"))
    }
}

impl Store {
    /// Judges and stores a new text for an existing log. `None` if there was nothing to change.
    pub fn save(&self, save: Save) -> Result<Option<Saved>> {
        let path = save.path;
        for base in save.bases.iter().filter(|_| save.part == Part::Whole && save.policy == Policy::Edit) {
            // To do nothing would look like success to someone who is putting an old copy back.
            let is_current = || self.open(path)?.text.continues(base).doing("read it", path);
            if base.describes(save.text).doing("read the new text", path)?
                && (!save.is_handed_over || is_current()?)
            {
                return Ok(None);
            }
        }
        let _lock = self.save_locks.take(path);
        // Before the log is opened: taking back a link to it moves its change time.
        self.recover();
        let old = self.open(path).map_err(|error| match error.is_not_found() && !save.bases.is_empty() {
            true => Error::stale(path, "was moved, compressed or decompressed"),
            false => error,
        })?;
        let replaced = save.part.range_in(&old)?;
        if save.policy != Policy::Repair
            && !save.cut_torn_tail
            && align::is_same(&old, replaced.clone(), save.text)?
        {
            return Ok(None);
        }
        self.ensure_closed(&old)?;
        if let Some(base) = save.bases.iter().find(|base| !base.same_bytes(old.text.index())) {
            let grew = old.text.len() > base.text_len() && old.text.continues(base).doing("read it", path)?;
            return Err(Error::stale(path, if grew { "grew" } else { "was replaced" }));
        }
        let saved = self.prepare_and_commit(&old, replaced, save);
        // The copy of the kept frames is verified, so this also catches an index that was wrong.
        saved.inspect_err(|error| {
            if error.kind == crate::error::ErrorKind::Stale {
                self.indexes.forget_unless_changed(path, old.stamp);
            }
        })
    }

    fn prepare_and_commit(&self, old: &Version, replaced: Range<u64>, save: Save) -> Result<Option<Saved>> {
        let Save {
            path, text, part, policy, allow_drop, modified, author, action, notes, cut_torn_tail, ..
        } = save;
        let agent = old.agent()?;
        judge::refuse_obvious(old, text, part == Part::Whole && !allow_drop)?;

        let mut candidate = self.candidate(path, Attributes { modified, ..Attributes::of(&old.metadata) })?;
        let job = rewrite::Job {
            old,
            part,
            replaced,
            fixed: agent.fixed_offsets(&old.first_row()?),
            allow_drop,
            strict: agent.has_strict_frames(),
            mend_container: policy == Policy::Repair,
            cut_torn_tail,
        };
        let Some(rewritten) = job.run(text, candidate.file(), &self.state.spool_dir())? else {
            return Ok(None);
        };
        let new =
            self.read_back(path, &candidate, old.text.index().encoding, Prior::Similar(old.text.index()))?;
        rewritten.verify(old, &new)?;

        let case = judge::Judge {
            store: self,
            options: &self.config.rules,
            agent,
            old,
            new: &new,
            map: &rewritten.map,
        };
        let decide = || case.decide(allow_drop, policy != Policy::Edit);
        let mut seal =
            || candidate.seal().and_then(|_| Expected::new(path, old.text.file().clone(), old.stamp));
        let (verdict, expected) = if new.stamp.len < OVERLAP_FROM {
            (decide()?, seal()?)
        } else {
            let (verdict, expected) = side_by_side(decide, seal);
            (verdict?, expected?)
        };

        let (rows_changed, frames_changed) = (rewritten.map.rows_changed(), rewritten.frames_changed);
        let record = Record { rows_changed, frames_changed, notes, ..Record::new(author, action) };
        let mut warnings = self.commit(path, Some(&expected), Some(candidate), record)?.warnings;
        // These point to the history and to later generations, and a redaction spares neither.
        if policy != Policy::Redact {
            warnings.extend(rewritten.warnings.into_iter().chain(later_generation_warning(path)));
        }
        warnings.extend(verdict.warnings.into_iter().map(Warning::Agent));
        let (version, replaced) = (self.adopt(new), Some(old.text.index().clone()));
        Ok(Some(Saved {
            version,
            replaced,
            rows_changed,
            frames_changed,
            errors_left: verdict.errors_left,
            warnings,
        }))
    }

    /// The candidate as the version of `path` that it would be.
    fn read_back(
        &self,
        path: &Path,
        candidate: &Candidate,
        encoding: Encoding,
        prior: Prior,
    ) -> Result<Version> {
        let file = candidate.file().clone();
        let metadata = file.metadata().doing("read the new version back", path)?;
        let stamp = Stamp::of(&metadata);
        let index = frames::scan(&file, stamp.len, encoding, prior, &self.cache)
            .doing("read the new version back", path)?;
        let text = Text::new(file, Arc::new(index), self.cache.clone());
        Ok(Version { path: path.to_owned(), stamp, metadata, text, grew: false })
    }

    /// Takes note of a candidate that is now the log.
    fn adopt(&self, mut version: Version) -> Version {
        if let Some(metadata) = version.file().metadata().ok().filter(|now| now.len() == version.stamp.len) {
            (version.stamp, version.metadata) = (Stamp::of(&metadata), metadata);
            self.indexes.adopt(&version.path, version.stamp, version.text.index().clone());
        }
        version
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

pub(super) fn later_generation_warning(log: &Path) -> Option<Warning> {
    layout::read_instead(log).map(Warning::ReadInstead)
}

fn side_by_side<A, B: Send>(here: impl FnOnce() -> A, beside: impl FnOnce() -> B + Send) -> (A, B) {
    std::thread::scope(|scope| {
        let beside = scope.spawn(beside);
        (here(), beside.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// Serialises the saves of one log in this process, so that each sees the one before.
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
