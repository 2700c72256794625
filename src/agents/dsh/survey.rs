//! Works out which files of a root DSH reads, and which problems their names and places cause.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::agents::dsh::home::misplaced;
use crate::agents::dsh::layout;
use crate::agents::dsh::layout::DshName;
use crate::agents::survey::{Role, Surveyor};
use crate::agents::{Options, Problem, Readers, Rule};
use crate::command_line::CommandLine;
use crate::frames::Encoding;
use crate::printable;
use crate::sys;

struct Root {
    encoding: Option<Encoding>,
    /// This maps each name of a session folder to all the folders that have it.
    sessions: BTreeMap<OsString, Vec<PathBuf>>,
}

impl Root {
    fn read(path: &Path) -> Self {
        let mut sessions: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for session in layout::session_folders(path) {
            sessions.entry(session.file_name().unwrap_or_default().to_owned()).or_default().push(session);
        }
        Self { encoding: layout::root_encoding(path), sessions }
    }
}

fn is_in_project(path: &Path, root: &Path) -> bool {
    path.strip_prefix(root).ok().and_then(|below| below.iter().next()).is_some_and(layout::is_project_name)
}

/// Returns the files at or below `path` that lie directly in a project folder and stop DSH from listing the root.
fn flat_files(path: &Path, logs: &[PathBuf]) -> Vec<PathBuf> {
    let mut roots: BTreeSet<&Path> = logs.iter().filter_map(|log| log.ancestors().nth(3)).collect();
    roots.retain(|root| root.starts_with(path));
    roots.insert(path);
    let projects = roots.into_iter().filter(|root| layout::is_root(root)).flat_map(sys::folders_in);
    let files = projects.chain([path.to_owned()]).flat_map(|project| sys::entries(&project));
    files.filter(|(file, kind)| kind.is_file() && layout::is_flat_file(file)).map(|(file, _)| file).collect()
}

pub struct DshSurveyor<'a> {
    options: &'a Options,
    roots: BTreeMap<PathBuf, Root>,
    /// This is the root that the user named, or named a part of.
    within: Option<PathBuf>,
    named: PathBuf,
    /// These logs are the only ones in their folders, so those folders need not be listed again.
    alone: FxHashSet<OsString>,
    /// This maps each folder of projects to the root that they belong in, if that is a different folder.
    proper_roots: BTreeMap<PathBuf, Option<PathBuf>>,
}

impl Surveyor for DshSurveyor<'_> {
    fn enter(&mut self, path: &Path, logs: &[PathBuf]) -> Vec<PathBuf> {
        let root = path.ancestors().take(3).find(|folder| folder.is_dir() && layout::is_root(folder));
        self.within = root
            .filter(|root| *root == path || path.is_dir() && is_in_project(path, root))
            .map(Path::to_owned);
        path.clone_into(&mut self.named);
        self.proper_roots.clear();
        let mut by_folder = FxHashMap::<_, Vec<_>>::default();
        for log in logs.iter().filter(|log| *log != path) {
            by_folder.entry(log.parent().map(Path::as_os_str)).or_default().push(log);
        }
        self.alone =
            by_folder.into_values().filter(|logs| logs.len() == 1).map(|logs| logs[0].into()).collect();
        [flat_files(path, logs), misplaced::logs_beside(&self.options.homes.dsh, path)].concat()
    }

    fn judge(&mut self, path: &Path) -> Option<(Role, Vec<Problem>)> {
        let own = DshName::of(path).zip(layout::store_root(path));
        if let Some((name, root)) = own
            && let Some(proper) = self.proper_root(root)
        {
            return Some(self.misplaced(path, name, root, &proper));
        }
        let problem = match own.filter(|(_, root)| self.within.as_ref().is_none_or(|within| within == root)) {
            Some((name, root)) => return Some(self.in_store(path, name, root)),
            None if layout::is_flat_file(path) => {
                let message = "a log directly in a project folder keeps every session from opening";
                Problem::new(Rule::FlatFile, 1, message)
                    .with_fix_command(CommandLine::on("quarantine", path), move_out)
            }
            None => {
                self.within.as_ref()?;
                let message = "DSH does not look for a log here or under this name";
                Problem { refused_by: Readers::NONE, ..Problem::new(Rule::StrayLog, 1, message) }
            }
        };
        Some((Role::Stray, vec![problem]))
    }
}

impl<'a> DshSurveyor<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self {
            options,
            roots: BTreeMap::new(),
            within: None,
            named: PathBuf::new(),
            alone: FxHashSet::default(),
            proper_roots: BTreeMap::new(),
        }
    }

    fn proper_root(&mut self, root: &Path) -> Option<PathBuf> {
        let known = self.proper_roots.entry(root.to_owned());
        known.or_insert_with(|| misplaced::proper_root(&self.options.homes.dsh, root, &self.named)).clone()
    }

    /// Judges a log that lies outside its proper root. If that root has the same id too, the problem is only a
    /// warning, because this may be a copy that the user put aside.
    fn misplaced(&mut self, path: &Path, name: DshName, root: &Path, proper: &Path) -> (Role, Vec<Problem>) {
        let folder = path.parent().unwrap_or(path);
        let sessions = &self.roots.entry(proper.to_owned()).or_insert_with(|| Root::read(proper)).sessions;
        let mut namesakes = folder.file_name().and_then(|name| sessions.get(name)).into_iter().flatten();
        if let Some(used) = namesakes.find(|other| !layout::generations(other).is_empty()) {
            let message = format!("DSH does not look for a log here, and uses {}", printable::path(used));
            let problem = Problem::warning(Rule::StrayLog, 1, message)
                .with_fix_command(CommandLine::on("import", folder), |import| {
                    format!("to have this one as well, run `{import}`")
                });
            return (Role::Stray, vec![problem]);
        }
        let (role, mut problems) = self.in_store(path, name, root);
        if role == Role::Read {
            let place = if root.starts_with(proper) { "nested in" } else { "beside" };
            let message = format!(
                "DSH does not see this session, which is {place} its root {}",
                printable::path(proper)
            );
            let problem = Problem::new(Rule::Misplaced, 1, message)
                .with_fix_command(CommandLine::on("repair", &self.named), |repair| {
                    format!("run `{repair}`, which puts it in place")
                });
            let about = Some(proper.to_string_lossy().into_owned());
            problems.insert(0, Problem { about, ..problem });
        }
        (role, problems)
    }

    fn in_store(&mut self, path: &Path, name: DshName, root: &Path) -> (Role, Vec<Problem>) {
        let root = self.roots.entry(root.to_owned()).or_insert_with_key(|root| Root::read(root));
        let folder = path.parent().unwrap_or(path);
        // The format 0 reader knows no other generation's name.
        let is_seen = |name: &DshName| self.options.target.format() > 0 || name.generation == 0;
        let seen = |folder: &Path| {
            layout::generations(folder).into_iter().filter(|(name, _)| is_seen(name)).collect::<Vec<_>>()
        };
        let is_alone = is_seen(&name) && self.alone.contains(path.as_os_str());
        let mut logs = if is_alone { vec![(name, path.to_owned())] } else { seen(folder) };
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
            let message = format!(
                "{} has the same id; because of this, DSH lists no session at all",
                printable::path(other)
            );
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
    let problem = Problem::new(Rule::Compression, 1, format!("{what} keeps every session from opening"));
    match twin {
        Some(twin) => {
            let fix = format!(
                "run `sessionfs repair`, which keeps the fuller of the two, or {}",
                move_out(&CommandLine::on("quarantine", path))
            );
            Problem { about: Some(twin.to_string_lossy().into_owned()), ..problem.with_fix(fix) }
        }
        None => problem,
    }
}

fn move_out(quarantine: &CommandLine) -> String {
    format!("move it out of the root: {quarantine}")
}
