//! A rename onto a log is a save. A rename of a log to a backup name only copies it and hides its name.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::changes::Changes;
use super::errno::{Errno, Result};
use super::names::Destination;
use super::open::OpenMode;
use super::saving::Submission;
use super::tree::{Entry, Found, Target, View};
use super::{Caller, Fs};
use crate::agents::layout;
use crate::frames::{FileSource, Source};
use crate::sys::{self, Attributes};

const STAYS: &str = "the mount moves no logs, because the harness finds them by their path; \
                     use `sessionfs repair` or `sessionfs quarantine`";

impl Fs {
    pub(super) fn rename(&self, caller: Caller, from: (u64, &OsStr), to: (u64, &OsStr)) -> Result<()> {
        if self.read_only {
            return Err(Errno::READ_ONLY);
        }
        let (from_folder, from_folder_path) = self.nodes.get(from.0)?.place();
        let (to_folder, to_folder_path) = self.nodes.get(to.0)?.place();
        let (from_path, to_path) = (from_folder_path.join(from.1), to_folder_path.join(to.1));
        let source = self.visible_child(&from_folder, &from_folder_path, from.1)?;
        let destination = || self.destination(&to_folder, &to_folder_path, to.1);

        let arrived = match &source.entry {
            Entry::Plain { real, writable: true } if !layout::is_lock(from.1.as_ref()) => {
                self.rename_file(caller, real, &to_path, destination()?)?
            }
            Entry::Text { target, writable: true } if from.0 == to.0 => match destination()? {
                Destination::Plain(backup) => self.rename_away(caller, target, &from_path, backup)?,
                _ => return Err(self.forbid(&from_path, STAYS)),
            },
            Entry::Folder { real, view: View::Sessions } => {
                let new_real = self.new_folder_path(&to_folder, &to_folder_path, to.1)?;
                return self.rename_folder((&from_path, &to_path), (real, &new_real));
            }
            Entry::Text { writable: true, .. } | Entry::Frames { .. } | Entry::NewLog { .. } => {
                return Err(self.forbid(&from_path, STAYS));
            }
            Entry::Plain { writable: true, .. } | Entry::Link { .. } | Entry::Folder { .. } => {
                return Err(Errno::FORBIDDEN);
            }
            _ => return Err(Errno::READ_ONLY),
        };
        // The kernel moves the node to the new name, and open handles go on.
        if let Some(node) = self.nodes.at(&from_path, &source) {
            self.nodes.rename(&node, to_path, arrived);
        }
        Ok(())
    }

    fn rename_file(
        &self,
        caller: Caller,
        real: &Path,
        to_path: &Path,
        destination: Destination,
    ) -> Result<Found> {
        self.hidden.reveal(to_path);
        let (target, is_new) = match destination {
            Destination::Log(target) => (target, false),
            Destination::NewLog(target) => (target, true),
            Destination::Lock(lock) => {
                fs::remove_file(real)?;
                return Ok(Found::made_up(Entry::Plain { real: lock, writable: true }));
            }
            Destination::Plain(to) => {
                fs::rename(real, &to)?;
                self.processes.note_rename(real, &to);
                return Ok(Found {
                    inode: fs::symlink_metadata(&to)?.ino(),
                    entry: Entry::Plain { real: to, writable: true },
                });
            }
        };
        if self.processes.take_stale(real, caller) {
            return Err(Errno::STALE);
        }
        let file = sys::open_regular(real)?;
        let metadata = file.metadata()?;
        let provenance = self.processes.provenance(real).unwrap_or_default();
        let (saver, writers) = (self.processes.of(caller), provenance.writers().cloned().collect::<Vec<_>>());
        let submission = Submission {
            path: to_path,
            target: &target,
            is_new,
            is_rename: true,
            bases: provenance.bases(&target, &saver),
            changes: Changes {
                mode: Some(metadata.mode()),
                uid: Some(metadata.uid()),
                gid: Some(metadata.gid()),
                modified: metadata.modified().ok().filter(|_| provenance.time_was_set || is_new),
            },
            saver: &saver,
            writers: &writers,
        };
        let mut text = FileSource::new(&file, metadata.len());
        self.submit(&submission, &mut text).inspect_err(|error| {
            self.report_refusal(to_path, &target, error, &mut text);
            if Errno::from(error) == Errno::STALE {
                self.processes.note_stale(real, caller);
            }
        })?;
        // The save has happened, so nothing from here on may fail the rename.
        drop(fs::remove_file(real));
        self.processes.forget_file(real);
        let inode = fs::symlink_metadata(&target.stored).map_or(0, |stored| stored.ino());
        Ok(Found { entry: Entry::Text { target, writable: true }, inode })
    }

    fn rename_away(&self, caller: Caller, target: &Target, path: &Path, backup: PathBuf) -> Result<Found> {
        let version = self.open_log(&target.stored, path)?;
        let (range, like) = (target.range_in(&version)?, Attributes::of(&version.metadata));
        drop(fs::remove_file(&backup));
        let mut file: File =
            self.open_plain(&backup, OpenMode { write: true, ..OpenMode::default() }, Some(0o600))?;
        let mut fill = || -> Result<()> {
            version.text.reader().feed(range.clone(), &mut |bytes| Ok(file.write_all(bytes)?))?;
            drop(like.give_owner(&file));
            Ok(Attributes { modified: version.metadata.modified().ok(), ..like }.give_rest(&file)?)
        };
        fill().inspect_err(|_| drop(fs::remove_file(&backup)))?;
        self.processes.note_renamed_away(&backup, self.processes.of(caller), version.text.index().clone());
        self.hide_log(path, target);
        Ok(Found { inode: file.metadata()?.ino(), entry: Entry::Plain { real: backup, writable: true } })
    }

    fn rename_folder(&self, paths: (&Path, &Path), reals: (&Path, &Path)) -> Result<()> {
        let is_being_restored = self.handles.unborn.lock().keys().any(|path| path.starts_with(paths.0));
        if is_being_restored || !layout::find_logs(reals.0)?.is_empty() {
            return Err(self.forbid(paths.0, STAYS));
        }
        let moved = |(path, _): (PathBuf, _)| Some(reals.1.join(path.file_name()?));
        if sys::entries(reals.0).filter_map(moved).any(|path| layout::blocks_root(&path)) {
            return Err(self.forbid(
                paths.1,
                "a .jsonl file in a project folder would stop the harness from listing the root",
            ));
        }
        fs::rename(reals.0, reals.1)?;
        self.nodes.move_below(paths, reals);
        Ok(())
    }
}
