//! Prints the output of commands, and turns a failure into a message and an exit status.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use parking_lot::Mutex;

use super::Status;
use crate::error;
use crate::printable::{self, Printable, count};
use crate::store::history::{Action, HistoryEntry, Receipt};
use crate::store::{Recovered, RecoveryListener, RecoveryOutcome};

pub enum Failure {
    Store(error::Error),
    /// The command could not run. The text is printable already.
    Usage(String),
    /// Standard output could not be written.
    Output(io::Error),
}

impl Failure {
    pub fn about(path: &Path, message: impl Display) -> Self {
        Self::Usage(format!("{}: {message}", printable::path(path)))
    }

    pub fn report(self) -> Status {
        match self {
            Self::Store(error) if error.is_refusal() => {
                print_stderr(error);
                return Status::Problems;
            }
            // A closed pipe is not a failure, because its reader has all that it wanted.
            Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => return Status::Fine,
            Self::Store(error) => print_stderr(format_args!("sessionfs: {error}")),
            Self::Usage(message) => print_stderr(format_args!("sessionfs: {message}")),
            Self::Output(error) => print_stderr(format_args!("sessionfs: cannot write the output: {error}")),
        }
        Status::CouldNotRun
    }
}

impl From<error::Error> for Failure {
    fn from(error: error::Error) -> Self {
        Self::Store(error)
    }
}

/// Prints a line on standard error. Unlike `eprintln!`, it does not panic if the terminal is closed.
pub fn print_stderr(line: impl Display) {
    drop(io::stderr().write_all(format!("{line}\n").as_bytes()));
}

static STDOUT_ERROR: Mutex<Option<io::Error>> = Mutex::new(None);

/// Prints a line on standard output. A failure is remembered for [`finish`], so that it does not cut the work
/// short.
pub fn print_stdout(line: impl Display) {
    if let Err(error) = writeln!(io::stdout(), "{line}") {
        *STDOUT_ERROR.lock() = Some(error);
    }
}

/// Reports the error if [`print_stdout`] has failed.
pub fn finish() -> Status {
    let status = STDOUT_ERROR.lock().take().map_or(Status::Fine, |error| Failure::Output(error).report());
    if status != Status::Fine {
        print_stderr("sessionfs: only the report is lost; `sessionfs history` lists what was stored");
    }
    status
}

/// Says once what became of each interrupted run.
#[derive(Debug, Default)]
pub struct RecoveryReport {
    said: Mutex<BTreeSet<String>>,
}

impl RecoveryListener for RecoveryReport {
    /// The run's command is left out, because it may hold a secret that is being redacted.
    fn hear(&self, Recovered { entries, outcome }: &Recovered) {
        let Some(receipt) = main_receipt(entries) else { return };
        let cause = |error: &error::Error| {
            format!("{}: {}", printable::path(&error.path), Printable(&error.explanation()))
        };
        let outcome = match outcome {
            RecoveryOutcome::TakenBack => "and is now taken back".to_owned(),
            RecoveryOutcome::Finished => "and is now finished".to_owned(),
            RecoveryOutcome::Postponed(error) => format!("and cannot be taken back yet: {}", cause(error)),
            RecoveryOutcome::Left(error) => format!(
                "and stays partly done: {}; run it again for the rest, or see `sessionfs history`",
                cause(error)
            ),
        };
        let (path, changes) = (printable::path(&receipt.path.0), count(entries.len() as u64, "change"));
        let line = format!(
            "{path}: warning: the {} was interrupted after {changes}, {outcome}",
            receipt.action.name()
        );
        if self.said.lock().insert(format!("{} {line}", receipt.run)) {
            print_stderr(line);
        }
    }
}

/// Returns the receipt by which to name a run, which is its first one that is about a log.
pub fn main_receipt(run: &[HistoryEntry]) -> Option<&Receipt> {
    run.iter()
        .find(|entry| entry.receipt.action != Action::Attach)
        .or(run.first())
        .map(|entry| &entry.receipt)
}

pub fn warn(path: &Path, warnings: &[impl Display]) {
    for warning in warnings {
        print_stderr(format_args!("{}: warning: {}", printable::path(path), Printable(&warning.to_string())));
    }
}
