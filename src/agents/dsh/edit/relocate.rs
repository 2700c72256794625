//! Gives sessions another working directory, which decides their place in the root.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use super::header::{Header, Subagents, session_place, sessions_of};
use super::rows::{each_line, needs_repair, refusal, refuse_unterminated_row, spool};
use crate::agents::dsh::layout;
use crate::agents::dsh::model::Event;
use crate::agents::dsh::model::EventKind;
use crate::agents::edit::{Destination, Move};
use crate::agents::{Host, Version};
use crate::command_line::CommandLine;
use crate::error::{Hint, Result};
use crate::error_code::ErrorCode;
use crate::rows::json::Value;
use crate::rows::splice::{Splice, quoted};
use crate::sys::fs::File;

pub fn sessions_in(root: &Path, cwd: &str) -> Vec<PathBuf> {
    let is_there = |header: &Header| header.cwd.as_deref().and_then(|own| below(own, cwd)) == Some("");
    sessions_of(root).into_iter().filter(|(_, header)| is_there(header)).map(|(log, _)| log).collect()
}

pub fn sessions_below(root: &Path, folder: &str) -> Vec<(PathBuf, String)> {
    let with_cwd = sessions_of(root).into_iter().filter_map(|(log, header)| Some((log, header.cwd?)));
    with_cwd.filter(|(_, cwd)| folder.is_empty() || below(cwd, folder).is_some()).collect()
}

/// A backslash is an ordinary character of a name, except in a path of Windows.
fn separators_of(path: &str) -> &'static [char] {
    if is_of_windows(path) { &['/', '\\'] } else { &['/'] }
}

fn is_of_windows(path: &str) -> bool {
    !path.starts_with('/')
}

/// Returns the rest of `path` after `folder`, which is empty or starts with a separator. Windows takes a directory
/// in either case and with either separator, so one directory may have several spellings among the sessions.
fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let separators = separators_of(path);
    let folder = folder.trim_end_matches(separators);
    let (start, rest) = path.trim_end_matches(separators).split_at_checked(folder.len())?;
    let folded = |text: &str| text.replace('/', "\\").to_lowercase();
    let is_folder = start == folder || is_of_windows(path) && folded(start) == folded(folder);
    (is_folder && (rest.is_empty() || rest.starts_with(separators))).then_some(rest)
}

pub fn plan(host: &dyn Host, logs: &[PathBuf], destination: &Destination) -> Result<Vec<Move>> {
    let cwd = destination.directory.as_str();
    let mut given: BTreeMap<&Path, Vec<(PathBuf, Header)>> = BTreeMap::new();
    for log in logs {
        let root = layout::store_root(log).ok_or_else(|| {
            let import = Hint::command(
                "to add it to DSH's sessions",
                CommandLine::on("import", log).args(["--cwd", cwd]),
            );
            refusal(log, ErrorCode::NoRoot, "this log lies in no root, so it has no place to move to")
                .with_hint(import)
        })?;
        given.entry(root).or_default().push((log.clone(), Header::of(&host.open(log)?)?));
    }
    let mut moves = Vec::new();
    for (root, sessions) in given {
        let (subagents, mut seen) = (Subagents::of(root), BTreeSet::new());
        // Subagents come after all that were given, so one that was given too gets `cwd` itself.
        let with_new_cwd = |(log, header): (PathBuf, Header)| {
            let new = match &destination.replaces {
                Some(old) => rebased(header.cwd.as_deref()?, old, cwd)?,
                None => cwd.to_owned(),
            };
            Some((log, header, new))
        };
        let mut sessions: VecDeque<_> = sessions.into_iter().filter_map(with_new_cwd).collect();
        while let Some((log, header, cwd)) = sessions.pop_front() {
            let Some(from) = log.parent().filter(|&folder| seen.insert(folder.to_owned())) else { continue };
            sessions.extend(subagents.started_by(&header.id).iter().filter_map(|(log, child)| {
                // One that worked outside its parent's directory has not moved.
                let own = if child.cwd == header.cwd {
                    cwd.clone()
                } else {
                    rebased(child.cwd.as_deref()?, header.cwd.as_deref()?, &cwd)?
                };
                Some((log.clone(), child.clone(), own))
            }));
            let logs = layout::generations(from).into_iter().map(|(_, log)| log).collect();
            let to = session_place(root, Some(&cwd), &header.id);
            moves.push(Move { id: header.id, cwd, from: from.to_owned(), to, logs });
        }
    }
    Ok(moves)
}

pub fn with_cwd(
    host: &dyn Host,
    log: &Version,
    cwd: &str,
    destination: &Destination,
) -> Result<Option<File>> {
    let header = Header::of(log)?;
    if header.cwd.as_deref() == Some(cwd) {
        return Ok(None);
    }
    // An older generation is not mended, and must still get its header.
    if layout::later_generation(&log.path).is_none() {
        refuse_unterminated_row(log)?;
    }
    // When a whole tree moves, so does each directory in it that the session has changed to.
    let tree = destination.replaces.clone().map(|old| Header { cwd: Some(old), ..header.clone() });
    let text = spool(host, |out| {
        each_line(log, |line, text, row| {
            match row {
                Some(row) => {
                    let mut splice = Splice::new(row);
                    match tree.as_ref().filter(|_| line > 1) {
                        Some(tree) => set_cwd(&mut splice, row, line, tree, &destination.directory),
                        None => set_cwd(&mut splice, row, line, &header, cwd),
                    }
                    out.push(&splice.finish());
                }
                None if line == 1 => return Err(needs_repair(log, line, "the header is not JSON")),
                None => out.push(text),
            }
            Ok(())
        })
    });
    text.map(Some)
}

/// Changes the header, and each later change of directory that stayed within the old one.
pub fn set_cwd<'a>(splice: &mut Splice<'a>, row: Value<'a>, line: u64, old: &Header, cwd: &str) {
    if line == 1 {
        splice.set(row, "cwd", quoted(cwd.as_bytes()));
    } else if Event::read(row, old.format).kind == EventKind::WorkingDirectory
        && let Some(changed) = row.get("data").get("cwd").string()
        && let Some(new) = old.cwd.as_deref().and_then(|old| rebased(&changed, old, cwd))
    {
        splice.set(row.get("data"), "cwd", quoted(new.as_bytes()));
    }
}

/// Returns what `path` becomes when the directory `old` becomes `cwd`, or `None` if it lies outside that directory.
pub fn rebased(path: &str, old: &str, cwd: &str) -> Option<String> {
    let rest = below(path, old)?;
    let start = if rest.is_empty() { cwd } else { cwd.trim_end_matches(separators_of(cwd)) };
    Some(start.to_owned() + &rest.replace(separators_of(path), if is_of_windows(cwd) { "\\" } else { "/" }))
}
