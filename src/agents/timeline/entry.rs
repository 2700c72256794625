//! One thing that was said or that happened.

/// Where a row stands.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moment {
    pub line: u64,
    pub turn: u64,
    pub seq: Option<u64>,
    /// Milliseconds since 1970.
    pub time: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// What the user typed.
    Prompt,
    Reply,
    Reasoning,
    Call,
    Result,
    System,
    /// What the agent or a plugin told the model.
    Context,
    /// What stands for messages that were compacted.
    Summary,
    /// Text that another entry has too, such as a queued prompt.
    Copy,
    /// Not a message: a title, a retry, the end of a turn.
    Note,
    /// A row that is not JSON, or has no type, as it is.
    Unreadable,
}

impl Kind {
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

    /// Who speaks.
    pub fn role(self) -> &'static str {
        match self {
            Self::Prompt => "user",
            Self::Reply | Self::Reasoning | Self::Call | Self::Summary => "assistant",
            Self::Result => "tool",
            Self::System | Self::Context => "system",
            Self::Copy | Self::Note | Self::Unreadable => "event",
        }
    }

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    /// What the user and the model said.
    Speech,
    Plain,
    /// What the harness added.
    Background,
    /// Left out unless whole texts are wanted.
    Detail,
    Notice,
    Failure,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub at: Moment,
    pub kind: Kind,
    pub tone: Tone,
    /// A word or two. Those of notices and failures are in capitals, to stand out without colour.
    pub label: String,
    /// What the text is from or about, such as a tool. Often empty.
    pub subject: String,
    pub text: String,
}

impl Moment {
    /// With the usual tone and label of its kind.
    pub fn entry(self, kind: Kind, text: impl Into<String>) -> Entry {
        let (tone, label) = kind.look();
        Entry { at: self, kind, tone, label: label.to_owned(), subject: String::new(), text: text.into() }
    }

    pub fn note(self, tone: Tone, label: impl Into<String>, text: impl Into<String>) -> Entry {
        self.entry(Kind::Note, text).labelled(tone, label)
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
