use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::options::{RuleFlags, SaveFlags};
use super::output::{Failure, print_stdout, warn};
use super::{Global, Outcome, Status, locate};
use crate::agents::survey::Survey;
use crate::ops::repair;
use crate::ops::repair::{Listener, Repairer, Verdict};
use crate::printable::{self, Printable};
use crate::rows::quote::excerpt;
use crate::store::Store;
use crate::store::history::Author;
use crate::store::save::Change;

/// Each pass reads a log once from start to end, so a larger cache would only take memory.
const LARGEST_CACHE: usize = 48 << 20;
/// Bytes of a row that a terminal shows, before and from its first difference.
const SHOWN_BEFORE: usize = 60;
const SHOWN_AFTER: usize = 140;

/// Mend what stops the harness, without losing conversation
///
/// Logs that open are not touched. What a row has to give up is kept in a carrier row, and what is made
/// up is reported. One `sessionfs undo` takes the whole run back.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  sessionfs repair --dry-run\n  sessionfs repair\n  \
                        sessionfs repair --json | jq -r 'select(.status == \"left\") | .path'")]
pub struct Args {
    /// Roots, project or session folders, or logs
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Change nothing, and show a diff of what would change
    #[arg(long)]
    dry_run: bool,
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

pub fn run(global: &Global, args: &Args) -> Outcome {
    let located = locate::existing(&args.paths)?;
    let mut config = args.save.apply(args.rules.apply(global.config(&located)));
    config.cache_size = config.cache_size.min(LARGEST_CACHE);
    let store = Store::new(config);
    let cwd = args.cwd.as_deref().map(working_directory).transpose()?;
    let paths: Vec<PathBuf> = located.into_iter().map(|located| located.path).collect();
    let survey = Survey::of(&paths, &store.config.rules)?;
    let unusable =
        survey.empty.iter().map(|path| Failure::about(path, "this folder holds no log").report()).max();
    if survey.items.is_empty() {
        return Ok(Status::CouldNotRun);
    }

    let mut printer =
        Printer { args, is_terminal: io::stdout().is_terminal(), has_diff: false, counts: [0; 4] };
    Repairer::new(&store, &Author::this_process(), cwd.as_deref(), args.dry_run).run(
        survey,
        &paths,
        &mut printer,
    )?;
    let [sound, repaired, left, busy] = printer.counts;
    if !args.json {
        let ending = match (args.dry_run, repaired) {
            (true, _) => "; a dry run changes nothing",
            (false, 0) => "",
            (false, _) => "; `sessionfs undo` takes this run back",
        };
        print_stdout(format_args!("{sound} sound, {repaired} repaired, {left} left, {busy} busy{ending}"));
    }
    let errors_left = left + busy + if args.dry_run { repaired } else { 0 };
    Ok(unusable.unwrap_or(if errors_left > 0 { Status::Problems } else { Status::Fine }))
}

fn working_directory(given: &Path) -> Result<String, Failure> {
    let path = locate::canonical(given);
    let usable = path.to_str().filter(|_| path.is_dir()).map(str::to_owned);
    usable.ok_or_else(|| Failure::about(given, "--cwd needs a directory that exists and whose name is UTF-8"))
}

struct Printer<'a> {
    args: &'a Args,
    is_terminal: bool,
    /// The current log's diff has its heading.
    has_diff: bool,
    /// By verdict.
    counts: [u64; 4],
}

impl Listener for Printer<'_> {
    fn change(&mut self, from: &Path, to: &Path, change: &Change) {
        if self.args.json {
            return;
        }
        if !std::mem::replace(&mut self.has_diff, true) {
            print_stdout(format_args!("--- {}\n+++ {}", printable::path(from), printable::path(to)));
        }
        let Change { lines_before, old, new } = change;
        let range = |before: u64, row: &Option<_>| {
            if row.is_some() { (before + 1).to_string() } else { format!("{before},0") }
        };
        print_stdout(format_args!("@@ -{} +{} @@", range(lines_before.0, old), range(lines_before.1, new)));
        let shared =
            old.iter().flatten().zip(new.iter().flatten()).take_while(|(old, new)| old == new).count();
        let shown = if self.is_terminal {
            shared.saturating_sub(SHOWN_BEFORE)..shared + SHOWN_AFTER
        } else {
            0..usize::MAX
        };
        for (sign, row) in [('-', old), ('+', new)] {
            row.iter().for_each(|row| print_stdout(format_args!("{sign}{}", excerpt(row, shown.clone()))));
        }
    }

    fn outcome(&mut self, outcome: &repair::Outcome) {
        self.counts[outcome.verdict as usize] += 1;
        self.has_diff = false;
        if self.args.json {
            print_stdout(printable::json(&json!({
                "path": outcome.path.to_string_lossy(),
                "status": outcome.verdict,
                "dry_run": self.args.dry_run,
                "moved_to": outcome.moved_to.as_deref().map(Path::to_string_lossy),
                "quarantined": outcome.is_quarantined,
                "notes": outcome.notes,
                "warnings": outcome.warnings,
                "reason": outcome.reason,
                "choices": outcome.choices,
            })));
        } else {
            describe(outcome, self.args.dry_run);
        }
    }
}

fn describe(outcome: &repair::Outcome, is_dry: bool) {
    let (path, reason) =
        (printable::path(&outcome.path), Printable(outcome.reason.as_deref().unwrap_or_default()));
    let would = if is_dry { "would be " } else { "" };
    match outcome.verdict {
        Verdict::Sound => {}
        Verdict::Repaired if outcome.is_quarantined => {
            print_stdout(format_args!("{path}: {would}quarantined"))
        }
        Verdict::Repaired => print_stdout(format_args!("{path}: {would}repaired")),
        Verdict::Left => print_stdout(format_args!("{path}: left: {reason}")),
        Verdict::Busy => print_stdout(format_args!("{path}: busy: {reason}")),
    }
    outcome.notes.iter().for_each(|note| print_stdout(format_args!("  {}", Printable(note.to_string()))));
    outcome.moved_to.iter().for_each(|to| print_stdout(format_args!("  moved to {}", printable::path(to))));
    outcome
        .choices
        .iter()
        .for_each(|choice| print_stdout(format_args!("  {}:\n    {}", choice.purpose, choice.command)));
    warn(&outcome.path, &outcome.warnings);
}
