//! What the commands that change turns and sessions share: their flags, their sessions and their report.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::Global;
use super::locate::Located;
use super::options::{RuleFlags, SaveFlags};
use super::output::{Failure, print_stderr, print_stdout, warn};
use crate::agents::layout;
use crate::ops::edit::{Outcome, Run};
use crate::printable::{self, Printable, count};
use crate::store::Store;
use crate::store::history::{Action, Author};

/// Each pass reads a log once from start to end, so a larger cache would only take memory.
const LARGEST_CACHE: usize = 48 << 20;

#[derive(clap::Args)]
pub struct ChangeFlags {
    /// Change nothing, and say what would change
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    save: SaveFlags,
}

impl ChangeFlags {
    pub fn store(&self, global: &Global, located: &[Located]) -> Store {
        let mut config = self.save.apply(self.rules.apply(global.config(located)));
        config.is_dry = self.dry_run;
        config.cache_size = config.cache_size.min(LARGEST_CACHE);
        Store::new(config)
    }

    pub fn run<'a>(&self, store: &'a Store, action: Action) -> Run<'a> {
        // Several sessions that were trimmed together can be taken back one by one.
        let author = Author::this_process();
        let author = if action == Action::Trim { author } else { author.indivisible() };
        Run { store, author, action, is_dry: self.dry_run }
    }
}

/// The logs that an agent reads at or below these paths, each once.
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

pub struct Report<'a> {
    run: &'a Run<'a>,
    print: fn(&dyn Display),
    has_changed: bool,
}

impl<'a> Report<'a> {
    pub fn new(run: &'a Run) -> Self {
        Self { run, print: |line| print_stdout(line), has_changed: false }
    }

    /// For a command whose standard output is a result.
    pub fn on_stderr(self) -> Self {
        Self { print: |line| print_stderr(line), ..self }
    }

    pub fn add(&mut self, path: &Path, outcome: &Outcome) {
        let verb = self.run.action.name();
        let done = match self.run.action {
            _ if !outcome.is_changed => format!("nothing to {verb}:"),
            _ if self.run.is_dry => format!("would {verb}"),
            Action::Hide => "hid".to_owned(),
            Action::Drop => "dropped".to_owned(),
            Action::Trim => "trimmed".to_owned(),
            _ => format!("{}ed", verb.trim_end_matches('e')),
        };
        (self.print)(&format_args!("{}: {done} {}", printable::path(path), Printable(&outcome.summary)));
        self.has_changed |= outcome.is_changed;
        warn(path, &outcome.warnings);
        if outcome.errors_left > 0 {
            let (errors, log) = (count(outcome.errors_left, "error"), printable::path_word(path));
            warn(path, &[format!("it still has {errors}; to see why, run `sessionfs check {log}`")]);
        }
    }

    pub fn finish(self) {
        if self.run.is_dry {
            (self.print)(&"a dry run changes nothing");
        } else if self.has_changed {
            (self.print)(&"`sessionfs undo` takes this back");
        }
    }
}
