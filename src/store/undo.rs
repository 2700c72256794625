//! Takes back the newest run, byte for byte, through the same commit as any change.
//!
//! Invariants:
//! - The whole run is checked before anything changes. If a step fails all the same, or the process is
//!   killed, the steps before it are rolled back.
//! - What an undo replaces is kept like any version.
//! - A log that is no longer where the run left it is not made again.
//! - An attachment stays if another session names it, or a later run may need it.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::commit::{self, Candidate, ChangeRecord, Committed, Committer, Expected, MoveLocks, Rewrite};
use super::history::{Action, Author, HistoryEntry, Moves, Receipt, Step};
use super::{Warning, attachments, files};
use crate::agents::{Intent, layout};
use crate::command_line::CommandLine;
use crate::error::{Context, Error, ErrorKind, Hint, Result};
use crate::error_code::ErrorCode;
use crate::frames::FileSource;
use crate::printable::{self, count};
use crate::rule::Rule;
use crate::sys::fs::{self, File};
use crate::sys::{self, Attributes, Stamp};

/// At most this many older runs are checked to find one to suggest, because each check reads their logs.
const RUNS_TRIED: usize = 100;
/// A refusal names at most this many logs beside the first.
const MOST_NAMED: usize = 10;

/// One change that was taken back.
pub struct Undone {
    pub receipt: Receipt,
    /// This is where the history keeps the file that the undo replaced or removed.
    pub kept: Option<PathBuf>,
    /// This is true for an attachment that was not removed, because other logs need it.
    pub is_left: bool,
    pub warnings: Vec<Warning>,
}

pub(super) struct Undo<'a> {
    pub committer: Committer<'a>,
    pub author: &'a Author,
    /// This is the path that the user named.
    pub path: &'a Path,
    pub allow_drop: bool,
}

impl Undo<'_> {
    /// Takes back the newest run at or below the path. Returns its changes, newest first, or none if there is no
    /// run.
    pub fn newest_run(&self) -> Result<Vec<Undone>> {
        let (history, recovery) = (self.committer.history, self.committer.recovery());
        recovery.recover();
        let lock = history.lock_for_undo();
        let all = history.all_entries(Some(self.path))?;
        let attachments = layout::attachments(self.committer.host.homes(), self.path);
        let attachments = attachments.filter(|_| layout::is_root(self.path)).map(|found| found.folder);
        let entries = select(&all, self.path, attachments.as_deref());
        let needed = attachments::still_needed(self.committer.host, &entries, &all);
        let changed =
            self.check(&entries, &needed).map_err(|error| self.with_older_run(error, &entries, &all))?;
        let steps = || {
            let done = Step::all(&entries).into_iter().map(|step| self.take_back(&step, &needed));
            Ok::<_, Error>(done.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect::<Vec<_>>())
        };
        let _hold = self.committer.state.shutdown.hold();
        // A single commit is already atomic.
        let (mut done, warnings) = if entries.len() > 1 {
            recovery.all_or_none(self.author, steps)?
        } else {
            (steps()?, Vec::new())
        };
        if let Some(first) = done.first_mut() {
            first.warnings.extend(warnings);
        }
        drop(lock);

        let mut undone = Vec::new();
        for (entry, Committed { mut warnings, folder, number }) in entries.iter().zip(done) {
            let (receipt, is_left) = (entry.receipt.clone(), needed.contains(&entry.receipt.path.0));
            if receipt.action != Action::Attach {
                let log = receipt.moved_to.as_ref().unwrap_or(&receipt.path);
                warnings.extend(self.committer.hooks.post_save(&log.0, &folder.receipt(number)));
            }
            undone.push(Undone { receipt, kept: folder.text(number), is_left, warnings });
        }
        for Undone { receipt, .. } in &undone {
            match (receipt.action, &receipt.moved_to) {
                (Action::Move, Some(to)) => history.follow_move(&to.0, &receipt.path.0),
                (_, Some(to)) => history.release_quarantine(&to.0),
                _ => {}
            }
        }
        if !changed.is_empty() {
            // The history has followed the moves, so it is read again for where the discarded rows are now.
            let all = history.all_entries(None).unwrap_or_default();
            for (entry, undone) in entries.iter().zip(&mut undone) {
                if changed.iter().any(|changed| std::ptr::eq(*changed, *entry)) {
                    undone.warnings.extend(
                        replaced_by_undo(entry, &all)
                            .map(|kept| Warning::NewerRowsUndone { log: entry.now_at.clone(), kept }),
                    );
                }
            }
        }
        Ok(undone)
    }

    /// Adds to the error of a `run` that cannot be undone the command for the newest older run that can.
    fn with_older_run(&self, error: Error, run: &[&HistoryEntry], all: &[HistoryEntry]) -> Error {
        let Some(refused) = run.first().filter(|_| error.code == ErrorCode::Undo) else { return error };
        let mut seen = HashSet::new();
        let newest_of_each = (all.iter().rev())
            .filter(|entry| entry.stands() && entry.concerns(self.path) && seen.insert(&entry.now_at))
            .filter(|entry| entry.receipt.run != refused.receipt.run)
            .filter(|entry| !matches!(entry.receipt.action, Action::Redact | Action::Attach));
        let older = newest_of_each.take(RUNS_TRIED).find_map(|entry| {
            let action = entry.receipt.action;
            let path = if action == Action::Quarantine { &entry.receipt.path.0 } else { &entry.now_at };
            let run = select(all, path, None);
            (run.first()?.receipt.run == entry.receipt.run && self.check(&run, &HashSet::new()).is_ok())
                .then_some((action, path))
        });
        let Some((action, path)) = older else { return error };
        let first = error.hint.as_ref().map(|hint| format!("{hint}; or, ")).unwrap_or_default();
        let purpose = format!("{first}to take back the older {} instead", action.name());
        error.with_hint(Hint::command(purpose, CommandLine::on("undo", path)))
    }

    /// Checks each step against the store as the steps before it will leave it. The `needed` attachments stay.
    /// Returns the entries whose logs have changed since, which only `--allow-drop` permits.
    fn check<'e>(
        &self,
        newest_first: &[&'e HistoryEntry],
        needed: &HashSet<PathBuf>,
    ) -> Result<Vec<&'e HistoryEntry>> {
        let mut changed = Vec::new();
        let (mut moves, mut seen, mut vacated) = (Moves::default(), HashSet::new(), HashSet::new());
        for entry in newest_first.iter().filter(|entry| !needed.contains(&entry.receipt.path.0)) {
            refuse_upgraded(entry, newest_first)?;
            let Receipt { path, moved_to, made_folders, sha256_before, .. } = &entry.receipt;
            let now_at = |path: &Path| moves.now_at(path).unwrap_or_else(|| path.to_owned());
            if let Some(to) = moved_to {
                let from = now_at(&to.0);
                if !files::exists(&from) {
                    return Err(self.gone(entry, &from));
                }
                if let Some(place) =
                    moves.now_at(&path.0).filter(|place| files::exists(place) && !vacated.contains(place))
                {
                    return Err(commit::in_the_way(&from, &place));
                }
                MoveLocks::take(self.committer.host.homes(), &from, &path.0, None)?;
                moves.step_back(&path.0, &to.0);
            } else {
                let now_at = now_at(&path.0);
                kept_version(entry)?;
                if seen.insert(now_at.clone())
                    && let Some(current) = self.open_current(&now_at, entry)?
                {
                    changed.extend(has_changed_since(entry, &current).then_some(*entry));
                    // If newer rows already refuse the undo, the user is told of those, and the agent is not asked.
                    if self.allow_drop || changed.is_empty() {
                        self.ask_agent(&now_at, entry, &current)?;
                    }
                }
                vacated.extend(sha256_before.is_none().then_some(now_at));
            }
            vacated.extend(made_folders.iter().filter_map(|folder| moves.now_at(&folder.0)));
        }
        self.refuse_changed(&changed).map(|()| changed)
    }

    /// Without `--allow-drop`, refuses to discard the newer rows of these logs. The error names all of them, since its
    /// way out applies to all.
    fn refuse_changed(&self, changed: &[&HistoryEntry]) -> Result<()> {
        let Some((first, others)) = changed.split_first().filter(|_| !self.allow_drop) else { return Ok(()) };
        let mut message =
            "the log has grown or changed since that run, and undo would discard the newer rows".to_owned();
        if !others.is_empty() {
            let named =
                printable::listed(others.iter().map(|entry| printable::path(&entry.now_at)), MOST_NAMED);
            message += &format!(". The same holds for {}: {named}", count(others.len() as u64, "other log"));
        }
        let keep = match first.receipt.action {
            Action::Move => {
                "to keep them, move each session back with `sessionfs move SESSION OLD_DIR`; or, "
            }
            _ => "",
        };
        let line = CommandLine::sessionfs("undo").arg("--allow-drop").path(self.path);
        let hint = Hint::command(format!("{keep}to undo anyway (the newer rows stay in the history)"), line);
        Err(Error::new(ErrorKind::Invalid, &first.now_at, Rule::EventsDropped, message).with_hint(hint))
    }

    /// Takes back one step. Returns a commit for each of its entries, in their order.
    fn take_back(&self, step: &Step, needed: &HashSet<PathBuf>) -> Result<Vec<Committed>> {
        let committed = match step.moved() {
            Some((entry, now_at)) => {
                let rewrites = step.rewritten().map(|entry| self.rewrite(entry)).collect::<Result<_>>()?;
                let to = &entry.receipt.path.0;
                let (moved, rewritten) =
                    self.committer.move_rewriting(now_at, to, self.record(entry), rewrites)?;
                rewritten.into_iter().chain([moved]).collect()
            }
            None => step.rewritten().map(|entry| self.put_back(entry, needed)).collect::<Result<_>>()?,
        };
        let made_folders = step.entries.iter().flat_map(|entry| entry.receipt.made_folders.iter().rev());
        made_folders.for_each(|folder| drop(commit::remove_unused_folder(&folder.0)));
        Ok(committed)
    }

    fn record<'e>(&'e self, entry: &'e HistoryEntry) -> ChangeRecord<'e> {
        let Receipt { rows_changed, frames_changed, .. } = entry.receipt;
        ChangeRecord {
            rows_changed,
            frames_changed,
            undoes: Some(entry),
            ..ChangeRecord::new(self.author, Action::Undo)
        }
    }

    /// Prepares the old version of a log that `entry` replaced, to be put back as part of a move.
    fn rewrite<'e>(&'e self, entry: &'e HistoryEntry) -> Result<Rewrite<'e>> {
        let log = entry.receipt.path.0.clone();
        let (Some(kept), Some(old)) = (kept_version(entry)?, self.current(&log, entry)?) else {
            return Err(self.gone(entry, &log));
        };
        Ok(Rewrite { new: self.candidate(&log, &kept)?, log, old, record: self.record(entry) })
    }

    fn put_back(&self, entry: &HistoryEntry, needed: &HashSet<PathBuf>) -> Result<Committed> {
        let (path, record) = (&entry.receipt.path.0, self.record(entry));
        if needed.contains(path) {
            return self.committer.record_only(path, record);
        }
        let (kept, Some(current)) = (kept_version(entry)?, self.current(path, entry)?) else {
            return self.committer.record_only(path, record);
        };
        let candidate = kept.map(|kept| self.candidate(path, &kept)).transpose()?;
        let mut committed = self.committer.replace(path, Some(&current), candidate, record)?;
        committed.warnings.extend(layout::read_instead(path).map(|upgraded| {
            match entry.receipt.was_newest && entry.receipt.sha256_before.is_some() {
                true => Warning::UndoneAfterUpgrade { log: path.clone(), upgraded },
                false => Warning::ReadInstead(upgraded),
            }
        }));
        Ok(committed)
    }

    /// Returns a copy of the `kept` version that is ready to replace the file at `path`.
    fn candidate(&self, path: &Path, kept: &File) -> Result<Candidate> {
        let modified = kept.metadata().doing("inspect the kept version", path)?.modified().ok();
        let like = Attributes::of(&fs::symlink_metadata(path).doing("inspect it", path)?);
        let candidate = Candidate::new(self.committer.state, path, Attributes { modified, ..like })?;
        candidate.fill(&mut FileSource::whole(kept).doing("read the kept version", path)?)?;
        Ok(candidate)
    }

    /// Works like [`Self::open_current`], and fails if undoing would discard newer rows.
    fn current(&self, path: &Path, entry: &HistoryEntry) -> Result<Option<Expected>> {
        let current = self.open_current(path, entry)?;
        if current.as_ref().is_some_and(|current| has_changed_since(entry, current)) {
            self.refuse_changed(&[entry])?;
        }
        Ok(current)
    }

    /// Returns the file as it is now. Returns `None` if the undo would remove the file and it is gone already.
    fn open_current(&self, path: &Path, entry: &HistoryEntry) -> Result<Option<Expected>> {
        let (host, receipt) = (self.committer.host, &entry.receipt);
        let file = match sys::open_regular(path) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                let is_deleted =
                    receipt.sha256_before.is_none() && layout::duplicate_of(host.homes(), path).is_none();
                return if is_deleted { Ok(None) } else { Err(self.gone(entry, path)) };
            }
            file => file.doing("open it", path)?,
        };
        if receipt.action != Action::Attach {
            host.open(path).ok().map(|log| commit::ensure_closed(host, &log)).transpose()?;
        }
        let stamp = Stamp::of(&file.metadata().doing("inspect it", path)?);
        Expected::new(path, Arc::new(file), stamp).map(Some)
    }

    /// Lets the agent veto the undo, because it may depend on the file that it reads and on that file's length.
    fn ask_agent(&self, path: &Path, entry: &HistoryEntry, current: &Expected) -> Result<()> {
        let (host, agent) = (self.committer.host, layout::agent_of(path));
        let Some(kept) = entry.folder.text(entry.number) else { return Ok(()) };
        agent.veto(host.homes(), path, Intent::Write)?;
        let Ok(log) = host.open(path) else { return Ok(()) };
        if agent.fixed_offsets(&log.first_row()?).is_none() {
            return Ok(());
        }
        let (to, has_grown) =
            (host.open(&kept)?.text.len(), entry.receipt.sha256_after.as_ref() != Some(&current.sha256));
        if to < log.text.len() {
            agent.veto(host.homes(), path, Intent::Shorten { to, has_grown })
        } else {
            Ok(())
        }
    }

    fn gone(&self, entry: &HistoryEntry, path: &Path) -> Error {
        let refuse = |why: &str| Error::new(ErrorKind::Invalid, path, ErrorCode::Undo, why);
        if entry.receipt.action == Action::Quarantine {
            return refuse(
                "it is no longer in the quarantine: `prune --quarantine` removed it, or it was moved",
            );
        }
        let elsewhere = layout::duplicate_of(self.committer.host.homes(), path)
            .map(|other| format!(", and its session is now at {}", printable::path(&other)));
        let kept = entry
            .folder
            .text(entry.number)
            .map(|kept| format!("the version before the run is {}; ", printable::path(&kept)));
        refuse(&format!("it was moved or deleted since that run{}", elsewhere.unwrap_or_default()))
            .with_hint(format!("{}put it back and undo again", kept.unwrap_or_default()))
    }
}

/// Returns the kept file that the undo of `entry` has replaced.
fn replaced_by_undo(entry: &HistoryEntry, all: &[HistoryEntry]) -> Option<PathBuf> {
    let is_its_undo = |later: &&HistoryEntry| {
        later.receipt.undoes == Some(entry.number) && later.receipt.path.0 == entry.receipt.path.0
    };
    all.iter().rfind(is_its_undo).and_then(|undo| undo.folder.text(undo.number))
}

fn has_changed_since(entry: &HistoryEntry, current: &Expected) -> bool {
    let Receipt { sha256_after, sha256_before, .. } = &entry.receipt;
    ![sha256_after, sha256_before].into_iter().flatten().any(|known| *known == current.sha256)
}

/// Returns the changes that an undo of `path` takes back, newest first. If `path` is a root, its `attachments` lie
/// beside it, and an import that added nothing else is one of its runs all the same.
fn select<'a>(all: &'a [HistoryEntry], path: &Path, attachments: Option<&Path>) -> Vec<&'a HistoryEntry> {
    let standing = || all.iter().rev().filter(|entry| entry.stands());
    let is_import_of_attachments = |entry: &HistoryEntry| {
        let mut run = standing().filter(|other| other.receipt.run == entry.receipt.run);
        entry.receipt.indivisible
            && attachments.is_some_and(|folder| entry.concerns(folder))
            && run.all(|other| other.receipt.action == Action::Attach)
    };
    let newest = standing().find(|entry| entry.concerns(path) || is_import_of_attachments(entry));
    let run = newest.map(|entry| &entry.receipt.run);
    standing()
        .filter(|entry| {
            Some(&entry.receipt.run) == run && (entry.receipt.indivisible || entry.concerns(path))
        })
        .collect()
}

/// Refuses to undo a move, import or fork if the agent has since upgraded the log to a newer file. That file would
/// stay behind, either as the session that should be removed or with a header that contradicts its old place.
fn refuse_upgraded(entry: &HistoryEntry, run: &[&HistoryEntry]) -> Result<()> {
    let action = entry.receipt.action;
    let is_placed = matches!(action, Action::Move | Action::Import | Action::Fork);
    let Some(later) = is_placed.then(|| entry.upgraded_to(run)).flatten() else { return Ok(()) };
    let message = format!(
        "this log has been upgraded to {} since the {}, and undo cannot take that back",
        printable::path(&later),
        action.name()
    );
    let line = CommandLine::on("quarantine", files::parent(&later));
    let hint = match action {
        Action::Move => "use `sessionfs move` to move it back".into(),
        _ => Hint::command("to take the session out of the root", line),
    };
    Err(Error::new(ErrorKind::Invalid, &entry.now_at, ErrorCode::Upgraded, message).with_hint(hint))
}

/// Opens the version to go back to, and verifies its hash. Returns `None` if the change created the file.
fn kept_version(entry: &HistoryEntry) -> Result<Option<File>> {
    let Receipt { path, action, sha256_before, .. } = &entry.receipt;
    let Some(sum) = sha256_before else { return Ok(None) };
    let refuse = |why: &str| Error::new(ErrorKind::Invalid, &path.0, ErrorCode::Undo, why);
    let kept = entry.folder.text(entry.number).ok_or_else(|| match action {
        Action::Redact => refuse("a redaction cannot be undone: no version with the secret is kept"),
        _ => refuse("the version before this run is no longer kept (--keep or `prune`)").with_hint(
            Hint::command(
                "to list those that are",
                CommandLine::sessionfs("history").arg("--all").path(&path.0),
            ),
        ),
    })?;
    let file = sys::open_regular(&kept).doing("open it", &kept)?;
    let len = file.metadata().doing("inspect it", &kept)?.len();
    if files::sha256(&file, len).doing("read it", &kept)? != *sum {
        let message = format!("{} no longer matches its receipt", printable::path(&kept));
        return Err(refuse(&message).with_hint("check it, and copy it back by hand"));
    }
    Ok(Some(file))
}
