//! Reads how the last turn failed, and decides which faults in the log can make a turn fail that way.

use super::super::report::RuleReport;
use crate::agents::failed_turn::{FailedTurn, FailureKind, Objection, telling_phrases};
use crate::agents::{Choice, Problem, Rule};
use crate::rows::json::Value;
use crate::rows::quote::excerpt;

const QUOTED_BYTES: usize = 300;
const READ_BYTES: usize = 3000;
/// An error about an overflow states the context window after these words, and the size of the reply before those.
const BEFORE_WINDOW: &str = "context length is ";
const AFTER_REPLY: &str = " in the completion";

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
    /// No rule looks for a fault that causes such an error.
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

/// Returns all that the rules read in an error's message or code, for a report that may hold nothing else of it.
pub fn matched_phrases(message: &[u8]) -> Vec<String> {
    let message = excerpt(message, 0..READ_BYTES);
    let (words, mut phrases) = (message.to_ascii_lowercase(), telling_phrases(&message));
    let causes = CAUSES.iter().filter_map(|(cause, _)| message.get(words.find(cause)?..)?.get(..cause.len()));
    let [window, reply] = stated_tokens(&words);
    phrases.extend(window.map(|tokens| format!("{BEFORE_WINDOW}{tokens}")));
    phrases.extend(causes.map(str::to_owned).chain(reply.map(|tokens| format!("{tokens}{AFTER_REPLY}"))));
    phrases.sort();
    phrases.dedup();
    phrases
}

/// Returns the context window and the tokens of the reply, as far as these words in lower case state them.
fn stated_tokens(words: &str) -> [Option<u64>; 2] {
    let tokens = |word: &str| word.replace(',', "").parse().ok().filter(|&tokens: &u64| tokens > 0);
    [
        words.split_once(BEFORE_WINDOW).and_then(|(_, rest)| tokens(rest.split(' ').next()?)),
        words.split_once(AFTER_REPLY).and_then(|(start, _)| tokens(start.rsplit(' ').next()?)),
    ]
}

/// The error with which the last turn ended.
#[derive(Debug)]
pub struct TurnFailure {
    pub quoted: String,
    /// The context window that an overflow error states.
    pub stated_window: Option<u64>,
    /// The number of tokens that an overflow error says were reserved for the reply.
    pub stated_reply: Option<u64>,
    /// Whether messages were replaced afterwards, or another model was chosen, so that the next request differs from
    /// the request that failed.
    pub is_outdated: bool,
    /// The time at which the turn ended, in milliseconds since 1970.
    pub time: Option<i64>,
    cause: FailureCause,
    kind: FailureKind,
    /// This many turns in a row were refused, up to and including this one.
    refusals: u64,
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

    /// Returns what the caller needs in order to say what the failure means.
    pub fn into_failed_turn(self, is_explained: bool, model: Option<(String, Option<Choice>)>) -> FailedTurn {
        let Self { warning: problem, quoted, kind, refusals, is_outdated, .. } = self;
        let (model, change_of_model) = model.unzip();
        let change_of_model = change_of_model.flatten();
        FailedTurn { problem, quoted, kind, refusals, is_outdated, is_explained, model, change_of_model }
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
    refusals: u64,
    pub ended_turns: u64,
}

impl FailureTracker {
    pub fn start_turn(&mut self) {
        self.last = None;
    }

    pub fn end_turn(&mut self, data: Value<'_>, time: Option<i64>, report: &RuleReport) {
        let reason = data.get("reason");
        self.ended_turns += 1;
        if !reason.get("kind").is("error") {
            return (self.last, self.refusals) = (None, 0);
        }
        // The oldest logs call the error `failure`, or put its members directly in the reason.
        let error = ["error", "failure"].map(|key| reason.get(key)).into_iter().find(|error| error.exists());
        let error = error.unwrap_or(reason);
        let [message, code, status] = error.pick(["message", "code", "status"], |_| {});
        let message = message.bytes().or(error.bytes()).unwrap_or(error.raw().into());
        let quoted = format!("\"{}\"", excerpt(&message, 0..QUOTED_BYTES));
        let message = excerpt(&message, 0..READ_BYTES);
        let words = format!("{code} http_{status} {message}").to_lowercase();
        let code = code.string().unwrap_or_default();
        let kind = FailureKind::of(&code, status.count(), &message);
        self.refusals = if matches!(kind, FailureKind::Refused(_)) { self.refusals + 1 } else { 0 };
        let named = CAUSES.iter().find(|(word, _)| words.contains(word)).map(|&(_, cause)| cause);
        let cause = match (kind, named) {
            (FailureKind::Network, Some(cause @ (FailureCause::Transport | FailureCause::Attachment))) => {
                cause
            }
            (FailureKind::Refused(Objection::Content), _) => FailureCause::Other,
            (
                FailureKind::Refused(Objection::Size | Objection::Bytes),
                None | Some(FailureCause::Rejected(None)),
            ) => FailureCause::Rejected(Some(Rule::ContextWindow)),
            (FailureKind::Refused(_) | FailureKind::Unknown, Some(cause)) => cause,
            _ => FailureCause::Other,
        };
        let [stated_window, stated_reply] = stated_tokens(&words);
        let warning = report.warning_at(Rule::LastTurn, reason, "");
        self.last = Some(TurnFailure {
            quoted,
            stated_window,
            stated_reply,
            is_outdated: false,
            time,
            cause,
            kind,
            refusals: self.refusals,
            warning,
        });
    }

    /// Records that the next request will differ from the last one.
    pub fn note_change(&mut self) {
        if let Some(failure) = &mut self.last {
            failure.is_outdated = true;
        }
    }

    pub fn into_last(self) -> Option<TurnFailure> {
        self.last
    }
}
