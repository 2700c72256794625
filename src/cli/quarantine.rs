//! The `quarantine` command, which moves logs or session folders out of their root.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::options::SaveFlags;
use super::output::{Failure, print_stdout, warn};
use super::{Global, Outcome, Status, locate};
use crate::agents::layout;
use crate::agents::notices::GivenNotices;
use crate::agents::survey::Survey;
use crate::ops::check;
use crate::printable;
use crate::store::Store;
use crate::store::commit::ChangeRecord;
use crate::store::history::{Action, Author};

/// Set logs or sessions aside in sessionfs's own folder, without deleting them
///
/// Nothing is deleted, and `sessionfs undo` puts it back. When an upgrade wrote a broken log, DSH returns to the
/// log in the older format only once the newer one is gone.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sessionfs quarantine ~/.dsh/sessions/*/chat/session.v4.jsonl.zstd")]
pub struct QuarantineArgs {
    /// A log, a session folder, or a stray file or folder in a root
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    save: SaveFlags,
}

pub fn run(global: &Global, args: &QuarantineArgs) -> Outcome {
    let located = locate::existing_exactly(global, &args.paths)?;
    args.paths.iter().zip(&located).try_for_each(|(given, located)| locate::refuse_frame(given, located))?;
    let store = Store::new(args.save.apply(global.config(&located)));
    located.iter().try_for_each(|located| ensure_movable(&located.path, store.state.folder()?))?;

    // Each move takes only a moment, so Ctrl-C waits for all of them.
    let _hold = store.state.shutdown.hold();
    let (author, mut status) = (Author::this_process(), Status::Fine);
    let mut notices = GivenNotices::default();
    for path in located.iter().map(|located| &located.path) {
        match store.quarantine(path, ChangeRecord::new(&author, Action::Quarantine)) {
            Ok((now_at, committed)) => {
                print_stdout(format_args!(
                    "{}: moved to {}",
                    printable::path(path),
                    printable::path(&now_at)
                ));
                warn(path, &notices.unsaid(&committed.warnings));
            }
            Err(error) => status = status.max(Failure::Store(error).report()),
        }
    }
    let sessions: BTreeSet<_> = located.iter().filter_map(|located| located.path.parent()).collect();
    sessions.into_iter().for_each(|session| warn_if_broken(&store, session));
    Ok(status)
}

/// Warns if the log that the agent now reads in this folder is broken. It is an older generation, whose faults did
/// not matter before.
fn warn_if_broken(store: &Store, session: &Path) {
    let Some(uncovered) = layout::logs_of_session(session).pop() else { return };
    let survey = Survey::of(std::slice::from_ref(&uncovered), &store.config.rules).unwrap_or_default();
    if survey.items.iter().any(|item| check::file(store, item, 0).errors > 0) {
        let folder = printable::path_word(session);
        warn(
            &uncovered,
            &[format!("DSH reads this log now, and refuses it; run `sessionfs repair {folder}`")],
        );
    }
}

/// Refuses anything that is not a log, a session folder or a part of a root, so that a typing mistake cannot move a
/// home folder.
fn ensure_movable(path: &Path, state_dir: &Path) -> Result<(), Failure> {
    let is_in_store = path.ancestors().skip(1).take(3).any(layout::is_root);
    let is_session = || !layout::logs_of_session(path).is_empty();
    if layout::is_lock(path) {
        Err(Failure::about(path, "DSH's lock must stay where it is; it does no harm"))
    } else if layout::is_root(path) || state_dir.starts_with(path) || path.starts_with(state_dir) {
        Err(Failure::about(path, "name the logs or session folders to move, not a root or the state folder"))
    } else if is_in_store || path.is_file() && layout::is_log(path) || is_session() {
        Ok(())
    } else {
        Err(Failure::about(path, "this is no log, no session folder and not in a root; move it with `mv`"))
    }
}
