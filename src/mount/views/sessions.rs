//! `sessions/`: the root, with each log as text. Other files pass through, unless they would hurt the store.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::agents::layout;
use crate::mount::advice;
use crate::mount::context::MountContext;
use crate::mount::errno::{Errno, Result};
use crate::mount::root::{RootItem, RootItemKind};
use crate::mount::view::{Allowed, Backing, Children, Denied, Folder, Found, NewFile, Target, TreeEntry};
use crate::store::commit::is_temporary_name;
use crate::sys;

const ANOTHER: &str = "choose another";

struct Sessions {
    context: Arc<MountContext>,
    real: PathBuf,
}

pub fn top(context: &Arc<MountContext>) -> TreeEntry {
    TreeEntry::folder(Sessions { context: context.clone(), real: context.root.folder.clone() })
}

impl Sessions {
    fn show(&self, RootItem { real, inode, kind }: RootItem) -> Found {
        let entry = match kind {
            RootItemKind::Folder => TreeEntry::folder(Self { context: self.context.clone(), real }),
            RootItemKind::Log => TreeEntry::Text { target: Target::whole(real), writable: true },
            RootItemKind::File { is_shadowed } => TreeEntry::Plain { real, writable: !is_shadowed },
            RootItemKind::Link(target) => TreeEntry::Link { target, real: Some(real) },
        };
        Found { entry, inode }
    }

    /// The folder of a log that was mounted alone is not ours to write in.
    fn is_for_one_log(&self) -> bool {
        self.context.root.only.is_some()
    }
}

impl Folder for Sessions {
    fn backing(&self) -> Backing<'_> {
        if self.is_for_one_log() { Backing::Scratch(&self.real) } else { Backing::Real(&self.real) }
    }

    fn child(&self, name: &OsStr) -> Result<Option<Found>> {
        Ok(self.context.root.child(&self.real, name)?.map(|item| self.show(item)))
    }

    fn children(&self) -> Result<Children> {
        let items = self.context.root.children(&self.real)?.into_iter();
        Ok(Children::sorted(items.map(|(name, item)| (name, self.show(item))).collect()))
    }

    fn new_file(&self, name: &OsStr) -> Allowed<NewFile> {
        let MountContext { root, store, .. } = &*self.context;
        let real = root.beneath(&self.real)?.join(name);
        if self.is_for_one_log() {
            Ok(NewFile::Temporary)
        } else if layout::blocks_root(&real) {
            let why = "this name in a project folder would stop every session from being listed";
            Err(Denied::because(why, ANOTHER))
        } else if layout::is_log_name(name) && layout::without_suffix(name).is_some() {
            let hint = "decompress this file, or copy it into the store itself";
            Err(Denied::because("the mount holds logs as text", hint))
        } else if is_temporary_name(name) || fs::symlink_metadata(&real).is_ok() {
            // Such as a link that leads out of the root, which does not show.
            Err(Denied::because("this name is taken in the store", ANOTHER))
        } else if let Some(agent) = layout::agent_named(&real) {
            let Some(folders) = agent.session_folders() else { return Ok(NewFile::Log(real)) };
            match folders.misplacement(&real, &root.folder) {
                Some(why) => Err(Denied::Because(why, None)),
                None => Ok(NewFile::Log(folders.path_for_new_log(&real, store.config.compression))),
            }
        } else {
            Ok(NewFile::Plain(real))
        }
    }

    fn new_folder(&self, name: &OsStr) -> Allowed<PathBuf> {
        if layout::is_log_name(name) || is_temporary_name(name) {
            Err(Denied::because("a folder cannot have the name of a log", ANOTHER))
        } else if self.is_for_one_log() {
            Err(Errno::FORBIDDEN.into())
        } else {
            Ok(self.context.root.beneath(&self.real)?.join(name))
        }
    }

    fn may_move(&self, to: &Path) -> Allowed<()> {
        if let Some(log) = layout::find_logs(&self.real).map_err(Errno::from)?.first() {
            return Err(advice::not_moved(&self.real, log, Some(to)));
        }
        let moved = |(path, _): (PathBuf, _)| Some(to.join(path.file_name()?));
        if sys::entries(&self.real).filter_map(moved).any(|path| layout::blocks_root(&path)) {
            let why = "a .jsonl file in a project folder would stop every session from being listed";
            return Err(Denied::because(why, "rename that file first"));
        }
        Ok(())
    }
}
