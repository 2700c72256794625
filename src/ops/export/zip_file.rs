//! Writes a zip that only its owner can read, and that appears whole or not at all.

use std::collections::BTreeSet;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::SystemTime;

use tempfile::NamedTempFile;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::error::{Context, Result};
use crate::frames::{self, FileSource, Source};
use crate::store::{Shutdown, files};
use crate::sys::{self, fs::File};

const WRITING: &str = "write the zip";
/// An entry of this size gets zip's 64-bit fields. It leaves room for text that grows when it is deflated.
const LARGE_ENTRY: u64 = 3 << 30;

/// An unfinished zip. If it is dropped, nothing of it is left.
pub struct ZipFile<'a> {
    path: &'a Path,
    shutdown: &'a Shutdown,
    writer: ZipWriter<BufWriter<NamedTempFile<File>>>,
    folders: BTreeSet<String>,
}

impl<'a> ZipFile<'a> {
    pub fn begin(path: &'a Path, shutdown: &'a Shutdown) -> Result<Self> {
        let file = sys::named_temporary_file(files::parent(path)).doing(WRITING, path)?;
        Ok(Self { path, shutdown, writer: ZipWriter::new(BufWriter::new(file)), folders: BTreeSet::new() })
    }

    /// Adds a folder and those above it. They get entries of their own so that they are private when unpacked.
    pub fn add_folder(&mut self, name: &str) -> Result<()> {
        for end in name.match_indices('/').map(|(end, _)| end).chain([name.len()]) {
            if self.folders.insert(name[..end].to_owned()) {
                let options = SimpleFileOptions::default().unix_permissions(0o700);
                self.writer
                    .add_directory(&name[..end], options)
                    .map_err(io::Error::from)
                    .doing(WRITING, self.path)?;
            }
        }
        Ok(())
    }

    /// Adds the first `len` bytes of `file`, which is open on the path `source`.
    pub fn add_file(
        &mut self,
        name: &str,
        source: &Path,
        file: &File,
        len: u64,
        modified: Option<SystemTime>,
    ) -> Result<()> {
        let is_compressed = frames::starts_with_frame(file);
        let options = SimpleFileOptions::default()
            .compression_method(if is_compressed {
                CompressionMethod::Stored
            } else {
                CompressionMethod::Deflated
            })
            .last_modified_time(modified.and_then(zip_time).unwrap_or_default())
            .large_file(len >= LARGE_ENTRY);
        self.start(name, options)?;
        let (mut bytes, mut offset) = (FileSource::new(file, len), 0);
        while offset < len {
            self.shutdown.check(self.path)?;
            let piece = bytes.bytes_at(offset).doing("read it", source)?;
            self.writer.write_all(piece).doing(WRITING, self.path)?;
            offset += piece.len() as u64;
        }
        Ok(())
    }

    pub fn add_bytes(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.start(name, SimpleFileOptions::default())?;
        self.writer.write_all(bytes).doing(WRITING, self.path)
    }

    fn start(&mut self, name: &str, options: SimpleFileOptions) -> Result<()> {
        if let Some((folder, _)) = name.rsplit_once('/') {
            self.add_folder(folder)?;
        }
        let started = self.writer.start_file(name, options.unix_permissions(0o600));
        started.map_err(io::Error::from).doing(WRITING, self.path)
    }

    /// Gives the zip its name, and returns its size.
    pub fn finish(self) -> Result<u64> {
        let Self { path, writer, .. } = self;
        let finish = || -> io::Result<u64> {
            let file = writer.finish()?.into_inner().map_err(io::IntoInnerError::into_error)?;
            sys::sync_all(file.as_file())?;
            let len = file.as_file().metadata()?.len();
            sys::persist(file, path)?;
            files::sync_parent(path).map(|()| len)
        };
        finish().doing(WRITING, path)
    }
}

/// A zip holds local times, from 1980 on.
fn zip_time(time: SystemTime) -> Option<zip::DateTime> {
    let time = jiff::tz::TimeZone::system().to_datetime(time.try_into().ok()?);
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(i8::unsigned_abs);
    zip::DateTime::from_date_and_time(time.year().try_into().ok()?, month, day, hour, minute, second).ok()
}
