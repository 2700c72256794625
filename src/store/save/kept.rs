//! Ties the kept text of a refused save to the version of the log that it was made from.
//!
//! A refused text is a whole log as it was then, with an edit. Stored later, it would take back all that has happened
//! to the log since: other edits, new turns and redactions. So it is only taken for the version that it was made from.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::agents::Version;
use crate::command_line::CommandLine;
use crate::error::{Context, Error, ErrorKind, Hint, Result};
use crate::error_code::ErrorCode;
use crate::frames::{Index, Source};
use crate::store::{Store, files};
use crate::sys::fs;
use crate::{own_folders, printable, sys};

/// What a refused text was made from. Its JSON is a stored format: add fields, never change one.
#[derive(Serialize, Deserialize)]
pub struct KeptBase {
    /// This holds a fingerprint of each version that the text's writers read. It is empty for a new log.
    versions: Vec<String>,
    /// The text stands for one turn or frame, and not for the whole log.
    is_part: bool,
}

impl KeptBase {
    pub fn new<'a>(versions: impl IntoIterator<Item = &'a Index>, is_part: bool) -> Self {
        Self { versions: versions.into_iter().map(fingerprint).collect(), is_part }
    }

    /// Returns the file that records the base of a kept text. Its name is hidden, so that a listing shows only
    /// texts.
    pub fn file_of(text: &Path) -> PathBuf {
        text.with_file_name(format!(".{}.base", text.file_stem().unwrap_or_default().display()))
    }

    /// Writes the base beside `text`, with the same owner and mode, so that whoever may read the text may read its
    /// base.
    fn record_beside(&self, text: &Path) -> io::Result<()> {
        let mut file = sys::named_temporary_file(files::parent(text))?;
        file.write_all(&serde_json::to_vec(self)?)?;
        let like = sys::Attributes::of(&fs::metadata(text)?);
        drop(like.give_owner(file.as_file()));
        like.give_rest(file.as_file())?;
        file.as_file().sync_data()?;
        sys::persist(file, &Self::file_of(text))?;
        files::sync_parent(text)
    }

    fn is(&self, log: &Version) -> bool {
        let own = fingerprint(log.text.index());
        !self.versions.is_empty() && self.versions.iter().all(|version| *version == own)
    }
}

fn fingerprint(version: &Index) -> String {
    format!("{:032x}", version.fingerprint())
}

impl Store {
    /// Keeps the text of a refused save, with its base. Returns the file that has the text.
    pub fn keep_with_base(&self, log: &Path, text: &mut dyn Source, base: &KeptBase) -> Result<PathBuf> {
        let kept = self.keep_rejected(log, text)?;
        // This failure is only logged, because the user must still be told where the text is. A text without a base
        // is judged by its modification time.
        if let Err(error) = base.record_beside(&kept) {
            log::warn!("{}: cannot record its base: {error}", printable::path(&kept));
        }
        remove_unused_bases(files::parent(&kept));
        Ok(kept)
    }

    /// Fails if `file` is a refused text, in any state folder or mount, that was not made from all of `log` as it is.
    pub fn ensure_made_from(&self, file: &Path, log: &Version) -> Result<()> {
        let Some(kept) = fs::canonicalize(file).ok().filter(|file| own_folders::is_refused_text(file)) else {
            return Ok(());
        };
        let (record, shown) = (KeptBase::file_of(&kept), printable::path(file));
        let base: Option<KeptBase> = match fs::read(&record) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            bytes => bytes.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)).doing("read it", &record)?,
        };
        let is_current = match &base {
            Some(base) if base.is_part => {
                let message = format!("{shown} is the text of one turn or frame, and not of the whole log");
                return Err(Error::new(ErrorKind::Invalid, &log.path, ErrorCode::NotWhole, message)
                    .with_hint("make the edit again in that file of the mount, or in the whole log"));
            }
            Some(base) => base.is(log),
            None => !self.has_changed_since(log, &kept)?,
        };
        if is_current {
            return Ok(());
        }
        let message = format!(
            "the log has changed since {shown} was made from it, and that text would undo the changes"
        );
        let edit = CommandLine::on("edit", &log.path);
        Err(Error::new(ErrorKind::Stale, &log.path, ErrorCode::Stale, message)
            .with_hint(Hint::command("to make the edit again in the log as it is now", edit)))
    }

    /// Returns whether the log has changed since the text was refused. Releases up to 0.2.0 recorded no base, so
    /// this stands in for it. The receipts are checked too, because a save may have set the log's mtime back.
    fn has_changed_since(&self, log: &Version, kept: &Path) -> Result<bool> {
        let refused = fs::metadata(kept).and_then(|kept| kept.modified()).doing("inspect it", kept)?;
        let is_later = |time| Timestamp::try_from(refused).is_ok_and(|refused| refused < time);
        Ok(log.metadata.modified().doing("inspect it", &log.path)? > refused
            || self
                .history
                .entries(&log.path)?
                .iter()
                .any(|entry| entry.stands() && is_later(entry.receipt.time)))
    }
}

/// Removes the base of each text that `--keep` has removed.
fn remove_unused_bases(folder: &Path) {
    for (path, _) in sys::entries(folder) {
        let number =
            path.file_name().and_then(|name| name.to_str()?.strip_prefix('.')?.strip_suffix(".base"));
        if number.is_some_and(|number| !files::exists(&folder.join(format!("{number}.jsonl")))) {
            drop(files::remove(&path));
        }
    }
}
