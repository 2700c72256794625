//! Every failure, with its place, its cause and the way out.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

use crate::printable::{self, Printable};
use crate::sys;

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

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: ErrorKind,
    pub path: PathBuf,
    /// Line and column, from 1.
    pub at: Option<(u64, u64)>,
    pub rule: &'static str,
    pub message: String,
}

impl Error {
    pub fn new(kind: ErrorKind, path: &Path, rule: &'static str, message: impl Into<String>) -> Self {
        Self { kind, path: path.to_owned(), at: None, rule, message: message.into() }
    }

    pub fn invalid(path: &Path, line: u64, rule: &'static str, message: impl Into<String>) -> Self {
        Self { at: Some((line, 1)), ..Self::new(ErrorKind::Invalid, path, rule, message) }
    }

    pub fn stale(path: &Path, what_happened: &str) -> Self {
        let message = format!(
            "the log {what_happened} after this text was read from it; read it again and redo the edit, or use `cp` to overwrite it on purpose"
        );
        Self::new(ErrorKind::Stale, path, "stale", message)
    }

    /// Whether sessionfs said no, as opposed to failing.
    pub fn is_refusal(&self) -> bool {
        !matches!(self.kind, ErrorKind::Io(_))
    }

    pub fn is_not_found(&self) -> bool {
        matches!(self.kind, ErrorKind::Io(Some(errno)) if sys::is_not_found(errno))
    }

    /// `path:line:column: rule: message`, for the log under the name that the user knows.
    pub fn line_for(&self, shown: &Path) -> String {
        let (line, column) = self.at.unwrap_or((1, 1));
        format!("{}:{line}:{column}: {}: {}", printable::path(shown), self.rule, self.explanation(shown))
    }

    fn explanation(&self, shown: &Path) -> String {
        let message = Printable(&self.message);
        if self.is_refusal() || shown == self.path {
            return message.to_string();
        }
        format!("{}: {message}", printable::path(&self.path))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.is_refusal() {
            true => out.write_str(&self.line_for(&self.path)),
            false => write!(out, "{}: {}", printable::path(&self.path), Printable(&self.message)),
        }
    }
}

impl std::error::Error for Error {}

/// Says what was being done, and to which path, when a lower layer failed.
pub trait Context<T> {
    /// `action` completes "cannot …".
    fn doing(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn doing(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|error| {
            let way_out = match error.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                    "; free some space and try again"
                }
                io::ErrorKind::ReadOnlyFilesystem => {
                    "; work on a copy, or remount that filesystem for writing"
                }
                io::ErrorKind::PermissionDenied => "; run as its owner, or change its permissions",
                _ => "",
            };
            Error::new(
                ErrorKind::Io(sys::errno_of(&error)),
                path,
                "io",
                format!("cannot {action}: {error}{way_out}"),
            )
        })
    }
}
