//! Defines how an agent is asked to plan an import, and the steps that it answers with.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::edit::{LazyText, MayGoOn, NewSession};
use crate::error::Error;
use crate::frames::Index;

pub struct Import<'a> {
    pub files: &'a [PathBuf],
    pub root: &'a Path,
    pub cwd: Option<&'a str>,
    pub mode: ImportMode<'a>,
    /// This is an empty folder that lasts until the plan has been carried out.
    pub scratch: &'a Path,
    pub may_go_on: MayGoOn<'a>,
}

/// What becomes of an incoming session whose id the root has already.
#[derive(Clone, Copy)]
pub enum ImportMode<'a> {
    /// It is added under a new id, unless it has the same events.
    Add,
    /// The root takes the turns that it lacks.
    Update(&'a [LocalChange]),
    /// The incoming log takes the place of the root's, unless it holds a secret that was redacted in the root's.
    Replace,
}

/// One thing that the user has changed in the root. An update must not take it back.
pub struct LocalChange {
    pub kind: LocalChangeKind,
    /// This is the log that was changed, or the file or folder that was quarantined.
    pub path: PathBuf,
    /// This holds what was at `path` before, if it is still kept and may have turns that are gone now.
    pub kept: Option<PathBuf>,
    /// No message that the change removed is later than this time, which is in milliseconds since 1970.
    pub time: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LocalChangeKind {
    Edit,
    Drop,
    Quarantine,
}

pub struct Imported {
    /// These are the files that the logs refer to and the home lacks. Each is a pair of its destination and its
    /// source.
    pub attachments: Vec<(PathBuf, PathBuf)>,
    pub steps: Vec<ImportStep>,
}

/// What is to be done about one incoming session.
pub enum ImportStep {
    /// A session that needs no change is listed without logs.
    Add(NewSession),
    Change(LogChange),
    /// This session cannot be imported, which does not stop the others.
    Refuse(Error),
}

/// A change to a session that the root has.
pub struct LogChange {
    /// This is the session's newest log, and `base` is the version of it that the plan was made for.
    pub log: PathBuf,
    pub base: Arc<Index>,
    /// This is the file that the text came from: a zip, or else the incoming log.
    pub source: PathBuf,
    pub kind: LogChangeKind,
    pub text: LazyText,
    pub summary: String,
    pub warnings: Vec<String>,
}

pub enum LogChangeKind {
    Append,
    /// The text is in a later format. It becomes a new log at this path, which the agent then reads instead.
    Upgrade(PathBuf),
    /// The text is a whole log, made from the file `incoming`. If `mends_frames` is true, the frames of the root's
    /// log have a fault that those of `incoming` have not.
    Replace {
        incoming: PathBuf,
        mends_frames: bool,
    },
}
