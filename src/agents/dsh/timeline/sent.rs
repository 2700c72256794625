//! Finds the rows that the model is sent next, and turns each of them into entries.

use super::entries::kind_of;
use super::{message_text, reasoning};
use crate::agents::dsh::model::{Event, EventKind, InboxSplice, NextRequest, OwnMessage, blocks_of_type};
use crate::agents::timeline::text::{arguments, content, plain};
use crate::agents::timeline::{EntryKind, Sent, TimelineBuilder, Tone};

/// The first turn after DSH opens a session writes the system prompt anew, whatever the log holds.
const SYSTEM_PROMPT_NOTE: &str = "(DSH replaces this with its own)";

/// The rows that the model would be sent next, given the events read so far.
#[derive(Default)]
pub struct SentRows {
    /// The system prompt of the last request header. Up to format 2, the prompt is stored there and not in a message.
    system_prompt: Option<Sent>,
    request: NextRequest<Sent>,
}

impl SentRows {
    pub fn event(&mut self, event: &Event<'_>, out: &TimelineBuilder) {
        if event.kind == EventKind::RequestHeader {
            let prompt = event.system_prompt().and_then(|prompt| prompt.escaped());
            self.system_prompt = prompt.map(|prompt| out.as_sent(None, prompt.len()));
        }
        self.request.follow(event, |arrival| {
            let seq = event.seq().filter(|_| arrival.queued_as.is_none());
            let is_transcript = OwnMessage::of(event) == Some(OwnMessage::Transcript);
            let retells =
                arrival.replaces.iter().map(|node| node.message.turn).min().filter(|_| is_transcript);
            let size = arrival.message.get("content").raw().len();
            Sent { part: arrival.queued_as, retells, ..out.as_sent(seq, size) }
        });
    }

    pub fn finish(self) -> Vec<Sent> {
        self.system_prompt.iter().chain(self.request.messages()).cloned().collect()
    }
}

/// Makes the entries that show what the model is sent from a row that [`SentRows`] found. If the row queued several
/// messages, `part` says which message is meant.
pub fn entries(event: &Event<'_>, part: Option<usize>, out: &mut TimelineBuilder) {
    let (at, message) = (out.moment(event.seq(), event.time()), event.message());
    let mut entries = Vec::new();
    match event.kind {
        EventKind::RequestHeader | EventKind::SystemMessage => entries.extend(
            event
                .system_prompt()
                .map(|prompt| at.entry(EntryKind::System, content(prompt)).about(SYSTEM_PROMPT_NOTE)),
        ),
        EventKind::Inbox => {
            let queued = part.and_then(|part| InboxSplice::read(event.data).inserted.items().nth(part));
            entries.extend(queued.map(|message| {
                at.entry(kind_of(message), message_text(message)).labelled(Tone::Notice, "QUEUED")
            }));
        }
        // The message's other blocks record changes to the tools, and the model is sent the tools as a separate list.
        EventKind::DeveloperMessage => entries.extend(
            blocks_of_type(message, "text")
                .map(|block| at.entry(EntryKind::Context, plain(block.get("text")))),
        ),
        EventKind::ToolResult => entries.push(at.entry(EntryKind::Result, message_text(message))),
        EventKind::AssistantMessage => {
            entries.push(at.entry(EntryKind::Reasoning, reasoning(message)));
            entries.push(at.entry(EntryKind::Reply, message_text(message)));
            entries.extend(blocks_of_type(message, "tool-call").map(|call| {
                at.entry(EntryKind::Call, arguments(call.get("arguments"))).about(plain(call.get("name")))
            }));
        }
        _ if OwnMessage::of(event) == Some(OwnMessage::Transcript) => entries
            .push(at.entry(EntryKind::Context, message_text(message)).labelled(Tone::Notice, "FLATTENED")),
        _ => entries.push(at.entry(kind_of(message), message_text(message))),
    }
    let is_worth_a_line = |kind| matches!(kind, EntryKind::Call | EntryKind::Result);
    out.extend(entries.into_iter().filter(|entry| !entry.text.is_empty() || is_worth_a_line(entry.kind)));
}
