//! The one way from the mount to the store, for drafts and for renamed files alike.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::advice;
use super::changes::Changes;
use super::context::MountContext;
use super::leases::Leases;
use super::processes::{Caller, Process};
use super::tree::Destination;
use super::view::{Section, Target};
use crate::agents::{Problem, Rule, layout};
use crate::error::{Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::frames::Source;
use crate::printable;
use crate::store::history::Action;
use crate::store::save::{Base, KeptBase, Part, Save, Saved};
use crate::sys::Attributes;

/// New logs that follow each other this closely belong to one restore.
const SAME_RESTORE: Duration = Duration::from_secs(2);

pub struct Submission<'a> {
    /// Below the mountpoint.
    pub path: &'a Path,
    pub destination: &'a Destination,
    /// Only then is the text known to be whole, so only then may it drop rows.
    pub is_rename: bool,
    pub bases: Vec<Base>,
    /// An existing log takes only the time of these.
    pub changes: Changes,
    /// Who waits for the verdict.
    pub caller: Caller,
    pub saver: &'a Arc<Process>,
    pub writers: &'a [Arc<Process>],
}

pub struct Saver {
    context: Arc<MountContext>,
    pub leases: Leases,
    /// Into which root a log was last restored, and when.
    last_restore: Mutex<Option<(PathBuf, Instant)>>,
}

impl Saver {
    pub fn new(context: &Arc<MountContext>) -> Self {
        Self { context: context.clone(), leases: Leases::default(), last_restore: Mutex::default() }
    }

    /// Returns the save, if a log has a new version. It has no `replaced` if the log's sections have moved.
    pub fn submit(&self, submission: &Submission, text: &mut dyn Source) -> Result<Option<Saved>> {
        let MountContext { activity, root, store, notices, owner, .. } = &*self.context;
        let Submission { path, destination, changes, saver, writers, .. } = *submission;
        let stored = destination.stored();
        let _saving = activity.begin_save().ok_or_else(|| {
            Error::new(ErrorKind::Busy, stored, ErrorCode::Busy, "the mount is ending")
                .with_hint("mount again, and save again")
        })?;
        root.file_beneath(stored).map_err(|_| Error::stale(stored, "lost its folder"))?;

        let attributes = Attributes {
            uid: changes.uid.unwrap_or(owner.0),
            gid: changes.gid.unwrap_or(owner.1),
            mode: changes.mode.unwrap_or(0o600) & 0o777,
            modified: changes.modified,
        };
        let (target, saved) = match destination {
            Destination::Checked(file) => return file.store(text, attributes, saver.author()).map(|()| None),
            Destination::NewLog(stored) => {
                let is_interrupted = || submission.caller.is_interrupted();
                let save = Save::new(stored, text, saver.author());
                let save = Save { action: Action::Restore, is_interrupted: Some(&is_interrupted), ..save };
                (Target::whole(stored.clone()), store.create(save, attributes)?)
            }
            Destination::Log(target) => match self.save(target, submission, text) {
                Ok(Some(saved)) => (target.clone(), saved),
                Ok(None) => return Ok(None),
                Err(error) if error.is_not_found() && !stored.exists() => {
                    return Err(Error::stale(stored, "was moved, converted or removed"));
                }
                Err(error) => return Err(error),
            },
        };
        notices.stored(path, &saved, saver.author().run_id());
        saver.note_repair(&saved);
        // A repair has renumbered the other sections too, so the text of this one no longer fits among them. Its
        // writers keep their old base, which makes a second save stale unless they read the section again.
        let is_outdated = saved.is_repaired() && target.section.is_some();
        for process in writers.iter().chain([saver]).filter(|_| !is_outdated) {
            process.note_save(&target, saved.replaced.as_ref(), saved.version.text.index());
        }
        if matches!(destination, Destination::Log(_)) {
            self.leases.wait_until_expired();
        } else {
            self.report_if_misplaced(path, stored);
            self.report_unread_turns(path, stored);
            notices.report_damage(root, &saved.version);
        }
        Ok(Some(saved))
    }

    /// A restored log may be in another format than the one in its folder, and the agent reads only the later of them.
    fn report_unread_turns(&self, path: &Path, log: &Path) {
        let MountContext { store, notices, .. } = &*self.context;
        let Some(folders) = layout::agent_named(log).and_then(|agent| agent.session_folders()) else {
            return;
        };
        let logs = log.parent().map(|folder| folders.logs_of_session(folder)).unwrap_or_default();
        let [_, .., newest] = &logs[..] else { return };
        for problem in store.open(newest).iter().flat_map(|newest| folders.unread_turns(&**store, newest)) {
            notices.failed(path, &problem.to_error(newest, 1));
        }
    }

    /// A restore can nest an old absolute path in the root, or land beside it. Said once for all its logs.
    fn report_if_misplaced(&self, path: &Path, log: &Path) {
        let MountContext { root, store, notices, .. } = &*self.context;
        let Some(own_root) = layout::store_root(log) else { return };
        let before = self.last_restore.lock().replace((own_root.to_owned(), Instant::now()));
        if before.is_some_and(|(before, time)| before == own_root && time.elapsed() < SAME_RESTORE) {
            return;
        }
        let Some(agent) = layout::agent_named(log) else { return };
        let mut surveyor = agent.surveyor(&store.config.rules);
        surveyor.enter(&root.folder, &[]);
        let problems = surveyor.judge(log).map(|(_, problems)| problems).unwrap_or_default();
        let is_unseen = |problem: &&Problem| matches!(problem.rule, Rule::Misplaced | Rule::StrayLog);
        problems.iter().filter(is_unseen).for_each(|problem| notices.failed(path, &problem.to_error(log, 1)));
    }

    /// `replaced` is left out of the result if the log's sections have moved.
    fn save(&self, target: &Target, submission: &Submission, text: &mut dyn Source) -> Result<Option<Saved>> {
        let Submission { is_rename, changes, caller, saver, writers, .. } = *submission;
        let (store, stored) = (&self.context.store, &target.stored);
        let (mut part, mut bases, mut count) = (Part::Whole, submission.bases.clone(), None);
        let (mut bytes_after, mut finder) = (None, None);
        if let Some(Section { division, number }) = &target.section {
            let (now, noun) = (store.open(stored)?, division.noun());
            let range = division.range(&now, *number)?;
            let range = range.ok_or_else(|| Error::stale(stored, &format!("lost this {noun}")))?;
            if text.len() == 0 && !range.is_empty() && !division.may_be_empty() {
                let message = format!("the new text is empty, and that deletes no {noun}");
                let error = Error::invalid(stored, 1, Rule::EventsDropped, message);
                return Err(error.with_hint(division.how_to_remove(stored, *number)));
            }
            (part, count) = (division.part(*number, range), Some(division.count(&now)?));
            if let Part::Rows(rows) = &part {
                bytes_after = Some(now.text.len() - rows.end);
            }
            finder = division.finder(&now);
            // The range holds for this version only.
            bases.extend(matches!(part, Part::Rows(_)).then(|| now.text.index().clone()));
        }
        let is_interrupted = || caller.is_interrupted();
        let save = Save {
            part,
            repair: self.context.repair,
            earlier: saver.before_repair(&bases),
            bases,
            is_handed_over: is_rename && !writers.iter().any(|writer| Arc::ptr_eq(writer, saver)),
            allow_drop: is_rename && store.config.allow_drop,
            modified: changes.modified,
            is_interrupted: Some(&is_interrupted),
            ..Save::new(stored, text, saver.author())
        };
        let mut saved = match &mut finder {
            Some(finder) => store.save_observed(save, Some(&mut |line| finder.line(line))),
            None => store.save(save),
        }?;
        if let (Some(saved), Some(Section { division, number })) = (&mut saved, &target.section) {
            let (new, is_repaired) = (&saved.version, saved.is_repaired());
            finder.into_iter().for_each(|finder| finder.finish(new));
            let after = || Some(new.text.len() - division.range(new, *number).ok()??.end);
            saved.replaced.take_if(|_| {
                is_repaired
                    || division.count(new).ok() != count
                    || bytes_after.is_some() && after() != bytes_after
            });
        }
        Ok(saved)
    }

    /// What a refused text was made from. That of a writer who read nothing was meant for the log as it is now.
    fn kept_base(&self, destination: &Destination, bases: &[Base]) -> KeptBase {
        let Destination::Log(target) = destination else { return KeptBase::new([], false) };
        let now = bases.is_empty().then(|| self.context.store.open(&target.stored).ok()).flatten();
        let versions = bases.iter().chain(now.as_ref().map(|log| log.text.index()));
        KeptBase::new(versions.map(Arc::as_ref), target.section.is_some())
    }

    /// `is_partial` if the text lacks what could not be written to the draft.
    pub fn report_refusal(
        &self,
        path: &Path,
        destination: &Destination,
        error: &Error,
        text: &mut dyn Source,
        bases: &[Base],
        is_partial: bool,
    ) {
        let MountContext { store, notices, .. } = &*self.context;
        let kept = (!is_partial || text.len() > 0)
            .then(|| store.keep_with_base(destination.stored(), text, &self.kept_base(destination, bases)));
        let hint = match (destination, &kept) {
            (Destination::NewLog(log), Some(Ok(kept))) => {
                advice::instead_of_copy(&self.context, error, log, text, kept)
            }
            _ => None,
        };
        let error = match (hint, &kept) {
            (Some(hint), _) => error.clone().with_hint(hint),
            (None, Some(Ok(kept))) if !is_partial => error.clone().with_kept_text(kept),
            _ => error.clone(),
        };
        let outcome = match kept {
            None => "none of the text could be kept".to_owned(),
            Some(Ok(kept)) if is_partial => {
                format!("only a part of the text is kept, as {}", printable::path(&kept))
            }
            Some(Ok(kept)) => format!("the text is kept as {}", printable::path(&kept)),
            Some(Err(error)) => format!("the text could not be kept: {error}"),
        };
        notices.refused(path, &error, Some(&outcome));
    }
}
