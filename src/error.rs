//! Every failure, with its place, its cause and the way out.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::command_line::{CommandLine, Suggestion};
use crate::error_code::ErrorCode;
use crate::printable::{self, Printable};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The text would make the log worse, or a hook said no.
    Invalid,
    /// A harness has the session open.
    Busy,
    /// The log is no longer what the writer read.
    Stale,
    Limit,
    /// With the system's error number, if there is one.
    Io(Option<i32>),
}

/// The way out of a failure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hint {
    Advice(String),
    Command(Suggestion),
    /// A `sessionfs edit` that still has to be told where the refused text is kept.
    Resubmit(Suggestion),
}

impl Hint {
    pub fn command(purpose: impl Into<String>, command: CommandLine) -> Self {
        Self::Command(Suggestion::new(purpose, command))
    }
}

impl<T: Into<String>> From<T> for Hint {
    fn from(advice: T) -> Self {
        Self::Advice(advice.into())
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Advice(advice) => out.write_str(advice),
            Self::Command(suggestion) | Self::Resubmit(suggestion) => suggestion.fmt(out),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: ErrorKind,
    pub path: PathBuf,
    /// Line and column, from 1.
    pub at: Option<(u64, u64)>,
    pub code: ErrorCode,
    /// The cause.
    pub message: String,
    pub hint: Option<Box<Hint>>,
    pub source: Option<Arc<io::Error>>,
}

impl Error {
    pub fn new(kind: ErrorKind, path: &Path, code: impl Into<ErrorCode>, message: impl Into<String>) -> Self {
        Self {
            kind,
            path: path.to_owned(),
            at: None,
            code: code.into(),
            message: message.into(),
            hint: None,
            source: None,
        }
    }

    pub fn invalid(path: &Path, line: u64, code: impl Into<ErrorCode>, message: impl Into<String>) -> Self {
        Self { at: Some((line, 1)), ..Self::new(ErrorKind::Invalid, path, code, message) }
    }

    pub fn stale(path: &Path, what_happened: &str) -> Self {
        let message = format!("the log {what_happened} after this text was read from it");
        Self::new(ErrorKind::Stale, path, ErrorCode::Stale, message)
            .with_hint("read it again and redo the edit, or use `cp` to overwrite it on purpose")
    }

    /// At a line and column, from 1.
    pub fn at(self, line: u64, column: u64) -> Self {
        Self { at: Some((line, column)), ..self }
    }

    pub fn with_hint(self, hint: impl Into<Hint>) -> Self {
        Self { hint: Some(Box::new(hint.into())), ..self }
    }

    /// Completes the hint, now that the refused text is in this file.
    pub fn with_kept_text(self, kept: &Path) -> Self {
        let Some(Hint::Resubmit(Suggestion { purpose, command })) = self.hint.as_deref() else { return self };
        let hint = Hint::command(purpose, command.clone().arg("--from").path(kept));
        self.with_hint(hint)
    }

    /// The cause and the way out, not yet made printable.
    pub fn explanation(&self) -> String {
        self.hint.as_ref().map_or_else(|| self.message.clone(), |hint| format!("{}; {hint}", self.message))
    }

    /// Whether sessionfs said no, as opposed to failing.
    pub fn is_refusal(&self) -> bool {
        !matches!(self.kind, ErrorKind::Io(_))
    }

    pub fn is_not_found(&self) -> bool {
        self.source.as_ref().is_some_and(|source| source.kind() == io::ErrorKind::NotFound)
    }

    /// `path:line:column: rule: message`, for the log under the name that the user knows.
    pub fn line_for(&self, shown: &Path) -> String {
        let (line, column) = self.at.unwrap_or((1, 1));
        format!("{}:{line}:{column}: {}: {}", printable::path(shown), self.code, self.printed(shown))
    }

    fn printed(&self, shown: &Path) -> String {
        let message = Printable(&self.explanation()).to_string();
        if self.is_refusal() || shown == self.path {
            return message;
        }
        format!("{}: {message}", printable::path(&self.path))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.is_refusal() {
            true => out.write_str(&self.line_for(&self.path)),
            false => write!(out, "{}: {}", printable::path(&self.path), Printable(&self.explanation())),
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}

/// Says what was being done, and to which path, when a lower layer failed.
pub trait Context<T> {
    /// `action` completes "cannot …".
    fn doing(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn doing(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|error| {
            // Not the system's own: `sys` has waited in vain for another program to close the file.
            if error.kind() == io::ErrorKind::ResourceBusy && error.raw_os_error().is_none() {
                return Error::new(
                    ErrorKind::Busy,
                    path,
                    ErrorCode::Busy,
                    format!("cannot {action}: {error}"),
                )
                .with_hint("close it there, and try again");
            }
            let advice = match error.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                    Some("free some space and try again")
                }
                io::ErrorKind::ReadOnlyFilesystem => {
                    Some("work on a copy, or remount that filesystem for writing")
                }
                io::ErrorKind::PermissionDenied => Some("run as its owner, or change its permissions"),
                _ => None,
            };
            let (kind, message) = (ErrorKind::Io(error.raw_os_error()), format!("cannot {action}: {error}"));
            Error {
                hint: advice.map(|advice| Box::new(advice.into())),
                source: Some(Arc::new(error)),
                ..Error::new(kind, path, ErrorCode::Io, message)
            }
        })
    }
}
