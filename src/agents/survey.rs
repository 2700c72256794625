//! Finds the files to check, works out which of them their agent reads, and reports problems with their names and
//! places.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{ALL, Options, Problem, Rule, layout};
use crate::command_line::CommandLine;
use crate::error::{Context, Result};
use crate::sys::{Stamp, fs};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// The file is the log that its agent reads, or a log outside any root.
    Read,
    /// The agent reads this other generation instead.
    Superseded(PathBuf),
    /// The file is not one of its root's logs. Only its name and place are checked.
    Stray,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub path: PathBuf,
    pub role: Role,
    /// This is the size of the stored file.
    pub size: u64,
    pub stamp: Option<Stamp>,
    /// These are the problems with the file's name and place. Their `about` is the other file involved, if there is
    /// one.
    pub problems: Vec<Problem>,
}

/// The files at or below some canonical paths, each once, in name order.
#[derive(Debug, Default)]
pub struct Survey {
    pub items: Vec<Item>,
    /// These paths hold nothing to check.
    pub empty: Vec<PathBuf>,
    /// This counts the plain `.jsonl` files that no agent knows.
    pub skipped: u64,
}

/// One agent's view of the names and places in a survey.
pub trait Surveyor {
    /// Says that the next files are from `path`, which holds these logs. Returns any other files there that need
    /// judging.
    fn enter(&mut self, path: &Path, logs: &[PathBuf]) -> Vec<PathBuf>;
    /// Returns the file's role and problems, or `None` if the file does not concern this agent.
    fn judge(&mut self, file: &Path) -> Option<(Role, Vec<Problem>)>;
}

impl Survey {
    pub fn of(paths: &[PathBuf], options: &Options) -> Result<Self> {
        let mut surveyors: Vec<_> = ALL.iter().map(|agent| agent.surveyor(options)).collect();
        let (mut items, mut empty, mut skipped) = (BTreeMap::new(), Vec::new(), BTreeSet::new());
        for path in paths {
            let found = layout::find(path).doing("list it", path)?;
            skipped.extend(found.skipped);
            let mut files = [found.logs, found.links].concat();
            for surveyor in &mut surveyors {
                files.extend(surveyor.enter(path, &files));
            }
            if files.is_empty() {
                empty.push(path.clone());
            }
            for (folder, error) in found.unlisted {
                let problems = vec![unlisted_folder(&folder, &error)];
                items.insert(
                    folder.clone(),
                    Item { path: folder, role: Role::Stray, size: 0, stamp: None, problems },
                );
            }
            for file in files {
                items.entry(file).or_insert_with_key(|file| {
                    let found = fs::symlink_metadata(file).ok();
                    let judged = match () {
                        _ if found.as_ref().is_some_and(|found| found.is_symlink()) => {
                            Some((Role::Stray, vec![unfollowed_link(file)]))
                        }
                        _ if options.json_only => None,
                        _ => surveyors.iter_mut().find_map(|surveyor| surveyor.judge(file)),
                    };
                    let (role, problems) = judged.unwrap_or((Role::Read, Vec::new()));
                    let stamp = found.as_ref().map(Stamp::of);
                    Item {
                        path: file.clone(),
                        role,
                        size: stamp.map_or(0, |stamp| stamp.len),
                        stamp,
                        problems,
                    }
                });
            }
        }
        let skipped = skipped.iter().filter(|file| !items.contains_key(*file)).count() as u64;
        Ok(Self { items: items.into_values().collect(), empty, skipped })
    }
}

fn unfollowed_link(path: &Path) -> Problem {
    let message = "DSH follows this symbolic link and sessionfs does not, so its log is unchecked";
    Problem::warning(Rule::Unreadable, 1, message)
        .with_fix_command(CommandLine::on("check", path), |check| format!("give its own path: {check}"))
}

/// Reports a folder that cannot be listed. That is an error only where an agent keeps logs, because `lost+found` is
/// no reason to doubt a root.
fn unlisted_folder(folder: &Path, error: &std::io::Error) -> Problem {
    let message = format!("this folder cannot be listed, so any log in it is unchecked: {error}");
    let problem = match ALL.iter().any(|agent| agent.is_inside_root(&folder.join("log"))) {
        true => Problem::new(Rule::Unreadable, 1, message),
        false => Problem::warning(Rule::Unreadable, 1, message),
    };
    problem.with_fix("if it holds logs, make it readable, or run this as its owner")
}
