//! The root's folders, with each log as a folder of numbered sections. A [`Division`] makes this a view.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::agents::Version;
use crate::mount::context::MountContext;
use crate::mount::errno::Result;
use crate::mount::root::{RootItem, RootItemKind, shown_name};
use crate::mount::view::{
    Allowed, Backing, Children, Denied, Division, Folder, Found, NewFile, Section, Target, TreeEntry,
};

pub fn top(context: &Arc<MountContext>, division: Arc<dyn Division>) -> TreeEntry {
    let shown = format!("{}s", division.noun()).into();
    TreeEntry::folder(Mirror(MirroredPath {
        context: context.clone(),
        division,
        real: context.root.folder.clone(),
        shown,
    }))
}

/// The number in a name such as `000012.jsonl`.
pub fn number_in(name: &OsStr) -> Option<u64> {
    let digits = name.to_str()?.strip_suffix(".jsonl")?;
    digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| digits.parse().ok())?
}

#[derive(Clone)]
struct MirroredPath {
    context: Arc<MountContext>,
    division: Arc<dyn Division>,
    real: PathBuf,
    /// Below the mountpoint.
    shown: PathBuf,
}

/// A folder of the root.
struct Mirror(MirroredPath);

impl Mirror {
    fn show(&self, RootItem { real, kind, .. }: RootItem) -> Option<Found> {
        let MirroredPath { context, division, shown, .. } = &self.0;
        let (context, division, shown) = (context.clone(), division.clone(), shown.join(shown_name(&real)));
        let place = MirroredPath { context, division, real, shown };
        match kind {
            RootItemKind::Folder => Some(TreeEntry::folder(Self(place)).into()),
            RootItemKind::Log => Some(TreeEntry::folder(Sections(place)).into()),
            RootItemKind::File { .. } | RootItemKind::Link(_) => None,
        }
    }
}

impl Folder for Mirror {
    fn backing(&self) -> Backing<'_> {
        Backing::Scratch(&self.0.real)
    }

    fn child(&self, name: &OsStr) -> Result<Option<Found>> {
        Ok(self.0.context.root.child(&self.0.real, name)?.and_then(|item| self.show(item)))
    }

    fn children(&self) -> Result<Children> {
        let items = self.0.context.root.children(&self.0.real)?.into_iter();
        Ok(Children::sorted(items.filter_map(|(name, item)| Some((name, self.show(item)?))).collect()))
    }
}

/// A log.
#[derive(Clone)]
struct Sections(MirroredPath);

impl Sections {
    /// Wider than usual only where the names would not sort.
    fn name(&self, number: u64, count: u64) -> String {
        let needed = count.saturating_sub(1).checked_ilog10().map_or(0, |log| log as usize + 1);
        format!("{number:0width$}.jsonl", width = needed.max(self.0.division.digits()))
    }

    fn section(&self, number: u64, inode: u64) -> Found {
        let section = Some(Section { division: self.0.division.clone(), number });
        let target = Target { stored: self.0.real.clone(), section };
        Found { entry: TreeEntry::Text { target, writable: true }, inode }
    }
}

impl Folder for Sections {
    fn backing(&self) -> Backing<'_> {
        Backing::Scratch(self.0.real.parent().unwrap_or(Path::new("/")))
    }

    fn child(&self, name: &OsStr) -> Result<Option<Found>> {
        let MirroredPath { context, division, real, .. } = &self.0;
        let Some(number) = number_in(name) else { return Ok(None) };
        let version = context.store.open_guessing(context.root.file_beneath(real)?)?;
        let count = division.count(&version)?;
        let exists = number < count && name == OsStr::new(&self.name(number, count));
        Ok(exists.then(|| self.section(number, version.stamp.inode)))
    }

    fn children(&self) -> Result<Children> {
        let MirroredPath { context, division, real, shown } = &self.0;
        let count = |version: Version| Some((division.count(&version).ok()?, version.stamp.inode));
        // One log that cannot be read must not fail `ls -R`.
        let (count, inode) = context.open_log(real, shown).ok().and_then(count).unwrap_or_default();
        let log = self.clone();
        let at = move |number| (log.name(number, count).into(), log.section(number, inode));
        Ok(Children { count, at: Box::new(at) })
    }

    fn new_file(&self, name: &OsStr) -> Allowed<NewFile> {
        let noun = self.0.division.noun();
        match number_in(name) {
            None => Ok(NewFile::Temporary),
            Some(_) => Err(Denied::because(
                format!("{noun}s cannot be added"),
                format!("add the rows to the {noun} before, or to the log under sessions/"),
            )),
        }
    }
}
