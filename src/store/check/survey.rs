//! Which files there are to check, which of them the harness reads, and what their names and places break.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::frames::Encoding;
use crate::printable;
use crate::rules::{Options, Problem, Readers, Rule};
use crate::store::layout::{self, DshName};
use crate::store::{Context, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// The log of its session, or a log outside any store.
    Read,
    /// The harness reads that other generation instead.
    Superseded(PathBuf),
    /// Not a log of its store. Only its name and place are checked.
    Stray,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub path: PathBuf,
    pub role: Role,
    /// Stored bytes.
    pub size: u64,
    /// Those of its name and place. `about` is the other file involved, if there is one.
    pub problems: Vec<Problem>,
}

/// The files at or below some canonical paths, each once, in name order.
#[derive(Debug, Default)]
pub struct Survey {
    pub items: Vec<Item>,
    /// The paths that hold nothing to check.
    pub empty: Vec<PathBuf>,
}

struct Root {
    encoding: Option<Encoding>,
    /// Session folders, by their name.
    sessions: BTreeMap<OsString, Vec<PathBuf>>,
}

impl Root {
    fn read(path: &Path) -> Self {
        let mut sessions: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for session in layout::folders_in(path).flat_map(|project| layout::folders_in(&project)) {
            sessions.entry(session.file_name().unwrap_or_default().to_owned()).or_default().push(session);
        }
        Self { encoding: layout::root_encoding(path), sessions }
    }
}

impl Survey {
    pub fn of(paths: &[PathBuf], options: &Options) -> Result<Self> {
        let mut surveyor = Surveyor { options, roots: BTreeMap::new() };
        let (mut items, mut empty) = (BTreeMap::new(), Vec::new());
        for path in paths {
            let mut files = layout::find_logs_and_links(path).doing("list it", path)?;
            files.extend(flat_files(path, &files));
            if files.is_empty() {
                empty.push(path.clone());
            }
            let root = path.ancestors().take(3).find(|folder| folder.is_dir() && layout::is_root(folder));
            let root = root.filter(|root| root == path || path.is_dir() && is_in_project(path, root));
            for file in files {
                items.entry(file).or_insert_with_key(|file| surveyor.item(file, root));
            }
        }
        Ok(Self { items: items.into_values().collect(), empty })
    }
}

fn is_in_project(path: &Path, root: &Path) -> bool {
    path.strip_prefix(root).ok().and_then(|below| below.iter().next()).is_some_and(layout::is_project_name)
}

/// Those at or below `path`, which need not look like logs.
fn flat_files(path: &Path, logs: &[PathBuf]) -> Vec<PathBuf> {
    let mut roots: BTreeSet<&Path> = logs.iter().filter_map(|log| log.ancestors().nth(3)).collect();
    roots.retain(|root| root.starts_with(path));
    roots.insert(path);
    let projects = roots.into_iter().filter(|root| layout::is_root(root)).flat_map(layout::folders_in);
    let files = projects.chain([path.to_owned()]).flat_map(|project| layout::entries(&project));
    files.filter(|(file, kind)| kind.is_file() && layout::is_flat_file(file)).map(|(file, _)| file).collect()
}

struct Surveyor<'a> {
    options: &'a Options,
    roots: BTreeMap<PathBuf, Root>,
}

impl Surveyor<'_> {
    /// `within` is the root that the user named, or named a part of.
    fn item(&mut self, path: &Path, within: Option<&Path>) -> Item {
        let size = path.metadata().map_or(0, |metadata| metadata.len());
        let item = |role, problems| Item { path: path.to_owned(), role, size, problems };
        let own = DshName::of(path).zip(layout::store_root(path));
        match own.filter(|(_, root)| within.is_none_or(|within| within == *root)) {
            _ if path.is_symlink() => {
                let message =
                    "the harness follows this symbolic link and sessionfs does not, so its log is unchecked";
                let fix = format!("name it outright: sessionfs check {}", printable::path_word(path));
                let problem = Problem::new(Rule::Unreadable, 1, message).with_fix(fix);
                item(Role::Stray, vec![Problem { refused_by: Readers::NONE, ..problem }])
            }
            _ if self.options.json_only => item(Role::Read, Vec::new()),
            Some((name, root)) => {
                let (role, problems) = self.in_store(path, name, root);
                item(role, problems)
            }
            None if layout::is_flat_file(path) => {
                let message =
                    "a log directly in a project folder keeps every session of the root from opening";
                item(Role::Stray, vec![Problem::new(Rule::FlatFile, 1, message).with_fix(quarantine(path))])
            }
            None if within.is_some() => {
                let problem = Problem::new(
                    Rule::StrayLog,
                    1,
                    "the harness does not look for a log here or under this name",
                );
                item(Role::Stray, vec![Problem { refused_by: Readers::NONE, ..problem }])
            }
            None => item(Role::Read, Vec::new()),
        }
    }

    fn in_store(&mut self, path: &Path, name: DshName, root: &Path) -> (Role, Vec<Problem>) {
        let root = self.roots.entry(root.to_owned()).or_insert_with_key(|root| Root::read(root));
        let folder = path.parent().unwrap_or(path);
        // The format 0 reader knows no other generation's name.
        let is_seen = |name: &DshName| self.options.target.format() > 0 || name.generation == 0;
        let seen = |folder: &Path| {
            layout::generations(folder).into_iter().filter(|(name, _)| is_seen(name)).collect::<Vec<_>>()
        };
        let mut logs = seen(folder);
        let has_right_encoding =
            |name: &DshName| root.encoding.is_none_or(|encoding| encoding == name.encoding);

        let mut problems = Vec::new();
        if is_seen(&name) && !has_right_encoding(&name) {
            let twin = logs.iter().find(|(other, _)| other.generation == name.generation && *other != name);
            problems.push(wrong_compression(path, name, twin.map(|(_, twin)| twin.as_path())));
            if twin.is_some() {
                return (Role::Stray, problems);
            }
        }
        logs.sort_by_key(|(name, _)| (name.generation, has_right_encoding(name)));
        match logs.pop().or_else(|| layout::generations(folder).pop()) {
            Some((_, read)) if read != path => return (Role::Superseded(read), problems),
            _ => {}
        }
        let namesakes = folder.file_name().and_then(|name| root.sessions.get(name)).into_iter().flatten();
        if let Some(other) = namesakes.filter(|other| *other != folder).find(|other| !seen(other).is_empty())
        {
            let message =
                format!("{} has the same id; no session of the root is listed", printable::path(other));
            let about = Some(other.to_string_lossy().into_owned());
            problems.push(Problem { about, ..Problem::new(Rule::DuplicateId, 1, message) });
        }
        (Role::Read, problems)
    }
}

fn wrong_compression(path: &Path, name: DshName, twin: Option<&Path>) -> Problem {
    let what = match (name.encoding, twin) {
        (Encoding::Plain, Some(_)) => "a decoded copy beside a log",
        (Encoding::Plain, None) => "an uncompressed log among compressed ones",
        (Encoding::Zstd, _) => "a compressed log among uncompressed ones",
    };
    let problem =
        Problem::new(Rule::Compression, 1, format!("{what} keeps every session of the root from opening"));
    match twin {
        Some(twin) => {
            let fix =
                format!("run `sessionfs repair`, which keeps the fuller of the two, or {}", quarantine(path));
            Problem { about: Some(twin.to_string_lossy().into_owned()), ..problem.with_fix(fix) }
        }
        None => problem,
    }
}

fn quarantine(path: &Path) -> String {
    format!("move it out of the root: sessionfs quarantine {}", printable::path_word(path))
}
