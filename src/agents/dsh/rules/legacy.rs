//! Handles the forms of rows that DSH wrote before its first release. Every release that reads format 0 silently
//! converts these rows, so the other rules must judge the converted row.

use super::shape::Shapes;
use crate::agents::Rule;
use crate::agents::dsh::model::Event;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::rules::report::{ReaderSet, RuleReport};
use crate::rows::json::Value;

/// Checks that a row in a legacy form has the shape that DSH needs to convert it.
#[inline]
pub fn check(kind: EventKind, data: Value<'_>, shapes: &'static Shapes, report: &mut RuleReport) {
    let (shape, by) = match kind {
        EventKind::TurnStart if data.get("trigger").exists() => ("turn/start", ReaderSet::BEFORE_V3),
        EventKind::TurnEnd if data.is_object() => ("v0:turn/end", ReaderSet::BEFORE_V3),
        EventKind::Steering => ("v0:steering/message", ReaderSet::ALL),
        _ => return,
    };
    shapes.check(shape, data, Rule::Payload, by, report);
}

/// Returns the row as DSH rewrites it, or `None` unless the row is a message in a legacy form.
#[inline]
pub fn modernised(event: &Event<'_>) -> Option<Vec<u8>> {
    let data = event.data;
    let has = |key| data.get(key).exists();
    let raw = |key| data.get(key).raw();
    let (name, data): (&[u8], _) = match event.kind {
        EventKind::Steering if has("message") => (b"\"user/message\"", raw("message").to_vec()),
        EventKind::Steering => {
            (b"\"user/message\"", edited(data, &["turn"], &[br#""id":"legacy","role":"user""#]))
        }
        EventKind::UserMessage | EventKind::AssistantMessage | EventKind::ToolResult
            if has("message") || !has("content") =>
        {
            return None;
        }
        EventKind::UserMessage if !has("id") && !has("role") && has("source") => {
            (event.type_name.raw(), edited(data, &[], &[br#""id":"legacy","role":"user""#]))
        }
        EventKind::AssistantMessage if has("provenance") => {
            let source = edited(data.get("provenance"), &[], &[br#""kind":"model""#]);
            let start = br#""message":{"id":"legacy","role":"assistant","content":"#;
            let message: [&[u8]; 5] = [start, raw("content"), br#","source":"#, &source, b"}"];
            (event.type_name.raw(), edited(data, &["content", "provenance"], &message))
        }
        EventKind::ToolResult if has("callId") && has("isError") => {
            let message: [&[u8]; 9] = [
                br#""message":{"id":"legacy","role":"user","source":{"kind":"tool","callId":"#,
                raw("callId"),
                br#"},"content":[{"type":"tool-result","toolCallId":"#,
                raw("callId"),
                br#","content":"#,
                raw("content"),
                br#","isError":"#,
                raw("isError"),
                b"}]}",
            ];
            (event.type_name.raw(), edited(data, &["callId", "content", "isError"], &message))
        }
        _ => return None,
    };
    Some(edited(event.row, &["type", "data"], &[b"\"type\":", name, b",\"data\":", &data]))
}

/// Returns the object's text without the members in `dropped`, and with the text in `added` at its end.
fn edited(object: Value<'_>, dropped: &[&str], added: &[&[u8]]) -> Vec<u8> {
    let mut text = vec![b'{'];
    for member in object.members().filter(|member| !dropped.iter().any(|key| member.is(key))) {
        text.extend_from_slice(&object.row()[member.span()]);
        text.push(b',');
    }
    text.extend(added.concat());
    text.push(b'}');
    text
}
