use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use super::output::{Failure, print_stderr};
use super::{Global, Outcome, Status, locate};
use crate::agents::{Rule, Version};
use crate::error::{Context, Error};
use crate::frames::Source;
use crate::printable::Printable;
use crate::store::Store;

/// Print the decoded text of logs
///
/// Damage shows as a line that starts with `#sessionfs damaged`, and makes the exit status 1.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sessionfs cat ~/.dsh/sessions/*/chat | jq -r .type")]
pub struct Args {
    /// A log or its session folder
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<PathBuf>,
}

pub fn run(global: &Global, args: &Args) -> Outcome {
    let store = Store::new(global.config(&[]));
    let mut status = Status::Fine;
    for log in &args.logs {
        status = status.max(match cat(&store, log) {
            Err(failure @ Failure::Output(_)) => return Err(failure),
            outcome => outcome.unwrap_or_else(Failure::report),
        });
    }
    Ok(status)
}

fn cat(store: &Store, log: &Path) -> Outcome {
    let version = store.open(&locate::log(log)?.path)?;
    let mut out = io::stdout().lock();
    if out.is_terminal() { write_printable(&version, &mut out) } else { write_text(&version, &mut out) }?;
    out.flush().map_err(Failure::Output)?;

    let mut status = Status::Fine;
    for chunk in version.text.index().damaged() {
        let (Some(damage), Some(line)) = (chunk.damage(), chunk.marker_line()) else { continue };
        let message =
            format!("{} (stored byte {}); {}", damage.cause, chunk.stored.start, Rule::Damaged.fix());
        print_stderr(Error::invalid(&version.path, line, Rule::Damaged.name(), message));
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
