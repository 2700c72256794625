//! Redacts the files of working folders, with or without unsaved changes.
//!
//! The version that a file was made from stays as it is recorded. So an edit of the file is stale once its log has
//! been redacted, and an editor that still holds the old text cannot bring the secret back.

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use super::places::Places;
use super::{EventSink, FileToSearch, Redaction, RedactionEvent};
use crate::error::{Context, Result};
use crate::frames::FileSource;
use crate::own_folders::WORKING_FILES;
use crate::store::save::{has_spread_row, join_spread_rows};
use crate::store::working::{WorkingFile, WorkingFolder};
use crate::store::{Config, Store};
use crate::sys::{self, Attributes};

impl Redaction<'_> {
    /// Visits the working folders that any of `stores` knows, and those that a walk has `met`. Call this after the
    /// logs are redacted, so that a checkout which runs meanwhile leaves no secret behind.
    pub(super) fn visit_working_folders(&mut self, stores: &[&Store], met: Vec<PathBuf>, report: EventSink) {
        let mut folders: BTreeMap<_, _> =
            met.into_iter().map(|folder| (folder, self.request.store)).collect();
        for &store in stores.iter().rev() {
            folders.extend(store.working_folders().into_iter().map(|folder| (folder, store)));
        }
        for (path, store) in folders {
            let store = Store::new(Config { is_dry: self.request.dry_run, ..store.config.clone() });
            // Without its record the folder cannot be saved, but its files must still lose the secret.
            let mut folder = WorkingFolder::open(&store, &path).ok();
            if let Err(error) = self.visit_working_folder(&path, folder.as_mut(), report) {
                let warning = format!("its redacted files will count as edited: {}", error.explanation());
                report(&path, RedactionEvent::Warning(warning));
            }
        }
    }

    /// A file that had no unsaved changes has none afterwards, so the next `checkout` refreshes it.
    fn visit_working_folder(
        &mut self,
        path: &Path,
        folder: Option<&mut WorkingFolder>,
        report: EventSink,
    ) -> Result<()> {
        let Places { files, errors, .. } = Places::in_working_folder(path);
        errors.into_iter().for_each(|error| report(&error.path.clone(), RedactionEvent::Failed(error)));
        let (top, mut redacted) = (path.join(WORKING_FILES), Vec::new());
        for (path, role) in files {
            let text_of = |file: &WorkingFile| folder.as_ref()?.digest(&file.name.0).ok().flatten();
            let recorded = folder.as_ref().and_then(|folder| folder.file(path.strip_prefix(&top).ok()?));
            let unedited = recorded.filter(|file| text_of(file).as_ref() == Some(&file.unedited));
            let mut is_changed = false;
            let target = FileToSearch { path: &path, role, kept: None };
            if recorded.is_some() && unedited.is_none() {
                match self.visit_with_rows_joined(target, report) {
                    Ok(true) => continue,
                    Ok(false) => {}
                    Err(error) => report(&path, RedactionEvent::Failed(error)),
                }
            }
            self.visit(target, &mut |path, event| {
                is_changed |= matches!(event, RedactionEvent::Removed { .. });
                report(path, event);
            });
            if let Some(file) = unedited.filter(|_| is_changed && !self.request.dry_run) {
                redacted.extend(text_of(file).map(|unedited| WorkingFile { unedited, ..file.clone() }));
            }
        }
        let Some(folder) = folder.filter(|_| !redacted.is_empty()) else { return Ok(()) };
        redacted.into_iter().for_each(|file| folder.set(file));
        folder.write_record()
    }

    /// Visits a file whose rows are spread over several lines, as `jq .` prints them, and says whether it is one.
    /// Stream pieces can only be followed within whole rows, so a file that holds a secret gets its rows joined.
    fn visit_with_rows_joined(&mut self, target: FileToSearch, report: EventSink) -> Result<bool> {
        let (store, path) = (self.request.store, target.path);
        let old = store.open(path)?;
        let mut text = FileSource::new(old.file(), old.stamp.len);
        if !has_spread_row(&mut text).doing("read it", path)? {
            return Ok(false);
        }
        let scratch = store.state.scratch()?;
        // Replacing a file locks its folder, and a scratch folder is locked already.
        let folder = scratch.path().join("joined");
        sys::create_private_folders(&folder).doing("make the folder", &folder)?;
        let joined = folder.join(path.file_name().unwrap_or_default());
        let mut out = BufWriter::new(sys::create_private(&joined).doing("write it", &joined)?);
        join_spread_rows(&mut text, &mut out).doing("write it", &joined)?;
        out.flush().doing("write it", &joined)?;
        drop(out);

        let mut is_changed = false;
        self.visit(FileToSearch { path: &joined, ..target }, &mut |_, event| {
            is_changed |= matches!(event, RedactionEvent::Removed { .. });
            report(path, event);
        });
        if is_changed && !self.request.dry_run {
            let new = store.candidate(path, Attributes::of(&old.metadata))?;
            let redacted = sys::open_regular(&joined).doing("read it", &joined)?;
            new.fill(&mut FileSource::whole(&redacted).doing("read it", &joined)?)?;
            store.replace_copy(&old, new)?;
        }
        Ok(true)
    }
}
