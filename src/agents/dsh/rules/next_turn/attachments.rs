//! Images and files that messages name by hash, against the objects in the home.

use std::cell::OnceCell;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::super::report::Report;
use super::super::surroundings::Surroundings;
use super::{Effect, Finding};
use crate::agents::dsh::home::attachments::{FILES, IMAGES, is_hash, place};
use crate::agents::{Problem, Rule};
use crate::frames::{FileSource, Source};
use crate::printable::Printable;
use crate::rows::json::Value;
use crate::sys::fs::File;

/// A larger object is compared by size alone. The harness stores no image that large.
const MOST_HASHED_BYTES: u64 = 64 << 20;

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

pub struct Attachments<'a> {
    surroundings: &'a Surroundings,
    /// Looked for at the first attachment. Without it, only the references themselves are judged.
    folder: OnceCell<Option<PathBuf>>,
    seen: FxHashMap<PathBuf, Result<Object, &'static str>>,
}

impl<'a> Attachments<'a> {
    pub fn new(surroundings: &'a Surroundings) -> Self {
        Self { surroundings, folder: OnceCell::new(), seen: FxHashMap::default() }
    }

    pub fn into_paths(self) -> impl Iterator<Item = PathBuf> {
        self.seen.into_keys()
    }

    pub fn check(&mut self, attachment: Attachment) -> Option<Finding> {
        let Attachment { image, hash, bytes, shape, mut problem } = attachment;
        // The model is sent a file's path, not its bytes.
        let effect = if image.is_some() { Effect::MayFail } else { Effect::Harmless };
        let is_complete = bytes.is_some() && (image.is_none() || shape.is_some());
        let Some(hash) = hash.filter(|_| is_complete) else {
            problem.message += ", whose attachment lacks a valid id, size or type";
            return Some(Finding {
                problem: problem.with_fix("correct it, or run `sessionfs repair --warnings`"),
                effect,
            });
        };
        let objects = if image.is_some() { IMAGES } else { FILES };
        let folder = self.folder.get_or_init(|| self.surroundings.attachments()).as_ref()?;
        let path = folder.join(place(objects, &hash));
        let fault = match *self.seen.entry(path.clone()).or_insert_with(|| inspect(&path, &hash)) {
            Err(fault) => fault,
            Ok(object) if Some(object.bytes) != bytes => "has another size than the log says",
            Ok(object) if image.is_some() && object.shape.is_some_and(|found| Some(found) != shape) => {
                "has another type, width or height than the log says"
            }
            Ok(_) => return None,
        };
        problem.message +=
            &format!(", whose object {} {fault}", Printable(path.as_os_str().as_encoded_bytes()));
        Some(Finding { problem, effect })
    }
}

fn inspect(path: &Path, hash: &str) -> Result<Object, &'static str> {
    let describe = |error: io::Error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => "is missing",
        _ => "cannot be read",
    };
    let metadata = path.metadata().map_err(describe)?;
    if !metadata.is_file() {
        return Err("is no regular file");
    } else if metadata.len() > MOST_HASHED_BYTES {
        return Ok(Object { bytes: metadata.len(), shape: None });
    }
    let file = File::open(path).map_err(describe)?;
    if FileSource::new(&file, metadata.len()).sha256().map_err(|_| "cannot be read")? != hash {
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
