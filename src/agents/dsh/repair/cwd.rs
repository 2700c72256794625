//! Finds the working directory that a project folder stands for. Its name cannot be read backwards,
//! so each guess is checked by deriving the name again.

use std::io;
use std::path::{Path, PathBuf};

use memchr::memmem;

use crate::agents::dsh::mend::WorkingCopy;
use crate::agents::dsh::names::{project_folder, session_id};
use crate::sys;

/// The harness tells the model its directory after these words.
const CUE: &[u8] = b"orking directory";
const LONGEST_PATH: usize = 4096;

/// From the log's own text, else from the folders of this machine, else with each `-` as a `/`.
pub fn of_project(project: &str, copy: &WorkingCopy) -> io::Result<Option<String>> {
    let spelled = || session_id(inner(project)?).map(|name| format!("/{}", name.replace('-', "/")));
    Ok(copy.find(|row| mentioned(project, row))?.or_else(|| on_disk(project)).or_else(spelled))
}

fn inner(project: &str) -> Option<&str> {
    project.strip_prefix("--")?.strip_suffix("--")
}

fn mentioned(project: &str, row: &[u8]) -> Option<String> {
    memmem::find_iter(row, CUE).find_map(|at| {
        let text = String::from_utf8_lossy(&row[at..row.len().min(at + LONGEST_PATH)]);
        let path = &text[text.find('/').filter(|&start| start < 2 * CUE.len())?..];
        let ends = path.match_indices(['.', '\\', '"', ' ']).map(|(end, _)| &path[..end]);
        ends.take(32).find(|path| project_folder(Some(path)) == project).map(str::to_owned)
    })
}

/// A directory that exists, and whose project folder this is.
pub fn on_disk(project: &str) -> Option<String> {
    let mut folders = vec![PathBuf::from("/")];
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
