//! The `history` command, which lists receipts. `undo` and `prune` use its way of naming sessions.

use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::output::{Failure, print_stderr};
use super::{Global, Outcome, Status, columns, locate, state_folders};
use crate::agents::layout;
use crate::ops::catalog::Catalog;
use crate::printable::{self, Printable, count};
use crate::store::Store;
use crate::store::history::{HistoryEntry, Receipt};

/// A summary shows at most this many runs, and this many sessions of each.
const RUNS_SHOWN: usize = 20;
const SESSIONS_SHOWN: usize = 3;

/// List the saves, repairs and moves that sessionfs has made, oldest first
///
/// Each change of a file has a receipt, and a run is all that one command changed. On a terminal this sums up the
/// newest runs. In a pipe it prints every receipt.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sessionfs history --json | jq -r '[.time, .path, .command] | @tsv'")]
pub struct HistoryArgs {
    /// A session, a root, a project or session folder, or a log
    path: Option<PathBuf>,
    /// Only the newest N receipts, or in a summary the newest N runs
    #[arg(short = 'n', long = "limit", value_name = "N")]
    limit: Option<usize>,
    /// Print whole receipts on a terminal too
    #[arg(long)]
    all: bool,
    /// Print a JSON object per receipt
    #[arg(long)]
    json: bool,
}

pub fn run(global: &Global, args: &HistoryArgs) -> Outcome {
    let located = [locate::one(global, args.path.as_deref())?];
    let (path, stores) =
        (&located[0].path, state_folders::stores_unless_chosen(global.config(&located), &located));
    let mut entries = Vec::new();
    for store in &stores {
        store.recover();
        entries.extend(store.history.entries(path)?);
    }
    entries.sort_by_key(|entry| entry.order);
    if entries.is_empty() && !path.exists() {
        return Err(Failure::about(path, "it does not exist, and has no history"));
    } else if entries.is_empty() {
        print_stderr(format_args!(
            "Nothing at or below {} has been changed by sessionfs.",
            printable::path(path)
        ));
    }

    let (mut out, mut titles) = (io::BufWriter::new(io::stdout().lock()), Titles::new(&stores[0]));
    let mut newest = entries[entries.len().saturating_sub(args.limit.unwrap_or(usize::MAX))..].iter();
    let printed = if args.json {
        newest.try_for_each(|entry| print_json(&mut out, entry))
    } else if args.all || !io::stdout().is_terminal() {
        newest.try_for_each(|entry| print_text(&mut out, entry, &mut titles))
    } else {
        print_summary(&mut out, &entries, args.limit.unwrap_or(RUNS_SHOWN), &mut titles)
    };
    printed.and_then(|()| out.flush()).map_err(Failure::Output)?;
    Ok(Status::Fine)
}

/// Looks up and remembers the titles of the sessions that changes were made to.
pub struct Titles<'a> {
    store: &'a Store,
    catalog: Catalog,
    known: HashMap<PathBuf, Option<String>>,
}

impl<'a> Titles<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, catalog: Catalog::default(), known: HashMap::new() }
    }

    /// Returns `"Title" (id)` for a log or session folder that has a title. If `path` is gone, the title is read
    /// from the `kept` version.
    pub fn of(&mut self, path: &Path, kept: Option<PathBuf>) -> Option<String> {
        let path = if path.exists() { path.to_owned() } else { kept? };
        let look_up = |path: &PathBuf| {
            let log = if path.is_dir() { layout::logs_of_session(path).pop()? } else { path.clone() };
            let session = self.catalog.session(self.store, &log).ok()?;
            session.about.title.as_ref().map(|_| columns::session_name(&session.id, &session.about))
        };
        self.known.entry(path).or_insert_with_key(look_up).clone()
    }

    pub fn of_entry(&mut self, entry: &HistoryEntry) -> Option<String> {
        self.of(&entry.now_at, entry.folder.text(entry.number))
    }
}

pub fn local_time(receipt: &Receipt) -> String {
    receipt.time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// Groups the entries by run, in the order in which the runs ended.
pub fn by_run(entries: &[HistoryEntry]) -> Vec<Vec<&HistoryEntry>> {
    let mut runs = HashMap::<&str, Vec<&HistoryEntry>>::new();
    entries.iter().for_each(|entry| runs.entry(&entry.receipt.run).or_default().push(entry));
    let mut runs: Vec<_> = runs.into_values().collect();
    runs.sort_by_key(|run| run.last().map(|entry| entry.order));
    runs
}

fn print_summary(
    out: &mut impl Write,
    entries: &[HistoryEntry],
    limit: usize,
    titles: &mut Titles,
) -> io::Result<()> {
    let (runs, width) =
        (by_run(entries), columns::line_width().saturating_sub(7).max(columns::NARROWEST_TEXT));
    let skipped = runs.len().saturating_sub(limit);
    for run in &runs[skipped..] {
        let Some(HistoryEntry { receipt, .. }) = run.last() else { continue };
        let mut actions = Vec::new();
        for name in run.iter().map(|entry| entry.receipt.action.name()) {
            actions.extend((!actions.contains(&name)).then_some(name));
        }
        let undone = match run.iter().filter(|entry| entry.undone).count() {
            0 => "",
            some if some < run.len() => " (partly undone)",
            _ => " (undone)",
        };
        let rows = Some(run.iter().map(|entry| entry.receipt.rows_changed).sum()).filter(|rows| *rows > 0);
        let rows = rows.map(|rows| format!(", {}", count(rows, "row"))).unwrap_or_default();
        let changes = count(run.len() as u64, "change");
        writeln!(out, "{}  {}{undone}  {changes}{rows}", local_time(receipt), actions.join(", "))?;

        let mut names: Vec<_> = (run.iter().take(SESSIONS_SHOWN))
            .map(|entry| titles.of_entry(entry).unwrap_or_else(|| printable::path(&entry.receipt.path.0)))
            .collect();
        names.dedup();
        names
            .extend((run.len() > SESSIONS_SHOWN).then(|| format!("and {} more", run.len() - SESSIONS_SHOWN)));
        names.iter().try_for_each(|name| writeln!(out, "    {name}"))?;
        writeln!(out, "    by {}", columns::clip(&receipt.command, width))?;
    }
    if !runs.is_empty() {
        let (shown, all) = (runs.len() - skipped, count(runs.len() as u64, "run"));
        writeln!(out, "{shown} of {all}. -n shows more, and --all each receipt with its kept version.")?;
    }
    Ok(())
}

fn print_json(
    out: &mut impl Write,
    HistoryEntry { folder, number, receipt, undone, .. }: &HistoryEntry,
) -> io::Result<()> {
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

fn print_text(out: &mut impl Write, entry: &HistoryEntry, titles: &mut Titles) -> io::Result<()> {
    let HistoryEntry { folder, number, receipt, undone, .. } = entry;
    let (time, title) =
        (local_time(receipt), titles.of_entry(entry).map(|title| format!("  {title}")).unwrap_or_default());
    let undone = if *undone { " (undone)" } else { "" };
    writeln!(out, "{time}  {}{undone}  {}{title}", receipt.action.name(), printable::path(&receipt.path.0))?;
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
