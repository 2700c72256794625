//! Reads the log of an unknown tool as a conversation.
//!
//! Nothing says what such a log's rows mean, so each is guessed from the member names that agent tools commonly use.
//! A message from the user begins a turn.

use crate::agents::timeline::text::{arguments, content, milliseconds, plain};
use crate::agents::timeline::{Ending, EntryKind, Sent, Timeline, TimelineBuilder, Tone, Usage};
use crate::rows::json::Value;

#[derive(Default)]
pub struct RowByRow {
    /// This holds all the messages, because nothing tells us which ones such an agent leaves out.
    sent: Vec<Sent>,
}

impl Timeline for RowByRow {
    fn row(&mut self, row: Value<'_>, out: &mut TimelineBuilder) {
        let body =
            row.pick(["payload", "message"], |_| {}).into_iter().find(|body| body.is_object()).unwrap_or(row);
        let [role, name, given, model, usage] =
            body.pick(["role", "name", "arguments", "model", "usage"], |_| {});
        let kind = kind_of(body, role, given);
        let said = || {
            let texts = body.pick(["content", "text", "message", "output", "summary"], |_| {}).map(content);
            texts.into_iter().find(|text| !text.is_empty() && text != "null").unwrap_or_else(|| plain(body))
        };
        if kind == EntryKind::Prompt {
            out.begin_turn(out.place());
            out.prompt(said);
        } else if kind == EntryKind::Reply {
            out.set_ending(Ending::Completed);
        }
        let time = row.pick(["timestamp", "time", "ts"], |_| {}).into_iter().find_map(milliseconds);
        let at = out.moment(None, time);
        let about = &mut out.conversation;
        about.created = about.created.or(time);
        about.cwd = about.cwd.take().or_else(|| row.get("cwd").string()).or_else(|| body.get("cwd").string());
        about.model = model.string().or(about.model.take());
        if let [Some(input), Some(output)] =
            usage.pick(["input_tokens", "output_tokens"], |_| {}).map(Value::count)
        {
            out.count(Usage { input, output });
        }
        if out.wanted.sent && (role.exists() || kind != EntryKind::Context) {
            self.sent.push(out.as_sent(None, body.raw().len()));
        }
        if out.wanted.entries {
            let entry = match kind {
                EntryKind::Call => at.entry(kind, arguments(given)).about(plain(name)),
                _ => at.entry(kind, said()),
            };
            let label = [role, body.get("type"), row.get("type")].into_iter().find_map(Value::string);
            let tone = if role.is("user") || role.is("assistant") { Tone::Speech } else { Tone::Plain };
            out.push(entry.labelled(tone, label.unwrap_or_else(|| "row".to_owned())));
        }
    }

    fn finish(self: Box<Self>, _: &mut TimelineBuilder) -> Vec<Sent> {
        self.sent
    }
}

fn kind_of(body: Value, role: Value, arguments: Value) -> EntryKind {
    // Some agents file a tool's result as the user's message.
    let holds_result = || body.get("content").items().any(|block| block.get("type").is("tool_result"));
    match () {
        _ if arguments.exists() => EntryKind::Call,
        _ if role.is("tool") || body.get("output").exists() || holds_result() => EntryKind::Result,
        _ if role.is("user") => EntryKind::Prompt,
        _ if role.is("assistant") => EntryKind::Reply,
        _ if role.is("system") => EntryKind::System,
        _ => EntryKind::Context,
    }
}
