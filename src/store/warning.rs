//! Defines the warnings about a change that was stored, and their messages.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::agents::notices::RESTART;
use crate::agents::{Problem, layout};
use crate::command_line::CommandLine;
use crate::error::Error;
use crate::printable::{self, count};

/// A warning names at most this many lines.
const MOST_LINES: usize = 10;

#[derive(Clone, Debug)]
pub enum Warning {
    /// A writer without a lock appended to the old file during the save. The log lacks those rows.
    LateAppend {
        kept: PathBuf,
    },
    /// The agent reads this other file, so the change has no effect on it.
    ReadInstead(PathBuf),
    /// The save added a problem that is no reason to refuse it.
    NewProblem {
        log: PathBuf,
        problem: Box<Problem>,
    },
    MoreProblems {
        log: PathBuf,
        count: u64,
    },
    SystemPromptEdited {
        agent: &'static str,
    },
    /// The save changed flattened turns, but not the copies on these lines, which are what the model is sent.
    UnsentEdit {
        lines: Vec<u64>,
    },
    /// An undo has taken rows out that were added or changed after the run. They are in the `kept` file.
    NewerRowsUndone {
        log: PathBuf,
        kept: PathBuf,
    },
    /// An undo has put back this log, which the agent has since upgraded to another file.
    UndoneAfterUpgrade {
        log: PathBuf,
        upgraded: PathBuf,
    },
    TornTailCut,
    SalvagesAccepted(u64),
    /// A new log was made from a text with this many damage markers.
    DamageKept(u64),
    /// The `--post-save` hook failed. The text completes the sentence "the hook …".
    PostSaveFailed(String),
    /// A step failed after the change could no longer be taken back.
    Failed(Error),
    /// One of the agent's files should have been updated or removed along with the change, but was not.
    LeftAlone(Error),
    /// One of the agent's files was restored to what it was before the run.
    PutBack(PathBuf),
    /// The agent or its rules worded this warning.
    Agent(String),
}

impl fmt::Display for Warning {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::LateAppend { kept } => write!(
                out,
                "ROWS WERE APPENDED DURING THE SAVE and are only in {}; stop the program that writes \
                 this log, then run `sessionfs undo`",
                printable::path(kept)
            ),
            Self::ReadInstead(other) => {
                write!(
                    out,
                    "{} reads {} instead, so this change has no effect there",
                    layout::agent_name(other),
                    printable::path(other)
                )
            }
            Self::NewProblem { log, problem } => {
                let Problem { line, rule, message, .. } = &**problem;
                write!(
                    out,
                    "line {line}: {}: {message}; for the way out, run `{}`",
                    rule.name(),
                    CommandLine::on("check", log)
                )
            }
            Self::MoreProblems { log, count: number } => {
                write!(
                    out,
                    "and {}; to list them, run `{}`",
                    count(*number, "more new warning"),
                    CommandLine::on("check", log)
                )
            }
            Self::SystemPromptEdited { agent } => write!(
                out,
                "this edit of the system prompt will not last, because {agent} replaces the system prompt with its own \
                 at the next turn; change the prompt in {agent}'s settings instead"
            ),
            Self::UnsentEdit { lines } => write!(
                out,
                "the model will not see this edit, because it gets a flattened turn from the copy that `flatten` \
                 wrote; make the same edit on line{} {} of the whole log",
                if lines.len() > 1 { "s" } else { "" },
                printable::listed(lines, MOST_LINES)
            ),
            Self::NewerRowsUndone { log, kept } => {
                out.write_str("the rows that were added or changed since that run are gone from the log; ")?;
                match import_beside(log, kept) {
                    Some(import) => write!(out, "`{import}` makes a session that has them"),
                    None => write!(out, "they are in {}", printable::path(kept)),
                }
            }
            Self::UndoneAfterUpgrade { log, upgraded } => {
                Self::ReadInstead(upgraded.clone()).fmt(out)?;
                let import = import_beside(log, log);
                import.map_or(Ok(()), |import| {
                    write!(out, "; `{import}` makes a session of the version that was put back")
                })
            }
            Self::TornTailCut => out.write_str(
                "the unfinished end of the log was cut off; the old version in the history has it",
            ),
            Self::SalvagesAccepted(number) => {
                write!(
                    out,
                    "kept what could be read of {} of the log; the damaged bytes are now only in the history",
                    count(*number, "damaged part")
                )
            }
            Self::DamageKept(number) => write!(
                out,
                "the text has {}, where rows may be missing; the log is broken until `sessionfs repair` accepts that",
                count(*number, "damage marker")
            ),
            Self::PostSaveFailed(how) => write!(out, "the change is stored, but the --post-save hook {how}"),
            Self::Failed(error) => write!(out, "{}: {}", printable::path(&error.path), error.explanation()),
            Self::LeftAlone(error) => write!(
                out,
                "the change is stored, but {} is left alone, and its old values may still be used: {}",
                printable::path(&error.path),
                error.explanation()
            ),
            Self::PutBack(path) => {
                write!(out, "put back {}; {RESTART}", printable::path(path))
            }
            Self::Agent(text) => out.write_str(text),
        }
    }
}

/// Returns the command that adds `version` to the root of `log`, if that is a root that takes imports.
fn import_beside(log: &Path, version: &Path) -> Option<CommandLine> {
    let root = layout::store_root(log).filter(|_| layout::agent_of(log).editor().is_some())?;
    Some(CommandLine::on("import", version).arg("--root").path(root))
}
