//! Tells the user what became of each save.
//!
//! A refused writer gets only an errno, which names neither the place nor the way out. The full message therefore
//! goes to the `errors` file, to the log and to the terminal that started the mount.

use std::collections::HashSet;
use std::io::{Read, Seek, SeekFrom, Write};
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use lru::LruCache;
use parking_lot::Mutex;
use tempfile::SpooledTempFile;

use super::errno::Result;
use super::root::{MountedRoot, shown_name};
use super::view::GeneratedBytes;
use crate::agents::Version;
use crate::agents::notices::GivenNotices;
use crate::command_line::CommandLine;
use crate::error::{Error, Hint};
use crate::printable::{self, Printable, count};
use crate::store::Warning;
use crate::store::save::Saved;

const IN_MEMORY: usize = 1 << 20;
const REMEMBERED_RUNS: NonZeroUsize = NonZeroUsize::new(16).expect("it is not zero");

pub struct Notices {
    mountpoint: PathBuf,
    announce: fn(&str),
    errors: Mutex<ErrorLines>,
    /// The logs whose damage has been reported, each with the number of its markers.
    damaged: Mutex<HashSet<(PathBuf, usize)>>,
    /// The notices that each of the latest runs has been given.
    given: Mutex<LruCache<String, GivenNotices>>,
    stored: AtomicU64,
    refused: AtomicU64,
}

struct ErrorLines {
    lines: SpooledTempFile,
    size: u64,
    modified: SystemTime,
}

impl Notices {
    pub fn new(mountpoint: PathBuf, announce: fn(&str)) -> Self {
        let errors =
            ErrorLines { lines: SpooledTempFile::new(IN_MEMORY), size: 0, modified: SystemTime::now() };
        Self {
            mountpoint,
            announce,
            errors: Mutex::new(errors),
            damaged: Mutex::default(),
            given: Mutex::new(LruCache::new(REMEMBERED_RUNS)),
            stored: 0.into(),
            refused: 0.into(),
        }
    }

    /// Every `path` here is below the mountpoint.
    pub fn stored(&self, path: &Path, saved: &Saved, run: String) {
        self.stored.fetch_add(1, Relaxed);
        let shown = printable::path(&self.mountpoint.join(path));
        let line = format!("{shown}: {}: {saved}", saved.verb());
        log::info!("{line}");
        (self.announce)(&line);
        saved.notes.iter().for_each(|note| (self.announce)(&format!("{shown}: {}", Printable(note))));
        let mut others = Vec::new();
        for warning in &saved.warnings {
            // A mount in the background has no terminal, so what the user must act on goes to `errors`.
            let code = match warning {
                Warning::LateAppend { .. } => "late-append",
                Warning::UnsentEdit { .. } => "unsent-edit",
                _ => {
                    others.push(warning);
                    continue;
                }
            };
            self.record(&format!("{shown}:1:1: {code}: {}", Printable(warning.to_string())));
        }
        let unsaid = self.given.lock().get_or_insert_mut(run, GivenNotices::default).unsaid(&others);
        for warning in unsaid {
            (self.announce)(&format!("{shown}: warning: {}", Printable(warning)));
        }
    }

    /// `outcome` says what became of the refused text, if there was one.
    pub fn refused(&self, path: &Path, error: &Error, outcome: Option<&str>) {
        self.refused.fetch_add(1, Relaxed);
        let text = outcome.map(|outcome| format!(" ({outcome})")).unwrap_or_default();
        self.record(&(error.line_for(&self.mountpoint.join(path)) + &text));
    }

    /// Reports a failure of something other than a save.
    pub fn failed(&self, path: &Path, error: &Error) {
        self.record(&error.line_for(&self.mountpoint.join(path)));
    }

    /// Says once that a log of `root` is damaged, if it is. A backup tool would copy its text without a word.
    pub fn report_damage(&self, root: &MountedRoot, log: &Version) {
        let Ok(below) = log.path.strip_prefix(&root.folder) else { return };
        // A log that cannot be read fails its reader instead.
        let damage = log.damage().unwrap_or_default();
        let Some(first) = damage.first() else { return };
        if self.damaged.lock().insert((log.path.clone(), damage.len())) {
            let message = format!(
                "{}; rows may be missing at {}, and so from any copy of this text",
                first.message,
                count(damage.len() as u64, "marker")
            );
            let repair = CommandLine::on("repair", &log.path);
            let hint = Hint::command("keep your older backups; to accept the loss", repair);
            let shown = Path::new("sessions").join(below).with_file_name(shown_name(below));
            self.failed(&shown, &Error { message, ..first.clone() }.with_hint(hint));
        }
    }

    /// Returns how many saves were stored and how many were refused.
    pub fn counts(&self) -> (u64, u64) {
        (self.stored.load(Relaxed), self.refused.load(Relaxed))
    }

    pub fn modified(&self) -> SystemTime {
        self.errors.lock().modified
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

impl GeneratedBytes for Notices {
    fn len(&self) -> u64 {
        self.errors.lock().size
    }

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let (errors, mut bytes) = (&mut *self.errors.lock(), vec![0; (range.end - range.start) as usize]);
        errors.lines.seek(SeekFrom::Start(range.start))?;
        errors.lines.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}
