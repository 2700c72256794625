//! Commits the move of a file or folder, together with the new texts that its logs need at the new place.

use std::path::{Path, PathBuf};

use super::candidate::MadeFolders;
use super::detour::move_replacing;
use super::locks::{FolderLock, MoveLocks, lock_session};
use super::pending::Pending;
use super::transfer::in_the_way;
use super::{
    Candidate, ChangeRecord, Committed, Committer, Expected, duplicates, refuse_own_file, still_there,
};
use crate::agents::effects::Change;
use crate::agents::{Intent, Rule, layout};
use crate::command_line::CommandLine;
use crate::error::{Context, Error, Hint, Result};
use crate::store::history::{
    Action, ExactPath, HistoryEntry, HistoryFolder, HistorySection, Receipt, rebased,
};
use crate::store::{Warning, files};
use crate::sys;
use crate::sys::Stamp;

/// A new version of a log that lies directly in the folder that is moved.
pub struct Rewrite<'a> {
    /// This is the log's path before the move.
    pub log: PathBuf,
    pub old: Expected,
    pub new: Candidate,
    pub record: ChangeRecord<'a>,
}

impl Committer<'_> {
    /// Moves `from` to `to`, making the folders above it.
    pub fn move_path(&self, from: &Path, to: &Path, record: ChangeRecord) -> Result<Committed> {
        self.move_rewriting(from, to, record, Vec::new()).map(|(moved, _)| moved)
    }

    /// Moves `path` into the quarantine, and returns its new path.
    pub fn quarantine(&self, path: &Path, record: ChangeRecord) -> Result<(PathBuf, Committed)> {
        let _hold = self.state.shutdown.hold();
        let place = self.history.reserve_quarantine(path, &record.notes)?;
        let committed =
            self.move_path(path, &place, record).inspect_err(|_| self.history.release_quarantine(&place))?;
        Ok((place, committed))
    }

    /// Moves `from` to `to` and stores all of `rewrites`, or does none of that. Each change gets its own receipt.
    /// The receipts of the rewrites follow the move's and name the new place. In an undo they come before it and
    /// name the old place.
    pub fn move_rewriting(
        &self,
        from: &Path,
        to: &Path,
        record: ChangeRecord,
        mut rewrites: Vec<Rewrite>,
    ) -> Result<(Committed, Vec<Committed>)> {
        refuse_own_file(from).and_then(|()| refuse_own_file(to))?;
        let (is_undo, _hold) = (record.undoes.is_some(), self.state.shutdown.hold());
        for Rewrite { log, new, .. } in &mut rewrites {
            new.seal()?;
            self.pre_save(&record, &rebased(log, from, to), new)?;
            // This makes the lock file, so that the lock below keeps the agent out.
            FolderLock::take(from)
                .and_then(|_folder| lock_session(self.host.homes(), log, true).map(drop))?;
        }
        self.stop_if_asked(&record, from)?;
        let mut locks = MoveLocks::take(self.host.homes(), from, to, (!is_undo).then_some(self.host))?;
        if files::exists(to) {
            return Err(in_the_way(from, to));
        }
        for log in &locks.logs {
            layout::agent_of(log).veto(self.host.homes(), log, Intent::TakeAway { with: from })?;
        }
        layout::agent_of(to).veto(self.host.homes(), to, Intent::Write)?;
        let (made, mut pending) = (MadeFolders::above(to)?, Pending::begin(self.state)?);
        made.record_in(&mut pending)?;

        let file_move = |pending: &mut Pending| {
            let mut entry = self.begin_entry(&record, from, from, pending)?;
            entry.receipt.moved_to = Some(ExactPath(to.to_owned()));
            entry.receipt.made_folders = made.0.iter().cloned().map(ExactPath).collect();
            entry.receipt.duplicates = Some(duplicates::among(self.host.homes(), &locks.logs));
            entry
                .folder
                .add(entry.number, &entry.receipt, None, &self.state.syncs)
                .doing("write the receipt", &entry.folder.0)?;
            Ok::<_, Error>(entry)
        };
        let filed_first = (!is_undo).then(|| file_move(&mut pending)).transpose()?;
        let (mut rewritten, mut replacements, mut closed) = (Vec::new(), Vec::new(), Vec::new());
        for Rewrite { log, old, mut new, record } in rewrites {
            still_there(&log, Some(old.stamp), Stamp::same_data)?;
            let mut entry = self.begin_entry(&record, &log, from, &mut pending)?;
            entry.receipt = Receipt {
                path: ExactPath(if is_undo { log.clone() } else { rebased(&log, from, to) }),
                sha256_before: Some(old.sha256),
                sha256_after: Some(new.seal()?),
                was_newest: layout::read_instead(&log).is_none(),
                ..entry.receipt
            };
            (entry.folder.add(entry.number, &entry.receipt, Some((&log, &old.file)), &self.state.syncs))
                .doing("keep the old version", &entry.folder.0)?;
            rewritten.push((entry, record, rebased(&log, from, to)));
            replacements.push((new.path().to_owned(), log));
            closed.push(new.close());
        }
        let entry = filed_first.map_or_else(|| file_move(&mut pending), Ok)?;

        let root_lock = self.admit_move(from, to, &locks, record.undoes)?;
        let warnings = Vec::from_iter(move_replacing(from, to, &replacements, &mut locks, &mut pending)?);
        drop(root_lock);
        made.keep();

        // The agent's own files change with the first side effect. That must be recorded in the receipt that an
        // undo reaches first, or the undo would change the files again before it puts them back.
        if !is_undo {
            rewritten.reverse();
        }
        let mut saved = Vec::new();
        for (entry, record, log) in &rewritten {
            let kept = entry.folder.text(entry.number).and_then(|kept| sys::open_regular(&kept).ok());
            let change = kept.as_ref().map_or(Change::Added(log), |old| Change::Replaced { path: log, old });
            saved.push((self.finish_entry(entry, record, change, Vec::new()), record, log));
        }
        let mut moved = self.finish_entry(&entry, &record, Change::Moved { from, to }, warnings);
        drop(pending);
        if record.action == Action::Move {
            self.history.follow_move(from, to);
            self.follow(&mut moved, to)?;
            for (committed, record, log) in &mut saved {
                self.follow(committed, log)?;
                let limited = self.limit_versions(record, &committed.folder);
                let failure = limited.doing("tidy the history", &committed.folder.0).err();
                committed.warnings.extend(failure.map(Warning::Failed));
            }
        }
        drop(locks);
        let moved = self.announce(from, &record, moved);
        let announce = |(committed, record, log): (_, _, &PathBuf)| self.announce(log, record, committed);
        Ok((moved, saved.into_iter().map(announce).collect()))
    }

    /// Points `committed` at its receipt again, if the history folder was refiled under the new `path`.
    fn follow(&self, committed: &mut Committed, path: &Path) -> Result<()> {
        if !committed.folder.0.exists() {
            committed.folder = HistoryFolder(self.history.mirror(HistorySection::History, path)?);
        }
        Ok(())
    }

    fn admit_move(
        &self,
        from: &Path,
        to: &Path,
        locks: &MoveLocks,
        undoes: Option<&HistoryEntry>,
    ) -> Result<Option<FolderLock>> {
        admit_move(from, to, locks, |log, other| {
            undoes.is_some_and(|entry| self.history.was_duplicate(entry, log, other))
        })
        .map_err(|error| {
            // The usual hint is to quarantine the other log. That is no help here, because the next `undo` would
            // then bring back the other log instead of this one.
            let can_import = undoes.is_some_and(|entry| entry.receipt.action == Action::Quarantine)
                && error.code == Rule::DuplicateId.into()
                && layout::agent_of(&error.path).editor().is_some();
            let import = Hint::command(
                "to add this one under a new id, unless it has the same rows",
                CommandLine::on("import", from),
            );
            if can_import { error.with_hint(import) } else { error }
        })
    }
}

/// Refuses a move that would duplicate a session id. A log that was a duplicate before the move may still be moved.
/// So may one for which `restores` says that the move only brings back an earlier duplicate.
pub(super) fn admit_move(
    from: &Path,
    to: &Path,
    locks: &MoveLocks,
    restores: impl Fn(&Path, &Path) -> bool,
) -> Result<Option<FolderLock>> {
    let arriving = match from.is_dir() {
        true => locks.logs.iter().map(|log| rebased(log, from, to)).collect(),
        false => Vec::from_iter(layout::agent_named(to).map(|_| to.to_owned())),
    };
    duplicates::admit(&locks.homes, &arriving, &locks.folder, |log, other| {
        let source = rebased(log, to, from);
        sys::is_within(&source, other)
            || layout::duplicate_of(&locks.homes, &source).is_some()
            || restores(log, other)
    })
}
