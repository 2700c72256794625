//! Stores the new text that an agent's editor makes for `hide`, `drop` and `trim`.
//!
//! The result is judged like any save, so an edit never adds an error.

use std::path::Path;

use crate::agents::edit::{Edit, Editor, NewText};
use crate::agents::{self, Version};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::frames::{FileSource, Source};
use crate::store::history::{Action, Author};
use crate::store::save::{Part, Save, Saved};
use crate::store::{Store, Warning};

/// One run of an editing command, whose changes one `undo` takes back.
pub struct EditRun<'a> {
    pub store: &'a Store,
    pub author: Author,
    pub action: Action,
    pub is_dry: bool,
}

/// What became of one session, or would in a dry run.
#[derive(Default)]
pub struct EditOutcome {
    pub is_changed: bool,
    /// This says what was acted on, or why nothing was.
    pub summary: String,
    pub warnings: Vec<String>,
    pub errors_left: u64,
}

impl EditRun<'_> {
    /// Returns the editor for the log's agent. Fails if that agent has no editor, or has the session open.
    pub fn editor_of(&self, log: &Version) -> Result<&'static dyn Editor> {
        let editor = self.editor_for_reading(log)?;
        self.store.ensure_closed(log)?;
        Ok(editor)
    }

    /// Refuses a log whose agent has no edits. The session may be open, so the caller must not change the log.
    pub fn editor_for_reading(&self, log: &Version) -> Result<&'static dyn Editor> {
        let agent = log.agent()?;
        agent.editor().ok_or_else(|| {
            let able: Vec<_> = agents::ALL
                .iter()
                .filter(|agent| agent.editor().is_some())
                .map(|agent| agent.name())
                .collect();
            let (verb, able) = (self.action.name(), able.join(" and "));
            let message = format!("`{verb}` is for {able} only, and this is a log of {}", agent.name());
            Error::new(ErrorKind::Invalid, &log.path, ErrorCode::Unsupported, message)
        })
    }

    pub fn edit(&self, log: &Version, plan: impl FnOnce(&dyn Editor) -> Result<Edit>) -> Result<EditOutcome> {
        let Edit { text, summary, warnings } = plan(self.editor_of(log)?)?;
        let mut outcome = EditOutcome { summary, warnings, ..EditOutcome::default() };
        let (part, file) = match text {
            NewText::Unchanged => return Ok(outcome),
            NewText::Appended(file) => (Part::End, file),
            NewText::Whole(file) => (Part::Whole, file),
        };
        let mut text = FileSource::whole(&file).doing("read the new text", &log.path)?;
        let (bases, allow_drop) = (vec![log.text.index().clone()], self.action == Action::Drop);
        let save = Save { part, bases, allow_drop, ..self.save(&log.path, &mut text, &outcome.summary) };
        if let Some(saved) = self.store.save(save)? {
            outcome.take_in(saved);
        }
        Ok(outcome)
    }

    pub(super) fn save<'s>(&'s self, path: &'s Path, text: &'s mut dyn Source, note: &str) -> Save<'s> {
        let (action, is_dry) = (self.action, self.is_dry);
        Save { action, is_dry, notes: vec![note.to_owned()], ..Save::new(path, text, &self.author) }
    }
}

impl EditOutcome {
    /// Adds the result of one save. Only the last count of errors is kept, because the log that the agent reads is
    /// saved last.
    pub(super) fn take_in(&mut self, saved: Saved) {
        (self.is_changed, self.errors_left) = (true, saved.errors_left);
        self.warn_of(saved.warnings);
    }

    pub(super) fn warn_of(&mut self, warnings: Vec<Warning>) {
        for warning in warnings.iter().map(ToString::to_string) {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
    }
}
