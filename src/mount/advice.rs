//! What the mount refuses, a command does. This words those refusals, each with its command in full.

use std::path::Path;

use super::context::Context;
use super::view::{Denied, Section, Target};
use crate::error::{Error, ErrorKind, Hint};
use crate::printable::path_word;

/// For a log, or a folder that holds one, that was renamed to the real path `to`.
pub fn not_moved(_context: &Context, from: &Path, _to: Option<&Path>) -> Denied {
    let why = "the mount moves no logs, because the harness finds them by their path";
    Denied::because(why, how_to_remove(from))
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
