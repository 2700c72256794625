//! Defines how an agent is asked to change a conversation or to move a session, and what it answers.
//!
//! An [`Editor`] only makes texts. The store judges them like any other text, and then keeps or refuses them.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::import::{Import, Imported};
use super::timeline::Selection;
use super::{Host, Version};
use crate::error::Result;
use crate::sys::fs::File;

pub trait Editor: Sync {
    /// Takes turns out of what the model is sent, by appending rows.
    fn hide(&self, host: &dyn Host, log: &Version, wanted: &Hidden) -> Result<Edit>;
    /// Makes the model get the selected turns, or all, as plain text, by appending rows.
    fn flatten(&self, host: &dyn Host, log: &Version, turns: Option<&Selection>) -> Result<Edit>;
    fn drop_turns(&self, host: &dyn Host, log: &Version, turns: &Selection) -> Result<Edit>;
    fn trim(&self, host: &dyn Host, log: &Version, limits: Limits) -> Result<Edit>;

    /// Makes a new session beside this one, with the selected turns or all of them.
    /// If the session `is_open` in its agent, a turn that is still running is left out.
    fn fork(
        &self,
        host: &dyn Host,
        log: &Version,
        turns: Option<&Selection>,
        is_open: bool,
    ) -> Result<NewSession>;

    /// Returns the newest logs of the sessions in `root` that work in this directory.
    fn sessions_in(&self, root: &Path, cwd: &str) -> Vec<PathBuf>;
    /// Returns the newest log and the directory of each session in `root` that works in or below `folder`. An empty
    /// `folder` stands for all.
    fn sessions_below(&self, root: &Path, folder: &str) -> Vec<(PathBuf, String)>;
    /// Returns the working directory that a project folder stands for. The folder need not hold any session yet.
    fn cwd_of(&self, project: &Path) -> Option<Directory>;
    /// Returns the newest log in `root` of the session that this header names.
    fn log_with_id_of(&self, root: &Path, header: &[u8]) -> Option<PathBuf>;
    /// Plans the moves of the sessions of these logs, and of their subagents.
    fn plan_moves(&self, host: &dyn Host, logs: &[PathBuf], destination: &Destination) -> Result<Vec<Move>>;
    /// Returns the new text for one log of a [`Move`], or `None` if it stays as it is.
    fn with_cwd(
        &self,
        host: &dyn Host,
        log: &Version,
        cwd: &str,
        destination: &Destination,
    ) -> Result<Option<File>>;

    /// Plans what must be done to the root for it to have the sessions in the job's files.
    fn plan_import(&self, host: &dyn Host, job: &Import) -> Result<Imported>;
}

pub struct Directory {
    pub path: String,
    /// This is true if no session has this directory. It was then read from the folder's name, which other
    /// directories could have too.
    pub is_guessed: bool,
}

pub enum Hidden {
    Turns(Selection),
    /// The oldest turns are hidden, until the next request has at most this many tokens.
    ToFit(u64),
}

#[derive(Clone, Copy)]
pub struct Limits {
    /// A text is cut to this many bytes.
    pub longest: usize,
    pub removes_images: bool,
}

impl Limits {
    /// `trim` cuts to this many bytes unless it is told otherwise.
    pub const DEFAULT_LONGEST: usize = 32 << 10;
}

pub struct Edit {
    pub text: NewText,
    /// This says what the command acts on, such as "turns 2-3", or why there is nothing to do.
    pub summary: String,
    pub warnings: Vec<String>,
}

pub enum NewText {
    Unchanged,
    Appended(File),
    Whole(File),
}

pub struct NewSession {
    pub id: String,
    /// Each entry is a log's path and its text, with the oldest generation first.
    pub logs: Vec<(PathBuf, LazyText)>,
    pub summary: String,
    pub warnings: Vec<String>,
}

/// A text that is made only when it is stored, because a plan may have more logs than a process can keep open.
pub type LazyText = Box<dyn FnOnce(&dyn Host) -> Result<File>>;

/// The move of one session's folder to the place for its new `cwd`. The two places may be the same.
pub struct Move {
    pub id: String,
    pub cwd: String,
    pub from: PathBuf,
    pub to: PathBuf,
    /// These are the session's logs, at their paths in `from`.
    pub logs: Vec<PathBuf>,
}

/// Where sessions are moved to.
pub struct Destination {
    pub directory: String,
    /// If this is set, `directory` takes the place of this one at the start of each session's own directory.
    pub replaces: Option<String>,
}

/// A callback that fails once the process has been asked to end. It is given the file that is being worked on.
pub type MayGoOn<'a> = &'a dyn Fn(&Path) -> Result<()>;

/// A set of turns, held as ascending ranges that do not touch.
#[derive(Clone, Debug, Default)]
pub struct Turns(pub Vec<RangeInclusive<u64>>);

impl Turns {
    /// The numbers must ascend.
    pub fn of(numbers: impl IntoIterator<Item = u64>) -> Self {
        let numbers = Vec::from_iter(numbers);
        Self(
            numbers
                .chunk_by(|left, right| left + 1 == *right)
                .map(|run| run[0]..=run[run.len() - 1])
                .collect(),
        )
    }

    /// Returns those of these turns that come before `end`.
    pub fn before(&self, end: u64) -> Self {
        let spans = self.0.iter().filter(|span| *span.start() < end);
        Self(spans.map(|span| *span.start()..=(*span.end()).min(end - 1)).collect())
    }

    pub fn contains(&self, turn: u64) -> bool {
        self.covers(&(turn..=turn))
    }

    pub fn covers(&self, turns: &RangeInclusive<u64>) -> bool {
        self.first_reaching(*turns.start())
            .is_some_and(|span| span.start() <= turns.start() && span.end() >= turns.end())
    }

    pub fn overlaps(&self, turns: &RangeInclusive<u64>) -> bool {
        self.first_reaching(*turns.start()).is_some_and(|span| span.start() <= turns.end())
    }

    fn first_reaching(&self, turn: u64) -> Option<&RangeInclusive<u64>> {
        self.0.get(self.0.partition_point(|span| *span.end() < turn))
    }

    /// Returns the turns from 1 to `last` that are not in this set.
    pub fn others(&self, last: u64) -> Self {
        let starts = std::iter::once(1).chain(self.0.iter().map(|span| span.end() + 1));
        let ends = self.0.iter().map(|span| span.start().saturating_sub(1)).chain([last]);
        Self(starts.zip(ends).map(|(start, end)| start..=end).filter(|span| !span.is_empty()).collect())
    }

    /// Formats the turns as a command takes them, such as `2-3,5`.
    pub fn argument(&self) -> String {
        let spelled = self.0.iter().map(|span| match ((*span.start()).max(1), *span.end()) {
            (first, last) if first >= last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        });
        spelled.collect::<Vec<_>>().join(",")
    }
}

impl std::fmt::Display for Turns {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let argument = self.argument();
        write!(out, "turn{} {argument}", if argument.contains([',', '-']) { "s" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turns_know_what_they_cover_and_what_is_left() {
        let turns = Turns(vec![1..=2, 5..=5]);
        assert!(turns.covers(&(1..=2)) && !turns.covers(&(2..=5)));
        assert!(turns.overlaps(&(3..=6)) && !turns.overlaps(&(3..=4)));
        assert_eq!(turns.others(6).to_string(), "turns 3-4,6");
        assert_eq!(turns.others(6).others(6).argument(), "1-2,5");
        assert!(Turns(vec![1..=3]).others(3).0.is_empty());
    }
}
