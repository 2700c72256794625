//! Searches the files that a redaction may not change, so that it can name those that hold a secret.
//!
//! Such a file can be of any size and kind. It is read as a stream, and whatever cannot be decoded is reported as unknown
//! rather than as clean.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use super::content::{self, ContentKind};
use super::finder::SecretFinder;
use super::secrets::Secrets;
use super::{database, starts};
use crate::frames::{Decoder, MAX_TEXT};
use crate::sys;

/// A longer line is searched in parts.
const LONGEST_ROW: u64 = 16 << 20;
/// So many bytes of short rows are searched together.
const WINDOW: usize = 1 << 20;

/// What a search has shown, ordered from the least to the most alarming.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    Nothing,
    /// A part of the file cannot be searched.
    Unknown,
    /// The file has the start of a secret, in a text that was cut short.
    Start,
    Secret,
}

pub fn file(secrets: &Secrets, path: &Path, content: ContentKind) -> io::Result<Evidence> {
    let file = sys::open_regular(path)?;
    match content {
        ContentKind::Zip => Ok(zip(secrets, file).unwrap_or(Evidence::Unknown)),
        ContentKind::Database => {
            Ok(if database::holds(secrets, path)? { Evidence::Secret } else { Evidence::Nothing })
        }
        ContentKind::Text | ContentKind::Binary | ContentKind::Packed => stream(secrets, file),
    }
}

#[cfg(any(test, fuzzing))]
pub fn fuzz_search(path: &Path) {
    let Ok(secrets) = Secrets::parse(b"sk-1a2b3c4d5e6f") else { unreachable!() };
    for content in [ContentKind::Zip, ContentKind::Database, ContentKind::Packed] {
        drop(file(&secrets, path, content));
    }
}

fn zip(secrets: &Secrets, file: sys::fs::File) -> io::Result<Evidence> {
    let (mut archive, mut found) = (zip::ZipArchive::new(BufReader::new(file))?, Evidence::Nothing);
    // Sizes in an archive are only claims.
    let mut budget = MAX_TEXT;
    for index in 0..archive.len() {
        let mut search = || -> io::Result<Evidence> {
            let entry = archive.by_index(index)?;
            if !secrets.find(entry.name_raw()).is_empty() {
                return Ok(Evidence::Secret);
            }
            let mut entry = entry.take(budget);
            let found = stream(secrets, &mut entry);
            budget = entry.limit();
            found
        };
        found = found.max(search().unwrap_or(Evidence::Unknown));
    }
    Ok(if budget == 0 { found.max(Evidence::Unknown) } else { found })
}

/// Searches a text that is plain or in zstd frames.
fn stream(secrets: &Secrets, mut stream: impl Read) -> io::Result<Evidence> {
    let start = content::start_of(&mut stream)?;
    if !content::is_compressed(&start) {
        return plain(secrets, start.chain(stream));
    }
    let mut decoder = Decoder::new(start.chain(stream));
    let found = plain(secrets, decoder.by_ref().take(MAX_TEXT))?;
    Ok(if decoder.has_ended_well() { found } else { found.max(Evidence::Unknown) })
}

fn plain(secrets: &Secrets, mut text: impl Read) -> io::Result<Evidence> {
    let start = content::start_of(&mut text)?;
    let kind = ContentKind::of_start(&start);
    let is_open = matches!(kind, ContentKind::Text | ContentKind::Binary);
    let mut found = if is_open { Evidence::Nothing } else { Evidence::Unknown };
    let (mut text, mut finder) = (BufReader::new(start.chain(text)), SecretFinder::new(secrets, false));
    // The window spans many rows, because base64 is wrapped over several.
    let (mut row, mut offset, mut window) = (Vec::new(), 0, Vec::new());
    let mut is_whole = false;
    while text.by_ref().take(LONGEST_ROW).read_until(b'\n', &mut row)? > 0 {
        if starts::occur_in(secrets, &row) {
            found = found.max(Evidence::Start);
        } else if kind == ContentKind::Text && content::holds_frame(&row) {
            found = found.max(Evidence::Unknown);
        }
        finder.row(offset, &row);
        let overlap = if row.ends_with(b"\n") { 0 } else { secrets.reach().min(row.len()) };
        let done = row.len() - overlap;
        window.extend_from_slice(&row);
        if window.len() >= WINDOW + secrets.reach() || overlap > 0 {
            is_whole |= secrets.is_whole_in(&window);
            window.truncate(window.len() - overlap);
            window.drain(..window.len().saturating_sub(secrets.reach()));
        }
        offset += row.drain(..done).len() as u64;
    }
    is_whole |= secrets.is_whole_in(&window);
    let has_more_than_start = !finder.finish().is_empty() && found != Evidence::Start;
    Ok(if is_whole || has_more_than_start { Evidence::Secret } else { found })
}
