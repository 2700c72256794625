//! Chooses the value that replaces a member which is missing or wrong.

use super::RowContext;
use crate::agents::Rule;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::formats::{PLUGIN_SOURCES, WRAPPED_RESULTS};
use crate::agents::dsh::model::stream::packed_pieces;
use crate::agents::dsh::model::{Event, new_id};
use crate::rows::json::Value;
use crate::rows::splice::{array, fill, quoted};

const SYSTEM_PROMPT_SOURCE: &str = r#"{"kind":"plugin","plugin":"@deepseek-ai/dsh-system-prompt"}"#;

/// The JSON text of a member's new value. The variant says where the value came from, which the user is told.
pub enum Substitute {
    /// The value holds all of the old value, in another form.
    Same(Vec<u8>),
    /// The value is the only one that fits the rest of the log.
    Derived(Vec<u8>),
    Invented(Vec<u8>),
}

use Substitute::{Derived, Invented, Same};

impl Substitute {
    pub fn text(&self) -> &[u8] {
        let (Same(text) | Derived(text) | Invented(text)) = self;
        text
    }
}

/// A member that needs a substitute, with its place in the row.
pub struct FaultyMember<'a, 'b> {
    pub row: Value<'a>,
    pub kind: EventKind,
    pub rule: Rule,
    /// These keys lead from the row to the member. `[]` stands for an item of an array.
    pub keys: &'b [&'a str],
    pub parent: Value<'a>,
    pub old: Value<'a>,
    pub context: &'b RowContext,
}

impl FaultyMember<'_, '_> {
    /// Returns whether the containing value means nothing without this member, so that the two are better carried
    /// together.
    pub fn is_essential(&self) -> bool {
        matches!(self.keys, [.., "type" | "kind" | "attachment" | "inputTokens" | "outputTokens"])
            || matches!(
                self.keys,
                ["data", "message" | "messages" | "header" | "title" | "todos" | "texts" | "args"]
            )
            || matches!(self.keys, ["data", key] if !["sourceEventSeq", "reasoningEffort"].contains(key))
                && is_whole_or_nothing(self.kind)
    }

    /// Returns whether the member is reached from a message by exactly these keys.
    fn is_in_message(&self, keys: &[&str]) -> bool {
        match self.keys.strip_suffix(keys) {
            Some(["data"]) => self.kind == EventKind::UserMessage,
            Some(["data", "message"]) => self.kind.is_message() && self.kind != EventKind::Steering,
            Some(["data", "inserted" | "messages", "[]"]) => true,
            _ => false,
        }
    }

    /// Returns the `provider` or the `model` of the last request, or `"unknown"` if there was none.
    fn route(&self, key: &str) -> Substitute {
        Invented(
            self.context.route[usize::from(key == "model")].clone().unwrap_or_else(|| quoted(b"unknown")),
        )
    }
}

/// Returns whether a row of this kind is only a record of something, which it would misstate if a part were removed.
fn is_whole_or_nothing(kind: EventKind) -> bool {
    use EventKind::*;
    matches!(kind, Other | Retry | RetryStarted | DispatchStart | Dispatch | CommandRun | CommandDone)
}

/// Returns a new value for the member, or `None` if none is known.
pub fn substitute(member: &FaultyMember<'_, '_>) -> Option<Substitute> {
    let FaultyMember { kind, old, parent, context, .. } = *member;
    let derived = |text: &str| Some(Derived(text.into()));
    let invented = |text: &str| Some(Invented(text.into()));
    match (kind, member.keys) {
        (_, ["time" | "time0"]) => invented(
            &old.number()
                .filter(|time| time.abs() < 1e15)
                .map_or(context.last_time, |time| time as i64)
                .to_string(),
        ),
        (EventKind::Packed, ["data", "dt"]) => {
            Some(Invented(array(packed_pieces(parent).items().skip(1).map(|_| "0"))))
        }
        (
            EventKind::TurnStart
            | EventKind::TurnEnd
            | EventKind::StepStart
            | EventKind::StepEnd
            | EventKind::EndSeed,
            ["data"],
        ) if !old.is_object() => derived("{}"),
        (EventKind::TurnEnd, ["data", "reason"]) => invented(r#"{"kind":"interrupted"}"#),
        (EventKind::RequestHeader, ["data", "reason"]) => invented(r#""change""#),
        (EventKind::RequestHeader, [.., "config", key @ ("provider" | "model")]) => Some(member.route(key)),
        (EventKind::SystemMessage, ["data"]) => {
            Some(Invented(fill(r#"{"message":$}"#, &[&empty_system_prompt(context.format)])))
        }
        (EventKind::SystemMessage, ["data", "message"]) => {
            Some(Invented(empty_system_prompt(context.format)))
        }
        (EventKind::Descriptor, ["data", "version"]) => derived("3"),
        (EventKind::Descriptor, ["data", "mode"]) => {
            invented(if parent.get("label").is_name() { r#""continuable""# } else { r#""one-shot""# })
        }
        (EventKind::Delivery, ["data", "sessionId"]) => Some(Derived(context.session_id.clone())),
        (EventKind::Inbox, ["data", "target"]) => invented(r#""next-turn""#),
        (EventKind::Inbox, ["data", "inserted"]) if old.is_object() => Some(Same(array([old.raw()]))),
        (EventKind::Inbox, ["data", "inserted"]) => invented("[]"),
        (EventKind::Inbox, ["data", "start"]) => invented("0"),
        (_, ["data", "shadowedTokenCount"]) => {
            derived(&context.surface.compacted_by(&Event::of_kind(member.row, kind)).to_string())
        }
        (EventKind::Title, ["data", "source"]) if parent.get("messageSeqs").raw() == b"[]" => {
            derived(r#"{"kind":"user"}"#)
        }
        (EventKind::Title, ["data", "source"]) => invented(r#"{"kind":"fallback"}"#),
        (EventKind::CompactionSummary, ["data", key @ ("provider" | "model")]) => Some(member.route(key)),
        (EventKind::ToolCall, ["data", key @ ("name" | "arguments")]) => call_member(key, old),
        (EventKind::ToolResult, [.., "isError"]) => {
            derived(if member.row.get("data").get("error").exists() { "true" } else { "false" })
        }
        _ if member.is_in_message(&["id"]) => {
            Some(Invented(new_id(member.row, context.line << 32 | parent.span().start as u64)))
        }
        _ if member.is_in_message(&["role"]) => Some(Derived(quoted(role(kind, context.format).as_bytes()))),
        _ if member.is_in_message(&["source"]) => source(member),
        _ if member.is_in_message(&["source", "kind"]) => source_kind(member),
        // The source of a message of instructions lists the files that it covers.
        _ if member.is_in_message(&["source", "changes"])
            && parent.get("kind").is("agent-instructions")
            && !old.is_array() =>
        {
            if old.is_object() {
                Some(Same(array([old.raw()])))
            } else {
                invented("[]")
            }
        }
        (EventKind::AssistantMessage, [.., "source", key @ ("provider" | "model")]) => {
            Some(member.route(key))
        }
        (EventKind::ToolResult, ["data", "message", "content"]) if WRAPPED_RESULTS.is_in(context.format) => {
            Some(wrapped_result(member))
        }
        (EventKind::UserMessage, ["data", "content"]) if !old.exists() => None,
        (EventKind::AssistantMessage, ["data", "message", "content"]) if old.is_nullish() => {
            let blocks =
                member.row.get("data").get("stream").items().map(|record| record.get("chunk").get("block"));
            Some(Derived(array(blocks.filter(|block| block.is_object()).map(Value::raw))))
        }
        (_, [.., "content"]) if kind != EventKind::Todos => Some(content(old)),
        (EventKind::CompactionSummary, ["data", "summary"]) => Some(content(old)),
        (_, [.., "content" | "summary", "[]"]) => Some(Same(text_block(old))),
        (_, [.., "content" | "summary", "[]", key]) => block_member(member, key),
        _ => None,
    }
}

fn role(kind: EventKind, format: u32) -> &'static str {
    match kind {
        EventKind::SystemMessage => "system",
        EventKind::DeveloperMessage => "developer",
        EventKind::AssistantMessage => "assistant",
        EventKind::ToolResult if !WRAPPED_RESULTS.is_in(format) => "tool",
        _ => "user",
    }
}

/// Returns a whole new `source` for a message.
fn source(member: &FaultyMember<'_, '_>) -> Option<Substitute> {
    let (format, stated) = (member.context.format, member.old.get("kind"));
    Some(match member.kind {
        EventKind::AssistantMessage => {
            let route = [member.route("provider"), member.route("model")];
            Invented(fill(r#"{"kind":"model","provider":$,"model":$}"#, &[route[0].text(), route[1].text()]))
        }
        // The structure pass adds the call id later.
        EventKind::ToolResult => Derived(br#"{"kind":"tool"}"#.into()),
        EventKind::SystemMessage => Derived(system_source(format).into()),
        EventKind::TitleRequest => return None,
        _ if PLUGIN_SOURCES.is_in(format) && stated.is_name() && !stated.is("user") => {
            let text = fill(r#"{"kind":"plugin","plugin":$}"#, &[stated.raw()]);
            if member.old.members().count() == 1 { Same(text) } else { Derived(text) }
        }
        _ => Invented(br#"{"kind":"user"}"#.into()),
    })
}

/// Returns a system message that has no content, as JSON text.
pub fn empty_system_prompt(format: u32) -> Vec<u8> {
    let message = r#"{"id":"sessionfs-system-prompt","role":"system","content":[],"source":$}"#;
    fill(message, &[system_source(format).as_bytes()])
}

fn system_source(format: u32) -> &'static str {
    if PLUGIN_SOURCES.is_in(format) { SYSTEM_PROMPT_SOURCE } else { r#"{"kind":"system-prompt"}"# }
}

/// Returns a new `source.kind`. After `None`, the fault passes to the whole source, which [`source`] replaces.
fn source_kind(member: &FaultyMember<'_, '_>) -> Option<Substitute> {
    let plugin = member.parent.get("plugin");
    let kind = match (member.kind, plugin.escaped().filter(|name| !name.is_empty())) {
        (EventKind::AssistantMessage, _) => br#""model""#.into(),
        (EventKind::ToolResult, _) => br#""tool""#.into(),
        (EventKind::SystemMessage, _) | (_, None) => return None,
        (_, Some(_)) if PLUGIN_SOURCES.is_in(member.context.format) => br#""plugin""#.into(),
        (_, Some(_)) if plugin.is("compact") => br#""compact-checkpoint""#.into(),
        (_, Some(name)) => fill(r#""plugin:$""#, &[name]),
    };
    Some(Derived(kind))
}

/// Returns an array of content blocks that holds whatever `old` holds.
fn content(old: Value<'_>) -> Substitute {
    match old {
        _ if old.is_nullish() => Invented(b"[]".into()),
        _ if old.is_array() => Same(old.raw().into()),
        _ if old.is_object() => Same(array([old.raw()])),
        _ => Same(array([text_block(old)])),
    }
}

/// Returns the content of a tool result in the form used before format 4, which wraps it in one `tool-result` block.
fn wrapped_result(member: &FaultyMember<'_, '_>) -> Substitute {
    let is_wrapper = |block: &Value<'_>| block.get("content").is_array() && block.get("toolCallId").exists();
    let blocks = member.old.items().flat_map(|block| match is_wrapper(&block) {
        true => block.get("content").items().collect(),
        false => vec![block],
    });
    let inner = if member.old.is_array() { Same(array(blocks.map(Value::raw))) } else { content(member.old) };
    let id = Some(Event::of_kind(member.row, member.kind).message().get("source").get("callId"))
        .filter(|id| id.is_string());
    let id = id.map_or(&b"\"\""[..], Value::raw);
    Derived(fill(r#"[{"type":"tool-result","toolCallId":$,"content":$}]"#, &[id, inner.text()]))
}

/// Turns a faulty block into a text block, so that the model reads its JSON as text. A `tool-result` wrapper around a
/// single block is only unwrapped.
fn text_block(old: Value<'_>) -> Vec<u8> {
    let inner = old
        .get("content")
        .only_item()
        .filter(|_| old.get("type").is("tool-result") && old.members().count() == 2);
    inner.map_or_else(|| fill(r#"{"type":"text","text":$}"#, &[&as_string(old)]), |inner| inner.raw().into())
}

fn as_string(old: Value<'_>) -> Vec<u8> {
    if old.is_string() { old.raw().into() } else { quoted(old.raw()) }
}

/// Returns a new value for the member `key` of a content block.
fn block_member(member: &FaultyMember<'_, '_>, key: &str) -> Option<Substitute> {
    let (block, old) = (member.parent, member.old);
    let has = |key| block.get(key).is_string();
    match key {
        "type"
            if has("toolCallId")
                && member.keys.len() == 5
                && WRAPPED_RESULTS.is_in(member.context.format) =>
        {
            Some(Derived(quoted(b"tool-result")))
        }
        "type" if has("name") && has("arguments") && member.kind == EventKind::AssistantMessage => {
            Some(Derived(quoted(b"tool-call")))
        }
        "type" if has("text") && block.members().count() <= 2 => Some(Derived(quoted(b"text"))),
        _ if member.rule == Rule::BlockType => None,
        "text" if old.is_nullish() => Some(Invented(quoted(b""))),
        "text" => Some(Same(as_string(old))),
        _ => call_member(key, old),
    }
}

/// Returns a new `name` or `arguments` for a tool call.
fn call_member(key: &str, old: Value<'_>) -> Option<Substitute> {
    match key {
        "name" => Some(Invented(quoted(b"unknown"))),
        "arguments" if old.is_nullish() => Some(Invented(quoted(b"{}"))),
        "arguments" => Some(Same(as_string(old))),
        _ => None,
    }
}
