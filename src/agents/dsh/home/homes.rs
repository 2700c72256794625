//! Finds DSH's homes, and says which home a root belongs to. No other code derives a home from a path.
//!
//! A root cannot always lead to its home: a patch file can put it anywhere, and a link cannot be followed
//! backwards. So a command finds the home in use and the homes that the user named once, and passes them down
//! as [`DshHomes`]. Any other root has a home only if it lies directly in one.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::membership::MembershipCache;
use super::patches::{self, Folders, Setting};
use crate::agents::dsh::layout;
use crate::agents::layout::canonical_so_far;
use crate::error::{Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::sys;

const DEFAULT_NAME: &str = ".dsh";
const SESSIONS: &str = "sessions";
const ATTACHMENTS: &str = "attachments";

/// Where DSH keeps its files when it runs one profile of one home. The paths are canonical, and need not exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Home {
    pub folder: PathBuf,
    pub root: PathBuf,
    pub storages: PathBuf,
    pub attachments: PathBuf,
    /// This is true if DSH uses this home on this machine. Any other home may be a partial copy.
    pub is_in_use: bool,
    /// This is the root as DSH is given it, with its links unresolved. DSH resolves a relative one from where it is
    /// started.
    pub spelled_root: PathBuf,
    /// If this is set, it says why `root` is only DSH's default and may not be where the logs are.
    doubt: Option<String>,
}

/// The homes that a command knows of before it looks at any root.
#[derive(Clone, Debug, Default)]
pub struct DshHomes {
    /// This has one entry for each profile whose folders differ. The first is the default.
    in_use: Arc<[Home]>,
    /// These are the homes that the user's paths named or led through, and whose root lies elsewhere.
    named: Arc<[Home]>,
    pub(super) memberships: MembershipCache,
}

impl DshHomes {
    /// Finds the home in use, from `$DSH_HOME`. `given_root` is the user's `--root`, which is taken for that
    /// home's root if its patch files do not tell where that is.
    pub fn find(given_root: Option<&Path>) -> Self {
        let given = std::env::var_os("DSH_HOME");
        let given = given.filter(|home| !home.as_encoded_bytes().trim_ascii().is_empty());
        let folder = with_user_home(given.map_or_else(|| Path::new("~").join(DEFAULT_NAME), PathBuf::from));
        let folder = folder.and_then(|folder| sys::absolute(&folder).ok());
        let mut in_use = folder.map(|folder| Home::by_profile(&folder, true)).unwrap_or_default();
        if let Some(root) = given_root.map(canonical_so_far)
            && let Some(home) = in_use.iter_mut().find(|home| home.doubt.is_some())
            && root.ancestors().take(2).all(|folder| !is_marked_as_home(folder))
            && root != home.folder
        {
            (home.root, home.doubt) = (root, None);
        }
        Self { in_use: in_use.into(), ..Self::default() }
    }

    /// Adds those of these canonical folders that are homes, or that link to a root.
    pub fn with_named(&self, folders: &BTreeSet<PathBuf>) -> Self {
        let homes = folders.iter().flat_map(|folder| {
            let is_linked = |home: &Home| home.root != folder.join(SESSIONS) && layout::is_root(&home.root);
            let (is_home, homes) = (self.is_home(folder), self.by_profile(folder));
            homes.into_iter().filter(move |home| is_home || is_linked(home))
        });
        let named = homes.filter(|home| !home.is_in_use && home.root != home.folder.join(SESSIONS));
        Self { named: named.collect(), ..self.clone() }
    }

    pub fn in_use(&self) -> &[Home] {
        &self.in_use
    }

    /// Returns the roots of the home in use, with the default first.
    pub fn default_roots(&self) -> Result<Vec<PathBuf>> {
        if let Some(Home { folder, doubt: Some(doubt), .. }) = self.in_use.first() {
            let hint = "name the folder that holds DSH's logs with --root";
            return Err(Error::new(ErrorKind::Io(None), folder, ErrorCode::Root, doubt).with_hint(hint));
        }
        let root_of = |home: &Home| if home.holds_its_projects() { &home.folder } else { &home.root }.clone();
        Ok(self.in_use.iter().map(root_of).collect())
    }

    /// Returns the canonical root that `folder` stands for, if it is a home or holds nothing but a root.
    pub fn root_in(&self, folder: &Path) -> Option<PathBuf> {
        let home = self.by_profile(folder).into_iter().next()?;
        if home.is_moved() {
            return (!home.holds_its_projects()).then_some(home.root);
        }
        let is_new = || sys::entries(folder).count() == 1 && sys::entries(&home.root).next().is_none();
        let is_home =
            self.is_home(folder) || !folder.ends_with(SESSIONS) && (layout::is_root(&home.root) || is_new());
        (is_home && home.root.is_dir()).then_some(home.root)
    }

    /// Returns the home whose root is this canonical folder. A root that was copied on its own has none.
    pub fn of_root(&self, root: &Path) -> Option<Home> {
        let known = self.in_use.iter().chain(&*self.named).find(|home| home.root == root);
        let around = || self.at(root.parent()?).into_iter().find(|home| home.root == root);
        let started_elsewhere = || {
            let home = self.in_use.iter().find(|home| home.may_have_relative_root(root))?;
            Some(Home { root: root.to_owned(), doubt: None, ..home.clone() })
        };
        known.cloned().or_else(around).or_else(started_elsewhere)
    }

    /// Returns all known homes that have this root. There can be several.
    pub fn all_of_root(&self, root: &Path) -> Vec<Home> {
        let named = self.named.iter().filter(|home| home.root == root).cloned();
        self.of_root(root).into_iter().chain(named).collect()
    }

    pub fn of_log(&self, log: &Path) -> Option<Home> {
        self.of_root(layout::store_root(log)?)
    }

    /// Returns the folder for the attachments of this root's logs. For a root without a home, it lies beside the
    /// root.
    pub fn attachments_of(&self, root: &Path) -> PathBuf {
        let beside = || canonical_so_far(&root.parent().unwrap_or(root).join(ATTACHMENTS));
        self.of_root(root).map_or_else(beside, |home| home.attachments)
    }

    /// Returns a [`Home`] for each profile of this canonical folder, or none if the folder is not a home.
    pub fn at(&self, folder: &Path) -> Vec<Home> {
        let homes = self.by_profile(folder);
        if self.is_home(folder) || homes.iter().any(Home::is_moved) { homes } else { Vec::new() }
    }

    fn is_home(&self, folder: &Path) -> bool {
        self.in_use.iter().any(|home| home.folder == folder) || is_marked_as_home(folder)
    }

    /// Returns the folders that DSH would use, for each profile, if `folder` were its home.
    fn by_profile(&self, folder: &Path) -> Vec<Home> {
        if self.in_use.iter().any(|home| home.folder == folder) {
            return self.in_use.to_vec();
        }
        // The patch file of a copied home still names the folders of the original, which the user did not mean.
        let is_copy = |home: &Home| {
            let is_live = self.in_use.iter().any(|live| live.root == home.root);
            home.is_moved()
                && !home.root.starts_with(folder)
                && (is_live || !home.root.is_dir() || layout::is_root(&folder.join(SESSIONS)))
        };
        let homes = Home::by_profile(folder, false).into_iter();
        homes.map(|home| if is_copy(&home) { Home::unpatched(folder, false) } else { home }).collect()
    }
}

impl Home {
    /// Returns a home for each profile whose folders differ. The default comes first: that is the one with the root
    /// that `dsh web` was given, or else one that has sessions.
    fn by_profile(folder: &Path, is_in_use: bool) -> Vec<Self> {
        let mut homes: Vec<(Self, bool)> = Vec::new();
        for folders in patches::folders_by_profile(folder) {
            let (is_web, home) = (folders.is_web, Self::patched(folder, folders, is_in_use));
            if homes.iter().all(|(other, _)| *other != home) {
                let is_chosen = is_web && (home.is_moved() || home.doubt.is_some());
                homes.push((home, is_chosen));
            }
        }
        if homes.len() > 1 {
            homes.sort_by_cached_key(|(home, is_chosen)| (!is_chosen, !layout::is_root(&home.root)));
        }
        homes.into_iter().map(|(home, _)| home).collect()
    }

    fn unpatched(folder: &Path, is_in_use: bool) -> Self {
        let below = |name| canonical_so_far(&folder.join(name));
        Self {
            folder: canonical_so_far(folder),
            root: below(SESSIONS),
            storages: below("storages"),
            attachments: below(ATTACHMENTS),
            is_in_use,
            spelled_root: folder.join(SESSIONS),
            doubt: None,
        }
    }

    fn patched(folder: &Path, folders: Folders, is_in_use: bool) -> Self {
        let mut home = Self::unpatched(folder, is_in_use);
        let given = |setting: Setting| setting.ok().flatten().map(PathBuf::from);
        if let Some(storages) = given(folders.storages).and_then(|path| home.locate(&path)) {
            home.storages = storages;
        }
        // DSH expands a leading `~` in a home's path, but not in that of a root.
        let attachments_home = given(folders.attachments_home).and_then(with_user_home);
        if let Some(attachments) = attachments_home.and_then(|path| home.locate(&path.join(ATTACHMENTS))) {
            home.attachments = attachments;
        }
        match folders.root {
            Ok(None) => {}
            Ok(Some(root)) => {
                match home.locate(root.as_ref()) {
                    Some(found) => home.root = found,
                    None => {
                        home.doubt = Some(format!(
                            "its cordis.patch.yml gives the root as {root:?}, which DSH takes from the folder that \
                             it is started in, and there is no such folder here"
                        ));
                    }
                }
                home.spelled_root = root.into();
            }
            Err(doubt) => home.doubt = Some(doubt),
        }
        home
    }

    /// Resolves a path from a patch file. A relative one is looked for in the folders that DSH is likely to be
    /// started in.
    fn locate(&self, path: &Path) -> Option<PathBuf> {
        let in_folder = |start: &Path| canonical_so_far(&without_dots(&start.join(path)));
        if path.has_root() {
            return Some(in_folder(Path::new("")));
        }
        let starts = [std::env::current_dir().ok(), std::env::home_dir()];
        let starts = starts.into_iter().flatten().filter(|_| self.is_in_use).chain([self.folder.clone()]);
        starts.map(|start| in_folder(&start)).find(|found| found.is_dir())
    }

    /// Returns whether a patch file has given this home a root other than its `sessions` folder.
    pub fn is_moved(&self) -> bool {
        self.root != canonical_so_far(&self.folder.join(SESSIONS))
    }

    /// Returns whether a restore has put the sessions into the home itself. `check` and `repair` must find them
    /// there.
    fn holds_its_projects(&self) -> bool {
        !self.root.exists() && layout::is_root(&self.folder)
    }

    fn may_have_relative_root(&self, root: &Path) -> bool {
        let end = without_dots(&self.spelled_root);
        !end.has_root() && end.file_name().is_some() && root.ends_with(end)
    }
}

/// Returns whether a folder looks like a home, by its name or by subfolders that only DSH creates.
fn is_marked_as_home(folder: &Path) -> bool {
    let sessions = folder.join(SESSIONS);
    folder.ends_with(DEFAULT_NAME)
        || ["storages", "attachments/v1", "profiles"].iter().any(|own| folder.join(own).is_dir())
            && sessions.is_dir()
        || folder.join(ATTACHMENTS).is_dir() && layout::is_root(&sessions)
}

/// Puts the user's home folder in the place of a leading `~`.
fn with_user_home(path: PathBuf) -> Option<PathBuf> {
    match path.strip_prefix("~") {
        Ok(below) => Some(std::env::home_dir()?.join(below)),
        Err(_) => Some(path),
    }
}

/// Removes `.` and `..` as Node does, without regard to links.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => _ = plain.pop(),
            _ => plain.push(part),
        }
    }
    plain
}
