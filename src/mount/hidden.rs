//! Hides the name of a log that was unlinked or renamed away.
//!
//! The mount never deletes a log, but editors, `tar` and `mv` remove a file's name just before they write its
//! successor. So the removal seems to succeed, while the store keeps the log. If no successor arrives within a
//! second, the name returns and `errors` says why.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::notices::Notices;
use crate::error::Error;

const ABSENCE: Duration = Duration::from_secs(1);

pub struct HiddenNames {
    absences: Mutex<Absences>,
    notices: Arc<Notices>,
}

#[derive(Default)]
struct Absences {
    /// By path in the mount: when it returns, and what to say then.
    names: HashMap<PathBuf, (Instant, Option<Error>)>,
    is_watched: bool,
}

impl HiddenNames {
    pub fn new(notices: Arc<Notices>) -> Self {
        Self { absences: Mutex::default(), notices }
    }

    pub fn hide(self: &Arc<Self>, path: PathBuf, if_it_returns: Option<Error>) {
        let mut absences = self.absences.lock();
        absences.names.insert(path, (Instant::now() + ABSENCE, if_it_returns));
        if !absences.is_watched {
            let hidden = self.clone();
            absences.is_watched = std::thread::Builder::new().spawn(move || hidden.watch()).is_ok();
        }
    }

    pub fn contains(&self, path: &Path) -> bool {
        let mut absences = self.absences.lock();
        let returns = absences.names.get(path).map(|(returns, _)| *returns);
        if returns.is_some_and(|returns| returns <= Instant::now()) {
            self.bring_back(&mut absences, Instant::now());
        }
        absences.names.contains_key(path)
    }

    /// A successor has arrived, whether or not it will be stored.
    pub fn reveal(&self, path: &Path) {
        self.absences.lock().names.remove(path);
    }

    pub fn bring_all_back(&self) {
        self.bring_back(&mut self.absences.lock(), Instant::now() + ABSENCE);
    }

    /// Runs only while a name is hidden, so an idle mount has no timer.
    fn watch(&self) {
        loop {
            let mut absences = self.absences.lock();
            self.bring_back(&mut absences, Instant::now());
            let next = absences.names.values().map(|(returns, _)| *returns).min();
            absences.is_watched = next.is_some();
            drop(absences);
            let Some(next) = next else { return };
            std::thread::sleep(next.saturating_duration_since(Instant::now()).max(ABSENCE / 50));
        }
    }

    fn bring_back(&self, absences: &mut Absences, due: Instant) {
        for (path, (_, error)) in absences.names.extract_if(|_, (returns, _)| *returns <= due) {
            error.inspect(|error| self.notices.refused(&path, error, None));
        }
    }
}
