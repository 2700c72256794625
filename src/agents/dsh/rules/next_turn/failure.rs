//! Reads how the last turn failed, and decides which faults in the log can make a turn fail that way.

use super::super::report::RuleReport;
use crate::agents::{Choice, Problem, Rule};
use crate::rows::json::Value;
use crate::rows::quote::excerpt;

const QUOTED_BYTES: usize = 300;

/// The kind of error with which a turn failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum FailureCause {
    /// DSH could not build the request.
    Content,
    Cwd,
    Effort,
    Overflow,
    Attachment,
    /// The network failed. DSH reports an unreadable image in the same way.
    Transport,
    /// The provider refused the request. The error's words may point to one rule.
    Rejected(Option<Rule>),
    /// The provider refused the request for a reason that no rule looks for.
    RejectedOtherwise,
    Other,
}

/// Words to look for in an error's code or message, in lower case. The first entry that matches decides the cause.
const CAUSES: &[(&str, FailureCause)] = &[
    ("unsupported_content", FailureCause::Content),
    ("tool calls need immediate results", FailureCause::Rejected(Some(Rule::UnpairedCall))),
    ("tool result has no matching call", FailureCause::Rejected(Some(Rule::UnpairedCall))),
    ("history ends with unresolved tools", FailureCause::Rejected(Some(Rule::UnpairedCall))),
    ("duplicate tool call id", FailureCause::Rejected(Some(Rule::UnpairedCall))),
    ("directory does not exist", FailureCause::Cwd),
    ("{{cwd}}", FailureCause::Cwd),
    ("unsupported_reasoning_effort", FailureCause::Effort),
    ("context_window_exceeded", FailureCause::Overflow),
    ("maximum context", FailureCause::Overflow),
    ("prompt is too long", FailureCause::Overflow),
    ("attachment", FailureCause::Attachment),
    ("transport", FailureCause::Transport),
    ("content exists risk", FailureCause::RejectedOtherwise),
    ("content_filter", FailureCause::RejectedOtherwise),
    ("model not exist", FailureCause::RejectedOtherwise),
    ("surrogate", FailureCause::Rejected(Some(Rule::LoneSurrogate))),
    ("hex escape", FailureCause::Rejected(Some(Rule::LoneSurrogate))),
    ("thinking block", FailureCause::Rejected(Some(Rule::EmptyContent))),
    ("too large", FailureCause::Rejected(Some(Rule::ContextWindow))),
    ("invalid_request", FailureCause::Rejected(None)),
    ("bad request", FailureCause::Rejected(None)),
    ("http_400", FailureCause::Rejected(None)),
    ("http_413", FailureCause::Rejected(Some(Rule::ContextWindow))),
    ("http_422", FailureCause::Rejected(None)),
    ("(400)", FailureCause::Rejected(None)),
];

/// The error with which the last turn ended.
#[derive(Debug)]
pub struct TurnFailure {
    pub quoted: String,
    /// The context window that an overflow error states.
    pub stated_window: Option<u64>,
    /// The number of tokens that an overflow error says were reserved for the reply.
    pub stated_reply: Option<u64>,
    /// Whether messages were replaced afterwards, so that the next request differs from the request that failed.
    pub is_outdated: bool,
    /// The time at which the turn ended, in milliseconds since 1970.
    pub time: Option<i64>,
    cause: FailureCause,
    /// The number of the first of the consecutive turns that failed.
    since_turn: Option<u64>,
    warning: Problem,
}

impl TurnFailure {
    pub fn is_overflow(&self) -> bool {
        self.cause == FailureCause::Overflow
    }

    pub fn names_attachment(&self) -> bool {
        self.cause == FailureCause::Attachment
    }

    /// Whether this problem can have caused the failure.
    pub fn fits(&self, problem: &Problem) -> bool {
        use Rule::*;
        problem.line < self.warning.line
            && match (self.cause, problem.rule) {
                (FailureCause::Rejected(Some(named)), rule) => rule == named,
                (FailureCause::Rejected(None), rule) => {
                    matches!(
                        rule,
                        LoneSurrogate | Arguments | EmptyContent | Content | UnpairedCall | ContextWindow
                    )
                }
                (FailureCause::Content, Content)
                | (FailureCause::Cwd, Cwd)
                | (FailureCause::Effort, ReasoningEffort) => true,
                (FailureCause::Overflow, ContextWindow)
                | (FailureCause::Attachment | FailureCause::Transport, Attachment) => true,
                _ => false,
            }
    }

    /// Returns the warning to give if no problem explains the failure.
    pub fn into_warning(self, tokens: u64) -> Problem {
        let choices = match self.cause {
            _ if self.is_outdated => Vec::new(),
            FailureCause::Overflow => shrinking_choices(tokens),
            // Hiding is not offered if the error points to a rule, because that rule found nothing and so the cause
            // is gone.
            FailureCause::Rejected(None) | FailureCause::RejectedOtherwise => {
                let turns = self.since_turn.filter(|&turn| turn > 1).map(|turn| format!("{turn}-"));
                let hide = |turns| {
                    Choice::command(
                        "only if another turn fails too: to send the model none of the failed turns",
                        "hide",
                        [turns],
                    )
                };
                turns.map(hide).into_iter().collect()
            }
            _ => Vec::new(),
        };
        self.warning.with_choices(choices)
    }
}

/// Returns the commands that shrink a history to well within this many tokens.
pub fn shrinking_choices(tokens: u64) -> Vec<Choice> {
    // Aiming at half leaves room for the reply, for more turns, and for the error of the estimate.
    let fit = (tokens / 2).max(1).to_string();
    vec![
        Choice::command(
            "to take the oldest turns out of what the model is sent",
            "hide",
            ["--fit".to_owned(), fit],
        ),
        Choice::command("to shorten large tool results and pastes", "trim", []),
    ]
}

/// A tracker of how the latest turns ended.
#[derive(Debug, Default)]
pub struct FailureTracker {
    last: Option<TurnFailure>,
    since_turn: Option<u64>,
}

impl FailureTracker {
    pub fn start_turn(&mut self) {
        self.last = None;
    }

    pub fn end_turn(&mut self, data: Value<'_>, time: Option<i64>, report: &RuleReport) {
        let reason = data.get("reason");
        if !reason.get("kind").is("error") {
            return *self = Self::default();
        }
        self.since_turn = self.since_turn.or(data.get("turn").count());
        // The oldest logs call the error `failure`, or put its members directly in the reason.
        let error = ["error", "failure"].map(|key| reason.get(key)).into_iter().find(|error| error.exists());
        let error = error.unwrap_or(reason);
        let [message, code, status] = error.pick(["message", "code", "status"], |_| {});
        let message = message.bytes().or(error.bytes()).unwrap_or(error.raw().into());
        let quoted = format!("\"{}\"", excerpt(&message, 0..QUOTED_BYTES));
        let words =
            format!("{code} http_{status} {}", excerpt(&message, 0..10 * QUOTED_BYTES)).to_lowercase();
        let cause = CAUSES
            .iter()
            .find(|(word, _)| words.contains(word))
            .map_or(FailureCause::Other, |&(_, cause)| cause);
        let tokens = |word: &str| word.replace(',', "").parse().ok().filter(|&tokens: &u64| tokens > 0);
        let stated_window =
            words.split_once("context length is ").and_then(|(_, rest)| tokens(rest.split(' ').next()?));
        let stated_reply =
            words.split_once(" in the completion").and_then(|(start, _)| tokens(start.rsplit(' ').next()?));
        let warning = Problem {
            message: format!(
                "the last turn failed with {quoted}; nothing that the log now holds is known to cause that"
            ),
            ..report.warning_at(Rule::LastTurn, reason, "")
        };
        self.last = Some(TurnFailure {
            quoted,
            stated_window,
            stated_reply,
            is_outdated: false,
            time,
            cause,
            since_turn: self.since_turn,
            warning,
        });
    }

    pub fn note_replacement(&mut self) {
        if let Some(failure) = &mut self.last {
            failure.is_outdated = true;
        }
    }

    pub fn into_last(self) -> Option<TurnFailure> {
        self.last
    }
}
