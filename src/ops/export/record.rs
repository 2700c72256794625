//! The record in an export, which says what its logs were made from.
//!
//! A mended log comes back days later. To put it in the place of the broken one without losing what has happened since,
//! `import --replace` must know which version was exported.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{Context, Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::store::save::RecordedVersion;
use crate::sys;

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
}

impl ExportRecord {
    /// Reads the record of a zip, or of the unpacked export in which `given` lies. Returns `None` if there is none.
    pub fn read(given: &Path) -> Result<Option<Self>> {
        Self::in_zip(given)?.map_or_else(|| Self::around(given), |record| Ok(Some(record)))
    }

    /// Returns `None` if `given` is no zip, or has no record.
    pub(super) fn in_zip(given: &Path) -> Result<Option<Self>> {
        let file = given.is_file().then(|| sys::open_regular(given)).transpose().doing("open it", given)?;
        let Some(mut zip) = file.and_then(|file| zip::ZipArchive::new(BufReader::new(file)).ok()) else {
            return Ok(None);
        };
        // Whoever zips the unpacked export again often takes its folder along.
        let is_record =
            |name: &[u8]| name.rsplit(|byte| b"/\\".contains(byte)).next() == Some(RECORD_NAME.as_bytes());
        let found = (0..zip.len())
            .find(|&index| zip.by_index_raw(index).is_ok_and(|entry| is_record(entry.name_raw())));
        let Some(index) = found else { return Ok(None) };
        Self::parse(zip.by_index(index).map_err(io::Error::from).doing("read it", given)?, given).map(Some)
    }

    /// Reads the record of the unpacked export in which `path` lies.
    fn around(path: &Path) -> Result<Option<Self>> {
        let mut places = path.ancestors().take(DEPTH_OF_LOGS + 1).map(|folder| folder.join(RECORD_NAME));
        let Some(file) = places.find(|file| file.is_file()) else { return Ok(None) };
        Self::parse(sys::open_regular(&file).doing("open it", &file)?, &file).map(Some)
    }

    /// Returns the file name and the version of each log that was exported from the session folder with this name.
    pub fn logs_of<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = (&'a str, &'a RecordedVersion)> {
        self.logs.iter().filter_map(move |(path, version)| {
            let mut parts = path.rsplit('/');
            let name = parts.next()?;
            (parts.next()? == folder).then_some((name, version))
        })
    }

    /// Records the log `source`, which goes into the zip as `name`.
    ///
    /// If the log lies in an unpacked export, someone is sending it back. Its owner still has the version of the first
    /// export, so that version is recorded instead of the log's `own`.
    pub(super) fn add(&mut self, name: &str, source: &Path, own: RecordedVersion) -> Result<()> {
        let Some(first) = Self::around(source)? else {
            self.logs.insert(name.to_owned(), own);
            return Ok(());
        };
        self.anonymized |= first.anonymized;
        let folder = name.rsplit('/').nth(1);
        let mut of_session =
            first.logs.into_iter().filter(|(path, _)| path.rsplit('/').nth(1) == folder).peekable();
        match of_session.peek() {
            Some(_) => self.logs.extend(of_session),
            None => _ = self.logs.insert(name.to_owned(), own),
        }
        Ok(())
    }

    fn parse(file: impl Read, path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        file.take(LARGEST_RECORD).read_to_end(&mut bytes).doing("read it", path)?;
        serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)).map_err(|error| {
            let message = format!("the export's {RECORD_NAME} is not as sessionfs wrote it: {error}");
            Error::new(ErrorKind::Invalid, path, ErrorCode::Archive, message)
                .with_hint("put back that file from the zip that `sessionfs export` wrote")
        })
    }
}
