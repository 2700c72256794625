//! What an errno cannot say: the `errors` file, the log and the terminal that started the mount.

use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use parking_lot::Mutex;
use tempfile::SpooledTempFile;

use super::errno::Result;
use crate::error::{self, Error};
use crate::printable::{self, Printable};
use crate::store::Warning;
use crate::store::save::Saved;

const IN_MEMORY: usize = 1 << 20;

pub struct Notices {
    mountpoint: PathBuf,
    announce: fn(&str),
    errors: Mutex<Errors>,
    stored: AtomicU64,
    refused: AtomicU64,
}

struct Errors {
    lines: SpooledTempFile,
    size: u64,
    modified: SystemTime,
}

impl Notices {
    pub fn new(mountpoint: PathBuf, announce: fn(&str)) -> Self {
        let errors = Errors { lines: SpooledTempFile::new(IN_MEMORY), size: 0, modified: SystemTime::now() };
        Self { mountpoint, announce, errors: Mutex::new(errors), stored: 0.into(), refused: 0.into() }
    }

    pub fn is_in_mount(&self, path: &Path) -> bool {
        path.starts_with(&self.mountpoint)
    }

    /// Every `path` here is below the mountpoint.
    pub fn stored(&self, path: &Path, saved: &Saved) {
        self.stored.fetch_add(1, Relaxed);
        let shown = printable::path(&self.mountpoint.join(path));
        log::info!("{shown}: saved: {saved}");
        (self.announce)(&format!("{shown}: saved: {saved}"));
        for warning in &saved.warnings {
            let (is_loss, warning) = (matches!(warning, Warning::LateAppend { .. }), &warning.to_string());
            match is_loss {
                true => self.record(&format!("{shown}:1:1: late-append: {}", Printable(warning))),
                false => (self.announce)(&format!("{shown}: warning: {}", Printable(warning))),
            }
        }
    }

    /// `kept` is where the refused text went, if there was one.
    pub fn refused(&self, path: &Path, error: &Error, kept: Option<error::Result<PathBuf>>) {
        self.refused.fetch_add(1, Relaxed);
        let text = match kept {
            None => String::new(),
            Some(Ok(kept)) => format!(" (the text is kept as {})", printable::path(&kept)),
            Some(Err(error)) => format!(" (the text could not be kept: {error})"),
        };
        self.record(&(error.line_for(&self.mountpoint.join(path)) + &text));
    }

    /// A failure that was no save.
    pub fn failed(&self, path: &Path, error: &Error) {
        self.record(&error.line_for(&self.mountpoint.join(path)));
    }

    /// Saves stored and refused.
    pub fn counts(&self) -> (u64, u64) {
        (self.stored.load(Relaxed), self.refused.load(Relaxed))
    }

    pub fn size_and_time(&self) -> (u64, SystemTime) {
        let errors = self.errors.lock();
        (errors.size, errors.modified)
    }

    pub fn read(&self, offset: u64, size: u64) -> Result<Vec<u8>> {
        let errors = &mut *self.errors.lock();
        let mut bytes = vec![0; errors.size.saturating_sub(offset).min(size) as usize];
        errors.lines.seek(SeekFrom::Start(offset))?;
        errors.lines.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    fn record(&self, line: &str) {
        log::warn!("{line}");
        (self.announce)(line);
        let errors = &mut *self.errors.lock();
        let line = format!("{line}\n");
        if errors
            .lines
            .seek(SeekFrom::Start(errors.size))
            .and_then(|_| errors.lines.write_all(line.as_bytes()))
            .is_ok()
        {
            (errors.size, errors.modified) = (errors.size + line.len() as u64, SystemTime::now());
        }
    }
}
