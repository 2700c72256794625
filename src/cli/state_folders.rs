//! Finds every state folder that may hold the history of a root. A mount that systemd started often uses a
//! different one from the user's shell.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::locate::{self, Located};
use crate::command_line::CommandLine;
use crate::own_folders::{self, Ours};
use crate::store::history::ExactPath;
use crate::store::{Config, Store};
use crate::sys::{self, fs};

/// A state folder that is not the usual one, and what it was used for.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
struct UsedFolder {
    /// This is the root of a mount or of a working folder. Only `redact` looks into a folder that has none.
    root: Option<ExactPath>,
    state_dir: ExactPath,
    /// This folder holds the titles that the mount has shown. Rows of release 0.2.0 lack it.
    cache_dir: Option<ExactPath>,
}

/// Returns a store for each state folder that may have been used for these paths, with the configured one first.
pub fn stores(config: Config, paths: &[Located]) -> Vec<Store> {
    let overlaps =
        |root: &Path| paths.iter().any(|it| sys::is_within(&it.path, root) || sys::is_within(root, &it.path));
    let mounts = registered()
        .into_iter()
        .chain(running())
        .filter(|mount| mount.root.as_ref().is_some_and(|root| overlaps(&root.0)));
    let usual = [sys::state_folder("sessionfs"), in_home("sessionfs")].into_iter().flatten();
    let mut folders = vec![config.state_dir.clone()];
    for folder in usual.chain(mounts.map(|mount| mount.state_dir.0)).filter(|folder| folder.is_dir()) {
        let folder = Some(locate::canonical(&folder));
        if !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    folders.into_iter().map(|state_dir| Store::new(Config { state_dir, ..config.clone() })).collect()
}

/// Works like [`stores`], unless the user has chosen a state folder with `--state-dir` or a path in a mount.
pub fn stores_unless_chosen(config: Config, paths: &[Located]) -> Vec<Store> {
    if is_chosen(&config) { vec![Store::new(config)] } else { stores(config, paths) }
}

/// Whether the state folder is another one than this shell's variables give.
fn is_chosen(config: &Config) -> bool {
    config.state_dir.as_deref().is_some_and(|state_dir| !is_default(state_dir))
}

fn is_default(state_dir: &Path) -> bool {
    sys::state_folder("sessionfs").is_some_and(|default| locate::canonical(&default) == state_dir)
}

/// Returns the state folders that [`register_for_redact`] has noted, and that are still there.
pub fn registered_for_redact() -> BTreeSet<PathBuf> {
    let folders = registered().into_iter().filter(|used| used.root.is_none()).map(|used| used.state_dir.0);
    folders.filter(|folder| own_folders::within(folder, |_| true) == Ours::State).collect()
}

/// Returns the cache folders that may hold titles although this shell's variables do not name them: the usual one,
/// and those that mounts have used.
pub fn other_cache_folders() -> BTreeSet<PathBuf> {
    let of_mounts = registered().into_iter().filter_map(|mount| Some(mount.cache_dir?.0));
    of_mounts.chain(usual_cache_folder()).collect()
}

fn usual_cache_folder() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".cache/sessionfs"))
}

/// Adds `--state-dir` to a suggested command, if it would not find the state folder of `config` by itself.
pub fn with_state_dir(command: CommandLine, config: &Config) -> CommandLine {
    match &config.state_dir {
        Some(folder) if is_chosen(config) => command.arg("--state-dir").path(folder),
        _ => command,
    }
}

/// Lets later commands find the state folder that a mount or a working folder of `root` uses.
pub fn register(root: &Path, config: &Config) {
    config.state_dir.iter().for_each(|state_dir| record(Some(root), state_dir, config.cache_dir.clone()));
}

/// Lets `redact` find a state folder that is about to keep a log's text, if a flag or a variable chose that folder.
pub fn register_for_redact(state_dir: &Path) {
    if !is_default(state_dir) || std::env::var_os("XDG_STATE_HOME").is_some() {
        record(None, state_dir, sys::cache_folder("sessionfs"));
    }
}

fn record(root: Option<&Path>, state_dir: &Path, cache_dir: Option<PathBuf>) {
    use std::io::Write;
    let Some(file) = in_home(REGISTRY) else { return };
    let is_usual = in_home("sessionfs").is_some_and(|usual| locate::canonical(&usual) == state_dir)
        && cache_dir == usual_cache_folder();
    let used = UsedFolder {
        root: root.map(|root| ExactPath(root.to_owned())),
        state_dir: ExactPath(state_dir.to_owned()),
        cache_dir: cache_dir.map(ExactPath),
    };
    let append = || {
        file.parent().map(sys::create_private_folders).transpose()?;
        let line = [serde_json::to_vec(&used)?, vec![b'\n']].concat();
        fs::OpenOptions::new().append(true).create(true).open(&file)?.write_all(&line)
    };
    if !is_usual
        && !registered().contains(&used)
        && let Err(error) = append()
    {
        log::warn!("cannot write {}: {error}", crate::printable::path(&file));
    }
}

const REGISTRY: &str = own_folders::MOUNTS_FILE;

/// Returns a path in `~/.local/state`, which depends on no variable but `HOME`.
fn in_home(name: &str) -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".local/state").join(name))
}

fn registered() -> Vec<UsedFolder> {
    let lines = in_home(REGISTRY).and_then(|file| fs::read(file).ok()).unwrap_or_default();
    lines.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice).collect()
}

/// Asks the running mounts for their state folders, because they may have another `HOME`. A mount that does not
/// answer within two seconds is skipped.
#[cfg(all(feature = "mount", target_os = "linux"))]
fn running() -> Vec<UsedFolder> {
    let (sender, answers) = crossbeam_channel::unbounded();
    for mountpoint in sys::linux::mountpoints() {
        let sender = sender.clone();
        drop(
            std::thread::Builder::new()
                .spawn(move || _ = sender.send(crate::mount::control::MountStatus::of(&mountpoint))),
        );
    }
    drop(sender);
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(2);
    let answers = std::iter::from_fn(|| answers.recv_deadline(deadline).ok()).flatten();
    answers
        .filter_map(|status| {
            Some(UsedFolder { root: Some(status.root), state_dir: status.state_dir?, cache_dir: None })
        })
        .collect()
}

#[cfg(not(all(feature = "mount", target_os = "linux")))]
fn running() -> Vec<UsedFolder> {
    Vec::new()
}
