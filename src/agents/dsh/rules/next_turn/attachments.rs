//! Checks the images and files that messages name by hash against the objects stored in DSH's home.
//!
//! If an image's object is unusable, every turn fails with a model that is sent images. That is certain only in the
//! home that DSH uses on this machine, because a copy of a home may lack objects that its owner's machine has.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::super::report::RuleReport;
use super::super::surroundings::LogEnvironment;
use super::failure::TurnFailure;
use super::{PendingProblem, TurnEffect};
use crate::agents::dsh::home::attachments::{FILES, IMAGES, is_hash, place};
use crate::agents::{Choice, Problem, Rule};
use crate::frames::{FileSource, Source};
use crate::printable::Printable;
use crate::rows::json::Value;
use crate::sys::fs::File;

/// A larger object is checked by its size alone. DSH stores no image that large.
const MOST_HASHED_BYTES: u64 = 64 << 20;

/// This fault does not prove that the next turn fails, because DSH may have permissions that sessionfs lacks.
const UNREADABLE: &str = "cannot be read";

/// An `image` or `file` block of a message.
#[derive(Debug)]
pub struct Attachment {
    /// For an image, the number of images before it in its message.
    pub image: Option<usize>,
    /// The hash in the attachment's id, or `None` if the id is malformed.
    hash: Option<String>,
    bytes: Option<u64>,
    /// The type and dimensions that the log states for an image.
    shape: Option<ImageFormat>,
    /// A problem that names the block. What is wrong with the attachment is appended to its message later.
    problem: Problem,
}

/// An image's media type as an index into [`MEDIA_TYPES`], its width and its height.
type ImageFormat = (usize, u64, u64);

const MEDIA_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/webp", "image/gif"];

impl Attachment {
    pub fn new(block: Value<'_>, image: Option<usize>, report: &RuleReport) -> Self {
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

/// The properties of a stored object whose contents match the hash in its name.
#[derive(Clone, Copy, Debug)]
struct StoredObject {
    bytes: u64,
    shape: Option<ImageFormat>,
}

/// Whether the model of the last request was sent images, and whether the model of the next request will be. Each is
/// `None` if the log does not tell.
#[derive(Clone, Copy)]
pub struct ImageSupport {
    pub last: Option<bool>,
    pub next: Option<bool>,
}

/// The checker of attachments. It inspects each stored object only once.
pub struct AttachmentChecker<'a> {
    surroundings: &'a LogEnvironment,
    sending: ImageSupport,
    failure: Option<&'a TurnFailure>,
    seen: FxHashMap<PathBuf, Result<StoredObject, &'static str>>,
}

impl<'a> AttachmentChecker<'a> {
    pub fn new(
        surroundings: &'a LogEnvironment,
        sending: ImageSupport,
        failure: Option<&'a TurnFailure>,
    ) -> Self {
        Self { surroundings, sending, failure, seen: FxHashMap::default() }
    }

    /// Returns the paths outside the log that the checks depended on.
    pub fn into_paths(self) -> impl Iterator<Item = PathBuf> {
        let home = (!self.seen.is_empty()).then(|| self.surroundings.home()).flatten();
        let folder = home.map(|home| home.attachments.clone());
        self.seen.into_keys().chain(folder)
    }

    pub fn check(&mut self, attachment: Attachment) -> Option<PendingProblem> {
        let Attachment { image, hash, bytes, shape, mut problem } = attachment;
        // The model is sent a file's path, not its bytes.
        let may_be_sent = image.is_some() && self.sending.next != Some(false);
        let effect = if may_be_sent { TurnEffect::MayFail } else { TurnEffect::Harmless };
        let is_complete = bytes.is_some() && (image.is_none() || shape.is_some());
        let Some(hash) = hash.filter(|_| is_complete) else {
            problem.message += ", whose attachment lacks a valid id, size or type";
            return Some(PendingProblem {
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
            &format!(", whose file {} {fault}", Printable(path.as_os_str().as_encoded_bytes()));
        problem.is_outside_log = object.is_err();
        // A root that was copied without its attachments may be complete on its owner's machine. Its last turn may
        // have failed there because of the network, since DSH gives the same error for both causes.
        let has_folder = home.attachments.is_dir();
        if !may_be_sent || !has_folder && !home.is_in_use {
            return Some(PendingProblem { problem, effect: TurnEffect::Harmless });
        }
        let is_certain = home.is_in_use && self.sending.next == Some(true) && fault != UNREADABLE;
        let failure =
            self.failure.filter(|failure| failure.fits(&problem) && self.sending.last != Some(false));
        let has_failed_a_turn = failure.is_some_and(|failure| {
            has_folder || failure.time.is_some_and(|time| self.surroundings.was_written_here(time))
        });
        problem.is_mended_only_on_request = !has_failed_a_turn && (is_certain || failure.is_some());
        if problem.is_mended_only_on_request {
            let purpose = "if the file cannot be restored: to put a note in its place";
            problem.choices.push(Choice::command(purpose, "repair", ["--warnings".to_owned()]));
        }
        let effect = if is_certain || failure.is_some() { TurnEffect::Fails } else { TurnEffect::Harmless };
        Some(PendingProblem { problem, effect })
    }
}

fn inspect(path: &Path, hash: &str) -> Result<StoredObject, &'static str> {
    let describe = |error: io::Error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => "is missing",
        _ => UNREADABLE,
    };
    let metadata = path.metadata().map_err(describe)?;
    if !metadata.is_file() {
        return Err("is no regular file");
    } else if metadata.len() > MOST_HASHED_BYTES {
        return Ok(StoredObject { bytes: metadata.len(), shape: None });
    }
    let file = File::open(path).map_err(describe)?;
    if FileSource::new(&file, metadata.len()).sha256().map_err(|_| UNREADABLE)? != hash {
        return Err("does not have the hash of its name");
    }
    Ok(StoredObject { bytes: metadata.len(), shape: image_format_of(path) })
}

fn image_format_of(path: &Path) -> Option<ImageFormat> {
    use imagesize::ImageType::{Gif, Jpeg, Png, Webp};
    let mut file = io::BufReader::new(File::open(path).ok()?);
    let kind = imagesize::reader_type(&mut file).ok()?;
    let size = kind.reader_size(&mut file).ok()?;
    let index = [Png, Jpeg, Webp, Gif].iter().position(|known| *known == kind)?;
    Some((index, size.width as u64, size.height as u64))
}
