//! Runs `--pre-save` and `--post-save`. Paths reach a hook only in its environment.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::Stdio;

use super::candidate::{Candidate, copy_bytes};
use crate::agents::layout;
use crate::error::{Context, Error, ErrorKind, Result};
use crate::frames::{FileSource, Source};
use crate::store::{Store, Warning, state};
use crate::sys;

/// How much of the end of a hook's output goes into the message.
const OUTPUT_SHOWN: u64 = 1000;

impl Store {
    pub(super) fn ask_pre_save(&self, log: &Path, candidate: &Candidate) -> Result<()> {
        let Some(command) = &self.config.hooks.pre_save else { return Ok(()) };
        let canary = self.state.scratch()?;
        let root = layout::store_root(log).unwrap_or(state::parent(log));
        let copy = canary.path().join(log.strip_prefix(root).unwrap_or(log));
        // A copy, so that the hook may open it in the harness, which writes.
        let fill = || {
            fs::create_dir_all(state::parent(&copy))?;
            copy_bytes(candidate.file(), &File::create(&copy)?)
        };
        fill().doing("make the canary for --pre-save", &copy)?;
        self.run_hook(command, [("SESSIONFS_LOG", log), ("SESSIONFS_CANARY_ROOT", canary.path())]).map_err(
            |why| {
                let message =
                    format!("the --pre-save hook {why}; change the edit, or save without that hook");
                Error::new(ErrorKind::Invalid, log, "pre-save", message)
            },
        )
    }

    /// Returns a warning if the hook fails.
    pub(super) fn tell_post_save(&self, log: &Path, receipt: &Path) -> Option<Warning> {
        let command = self.config.hooks.post_save.as_ref()?;
        let why = self.run_hook(command, [("SESSIONFS_LOG", log), ("SESSIONFS_RECEIPT", receipt)]).err()?;
        Some(Warning::PostSaveFailed(why))
    }

    /// On failure, the end of the sentence "the hook …".
    fn run_hook(&self, command: &OsStr, paths: [(&str, &Path); 2]) -> std::result::Result<(), String> {
        let hooks = &self.config.hooks;
        // A file, not a pipe: what a hook leaves running in the background must not hold up the save.
        let output = self.state.spool().map_err(|error| format!("could not be started: {error}"))?;
        let start = || -> io::Result<_> {
            let mut shell = sys::shell(command);
            shell.envs(paths).current_dir(&hooks.folder);
            shell.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
            let (group, mut child) = sys::ProcessGroup::spawn(&mut shell)?;
            let (sender, exit) = crossbeam_channel::bounded(1);
            // In a thread, since even a killed hook may linger: it may be waiting for this very save.
            std::thread::Builder::new().spawn(move || sender.send(child.wait()))?;
            Ok((group, exit))
        };
        let (group, exit) = start().map_err(|error| format!("could not be started: {error}"))?;
        let failure = match exit.recv_timeout(hooks.time_limit) {
            Ok(Ok(status)) if status.success() => return Ok(()),
            Ok(Ok(status)) if status.code() == Some(127) => "was not found (exit status: 127)".to_owned(),
            Ok(Ok(status)) => format!("failed ({status})"),
            Ok(Err(error)) => format!("could not be awaited: {error}"),
            Err(_) => {
                group.kill();
                format!(
                    "timed out after {} s (--hook-timeout) and was killed",
                    hooks.time_limit.as_secs_f64()
                )
            }
        };
        Err(match last_words(&output).filter(|words| !words.is_empty()) {
            Some(words) => format!("{failure}, saying: {words}"),
            None => failure,
        })
    }
}

fn last_words(output: &File) -> Option<String> {
    let mut output = FileSource::whole(output).ok()?;
    let end = output.to_vec(output.len().saturating_sub(OUTPUT_SHOWN)..output.len()).ok()?;
    Some(String::from_utf8_lossy(end.trim_ascii()).into_owned())
}
