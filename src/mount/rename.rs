//! A rename onto a log is a save. A rename of a log to a backup name only copies it and hides its name.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::advice;
use super::changes::Changes;
use super::errno::{Errno, Result};
use super::files::{Files, OpenMode, PlainFile, Services};
use super::processes::{Caller, describe_bases};
use super::saving::Submission;
use super::tree::{Destination, IncomingFile, Tree};
use super::view::{Backing, Folder, Found, Target, TreeEntry};
use crate::frames::{FileSource, Source};
use crate::sys::{self, Attributes};

/// One `rename` request.
pub struct Rename<'a> {
    pub services: &'a Services,
    pub tree: &'a Tree,
    pub files: &'a Files,
    pub caller: Caller,
}

impl Rename<'_> {
    pub fn run(&self, from: (u64, &OsStr), to: (u64, &OsStr)) -> Result<()> {
        let (Services { context, nodes, saver, .. }, tree) = (self.services, self.tree);
        if context.read_only {
            return Err(Errno::READ_ONLY);
        }
        let (from_folder, to_folder) = (nodes.folder(from.0)?, nodes.folder(to.0)?);
        let (from_path, to_path) = (from_folder.path.join(from.1), to_folder.path.join(to.1));
        let stays = |log: &Path| {
            let real = if let Backing::Real(real) = to_folder.folder.backing() {
                Some(real.join(to.1))
            } else {
                None
            };
            tree.deny(&from_path, advice::not_moved(log, log, real.as_deref()))
        };
        if self.files.new_files().iter().any(|path| path.starts_with(&from_path)) {
            return Err(tree.deny(&from_path, advice::still_being_written()));
        }
        let source = tree.visible_child(&from_folder, from.1)?;
        let node = nodes.at(&from_path, &source);
        match &source.entry {
            TreeEntry::Plain { real, writable: true } if !tree.is_lock(real) => {
                let arrived = self.file(real, &to_path, tree.arrival(&to_folder, to.1)?)?;
                // The kernel moves the node to the new name, and open handles go on.
                node.inspect(|node| nodes.rename(node, to_path, arrived));
            }
            TreeEntry::Text { target, writable: true } if from.0 == to.0 => {
                let IncomingFile::Plain(backup) = tree.arrival(&to_folder, to.1)? else {
                    return Err(stays(&target.stored));
                };
                self.back_up(target, &from_path, backup)?;
                tree.hidden.hide(from_path, Some(advice::not_deleted(target)));
                // The node goes on standing for the log: whoever looked the log up may be about to open it.
                node.inspect(|node| nodes.retire(node));
                saver.leases.wait_until_expired();
            }
            TreeEntry::Text { target, writable: true } => return Err(stays(&target.stored)),
            TreeEntry::Folder(folder) => {
                self.folder(&**folder, &from_path, &to_path, || tree.new_folder(&to_folder, to.1))?
            }
            TreeEntry::Plain { writable: true, .. }
            | TreeEntry::Checked(_)
            | TreeEntry::Link { real: Some(_), .. } => {
                return Err(Errno::FORBIDDEN);
            }
            _ => return Err(Errno::READ_ONLY),
        }
        Ok(())
    }

    pub fn file(&self, real: &Path, to_path: &Path, arrival: IncomingFile) -> Result<Found> {
        self.tree.hidden.reveal(to_path);
        let (entry, stored) = match arrival {
            IncomingFile::Lock(lock) => {
                fs::remove_file(real)?;
                return Ok(TreeEntry::Plain { real: lock, writable: true }.into());
            }
            IncomingFile::Plain(to) => {
                fs::rename(real, &to)?;
                self.services.processes.note_rename(real, &to);
                (TreeEntry::Plain { real: to.clone(), writable: true }, to)
            }
            IncomingFile::Judged(destination) => {
                self.save(real, to_path, &destination)?;
                // The save has happened, so nothing from here on may fail the rename.
                drop(fs::remove_file(real));
                self.services.processes.forget_file(real);
                (destination.entry(), destination.stored().to_owned())
            }
        };
        Ok(Found { entry, inode: fs::symlink_metadata(stored).map_or(0, |stored| stored.ino()) })
    }

    fn save(&self, real: &Path, path: &Path, destination: &Destination) -> Result<()> {
        let (Services { processes, saver: store, context, .. }, caller) = (self.services, self.caller);
        if processes.take_stale(real, caller) {
            return Err(Errno::STALE);
        }
        // So that whoever waits for this save also waits for the report of its refusal.
        let _saving = context.activity.begin_save();
        let file = sys::open_regular(real)?;
        let metadata = file.metadata()?;
        let provenance = processes.provenance(real).unwrap_or_default();
        let (saver, writers) = (processes.of(caller), provenance.writers().cloned().collect::<Vec<_>>());
        let target = if let Destination::Log(target) = destination { Some(target) } else { None };
        let submission = Submission {
            path,
            destination,
            is_rename: true,
            bases: target.map(|target| provenance.bases(target, &saver)).unwrap_or_default(),
            changes: Changes {
                mode: Some(metadata.mode()),
                uid: Some(metadata.uid()),
                gid: Some(metadata.gid()),
                modified: metadata.modified().ok().filter(|_| provenance.time_was_set || target.is_none()),
            },
            caller,
            saver: &saver,
            writers: &writers,
        };
        log::debug!(
            "process {} saves {} bytes by a rename onto {}, based on {}",
            saver.id(),
            metadata.len(),
            destination.entry(),
            describe_bases(&submission.bases)
        );
        let mut text = FileSource::new(&file, metadata.len());
        let Err(error) = store.submit(&submission, &mut text) else { return Ok(()) };
        store.report_refusal(path, destination, &error, &mut text, &submission.bases, false);
        if Errno::from(&error) == Errno::STALE {
            processes.note_stale(real, caller);
        }
        Err(error.into())
    }

    fn back_up(&self, target: &Target, path: &Path, backup: PathBuf) -> Result<()> {
        let Services { context, processes, .. } = self.services;
        let version = context.open_log(&target.stored, path)?;
        let (range, like) = (target.range_in(&version)?, Attributes::of(&version.metadata));
        drop(fs::remove_file(&backup));
        let file = PlainFile::open(self.services, &backup, OpenMode::WRITE, Some(0o600))?.file;
        let fill = || -> Result<()> {
            version.text.reader().feed(range.clone(), &mut |bytes| Ok((&*file).write_all(bytes)?))?;
            drop(like.give_owner(&file));
            Ok(Attributes { modified: version.metadata.modified().ok(), ..like }.give_rest(&file)?)
        };
        fill().inspect_err(|_| drop(fs::remove_file(&backup)))?;
        processes.note_renamed_away(&backup, processes.of(self.caller), version.text.index().clone());
        Ok(())
    }

    fn folder(
        &self,
        folder: &dyn Folder,
        from: &Path,
        to: &Path,
        new_real: impl FnOnce() -> Result<PathBuf>,
    ) -> Result<()> {
        let real = match folder.backing() {
            Backing::Real(real) => real,
            Backing::Scratch(_) => return Err(Errno::FORBIDDEN),
            Backing::None | Backing::ReadOnly(_) => return Err(Errno::READ_ONLY),
        };
        if from.iter().next() != to.iter().next() {
            return Err(Errno::FORBIDDEN);
        }
        let new_real = new_real()?;
        self.tree.allowed(from, folder.may_move(&new_real))?;
        fs::rename(real, new_real)?;
        self.services.nodes.move_below(from, to, |path| self.tree.find(path));
        Ok(())
    }
}
