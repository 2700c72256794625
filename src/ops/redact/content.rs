//! Tells from the first bytes of a file how it can be searched, and whether it may be changed.
//!
//! A name says little about a backup or a cache. Only text survives a cut, and an archive that is taken for text would
//! look clean though it holds the secret.

use std::io::{self, Read};
use std::path::Path;
use std::sync::LazyLock;

use memchr::memmem;

use crate::agents::layout;
use crate::frames::{Decoder, Encoding, MAGIC};
use crate::rows::is_utf16;
use crate::sys;

/// The kind of a file is decided by this many bytes.
pub const START: u64 = 8192;
/// These start gzip, compress, xz, lzip, LZ4, 7z and RAR.
const PACKED_STARTS: [&[u8]; 7] =
    [b"\x1F\x8B", b"\x1F\x9D", b"\xFD7zXZ", b"LZIP\x01", b"\x04\x22\x4D\x18", b"7z\xBC\xAF", b"Rar!\x1A"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ContentKind {
    /// Text that is stored plain or in zstd frames.
    Text,
    /// It can be searched, but would not survive a change of length.
    Binary,
    Zip,
    /// A SQLite database.
    Database,
    /// Another archive or encoding, which hides its text from a search.
    Packed,
}

impl ContentKind {
    pub fn of(path: &Path) -> io::Result<Self> {
        let start = start_of(&mut sys::open_regular(path)?)?;
        let name = path.file_name().unwrap_or_default();
        Ok(match Self::of_start(&start) {
            Self::Zip => Self::Zip,
            _ if layout::is_log_name(name) => Self::of_log(path, start)?,
            _ if is_compressed(&start) => {
                match Self::of_start(&start_of(&mut Decoder::new(sys::open_regular(path)?))?) {
                    content @ (Self::Text | Self::Binary) => content,
                    _ => Self::Packed,
                }
            }
            content => content,
        })
    }

    /// A log counts as text however odd its start is, because it may be damaged. But if it was saved as UTF-16, or
    /// compressed once more than its name says, its rows would look clean, and a cut would destroy it.
    fn of_log(path: &Path, start: Vec<u8>) -> io::Result<Self> {
        let file = sys::open_regular(path)?;
        let is_decoded = is_compressed(&start) && layout::encoding_of(path, &file) == Encoding::Zstd;
        let text = if is_decoded { start_of(&mut Decoder::new(file)).unwrap_or_default() } else { start };
        Ok(if is_compressed(&text) || has_packed_start(&text) { Self::Packed } else { Self::Text })
    }

    /// Judges bytes without decoding them, so zstd frames count as packed.
    pub fn of_start(start: &[u8]) -> Self {
        match () {
            _ if start.starts_with(b"PK\x03\x04") => Self::Zip,
            _ if start.starts_with(b"SQLite format 3\0") => Self::Database,
            _ if has_packed_start(start) || holds_frame(start) => Self::Packed,
            _ if start.contains(&0) && !start.starts_with(b"{") => Self::Binary,
            _ => Self::Text,
        }
    }
}

fn has_packed_start(start: &[u8]) -> bool {
    let is_tar = start
        .get(257..)
        .is_some_and(|magic| magic.starts_with(b"ustar\0") || magic.starts_with(b"ustar  \0"));
    let is_bzip2 = start.starts_with(b"BZh") && start.get(4..10) == Some(b"1AY&SY");
    is_tar || is_bzip2 || is_utf16(start) || PACKED_STARTS.iter().any(|packed| start.starts_with(packed))
}

pub fn is_compressed(start: &[u8]) -> bool {
    start.starts_with(&MAGIC)
}

/// Returns whether a zstd frame starts somewhere in these bytes. That is never so in valid UTF-8.
pub fn holds_frame(bytes: &[u8]) -> bool {
    static FRAME_START: LazyLock<memmem::Finder> = LazyLock::new(|| memmem::Finder::new(&MAGIC));
    FRAME_START.find(bytes).is_some()
}

pub fn start_of(stream: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    stream.take(START).read_to_end(&mut start).map(|_| start)
}
