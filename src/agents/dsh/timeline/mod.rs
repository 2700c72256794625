//! The conversation in a DSH log, in formats 0 to 4.

mod entries;
mod sent;
mod skim;
mod turns;

use crate::agents::timeline::text::{content, plain};
use crate::agents::timeline::{Conversation, Message, Record, Sent, Skim, Timeline};
use crate::rows::json::Value;

#[derive(Default)]
pub struct Session {
    turns: turns::Turns,
    entries: entries::Entries,
    history: sent::History,
}

/// A row and its envelope.
#[derive(Clone, Copy)]
struct Event<'a> {
    row: Value<'a>,
    kind: &'a [u8],
    seq: Option<u64>,
    time: Option<i64>,
    data: Value<'a>,
}

impl<'a> Event<'a> {
    fn with<T>(row: Value, read: impl FnOnce(Event) -> T) -> T {
        let [kind, seq, time, data, seq0, time0, created] =
            row.pick(["type", "seq", "time", "data", "seq0", "time0", "createdAt"], |_| {});
        let time = [time, time0, created].into_iter().find_map(Value::integer);
        let (kind, seq) = (kind.bytes().unwrap_or_default(), seq.count().or(seq0.count()));
        read(Event { row, kind: &kind, seq, time, data })
    }

    /// A user's message is the data itself.
    fn message(&self) -> Value<'a> {
        Some(self.data.get("message")).filter(|message| message.is_object()).unwrap_or(self.data)
    }
}

impl Timeline for Session {
    fn row(&mut self, row: Value<'_>, out: &mut Record) {
        Event::with(row, |event| {
            if out.wanted.entries {
                self.entries.before(event, out);
            }
            self.turns.event(event, out);
            describe(event, &mut out.conversation);
            let at = out.moment(event.seq, event.time);
            if out.wanted.entries {
                self.entries.event(event, at, out);
            }
            if out.wanted.sent {
                self.history.event(event, out);
            }
        });
    }

    fn finish(mut self: Box<Self>, out: &mut Record) -> Vec<Sent> {
        self.turns.count_request(out);
        self.entries.finish(out);
        self.history.finish()
    }

    fn as_sent(&mut self, row: Value<'_>, out: &mut Record) {
        Event::with(row, |event| sent::entries(event, out));
    }

    fn message_finder(&self) -> Option<fn(Value<'_>) -> Vec<Message>> {
        Some(|row| Event::with(row, messages))
    }

    fn skim(&self) -> Option<Box<dyn Skim>> {
        Some(Box::<skim::Joins>::default())
    }
}

/// A prompt is found in the row that queues it, and again in the row that delivers it.
fn messages(event: Event) -> Vec<Message> {
    let from_user = |message| Message::new(message, event.time, is_prompt(message));
    match event.kind {
        b"agent/inbox/spliced" => event.data.get("inserted").items().map(from_user).collect(),
        b"user/message" | b"steering/message" => vec![from_user(event.message())],
        b"assistant/message" => vec![Message::new(event.message(), event.time, true)],
        _ => Vec::new(),
    }
}

fn describe(Event { row, kind, data, .. }: Event, about: &mut Conversation) {
    match kind {
        b"session" if about.id.is_none() => {
            about.id = row.get("id").string();
            about.cwd = row.get("cwd").string();
            about.format = row.get("version").count().and_then(|format| format.try_into().ok());
            about.created = row.get("createdAt").integer();
            about.parent = row.get("parentSession").string();
            about.is_subagent = row.get("origin").is("subagent");
        }
        b"session/title" => about.title = data.get("title").string().or(about.title.take()),
        b"request/header" => {
            about.model = data.get("header").get("config").get("model").string().or(about.model.take());
        }
        b"request/context" => {
            about.model = data.get("model").string().or(about.model.take());
            about.window = data.get("contextWindow").count();
        }
        _ => {}
    }
}

/// Whether no reply can come any more for the pieces before an event of this type.
fn ends_attempt(kind: &[u8]) -> bool {
    matches!(kind, b"llm/retry" | b"step/start" | b"step/end" | b"turn/start" | b"turn/end")
}

/// Whether the user wrote this message, and not the harness or a plugin.
fn is_prompt(message: Value) -> bool {
    let source = message.get("source").get("kind");
    source.is("user") || !source.exists()
}

fn said(message: Value) -> String {
    content(message.get("content"))
}

fn blocks_of<'a>(message: Value<'a>, kind: &'a str) -> impl Iterator<Item = Value<'a>> {
    message.get("content").items().filter(move |block| block.get("type").is(kind))
}

fn reasoning(message: Value) -> String {
    let thoughts = blocks_of(message, "reasoning").map(|block| plain(block.get("text")));
    crate::agents::timeline::text::join(thoughts, "\n")
}
