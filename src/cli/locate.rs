//! Turns the paths and the names of sessions that users give into canonical paths in a store.

mod pasted;
mod short_names;
mod titles;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

#[cfg(any(test, fuzzing))]
pub use self::pasted::ids as pasted_ids;
pub use self::short_names::ShortNames;
use super::Global;
use super::columns::{clip, session_name};
use super::output::{Failure, print_stderr};
pub use crate::agents::layout::canonical_so_far as canonical;
use crate::agents::{self, layout};
use crate::command_line::CommandLine;
use crate::ops::catalog::{self, Catalog, Detail, Session, SessionLogs};
use crate::store::Store;
use crate::store::working::{CheckoutSource, WorkingFolder};
use crate::sys::fs;
use crate::{own_folders, printable};

/// Many ids start with this prefix, which the user may leave out.
const ID_PREFIX: &str = "session-";
/// An id of up to `SHORT_ID` bytes is shown whole. Of a longer one, between `LEAST_OF_ID` and `MOST_OF_ID`
/// characters are shown.
const SHORT_ID: usize = 20;
const LEAST_OF_ID: usize = 8;
const MOST_OF_ID: usize = 100;
/// When a name is ambiguous, at most this many of the matching sessions are listed.
const MOST_LISTED: usize = 50;
/// When a name matches nothing, this many titles are offered, and the name is shown in this many columns.
const MOST_OFFERED: usize = 3;
const SHOWN_NAME: usize = 60;

/// How much of a session's id or title names it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Naming {
    Any,
    WholeId,
    /// This takes a whole id too, and does not print the session's title, which may hold a secret.
    WholeIdQuietly,
}

#[derive(Clone)]
pub struct Located {
    /// This path is canonical, and need not exist.
    pub path: PathBuf,
    /// If the path was named through a mount, this is that mount's state folder.
    pub state_dir: Option<PathBuf>,
    /// This is the path as the user gave it. It may name a home, or lead out of one through a link.
    pub given: PathBuf,
}

/// Locates each path or session, or the default root if none is given. All of them must exist.
pub fn existing(global: &Global, paths: &[PathBuf]) -> Result<Vec<Located>, Failure> {
    each_existing(global, paths, Naming::Any)
}

/// Works like [`existing`], but accepts only a session's whole id. It is for a command that must not guess.
pub fn existing_exactly(global: &Global, paths: &[PathBuf]) -> Result<Vec<Located>, Failure> {
    each_existing(global, paths, Naming::WholeId)
}

/// Works like [`existing_exactly`], but prints no title. If no path is given it returns the root of every agent that
/// has a home. That root may have been deleted, while the rest of the home still quotes its sessions.
pub fn to_redact(global: &Global, paths: &[PathBuf]) -> Result<Vec<Located>, Failure> {
    let mut all = Vec::new();
    if paths.is_empty() && global.default_root.is_none() {
        known_default_root(global)?;
        all.extend(roots_of_agents(global).iter().filter_map(|root| resolve(global, root).ok()));
        all.retain(|root| root.path.parent().is_some_and(Path::exists));
    }
    if all.is_empty() { each_existing(global, paths, Naming::WholeIdQuietly) } else { Ok(all) }
}

/// Works like [`existing`], but if no path is given it returns the first root of any agent that exists.
pub fn to_read(global: &Global, paths: &[PathBuf]) -> Result<Vec<Located>, Failure> {
    paths.is_empty().then(|| known_default_root(global)).transpose()?;
    match paths.is_empty().then(|| roots(global).into_iter().next()).flatten() {
        Some(root) => Ok(vec![root]),
        None => existing(global, paths),
    }
}

fn each_existing(global: &Global, paths: &[PathBuf], naming: Naming) -> Result<Vec<Located>, Failure> {
    if paths.is_empty() {
        let root = one(global, None)?;
        if global.default_root.is_none() && !root.path.exists() {
            let message = "DSH has no sessions here; if they are elsewhere, name that folder with --root, or set DSH_HOME";
            return Err(Failure::about(&root.path, message));
        }
        return Ok(vec![must_exist(root, String::new)?]);
    }
    let each = |given: &PathBuf| {
        let located = resolve(global, given)?;
        Ok(match name_in(given, &located) {
            Some(name) => {
                session(global, name, naming)?.ok_or_else(|| no_session(global, name, naming))?.places()
            }
            None if naming == Naming::Any => vec![must_exist(located, || titles_like(global, given))?],
            None => vec![must_exist(located, String::new)?],
        })
    };
    Ok(paths.iter().map(each).collect::<Result<Vec<_>, Failure>>()?.concat())
}

/// Locates one path or session, or the default root. The path may be gone, as that of a quarantined log is.
pub fn one(global: &Global, path: Option<&Path>) -> Result<Located, Failure> {
    let Some(given) = path else { return resolve(global, &default_root(global)?) };
    let located = resolve(global, given)?;
    let Some(name) = name_in(given, &located) else { return Ok(located) };
    let history = |located: &Located| {
        Store::new(global.config(std::slice::from_ref(located)))
            .history
            .entries(&located.path)
            .unwrap_or_default()
    };
    if !history(&located).is_empty() {
        return Ok(located);
    }
    // The whole id of a session that is gone wins over a title that happens to hold it.
    let gone = |root: Located| {
        let is_named =
            |folder: &&Path| folder.file_name().is_some_and(|id| is_id(name, &id.to_string_lossy()));
        let entries = history(&root);
        let mut paths = entries.iter().rev().flat_map(|entry| entry.receipt.path.0.ancestors().take(2));
        Some(Located { path: paths.find(is_named).filter(|path| !path.exists())?.to_owned(), ..root })
    };
    let named =
        |naming| Ok::<_, Failure>(session(global, name, naming)?.and_then(|session| session.places().pop()));
    match named(Naming::WholeId)?.or_else(|| roots(global).into_iter().find_map(gone)) {
        Some(located) => Ok(located),
        None => named(Naming::Any)?.ok_or_else(|| no_session(global, name, Naming::Any)),
    }
}

fn resolve(global: &Global, path: &Path) -> Result<Located, Failure> {
    if path.as_os_str().is_empty() {
        return Err(Failure::Usage("an empty argument names nothing; give a path, an id or a title".into()));
    }
    let mentioned = path.to_str().and_then(pasted::existing_log).filter(|_| !path.exists());
    mentioned.iter().for_each(|log| print_stderr(format_args!("Using {}", printable::path(log))));
    let path = mentioned.as_deref().unwrap_or(path);
    let (given, path) = (path.to_owned(), canonical(path));
    // A name that no file has may be a session's, even if the command runs in a working folder.
    if path.exists() {
        refuse_working_folder(&path)?;
    }
    let (path, state_dir) = through_mount(path);
    // A log may be named as it shows in a mount, without its suffix.
    let stored = || layout::stored_paths(&path).find(|stored| stored.is_file());
    let path = if path.exists() { path } else { stored().unwrap_or(path) };
    Ok(Located { path: layout::enter_home(global.homes(), path), state_dir, given })
}

/// Returns the working folder that `given` names or lies in, and then `given` itself. Both are canonical.
pub fn working_folder(given: &Path) -> Result<(PathBuf, PathBuf), Failure> {
    let path = canonical(given);
    fs::symlink_metadata(&path).map_err(|error| Failure::about(&path, error))?;
    let folder = own_folders::working_folder_around(&path).ok_or_else(|| {
        Failure::about(&path, "this is not a working folder; `sessionfs checkout DIR` makes one")
    })?;
    Ok((folder.to_owned(), path))
}

pub fn refuse_working_folder(path: &Path) -> Result<(), Failure> {
    let Some(folder) = own_folders::working_folder_around(path) else { return Ok(()) };
    let (diff, save) = (CommandLine::on("diff", folder), CommandLine::on("save", folder));
    let message = format!(
        "a working folder holds only copies of logs; name the session or its root instead. `{diff}` shows your edits, \
         and `{save}` stores them"
    );
    Err(Failure::about(path, message))
}

/// Returns the paths that were checked out into a working folder. They need not exist any more.
pub fn sources_of(working_folder: &Path) -> Result<Vec<Located>, Failure> {
    let located =
        |source: CheckoutSource| Located { path: source.path.0, given: source.given.0, state_dir: None };
    Ok(WorkingFolder::sources_of(working_folder)?.into_iter().map(located).collect())
}

/// Locates the one log that `path` means: the file itself, or the log that the agent reads in a session folder.
pub fn log(global: &Global, path: &Path) -> Result<Located, Failure> {
    let located = resolve(global, path)?;
    if let Some(name) = name_in(path, &located) {
        return Ok(session(global, name, Naming::Any)?
            .ok_or_else(|| no_session(global, name, Naming::Any))?
            .newest_log());
    }
    let located = must_exist(located, || titles_like(global, path))?;
    refuse_frame(path, &located)?;
    if !located.path.is_dir() {
        return Ok(located);
    }
    let mut logs = layout::find_logs(&located.path).map_err(|error| Failure::about(path, error))?;
    logs.retain(|log| layout::read_instead(log).is_none());
    match &logs[..] {
        [log] => Ok(Located { path: log.clone(), ..located }),
        [] => Err(Failure::about(path, "this folder holds no log")),
        [first, ..] => {
            let message = format!(
                "this folder holds {} logs; name one, such as {}",
                logs.len(),
                printable::path(first)
            );
            Err(Failure::about(path, message))
        }
    }
}

/// Returns the argument if it is the name of a session rather than a path. `located` is what it would mean as a
/// path.
fn name_in<'a>(given: &'a Path, located: &Located) -> Option<&'a str> {
    let is_free = |path: &Path| fs::symlink_metadata(path).is_err();
    let is_path = |name: &str| name.contains(std::path::is_separator) && !pasted::is_sentence(name);
    let name = given.to_str().filter(|name| !name.trim().is_empty() && !is_path(name));
    name.filter(|_| is_free(given) && is_free(&located.path))
}

/// A session and its root. Some agents spread a session over several logs.
struct Named {
    root: Located,
    /// There is at least one log, and the newest is last.
    logs: Vec<Session>,
}

impl Named {
    /// Returns the session's own folder, or its logs if it has no folder.
    fn places(&self) -> Vec<Located> {
        let place = |log: &Session| catalog::own_folder(&log.path).unwrap_or(&log.path).to_owned();
        self.logs.iter().map(|log| Located { path: place(log), ..self.root.clone() }).collect()
    }

    fn newest_log(mut self) -> Located {
        Located { path: self.logs.pop().map(|log| log.path).unwrap_or_default(), ..self.root }
    }
}

/// Finds the one session that `name` means: by its whole id, or else by the start of its id or a part of its title.
/// The first root in which anything matches decides. If nothing does, `name` may be an error text that mentions an id.
fn session(global: &Global, name: &str, naming: Naming) -> Result<Option<Named>, Failure> {
    let prints_title = naming != Naming::WholeIdQuietly;
    let mut searches = vec![(name, Naming::WholeId)];
    if naming == Naming::Any {
        searches.push((name, Naming::Any));
        searches.extend(pasted::ids(name).into_iter().take(MOST_LISTED).map(|id| (id, Naming::WholeId)));
    }
    for ((name, naming), root) in
        searches.into_iter().flat_map(|search| roots(global).into_iter().map(move |root| (search, root)))
    {
        let mut logs = matches_in(global, &root, name, naming)?;
        logs.sort_by_key(|log| log.about.updated);
        let Some(newest) = logs.last() else { continue };
        let is_part = |log: &Session| log.id == newest.id && catalog::own_folder(&log.path).is_none();
        if logs.len() > 1 && !logs.iter().all(is_part) {
            return Err(ambiguous(name, &logs));
        }
        if prints_title {
            print_stderr(format_args!("Using {}", session_name(&newest.id, &newest.about)));
        }
        return Ok(Some(Named { root, logs }));
    }
    Ok(None)
}

/// Returns the sessions that match `name`, from the first root that has any.
pub fn sessions_matching(global: &Global, name: &str) -> Option<Vec<Session>> {
    roots(global)
        .iter()
        .filter_map(|root| matches_in(global, root, name, Naming::Any).ok())
        .find(|found| !found.is_empty())
}

fn matches_in(global: &Global, root: &Located, name: &str, naming: Naming) -> Result<Vec<Session>, Failure> {
    let (store, mut catalog) =
        (Store::new(global.config_to_list(std::slice::from_ref(root))), Catalog::default());
    if naming == Naming::WholeId {
        // Agents name a log or its folder after the id, and escape only unusual characters. So only the logs whose
        // names contain the id's longest plain part need to be read.
        let plain =
            name.split(|character: char| !character.is_ascii_alphanumeric()).max_by_key(|part| part.len());
        let may_be_it = |log: &PathBuf| {
            let mut names = log.iter().rev().take(2);
            names.any(|own| own.to_string_lossy().contains(plain.unwrap_or_default()))
        };
        let logs =
            SessionLogs::at(&store, &root.path)?.items.into_iter().map(|item| item.path).filter(may_be_it);
        let sessions = logs.map(|log| catalog.session(&store, &log).unwrap_or_else(|_| Session::unread(log)));
        return Ok(sessions.filter(|session| is_id(name, &session.id)).collect());
    }
    let mut sessions = catalog.list(&store, std::slice::from_ref(&root.path), Detail::Names)?.sessions;
    if sessions.iter().any(|session| is_id(name, &session.id)) {
        sessions.retain(|session| is_id(name, &session.id));
    }
    let matcher = |fold: fn(&str) -> String| {
        let part = fold(name);
        move |session: &Session| {
            let has_part = |title: &String| !part.trim().is_empty() && fold(title).contains(&part);
            starts_id(name, &session.id) || shown_title(session).is_some_and(has_part)
        }
    };
    // Accents are left out only if no title has them as they were typed, so that they can tell two titles apart.
    let fold =
        if sessions.iter().any(matcher(titles::folded)) { titles::folded } else { titles::without_accents };
    sessions.retain(matcher(fold));
    Ok(sessions)
}

/// Returns the title that `ls` shows, which is the first prompt for a session without one.
fn shown_title(session: &Session) -> Option<&String> {
    session.about.title.as_ref().or(session.about.prompt.as_ref())
}

pub fn without_prefix(id: &str) -> &str {
    id.strip_prefix(ID_PREFIX).filter(|rest| !rest.is_empty()).unwrap_or(id)
}

fn is_id(name: &str, id: &str) -> bool {
    id == name || without_prefix(id) == name
}

pub fn starts_id(name: &str, id: &str) -> bool {
    id.starts_with(name) || without_prefix(id).starts_with(name)
}

/// Shortens a long id to `least` characters, and makes it printable.
pub fn short_id(id: &str, least: usize) -> String {
    let id = if id.len() <= SHORT_ID { id } else { without_prefix(id) };
    let end = id.char_indices().nth(least).filter(|_| id.len() > SHORT_ID).map_or(id.len(), |(end, _)| end);
    clip(&id[..end], MOST_OF_ID)
}

/// Returns, for each session, a start of its id that none of the others shares.
pub fn short_ids(sessions: &[&Session]) -> Vec<String> {
    let mut ids: Vec<_> = sessions.iter().map(|session| without_prefix(&session.id)).zip(0..).collect();
    ids.sort_unstable();
    let mut least = vec![LEAST_OF_ID; sessions.len()];
    for pair in ids.windows(2) {
        let shared = pair[0].0.chars().zip(pair[1].0.chars()).take_while(|(a, b)| a == b).count();
        pair.iter().for_each(|&(_, at): &(_, usize)| least[at] = least[at].max(shared + 1));
    }
    sessions.iter().zip(least).map(|(session, least)| short_id(&session.id, least)).collect()
}

/// Builds the error for a name that matches several sessions. `logs` must be ordered oldest first.
fn ambiguous(name: &str, logs: &[Session]) -> Failure {
    let looks: BTreeSet<_> = logs.iter().map(|log| (shown_title(log), &log.about.cwd)).collect();
    let line = |log: &Session| {
        let is_shared = logs.iter().filter(|other| is_id(&log.id, &other.id)).count() > 1;
        let word =
            if is_shared { printable::path_word(&log.path) } else { printable::word(log.id.as_bytes()) };
        let [title, cwd] =
            [shown_title(log), log.about.cwd.as_ref()].map(|text| clip(text.map_or("-", String::as_str), 80));
        let details = if looks.len() < logs.len() { details(log) } else { String::new() };
        format!("\n  {word}  {title}  {cwd}{details}")
    };
    let listed: String = logs.iter().rev().take(MOST_LISTED).map(line).collect();
    let more = logs.len().checked_sub(MOST_LISTED).filter(|more| *more > 0);
    let more = more.map(|more| format!("\n  and {more} older ones; `sessionfs ls` lists all"));
    let (name, count) = (printable::word(name.as_bytes()), logs.len());
    Failure::Usage(format!(
        "{name} matches {count} sessions; name one of them:{listed}{}",
        more.unwrap_or_default()
    ))
}

/// Returns details that tell apart sessions with the same title and directory.
fn details(Session { about, .. }: &Session) -> String {
    let now = jiff::Timestamp::now().as_millisecond();
    let age = about.updated.map_or("-".to_owned(), |updated| super::ls::age(now.saturating_sub(updated)));
    let kind = about.parent.as_ref().map_or("", |_| if about.is_subagent { "  subagent" } else { "  fork" });
    format!("  {age}  {}{kind}", printable::count(about.turns, "turn"))
}

fn no_session(global: &Global, name: &str, naming: Naming) -> Failure {
    if let Err(failure) = known_default_root(global) {
        return failure;
    }
    let roots: Vec<_> = roots(global).iter().map(|root| printable::path(&root.path)).collect();
    let (place, list) = (roots.join(" or "), CommandLine::sessionfs("ls"));
    let list = global.default_root.iter().fold(list, |list, root| list.path(root));
    let why = match naming {
        _ if roots.is_empty() => "there is no folder of sessions to look in; name one with --root".to_owned(),
        Naming::Any => match nearest_titles(global, name) {
            nearest if nearest.is_empty() => format!(
                "no session in {place} has such an id or title; `{list}` lists them, and says which do not work"
            ),
            nearest => format!(
                "no session in {place} has such an id or title. `{list}` lists them all, and these come nearest:{nearest}"
            ),
        },
        Naming::WholeId | Naming::WholeIdQuietly => format!(
            "no session in {place} has this id; this command takes only a path or a whole id, \
             which `{list} --json` prints"
        ),
    };
    let was_meant_as_file = name.contains(".jsonl") && !pasted::is_sentence(name);
    let file = if was_meant_as_file || roots.is_empty() { "there is no such file, and " } else { "" };
    Failure::Usage(format!("{}: {file}{why}", printable::word(clip(name, SHOWN_NAME).as_bytes())))
}

/// Returns the end of the error for a path that does not exist. A title with a slash looks like a path, and is never
/// taken for a title, but its session is offered.
fn titles_like(global: &Global, path: &Path) -> String {
    match path.to_str().map(|name| nearest_titles(global, name)).unwrap_or_default() {
        nearest if nearest.is_empty() => nearest,
        nearest => format!(". If you meant a title, name its session by the id:{nearest}"),
    }
}

/// Returns a line for each of the sessions whose titles are most like `name`. Of equals, the newest comes first.
fn nearest_titles(global: &Global, name: &str) -> String {
    let listed = |root: Located| {
        let store = Store::new(global.config_to_list(std::slice::from_ref(&root)));
        Catalog::default()
            .list(&store, &[root.path], Detail::Names)
            .map(|listing| listing.sessions)
            .unwrap_or_default()
    };
    let sessions: Vec<_> = roots(global).into_iter().flat_map(listed).collect();
    let mut near: Vec<_> = (sessions.iter().zip(short_ids(&Vec::from_iter(&sessions))))
        .filter_map(|(session, id)| {
            let title = shown_title(session)?;
            Some((titles::mistakes(name, title)?, std::cmp::Reverse(session.about.updated), id, title))
        })
        .collect();
    near.sort();
    near.iter().take(MOST_OFFERED).map(|(.., id, title)| format!("\n  {id}  {}", clip(title, 80))).collect()
}

/// Returns the roots in which sessions are looked for: the one from `--root`, or else each agent's root that
/// exists.
fn roots(global: &Global) -> Vec<Located> {
    let roots = global.default_root.clone().map_or_else(|| roots_of_agents(global), |root| vec![root]);
    roots.iter().filter_map(|root| resolve(global, root).ok()).filter(|root| root.path.exists()).collect()
}

/// Returns where the agents keep their logs, by the environment and their settings. These need not exist yet.
pub fn roots_of_agents(global: &Global) -> Vec<PathBuf> {
    agents::ALL.iter().filter_map(|agent| agent.default_roots(global.homes()).ok()).flatten().collect()
}

/// Refuses a file under a mount's `frames/` or `turns/`. Such a file is located as its whole log, which would
/// surprise the user of a command that acts on all of that log.
pub fn refuse_frame(given: &Path, located: &Located) -> Result<(), Failure> {
    let shown = located.path.file_name().map(layout::shown_name);
    let given = canonical(given);
    if given != located.path && located.path.is_file() && given.is_file() && given.file_name() != shown {
        return Err(Failure::about(
            &given,
            "this is one frame or turn; name the folder above it, for the whole log",
        ));
    }
    Ok(())
}

#[cfg(all(feature = "mount", target_os = "linux"))]
fn through_mount(path: PathBuf) -> (PathBuf, Option<PathBuf>) {
    match crate::mount::control::in_store(&path) {
        Some((real, mount)) => (real, mount.state_dir.map(|folder| folder.0)),
        None => (path, None),
    }
}

#[cfg(not(all(feature = "mount", target_os = "linux")))]
fn through_mount(path: PathBuf) -> (PathBuf, Option<PathBuf>) {
    (path, None)
}

fn must_exist(located: Located, way_out: impl FnOnce() -> String) -> Result<Located, Failure> {
    match fs::symlink_metadata(&located.path) {
        Ok(_) => Ok(located),
        Err(error) => Err(Failure::about(&located.path, format_args!("{error}{}", way_out()))),
    }
}

fn default_root(global: &Global) -> Result<PathBuf, Failure> {
    known_default_root(global)?.ok_or_else(|| Failure::Usage("name a root, or set DSH_HOME or HOME".into()))
}

/// Fails if the agent's settings put its root where we cannot tell. No other agent's root may stand in for it.
fn known_default_root(global: &Global) -> Result<Option<PathBuf>, Failure> {
    match &global.default_root {
        Some(root) => Ok(Some(root.clone())),
        None => Ok(layout::default_root(global.homes())?),
    }
}
