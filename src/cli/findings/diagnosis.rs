//! One plain sentence about a log that has a problem: what the user will see, and why.
//!
//! The sentence is for someone who knows only that a conversation does not work. It therefore names one cause, that of
//! the worst problem, and many rules share a cause. Both halves of the sentence also have a code, by which the plugin
//! for DSH translates them.

use serde::Serialize;

use crate::agents::survey::Role;
use crate::agents::{Problem, Rule, Severity};
use crate::ops::check::CheckReport;
use crate::rows::quote::excerpt;

const LONGEST_SUBJECT: usize = 100;

#[derive(Serialize)]
pub struct Diagnosis {
    pub sentence: String,
    effect: &'static str,
    cause: &'static str,
    /// For the cause `unknown-type`, this is the event's type.
    #[serde(skip_serializing_if = "Option::is_none")]
    subject: Option<String>,
}

/// A half of the sentence: its code, and its words.
type Clause = (&'static str, &'static str);

impl Diagnosis {
    /// Returns `None` if the log has no error.
    pub fn of(report: &CheckReport) -> Option<Self> {
        let errors = report.findings.iter().filter(|finding| finding.is_error());
        // Of the worst errors, the first is taken, because the later ones often follow from it.
        let worst = errors
            .rev()
            .max_by_key(|finding| (finding.severity, finding.problem.rule.hides_all_sessions()))?;
        let problem = &worst.problem;
        let (effect, what) = effect(problem.rule, worst.severity);
        let (cause, why) = cause(problem);
        let subject = (problem.about.as_ref().filter(|_| problem.rule == Rule::UnknownType))
            .map(|event_type| excerpt(event_type.as_bytes(), 0..LONGEST_SUBJECT));
        let named = subject.as_ref().map(|subject| format!(" ({subject})")).unwrap_or_default();
        Some(Self { sentence: format!("{what}, because {why}{named}."), effect, cause, subject })
    }
}

/// Returns the sentence for a log without an error, if one of its warnings may be why the user is checking it.
pub fn of_warnings(report: &CheckReport) -> Option<String> {
    let (concern, problem) = Concern::worst_in(report)?;
    let why = cause(problem).1;
    Some(match concern {
        Concern::MayFail if problem.rule == Rule::Preset => {
            "This session may not go on, because it uses a preset that may not be installed.".to_owned()
        }
        Concern::MayFail => format!("This session opens, but its next turn may fail, because {why}."),
        Concern::OlderRelease => {
            format!("This session opens, but not in the older release of DSH that wrote it, because {why}.")
        }
        Concern::UnreadTurns => {
            "This session works, but some of its turns are in a file that DSH does not read.".to_owned()
        }
        Concern::FrozenGoal => {
            "This session works, but DSH can no longer read or change its goal.".to_owned()
        }
    })
}

/// What the user may notice of a warning. The worst comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Concern {
    MayFail,
    OlderRelease,
    UnreadTurns,
    FrozenGoal,
}

impl Concern {
    /// Returns `None` if DSH does not read the log, or if the user would notice none of its warnings.
    pub fn worst_in(report: &CheckReport) -> Option<(Self, &Problem)> {
        let problems =
            report.findings.iter().map(|finding| &finding.problem).filter(|_| report.role == Role::Read);
        problems.filter_map(|problem| Some((Self::of(problem)?, problem))).min_by_key(|(concern, _)| *concern)
    }

    fn of(problem: &Problem) -> Option<Self> {
        match problem.rule {
            rule if problem.may_stop_next_turn || rule == Rule::Refused => Some(Self::MayFail),
            Rule::UnreadTurns => Some(Self::UnreadTurns),
            Rule::FrozenGoal => Some(Self::FrozenGoal),
            _ => problem.refused_by.writer.then_some(Self::OlderRelease),
        }
    }
}

fn effect(rule: Rule, severity: Severity) -> Clause {
    match rule {
        Rule::NoSystemMessage if severity == Severity::Stuck => {
            ("last-turn", "This session will no longer open after its next turn")
        }
        _ if severity == Severity::Stuck => ("turns-fail", "Every turn of this session will fail"),
        _ if rule.hides_all_sessions() => ("hides-all", "DSH will not list any session"),
        // The agent may drop such a row, and all after it, instead of refusing the log.
        Rule::Json | Rule::TornRow | Rule::RolloutRow => {
            ("loses-rows", "This session will not open, or will open with a part missing")
        }
        _ => ("will-not-open", "This session will not open"),
    }
}

fn cause(problem: &Problem) -> Clause {
    use Rule::*;
    match problem.rule {
        _ if problem.is_from_newer_release || problem.rule == NewerFormat => {
            ("newer-release", "a newer release wrote it")
        }
        UnknownType => ("unknown-type", "a plugin wrote an event that DSH does not know"),
        Damaged | Json | TornRow | HeaderFrame | SkippableFrame => {
            ("damaged", "a part of its file is damaged")
        }
        Unreadable => ("unreadable", "its file cannot be read"),
        Limit => ("too-large", "its log, or one line of it, is too large"),
        Header if problem.member.to_string() == "cwd" => {
            ("foreign-folder", "the directory that it works in is not a path of this system")
        }
        NoSystemMessage => ("no-system-message", "its conversation does not start with a system message"),
        Header => ("header", "the first line of its log is missing or wrong"),
        HeaderPath => ("misnamed", "this log does not match its file name or its folder"),
        DuplicateId => ("duplicate", "two sessions have the same id"),
        Compression | FlatFile => ("stray-file", "this file does not belong where it is"),
        Misplaced => ("misplaced", "it is not where DSH looks for sessions"),
        Seq | Reference | Turn => ("order", "lines of its log are missing, repeated or out of order"),
        ToolCall | UnpairedCall => ("tool-call", "a tool call and its result do not match"),
        Content | LoneSurrogate | Arguments | EmptyContent | SystemUpdate => {
            ("content", "it holds a message that the model cannot take")
        }
        Attachment => ("attachment", "an attached image or file is missing or has changed"),
        ContextWindow => ("context-window", "its history is larger than the model can take"),
        Preset | ReasoningEffort => ("setting", "it uses a setting that does not exist"),
        Refused => ("refused", "the provider refuses its history"),
        Cwd => ("folder", "the directory that it works in is missing"),
        _ => ("invalid-row", "a line of its log has a form that is not allowed"),
    }
}
