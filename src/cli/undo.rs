use std::path::PathBuf;

use super::options::SaveFlags;
use super::output::{Failure, print_stdout, warn};
use super::{Global, Outcome, Status, locate};
use crate::printable::{self, Printable};
use crate::store::Store;
use crate::store::history::Author;
use crate::store::undo::Undone;

/// Take back the newest run, byte for byte; run it again for the one before
///
/// A run is what one process stored: one `repair`, or one `sed -i` over many logs. What an undo
/// replaces is kept in the history.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sessionfs undo ~/.dsh/sessions/*/chat")]
pub struct Args {
    /// Take back only what is at or below this root, folder or log
    path: Option<PathBuf>,
    #[command(flatten)]
    save: SaveFlags,
}

pub fn run(global: &Global, args: &Args) -> Outcome {
    let located = [locate::one(args.path.as_deref())?];
    let store = Store::new(args.save.apply(global.config(&located)));
    let report = |Undone { receipt, warnings }| {
        let (path, action) = (printable::path(&receipt.path.0), receipt.action.name());
        print_stdout(format_args!("{path}: took back the {action} by {}", Printable(&receipt.command)));
        warn(&receipt.path.0, &warnings);
    };
    match store.undo(&located[0].path, &Author::this_process(), report)? {
        true => Ok(Status::Fine),
        false => {
            Err(Failure::about(&located[0].path, "there is nothing to undo here; see `sessionfs history`"))
        }
    }
}
