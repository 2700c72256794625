//! The `edit` command, which changes a log's text in an editor or through a filter, without a mount.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use super::cat::write_text;
use super::options::{RuleFlags, SaveFlags};
use super::output::{Failure, print_stderr, print_stdout, warn};
use super::{Global, Outcome, Status, locate};
use crate::agents::notices::GivenNotices;
use crate::agents::{Version, layout};
use crate::error::{self, Context, Error, ErrorKind};
use crate::frames::FileSource;
use crate::printable::{self, Printable};
use crate::rows::substitute::{Script, Substituter};
use crate::store::Store;
use crate::store::history::Author;
use crate::store::save::{KeptBase, Save};
use crate::sys;
use crate::sys::fs::File;

const EXAMPLES: &str = r#"Examples:
  sessionfs edit ~/.dsh/sessions/*/chat
  sessionfs edit ~/.dsh/sessions/*/chat -- sed '/^{"type":"my-plugin\//s/{/{"ignorable":true,/'"#;

/// Edit a log in $VISUAL or $EDITOR, or through a filter, without a mount
///
/// The result is checked and stored like a save on a mount. A refused text is kept.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct EditArgs {
    /// A session, a log or its session folder
    log: PathBuf,
    /// A command that reads the text and prints the new text
    #[arg(last = true)]
    filter: Vec<OsString>,
    /// Run sed's s command without sed, as in 5s/old/new/ or /^start/s/old/new/g; \x22 is a double quote
    #[arg(long, value_name = "SCRIPT", conflicts_with = "filter")]
    substitute: Option<Script>,
    /// Take the new text from this file, such as a refused one
    #[arg(long, value_name = "FILE", conflicts_with_all = ["filter", "substitute"])]
    from: Option<PathBuf>,
    /// Repair a result that would be refused, such as one with rows added or deleted; one `undo` takes both back
    #[arg(long)]
    repair: bool,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    save: SaveFlags,
}

pub fn run(global: &Global, args: &EditArgs) -> Outcome {
    let located = [locate::log(global, &args.log)?];
    let store = Store::new(args.save.apply(args.rules.apply(global.config(&located))));
    let is_typed = args.filter.is_empty() && args.substitute.is_none() && args.from.is_none();
    let edit = EditCommand {
        base: store.open(&located[0].path)?,
        store,
        author: Author::this_process(),
        repairs: args.repair,
        is_typed,
    };
    if let Some(script) = &args.substitute {
        return edit.substitute(script);
    } else if let Some(file) = &args.from {
        return edit.read_from(file);
    }
    match args.filter.split_first() {
        Some((program, arguments)) => edit.through_filter(Command::new(program).args(arguments)),
        None => edit.in_editor(),
    }
}

struct EditCommand {
    store: Store,
    base: Version,
    author: Author,
    repairs: bool,
    /// This is true if the user writes the new text in an editor.
    is_typed: bool,
}

impl EditCommand {
    fn through_filter(&self, filter: &mut Command) -> Outcome {
        let name = printable::word(filter.get_program().as_encoded_bytes());
        let cannot_run = |error| Failure::Usage(format!("cannot run the filter {name}: {error}"));
        let result = self.store.state.spool()?;
        filter.stdin(Stdio::piped()).stdout(result.try_clone().map_err(cannot_run)?);
        let mut child = filter.spawn().map_err(cannot_run)?;
        let fed = child.stdin.take().map(|mut input| write_text(&self.base, &mut input));
        let exit = child.wait().map_err(cannot_run)?;
        match fed {
            // A failure to write to the filter is ignored, because a filter such as `head` need not read all its
            // input.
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

    fn read_from(&self, file: &Path) -> Outcome {
        self.store.ensure_made_from(file, &self.base)?;
        // The text is copied first, because the file may be a pipe.
        let mut result = self.store.state.spool()?;
        File::open(file).and_then(|mut text| io::copy(&mut text, &mut result)).doing("read it", file)?;
        Ok(self.save(&result).unwrap_or_else(|error| self.refuse(&result, error)))
    }

    fn save(&self, result: &File) -> error::Result<Status> {
        let (path, allow_drop) = (&self.base.path, self.store.config.allow_drop);
        let mut text = FileSource::whole(result).doing("read the new text", path)?;
        let (bases, repair) = (vec![self.base.text.index().clone()], self.repairs);
        match self.store.save(Save {
            bases,
            allow_drop,
            repair,
            ..Save::new(path, &mut text, &self.author)
        })? {
            None => print_stdout(format_args!("{}: unchanged", printable::path(path))),
            Some(saved) => {
                print_stdout(format_args!("{}: {}: {saved}", printable::path(path), saved.verb()));
                saved.notes.iter().for_each(|note| print_stdout(format_args!("  {}", Printable(note))));
                warn(path, &GivenNotices::default().unsaid(&saved.warnings));
            }
        }
        Ok(Status::Fine)
    }

    fn refuse(&self, result: &File, error: Error) -> Status {
        let kept = self.keep(result);
        Failure::Store(kept.iter().fold(error, |error, kept| error.with_kept_text(kept))).report();
        self.tell_where(result, kept)
    }

    fn abandon(&self, result: &File, who: &str, exit: ExitStatus) -> Status {
        print_stderr(format_args!("{}: {who} failed ({exit})", printable::path(&self.base.path)));
        if result.metadata().is_ok_and(|written| written.len() == 0) {
            print_stderr("The log is unchanged. There is no new text to keep.");
            return Status::Problems;
        }
        self.tell_where(result, self.keep(result))
    }

    fn keep(&self, result: &File) -> error::Result<PathBuf> {
        let mut text = FileSource::whole(result).doing("read the new text", &self.base.path)?;
        let base = KeptBase::new([&**self.base.text.index()], false);
        self.store.keep_with_base(&self.base.path, &mut text, &base)
    }

    fn tell_where(&self, result: &File, kept: error::Result<PathBuf>) -> Status {
        // If the state folder is full, text from an editor is kept elsewhere, because it may be hours of work.
        let elsewhere = |error| match self.is_typed.then(|| copy_to_temporary_folder(result)) {
            Some(Ok(copy)) => {
                print_stderr(format_args!(
                    "{error}\nDelete the copy below when you are done: no `redact` will reach it."
                ));
                Ok(copy)
            }
            _ => Err(error),
        };
        match kept.or_else(elsewhere) {
            Ok(kept) => print_stderr(format_args!(
                "The log is unchanged. The new text is kept as {}",
                printable::path(&kept)
            )),
            Err(error) => {
                print_stderr(format_args!("The log is unchanged. The new text could not be kept: {error}"))
            }
        }
        Status::Problems
    }
}

fn copy_to_temporary_folder(mut text: &File) -> io::Result<PathBuf> {
    let folder = sys::private_temporary_folder(&std::env::temp_dir(), "sessionfs-refused-")?;
    text.rewind()?;
    io::copy(&mut text, &mut sys::create_private(&folder.path().join("text.jsonl"))?)?;
    Ok(folder.keep().join("text.jsonl"))
}

fn wants_to_edit_again() -> bool {
    print_stderr("Edit it again? [Y/n]");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).is_ok_and(|read| read > 0)
        && !answer.trim_start().starts_with(['n', 'N'])
}
