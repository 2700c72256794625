use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::output::{Failure, print_stderr};
use super::{Global, Outcome, Status, locate};
use crate::printable::{self, Printable, count};
use crate::store::Store;
use crate::store::history::Entry;

/// List the receipts of saves, repairs and moves, oldest first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sessionfs history --json | jq -r '[.time, .path, .command] | @tsv'")]
pub struct Args {
    /// A root, a project or session folder, or a log
    path: Option<PathBuf>,
    /// Print a JSON object per receipt
    #[arg(long)]
    json: bool,
}

pub fn run(global: &Global, args: &Args) -> Outcome {
    let located = [locate::one(args.path.as_deref())?];
    let path = &located[0].path;
    let entries = Store::new(global.config(&located)).history(path)?;
    if entries.is_empty() && !path.exists() {
        return Err(Failure::about(path, "it does not exist, and has no history"));
    } else if entries.is_empty() {
        print_stderr(format_args!(
            "Nothing at or below {} has been changed by sessionfs.",
            printable::path(path)
        ));
    }
    let mut out = io::BufWriter::new(io::stdout().lock());
    let print = |entry| if args.json { print_json(&mut out, entry) } else { print_text(&mut out, entry) };
    entries.iter().try_for_each(print).and_then(|()| out.flush()).map_err(Failure::Output)?;
    Ok(Status::Fine)
}

fn print_json(out: &mut impl Write, Entry { folder, number, receipt, undone }: &Entry) -> io::Result<()> {
    let lossy = |path: &Path| path.to_string_lossy().into_owned();
    let object = json!({
        "time": receipt.time,
        "path": lossy(&receipt.path.0),
        "action": receipt.action,
        "number": number,
        "run": receipt.run,
        "command": receipt.command,
        "sha256_before": receipt.sha256_before,
        "sha256_after": receipt.sha256_after,
        "rows_changed": receipt.rows_changed,
        "frames_changed": receipt.frames_changed,
        "kept": folder.text(*number).as_deref().map(lossy),
        "moved_to": receipt.moved_to.as_ref().map(|to| lossy(&to.0)),
        "notes": receipt.notes,
        "undone": undone,
    });
    writeln!(out, "{}", printable::json(&object))
}

fn print_text(out: &mut impl Write, Entry { folder, number, receipt, undone }: &Entry) -> io::Result<()> {
    let time = receipt.time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S");
    let undone = if *undone { " (undone)" } else { "" };
    writeln!(out, "{time}  {}{undone}  {}", receipt.action.name(), printable::path(&receipt.path.0))?;
    match &receipt.moved_to {
        Some(to) => writeln!(out, "    moved to {}", printable::path(&to.0))?,
        None => {
            let (rows, frames) = (count(receipt.rows_changed, "row"), count(receipt.frames_changed, "frame"));
            writeln!(out, "    {rows} changed in {frames}")?;
        }
    }
    writeln!(out, "    by {}", Printable(&receipt.command))?;
    if let Some(kept) = folder.text(*number) {
        writeln!(out, "    the version before is {}", printable::path(&kept))?;
    }
    receipt.notes.iter().try_for_each(|note| writeln!(out, "    note: {}", Printable(note)))
}
