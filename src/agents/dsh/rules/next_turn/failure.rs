//! How the last turn failed, and which faults can make a turn fail that way.

use super::super::report::Report;
use crate::agents::{Choice, Problem, Rule};
use crate::rows::json::Value;
use crate::rows::quote::excerpt;

const QUOTED_BYTES: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    /// The harness could not build the request.
    Content,
    Cwd,
    Effort,
    Overflow,
    Attachment,
    /// The harness reports an unreadable image as a failure of the network.
    Transport,
    /// The provider refused the request, perhaps with words that point at one rule.
    Rejected(Option<Rule>),
    /// The provider refused it for something that no rule looks for.
    RejectedOtherwise,
    Other,
}

/// Words of an error's code or message, in lower case. The first that occurs decides.
const CAUSES: &[(&str, Cause)] = &[
    ("unsupported_content", Cause::Content),
    ("tool calls need immediate results", Cause::Rejected(Some(Rule::UnpairedCall))),
    ("tool result has no matching call", Cause::Rejected(Some(Rule::UnpairedCall))),
    ("history ends with unresolved tools", Cause::Rejected(Some(Rule::UnpairedCall))),
    ("duplicate tool call id", Cause::Rejected(Some(Rule::UnpairedCall))),
    ("directory does not exist", Cause::Cwd),
    ("{{cwd}}", Cause::Cwd),
    ("unsupported_reasoning_effort", Cause::Effort),
    ("context_window_exceeded", Cause::Overflow),
    ("maximum context", Cause::Overflow),
    ("prompt is too long", Cause::Overflow),
    ("attachment", Cause::Attachment),
    ("transport", Cause::Transport),
    ("content exists risk", Cause::RejectedOtherwise),
    ("content_filter", Cause::RejectedOtherwise),
    ("model not exist", Cause::RejectedOtherwise),
    ("surrogate", Cause::Rejected(Some(Rule::LoneSurrogate))),
    ("hex escape", Cause::Rejected(Some(Rule::LoneSurrogate))),
    ("thinking block", Cause::Rejected(Some(Rule::EmptyContent))),
    ("too large", Cause::Rejected(Some(Rule::ContextWindow))),
    ("invalid_request", Cause::Rejected(None)),
    ("bad request", Cause::Rejected(None)),
    ("http_400", Cause::Rejected(None)),
    ("http_413", Cause::Rejected(Some(Rule::ContextWindow))),
    ("http_422", Cause::Rejected(None)),
    ("(400)", Cause::Rejected(None)),
];

#[derive(Debug)]
pub struct Failure {
    pub quoted: String,
    /// The window that an overflow's message states.
    pub stated_window: Option<u64>,
    /// The tokens that it says were kept free for the reply.
    pub stated_reply: Option<u64>,
    /// Messages were replaced afterwards, so the next request differs from the one that failed.
    pub is_outdated: bool,
    /// When the turn ended, in milliseconds since 1970.
    pub time: Option<i64>,
    cause: Cause,
    /// The first of the turns that have failed in a row.
    since_turn: Option<u64>,
    warning: Problem,
}

impl Failure {
    pub fn is_overflow(&self) -> bool {
        self.cause == Cause::Overflow
    }

    pub fn names_attachment(&self) -> bool {
        self.cause == Cause::Attachment
    }

    /// Whether this problem can have caused the failure.
    pub fn fits(&self, problem: &Problem) -> bool {
        use Rule::*;
        problem.line < self.warning.line
            && match (self.cause, problem.rule) {
                (Cause::Rejected(Some(named)), rule) => rule == named,
                (Cause::Rejected(None), rule) => {
                    matches!(
                        rule,
                        LoneSurrogate | Arguments | EmptyContent | Content | UnpairedCall | ContextWindow
                    )
                }
                (Cause::Content, Content) | (Cause::Cwd, Cwd) | (Cause::Effort, ReasoningEffort) => true,
                (Cause::Overflow, ContextWindow) | (Cause::Attachment | Cause::Transport, Attachment) => true,
                _ => false,
            }
    }

    /// The warning for a failure that no problem explains.
    pub fn into_warning(self, tokens: u64) -> Problem {
        let choices = match self.cause {
            _ if self.is_outdated => Vec::new(),
            Cause::Overflow => shrinking_choices(tokens),
            // Where the error points at a rule, and that finds nothing, the cause has been mended.
            Cause::Rejected(None) | Cause::RejectedOtherwise => {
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

/// The commands that make a history fit well within this many tokens.
pub fn shrinking_choices(tokens: u64) -> Vec<Choice> {
    // Half leaves room for the reply, for more turns, and for the error of the estimate.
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

#[derive(Debug, Default)]
pub struct Failures {
    last: Option<Failure>,
    since_turn: Option<u64>,
}

impl Failures {
    pub fn start_turn(&mut self) {
        self.last = None;
    }

    pub fn end_turn(&mut self, data: Value<'_>, time: Option<i64>, report: &Report) {
        let reason = data.get("reason");
        if !reason.get("kind").is("error") {
            return *self = Self::default();
        }
        self.since_turn = self.since_turn.or(data.get("turn").count());
        // The oldest logs have `failure`, or the members in the reason itself.
        let error = ["error", "failure"].map(|key| reason.get(key)).into_iter().find(|error| error.exists());
        let error = error.unwrap_or(reason);
        let [message, code, status] = error.pick(["message", "code", "status"], |_| {});
        let message = message.bytes().or(error.bytes()).unwrap_or(error.raw().into());
        let quoted = format!("\"{}\"", excerpt(&message, 0..QUOTED_BYTES));
        let words =
            format!("{code} http_{status} {}", excerpt(&message, 0..10 * QUOTED_BYTES)).to_lowercase();
        let cause =
            CAUSES.iter().find(|(word, _)| words.contains(word)).map_or(Cause::Other, |&(_, cause)| cause);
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
        self.last = Some(Failure {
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

    pub fn into_last(self) -> Option<Failure> {
        self.last
    }
}
