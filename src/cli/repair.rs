//! The `repair` command. `report` prints its outcomes, and `diff` prints what a dry run would change.

mod diff;
mod report;

use std::path::{Path, PathBuf};

use self::report::RepairPrinter;
use super::options::{RuleFlags, SaveFlags};
use super::output::Failure;
use super::{Global, Outcome, Status, changes, locate};
use crate::agents::Platform;
use crate::agents::repair::Goal;
use crate::agents::survey::Survey;
use crate::ops::repair::Repairer;
use crate::store::Store;
use crate::store::history::Author;

/// Each pass reads a log once from start to end, so a larger cache would only take memory.
const LARGEST_CACHE: usize = 48 << 20;

/// Mend sessions that do not open or cannot go on, without losing conversation
///
/// Healthy logs are not touched. Whatever has to be taken out of a row is kept in the log, where the model does not
/// see it. Whatever has to be made up is reported. Where the way out is your choice, the log is left and the
/// choices are printed as commands. So is a log that a newer release may have written, unless --harness names the
/// release that must open it. One `sessionfs undo` takes the whole run back.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sessionfs repair --dry-run\n  sessionfs repair\n  sessionfs repair --warnings\n  \
                        sessionfs repair --json | jq -r 'select(.status == \"left\") | .path'"
)]
pub struct RepairArgs {
    /// Roots, project or session folders, or logs
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also mend what has not failed a turn yet, and make a session of turns that only another file has
    #[arg(long)]
    warnings: bool,
    /// Change nothing, and show a diff of what would change; on a terminal, a summary of it
    #[arg(long)]
    dry_run: bool,
    /// With --dry-run, say what would change in an open session once it is closed, instead of calling it busy
    #[arg(long, requires = "dry_run")]
    as_if_closed: bool,
    /// With --dry-run, show every changed row on a terminal too
    #[arg(long, requires = "dry_run")]
    all: bool,
    /// Print a JSON object per log or stray file
    #[arg(long)]
    json: bool,
    /// The working directory for logs whose own is lost, is from Windows, or disagrees with their folder
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    save: SaveFlags,
}

pub fn run(global: &Global, args: &RepairArgs) -> Outcome {
    // Taking back a killed run moves and removes logs, so it comes before they are looked for.
    let recover = |store: &Store| (!args.dry_run).then(|| store.recover());
    recover(&Store::new(args.save.apply(global.config(&[]))));
    let located = locate::existing(global, &args.paths)?;
    let mut config = args.save.apply(args.rules.apply(global.config(&located)));
    config.cache_size = config.cache_size.min(LARGEST_CACHE);
    config.is_dry = args.dry_run;
    config.rules.ignores_locks = args.as_if_closed;
    let (store, undo) = (Store::new(config), changes::undo_command(global, &located));
    recover(&store);
    let cwd =
        args.cwd.as_deref().map(|cwd| working_directory(cwd, store.config.rules.platform)).transpose()?;
    let paths: Vec<PathBuf> = located.into_iter().map(|located| located.path).collect();
    let survey = Survey::of(&paths, &store.config.rules)?;
    let unusable =
        survey.empty.iter().map(|path| Failure::about(path, "this folder holds no log").report()).max();
    if survey.items.is_empty() {
        return Ok(Status::CouldNotRun);
    }

    let overrides_newer = args.rules.harness.is_some_and(|release| !release.is_newer_than_known());
    let goal = Goal { warnings: args.warnings, overrides_newer };
    let (author, mut printer) = (Author::this_process(), RepairPrinter::new(args, &store.config.rules));
    Repairer::new(&store, &author, goal, cwd.as_deref(), args.dry_run).run(survey, &paths, &mut printer)?;
    let status = printer.finish(&undo);
    Ok(unusable.unwrap_or(status))
}

/// Checks the directory after `--cwd`. It must exist, unless it is a path of another system, which cannot be
/// checked here.
fn working_directory(given: &Path, platform: Platform) -> Result<String, Failure> {
    let is_foreign = |cwd: &&str| {
        platform != Platform::HOST
            && platform.is_absolute(cwd.as_bytes())
            && !Platform::HOST.is_absolute(cwd.as_bytes())
    };
    let path = locate::canonical(given);
    let usable =
        given.to_str().filter(is_foreign).or(path.to_str().filter(|_| path.is_dir())).map(str::to_owned);
    usable.ok_or_else(|| Failure::about(given, "--cwd needs a directory that exists and whose name is UTF-8"))
}
