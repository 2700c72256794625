//! Defines the problems that the rules report, with their severity and their possible fixes.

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

/// One of the fixes for a problem where the user must choose.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    /// This says what the fix is for, such as "to shorten large tool results".
    pub purpose: String,
    pub remedy: Remedy,
}

/// A command for the user. Nothing in it is quoted for a shell yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// The command `sessionfs NAME LOG ARGUMENTS…`.
    Command { name: String, arguments: Vec<String> },
    /// A script like [`Problem::sed`].
    Sed(String),
    /// The command `mkdir -p`. The path is text from the log.
    MakeFolder(String),
    /// This is `sessionfs move LOG DIR`, in which the user fills in `DIR`.
    MoveToChosenFolder,
    /// A whole command, which is about more than this log.
    Line(CommandLine),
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

    pub fn move_to_chosen_folder() -> Self {
        let purpose = "to go on in another folder, whose path you put in the place of DIR";
        Self { purpose: purpose.to_owned(), remedy: Remedy::MoveToChosenFolder }
    }

    pub fn sed(purpose: impl Into<String>, script: String) -> Self {
        Self { purpose: purpose.into(), remedy: Remedy::Sed(script) }
    }
}

/// The releases that refuse a log, or drop rows of it, because of a problem.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Readers {
    /// This is the release that writes the log's format.
    pub writer: bool,
    /// This is the target release, including any upgrade that it makes.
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
    /// The member must not be there at all.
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
    /// The next turn fails with some providers, models or installations, so this may be only a warning.
    pub may_stop_next_turn: bool,
    /// A save may not add this problem, even if it is only a warning.
    pub blocks_save: bool,
    /// The cause is a file or folder outside the log, which can come back. No save is refused for it.
    pub is_outside_log: bool,
    /// Repairing this takes something from the conversation, so only `repair --warnings` does it, even for an
    /// error.
    pub is_mended_only_on_request: bool,
    /// A newer release may have written the row, which is then not damaged.
    pub is_from_newer_release: bool,
    /// Lines count from 1, and include the header.
    pub line: u64,
    /// Columns count bytes, from 1.
    pub column: u64,
    pub seq: Option<u64>,
    /// This tells two problems of one rule on one row apart. It stays the same through unrelated edits to the row.
    pub detail: u64,
    /// This says how far off the row is where that can be measured, such as the width of a gap in the seqs.
    /// Otherwise it is 0.
    pub extent: u64,
    /// This is the member at fault.
    pub member: MemberPath,
    pub flaw: Flaw,
    /// This names what the problem is about where `member` cannot, such as the id of a call that lacks its result.
    pub about: Option<String>,
    /// This is a second row that the problem concerns, such as the reply or result that a replacement leaves
    /// without its counterpart.
    pub other_line: Option<u64>,
    pub message: String,
    pub fix: String,
    /// This is the command that `fix` names, if it names a complete one.
    pub fix_command: Option<CommandLine>,
    /// This is a script for `sed -i` that fixes the problem. It is printable ASCII, and not yet quoted for the
    /// shell.
    pub sed: Option<String>,
    /// These are the possible fixes, the likeliest first, if the rule [is the user's
    /// choice](Rule::is_users_choice).
    pub choices: Vec<Choice>,
}

impl Problem {
    /// Makes a problem that is an error for every release, is about a whole line, and has the rule's usual fix.
    pub fn new(rule: Rule, line: u64, message: impl Into<String>) -> Self {
        Self {
            rule,
            refused_by: Readers::BOTH,
            stops_next_turn: false,
            may_stop_next_turn: false,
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

    /// Turns the problem into the error that refuses a save of `log`.
    pub fn to_error(&self, log: &std::path::Path, line: u64) -> Error {
        Error::new(ErrorKind::Invalid, log, self.rule, &self.message)
            .at(line, self.column)
            .with_hint(&self.fix)
    }

    /// Works like [`Self::new`], but makes a warning.
    pub fn warning(rule: Rule, line: u64, message: impl Into<String>) -> Self {
        Self { refused_by: Readers::NONE, ..Self::new(rule, line, message) }
    }

    /// Returns whether this is an error for the target release or for the release that writes the log's format.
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

    /// Returns whether a save that adds this problem is refused. That is so for an error, unless it only stops the
    /// next turn for a cause outside the log, and for a warning that [blocks a save](Self::blocks_save).
    pub fn refuses_save(&self) -> bool {
        self.refused_by != Readers::NONE || self.stops_next_turn && !self.is_outside_log || self.blocks_save
    }

    /// Sets the choices. If the first one is a script, it also becomes [`sed`](Self::sed).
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

/// A range of lines that a rule could not judge, or not with certainty, because of an earlier fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suspension {
    pub rule: Rule,
    pub lines: Range<u64>,
}
