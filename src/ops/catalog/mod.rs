//! Lists the sessions at or below some paths, with their titles and states.
//!
//! Learning a session's title and state means reading its whole log, and a root may hold thousands. So the catalog
//! caches a [record](record) of each log, and reads again only those whose record may no longer be true.
//!
//! - A session is a log that its agent reads, however broken. An older generation counts only if it is named.
//! - What a log says about itself is kept while the file has the same stamp. Its state is kept only while the
//!   rules' options, and every file that the rules looked at, are unchanged too. Problems with a log's place are
//!   never cached.
//! - The cache holds titles and first prompts. [`forget_all`] deletes it, which only costs time.

mod cache;
pub mod names;
mod record;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use cache::forget_all;

use self::cache::RootRecords;
use self::record::{ListingContext, LogRecord};
use super::check::Verdict;
use super::parallel;
use crate::agents::given_titles::GivenTitles;
use crate::agents::survey::{Item, Role, Survey};
use crate::agents::timeline::Conversation;
use crate::agents::{Problem, Rule, layout};
use crate::error::{Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::store::Store;
use crate::sys::{Stamp, fs};

/// A caller that reads each log only once gains nothing from a larger cache of decoded text than this.
pub const USEFUL_CACHE: usize = 32 << 20;

#[derive(Clone, Debug)]
pub struct Session {
    /// The path of the session's log.
    pub path: PathBuf,
    /// The id comes from the header, or else from the name of the folder or file.
    pub id: String,
    /// This is what the log says about itself. Its `sent` is always empty.
    pub about: Arc<Conversation>,
    /// The sizes of the decoded text and of the stored file.
    pub bytes: u64,
    pub stored_bytes: u64,
    /// This is set only in a listing with [`Detail::State`].
    pub state: Option<Verdict>,
}

/// How much a listing is to find out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Only what each log says about itself is listed. Nothing outside the logs is looked at.
    Names,
    State,
}

#[derive(Default)]
pub struct Listing {
    /// The sessions are in the order of their paths.
    pub sessions: Vec<Session>,
    /// These are errors for the folders that could not be listed and the logs that could not be read. Such a log is
    /// still among the sessions.
    pub failures: Vec<Error>,
    /// This counts the files that look like logs but belong to no session.
    pub strays: u64,
}

/// Lists sessions, and keeps their records in memory for a caller that lists them again.
#[derive(Default)]
pub struct Catalog {
    /// The key is the root's path.
    roots: FxHashMap<PathBuf, RootRecords>,
}

impl Catalog {
    /// Lists the sessions at or below `paths`, which must be canonical, and brings the cache up to date.
    pub fn list(&mut self, store: &Store, paths: &[PathBuf], detail: Detail) -> Result<Listing> {
        let (mut listing, mut seen) = (Listing::default(), FxHashSet::default());
        for path in paths {
            let root = root_above(path);
            let load = || self.roots.remove(root).unwrap_or_default().refreshed(store, root);
            let (logs, mut records) = parallel::join(store, || SessionLogs::at(store, path), load);
            let SessionLogs { mut items, unlisted, strays } = logs?;
            listing.strays += strays;
            records.keep_only(path, items.iter().map(|item| &*item.path));
            items.retain(|item| paths.len() == 1 || seen.insert(item.path.clone()));
            listing.failures.extend(unlisted);
            let context = (detail == Detail::State).then(|| ListingContext::new(store, root));
            update(store, &mut records, items, context, &mut listing);
            records.save(store, root);
            self.roots.insert(root.to_owned(), records);
        }
        let mut titles = GivenTitles::new(&store.config.rules.homes);
        listing.sessions.iter_mut().for_each(|session| session.take_given_title(&mut titles));
        Ok(listing)
    }

    /// Describes one log without looking at any other. Its record is not written to the cache.
    pub fn session(&mut self, store: &Store, log: &Path) -> Result<Session> {
        let root = root_above(log);
        let records = self
            .roots
            .entry(root.to_owned())
            .or_insert_with(|| RootRecords::default().refreshed(store, root));
        let stamp = fs::symlink_metadata(log).ok().as_ref().map(Stamp::of);
        let mut session = match records.get(log).filter(|record| record.is_of(stamp)) {
            Some(record) => Session::of(log.to_owned(), record),
            None => {
                let record = LogRecord::read(store, log, None)?;
                let session = Session::of(log.to_owned(), &record);
                records.set(log, Some(record));
                session
            }
        };
        session.take_given_title(&mut GivenTitles::new(&store.config.rules.homes));
        Ok(session)
    }
}

/// The logs that are sessions, found without reading them.
pub struct SessionLogs {
    pub items: Vec<Item>,
    /// These are errors for the folders that could not be listed, and so may hold more logs.
    pub unlisted: Vec<Error>,
    pub strays: u64,
}

impl SessionLogs {
    pub fn at(store: &Store, path: &Path) -> Result<Self> {
        let options = crate::agents::Options { json_only: false, ..store.config.rules.clone() };
        let mut items = Survey::of(&[path.to_owned()], &options)?.items;
        let hides_logs = |problem: &&Problem| problem.rule == Rule::Unreadable && problem.refused_by.target;
        let unlisted = items.iter().filter_map(|item| {
            let problem = item.problems.iter().find(hides_logs)?;
            let message = format!("{}; {}", problem.message, problem.fix);
            Some(Error::new(ErrorKind::Io(None), &item.path, ErrorCode::Io, message))
        });
        let unlisted = unlisted.collect();
        let is_stray = |item: &&Item| item.role == Role::Stray && item.stamp.is_some() && item.path != path;
        let strays = items.iter().filter(is_stray).count() as u64;
        items.retain(|item| item.role == Role::Read || item.path == path);
        Ok(Self { items, unlisted, strays })
    }
}

/// Returns the id of the session whose log is at `log`.
pub fn id_of(log: &Path, about: &Conversation) -> String {
    about.id.clone().unwrap_or_else(|| {
        let name = own_folder(log).unwrap_or(log).file_name().unwrap_or_default();
        layout::shown_name(name).to_string_lossy().trim_end_matches(".jsonl").to_owned()
    })
}

/// Returns the log's folder if that belongs to this session alone.
pub fn own_folder(log: &Path) -> Option<&Path> {
    let folder = log.parent().filter(|_| layout::is_in_place(log))?;
    layout::logs_of_session(folder).iter().any(|own| own == log).then_some(folder)
}

impl Session {
    /// Makes the session of a log that cannot be read, of which only the path is known.
    pub fn unread(path: PathBuf) -> Self {
        let about = Arc::default();
        Self { id: id_of(&path, &about), path, about, bytes: 0, stored_bytes: 0, state: None }
    }

    fn take_given_title(&mut self, titles: &mut GivenTitles) {
        if let Some(title) = titles.of(&self.path, &self.id) {
            Arc::make_mut(&mut self.about).title = Some(title);
        }
    }

    fn of(path: PathBuf, record: &LogRecord) -> Self {
        let (about, stored_bytes) = (record.about.clone(), record.stamp.len);
        Self { id: id_of(&path, &about), path, about, bytes: record.bytes, stored_bytes, state: None }
    }
}

/// Returns the root around `path`, so that a listing of one project or session shares the cache of its root.
fn root_above(path: &Path) -> &Path {
    let below = |folder: &&Path| layout::is_root(folder);
    layout::store_root(path).or_else(|| path.ancestors().take(3).find(below)).unwrap_or(path)
}

/// Reads the logs whose records are out of date, and adds all of `items` to the listing. The logs are judged only
/// if there is a `context`.
fn update(
    store: &Store,
    records: &mut RootRecords,
    items: Vec<Item>,
    mut context: Option<ListingContext>,
    listing: &mut Listing,
) {
    let is_true = |item: &Item| {
        records.get(&item.path).is_some_and(|record| {
            record.is_of(item.stamp) && context.as_mut().is_none_or(|now| record.is_judged_in(now))
        })
    };
    let are_true: Vec<_> = items.iter().map(is_true).collect();
    let unread: BTreeSet<_> = (0..items.len()).filter(|&at| !are_true[at]).collect();
    log::debug!("reading {} of {} logs; the records of the others are still true", unread.len(), items.len());
    let mut failed = read(store, records, &items, &unread, context.as_ref());

    // A log may have been judged before its parent or subagent existed. If that session is here now, the log is
    // judged again.
    if context.is_some() {
        let known = || items.iter().filter_map(|item| records.get(&item.path));
        let wanted: FxHashSet<_> = known().flat_map(LogRecord::absent).collect();
        let ids = known().filter_map(|record| record.about.id.as_ref()).filter(|id| wanted.contains(id));
        let ids: FxHashSet<_> = ids.cloned().collect();
        let has_newcomer = |at: &usize| {
            records
                .get(&items[*at].path)
                .is_some_and(|record| record.absent().iter().any(|id| ids.contains(id)))
        };
        let again = (0..items.len()).filter(|&at| are_true[at]).filter(has_newcomer).collect();
        failed.extend(read(store, records, &items, &again, context.as_ref()));
        for &at in unread.union(&again) {
            records.edit(&items[at].path, |record| record.note_present(&ids));
        }
    }

    listing.failures.extend(failed);
    listing.sessions.extend(items.into_iter().map(|Item { path, problems, size, .. }| {
        let Some(record) = records.get(&path) else {
            let state = context.is_some().then_some(Verdict::Broken);
            return Session { stored_bytes: size, state, ..Session::unread(path) };
        };
        let of_place = problems.iter().filter(|_| !store.config.rules.json_only);
        let of_place = of_place.map(|problem| Verdict::of(problem.severity())).max();
        let state = record.state().max(of_place).filter(|_| context.is_some());
        Session { state, ..Session::of(path, record) }
    }));
}

/// Replaces the records of the items at these positions. Returns the failures.
fn read(
    store: &Store,
    records: &mut RootRecords,
    items: &[Item],
    at: &BTreeSet<usize>,
    context: Option<&ListingContext>,
) -> Vec<Error> {
    let logs: Vec<_> = at.iter().map(|&at| &*items[at].path).collect();
    let outcomes = parallel::map(store, &logs, |log| LogRecord::read(store, log, context));
    let keep = |(log, outcome): (&Path, Result<LogRecord>)| {
        let (record, failure) =
            outcome.map_or_else(|error| (None, Some(error)), |record| (Some(record), None));
        records.set(log, record);
        failure
    };
    logs.into_iter().zip(outcomes).filter_map(keep).collect()
}
