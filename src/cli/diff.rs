use std::path::{Path, PathBuf};

use super::columns::{clip, session_name};
use super::options::RuleFlags;
use super::output::{Failure, print_stderr, print_stdout};
use super::{Global, Outcome, Status, locate, state_folders};
use crate::agents::{Rule, Version};
use crate::error::{self, Context};
use crate::error_code::ErrorCode;
use crate::frames::{FileSource, Slice, Source};
use crate::ops::catalog::Catalog;
use crate::ops::diff::last_run::{self, Effect, RunChange};
use crate::ops::diff::{self, Difference, RowDiff, RowEdit};
use crate::ops::working::save::{EditedFile, SaveRequest};
use crate::own_folders;
use crate::printable::{self, Printable, count};
use crate::store::history::Author;
use crate::store::save::with_rows_joined;
use crate::store::working::WorkingFolder;
use crate::store::{Config, Store};
use crate::sys;

const SHOWN_TYPE: usize = 60;

/// Show what `save` would store, or what the last change of a session did
///
/// It names the turn, the line and the field, and quotes only what differs. As with diff, the exit status is 0 if
/// nothing differs, 1 if something does, and 2 if it could not tell.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  sessionfs diff ~/work\n  sessionfs diff quince")]
pub struct DiffArgs {
    /// A working folder or a file in it; or a session, or a root for its newest run
    #[arg(value_name = "DIR|SESSION")]
    path: PathBuf,
    /// Show what `save --repair` would store
    #[arg(long)]
    repair: bool,
    /// Show what `save --allow-drop` would store
    #[arg(long)]
    allow_drop: bool,
    #[command(flatten)]
    rules: RuleFlags,
}

pub fn run(global: &Global, args: &DiffArgs) -> Outcome {
    let path = locate::canonical(&args.path);
    let outcome = match own_folders::working_folder_around(&path).filter(|_| path.exists()) {
        Some(_) => of_working_folder(global, args),
        None => of_last_run(global, &args.path),
    };
    outcome.or_else(|failure| Ok(trouble(failure)))
}

/// Reports a failure. The status 1 means here that something differs, so a refusal must not end with it.
fn trouble(failure: Failure) -> Status {
    failure.report();
    Status::CouldNotRun
}

fn of_working_folder(global: &Global, args: &DiffArgs) -> Outcome {
    let (dir, within) = locate::working_folder(&args.path)?;
    let mut config = args.rules.apply(global.config_to_list(&locate::sources_of(&dir)?));
    // An open session only has to wait, and what will be stored is the same.
    config.rules.ignores_locks = true;
    let store = Store::new(Config { is_dry: true, allow_drop: args.allow_drop, ..config });
    let folder = WorkingFolder::open(&store, &dir)?;
    let request = SaveRequest { store: &store, within: &within, repair: args.repair };
    let (edited, left) = request.edited_files(&folder);

    let (mut status, mut catalog) = (Status::Fine, Catalog::default());
    for outcome in left {
        status =
            status.max(outcome.stored.map_or_else(|error| Failure::Store(error).report(), |_| Status::Fine));
    }
    for file in &edited {
        let heading = heading(&store, &mut catalog, &file.path, &file.log);
        status = status.max(of_file(&request, &folder, file, &heading).unwrap_or_else(|error| {
            print_stderr(error.line_for(&file.path));
            if error.is_refusal() { Status::Problems } else { Status::CouldNotRun }
        }));
    }
    Ok(status)
}

/// A file that would be refused is compared as it is, with each row on one line, since that helps to find the
/// mistake.
fn of_file(
    request: &SaveRequest,
    folder: &WorkingFolder,
    file: &EditedFile,
    heading: &str,
) -> error::Result<Status> {
    let log = request.open_log(folder, file)?;
    let refusal = match request.submit(folder, file, &log, &Author::this_process()) {
        Ok(None) => return Ok(Status::Fine),
        Ok(Some(saved)) => {
            print_stdout(heading);
            return print_rows(&log, u64::MAX, &mut saved.version.text.reader()).map(|()| Status::Problems);
        }
        // An empty file differs in every row, and so does one that is no JSON from its first byte, such as UTF-16.
        Err(error)
            if file.is_empty() || error.code == ErrorCode::Rule(Rule::Json) && error.at == Some((1, 1)) =>
        {
            return Err(error);
        }
        Err(error) if !error.is_refusal() => return Err(error),
        Err(refusal) => refusal,
    };
    // The rows that the log has gained since the checkout are not missing from the file.
    let (old_lines, caveat) = match file.recorded.base.added_since(&log) {
        Ok(added) => (
            log.text.line_at(added.start).doing("read it", &log.path)? - 1,
            "would be refused, and is compared as it is",
        ),
        Err(_) => (u64::MAX, "is stale, and is compared with the log as it is now"),
    };
    print_stdout(format_args!("{heading}: it {caveat}"));
    let opened = sys::open_regular(&file.path).doing("read it", &file.path)?;
    let mut text = FileSource::whole(&opened).doing("read it", &file.path)?;
    let joined =
        with_rows_joined(&mut text, &request.store.state.spool_dir()).doing("read it", &file.path)?;
    print_rows(&log, old_lines, &mut FileSource::whole(&joined).doing("read it", &file.path)?)?;
    Err(refusal)
}

fn of_last_run(global: &Global, given: &Path) -> Outcome {
    let located = [locate::one(global, Some(given))?];
    let path = &located[0].path;
    let stores = state_folders::stores_unless_chosen(global.config_to_list(&located), &located);
    stores.iter().for_each(Store::recover);
    let changes = last_run::changes(&stores, path)?;
    if changes.is_empty() {
        sys::fs::symlink_metadata(path).map_err(|error| Failure::about(path, error))?;
        print_stderr(format_args!("{}: sessionfs has changed nothing here", printable::path(path)));
    }
    let mut catalog = Catalog::default();
    let statuses = changes.iter().map(|change| {
        of_change(&stores[0], &mut catalog, change)
            .map_or_else(|error| trouble(error.into()), |()| Status::Problems)
    });
    Ok(statuses.max().unwrap_or(Status::Fine))
}

fn of_change(store: &Store, catalog: &mut Catalog, change: &RunChange) -> error::Result<()> {
    let (effect, receipt) = (change.effect(store)?, &change.first.receipt);
    let heading = heading(store, catalog, &receipt.path.0, &change.first.now_at);
    print_stdout(format_args!("{heading}: {} by {}", receipt.action.name(), Printable(&receipt.command)));
    match effect {
        Effect::MovedTo(to) => print_stdout(format_args!("moved to {}", printable::path(&to))),
        Effect::Created => print_stdout("added as a new file"),
        Effect::Removed => print_stdout("removed"),
        Effect::Edited { before, now, len_after } => {
            if len_after.is_none() {
                print_stdout("Another program has rewritten the log since, and its changes show too.");
            }
            let range = 0..len_after.unwrap_or(now.text.len());
            print_rows(&before, u64::MAX, &mut Slice { text: &mut now.text.reader(), range })?;
        }
    }
    Ok(())
}

/// Returns `shown`, with the title of the session in `log` if that can be read.
fn heading(store: &Store, catalog: &mut Catalog, shown: &Path, log: &Path) -> String {
    let name =
        catalog.session(store, log).map(|session| format!("  {}", session_name(&session.id, &session.about)));
    format!("{}{}", printable::path(shown), name.unwrap_or_default())
}

fn print_rows(old: &Version, old_lines: u64, text: &mut dyn Source) -> error::Result<()> {
    let renumbered = diff::compare(old, old_lines, text, print_row)?;
    if renumbered.rows > 0 {
        let members = Vec::from_iter(renumbered.members).join(", ");
        print_stdout(format_args!(
            "Only numbers differ in {}: {members}",
            count(renumbered.rows, "more row")
        ));
    }
    Ok(())
}

fn print_row(RowDiff { turn, line, kind, edit }: RowDiff) {
    let kind = kind.map(|kind| format!(", {}", clip(&kind, SHOWN_TYPE))).unwrap_or_default();
    let place = format!("turn {turn}, line {line}{kind}");
    let found = match edit {
        RowEdit::Inserted(row) => return print_stdout(format_args!("{place}: inserted\n  + {row}")),
        RowEdit::Deleted(row) => return print_stdout(format_args!("{place}: deleted\n  - {row}")),
        RowEdit::Changed(found) => found,
    };
    if found.shown.is_empty() {
        print_stdout(format_args!("{place}: only its spelling differs"));
    }
    for Difference { member, old, new } in found.shown {
        print_stdout(format_args!("{place}: {member}"));
        old.iter().for_each(|old| print_stdout(format_args!("  - {old}")));
        new.iter().for_each(|new| print_stdout(format_args!("  + {new}")));
    }
    if found.unshown > 0 {
        print_stdout(format_args!("{place}: and {}", count(found.unshown, "more difference")));
    }
}
