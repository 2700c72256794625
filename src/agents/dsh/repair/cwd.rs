//! Finds the working directory that a project folder stands for, when a header has lost its `cwd`.
//!
//! DSH derives the folder's name from the directory in a way that cannot be reversed. So this module guesses, and
//! checks a guess by deriving the name again.

use std::io;
use std::path::{Path, PathBuf};

use memchr::memmem;

use super::working_copy::WorkingCopy;
use crate::agents::Platform;
use crate::agents::dsh::names::{project_folder, session_id};
use crate::sys;

/// DSH tells the model its directory after these words. The first letter is left out, since it may be a capital.
const CUE: &[u8] = b"orking directory";
const LONGEST_PATH: usize = 4096;

/// Guesses the directory of a project folder. It looks in the log's own text first, and then among the folders of
/// this machine. As a last resort, it reads each `-` in the name as a path separator.
pub fn of_project(project: &str, copy: &WorkingCopy, platform: Platform) -> io::Result<Option<String>> {
    let here = || on_disk(project).filter(|_| platform == Platform::HOST);
    let spelled = || {
        let name = session_id(inner(project)?)?;
        Some(match drive_of(project).filter(|_| platform == Platform::Windows) {
            Some(drive) => format!("{drive}:{}", name[1..].replace('-', "\\")),
            None => format!("/{}", name.replace('-', "/")),
        })
    };
    let is_usable = |cwd: &String| platform.is_absolute(cwd.as_bytes());
    Ok(mentioned_in(copy, project)?.filter(is_usable).or_else(here).or_else(spelled))
}

/// Returns the project's directory if the log's own text names it. The path may be one of another operating system.
pub fn mentioned_in(copy: &WorkingCopy, project: &str) -> io::Result<Option<String>> {
    copy.find(|row| mentioned(project, row))
}

/// Returns the name of a project folder without the `--` at each end.
fn inner(project: &str) -> Option<&str> {
    project.strip_prefix("--")?.strip_suffix("--")
}

/// Returns the letter of a Windows drive, if the project's name could start with one.
fn drive_of(project: &str) -> Option<char> {
    match inner(project)?.as_bytes() {
        [drive, b'-', ..] if drive.is_ascii_alphabetic() => Some(char::from(*drive)),
        _ => None,
    }
}

/// Returns a path that follows [`CUE`] in this row and belongs to this project folder.
fn mentioned(project: &str, row: &[u8]) -> Option<String> {
    memmem::find_iter(row, CUE).find_map(|at| {
        // Each backslash of a quoted path inside a JSON string has been escaped twice, and so appears four times.
        let text = String::from_utf8_lossy(&row[at..row.len().min(at + LONGEST_PATH)]);
        let text = text.replace(r"\\\\", r"\\");
        let on_drive = drive_of(project).and_then(|drive| text.find(&format!(r"{drive}:\\")));
        let start =
            on_drive.into_iter().chain(text.find('/')).min().filter(|&start| start < 2 * CUE.len())?;
        let ends =
            text[start..].match_indices(['.', '\\', '"', ' ']).map(|(end, _)| &text[start..start + end]);
        let mut paths = ends.take(64).map(|path| path.replace(r"\\", r"\"));
        paths.find(|path| project_folder(Some(path)) == project)
    })
}

/// Searches this machine for an existing directory whose project folder has this name.
pub fn on_disk(project: &str) -> Option<String> {
    let drive = drive_of(project).filter(|_| Platform::HOST == Platform::Windows);
    let mut folders = vec![PathBuf::from(drive.map_or("/".to_owned(), |drive| format!("{drive}:\\")))];
    let name_of = |folder: &Path| folder.to_str().map(|folder| project_folder(Some(folder)));
    while let Some(folder) = folders.pop() {
        let mut children: Vec<PathBuf> = sys::entries(&folder).map(|(child, _)| child).collect();
        children.sort();
        for (child, name) in children.iter().filter_map(|child| Some((child, name_of(child)?))) {
            if name == project && child.is_dir() {
                return child.to_str().map(str::to_owned);
            } else if project.starts_with(&name[..name.len() - 1])
                && name.len() < project.len()
                && child.is_dir()
            {
                folders.push(child.clone());
            }
        }
    }
    None
}
