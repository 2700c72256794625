//! The `check` command, which reports the problems of logs and roots.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::findings::{Tally, TextReport};
use super::locate::{Located, ShortNames};
use super::options::{self, RuleFlags};
use super::output::{Failure, main_receipt, print_stderr};
use super::{Global, Outcome, Status, changes, findings, locate};
use crate::agents::survey::{Item, Survey};
use crate::command_line::CommandLine;
use crate::ops::check;
use crate::printable::{self, count};
use crate::store::Store;
use crate::store::history::Action;
use crate::sys;

/// This many findings are shown for each rule and log: `FEW` by default, and `MANY` with `--all` or `--json`.
const FEW: usize = 20;
const MANY: usize = 100_000;
const QUIET_TIME: Duration = Duration::from_millis(500);

/// Say why a session will not open or every turn fails, and what to run next
///
/// A session is broken if DSH or Codex refuses its log or silently drops rows of it, and stuck if it opens but its
/// next turn will fail. Both are errors. A warning is about something odd, or something that only some providers
/// refuse.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  sessionfs check\n  sessionfs check --harness 0.1.2rc1 ./backup\n  \
                        sessionfs check --strict --since 1d\n  \
                        sessionfs check --json | jq -r 'select(.ok | not) | .path'")]
pub struct CheckArgs {
    /// Roots, project or session folders, or logs
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print a JSON object per log or stray file
    #[arg(long)]
    json: bool,
    /// List the problems one by one, up to 100,000 of each rule and log instead of 20, and also those of the
    /// copies that an upgrade left in an older format
    #[arg(long)]
    all: bool,
    /// Exit 1 on a warning too
    #[arg(long)]
    strict: bool,
    /// Report only the logs whose file changed in this time, such as 10m or 1d
    #[arg(long, value_name = "AGE", value_parser = options::age)]
    since: Option<Duration>,
    #[command(flatten)]
    rules: RuleFlags,
}

pub fn run(global: &Global, args: &CheckArgs) -> Outcome {
    // If a session is not found, a killed move may have left it at a temporary place, so interrupted runs are
    // reported.
    let located = locate::existing(global, &args.paths).inspect_err(|_| {
        _ = locate::one(global, None).map(|root| report_interrupted_runs(global, &[root]))
    })?;
    let mut status = report_interrupted_runs(global, &located);
    let store = Store::new(args.rules.apply(global.config(&located)));
    let paths: Vec<PathBuf> = located.into_iter().map(|located| located.path).collect();
    let mut survey = Survey::of(&paths, &store.config.rules)?;
    if let Some(age) = args.since {
        // An item without a stamp, such as a folder that cannot be listed, may hide a log that has changed.
        survey.items.retain(|item| item.stamp.is_none() || sys::was_modified_within(&item.path, age));
        survey.empty.clear();
        if survey.items.is_empty() {
            print_stderr("No log has changed in that time, so none was checked.");
        }
    }
    for path in &survey.empty {
        let skipped = Some(survey.skipped)
            .filter(|files| *files > 0)
            .map(|files| format!("; {}: give the path of one to check it as JSON", findings::skipped(files)));
        status =
            Failure::about(path, format!("this folder holds no log{}", skipped.unwrap_or_default())).report();
    }
    if survey.items.is_empty() {
        return Ok(status);
    }

    // Someone who names a session asks whether it works, which a file elsewhere in its root can prevent.
    let own_items = survey.items.len();
    if !args.json && args.paths.iter().any(|path| !path.exists()) {
        check::add_blockers(&mut survey, &store.config.rules)?;
    }
    let blockers: Vec<_> = survey.items[own_items..].iter().map(|item| item.path.clone()).collect();
    if !blockers.is_empty() {
        print_stderr("Another file keeps DSH from listing or opening this session, so it is checked too.");
    }

    let (bar, started) = (progress_bar(&survey), Instant::now());
    let progress = |item: &Item| {
        if bar.is_hidden() && started.elapsed() > QUIET_TIME {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.inc(item.size);
    };
    let mut out = anstream::stdout();
    let mut tally = Tally::default();
    tally.skipped = survey.skipped;
    let most = if args.json || args.all { MANY } else { FEW };
    let short_names = (io::stdout().is_terminal() && !args.all).then(|| ShortNames::new(global));
    let mut for_people = TextReport::new(&store.config.rules, short_names);
    let printed = check::all(&store, &survey, most, progress, |report| {
        tally.add(&report);
        let mut text = Vec::new();
        if args.json {
            findings::print_json(&mut text, &report, &store.config.rules)?;
        } else {
            let is_asked_for = args.all || args.strict || paths.contains(&report.path);
            for_people.add(&mut text, &report, is_asked_for)?;
        }
        // A closed pipe must not hide the verdict on the other logs.
        if text.is_empty() { Ok(()) } else { unless_closed(bar.suspend(|| out.write_all(&text))) }
    });
    bar.finish_and_clear();
    printed.map_err(Failure::Output)?;
    if !args.json {
        let is_default = args.paths.is_empty() && global.default_root.is_none();
        let named = paths.iter().chain(&blockers).filter(|_| !is_default).map(PathBuf::as_path);
        let repair_all = named.fold(findings::repair_command(&store.config.rules), CommandLine::path);
        unless_closed(for_people.finish(&mut out, &tally, repair_all)).map_err(Failure::Output)?;
    }
    Ok(status.max(tally.status(args.strict)))
}

/// Reports the runs that were killed. The next command that changes something takes such a run back, so what
/// `check` sees now may not last.
fn report_interrupted_runs(global: &Global, located: &[Located]) -> Status {
    let (store, mut reported) = (Store::new(global.config(located)), BTreeSet::new());
    for entries in located.iter().flat_map(|found| store.interrupted_runs(&found.path)) {
        let Some(receipt) = main_receipt(&entries).filter(|receipt| reported.insert(receipt.run.clone()))
        else {
            continue;
        };
        let purpose = if receipt.action == Action::Undo { "finish it" } else { "take it back" };
        print_stderr(format_args!(
            "{}: error: the {} was interrupted after {}; to {purpose}, run `{}`",
            printable::path(&receipt.path.0),
            receipt.action.name(),
            count(entries.len() as u64, "change"),
            changes::undo_command(global, located),
        ));
    }
    if reported.is_empty() { Status::Fine } else { Status::Problems }
}

fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// Returns a progress bar that starts hidden. The caller shows it once the run has taken a while.
fn progress_bar(survey: &Survey) -> ProgressBar {
    let total = survey.items.iter().map(|item| item.size).sum();
    let style = ProgressStyle::with_template("checking {wide_bar} {bytes}/{total_bytes}, {eta} left");
    ProgressBar::with_draw_target(Some(total), ProgressDrawTarget::hidden())
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
