//! The state of a session after the last row of its log, as the edits that only append need to know it.

use std::cell::OnceCell;
use std::ops::{Range, RangeInclusive};

use super::header::Header;
use super::open_turn::OpenTurn;
use super::outline::Outline;
use crate::agents::Version;
use crate::agents::dsh::model::{Appender, Event, EventKind, NextRequest, OwnMessage, tokens};
use crate::agents::edit::Turns;
use crate::error::Result;

/// The class of a message, which decides what an edit may do with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MessageClass {
    /// The message is a system prompt or a change of the tools.
    Instruction,
    /// The message is a prompt, a reply, a result or added context, in the form in which DSH wrote it.
    Original,
    /// DSH or a plugin has put this text in the place of other messages.
    Summary,
    Own(OwnMessage),
}

/// What an edit remembers about a message that the model would be sent.
pub struct Outgoing {
    pub class: MessageClass,
    /// These say where the message's own row is. The range is in the decoded text.
    pub line: u64,
    pub row: Range<u64>,
    pub bytes: u64,
    /// This is the message's own line. For a replacement, it spans the lines of the messages that it stands for.
    pub lines: RangeInclusive<u64>,
    /// These are the turns of those lines, which are known only once the whole log has been read.
    turns: OnceCell<RangeInclusive<u64>>,
}

impl Outgoing {
    /// Says whether the message holds some of what was said or done in the conversation.
    pub fn is_conversation(&self) -> bool {
        !matches!(self.class, MessageClass::Instruction | MessageClass::Own(OwnMessage::Note))
    }
}

pub struct LogEnd {
    pub outline: Outline,
    pub request: NextRequest<Outgoing>,
    /// This is the size of the tool definitions, and of the system prompt in formats where that is not a message.
    header_bytes: u64,
    open: OpenTurn,
}

impl LogEnd {
    /// Reads the log, and also shows `visit` each event with its line.
    pub fn read(log: &Version, mut visit: impl FnMut(u64, &Event<'_>)) -> Result<Self> {
        let (mut request, mut open, mut header_bytes) = (NextRequest::default(), OpenTurn::default(), 0);
        let mut offset = log.first_row()?.len() as u64 + 1;
        let outline = Outline::read(log, Header::of_known_format(log)?, |line, event| {
            let row = offset..offset + event.row.row().len() as u64;
            offset = row.end + 1;
            open.follow(event);
            if event.kind == EventKind::RequestHeader {
                header_bytes = tokens::header_bytes(event.data.get("header"));
            }
            follow(&mut request, line, &row, event);
            visit(line, event);
        })?;
        Ok(Self { outline, request, header_bytes, open })
    }

    pub fn turns_of<'m>(&self, message: &'m Outgoing) -> &'m RangeInclusive<u64> {
        message.turns.get_or_init(|| self.outline.turns_at(&message.lines))
    }

    /// Closes what is open, if that must be done before `turns` are replaced, and returns the seqs of the results that
    /// this adds. Otherwise DSH would answer the replaced calls when it resumes, and send those results alone.
    pub fn close_open_turn(&self, turns: &Turns, out: &mut Appender) -> Vec<u64> {
        let is_due = turns.contains(self.outline.last_turn()) || self.open.is_compacting;
        if is_due { self.open.close(self.outline.header.format, out) } else { Vec::new() }
    }

    /// Returns the size of the next request.
    pub fn bytes(&self) -> u64 {
        self.request.messages().map(|message| message.bytes).sum::<u64>() + self.header_bytes
    }
}

fn follow(request: &mut NextRequest<Outgoing>, line: u64, row: &Range<u64>, event: &Event<'_>) {
    request.follow(event, |arrival| {
        let class = match event.kind {
            EventKind::SystemMessage | EventKind::DeveloperMessage => MessageClass::Instruction,
            _ if arrival.replaces.is_empty() || event.kind == EventKind::ToolResult => MessageClass::Original,
            _ => OwnMessage::of(event).map_or(MessageClass::Summary, MessageClass::Own),
        };
        let replaced = arrival.replaces.iter().map(|node| &node.message);
        let covered =
            replaced.filter(|message| message.is_conversation() || class == MessageClass::Instruction);
        let lines = covered.map(|message| message.lines.clone()).reduce(union).unwrap_or(line..=line);
        let bytes = tokens::message_bytes(arrival.message.get("content").raw().len());
        Outgoing { class, line, row: row.clone(), bytes, lines, turns: OnceCell::new() }
    });
}

fn union(one: RangeInclusive<u64>, other: RangeInclusive<u64>) -> RangeInclusive<u64> {
    *one.start().min(other.start())..=*one.end().max(other.end())
}
