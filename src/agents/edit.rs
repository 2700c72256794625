//! What an agent answers when asked to change a conversation, or where a session lives.
//!
//! An [`Editor`] only makes texts. The store judges them like any other, and keeps them or not.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::timeline::Selection;
use super::{Host, Version};
use crate::error::Result;
use crate::sys::fs::File;

pub trait Editor: Sync {
    /// Takes turns out of what the model is sent, by appending rows.
    fn hide(&self, host: &dyn Host, log: &Version, wanted: &Hidden) -> Result<Edit>;
    fn drop_turns(&self, host: &dyn Host, log: &Version, turns: &Selection) -> Result<Edit>;
    fn trim(&self, host: &dyn Host, log: &Version, limits: Limits) -> Result<Edit>;

    /// A new session beside this one, with these turns or all.
    fn fork(&self, host: &dyn Host, log: &Version, turns: Option<&Selection>) -> Result<NewSession>;

    /// The newest logs of the sessions in `root` that work in this directory.
    fn sessions_in(&self, root: &Path, cwd: &str) -> Vec<PathBuf>;
    /// The directory that the sessions of a project folder work in. It need not have any yet.
    fn cwd_of(&self, project: &Path) -> Option<Directory>;
    /// The newest log in `root` of the session that this header names.
    fn log_with_id_of(&self, root: &Path, header: &[u8]) -> Option<PathBuf>;
    /// What giving `cwd` to the sessions of these logs takes, their subagents included.
    fn plan_moves(&self, host: &dyn Host, logs: &[PathBuf], cwd: &str) -> Result<Vec<Move>>;
    /// The text of one log of a [`Move`]. `None` if it stays as it is.
    fn with_cwd(&self, host: &dyn Host, log: &Version, cwd: &str) -> Result<Option<File>>;

    /// What must be added to `root` for it to have the sessions in these files.
    fn plan_import(&self, host: &dyn Host, job: &Import) -> Result<Imported>;
}

pub struct Directory {
    pub path: String,
    /// No session has it: it is read from the folder's name, which may spell others too.
    pub is_guessed: bool,
}

pub enum Hidden {
    Turns(Selection),
    /// The oldest, until the next request has at most this many tokens.
    ToFit(u64),
}

#[derive(Clone, Copy)]
pub struct Limits {
    /// In bytes of text.
    pub longest: usize,
    pub removes_images: bool,
}

pub struct Edit {
    pub text: NewText,
    /// What the verb acts on, such as "turns 2-3", or why there is nothing to do.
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
    /// Each text and where it goes, oldest generation first.
    pub logs: Vec<(PathBuf, LazyText)>,
    pub summary: String,
    pub warnings: Vec<String>,
}

/// Made when it is stored, since a plan may have more logs than a process can keep open.
pub type LazyText = Box<dyn FnOnce(&dyn Host) -> Result<File>>;

/// A session's folder and its place, which may be the same.
pub struct Move {
    pub id: String,
    pub cwd: String,
    pub from: PathBuf,
    pub to: PathBuf,
    /// In `from`.
    pub logs: Vec<PathBuf>,
}

pub struct Import<'a> {
    pub files: &'a [PathBuf],
    pub root: &'a Path,
    pub cwd: Option<&'a str>,
    /// An empty folder that lasts until the plan is carried out.
    pub scratch: &'a Path,
    pub may_go_on: MayGoOn<'a>,
}

/// Fails once the process has been asked to end. It is given the file that the work is on.
pub type MayGoOn<'a> = &'a dyn Fn(&Path) -> Result<()>;

#[derive(Default)]
pub struct Imported {
    /// Each file that logs refer to and the home lacks: where it goes, and where it is.
    pub attachments: Vec<(PathBuf, PathBuf)>,
    /// One that the root has already is without logs.
    pub sessions: Vec<NewSession>,
}

/// Ascending spans of turns that do not touch.
#[derive(Clone, Debug, Default)]
pub struct Turns(pub Vec<RangeInclusive<u64>>);

impl Turns {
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

    /// The other turns from 1 to `last`.
    pub fn others(&self, last: u64) -> Self {
        let starts = std::iter::once(1).chain(self.0.iter().map(|span| span.end() + 1));
        let ends = self.0.iter().map(|span| span.start().saturating_sub(1)).chain([last]);
        Self(starts.zip(ends).map(|(start, end)| start..=end).filter(|span| !span.is_empty()).collect())
    }

    /// As a command takes them: `2-3,5`.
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
