use std::path::{Path, PathBuf};

use serde_json::json;

use super::changes::{ChangeFlags, undo_command};
use super::output::{print_stderr, print_stdout, warn};
use super::{Global, Outcome, Status, locate, state_folders};
use crate::agents::notices::GivenNotices;
use crate::error::{Error, ErrorKind, Hint};
use crate::error_code::ErrorCode;
use crate::ops::working::save::{FileOutcome, SaveRequest};
use crate::printable::{self, Printable, count};
use crate::store::working::WorkingFolder;

/// Check and store the files that were changed in a working folder
///
/// One `undo` takes all of them back. A file that is refused, or whose session is open, stays in the folder and does
/// not stop the others; the exit status is then 1. If a log has only grown since the checkout, its new rows are kept.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sessionfs save --dry-run ~/work")]
pub struct SaveArgs {
    /// A folder that `sessionfs checkout` has made, or a file or folder in it
    dir: PathBuf,
    /// Repair a file that would be refused, such as one with rows added or deleted
    #[arg(long)]
    repair: bool,
    /// Print a line of JSON for each file that was changed
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    change: ChangeFlags,
}

pub fn run(global: &Global, args: &SaveArgs) -> Outcome {
    let (dir, within) = locate::working_folder(&args.dir)?;
    let located = locate::sources_of(&dir)?;
    let store = args.change.store(global, &located);
    let is_dry = store.config.is_dry;
    let mut folder = WorkingFolder::open(&store, &dir)?;
    located.iter().filter(|_| !is_dry).for_each(|found| state_folders::register(&found.path, &store.config));

    let outcomes = SaveRequest { store: &store, within: &within, repair: args.repair }.run(&mut folder)?;
    for outcome in &outcomes {
        if args.json { print_json(outcome, is_dry) } else { print_text(outcome, is_dry) }
    }
    let saved = outcomes.iter().filter(|outcome| matches!(outcome.stored, Ok(Some(_)))).count() as u64;
    let left = outcomes.iter().filter(|outcome| outcome.stored.is_err()).count();
    if !args.json {
        let mut notices = GivenNotices::default();
        outcomes.iter().for_each(|outcome| warn(&outcome.path, &notices.unsaid(&outcome.warnings)));
        let ending = match (is_dry, saved) {
            (true, _) => "; a dry run changes nothing".to_owned(),
            (false, 0) => String::new(),
            (false, _) => format!("; `{}` takes this back", undo_command(global, &located)),
        };
        let would = if is_dry { "would be " } else { "" };
        print_stdout(format_args!("{} {would}saved, {left} left{ending}", count(saved, "file")));
    }
    Ok(if left > 0 { Status::Problems } else { Status::Fine })
}

fn print_text(FileOutcome { path, stored, .. }: &FileOutcome, is_dry: bool) {
    match stored {
        Ok(None) => print_stdout(format_args!("{}: unchanged", printable::path(path))),
        Ok(Some(stored)) => {
            let would = if is_dry { "would be " } else { "" };
            print_stdout(format_args!("{}: {would}{}", printable::path(path), stored.summary));
            stored.notes.iter().for_each(|note| print_stdout(format_args!("  {}", Printable(note))));
        }
        // The command ends with one line about the signal.
        Err(error) if error.code == ErrorCode::Interrupted => {}
        Err(error) => print_stderr(error.line_for(path)),
    }
}

fn print_json(FileOutcome { path, log, stored, warnings }: &FileOutcome, is_dry: bool) {
    let status = match stored.as_ref().map_err(|error| error.kind) {
        Ok(Some(_)) => "saved",
        Ok(None) => "unchanged",
        Err(ErrorKind::Invalid | ErrorKind::Limit) => "refused",
        Err(ErrorKind::Busy) => "busy",
        Err(ErrorKind::Stale) => "stale",
        Err(ErrorKind::Io(_)) => "failed",
    };
    let saved = stored.as_ref().ok().and_then(Option::as_ref);
    print_stdout(printable::json(&json!({
        "path": path.to_string_lossy(),
        "log": log.as_deref().map(Path::to_string_lossy),
        "status": status,
        "dry_run": is_dry,
        "rows_changed": saved.map_or(0, |saved| saved.rows_changed),
        "frames_changed": saved.map_or(0, |saved| saved.frames_changed),
        "errors_left": saved.map(|saved| saved.errors_left),
        "repaired": saved.is_some_and(|saved| saved.is_repaired),
        "notes": saved.map_or(&[][..], |saved| &saved.notes[..]),
        "warnings": warnings,
        "error": stored.as_ref().err().map(error_json),
    })));
}

fn error_json(error: &Error) -> serde_json::Value {
    let command = match error.hint.as_deref() {
        Some(Hint::Command(suggestion)) => Some(&suggestion.command),
        _ => None,
    };
    json!({
        "rule": error.code.to_string(),
        "line": error.at.map(|(line, _)| line),
        "column": error.at.map(|(_, column)| column),
        "message": error.message,
        "fix": error.hint.as_ref().map(ToString::to_string),
        "command": command.map(ToString::to_string),
        "argv": command.map(|command| command.argv()),
    })
}
