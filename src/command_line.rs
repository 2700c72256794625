//! A command that sessionfs suggests to the user.
//!
//! A suggestion must work when it is pasted, whatever characters a path or a log's text holds, and a program must
//! be able to run it without a shell. So it is kept as a list of arguments, and is quoted only when it is displayed.

use std::fmt;
use std::path::Path;

use serde::ser::SerializeStruct;

use crate::printable;

const SESSIONFS: &str = "sessionfs";
/// This placeholder stands for a working directory that only the user knows.
pub const CHOSEN_FOLDER: &str = "DIR";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandLine(Vec<Argument>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Argument {
    Literal(Vec<u8>),
    /// The shell fills this in when the command is pasted.
    CurrentDirectory,
    /// The user replaces this word, such as `DIR`, before running the command.
    Placeholder(&'static str),
}

impl CommandLine {
    pub fn program(name: &str) -> Self {
        Self(Vec::new()).arg(name)
    }

    /// Starts `sessionfs SUBCOMMAND`.
    pub fn sessionfs(subcommand: &str) -> Self {
        Self::program(SESSIONFS).arg(subcommand)
    }

    /// Starts `sessionfs SUBCOMMAND PATH`.
    pub fn on(subcommand: &str, path: &Path) -> Self {
        Self::sessionfs(subcommand).path(path)
    }

    pub fn arg(mut self, text: impl AsRef<[u8]>) -> Self {
        self.0.push(Argument::Literal(text.as_ref().to_vec()));
        self
    }

    pub fn args(self, texts: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        texts.into_iter().fold(self, Self::arg)
    }

    /// Adds a path in a spelling that cannot pass for a flag, though DSH's project folders start with `--`.
    pub fn path(self, path: &Path) -> Self {
        self.arg(printable::anchored(path))
    }

    /// Names a session by `name` wherever the command has the path of its `log`. Only those commands are changed
    /// that take the start of an id.
    pub fn with_name_for(mut self, log: &Path, name: &str) -> Self {
        let takes_only_whole_id = |word: &String| ["quarantine", "redact", "import"].contains(&word.as_str());
        if self.runs_sessionfs() && !self.argv().get(1).is_some_and(takes_only_whole_id) {
            let path = Argument::Literal(printable::anchored(log));
            self.0
                .iter_mut()
                .filter(|word| **word == path)
                .for_each(|word| *word = Argument::Literal(name.into()));
        }
        self
    }

    pub fn current_directory(mut self) -> Self {
        self.0.push(Argument::CurrentDirectory);
        self
    }

    pub fn placeholder(mut self, word: &'static str) -> Self {
        self.0.push(Argument::Placeholder(word));
        self
    }

    /// Whether a program cannot run this for the user, who must supply an argument or work in an editor.
    fn needs_user(&self) -> bool {
        let argv = self.argv();
        let gives_new_text =
            |argument: &String| ["--", "--substitute", "--from"].contains(&argument.as_str());
        let opens_editor = self.runs_sessionfs()
            && argv.get(1).is_some_and(|subcommand| subcommand == "edit")
            && !argv.iter().any(gives_new_text);
        opens_editor || self.0.iter().any(|argument| !matches!(argument, Argument::Literal(_)))
    }

    pub fn runs_sessionfs(&self) -> bool {
        matches!(self.0.first(), Some(Argument::Literal(program)) if program == SESSIONFS.as_bytes())
    }

    /// The program and its arguments, for a caller that uses no shell.
    pub fn argv(&self) -> Vec<String> {
        let text = |argument: &Argument| match argument {
            Argument::Literal(bytes) => String::from_utf8_lossy(bytes).into_owned(),
            Argument::CurrentDirectory => ".".to_owned(),
            Argument::Placeholder(word) => (*word).to_owned(),
        };
        self.0.iter().map(text).collect()
    }
}

/// Displays the command for bash and zsh, or on Windows for PowerShell.
impl fmt::Display for CommandLine {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let word = |argument: &Argument| match argument {
            Argument::Literal(bytes) => printable::word(bytes),
            Argument::CurrentDirectory => r#""$PWD""#.to_owned(),
            Argument::Placeholder(word) => (*word).to_owned(),
        };
        out.write_str(&self.0.iter().map(word).collect::<Vec<_>>().join(" "))
    }
}

/// In JSON a command is two fields, `command` and `argv`, which are flattened into the object that suggests it.
/// A third field, `needs_user`, is there only if it is true.
impl serde::Serialize for CommandLine {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("CommandLine", 2 + usize::from(self.needs_user()))?;
        fields.serialize_field("command", &self.to_string())?;
        fields.serialize_field("argv", &self.argv())?;
        if self.needs_user() {
            fields.serialize_field("needs_user", &true)?;
        }
        fields.end()
    }
}

/// A command, and what it is for.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Suggestion {
    /// These words lead up to the command, as in "to remove the session".
    pub purpose: String,
    #[serde(flatten)]
    pub command: CommandLine,
}

impl Suggestion {
    pub fn new(purpose: impl Into<String>, command: CommandLine) -> Self {
        Self { purpose: purpose.into(), command }
    }
}

impl fmt::Display for Suggestion {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}, run `{}`", self.purpose, self.command)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_gives_the_arguments_of_a_command_without_quotes() {
        let command = CommandLine::sessionfs("title").args(["chat", "it's $HOME"]);
        let json = serde_json::to_value(Suggestion::new("to name it", command.clone())).unwrap();
        assert_eq!(json["argv"], serde_json::json!(["sessionfs", "title", "chat", "it's $HOME"]));
        assert_eq!(json["command"], command.to_string());
        assert!(!command.to_string().contains("it's $HOME"), "the shell would expand {command}");
    }
}
