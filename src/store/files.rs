//! Writes, copies and hashes files for the store. The durable functions leave a file whole or absent after a power
//! cut.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::syncs::Syncs;
use crate::frames::{self, FileSource, Source};
use crate::sys::fs::{self, File};
use crate::sys::{self, Attributes};

const PREFIX: &str = ".sessionfs-";
const SUFFIX: &str = ".tmp";

/// Returns whether this is one of our names for an unfinished file. Agents ignore such names.
pub fn is_temporary_name(name: &OsStr) -> bool {
    name.to_str().is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX))
}

/// Returns a random name, which no other process or call uses.
pub fn unique_name() -> String {
    use std::hash::{BuildHasher, RandomState};
    format!("{:016x}", RandomState::new().hash_one(std::process::id()))
}

pub fn temporary_beside(path: &Path) -> PathBuf {
    path.with_file_name(format!("{PREFIX}{}{SUFFIX}", unique_name()))
}

pub fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Returns whether anything is at `path`, without following a symbolic link.
pub fn exists(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok()
}

pub fn sync_parent(path: &Path) -> io::Result<()> {
    sys::sync_all(&File::open(parent(path))?)
}

/// Makes the missing folders of `path`, private and durable. Returns them, outermost first.
pub fn make_folders(path: &Path) -> io::Result<Vec<PathBuf>> {
    make_folders_by_next(path, &Syncs::default())
}

/// Works like [`make_folders`], but the folders are only durable [by the next](Syncs::by_next) of `syncs`.
pub fn make_folders_by_next(path: &Path, syncs: &Syncs) -> io::Result<Vec<PathBuf>> {
    make_folders_with(path, sys::create_private_folders, syncs)
}

fn make_folders_with(
    path: &Path,
    create: fn(&Path) -> io::Result<()>,
    syncs: &Syncs,
) -> io::Result<Vec<PathBuf>> {
    let mut missing: Vec<_> =
        path.ancestors().take_while(|folder| !folder.exists()).map(Path::to_owned).collect();
    missing.reverse();
    create(path)?;
    missing.iter().try_for_each(|folder| syncs.by_next(&File::open(parent(folder))?, sys::sync_all))?;
    Ok(missing)
}

/// Works like [`make_folders`], for an agent's home. The new folders get the owner of the folder above them.
pub fn make_owned_folders(path: &Path) -> io::Result<Vec<PathBuf>> {
    let made = make_folders_with(path, sys::create_agent_folders, &Syncs::default())?;
    if let Some(outermost) = made.first() {
        let like = Attributes::of(&fs::metadata(parent(outermost))?);
        made.iter().for_each(|folder| drop(File::open(folder).and_then(|folder| like.give_owner(&folder))));
    }
    Ok(made)
}

/// Replaces a small file as a whole.
pub fn write_durably(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write_by_next(path, bytes, &Syncs::default())
}

/// Works like [`write_durably`], but a power cut may empty the file before [the next](Syncs::by_next) of `syncs`.
pub fn write_by_next(path: &Path, bytes: &[u8], syncs: &Syncs) -> io::Result<()> {
    let mut file = sys::named_temporary_file(parent(path))?;
    file.write_all(bytes)?;
    syncs.by_next(file.as_file(), sys::sync_data)?;
    sys::persist(file, path)
}

pub fn copy_source(source: &mut dyn Source, mut to: &File) -> io::Result<()> {
    source.feed(0..source.len(), &mut |bytes| Ok(to.write_all(bytes)?)).map_err(io_error)
}

/// Copies all bytes without moving the file position of `from`, which other readers share.
pub fn copy_bytes(from: &File, to: &File) -> io::Result<()> {
    copy_source(&mut FileSource::whole(from)?, to)
}

/// Copies a file's bytes, owner, mode, access list and mtime, and syncs the copy.
pub fn copy_file(from: &File, to: &File) -> io::Result<()> {
    let metadata = from.metadata()?;
    let like = Attributes { modified: metadata.modified().ok(), ..Attributes::of(&metadata) };
    sys::copy_access_list(from, to)?;
    copy_bytes(from, to)?;
    drop(like.give_owner(to));
    like.give_rest(to)?;
    sys::sync_all(to)
}

/// Works like [`copy_file`], but the file at `to` appears whole or not at all.
pub fn copy_durably(from: &File, to: &Path) -> io::Result<()> {
    let copy = sys::named_temporary_file(parent(to))?;
    copy_file(from, copy.as_file())?;
    sys::persist(copy, to)
}

/// Returns the SHA-256 of the first `len` bytes.
pub fn sha256(file: &File, len: u64) -> io::Result<String> {
    FileSource::new(file, len).sha256().map_err(io_error)
}

pub fn sha256_at(path: &Path) -> io::Result<String> {
    let file = sys::open_regular(path)?;
    sha256(&file, file.metadata()?.len())
}

fn io_error(error: frames::Error) -> io::Error {
    match error {
        frames::Error::Io(error) => error,
        other => io::Error::other(other),
    }
}

/// Removes a file, or a folder with all in it, if it is there.
pub fn remove(path: &Path) -> io::Result<()> {
    let removed = fs::symlink_metadata(path)
        .and_then(|found| if found.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) });
    removed.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Removes `folder` and those above it for as long as they are empty, but not `top`.
pub fn remove_empty_folders(folder: &Path, top: &Path) {
    let inner = folder.ancestors().take_while(|folder| *folder != top && folder.starts_with(top));
    _ = inner.into_iter().try_for_each(fs::remove_dir);
}

/// Waits for the lock on a folder. On a filesystem that cannot lock folders, it returns without the lock.
pub fn lock_folder(folder: &Path) -> io::Result<File> {
    let file = File::open(folder)?;
    drop(sys::lock(&file));
    Ok(file)
}
