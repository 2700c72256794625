//! Lists the places outside the rollouts where Codex keeps the text of its threads, for `redact` to search.
//!
//! Codex's databases have a copy of every message, and its logs and traces quote prompts. They lie in its home unless
//! a setting or a variable moves them. Which of several settings wins depends on how Codex was started, and files stay
//! behind when a setting changes. So every place that any setting names is listed, along with the whole home.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use toml::de::DeTable;

use super::CodexHomes;
use super::layout::{self, SESSIONS};
use crate::sys::{self, entries, fs};

/// The folder of the settings that an administrator makes for all users.
const SYSTEM_SETTINGS: &str = "/etc/codex";

/// What Codex keeps in a place that it was told to use.
#[derive(Clone, Copy)]
enum PlaceKind {
    Databases,
    Logs,
    /// The place is a file or folder that Codex has to itself.
    Traces,
}

const SETTINGS: [(&str, PlaceKind); 2] =
    [("sqlite_home", PlaceKind::Databases), ("log_dir", PlaceKind::Logs)];
const VARIABLES: [(&str, PlaceKind); 3] = [
    ("CODEX_SQLITE_HOME", PlaceKind::Databases),
    ("CODEX_ROLLOUT_TRACE_ROOT", PlaceKind::Traces),
    ("CODEX_TUI_SESSION_LOG_PATH", PlaceKind::Traces),
];

/// Returns the files and folders of the homes that `paths` are in or above. The rollouts are among them, because a
/// fork is sent its parent's rows.
pub fn files(known: &CodexHomes, paths: &[PathBuf]) -> Vec<PathBuf> {
    let homes = homes_of(known, paths);
    if homes.is_empty() {
        return Vec::new();
    }
    log::debug!("searching {} homes of Codex, and the places that their settings name", homes.len());
    let of_variables = VARIABLES.into_iter().filter_map(|(name, kind)| {
        Some((PathBuf::from(std::env::var_os(name).filter(|value| !value.is_empty())?), kind))
    });
    let folders = homes.iter().map(PathBuf::as_path).chain([Path::new(SYSTEM_SETTINGS)]);
    let of_settings =
        folders.flat_map(listed).filter(|file| is_settings(file)).flat_map(|file| places_in(&file));
    let moved = of_variables.chain(of_settings).flat_map(|(place, kind)| kind.files_at(place));
    homes.iter().flat_map(|home| listed(home)).chain(moved).collect()
}

fn homes_of(known: &CodexHomes, paths: &[PathBuf]) -> BTreeSet<PathBuf> {
    let is_home = |folder: &PathBuf| {
        layout::is_home(folder)
            || layout::is_root(&folder.join(SESSIONS)) && entries(folder).any(|(file, _)| is_database(&file))
    };
    let home_around = |path: &PathBuf| {
        path.ancestors().take(5).filter_map(|root| known.of_root(root)).chain([path.clone()]).find(is_home)
    };
    let is_below_paths = |home: &PathBuf| {
        let mut roots = layout::linked_roots(home).chain([home.clone()]);
        roots.any(|root| paths.iter().any(|path| root.starts_with(path)))
    };
    paths.iter().filter_map(home_around).chain(layout::default_home().filter(is_below_paths)).collect()
}

impl PlaceKind {
    /// The folders of databases and logs may be shared with other programs, so they are not searched in depth.
    fn files_at(self, place: PathBuf) -> Vec<PathBuf> {
        let is_wanted = |path: &PathBuf| match self {
            _ if *path == place => true,
            Self::Databases => is_database(path) || path.ends_with("db-backups"),
            Self::Logs | Self::Traces => !path.is_dir(),
        };
        match self {
            Self::Traces => vec![place],
            Self::Databases | Self::Logs => listed(&place).into_iter().filter(is_wanted).collect(),
        }
    }
}

/// Returns the entries of a folder. One that cannot be listed stands for itself, so that the search reports it.
fn listed(folder: &Path) -> Vec<PathBuf> {
    match fs::read_dir(folder) {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) => vec![folder.to_owned()],
    }
}

/// Besides `config.toml` there are the profiles, `NAME.config.toml`, and the administrator's two files.
fn is_settings(file: &Path) -> bool {
    file.as_os_str().as_encoded_bytes().ends_with(b"config.toml") || file.ends_with("requirements.toml")
}

/// Returns the places that a file of settings names. A mistake on one line does not hide the others.
fn places_in(file: &Path) -> Vec<(PathBuf, PlaceKind)> {
    let Ok(bytes) = sys::canonicalize(file).and_then(|file| sys::read_regular(&file)) else {
        return Vec::new();
    };
    let text = String::from_utf8_lossy(&bytes);
    let (settings, mistakes) = DeTable::parse_recoverable(&text);
    if !mistakes.is_empty() {
        log::debug!("a file of Codex's settings has {} mistakes, and only the rest was read", mistakes.len());
    }
    let settings = settings.get_ref();
    // Earlier releases kept their profiles in tables.
    let profiles = settings.get("profiles").and_then(|profiles| profiles.get_ref().as_table());
    let profiles = profiles.into_iter().flat_map(|all| all.values()).filter_map(|it| it.get_ref().as_table());
    let mut places = Vec::new();
    for table in profiles.chain([settings]) {
        for (key, kind) in SETTINGS {
            let value = table.get(key).and_then(|value| value.get_ref().as_str());
            places.extend(value.and_then(|value| resolve(value, file)).map(|place| (place, kind)));
        }
    }
    places
}

/// Codex expands a leading `~`, and starts a relative path at the folder of the file that has it.
fn resolve(value: &str, file: &Path) -> Option<PathBuf> {
    match Path::new(value).strip_prefix("~") {
        Ok(rest) => Some(std::env::home_dir()?.join(rest)),
        Err(_) => Some(file.parent()?.join(value)),
    }
}

/// A database's `-wal` file and its backups count too.
fn is_database(file: &Path) -> bool {
    memchr::memmem::find(file.file_name().unwrap_or_default().as_encoded_bytes(), b".sqlite").is_some()
}
