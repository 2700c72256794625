//! Holds what the commands that change turns and sessions share: their flags, how they find logs, and their report.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::Global;
use super::locate::{self, Located};
use super::options::{RuleFlags, SaveFlags};
use super::output::{Failure, print_stderr, print_stdout, warn};
use crate::agents::layout;
use crate::agents::notices::{self, GivenNotices};
use crate::command_line::CommandLine;
use crate::ops::edit::{EditOutcome, EditRun};
use crate::printable::{self, Printable, count};
use crate::store::Store;
use crate::store::history::{Action, Author};
use crate::sys;

/// Each pass reads a log once from start to end, so a larger cache would only take memory.
const LARGEST_CACHE: usize = 48 << 20;

#[derive(clap::Args)]
pub struct ChangeFlags {
    /// Change nothing, and say what would change
    #[arg(long)]
    dry_run: bool,
    /// With --dry-run, say what would change in an open session once it is closed, instead of calling it busy
    #[arg(long, requires = "dry_run")]
    as_if_closed: bool,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    save: SaveFlags,
}

impl ChangeFlags {
    /// Recovers from killed runs. Call this before locating sessions, because taking back a run may move or remove
    /// some.
    pub fn recover(&self, global: &Global) {
        self.store(global, &[]);
    }

    /// Opens the store and, unless this is a dry run, recovers from killed runs.
    pub fn store(&self, global: &Global, located: &[Located]) -> Store {
        self.store_with_cache(global, located, LARGEST_CACHE)
    }

    pub fn store_with_cache(&self, global: &Global, located: &[Located], most: usize) -> Store {
        let mut config = self.save.apply(self.rules.apply(global.config(located)));
        config.is_dry = self.dry_run;
        config.rules.ignores_locks = self.as_if_closed;
        config.cache_size = config.cache_size.min(most);
        let store = Store::new(config);
        if !self.dry_run {
            store.recover();
        }
        store
    }

    pub fn run<'a>(&self, store: &'a Store, action: Action) -> EditRun<'a> {
        // Several sessions that were trimmed together can be taken back one by one.
        let author = Author::this_process();
        let author = if action == Action::Trim { author } else { author.indivisible() };
        EditRun { store, author, action, is_dry: self.dry_run }
    }
}

/// Returns the logs that an agent reads at or below these paths, each once.
pub fn logs_in(located: &[Located]) -> Result<Vec<PathBuf>, Failure> {
    let mut logs = Vec::new();
    for Located { path, .. } in located {
        if !path.is_dir() {
            logs.push(path.clone());
            continue;
        }
        let mut found = layout::find_logs(path).map_err(|error| Failure::about(path, error))?;
        found.retain(|log| layout::read_instead(log).is_none());
        if found.is_empty() {
            return Err(Failure::about(path, "this folder holds no log"));
        }
        logs.extend(found);
    }
    let mut seen = BTreeSet::new();
    logs.retain(|log| seen.insert(log.clone()));
    Ok(logs)
}

/// Returns the `undo` command that would take back a change at these paths.
pub fn undo_command(global: &Global, located: &[Located]) -> CommandLine {
    let state_dir = global.config(located).state_dir;
    let state_dir =
        state_dir.filter(|folder| Global::default().config(&[]).state_dir.as_ref() != Some(folder));
    let default_root =
        locate::one(global, None).ok().filter(|_| global.default_root.is_none() && state_dir.is_none());
    if default_root.is_some_and(|root| located.iter().all(|found| sys::is_within(&found.path, &root.path))) {
        return CommandLine::sessionfs("undo");
    }
    // A change may reach any part of its root.
    let places = located.iter().map(|found| root_around(found).unwrap_or(&found.path));
    let place =
        places.reduce(|all, one| all.ancestors().find(|above| sys::is_within(one, above)).unwrap_or(all));
    let undo = place.into_iter().fold(CommandLine::sessionfs("undo"), CommandLine::path);
    state_dir.into_iter().fold(undo, |undo, folder| undo.arg("--state-dir").path(&folder))
}

pub fn root_around(found: &Located) -> Option<&Path> {
    let above = || found.path.ancestors().take(4);
    // The root of a log is known without listing its project, which `move` would do once for each session.
    let of_log = layout::store_root(&found.path).filter(|root| above().any(|above| above == *root));
    of_log.or_else(|| above().find(|root| layout::is_root(root)))
}

pub struct ChangeReport<'a> {
    undo: CommandLine,
    run: &'a EditRun<'a>,
    print: fn(&dyn Display),
    has_changed: bool,
    notices: GivenNotices,
}

impl<'a> ChangeReport<'a> {
    pub fn new(run: &'a EditRun, global: &Global, located: &[Located]) -> Self {
        let mut notices = GivenNotices::default();
        // These two only append, and change neither the title nor a setting, so what DSH remembers stays true.
        if matches!(run.action, Action::Hide | Action::Flatten) {
            notices.skip(notices::RESTART);
        }
        Self {
            notices,
            undo: undo_command(global, located),
            run,
            print: |line| print_stdout(line),
            has_changed: false,
        }
    }

    /// Prints the report on standard error, for a command whose standard output is its result.
    pub fn on_stderr(self) -> Self {
        Self { print: |line| print_stderr(line), ..self }
    }

    pub fn add(&mut self, path: &Path, outcome: &EditOutcome) {
        self.add_made_of(path, path, outcome);
    }

    /// Reports a change that made the log at `path` from the one at `source`.
    pub fn add_made_of(&mut self, source: &Path, path: &Path, outcome: &EditOutcome) {
        self.add_change(self.run.action, source, path, outcome);
    }

    /// Reports a repair that the command made along with its own changes.
    pub fn add_repair(&mut self, path: &Path, outcome: &EditOutcome) {
        self.add_change(Action::Repair, path, path, outcome);
    }

    fn add_change(&mut self, action: Action, source: &Path, path: &Path, outcome: &EditOutcome) {
        let verb = action.name();
        let done = match action {
            _ if !outcome.is_changed => format!("nothing to {verb}:"),
            _ if self.run.is_dry => format!("would {verb}"),
            Action::Hide => "hid".to_owned(),
            Action::Drop => "dropped".to_owned(),
            Action::Trim => "trimmed".to_owned(),
            _ => format!("{}ed", verb.trim_end_matches('e')),
        };
        (self.print)(&format_args!("{}: {done} {}", printable::path(source), Printable(&outcome.summary)));
        self.has_changed |= outcome.is_changed;
        warn(path, &self.notices.unsaid(&outcome.warnings));
        if outcome.errors_left > 0 {
            let (errors, check) = (count(outcome.errors_left, "error"), CommandLine::on("check", path));
            let has = if self.run.is_dry { "would still have" } else { "still has" };
            let way = path.exists().then(|| format!("; to see why, run `{check}`"));
            warn(path, &[format!("it {has} {errors}{}", way.unwrap_or_default())]);
        }
    }

    pub fn finish(self) {
        if self.run.is_dry {
            (self.print)(&"a dry run changes nothing");
        } else if self.has_changed {
            (self.print)(&format_args!("`{}` takes this back", self.undo));
        }
    }
}
