//! Checks the life cycle of tool calls. A reply announces a call, a `tool/call` starts it, and a `tool/result` ends
//! it, all within one step.

use xxhash_rust::xxh3::xxh3_64;

use super::event::CheckedEvent;
use super::message::NAME;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::{OpenCall, OpenCalls};
use crate::agents::dsh::rules::report::{ReaderSet, RuleReport};
use crate::agents::{Problem, Rule};
use crate::rows::json::{MAX_SAFE_INTEGER, Value};
use crate::rows::quote::quote;

/// The XXH3 hash of the text that DSH writes as the result of an interrupted call. DSH accepts no other wording.
const NOT_STARTED_TEXT: u64 = 0xf351_1156_00e8_7724;

/// What the rules remember of an announced call: its id, and the fingerprints that its `tool/call` must repeat.
#[derive(Debug)]
struct Announcement {
    id: String,
    name: u64,
    arguments: u64,
}

/// The rules about tool calls, with the calls of the current step that have no result yet.
#[derive(Debug, Default)]
pub struct ToolRules {
    open: OpenCalls<Announcement>,
    /// Whether rows of this step were lost. An announcement, a call or a result may be among them.
    has_gap: bool,
    has_fault: bool,
    /// The problem to report if the log ends in this step. Older releases then write a closing result for each open
    /// call, and cannot do so for a call with an invalid id.
    unanswerable_id: Option<Problem>,
}

impl ToolRules {
    pub fn note_gap(&mut self) {
        self.has_gap = true;
    }

    pub fn event(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) {
        let is_in_order = match event.kind {
            EventKind::AssistantMessage => self.announce(event, report),
            EventKind::ToolCall => self.start(event, report),
            EventKind::ToolResult => {
                check_synthetic_id(event, report);
                event.is_replacement() || self.resolve(event, report)
            }
            EventKind::StepEnd | EventKind::TurnEnd | EventKind::StepStart | EventKind::TurnStart => {
                return self.close(event, report);
            }
            _ => return,
        };
        self.has_fault |= !is_in_order;
        if self.has_fault || self.has_gap {
            report.suspend(Rule::ToolCall);
        }
    }

    /// Returns the fingerprint and the text of the id of each call that has no result yet.
    pub fn unanswered(&self) -> Vec<(u64, String)> {
        self.open.iter().map(|call| (call.key, call.details.id.clone())).collect()
    }

    pub fn finish(self, report: &mut RuleReport) {
        report.add(self.unanswerable_id);
    }

    fn announce(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) -> bool {
        let by = event.structure_readers();
        let mut is_in_order = true;
        for block in event.message.get("content").items() {
            report.expect(Rule::Message, ReaderSet::FROM_V4, block.is_object(), block, "an object");
            let [kind, id, name, arguments] = block.pick(["type", "id", "name", "arguments"], |_| {});
            if !kind.is("tool-call") {
                continue;
            }
            if !report.expect(Rule::ToolCall, by, id.is_name(), id, NAME) {
                self.unanswerable_id =
                    report.problem_expecting(Rule::ToolCall, ReaderSet::ALL.without(by), id, NAME);
                is_in_order = false;
            }
            let call = Announcement {
                id: id.string().unwrap_or_default(),
                name: name.fingerprint(),
                arguments: arguments.fingerprint(),
            };
            if !self.open.announce(id.fingerprint(), call) && !self.has_gap {
                report.fault(
                    Rule::ToolCall,
                    by,
                    id,
                    format_args!("is {id}, which another call of this step has"),
                );
                is_in_order = false;
            }
        }
        is_in_order
    }

    fn start(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) -> bool {
        let [id, name, arguments] = event.data.pick(["callId", "name", "arguments"], |_| {});
        let (by, unless_gap) = (event.structure_readers(), event.structure_readers().when(!self.has_gap));
        let mut expect = |by, holds, at, wanted| report.expect(Rule::ToolCall, by, holds, at, wanted);
        let Some(call) = self.open.get_mut(id.fingerprint()) else {
            return expect(unless_gap, false, id, "the id of a call that this step's reply announces");
        };
        expect(unless_gap, call.started_at.replace(event.seq).is_none(), id, "started only once")
            & expect(
                by,
                call.details.name == name.fingerprint(),
                name,
                "the same as in the reply that announces the call",
            )
            & expect(
                by,
                call.details.arguments == arguments.fingerprint(),
                arguments,
                "the same as in the reply that announces the call",
            )
    }

    fn resolve(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) -> bool {
        let stated =
            [event.message.get("source").get("callId"), event.tool_result(event.format).get("toolCallId")];
        // If the two ids disagree, the rules in `message` report that.
        let by = event.structure_readers().when(!self.has_gap);
        match stated.iter().find_map(|id| self.open.end(id.fingerprint())) {
            Some(call)
                if call.started_at.is_some()
                    || self.has_fault
                    || is_not_started_result(event, &call.details.id) =>
            {
                true
            }
            Some(OpenCall { details: call, .. }) => {
                let text =
                    format!("is the result of call {}, which has no tool/call", quote(call.id.as_bytes()));
                let problem = report.problem_at(Rule::ToolCall, by, event.row, text);
                report.add(problem.map(|problem| Problem { about: Some(call.id), ..problem }));
                false
            }
            None => report.expect(
                Rule::ToolCall,
                by,
                false,
                stated[0],
                "the id of an unanswered call of this step",
            ),
        }
    }

    fn close(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) {
        if self.has_fault || self.has_gap {
            report.suspend(Rule::ToolCall);
        }
        for OpenCall { details: call, .. } in self.open.end_all().filter(|_| !self.has_gap) {
            let text = format!("closes the step, but call {} has no tool/result", quote(call.id.as_bytes()));
            let problem = report.problem_at(Rule::ToolCall, event.structure_readers(), event.row, text);
            report.add(problem.map(|problem| Problem {
                about: Some(call.id.clone()),
                ..problem.distinguished_by(call.id)
            }));
        }
        (self.has_gap, self.has_fault, self.unanswerable_id) = (false, false, None);
    }
}

/// Returns N if the message's id is `<cause>-tool-result-<call>-N`.
fn synthetic_number(event: &CheckedEvent<'_>, cause: &str, call: &str) -> Option<u64> {
    let id = event.message.get("id").string()?;
    let digits = id.strip_prefix(&format!("{cause}-tool-result-{call}-"))?;
    digits.parse().ok().filter(|number: &u64| number.to_string() == digits && *number <= MAX_SAFE_INTEGER)
}

fn only_text<'a>(event: &CheckedEvent<'a>) -> Option<Value<'a>> {
    let block = event
        .tool_result(event.format)
        .get("content")
        .only_item()
        .filter(|block| block.get("type").is("text"))?;
    Some(block.get("text")).filter(|text| text.is_string())
}

/// Whether this is DSH's wording for the result of a call that it never started.
pub fn is_not_started_text(text: &[u8]) -> bool {
    xxh3_64(text) == NOT_STARTED_TEXT
}

fn is_not_started_error(event: &CheckedEvent<'_>) -> bool {
    let error = event.data.get("error");
    error.get("name").is("ToolNotStartedError")
        && event.is_result_of_unstarted_call()
        && event.tool_result(event.format).get("isError").is_true()
}

/// Whether this is the result that DSH writes for a call that it never started.
fn is_not_started_result(event: &CheckedEvent<'_>, call: &str) -> bool {
    let has_wording = only_text(event).and_then(Value::bytes).is_some_and(|text| is_not_started_text(&text));
    let is_known = has_wording && synthetic_number(event, "interrupted", call).is_some()
        || synthetic_number(event, "forked", call).is_some();
    is_not_started_error(event) && !event.sources.value.exists() && is_known
}

/// Checks the message id of a result that DSH wrote for a call that it never started.
fn check_synthetic_id(event: &CheckedEvent<'_>, report: &mut RuleReport) {
    if !event.is_result_of_unstarted_call() {
        return;
    }
    let id = event.message.get("id");
    let call = event.message.get("source").get("callId").string().unwrap_or_default();
    let is_interrupted = synthetic_number(event, "interrupted", &call).is_some();
    report.expect(
        Rule::ToolCall,
        event.payload_readers(),
        is_interrupted,
        id,
        "interrupted-tool-result-<callId>-<number>",
    );
    if !id.bytes().is_some_and(|id| id.starts_with(b"forked-tool-result-")) {
        return;
    }
    let own_seq = match &event.sources.runs {
        Some(runs) if event.is_replacement() => runs.first().map(|run| run.start),
        _ => Some(event.seq).filter(|_| !event.sources.value.exists()),
    };
    let is_exact = own_seq.is_some() && synthetic_number(event, "forked", &call) == own_seq;
    if is_exact || !event.suspends_if_doubtful(Rule::ToolCall, event.seq..=event.seq, report) {
        let wanted = "forked-tool-result-<callId>-<own seq>, on a ToolNotStartedError with one text block";
        report.expect(
            Rule::ToolCall,
            ReaderSet::FROM_V4,
            is_exact && is_not_started_error(event) && only_text(event).is_some(),
            id,
            wanted,
        );
    }
}
