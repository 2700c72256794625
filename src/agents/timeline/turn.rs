//! A prompt and all that follows from it.

use std::ops::{AddAssign, Range};

use serde::{Deserialize, Serialize};

/// The start of a row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// From 1.
    pub line: u64,
    /// In the decoded text.
    pub offset: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Turn {
    /// Its position from 1, whatever its rows say. 0 is what comes before the first turn, and may be empty.
    pub number: u64,
    /// From its queued prompt up to the next turn's, so with whatever happened between the two. A prompt
    /// that was queued while an earlier turn ran lies in that turn's lines.
    pub lines: Range<u64>,
    /// The same rows in the decoded text.
    pub bytes: Range<u64>,
    /// Of its first row, in milliseconds since 1970.
    pub time: Option<i64>,
    /// The start of its first prompt.
    pub prompt: String,
    pub prompt_line: Option<u64>,
    /// The sum over its requests.
    pub usage: Usage,
    /// The tokens of its last request and reply: how full the model's window was.
    pub context: Option<u64>,
    pub ending: Ending,
}

impl Turn {
    pub fn size(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// Its prompt was queued, and it has not started. Only the last turn can be so.
    Queued,
    /// It is running, or was cut off.
    #[default]
    Open,
    Completed,
    /// With the reason.
    Stopped(String),
    Failed(String),
}

impl Ending {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Open => "open",
            Self::Completed => "completed",
            Self::Stopped(_) => "stopped",
            Self::Failed(_) => "failed",
        }
    }

    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Stopped(reason) | Self::Failed(reason) => Some(reason),
            _ => None,
        }
    }
}

/// Tokens, as the provider counted them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Cached ones included.
    pub input: u64,
    pub output: u64,
}

impl Usage {
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input = self.input.saturating_add(more.input);
        self.output = self.output.saturating_add(more.output);
    }
}
