//! The turns of a conversation. A turn is a prompt and everything that follows from it.

use std::ops::{AddAssign, Range};

use serde::{Deserialize, Serialize};

/// The position at which a row starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowStart {
    /// Lines count from 1.
    pub line: u64,
    /// The offset is in bytes of the decoded text.
    pub offset: u64,
}

/// One turn: where it lies in the log, what it cost and how it ended.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Turn {
    /// Turns count from 1 by their position, whatever number their rows state. Turn 0 is everything before the first
    /// turn, and may be empty.
    pub number: u64,
    /// The lines run from the turn's queued prompt up to the next turn's, so they include whatever happened between
    /// the two turns. A prompt that was queued while an earlier turn ran lies in that earlier turn's lines.
    pub lines: Range<u64>,
    /// This is the range of the same rows in the decoded text.
    pub bytes: Range<u64>,
    /// This is the time of the turn's first row, in milliseconds since 1970.
    pub time: Option<i64>,
    /// This is the start of the turn's first prompt.
    pub prompt: String,
    pub prompt_line: Option<u64>,
    /// This is the sum over the turn's requests.
    pub usage: Usage,
    /// This counts the tokens of the turn's last request and reply, which shows how full the context window was.
    pub context: Option<u64>,
    pub ending: Ending,
}

impl Turn {
    pub fn size(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }
}

/// How a turn ended, or why it has not.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// The prompt is queued and the turn has not started. Only the last turn can be in this state.
    Queued,
    /// The turn is still running, or was cut off.
    #[default]
    Open,
    Completed,
    /// The turn was stopped, for the reason given.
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

/// Numbers of tokens, as the provider counted them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// The input includes cached tokens.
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
