//! Removes secrets from logs, from their copies and from the state folder.
//!
//! Invariants:
//! - No version that holds a secret is kept, and no file that is written holds one.
//! - A changed file is searched again. Whatever is left, or cannot be ruled out, is a [`Finding`].
//! - Each file is its own unit: a failure stops no other, and another run finishes the work.
//! - Findings name paths, which may hold a secret: print them through [`Secrets::mask`].

mod content;
mod cuts;
mod database;
mod escapes;
mod finder;
mod places;
mod plan;
mod receipts;
mod search;
mod secrets;
mod starts;
mod streams;
mod titles;

#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use places::Role;
pub use secrets::Secrets;

use crate::agents::{Version, layout};
use crate::error::{Context, Error, Result};
use crate::frames::FileSource;
use crate::store::history::{Action, Author, Folder, Receipt};
use crate::store::save::{Policy, Save};
use crate::store::{Section, Store};
use crate::sys::fs::File;
use crate::sys::{self, Attributes};
use content::Content;
use places::Places;
use plan::Plan;
use search::Found;

pub struct Request<'a> {
    pub store: &'a Store,
    pub secrets: &'a Secrets,
    /// Canonical.
    pub paths: &'a [PathBuf],
    /// The file that lists the secrets, which is left alone.
    pub list: Option<&'a Path>,

    pub dry_run: bool,
    /// Drop torn and damaged bytes even where no secret shows in them.
    pub drop_unreadable: bool,
}

pub enum Finding {
    /// Or would be, in a dry run.
    Removed {
        places: u64,
        dropped_bytes: u64,
    },
    Warning(String),
    /// The file was not searched, or not changed.
    Failed(Error),
    Left(Left),
}

/// Why a secret is, or may be, still there.
pub enum Left {
    /// The file is not ours to change.
    Untouched(Role),
    /// In a log that was not asked for.
    InOtherLog,
    InArchive,
    InDatabase,
    /// Its start, in a text that was cut short.
    CutShort,
    /// In the file's name, or in the header's id or cwd, which decide it.
    InName,
    InSkippableFrame,
    /// Putting the placeholder in spelled a secret anew.
    AfterRedaction,
    /// So many torn or damaged bytes cannot be searched.
    Unreadable(u64),
    Packed,
    /// The old bytes have another name.
    HardLink,
}

/// The logs and other files at or below the request's paths.
pub struct Redaction<'a> {
    request: Request<'a>,
    named: Places,
    author: Author,
    /// Replaced files that had further hard links, which may yet be replaced too.
    linked: Vec<(PathBuf, Arc<File>)>,
}

type Report<'r> = &'r mut dyn FnMut(&Path, Finding);

impl<'a> Redaction<'a> {
    pub fn new(request: Request<'a>) -> Result<Self> {
        let (mut named, state) = (Places::below(request.paths), request.store.state.folder()?);
        let kept = Places::in_state(request.store)?;
        named.files.retain(|file, _| !file.starts_with(state) || !kept.files.contains_key(file));
        Ok(Self { request, named, author: Author::this_process(), linked: Vec::new() })
    }

    pub fn logs(&self) -> usize {
        self.named.files.values().filter(|role| **role == Role::Log).count()
    }

    pub fn run(mut self, report: Report) -> Result<()> {
        let Request { store, paths, dry_run, .. } = self.request;
        if !dry_run {
            store.recover();
        }
        let mut named = std::mem::take(&mut self.named);
        let mut of_harness = Places::of_agents(paths, &named);
        named.files.retain(|file, role| {
            *role == Role::Log || places::is_inside_root(file) || !of_harness.files.contains_key(file)
        });
        of_harness.files.retain(|file, _| !named.files.contains_key(file));
        self.visit(named, report);
        let kept = Places::in_state(store)?;
        of_harness.files.retain(|file, _| !kept.files.contains_key(file));
        self.visit(kept, report);
        self.visit(of_harness, report);
        // It holds titles and first prompts, also of sessions that are gone.
        if !dry_run && let Err(error) = super::catalog::forget_all(store) {
            report(&error.path.clone(), Finding::Failed(error));
        }
        for (path, file) in &self.linked {
            if !file.metadata().is_ok_and(|old| sys::link_count(&old) == 0) {
                report(path, Finding::Left(Left::HardLink));
            }
        }
        Ok(())
    }

    fn visit(&mut self, places: Places, report: Report) {
        places.errors.into_iter().for_each(|error| report(&error.path.clone(), Finding::Failed(error)));
        let list = self.request.list;
        for (path, role) in places.files.iter().filter(|(path, _)| list != Some(path)) {
            match self.file(path, *role, &mut |finding| report(path, finding)) {
                // Such as the leftover of a save, which the next save in its folder clears away.
                Err(error) if error.is_not_found() && !path.exists() => {}
                outcome => outcome.unwrap_or_else(|error| report(path, Finding::Failed(error))),
            }
        }
    }

    fn file(&mut self, path: &Path, role: Role, report: &mut dyn FnMut(Finding)) -> Result<()> {
        let Request { store, secrets, paths, dry_run, drop_unreadable, .. } = self.request;
        // Doubts about what is kept of other stores are not this run's business.
        let is_asked_for = role != Role::Kept || places::comes_from(&store.state, path, paths);
        let content = Content::of(path).doing("read it", path)?;
        if content != Content::Text || role > Role::Kept {
            return self.only_search(path, role, content, is_asked_for, report);
        } else if self.receipt(path, report)? {
            return Ok(());
        }

        let plan_of = |version: &Version, drop_unreadable| {
            // Also in a kept version or a copy, which may be put back.
            let keeps_offsets = version.agent()?.fixed_offsets(&version.first_row()?).is_some();
            Plan::of(version, secrets, role == Role::Log, keeps_offsets, drop_unreadable)
                .doing("read it", path)
        };
        let version = store.open(path)?;
        let mut plan = plan_of(&version, drop_unreadable && is_asked_for)?;
        if plan.changes_anything() {
            let removed = Finding::Removed { places: plan.places, dropped_bytes: plan.dropped_bytes };
            if !dry_run {
                self.replace(&version, role, &plan, report)?;
                plan = plan_of(&store.open(path)?, false)?;
            }
            report(removed);
        }
        let is_in_name =
            || role != Role::Kept && !secrets.find(path.as_os_str().as_encoded_bytes()).is_empty();
        let left = [
            (plan.secret_in_place || is_in_name()).then_some(Left::InName),
            plan.secret_in_skippable.then_some(Left::InSkippableFrame),
            (plan.places > 0 && !dry_run).then_some(Left::AfterRedaction),
            (plan.doubtful_bytes > 0 && is_asked_for).then_some(Left::Unreadable(plan.doubtful_bytes)),
        ];
        left.into_iter().flatten().for_each(|left| report(Finding::Left(left)));
        // A cache that was named outright, or that lies in a root.
        let is_rows = role == Role::Kept || layout::is_log(path) || places::is_named_after_log(path);
        if !is_rows && search::file(secrets, path, content).doing("search it", path)? == Found::Start {
            report(Finding::Left(Left::CutShort));
        }
        Ok(())
    }

    fn only_search(
        &self,
        path: &Path,
        role: Role,
        content: Content,
        is_asked_for: bool,
        report: &mut dyn FnMut(Finding),
    ) -> Result<()> {
        if database::of_wal(path)
            .is_some_and(|database| Content::of(&database).is_ok_and(|it| it == Content::Database))
        {
            return Ok(());
        }
        let left =
            match (search::file(self.request.secrets, path, content).doing("search it", path)?, content) {
                (Found::Nothing, _) => None,
                (Found::Unknown, _) => (is_asked_for && !places::is_installed(path)).then_some(Left::Packed),
                (_, Content::Zip | Content::Packed) => Some(Left::InArchive),
                (_, Content::Database) => Some(Left::InDatabase),
                _ if layout::is_in_place(path) => Some(Left::InOtherLog),
                (Found::Start, _) => Some(Left::CutShort),
                (Found::Secret, _) => Some(Left::Untouched(role)),
            };
        left.into_iter().for_each(|left| report(Finding::Left(left)));
        Ok(())
    }

    /// Redacts a file if it is a receipt, and says whether it is.
    fn receipt(&self, path: &Path, report: &mut dyn FnMut(Finding)) -> Result<bool> {
        let entry = self.in_history(path).filter(|(folder, number)| folder.receipt(*number) == path);
        let Some(((folder, number), Ok(mut receipt))) = entry.map(|entry| (entry, Receipt::read(path)))
        else {
            return Ok(false);
        };
        let places = receipts::redact(self.request.secrets, &mut receipt);
        if places > 0 {
            if !self.request.dry_run {
                folder.write_receipt(number, &receipt).doing("write it", path)?;
            }
            report(Finding::Removed { places, dropped_bytes: 0 });
        }
        Ok(true)
    }

    fn in_history(&self, path: &Path) -> Option<(Folder, u64)> {
        let history = self.request.store.history.mirror(Section::History, Path::new("/")).ok()?;
        receipts::locate(path).filter(|_| path.starts_with(history))
    }

    fn replace(
        &mut self,
        old: &Version,
        role: Role,
        plan: &Plan,
        report: &mut dyn FnMut(Finding),
    ) -> Result<()> {
        match role {
            Role::Log => self.save(old, plan)?.into_iter().map(Finding::Warning).for_each(report),
            _ => self.rewrite(old, plan)?,
        }
        if sys::link_count(&old.metadata) > 1 {
            self.linked.push((old.path.clone(), old.text.file().clone()));
        }
        Ok(())
    }

    /// Returns the warnings.
    fn save(&self, old: &Version, plan: &Plan) -> Result<Vec<String>> {
        let (store, path) = (self.request.store, &old.path);
        let spool = store.state.spool()?;
        plan.write_text(old, &spool).doing("write the new text", path)?;
        let mut text = FileSource::whole(&spool).doing("read the new text", path)?;
        let saved = store.save(Save {
            action: Action::Redact,
            policy: Policy::Redact,
            bases: vec![old.text.index().clone()],
            cut_torn_tail: plan.cuts_torn_tail,
            ..Save::new(path, &mut text, &self.author)
        })?;
        let mut warnings: Vec<_> =
            saved.iter().flat_map(|saved| &saved.warnings).map(ToString::to_string).collect();
        if old.file().metadata().is_ok_and(|now| now.len() > old.stamp.len) {
            warnings
                .push("a running harness appended rows meanwhile, and they are lost; restart it".to_owned());
        }
        Ok(warnings)
    }

    fn rewrite(&self, old: &Version, plan: &Plan) -> Result<()> {
        let (store, path) = (self.request.store, &old.path);
        let attributes =
            Attributes { modified: old.metadata.modified().ok(), ..Attributes::of(&old.metadata) };
        let mut new = store.candidate(path, attributes)?;
        plan.write_stored(old, new.file(), &store.state.spool_dir()).doing("write the new version", path)?;
        // The hash first: after a crash in between, the next run still finds the secret and writes the same bytes.
        if let Some((folder, number)) = self.in_history(path)
            && folder.text(number).as_ref() == Some(path)
        {
            receipts::rehash(&folder, number, &new.seal()?).doing("write its receipt", path)?;
        }
        store.replace_copy(old, new)
    }
}
