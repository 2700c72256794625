//! Carries out a plan through the store. After each step, planning again gives the rest of the plan.
//!
//! In a dry run each step changes nothing, but fails where the real one would.

use std::path::{Path, PathBuf};

use super::Repairer;
use crate::agents::{Version, layout};
use crate::error::{Context, Result};
use crate::frames::{Encoding, FileSource};
use crate::store::Warning;
use crate::store::commit::Record;
use crate::store::history::Action;
use crate::store::save::{Policy, Save};
use crate::sys::Attributes;
use crate::sys::fs::{self, File};

/// The changes to one file.
pub(super) struct Steps<'a, 'b> {
    pub repairer: &'a Repairer<'b>,
    /// For the receipts.
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    pub has_changed: bool,
}

impl Steps<'_, '_> {
    /// Returns where the file is now, unless the run is dry.
    pub fn quarantine(&mut self, path: &Path) -> Result<Option<PathBuf>> {
        if self.repairer.is_dry {
            return self.ensure_closed(path).map(|()| None);
        }
        let (now_at, committed) = self.repairer.store.quarantine(path, self.record(Action::Quarantine))?;
        self.done(committed.warnings);
        Ok(Some(now_at))
    }

    pub fn store(
        &mut self,
        log: &Version,
        text: Option<&File>,
        path: &Path,
        rival: Option<&Path>,
    ) -> Result<()> {
        let Repairer { store, author, is_dry, .. } = *self.repairer;
        store.ensure_closed(log)?;
        rival.map(|rival| self.quarantine(rival)).transpose()?;
        // A move's receipt must not tell of edits that may yet be refused.
        let notes = if text.is_some() { std::mem::take(&mut self.notes) } else { Vec::new() };
        let at = if is_dry { log.path.clone() } else { self.move_session(&log.path, path)? };
        let Some(text) = text else { return self.move_to(&at, path) };
        let mut text = FileSource::whole(text).doing("read the mended text", path)?;

        let encoding = layout::encoding_named(path);
        if encoding.is_some_and(|encoding: Encoding| encoding != log.text.index().encoding) {
            if is_dry {
                return Ok(());
            }
            self.done(store.restore(path, &mut text, attributes_of(log), author)?.warnings);
            self.notes = notes;
            return self.quarantine(&at).map(drop);
        }
        self.move_to(&at, path)?;
        // Every row that goes is a copy of one that stays, or is in a carrier.
        let (bases, allow_drop) = (vec![log.text.index().clone()], true);
        if let Some(saved) = store.save(Save {
            action: Action::Repair,
            policy: Policy::Repair,
            bases,
            notes,
            allow_drop,
            is_dry,
            judged_at: is_dry.then_some(path),
            ..Save::new(if is_dry { &log.path } else { path }, &mut text, author)
        })? {
            self.done(saved.warnings);
        }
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

    pub fn retire_derived(&mut self, log: &Path) -> Result<()> {
        self.ensure_closed(log)?;
        if !self.repairer.is_dry {
            self.done(self.repairer.store.retire_derived(log)?);
        }
        Ok(())
    }

    /// Fails if a harness has a session open whose log is at or below `path`.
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
            if from.ancestors().nth(2) != to.ancestors().nth(2) {
                // What is left of a nested path, or a project beside the root, would still look like a root.
                let emptied = from.ancestors().skip(1).take_while(|folder| !to.starts_with(folder));
                drop(emptied.map(fs::remove_dir).find(std::io::Result::is_err));
            }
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

    fn record(&self, action: Action) -> Record<'_> {
        Record { notes: self.notes.clone(), ..Record::new(self.repairer.author, action) }
    }

    fn done(&mut self, warnings: Vec<Warning>) {
        if !self.repairer.is_dry {
            self.has_changed = true;
            self.warnings.extend(warnings.iter().map(Warning::to_string));
        }
    }
}

fn attributes_of(log: &Version) -> Attributes {
    Attributes { modified: log.metadata.modified().ok(), ..Attributes::of(&log.metadata) }
}
