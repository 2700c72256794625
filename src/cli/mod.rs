//! Parses the command line and runs the command. Each command has a file here, and all printing happens in this
//! layer.
//!
//! The exit status is 0 if all is well. It is 1 if an error was found or is left, or a save was refused. It is 2 if
//! the command could not run, or found no log.

mod cat;
mod changes;
mod check;
mod checkout;
mod columns;
mod complete;
mod diff;
mod directory;
mod drop;
mod edit;
mod export;
mod findings;
mod flatten;
mod fork;
mod grep;
mod help;
mod hide;
mod history;
mod import;
mod locate;
mod ls;
mod manual;
#[cfg(all(feature = "mount", target_os = "linux"))]
mod mount;
#[cfg(all(feature = "mount", target_os = "linux"))]
mod mount_options;
mod move_sessions;
#[cfg(not(all(feature = "mount", target_os = "linux")))]
mod no_mount;
mod options;
mod output;
mod prune;
mod quarantine;
mod redact;
mod repair;
mod save;
mod show;
mod signals;
mod state_folders;
mod trim;
mod undo;
#[cfg(all(feature = "mount", target_os = "linux"))]
mod unmount;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

#[cfg(any(test, fuzzing))]
pub use locate::pasted_ids;
use options::Global;
use output::Failure;
use signals::Signals;

/// sessionfs shows the compressed logs of DeepSeek Harness (DSH) and Codex as plain files that are safe to edit.
/// It also finds, reads and mends the conversations in them.
#[derive(Parser)]
#[command(name = "sessionfs", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Subcommand)]
enum Command {
    #[cfg(all(feature = "mount", target_os = "linux"))]
    Mount(mount::MountArgs),
    #[cfg(all(feature = "mount", target_os = "linux"))]
    Unmount(unmount::UnmountArgs),
    #[cfg(not(all(feature = "mount", target_os = "linux")))]
    #[command(aliases = ["unmount", "umount"])]
    Mount(no_mount::MountArgs),
    Check(check::CheckArgs),
    Repair(repair::RepairArgs),
    Redact(redact::RedactArgs),
    Hide(hide::HideArgs),
    Flatten(flatten::FlattenArgs),
    Drop(drop::DropArgs),
    Trim(trim::TrimArgs),
    Fork(fork::ForkArgs),
    Move(move_sessions::MoveArgs),
    Import(import::ImportArgs),
    Export(export::ExportArgs),
    Quarantine(quarantine::QuarantineArgs),
    Cat(cat::CatArgs),
    Ls(ls::LsArgs),
    Grep(grep::GrepArgs),
    Show(show::ShowArgs),
    Edit(edit::EditArgs),
    Checkout(checkout::CheckoutArgs),
    Diff(diff::DiffArgs),
    Save(save::SaveArgs),
    History(history::HistoryArgs),
    Undo(undo::UndoArgs),
    Prune(prune::PruneArgs),
    #[command(hide = true)]
    Manual(manual::ManualArgs),
}

impl Command {
    /// Returns whether the command must catch signals in order to end cleanly. The mount handles them itself.
    fn catches_signals(&self) -> bool {
        use Command::*;
        matches!(
            self,
            Repair(_)
                | Redact(_)
                | Hide(_)
                | Flatten(_)
                | Drop(_)
                | Trim(_)
                | Fork(_)
                | Move(_)
                | Import(_)
                | Export(_)
                | Quarantine(_)
                | Edit(_)
                | Save(_)
                | Undo(_)
        )
    }
}

/// What a command that ran to its end found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Fine = 0,
    Problems = 1,
    CouldNotRun = 2,
}

type Outcome = Result<Status, Failure>;

/// Runs the `sessionfs` command with this process's arguments.
pub fn run() -> ExitCode {
    env_logger::Builder::from_env(env_logger::Env::default().default_filter_or("off")).init();
    complete::answer(Cli::command);
    let arguments: Vec<_> = std::env::args_os().collect();
    #[cfg(all(feature = "mount", target_os = "linux"))]
    let arguments = mount_options::spelled_out(arguments);
    let matches = help::grouped(Cli::command()).get_matches_from(arguments);
    let Cli { command, global } = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    #[cfg(all(feature = "mount", target_os = "linux"))]
    crate::sys::linux::tune_malloc(matches!(command, Command::Check(_) | Command::Ls(_) | Command::Grep(_)));
    let signals = command.catches_signals().then(|| Signals::catch(&global.shutdown));
    let outcome = match command {
        #[cfg(all(feature = "mount", target_os = "linux"))]
        Command::Mount(args) => mount::run(&global, &args),
        #[cfg(all(feature = "mount", target_os = "linux"))]
        Command::Unmount(args) => unmount::run(&args),
        #[cfg(not(all(feature = "mount", target_os = "linux")))]
        Command::Mount(_) => no_mount::run(),
        Command::Check(args) => check::run(&global, &args),
        Command::Repair(args) => repair::run(&global, &args),
        Command::Redact(args) => redact::run(&global, &args),
        Command::Hide(args) => hide::run(&global, &args),
        Command::Flatten(args) => flatten::run(&global, &args),
        Command::Drop(args) => drop::run(&global, &args),
        Command::Trim(args) => trim::run(&global, &args),
        Command::Fork(args) => fork::run(&global, &args),
        Command::Move(args) => move_sessions::run(&global, &args),
        Command::Import(args) => import::run(&global, &args),
        Command::Export(args) => export::run(&global, &args),
        Command::Quarantine(args) => quarantine::run(&global, &args),
        Command::Cat(args) => cat::run(&global, &args),
        Command::Ls(args) => ls::run(&global, &args),
        Command::Grep(args) => grep::run(&global, &args),
        Command::Show(args) => show::run(&global, &args),
        Command::Edit(args) => edit::run(&global, &args),
        Command::Checkout(args) => checkout::run(&global, &args),
        Command::Diff(args) => diff::run(&global, &args),
        Command::Save(args) => save::run(&global, &args),
        Command::History(args) => history::run(&global, &args),
        Command::Undo(args) => undo::run(&global, &args),
        Command::Prune(args) => prune::run(&global, &args),
        Command::Manual(args) => manual::run(&args),
    };
    let status = outcome.unwrap_or_else(Failure::report).max(output::finish());
    signals.inspect(|signals| signals.finish());
    ExitCode::from(status as u8)
}
