//! The `cat` command, which prints the decoded text of logs.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use super::output::{Failure, print_stderr};
use super::{Global, Outcome, Status, locate};
use crate::agents::Version;
use crate::error::Context;
use crate::frames::Source;
use crate::printable::Printable;
use crate::store::Store;
use crate::sys;

/// Print the text of logs, decompressed
///
/// Damage shows as a line that starts with `#sessionfs damaged`, and makes the exit status 1.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sessionfs cat ~/.dsh/sessions/*/chat | jq -r .type")]
pub struct CatArgs {
    /// A log or its session folder
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<PathBuf>,
    /// Write the text to a new file, byte for byte; the `>` of Windows PowerShell 5.1 would make it UTF-16
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(global: &Global, args: &CatArgs) -> Outcome {
    let store = Store::new(global.config(&[]));
    let Some(path) = &args.output else {
        let mut out = io::stdout().lock();
        let is_terminal = out.is_terminal();
        return cat_all(global, &store, &args.logs, &mut out, is_terminal);
    };
    let mut file = sys::create_private(path).map_err(|error| {
        Failure::about(path, format_args!("{error}; give --output the name of a new file"))
    })?;
    let outcome = cat_all(global, &store, &args.logs, &mut file, false)
        .and_then(|status| crate::sys::sync_all(&file).map(|()| status).map_err(Failure::Output));
    drop(file);
    // An incomplete file is removed, because an agent would take a part of the text for all of it.
    if !matches!(outcome, Ok(Status::Fine | Status::Problems)) {
        drop(sys::fs::remove_file(path));
    }
    outcome.map_err(|failure| match failure {
        Failure::Output(error) => Failure::about(path, format_args!("cannot write it: {error}")),
        other => other,
    })
}

fn cat_all(
    global: &Global,
    store: &Store,
    logs: &[PathBuf],
    out: &mut impl Write,
    is_terminal: bool,
) -> Outcome {
    let mut status = Status::Fine;
    for log in logs {
        status = status.max(match cat(global, store, log, out, is_terminal) {
            Err(failure @ Failure::Output(_)) => return Err(failure),
            outcome => outcome.unwrap_or_else(Failure::report),
        });
    }
    Ok(status)
}

fn cat(global: &Global, store: &Store, log: &Path, out: &mut impl Write, is_terminal: bool) -> Outcome {
    let version = store.open(&locate::log(global, log)?.path)?;
    if is_terminal { write_printable(&version, out) } else { write_text(&version, out) }?;
    out.flush().map_err(Failure::Output)?;

    let mut status = Status::Fine;
    for damage in version.damage()? {
        print_stderr(damage);
        status = Status::Problems;
    }
    Ok(status)
}

pub fn write_text(version: &Version, out: &mut impl Write) -> Result<(), Failure> {
    let (mut text, mut offset) = (version.text.reader(), 0);
    while offset < text.len() {
        let bytes = text.bytes_at(offset).doing("read it", &version.path)?;
        out.write_all(bytes).map_err(Failure::Output)?;
        offset += bytes.len() as u64;
    }
    Ok(())
}

fn write_printable(version: &Version, out: &mut impl Write) -> Result<(), Failure> {
    let mut rows = version.text.rows();
    while let Some(row) = rows.next_row().doing("read it", &version.path)? {
        writeln!(out, "{}", Printable(row.bytes)).map_err(Failure::Output)?;
    }
    Ok(())
}
