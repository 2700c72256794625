//! Reads and writes the container of a log, which is a chain of zstd frames or plain text.
//!
//! A log can be gigabytes long, and readers want its text at any offset. So [`scan()`] builds an [`Index`] that
//! divides the stored file into *chunks*, and [`Text`] decodes a chunk on demand into *pieces*, which a [`Cache`]
//! keeps. This layer knows nothing of JSON or DSH: to it, a row is whatever ends in `\n`.
//!
//! Every stored byte belongs to exactly one [`Chunk`] of the index, even if the byte is damaged.
//!
//! Decoded text is cached under the hash of the bytes that it came from, and those bytes are hashed before they are
//! decoded. A stale index therefore gives [`Error::Changed`], never wrong text, and two versions of a log share the
//! text of the frames that they have in common.
//!
//! No buffer grows with the size of a log or of a frame. Only [`Rows`] holds a whole row.

mod cache;
mod decode;
mod encode;
mod imitate;
mod index;
mod reader;
mod reframe;
mod salvage;
mod scan;
mod source;
mod tap;
mod text;
mod walk;

use std::path::Path;

pub use cache::{Cache, Piece};
pub use decode::{Decoder, decode_into};
pub use encode::FrameWriter;
pub use imitate::imitate;
pub use index::{Chunk, ChunkKind, Encoding, Index};
pub use reader::{Rows, TextReader};
pub use reframe::{Framer, Framing};
pub use salvage::{Damage, DamageCause, MARKER, Marker};
pub use scan::{Prior, scan};
pub use source::{FileRange, FileSource, Slice, Source};
pub use tap::{Tap, TappedText};
pub use text::Text;
pub use walk::{MAGIC, starts_with_frame};

use crate::error::{self, Context, ErrorKind};
use crate::error_code::ErrorCode;
use crate::rule::Rule;

pub const MAX_ROW: u64 = 512 << 20;
pub const MAX_TEXT: u64 = 16 << 30;
const MAX_WINDOW: u64 = 128 << 20;
/// The limit on the chunks in an index. An undamaged log of the largest allowed size has about half as many.
const MAX_CHUNKS: usize = 1 << 18;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("the file was rewritten while it was being read")]
    Changed,
    #[error(transparent)]
    Limit(#[from] Limit),
}

impl Error {
    /// Converts the error from reading bytes that existed when the log was indexed. An early end means that the file
    /// changed.
    fn of_short_read(error: std::io::Error) -> Self {
        if error.kind() == std::io::ErrorKind::UnexpectedEof { Self::Changed } else { Self::Io(error) }
    }
}

/// A limit that a log exceeds, so that none of the log can be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, thiserror::Error)]
pub enum Limit {
    #[error("a row is longer than the limit of 512 MiB")]
    Row,
    #[error("the decoded log is larger than the limit of 16 GiB")]
    Text,
    #[error("its frames need a zstd window above the limit of 128 MiB")]
    Window,
    #[error("its frames need a zstd dictionary, which sessionfs does not support")]
    Dictionary,
    #[error("it has more damaged or skippable stretches than the limit of 262,144")]
    Stretches,
}

impl Limit {
    pub fn way_out(self) -> &'static str {
        match self {
            Self::Row | Self::Text | Self::Stretches => "read it with `zstd -dc`",
            Self::Window => "read it with `zstd -dc --long=31`, or compress it again without --long",
            Self::Dictionary => "read it with `zstd -dc -D DICTIONARY`, or compress it again without one",
        }
    }
}

pub type Result<T> = std::result::Result<T, Error>;

impl<T> Context<T> for Result<T> {
    fn doing(self, action: &str, path: &Path) -> error::Result<T> {
        self.or_else(|error| match error {
            Error::Io(error) => std::io::Result::Err(error).doing(action, path),
            Error::Changed => {
                Err(error::Error::new(ErrorKind::Stale, path, ErrorCode::Stale, error.to_string())
                    .with_hint("try again"))
            }
            Error::Limit(limit) => {
                Err(error::Error::new(ErrorKind::Limit, path, Rule::Limit, limit.to_string())
                    .with_hint(limit.way_out()))
            }
        })
    }
}
