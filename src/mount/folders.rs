//! Lists a folder of the store, with the type and the inode of each entry.

use std::ffi::{OsStr, OsString};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{AtFlags, FileType, Mode, OFlags, RawDir, open, statat};

use super::errno::Result;

pub struct DirEntry {
    pub name: OsString,
    pub kind: FileType,
    pub inode: u64,
}

pub fn entries(folder: &Path) -> Result<Vec<DirEntry>> {
    let folder = &open(folder, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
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
