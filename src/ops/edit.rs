//! Stores what an agent's editor makes of a log: `hide`, `drop` and `trim`.
//!
//! The result is judged like any save, so an edit never adds an error.

use crate::agents::edit::{Edit, Editor, NewText};
use crate::agents::{self, Version};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::frames::FileSource;
use crate::store::Store;
use crate::store::history::{Action, Author};
use crate::store::save::{Part, Save};

/// One command's changes.
pub struct Run<'a> {
    pub store: &'a Store,
    pub author: Author,
    pub action: Action,
    pub is_dry: bool,
}

/// What became of one session, or would in a dry run.
#[derive(Default)]
pub struct Outcome {
    pub is_changed: bool,
    /// What was acted on, or why nothing was.
    pub summary: String,
    pub warnings: Vec<String>,
    pub errors_left: u64,
}

impl Run<'_> {
    /// Refuses a log whose agent has no edits, or has it open.
    pub fn editor_of(&self, log: &Version) -> Result<&'static dyn Editor> {
        let agent = log.agent()?;
        let editor = agent.editor().ok_or_else(|| {
            let able: Vec<_> = agents::ALL
                .iter()
                .filter(|agent| agent.editor().is_some())
                .map(|agent| agent.name())
                .collect();
            let (verb, able) = (self.action.name(), able.join(" and "));
            let message = format!("`{verb}` is for {able} only, and this is a log of {}", agent.name());
            Error::new(ErrorKind::Invalid, &log.path, "unsupported", message)
        })?;
        self.store.ensure_closed(log)?;
        Ok(editor)
    }

    pub fn edit(&self, log: &Version, plan: impl FnOnce(&dyn Editor) -> Result<Edit>) -> Result<Outcome> {
        let Edit { text, summary, mut warnings } = plan(self.editor_of(log)?)?;
        let (part, file) = match text {
            NewText::Unchanged => return Ok(Outcome { summary, warnings, ..Outcome::default() }),
            NewText::Appended(file) => (Part::End, file),
            NewText::Whole(file) => (Part::Whole, file),
        };
        let mut text = FileSource::whole(&file).doing("read the new text", &log.path)?;
        if self.is_dry {
            return Ok(Outcome { is_changed: true, summary, warnings, errors_left: 0 });
        } // SHIM
        let saved = self.store.save(Save {
            part,
            bases: vec![log.text.index().clone()],
            allow_drop: self.action == Action::Drop,
            action: self.action,
            notes: vec![summary.clone()],
            // SHIM is_dry
            ..Save::new(&log.path, &mut text, &self.author)
        })?;
        warnings.extend(saved.iter().flat_map(|saved| &saved.warnings).map(ToString::to_string));
        let errors_left = saved.as_ref().map_or(0, |saved| saved.errors_left);
        Ok(Outcome { is_changed: saved.is_some(), summary, warnings, errors_left })
    }
}
