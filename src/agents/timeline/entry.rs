//! The entries of a timeline. Each is one thing that was said or that happened.

/// The position of a row in its log and in time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moment {
    pub line: u64,
    pub turn: u64,
    pub seq: Option<u64>,
    /// The time is in milliseconds since 1970.
    pub time: Option<i64>,
}

/// The kind of an [`Entry`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// The user typed this text.
    Prompt,
    Reply,
    Reasoning,
    Call,
    Result,
    System,
    /// The agent or a plugin told the model this.
    Context,
    /// This text stands for messages that were compacted.
    Summary,
    /// Another entry has this text too, as with a prompt that was queued and later sent.
    Copy,
    /// This is an event and not a message, such as a title, a retry or the end of a turn.
    Note,
    /// This is the raw text of a row that is not JSON or has no type.
    Unreadable,
}

impl EntryKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Prompt => "prompt",
            Self::Reply => "reply",
            Self::Reasoning => "reasoning",
            Self::Call => "call",
            Self::Result => "result",
            Self::System => "system",
            Self::Context => "context",
            Self::Summary => "summary",
            Self::Copy => "copy",
            Self::Note => "note",
            Self::Unreadable => "unreadable",
        }
    }

    /// Returns the role of the speaker, or `event` if nobody speaks.
    pub fn role(self) -> &'static str {
        match self {
            Self::Prompt => "user",
            Self::Reply | Self::Reasoning | Self::Call | Self::Summary => "assistant",
            Self::Result => "tool",
            Self::System | Self::Context => "system",
            Self::Copy | Self::Note | Self::Unreadable => "event",
        }
    }

    /// Returns the tone and the label that entries of this kind have by default.
    fn look(self) -> (Tone, &'static str) {
        match self {
            Self::Prompt => (Tone::Speech, "user"),
            Self::Reply => (Tone::Speech, "assistant"),
            Self::Reasoning => (Tone::Detail, "thinking"),
            Self::Call | Self::Result => (Tone::Plain, self.name()),
            Self::Summary => (Tone::Notice, "COMPACTED"),
            Self::Unreadable => (Tone::Failure, "UNREADABLE"),
            Self::System | Self::Context | Self::Copy | Self::Note => (Tone::Background, self.name()),
        }
    }
}

/// How prominently an entry is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    /// The user or the model said this.
    Speech,
    Plain,
    /// The agent added this by itself.
    Background,
    /// This is left out unless the user asks for whole texts.
    Detail,
    Notice,
    Failure,
}

/// One message or event of a conversation, ready to be shown or searched.
#[derive(Clone, Debug)]
pub struct Entry {
    pub at: Moment,
    pub kind: EntryKind,
    pub tone: Tone,
    /// The label is a word or two. Notices and failures have theirs in capitals, to stand out without colour.
    pub label: String,
    /// This names what the text comes from or is about, such as a tool. It is often empty.
    pub subject: String,
    pub text: String,
}

impl Moment {
    /// Returns an entry at this moment, with the default tone and label of its kind.
    pub fn entry(self, kind: EntryKind, text: impl Into<String>) -> Entry {
        let (tone, label) = kind.look();
        Entry { at: self, kind, tone, label: label.to_owned(), subject: String::new(), text: text.into() }
    }

    pub fn note(self, tone: Tone, label: impl Into<String>, text: impl Into<String>) -> Entry {
        self.entry(EntryKind::Note, text).labelled(tone, label)
    }
}

impl Entry {
    pub fn labelled(self, tone: Tone, label: impl Into<String>) -> Self {
        Self { tone, label: label.into(), ..self }
    }

    pub fn about(self, subject: impl Into<String>) -> Self {
        Self { subject: subject.into(), ..self }
    }
}
