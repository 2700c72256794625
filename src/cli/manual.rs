//! The hidden `manual` command, which writes the man pages and the completion scripts for packages.

use std::path::PathBuf;

use clap::CommandFactory;

use super::output::Failure;
use super::{Cli, Outcome, Status, complete, help};
use crate::sys::fs;

/// Write the man pages and shell completions, for packaging
#[derive(clap::Args)]
pub struct ManualArgs {
    /// Gets the folders `man` and `completions`
    folder: PathBuf,
}

pub fn run(args: &ManualArgs) -> Outcome {
    let (man, completions) = (args.folder.join("man"), args.folder.join("completions"));
    let write = || -> std::io::Result<()> {
        fs::create_dir_all(&man)?;
        fs::create_dir_all(&completions)?;
        clap_mangen::generate_to(help::grouped(Cli::command()).disable_help_subcommand(true), &man)?;
        complete::write_scripts(&completions)
    };
    write().map(|()| Status::Fine).map_err(|error| Failure::about(&args.folder, error))
}
