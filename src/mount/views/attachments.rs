//! `attachments/`: the images and files that logs name by hash, from the home around the root.
//!
//! Only such objects show, so that all that a backup takes can be restored. One is stored only whole and under its
//! own hash. It is never removed, and replaced only if it is corrupt.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;

use crate::agents::{Attachments, layout};
use crate::error::{self, Context as _, Error, ErrorKind};
use crate::frames::{FileSource, Source};
use crate::mount::context::MountContext;
use crate::mount::errno::{Errno, Result};
use crate::mount::guests::Guest;
use crate::mount::view::{Allowed, Backing, Checked, Children, Denied, Folder, Found, NewFile, TreeEntry};
use crate::printable;
use crate::rule::Rule;
use crate::store::commit::ChangeRecord;
use crate::store::history::{Action, Author};
use crate::sys::{self, Attributes};

/// What rsync and others call a file before they rename it. An attachment may be called so too: `.env.sample`.
static TEMPORARY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s-u)^\..*\.[[:alnum:]]{6}$").expect("it is a valid pattern"));

#[derive(Clone)]
struct AttachmentFolder {
    context: Arc<MountContext>,
    all: Arc<Attachments>,
    /// The top one is made when something is put into it.
    real: PathBuf,
}

pub fn top(context: &Arc<MountContext>) -> Option<TreeEntry> {
    let all = Arc::new(layout::attachments(&context.store.config.rules.homes, context.root.path())?);
    Some(TreeEntry::folder(AttachmentFolder { context: context.clone(), real: all.folder.clone(), all }))
}

impl AttachmentFolder {
    fn object(&self, path: PathBuf) -> Option<Arc<AttachmentFile>> {
        let hash = (self.all.sha256_of)(path.strip_prefix(&self.all.folder).ok()?)?.to_owned();
        Some(Arc::new(AttachmentFile { context: self.context.clone(), path, hash }))
    }

    fn show(&self, real: PathBuf) -> Option<Found> {
        match fs::symlink_metadata(&real).ok()? {
            found if found.is_dir() => Some(TreeEntry::folder(Self { real, ..self.clone() }).into()),
            found if found.is_file() => {
                Some(Found { entry: TreeEntry::Checked(self.object(real)?), inode: found.ino() })
            }
            _ => None,
        }
    }

    /// This folder, unless a part of its path has become a link since it was looked up.
    fn folder(&self) -> Result<&Path> {
        let mut below = self.real.ancestors().take_while(|folder| *folder != self.all.folder);
        if below.any(Path::is_symlink) { Err(Errno::NOT_FOUND) } else { Ok(&self.real) }
    }
}

impl Folder for AttachmentFolder {
    fn backing(&self) -> Backing<'_> {
        match self.real.parent() {
            Some(home) if !self.real.exists() => Backing::Scratch(home),
            _ => Backing::Real(&self.real),
        }
    }

    fn child(&self, name: &OsStr) -> Result<Option<Found>> {
        Ok(self.show(self.folder()?.join(name)))
    }

    fn children(&self) -> Result<Children> {
        let child = |(path, _): (PathBuf, _)| Some((path.file_name()?.to_owned(), self.show(path)?));
        Ok(Children::sorted(sys::entries(self.folder()?).filter_map(child).collect()))
    }

    /// The attachments lie outside the root, so only the home's own mode may be keeping other users out.
    fn shows_to(&self, guest: &Guest, _name: &OsStr) -> bool {
        self.all.folder.parent().is_none_or(|home| guest.may_enter(home))
    }

    fn could_be_temporary(&self, name: &OsStr) -> bool {
        TEMPORARY.is_match(name.as_encoded_bytes())
    }

    fn new_file(&self, name: &OsStr) -> Allowed<NewFile> {
        let object = self.object(self.folder()?.join(name)).map(|object| NewFile::Checked(object));
        object.ok_or_else(|| {
            Denied::because(
                "an attachment is stored only under its hash",
                "keep the path that it has in the backup",
            )
        })
    }

    fn new_folder(&self, name: &OsStr) -> Allowed<PathBuf> {
        sys::create_private_folders(&self.all.folder).map_err(Errno::from)?;
        Ok(self.folder()?.join(name))
    }
}

struct AttachmentFile {
    context: Arc<MountContext>,
    path: PathBuf,
    hash: String,
}

impl Checked for AttachmentFile {
    fn path(&self) -> &Path {
        &self.path
    }

    fn store(&self, bytes: &mut dyn Source, attributes: Attributes, author: &Author) -> error::Result<()> {
        let Self { context, path, hash } = self;
        let found = bytes.sha256().doing("read what was written", path)?;
        if found != *hash {
            let message = format!(
                "these bytes have the SHA-256 {found}, so the agent would refuse them under this name"
            );
            return Err(Error::new(ErrorKind::Invalid, path, Rule::Attachment, message)
                .with_hint("restore it from another backup"));
        }
        if let Ok(old) = sys::open_regular(path) {
            if FileSource::whole(&old).doing("read it", path)?.sha256().doing("read it", path)? == *hash {
                return Ok(());
            }
            let notes = vec![format!("{} did not have the hash of its name", printable::path(path))];
            context
                .store
                .quarantine(path, ChangeRecord { notes, ..ChangeRecord::new(author, Action::Quarantine) })?;
        }
        context.store.add_file(path, bytes, attributes, ChangeRecord::new(author, Action::Attach)).map(drop)
    }
}
