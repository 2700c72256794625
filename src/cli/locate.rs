//! Turns the paths that users give into canonical paths in a store.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::output::Failure;
use crate::agents::layout;
use crate::printable;

pub struct Located {
    /// Canonical. It need not exist.
    pub path: PathBuf,
    /// The state folder of the mount through which it was named.
    pub state_dir: Option<PathBuf>,
}

/// Each path, or the default root if there is none. All must exist.
pub fn existing(paths: &[PathBuf]) -> Result<Vec<Located>, Failure> {
    if paths.is_empty() {
        return Ok(vec![must_exist(one(None)?, "; name a root, or set DSH_HOME")?]);
    }
    paths.iter().map(|path| must_exist(one(Some(path))?, "")).collect()
}

/// The path, or the default root. It may be gone, as a quarantined log is.
pub fn one(path: Option<&Path>) -> Result<Located, Failure> {
    let path = path.map_or_else(default_root, |path| Ok(path.to_owned()))?;
    layout::remember_links(&path);
    let path = canonical(&path);
    let (path, state_dir) = through_mount(path);
    // A log may be named as it shows in a mount, without its suffix.
    let stored = || layout::stored_paths(&path).find(|stored| stored.is_file());
    let path = if path.exists() { path } else { stored().unwrap_or(path) };
    Ok(Located { path: layout::enter_home(path), state_dir })
}

/// The one log that `path` means: itself, or the one that the harness reads in a session folder.
pub fn log(path: &Path) -> Result<Located, Failure> {
    let located = must_exist(one(Some(path))?, "")?;
    refuse_frame(path, &located)?;
    if !located.path.is_dir() {
        return Ok(located);
    }
    let mut logs = layout::find_logs(&located.path).map_err(|error| Failure::about(path, error))?;
    logs.retain(|log| layout::read_instead(log).is_none());
    match &logs[..] {
        [log] => Ok(Located { path: log.clone(), ..located }),
        [] => Err(Failure::about(path, "this folder holds no log")),
        [first, ..] => {
            let message = format!(
                "this folder holds {} logs; name one, such as {}",
                logs.len(),
                printable::path(first)
            );
            Err(Failure::about(path, message))
        }
    }
}

/// A file under `frames/` stands for its log, which would surprise where a command takes all of that.
pub fn refuse_frame(given: &Path, located: &Located) -> Result<(), Failure> {
    let shown = located.path.file_name().map(layout::shown_name);
    let given = canonical(given);
    if given != located.path && located.path.is_file() && given.is_file() && given.file_name() != shown {
        return Err(Failure::about(&given, "this is one frame; name the folder above it, for the whole log"));
    }
    Ok(())
}

#[cfg(all(feature = "mount", target_os = "linux"))]
fn through_mount(path: PathBuf) -> (PathBuf, Option<PathBuf>) {
    match crate::mount::control::in_store(&path) {
        Some((real, mount)) => (real, mount.state_dir.map(|folder| folder.0)),
        None => (path, None),
    }
}

#[cfg(not(all(feature = "mount", target_os = "linux")))]
fn through_mount(path: PathBuf) -> (PathBuf, Option<PathBuf>) {
    (path, None)
}

fn must_exist(located: Located, way_out: &str) -> Result<Located, Failure> {
    match fs::symlink_metadata(&located.path) {
        Ok(_) => Ok(located),
        Err(error) => Err(Failure::about(&located.path, format_args!("{error}{way_out}"))),
    }
}

fn default_root() -> Result<PathBuf, Failure> {
    layout::default_root().ok_or_else(|| Failure::Usage("name a root, or set DSH_HOME or HOME".into()))
}

/// Resolves links as far as the path exists, and takes the rest as written.
pub fn canonical(path: &Path) -> PathBuf {
    let path = crate::sys::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved = path
        .ancestors()
        .find_map(|start| Some((fs::canonicalize(start).ok()?, path.strip_prefix(start).ok()?)));
    let Some((mut whole, rest)) = resolved else { return path };
    for part in rest.components() {
        match part {
            Component::ParentDir => _ = whole.pop(),
            _ => whole.push(part),
        }
    }
    whole
}
