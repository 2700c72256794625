use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};

use super::cat::write_text;
use super::options::{RuleFlags, SaveFlags};
use super::output::{Failure, print_stderr, print_stdout, warn};
use super::{Global, Outcome, Status, locate};
use crate::agents::{Version, layout};
use crate::error::{self, Context, ErrorKind};
use crate::frames::FileSource;
use crate::printable;
use crate::rows::substitute::{Script, Substituter};
use crate::store::Store;
use crate::store::history::Author;
use crate::store::save::Save;
use crate::sys;
use crate::sys::fs::File;

const EXAMPLES: &str = r#"Examples:
  sessionfs edit ~/.dsh/sessions/*/chat
  sessionfs edit ~/.dsh/sessions/*/chat -- sed '/^{"type":"my-plugin\//s/{/{"ignorable":true,/'"#;

/// Edit a log in $VISUAL or $EDITOR, or through a filter, without a mount
///
/// The result is judged and stored like a save on a mount. A refused text is kept.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A log or its session folder
    log: PathBuf,
    /// A command that reads the text and prints the new text
    #[arg(last = true)]
    filter: Vec<OsString>,
    /// Run sed's s command without sed, as in 5s/old/new/ or /^start/s/old/new/g; \x22 is a double quote
    #[arg(long, value_name = "SCRIPT", conflicts_with = "filter")]
    substitute: Option<Script>,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    save: SaveFlags,
}

pub fn run(global: &Global, args: &Args) -> Outcome {
    let located = [locate::log(&args.log)?];
    let store = Store::new(args.save.apply(args.rules.apply(global.config(&located))));
    let edit = Edit { base: store.open(&located[0].path)?, store, author: Author::this_process() };
    if let Some(script) = &args.substitute {
        return edit.substitute(script);
    }
    match args.filter.split_first() {
        Some((program, arguments)) => edit.through_filter(Command::new(program).args(arguments)),
        None => edit.in_editor(),
    }
}

struct Edit {
    store: Store,
    base: Version,
    author: Author,
}

impl Edit {
    fn through_filter(&self, filter: &mut Command) -> Outcome {
        let name = printable::word(filter.get_program().as_encoded_bytes());
        let cannot_run = |error| Failure::Usage(format!("cannot run the filter {name}: {error}"));
        let result = self.store.state.spool()?;
        filter.stdin(Stdio::piped()).stdout(result.try_clone().map_err(cannot_run)?);
        let mut child = filter.spawn().map_err(cannot_run)?;
        let fed = child.stdin.take().map(|mut input| write_text(&self.base, &mut input));
        let exit = child.wait().map_err(cannot_run)?;
        match fed {
            // A filter such as `head` need not read it all.
            Some(Err(failure @ (Failure::Store(_) | Failure::Usage(_)))) => Err(failure),
            _ if !exit.success() => Ok(self.abandon(&result, &format!("the filter {name}"), exit)),
            _ => Ok(self.save(&result).unwrap_or_else(|error| self.refuse(&result, error))),
        }
    }

    fn substitute(&self, script: &Script) -> Outcome {
        let result = self.store.state.spool()?;
        let mut out = Substituter::new(script, io::BufWriter::new(&result));
        write_text(&self.base, &mut out)?;
        out.finish().doing("write the new text", &self.base.path)?;
        Ok(self.save(&result).unwrap_or_else(|error| self.refuse(&result, error)))
    }

    fn in_editor(&self) -> Outcome {
        let is_interactive = io::stdin().is_terminal() && io::stderr().is_terminal();
        let named =
            ["VISUAL", "EDITOR"].into_iter().filter_map(std::env::var_os).find(|name| !name.is_empty());
        let editor = named.or_else(|| is_interactive.then(|| sys::DEFAULT_EDITOR.into()));
        let editor =
            editor.ok_or_else(|| Failure::Usage("set VISUAL or EDITOR, or give a filter after --".into()))?;

        let scratch = self.store.state.scratch()?;
        let copy = scratch.path().join(layout::shown_name(self.base.path.file_name().unwrap_or_default()));
        write_text(&self.base, &mut File::create(&copy).doing("write it", &copy)?)?;
        loop {
            let exit = sys::editor(&editor, &copy).status();
            let exit = exit.map_err(|error| Failure::Usage(format!("cannot run the editor: {error}")))?;
            if exit.code() == Some(127) {
                return Err(Failure::Usage("the editor was not found; set VISUAL or EDITOR to one".into()));
            }
            let result = File::open(&copy).doing("read the edited text", &copy)?;
            if !exit.success() {
                return Ok(self.abandon(&result, "the editor", exit));
            }
            match self.save(&result) {
                Ok(status) => return Ok(status),
                Err(error) => {
                    let can_retry = is_interactive && error.kind != ErrorKind::Stale;
                    let status = self.refuse(&result, error);
                    if !can_retry || !wants_to_edit_again() {
                        return Ok(status);
                    }
                }
            }
        }
    }

    fn save(&self, result: &File) -> error::Result<Status> {
        let path = &self.base.path;
        let mut text = FileSource::whole(result).doing("read the new text", path)?;
        let (bases, allow_drop) = (vec![self.base.text.index().clone()], self.store.config.allow_drop);
        match self.store.save(Save { bases, allow_drop, ..Save::new(path, &mut text, &self.author) })? {
            None => print_stdout(format_args!("{}: unchanged", printable::path(path))),
            Some(saved) => {
                print_stdout(format_args!("{}: saved: {saved}", printable::path(path)));
                warn(path, &saved.warnings);
            }
        }
        Ok(Status::Fine)
    }

    fn refuse(&self, result: &File, error: error::Error) -> Status {
        Failure::Store(error).report();
        self.keep(result);
        Status::Problems
    }

    fn abandon(&self, result: &File, who: &str, exit: ExitStatus) -> Status {
        print_stderr(format_args!("{}: {who} failed ({exit})", printable::path(&self.base.path)));
        self.keep(result);
        Status::Problems
    }

    fn keep(&self, result: &File) {
        let text = FileSource::whole(result).doing("read the new text", &self.base.path);
        match text.and_then(|mut text| self.store.keep_rejected(&self.base.path, &mut text)) {
            Ok(kept) => print_stderr(format_args!(
                "The log is unchanged. The new text is kept as {}",
                printable::path(&kept)
            )),
            Err(error) => {
                print_stderr(format_args!("The log is unchanged. The new text could not be kept: {error}"))
            }
        }
    }
}

fn wants_to_edit_again() -> bool {
    print_stderr("Edit it again? [Y/n]");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).is_ok_and(|read| read > 0)
        && !answer.trim_start().starts_with(['n', 'N'])
}
