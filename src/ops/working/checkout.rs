//! Writes logs into a working folder, and refreshes the files that have no unsaved changes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::agents::layout;
use crate::error::{Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::ops::catalog::{Catalog, Detail, Session};
use crate::ops::parallel;
use crate::store::Store;
use crate::store::history::ExactPath;
use crate::store::save::{RecordedVersion, TextDigest};
use crate::store::working::{CheckoutSource, NewText, WorkingFile, WorkingFolder};
use crate::{printable, sys};

/// What a checkout did with one file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileState {
    Written,
    /// The file already had the text of its log.
    Current,
    /// The file has unsaved changes, so it was left alone.
    Edited,
    /// The file has unsaved changes too, but its log has changed, so they cannot be saved.
    Stale,
    /// The file was left alone because its log is gone. It may be the only copy.
    Orphaned,
    /// The file had no changes, and was removed because the agent has upgraded its log.
    Removed,
}

pub struct CheckedOut {
    pub path: PathBuf,
    /// This is `None` for a file whose log the agent does not read any more.
    pub session: Option<Session>,
    pub state: Result<FileState>,
    /// Where the log is damaged.
    pub damage: Vec<Error>,
}

/// The logs to check out, listed before the folder is made, so that a checkout of nothing leaves nothing behind.
pub struct Selection {
    sources: Vec<CheckoutSource>,
    /// Each session comes with the path that a mount would give it.
    sessions: Vec<(PathBuf, Session)>,
    /// The folders in which there may be more logs.
    pub unlisted: Vec<Error>,
}

/// A log, and the name of its file in the folder.
struct Task {
    name: PathBuf,
    log: PathBuf,
    session: Option<Session>,
}

/// What is to be done for one task.
enum Plan {
    Write(Box<NewText>),
    Record(WorkingFile),
    /// This holds the text that the file has.
    Remove(Option<TextDigest>),
    Leave(FileState),
}

impl Selection {
    /// Lists the sessions at or below `sources`. A source that is gone has none.
    pub fn of(store: &Store, sources: Vec<CheckoutSource>) -> Result<Self> {
        let (mut catalog, mut sessions, mut unlisted) = (Catalog::default(), Vec::new(), Vec::new());
        for source in sources.iter().map(|source| &source.path.0).filter(|source| source.exists()) {
            let mut listing = catalog.list(store, std::slice::from_ref(source), Detail::Names)?;
            // A log that cannot be read is reported when its file is written.
            listing.failures.retain(|error| error.path.is_dir());
            unlisted.extend(listing.failures);
            sessions
                .extend(listing.sessions.into_iter().map(|each| (name_in_mount(source, &each.path), each)));
        }
        Ok(Self { sources, sessions, unlisted })
    }

    pub fn is_empty(&self) -> bool {
        self.sessions.is_empty()
    }

    /// Returns the roots of the logs.
    pub fn roots(&self) -> Vec<PathBuf> {
        let roots = self.sessions.iter().filter_map(|(_, session)| layout::store_root(&session.path));
        let mut roots: Vec<_> = roots.map(Path::to_owned).collect();
        roots.dedup();
        roots
    }
}

/// Returns the path below `sessions/` at which a mount of `source` shows `log`. A part of a root counts as that root,
/// so that a session has the same path however it is named.
fn name_in_mount(source: &Path, log: &Path) -> PathBuf {
    let root = layout::store_root(log).filter(|root| sys::is_within(source, root));
    let top = root.or(log.parent().filter(|_| source == log)).unwrap_or(source);
    layout::shown_path(&log.iter().skip(top.iter().count()).collect::<PathBuf>())
}

/// Returns what became of each file, in the order of their names.
pub fn checkout(store: &Store, folder: &mut WorkingFolder, selection: Selection) -> Result<Vec<CheckedOut>> {
    let Selection { mut sources, mut sessions, .. } = selection;
    let moved = Selection::of(store, new_places(store, folder, &sources))?;
    sources.extend(moved.sources);
    sessions.extend(moved.sessions);
    let (tasks, mut outcomes) = tasks_for(folder, &sources, sessions);
    let new_sources: Vec<_> = sources.into_iter().filter(|source| !folder.sources.contains(source)).collect();
    folder.sources.extend(new_sources);

    let plans = parallel::map(store, &tasks, |task| plan(store, folder, task));
    let mut texts = Vec::new();
    for (Task { name, session, .. }, planned) in tasks.into_iter().zip(plans) {
        let (plan, damage) =
            planned.map_or_else(|error| (Err(error), Vec::new()), |(plan, damage)| (Ok(plan), damage));
        let state = plan.and_then(|plan| match plan {
            Plan::Write(text) => {
                texts.push(*text);
                Ok(FileState::Written)
            }
            Plan::Record(file) => {
                folder.set(file);
                Ok(FileState::Current)
            }
            Plan::Remove(seen) => folder.remove(&name, seen.as_ref()).map(|()| FileState::Removed),
            Plan::Leave(state) => Ok(state),
        });
        outcomes.push((name.clone(), CheckedOut { path: folder.path_of(&name), session, state, damage }));
    }
    let mut failures = folder.put_in_place(texts)?;
    outcomes.sort_by(|(one, _), (other, _)| one.cmp(other));
    let with_failure = |(name, outcome): (PathBuf, CheckedOut)| {
        let failure = outcome.state.is_ok().then(|| failures.remove(&name)).flatten();
        CheckedOut { state: failure.map_or(outcome.state, Err), ..outcome }
    };
    Ok(outcomes.into_iter().map(with_failure).collect())
}

/// Returns the present places of the sessions that were checked out from `sources`, and have moved out of them.
fn new_places(store: &Store, folder: &WorkingFolder, sources: &[CheckoutSource]) -> Vec<CheckoutSource> {
    let source_of = |path: &Path| sources.iter().find(|source| sys::is_within(path, &source.path.0));
    let new_place = |file: &WorkingFile| {
        let source = source_of(&file.log.0).filter(|_| !file.stored_log().exists())?;
        let place = layout::duplicate_of(&store.config.rules.homes, &file.log.0)?;
        source_of(&place)
            .is_none()
            .then(|| CheckoutSource { path: ExactPath(place), given: source.given.clone() })
    };
    folder.files().filter_map(new_place).collect()
}

/// Gives each log one file, which is the one that it already has, if any. The files of other logs below `sources` get
/// a task too. The second result has the logs whose name another log has taken.
fn tasks_for(
    folder: &WorkingFolder,
    sources: &[CheckoutSource],
    sessions: Vec<(PathBuf, Session)>,
) -> (Vec<Task>, Vec<(PathBuf, CheckedOut)>) {
    let mut names: BTreeMap<_, _> =
        folder.files().map(|file| (layout::shown_path(&file.log.0), file.name.0.clone())).collect();
    let (mut tasks, mut refused) = (BTreeMap::<PathBuf, Task>::new(), Vec::new());
    for (name, session) in sessions {
        let shown = layout::shown_path(&session.path);
        let name = names.get(&shown).cloned().unwrap_or(name);
        let recorded =
            folder.file(&name).map(|file| &file.log.0).filter(|log| layout::shown_path(log) != shown);
        match tasks.get(&name).map(|task| &task.log).or(recorded) {
            Some(other) if *other == session.path => {}
            Some(other) => {
                let message = format!("its file would be that of {}", printable::path(other));
                let error = Error::new(ErrorKind::Invalid, &session.path, ErrorCode::InTheWay, message)
                    .with_hint("check it out into another folder");
                let (path, session) = (folder.path_of(&name), Some(session));
                refused.push((name, CheckedOut { path, session, state: Err(error), damage: Vec::new() }));
            }
            None => {
                names.insert(shown, name.clone());
                tasks.insert(name.clone(), Task { name, log: session.path.clone(), session: Some(session) });
            }
        }
    }
    for file in
        folder.files().filter(|file| sources.iter().any(|source| sys::is_within(&file.log.0, &source.path.0)))
    {
        let name = file.name.0.clone();
        tasks.entry(name.clone()).or_insert_with(|| Task { name, log: file.stored_log(), session: None });
    }
    (tasks.into_values().collect(), refused)
}

fn plan(store: &Store, folder: &WorkingFolder, task: &Task) -> Result<(Plan, Vec<Error>)> {
    let (recorded, seen) = (folder.file(&task.name), folder.digest(&task.name)?);
    let is_edited = seen.is_some() && seen.as_ref() != recorded.map(|file| &file.unedited);
    let was_upgraded =
        || recorded.is_some_and(|file| file.base.was_newest) && layout::read_instead(&task.log).is_some();
    if task.session.is_none() {
        let plan = match task.log.exists() {
            false if seen.is_some() => Some(Plan::Leave(FileState::Orphaned)),
            false => Some(Plan::Remove(None)),
            true if !was_upgraded() => None,
            true if is_edited => Some(Plan::Leave(FileState::Stale)),
            true => Some(Plan::Remove(seen.clone())),
        };
        if let Some(plan) = plan {
            return Ok((plan, Vec::new()));
        }
    }

    let log = store.open(&task.log)?;
    let has_same_length = seen.as_ref().is_some_and(|seen| seen.bytes == log.text.len());
    let now = has_same_length.then(|| RecordedVersion::of(&log)).transpose()?;
    let plan = match (now.filter(|now| Some(&now.text) == seen.as_ref()), recorded) {
        (Some(now), _) => Plan::Record(WorkingFile::new(&task.name, &log.path, now)),
        _ if !is_edited => Plan::Write(Box::new(folder.stage(&task.name, &log, seen)?)),
        (None, Some(file)) => match file.base.added_since(&log) {
            Ok(_) => Plan::Leave(FileState::Edited),
            Err(error) if error.kind == ErrorKind::Stale => Plan::Leave(FileState::Stale),
            Err(error) => return Err(error),
        },
        (None, None) => {
            let message = "a file that was not checked out is in the place of this log";
            return Err(Error::new(
                ErrorKind::Invalid,
                &folder.path_of(&task.name),
                ErrorCode::InTheWay,
                message,
            )
            .with_hint("move it away, and check out again"));
        }
    };
    let damage = log.damage()?;
    log.text.evict();
    Ok((plan, damage))
}
