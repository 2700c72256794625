//! Removes secrets from logs, from their copies and from every state folder that has served them.
//!
//! A secret that got into one log is soon in many files: older generations, kept versions, receipts, caches and the
//! agent's own databases. [`places`] lists them, and gives each a role that says whether it may be changed. For such a
//! file [`plan`] works out the cuts, and the store writes the result. Any other file is only [searched](search), and is
//! named to the user if it holds a secret.
//!
//! Invariants:
//! - No version that holds a secret is kept, and no file that is written holds one.
//! - A changed file is searched again. Whatever is left, or cannot be ruled out, is a [`RedactionEvent`].
//! - A failure in one file does not stop the others, and another run finishes the work.
//! - Events name paths, which may hold a secret. Print them through [`Secrets::mask`], and never log one.

mod content;
mod cuts;
mod database;
mod escapes;
mod finder;
mod fragments;
mod numbers;
mod pattern;
mod places;
mod plan;
mod receipts;
mod search;
mod secrets;
mod spellings;
mod starts;
mod streams;
mod titles;
mod working;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[cfg(any(test, fuzzing))]
pub use finder::fuzz_cuts;
pub use pattern::PatternFinder;
pub use places::FileRole;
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
use content::ContentKind;
use places::Places;
use plan::RedactionPlan;
use search::Evidence;

pub struct RedactionRequest<'a> {
    /// The store that saves the redacted logs.
    pub store: &'a Store,
    /// Further stores, whose state and cache folders are searched too.
    pub other_stores: &'a [Store],
    pub secrets: &'a Secrets,
    /// The canonical files and folders to redact.
    pub paths: &'a [PathBuf],
    /// The file that lists the secrets, which is left alone.
    pub list: Option<&'a Path>,
    pub dry_run: bool,
    /// Drop torn and damaged bytes even where no secret shows in them.
    pub drop_unreadable: bool,
}

/// What happened to one file, or what the user must still see to.
pub enum RedactionEvent {
    /// Secrets were removed from the file, or would be if this is a dry run.
    Removed {
        places: u64,
        dropped_bytes: u64,
    },
    Warning(String),
    /// The file was not searched, or not changed.
    Failed(Error),
    Left(RemainingSecret),
}

/// Why a secret is, or may be, still there.
pub enum RemainingSecret {
    /// The file is not ours to change.
    Untouched(FileRole),
    /// It is in a log that lies outside the requested paths.
    InOtherLog,
    InArchive,
    InDatabase,
    /// Its start is in a text that was cut short.
    CutShort,
    /// It is in the file's path, or in the header's id or cwd, which decide the path.
    InName,
    InSkippableFrame,
    /// Putting the placeholder in spelled a secret anew.
    AfterRedaction,
    /// This many torn or damaged bytes cannot be searched.
    Unreadable(u64),
    /// Compressed data, which cannot be searched, starts on this line of the text.
    CompressedFrom(u64),
    /// The file is an archive or an encoding that cannot be searched.
    Packed,
    /// Another hard link still leads to the old bytes.
    HardLink,
}

/// One run of `redact`. It lists the files when it is made, and changes them in [`Self::run`].
pub struct Redaction<'a> {
    request: RedactionRequest<'a>,
    named: Places,
    author: Author,
    /// Replaced files that had further hard links, which may yet be replaced too.
    linked: Vec<(PathBuf, Arc<File>)>,
}

type EventSink<'r> = &'r mut dyn FnMut(&Path, RedactionEvent);

/// A file, with what is known of it before it is opened.
#[derive(Clone, Copy)]
struct FileToSearch<'t> {
    path: &'t Path,
    role: FileRole,
    kept: Option<&'t KeptFile>,
}

impl<'a> Redaction<'a> {
    pub fn new(request: RedactionRequest<'a>) -> Result<Self> {
        request.store.state.folder()?;
        let named = Places::below(&request.store.config.rules.homes, request.paths);
        Ok(Self { request, named, author: Author::this_process(), linked: Vec::new() })
    }

    pub fn logs(&self) -> usize {
        let is_log = |(file, role): &(&PathBuf, &FileRole)| {
            **role == FileRole::Log && !own_folders::is_in_history(file)
        };
        self.named.files.iter().filter(is_log).count()
    }

    pub fn run(mut self, report: EventSink) {
        let RedactionRequest { store, other_stores, paths, dry_run, .. } = self.request;
        let mut named = std::mem::take(&mut self.named);
        let store_at =
            |folder: &PathBuf| Store::new(Config { state_dir: Some(folder.clone()), ..store.config.clone() });
        let met: Vec<_> = named.state_folders.iter().map(store_at).collect();
        let stores: Vec<_> = [store].into_iter().chain(other_stores).chain(&met).collect();
        stores.iter().filter(|_| !dry_run).for_each(|store| store.recover());

        let mut outside = Places::outside_logs(&store.config.rules.homes, paths, &named);
        for path in kept_files(&stores, &mut |_, _| {}).keys() {
            named.files.remove(path);
            outside.files.remove(path);
        }
        named.files.retain(|file, role| {
            *role == FileRole::Log || places::is_inside_root(file) || !outside.files.contains_key(file)
        });
        outside.files.retain(|file, _| !named.files.contains_key(file));
        log::debug!(
            "searching {} files below the paths, {} outside them, and the state folders of {} stores",
            named.files.len(),
            outside.files.len(),
            stores.len()
        );
        let met =
            [&mut named, &mut outside].map(|places| std::mem::take(&mut places.working_folders)).concat();
        self.visit_all(named, report);
        self.visit_working_folders(&stores, met, report);
        // Every kept file is searched whatever the paths, since one `sed` leaves its command in the receipts of many
        // logs. They are listed again here, to include the receipts that have just been written.
        for (path, kept) in &kept_files(&stores, report) {
            let role = if kept.kind == KeptKind::InUse { FileRole::InUse } else { FileRole::Kept };
            self.visit(FileToSearch { path, role, kept: Some(kept) }, report);
        }
        self.visit_all(outside, report);

        // The catalog holds titles and first prompts, also of sessions that are gone.
        for error in stores.iter().filter(|_| !dry_run).filter_map(|store| catalog::forget_all(store).err()) {
            report(&error.path.clone(), RedactionEvent::Failed(error));
        }
        for (path, file) in &self.linked {
            if !file.metadata().is_ok_and(|old| sys::link_count(&old) == 0) {
                report(path, RedactionEvent::Left(RemainingSecret::HardLink));
            }
        }
    }

    fn visit_all(&mut self, places: Places, report: EventSink) {
        places
            .errors
            .into_iter()
            .for_each(|error| report(&error.path.clone(), RedactionEvent::Failed(error)));
        for (path, &role) in &places.files {
            self.visit(FileToSearch { path, role, kept: None }, report);
        }
    }

    fn visit(&mut self, target: FileToSearch, report: EventSink) {
        let path = target.path;
        if self.request.list == Some(path) {
            return;
        }
        match self.file(target, &mut |finding| report(path, finding)) {
            // A file may vanish meanwhile, as a cache does when a save retires it.
            Err(error) if error.is_not_found() && !path.exists() => {}
            outcome => outcome.unwrap_or_else(|error| report(path, RedactionEvent::Failed(error))),
        }
    }

    fn file(&mut self, target: FileToSearch, report: &mut dyn FnMut(RedactionEvent)) -> Result<()> {
        let RedactionRequest { store, secrets, paths, dry_run, drop_unreadable, .. } = self.request;
        let FileToSearch { path, role, kept } = target;
        // Unsearchable bytes are reported only if they were kept for one of the requested paths.
        let is_asked_for = kept.is_none_or(|kept| paths.iter().any(|path| kept.comes_from(path)));
        let content = ContentKind::of(path).doing("read it", path)?;
        if content != ContentKind::Text || role > FileRole::Kept {
            return self.only_search(path, role, content, is_asked_for, report);
        } else if kept.map_or(Ok(false), |kept| self.receipt(kept, report))? {
            return Ok(());
        }

        let plan_of = |version: &Version, drop_unreadable| {
            // A kept version or a copy keeps its offsets too, because it may be put back.
            let keeps_offsets = version.agent()?.fixed_offsets(&version.first_row()?).is_some();
            RedactionPlan::of(version, secrets, role == FileRole::Log, keeps_offsets, drop_unreadable)
                .doing("read it", path)
        };
        let version = store.open(path)?;
        let mut plan = plan_of(&version, drop_unreadable && is_asked_for)?;
        if plan.changes_anything() {
            log::debug!(
                "a file of role {role:?} has {} places and {} bytes to drop",
                plan.places,
                plan.dropped_bytes
            );
            let removed = RedactionEvent::Removed { places: plan.places, dropped_bytes: plan.dropped_bytes };
            if !dry_run {
                self.replace(&version, target, &plan, report)?;
                plan = plan_of(&store.open(path)?, false)?;
            } else if role == FileRole::Log {
                store.ensure_closed(&version)?;
            }
            report(removed);
        }
        let is_in_name =
            || role != FileRole::Kept && !secrets.find(path.as_os_str().as_encoded_bytes()).is_empty();
        let left = [
            (plan.secret_in_place || is_in_name()).then_some(RemainingSecret::InName),
            plan.secret_in_skippable.then_some(RemainingSecret::InSkippableFrame),
            plan.compressed_line.filter(|_| is_asked_for).map(RemainingSecret::CompressedFrom),
            (plan.places > 0 && !dry_run).then_some(RemainingSecret::AfterRedaction),
            (plan.doubtful_bytes > 0 && is_asked_for)
                .then_some(RemainingSecret::Unreadable(plan.doubtful_bytes)),
        ];
        let is_explained = left.iter().any(Option::is_some) || dry_run && plan.changes_anything();
        left.into_iter().flatten().for_each(|left| report(RedactionEvent::Left(left)));
        // A file that is not made of rows may be a cache, which the user named or which lies in a root.
        let is_rows = role == FileRole::Kept || layout::is_log(path) || places::is_named_after_log(path);
        if !is_rows {
            match search::file(secrets, path, content).doing("search it", path)? {
                Evidence::Start => report(RedactionEvent::Left(RemainingSecret::CutShort)),
                // The plan works row by row, so it misses a secret that is wrapped over several.
                Evidence::Secret if !is_explained => {
                    report(RedactionEvent::Left(RemainingSecret::Untouched(role)))
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn only_search(
        &self,
        path: &Path,
        role: FileRole,
        content: ContentKind,
        is_asked_for: bool,
        report: &mut dyn FnMut(RedactionEvent),
    ) -> Result<()> {
        if database::of_wal(path)
            .is_some_and(|database| ContentKind::of(&database).is_ok_and(|it| it == ContentKind::Database))
        {
            return Ok(());
        }
        let left =
            match (search::file(self.request.secrets, path, content).doing("search it", path)?, content) {
                (Evidence::Nothing, _) => None,
                (Evidence::Unknown, _) => {
                    (is_asked_for && !places::is_installed(path)).then_some(RemainingSecret::Packed)
                }
                (_, ContentKind::Zip | ContentKind::Packed) => Some(RemainingSecret::InArchive),
                (_, ContentKind::Database) => Some(RemainingSecret::InDatabase),
                _ if layout::is_in_place(path) => Some(RemainingSecret::InOtherLog),
                (Evidence::Start, _) => Some(RemainingSecret::CutShort),
                (Evidence::Secret, _) => Some(RemainingSecret::Untouched(role)),
            };
        // An attachment is stored under the name that the user gave it.
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let in_name = || (!self.request.secrets.find(name).is_empty()).then_some(RemainingSecret::InName);
        left.or_else(in_name).into_iter().for_each(|left| report(RedactionEvent::Left(left)));
        Ok(())
    }

    /// Redacts a file if it is a receipt, and says whether it is.
    fn receipt(&self, kept: &KeptFile, report: &mut dyn FnMut(RedactionEvent)) -> Result<bool> {
        let mut places = 0;
        let is_receipt = kept.edit_receipt(self.request.dry_run, |receipt| {
            places = receipts::redact(self.request.secrets, receipt);
            places > 0
        })?;
        if places > 0 {
            report(RedactionEvent::Removed { places, dropped_bytes: 0 });
        }
        Ok(is_receipt)
    }

    fn replace(
        &mut self,
        old: &Version,
        target: FileToSearch,
        plan: &RedactionPlan,
        report: &mut dyn FnMut(RedactionEvent),
    ) -> Result<()> {
        match target.role {
            FileRole::Log => self.save(old, plan)?.into_iter().map(RedactionEvent::Warning).for_each(report),
            _ => self.rewrite(old, plan, target.kept)?,
        }
        if sys::link_count(&old.metadata) > 1 {
            self.linked.push((old.path.clone(), old.text.file().clone()));
        }
        Ok(())
    }

    /// Saves a redacted log like any edit, and returns the warnings of the save.
    fn save(&self, old: &Version, plan: &RedactionPlan) -> Result<Vec<String>> {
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
            warnings.push(format!(
                "{} appended rows meanwhile, and they are lost; restart it",
                crate::agents::layout::agent_name(path)
            ));
        }
        Ok(warnings)
    }

    fn rewrite(&self, old: &Version, plan: &RedactionPlan, kept: Option<&KeptFile>) -> Result<()> {
        let (store, path) = (self.request.store, &old.path);
        let attributes =
            Attributes { modified: old.metadata.modified().ok(), ..Attributes::of(&old.metadata) };
        let mut new = store.candidate(path, attributes)?;
        plan.write_stored(old, new.file(), &store.state.spool_dir()).doing("write the new version", path)?;
        // The hash is written first. After a crash, the next run still finds the secret and writes the same bytes.
        if let Some(kept) = kept {
            kept.rehash(&new.seal()?)?;
        }
        store.replace_copy(old, new)
    }
}

fn kept_files(stores: &[&Store], report: EventSink) -> BTreeMap<PathBuf, KeptFile> {
    let by_folder: BTreeMap<_, _> = stores.iter().map(|store| (&store.config.state_dir, store)).collect();
    let mut all = BTreeMap::new();
    for store in by_folder.values() {
        let (files, errors) = store.history.files().unwrap_or_else(|error| (Vec::new(), vec![error]));
        errors.into_iter().for_each(|error| report(&error.path.clone(), RedactionEvent::Failed(error)));
        all.extend(files.into_iter().map(|file| (file.path.clone(), file)));
    }
    all
}
