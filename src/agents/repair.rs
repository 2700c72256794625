//! What an agent is told of a file that needs repair, and what it answers.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::notes::Notes;
use super::survey::Role;
use super::{Host, Problem, Rule, Version};
use crate::error::{Context, Result};
use crate::frames::{self, Encoding};
use crate::printable;
use crate::rows::spool::Writer;
use crate::sys::fs::File;

/// One file to plan for.
pub struct Job<'a> {
    pub host: &'a dyn Host,
    pub path: &'a Path,
    pub role: &'a Role,
    /// The first of each rule, and each conflict with another log.
    pub errors: &'a [Problem],
    /// The directory for logs whose own is unusable, or disagrees with their folder.
    pub cwd: Option<&'a str>,
    /// How each root was compressed before the run.
    pub encodings: &'a RefCell<BTreeMap<PathBuf, Option<Encoding>>>,
}

pub enum Plan {
    /// Move this file or folder out of the store.
    Quarantine(PathBuf),
    /// Store `text` at `path`, once the folder `rival` is in the quarantine. No text moves the bytes as they are.
    Store {
        log: Box<Version>,
        text: Option<File>,
        path: PathBuf,
        rival: Option<PathBuf>,
        /// What else the user might want.
        choices: Vec<Choice>,
    },
    Leave {
        reason: String,
        choices: Vec<Choice>,
    },
}

impl Plan {
    pub(super) fn store(log: Version, text: Option<File>, path: PathBuf) -> Self {
        Self::Store { log: Box::new(log), text, path, rival: None, choices: Vec::new() }
    }
}

/// One way to go on, where only the user can know which is right.
#[derive(Serialize)]
pub struct Choice {
    pub purpose: &'static str,
    /// For a shell.
    pub command: String,
}

impl Choice {
    pub fn new(purpose: &'static str, command: String) -> Self {
        Self { purpose, command }
    }

    pub fn quarantine(purpose: &'static str, path: &Path) -> Self {
        Self::new(purpose, format!("sessionfs quarantine {}", printable::path_word(path)))
    }
}

impl Job<'_> {
    pub fn has(&self, rule: Rule) -> bool {
        self.errors.iter().any(|error| error.rule == rule)
    }

    /// All that can be done for a log whose rows mean nothing to us.
    pub(super) fn accept_salvage(&self, log: Version, notes: &mut Notes) -> Result<Plan> {
        if let Some(error) = self.errors.iter().find(|error| error.rule != Rule::Damaged) {
            let edit = Choice::new(
                "to mend it by hand",
                format!("sessionfs edit {}", printable::path_word(&log.path)),
            );
            return Ok(Plan::Leave {
                reason: format!("line {}: {}", error.line, error.message),
                choices: vec![edit],
            });
        }
        let (text, path) = (self.salvaged_text(&log, notes)?, log.path.clone());
        Ok(Plan::store(log, Some(text), path))
    }

    /// The text without its damage markers.
    pub(super) fn salvaged_text(&self, log: &Version, notes: &mut Notes) -> Result<File> {
        let mut copy = || -> frames::Result<File> {
            let (mut out, mut rows) = (Writer::new(&self.host.spool_dir())?, log.text.rows());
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
