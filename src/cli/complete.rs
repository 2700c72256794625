//! Provides shell completion. The scripts call sessionfs back, so that the ids of sessions are completed too.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use clap::{Arg, Command};
use clap_complete::engine::{ArgValueCompleter, CompletionCandidate, PathCompleter, ValueCompleter};
use clap_complete::env::{Bash, CompleteEnv, EnvCompleter, Fish, Zsh};

use super::columns::clip;
use super::{Global, locate};

const VARIABLE: &str = "SESSIONFS_COMPLETE";
/// The names of the arguments that take a session.
const NAMES: [&str; 3] = ["LOG", "PATH", "SESSION"];
/// zsh runs an autoloaded file instead of the first completion, so the script ends by doing that completion itself.
const AUTOLOADED: &str = "[[ $funcstack[1] != _sessionfs ]] || _clap_dynamic_completer_sessionfs \"$@\"\n";

/// If a shell is asking, answers it and exits.
pub fn answer(command: impl Fn() -> Command) {
    let with_sessions = |argument: Arg| {
        let name = argument.get_value_names().and_then(<[_]>::first).map(|name| name.as_str());
        match argument.is_positional() && name.is_some_and(|name| NAMES.contains(&name)) {
            true => argument.add(ArgValueCompleter::new(candidates)),
            false => argument,
        }
    };
    let command = || command().mut_subcommands(|subcommand| subcommand.mut_args(with_sessions));
    CompleteEnv::with_factory(command).var(VARIABLE).complete();
}

pub fn write_scripts(folder: &Path) -> io::Result<()> {
    let shells: [(&dyn EnvCompleter, _, _); 3] =
        [(&Bash, "sessionfs.bash", ""), (&Zsh, "_sessionfs", AUTOLOADED), (&Fish, "sessionfs.fish", "")];
    shells.into_iter().try_for_each(|(shell, name, ending)| {
        let mut script = Vec::new();
        shell.write_registration(VARIABLE, "sessionfs", "sessionfs", "sessionfs", &mut script)?;
        crate::sys::fs::write(folder.join(name), [&script, ending.as_bytes()].concat())
    })
}

/// Returns the completions of a word: paths, and the ids that start with it. If no id does, it offers the ids of
/// the sessions whose title contains the word.
fn candidates(word: &OsStr) -> Vec<CompletionCandidate> {
    let paths = PathCompleter::any().complete(word);
    let Some(word) = word.to_str().filter(|word| !word.contains(std::path::is_separator)) else {
        return paths;
    };
    let mut arguments = std::env::args_os().skip_while(|argument| argument != "--root");
    let global = &Global::with_root(arguments.nth(1).map(PathBuf::from));
    let mut sessions = locate::sessions_matching(global, word).unwrap_or_default();
    if sessions.iter().any(|session| locate::starts_id(word, &session.id)) {
        sessions.retain(|session| locate::starts_id(word, &session.id));
    }
    // Only plain ids are offered, because bash puts a candidate on the command line without quoting it.
    let is_plain =
        |id: &str| !id.starts_with('-') && id.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    let ids = sessions.iter().filter(|session| is_plain(&session.id)).map(|session| {
        let id = Some(&*session.id).filter(|id| !word.is_empty() && id.starts_with(word));
        let title = session.about.title.as_ref().map(|title| clip(title, 60).into());
        CompletionCandidate::new(id.unwrap_or(locate::without_prefix(&session.id))).help(title)
    });
    ids.chain(paths).collect()
}
