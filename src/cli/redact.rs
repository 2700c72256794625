//! The `redact` command. It reads the list of secrets, runs the redaction, and prints a report with the secrets
//! masked.

use std::fmt::Display;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use super::options::{RuleFlags, SaveFlags};
use super::output::{Failure, print_stderr, print_stdout};
use super::{Global, Outcome, Status, locate, state_folders};
use crate::agents::notices::GivenNotices;
use crate::ops::redact::{FileRole, Redaction, RedactionEvent, RedactionRequest, RemainingSecret, Secrets};
use crate::printable::{self, Printable, count};
use crate::store::{Config, Store};

const EXAMPLES: &str = "\
Examples:
  sessionfs redact --from leaked.txt --dry-run
  printenv LEAKED_KEY | sessionfs redact --from -

Exit status: 0 every secret was found and is gone; 1 one is or may be left, or was found nowhere.";
/// A list of secrets has a few lines, so anything larger than this is the wrong file.
const LARGEST_LIST: u64 = 1 << 20;

/// Remove secrets from logs, their copies and the history; this cannot be undone
///
/// Each becomes [REDACTED] in every spelling, also where a reply was stored in pieces that sed and grep
/// cannot see. Other files of DSH or Codex that hold one are named. A leaked key must be rotated anyway.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct RedactArgs {
    /// A home, a root, a project or session folder, or a log [default: every agent's home]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The file that lists the secrets, one a line; `-` is standard input
    #[arg(long, value_name = "FILE")]
    from: PathBuf,
    /// Say where the secrets are, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Also discard unfinished and damaged bytes in which a secret cannot be ruled out
    #[arg(long)]
    drop_unreadable: bool,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    save: SaveFlags,
}

pub fn run(global: &Global, args: &RedactArgs) -> Outcome {
    let secrets = read_secrets(&args.from)?;
    let mut report = RedactionReport {
        secrets: &secrets,
        dry_run: args.dry_run,
        places: 0,
        files: 0,
        left: 0,
        notices: GivenNotices::default(),
    };
    redact(global, args, &mut report).map_err(|failure| match failure {
        Failure::Store(error) => Failure::Usage(report.masked(error)),
        Failure::Usage(message) => Failure::Usage(report.masked(message)),
        other => other,
    })
}

/// Reads the list of secrets. No error names the file, because the user may have given the secret itself as its
/// name.
fn read_secrets(from: &Path) -> Result<Secrets, Failure> {
    let mut list = Vec::new();
    let mut read = |input: &mut dyn Read| input.take(LARGEST_LIST + 1).read_to_end(&mut list);
    let read = if from == Path::new("-") {
        if io::stdin().is_terminal() {
            print_stderr("Type the secrets, one a line, then press Ctrl-D.");
        }
        read(&mut io::stdin())
    } else {
        crate::sys::fs::File::open(from).and_then(|mut file| read(&mut file))
    };
    let refuse = |why: &dyn Display| Failure::Usage(format!("cannot use the file after --from: {why}"));
    match read {
        Err(error) => Err(refuse(&format_args!("{error}; name a file that lists the secrets, or `-`"))),
        Ok(size) if size as u64 > LARGEST_LIST => Err(refuse(&"it is over 1 MiB; list only the secrets")),
        Ok(_) => Secrets::parse(&list).map_err(|why| refuse(&why)),
    }
}

fn redact(global: &Global, args: &RedactArgs, report: &mut RedactionReport) -> Outcome {
    let located = locate::to_redact(global, &args.paths)?;
    let config =
        Config { is_dry: args.dry_run, ..args.save.apply(args.rules.apply(global.config(&located))) };
    let mut other_stores = state_folders::stores(config.clone(), &located);
    let with_state = |folder| Store::new(Config { state_dir: Some(folder), ..config.clone() });
    other_stores.extend(state_folders::registered_for_redact().into_iter().map(with_state));
    // Other cache folders are cleared too, because a mount that systemd started may lack the shell's
    // XDG_CACHE_HOME.
    let with_cache = |folder| Store::new(Config { cache_dir: Some(folder), ..config.clone() });
    other_stores.extend(state_folders::other_cache_folders().into_iter().map(with_cache));
    let store = Store::new(config);
    other_stores.iter().for_each(Store::recover);
    let paths: Vec<_> = located.into_iter().map(|located| located.path).collect();
    let list = locate::canonical(&args.from);
    let redaction = Redaction::new(RedactionRequest {
        store: &store,
        other_stores: &other_stores,
        secrets: report.secrets,
        paths: &paths,
        list: Some(&list),
        dry_run: args.dry_run,
        drop_unreadable: args.drop_unreadable,
    })?;
    let logs = redaction.logs();
    print_stdout(match args.dry_run {
        true => "A dry run, which changes nothing. The redaction itself cannot be undone.",
        false => "This cannot be undone: no version that holds a secret is kept.",
    });
    redaction.run(&mut |path, finding| report.finding(path, finding));
    if logs == 0 && report.files + report.left == 0 {
        return Err(Failure::about(&paths[0], "there is no log here; name a root, a session or a log"));
    }
    Ok(report.finish(logs))
}

struct RedactionReport<'a> {
    secrets: &'a Secrets,
    dry_run: bool,
    places: u64,
    files: u64,
    left: u64,
    notices: GivenNotices,
}

impl RedactionReport<'_> {
    fn masked(&self, text: impl Display) -> String {
        String::from_utf8_lossy(&self.secrets.mask(text.to_string().as_bytes())).into_owned()
    }

    fn finding(&mut self, path: &Path, finding: RedactionEvent) {
        let path = printable::path(path);
        match finding {
            RedactionEvent::Removed { places, dropped_bytes } => {
                (self.places, self.files) = (self.places + places, self.files + 1);
                let (redacted, dropped) =
                    if self.dry_run { ("would redact", "would drop") } else { ("redacted", "dropped") };
                let bytes = count(dropped_bytes, "unfinished or damaged byte");
                let bytes =
                    if dropped_bytes > 0 { format!(", and {dropped} {bytes}") } else { String::new() };
                print_stdout(
                    self.masked(format_args!("{path}: {redacted} {}{bytes}", count(places, "place"))),
                );
            }
            RedactionEvent::Warning(warning) => {
                for warning in self.notices.unsaid(&[warning]) {
                    print_stderr(self.masked(format_args!("{path}: warning: {}", Printable(warning))));
                }
            }
            RedactionEvent::Failed(error) => {
                self.left += 1;
                print_stderr(self.masked(format_args!("{error}\n{path}: NOT redacted")));
            }
            RedactionEvent::Left(left) => {
                self.left += 1;
                print_stderr(self.masked(format_args!("{path}: {}", explain(&left))));
            }
        }
    }

    fn finish(&self, logs: usize) -> Status {
        let mut status = if self.left > 0 { Status::Problems } else { Status::Fine };
        for line in self.secrets.never_found() {
            let why = if self.left > 0 {
                " that could be searched"
            } else {
                ": it is gone already, or it is misspelled"
            };
            print_stderr(format_args!("The secret on line {line} of the list was found nowhere{why}."));
            status = Status::Problems;
        }
        print_stdout(format_args!(
            "Searched {}; {} {} in {}; {} left for you to deal with.",
            count(logs as u64, "log"),
            if self.dry_run { "would redact" } else { "redacted" },
            count(self.places, "place"),
            count(self.files, "file"),
            self.left,
        ));
        print_stdout(
            "Rotate a leaked key anyway: the model's provider has seen it, and backups may hold it.",
        );
        status
    }
}

fn explain(left: &RemainingSecret) -> String {
    let text = match left {
        RemainingSecret::Untouched(FileRole::Harness) => {
            "this file of DSH or Codex still holds a secret; stop that program, then delete or edit it"
        }
        RemainingSecret::Untouched(FileRole::InUse) => {
            "this scratch file still holds a secret; finish the edit or unmount, which removes it"
        }
        RemainingSecret::Untouched(FileRole::Temporary) => {
            "this temporary file of sessionfs still holds a secret; once no other command is running, delete its folder"
        }
        RemainingSecret::Untouched(_) => "this file still holds a secret, and is no log; delete or edit it",
        RemainingSecret::InOtherLog => {
            "this log was not named, and holds a secret too; redact again with its path, or its home"
        }
        RemainingSecret::InArchive => {
            "this UTF-16 text or archive still holds a secret; convert or unpack it and redact again, or delete it"
        }
        RemainingSecret::InDatabase => {
            "this database still holds a secret, and its agent may go on showing it; sessionfs writes no database, \
             so stop the agent and delete the file, with its -wal and -shm"
        }
        RemainingSecret::CutShort => {
            "this file still holds the start of a secret, in a text that was cut short; stop DSH or \
             Codex, then delete or edit it"
        }
        RemainingSecret::InName => {
            "a secret is left in its path, or in the id or working directory on its first line, which decide the path; \
             delete it, or rename it and correct the header"
        }
        RemainingSecret::InSkippableFrame => {
            "a secret is left in an extra block of zstd data (a skippable frame); compress the output \
             of `sessionfs cat` anew"
        }
        RemainingSecret::AfterRedaction => {
            "a secret is still there, spelled with the text that replaced one; redact again"
        }
        RemainingSecret::Unreadable(bytes) => {
            return format!(
                "a secret cannot be ruled out in {}; discard them with --drop-unreadable, which keeps every readable row",
                count(*bytes, "unfinished or damaged byte")
            );
        }
        RemainingSecret::CompressedFrom(line) => {
            return format!(
                "a secret cannot be ruled out in the compressed data that starts on line {line}; replace that data with \
                 what `zstd -d` makes of it, or delete it, and redact again"
            );
        }
        RemainingSecret::Packed => {
            "an archive or UTF-16 text cannot be searched in full; convert or unpack it and redact again, or delete it"
        }
        RemainingSecret::HardLink => {
            "another hard link still leads to the old bytes; redact or delete that file too"
        }
    };
    text.to_owned()
}
