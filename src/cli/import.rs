//! The `import` command, which adds sessions from an export, a folder or a log to a root.

use std::path::PathBuf;

use super::changes::{ChangeFlags, ChangeReport};
use super::output::Failure;
use super::{Global, Outcome, Status, directory, locate, state_folders};
use crate::agents;
use crate::agents::import::ImportMode;
use crate::ops::import::local_changes;
use crate::store::history::Action;

const EXAMPLES: &str = "Examples:
  sessionfs import ~/Downloads/dsh-session-*.zip --cwd ~/code/orchard
  sessionfs import /backup/.dsh/sessions/--srv-app--
  sessionfs import --update /mnt/laptop/.dsh     take the turns that another machine has added
  sessionfs import --replace mended.zip          put a mended export in the place of the broken log";

/// Add sessions from DSH's export zip, a folder or a log
///
/// They go into $DSH_HOME/sessions, with their subagents and attachments. A session whose id is there with other rows
/// gets a new id, unless you pass --update or --replace.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ImportArgs {
    /// Zips, logs, or folders that hold logs
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Their working directory here [default: the one that they had]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Add the new turns to a session that is there already. What was edited, dropped, redacted or quarantined here
    /// does not come back
    #[arg(long)]
    update: bool,
    /// Put each log in the place of the one with its id. It is judged like a save, and keeps the turns that were added
    /// here since `export`
    #[arg(long, conflicts_with = "update")]
    replace: bool,
    #[command(flatten)]
    flags: ChangeFlags,
}

pub fn run(global: &Global, args: &ImportArgs) -> Outcome {
    let root = [locate::one(global, None)?];
    let store = args.flags.store(global, &root);
    let cwd = args
        .cwd
        .as_deref()
        .map(|cwd| directory::for_sessions(cwd, store.config.rules.platform))
        .transpose()?;
    let files: Vec<_> = args.files.iter().map(|file| locate::canonical(file)).collect();
    // Only `save` knows which version a working file was made from, and so whether it would take back a later change.
    if args.replace {
        files.iter().try_for_each(|file| locate::refuse_working_folder(file))?;
    }
    let editor = agents::ALL.first().and_then(|agent| agent.editor());
    let editor = editor.ok_or_else(|| Failure::about(&root[0].path, "sessions cannot be imported here"))?;
    let run = args.flags.run(&store, Action::Import);
    let stores = args.update.then(|| state_folders::stores_unless_chosen(store.config.clone(), &root));
    let changes = stores.map(|stores| local_changes(&stores, &root[0].path)).transpose()?;
    let mode = match &changes {
        Some(changes) => ImportMode::Update(changes),
        None if args.replace => ImportMode::Replace,
        None => ImportMode::Add,
    };
    let done = run.import(editor, &files, &root[0].path, cwd.as_deref(), mode)?;
    let mut report = ChangeReport::new(&run, global, &root);
    done.outcomes.iter().for_each(|(path, outcome)| report.add(path, outcome));
    done.repairs.iter().for_each(|(path, outcome)| report.add_repair(path, outcome));
    let status = done.refusals.into_iter().map(|error| Failure::Store(error).report()).max();
    report.finish();
    Ok(status.unwrap_or(Status::Fine))
}
