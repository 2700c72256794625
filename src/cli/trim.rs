//! The `trim` command, which shortens large tool results and pastes, or removes images.

use std::fmt;
use std::path::PathBuf;

use super::changes::{ChangeFlags, ChangeReport, logs_in};
use super::output::Failure;
use super::{Global, Outcome, Status, locate, options};
use crate::agents::edit::Limits;
use crate::store::history::Action;

/// A smaller size would leave no room for any text beside the note about the cut.
const LEAST_SIZE: usize = 100;

/// Shorten huge tool results and pastes, or remove images
///
/// A text keeps its head and its tail, in the message and in every copy of it. The history keeps the whole.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  sessionfs trim quince\n  sessionfs trim quince --over 8K --images")]
pub struct TrimArgs {
    /// Ids, parts of titles, or paths of logs and of folders that hold them
    #[arg(value_name = "SESSION", required = true)]
    sessions: Vec<PathBuf>,
    /// Shorten each result or paste that is longer than this, to this
    #[arg(long, value_name = "SIZE", default_value_t = Size(Limits::DEFAULT_LONGEST), value_parser = size)]
    over: Size,
    /// Also put a note in place of each image
    #[arg(long)]
    images: bool,
    #[command(flatten)]
    flags: ChangeFlags,
}

pub fn run(global: &Global, args: &TrimArgs) -> Outcome {
    args.flags.recover(global);
    let located = locate::existing(global, &args.sessions)?;
    args.sessions.iter().zip(&located).try_for_each(|(given, found)| locate::refuse_frame(given, found))?;
    let (store, logs) = (args.flags.store(global, &located), logs_in(&located)?);
    let (run, limits) =
        (args.flags.run(&store, Action::Trim), Limits { longest: args.over.0, removes_images: args.images });
    let (mut report, mut status) = (ChangeReport::new(&run, global, &located), Status::Fine);
    for path in logs {
        let trimmed =
            store.open(&path).and_then(|log| run.edit(&log, |editor| editor.trim(&store, &log, limits)));
        match trimmed {
            Ok(outcome) => report.add(&path, &outcome),
            Err(error) => status = status.max(Failure::from(error).report()),
        }
    }
    report.finish();
    Ok(status)
}

/// A number of bytes, which is shown as the user would type it.
#[derive(Clone)]
struct Size(usize);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 % 1024 {
            0 => write!(f, "{}K", self.0 / 1024),
            _ => write!(f, "{}", self.0),
        }
    }
}

fn size(text: &str) -> Result<Size, String> {
    let size = options::size(text).ok().filter(|&size| size >= LEAST_SIZE).map(Size);
    size.ok_or_else(|| format!("expected a size such as 32K or 1M, and at least {LEAST_SIZE} bytes"))
}
