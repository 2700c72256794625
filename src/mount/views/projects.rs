//! The folders `PROJECT/NAME`, with the sessions under names for people. A [`Leaf`] makes this a view.
//!
//! The names come from one listing of the root, which is made again after a save, or when it is half a second old.
//! The listing of a large root is kept for longer. A walk takes longer there too, and would otherwise pay for a number
//! of listings that grows with the root, each of which grows with it as well.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::mount::context::MountContext;
use crate::mount::errno::Result;
use crate::mount::guests::Guest;
use crate::mount::view::{Backing, Children, Folder, Found, TreeEntry};
use crate::ops::catalog::names::{self, Names};
use crate::ops::catalog::{Catalog, Detail};

const FRESH_FOR: Duration = Duration::from_millis(500);
/// This is about thirty times what it takes to list a session that is already known.
const FRESH_FOR_EACH_SESSION: Duration = Duration::from_micros(500);

/// What stands for a session.
pub trait Leaf: Send + Sync {
    fn suffix(&self) -> &'static str;
    fn of(self: Arc<Self>, log: &Path) -> Option<Found>;
}

pub struct Projects {
    context: Arc<MountContext>,
    listing: Mutex<NameListing>,
}

#[derive(Default)]
struct NameListing {
    catalog: Catalog,
    names: Arc<Names>,
    /// This is when it goes out of date, and how many saves had been stored at its start.
    valid: Option<(Instant, u64)>,
}

impl Projects {
    pub fn new(context: &Arc<MountContext>) -> Arc<Self> {
        Arc::new(Self { context: context.clone(), listing: Mutex::default() })
    }

    fn names(&self) -> Result<Arc<Names>> {
        let MountContext { store, root, notices, .. } = &*self.context;
        let mut listing = self.listing.lock();
        let (saves, _) = notices.counts();
        if listing.valid.is_none_or(|(until, saves_then)| Instant::now() > until || saves != saves_then) {
            let found = listing.catalog.list(store, &[root.path().to_owned()], Detail::Names)?;
            let fresh_for = FRESH_FOR.max(FRESH_FOR_EACH_SESSION.mul_f64(found.sessions.len() as f64));
            listing.names = Arc::new(names::of(found.sessions));
            listing.valid = Some((Instant::now() + fresh_for, saves));
        }
        Ok(listing.names.clone())
    }
}

pub fn top(projects: &Arc<Projects>, leaf: Arc<dyn Leaf>) -> TreeEntry {
    TreeEntry::folder(ProjectList { projects: projects.clone(), leaf })
}

#[derive(Clone)]
struct ProjectList {
    projects: Arc<Projects>,
    leaf: Arc<dyn Leaf>,
}

impl ProjectList {
    fn project(&self, name: &str) -> Found {
        TreeEntry::folder(ProjectFolder { top: self.clone(), name: name.to_owned() }).into()
    }

    fn may_read(&self, guest: &Guest, log: &Path) -> bool {
        guest.may_read(log, &self.projects.context.root.folder)
    }
}

impl Folder for ProjectList {
    fn backing(&self) -> Backing<'_> {
        Backing::ReadOnly(&self.projects.context.root.folder)
    }

    fn child(&self, name: &OsStr) -> Result<Option<Found>> {
        let names = self.projects.names()?;
        Ok(name.to_str().filter(|name| names.contains_key(*name)).map(|name| self.project(name)))
    }

    fn children(&self) -> Result<Children> {
        let project = |name: &String| (name.into(), self.project(name));
        Ok(Children::sorted(self.projects.names()?.keys().map(project).collect()))
    }

    fn shows_to(&self, guest: &Guest, name: &OsStr) -> bool {
        let (Ok(names), Some(name)) = (self.projects.names(), name.to_str()) else { return false };
        names.get(name).is_some_and(|sessions| sessions.values().any(|log| self.may_read(guest, log)))
    }
}

struct ProjectFolder {
    top: ProjectList,
    name: String,
}

impl ProjectFolder {
    /// Returns the log of the session that is shown as `name`.
    fn log_named(&self, name: &OsStr) -> Result<Option<PathBuf>> {
        let ProjectList { projects, leaf } = &self.top;
        let Some(name) = name.to_str().and_then(|name| name.strip_suffix(leaf.suffix())) else {
            return Ok(None);
        };
        Ok(projects.names()?.get(&self.name).and_then(|sessions| sessions.get(name)).cloned())
    }
}

impl Folder for ProjectFolder {
    fn backing(&self) -> Backing<'_> {
        self.top.backing()
    }

    fn child(&self, name: &OsStr) -> Result<Option<Found>> {
        Ok(self.log_named(name)?.and_then(|log| self.top.leaf.clone().of(&log)))
    }

    fn shows_to(&self, guest: &Guest, name: &OsStr) -> bool {
        self.log_named(name).ok().flatten().is_some_and(|log| self.top.may_read(guest, &log))
    }

    fn children(&self) -> Result<Children> {
        let ProjectList { projects, leaf } = &self.top;
        let names = projects.names()?;
        let child = |(name, log): (&String, &PathBuf)| {
            Some((format!("{name}{}", leaf.suffix()).into(), leaf.clone().of(log)?))
        };
        Ok(Children::sorted(names.get(&self.name).into_iter().flatten().filter_map(child).collect()))
    }
}
