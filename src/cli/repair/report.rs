//! Prints what `repair` did, for people and as JSON.

use std::io::{self, IsTerminal};
use std::path::Path;

use serde_json::json;

use super::RepairArgs;
use super::diff::{Diff, DiffDetail};
use crate::agents::notices::GivenNotices;
use crate::agents::{Options, Problem};
use crate::cli::output::{print_stderr, print_stdout, warn};
use crate::cli::{self, findings};
use crate::command_line::{CommandLine, Suggestion};
use crate::ops::check::Verdict;
use crate::ops::repair::{Listener, RepairOutcome, RepairStatus};
use crate::printable::{self, Printable, count};
use crate::rows::quote::excerpt;
use crate::store::save::RowChange;

const SHOWN_TITLE: usize = 100;

pub struct RepairPrinter<'a> {
    args: &'a RepairArgs,
    options: &'a Options,
    diff: Diff,
    notices: GivenNotices,
    /// These count the outcomes, indexed by their `RepairStatus`.
    counts: [u64; 4],
    stuck: u64,
    with_skipped_warnings: u64,
}

impl<'a> RepairPrinter<'a> {
    pub fn new(args: &'a RepairArgs, options: &'a Options) -> Self {
        let detail = match (io::stdout().is_terminal(), args.all) {
            (false, _) => DiffDetail::WholeRows,
            (true, true) => DiffDetail::Excerpts,
            (true, false) => DiffDetail::Summary,
        };
        Self {
            args,
            options,
            diff: Diff::new(detail),
            notices: GivenNotices::default(),
            counts: [0; 4],
            stuck: 0,
            with_skipped_warnings: 0,
        }
    }

    pub fn finish(self, undo: &CommandLine) -> cli::Status {
        let [sound, repaired, left, busy] = self.counts;
        if !self.args.json {
            let stuck = if self.stuck > 0 { format!("; {} still stuck", self.stuck) } else { String::new() };
            let ending = match (self.args.dry_run, repaired) {
                (true, _) => "; a dry run changes nothing",
                (false, 0) => "",
                (false, _) => &format!("; `{undo}` takes this run back"),
            };
            print_stdout(format_args!(
                "{sound} healthy, {repaired} repaired, {left} left, {busy} busy{stuck}{ending}"
            ));
            if self.with_skipped_warnings > 0 {
                let logs = count(self.with_skipped_warnings, "log");
                print_stderr(format_args!(
                    "sessionfs: left the warnings of {logs}; add --warnings to deal with those too"
                ));
            }
        }
        let errors_left = left + busy + self.stuck + if self.args.dry_run { repaired } else { 0 };
        if errors_left > 0 { cli::Status::Problems } else { cli::Status::Fine }
    }

    /// Returns the commands among which the user must choose to fix a problem.
    fn choices(&self, outcome: &RepairOutcome, problem: &Problem) -> Vec<Suggestion> {
        let log = if self.args.dry_run { &outcome.path } else { outcome.now_at() };
        let commands = findings::commands(log, problem, self.options).into_iter();
        commands.map(|(purpose, command)| Suggestion::new(purpose.unwrap_or("to mend it"), command)).collect()
    }

    fn print_json(&self, outcome: &RepairOutcome) {
        let undecided: Vec<_> =
            outcome.undecided.iter().flat_map(|problem| self.choices(outcome, problem)).collect();
        let problems = outcome.undecided.iter().map(|problem| {
            let severity = if problem.stops_next_turn { "error" } else { "warning" };
            json!({"rule": problem.rule.name(), "severity": severity, "line": problem.line, "message": problem.message})
        });
        print_stdout(printable::json(&json!({
            "path": outcome.path.to_string_lossy(),
            "id": outcome.session.id,
            "title": outcome.session.title,
            "status": outcome.status,
            "state_before": outcome.state_before,
            "state": outcome.state,
            "dry_run": self.args.dry_run,
            "moved_to": outcome.moved_to.as_deref().map(Path::to_string_lossy),
            "created": outcome.created.as_deref().map(Path::to_string_lossy),
            "quarantined": outcome.is_quarantined,
            "notes": outcome.notes,
            "warnings": outcome.warnings,
            "reason": outcome.reason,
            "problems": problems.collect::<Vec<_>>(),
            "choices": outcome.choices.iter().chain(&undecided).collect::<Vec<_>>(),
        })));
    }

    fn print_text(&mut self, outcome: &RepairOutcome) {
        if outcome.status == RepairStatus::Sound && outcome.undecided.is_empty() {
            return;
        }
        if let Some(title) = &outcome.session.title {
            let shown = |text: &str| excerpt(text.as_bytes(), 0..SHOWN_TITLE);
            let id = outcome.session.id.as_deref().map(|id| format!(" ({})", shown(id))).unwrap_or_default();
            print_stdout(format_args!("\"{}\"{id}", shown(title)));
        }
        let would = if self.args.dry_run { "would be " } else { "" };
        let reason = Printable(outcome.reason.as_deref().unwrap_or_default());
        let result = match outcome.status {
            RepairStatus::Sound => "it works, but has warnings that only you can decide on".to_owned(),
            RepairStatus::Repaired if outcome.is_quarantined && outcome.created.is_none() => {
                format!("{would}quarantined")
            }
            RepairStatus::Repaired if is_stuck(outcome) => {
                format!("{would}repaired, but is still stuck: its next turn will fail")
            }
            RepairStatus::Repaired => format!("{would}repaired"),
            RepairStatus::Left => format!("left: {reason}"),
            RepairStatus::Busy => format!("busy: {reason}"),
        };
        print_stdout(format_args!("{}: {result}", printable::path(&outcome.path)));
        outcome.notes.iter().for_each(|note| print_stdout(format_args!("  {}", Printable(note.to_string()))));
        for (what, path) in [("stored as", &outcome.created), ("moved to", &outcome.moved_to)] {
            path.iter().for_each(|path| print_stdout(format_args!("  {what} {}", printable::path(path))));
        }
        let print_choice = |choice: &Suggestion| {
            print_stdout(format_args!("  {}:\n    {}", Printable(&choice.purpose), choice.command))
        };
        outcome.choices.iter().for_each(print_choice);
        for problem in &outcome.undecided {
            print_stdout(format_args!(
                "  line {}: {}: {}",
                problem.line,
                problem.rule.name(),
                Printable(&problem.message)
            ));
            match &self.choices(outcome, problem)[..] {
                [] => print_stdout(format_args!("  fix: {}", Printable(&problem.fix))),
                choices => choices.iter().for_each(print_choice),
            }
        }
        warn(&outcome.path, &self.notices.unsaid(&outcome.warnings));
    }
}

/// Returns whether the session is stuck after the repair, or would be after the changes of a dry run.
fn is_stuck(outcome: &RepairOutcome) -> bool {
    match outcome.status {
        RepairStatus::Repaired => outcome.undecided.iter().any(|problem| problem.stops_next_turn),
        _ => outcome.state == Verdict::Stuck,
    }
}

impl Listener for RepairPrinter<'_> {
    fn change(&mut self, from: &Path, to: &Path, change: &RowChange) {
        if !self.args.json {
            self.diff.change(from, to, change);
        }
    }

    fn outcome(&mut self, outcome: &RepairOutcome) {
        self.counts[outcome.status as usize] += 1;
        self.stuck += u64::from(is_stuck(outcome));
        self.with_skipped_warnings +=
            u64::from(outcome.has_skipped_warnings && outcome.status == RepairStatus::Sound);
        self.diff.finish();
        if self.args.json { self.print_json(outcome) } else { self.print_text(outcome) }
    }
}
