//! Prepares the next version of a file. It is written to a temporary file in the same folder, under a name that
//! agents ignore, so that one `rename` can put it in place.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::locks::{FolderLock, remove_unused_folder};
use super::pending::{Leftover, Pending};
use crate::error::{Context, Result};
use crate::frames::Source;
use crate::store::history::ExactPath;
use crate::store::syncs::Syncs;
use crate::store::{OVERLAP_FROM, StateFolder, files, side_by_side};
use crate::sys::fs::{self, File};
use crate::sys::{self, Attributes};

pub struct Candidate {
    file: Arc<File>,
    path: PathBuf,
    attributes: Attributes,
    sha256: Option<String>,
    /// This record removes the temporary file unless it was put in place.
    pending: Pending,
    made_folders: MadeFolders,
}

/// The folders that were made for a change, outermost first. Dropping this value removes those that are empty.
pub(super) struct MadeFolders(pub Vec<PathBuf>);

impl MadeFolders {
    pub fn above(path: &Path) -> Result<Self> {
        let folder = files::parent(path);
        files::make_owned_folders(folder).map(Self).doing("make the folder", folder)
    }

    /// Lists the folders in `pending`, so that they are also removed if the process is killed.
    pub fn record_in(&self, pending: &mut Pending) -> Result<()> {
        self.0.iter().try_for_each(|folder| pending.add(Leftover::Folder(ExactPath(folder.clone()))))
    }

    pub fn keep(mut self) {
        self.0.clear();
    }
}

impl Drop for MadeFolders {
    fn drop(&mut self) {
        self.0.iter().rev().for_each(|folder| drop(remove_unused_folder(folder)));
    }
}

impl Candidate {
    /// Creates an empty file that a commit can put at `target`.
    pub fn new(state: &StateFolder, target: &Path, attributes: Attributes) -> Result<Self> {
        let made_folders = MadeFolders::above(target)?;
        let (folder, path) = (files::parent(target), files::temporary_beside(target));
        let mut pending = Pending::begin(state)?;
        made_folders.record_in(&mut pending)?;
        pending.add(Leftover::temporary(&path))?;

        let _no_cleanup = FolderLock::take(folder)?;
        remove_dead_candidates(folder);
        let create = || {
            let file = sys::create_private(&path)?;
            // On a filesystem without locks this fails. That is safe, because the cleanup only removes files that
            // it can lock.
            drop(file.try_lock());
            Ok(file)
        };
        let file = io::Result::doing(create(), "write in its folder", target)?;
        if let Ok(replaced) = sys::open_regular(target) {
            sys::copy_access_list(&replaced, &file).doing("keep its access list", target)?;
        }
        attributes.give_owner(&file).doing("keep its owner", target)?;
        Ok(Self { file: Arc::new(file), path, attributes, sha256: None, pending, made_folders })
    }

    pub fn file(&self) -> &Arc<File> {
        &self.file
    }

    pub fn fill(&self, source: &mut dyn Source) -> Result<()> {
        files::copy_source(source, &self.file).doing("write the new version", &self.path)
    }

    /// Syncs the file, and returns the SHA-256 of its bytes as they read back. Nothing may be written afterwards.
    pub fn seal(&mut self) -> Result<String> {
        self.seal_by_next(&Syncs::default())
    }

    /// Works like [`Self::seal`], but the file is only durable [by the next](Syncs::by_next) of `syncs`.
    pub(super) fn seal_by_next(&mut self, syncs: &Syncs) -> Result<String> {
        if let Some(sum) = &self.sha256 {
            return Ok(sum.clone());
        }
        let seal = || {
            self.attributes.give_rest(&self.file)?;
            let len = self.file.metadata()?.len();
            let (sum, sync) =
                (|| files::sha256(&self.file, len), || syncs.by_next(&self.file, sys::sync_all));
            let (sum, synced) = if len < OVERLAP_FROM { (sum(), sync()) } else { side_by_side(sum, sync) };
            synced.and(sum)
        };
        Ok(self.sha256.insert(seal().doing("write the new version", &self.path)?).clone())
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn made_folders(&self) -> &[PathBuf] {
        &self.made_folders.0
    }

    /// Closes the file, which stays in its folder until the returned record is dropped. The caller must hold that
    /// folder's lock.
    pub(super) fn close(self) -> Pending {
        self.made_folders.keep();
        self.pending
    }

    pub(super) fn put_at(self, target: &Path) -> Result<()> {
        fs::rename(&self.path, target).doing("replace it", target)?;
        drop(self.file.unlock());
        self.pending.done();
        self.made_folders.keep();
        Ok(())
    }
}

/// Removes the temporary files in `folder` that no process has locked. This catches leftovers that no record in our
/// own state folder names.
fn remove_dead_candidates(folder: &Path) {
    for (path, kind) in sys::entries(folder) {
        // The lock is a shared one, because NFS gives an exclusive lock only on a file that is open for writing.
        if kind.is_file()
            && path.file_name().is_some_and(files::is_temporary_name)
            && File::open(&path).is_ok_and(|file| file.try_lock_shared().is_ok())
        {
            drop(fs::remove_file(&path));
        }
    }
}
