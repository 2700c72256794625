//! Runs `--pre-save` and `--post-save`. Paths reach a hook only in its environment.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::agents::layout;
use crate::error::{Context, Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::frames::{FileSource, Source};
use crate::store::{StateFolder, Warning, files};
use crate::sys;
use crate::sys::fs::{self, File};

const LOG: &str = "SESSIONFS_LOG";
const CANARY_ROOT: &str = "SESSIONFS_CANARY_ROOT";
const RECEIPT: &str = "SESSIONFS_RECEIPT";

/// An error message quotes this many bytes from the end of a hook's output.
const OUTPUT_SHOWN: u64 = 1000;
const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Clone, Debug)]
pub struct Hooks {
    pub pre_save: Option<OsString>,
    pub post_save: Option<OsString>,
    pub time_limit: Duration,
    /// The hooks run in this folder.
    pub folder: PathBuf,
}

/// A callback that is polled while a hook runs. The hook is killed once it returns true.
pub type Interrupt<'a> = Option<&'a (dyn Fn() -> bool + Sync)>;

#[derive(Clone, Copy)]
pub struct HookRunner<'a> {
    pub hooks: &'a Hooks,
    pub state: &'a StateFolder,
    pub is_interrupted: Interrupt<'a>,
}

impl HookRunner<'_> {
    pub fn pre_save(&self, log: &Path, new: &File) -> Result<()> {
        let Some(command) = &self.hooks.pre_save else { return Ok(()) };
        let canary = self.state.scratch()?;
        let root = layout::store_root(log).unwrap_or(files::parent(log));
        let copy = canary.path().join(log.strip_prefix(root).unwrap_or(log));
        // The hook gets a copy, so that it may open the log in the agent, which writes to it.
        let fill = || {
            fs::create_dir_all(files::parent(&copy))?;
            files::copy_bytes(new, &File::create(&copy)?)
        };
        fill().doing("make the scratch root for --pre-save", &copy)?;
        self.run(command, [(LOG, log), (CANARY_ROOT, canary.path())]).map_err(|why| {
            let hint = if self.is_interrupted() {
                "save again"
            } else {
                "change the edit, or save without that hook"
            };
            Error::new(ErrorKind::Invalid, log, ErrorCode::PreSave, format!("the --pre-save hook {why}"))
                .with_hint(hint)
        })
    }

    pub fn post_save(&self, log: &Path, receipt: &Path) -> Option<Warning> {
        let command = self.hooks.post_save.as_ref()?;
        let why = self.run(command, [(LOG, log), (RECEIPT, receipt)]).err()?;
        Some(Warning::PostSaveFailed(why))
    }

    fn is_interrupted(&self) -> bool {
        self.is_interrupted.is_some_and(|is_interrupted| is_interrupted())
    }

    /// Runs a hook and waits for it. The error is a phrase that completes the sentence "the hook …".
    fn run(&self, command: &OsStr, paths: [(&str, &Path); 2]) -> std::result::Result<(), String> {
        let Hooks { time_limit, folder, .. } = self.hooks;
        // The output goes to a file. With a pipe, a process that the hook leaves in the background would hold up
        // the save.
        let output = self.state.spool().map_err(|error| format!("could not be started: {error}"))?;
        let start = || -> io::Result<_> {
            let mut shell = sys::shell(command);
            // If a hook started this process, its variables are still set, and describe another save.
            shell.env_remove(CANARY_ROOT).env_remove(RECEIPT).envs(paths).current_dir(folder);
            shell.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
            let (group, mut child) = sys::ProcessGroup::spawn(&mut shell)?;
            let (sender, exit) = crossbeam_channel::bounded(1);
            // A separate thread waits, because even a killed hook may not exit: it may be blocked on this very
            // save.
            std::thread::Builder::new().spawn(move || sender.send(child.wait()))?;
            Ok((group, exit))
        };
        let (group, exit) = start().map_err(|error| format!("could not be started: {error}"))?;
        let started = Instant::now();
        let failure = loop {
            let reason = match exit.recv_timeout(POLL_INTERVAL.min(*time_limit)) {
                Ok(Ok(status)) if status.success() => return Ok(()),
                Ok(Ok(status)) if status.code() == Some(127) => {
                    break "was not found (exit status: 127)".to_owned();
                }
                Ok(Ok(status)) => break format!("failed ({status})"),
                Ok(Err(error)) => break format!("could not be awaited: {error}"),
                Err(_) if self.is_interrupted() => "was interrupted with its writer".to_owned(),
                Err(_) if started.elapsed() < *time_limit => continue,
                Err(_) => format!("timed out after {} s (--hook-timeout)", time_limit.as_secs_f64()),
            };
            group.kill();
            break format!("{reason} and was killed");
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
    Some(sys::text_of_output(end.trim_ascii()))
}
