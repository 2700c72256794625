//! Making and removing names. Unlinking a log only hides it; other files pass through to the store.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::attr::Attr;
use super::changes::Changes;
use super::editor::Editor;
use super::errno::{Errno, Result};
use super::handles::{Body, Handle, OpenPlain, OpenText, Unborn};
use super::open::OpenMode;
use super::processes::Acquaintance;
use super::tree::{Entry, Found, Target, View};
use super::{Caller, Fs, tree};
use crate::agents::layout;
use crate::error::{Error, ErrorKind};
use crate::printable;
use crate::store::commit;
use crate::store::commit::is_temporary_name;

/// What a file that arrives under a name becomes.
pub enum Destination {
    /// The next version of this.
    Log(Target),
    NewLog(Target),
    /// The harness's lock, which is never replaced.
    Lock(PathBuf),
    Plain(PathBuf),
}

/// The mode and owner of something new.
#[derive(Clone, Copy, Debug)]
pub struct Birth {
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
}

impl Birth {
    /// The kernel has applied the caller's umask already, and ours must not count.
    fn give(self, real: &Path, mask: u32) -> Result<()> {
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::lchown(real, Some(self.uid), Some(self.gid))?;
        }
        Ok(fs::set_permissions(real, fs::Permissions::from_mode(self.mode & mask))?)
    }
}

impl Fs {
    pub(super) fn destination(&self, folder: &Entry, path: &Path, name: &OsStr) -> Result<Destination> {
        let real = self.folder_for_files(folder, path)?.join(name);
        let is_in_store = matches!(folder, Entry::Folder { view: View::Sessions, .. }) && self.only.is_none();
        let forbid = |why: &str| Err(self.forbid(&path.join(name), why));
        match self.child(folder, path, name).map(|found| found.entry) {
            Ok(Entry::Text { target, .. }) => Ok(Destination::Log(target)),
            Ok(Entry::Plain { .. }) if is_in_store && layout::is_lock(name.as_ref()) => {
                Ok(Destination::Lock(real))
            }
            Ok(Entry::Plain { real, writable: true }) => Ok(Destination::Plain(real)),
            Ok(Entry::Plain { .. } | Entry::Link { .. }) => {
                forbid("this file cannot be replaced here; change it in the store")
            }
            Ok(_) => Err(Errno::IS_A_FOLDER),
            Err(error) if error != Errno::NOT_FOUND => Err(error),
            Err(_) if matches!(folder, Entry::Frames { .. }) && tree::number_in(name).is_some() => forbid(
                "frames cannot be added; add the rows to the frame before, or to the log under sessions/",
            ),
            Err(_) if !is_in_store => Ok(Destination::Plain(real)),
            Err(_) if layout::blocks_root(&real) => forbid(
                "this name in a project folder would stop the harness from listing the root; choose another",
            ),
            Err(_) if layout::is_log_name(name) && layout::without_suffix(name).is_some() => {
                forbid("the mount holds logs as text; decompress this file, or copy it into the store itself")
            }
            // Such as a link that leads out of the root, which does not show.
            Err(_) if is_temporary_name(name) || fs::symlink_metadata(&real).is_ok() => {
                forbid("this name is taken in the store; choose another")
            }
            Err(_) if layout::agent_named(&real).is_some() => {
                let agent = layout::agent_of(&real);
                let stored = || agent.path_for_new_log(&real, self.store.config.compression);
                match agent.misplacement(&real, &self.root) {
                    Some(why) => forbid(&why),
                    None => Ok(Destination::NewLog(Target { stored: stored(), frame: None })),
                }
            }
            Err(_) => Ok(Destination::Plain(real)),
        }
    }

    pub(super) fn forbid(&self, path: &Path, why: &str) -> Errno {
        self.notices.refused(path, &Error::new(ErrorKind::Invalid, path, "not-allowed", why), None);
        Errno::FORBIDDEN
    }

    pub(super) fn create(
        &self,
        caller: Caller,
        parent: u64,
        name: &OsStr,
        birth: Birth,
        mode: OpenMode,
    ) -> Result<(Attr, u64)> {
        let (folder, folder_path) = self.nodes.get(parent)?.place();
        let path = folder_path.join(name);
        let destination = self.destination(&folder, &folder_path, name)?;
        let was_hidden = self.hidden.contains(&path);
        self.hidden.reveal(&path);
        let (node, handle) = match destination {
            Destination::NewLog(target) if self.handles.unborn_at(&path).is_none() => {
                let editor = Editor::open(&self.store, None, mode)?;
                let draft = editor.glimpse.clone();
                draft.change(Changes {
                    mode: Some(birth.mode),
                    uid: Some(birth.uid),
                    gid: Some(birth.gid),
                    modified: None,
                });
                let node = self
                    .nodes
                    .look_up(path.clone(), Found::made_up(Entry::NewLog { stored: target.stored.clone() }));
                let text = OpenText {
                    target,
                    path: path.clone(),
                    stored: None,
                    reader: Acquaintance::default(),
                    editor: Some(editor),
                };
                let handle = Handle::new(node.clone(), Body::Text(Box::new(text)));
                self.handles.unborn.lock().insert(path, Unborn { handle: handle.clone(), draft });
                (node, self.register(&handle))
            }
            Destination::Plain(real) => {
                let file = self.open_plain(&real, mode, Some(birth.mode))?;
                birth.give(&real, 0o777)?;
                let mut plain = OpenPlain::new(file, mode);
                self.note_backup(caller, &mut plain, (&folder, &folder_path), name);
                let node = self.nodes.look_up(path, self.child(&folder, &folder_path, name)?);
                (node.clone(), self.register(&Handle::new(node, Body::Plain(plain))))
            }
            // It appeared after the kernel's lookup, which this makes it repeat.
            _ if !was_hidden => return Err(Errno::STALE),
            _ => {
                let node = self.nodes.look_up(path, self.child(&folder, &folder_path, name)?);
                let opened = self.open(node.id, OpenMode { write: true, truncate: true, ..mode });
                (node.clone(), opened.inspect_err(|_| self.nodes.forget(node.id, 1))?.0)
            }
        };
        let attr = self.attr(&node, caller, Some(handle)).inspect_err(|_| {
            self.release(handle);
            self.nodes.forget(node.id, 1);
        })?;
        Ok((attr, handle))
    }

    /// vim, nano and Emacs copy `log` to `log~` just before they save.
    fn note_backup(
        &self,
        caller: Caller,
        file: &mut OpenPlain,
        (folder, path): (&Entry, &Path),
        name: &OsStr,
    ) {
        let original = name.to_str().and_then(|name| name.strip_suffix('~'));
        if let Some(Entry::Text { target, .. }) =
            original.and_then(|name| Some(self.child(folder, path, name.as_ref()).ok()?.entry))
        {
            file.writer.meet(caller, &self.processes).set_copying(Some(target.stored));
        }
    }

    pub(super) fn make_folder(
        &self,
        caller: Caller,
        parent: u64,
        name: &OsStr,
        birth: Birth,
    ) -> Result<Attr> {
        let (folder, path) = self.nodes.get(parent)?.place();
        let real = self.new_folder_path(&folder, &path, name)?;
        fs::DirBuilder::new().mode(0o700).create(&real)?;
        birth.give(&real, 0o7777)?;
        self.announce(caller, path.join(name), Found::made_up(Entry::Folder { real, view: View::Sessions }))
    }

    pub(super) fn new_folder_path(&self, folder: &Entry, path: &Path, name: &OsStr) -> Result<PathBuf> {
        match folder {
            _ if self.read_only => Err(Errno::READ_ONLY),
            _ if layout::is_log_name(name)
                || is_temporary_name(name)
                || self.hidden.contains(&path.join(name)) =>
            {
                Err(self.forbid(&path.join(name), "a folder cannot have the name of a log; choose another"))
            }
            Entry::Folder { real, view: View::Sessions } if self.only.is_none() => {
                Ok(self.beneath(real)?.join(name))
            }
            Entry::Folder { .. } | Entry::Frames { .. } => Err(Errno::FORBIDDEN),
            _ => Err(Errno::READ_ONLY),
        }
    }

    pub(super) fn remove(&self, parent: u64, name: &OsStr) -> Result<()> {
        let (folder, folder_path) = self.nodes.get(parent)?.place();
        let (found, path) = (self.visible_child(&folder, &folder_path, name)?, folder_path.join(name));
        match &found.entry {
            _ if self.read_only => return Err(Errno::READ_ONLY),
            Entry::Text { target, writable: true } => self.hide_log(&path, target),
            Entry::Plain { real, writable: true }
                if layout::is_lock(name.as_ref()) && real.starts_with(&self.root) =>
            {
                self.hidden.hide(path.clone(), None)
            }
            Entry::Plain { real, writable: true } | Entry::Link { real } => {
                fs::remove_file(real)?;
                self.processes.forget_file(real);
            }
            Entry::Folder { real, view: View::Sessions } => commit::remove_unused_folder(real)?,
            Entry::NewLog { .. } if self.give_up_unborn(&path) => {}
            Entry::Folder { .. } | Entry::Frames { .. } | Entry::NewLog { .. } => {
                return Err(Errno::FORBIDDEN);
            }
            _ => return Err(Errno::READ_ONLY),
        }
        self.nodes.at(&path, &found).inspect(|node| self.nodes.retire(node));
        Ok(())
    }

    pub(super) fn hide_log(&self, path: &Path, target: &Target) {
        let message = match target.frame {
            None => format!(
                "the mount deletes and moves no logs, so this one is back; to take it out of the store, run \
                 `sessionfs quarantine {}`",
                printable::path_word(&target.stored)
            ),
            Some(_) => {
                "the mount deletes no frames, so this one is back; empty it instead, or take the whole log \
                        out of the store with `sessionfs quarantine`"
                    .to_owned()
            }
        };
        self.hidden.hide(
            path.to_owned(),
            Some(Error::new(ErrorKind::Invalid, &target.stored, "not-deleted", message)),
        );
    }
}
