//! The `drop` command, which cuts turns out of a log.

use std::path::PathBuf;

use super::changes::{ChangeFlags, ChangeReport};
use super::{Global, Outcome, Status, locate};
use crate::agents::timeline::Selection;
use crate::store::history::Action;

/// Cut turns out of a log, or rewind it
///
/// Their queued prompts go too, and the later turns are renumbered. Settings stay. The history keeps the old
/// version, so use `redact` for a secret.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sessionfs drop quince 7\n  sessionfs drop quince 4-    go back to the end of turn 3"
)]
pub struct DropArgs {
    /// An id, a part of a title, or a path
    session: PathBuf,
    /// Such as 3, 2-5, 4-, last or 1,3-4
    turns: Selection,
    #[command(flatten)]
    flags: ChangeFlags,
}

pub fn run(global: &Global, args: &DropArgs) -> Outcome {
    args.flags.recover(global);
    let located = [locate::log(global, &args.session)?];
    let store = args.flags.store(global, &located);
    let (run, log) = (args.flags.run(&store, Action::Drop), store.open(&located[0].path)?);
    let mut report = ChangeReport::new(&run, global, &located);
    report.add(&log.path, &run.edit(&log, |editor| editor.drop_turns(&store, &log, &args.turns))?);
    report.finish();
    Ok(Status::Fine)
}
