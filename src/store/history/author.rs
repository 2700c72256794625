//! Identifies the process that makes a change, and groups its changes into runs. A run is what one `undo` takes
//! back.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use parking_lot::Mutex;

use super::HistoryFolder;
use super::receipt::{Action, ExactPath, Receipt};
use crate::printable;
use crate::store::commit::Registrations;

/// The recorded command is cut after about this many bytes, because `sed -i` over a glob has thousands of
/// arguments.
const COMMAND_LIMIT: usize = 500;

/// A process that changes logs. Its changes form one run, until it saves the same log again and so starts a new
/// run.
pub struct Author {
    pid: u32,
    command: String,
    is_indivisible: bool,
    run: Mutex<Option<Run>>,
    /// This is `Some` while the run may still be rolled back.
    pub(in crate::store) whole_run: Mutex<Option<WholeRun>>,
}

/// What a run that is all or none puts off until its end.
#[derive(Default)]
pub(in crate::store) struct WholeRun {
    /// `--keep` has yet to be applied to these folders.
    pub unlimited: Vec<HistoryFolder>,
    pub registrations: Registrations,
}

struct Run {
    id: String,
    changed: HashSet<PathBuf>,
}

impl Author {
    pub fn new(pid: u32, arguments: impl IntoIterator<Item = OsString>) -> Self {
        let mut words = arguments.into_iter().map(|argument| printable::word(argument.as_encoded_bytes()));
        let mut command = words.next().unwrap_or_default();
        for word in words {
            if command.len() > COMMAND_LIMIT {
                command += " …";
                break;
            }
            command = format!("{command} {word}");
        }
        Self { pid, command, is_indivisible: false, run: Mutex::default(), whole_run: Mutex::default() }
    }

    pub fn this_process() -> Self {
        Self::new(std::process::id(), std::env::args_os())
    }

    /// Makes `undo` take back this author's whole run, whichever part of it the user names.
    pub fn indivisible(self) -> Self {
        Self { is_indivisible: true, ..self }
    }

    /// Makes this author's changes a part of the earlier run with this id.
    pub(in crate::store) fn continuing(self, run: String) -> Self {
        Self { run: Mutex::new(Some(Run { id: run, changed: HashSet::new() })), ..self }
    }

    pub fn run_id(&self) -> String {
        self.run.lock().get_or_insert_with(|| self.new_run()).id.clone()
    }

    fn new_run(&self) -> Run {
        Run { id: format!("{}-{}", Timestamp::now().as_microsecond(), self.pid), changed: HashSet::new() }
    }

    /// Starts a receipt for a change to `path` at the present time. The commit fills in the rest.
    pub fn receipt(&self, action: Action, path: &Path) -> Receipt {
        let mut run = self.run.lock();
        run.take_if(|run| action == Action::Save && !self.is_indivisible && run.changed.contains(path));
        let run = run.get_or_insert_with(|| self.new_run());
        run.changed.insert(path.to_owned());
        Receipt {
            time: Timestamp::now(),
            order: None,
            path: ExactPath(path.to_owned()),
            action,
            run: run.id.clone(),
            indivisible: self.is_indivisible,
            was_newest: false,
            command: self.command.clone(),
            sha256_before: None,
            sha256_after: None,
            ended_turns: None,
            dropped_until: None,
            rows_changed: 0,
            frames_changed: 0,
            moved_to: None,
            made_folders: Vec::new(),
            duplicates: None,
            undoes: None,
            notes: Vec::new(),
            side_files: Vec::new(),
        }
    }
}
