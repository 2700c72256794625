//! Checks the id, role, source and content of every message, whether it is on the surface or inside another row.

use super::blocks;
use super::event::CheckedEvent;
use super::header::COUNT;
use super::shape::Shapes;
use crate::agents::Rule;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::formats::{CHUNK_ROWS, PLUGIN_SOURCES, WRAPPED_RESULTS};
use crate::agents::dsh::rules::report::{ReaderSet, RuleReport};
use crate::rows::json::Value;

/// The words with which a problem asks for an id or a name.
pub const NAME: &str = "a string that is not empty";
/// The only plugin whose system messages the upgrade to format 4 accepts.
const SYSTEM_PROMPT_PLUGIN: &str = "@deepseek-ai/dsh-system-prompt";

/// Returns the array of messages in an inbox row or a title request.
pub fn queued_messages<'a>(event: &CheckedEvent<'a>) -> Value<'a> {
    event.data.get(if event.kind == EventKind::Inbox { "inserted" } else { "messages" })
}

pub fn check(event: &CheckedEvent<'_>, shapes: &'static Shapes, report: &mut RuleReport) {
    let data = event.data;
    match event.kind {
        kind if kind.is_message() => check_surface_message(event, shapes, report),
        EventKind::Inbox | EventKind::TitleRequest if data.is_object() => check_queued(event, report),
        EventKind::CompactionSummary if data.is_object() => {
            blocks::check_ordinary(data.get("summary"), event.format, report);
            if data.get("rawOutput").exists() {
                blocks::check_ordinary(data.get("rawOutput"), event.format, report);
            }
        }
        EventKind::Dispatch if data.is_object() => {
            blocks::check_upgradable(data.get("content"), event.format, report)
        }
        EventKind::TeamMessage if data.get("message").is_object() => {
            blocks::check_upgradable(data.get("message").get("content"), event.format, report);
        }
        _ => {}
    }
    if !CHUNK_ROWS.is_in(event.format)
        && matches!(event.kind, EventKind::AssistantMessage | EventKind::AssistantAttempt)
    {
        let [turn, step, stream] = data.pick(["turn", "step", "stream"], |_| {});
        for count in [turn, step] {
            report.expect(Rule::Message, ReaderSet::ALL, count.count().is_some(), count, COUNT);
        }
        report.expect(Rule::Message, ReaderSet::ALL, stream.is_array(), stream, "an array");
        blocks::check_streamed(stream, event.format, report);
    }
}

fn check_surface_message(event: &CheckedEvent<'_>, shapes: &'static Shapes, report: &mut RuleReport) {
    let message = event.message;
    if !report.expect(Rule::Message, ReaderSet::ALL, message.is_object(), message, "a message") {
        return;
    }
    let [id, role, content, source] = message.pick(["id", "role", "content", "source"], |_| {});
    let (wanted_role, wanted_source) = match event.kind {
        EventKind::SystemMessage => {
            ("system", Some(if PLUGIN_SOURCES.is_in(event.format) { "plugin" } else { "system-prompt" }))
        }
        EventKind::DeveloperMessage => ("developer", None),
        EventKind::AssistantMessage => ("assistant", Some("model")),
        EventKind::ToolResult => {
            (if WRAPPED_RESULTS.is_in(event.format) { "user" } else { "tool" }, Some("tool"))
        }
        _ => ("user", None),
    };
    report.expect(Rule::Message, ReaderSet::ALL, id.is_name(), id, NAME);
    report.expect(
        Rule::Message,
        ReaderSet::ALL,
        role.is(wanted_role),
        role,
        format_args!("\"{wanted_role}\""),
    );
    report.expect(Rule::Message, ReaderSet::ALL, content.is_array(), content, "an array");
    check_source(source, event.format, ReaderSet::ALL, report);
    if let Some(wanted) = wanted_source.filter(|_| source.is_object()) {
        check_own_source(event, source, wanted, report);
    }
    match event.kind {
        EventKind::SystemMessage => {
            shapes.check("systemData", event.data, Rule::Message, ReaderSet::ALL, report)
        }
        EventKind::ToolResult => return check_result(event, report),
        EventKind::DeveloperMessage => return blocks::check_developer(content, event.data, report),
        _ => {}
    }
    blocks::check_ordinary(content, event.format, report);
}

fn check_source(source: Value<'_>, format: u32, by: ReaderSet, report: &mut RuleReport) {
    if !report.expect(Rule::Message, by, source.is_object(), source, "an object with a kind") {
        return;
    }
    let kind = source.get("kind");
    report.expect(Rule::Message, by, kind.is_name(), kind, NAME);
    if kind.is("plugin") {
        let plugin = source.get("plugin");
        report.expect(
            Rule::Message,
            ReaderSet::FROM_V4,
            PLUGIN_SOURCES.is_in(format),
            kind,
            "the producer's own kind, such as \"plugin:<name>\"",
        );
        report.expect(
            Rule::Message,
            ReaderSet::FROM_V4,
            !PLUGIN_SOURCES.is_in(format) || plugin.is_string(),
            plugin,
            "a string",
        );
    }
}

/// Checks the source of a message whose type allows only one kind of source, which is `wanted`.
fn check_own_source(event: &CheckedEvent<'_>, source: Value<'_>, wanted: &str, report: &mut RuleReport) {
    let kind = source.get("kind");
    report.expect(Rule::Message, ReaderSet::ALL, kind.is(wanted), kind, format_args!("\"{wanted}\""));
    let names: &[&str] = match event.kind {
        EventKind::AssistantMessage => &["provider", "model"],
        EventKind::ToolResult => &["callId"],
        _ if PLUGIN_SOURCES.is_in(event.format) => &["plugin"],
        _ => &[],
    };
    for name in names.iter().map(|key| source.get(key)) {
        report.expect(Rule::Message, ReaderSet::ALL, name.is_name(), name, NAME);
    }
    if event.kind == EventKind::SystemMessage && PLUGIN_SOURCES.is_in(event.format) {
        let plugin = source.get("plugin");
        report.expect(
            Rule::Message,
            ReaderSet::FROM_V4,
            plugin.is(SYSTEM_PROMPT_PLUGIN),
            plugin,
            SYSTEM_PROMPT_PLUGIN,
        );
    }
}

fn check_result(event: &CheckedEvent<'_>, report: &mut RuleReport) {
    let result = event.tool_result(event.format);
    if WRAPPED_RESULTS.is_in(event.format) {
        let wrappers = event.message.get("content");
        let is_wrapped = wrappers.only_item().is_some_and(|block| block.get("type").is("tool-result"));
        report.expect(Rule::Message, ReaderSet::ALL, is_wrapped, wrappers, "exactly one tool-result block");
        if !result.is_object() {
            return;
        }
    }
    let [id, content, is_error] = result.pick(["toolCallId", "content", "isError"], |_| {});
    let called = event.message.get("source").get("callId");
    let is_same = id.is_name() && (!called.is_name() || id.equals(called));
    report.expect(Rule::Message, ReaderSet::ALL, is_same, id, "the callId of the message's source");
    report.expect(Rule::Message, ReaderSet::ALL, content.is_array(), content, "an array");
    let is_flag = matches!(is_error.raw(), b"" | b"true" | b"false");
    report.expect(Rule::Message, ReaderSet::FROM_V4, is_flag, is_error, "true or false");
    let agrees = is_error.is_true() || !event.data.get("error").exists();
    report.expect(Rule::Message, ReaderSet::FROM_V3, agrees, is_error, "true, since the row has data.error");
    blocks::check_ordinary(content, event.format, report);
}

fn check_queued(event: &CheckedEvent<'_>, report: &mut RuleReport) {
    let messages = queued_messages(event);
    report.expect(Rule::Message, ReaderSet::FROM_V4, messages.is_array(), messages, "an array of messages");
    for message in messages.items() {
        if report.expect(Rule::Message, ReaderSet::FROM_V4, message.is_object(), message, "a message") {
            let [role, content, source] = message.pick(["role", "content", "source"], |_| {});
            report.expect(
                Rule::Message,
                ReaderSet::FROM_V4,
                !role.is("developer"),
                role,
                "another role outside developer/message",
            );
            check_source(source, event.format, ReaderSet::FROM_V4, report);
            blocks::check_ordinary(content, event.format, report);
        }
    }
}
