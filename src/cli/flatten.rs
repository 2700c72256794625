//! The `flatten` command.

use std::path::PathBuf;

use super::changes::{ChangeFlags, ChangeReport};
use super::{Global, Outcome, Status, locate};
use crate::agents::timeline::Selection;
use crate::store::history::Action;

/// Send the model turns as plain text, when the provider refuses them as they are
///
/// It only appends. The model still gets the prompts, replies, calls, results and images of those turns, but no
/// reasoning, no call id and no tool block. `sessionfs show --context SESSION` shows the result.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  sessionfs flatten quince 7-\n  sessionfs flatten quince")]
pub struct FlattenArgs {
    /// An id, a part of a title, or a path
    session: PathBuf,
    /// Such as 3, 2-5, 4-, last or 1,3-4 [default: all]
    turns: Option<Selection>,
    #[command(flatten)]
    flags: ChangeFlags,
}

pub fn run(global: &Global, args: &FlattenArgs) -> Outcome {
    args.flags.recover(global);
    let located = [locate::log(global, &args.session)?];
    let store = args.flags.store(global, &located);
    let (run, log) = (args.flags.run(&store, Action::Flatten), store.open(&located[0].path)?);
    let mut report = ChangeReport::new(&run, global, &located);
    report.add(&log.path, &run.edit(&log, |editor| editor.flatten(run.store, &log, args.turns.as_ref()))?);
    report.finish();
    Ok(Status::Fine)
}
