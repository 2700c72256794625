//! Suggests one `move --recursive` where the directories of several sessions are missing and share a start.
//!
//! That is what a restore under another user name leaves behind. The rules see one log at a time, so they can only
//! suggest a `move` for each session.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::CheckReport;
use crate::agents::{self, Choice, Options, Remedy, Rule, layout};
use crate::command_line::{CHOSEN_FOLDER, CommandLine};
use crate::printable::count;
use crate::sys;

/// A guess of the new place tries so many of the missing directories, below so many folders.
const DIRECTORIES_TRIED: usize = 20;
const FOLDERS_TRIED: usize = 200;

/// For each root that was asked about, the choice for each of its missing directories.
pub struct MovedTrees<'a> {
    options: &'a Options,
    by_root: BTreeMap<PathBuf, BTreeMap<PathBuf, Choice>>,
}

impl<'a> MovedTrees<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, by_root: BTreeMap::new() }
    }

    /// Puts the suggestion first among the ways out of a missing directory. The root is read only if there is one.
    pub fn add_to(&mut self, report: &mut CheckReport) {
        for finding in report.findings.iter_mut().filter(|finding| finding.problem.rule == Rule::Cwd) {
            let choices = &mut finding.problem.choices;
            let missing = choices.iter().find_map(|choice| match &choice.remedy {
                Remedy::MakeFolder(folder) => Some(PathBuf::from(folder)),
                _ => None,
            });
            let Some((missing, root)) = missing.zip(layout::store_root(&report.path)) else { continue };
            let of_root =
                self.by_root.entry(root.to_owned()).or_insert_with(|| choices_in(root, self.options));
            choices.splice(..0, of_root.get(&missing).cloned());
        }
    }
}

fn choices_in(root: &Path, options: &Options) -> BTreeMap<PathBuf, Choice> {
    let editors = agents::ALL.iter().filter_map(|agent| agent.editor());
    let all: BTreeSet<PathBuf> =
        editors.flat_map(|editor| editor.sessions_below(root, "")).map(|(_, cwd)| cwd.into()).collect();
    let (present, missing): (Vec<&Path>, Vec<_>) =
        all.iter().map(PathBuf::as_path).filter(|cwd| cwd.is_absolute()).partition(|cwd| cwd.is_dir());
    // A tree must hold no directory that is there, since its sessions would be moved too.
    let in_use: BTreeSet<_> = present.iter().flat_map(|cwd| cwd.ancestors()).collect();
    let may_move = |folder: &Path| !in_use.contains(folder) && folder.parent().is_some();

    // The old home may exist and be empty. But a folder as near to the top as `/home` is nobody's own.
    let (mut groups, alone) = group_by_start(missing, |folder| !folder.exists());
    groups.extend(group_by_start(alone, |folder| may_move(folder) && folder.iter().count() > 2).0);

    let is_default =
        layout::default_root(&options.homes).ok().flatten().is_some_and(|it| sys::is_same_file(&it, root));
    let start = CommandLine::sessionfs("move").arg("--recursive");
    let start = if is_default { start } else { start.arg("--root").path(root) };
    let mut choices = BTreeMap::new();
    for group in groups {
        let Some(shared) = group[0].ancestors().find(|above| group.iter().all(|cwd| cwd.starts_with(above)))
        else {
            continue;
        };
        let all = format!("to move the sessions of all {}", count(group.len() as u64, "missing folder"));
        let (purpose, command) = match guess_new_place(shared, &group, may_move) {
            Some((old, new)) => (format!("{all} to where those are now"), start.clone().path(old).path(&new)),
            None => (
                format!("{all} to the same places below DIR"),
                start.clone().path(shared).placeholder(CHOSEN_FOLDER),
            ),
        };
        let choice = Choice { purpose, remedy: Remedy::Line(command) };
        choices.extend(group.into_iter().map(|cwd| (cwd.to_owned(), choice.clone())));
    }
    choices
}

/// Groups directories by their outermost ancestor that passes `test`. Returns the groups of several, and the rest.
fn group_by_start(directories: Vec<&Path>, test: impl Fn(&Path) -> bool) -> (Vec<Vec<&Path>>, Vec<&Path>) {
    let mut by_start = BTreeMap::<_, Vec<_>>::new();
    for directory in directories {
        let start = directory.ancestors().take_while(|folder| test(folder)).last();
        by_start.entry(start.unwrap_or(directory)).or_default().push(directory);
    }
    let (groups, alone): (Vec<_>, Vec<_>) = by_start.into_values().partition(|group| group.len() > 1);
    (groups, alone.concat())
}

/// Looks for the missing directories in the user's home, and in the folders beside the one that is gone. Returns the
/// old and the new start, if one place has more of them than any other.
fn guess_new_place<'a>(
    shared: &'a Path,
    missing: &[&Path],
    may_move: impl Fn(&Path) -> bool,
) -> Option<(&'a Path, PathBuf)> {
    let starts = shared.ancestors().take_while(|folder| may_move(folder));
    let mut guesses: BTreeSet<_> = starts.filter_map(|old| Some((old, std::env::home_dir()?))).collect();
    if let Some(gone) = shared.ancestors().take_while(|folder| !folder.exists()).last() {
        guesses.extend(sys::folders_in(gone.parent()?).take(FOLDERS_TRIED).map(|beside| (gone, beside)));
    }
    let found_by = |(old, new): &(&Path, PathBuf)| {
        let rests = missing.iter().take(DIRECTORIES_TRIED).flat_map(|cwd| cwd.strip_prefix(old));
        rests.filter(|rest| rest.iter().next().is_some() && new.join(rest).is_dir()).count()
    };
    let mut ranked: Vec<_> = guesses.into_iter().map(|guess| (found_by(&guess), guess)).collect();
    ranked.sort();
    let (found, best) = ranked.pop()?;
    (found > ranked.last().map_or(0, |(second, _)| *second)).then_some(best)
}
