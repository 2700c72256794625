//! The record in an export, which says what its logs were made from.
//!
//! A mended log comes back days later. To put it in the place of the broken one without losing what has happened since,
//! `import --replace` must know which version was exported.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Context, Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::rows::BOM;
use crate::store::save::RecordedVersion;
use crate::sys::{self, fs::File};

pub const RECORD_NAME: &str = "sessionfs-export.json";
/// A log lies this many levels below the record: `sessions/PROJECT/SESSION/LOG`.
const DEPTH_OF_LOGS: usize = 4;
const LARGEST_RECORD: u64 = 64 << 20;

/// Its JSON is a stored format: add fields, and never change one.
#[derive(Default, Serialize, Deserialize)]
pub struct ExportRecord {
    pub anonymized: bool,
    /// The key is the log's path in the zip. An anonymized export has no versions, because a version holds a hash of
    /// the real text.
    pub logs: BTreeMap<String, RecordedVersion>,
    /// These are the versions that logs had when they were exported again, out of an unpacked export.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    later: Vec<(String, RecordedVersion)>,
}

impl ExportRecord {
    pub(super) fn new(anonymized: bool) -> Self {
        Self { anonymized, ..Self::default() }
    }

    /// Reads the record of a zip, or of the unpacked export in which `given` lies. Returns `None` if there is none.
    pub fn read(given: &Path) -> Result<Option<Self>> {
        Self::in_zip(given)?.map_or_else(|| Self::around(given), |record| Ok(Some(record)))
    }

    /// Lists the unpacked exports below `folder`, as far down as an import of `folder` finds their logs.
    pub fn folders_below(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        let below = sys::folders_in(folder).flat_map(|child| sys::folders_in(&child).chain([child]));
        below.filter(|folder| folder.join(RECORD_NAME).is_file())
    }

    /// Returns whether `path` is a zip as `export` writes it. Someone's own zip may hold an export further down.
    pub(super) fn is_export(path: &Path) -> bool {
        open_zip(path).ok().flatten().is_some_and(|mut zip| zip.by_name(RECORD_NAME).is_ok())
    }

    /// Joins the records of all the exports in a zip. Returns `None` if `given` is no zip, or has no record.
    fn in_zip(given: &Path) -> Result<Option<Self>> {
        let Some(mut zip) = open_zip(given)? else { return Ok(None) };
        // Whoever zips the unpacked export again often takes its folder along.
        let is_record =
            |name: &[u8]| name.rsplit(|byte| b"/\\".contains(byte)).next() == Some(RECORD_NAME.as_bytes());
        let mut joined = None::<Self>;
        for index in 0..zip.len() {
            if zip.by_index_raw(index).is_ok_and(|entry| is_record(entry.name_raw())) {
                let file = zip.by_index(index).map_err(io::Error::from).doing("read it", given)?;
                let (record, joined) = (Self::parse(file, given)?, joined.get_or_insert_default());
                joined.anonymized |= record.anonymized;
                joined.logs.extend(record.logs);
                joined.later.extend(record.later);
            }
        }
        Ok(joined)
    }

    /// Reads the record of the unpacked export in which `path` lies.
    fn around(path: &Path) -> Result<Option<Self>> {
        let mut places = path.ancestors().take(DEPTH_OF_LOGS + 1).map(|folder| folder.join(RECORD_NAME));
        let Some(file) = places.find(|file| file.is_file()) else { return Ok(None) };
        Self::parse(sys::open_regular(&file).doing("open it", &file)?, &file).map(Some)
    }

    /// Returns the file name and each version of the logs that were exported from the session folder with this name.
    pub fn logs_of<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = (&'a str, &'a RecordedVersion)> {
        let all = self.logs.iter().chain(self.later.iter().map(|(path, version)| (path, version)));
        all.filter(move |(path, _)| session_folder(path) == Some(folder))
            .filter_map(|(path, version)| Some((path.rsplit('/').next()?, version)))
    }

    /// Records the log `source`, which goes into the zip as `name`.
    ///
    /// If the log lies in an unpacked export, someone may be sending it back to an owner who has the version of the
    /// first export. Or the owner has unpacked that export as a home, and has the log's `own` version. So both are kept.
    pub(super) fn add(&mut self, name: &str, source: &Path, own: RecordedVersion) -> Result<()> {
        let mut first = Self::around(source)?.unwrap_or_default();
        self.anonymized |= first.anonymized;
        first.logs.retain(|path, _| session_folder(path) == session_folder(name));
        first.later.retain(|(path, _)| session_folder(path) == session_folder(name));
        if first.logs.is_empty() {
            self.logs.insert(name.to_owned(), own);
            return Ok(());
        }
        self.logs.append(&mut first.logs);
        for (path, version) in first.later.into_iter().chain([(name.to_owned(), own)]) {
            let is_listed =
                |(other_path, other): &(String, RecordedVersion)| *other_path == path && *other == version;
            if self.logs.get(&path) != Some(&version) && !self.later.iter().any(is_listed) {
                self.later.push((path, version));
            }
        }
        Ok(())
    }

    fn parse(file: impl Read, path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        file.take(LARGEST_RECORD).read_to_end(&mut bytes).doing("read it", path)?;
        serde_json::from_slice(bytes.strip_prefix(BOM).unwrap_or(&bytes)).map_err(|error| {
            let message = format!("the export's {RECORD_NAME} is not as sessionfs wrote it: {error}");
            Error::new(ErrorKind::Invalid, path, ErrorCode::Archive, message)
                .with_hint("put back that file from the zip that `sessionfs export` wrote")
        })
    }
}

/// Returns `None` if `path` is no zip.
fn open_zip(path: &Path) -> Result<Option<zip::ZipArchive<BufReader<File>>>> {
    let file = path.is_file().then(|| sys::open_regular(path)).transpose().doing("open it", path)?;
    Ok(file.and_then(|file| zip::ZipArchive::new(BufReader::new(file)).ok()))
}

/// Returns the name of the folder that holds the log with this path in the zip.
fn session_folder(path: &str) -> Option<&str> {
    path.rsplit('/').nth(1)
}
