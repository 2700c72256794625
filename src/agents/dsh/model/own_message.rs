//! The messages that sessionfs puts on the surface in the place of others. Each kind is known by its id.

use super::{Appender, Event, own_message};
use crate::rows::splice::quoted;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OwnMessage {
    /// `hide` writes a note that says that something was taken out.
    Note,
    /// `flatten` writes a transcript, which retells one turn as plain text.
    Transcript,
}

impl OwnMessage {
    pub const ALL: [Self; 2] = [Self::Note, Self::Transcript];

    pub fn id_prefix(self) -> &'static str {
        match self {
            Self::Note => "sessionfs-hidden-",
            Self::Transcript => "sessionfs-flattened-",
        }
    }

    pub fn of(event: &Event<'_>) -> Option<Self> {
        let id = event.is_replacement().then(|| event.message().get("id").escaped())??;
        Self::ALL.into_iter().find(|own| id.starts_with(own.id_prefix().as_bytes()))
    }

    /// Appends a message of this kind that replaces the messages with these seqs.
    pub fn append(self, blocks: &[Vec<u8>], replaced: &[u64], format: u32, out: &mut Appender) {
        let id = quoted(format!("{}{}-{}", self.id_prefix(), out.time, out.next_seq).as_bytes());
        out.push(own_message(&id, blocks, format).replacing(replaced, format));
    }
}
