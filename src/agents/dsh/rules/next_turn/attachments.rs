//! Images and files that messages name by hash, against the objects in the home.
//!
//! An image whose object is unusable fails every turn with a model that is sent images. That is certain only in
//! the home that is in use: a copy of a home may lack what its owner's machine has.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::super::report::Report;
use super::super::surroundings::Surroundings;
use super::failure::Failure;
use super::{Effect, Finding};
use crate::agents::dsh::home::attachments::{FILES, IMAGES, is_hash, place};
use crate::agents::{Problem, Rule};
use crate::frames::{FileSource, Source};
use crate::printable::Printable;
use crate::rows::json::Value;
use crate::sys::fs::File;

/// A larger object is compared by size alone. The harness stores no image that large.
const MOST_HASHED_BYTES: u64 = 64 << 20;

/// The harness may have rights that we lack.
const UNREADABLE: &str = "cannot be read";

/// An `image` or `file` block.
#[derive(Debug)]
pub struct Attachment {
    /// For an image, how many come before it in its message.
    pub image: Option<usize>,
    /// `None` if the id is malformed.
    hash: Option<String>,
    bytes: Option<u64>,
    /// What an image's reference says of it.
    shape: Option<Shape>,
    /// Says which block it is, and lacks what is wrong.
    problem: Problem,
}

/// The place in [`MEDIA_TYPES`], width and height.
type Shape = (usize, u64, u64);

const MEDIA_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/webp", "image/gif"];

impl Attachment {
    pub fn new(block: Value<'_>, image: Option<usize>, report: &Report) -> Self {
        let keys = ["attachmentId", "name", "bytes", "mediaType", "width", "height"];
        let [id, name, bytes, media_type, width, height] = block.get("attachment").pick(keys, |_| {});

        let hash = id
            .string()
            .and_then(|id| Some(id.strip_prefix("sha256:").filter(|hash| is_hash(hash))?.to_owned()));
        let media_type = MEDIA_TYPES.into_iter().position(|known| media_type.is(known));
        let shape = media_type
            .zip(width.count().zip(height.count()))
            .map(|(kind, (width, height))| (kind, width, height));
        let what = if image.is_some() { "image" } else { "file" };
        let text = format!("is the {what} {}", if name.is_string() { name } else { id });
        let problem = Problem { about: hash.clone(), ..report.warning_at(Rule::Attachment, block, text) };
        Self { image, hash, bytes: bytes.count(), shape, problem }
    }
}

/// What an object is, if it has the hash of its name.
#[derive(Clone, Copy, Debug)]
struct Object {
    bytes: u64,
    shape: Option<Shape>,
}

/// Whether the model of the last request was sent images, and whether that of the next will be. `None` if the log
/// does not tell.
#[derive(Clone, Copy)]
pub struct Sending {
    pub last: Option<bool>,
    pub next: Option<bool>,
}

pub struct Attachments<'a> {
    surroundings: &'a Surroundings,
    sending: Sending,
    failure: Option<&'a Failure>,
    seen: FxHashMap<PathBuf, Result<Object, &'static str>>,
}

impl<'a> Attachments<'a> {
    pub fn new(surroundings: &'a Surroundings, sending: Sending, failure: Option<&'a Failure>) -> Self {
        Self { surroundings, sending, failure, seen: FxHashMap::default() }
    }

    /// The paths outside the log that it has looked at.
    pub fn into_paths(self) -> impl Iterator<Item = PathBuf> {
        let home = (!self.seen.is_empty()).then(|| self.surroundings.home()).flatten();
        let folder = home.map(|home| home.attachments.clone());
        self.seen.into_keys().chain(folder)
    }

    pub fn check(&mut self, attachment: Attachment) -> Option<Finding> {
        let Attachment { image, hash, bytes, shape, mut problem } = attachment;
        // The model is sent a file's path, not its bytes.
        let may_be_sent = image.is_some() && self.sending.next != Some(false);
        let effect = if may_be_sent { Effect::MayFail } else { Effect::Harmless };
        let is_complete = bytes.is_some() && (image.is_none() || shape.is_some());
        let Some(hash) = hash.filter(|_| is_complete) else {
            problem.message += ", whose attachment lacks a valid id, size or type";
            return Some(Finding {
                problem: problem.with_fix("correct it, or run `sessionfs repair --warnings`"),
                effect,
            });
        };
        let objects = if image.is_some() { IMAGES } else { FILES };
        // Without a home, only the references themselves are judged.
        let home = self.surroundings.home()?;
        let path = home.attachments.join(place(objects, &hash));
        let object = *self.seen.entry(path.clone()).or_insert_with(|| inspect(&path, &hash));
        let fault = match object {
            Err(fault) => fault,
            Ok(object) if Some(object.bytes) != bytes => "has another size than the log says",
            Ok(object) if image.is_some() && object.shape.is_some_and(|found| Some(found) != shape) => {
                "has another type, width or height than the log says"
            }
            Ok(_) => return None,
        };
        problem.message +=
            &format!(", whose object {} {fault}", Printable(path.as_os_str().as_encoded_bytes()));
        problem.is_outside_log = object.is_err();
        // A root that came without its attachments may be whole on its owner's machine, and its last turn may
        // have failed there for the network: DSH has the same words for both.
        let has_folder = home.attachments.is_dir();
        if !may_be_sent || !has_folder && !home.is_in_use {
            return Some(Finding { problem, effect: Effect::Harmless });
        }
        let is_certain = home.is_in_use && self.sending.next == Some(true) && fault != UNREADABLE;
        let failure =
            self.failure.filter(|failure| failure.fits(&problem) && self.sending.last != Some(false));
        let has_failed_a_turn = failure.is_some_and(|failure| {
            has_folder || failure.time.is_some_and(|time| self.surroundings.was_written_here(time))
        });
        problem.is_mended_only_on_request = !has_failed_a_turn && (is_certain || failure.is_some());
        let effect = if is_certain || failure.is_some() { Effect::Fails } else { Effect::Harmless };
        Some(Finding { problem, effect })
    }
}

fn inspect(path: &Path, hash: &str) -> Result<Object, &'static str> {
    let describe = |error: io::Error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => "is missing",
        _ => UNREADABLE,
    };
    let metadata = path.metadata().map_err(describe)?;
    if !metadata.is_file() {
        return Err("is no regular file");
    } else if metadata.len() > MOST_HASHED_BYTES {
        return Ok(Object { bytes: metadata.len(), shape: None });
    }
    let file = File::open(path).map_err(describe)?;
    if FileSource::new(&file, metadata.len()).sha256().map_err(|_| UNREADABLE)? != hash {
        return Err("does not have the hash of its name");
    }
    Ok(Object { bytes: metadata.len(), shape: shape_of(path) })
}

fn shape_of(path: &Path) -> Option<Shape> {
    use imagesize::ImageType::{Gif, Jpeg, Png, Webp};
    let mut file = io::BufReader::new(File::open(path).ok()?);
    let kind = imagesize::reader_type(&mut file).ok()?;
    let size = kind.reader_size(&mut file).ok()?;
    let index = [Png, Jpeg, Webp, Gif].iter().position(|known| *known == kind)?;
    Some((index, size.width as u64, size.height as u64))
}
