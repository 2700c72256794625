//! Records what is known of one version of a log, and decides whether that is still true.
//!
//! A title depends on the log alone, so the file's stamp vouches for it. A state also depends on the rules' options and
//! on other files, such as attachments and subagents' logs. The record notes each of those as the rules saw it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::agents::timeline::{self, Conversation, TurnBounds};
use crate::agents::{self, Host, Options, Problem, Version};
use crate::error::{ErrorKind, Result};
use crate::ops::check::Verdict;
use crate::store::Store;
use crate::sys::{Stamp, fs};

/// At most this many characters of any one text are kept, so that no log can make its record large.
const LONGEST_TEXT: usize = 4096;

#[derive(Serialize, Deserialize)]
pub struct LogRecord {
    pub stamp: Stamp,
    /// This is true if the stamp was old enough that any later write must change it.
    is_settled: bool,
    pub bytes: u64,
    pub about: Arc<Conversation>,
    judgement: Option<Judgement>,
}

#[derive(Serialize, Deserialize)]
struct Judgement {
    state: Verdict,
    /// The `setting` of the [`ListingContext`] in which the log was judged.
    setting: u64,
    consulted: Vec<(OsString, PathState)>,
    /// These are the ids of the sessions that the log names and that were not in the listing.
    absent: Vec<String>,
}

/// What is at a path. A folder's stamp is not recorded, because it changes with any work in that folder.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum PathState {
    Nothing,
    Folder,
    File(Stamp),
    /// The file had only just been written, so its stamp proves nothing. This never equals a later state.
    Unsettled,
}

impl PathState {
    fn at(path: &Path) -> Self {
        match fs::metadata(path) {
            Ok(found) if found.is_dir() => Self::Folder,
            Ok(found) => Self::File(Stamp::of(&found)),
            Err(_) => Self::Nothing,
        }
    }

    fn to_keep(path: &Path) -> (OsString, Self) {
        let look = match Self::at(path) {
            Self::File(stamp) if !stamp.has_settled() => Self::Unsettled,
            look => look,
        };
        (path.as_os_str().to_owned(), look)
    }
}

/// The options and files outside the logs on which their states depend, as they are during one listing.
pub struct ListingContext {
    /// This is a hash of the rules' options and of where the root's attachments are, if it has any.
    setting: u64,
    looks: FxHashMap<OsString, PathState>,
}

impl ListingContext {
    pub fn new(store: &Store, root: &Path) -> Self {
        let attachments = agents::layout::attachments(&store.config.rules.homes, root).map(|it| it.folder);
        let setting = format!("{:?} {attachments:?}", store.config.rules);
        Self { setting: xxh3_64(setting.as_bytes()), looks: FxHashMap::default() }
    }

    fn look(&mut self, path: &OsString) -> PathState {
        match self.looks.get(path) {
            Some(look) => *look,
            None => *self.looks.entry(path.clone()).or_insert(PathState::at(path.as_ref())),
        }
    }
}

impl LogRecord {
    /// Reads the log, and judges it too if there is a `context`.
    pub fn read(store: &Store, log: &Path, context: Option<&ListingContext>) -> Result<Self> {
        let version = store.open(log)?;
        match Self::of(store, &version, context) {
            Err(error) if error.kind == ErrorKind::Stale => {
                Self::of(store, &store.reindex(&version)?, context)
            }
            outcome => outcome,
        }
    }

    fn of(store: &Store, log: &Version, context: Option<&ListingContext>) -> Result<Self> {
        let is_settled = log.stamp.has_settled();
        let (mut about, judgement) = match context {
            None => (timeline::describe(log)?, None),
            Some(now) => judge(store, log, now.setting).map(|(about, judgement)| (about, Some(judgement)))?,
        };
        let modified =
            log.metadata.modified().ok().and_then(|at| at.duration_since(SystemTime::UNIX_EPOCH).ok());
        about.updated = about.updated.or(modified.and_then(|since| since.as_millis().try_into().ok()));
        let Conversation { id, title, cwd, model, parent, .. } = &mut about;
        for text in [id, title, cwd, model, parent].into_iter().flatten() {
            if let Some((end, _)) = text.char_indices().nth(LONGEST_TEXT) {
                *text = text[..end].to_owned();
            }
        }
        Ok(Self { stamp: log.stamp, is_settled, bytes: log.text.len(), about: Arc::new(about), judgement })
    }

    pub fn is_of(&self, stamp: Option<Stamp>) -> bool {
        self.is_settled && Some(self.stamp) == stamp
    }

    pub fn is_judged_in(&self, now: &mut ListingContext) -> bool {
        self.judgement.as_ref().is_some_and(|then| {
            then.setting == now.setting && then.consulted.iter().all(|(path, look)| now.look(path) == *look)
        })
    }

    pub fn state(&self) -> Option<Verdict> {
        Some(self.judgement.as_ref()?.state)
    }

    pub fn absent(&self) -> &[String] {
        self.judgement.as_ref().map_or(&[], |judgement| &judgement.absent)
    }

    pub fn note_present(&mut self, ids: &FxHashSet<String>) {
        self.judgement.iter_mut().for_each(|judgement| judgement.absent.retain(|id| !ids.contains(id)));
    }
}

/// Describes and judges a log in one pass, in which the rules and the timeline share the scan of each row.
fn judge(store: &Store, log: &Version, setting: u64) -> Result<(Conversation, Judgement)> {
    let host = NotingHost { store, opened: Mutex::default() };
    let (agent, mut worst) = (log.agent()?, None);
    let mut bounds = TurnBounds::new(agent);
    let note = |problem: Problem| {
        worst = worst.max(Some(problem.severity()));
        Ok(())
    };
    let summary = log.run_rules_with(agent, store.options(), &mut |line| bounds.line(line), note)?;
    let (mut about, _) = bounds.finish(log);
    about.context_tokens = summary.context_tokens.or(about.context_tokens);
    let of_file = store.options().judge(agent).check_file(&host, log, &summary)?;
    let state = of_file.iter().map(Problem::severity).chain(worst).max().map_or(Verdict::Sound, Verdict::of);
    log.text.evict();
    let mut consulted = host.opened.into_inner();
    consulted.extend(summary.consulted.iter().map(|path| PathState::to_keep(path)));
    consulted.retain(|(path, _)| path != log.path.as_os_str());
    let absent = summary.children.into_iter().map(|child| child.id).chain(about.parent.clone()).collect();
    Ok((about, Judgement { state, setting, consulted, absent }))
}

/// A [`Host`] that records which other logs the rules open.
struct NotingHost<'a> {
    store: &'a Store,
    opened: Mutex<Vec<(OsString, PathState)>>,
}

impl Host for NotingHost<'_> {
    fn options(&self) -> &Options {
        self.store.options()
    }

    fn open(&self, log: &Path) -> Result<Version> {
        self.opened.lock().push(PathState::to_keep(log));
        self.store.open(log)
    }

    fn spool_dir(&self) -> PathBuf {
        self.store.spool_dir()
    }

    fn turns_at_last_change(&self, log: &Path) -> Option<u64> {
        self.store.turns_at_last_change(log)
    }

    fn shows_fixes(&self) -> bool {
        false
    }
}
