//! In a request, the results of a reply's calls come right after it.
//!
//! The log can be in order while its surface is not: a replacement may cover a reply without its
//! results, or results without their reply. Where one does, it is the row at fault.

use rustc_hash::FxHashMap;

use super::super::report::Report;
use super::super::vocabulary::Protocol;
use super::content::{CallId, Message, Role};
use super::{Effect, Finding};
use crate::agents::{Problem, Rule};
use crate::rows::json::{Path, Step};
use crate::rows::quote::quote;

const MOST_FINDINGS: usize = 10_000;

/// `open_since` is the line after which the harness itself answers calls, on resuming an open turn.
pub fn check(
    messages: &[Message],
    protocol: Protocol,
    open_since: Option<u64>,
    findings: &mut Vec<Finding>,
    report: &mut Report,
) {
    let mut walk =
        Walk { protocol, waiting: FxHashMap::default(), replacement: None, found: Vec::new(), report };
    let mut is_after_reply = false;
    for message in messages {
        if message.is_replacement && !matches!(message.role, Role::Tool | Role::System) {
            walk.replacement = Some(message);
        }
        let is_reply = message.role == Role::Assistant;
        // The Messages protocol joins neighbours of one side, and moves results ahead of prompts.
        let ends_results = protocol == Protocol::ChatCompletions || is_reply && !is_after_reply;
        if message.is_sent && ends_results {
            walk.end_results((!is_reply).then_some(message));
        }
        if is_reply && message.is_sent {
            walk.replacement =
                walk.replacement.filter(|_| message.is_replacement || !walk.waiting.is_empty());
            message.calls.iter().for_each(|call| walk.call(message, call));
        } else {
            message.calls.iter().for_each(|call| walk.result(message, call));
        }
        if message.is_sent || !message.calls.is_empty() {
            is_after_reply = is_reply;
        }
    }
    walk.waiting.retain(|_, (reply, _)| open_since.is_none_or(|line| reply.line < line));
    walk.end_results(None);
    findings.append(&mut walk.found);
}

struct Walk<'w> {
    protocol: Protocol,
    waiting: FxHashMap<u64, (&'w Message, &'w CallId)>,
    /// The last replacement since the last reply.
    replacement: Option<&'w Message>,
    found: Vec<Finding>,
    report: &'w mut Report,
}

impl<'w> Walk<'w> {
    fn call(&mut self, reply: &'w Message, call: &'w CallId) {
        if self.waiting.insert(call.fingerprint, (reply, call)).is_some() {
            self.add(self.provider_effect(), None, reply, call, "twice");
        }
    }

    fn result(&mut self, result: &Message, call: &CallId) {
        if self.waiting.remove(&call.fingerprint).is_none() {
            let culprit = self.replacement.filter(|row| row.line > result.line || result.is_replacement);
            self.add(self.provider_effect(), culprit, result, call, "without the call before it");
        }
    }

    /// The harness checks a Messages request itself, and leaves the other kind to the provider.
    fn provider_effect(&self) -> Effect {
        if self.protocol == Protocol::Messages { Effect::Fails } else { Effect::MayFail }
    }

    /// `prompt` is the user message that comes where the results should.
    fn end_results(&mut self, prompt: Option<&Message>) {
        if self.waiting.is_empty() {
            return;
        }
        let mut calls: Vec<_> = std::mem::take(&mut self.waiting).into_values().collect();
        calls.sort_by_key(|(reply, call)| (reply.line, call.block));
        for (reply, call) in calls {
            let replacement = self.replacement.filter(|replacement| replacement.line != reply.line);
            let culprit = replacement.or(prompt.filter(|prompt| prompt.is_replacement));
            self.add(Effect::Fails, culprit, reply, call, "without the result right after it");
        }
    }

    fn add(
        &mut self,
        effect: Effect,
        replacement: Option<&Message>,
        alone: &Message,
        call: &CallId,
        how: &str,
    ) {
        let blamed = replacement.unwrap_or(alone);
        if self.found.len() >= MOST_FINDINGS {
            return self.report.suspend_lines(Rule::UnpairedCall, blamed.line..blamed.line + 1);
        }
        let id = quote(call.text.as_bytes());
        let key = |key: &str| Step::Key(key.to_owned());
        let (member, text) = match (replacement, alone.role) {
            (Some(_), _) => (
                vec![key("surfaceOp")],
                format!(
                    "surfaceOp parts call {id} from its result: the model would get line {} {how}",
                    alone.line
                ),
            ),
            (None, Role::Assistant) => (
                vec![key("data"), key("message"), key("content"), Step::Index(call.block)],
                format!("the model would get call {id} {how}"),
            ),
            (None, _) => (Vec::new(), format!("the model would get the result of call {id} {how}")),
        };
        let problem = Problem {
            member: Path(member),
            about: Some(call.text.to_string()),
            other_line: replacement.map(|_| alone.line),
            ..blamed.warning(Rule::UnpairedCall, text).distinguished_by((call.fingerprint, how))
        };
        self.found.push(Finding { problem, effect });
    }
}
