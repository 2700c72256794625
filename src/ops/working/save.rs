//! Judges and stores the files of a working folder that were edited, as one run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{log_is_gone, start_over};
use crate::agents::{Rule, Version, layout};
use crate::command_line::{CommandLine, Suggestion};
use crate::error::{Context, Error, ErrorKind, Hint, Result};
use crate::error_code::ErrorCode;
use crate::frames::FileSource;
use crate::ops::parallel;
use crate::own_folders::WORKING_FILES;
use crate::store::Store;
use crate::store::history::Author;
use crate::store::save::{RecordedVersion, Save, Saved, TextDigest};
use crate::store::working::{WorkingFile, WorkingFolder};
use crate::sys;

/// A file or a stored log above this size is saved while no other is, so that memory stays bounded.
const LARGEST_SAVED_TOGETHER: u64 = 4 << 20;

pub struct SaveRequest<'a> {
    /// Nothing is changed if this store is dry.
    pub store: &'a Store,
    /// Only the files at or below this path count. It is the working folder, or lies in it.
    pub within: &'a Path,
    pub repair: bool,
}

/// A file that differs from what was checked out.
pub struct EditedFile {
    pub path: PathBuf,
    /// Where its log is stored now.
    pub log: PathBuf,
    pub recorded: WorkingFile,
    text: TextDigest,
}

impl EditedFile {
    pub fn is_empty(&self) -> bool {
        self.text.bytes == 0
    }
}

/// What became of one file, or would in a dry run.
pub struct FileOutcome {
    pub path: PathBuf,
    /// This is `None` for a file that was not checked out.
    pub log: Option<PathBuf>,
    /// This holds `None` if the file differs from its log only in what a save tidies away.
    pub stored: Result<Option<StoredFile>>,
    pub warnings: Vec<String>,
}

/// What a save has stored. Unlike [`Saved`], it keeps no file open.
pub struct StoredFile {
    /// This starts with a verb, as in "saved: 1 row changed…".
    pub summary: String,
    pub rows_changed: u64,
    pub frames_changed: u64,
    pub errors_left: u64,
    pub is_repaired: bool,
    pub notes: Vec<String>,
}

impl FileOutcome {
    fn left(path: PathBuf, log: Option<PathBuf>, error: Error) -> Self {
        Self { path, log, stored: Err(error), warnings: Vec::new() }
    }
}

impl SaveRequest<'_> {
    /// Returns an outcome for each file that was edited or cannot be saved, in the order of their paths.
    pub fn run(&self, folder: &mut WorkingFolder) -> Result<Vec<FileOutcome>> {
        let (edited, mut outcomes) = self.edited_files(folder);
        let is_dry = self.store.config.is_dry;
        let texts = edited.iter().map(|file| (file.recorded.name.clone(), file.text.clone())).collect();
        let author =
            if is_dry || edited.is_empty() { Author::this_process() } else { folder.begin_save(texts)? };

        let results = self.for_each(&edited, |file| self.store_file(folder, file, &author));
        for (file, result) in results {
            let (path, log) = (file.path.clone(), Some(file.log.clone()));
            outcomes.push(match result {
                Ok((stored, warnings, now)) => {
                    let mut recorded = WorkingFile::new(&file.recorded.name.0, &file.log, now);
                    if recorded.unedited != file.text {
                        recorded.note_saved(file.text.clone());
                    }
                    folder.set(recorded);
                    FileOutcome { path, log, stored: Ok(stored), warnings }
                }
                Err(error) => FileOutcome::left(path, log, error),
            });
        }
        outcomes.sort_by(|one, other| one.path.cmp(&other.path));
        if !is_dry {
            self.rewrite_saved_files(folder, &mut outcomes);
            if self.store.config.shutdown.progress().is_cut_short {
                // If this fails, the rest only becomes a run of its own.
                drop(folder.note_interrupted(&author));
            }
        }
        Ok(outcomes)
    }

    /// Returns the files with unsaved changes, and an outcome for each file that cannot be read or was not checked
    /// out. A deleted file is neither.
    pub fn edited_files(&self, folder: &WorkingFolder) -> (Vec<EditedFile>, Vec<FileOutcome>) {
        let is_wanted = |file: &&WorkingFile| sys::is_within(&folder.path_of(&file.name.0), self.within);
        let recorded: Vec<_> = folder.files().filter(is_wanted).collect();
        let texts = parallel::map(self.store, &recorded, |file| folder.digest(&file.name.0));
        let (mut edited, mut left) = (Vec::new(), self.unknown_logs(folder));
        for (recorded, text) in recorded.into_iter().zip(texts) {
            let path = folder.path_of(&recorded.name.0);
            match text.map(|text| text.filter(|text| *text != recorded.unedited)) {
                Ok(None) => {}
                Ok(Some(text)) => edited.push(EditedFile {
                    path,
                    log: recorded.stored_log(),
                    recorded: recorded.clone(),
                    text,
                }),
                Err(error) => left.push(FileOutcome::left(path, Some(recorded.log.0.clone()), error)),
            }
        }
        (edited, left)
    }

    /// Names the logs that someone has added to the folder or moved in it, since that person expects them to be
    /// saved. Backups and editors' files have other names, and are passed over.
    fn unknown_logs(&self, folder: &WorkingFolder) -> Vec<FileOutcome> {
        let top = folder.path.join(WORKING_FILES);
        let is_unknown = |path: &PathBuf| {
            layout::agent_named(path).is_some()
                && sys::is_within(path, self.within)
                && path.strip_prefix(&top).is_ok_and(|name| folder.file(name).is_none())
        };
        let left = |path: PathBuf| {
            let message = "this file was not checked out, so it belongs to no log";
            let error = Error::new(ErrorKind::Invalid, &path, ErrorCode::NoLog, message)
                .with_hint("put it back where it was, or delete it; `sessionfs import` adds a new session");
            FileOutcome::left(path, None, error)
        };
        layout::find_logs(&top).unwrap_or_default().into_iter().filter(is_unknown).map(left).collect()
    }

    /// Calls `save` for each file. Small ones go side by side, and share their syncs. The logs of one folder take
    /// turns, because a commit locks the folder.
    fn for_each<'f, R: Send + Sync>(
        &self,
        files: &'f [EditedFile],
        save: impl Fn(&EditedFile) -> R + Sync,
    ) -> Vec<(&'f EditedFile, R)> {
        let is_small = |file: &&EditedFile| {
            let stored = sys::fs::metadata(&file.log).map_or(0, |log| log.len());
            file.text.bytes.max(stored) <= LARGEST_SAVED_TOGETHER
        };
        let (small, large): (Vec<_>, Vec<_>) = files.iter().partition(is_small);
        let mut by_folder = BTreeMap::<_, Vec<_>>::new();
        small.into_iter().for_each(|file| by_folder.entry(file.log.parent()).or_default().push(file));
        let save_all =
            |files: &Vec<&'f EditedFile>| Vec::from_iter(files.iter().map(|&file| (file, save(file))));
        let saved = self.store.save_together(&Vec::from_iter(by_folder.into_values()), save_all);
        saved.into_iter().flatten().chain(save_all(&large)).collect()
    }

    /// Saves one file. Returns what was stored, the warnings, and the version that the log then has.
    fn store_file(
        &self,
        folder: &WorkingFolder,
        file: &EditedFile,
        author: &Author,
    ) -> Result<(Option<StoredFile>, Vec<String>, RecordedVersion)> {
        self.store.config.shutdown.check(&file.path)?;
        let old = self.open_log(folder, file)?;
        let saved = self.submit(folder, file, &old, author)?;
        let new = saved.as_ref().map_or(&old, |saved| &saved.version);
        // The save stands whatever happens now. A version that cannot be read only makes the next edit stale.
        let now = RecordedVersion::of(new).unwrap_or_else(|_| file.recorded.base.clone());
        [&old, new].iter().for_each(|version| version.text.evict());
        let warnings = saved.iter().flat_map(|saved| &saved.warnings).map(ToString::to_string).collect();
        let stored = saved.map(|saved| StoredFile {
            summary: format!("{}: {saved}", saved.verb()),
            rows_changed: saved.rows_changed,
            frames_changed: saved.frames_changed,
            errors_left: saved.errors_left,
            is_repaired: saved.is_repaired(),
            notes: saved.notes,
        });
        Ok((stored, warnings, now))
    }

    pub fn open_log(&self, folder: &WorkingFolder, file: &EditedFile) -> Result<Version> {
        let log = self.store.open(&file.log);
        log.map_err(|error| if error.is_not_found() { log_is_gone(&file.log, &folder.path) } else { error })
    }

    /// Hands one file to the store, as a text for `log`. The way out of a refusal suits a working folder.
    pub fn submit(
        &self,
        folder: &WorkingFolder,
        file: &EditedFile,
        log: &Version,
        author: &Author,
    ) -> Result<Option<Saved>> {
        let opened = sys::open_regular(&file.path).doing("read it", &file.path)?;
        let mut text = FileSource::whole(&opened).doing("read it", &file.path)?;
        let (allow_drop, is_dry) = (self.store.config.allow_drop, self.store.config.is_dry);
        if file.is_empty() && !allow_drop {
            let message = "the file is empty, as it is after a command has written to the file that it reads";
            return Err(Error::invalid(&file.log, 1, Rule::EventsDropped, message)
                .with_hint(start_over(&folder.path)));
        }
        let save =
            Save { allow_drop, is_dry, repair: self.repair, ..Save::new(&file.log, &mut text, author) };
        let save = file.recorded.base.rebase(log, save).map_err(|error| match error.kind {
            ErrorKind::Stale => error.with_hint(start_over(&folder.path)),
            _ => error,
        })?;
        self.store.save(save).map_err(|error| match error.hint.as_deref().cloned() {
            // The log has changed in the last moment, perhaps only by growing.
            _ if error.kind == ErrorKind::Stale => error.with_hint("save again"),
            Some(Hint::Resubmit(edit)) => error.with_hint(self.as_save(edit, &file.path)),
            Some(Hint::Command(edit)) if edit.command.argv().get(1).is_some_and(|name| name == "edit") => {
                error.with_hint(self.as_save(edit, &file.path))
            }
            _ => error,
        })
    }

    /// Turns a suggested `sessionfs edit FLAGS LOG` into the `save` of `file` with those flags, and with the ones that
    /// this save was given.
    fn as_save(&self, edit: Suggestion, file: &Path) -> Hint {
        let argv = edit.command.argv();
        let mut flags = argv.get(2..argv.len().saturating_sub(1)).unwrap_or_default().to_vec();
        for (flag, is_given) in [("--repair", self.repair), ("--allow-drop", self.store.config.allow_drop)] {
            if is_given && flags.iter().all(|known| known != flag) {
                flags.push(flag.to_owned());
            }
        }
        Hint::command(edit.purpose, CommandLine::sessionfs("save").args(flags).path(file))
    }

    /// Gives each saved file the text that was stored, and writes the record. The logs are stored by now, so a failure
    /// is only a warning, and the next `save` or `checkout` tries again.
    fn rewrite_saved_files(&self, folder: &mut WorkingFolder, outcomes: &mut [FileOutcome]) {
        let saved: Vec<_> = folder.files().filter(|file| file.awaits_rewrite).collect();
        let staged = parallel::map(self.store, &saved, |file| {
            let log = self.store.open(&file.stored_log())?;
            let text = folder.stage(&file.name.0, &log, Some(file.unedited.clone()));
            log.text.evict();
            text
        });
        let (mut texts, mut failures) = (Vec::new(), BTreeMap::new());
        for (file, text) in saved.into_iter().zip(staged) {
            match text {
                Ok(text) => texts.push(text),
                Err(error) => _ = failures.insert(file.name.0.clone(), error),
            }
        }
        let of_all = folder.put_in_place(texts).map(|more| failures.extend(more)).err();
        let failures: BTreeMap<_, _> =
            failures.iter().map(|(name, error)| (folder.path_of(name), error)).collect();
        for outcome in outcomes.iter_mut().filter(|outcome| outcome.stored.is_ok()) {
            if let Some(error) = failures.get(&outcome.path).copied().or(of_all.as_ref()) {
                let cause = error.explanation();
                outcome.warnings.push(format!("this file may differ from what was stored: {cause}"));
            }
        }
    }
}
