//! The one way from the mount to the store's save, for drafts and for renamed files alike.

use std::path::Path;
use std::sync::Arc;

use super::Fs;
use super::changes::Changes;
use super::processes::Process;
use super::tree::Target;
use crate::agents::Version;
use crate::error::{Error, ErrorKind, Result};
use crate::frames::Source;
use crate::store::save::{Base, Part, Save};
use crate::sys::Attributes;

pub struct Submission<'a> {
    /// Below the mountpoint.
    pub path: &'a Path,
    pub target: &'a Target,
    pub is_new: bool,
    /// Only then is the text known to be whole, so only then may it drop rows.
    pub is_rename: bool,
    pub bases: Vec<Base>,
    /// An existing log takes only the time of these.
    pub changes: Changes,
    pub saver: &'a Arc<Process>,
    pub writers: &'a [Arc<Process>],
}

impl Fs {
    /// Returns the new version, or `None` if there was nothing to change.
    pub(super) fn submit(&self, submission: &Submission, text: &mut dyn Source) -> Result<Option<Version>> {
        let Submission { path, target, is_new, is_rename, changes, saver, writers, .. } = *submission;
        let refuse = |message| Error::new(ErrorKind::Busy, &target.stored, "busy", message);
        let _saving = self
            .activity
            .begin_save()
            .ok_or_else(|| refuse("the mount is ending; mount again, and save again"))?;
        let folder = target.stored.parent().unwrap_or(&target.stored);
        self.beneath(folder).map_err(|_| Error::stale(&target.stored, "lost its folder"))?;

        let saved = if is_new {
            let attributes = Attributes {
                uid: changes.uid.unwrap_or(self.owner.0),
                gid: changes.gid.unwrap_or(self.owner.1),
                mode: changes.mode.unwrap_or(0o600) & 0o777,
                modified: changes.modified,
            };
            Some(self.store.restore(&target.stored, text, attributes, saver.author())?)
        } else {
            self.store.save(Save {
                part: target.frame.map_or(Part::Whole, Part::Frame),
                bases: submission.bases.clone(),
                is_handed_over: is_rename && !writers.iter().any(|writer| Arc::ptr_eq(writer, saver)),
                allow_drop: is_rename && self.store.config.allow_drop,
                modified: changes.modified,
                ..Save::new(&target.stored, text, saver.author())
            })?
        };
        Ok(saved.map(|saved| {
            self.notices.stored(path, &saved);
            for process in writers.iter().chain([saver]) {
                process.note_save(target, saved.replaced.as_ref(), saved.version.text.index());
            }
            if !is_new {
                self.loans.wait_out();
            }
            saved.version
        }))
    }

    pub(super) fn report_refusal(&self, path: &Path, target: &Target, error: &Error, text: &mut dyn Source) {
        self.notices.refused(path, error, Some(self.store.keep_rejected(&target.stored, text)));
    }
}
