//! Editing logs in a working folder: `checkout` fills it, and `save` stores what was changed there.
//!
//! [`WorkingFolder`](crate::store::working::WorkingFolder) keeps the files and their record in step. This module
//! decides what becomes of each file. A failure with one file never stops the others.

pub mod checkout;
mod place;
pub mod save;

use std::path::Path;

pub use place::ensure_outside_stores;

use crate::command_line::CommandLine;
use crate::error::{Error, ErrorKind, Hint};
use crate::error_code::ErrorCode;

/// Builds the error for a file with unsaved changes, whose `log` is not there any more.
fn log_is_gone(log: &Path, folder: &Path) -> Error {
    let message = format!("its log {} was moved or deleted after the checkout", crate::printable::path(log));
    Error::new(ErrorKind::Stale, log, ErrorCode::Stale, message).with_hint(start_over(folder))
}

/// Returns the way out for a stale file.
fn start_over(folder: &Path) -> Hint {
    let purpose = "move this file away; then, to get a fresh one in which to make the edit again";
    Hint::command(purpose, CommandLine::on("checkout", folder))
}
