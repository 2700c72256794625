//! Chooses the one command with which `check` ends its report on a session.
//!
//! That command is `repair` wherever a repair can mend something. Otherwise it is the likeliest of the user's choices.

use super::commands;
use super::diagnosis::Concern;
use crate::agents::repair::Goal;
use crate::agents::{Options, Problem, Rule, layout};
use crate::command_line::{CommandLine, Suggestion};
use crate::ops::check::{CheckReport, Finding};

pub struct NextStep {
    pub suggestion: Suggestion,
    pub kind: StepKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StepKind {
    /// The step is a plain `repair`, which can mend the errors of many sessions at once.
    Repair,
    /// The step is another command against an error.
    Other,
    /// The log has only warnings, so the step can wait.
    ForWarning,
}

impl NextStep {
    /// Returns `None` if the log has no problem that the user would notice, or if no command helps.
    pub fn of(report: &CheckReport, options: &Options) -> Option<Self> {
        match report.findings.iter().any(Finding::is_error) {
            true => Self::for_errors(report, options),
            false => Self::for_warnings(report, options),
        }
    }

    fn for_warnings(report: &CheckReport, options: &Options) -> Option<Self> {
        let (concern, problem) = Concern::worst_in(report).filter(|_| is_repairable(report))?;
        let (purpose, command) = if is_mended_by_repair(report, problem) {
            ("to mend it", repair(options).path(&report.path))
        } else if (Goal { warnings: true, ..Goal::default() }).mends(problem) {
            ("to mend it", repair(options).arg("--warnings").path(&report.path))
        } else {
            let (purpose, command) = commands(&report.path, problem, options).into_iter().next()?;
            (purpose.unwrap_or("to mend it"), command)
        };
        let condition = if concern == Concern::MayFail { "if it does fail, " } else { "" };
        Some(Self {
            suggestion: Suggestion::new(format!("{condition}{purpose}"), command),
            kind: StepKind::ForWarning,
        })
    }

    fn for_errors(report: &CheckReport, options: &Options) -> Option<Self> {
        let mut errors: Vec<_> = report.findings.iter().filter(|finding| finding.is_error()).collect();
        errors.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        let errors: Vec<_> = errors.into_iter().map(|Finding { problem, .. }| problem).collect();
        let step = |purpose: &str, command| Self {
            suggestion: Suggestion::new(purpose, command),
            kind: StepKind::Other,
        };
        // `repair` puts a session in its place first, and can read it only after that.
        if let Some(misplaced) = errors.iter().find(|error| error.rule == Rule::Misplaced) {
            return Some(step("to put it in its place", misplaced.fix_command.clone()?));
        } else if errors.iter().any(|error| error.rule.is_beyond_repair()) {
            return None;
        } else if errors.iter().any(|error| error.is_from_newer_release) && is_repairable(report) {
            let release =
                if options.target.is_newer_than_known() { Default::default() } else { options.target };
            let command = CommandLine::sessionfs("repair").arg("--harness").arg(release.to_string());
            let purpose = format!("update DSH; or, to make {release} open it without what is new");
            return Some(step(&purpose, command.args(options.platform.flags()).path(&report.path)));
        }
        // `repair` leaves a log whose header needs the user's choice, whatever other errors it has.
        let undecided = errors.iter().find(|error| error.rule == Rule::Header && !error.choices.is_empty());
        if undecided.is_none() && errors.iter().any(|error| is_mended_by_repair(report, error)) {
            return Some(Self {
                kind: StepKind::Repair,
                ..step("to mend it", repair(options).path(&report.path))
            });
        }
        let worst = undecided.or(errors.first())?;
        if worst.is_mended_only_on_request {
            let purpose = "restore the missing file; or, to put a note in its place";
            return Some(step(purpose, repair(options).arg("--warnings").path(&report.path)));
        }
        match commands(&report.path, worst, options).into_iter().next() {
            Some((purpose, command)) => Some(step(purpose.unwrap_or("to mend it"), command)),
            None if worst.rule.is_users_choice()
                || matches!(worst.rule, Rule::ParentLink | Rule::TornTail) =>
            {
                None
            }
            None => Some(step("to mend it by hand", CommandLine::on("edit", &report.path))),
        }
    }
}

/// Starts a `repair` that judges logs as this `check` does.
pub fn repair(options: &Options) -> CommandLine {
    let known_types = options.known_types.iter().map(|name| format!("--known-type={name}"));
    let rules = options.json_only.then_some("--rules=json");
    CommandLine::sessionfs("repair").args(options.flags()).args(known_types).args(rules)
}

pub fn is_mended_by_repair(report: &CheckReport, problem: &Problem) -> bool {
    let can_try = is_repairable(report) || problem.rule == Rule::Damaged;
    can_try
        && problem.choices.is_empty()
        && !problem.is_from_newer_release
        && !problem.rule.is_beyond_repair()
        && Goal::default().mends(problem)
}

/// Whether the file is of an agent whose rows sessionfs can rewrite. In any other, `repair` mends only damage.
fn is_repairable(report: &CheckReport) -> bool {
    match layout::agent_around(&report.path).or_else(|| layout::agent_named(&report.path)) {
        Some(agent) => agent.editor().is_some(),
        None => report.summary.header.is_some() && report.summary.unversioned.is_none(),
    }
}
