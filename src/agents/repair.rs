//! Defines what an agent is told about a file that needs repair, and the plan that it answers with.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::notes::Notes;
use super::survey::Role;
use super::{Host, Problem, Rule, Severity, Version};
use crate::command_line::{CommandLine, Suggestion};
use crate::error::{Context, Result};
use crate::frames::{self, Encoding};
use crate::rows::spool::SpoolWriter;
use crate::sys::fs::File;

/// What a repair is asked to do beyond correcting errors.
#[derive(Clone, Copy, Default)]
pub struct Goal {
    /// If this is true, warnings are repaired too (`--warnings`).
    pub warnings: bool,
    /// The user has named the release that must open the logs, so what a newer one wrote may go.
    pub overrides_newer: bool,
}

impl Goal {
    /// Returns whether the user must choose the fix for this problem.
    pub fn leaves_to_user(self, problem: &Problem) -> bool {
        problem.rule.is_users_choice() || problem.is_mended_only_on_request && !self.warnings
    }

    pub fn mends(self, problem: &Problem) -> bool {
        use Rule::*;
        match problem.rule {
            _ if self.leaves_to_user(problem) => false,
            _ if problem.severity() > Severity::Warning => true,
            FrozenGoal => true,
            _ if !self.warnings || problem.is_from_newer_release => false,
            Content | UnpairedCall | LoneSurrogate | Arguments | EmptyContent | Attachment => true,
            Utf8 | UnreadTurns | SystemUpdate | ReadBack => true,
            // A catalog is left alone, because later releases of one format write catalogs that its first release
            // cannot read.
            rule => problem.refused_by.writer && rule != Catalog,
        }
    }
}

/// The request to plan the repair of one file.
pub struct Job<'a> {
    pub host: &'a dyn Host,
    pub path: &'a Path,
    pub role: &'a Role,
    /// These are the first error of each rule, and each conflict with another log.
    pub errors: &'a [Problem],
    /// These are the first warning of each rule that the repair was asked to correct.
    pub warnings: &'a [Problem],
    pub goal: Goal,
    /// This directory is given to a log whose own is unusable, or disagrees with its folder.
    pub cwd: Option<&'a str>,
    /// This holds the encoding that each root had before the run.
    pub encodings: &'a RefCell<BTreeMap<PathBuf, Option<Encoding>>>,
}

pub enum Plan {
    /// There is nothing to do.
    Keep,
    /// Move this file or folder into the quarantine.
    Quarantine(PathBuf),
    /// Quarantine the folder `rival`, if there is one, and then store `text` at `path`. Without a text, the log is
    /// moved there as it is.
    Store {
        log: Box<Version>,
        text: Option<File>,
        path: PathBuf,
        rival: Option<PathBuf>,
        /// These are the problems that the new text still has, if its rows were judged.
        left: Option<Vec<Problem>>,
        /// These are other commands that the user might want to run.
        choices: Vec<Suggestion>,
    },
    /// Store `text` as a new session at `path`, and then quarantine `source` unless it is kept.
    Create {
        source: Box<Version>,
        text: File,
        path: PathBuf,
        keeps_source: bool,
    },
    Leave {
        reason: String,
        choices: Vec<Suggestion>,
    },
}

impl Plan {
    pub(super) fn store(log: Version, text: Option<File>, path: PathBuf) -> Self {
        Self::Store { log: Box::new(log), text, path, rival: None, left: None, choices: Vec::new() }
    }
}

/// Returns the reason to give for a file that is left with this problem.
pub fn no_mend(problem: &Problem) -> String {
    format!("sessionfs knows no repair for {}: {}", problem.rule.name(), problem.message)
}

impl Job<'_> {
    pub fn has(&self, rule: Rule) -> bool {
        self.errors.iter().chain(self.warnings).any(|problem| problem.rule == rule)
    }

    /// Plans to keep the rows that were salvaged from damage. That is the only repair for a log whose rows we do
    /// not understand.
    pub(super) fn accept_salvage(&self, log: Version, notes: &mut Notes) -> Result<Plan> {
        if self.errors.is_empty() && *self.role == Role::Read {
            return Ok(Plan::Keep);
        } else if let Some(error) = self.errors.iter().find(|error| error.rule != Rule::Damaged) {
            let edit = Suggestion::new("to mend it by hand", CommandLine::on("edit", &log.path));
            return Ok(Plan::Leave {
                reason: format!("line {}: {}", error.line, error.message),
                choices: vec![edit],
            });
        }
        let (text, path) = (self.salvaged_text(&log, notes)?, log.path.clone());
        Ok(Plan::store(log, Some(text), path))
    }

    /// Returns the log's text without its damage markers, and adds a note for each of them.
    pub(super) fn salvaged_text(&self, log: &Version, notes: &mut Notes) -> Result<File> {
        let mut copy = || -> frames::Result<File> {
            let (mut out, mut rows) = (SpoolWriter::new(&self.host.spool_dir())?, log.text.rows());
            while let Some(row) = rows.next_row()? {
                match row.damage {
                    Some(damage) => notes.damage(damage),
                    None => out.push(row.bytes),
                }
            }
            Ok(out.finish()?.0)
        };
        copy().doing("copy its text", &log.path)
    }
}
