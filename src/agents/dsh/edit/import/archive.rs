//! Unpacks the zip that DSH exports. An entry's name is never used as a path: the files are numbered in the scratch
//! folder instead.

use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use super::sources::{ImportSource, SourceFile};
use crate::agents::dsh::edit::header::Header;
use crate::agents::dsh::edit::rows::refusal;
use crate::agents::edit::MayGoOn;
use crate::error::{Context, Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::frames::{MAX_ROW, MAX_TEXT};
use crate::rows::quote::quote;
use crate::rule::Rule;
use crate::sys::fs::File;

const MOST_ENTRIES: usize = 100_000;
/// An entry is read in pieces of this size. The first piece must hold the header, which is far shorter.
const FIRST_READ: u64 = 1 << 20;

pub fn is_zip(start: &[u8]) -> bool {
    start.starts_with(b"PK\x03\x04") || start.starts_with(b"PK\x05\x06")
}

pub fn unpack(
    zip: &Path,
    file: File,
    scratch: &Path,
    may_go_on: MayGoOn,
    source: &mut ImportSource,
) -> Result<()> {
    let unreadable = |error: &dyn std::fmt::Display| {
        refusal(zip, ErrorCode::Archive, format!("the zip cannot be read: {error}"))
            .with_hint("copy or export it again")
    };
    let mut archive = zip::ZipArchive::new(BufReader::new(file)).map_err(|error| unreadable(&error))?;
    if archive.len() > MOST_ENTRIES {
        return Err(too_large(zip, format!("it has more than {MOST_ENTRIES} entries")));
    }
    let mut room = MAX_TEXT;
    for index in 0..archive.len() {
        let size = archive.by_index_raw(index).map_err(|error| unreadable(&error))?.size();
        room = room.checked_sub(size).ok_or_else(|| too_large(zip, "it holds more than 16 GiB".into()))?;
    }
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).map_err(|error| unreadable(&error))?;
        let name = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
        let shown = quote(name.as_bytes());
        let leaves =
            name.starts_with('/') || name.get(1..3) == Some(":/") || name.split('/').any(|part| part == "..");
        if leaves || entry.is_symlink() {
            let message =
                format!("its entry {shown} is a link or leads out of the zip, as none of DSH's does");
            return Err(refusal(zip, ErrorCode::Archive, message)
                .with_hint("unpack the logs that you trust, and import those"));
        }
        let Some(part) = SourceFile::named(&name).filter(|_| entry.is_file()) else { continue };

        let path = scratch.join(index.to_string());
        let mut out = File::create(&path).doing("unpack it", &path)?;
        let (size, mut rows) = (entry.size(), UnpackedRows::default());
        let is_text = part == SourceFile::Log && name.ends_with(".jsonl");
        let (mut input, mut buffer) = ((&mut entry).take(size.saturating_add(1)), Vec::new());
        loop {
            may_go_on(zip)?;
            buffer.clear();
            let read = (&mut input).take(FIRST_READ).read_to_end(&mut buffer);
            if read.map_err(|error| unreadable(&format_args!("{shown}: {error}")))? == 0 {
                break;
            } else if input.limit() == 0 {
                return Err(unreadable(&format_args!("{shown} is longer than it says")));
            } else if is_text {
                rows.check(&buffer)
                    .map_err(|why| refusal(zip, ErrorCode::Archive, format!("its entry {shown} {why}")))?;
            }
            io::Result::doing(out.write_all(&buffer), "unpack it", &path)?;
        }
        if input.limit() > 1 {
            return Err(unreadable(&format_args!("{shown} is shorter than it says")));
        }
        source.add(part, &name, path);
    }
    Ok(())
}

fn too_large(zip: &Path, message: String) -> Error {
    Error::new(ErrorKind::Limit, zip, Rule::Limit, message)
        .with_hint("export the session without its subagents")
}

/// A running check of a log that is being unpacked. It stops a file that cannot be a log before that fills the
/// disk.
#[derive(Default)]
struct UnpackedRows {
    has_header: bool,
    last_row_len: u64,
}

impl UnpackedRows {
    fn check(&mut self, more: &[u8]) -> std::result::Result<(), &'static str> {
        if !std::mem::replace(&mut self.has_header, true) {
            let first = more.split(|&byte| byte == b'\n').next().unwrap_or_default();
            Header::parse(first).ok_or("does not start with a session's header")?;
        }
        self.last_row_len = match memchr::memrchr(b'\n', more) {
            Some(end) => (more.len() - end) as u64,
            None => self.last_row_len + more.len() as u64,
        };
        if self.last_row_len > MAX_ROW { Err("has a row of more than 512 MiB") } else { Ok(()) }
    }
}
