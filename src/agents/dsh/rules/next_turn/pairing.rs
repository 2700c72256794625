//! Checks that, in the next request, the results of a reply's calls come directly after that reply.
//!
//! The log can be in order while its surface is not, because a replacement may cover a reply without its results, or
//! results without their reply. In that case the replacement is the row at fault.

use rustc_hash::FxHashMap;

use super::super::report::RuleReport;
use super::super::vocabulary::Protocol;
use super::content::{CallId, MessageRole, SentMessage};
use super::{PendingProblem, TurnEffect};
use crate::agents::{Flaw, Problem, Rule};
use crate::rows::json::{MemberPath, PathSegment};
use crate::rows::quote::quote;

const MOST_FINDINGS: usize = 10_000;

/// Checks the messages that would be sent. If a turn is open, `open_since` is the line after which DSH itself answers
/// unanswered calls when it resumes the session. `unanswered` has the ids of those calls.
pub fn check(
    messages: &[SentMessage],
    protocol: Protocol,
    open_since: Option<u64>,
    unanswered: &[(u64, String)],
    findings: &mut Vec<PendingProblem>,
    report: &mut RuleReport,
) {
    let mut matcher =
        CallMatcher { protocol, waiting: FxHashMap::default(), replacement: None, found: Vec::new(), report };
    let mut is_after_reply = false;
    for message in messages {
        if message.is_replacement && !matches!(message.role, MessageRole::Tool | MessageRole::System) {
            matcher.replacement = Some(message);
        }
        let is_reply = message.role == MessageRole::Assistant;
        // The Messages protocol merges adjacent messages from the same side, and moves results ahead of prompts.
        let ends_results = protocol == Protocol::ChatCompletions || is_reply && !is_after_reply;
        if message.is_sent && ends_results {
            matcher.end_results((!is_reply).then_some(message));
        }
        if is_reply && message.is_sent {
            matcher.replacement =
                matcher.replacement.filter(|_| message.is_replacement || !matcher.waiting.is_empty());
            message.calls.iter().for_each(|call| matcher.call(message, call));
        } else {
            message.calls.iter().for_each(|call| matcher.result(message, call));
        }
        if message.is_sent || !message.calls.is_empty() {
            is_after_reply = is_reply;
        }
    }
    let last_replacement =
        messages.iter().filter(|message| message.is_replacement).max_by_key(|message| message.line);
    if let Some(replacement) = last_replacement.filter(|row| open_since.is_some_and(|line| row.line > line)) {
        unanswered.iter().for_each(|(fingerprint, id)| matcher.result_to_come(replacement, *fingerprint, id));
    }
    matcher.waiting.retain(|_, (reply, _)| open_since.is_none_or(|line| reply.line < line));
    matcher.end_results(None);
    findings.append(&mut matcher.found);
}

/// One pass over the messages, with the calls that are still waiting for a result.
struct CallMatcher<'w> {
    protocol: Protocol,
    waiting: FxHashMap<u64, (&'w SentMessage, &'w CallId)>,
    /// The last replacement since the last reply.
    replacement: Option<&'w SentMessage>,
    found: Vec<PendingProblem>,
    report: &'w mut RuleReport,
}

impl<'w> CallMatcher<'w> {
    fn call(&mut self, reply: &'w SentMessage, call: &'w CallId) {
        if self.waiting.insert(call.fingerprint, (reply, call)).is_some() {
            self.add(self.provider_effect(), None, reply, call, "twice");
        }
    }

    fn result(&mut self, result: &SentMessage, call: &CallId) {
        if self.waiting.remove(&call.fingerprint).is_none() {
            let culprit = self.replacement.filter(|row| row.line > result.line || result.is_replacement);
            self.add(self.provider_effect(), culprit, result, call, "without the call before it");
        }
    }

    /// Reports a call of the open step whose reply has been replaced, since DSH will still add its result.
    fn result_to_come(&mut self, replacement: &SentMessage, fingerprint: u64, id: &str) {
        if self.waiting.contains_key(&fingerprint) || self.found.len() >= MOST_FINDINGS {
            return;
        }
        let text = format!(
            "a summary or an edit has replaced the tool call {} before it had a result: DSH adds that result when it \
             resumes the session, and the model would get it without the call",
            quote(id.as_bytes())
        );
        let problem = Problem {
            member: MemberPath(vec![PathSegment::Key("surfaceOp".to_owned())]),
            // This tells `repair` that the result is not in the log yet.
            flaw: Flaw::Missing,
            about: Some(id.to_owned()),
            ..replacement.warning(Rule::UnpairedCall, text).distinguished_by(fingerprint)
        };
        self.found.push(PendingProblem { problem, effect: self.provider_effect() });
    }

    /// Returns the effect of a repeated call or a stray result. DSH checks a Messages request itself, but leaves a
    /// Chat Completions request to the provider.
    fn provider_effect(&self) -> TurnEffect {
        if self.protocol == Protocol::Messages { TurnEffect::Fails } else { TurnEffect::MayFail }
    }

    /// Reports every call that is still waiting. `prompt` is the user's message that stands where the results should
    /// be.
    fn end_results(&mut self, prompt: Option<&SentMessage>) {
        if self.waiting.is_empty() {
            return;
        }
        let mut calls: Vec<_> = std::mem::take(&mut self.waiting).into_values().collect();
        calls.sort_by_key(|(reply, call)| (reply.line, call.block));
        for (reply, call) in calls {
            let replacement = self.replacement.filter(|replacement| replacement.line != reply.line);
            let culprit = replacement.or(prompt.filter(|prompt| prompt.is_replacement));
            self.add(TurnEffect::Fails, culprit, reply, call, "without the result right after it");
        }
    }

    fn add(
        &mut self,
        effect: TurnEffect,
        replacement: Option<&SentMessage>,
        alone: &SentMessage,
        call: &CallId,
        how: &str,
    ) {
        let blamed = replacement.unwrap_or(alone);
        if self.found.len() >= MOST_FINDINGS {
            return self.report.suspend_lines(Rule::UnpairedCall, blamed.line..blamed.line + 1);
        }
        let id = quote(call.text.as_bytes());
        let key = |key: &str| PathSegment::Key(key.to_owned());
        let (member, text) = match (replacement, alone.role) {
            (Some(_), _) => (
                vec![key("surfaceOp")],
                format!(
                    "a summary or an edit has separated the tool call {id} from its result: the model \
                     would get line {} {how}",
                    alone.line
                ),
            ),
            (None, MessageRole::Assistant) => (
                vec![key("data"), key("message"), key("content"), PathSegment::Index(call.block)],
                format!("the model would get call {id} {how}"),
            ),
            (None, _) => (Vec::new(), format!("the model would get the result of call {id} {how}")),
        };
        let problem = Problem {
            member: MemberPath(member),
            about: Some(call.text.to_string()),
            other_line: replacement.map(|_| alone.line),
            ..blamed.warning(Rule::UnpairedCall, text).distinguished_by((call.fingerprint, how))
        };
        self.found.push(PendingProblem { problem, effect });
    }
}
