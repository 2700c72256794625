//! Knows where a home keeps images and files, which is `attachments/v1/<kind>/<aa>/<sha256>`.

use std::path::{Path, PathBuf};

use super::DshHomes;
use crate::agents::Attachments;
use crate::sys;

pub const IMAGES: &str = "objects";
pub const FILES: &str = "file-objects";
/// This folder holds each file a second time, under its own name in a folder named after its hash.
pub const NAMED_FILES: &str = "files";

pub fn is_hash(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// Returns an attachment's path below `attachments`. `hash` must have passed [`is_hash`].
pub fn place(kind: &str, hash: &str) -> PathBuf {
    ["v1", kind, &hash[..2], hash].iter().collect()
}

/// Returns the attachments of the root's home, if it has one. An empty folder named `sessions` counts as the root
/// of a new home, so that a backup can be restored into it.
pub fn of_root(homes: &DshHomes, root: &Path) -> Option<Attachments> {
    let is_new = || root.ends_with("sessions") && root.is_dir() && sys::entries(root).next().is_none();
    (homes.of_root(root).is_some() || is_new())
        .then(|| Attachments { folder: homes.attachments_of(root), sha256_of })
}

fn sha256_of(below: &Path) -> Option<&str> {
    let hash = below.iter().nth(3)?.to_str().filter(|hash| is_hash(hash))?;
    let is_object = [IMAGES, FILES].iter().any(|kind| below == place(kind, hash));
    (is_object || below.parent()? == place(NAMED_FILES, hash)).then_some(hash)
}
