//! Who makes a change, and which run it belongs to.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use parking_lot::Mutex;

use super::receipt::{Action, ExactPath, Receipt};
use crate::printable;

/// `sed -i` over a glob has thousands of arguments.
const COMMAND_LIMIT: usize = 500;

/// One process. Its run lasts until it saves the same log again.
pub struct Author {
    pid: u32,
    command: String,
    run: Mutex<Option<(String, HashSet<PathBuf>)>>,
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
        Self { pid, command, run: Mutex::default() }
    }

    pub fn this_process() -> Self {
        Self::new(std::process::id(), std::env::args_os())
    }

    /// A receipt for a change to `path` now, for the commit to complete.
    pub fn receipt(&self, action: Action, path: &Path) -> Receipt {
        let time = Timestamp::now();
        let mut run = self.run.lock();
        run.take_if(|(_, saved)| action == Action::Save && saved.contains(path));
        let (id, saved) =
            run.get_or_insert_with(|| (format!("{}-{}", time.as_microsecond(), self.pid), HashSet::new()));
        saved.insert(path.to_owned());
        Receipt {
            time,
            path: ExactPath(path.to_owned()),
            action,
            run: id.clone(),
            command: self.command.clone(),
            sha256_before: None,
            sha256_after: None,
            rows_changed: 0,
            frames_changed: 0,
            moved_to: None,
            made_folders: Vec::new(),
            undoes: None,
            notes: Vec::new(),
        }
    }
}
