//! Adds and moves whole sessions: `fork` and `move`.
//!
//! Each command takes several commits. One `undo` takes them all back, and if one commit fails the others are
//! rolled back.

use std::path::PathBuf;

use super::edit::{EditOutcome, EditRun};
use crate::agents::edit::{Destination, Editor, Move, NewSession};
use crate::agents::timeline::Selection;
use crate::agents::{Version, layout};
use crate::command_line::CommandLine;
use crate::error::Hint;
use crate::error::{Context, Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::frames::FileSource;
use crate::printable::{self, Printable};
use crate::store::Warning;
use crate::store::commit::ChangeRecord;
use crate::store::save::{Save, Saved};
use crate::sys::{self, Attributes, fs};

/// A list of outcomes, each with the path that it is about.
pub type Outcomes = Vec<(PathBuf, EditOutcome)>;

/// Adds warnings about a whole run to its last change.
pub(super) fn warn_once(outcomes: &mut Outcomes, warnings: Vec<Warning>) {
    if let Some((_, last)) = outcomes.iter_mut().rfind(|(_, outcome)| outcome.is_changed) {
        last.warn_of(warnings);
    }
}

impl EditRun<'_> {
    /// Copies the session, or the selected turns of it. Returns the new id, the new log's path and the outcome.
    pub fn fork(&self, log: &Version, turns: Option<&Selection>) -> Result<(String, PathBuf, EditOutcome)> {
        let is_open = self.store.ensure_closed(log).is_err_and(|error| error.kind == ErrorKind::Busy);
        let session = self.editor_for_reading(log)?.fork(self.store, log, turns, is_open)?;
        let id = session.id.clone();
        let path = session.logs.last().map_or(&log.path, |(path, _)| path).clone();
        Ok((id, path, self.add(session, Attributes::of(&log.metadata).private(), Ok)?))
    }

    /// Stores the logs of a new session. `correct` may change what is reported of each.
    pub(super) fn add(
        &self,
        session: NewSession,
        attributes: Attributes,
        correct: impl Fn(Saved) -> Result<Saved>,
    ) -> Result<EditOutcome> {
        let NewSession { logs, summary, warnings, .. } = session;
        let mut outcome = EditOutcome { is_changed: !logs.is_empty(), summary, warnings, errors_left: 0 };
        for (index, (path, text)) in logs.into_iter().enumerate() {
            self.store.state.shutdown.check(&path)?;
            let file = text(self.store)?;
            let mut text = FileSource::whole(&file).doing("read the new text", &path)?;
            let save = Save { starts_session: index == 0, ..self.save(&path, &mut text, &outcome.summary) };
            let saved = self.store.create(save, attributes)?;
            outcome.take_in(correct(saved)?);
        }
        Ok(outcome)
    }

    /// Moves sessions to another directory. Each of `logs` is the newest log of its session.
    pub fn move_to(&self, logs: &[PathBuf], destination: &Destination) -> Result<Outcomes> {
        let editors = logs.iter().map(|log| self.editor_of(&self.store.open(log)?));
        let Some(editor) = editors.collect::<Result<Vec<_>>>()?.pop() else { return Ok(Vec::new()) };
        let moves = editor.plan_moves(self.store, logs, destination)?;
        moves.iter().try_for_each(|one| self.check_move(one))?;
        let _hold = self.store.state.shutdown.hold();
        let (mut outcomes, warnings) = self.store.all_or_none(&self.author, || {
            moves
                .iter()
                .map(|one| Ok((one.from.clone(), self.move_one(editor, one, destination)?)))
                .collect::<Result<_>>()
        })?;
        warn_once(&mut outcomes, warnings);
        for project in moves.iter().filter(|_| !self.is_dry).filter_map(|one| one.from.parent()) {
            // This removes the old project folder only if it is empty.
            drop(fs::remove_dir(project));
        }
        Ok(outcomes)
    }

    fn check_move(&self, Move { from, to, logs, .. }: &Move) -> Result<()> {
        logs.iter().try_for_each(|log| self.store.ensure_closed(&self.store.open(log)?))?;
        if !sys::is_same_file(from, to) && fs::symlink_metadata(to).is_ok() {
            let hint = Hint::command("if that one is not needed", CommandLine::on("quarantine", to));
            let message = format!("{} is in the way", printable::path(to));
            return Err(Error::new(ErrorKind::Invalid, from, ErrorCode::InTheWay, message).with_hint(hint));
        }
        Ok(())
    }

    fn move_one(&self, editor: &dyn Editor, one: &Move, destination: &Destination) -> Result<EditOutcome> {
        let cwd = &one.cwd;
        let summary = format!("{} to {}", Printable(&one.id), Printable(cwd));
        self.store.state.shutdown.check(&one.from)?;
        let changes_place = !sys::is_same_file(&one.from, &one.to);
        let mut outcome = EditOutcome { is_changed: changes_place, summary, ..EditOutcome::default() };
        let mut texts = Vec::new();
        for path in &one.logs {
            let log = self.store.open(path)?;
            match editor.with_cwd(self.store, &log, cwd, destination) {
                // An older generation that cannot be edited is moved as it is, because the agent no longer reads
                // it.
                Err(error) if error.is_refusal() && layout::read_instead(path).is_some() => {}
                text => texts.extend(text?.map(|text| (log, text))),
            }
        }
        let mut rewrites = Vec::new();
        for (log, file) in texts {
            let new_path = one.to.join(log.path.file_name().unwrap_or_default());
            let mut text = FileSource::whole(&file).doing("read the new text", &log.path)?;
            let mut save = self.save(&log.path, &mut text, &outcome.summary);
            save.bases = vec![log.text.index().clone()];
            save.modified = log.metadata.modified().ok();
            // A log that changes its place is only judged here, and stored by the move.
            save.is_dry |= changes_place;
            save.judged_at = changes_place.then_some(&new_path);
            let Some(mut saved) = self.store.save(save)? else { continue };
            if changes_place && !self.is_dry {
                let record = ChangeRecord {
                    notes: vec![outcome.summary.clone()],
                    ..ChangeRecord::new(&self.author, self.action)
                };
                rewrites.push(self.store.rewrite(&log, &saved, record)?);
            }
            saved.warnings.retain(|warning| !matches!(warning, Warning::ReadInstead(_)));
            outcome.take_in(saved);
        }
        if changes_place && !self.is_dry {
            let record = ChangeRecord::new(&self.author, self.action);
            outcome.warn_of(self.store.move_rewriting(&one.from, &one.to, record, rewrites)?);
        }
        if !outcome.is_changed {
            outcome.summary = format!("{} is in {} already", Printable(&one.id), Printable(cwd));
        }
        Ok(outcome)
    }
}
