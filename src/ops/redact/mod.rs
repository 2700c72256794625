//! Removes secrets from logs, from their copies and from every state folder that has served them.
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
mod fragments;
mod places;
mod plan;
mod receipts;
mod search;
mod secrets;
mod spellings;
mod starts;
mod streams;
mod titles;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use places::Role;
#[cfg(any(test, fuzzing))]
pub use search::fuzz_search;
pub use secrets::Secrets;

use super::catalog;
use crate::agents::{Version, layout};
use crate::error::{Context, Error, Result};
use crate::frames::FileSource;
use crate::own_folders;
use crate::store::history::{Action, Author, KeptFile, KeptKind};
use crate::store::save::{Policy, Save};
use crate::store::{Config, Store};
use crate::sys::fs::File;
use crate::sys::{self, Attributes};
use content::Content;
use places::Places;
use plan::Plan;
use search::Found;

pub struct Request<'a> {
    /// It saves the logs.
    pub store: &'a Store,
    /// Their state and cache folders are searched too.
    pub other_stores: &'a [Store],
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

/// One file to search.
#[derive(Clone, Copy)]
struct Target<'t> {
    path: &'t Path,
    role: Role,
    kept: Option<&'t KeptFile>,
}

impl<'a> Redaction<'a> {
    pub fn new(request: Request<'a>) -> Result<Self> {
        request.store.state.folder()?;
        let named = Places::below(request.paths);
        Ok(Self { request, named, author: Author::this_process(), linked: Vec::new() })
    }

    pub fn logs(&self) -> usize {
        let is_log =
            |(file, role): &(&PathBuf, &Role)| **role == Role::Log && !own_folders::is_in_history(file);
        self.named.files.iter().filter(is_log).count()
    }

    pub fn run(mut self, report: Report) {
        let Request { store, other_stores, paths, dry_run, .. } = self.request;
        let mut named = std::mem::take(&mut self.named);
        let store_at =
            |folder: &PathBuf| Store::new(Config { state_dir: Some(folder.clone()), ..store.config.clone() });
        let met: Vec<_> = named.state_folders.iter().map(store_at).collect();
        let stores: Vec<_> = [store].into_iter().chain(other_stores).chain(&met).collect();
        stores.iter().filter(|_| !dry_run).for_each(|store| store.recover());

        let mut outside = Places::outside_logs(paths, &named);
        for path in kept_files(&stores, &mut |_, _| {}).keys() {
            named.files.remove(path);
            outside.files.remove(path);
        }
        named.files.retain(|file, role| {
            *role == Role::Log || places::is_inside_root(file) || !outside.files.contains_key(file)
        });
        outside.files.retain(|file, _| !named.files.contains_key(file));
        self.visit_all(named, report);
        // All of them, whatever the paths: one `sed` leaves its command in the receipts of many logs.
        // Listed again, for the receipts that have just been written.
        for (path, kept) in &kept_files(&stores, report) {
            let role = if kept.kind == KeptKind::InUse { Role::InUse } else { Role::Kept };
            self.visit(Target { path, role, kept: Some(kept) }, report);
        }
        self.visit_all(outside, report);

        // The catalog holds titles and first prompts, also of sessions that are gone.
        for error in stores.iter().filter(|_| !dry_run).filter_map(|store| catalog::forget_all(store).err()) {
            report(&error.path.clone(), Finding::Failed(error));
        }
        for (path, file) in &self.linked {
            if !file.metadata().is_ok_and(|old| sys::link_count(&old) == 0) {
                report(path, Finding::Left(Left::HardLink));
            }
        }
    }

    fn visit_all(&mut self, places: Places, report: Report) {
        places.errors.into_iter().for_each(|error| report(&error.path.clone(), Finding::Failed(error)));
        for (path, &role) in &places.files {
            self.visit(Target { path, role, kept: None }, report);
        }
    }

    fn visit(&mut self, target: Target, report: Report) {
        let path = target.path;
        if self.request.list == Some(path) {
            return;
        }
        match self.file(target, &mut |finding| report(path, finding)) {
            // Such as the leftover of a save, or a cache that a save has retired.
            Err(error) if error.is_not_found() && !path.exists() => {}
            outcome => outcome.unwrap_or_else(|error| report(path, Finding::Failed(error))),
        }
    }

    fn file(&mut self, target: Target, report: &mut dyn FnMut(Finding)) -> Result<()> {
        let Request { store, secrets, paths, dry_run, drop_unreadable, .. } = self.request;
        let Target { path, role, kept } = target;
        // Doubts about what is kept of other stores are not this run's business.
        let is_asked_for = kept.is_none_or(|kept| paths.iter().any(|path| kept.comes_from(path)));
        let content = Content::of(path).doing("read it", path)?;
        if content != Content::Text || role > Role::Kept {
            return self.only_search(path, role, content, is_asked_for, report);
        } else if kept.map_or(Ok(false), |kept| self.receipt(kept, report))? {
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
                self.replace(&version, target, &plan, report)?;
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
        let is_explained = left.iter().any(Option::is_some) || dry_run && plan.changes_anything();
        left.into_iter().flatten().for_each(|left| report(Finding::Left(left)));
        // A cache that was named outright, or that lies in a root.
        let is_rows = role == Role::Kept || layout::is_log(path) || places::is_named_after_log(path);
        if !is_rows {
            match search::file(secrets, path, content).doing("search it", path)? {
                Found::Start => report(Finding::Left(Left::CutShort)),
                // The plan works row by row, so it misses a secret that is wrapped over several.
                Found::Secret if !is_explained => report(Finding::Left(Left::Untouched(role))),
                _ => {}
            }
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
    fn receipt(&self, kept: &KeptFile, report: &mut dyn FnMut(Finding)) -> Result<bool> {
        let mut places = 0;
        let is_receipt = kept.edit_receipt(self.request.dry_run, |receipt| {
            places = receipts::redact(self.request.secrets, receipt);
            places > 0
        })?;
        if places > 0 {
            report(Finding::Removed { places, dropped_bytes: 0 });
        }
        Ok(is_receipt)
    }

    fn replace(
        &mut self,
        old: &Version,
        target: Target,
        plan: &Plan,
        report: &mut dyn FnMut(Finding),
    ) -> Result<()> {
        match target.role {
            Role::Log => self.save(old, plan)?.into_iter().map(Finding::Warning).for_each(report),
            _ => self.rewrite(old, plan, target.kept)?,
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

    fn rewrite(&self, old: &Version, plan: &Plan, kept: Option<&KeptFile>) -> Result<()> {
        let (store, path) = (self.request.store, &old.path);
        let attributes =
            Attributes { modified: old.metadata.modified().ok(), ..Attributes::of(&old.metadata) };
        let mut new = store.candidate(path, attributes)?;
        plan.write_stored(old, new.file(), &store.state.spool_dir()).doing("write the new version", path)?;
        // The hash first: after a crash in between, the next run still finds the secret and writes the same bytes.
        if let Some(kept) = kept {
            kept.rehash(&new.seal()?)?;
        }
        store.replace_copy(old, new)
    }
}

fn kept_files(stores: &[&Store], report: Report) -> BTreeMap<PathBuf, KeptFile> {
    let by_folder: BTreeMap<_, _> = stores.iter().map(|store| (&store.config.state_dir, store)).collect();
    let mut all = BTreeMap::new();
    for store in by_folder.values() {
        let (files, errors) = store.history.files().unwrap_or_else(|error| (Vec::new(), vec![error]));
        errors.into_iter().for_each(|error| report(&error.path.clone(), Finding::Failed(error)));
        all.extend(files.into_iter().map(|file| (file.path.clone(), file)));
    }
    all
}
