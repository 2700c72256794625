//! What the mount refuses, a command does. This words those refusals, each with its command in full.

use std::path::Path;

use super::context::Context;
use super::view::{Denied, Section, Target};
use crate::agents::edit::Editor;
use crate::agents::{Rule, layout};
use crate::error::{Error, ErrorKind, Hint};
use crate::frames::Source;
use crate::printable::{self, path_word};

/// No header is longer.
const LONGEST_HEADER: u64 = 1 << 20;

/// For `from`, which is `log` or a folder that holds it, and was renamed to the real path `to`.
pub fn not_moved(from: &Path, log: &Path, to: Option<&Path>) -> Denied {
    let why = "the mount moves no logs, because the harness finds them by their path";
    let hint = to.and_then(|to| how_to_move(from, log, to));
    Denied::because(why, hint.unwrap_or_else(|| how_to_remove(from)))
}

fn how_to_move(from: &Path, log: &Path, to: &Path) -> Option<Hint> {
    let (root, editor) = (layout::store_root(log)?, layout::agent_of(log).editor()?);
    let session = if from == log { log.parent()? } else { from };
    if project_of(root, to)? != project_of(root, log)? {
        let (directory, doubt) = directory_at(editor, root, to)?;
        let line = format!("sessionfs move {} {directory}", path_word(session));
        return Some(Hint::command(format!("{doubt}to give it another working directory"), line));
    }
    let fork = Hint::command("to have it under a new id", format!("sessionfs fork {}", path_word(session)));
    Some(format!("{fork}; {}", how_to_remove(from)).into())
}

/// For the text of a new `log` that was refused because its header is of a session that belongs elsewhere.
pub fn instead_of_copy(
    context: &Context,
    error: &Error,
    log: &Path,
    text: &mut dyn Source,
    kept: &Path,
) -> Option<Hint> {
    if ![Rule::HeaderPath, Rule::DuplicateId].iter().any(|rule| rule.name() == error.rule) {
        return None;
    }
    let (root, editor) = (layout::store_root(log)?, layout::agent_of(log).editor()?);
    let start = text.to_vec(0..text.len().min(LONGEST_HEADER)).ok()?;
    let original = editor.log_with_id_of(root, start.split(|&byte| byte == b'\n').next()?);
    let original = original.and_then(|log| context.store.open(&log).ok());
    let is_copy = original.as_ref().is_some_and(|log| log.text.index().describes(text).unwrap_or(false));
    let in_root = format!("--root {}", path_word(root));
    let (directory, doubt) = directory_at(editor, root, log).unzip();
    let doubt = doubt.unwrap_or_default();
    let Some(original) = original.filter(|_| is_copy) else {
        let cwd = directory.map(|directory| format!(" --cwd {directory}")).unwrap_or_default();
        let line = format!("sessionfs import {} {in_root}{cwd}", path_word(kept));
        return Some(Hint::command(format!("{doubt}to add it as a session"), line));
    };
    let fork = format!("sessionfs fork {}", path_word(&original.path));
    let line = match directory.filter(|_| project_of(root, log) != project_of(root, &original.path)) {
        Some(directory) => format!("sessionfs move {in_root} \"$({fork})\" {directory}"),
        None => fork,
    };
    Some(Hint::command(format!("{doubt}to copy the session under a new id"), line))
}

fn project_of<'a>(root: &Path, path: &'a Path) -> Option<&'a Path> {
    path.ancestors().find(|folder| folder.parent() == Some(root))
}

/// The working directory of the sessions at `path`, as a shell's word, and what to say of it first.
fn directory_at(editor: &dyn Editor, root: &Path, path: &Path) -> Option<(String, &'static str)> {
    let directory = editor.cwd_of(project_of(root, path)?)?;
    let doubt = if directory.is_guessed {
        "the directory is only guessed from the folder's name, so check it; "
    } else {
        ""
    };
    Some((printable::word(directory.path.as_bytes()).to_string(), doubt))
}

/// For a lock or a link that only an agent would ask for.
pub fn agent_on_mount(context: &Context, real: &Path) -> Error {
    let message = "an agent cannot run on the mount, where its locks and appends would not be the store's";
    Error::new(ErrorKind::Invalid, real, "agent-on-mount", message)
        .with_hint(format!("give it the root itself, {}", printable::path(&context.root.folder)))
}

pub fn not_deleted(target: &Target) -> Error {
    let (why, hint) = match &target.section {
        None => ("the mount deletes and moves no logs".to_owned(), how_to_remove(&target.stored)),
        Some(Section { division, number }) => (
            format!("the mount deletes no {}s", division.noun()),
            division.how_to_remove(&target.stored, *number),
        ),
    };
    Error::new(ErrorKind::Invalid, &target.stored, "not-deleted", format!("{why}, so this one is back"))
        .with_hint(hint)
}

fn how_to_remove(path: &Path) -> Hint {
    Hint::command("to take it out of the store", format!("sessionfs quarantine {}", path_word(path)))
}

pub fn still_being_written() -> Denied {
    Denied::because("a new file there is not stored yet", "let its writer finish first")
}

pub fn file_not_deleted(real: &Path) -> Error {
    let message = "the mount deletes no file here, so this one is back";
    Error::new(ErrorKind::Invalid, real, "not-deleted", message)
        .with_hint(Hint::command("if no session needs it", format!("rm {}", path_word(real))))
}
