//! The `move` command, which gives sessions another working directory.

use std::path::{Path, PathBuf};

use super::changes::{ChangeFlags, ChangeReport, logs_in, root_around};
use super::locate::Located;
use super::output::Failure;
use super::{Global, Outcome, Status, directory, locate};
use crate::agents;
use crate::agents::edit::Destination;
use crate::store::history::Action;

const EXAMPLES: &str = r"Examples:
  sessionfs move quince ~/code/orchard
  sessionfs move /srv/old ~/app            every session that worked in /srv/old
  sessionfs move --recursive /home/ana /home/bob
  sessionfs move quince 'D:\code\app' --platform windows";

/// Give sessions another working directory
///
/// They move to that directory's project folder, with their subagents, older versions and history.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct MoveArgs {
    /// Ids, parts of titles, paths, project folders, or the directory that sessions have now
    #[arg(value_name = "SESSION", required = true)]
    sessions: Vec<PathBuf>,
    /// The new working directory. It need not exist on this machine
    dir: PathBuf,
    /// Move every session that works in the directory SESSION or below it, to the same place below DIR
    #[arg(long)]
    recursive: bool,
    #[command(flatten)]
    flags: ChangeFlags,
}

pub fn run(global: &Global, args: &MoveArgs) -> Outcome {
    args.flags.recover(global);
    let (located, replaces) = match &args.sessions[..] {
        [old] if args.recursive => sessions_below(global, old).map(|(located, old)| (located, Some(old)))?,
        _ if args.recursive => {
            return Err(Failure::Usage(
                "--recursive takes two directories: the old one and the new one".into(),
            ));
        }
        sessions => {
            let located = sessions.iter().map(|given| sessions_named(global, given));
            (located.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect(), None)
        }
    };
    let store = args.flags.store(global, &located);
    let platform = store.config.rules.platform;
    let destination = Destination { directory: directory::for_sessions(&args.dir, platform)?, replaces };
    refuse_place_in_root(global, &args.dir, &located)?;
    let run = args.flags.run(&store, Action::Move);
    let mut report = ChangeReport::new(&run, global, &located);
    let outcomes = run.move_to(&logs_in(&located)?, &destination)?;
    outcomes.iter().for_each(|(path, outcome)| report.add(path, outcome));
    report.finish();
    Ok(Status::Fine)
}

/// Returns the sessions of the default root that work in or below the directory `old`, and that directory as their
/// headers spell it.
fn sessions_below(global: &Global, old: &Path) -> Result<(Vec<Located>, String), Failure> {
    let root = locate::one(global, None)?.path;
    let spellings = [old.to_owned(), locate::canonical(old)].map(|old| old.to_string_lossy().into_owned());
    // An empty argument, as from an unset variable, would stand for the current directory.
    let found = spellings.into_iter().filter(|_| !old.as_os_str().is_empty()).find_map(|spelling| {
        let editors = agents::ALL.iter().filter_map(|agent| agent.editor());
        let sessions = editors.flat_map(|editor| editor.sessions_below(&root, &spelling));
        let located: Vec<_> =
            sessions.map(|(path, _)| Located { given: path.clone(), path, state_dir: None }).collect();
        (!located.is_empty()).then_some((located, spelling))
    });
    found.ok_or_else(|| {
        Failure::about(old, "no session works in that directory or below it; see `sessionfs ls`")
    })
}

/// Returns the sessions of the default root that work in the directory `given`, or else whatever it names as a
/// `SESSION`.
fn sessions_named(global: &Global, given: &Path) -> Result<Vec<Located>, Failure> {
    let text = given.to_string_lossy();
    let found = (text.contains(['/', '\\']) || given.is_dir())
        .then(|| locate::one(global, Some(given)))
        .transpose()?;
    if let Some(found) = found.filter(|found| !found.path.exists() || root_around(found).is_none()) {
        let root = locate::one(global, None)?.path;
        let editors = || agents::ALL.iter().filter_map(|agent| agent.editor());
        let working_in =
            |cwd: &str| editors().flat_map(|editor| editor.sessions_in(&root, cwd)).collect::<Vec<_>>();
        let spellings = [&text, &locate::canonical(given).to_string_lossy()].map(|cwd| working_in(cwd));
        if let Some(logs) = spellings.into_iter().find(|logs| !logs.is_empty()) {
            return Ok(logs
                .into_iter()
                .map(|path| Located { given: path.clone(), path, state_dir: None })
                .collect());
        } else if !found.path.is_file() {
            let message = "no session works in that directory, and it holds no session; see `sessionfs ls`";
            return Err(Failure::about(given, message));
        }
    }
    let located = locate::existing(global, &[given.to_owned()])?;
    located.iter().try_for_each(|found| locate::refuse_frame(given, found))?;
    Ok(located)
}

/// Refuses a DIR that lies in a root. The user has then forgotten DIR after `move ROOT/project/*`, or has given a
/// project folder as they would to `mv`.
fn refuse_place_in_root(global: &Global, dir: &Path, located: &[Located]) -> Result<(), Failure> {
    let place = locate::canonical(dir);
    let in_store = if place.exists() { locate::one(global, Some(&place))?.path } else { place.clone() };
    let mut roots = located.iter().filter_map(root_around);
    if roots.any(|root| in_store.starts_with(root) && (in_store != root || place == root)) {
        return Err(Failure::about(
            dir,
            "this is in the store; DIR is the directory that the agent is to work in",
        ));
    }
    Ok(())
}
