use std::collections::BTreeSet;
use std::path::PathBuf;

use super::output::{Failure, print_stdout, warn};
use super::{Global, Outcome, Status, columns, locate};
use crate::ops::catalog::SessionLogs;
use crate::ops::export::{self, AnonymizedReport, Comparison, Diagnosis};
use crate::printable::{self, count};
use crate::store::Store;

const EXAMPLES: &str = "Examples:
  sessionfs export quince -o quince.zip
  sessionfs export quince --anonymize -o report.zip";

/// Pack sessions into a zip as they are stored, broken or not
///
/// The zip is laid out as a .dsh folder, with the subagents and attachments of the sessions. Only you can read it.
/// A mended copy goes back with `sessionfs import --replace`.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ExportArgs {
    /// Sessions, or folders that hold sessions
    #[arg(value_name = "SESSION", required = true)]
    sessions: Vec<PathBuf>,
    /// The zip to write. It may replace an earlier export, but no other file
    #[arg(short, long, value_name = "FILE.zip")]
    output: PathBuf,
    /// Replace everything but the structure with filler, for a public report
    #[arg(long)]
    anonymize: bool,
}

pub fn run(global: &Global, args: &ExportArgs) -> Outcome {
    let located = locate::existing(global, &args.sessions)?;
    let store = Store::new(global.config_to_list(&located));
    let mut logs = Vec::new();
    for located in &located {
        let SessionLogs { items, unlisted, .. } = SessionLogs::at(&store, &located.path)?;
        if let Some(error) = unlisted.into_iter().next() {
            return Err(error.into());
        } else if items.is_empty() {
            return Err(Failure::about(&located.path, "this folder holds no log"));
        }
        logs.extend(items.into_iter().map(|item| item.path));
    }
    let output = locate::canonical(&args.output);
    let report = export::run(&store, &logs, &output, args.anonymize)?;
    report.warnings.iter().for_each(|(path, warning)| warn(path, &[warning]));
    print_stdout(format_args!(
        "{}: exported {}{} and {}, {}",
        printable::path(&output),
        if args.anonymize { "an anonymized copy of " } else { "" },
        count(report.sessions, "session"),
        count(report.attachments, "attachment"),
        columns::size(report.bytes),
    ));
    match &report.anonymized {
        Some(anonymized) => print_anonymized(anonymized),
        None => print_stdout("It holds the whole conversation. For a public report, add --anonymize."),
    }
    Ok(Status::Fine)
}

fn print_anonymized(AnonymizedReport { kept, comparisons }: &AnonymizedReport) {
    comparisons.iter().for_each(print_comparison);
    print_names("It keeps the names of these unknown event types", &kept.unknown_types);
    print_names("It keeps these error codes", &kept.error_codes);
    print_stdout("It does not hide sizes, times or the shape of the conversation.");
}

/// Standard output may be pasted into the report, so it names the copy. Only a warning has the real path.
fn print_comparison(Comparison { log, name, original, copy }: &Comparison) {
    let spelled = |Diagnosis { state, rules }: &Diagnosis| {
        let rules: Vec<_> = rules.iter().map(|rule| rule.name()).collect();
        if rules.is_empty() {
            state.name().to_owned()
        } else {
            format!("{} ({})", state.name(), rules.join(", "))
        }
    };
    if original == copy {
        print_stdout(format_args!("{}: the copy is {}, like the original", name.display(), spelled(copy)));
    } else {
        let (original, copy) = (spelled(original), spelled(copy));
        warn(
            log,
            &[format!(
                "the verdict differs: this log is {original}, and its copy is {copy}; say so in your report"
            )],
        );
    }
}

fn print_names(introduction: &str, names: &BTreeSet<String>) {
    if !names.is_empty() {
        print_stdout(format_args!(
            "{introduction}: {}",
            Vec::from_iter(names.iter().map(String::as_str)).join(", ")
        ));
    }
}
