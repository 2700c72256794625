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

/// Returns all that the rules read in an error's message or code, for a report that may hold nothing else of it.
pub fn matched_phrases(message: &[u8]) -> Vec<String> {
    let message = excerpt(message, 0..READ_BYTES);
    let (words, mut phrases) = (message.to_ascii_lowercase(), telling_phrases(&message));
    let [window, reply] = stated_tokens(&words);
    phrases.extend(window.map(|tokens| format!("{BEFORE_WINDOW}{tokens}")));
    phrases.extend(reply.map(|tokens| format!("{tokens}{AFTER_REPLY}")));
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
    kind: FailureKind,
    /// This many turns in a row were refused, up to and including this one.
    refusals: u64,
    warning: Problem,
}

impl TurnFailure {
    pub fn is_overflow(&self) -> bool {
        matches!(self.kind, FailureKind::Refused(Objection::Size | Objection::Bytes))
    }

    /// DSH's own provider reports an image that it cannot read as a failure of the transport.
    pub fn may_come_from_attachment(&self) -> bool {
        matches!(self.kind, FailureKind::Fault(Rule::Attachment) | FailureKind::Transport)
    }

    /// Whether this problem can have caused the failure.
    pub fn fits(&self, problem: &Problem) -> bool {
        use Rule::*;
        problem.line < self.warning.line
            && match self.kind {
                // DSH throws in the same words where a block lacks what it reads.
                FailureKind::Fault(ReadBack) => matches!(problem.rule, ReadBack | Content),
                FailureKind::Fault(named) | FailureKind::Refused(Objection::Fault(named)) => {
                    problem.rule == named
                }
                FailureKind::Refused(Objection::Size | Objection::Bytes) => problem.rule == ContextWindow,
                FailureKind::Refused(Objection::Image | Objection::Other) => matches!(
                    problem.rule,
                    LoneSurrogate | Arguments | EmptyContent | Content | UnpairedCall | ContextWindow
                ),
                FailureKind::Transport => problem.rule == Attachment,
                _ => false,
            }
    }

    /// Returns what the caller needs in order to say what the failure means.
    pub fn into_failed_turn(self, is_explained: bool, model: Option<String>) -> FailedTurn {
        let Self { warning: problem, quoted, kind, refusals, is_outdated, .. } = self;
        FailedTurn { problem, quoted, kind, refusals, is_outdated, is_explained, model }
    }
}

/// Returns the commands that shrink a history of this many `tokens` to fit into `room`, the likeliest first.
pub fn shrinking_choices(tokens: u64, saved_by_trim: u64, room: u64) -> [Choice; 2] {
    // Aiming at half leaves room for the reply, for more turns, and for the error of the estimate.
    let fit = (room / 2).max(1);
    let arguments = ["--fit".to_owned(), fit.to_string()];
    let hide = Choice::command("to take the oldest turns out of what the model is sent", "hide", arguments);
    let trim = Choice::command("to shorten large tool results and pastes", "trim", []);
    // To get past a huge new paste or result, `hide` would take every turn before it.
    let is_new_text_at_fault = tokens.saturating_sub(saved_by_trim) <= room || saved_by_trim > fit;
    if is_new_text_at_fault { [trim, hide] } else { [hide, trim] }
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
        let code = code.string().unwrap_or_default();
        let kind = FailureKind::of(&code, status.count(), &message);
        self.refusals = if matches!(kind, FailureKind::Refused(_)) { self.refusals + 1 } else { 0 };
        let [stated_window, stated_reply] = stated_tokens(&message.to_ascii_lowercase());
        let warning = report.warning_at(Rule::LastTurn, reason, "");
        self.last = Some(TurnFailure {
            quoted,
            stated_window,
            stated_reply,
            is_outdated: false,
            time,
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
