//! Carries out a repair plan through the store. The steps are ordered so that, if the repair stops after any of
//! them, planning again gives the rest of the plan.
//!
//! In a dry run each step changes nothing, but fails where the real one would.

use std::path::{Path, PathBuf};

use super::Repairer;
use crate::agents::{Version, layout};
use crate::error::{Context, Result};
use crate::frames::{Encoding, FileSource};
use crate::store::Warning;
use crate::store::commit::{self, ChangeRecord};
use crate::store::history::Action;
use crate::store::save::{Base, Policy, Save};
use crate::sys::Attributes;
use crate::sys::fs::File;

/// The changes to one file.
pub(super) struct Steps<'a, 'b> {
    pub repairer: &'a Repairer<'b>,
    /// These notes go into the receipts.
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    pub has_changed: bool,
    /// This is true if the file's header agrees with its present place. Moving it without changing the header would
    /// then stop the root from being listed.
    pub is_placed: bool,
}

impl Steps<'_, '_> {
    /// Moves the file into the quarantine. Returns its new path, or `None` in a dry run.
    pub fn quarantine(&mut self, path: &Path) -> Result<Option<PathBuf>> {
        if self.repairer.is_dry {
            return self.ensure_closed(path).map(|()| None);
        }
        let (now_at, committed) = self.repairer.store.quarantine(path, self.record(Action::Quarantine))?;
        self.done(committed.warnings);
        Ok(Some(now_at))
    }

    /// Puts the log at `path`, with its new `text` if it has one. It takes `log` by value in order to close it,
    /// because some drives cannot rename a folder in which a file is open.
    pub fn store(
        &mut self,
        log: Version,
        text: Option<&File>,
        path: &Path,
        rival: Option<&Path>,
    ) -> Result<()> {
        let from = log.path.clone();
        let stored = self.put_at(log, text, path, rival);
        if !self.repairer.is_dry {
            remove_emptied_folders(&from, path);
        }
        stored
    }

    fn put_at(&mut self, log: Version, text: Option<&File>, path: &Path, rival: Option<&Path>) -> Result<()> {
        let Repairer { store, author, is_dry, .. } = *self.repairer;
        store.ensure_closed(&log)?;
        rival.map(|rival| self.quarantine(rival)).transpose()?;
        // The notes are held back from the move's receipt, because they describe edits that may still be refused.
        let notes = if text.is_some() { std::mem::take(&mut self.notes) } else { Vec::new() };
        if let Some(text) = text.filter(|_| self.is_placed && !is_dry && moves_whole_folder(&log.path, path))
        {
            return self.move_with_text(log, text, path, notes);
        }
        let (from, base, attributes) = (log.path.clone(), log.text.index().clone(), attributes_of(&log));
        drop(log);
        let at = if is_dry { from.clone() } else { self.move_session(&from, path)? };
        let Some(text) = text else { return self.move_to(&at, path) };
        let mut text = FileSource::whole(text).doing("read the mended text", path)?;

        let encoding = layout::encoding_named(path);
        if encoding.is_some_and(|encoding: Encoding| encoding != base.encoding) {
            if is_dry {
                return Ok(());
            }
            self.done(store.restore(path, &mut text, attributes, author)?.warnings);
            self.notes = notes;
            return self.quarantine(&at).map(drop);
        }
        self.move_to(&at, path)?;
        let save = Save::new(if is_dry { &from } else { path }, &mut text, author);
        if let Some(saved) =
            store.save(Save { is_dry, judged_at: is_dry.then_some(path), ..mending(save, base, notes) })?
        {
            self.done(saved.warnings);
        }
        Ok(())
    }

    /// Gives the session its new place and its new text in one commit.
    fn move_with_text(&mut self, log: Version, text: &File, path: &Path, notes: Vec<String>) -> Result<()> {
        let Repairer { store, author, .. } = *self.repairer;
        let mut text = FileSource::whole(text).doing("read the mended text", path)?;
        let save = mending(Save::new(&log.path, &mut text, author), log.text.index().clone(), Vec::new());
        let judged = store.save(Save { is_dry: true, judged_at: Some(path), ..save })?;
        let record = ChangeRecord { notes, ..ChangeRecord::new(author, Action::Repair) };
        let rewrite = judged.as_ref().map(|judged| store.rewrite(&log, judged, record)).transpose()?;
        let [from, to] = [&log.path, path].map(|log| log.parent().unwrap_or(log).to_owned());
        drop(log);
        let mut warnings =
            store.move_rewriting(&from, &to, self.record(Action::Move), Vec::from_iter(rewrite))?;
        warnings.extend(judged.into_iter().flat_map(|judged| judged.warnings));
        self.done(warnings);
        Ok(())
    }

    pub fn create(&mut self, source: &Version, text: &File, path: &Path) -> Result<()> {
        let Repairer { store, author, is_dry, .. } = *self.repairer;
        let mut text = FileSource::whole(text).doing("read the mended text", path)?;
        let save = Save {
            action: Action::Repair,
            notes: self.notes.clone(),
            is_dry,
            ..Save::new(path, &mut text, author)
        };
        self.done(store.create(save, attributes_of(source))?.warnings);
        Ok(())
    }

    /// Commits the log as it is, for the side effects of a repair, which `undo` can then take back.
    pub fn store_unchanged(&mut self, log: &Path) -> Result<()> {
        self.ensure_closed(log)?;
        if !self.repairer.is_dry {
            self.done(self.repairer.store.commit_unchanged(log, self.record(Action::Repair))?.warnings);
        }
        Ok(())
    }

    pub fn retire_derived(&mut self, log: &Path) -> Result<()> {
        self.ensure_closed(log)?;
        if !self.repairer.is_dry {
            self.done(self.repairer.store.retire_derived(log)?);
        }
        Ok(())
    }

    /// Fails if an agent has a session open whose log is at or below `path`.
    fn ensure_closed(&self, path: &Path) -> Result<()> {
        let (store, logs) = (self.repairer.store, layout::find_logs(path).doing("list it", path)?);
        let logs = logs.iter().filter(|log| layout::agent_named(log).is_some());
        logs.flat_map(|log| store.open(log)).try_for_each(|log| store.ensure_closed(&log))
    }

    /// Moves the session of `log` to the folder of `path`. Returns where the log is then.
    fn move_session(&mut self, log: &Path, path: &Path) -> Result<PathBuf> {
        let (Some(from), Some(to), Some(name), Some(_)) =
            (log.parent(), path.parent(), log.file_name(), layout::store_root(log))
        else {
            return Ok(log.to_owned());
        };
        if from == to || !to.exists() {
            self.move_to(from, to)?;
            return Ok(to.join(name));
        }
        for older in layout::logs_of_session(from).into_iter().filter(|other| other != log) {
            self.move_to(&older, &to.join(older.file_name().unwrap_or_default()))?;
        }
        Ok(log.to_owned())
    }

    fn move_to(&mut self, from: &Path, to: &Path) -> Result<()> {
        if from != to && !self.repairer.is_dry {
            self.done(self.repairer.store.commit_move(from, to, self.record(Action::Move))?.warnings);
        }
        Ok(())
    }

    fn record(&self, action: Action) -> ChangeRecord<'_> {
        ChangeRecord { notes: self.notes.clone(), ..ChangeRecord::new(self.repairer.author, action) }
    }

    fn done(&mut self, warnings: Vec<Warning>) {
        if !self.repairer.is_dry {
            self.has_changed = true;
            self.warnings.extend(warnings.iter().map(Warning::to_string));
        }
    }
}

/// Marks a save as a repair. It may drop rows, because each row that a repair removes is either a copy of one that
/// stays, or is kept inside a row that the agent ignores.
fn mending(save: Save, base: Base, notes: Vec<String>) -> Save {
    Save {
        action: Action::Repair,
        policy: Policy::Repair,
        bases: vec![base],
        notes,
        allow_drop: true,
        ..save
    }
}

/// Returns whether the log keeps its name, and gets to `path` by a move of its session's folder.
fn moves_whole_folder(log: &Path, path: &Path) -> bool {
    layout::store_root(log).is_some()
        && log.file_name() == path.file_name()
        && path.parent().is_some_and(|folder| !folder.exists())
}

/// Removes the folders that a log has left empty on its way from `old` to `new`, up to the one that holds both.
fn remove_emptied_folders(old: &Path, new: &Path) {
    let emptied = old.ancestors().skip(1).take_while(|folder| !new.starts_with(folder));
    _ = emptied.filter(|folder| folder.exists()).try_for_each(commit::remove_unused_folder);
}

fn attributes_of(log: &Version) -> Attributes {
    Attributes { modified: log.metadata.modified().ok(), ..Attributes::of(&log.metadata) }
}
