//! Gives a session the shortest name that a command is sure to find it by, for suggestions on a terminal.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use super::{Global, LEAST_OF_ID, MOST_OF_ID, roots, short_id, shown_title, starts_id, titles};
use crate::ops::catalog::{self, Catalog, Detail};
use crate::printable;
use crate::store::Store;
use crate::sys::fs;

pub struct ShortNames<'a> {
    global: &'a Global,
    /// The root is listed only when the first name is asked for.
    sessions: OnceCell<Vec<Known>>,
}

struct Known {
    log: PathBuf,
    id: String,
    folded_title: String,
}

impl<'a> ShortNames<'a> {
    pub fn new(global: &'a Global) -> Self {
        Self { global, sessions: OnceCell::new() }
    }

    /// Returns the start of the id of this log's session. Returns `None` if no such name would lead to that log alone.
    pub fn of(&self, log: &Path) -> Option<String> {
        catalog::own_folder(log)?;
        let sessions = self.sessions.get_or_init(|| self.list().unwrap_or_default());
        let own = sessions.iter().find(|session| session.log == log)?;
        let is_usable = |name: &String| {
            let part = titles::folded(name);
            let is_rival = |other: &Known| match *name == own.id {
                true => super::is_id(name, &other.id),
                false => starts_id(name, &other.id) || other.folded_title.contains(&part),
            };
            starts_id(name, &own.id)
                && !sessions.iter().any(|other| other.log != log && is_rival(other))
                && printable::word(name.as_bytes()) == *name
                && !name.starts_with('-')
                && !name.contains(std::path::is_separator)
                && fs::symlink_metadata(Path::new(name)).is_err()
        };
        (LEAST_OF_ID..MOST_OF_ID).step_by(LEAST_OF_ID).map(|least| short_id(&own.id, least)).find(is_usable)
    }

    /// Lists the root in which a command without `--root` looks first.
    fn list(&self) -> Option<Vec<Known>> {
        let root = roots(self.global).into_iter().next().filter(|_| self.global.default_root.is_none())?;
        let store = Store::new(self.global.config_to_list(std::slice::from_ref(&root)));
        let listing = Catalog::default().list(&store, &[root.path], Detail::Names).ok()?;
        let known = listing.sessions.into_iter().map(|session| Known {
            folded_title: shown_title(&session).map(|title| titles::folded(title)).unwrap_or_default(),
            log: session.path,
            id: session.id,
        });
        Some(known.collect())
    }
}
