//! The `fork` command, which copies a session, or some of its turns, into a new one.

use std::path::PathBuf;

use super::changes::{ChangeFlags, ChangeReport};
use super::output::print_stdout;
use super::{Global, Outcome, Status, locate};
use crate::agents::timeline::Selection;
use crate::store::history::Action;

/// Make a new session of another, or of some of its turns
///
/// Only the new id goes to standard output. The original stays as it is, and keeps its subagents. It may be
/// open in DSH; a turn that is still running is then left out.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sessionfs fork quince\n  sessionfs show \"$(sessionfs fork quince 1-3)\""
)]
pub struct ForkArgs {
    /// An id, a part of a title, or a path
    session: PathBuf,
    /// The turns that the new session gets, such as 1-3 or 1,4- [default: all]
    turns: Option<Selection>,
    #[command(flatten)]
    flags: ChangeFlags,
}

pub fn run(global: &Global, args: &ForkArgs) -> Outcome {
    args.flags.recover(global);
    let located = [locate::log(global, &args.session)?];
    let store = args.flags.store(global, &located);
    let (run, log) = (args.flags.run(&store, Action::Fork), store.open(&located[0].path)?);
    let (id, path, outcome) = run.fork(&log, args.turns.as_ref())?;
    let mut report = ChangeReport::new(&run, global, &located).on_stderr();
    report.add_made_of(&log.path, &path, &outcome);
    report.finish();
    if !run.is_dry {
        print_stdout(id);
    }
    Ok(Status::Fine)
}
