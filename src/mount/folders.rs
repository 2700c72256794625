//! Reads the store's folders, one of them before it is asked for.
//!
//! What was read ahead is used once, at once, and only if the folder still has the same stamp.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, RawDir, ResolveFlags, open, openat2, statat};

use super::errno::Result;
use crate::agents::layout;
use crate::sys::Stamp;

const TO_LIST: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC);
/// The `st_size` of a folder of one block.
const SMALL: u64 = 4096;
/// Not every filesystem moves the times of a folder when its entries change.
const LASTS: Duration = Duration::from_millis(5);

pub struct DirEntry {
    pub name: OsString,
    pub kind: FileType,
    pub inode: u64,
}

#[derive(Default)]
pub struct ReadAhead(Mutex<Option<Snapshot>>);

struct Snapshot {
    folder: PathBuf,
    stamp: Stamp,
    since: Instant,
    entries: Vec<DirEntry>,
}

impl ReadAhead {
    /// Only a small folder with no link in its path, and none before Linux 5.6.
    pub fn read(&self, folder: &Path) -> Option<()> {
        let opened = openat2(CWD, folder, TO_LIST, Mode::empty(), ResolveFlags::NO_SYMLINKS).ok()?;
        let (opened, since) = (File::from(opened), Instant::now());
        let is_fit = |stamp: &Stamp| stamp.has_settled() && stamp.len <= SMALL;
        let stamp = Some(Stamp::of(&opened.metadata().ok()?)).filter(is_fit)?;
        let entries = entries_of(&opened).ok()?;
        *self.0.lock() = Some(Snapshot { folder: folder.to_owned(), stamp, since, entries });
        Some(())
    }

    /// What has the name of a log, if this is the folder that was read.
    pub fn logs(&self, folder: &Path) -> Option<Vec<PathBuf>> {
        let snapshot = self.0.lock();
        let entries = &snapshot.as_ref().filter(|snapshot| snapshot.is_of(folder))?.entries;
        let logs = entries.iter().filter(|entry| layout::is_log_name(&entry.name));
        Some(logs.map(|entry| folder.join(&entry.name)).collect())
    }

    pub fn take(&self, folder: &Path) -> Option<Vec<DirEntry>> {
        let Snapshot { stamp, since, entries, .. } =
            self.0.lock().take_if(|snapshot| snapshot.is_of(folder))?;
        (since.elapsed() < LASTS && Stamp::of(&fs::symlink_metadata(folder).ok()?) == stamp)
            .then_some(entries)
    }
}

impl Snapshot {
    /// Bytes compare faster than paths.
    fn is_of(&self, folder: &Path) -> bool {
        self.folder.as_os_str() == folder.as_os_str()
    }
}

pub fn entries(folder: &Path) -> Result<Vec<DirEntry>> {
    entries_of(&open(folder, TO_LIST, Mode::empty())?.into())
}

fn entries_of(folder: &File) -> Result<Vec<DirEntry>> {
    let (mut buffer, mut entries) = ([MaybeUninit::uninit(); 32 << 10], Vec::new());
    let mut listing = RawDir::new(folder, &mut buffer);
    while let Some(entry) = listing.next().transpose()? {
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        // Some filesystems do not list types.
        let kind = match entry.file_type() {
            FileType::Unknown => statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)
                .map_or(FileType::Unknown, |found| FileType::from_raw_mode(found.st_mode)),
            kind => kind,
        };
        if name != "." && name != ".." {
            entries.push(DirEntry { name: name.to_owned(), kind, inode: entry.ino() });
        }
    }
    Ok(entries)
}
