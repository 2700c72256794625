//! What the mount refuses, a command does. This words those refusals, each with its command in full.

use std::path::Path;

use super::context::MountContext;
use super::view::{Denied, Section, Target};
use crate::agents::edit::Editor;
use crate::agents::{Rule, layout};
use crate::command_line::CommandLine;
use crate::error::{Error, ErrorKind, Hint};
use crate::error_code::ErrorCode;
use crate::frames::Source;
use crate::printable;

/// No header is longer.
const LONGEST_HEADER: u64 = 1 << 20;

/// For `from`, which is `log` or a folder that holds it, and was renamed to the real path `to`.
pub fn not_moved(from: &Path, log: &Path, to: Option<&Path>) -> Denied {
    let why = "the mount moves no logs, because a session is found by its path";
    let hint = to.and_then(|to| how_to_move(from, log, to));
    Denied::because(why, hint.unwrap_or_else(|| how_to_remove(from)))
}

fn how_to_move(from: &Path, log: &Path, to: &Path) -> Option<Hint> {
    let (root, editor) = (layout::store_root(log)?, layout::agent_of(log).editor()?);
    let session = if from == log { log.parent()? } else { from };
    if project_of(root, to)? != project_of(root, log)? {
        let (directory, doubt) = directory_at(editor, root, to)?;
        let line = CommandLine::on("move", session).arg(directory);
        return Some(Hint::command(format!("{doubt}to give it another working directory"), line));
    }
    let fork = Hint::command("to have it under a new id", CommandLine::on("fork", session));
    Some(format!("{fork}; {}", how_to_remove(from)).into())
}

/// For the text of a new `log` that was refused because its header is of a session that belongs elsewhere.
pub fn instead_of_copy(
    context: &MountContext,
    error: &Error,
    log: &Path,
    text: &mut dyn Source,
    kept: &Path,
) -> Option<Hint> {
    if !matches!(error.code, ErrorCode::Rule(Rule::HeaderPath | Rule::DuplicateId)) {
        return None;
    }
    let (root, editor) = (layout::store_root(log)?, layout::agent_of(log).editor()?);
    let start = text.to_vec(0..text.len().min(LONGEST_HEADER)).ok()?;
    let original = editor.log_with_id_of(root, start.split(|&byte| byte == b'\n').next()?);
    let original = original.and_then(|log| context.store.open(&log).ok());
    let is_copy = original.as_ref().is_some_and(|log| log.text.index().describes(text).unwrap_or(false));
    let (directory, doubt) = directory_at(editor, root, log).unzip();
    let doubt = doubt.unwrap_or_default();
    let Some(original) = original.filter(|_| is_copy) else {
        let cwd = directory.iter().flat_map(|directory| ["--cwd", directory]);
        let line = CommandLine::on("import", kept).arg("--root").path(root).args(cwd);
        return Some(Hint::command(format!("{doubt}to add it as a session"), line));
    };
    let fork = CommandLine::on("fork", &original.path);
    let purpose = format!("{doubt}to copy the session under a new id");
    Some(match directory.filter(|_| project_of(root, log) != project_of(root, &original.path)) {
        Some(directory) => {
            // `fork` prints the new id, which the shell passes on to `move`.
            let start = CommandLine::sessionfs("move").arg("--root").path(root);
            format!("{purpose}, run `{start} \"$({fork})\" {}`", printable::word(directory.as_bytes())).into()
        }
        None => Hint::command(purpose, fork),
    })
}

fn project_of<'a>(root: &Path, path: &'a Path) -> Option<&'a Path> {
    path.ancestors().find(|folder| folder.parent() == Some(root))
}

/// The working directory of the sessions at `path`, and what to say of it first.
fn directory_at(editor: &dyn Editor, root: &Path, path: &Path) -> Option<(String, &'static str)> {
    let directory = editor.cwd_of(project_of(root, path)?)?;
    let doubt = if directory.is_guessed {
        "the directory is only guessed from the folder's name, so check it; "
    } else {
        ""
    };
    Some((directory.path, doubt))
}

/// For a lock or a link that only an agent would ask for.
pub fn agent_on_mount(context: &MountContext, real: &Path) -> Error {
    let message = "an agent cannot run on the mount, where its locks and appends would not be the store's";
    Error::new(ErrorKind::Invalid, real, ErrorCode::AgentOnMount, message)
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
    Error::new(
        ErrorKind::Invalid,
        &target.stored,
        ErrorCode::NotDeleted,
        format!("{why}, so this one is back"),
    )
    .with_hint(hint)
}

fn how_to_remove(path: &Path) -> Hint {
    Hint::command("to take it out of the store", CommandLine::on("quarantine", path))
}

pub fn still_being_written() -> Denied {
    Denied::because("a new file there is not stored yet", "let its writer finish first")
}

pub fn file_not_deleted(real: &Path) -> Error {
    let message = "the mount deletes no file here, so this one is back";
    Error::new(ErrorKind::Invalid, real, ErrorCode::NotDeleted, message)
        .with_hint(Hint::command("if no session needs it", CommandLine::program("rm").path(real)))
}
