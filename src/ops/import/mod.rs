//! Carries out the plan of an `import`.
//!
//! One `undo` takes back all of its commits, and if one fails the others are rolled back. With `--update` and `--replace`, a session
//! that is refused is only left out: a nightly run must not stop at a session that happens to be open.

mod place;
mod replace;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use self::replace::{ExportRecords, Replacement};
use super::check::Verdict;
use super::edit::{EditOutcome, EditRun};
use super::sessions::{Outcomes, warn_once};
use crate::agents::edit::{Editor, NewSession};
use crate::agents::import::{
    Import, ImportMode, ImportStep, LocalChange, LocalChangeKind, LogChange, LogChangeKind,
};
use crate::agents::{Problem, Rule, Version};
use crate::error::{Context, Error, Result};
use crate::error_code::ErrorCode;
use crate::frames::FileSource;
use crate::printable::count;
use crate::store::commit::ChangeRecord;
use crate::store::history::{Action, HistoryEntry, Receipt};
use crate::store::save::{Part, Save, Saved, TextDigest};
use crate::store::{Store, Warning};
use crate::sys::{self, Attributes, fs};

/// The way out if the new rows of a session have a fault.
const MEND_THE_SOURCE: &str = "repair the other copy and try again, or import it without a flag to have both";

#[derive(Default)]
pub struct ImportOutcomes {
    pub outcomes: Outcomes,
    /// These files had a wrong name or place, which `--replace` has mended.
    pub repairs: Outcomes,
    /// Each of these sessions was left out or is still in a wrong place, and the others were imported.
    pub refusals: Vec<Error>,
}

/// Collects from the history of these state folders what the user has changed in `root`.
pub fn local_changes(stores: &[Store], root: &Path) -> Result<Vec<LocalChange>> {
    let entries = stores.iter().map(|store| store.history.entries(root)).collect::<Result<Vec<_>>>()?;
    let entries: Vec<_> = entries.into_iter().flatten().collect();
    let undone_appends: HashSet<_> = (entries.iter())
        .filter(|entry| entry.undone && matches!(entry.receipt.action, Action::Hide | Action::Flatten))
        .map(|entry| entry.folder.receipt(entry.number))
        .collect();
    let change = |entry: HistoryEntry| {
        let Receipt { action, dropped_until, undoes, .. } = entry.receipt;
        let time = dropped_until.unwrap_or(entry.receipt.time.as_millisecond());
        let (kind, kept) = match action {
            // The other machine may have taken the rows that this undo removed, and must not give them back.
            _ if undoes.is_some_and(|number| undone_appends.contains(&entry.folder.receipt(number))) => {
                (LocalChangeKind::Edit, entry.folder.text(entry.number))
            }
            _ if !entry.stands() => return None,
            Action::Import | Action::Restore | Action::Fork | Action::Attach | Action::Move => return None,
            Action::Quarantine => {
                let kept = Some(entry.now_at).filter(|kept| kept.exists());
                return Some(LocalChange {
                    kind: LocalChangeKind::Quarantine,
                    path: entry.receipt.path.0,
                    kept,
                    time,
                });
            }
            _ if action == Action::Drop || dropped_until.is_some() => {
                (LocalChangeKind::Drop, entry.folder.text(entry.number))
            }
            Action::Save | Action::Repair => (LocalChangeKind::Edit, entry.folder.text(entry.number)),
            _ => (LocalChangeKind::Edit, None),
        };
        Some(LocalChange { kind, path: entry.now_at, kept, time })
    };
    Ok(entries.into_iter().filter_map(change).collect())
}

impl EditRun<'_> {
    pub fn import(
        &self,
        editor: &dyn Editor,
        files: &[PathBuf],
        root: &Path,
        cwd: Option<&str>,
        mode: ImportMode,
    ) -> Result<ImportOutcomes> {
        let shutdown = &self.store.state.shutdown;
        // The hold keeps Ctrl-C from ending the process before it has removed what it unpacked.
        let _hold = shutdown.hold();
        let is_replacing = matches!(mode, ImportMode::Replace);
        let records = is_replacing.then(|| ExportRecords::read(files)).transpose()?;
        let scratch = self.store.state.scratch()?;
        let may_go_on = &|path: &Path| shutdown.check(path);
        let job = Import { files, root, cwd, mode, scratch: scratch.path(), may_go_on };
        let plan = editor.plan_import(self.store, &job)?;
        let around = root.ancestors().find_map(|folder| fs::metadata(folder).ok());
        let around = around
            .ok_or(std::io::Error::from(std::io::ErrorKind::NotFound))
            .doing("find a folder for it", root)?;
        let unstored = if self.is_dry { &plan.attachments[..] } else { &[] };
        let importer =
            ImportRun { run: self, attributes: Attributes::of(&around).private(), unstored, records };
        let goes_on_after = |error: &Error| {
            !matches!(mode, ImportMode::Add) && error.is_refusal() && error.code != ErrorCode::Interrupted
        };
        let mut replaced = Vec::from_iter(plan.steps.iter().filter_map(|step| match step {
            ImportStep::Change(change) if is_replacing => Some(change.log.clone()),
            _ => None,
        }));
        let (mut done, warnings) = self.store.all_or_none(&self.author, || {
            let mut done = ImportOutcomes::default();
            done.outcomes
                .extend(importer.add_attachments(&plan.attachments)?.map(|it| (root.to_owned(), it)));
            // A log that comes back as it left is no news beside one that was mended, whatever has become of it here.
            let (as_exported, steps): (Vec<_>, Vec<_>) =
                plan.steps.into_iter().partition(|step| importer.is_as_exported(step));
            let has_mended_log = steps.iter().any(|step| matches!(step, ImportStep::Change(_)));
            for step in steps.into_iter().chain(as_exported.into_iter().filter(|_| !has_mended_log)) {
                let outcome = match step {
                    ImportStep::Add(session) => importer.add(session, root),
                    ImportStep::Change(change) => importer.change(change),
                    ImportStep::Refuse(error) => {
                        done.refusals.push(error);
                        continue;
                    }
                };
                match outcome {
                    Err(error) if goes_on_after(&error) => done.refusals.push(error),
                    outcome => done.outcomes.push(outcome?),
                }
            }
            Ok::<_, Error>(done)
        })?;
        warn_once(&mut done.outcomes, warnings);
        replaced.retain(|log| done.refusals.iter().all(|refusal| refusal.path.parent() != log.parent()));
        place::mend(self, &replaced, cwd, &mut done)?;
        Ok(done)
    }
}

struct ImportRun<'a> {
    run: &'a EditRun<'a>,
    attributes: Attributes,
    /// In a dry run, these are the attachments that a real run would have added before any log.
    unstored: &'a [(PathBuf, PathBuf)],
    /// These are there only for `--replace`.
    records: Option<ExportRecords>,
}

impl ImportRun<'_> {
    fn add_attachments(&self, attachments: &[(PathBuf, PathBuf)]) -> Result<Option<EditOutcome>> {
        let EditRun { store, author, action, is_dry } = self.run;
        for (path, source) in attachments.iter().filter(|_| !is_dry) {
            let file = sys::open_regular(source).doing("open it", source)?;
            let mut bytes = FileSource::whole(&file).doing("read it", source)?;
            match store.add_file(path, &mut bytes, self.attributes, ChangeRecord::new(author, *action)) {
                // An attachment is named by its hash, so a process that was faster has stored the same bytes.
                Err(error)
                    if matches!(error.code, ErrorCode::InTheWay | ErrorCode::Stale) && path.is_file() => {}
                added => drop(added?),
            }
        }
        let summary = count(attachments.len() as u64, "attachment");
        Ok((!attachments.is_empty()).then(|| EditOutcome {
            is_changed: true,
            summary,
            ..EditOutcome::default()
        }))
    }

    fn add(&self, session: NewSession, root: &Path) -> Result<(PathBuf, EditOutcome)> {
        let newest = session.logs.last().map_or(root, |(path, _)| path).to_owned();
        Ok((newest, self.run.add(session, self.attributes, |saved| self.without_unstored(saved))?))
    }

    fn is_as_exported(&self, step: &ImportStep) -> bool {
        let ImportStep::Change(LogChange { log, source, kind, .. }) = step else { return false };
        let (LogChangeKind::Replace { incoming, mends_frames: false }, Some(records)) = (kind, &self.records)
        else {
            return false;
        };
        let Ok(log) = self.run.store.open(log) else { return false };
        let digest = || TextDigest::of(&mut self.run.store.open(incoming).ok()?.text.reader()).ok();
        records
            .version_of(source, &log)
            .ok()
            .flatten()
            .is_some_and(|recorded| digest().as_ref() == Some(&recorded.text))
    }

    fn change(&self, change: LogChange) -> Result<(PathBuf, EditOutcome)> {
        let (LogChange { log, base, source, kind, text, summary, warnings }, store) =
            (change, self.run.store);
        store.state.shutdown.check(&log)?;
        let old = store.open(&log)?;
        store.ensure_closed(&old)?;
        if !base.same_bytes(old.text.index()) {
            return Err(Error::stale(&log, "has changed").with_hint("run the import again"));
        }
        let recorded = self.records.as_ref().map(|records| records.version_of(&source, &old)).transpose()?;
        let replacement = Replacement { store, old: &old, recorded: recorded.flatten() };
        let file = text(store)?;
        let mut text = FileSource::whole(&file).doing("read the new text", &log)?;
        let (path, saved) = match kind {
            LogChangeKind::Append => {
                let save =
                    Save { part: Part::End, bases: vec![base], ..self.run.save(&log, &mut text, &summary) };
                (log.clone(), store.save(save).map_err(blame_the_source)?)
            }
            LogChangeKind::Replace { mends_frames, .. } => {
                (log.clone(), replacement.save(self.run.save(&log, &mut text, &summary), mends_frames)?)
            }
            LogChangeKind::Upgrade(path) => {
                let attributes = Attributes::of(&old.metadata).private();
                let judged =
                    store.create(Save { is_dry: true, ..self.run.save(&path, &mut text, "") }, attributes)?;
                self.records.as_ref().map(|_| replacement.check_upgrade(&judged.version)).transpose()?;
                self.refuse_if_worse(&old, &judged.version)?;
                let saved = match self.run.is_dry {
                    true => judged,
                    false => store.create(self.run.save(&path, &mut text, &summary), attributes)?,
                };
                (path, Some(saved))
            }
        };
        let mut outcome = EditOutcome { summary, warnings, ..EditOutcome::default() };
        match saved {
            Some(saved) => {
                outcome.warnings.extend_from_slice(&saved.notes);
                outcome.take_in(self.without_unstored(saved)?);
            }
            None => {
                outcome.summary = "it has the incoming rows already".to_owned();
                outcome.errors_left = self.problems(&old, Problem::is_error)?.0;
            }
        }
        Ok((path, outcome))
    }

    /// An upgrade numbers the rows anew, so the judge of a save cannot pair its errors with the old ones. They are
    /// counted instead.
    fn refuse_if_worse(&self, old: &Version, new: &Version) -> Result<()> {
        let errors = |log| self.problems(log, Problem::refuses_save);
        match errors(new)? {
            (count, Some(first)) if count > errors(old)?.0 => {
                Err(blame_the_source(first.to_error(&old.path, first.line)))
            }
            _ => Ok(()),
        }
    }

    /// Takes out of a dry run's result what it says about the attachments that a real run would have added.
    fn without_unstored(&self, mut saved: Saved) -> Result<Saved> {
        let is_listed = |hash: &String| self.unstored.iter().any(|(path, _)| path.ends_with(hash));
        let is_about = |problem: &Problem| {
            problem.rule == Rule::Attachment && problem.about.as_ref().is_some_and(is_listed)
        };
        saved
            .warnings
            .retain(|warning| !matches!(warning, Warning::NewProblem { problem, .. } if is_about(problem)));
        if saved.errors_left > 0 && !self.unstored.is_empty() {
            let is_error =
                |problem: &Problem| is_about(problem) && Verdict::of(problem.severity()) != Verdict::Sound;
            saved.errors_left = saved.errors_left.saturating_sub(self.problems(&saved.version, is_error)?.0);
        }
        Ok(saved)
    }

    /// Returns how many problems of the log pass `test`, and the first of those.
    fn problems(&self, log: &Version, test: impl Fn(&Problem) -> bool) -> Result<(u64, Option<Problem>)> {
        let (mut count, mut first) = (0, None);
        log.run_rules(log.agent()?, &self.run.store.config.rules, |problem| {
            if test(&problem) {
                count += 1;
                first.get_or_insert(problem);
            }
            Ok::<_, Error>(())
        })?;
        Ok((count, first))
    }
}

/// Rewords the judge's refusal, whose line and way out are meant for someone who has edited the log.
fn blame_the_source(error: Error) -> Error {
    if !matches!(error.code, ErrorCode::Rule(_)) {
        return error;
    }
    let message =
        format!("the incoming turns are skipped, because they would add this error: {}", error.message);
    Error { at: None, message, ..error }.with_hint(MEND_THE_SOURCE)
}
