//! A rollout as a conversation. Codex stores a message as a `response_item` for the model, and again in events for
//! its screen; only the first is read. What a fork inherits stays in its parent's file, and is not repeated.

use super::lineage::ThreadOrigin;
use crate::agents::timeline::text::{arguments, failure, join, milliseconds, plain};
use crate::agents::timeline::{
    Ending, Entry, EntryKind, Message, Moment, Sent, Timeline, TimelineBuilder, Tone, Usage,
};
use crate::rows::json::Value;

const TITLE_LENGTH: usize = 80;
/// How the messages start that Codex writes in the user's name, in releases that do not mark them.
const OWN_STARTS: [&str; 7] = [
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<turn_aborted>",
    "<skill>",
    "<subagent_notification>",
    "<user_shell_command>",
];

#[derive(Default)]
pub struct Thread {
    /// This is `None` until the header has been read.
    lineage: Option<ThreadOrigin>,
    /// Early releases did not mark the start of a turn.
    marks_turns: bool,
    /// Later releases store the usage a second time.
    has_usage_records: bool,
    total_tokens: Option<u64>,
    sent: Vec<Sent>,
}

/// Whether a `response_item` is what the user typed.
pub fn is_prompt(item: Value) -> bool {
    let kinds = item.get("internal_chat_message_metadata_passthrough").get("content_item_kinds");
    let is_marked = kinds.items().any(|kind| !kind.is("unknown"));
    let is_users = |kind: Value| kind.escaped().is_some_and(|kind| kind.starts_with(b"user."));
    let is_own = |block: Value| {
        block
            .get("text")
            .escaped()
            .is_some_and(|text| OWN_STARTS.iter().any(|start| text.starts_with(start.as_bytes())))
    };
    item.get("role").is("user")
        && if is_marked { kinds.items().any(is_users) } else { !item.get("content").items().any(is_own) }
}

/// Codex calls a thread by its first prompt.
pub fn title_of(prompt: &str) -> String {
    prompt.trim().lines().next().unwrap_or_default().chars().take(TITLE_LENGTH).collect()
}

/// Images and the like are only named: their data is in the row.
fn text_of(blocks: Value) -> String {
    let block = |block: Value| match block.pick(["type", "text"], |_| {}) {
        [_, text] if text.is_string() => plain(text),
        [kind, _] => format!("[{}]", plain(kind).trim_start_matches("input_")),
    };
    match () {
        _ if blocks.is_array() => join(blocks.items().map(block), "\n"),
        _ if blocks.is_nullish() => String::new(),
        _ => plain(blocks),
    }
}

fn entry_of(at: Moment, item: Value) -> Option<Entry> {
    let [kind, role, content, summary, name, output] =
        item.pick(["type", "role", "content", "summary", "name", "output"], |_| {});
    let kind = kind.string()?;
    let entry = match kind.as_str() {
        "message" if is_prompt(item) => at.entry(EntryKind::Prompt, text_of(content)),
        "message" if role.is("assistant") => at.entry(EntryKind::Reply, text_of(content)),
        "message" if role.is("user") => at.entry(EntryKind::Context, text_of(content)),
        "message" => at.entry(EntryKind::System, text_of(content)),
        "reasoning" => at.entry(EntryKind::Reasoning, join([text_of(summary), text_of(content)], "\n")),
        _ if kind.ends_with("_output") => at.entry(EntryKind::Result, text_of(output)),
        _ if kind.ends_with("_call") => {
            let given =
                item.pick(["arguments", "input", "action"], |_| {}).into_iter().find(|given| given.exists());
            at.entry(EntryKind::Call, given.map(arguments).unwrap_or_default())
                .about(name.string().unwrap_or(kind))
        }
        _ => at.entry(EntryKind::Context, text_of(content)).about(kind),
    };
    Some(entry)
        .filter(|entry| !entry.text.is_empty() || matches!(entry.kind, EntryKind::Call | EntryKind::Result))
}

/// The parent's text is shown in a subagent only when whole texts are wanted.
fn inherited_entry(at: Moment, text: String) -> Entry {
    at.entry(EntryKind::Context, text).labelled(Tone::Detail, "inherited")
}

fn usage_of(usage: Value) -> Option<Usage> {
    Some(Usage { input: usage.get("input_tokens").count()?, output: usage.get("output_tokens").count()? })
}

impl Thread {
    fn header(&mut self, row: Value, out: &mut TimelineBuilder) {
        let (lineage, about) = (ThreadOrigin::of(row), &mut out.conversation);
        [about.id, about.cwd] = row.get("payload").pick(["id", "cwd"], |_| {}).map(Value::string);
        (about.created, about.parent, about.is_subagent) =
            (lineage.created, lineage.parent.clone(), lineage.is_subagent);
        self.lineage = Some(lineage);
    }

    /// Reads a row that a subagent copied from its parent. It is context for the model, and belongs to no turn.
    fn inherited(&mut self, row: Value, out: &mut TimelineBuilder) {
        let [kind, payload, ordinal] = row.pick(["type", "payload", "ordinal"], |_| {});
        let at = out.moment(ordinal.count(), None);
        if kind.is("response_item") {
            self.note_as_sent(at, payload, out);
            if out.wanted.entries {
                let entry = entry_of(at, payload);
                out.extend(entry.map(|entry| inherited_entry(at, entry.text)));
            }
        } else if kind.is("compacted") {
            self.note_compaction(at, payload, out);
            out.push(inherited_entry(at, text_of(payload.get("message"))));
        }
    }

    fn note_as_sent(&mut self, at: Moment, item: Value, out: &TimelineBuilder) {
        if out.wanted.sent {
            let parts = item.pick(["content", "summary", "arguments", "input", "output"], |_| {});
            self.sent.push(out.as_sent(at.seq, parts.iter().map(|part| part.raw().len()).sum()));
        }
    }

    /// A compaction takes the place of all that was sent before it.
    fn note_compaction(&mut self, at: Moment, compaction: Value, out: &TimelineBuilder) {
        let [message, history] = compaction.pick(["message", "replacement_history"], |_| {});
        self.sent = vec![out.as_sent(at.seq, history.raw().len().max(message.raw().len()))];
    }

    fn item(&mut self, at: Moment, row: Value, out: &mut TimelineBuilder) {
        let item = row.get("payload");
        if is_prompt(item) {
            out.prompt(|| text_of(item.get("content")));
            out.conversation.title.get_or_insert_with(|| title_of(&text_of(item.get("content"))));
        } else if item.get("role").is("assistant") && !self.marks_turns {
            out.set_ending(Ending::Completed);
        }
        self.note_as_sent(at, item, out);
        if out.wanted.entries {
            // The `compacted` row repeats it.
            let is_summary = row.get("metadata").get("compaction_output").is_true();
            out.extend(entry_of(at, item).filter(|_| !is_summary));
        }
    }

    fn event(&mut self, at: Moment, event: Value, out: &mut TimelineBuilder) {
        match event.get("type").string().unwrap_or_default().as_str() {
            "task_started" | "turn_started" => {
                out.conversation.window =
                    event.get("model_context_window").count().or(out.conversation.window);
            }
            "task_complete" | "turn_complete" if event.get("error").is_nullish() => {
                // It also follows the event that says why a turn failed.
                let earlier = Some(out.turn().ending.clone()).filter(|ending| *ending != Ending::Open);
                out.set_ending(earlier.unwrap_or(Ending::Completed));
            }
            "task_complete" | "turn_complete" | "error" => {
                let reason = failure(if event.get("error").exists() { event.get("error") } else { event });
                out.push(at.note(Tone::Failure, "FAILED", &reason));
                out.set_ending(Ending::Failed(reason));
            }
            "turn_aborted" => {
                let reason = plain(event.get("reason"));
                out.push(at.note(Tone::Notice, "STOPPED", &reason));
                out.set_ending(Ending::Stopped(reason));
            }
            "token_count" if !self.has_usage_records => {
                // It is repeated whenever the rate limits change.
                let total = event.get("info").get("total_token_usage").get("total_tokens").count();
                if total.is_some() && std::mem::replace(&mut self.total_tokens, total) != total {
                    usage_of(event.get("info").get("last_token_usage"))
                        .into_iter()
                        .for_each(|usage| out.count(usage));
                }
            }
            "thread_name_updated" => {
                out.conversation.title = event.get("thread_name").string().or(out.conversation.title.take());
            }
            "thread_rolled_back" => {
                let turns = event.get("num_turns").count().unwrap_or_default();
                for _ in 0..turns.min(self.sent.len() as u64) {
                    let last = self.sent.last().map(|sent| sent.turn);
                    while self.sent.pop_if(|sent| Some(sent.turn) == last).is_some() {}
                }
                out.push(at.note(Tone::Notice, "ROLLED BACK", crate::printable::count(turns, "turn")));
            }
            _ => {}
        }
    }
}

impl Timeline for Thread {
    fn row(&mut self, row: Value<'_>, out: &mut TimelineBuilder) {
        if self.lineage.as_ref().is_some_and(|lineage| lineage.is_inherited(row)) {
            return self.inherited(row, out);
        }
        let [kind, payload, ordinal, time] = row.pick(["type", "payload", "ordinal", "timestamp"], |_| {});
        let is_start = kind.is("event_msg")
            && ["task_started", "turn_started"].iter().any(|start| payload.get("type").is(start));
        self.marks_turns |= is_start;
        if is_start || !self.marks_turns && kind.is("response_item") && is_prompt(payload) {
            out.begin_turn(out.place());
        }
        let at = out.moment(ordinal.count(), milliseconds(time));
        match kind.string().unwrap_or_default().as_str() {
            "session_meta" if self.lineage.is_none() => self.header(row, out),
            "response_item" => self.item(at, row, out),
            "event_msg" => self.event(at, payload, out),
            "turn_context" => {
                out.conversation.model = payload.get("model").string().or(out.conversation.model.take())
            }
            "token_usage_record" => {
                self.has_usage_records = true;
                usage_of(payload.get("usage")).into_iter().for_each(|usage| out.count(usage));
            }
            "compacted" => {
                self.note_compaction(at, payload, out);
                out.push(at.entry(EntryKind::Summary, text_of(payload.get("message"))));
            }
            _ => {}
        }
    }

    fn finish(self: Box<Self>, out: &mut TimelineBuilder) -> Vec<Sent> {
        if out.wanted.sent { self.sent } else { Vec::new() }
    }

    fn message_finder(&self) -> Option<fn(Value<'_>) -> Vec<Message>> {
        Some(|row| {
            let [kind, item, time] = row.pick(["type", "payload", "timestamp"], |_| {});
            let is_dialogue = || is_prompt(item) || item.get("role").is("assistant");
            let message = || Message::new(item, milliseconds(time), is_dialogue());
            kind.is("response_item").then(message).into_iter().collect()
        })
    }

    fn as_sent(&mut self, row: Value<'_>, _: Option<usize>, out: &mut TimelineBuilder) {
        let history = row.get("payload").get("replacement_history");
        if !history.is_array() {
            return self.row(row, out);
        }
        let at = out.moment(row.get("ordinal").count(), milliseconds(row.get("timestamp")));
        out.extend(history.items().filter_map(|item| entry_of(at, item)));
    }
}
