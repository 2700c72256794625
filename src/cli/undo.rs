//! The `undo` command, which takes back the newest run in any of the state folders.

use std::path::{Path, PathBuf};

use super::history::Titles;
use super::options::SaveFlags;
use super::output::{Failure, print_stdout, warn};
use super::{Global, Outcome, Status, locate, state_folders};
use crate::agents::notices::GivenNotices;
use crate::command_line::{CommandLine, Suggestion};
use crate::error::{Error, Hint};
use crate::error_code::ErrorCode;
use crate::ops::catalog::Catalog;
use crate::printable::{self, Printable};
use crate::store::Store;
use crate::store::history::{Action, Author};
use crate::store::undo::Undone;

/// Take back the latest change, byte for byte; run it again for the one before
///
/// One `undo` takes back one command, such as a `repair` or a `sed -i` over many logs. What an undo
/// replaces is kept in the history.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sessionfs undo ~/.dsh/sessions/*/chat")]
pub struct UndoArgs {
    /// Take back only what is at or below this session, root, folder or log
    path: Option<PathBuf>,
    #[command(flatten)]
    save: SaveFlags,
}

pub fn run(global: &Global, args: &UndoArgs) -> Outcome {
    let located = [locate::one(global, args.path.as_deref())?];
    let (path, config) = (&located[0].path, args.save.apply(global.config(&located)));
    let stores = state_folders::stores_unless_chosen(config, &located);
    if stores.iter().filter(|store| store.recover_as_undo(path)).count() > 0 {
        print_stdout(format_args!(
            "{}: cleared up after the interrupted run; undo again to take back the run before it",
            printable::path(path)
        ));
        return Ok(Status::Fine);
    }
    let store = with_newest_run(&stores, path)?;
    if args.path.is_none() && global.default_root.is_none() {
        stores.iter().try_for_each(|each| refuse_if_newest_is_elsewhere(each, store, path))?;
    }
    let undone = store.undo(path, &Author::this_process()).map_err(|error| with_whole_hint(store, error))?;
    if undone.is_empty() {
        return Err(Failure::about(path, "there is nothing to undo here; see `sessionfs history`"));
    }
    let (mut titles, mut notices) = (Titles::new(store), GivenNotices::default());
    for Undone { receipt, kept, is_left, warnings } in undone {
        let (path, action) = (&receipt.path.0, receipt.action.name());
        if is_left {
            print_stdout(format_args!(
                "{}: left in place, as another session or a later run may need it",
                printable::path(path)
            ));
            continue;
        }
        let session = titles.of(path, kept).map(|title| format!(" of {title}")).unwrap_or_default();
        let command = Printable(&receipt.command);
        print_stdout(format_args!("{}: took back the {action}{session} by {command}", printable::path(path)));
        warn(path, &notices.unsaid(&warnings));
    }
    Ok(Status::Fine)
}

/// An `undo` without a path works in the default root. If the last change was made elsewhere, as in an unpacked export,
/// the user may mean that one, and would lose an older change of a real session instead.
/// `of_root` is the store whose history has the newest run in the root.
fn refuse_if_newest_is_elsewhere(store: &Store, of_root: &Store, root: &Path) -> Result<(), Failure> {
    let Some(newest) = store.history.newest_elsewhere(root)? else { return Ok(()) };
    if newest_order(of_root, root)? > Some(newest.order) {
        return Ok(());
    }
    let undo =
        |store: &Store, path| state_folders::with_state_dir(CommandLine::on("undo", path), &store.config);
    let (action, place) = (newest.receipt.action, newest.receipt.path.0);
    let place = if action == Action::Quarantine { &place } else { &newest.now_at };
    let message = format!(
        "nothing was taken back, because the newest change is outside this root. To take back that {}, run `{}`; to \
         take back the newest change in the root, run `{}`",
        action.name(),
        undo(store, place),
        undo(of_root, root)
    );
    Err(Failure::about(root, message))
}

/// Adds to the error's hint what the store does not know: a session's old directory, and the `--state-dir` flag.
fn with_whole_hint(store: &Store, error: Error) -> Error {
    let move_back = (error.code == ErrorCode::Upgraded).then(|| move_back(store, &error.path)).flatten();
    let Some(Hint::Command(Suggestion { purpose, mut command })) =
        move_back.or_else(|| error.hint.as_deref().cloned())
    else {
        return error;
    };
    if command.runs_sessionfs() {
        command = state_folders::with_state_dir(command, &store.config);
    }
    error.with_hint(Hint::command(purpose, command))
}

fn move_back(store: &Store, log: &Path) -> Option<Hint> {
    let entries = store.history.entries(log).ok()?;
    let moved = entries
        .iter()
        .rfind(|entry| entry.stands() && entry.now_at == log && entry.receipt.action == Action::Move)?;
    let before = Catalog::default().session(store, &moved.folder.text(moved.number)?).ok()?;
    let command = CommandLine::on("move", log.parent()?).path(Path::new(before.about.cwd.as_ref()?));
    Some(Hint::command("to move the session back", command))
}

fn with_newest_run<'a>(stores: &'a [Store], path: &Path) -> Result<&'a Store, Failure> {
    let mut newest = (None, &stores[0]);
    for store in stores.iter().filter(|_| stores.len() > 1) {
        let order = newest_order(store, path)?;
        if order > newest.0 {
            newest = (order, store);
        }
    }
    Ok(newest.1)
}

fn newest_order(store: &Store, path: &Path) -> Result<Option<i64>, Failure> {
    Ok(store.history.entries(path)?.iter().rfind(|entry| entry.stands()).map(|entry| entry.order))
}
