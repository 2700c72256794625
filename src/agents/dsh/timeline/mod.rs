//! Reads the conversation in a DSH log of formats 0 to 4: its turns, its transcript, and what the model is sent next.

mod entries;
mod sent;
mod skim;
mod turns;

use super::model::{Event, EventKind, HeaderRow, InboxSplice, blocks_of_type, is_prompt};
use crate::agents::timeline::text::{content, join, plain};
use crate::agents::timeline::{Conversation, Message, Sent, Skim, Timeline, TimelineBuilder};
use crate::rows::json::Value;

/// One pass over a DSH log.
///
/// It reads each row by its type alone, whatever the log's format, so that a search finds the words in a row that
/// DSH would refuse or skip. Only what the model is sent depends on the format.
#[derive(Default)]
pub struct DshTimeline {
    turns: turns::TurnTracker,
    entries: entries::EntryBuilder,
    sent: sent::SentRows,
    /// Up to format 1, the header says how many events are inherited from a parent session.
    seed_length: Option<u64>,
}

impl Timeline for DshTimeline {
    fn row(&mut self, row: Value<'_>, out: &mut TimelineBuilder) {
        let event = Event::of_any_format(row);
        let header = event.type_name.is("session").then(|| HeaderRow::read(row));
        if out.wanted.entries {
            self.entries.before(&event, out);
        }
        self.note_inherited(&event, out);
        self.turns.event(&event, out);
        match header.filter(|_| out.conversation.id.is_none()) {
            Some(header) => self.describe_header(header, &mut out.conversation),
            None => describe(&event, &mut out.conversation),
        }
        let at = out.moment(event.seq(), event.time().or_else(|| header?.created_at.integer()));
        if out.wanted.entries {
            self.entries.event(&event, at, out);
        }
        if out.wanted.sent {
            self.sent.event(&out.conversation.format.map_or(event, |format| event.in_format(format)), out);
        }
    }

    fn finish(mut self: Box<Self>, out: &mut TimelineBuilder) -> Vec<Sent> {
        self.turns.count_request(out);
        if self.seed_length.is_some() {
            // Every event of the log is inherited, so the parent session spent all the tokens.
            out.disown_usage();
        }
        self.entries.finish(out);
        self.sent.finish()
    }

    fn as_sent(&mut self, row: Value<'_>, part: Option<usize>, out: &mut TimelineBuilder) {
        sent::entries(&Event::of_any_format(row), part, out);
    }

    fn message_finder(&self) -> Option<fn(Value<'_>) -> Vec<Message>> {
        Some(messages)
    }

    fn skim(&self) -> Option<Box<dyn Skim>> {
        Some(Box::<skim::JoinedTextDetector>::default())
    }
}

/// Returns the messages in a row. A prompt is found in the row that queues it, and again in the row that delivers it.
fn messages(row: Value<'_>) -> Vec<Message> {
    let event = Event::of_any_format(row);
    let from_user = |message| Message::new(message, event.time(), is_prompt(message));
    match event.kind {
        EventKind::Inbox => {
            InboxSplice::read(event.data).inserted.items().map(|it| from_user(it).queued()).collect()
        }
        EventKind::UserMessage | EventKind::Steering => vec![from_user(event.message())],
        EventKind::AssistantMessage => vec![Message::new(event.message(), event.time(), true)],
        _ => Vec::new(),
    }
}

impl DshTimeline {
    /// At the end of the rows that a fork inherited, discounts the tokens so far, because the parent session spent
    /// them.
    fn note_inherited(&mut self, event: &Event<'_>, out: &mut TimelineBuilder) {
        let is_marker = event.kind == EventKind::EndSeed && event.data.get("inherited").is_true();
        if is_marker || self.seed_length.take_if(|length| event.seq() >= Some(*length)).is_some() {
            self.turns.count_request(out);
            out.disown_usage();
        }
    }

    fn describe_header(&mut self, header: HeaderRow<'_>, about: &mut Conversation) {
        about.id = header.id.string();
        about.cwd = header.cwd.string();
        about.format = header.format();
        about.created = header.created_at.integer();
        about.parent = header.parent.string();
        about.is_subagent = header.is_subagent();
        self.seed_length = header.seed_length.count();
    }
}

/// Updates the conversation's title, model and context window from an event.
fn describe(&Event { kind, data, .. }: &Event<'_>, about: &mut Conversation) {
    match kind {
        EventKind::Title => about.title = data.get("title").string().or(about.title.take()),
        EventKind::RequestHeader => {
            about.model = data.get("header").get("config").get("model").string().or(about.model.take());
        }
        EventKind::RequestContext => {
            about.model = data.get("model").string().or(about.model.take());
            about.window = data.get("contextWindow").count();
        }
        _ => {}
    }
}

/// Whether an event of this kind ends a request, so that no reply can follow for the stream pieces before the event.
fn ends_attempt(kind: EventKind) -> bool {
    use EventKind::*;
    matches!(kind, Retry | StepStart | StepEnd | TurnStart | TurnEnd)
}

/// Returns the text of a message, without its reasoning and its tool calls.
fn message_text(message: Value) -> String {
    content(message.get("content"))
}

fn reasoning(message: Value) -> String {
    join(blocks_of_type(message, "reasoning").map(|block| plain(block.get("text"))), "\n")
}
