//! A working folder: plain copies of logs for any tool to edit, with a record of the version that each was made from.
//!
//! A file and its line in the record must change together. A new file under an old version would be stale for no
//! reason. An old file under a new version is worse: it looks like an edit, and saving it would take back whatever
//! happened in between. No system changes two files in one step, so the record first says what is about to happen, in
//! terms that the next command can check:
//!
//! - A new text waits under a temporary name. It is in place exactly when that name is gone.
//! - A `save` notes its run and its texts. A text was stored exactly when its log has a receipt of that run.
//!
//! Invariants:
//! - A file is replaced or removed only while it has the text that the caller has seen in it.
//! - The folder is in the [registry] before it holds any text.
//! - One process at a time changes the folder. A dry store only reads it, and takes no lock.
//! - The texts are not synced, since they are copies. One that a power cut has emptied is refused like any other.

mod record;
mod registry;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

#[cfg(any(test, fuzzing))]
pub use record::fuzz_record;
pub use record::{CheckoutSource, WorkingFile};

use super::history::{Author, ExactPath};
use super::save::{RecordedVersion, TextDigest};
use super::{Store, files};
use crate::agents::{Version, layout};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::frames::FileSource;
use crate::own_folders::{self, WORKING_FILES, WORKING_RECORDS};
use crate::sys::fs::{self, File};
use crate::sys::{self, Stamp};
use record::{Record, StagedFile, UnfinishedSave};

/// These are in the folder [`WORKING_RECORDS`].
const RECORD: &str = "record";
const STAGED: &str = "staged";

pub struct WorkingFolder {
    /// This path is canonical.
    pub path: PathBuf,
    pub sources: Vec<CheckoutSource>,
    files: BTreeMap<PathBuf, WorkingFile>,
    /// The run of a `save` that was interrupted, with the order of its last receipt, if no other run has followed it.
    interrupted_run: Option<(String, i64)>,
    _lock: Option<File>,
}

/// The text of a log, ready for [`WorkingFolder::put_in_place`].
pub struct NewText {
    staged: StagedFile,
    /// The text that the file must still have. This is `None` if there must be no file.
    replaces: Option<TextDigest>,
}

impl WorkingFile {
    pub fn new(name: &Path, log: &Path, base: RecordedVersion) -> Self {
        let (name, log) = (ExactPath(name.to_owned()), ExactPath(log.to_owned()));
        Self { name, log, unedited: base.text.clone(), base, awaits_rewrite: false }
    }

    /// Returns where its log is stored now. An agent may have compressed or decompressed the log since.
    pub fn stored_log(&self) -> PathBuf {
        let log = &self.log.0;
        if files::exists(log) && layout::read_instead(log).is_none() {
            return log.clone();
        }
        layout::stored_paths(&layout::shown_path(log)).find(|stored| stored.is_file()).unwrap_or(log.clone())
    }

    /// Notes that `text` was saved from this file, and that the log may now differ from it.
    pub fn note_saved(&mut self, text: TextDigest) {
        (self.base.text, self.unedited, self.awaits_rewrite) = (text.clone(), text, true);
    }
}

impl WorkingFolder {
    /// Opens the working folder at `path`, or makes one if there is nothing or an empty folder.
    pub fn create(store: &Store, path: &Path) -> Result<Self> {
        if !own_folders::is_working_folder(path) {
            if sys::entries(path).next().is_some() || path.is_file() {
                let message = "this is neither empty nor a working folder";
                return Err(Error::new(ErrorKind::Io(None), path, ErrorCode::InTheWay, message)
                    .with_hint("name a new folder"));
            }
            let make = || {
                sys::create_private_folders(path)?;
                sys::make_folder_private(path)?;
                sys::create_private_folders(&path.join(WORKING_RECORDS))
            };
            make().doing("make a private folder", path)?;
        }
        Self::open(store, path)
    }

    /// Opens a working folder, and works out what became of a command that was interrupted in it.
    pub fn open(store: &Store, path: &Path) -> Result<Self> {
        let (records, is_dry) = (path.join(WORKING_RECORDS), store.config.is_dry);
        let _lock = (!is_dry).then(|| files::lock_folder(&records)).transpose().doing("lock it", path)?;
        let Record { sources, files, staged, saving, .. } = read_record(&records.join(RECORD))?;
        let mut folder = Self {
            path: path.to_owned(),
            sources,
            files: files.into_iter().map(|file| (file.name.0.clone(), file)).collect(),
            interrupted_run: None,
            _lock,
        };
        let was_interrupted = !staged.is_empty() || saving.is_some();
        for StagedFile { temporary, file } in staged {
            if !files::exists(&folder.staged_folder().join(temporary)) {
                folder.set(file);
            }
        }
        if let Some(saving) = saving {
            folder.settle(store, saving)?;
        }
        if !is_dry {
            registry::add(&store.state, path)?;
            if was_interrupted {
                folder.write_record()?;
            }
            folder.clear_staged()?;
        }
        Ok(folder)
    }

    /// Returns what was checked out into the working folder at `path`.
    pub fn sources_of(path: &Path) -> Result<Vec<CheckoutSource>> {
        read_record(&path.join(WORKING_RECORDS).join(RECORD)).map(|record| record.sources)
    }

    /// Takes note of the texts that an interrupted save had stored.
    fn settle(&mut self, store: &Store, saving: UnfinishedSave) -> Result<()> {
        store.recover();
        let mut entries = store.history.all_entries(None)?;
        let newest = entries.last().filter(|entry| entry.stands() && entry.receipt.run == saving.run);
        self.interrupted_run = newest.map(|entry| (saving.run.clone(), entry.order));
        entries.retain(|entry| {
            entry.stands() && entry.receipt.run == saving.run && Some(entry.order) > saving.after_order
        });
        let receipts: BTreeMap<_, _> =
            entries.iter().map(|entry| (layout::shown_path(&entry.receipt.path.0), &entry.receipt)).collect();
        for (name, text) in saving.texts {
            let Some(file) = self.files.get_mut(&name.0) else { continue };
            // A dry store has not cleared away the receipt of a change that never happened.
            if let Some(receipt) = receipts.get(&layout::shown_path(&file.log.0))
                && files::sha256_at(&receipt.path.0).ok() != receipt.sha256_before
            {
                file.note_saved(text);
            }
        }
        Ok(())
    }

    /// Returns the recorded files, in the order of their names.
    pub fn files(&self) -> impl Iterator<Item = &WorkingFile> {
        self.files.values()
    }

    pub fn file(&self, name: &Path) -> Option<&WorkingFile> {
        self.files.get(name)
    }

    pub fn path_of(&self, name: &Path) -> PathBuf {
        self.path.join(WORKING_FILES).join(name)
    }

    /// Describes the text that a file has now. Returns `None` if there is no such file.
    pub fn digest(&self, name: &Path) -> Result<Option<TextDigest>> {
        let path = self.path_of(name);
        let file = match sys::open_regular(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file.doing("read it", &path)?,
        };
        let mut text = FileSource::whole(&file).doing("read it", &path)?;
        TextDigest::of(&mut text).map(Some).doing("read it", &path)
    }

    /// Changes what is recorded of a file, from the next [`Self::write_record`] on.
    pub fn set(&mut self, file: WorkingFile) {
        self.files.insert(file.name.0.clone(), file);
    }

    /// Removes a file, which must still have the text `seen`, and forgets it.
    pub fn remove(&mut self, name: &Path, seen: Option<&TextDigest>) -> Result<()> {
        let path = self.path_of(name);
        self.ensure_still(name, seen)?;
        files::remove(&path).doing("remove it", &path)?;
        files::remove_empty_folders(files::parent(&path), &self.path.join(WORKING_FILES));
        self.files.remove(name);
        Ok(())
    }

    /// Writes the text of `log` under a temporary name, to take the place of a file that has the text `replaces`.
    pub fn stage(&self, name: &Path, log: &Version, replaces: Option<TextDigest>) -> Result<NewText> {
        let temporary = files::unique_name();
        let path = self.staged_folder().join(&temporary);
        let write = || files::copy_source(&mut log.text.reader(), &sys::create_private(&path)?);
        write().inspect_err(|_| drop(fs::remove_file(&path))).doing("write it", &self.path_of(name))?;
        let file = WorkingFile::new(name, &log.path, RecordedVersion::of(log)?);
        Ok(NewText { staged: StagedFile { temporary, file }, replaces })
    }

    /// Puts the texts in place, and writes the record. Returns an error for each file that stays as it was, by name.
    pub fn put_in_place(&mut self, texts: Vec<NewText>) -> Result<BTreeMap<PathBuf, Error>> {
        let mut failures = BTreeMap::new();
        if texts.is_empty() {
            return self.write_record().map(|()| failures);
        }
        let staged_folder = self.staged_folder();
        let sync_names = || sys::sync_all(&File::open(&staged_folder)?);
        sync_names().doing("sync it", &staged_folder)?;
        self.write(texts.iter().map(|text| text.staged.clone()).collect(), None)?;
        for NewText { staged: StagedFile { temporary, file }, replaces } in texts {
            let path = self.path_of(&file.name.0);
            let rename = || {
                sys::create_private_folders(files::parent(&path))?;
                fs::rename(staged_folder.join(temporary), &path)
            };
            match self
                .ensure_still(&file.name.0, replaces.as_ref())
                .and_then(|()| rename().doing("write it", &path))
            {
                Ok(()) => self.set(file),
                Err(error) => _ = failures.insert(file.name.0, error),
            }
        }
        sync_names().doing("sync it", &staged_folder)?;
        self.write_record()?;
        self.clear_staged().map(|()| failures)
    }

    /// Fails unless a file has the text `seen`, or is missing if that is `None`.
    fn ensure_still(&self, name: &Path, seen: Option<&TextDigest>) -> Result<()> {
        let path = self.path_of(name);
        let stamp = || fs::symlink_metadata(&path).ok().as_ref().map(Stamp::of);
        let is_as_seen = match stamp() {
            None => true,
            before => self.digest(name)?.as_ref() == seen && stamp() == before,
        };
        if is_as_seen {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Busy,
            &path,
            ErrorCode::Busy,
            "it was edited meanwhile, so it is left as it is",
        ))
    }

    /// Records that these texts are about to be saved, and returns the author who must save them. A save that follows
    /// an interrupted one continues its run, so that one `undo` takes back both.
    pub fn begin_save(&self, texts: Vec<(ExactPath, TextDigest)>) -> Result<Author> {
        let author = Author::this_process();
        let (run, after_order) = self.interrupted_run.clone().unzip();
        let author = run.into_iter().fold(author, Author::continuing);
        self.write(Vec::new(), Some(UnfinishedSave { run: author.run_id(), after_order, texts }))?;
        Ok(author)
    }

    /// Records that a signal has stopped the save of `author`, so that the next save continues its run.
    pub fn note_interrupted(&self, author: &Author) -> Result<()> {
        self.write(
            Vec::new(),
            Some(UnfinishedSave { run: author.run_id(), after_order: None, texts: Vec::new() }),
        )
    }

    pub fn write_record(&self) -> Result<()> {
        self.write(Vec::new(), None)
    }

    fn write(&self, staged: Vec<StagedFile>, saving: Option<UnfinishedSave>) -> Result<()> {
        let mut record = Record::default();
        record.sources = self.sources.clone();
        (record.files, record.staged, record.saving) = (self.files().cloned().collect(), staged, saving);
        let path = self.path.join(WORKING_RECORDS).join(RECORD);
        let write = || {
            files::write_durably(&path, &serde_json::to_vec(&record)?)?;
            files::sync_parent(&path)
        };
        write().doing("write it", &path)
    }

    fn staged_folder(&self) -> PathBuf {
        self.path.join(WORKING_RECORDS).join(STAGED)
    }

    /// The record must list no staged file, because removing one would make it count as being in place.
    fn clear_staged(&self) -> Result<()> {
        let folder = self.staged_folder();
        let clear = || {
            sys::create_private_folders(&folder)?;
            sys::entries(&folder).try_for_each(|(path, _)| files::remove(&path))
        };
        clear().doing("clear it", &folder)
    }
}

/// A folder has no record until its first checkout has staged its files.
fn read_record(path: &Path) -> Result<Record> {
    let bytes = match sys::read_regular(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Record::default()),
        bytes => bytes.doing("read it", path)?,
    };
    Record::parse(&bytes).map_err(|cause| {
        let message = format!("the record of this working folder cannot be read: {cause}");
        Error::new(ErrorKind::Io(None), path, ErrorCode::State, message)
            .with_hint("check out into a new folder, and make the edits again there")
    })
}
