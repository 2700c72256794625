//! Searches a SQLite database and its write-ahead log as bytes, so that deleted rows count too.
//!
//! A long value goes on in other pages. Each of those starts with the number of the next, and the part in the
//! row's own page ends with the number of the first. A secret can lie across any such joint.

use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::secrets::Secrets;
use crate::rows::splice::quoted;
use crate::sys;
use crate::sys::fs::File;

const LINK: usize = 4;
const WAL_HEADER: usize = 32;
const FRAME_HEADER: usize = 24;

/// Returns the database whose write-ahead log `file` is, if that database exists.
pub fn of_wal(file: &Path) -> Option<PathBuf> {
    Some(file.with_file_name(sys::strip_suffix(file.file_name()?, "-wal")?))
        .filter(|database| database.is_file())
}

pub fn holds(secrets: &Secrets, database: &Path) -> io::Result<bool> {
    let mut wal = database.as_os_str().to_owned();
    wal.push("-wal");
    let files = [(database, false), (Path::new(&wal), true)];
    let mut is_any = false;
    for (path, is_wal) in files.into_iter().filter(|(path, _)| path.is_file()) {
        is_any |= secrets.occur_in(sys::open_regular(path)?)?;
        is_any |= lies_across_pages(secrets, path, is_wal)?;
    }
    Ok(is_any)
}

fn lies_across_pages(secrets: &Secrets, path: &Path, is_wal: bool) -> io::Result<bool> {
    let in_string =
        |text: &[u8]| Some(quoted(text)).map(|json| json[1..json.len() - 1].to_vec()).unwrap_or_default();
    let mut spellings = Vec::new();
    for (secret, is_found) in secrets.each_spelling() {
        let mut own = vec![secret.to_vec(), in_string(secret), in_string(&in_string(secret))];
        own.dedup();
        spellings.extend(own.into_iter().map(|spelling| (spelling, is_found)));
    }
    // This holds, for each page and spelling, the lengths of the starts that the page would complete.
    let mut ends = FxHashSet::default();
    each_page(sys::open_regular(path)?, is_wal, |number, page| {
        for (which, (spelling, _)) in spellings.iter().enumerate() {
            let completed = (1..spelling.len()).filter(|&held| page[LINK..].starts_with(&spelling[held..]));
            ends.extend(completed.map(|held| (number, which, held)));
        }
    })?;
    let mut is_any = false;
    each_page(sys::open_regular(path)?, is_wal, |_, page| {
        for (which, (spelling, is_found)) in spellings.iter().enumerate() {
            let goes_on = |start: usize| {
                let common = page[start..].iter().zip(spelling).take_while(|(a, b)| a == b).count();
                (1..=common).any(|held| {
                    let link = if start + held == page.len() { page } else { &page[start + held..] };
                    link.first_chunk()
                        .is_some_and(|&link| ends.contains(&(u32::from_be_bytes(link), which, held)))
                })
            };
            if memchr::memchr_iter(spelling[0], page).any(goes_on) {
                is_found.set(true);
                is_any = true;
            }
        }
    })?;
    Ok(is_any)
}

fn each_page(file: File, is_wal: bool, mut visit: impl FnMut(u32, &[u8])) -> io::Result<()> {
    let mut header = [0; WAL_HEADER];
    if sys::read_at(&file, &mut header, 0)? < header.len() {
        return Ok(());
    }
    let size = match u16::from_be_bytes([header[16], header[17]]) {
        _ if is_wal => u32::from_be_bytes([header[8], header[9], header[10], header[11]]) as usize,
        1 => 1 << 16,
        size => size.into(),
    };
    if !(512..=1 << 16).contains(&size) {
        return Ok(());
    }
    let (mut file, before) = (BufReader::new(file), if is_wal { FRAME_HEADER } else { 0 });
    io::Seek::seek(&mut file, io::SeekFrom::Start(if is_wal { WAL_HEADER as u64 } else { 0 }))?;
    let mut frame = vec![0; before + size];
    for position in 1..=u32::MAX {
        match file.read_exact(&mut frame) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => break,
            read => read?,
        }
        let number =
            frame.first_chunk().filter(|_| is_wal).map_or(position, |&number| u32::from_be_bytes(number));
        visit(number, &frame[before..]);
    }
    Ok(())
}
