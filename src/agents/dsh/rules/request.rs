//! Checks `request/header` rows, and the rows that depend on a request header.

use rustc_hash::FxHashMap;

use super::blocks::tool_additions;
use super::event::CheckedEvent;
use super::message::NAME;
use crate::agents::Rule;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::formats::{SYSTEM_MESSAGES, TOOL_CHANGES};
use crate::agents::dsh::rules::report::{ReaderSet, RuleReport};
use crate::rows::json::Value;

const REASONS: [&str; 4] = ["initial", "resume", "change", "series"];

/// A tool that a request header defines. `name` is the fingerprint of its name.
#[derive(Debug)]
struct DefinedTool {
    name: u64,
    is_complete: bool,
}

/// The rules about request headers and the system prompt.
#[derive(Debug, Default)]
pub struct RequestRules {
    /// The tools of each request header, by the header's seq. From format 4 on, a developer message may add them.
    tools: FxHashMap<u64, Vec<DefinedTool>>,
    /// The fingerprint of the system prompt, unless the prompt is empty. Request headers hold it in formats 0 to 2.
    prompt: Option<u64>,
    has_had_step: bool,
    has_had_early_message: bool,
}

impl RequestRules {
    /// Checks one event. `is_in_step` is `None` if lost rows make it unknown whether a step is open.
    pub fn event(&mut self, event: &CheckedEvent<'_>, is_in_step: Option<bool>, report: &mut RuleReport) {
        self.has_had_step |= is_in_step != Some(false);
        match event.kind {
            EventKind::RequestHeader => {
                check_header(event, report);
                self.remember(event, is_in_step, report);
            }
            EventKind::DeveloperMessage => self.check_additions(event, report),
            kind if kind.is_message() && !self.has_had_step => {
                // If a `step/start` is missing, this keeps every message of that step from being reported.
                if std::mem::replace(&mut self.has_had_early_message, true) && kind != EventKind::UserMessage
                {
                    return report.suspend(Rule::SystemPrompt);
                }
                let text = "is a message before the first step, so no system prompt can be put ahead of it";
                report.fault(Rule::SystemPrompt, event.payload_readers(), event.row, text);
            }
            _ => {}
        }
    }

    fn remember(&mut self, event: &CheckedEvent<'_>, is_in_step: Option<bool>, report: &mut RuleReport) {
        let [system, tools] = event.data.get("header").pick(["system", "tools"], |_| {});
        let prompt = system.is_name().then(|| system.fingerprint());
        if std::mem::replace(&mut self.prompt, prompt) != prompt {
            match is_in_step {
                Some(true) => {}
                Some(false) => report.fault(
                    Rule::SystemPrompt,
                    event.payload_readers(),
                    system,
                    "changes outside a step",
                ),
                None => report.suspend(Rule::SystemPrompt),
            }
        }
        if TOOL_CHANGES.is_in(event.format) {
            let tool = |tool: Value<'_>| DefinedTool {
                name: tool.get("name").fingerprint(),
                is_complete: tool.get("description").is_string() && tool.get("parameters").is_object(),
            };
            self.tools.insert(event.seq, tools.items().filter(|tool| tool.is_object()).map(tool).collect());
        }
    }

    fn check_additions(&self, event: &CheckedEvent<'_>, report: &mut RuleReport) {
        let header = event.data.get("headerSeq");
        let Some(seq) = header.count().and_then(|_| event.earlier.seq(header, ReaderSet::FROM_V4, report))
        else {
            return;
        };
        let Some(tools) = self.tools.get(&seq) else {
            if !event.suspends_if_doubtful(Rule::Reference, seq..=seq, report) {
                report.expect(
                    Rule::Reference,
                    ReaderSet::FROM_V4,
                    false,
                    header,
                    "the number (seq) of a request/header row",
                );
            }
            return;
        };
        for name in tool_additions(event.message.get("content")).map(|block| block.get("toolName")) {
            let wanted = name.fingerprint();
            let is_defined =
                tools.iter().filter(|tool| tool.name == wanted).map(|tool| tool.is_complete).eq([true]);
            report.expect(
                Rule::Message,
                ReaderSet::FROM_V4,
                is_defined,
                name,
                "one fully defined tool of the header at headerSeq",
            );
        }
    }
}

fn check_header(event: &CheckedEvent<'_>, report: &mut RuleReport) {
    let [header, reason, starts_series] = event.data.pick(["header", "reason", "startsSeries"], |_| {});
    let [config, defaults, system, tools] =
        header.pick(["config", "adapterDefaults", "system", "tools"], |_| {});
    let mut expect = |by, holds, at, wanted| report.expect(Rule::RequestHeader, by, holds, at, wanted);

    let by = if reason.is("fallback") { ReaderSet::ALL } else { ReaderSet::FROM_V3 };
    expect(by, REASONS.iter().any(|known| reason.is(known)), reason, "initial, resume, change or series");
    expect(
        ReaderSet::FROM_V3,
        !starts_series.exists() || starts_series.is_true(),
        starts_series,
        "true or left out",
    );
    for name in ["provider", "model"].map(|key| config.get(key)) {
        expect(ReaderSet::ALL, name.is_name(), name, NAME);
    }
    let effort = config.get("reasoningEffort");
    expect(ReaderSet::ALL, !effort.exists() || effort.is_name(), effort, NAME);
    expect(ReaderSet::ALL, tools.raw() != b"null", tools, "an array or left out");
    expect(ReaderSet::BEFORE_V3, system.raw() != b"null", system, "a string or left out");
    expect(ReaderSet::ALL, !defaults.exists() || defaults.is_object(), defaults, "an object or left out");
    for key in ["reasoningEffort", "maxTokens"].into_iter().filter(|key| defaults.get(key).exists()) {
        let is_mark = defaults.get(key).is_true() && config.get(key).exists();
        expect(ReaderSet::ALL, is_mark, defaults.get(key), "true, and set in config too");
    }
    if SYSTEM_MESSAGES.is_in(event.format) {
        expect(
            ReaderSet::ALL,
            !tools.is_array() || tools.items().next().is_some(),
            tools,
            "left out rather than empty",
        );
        expect(
            ReaderSet::ALL,
            !defaults.is_object() || defaults.members().next().is_some(),
            defaults,
            "left out rather than empty",
        );
        report.forbid(Rule::RequestHeader, ReaderSet::ALL, header, "system");
    }
    defaults.pick(["reasoningEffort", "maxTokens"], |member| {
        report.unexpected(Rule::RequestHeader, ReaderSet::ALL, member)
    });
    for tool in
        tools.items().filter(|tool| !TOOL_CHANGES.is_in(event.format) || !tool.get("deferLoading").is_true())
    {
        report.forbid(Rule::RequestHeader, ReaderSet::FROM_V4, tool, "deferLoading");
    }
}
