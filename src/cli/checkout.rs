use std::path::{Path, PathBuf};

use super::columns::session_name;
use super::locate::Located;
use super::output::{Failure, print_stderr, print_stdout};
use super::{Global, Outcome, Status, locate, state_folders};
use crate::agents::layout;
use crate::command_line::CommandLine;
use crate::ops::catalog::own_folder;
use crate::ops::working::checkout::{CheckedOut, FileState, Selection, checkout};
use crate::ops::working::ensure_outside_stores;
use crate::own_folders;
use crate::printable::{self, count};
use crate::store::Store;
use crate::store::history::ExactPath;
use crate::store::working::{CheckoutSource, WorkingFolder};
use crate::sys;

const EXAMPLES: &str = "\
Example:
  sessionfs checkout ~/work
  sed -i 's/old-model/new-model/g' ~/work/sessions/*/*/session*.jsonl
  sessionfs diff ~/work
  sessionfs save ~/work";

/// Write logs as plain files into a working folder, for sed, jq or an editor
///
/// Each log gets the path that a mount gives it, below DIR/sessions. `sessionfs save DIR` stores what you change
/// there. Run again, it refreshes the files that have no unsaved changes, and names the others.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct CheckoutArgs {
    /// A new or empty folder, or an earlier working folder
    dir: PathBuf,
    /// Sessions, roots or folders of logs [default: what DIR already has, else DSH's root]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn run(global: &Global, args: &CheckoutArgs) -> Outcome {
    let dir = locate::canonical(&args.dir);
    let mut located = Vec::new();
    if args.paths.is_empty() && global.default_root.is_none() && own_folders::is_working_folder(&dir) {
        located = locate::sources_of(&dir)?;
    }
    if located.is_empty() {
        located = locate::existing(global, &args.paths)?;
    }
    let store = Store::new(global.config_to_list(&located));
    let mut selection = Selection::of(&store, located.iter().map(source).collect())?;
    let roots = locate::roots_of_agents(global).iter().map(|root| locate::canonical(root)).collect();
    ensure_outside_stores(&dir, &[selection.roots(), roots].concat())?;
    let unlisted = std::mem::take(&mut selection.unlisted).into_iter();
    let mut status = unlisted.map(|error| Failure::Store(error).report()).max().unwrap_or(Status::Fine);
    if selection.is_empty() && !(args.paths.is_empty() && own_folders::is_working_folder(&dir)) {
        return Err(Failure::about(&located[0].path, "there is no log here to check out"));
    }

    let mut folder = WorkingFolder::create(&store, &dir)?;
    located.iter().for_each(|found| state_folders::register(&found.path, &store.config));
    let (mut fresh, mut left) = (0, 0);
    for CheckedOut { path, session, state, damage } in checkout(&store, &mut folder, selection)? {
        let state = match state {
            Ok(state) => state,
            Err(error) => {
                status = status.max(Failure::Store(error).report());
                continue;
            }
        };
        fresh += u64::from(matches!(state, FileState::Written | FileState::Current));
        left += u64::from(matches!(state, FileState::Edited | FileState::Stale | FileState::Orphaned));
        let name = session.map(|session| format!("  {}", session_name(&session.id, &session.about)));
        print_stdout(format_args!("{}{}{}", printable::path(&path), name.unwrap_or_default(), remark(state)));
        damage.iter().for_each(|damage| print_stderr(damage.line_for(&path)));
    }
    let left = if left > 0 { format!(", {left} left alone") } else { String::new() };
    let save = state_folders::with_state_dir(CommandLine::on("save", &dir), &store.config);
    print_stderr(format_args!(
        "{} up to date{left}; to store your edits, run `{save}`",
        count(fresh, "file")
    ));
    Ok(status)
}

/// The log that an agent reads stands for its session, so that a later checkout finds the log's upgrade.
fn source(found: &Located) -> CheckoutSource {
    let is_read = |folder: &&Path| layout::logs_of_session(folder).last() == Some(&found.path);
    let path = own_folder(&found.path).filter(is_read).unwrap_or(&found.path);
    let given = sys::absolute(&found.given).unwrap_or_else(|_| found.path.clone());
    CheckoutSource { path: ExactPath(path.to_owned()), given: ExactPath(given) }
}

fn remark(state: FileState) -> &'static str {
    match state {
        FileState::Written | FileState::Current => "",
        FileState::Edited => ": not refreshed, because it has unsaved changes",
        FileState::Stale => {
            ": not refreshed, because it has unsaved changes. It is stale, since its log has changed too: move it \
             away, and check out again"
        }
        FileState::Orphaned => ": not refreshed, because its log was moved or deleted",
        FileState::Removed => ": removed, because it is of a log that was upgraded, moved or deleted",
    }
}
