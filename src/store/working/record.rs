//! The file in which a working folder records what each of its files was made from.
//!
//! Its JSON is a stored format: add fields, never change one. It holds paths and hashes, and no text of any log.

use std::path::{Component, Path};

use serde::{Deserialize, Serialize};

use crate::store::history::ExactPath;
use crate::store::save::{RecordedVersion, TextDigest};

const LAYOUT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Record {
    layout: u32,
    pub sources: Vec<CheckoutSource>,
    pub files: Vec<WorkingFile>,
    /// Each of these takes the place of the file with its name, once its temporary file is gone.
    pub staged: Vec<StagedFile>,
    pub saving: Option<UnfinishedSave>,
}

/// A root, folder or log that was checked out.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckoutSource {
    /// This path is canonical.
    pub path: ExactPath,
    /// This is the absolute path by which the user named it. Only that may lead to the agent's home, with its locks.
    pub given: ExactPath,
}

/// The copy of one log.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkingFile {
    /// The file's path below `sessions/`.
    pub name: ExactPath,
    pub log: ExactPath,
    /// The version of the log to which an edit of the file applies.
    pub base: RecordedVersion,
    /// The file has unsaved changes if it differs from this. It is the text of `base`, unless `redact` changed it.
    pub unedited: TextDigest,
    /// The file was saved, and has not yet been rewritten to what was stored.
    pub awaits_rewrite: bool,
}

/// The new text of a file, which waits under a temporary name.
#[derive(Clone, Serialize, Deserialize)]
pub struct StagedFile {
    pub temporary: String,
    pub file: WorkingFile,
}

/// What a `save` has set out to store. The history tells how far it got.
#[derive(Serialize, Deserialize)]
pub struct UnfinishedSave {
    pub run: String,
    /// If the save continues an interrupted run, its own receipts are those with a higher order than this.
    pub after_order: Option<i64>,
    /// The name of each file, with the text that it had.
    pub texts: Vec<(ExactPath, TextDigest)>,
}

impl Default for Record {
    fn default() -> Self {
        Self { layout: LAYOUT, sources: Vec::new(), files: Vec::new(), staged: Vec::new(), saving: None }
    }
}

impl Record {
    /// Returns the cause if `bytes` are not a record of this release. No name in the result leads out of its folder.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct AnyLayout {
            layout: u32,
        }
        let AnyLayout { layout } = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
        if layout != LAYOUT {
            return Err(format!("it has layout {layout}, and this release knows {LAYOUT}"));
        }
        let record: Self = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
        let mut files = record.files.iter().chain(record.staged.iter().map(|staged| &staged.file));
        let is_sound = files.all(|file| stays_inside(&file.name.0) && file.log.0.is_absolute())
            && record.staged.iter().all(|staged| stays_inside(Path::new(&staged.temporary)));
        if is_sound { Ok(record) } else { Err("it has a path that sessionfs would not write".to_owned()) }
    }
}

fn stays_inside(name: &Path) -> bool {
    name.file_name().is_some() && name.components().all(|part| matches!(part, Component::Normal(_)))
}

/// Whatever is accepted names only files inside the folder, and is accepted again after it has been written.
#[cfg(any(test, fuzzing))]
pub fn fuzz_record(input: &[u8]) {
    let Ok(record) = Record::parse(input) else { return };
    for file in &record.files {
        let path = Path::new("folder").join(&file.name.0);
        assert!(path.starts_with("folder") && path.iter().all(|part| part != ".."));
    }
    let written = serde_json::to_vec(&record).unwrap_or_default();
    assert!(Record::parse(&written).is_ok_and(|again| again.files == record.files));
}
