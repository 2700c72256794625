use std::path::{Path, PathBuf};

use super::history::Titles;
use super::options::SaveFlags;
use super::output::{Failure, print_stdout, warn};
use super::{Global, Outcome, Status, locate, state_folders};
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
    /// Take back only what is at or below this session, root, folder or log
    path: Option<PathBuf>,
    #[command(flatten)]
    save: SaveFlags,
}

pub fn run(global: &Global, args: &Args) -> Outcome {
    let located = [locate::one(args.path.as_deref())?];
    let (path, config) = (&located[0].path, args.save.apply(global.config(&located)));
    let stores = state_folders::stores_unless_chosen(config, &located);
    let store = with_newest_run(&stores, path)?;
    let undone = store.undo(path, &Author::this_process())?;
    if undone.is_empty() {
        return Err(Failure::about(path, "there is nothing to undo here; see `sessionfs history`"));
    }
    let mut titles = Titles::new(store);
    for Undone { receipt, kept, warnings } in undone {
        let (path, action) = (&receipt.path.0, receipt.action.name());
        let session = titles.of(path, kept).map(|title| format!(" of {title}")).unwrap_or_default();
        let command = Printable(&receipt.command);
        print_stdout(format_args!("{}: took back the {action}{session} by {command}", printable::path(path)));
        warn(path, &warnings);
    }
    Ok(Status::Fine)
}

fn with_newest_run<'a>(stores: &'a [Store], path: &Path) -> Result<&'a Store, Failure> {
    let mut newest = (None, &stores[0]);
    for store in stores.iter().filter(|_| stores.len() > 1) {
        store.recover();
        let order =
            store.history.entries(path)?.iter().rfind(|entry| entry.stands()).map(|entry| entry.order);
        if order > newest.0 {
            newest = (order, store);
        }
    }
    Ok(newest.1)
}
