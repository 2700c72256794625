//! Decides where a working folder may lie. An agent that came upon its files would take them for sessions, or would
//! refuse to list the root that holds them.

use std::path::{Path, PathBuf};

use crate::agents::layout;
use crate::error::{Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::own_folders::{self, Ours};
use crate::{printable, sys};

/// No agent looks for logs more than this many folders below its root.
const DEEPEST_IN_ROOT: usize = 4;

/// Fails if `folder` overlaps a root or one of sessionfs's own folders. `known` are roots or folders in them that the
/// caller knows of, and which may still be empty.
pub fn ensure_outside_stores(folder: &Path, known: &[PathBuf]) -> Result<()> {
    let refuse = |what: &str, other: &Path| {
        let message = format!("a working folder may not overlap {what} {}", printable::path(other));
        Err(Error::new(ErrorKind::Io(None), folder, ErrorCode::NotAllowed, message)
            .with_hint("name a folder outside it"))
    };
    let overlaps = |root: &&Path| sys::is_within(folder, root) || sys::is_within(root, folder);
    let around = || folder.ancestors().take(DEEPEST_IN_ROOT + 1).find(|above| layout::is_root(above));
    if let Some(root) = known.iter().map(PathBuf::as_path).find(overlaps).or_else(around) {
        return refuse("the root", root);
    }
    for (inner, above) in folder.ancestors().zip(folder.ancestors().skip(1)) {
        let ours = own_folders::within(above, |name| above.join(name).exists());
        if ours.contains(inner.file_name().unwrap_or_default()) {
            let what = match ours {
                Ours::Mount => "the mount",
                Ours::Working => "the working folder",
                _ => "the state folder",
            };
            return refuse(what, above);
        }
    }
    Ok(())
}
