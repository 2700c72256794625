//! Finds the images and files that imported logs name, and where each belongs in the home.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::sources::ImportSource;
use crate::agents::Version;
use crate::agents::dsh::edit::rows::refusal;
use crate::agents::dsh::home::attachments::is_hash;
use crate::error::{Context, Result};
use crate::frames::{FileSource, Source as _};
use crate::printable::Printable;
use crate::rows::json::{Scanner, Value};
use crate::rule::Rule;
use crate::sys;

const DEEPEST: u32 = 12;

#[derive(Clone, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    hash: String,
    /// A file is also stored under this name. For an image it is `None`.
    file_name: Option<String>,
    /// This is true if the reference is in a plugin's row or in a prompt's queued copy. It stays there even after
    /// the message has been repaired.
    is_quoted: bool,
}

pub fn collect(row: Value<'_>, found: &mut BTreeSet<Reference>) {
    if memchr::memmem::find(row.raw(), b"attachmentId").is_some() {
        let is_quoted = row.get("ignorable").raw() == b"true" || row.get("type").is("agent/inbox/spliced");
        collect_below(row, 0, is_quoted, found);
    }
}

/// Returns the attachments that the rows of a log name after the line `after`.
pub fn named_after(log: &Version, after: u64) -> Result<BTreeSet<Reference>> {
    let (mut found, mut scanner, mut rows) = (BTreeSet::new(), Scanner::default(), log.text.rows());
    let cue = memchr::memmem::Finder::new("attachmentId");
    while let Some(row) = rows.next_row().doing("read it", &log.path)? {
        if row.line > after
            && cue.find(row.bytes).is_some()
            && let Ok(document) = scanner.scan(row.bytes)
        {
            collect(document.root(), &mut found);
        }
    }
    Ok(found)
}

fn collect_below(value: Value<'_>, depth: u32, is_quoted: bool, found: &mut BTreeSet<Reference>) {
    let [kind, attachment] = value.pick(["type", "attachment"], |_| {});
    let id = attachment.get("attachmentId").string();
    if let Some(hash) = id.as_deref().and_then(|id| id.strip_prefix("sha256:")).filter(|hash| is_hash(hash)) {
        let file_name = kind.is("file").then(|| attachment.get("name").string().unwrap_or_default());
        found.insert(Reference { hash: hash.to_owned(), file_name, is_quoted });
    } else if depth < DEEPEST {
        let children = value.members().map(|member| member.value).chain(value.items());
        children.for_each(|child| collect_below(child, depth + 1, is_quoted, found));
    }
}

impl Reference {
    /// Returns the paths of this attachment below `attachments`. The one that is named by its hash comes first.
    pub fn places(&self) -> Vec<PathBuf> {
        let below = |shelf: &str| ["v1", shelf, &self.hash[..2], &self.hash].iter().collect::<PathBuf>();
        let Some(name) = &self.file_name else { return vec![below("objects")] };
        let is_one_name = Path::new(name).file_name() == Some(name.as_ref())
            && name.len() <= 255
            && !name.contains(['\\', '\0'])
            && !(cfg!(windows) && name.contains(':'));
        [below("file-objects")].into_iter().chain(is_one_name.then(|| below("files").join(name))).collect()
    }

    /// Adds to `planned` each path of this attachment that `store` lacks. Returns a warning if its bytes are found
    /// nowhere.
    pub fn plan(
        &self,
        given: &Path,
        source: &ImportSource,
        store: &Path,
        planned: &mut BTreeMap<PathBuf, PathBuf>,
    ) -> Result<Option<String>> {
        let places = self.places();
        let lacking = places.iter().map(|place| store.join(place));
        let lacking: Vec<_> =
            lacking.filter(|path| !planned.contains_key(path) && path.symlink_metadata().is_err()).collect();
        if lacking.is_empty() {
            return Ok(None);
        }
        let packed = source.attachments.iter().filter(|packed| packed.hash == self.hash);
        let packed = packed.map(|packed| (packed.file.clone(), self.may_be_litter(&packed.file_name)));
        let stores = source.stores.iter().map(PathBuf::as_path).chain([store]);
        let stored = stores.flat_map(|store| places.iter().map(move |place| (store.join(place), false)));
        let mut is_corrupt = false;
        for (file, may_be_litter) in packed.chain(stored).filter(|(file, _)| file.is_file()) {
            let opened = sys::open_regular(&file).doing("read it", &file)?;
            let mut bytes = FileSource::whole(&opened).doing("read it", &file)?;
            if bytes.sha256().doing("read it", &file)? == self.hash {
                planned.extend(lacking.into_iter().map(|path| (path, file.clone())));
                return Ok(None);
            }
            is_corrupt |= !may_be_litter;
        }
        if !is_corrupt {
            let what = self
                .file_name
                .as_ref()
                .map_or("an image".to_owned(), |name| format!("the file {}", Printable(name)));
            return Ok((!self.is_quoted)
                .then(|| format!("it names {what}, {}, that did not come with it", self.hash)));
        }
        let message = format!("the attachment {} does not have that hash, so DSH would refuse it", self.hash);
        Err(refusal(given, Rule::Attachment, message).with_hint("export it again, or import the log alone"))
    }

    /// Returns whether a file may be one that macOS puts beside others, such as `._NAME` or `.DS_Store`. It is not
    /// if the user attached a file of exactly that name.
    fn may_be_litter(&self, file_name: &str) -> bool {
        file_name.starts_with('.') && self.file_name.as_deref() != Some(file_name)
    }
}
