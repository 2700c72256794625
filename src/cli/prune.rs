//! The `prune` command, which deletes old versions and refused texts from the state folder.

use std::time::Duration;

use jiff::Timestamp;

use super::history::{Titles, by_run, local_time};
use super::output::{Failure, print_stdout};
use super::{Global, Outcome, Status, columns, locate, options, state_folders};
use crate::printable::{self, count};
use crate::store::Store;
use crate::store::history::Pruning;

const RUNS_SHOWN: usize = 20;

/// Delete the old versions and refused texts that sessionfs keeps, for good
///
/// A version's age counts from when it was replaced. Receipts stay, and no log changes.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sessionfs prune --older-than 30d --dry-run")]
pub struct PruneArgs {
    /// A number with s, m (minutes), h, d, w or y, such as 30d
    #[arg(long, value_name = "AGE", value_parser = options::age)]
    older_than: Duration,
    /// Also delete what was quarantined that long ago, which may be the only copy
    #[arg(long)]
    quarantine: bool,
    /// Say what would go, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(global: &Global, args: &PruneArgs) -> Outcome {
    let root = Vec::from_iter(locate::one(global, None).ok());
    let before = Timestamp::now().checked_sub(args.older_than).unwrap_or(Timestamp::MIN);
    let mut status = Status::Fine;
    for store in state_folders::stores_unless_chosen(global.config(&[]), &root) {
        if !args.dry_run {
            store.recover();
        }
        let mut plan = store.history.plan_pruning(before, args.quarantine)?;
        // This comes before the deletion, because a title may be known only from a file that is about to be
        // deleted.
        let mut lost = describe_lost(&store, &plan);
        let failures = if args.dry_run { Vec::new() } else { store.history.prune(&plan) };
        if failures.is_empty() {
            print_totals(&store, &plan, args.dry_run)?;
        } else {
            plan.recount_lost();
            lost = describe_lost(&store, &plan);
        }
        status = failures.into_iter().map(|error| Failure::Store(error).report()).fold(status, Status::max);
        if !lost.is_empty() {
            print_stdout(if args.dry_run {
                "These could no longer be undone:"
            } else {
                "These can no longer be undone:"
            });
            lost.iter().for_each(|run| print_stdout(format_args!("  {run}")));
        }
        if !args.dry_run && !plan.lost.is_empty() {
            crate::ops::catalog::forget_all(&store)?;
        }
    }
    Ok(status)
}

fn print_totals(store: &Store, plan: &Pruning, is_dry: bool) -> Result<(), Failure> {
    let Pruning { versions, rejected, quarantined, spared, bytes, .. } = plan;
    print_stdout(format_args!(
        "{}: {} {}, {} and {}: {}",
        printable::path(store.state.folder()?),
        if is_dry { "would remove" } else { "removed" },
        count(versions.len() as u64, "version"),
        count(rejected.len() as u64, "refused text"),
        count(quarantined.len() as u64, "quarantined item"),
        columns::size(*bytes),
    ));
    if *spared > 0 {
        let spared = count(*spared, "quarantined item");
        print_stdout(format_args!(
            "Left {spared} of that age, which may be the only copies; --quarantine deletes those too."
        ));
    }
    Ok(())
}

/// Returns a line for each of the newest runs that can no longer be undone after pruning.
fn describe_lost(store: &Store, plan: &Pruning) -> Vec<String> {
    let (runs, mut titles) = (by_run(&plan.lost), Titles::new(store));
    let skipped = runs.len().saturating_sub(RUNS_SHOWN);
    let newest = runs[skipped..].iter().filter_map(|run| {
        let (entry, others) = run.split_first()?;
        let title = titles.of_entry(entry).map(|title| format!("  {title}")).unwrap_or_default();
        let others = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        let (action, path) = (entry.receipt.action.name(), printable::path(&entry.receipt.path.0));
        Some(format!("{}  {action}  {path}{title}{others}", local_time(&entry.receipt)))
    });
    (skipped > 0)
        .then(|| format!("{}, and", count(skipped as u64, "earlier run")))
        .into_iter()
        .chain(newest)
        .collect()
}
