//! The stable name of a failure, which a message gives between the place and the cause.

use std::fmt;

use crate::rule::Rule;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorCode {
    /// A log breaks this rule, or would after the change.
    Rule(Rule),
    /// An agent was started with the mount as its root.
    AgentOnMount,
    /// The file is an archive, or an archive cannot be unpacked.
    Archive,
    /// The session is open in its agent, or another program holds the file.
    Busy,
    /// Another file is where this one should go.
    InTheWay,
    /// A signal stopped the command.
    Interrupted,
    /// The system reported an error.
    Io,
    /// The writer was killed before it had finished.
    Killed,
    /// The log must be repaired before it can be edited.
    NeedsRepair,
    /// The path holds no log.
    NoLog,
    /// The log lies in no root.
    NoRoot,
    /// The log has no turn with that number.
    NoSuchTurn,
    /// The mount does not allow this operation.
    NotAllowed,
    /// The mount does not delete this file.
    NotDeleted,
    /// A kept text is only a part of a log.
    NotWhole,
    /// The edit would leave nothing of the conversation.
    NothingLeft,
    /// The change would move rows whose offsets others depend on.
    Offsets,
    /// The `--pre-save` hook refused the change.
    PreSave,
    /// The agent's root cannot be found.
    Root,
    /// The log has changed since the text was read from it.
    Stale,
    /// The state folder cannot be used.
    State,
    /// The run cannot be taken back.
    Undo,
    /// The writer left the text incomplete.
    Unfinished,
    /// The writer is outside the mount's PID namespace, so its end cannot be seen.
    UnseenWriter,
    /// The agent does not support this command.
    Unsupported,
    /// The agent has upgraded the session since the run.
    Upgraded,
}

impl From<Rule> for ErrorCode {
    fn from(rule: Rule) -> Self {
        Self::Rule(rule)
    }
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Rule(rule) => rule.name(),
            Self::AgentOnMount => "agent-on-mount",
            Self::Archive => "archive",
            Self::Busy => "busy",
            Self::InTheWay => "in-the-way",
            Self::Interrupted => "interrupted",
            Self::Io => "io",
            Self::Killed => "killed",
            Self::NeedsRepair => "needs-repair",
            Self::NoLog => "no-log",
            Self::NoRoot => "no-root",
            Self::NoSuchTurn => "no-such-turn",
            Self::NotAllowed => "not-allowed",
            Self::NotDeleted => "not-deleted",
            Self::NotWhole => "not-whole",
            Self::NothingLeft => "nothing-left",
            Self::Offsets => "offsets",
            Self::PreSave => "pre-save",
            Self::Root => "root",
            Self::Stale => "stale",
            Self::State => "state",
            Self::Undo => "undo",
            Self::Unfinished => "unfinished",
            Self::UnseenWriter => "unseen-writer",
            Self::Unsupported => "unsupported",
            Self::Upgraded => "upgraded",
        })
    }
}
