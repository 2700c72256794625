//! What the rules find.

use std::ops::Range;

use crate::command_line::CommandLine;
use crate::error::{Error, ErrorKind};
use crate::rows::json::MemberPath;
use crate::rule::Rule;

/// What a problem means for the target release. A log's state is that of its worst problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Warning,
    /// An error: the log opens, but its next turn will fail or will make it unopenable.
    Stuck,
    /// An error: the log is refused, is left out, or loses rows.
    Broken,
}

/// One way out of a problem whose way out is the user's choice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    /// Such as "to shorten large tool results".
    pub purpose: String,
    pub remedy: Remedy,
}

/// A command for the user. Nothing in it is quoted for a shell yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// `sessionfs NAME LOG ARGUMENTS…`
    Command { name: String, arguments: Vec<String> },
    /// A script like [`Problem::sed`].
    Sed(String),
    /// `mkdir -p`. The path is text from the log.
    MakeFolder(String),
}

impl Choice {
    pub fn command(
        purpose: impl Into<String>,
        name: &'static str,
        arguments: impl Into<Vec<String>>,
    ) -> Self {
        Self {
            purpose: purpose.into(),
            remedy: Remedy::Command { name: name.into(), arguments: arguments.into() },
        }
    }

    pub fn sed(purpose: impl Into<String>, script: String) -> Self {
        Self { purpose: purpose.into(), remedy: Remedy::Sed(script) }
    }
}

/// Who does not open the log whole because of a problem.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Readers {
    /// The release that writes this format.
    pub writer: bool,
    /// The target release, through any upgrade.
    pub target: bool,
}

impl Readers {
    pub const NONE: Self = Self { writer: false, target: false };
    pub const BOTH: Self = Self { writer: true, target: true };
}

/// What is wrong with the member at fault.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flaw {
    Missing,
    /// It may not be there at all.
    Unexpected,
    #[default]
    Wrong,
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub rule: Rule,
    pub refused_by: Readers,
    /// The target release opens the log, but its next turn will fail or will make it unopenable.
    pub stops_next_turn: bool,
    /// A save may not add it, even as a warning.
    pub blocks_save: bool,
    /// The cause is a file or folder outside the log, which can come back. No save is refused for it.
    pub is_outside_log: bool,
    /// Its mend takes something from the conversation, so even as an error it waits for `repair --warnings`.
    pub is_mended_only_on_request: bool,
    /// A newer release may have written the row, which is then not damaged.
    pub is_from_newer_release: bool,
    /// Counts from 1, header included.
    pub line: u64,
    /// In bytes, from 1.
    pub column: u64,
    pub seq: Option<u64>,
    /// Tells two problems of one rule on one row apart, and survives unrelated edits to the row.
    pub detail: u64,
    /// How far off the row is, where that can be measured: the width of a seq gap. Otherwise 0.
    pub extent: u64,
    /// The member at fault.
    pub member: MemberPath,
    pub flaw: Flaw,
    /// What the problem is about where `member` cannot say: the id of a call that lacks its result.
    pub about: Option<String>,
    /// A second row that it concerns: the reply or result that a replacement leaves alone.
    pub other_line: Option<u64>,
    pub message: String,
    pub fix: String,
    /// The command that `fix` names, if it names a whole one.
    pub fix_command: Option<CommandLine>,
    /// A script for `sed -i` that mends it. Printable ASCII, not yet quoted for the shell.
    pub sed: Option<String>,
    /// The ways out, the likeliest first, if the rule [is the user's choice](Rule::is_users_choice).
    pub choices: Vec<Choice>,
}

impl Problem {
    /// An error for every reader, about a whole line, with the rule's usual fix.
    pub fn new(rule: Rule, line: u64, message: impl Into<String>) -> Self {
        Self {
            rule,
            refused_by: Readers::BOTH,
            stops_next_turn: false,
            blocks_save: false,
            is_outside_log: false,
            is_mended_only_on_request: false,
            is_from_newer_release: false,
            line,
            column: 1,
            seq: None,
            detail: 0,
            extent: 0,
            member: MemberPath::default(),
            flaw: Flaw::Wrong,
            about: None,
            other_line: None,
            message: message.into(),
            fix: rule.fix().to_owned(),
            fix_command: None,
            sed: None,
            choices: Vec::new(),
        }
    }

    /// As the reason to refuse a save of `log`.
    pub fn to_error(&self, log: &std::path::Path, line: u64) -> Error {
        Error::new(ErrorKind::Invalid, log, self.rule, &self.message)
            .at(line, self.column)
            .with_hint(&self.fix)
    }

    /// The same as a warning.
    pub fn warning(rule: Rule, line: u64, message: impl Into<String>) -> Self {
        Self { refused_by: Readers::NONE, ..Self::new(rule, line, message) }
    }

    /// Whether `check` would count it for the target release or for the log's own.
    pub fn is_error(&self) -> bool {
        self.refused_by != Readers::NONE || self.stops_next_turn
    }

    pub fn severity(&self) -> Severity {
        if self.refused_by.target {
            Severity::Broken
        } else if self.stops_next_turn {
            Severity::Stuck
        } else {
            Severity::Warning
        }
    }

    /// Whether a save that adds it is refused: an error, a fault for the log's own release, or a warning
    /// that [blocks a save](Self::blocks_save).
    pub fn refuses_save(&self) -> bool {
        self.refused_by != Readers::NONE || self.stops_next_turn && !self.is_outside_log || self.blocks_save
    }

    /// If the first choice is a script, it also becomes [`sed`](Self::sed).
    pub fn with_choices(self, choices: impl IntoIterator<Item = Choice>) -> Self {
        let choices: Vec<Choice> = choices.into_iter().collect();
        let sed = match choices.first().map(|choice| &choice.remedy) {
            Some(Remedy::Sed(script)) => Some(script.clone()),
            _ => self.sed,
        };
        Self { choices, sed, ..self }
    }

    pub fn with_fix(self, fix: impl Into<String>) -> Self {
        Self { fix: fix.into(), ..self }
    }

    /// Gives the problem a fix that is one command. `fix` puts the command into words.
    pub fn with_fix_command(self, command: CommandLine, fix: impl FnOnce(&CommandLine) -> String) -> Self {
        Self { fix: fix(&command), fix_command: Some(command), ..self }
    }
}

/// A rule that an earlier fault kept from running, or from being sure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suspension {
    pub rule: Rule,
    pub lines: Range<u64>,
}
