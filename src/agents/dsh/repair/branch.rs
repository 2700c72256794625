//! Recovers turns that DSH no longer reads.
//!
//! A session folder can hold an older generation or a copy of its log, with turns that the current log lacks. Such a
//! file becomes a new session, and the current log does not change.

use std::io;
use std::path::Path;

use super::changes::RepairRecord;
use super::header::{self, Fallbacks};
use super::working_copy::{RepairResult, WorkingCopy};
use super::{Planner, give_up};
use crate::agents::Version;
use crate::agents::dsh::layout::DshName;
use crate::agents::dsh::model::HeaderRow;
use crate::agents::dsh::unread;
use crate::agents::notes::Notes;
use crate::agents::repair::{Plan, no_mend};
use crate::error::{Context, Result};
use crate::printable::count;
use crate::rows::splice::quoted;

impl Planner<'_> {
    /// Plans a new session from the job's file. `log` is the file that DSH reads in its place.
    pub(super) fn plan_for_branch(&self, log: &Path, notes: &mut Notes) -> Result<Plan> {
        let (log, other) = (self.0.host.open(log)?, self.0.host.open(self.0.path)?);
        let Some(unread) = unread::find(&log, &other)? else { return Ok(Plan::Keep) };
        let Some(project) = log.path.ancestors().nth(2) else { return Ok(Plan::Keep) };
        let folder = project.join(&unread.session_id);
        if !super::layout::generations(&folder).is_empty() {
            // Another file of this run had the same turns, and the new session has already been made from that file.
            return Ok(Plan::Keep);
        }
        let spool_dir = self.0.host.spool_dir();
        let mut changes = RepairRecord::new(notes, &spool_dir).doing("make a temporary file", &spool_dir)?;
        changes.mended(format_args!(
            "made the session {} of it, since it has {} that the log lacks",
            unread.session_id,
            count(unread.turns, "turn")
        ));
        let copy = WorkingCopy::read(&other, &[], spool_dir, &mut changes)?;
        let cwd = HeaderRow::scan(&log.first_row()?, |header| header.cwd.raw().to_vec());
        let path = other.path.clone();
        self.branch(&log, other, &folder, (&unread.session_id, cwd), copy, changes).doing("mend it", &path)
    }

    /// Repairs `other` as the log of a new session in `folder`.
    ///
    /// `cwd` is the JSON text of the `cwd` of `log`, if its header can be read. It overrides the one in `other`,
    /// because the session may have moved since `other` was written.
    fn branch(
        &self,
        log: &Version,
        other: Version,
        folder: &Path,
        (id, cwd): (&str, Option<Vec<u8>>),
        mut copy: WorkingCopy,
        mut changes: RepairRecord,
    ) -> io::Result<Plan> {
        let options = self.0.host.options();
        let is_generation = DshName::of(&other.path).is_some();
        let format = copy.likeliest_format(None, options)?;
        copy.header = header::with(&copy.header, "id", Some(&quoted(id.as_bytes())))?;
        header::change(&mut copy.header, "version", Some(format.to_string().as_bytes()), &mut changes)?;
        if let Some(cwd) = cwd {
            header::change(
                &mut copy.header,
                "cwd",
                Some(&cwd[..]).filter(|cwd| !cwd.is_empty()),
                &mut changes,
            )?;
        }
        if let Some(problem) = copy.newer_header(options)?.filter(|_| !self.0.goal.overrides_newer) {
            return Ok(self.leave_newer(&problem, &log.path));
        }
        let created_at = copy.first_time.and_then(|time| time.try_into().ok()).unwrap_or(0);
        header::mend(
            &mut copy.header,
            &Fallbacks { id: None, cwd: None, created_at },
            options,
            &mut changes,
        )?;

        let path =
            folder.join(DshName { generation: format, encoding: log.text.index().encoding }.file_name());
        Ok(match copy.repair(format, self.criteria(&path), &mut changes)? {
            RepairResult::Opens { events, .. } => {
                let mark = if is_generation { "older release" } else { "copy" };
                let title = copy.title()?.map(|title| format!("{title} ({mark})"));
                let text = copy.finish(events, title.as_deref(), changes)?;
                // An older generation stays where it is, because the release that wrote it still reads it.
                Plan::Create { source: Box::new(other), text, path, keeps_source: is_generation }
            }
            RepairResult::Refused(problem) => give_up(&other, no_mend(&problem)),
            RepairResult::Newer(problem) => self.leave_newer(&problem, &log.path),
        })
    }
}
