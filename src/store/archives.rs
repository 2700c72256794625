//! Recognises archives by their first bytes, so that one is neither shown as binary noise nor repaired as a log.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use crate::agents::layout;
use crate::command_line::CommandLine;
use crate::error::{Error, ErrorKind, Hint, Result};
use crate::error_code::ErrorCode;
use crate::frames::{self, Decoder, FileRange};
use crate::sys::fs::File;

const TAR_MAGIC_AT: usize = 257;
const APPLE_DOUBLE: &[u8] = b"\0\x05\x16\x07";
const ZIP: &[u8] = b"PK\x03\x04";
const OTHERS: [(&[u8], &str); 6] = [
    (b"\x1F\x8B\x08", "gzip"),
    (b"\xFD7zXZ\0", "xz"),
    (b"BZh", "bzip2"),
    (b"7z\xBC\xAF\x27\x1C", "7z"),
    (b"Rar!\x1A\x07", "rar"),
    (b"PK\x05\x06", "zip"),
];

/// Fails if the file is an archive. A file with the name of a compressed log is never refused, because anything but
/// zstd in it is damage and is reported as such.
pub(super) fn refuse(path: &Path, file: &Arc<File>) -> Result<()> {
    let name = path.file_name().unwrap_or_default();
    if layout::is_log_name(name) && layout::without_suffix(name).is_some() {
        return Ok(());
    }
    let (stored, mut start) = (FileRange { file: file.clone(), range: 0..u64::MAX }, Vec::new());
    let bytes: Box<dyn Read> =
        if frames::starts_with_frame(file) { Box::new(Decoder::new(stored)) } else { Box::new(stored) };
    // A read error is ignored here, because the scan of the file meets it again and reports it.
    drop(bytes.take(512).read_to_end(&mut start));
    let archive = |kind: &str| format!("this is a {kind} archive, not a log");
    let (message, hint) = if start.starts_with(APPLE_DOUBLE) {
        (
            "this is no log: macOS keeps another file's attributes in it".to_owned(),
            "name that file, without the `._`".into(),
        )
    } else if start.starts_with(ZIP) {
        (archive("zip"), Hint::command("to unpack it with every fault as it is", unzip_command(path)))
    } else if matches!(start.get(TAR_MAGIC_AT..TAR_MAGIC_AT + 8), Some(b"ustar\x0000" | b"ustar  \0")) {
        (archive("tar"), Hint::command("to unpack it", CommandLine::program("tar").arg("-xf").path(path)))
    } else if let Some((_, kind)) = OTHERS.iter().find(|(magic, _)| start.starts_with(magic)) {
        (archive(kind), "unpack it, and name the log or the folder that comes out".into())
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorKind::Io(None), path, ErrorCode::Archive, message).with_hint(hint))
}

/// An import would mend some faults on the way, so whoever wants to look at them must unpack the zip.
fn unzip_command(zip: &Path) -> CommandLine {
    let folder = zip.with_extension(if zip.extension().is_some() { "" } else { "unpacked" });
    match cfg!(windows) {
        true => CommandLine::program("Expand-Archive").arg("-LiteralPath").path(zip).path(&folder),
        false => CommandLine::program("unzip").path(zip).arg("-d").path(&folder),
    }
}
