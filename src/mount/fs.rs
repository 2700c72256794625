//! The filesystem: its parts, and the operations on names that need several of them.
//! Unlinking a log only hides it; other files pass through to the store.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::attr::{self, Attr};
use super::cached::Extent;
use super::changes::Changes;
use super::context::{MountContext, MountSettings};
use super::errno::{Errno, Result};
use super::files::{Caching, Files, Flock, OpenMode, PlainFile, Services};
use super::guests::Guest;
use super::kernel::Kernel;
use super::listing::Listings;
use super::nodes::{Node, Nodes};
use super::processes::{Caller, Processes};
use super::rename::Rename;
use super::saving::Saver;
use super::tree::{Destination, FolderInMount, IncomingFile, Provisional, Tree};
use super::view::{Backing, FileKind, Found, Target, TreeEntry};
use super::{advice, control};
use crate::agents::layout;
use crate::store::{Store, commit};

/// How long to wait for a writer that has begun and not yet closed its file.
const PATIENCE: Duration = Duration::from_secs(5);

/// The mode and owner of something new.
#[derive(Clone, Copy, Debug)]
pub struct Ownership {
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
}

impl Ownership {
    /// The kernel has applied the caller's umask already, and ours must not count.
    fn give(self, real: &Path, mask: u32) -> Result<()> {
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::lchown(real, Some(self.uid), Some(self.gid))?;
        }
        Ok(fs::set_permissions(real, fs::Permissions::from_mode(self.mode & mask))?)
    }
}

pub struct Fs {
    pub services: Arc<Services>,
    tree: Arc<Tree>,
    pub files: Files,
    pub listings: Listings,
}

impl Fs {
    pub fn new(store: Store, settings: MountSettings) -> Self {
        if !settings.read_only {
            store.recover();
        }
        let context = MountContext::new(store, settings);
        let tree = Arc::new(Tree::new(&context));
        let services = Arc::new(Services {
            nodes: Nodes::new(tree.top()),
            processes: Processes::default(),
            saver: Saver::new(&context),
            kernel: Kernel::default(),
            top_attributes: Default::default(),
            context,
        });
        let (files, listings) = (Files::new(services.clone()), Listings::new(services.clone(), tree.clone()));
        Self { services, tree, files, listings }
    }

    /// Like [`Self::lookup`], but refuses a file that a guest may not see. A folder is never refused: the kernel
    /// would drop its name for every user, and one of them may be working in it.
    pub fn lookup_as(
        &self,
        guest: Option<&Guest>,
        caller: Caller,
        parent: u64,
        name: &OsStr,
    ) -> Result<Attr> {
        let Some(guest) = guest else { return self.lookup(caller, parent, name) };
        let place = self.services.nodes.folder(parent)?;
        let attr = self.lookup(caller, parent, name)?;
        if attr.kind == FileKind::Folder || place.folder.shows_to(guest, name) {
            return Ok(attr);
        }
        log::debug!("the store does not let the user of thread {} read node {:x}", caller.0, attr.id);
        self.services.nodes.forget(attr.id, 1);
        Err(Errno(libc::EACCES))
    }

    pub fn lookup(&self, caller: Caller, parent: u64, name: &OsStr) -> Result<Attr> {
        let (nodes, folder) = (&self.services.nodes, self.services.nodes.folder(parent)?);
        let path = folder.path.join(name);
        if let Some(node) = self.files.new_file(&path) {
            nodes.look_up_again(&node);
            match self.announce(&node) {
                Err(Errno::NOT_FOUND) => {}
                attr => return attr,
            }
        }
        let found = self.tree.visible_child(&folder, name)?;
        if matches!(found.entry, TreeEntry::Text { .. } | TreeEntry::Checked(_))
            && nodes.is_writer(caller, &path)
        {
            return self.announce(&nodes.private(path, found));
        }
        if let TreeEntry::Text { target, .. } = &found.entry
            && nodes.is_reader(caller, &path)
        {
            let extent = Extent::new(self.services.context.open_log(&target.stored, &path)?, target)?;
            return self.announce(&nodes.unshared(path, found.clone(), target.clone(), extent));
        }
        let node = nodes.look_up(path.clone(), found.clone());
        let attr = self.announce(&node)?;
        if !node.state().is_outdated {
            return Ok(attr);
        }
        nodes.forget(node.id, 1);
        self.announce(&nodes.look_up(path, found))
    }

    /// The attributes that give the kernel a node that was just looked up.
    fn announce(&self, node: &Node) -> Result<Attr> {
        attr::of(&self.services, node).inspect_err(|_| self.services.nodes.forget(node.id, 1))
    }

    pub fn get_attr(&self, caller: Caller, id: u64, handle: Option<u64>) -> Result<Attr> {
        let attr = attr::of(&self.services, &*self.services.nodes.get(id)?)?;
        handle.inspect(|&handle| self.files.note_cached_read(caller, handle));
        Ok(attr)
    }

    pub fn set_attr(
        &self,
        caller: Caller,
        id: u64,
        handle: Option<u64>,
        size: Option<u64>,
        changes: Changes,
    ) -> Result<Attr> {
        let (node, files) = (self.services.nodes.get(id)?, &self.files);
        match (size, handle) {
            (None, _) => {}
            (Some(size), Some(handle)) => files.truncate(Some(caller), handle, size)?,
            // `truncate(2)` has no `close` to wait for.
            (Some(size), None) => {
                let (handle, _) = files.open(caller, &node, OpenMode::WRITE)?;
                let saved = files
                    .truncate(Some(caller), handle, size)
                    .and_then(|()| files.flush(caller, handle, false));
                files.release(handle);
                saved?;
            }
        }
        attr::change(&self.services, &node, changes)?;
        attr::of(&self.services, &node)
    }

    pub fn read_link(&self, id: u64) -> Result<PathBuf> {
        let TreeEntry::Link { target, .. } = self.services.nodes.get(id)?.entry() else {
            return Err(Errno::INVALID);
        };
        Ok(target)
    }

    pub fn open(&self, caller: Caller, id: u64, mode: OpenMode) -> Result<(u64, Caching)> {
        self.files.open(caller, &self.services.nodes.get(id)?, mode)
    }

    /// Reads ahead for a node that was just opened. This may list folders, so the reader should have its answer first.
    pub fn read_ahead_of(&self, id: u64) {
        if let Ok(TreeEntry::Text { target: Target { stored, section: None }, .. }) =
            self.services.nodes.get(id).map(|node| node.entry())
        {
            self.services.context.prefetch.note_read(&stored);
        }
    }

    pub fn create(
        &self,
        caller: Caller,
        parent: u64,
        name: &OsStr,
        ownership: Ownership,
        mode: OpenMode,
    ) -> Result<(Attr, u64)> {
        let (nodes, folder) = (&self.services.nodes, self.services.nodes.folder(parent)?);
        let path = folder.path.join(name);
        let arrival = self.tree.arrival_by_create(&folder, name, mode)?;
        let was_hidden = self.tree.hidden.contains(&path);
        self.tree.hidden.reveal(&path);
        let (node, handle) = match (arrival, self.tree.child(&folder, name)) {
            (IncomingFile::Plain(real), Err(_)) => {
                let mut plain = PlainFile::open(&self.services, &real, mode, Some(ownership.mode))?;
                ownership.give(&real, 0o777)?;
                self.note_backup(caller, &mut plain, &folder, name);
                let node = nodes.look_up(path, self.tree.child(&folder, name)?);
                let handle = self.files.add_plain(&node, plain);
                (node, Ok(handle))
            }
            (
                IncomingFile::Judged(destination @ (Destination::NewLog(_) | Destination::Checked(_))),
                Err(_),
            ) => {
                let node = nodes.private(path, destination.entry().into());
                let Ownership { mode: permissions, uid, gid } = ownership;
                let like =
                    Changes { mode: Some(permissions), uid: Some(uid), gid: Some(gid), modified: None };
                let handle = self.files.create(&node, destination, mode, like);
                (node, handle)
            }
            (_, Ok(found)) if was_hidden => {
                let node = nodes.private(path, found);
                let opened = self.files.open(caller, &node, OpenMode { write: true, truncate: true, ..mode });
                (node, opened.map(|(handle, _)| handle))
            }
            // It appeared after the kernel's lookup, which this makes it repeat.
            _ => {
                nodes.expect_writer(caller, path);
                return Err(Errno::STALE);
            }
        };
        let handle = handle.inspect_err(|_| nodes.forget(node.id, 1))?;
        Ok((self.announce(&node).inspect_err(|_| self.files.release(handle))?, handle))
    }

    /// vim, nano and Emacs copy `log` to `log~` just before they save.
    fn note_backup(&self, caller: Caller, file: &mut PlainFile, folder: &FolderInMount, name: &OsStr) {
        let original = name.to_str().and_then(|name| name.strip_suffix('~'));
        if let Some(Ok(Found { entry: TreeEntry::Text { target, .. }, .. })) =
            original.map(|name| self.tree.child(folder, name.as_ref()))
        {
            file.writer.process(caller, &self.services.processes).set_copying(Some(target.stored));
        }
    }

    pub fn make_folder(
        &self,
        caller: Caller,
        parent: u64,
        name: &OsStr,
        ownership: Ownership,
    ) -> Result<Attr> {
        let real = self.tree.new_folder(&self.services.nodes.folder(parent)?, name)?;
        fs::DirBuilder::new().mode(0o700).create(&real)?;
        ownership.give(&real, 0o7777)?;
        self.lookup(caller, parent, name)
    }

    pub fn remove(&self, parent: u64, name: &OsStr) -> Result<()> {
        let Services { context, nodes, processes, .. } = &*self.services;
        let folder = nodes.folder(parent)?;
        let (path, hidden) = (folder.path.join(name), &self.tree.hidden);
        if self.files.new_file(&path).is_some() {
            // The `release` of a file that was just closed may still be on its way.
            context.activity.wait_for_reports();
            return if self.files.give_up_new(&path) { Ok(()) } else { Err(Errno::FORBIDDEN) };
        }
        let found = self.tree.visible_child(&folder, name)?;
        match &found.entry {
            _ if context.read_only => return Err(Errno::READ_ONLY),
            TreeEntry::Text { target, writable: true } => {
                hidden.hide(path.clone(), Some(advice::not_deleted(target)))
            }
            TreeEntry::Checked(file) => {
                hidden.hide(path.clone(), Some(advice::file_not_deleted(file.path())))
            }
            TreeEntry::Plain { real, writable: true } if self.tree.is_lock(real) => {
                hidden.hide(path.clone(), None)
            }
            TreeEntry::Plain { real, writable: true } | TreeEntry::Link { real: Some(real), .. } => {
                fs::remove_file(real)?;
                processes.forget_file(real);
            }
            TreeEntry::Folder(folder) => match folder.backing() {
                Backing::Real(real) if parent != super::nodes::TOP => commit::remove_unused_folder(real)?,
                Backing::Real(_) | Backing::Scratch(_) => return Err(Errno::FORBIDDEN),
                Backing::None | Backing::ReadOnly(_) => return Err(Errno::READ_ONLY),
            },
            _ => return Err(Errno::READ_ONLY),
        }
        nodes.at(&path, &found).inspect(|node| nodes.retire(node));
        Ok(())
    }

    pub fn rename(&self, caller: Caller, from: (u64, &OsStr), to: (u64, &OsStr)) -> Result<()> {
        Rename { services: &self.services, tree: &self.tree, files: &self.files, caller }.run(from, to)
    }

    pub fn flock(&self, caller: Caller, id: u64, handle: u64, lock: Flock, waits: bool) -> Result<()> {
        let (context, node) = (&self.services.context, self.services.nodes.get(id)?);
        let real = match node.entry() {
            TreeEntry::Plain { real, .. } if self.tree.is_lock(&real) && lock != Flock::None => {
                context.notices.refused(&node.path(), &advice::agent_on_mount(context, &real), None);
                return Err(Errno(libc::ENOLCK));
            }
            TreeEntry::Plain { real, .. } => real,
            TreeEntry::Text { target, .. } => target.stored,
            TreeEntry::Checked(file) => file.path().to_owned(),
            _ => return Ok(()),
        };
        self.files.flock(caller, handle, &real, lock, waits)
    }

    /// There are no hard links. An agent makes one to put a new log in place.
    pub fn link(&self, parent: u64, name: &OsStr) -> Errno {
        let (context, folder) = (&self.services.context, self.services.nodes.folder(parent));
        if let Ok(path) = folder.map(|folder| folder.path.join(name))
            && layout::agent_named(&path).is_some()
        {
            context.notices.refused(&path, &advice::agent_on_mount(context, &path), None);
        }
        Errno::FORBIDDEN
    }

    pub fn sync(&self, caller: Caller, id: u64, handle: u64) -> Result<()> {
        if self.services.nodes.get(id)?.path() == Path::new(control::NAME) {
            self.finish_pending_saves();
        }
        self.files.flush(caller, handle, true)
    }

    pub fn finish_pending_saves(&self) {
        let activity = &self.services.context.activity;
        activity.wait_for_saves(PATIENCE, || self.files.has_drafts());
        self.files.new_files().iter().for_each(|path| _ = self.files.give_up_new(path));
        self.store_provisional_files();
        activity.wait_for_reports();
        self.tree.hidden.bring_all_back();
    }

    /// Stores the files that were taken for temporary ones and never renamed. A refusal goes to `errors`.
    fn store_provisional_files(&self) {
        let rename =
            Rename { services: &self.services, tree: &self.tree, files: &self.files, caller: Caller(0) };
        for Provisional { real, path, file } in self.tree.take_provisional() {
            let _ = rename.file(&real, &path, IncomingFile::Judged(Destination::Checked(file)));
        }
    }

    /// Nothing that was written is lost, even if its writer never finished.
    pub fn shut_down(&self) {
        let activity = &self.services.context.activity;
        self.store_provisional_files();
        activity.close();
        activity.wait_for_reports();
        self.files.give_up_all();
        self.tree.hidden.bring_all_back();
        self.tree.remove_scratch();
    }
}
