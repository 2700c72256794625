//! The events of DSH, in formats 0 to 4.

use std::collections::VecDeque;

use crate::agents::timeline::text::{content, failure, framed, join, plain};
use crate::agents::timeline::{Entry, Moment, Timeline, Tone, text};
use crate::rows::json::Value;

/// How many calls or prompts are remembered, and how long a reply in pieces may grow, before they come out.
const WAITING: usize = 256;
const LONGEST_PARTIAL: usize = 16 << 20;

#[derive(Default)]
pub struct Session {
    /// The pieces since the last whole reply, and the block that the last one belongs to.
    partial: Option<(Entry, Option<u64>)>,
    /// By id: calls that a reply announced, and prompts in the inbox, until their own rows come.
    announced: Waiting<Entry>,
    queued: Waiting<Entry>,
    /// The tool of each call that has no result yet.
    running: Waiting<String>,
    /// Formats 0 to 2 repeat it in each request header.
    system_prompt: String,
}

struct Waiting<T>(VecDeque<(String, T)>);

impl<T> Default for Waiting<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> Waiting<T> {
    /// Returns the oldest if there are too many.
    fn put(&mut self, id: Value, item: T) -> Option<T> {
        self.0.push_back((plain(id), item));
        (self.0.len() > WAITING).then(|| self.0.pop_front()).flatten().map(|(_, item)| item)
    }

    fn position(&self, id: Value) -> Option<usize> {
        let id = plain(id);
        self.0.iter().position(|(own, _)| *own == id)
    }

    fn take(&mut self, id: Value) -> Option<T> {
        self.0.remove(self.position(id)?).map(|(_, item)| item)
    }

    fn drain(&mut self) -> impl Iterator<Item = T> {
        self.0.drain(..).map(|(_, item)| item)
    }
}

impl Timeline for Session {
    fn row(&mut self, line: u64, row: Value, out: &mut Vec<Entry>) {
        let [kind, seq, seq0, time, time0, created, data] =
            row.pick(["type", "seq", "seq0", "time", "time0", "createdAt", "data"], |_| {});
        let time = [time, time0, created].into_iter().find_map(Value::integer);
        let at = Moment { line, seq: seq.count().or(seq0.count()), time };
        let kind = kind.string().unwrap_or_default();
        if matches!(&*kind, "llm/retry" | "step/start" | "step/end" | "turn/end") {
            self.end_attempt(out);
        }
        match &*kind {
            "session" => out.push(header(at, row)),
            "user/message" | "steering/message" => out.push(self.prompt(at, data)),
            "assistant/message" => self.reply(at, data.get("message"), out),
            "assistant/chunk" | "text-chunks" | "reasoning-chunks" | "tool-call-chunks" => {
                self.pieces(at, data, out)
            }
            "assistant/attempt" => {
                data.get("stream").items().for_each(|record| self.pieces(at, record, out));
                self.end_attempt(out);
            }
            "tool/call" => {
                let [id, name, arguments] = data.pick(["callId", "name", "arguments"], |_| {});
                self.announced.take(id);
                self.running.put(id, plain(name));
                out.push(at.entry(Tone::Plain, "call", text::call(name, arguments)));
            }
            "tool/result" => self.result(at, row, out),
            "agent/inbox/spliced" => {
                for message in data.get("inserted").items() {
                    let entry = at.entry(Tone::Notice, "QUEUED", content(message.get("content")));
                    self.queued.take(message.get("id"));
                    out.extend(self.queued.put(message.get("id"), entry));
                }
            }
            "request/header" => {
                let prompt = data.get("header").get("system").string();
                if let Some(prompt) = prompt.filter(|prompt| *prompt != self.system_prompt) {
                    out.push(at.entry(Tone::Background, "system", &prompt));
                    self.system_prompt = prompt;
                }
            }
            // A job in the foreground has its call's result to speak for it.
            "job/settled" if self.running.position(data.get("toolCall").get("callId")).is_some() => {}
            "" => out.push(at.entry(Tone::Failure, "NO TYPE", plain(row))),
            _ => out.extend(other(at, &kind, data)),
        }
    }

    fn finish(mut self: Box<Self>, out: &mut Vec<Entry>) {
        self.end_attempt(out);
        out.extend(self.queued.drain());
    }
}

impl Session {
    fn end_attempt(&mut self, out: &mut Vec<Entry>) {
        out.extend(self.partial.take().map(|(entry, _)| entry));
        out.extend(self.announced.drain());
    }

    fn prompt(&mut self, at: Moment, data: Value) -> Entry {
        let message = if data.get("message").is_object() { data.get("message") } else { data };
        self.queued.take(message.get("id"));
        let source = message.get("source").get("kind");
        let (tone, label) = if source.is("user") || !source.exists() {
            (Tone::Speech, "user")
        } else {
            (Tone::Background, "context")
        };
        at.entry(tone, label, content(message.get("content")))
    }

    fn reply(&mut self, at: Moment, message: Value, out: &mut Vec<Entry>) {
        self.partial = None;
        let blocks = message.get("content");
        let of_type = |kind| blocks.items().filter(move |block| block.get("type").is(kind));
        let thought = join(of_type("reasoning").map(|block| plain(block.get("text"))), "\n");
        let said = content(blocks);
        let (has_thought, has_said) = (!thought.is_empty(), !said.is_empty());
        if has_thought {
            out.push(at.entry(if has_said { Tone::Detail } else { Tone::Background }, "thinking", thought));
        }
        if has_said || !has_thought {
            out.push(at.entry(Tone::Speech, "assistant", said));
        }
        for block in of_type("tool-call") {
            let entry =
                at.entry(Tone::Notice, "NOT RUN", text::call(block.get("name"), block.get("arguments")));
            out.extend(self.announced.put(block.get("id"), entry));
        }
    }

    fn pieces(&mut self, at: Moment, record: Value, out: &mut Vec<Entry>) {
        let holder = if record.get("chunk").exists() { record.get("chunk") } else { record };
        let index = holder.get("index").count();
        let members = holder.pick(["texts", "args", "text", "argumentsDelta"], |_| {});
        for piece in
            members.into_iter().flat_map(|member| member.items().chain([member])).filter_map(Value::string)
        {
            let (entry, block) =
                self.partial.get_or_insert_with(|| (at.entry(Tone::Notice, "PARTIAL", ""), index));
            if std::mem::replace(block, index) != index {
                entry.text.push('\n');
            }
            entry.text += &piece;
        }
        out.extend(
            self.partial.take_if(|(entry, _)| entry.text.len() > LONGEST_PARTIAL).map(|(entry, _)| entry),
        );
    }

    fn result(&mut self, at: Moment, row: Value, out: &mut Vec<Entry>) {
        let [message, error] = row.get("data").pick(["message", "error"], |_| {});
        let (id, blocks) = (message.get("source").get("callId"), message.get("content"));
        if row.get("surfaceOp").is_object() {
            return out.push(at.entry(Tone::Background, "pruned", content(blocks)));
        }
        out.extend(self.announced.take(id));
        let is_error =
            error.exists() || blocks.items().chain([message]).any(|part| part.get("isError").is_true());
        let tool = join([self.running.take(id).unwrap_or_default(), plain(error.get("code"))], " ");
        out.push(outcome(at, tool, content(blocks), is_error));
    }
}

fn header(at: Moment, row: Value) -> Entry {
    let relation = if row.get("origin").is("subagent") { "subagent of " } else { "fork of " };
    let parts = [
        plain(row.get("id")),
        framed("format ", row.get("version"), ""),
        framed("in ", row.get("cwd"), ""),
        framed(relation, row.get("parentSession"), ""),
    ];
    at.entry(Tone::Plain, "session", join(parts, ", "))
}

fn outcome(at: Moment, tool: String, output: String, is_error: bool) -> Entry {
    let (tone, label) = match text::exit_code(&output) {
        Some(code) => (Tone::Failure, format!("EXIT {code}")),
        None if is_error => (Tone::Failure, "FAILED".to_owned()),
        None => (Tone::Plain, "result".to_owned()),
    };
    at.entry(tone, label, join([tool, output], ": "))
}

/// The events that need no memory of earlier ones.
fn other(at: Moment, kind: &str, data: Value) -> Option<Entry> {
    let get = |key| data.get(key);
    let entry =
        |tone, label: &str, parts: &[String]| Some(at.entry(tone, label, join(parts.iter().cloned(), " ")));
    match kind {
        "system/message" => entry(Tone::Background, "system", &[content(get("message").get("content"))]),
        "developer/message" => entry(Tone::Background, "context", &[content(get("message").get("content"))]),
        "session/title" => entry(Tone::Background, "title", &[plain(get("title"))]),
        "turn/end" => {
            let [kind, error, cause] = get("reason").pick(["kind", "error", "reason"], |_| {});
            let cause = if cause.is_object() { cause.get("kind") } else { cause };
            let (tone, label) = match kind.string().as_deref() {
                Some("completed") => (Tone::Background, "turn end"),
                Some("error") => (Tone::Failure, "FAILED"),
                _ => (Tone::Notice, "STOPPED"),
            };
            let ending = join([plain(kind), failure(error), plain(cause)], ": ");
            entry(tone, label, &[framed("turn ", get("turn"), ""), ending])
        }
        "llm/retry" => {
            let number = join([plain(get("retry")), plain(get("maxRetries"))], " of ");
            entry(Tone::Notice, "RETRY", &[number, "after".to_owned(), failure(get("failure"))])
        }
        "compaction/summary" | "compact/summary" | "compaction/prune" => {
            let [start, end] = get("shadowedRange").pick(["start", "end"], |_| {});
            let span = framed("seq ", start, "") + &framed(" to ", end, "");
            let summary = if get("summary").exists() { content(get("summary")) } else { "pruned".to_owned() };
            entry(Tone::Notice, "COMPACTED", &[join([span, summary], ": ")])
        }
        "compaction/end" | "compact/end" if get("error").exists() => {
            entry(Tone::Failure, "FAILED", &["compaction:".to_owned(), failure(get("error"))])
        }
        "subagent/catalog" => {
            entry(Tone::Notice, "CHILD", &[plain(get("childId")), framed("(", get("label"), ")")])
        }
        "subagent/descriptor" => entry(Tone::Background, "task", &[plain(get("label"))]),
        "command/run" => entry(Tone::Speech, "command", &[framed("/", get("name"), ""), plain(get("args"))]),
        "command/done" => {
            Some(outcome(at, "command".to_owned(), plain(get("text")), get("kind").is("error")))
        }
        "tool/ptc-dispatch-start" | "tool/code-dispatch-start" => {
            entry(Tone::Plain, "call", &[text::call(get("name"), get("arguments"))])
        }
        "tool/ptc-dispatch" | "tool/code-dispatch" => {
            Some(outcome(at, plain(get("name")), content(get("content")), get("isError").is_true()))
        }
        "job/settled" => {
            let label = text::failed_with(&plain(get("detail"))).map(|code| format!("EXIT {code}"));
            let label = label.or_else(|| (!get("status").is("completed")).then(|| "FAILED".to_owned()))?;
            entry(Tone::Failure, &label, &[framed("job ", get("status"), ":"), plain(get("label"))])
        }
        _ => None,
    }
}
