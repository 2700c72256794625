//! From a place in the root to what a header would say, and back.

use std::path::{Path, PathBuf};

use super::header::Header;
use crate::agents::dsh::layout;
use crate::agents::dsh::names::{project_folder, session_folder, session_id};
use crate::agents::edit::Directory;
use crate::sys;

/// As a session there has it, or else as the folder's name spells it.
pub fn cwd_of(project: &Path) -> Option<Directory> {
    let name = project.file_name()?.to_str()?;
    let logs = sys::folders_in(project).flat_map(|session| layout::generations(&session));
    let mut known = logs.filter_map(|(_, log)| Header::at(&log)?.cwd);
    let known = known.find(|cwd| project_folder(Some(cwd)) == name);
    known.map(|path| Directory { path, is_guessed: false }).or_else(|| {
        // Other characters are escaped as in an id.
        let spelled = session_id(name.strip_prefix("--")?.strip_suffix("--")?)?;
        let path = existing("", &spelled).unwrap_or_else(|| format!("/{}", spelled.replace('-', "/")));
        Some(Directory { path, is_guessed: true })
    })
}

/// The directory below `parent` that `rest` spells, in which a `-` may be itself or a `/`.
fn existing(parent: &str, rest: &str) -> Option<String> {
    rest.match_indices('-').map(|(end, _)| end).chain([rest.len()]).find_map(|end| {
        let path = Some(format!("{parent}/{}", &rest[..end])).filter(|path| Path::new(path).is_dir())?;
        rest.get(end + 1..).map_or(Some(path.clone()), |rest| existing(&path, rest))
    })
}

pub fn log_with_id_of(root: &Path, header: &[u8]) -> Option<PathBuf> {
    let folder = session_folder(&Header::parse(header)?.id);
    layout::logs_in_folders_named(root, folder).next()
}
