//! Forms from before the first release, which every reader of format 0 mends unasked.

use super::event::Envelope;
use super::kind::Kind;
use super::shape::Shapes;
use crate::agents::Rule;
use crate::agents::dsh::rules::report::{ReaderSet, Report};
use crate::rows::json::Value;

/// Holds the old forms to what the format 0 reader demands of them.
#[inline]
pub fn check(kind: Kind, data: Value<'_>, shapes: &'static Shapes, report: &mut Report) {
    let (shape, by) = match kind {
        Kind::TurnStart if data.get("trigger").exists() => ("turn/start", ReaderSet::BEFORE_V3),
        Kind::TurnEnd if data.is_object() => ("v0:turn/end", ReaderSet::BEFORE_V3),
        Kind::Steering => ("v0:steering/message", ReaderSet::ALL),
        _ => return,
    };
    shapes.check(shape, data, Rule::Payload, by, report);
}

/// The row as the harness rewrites it, if it is a message in an old form.
#[inline]
pub fn modernised(kind: Kind, envelope: &Envelope<'_>) -> Option<Vec<u8>> {
    let data = envelope.data;
    let has = |key| data.get(key).exists();
    let raw = |key| data.get(key).raw();
    let (name, data): (&[u8], _) = match kind {
        Kind::Steering if has("message") => (b"\"user/message\"", raw("message").to_vec()),
        Kind::Steering => {
            (b"\"user/message\"", edited(data, &["turn"], &[br#""id":"legacy","role":"user""#]))
        }
        Kind::UserMessage | Kind::AssistantMessage | Kind::ToolResult
            if has("message") || !has("content") =>
        {
            return None;
        }
        Kind::UserMessage if !has("id") && !has("role") && has("source") => {
            (envelope.name.raw(), edited(data, &[], &[br#""id":"legacy","role":"user""#]))
        }
        Kind::AssistantMessage if has("provenance") => {
            let source = edited(data.get("provenance"), &[], &[br#""kind":"model""#]);
            let start = br#""message":{"id":"legacy","role":"assistant","content":"#;
            let message: [&[u8]; 5] = [start, raw("content"), br#","source":"#, &source, b"}"];
            (envelope.name.raw(), edited(data, &["content", "provenance"], &message))
        }
        Kind::ToolResult if has("callId") && has("isError") => {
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
            (envelope.name.raw(), edited(data, &["callId", "content", "isError"], &message))
        }
        _ => return None,
    };
    Some(edited(envelope.row, &["type", "data"], &[b"\"type\":", name, b",\"data\":", &data]))
}

/// The object without some members, and with more at its end.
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
