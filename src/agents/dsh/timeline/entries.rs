//! Turns a log's events into the entries of a transcript.
//!
//! DSH stores much of a conversation twice: a prompt is queued and then delivered, a reply is streamed and then
//! stored whole, and a call is announced and then started. The first form is therefore held back, and it is shown
//! only if the second form never comes.

use std::collections::VecDeque;

use super::{ends_attempt, message_text, reasoning, turns};
use crate::agents::dsh::model::stream::StreamRecord;
use crate::agents::dsh::model::{
    Event, EventKind, HeaderRow, InboxSplice, OwnMessage, blocks_of_type, is_prompt,
};
use crate::agents::timeline::text::{arguments, content, failure, framed, join, plain};
use crate::agents::timeline::{Ending, Entry, EntryKind, Moment, TimelineBuilder, Tone, text};
use crate::rows::json::Value;

/// At most this many calls or prompts are held back. Beyond that, the oldest is released.
const MOST_PENDING: usize = 256;
/// A reply that exists only as pieces is released once it is longer than this many bytes.
const LONGEST_PARTIAL: usize = 16 << 20;

/// The converter from events to entries, with the entries that it is holding back.
#[derive(Default)]
pub struct EntryBuilder {
    /// The text of the pieces since the last whole reply, and the index of the block that the last piece belongs to.
    partial: Option<(Entry, Option<u64>)>,
    /// The calls that a reply announced and whose `tool/call` has not come yet.
    announced: PendingById<Entry>,
    /// The prompts that are in the inbox and whose `user/message` has not come yet.
    queued: PendingById<Entry>,
    /// The tool's name for each call that has no result yet.
    running: PendingById<String>,
    /// The last system prompt that was shown. Formats 0 to 2 repeat the prompt in each request header.
    system_prompt: String,
    /// Whether the previous row was a summary, which the next row repeats as a message for the model.
    follows_summary: bool,
}

/// A bounded queue of items that can be looked up by id.
struct PendingById<T>(VecDeque<(String, T)>);

impl<T> Default for PendingById<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> PendingById<T> {
    /// Adds an item. If the queue is then too long, removes and returns the oldest item.
    fn put(&mut self, id: Value, item: T) -> Option<T> {
        self.0.push_back((plain(id), item));
        (self.0.len() > MOST_PENDING).then(|| self.0.pop_front()).flatten().map(|(_, item)| item)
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

impl EntryBuilder {
    /// Releases the held entries that belong before this event. The caller does this first, because the event may
    /// start a new turn.
    pub fn before(&mut self, event: &Event<'_>, out: &mut TimelineBuilder) {
        if ends_attempt(event.kind) {
            self.end_attempt(out);
        }
    }

    pub fn event(&mut self, event: &Event<'_>, at: Moment, out: &mut TimelineBuilder) {
        let Event { row, kind, type_name, data, .. } = *event;
        let is_summary = kind == EventKind::CompactionSummary;
        let follows_summary = std::mem::replace(&mut self.follows_summary, is_summary);
        match kind {
            _ if type_name.is("session") => out.push(header(at, HeaderRow::read(row))),
            EventKind::UserMessage | EventKind::Steering => {
                let message = event.message();
                self.queued.take(message.get("id"));
                let mut entry = at.entry(kind_of(message), message_text(message));
                if follows_summary && event.is_replacement() {
                    entry.kind = EntryKind::Copy;
                } else if OwnMessage::of(event) == Some(OwnMessage::Transcript) {
                    entry = at.entry(EntryKind::Copy, entry.text).labelled(Tone::Background, "flattened");
                }
                out.push(entry);
            }
            EventKind::AssistantMessage => self.reply(at, event.message(), out),
            EventKind::AssistantChunk | EventKind::Packed => self.pieces(at, StreamRecord::read(data), out),
            EventKind::AssistantAttempt => {
                StreamRecord::embedded_in(event).for_each(|record| self.pieces(at, record, out));
                self.end_attempt(out);
            }
            EventKind::ToolCall => {
                let [id, name, given] = data.pick(["callId", "name", "arguments"], |_| {});
                self.announced.take(id);
                self.running.put(id, plain(name));
                out.push(call(at, name, given));
            }
            EventKind::ToolResult => self.result(at, event, out),
            EventKind::Inbox => {
                InboxSplice::read(data).inserted.items().for_each(|one| self.queue(at, one, out))
            }
            EventKind::RequestHeader => {
                let prompt = event.system_prompt().and_then(Value::string);
                if let Some(prompt) = prompt.filter(|prompt| *prompt != self.system_prompt) {
                    out.push(at.entry(EntryKind::System, &prompt));
                    self.system_prompt = prompt;
                }
            }
            // A foreground job needs no entry, because the result of its call says how it ended.
            _ if type_name.is("job/settled")
                && self.running.position(data.get("toolCall").get("callId")).is_some() => {}
            _ if !type_name.is_name() => {
                out.push(at.entry(EntryKind::Unreadable, plain(row)).labelled(Tone::Failure, "NO TYPE"))
            }
            _ => out.extend(standalone_entry(at, &plain(type_name), data)),
        }
    }

    pub fn finish(&mut self, out: &mut TimelineBuilder) {
        self.end_attempt(out);
        out.extend(self.queued.drain());
    }

    fn end_attempt(&mut self, out: &mut TimelineBuilder) {
        out.extend(self.partial.take().map(|(entry, _)| entry));
        out.extend(self.announced.drain());
    }

    fn queue(&mut self, at: Moment, message: Value, out: &mut TimelineBuilder) {
        let entry = at.entry(kind_of(message), message_text(message)).labelled(Tone::Notice, "QUEUED");
        if entry.kind == EntryKind::Prompt {
            out.push(at.entry(EntryKind::Copy, &entry.text).labelled(Tone::Background, "queued"));
        }
        self.queued.take(message.get("id"));
        out.extend(self.queued.put(message.get("id"), entry));
    }

    fn reply(&mut self, at: Moment, message: Value, out: &mut TimelineBuilder) {
        self.partial = None;
        let (thought, said) = (reasoning(message), message_text(message));
        let (has_thought, has_said) = (!thought.is_empty(), !said.is_empty());
        if has_thought {
            let tone = if has_said { Tone::Detail } else { Tone::Background };
            out.push(Entry { tone, ..at.entry(EntryKind::Reasoning, thought) });
        }
        if has_said || !has_thought {
            out.push(at.entry(EntryKind::Reply, said));
        }
        for block in blocks_of_type(message, "tool-call") {
            let entry = call(at, block.get("name"), block.get("arguments")).labelled(Tone::Notice, "NOT RUN");
            out.extend(self.announced.put(block.get("id"), entry));
        }
    }

    fn pieces(&mut self, at: Moment, record: StreamRecord<'_>, out: &mut TimelineBuilder) {
        let index = record.block_index();
        for piece in record.pieces().filter_map(Value::string) {
            let (entry, block) = self.partial.get_or_insert_with(|| {
                (at.entry(EntryKind::Reply, "").labelled(Tone::Notice, "PARTIAL"), index)
            });
            if std::mem::replace(block, index) != index {
                entry.text.push('\n');
            }
            entry.text += &piece;
        }
        out.extend(
            self.partial.take_if(|(entry, _)| entry.text.len() > LONGEST_PARTIAL).map(|(entry, _)| entry),
        );
    }

    fn result(&mut self, at: Moment, event: &Event<'_>, out: &mut TimelineBuilder) {
        let (message, error) = (event.message(), event.data.get("error"));
        let (id, blocks) = (message.get("source").get("callId"), message.get("content"));
        if event.is_replacement() {
            return out.push(at.entry(EntryKind::Copy, content(blocks)).labelled(Tone::Background, "pruned"));
        }
        out.extend(self.announced.take(id));
        let is_error =
            error.exists() || blocks.items().chain([message]).any(|part| part.get("isError").is_true());
        let tool = join([self.running.take(id).unwrap_or_default(), plain(error.get("code"))], " ");
        out.push(outcome(at, tool, content(blocks), is_error));
    }
}

/// Returns the kind of entry for a message in the user role, which either the user or DSH may have written.
pub fn kind_of(message: Value) -> EntryKind {
    if is_prompt(message) { EntryKind::Prompt } else { EntryKind::Context }
}

fn call(at: Moment, name: Value, given: Value) -> Entry {
    at.entry(EntryKind::Call, arguments(given)).about(plain(name))
}

fn header(at: Moment, header: HeaderRow<'_>) -> Entry {
    let relation = if header.is_subagent() { "subagent of " } else { "fork of " };
    let parts = [
        plain(header.id),
        framed("format ", header.version, ""),
        framed("in ", header.cwd, ""),
        framed(relation, header.parent, ""),
    ];
    at.note(Tone::Plain, "session", join(parts, ", "))
}

fn outcome(at: Moment, tool: String, output: String, is_error: bool) -> Entry {
    let (tone, label) = match text::exit_code(&output) {
        Some(code) => (Tone::Failure, format!("EXIT {code}")),
        None if is_error => (Tone::Failure, "FAILED".to_owned()),
        None => (Tone::Plain, "result".to_owned()),
    };
    at.entry(EntryKind::Result, output).about(tool).labelled(tone, label)
}

/// Returns the entry for an event that can be shown without knowing the earlier events.
fn standalone_entry(at: Moment, kind: &str, data: Value) -> Option<Entry> {
    let get = |key| data.get(key);
    let entry =
        |tone, label: &str, parts: &[String]| Some(at.note(tone, label, join(parts.iter().cloned(), " ")));
    match kind {
        "system/message" => Some(at.entry(EntryKind::System, message_text(get("message")))),
        "developer/message" => Some(at.entry(EntryKind::Context, message_text(get("message")))),
        "session/title" => entry(Tone::Background, "title", &[plain(get("title"))]),
        "turn/end" => {
            let (tone, label, ending) = match turns::ending(get("reason")) {
                Ending::Failed(reason) => (Tone::Failure, "FAILED", join(["error".to_owned(), reason], ": ")),
                Ending::Stopped(reason) => (Tone::Notice, "STOPPED", reason),
                ending => (Tone::Background, "turn end", ending.name().to_owned()),
            };
            entry(tone, label, &[framed("turn ", get("turn"), ""), ending])
        }
        "llm/retry" => {
            let number = join([plain(get("retry")), plain(get("maxRetries"))], " of ");
            entry(Tone::Notice, "RETRY", &[number, "after".to_owned(), failure(get("failure"))])
        }
        "compaction/summary" | "compact/summary" | "compaction/prune" => {
            let [start, end] = get("shadowedRange").pick(["start", "end"], |_| {});
            let span = framed("seq ", start, "") + &framed(" to ", end, "");
            let entry = match get("summary").exists() {
                true => at.entry(EntryKind::Summary, content(get("summary"))),
                false => at.note(Tone::Notice, "COMPACTED", "pruned"),
            };
            Some(entry.about(span))
        }
        "compaction/end" | "compact/end" if get("error").exists() => {
            entry(Tone::Failure, "FAILED", &["compaction:".to_owned(), failure(get("error"))])
        }
        "subagent/catalog" => {
            entry(Tone::Notice, "CHILD", &[plain(get("childId")), framed("(", get("label"), ")")])
        }
        "subagent/descriptor" => entry(Tone::Background, "task", &[plain(get("label"))]),
        "command/run" => {
            let typed = join([framed("/", get("name"), ""), plain(get("args"))], " ");
            Some(at.entry(EntryKind::Prompt, typed).labelled(Tone::Speech, "command"))
        }
        "command/done" => {
            Some(outcome(at, "command".to_owned(), plain(get("text")), get("kind").is("error")))
        }
        "tool/ptc-dispatch-start" | "tool/code-dispatch-start" => {
            Some(call(at, get("name"), get("arguments")))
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
