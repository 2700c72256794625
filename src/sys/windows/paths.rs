//! Paths have a drive, ignore case, and may be longer than 260 characters.
//!
//! Inside the program a path is spelled as users spell it, `C:\…`, whatever its length. The standard library
//! adds `\\?\` where a call needs it, and [`verbatim`] does so for our own calls.

use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf, Prefix};

/// PowerShell 5 and cmd leave a leading `~` to the program.
pub fn absolute(path: &Path) -> io::Result<PathBuf> {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => std::path::absolute(home.join(rest)),
        _ => std::path::absolute(path),
    }
}

/// Resolves links and junctions, and gives each name the case that it is stored in.
pub fn canonicalize(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    let exact = std::fs::canonicalize(path)?;
    let start = match prefix(&exact) {
        Some(Prefix::VerbatimDisk(drive)) => format!("{}:", char::from(drive.to_ascii_uppercase())).into(),
        Some(Prefix::VerbatimUNC(server, share)) => joined([r"\\".as_ref(), server, r"\".as_ref(), share]),
        _ => return Ok(exact),
    };
    let usual = with_prefix(start, &exact);
    // A name that ends in a dot, or that is a device's, means another file without `\\?\`.
    Ok(if std::path::absolute(&usual).is_ok_and(|read| read == usual) { usual } else { exact })
}

pub(super) fn verbatim(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let start = match prefix(&path) {
        Some(Prefix::Disk(drive)) => format!(r"\\?\{}:", char::from(drive)).into(),
        Some(Prefix::UNC(server, share)) => joined([r"\\?\UNC\".as_ref(), server, r"\".as_ref(), share]),
        _ => return Ok(path),
    };
    Ok(with_prefix(start, &path))
}

/// The absolute `path`, re-rooted in `folder`: `D:\a` is `D\a` there, and `\\host\share\a` is `UNC\host\share\a`.
pub fn below(folder: &Path, path: &Path) -> PathBuf {
    let mut whole = folder.to_owned();
    match prefix(path) {
        Some(Prefix::Disk(drive) | Prefix::VerbatimDisk(drive)) => {
            whole.push(char::from(drive.to_ascii_uppercase()).to_string());
        }
        Some(Prefix::UNC(server, share) | Prefix::VerbatimUNC(server, share)) => {
            whole.extend(["UNC".as_ref(), server, share]);
        }
        Some(Prefix::Verbatim(volume) | Prefix::DeviceNS(volume)) => whole.push(volume),
        None => {}
    }
    whole.extend(names(path));
    whole
}

/// Whether `path` is `folder` or lies below it, going by their names.
pub fn is_within(path: &Path, folder: &Path) -> bool {
    let folded = |path: &Path| PathBuf::from(path.to_string_lossy().to_lowercase());
    folded(path).starts_with(folded(folder))
}

fn prefix(path: &Path) -> Option<Prefix<'_>> {
    match path.components().next()? {
        Component::Prefix(prefix) => Some(prefix.kind()),
        _ => None,
    }
}

fn names(path: &Path) -> impl Iterator<Item = Component<'_>> {
    path.components().filter(|part| matches!(part, Component::Normal(_)))
}

fn joined(parts: [&std::ffi::OsStr; 4]) -> OsString {
    parts.into_iter().collect()
}

fn with_prefix(mut start: OsString, path: &Path) -> PathBuf {
    start.push(r"\");
    let mut whole = PathBuf::from(start);
    whole.extend(names(path));
    whole
}
