//! What can stand in for a member that is missing or wrong.

use super::Context;
use crate::agents::Rule;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::formats::{PLUGIN_SOURCES, WRAPPED_RESULTS};
use crate::agents::dsh::model::stream::packed_pieces;
use crate::agents::dsh::model::{Event, new_id};
use crate::rows::json::Value;
use crate::rows::splice::{array, fill, quoted};

const SYSTEM_PROMPT_SOURCE: &str = r#"{"kind":"plugin","plugin":"@deepseek-ai/dsh-system-prompt"}"#;

/// JSON text, and how much of the old value it has.
pub enum Substitute {
    /// All of it, in another form.
    Same(Vec<u8>),
    /// The only value that fits the rest of the log.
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

/// A member of a row.
pub struct FaultyMember<'a, 'b> {
    pub row: Value<'a>,
    pub kind: EventKind,
    pub rule: Rule,
    /// The way to it, with `[]` for an item of an array.
    pub keys: &'b [&'a str],
    pub parent: Value<'a>,
    pub old: Value<'a>,
    pub context: &'b Context,
}

impl FaultyMember<'_, '_> {
    /// Whether the value around it means nothing without it, so that the two are better kept together.
    pub fn is_essential(&self) -> bool {
        matches!(self.keys, [.., "type" | "kind" | "attachment" | "inputTokens" | "outputTokens"])
            || matches!(
                self.keys,
                ["data", "message" | "messages" | "header" | "title" | "todos" | "texts" | "args"]
            )
            || matches!(self.keys, ["data", key] if *key != "sourceEventSeq")
                && is_whole_or_nothing(self.kind)
    }

    /// Whether the way to it ends with these keys, from a message.
    fn is_in_message(&self, keys: &[&str]) -> bool {
        match self.keys.strip_suffix(keys) {
            Some(["data"]) => self.kind == EventKind::UserMessage,
            Some(["data", "message"]) => self.kind.is_message() && self.kind != EventKind::Steering,
            Some(["data", "inserted" | "messages", "[]"]) => true,
            _ => false,
        }
    }

    fn route(&self, key: &str) -> Substitute {
        Invented(
            self.context.route[usize::from(key == "model")].clone().unwrap_or_else(|| quoted(b"unknown")),
        )
    }
}

/// Whether a row of this kind only records something, which a part of it would misstate.
fn is_whole_or_nothing(kind: EventKind) -> bool {
    use EventKind::*;
    matches!(kind, Other | Retry | RetryStarted | DispatchStart | Dispatch | CommandRun | CommandDone)
}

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
        (EventKind::Inbox, ["data", "start"]) | (_, ["data", "shadowedTokenCount"]) => invented("0"),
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

fn source(member: &FaultyMember<'_, '_>) -> Option<Substitute> {
    let (format, stated) = (member.context.format, member.old.get("kind"));
    Some(match member.kind {
        EventKind::AssistantMessage => {
            let route = [member.route("provider"), member.route("model")];
            Invented(fill(r#"{"kind":"model","provider":$,"model":$}"#, &[route[0].text(), route[1].text()]))
        }
        // The call id follows with the structure.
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

pub fn empty_system_prompt(format: u32) -> Vec<u8> {
    let message = r#"{"id":"sessionfs-system-prompt","role":"system","content":[],"source":$}"#;
    fill(message, &[system_source(format).as_bytes()])
}

fn system_source(format: u32) -> &'static str {
    if PLUGIN_SOURCES.is_in(format) { SYSTEM_PROMPT_SOURCE } else { r#"{"kind":"system-prompt"}"# }
}

/// `None` leaves it to [`source`].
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

/// An array of blocks that holds whatever `old` does.
fn content(old: Value<'_>) -> Substitute {
    match old {
        _ if old.is_nullish() => Invented(b"[]".into()),
        _ if old.is_array() => Same(old.raw().into()),
        _ if old.is_object() => Same(array([old.raw()])),
        _ => Same(array([text_block(old)])),
    }
}

/// Before format 4, a result is the content of one `tool-result` block.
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

/// The model reads the block's JSON instead of the block.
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

fn call_member(key: &str, old: Value<'_>) -> Option<Substitute> {
    match key {
        "name" => Some(Invented(quoted(b"unknown"))),
        "arguments" if old.is_nullish() => Some(Invented(quoted(b"{}"))),
        "arguments" => Some(Same(as_string(old))),
        _ => None,
    }
}
