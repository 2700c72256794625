//! `history/P/0001.jsonl` and `rejected/P/0001.jsonl`: the texts that the state folder keeps of each log.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;

use super::sections::number_in;
use crate::agents::layout;
use crate::mount::context::MountContext;
use crate::mount::errno::Result;
use crate::mount::root::{regular, shown_name};
use crate::mount::view::{Backing, Children, Folder, Found, Target, TreeEntry};
use crate::store::save::KeptBase;
use crate::store::{HistorySection, history};
use crate::sys;

struct Kept {
    context: Arc<MountContext>,
    shelf: HistorySection,
    /// The folder or log that this is for.
    of: PathBuf,
}

pub fn top(context: &Arc<MountContext>, shelf: HistorySection) -> TreeEntry {
    TreeEntry::folder(Kept { context: context.clone(), shelf, of: context.root.folder.clone() })
}

impl Kept {
    fn folder(&self) -> Result<history::HistoryFolder> {
        if self.shelf == HistorySection::Rejected {
            self.context.activity.wait_for_reports();
        }
        Ok(history::HistoryFolder(self.context.store.history.mirror(self.shelf, &self.of)?))
    }

    fn child_in(&self, folder: &history::HistoryFolder, name: &OsStr) -> Option<Found> {
        let text = number_in(name).and_then(|number| folder.text(number));
        if let Some(real) = text.filter(|text| shown_name(text) == name) {
            let inode = regular(&real)?.ino();
            let entry = match self.shelf {
                HistorySection::History => TreeEntry::Text { target: Target::whole(real), writable: false },
                HistorySection::Rejected => TreeEntry::Plain { real, writable: false },
            };
            return Some(Found { entry, inode });
        }
        // `edit --from` looks for the base of a refused text beside it. No listing has it.
        let is_named = |base: &PathBuf| base.file_name() == Some(name);
        if self.shelf == HistorySection::Rejected
            && let Some(real) = folder.texts().iter().map(|(_, text)| KeptBase::file_of(text)).find(is_named)
        {
            return Some(Found {
                inode: regular(&real)?.ino(),
                entry: TreeEntry::Plain { real, writable: false },
            });
        }
        let is_shown = |of: &PathBuf| self.context.root.only.as_ref().is_none_or(|only| only == of);
        let has_folder = |of: &PathBuf| of.file_name().is_some_and(|name| folder.0.join(name).is_dir());
        let of = layout::stored_paths(&self.of.join(name)).filter(is_shown).find(has_folder)?;
        Some(TreeEntry::folder(Self { context: self.context.clone(), shelf: self.shelf, of }).into())
    }
}

impl Folder for Kept {
    fn backing(&self) -> Backing<'_> {
        Backing::ReadOnly(&self.of)
    }

    fn child(&self, name: &OsStr) -> Result<Option<Found>> {
        Ok(self.child_in(&self.folder()?, name))
    }

    fn children(&self) -> Result<Children> {
        let folder = self.folder()?;
        let paths = folder.texts().into_iter().map(|(_, text)| text).chain(sys::folders_in(&folder.0));
        let child =
            |path: PathBuf| Some((shown_name(&path).to_owned(), self.child_in(&folder, shown_name(&path))?));
        Ok(Children::sorted(paths.filter_map(child).collect()))
    }
}
