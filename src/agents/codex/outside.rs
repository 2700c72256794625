//! Lists the places outside the rollouts where Codex keeps the text of its threads, for `redact` to search.
//!
//! Codex's databases have a copy of every message, and its logs and traces quote prompts. They lie in its home unless
//! a variable moves them, or a setting of the user, the administrator or a project. Which of several settings wins
//! depends on how Codex was started, and files stay behind when a setting changes. So every place that any setting names
//! is listed, along with the whole home.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use toml::de::DeTable;

use super::CodexHomes;
use super::layout::{self, ROOTS, SESSIONS};
use crate::agents::layout::{find_logs, first_row_of};
use crate::rows::json::Scanner;
use crate::sys::{self, entries, fs};

/// The folder of the settings that an administrator makes for all users.
const SYSTEM_SETTINGS: &str = "/etc/codex";
const PROJECT_SETTINGS: &str = ".codex/config.toml";

/// What Codex keeps in a place that it was told to use.
#[derive(Clone, Copy)]
enum PlaceKind {
    Databases,
    Logs,
    /// The place is a file or folder that Codex has to itself.
    Traces,
}

/// What one file of settings says.
#[derive(Default)]
pub(super) struct Settings {
    places: Vec<(PathBuf, PlaceKind)>,
    trusted_projects: Vec<PathBuf>,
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
    let mut settings: Vec<_> =
        folders.flat_map(listed).filter(|file| is_settings(file)).map(|file| read_settings(&file)).collect();
    let trusted = settings.iter().flat_map(|settings| settings.trusted_projects.clone()).collect();
    let of_projects =
        project_folders(&homes, trusted).into_iter().map(|folder| folder.join(PROJECT_SETTINGS));
    settings.extend(of_projects.map(|file| read_settings(&file)));
    let of_settings = settings.into_iter().flat_map(|settings| settings.places);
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

/// Returns the folders whose settings Codex may have read: each trusted project, and the folders between it and the
/// working directory of any thread in it.
fn project_folders(homes: &BTreeSet<PathBuf>, trusted: BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
    if trusted.is_empty() {
        return trusted;
    }
    let cwd_of = |log: PathBuf| {
        let (header, mut scanner) = (first_row_of(&sys::open_regular(&log).ok()?)?, Scanner::default());
        let cwd = scanner.scan(&header).ok()?.root().get("payload").get("cwd").string();
        cwd.map(PathBuf::from)
    };
    let roots = homes.iter().flat_map(|home| ROOTS.map(|root| home.join(root)));
    let logs = roots.filter_map(|root| find_logs(&sys::canonicalize(&root).ok()?).ok()).flatten();
    let directories: BTreeSet<_> = logs.filter_map(cwd_of).collect();
    let is_trusted = |folder: &&Path| folder.ancestors().any(|project| trusted.contains(project));
    let between = directories.iter().flat_map(|cwd| cwd.ancestors()).filter(is_trusted).map(Path::to_owned);
    between.chain(trusted.iter().cloned()).collect()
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

/// Reads a file of settings, if it exists. A mistake on one line does not hide the others.
pub(super) fn read_settings(file: &Path) -> Settings {
    let Ok(bytes) = sys::canonicalize(file).and_then(|file| sys::read_regular(&file)) else {
        return Settings::default();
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
    let projects = settings.get("projects").and_then(|projects| projects.get_ref().as_table());
    let trusted_projects = projects.into_iter().flat_map(|all| all.iter()).filter_map(|(folder, project)| {
        let level = project.get_ref().as_table()?.get("trust_level")?.get_ref().as_str()?;
        (level == "trusted").then(|| PathBuf::from(folder.get_ref().to_string()))
    });
    Settings { places, trusted_projects: trusted_projects.collect() }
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
