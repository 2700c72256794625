//! Repairs the members of a header, or makes a new header from what else is known about the log.

use std::io;

use super::changes::RepairRecord;
use super::faults::{Criteria, Faults};
use crate::agents::dsh::model::HeaderRow;
use crate::agents::{Flaw, Options, Release};
use crate::rows::json::{PathSegment, Scanner};
use crate::rows::splice::{Splice, quoted};
use crate::rows::spool::{Spool, scan};

/// The rules report a limited number of problems for one row, so a header may need several rounds.
const MOST_ROUNDS: usize = 16;

/// The values to use for members that a header lacks.
pub struct Fallbacks {
    pub id: Option<String>,
    pub cwd: Option<String>,
    pub created_at: u64,
}

/// Parses the header, and returns what `look` reads from it.
pub fn read<T>(header: &[u8], look: impl FnOnce(HeaderRow<'_>) -> T) -> io::Result<T> {
    Ok(look(HeaderRow::read(scan(&mut Scanner::default(), header)?.root())))
}

/// Returns the header with the member `key` set to this JSON text, or without the member if `text` is `None`.
pub fn with(header: &[u8], key: &str, text: Option<&[u8]>) -> io::Result<Vec<u8>> {
    let mut scanner = Scanner::default();
    let document = scan(&mut scanner, header)?;
    let (row, mut splice) = (document.root(), Splice::new(document.root()));
    match text {
        Some(text) => splice.set(row, key, text),
        None => splice.remove(row, row.get(key)),
    };
    Ok(splice.finish().into_owned())
}

/// Sets or removes a member, and keeps its old value in a carrier row.
pub fn change(
    header: &mut Vec<u8>,
    key: &str,
    text: Option<&[u8]>,
    changes: &mut RepairRecord,
) -> io::Result<()> {
    let changed = with(header, key, text)?;
    if changed != *header {
        let mut scanner = Scanner::default();
        let document = scan(&mut scanner, header)?;
        changes.keep_member(document.root(), document.root().get(key));
    }
    *header = changed;
    Ok(())
}

/// Returns the format in which the rows have the fewest errors.
///
/// The candidates are the format that the header states and the one in the file's name, `named`. Every release's
/// format is tried as well if the header states none, or if neither of the two is known.
pub fn likeliest_format(
    header: &[u8],
    named: Option<u32>,
    rows: &Spool,
    options: &Options,
) -> io::Result<u32> {
    let is_known = |format: &u32| *format <= Release::default().format();
    let stated = read(header, |row| row.format())?;
    let mut formats: Vec<u32> = stated.into_iter().chain(named).filter(is_known).collect();
    if stated.is_none() || formats.is_empty() {
        formats.extend(Release::all().map(Release::format).filter(|&format| Some(format) != named));
    }
    formats.dedup();
    let mut best = (u64::MAX, formats[0]);
    for &format in formats.iter().filter(|_| formats.len() > 1) {
        let header = with(header, "version", Some(format.to_string().as_bytes()))?;
        let options = Options { target: Release::default(), ..options.clone() };
        let count = Faults::find(&header, Some(rows), Criteria::errors(&options))?.refusals;
        best = if count < best.0 { (count, format) } else { best };
    }
    Ok(best.1)
}

/// Replaces or removes each member of the header that the rules refuse. The caller must already have set `version`.
pub fn mend(
    header: &mut Vec<u8>,
    fallbacks: &Fallbacks,
    options: &Options,
    changes: &mut RepairRecord,
) -> io::Result<()> {
    for _ in 0..MOST_ROUNDS {
        for fault in Faults::find(header, None, Criteria::errors(options))?.list {
            let Some(PathSegment::Key(key)) = fault.member.0.first() else { continue };
            let has_parent = read(header, |row| row.is_subagent())?;
            let text = match key.as_str() {
                _ if fault.flaw == Flaw::Unexpected => None,
                "type" => Some(quoted(b"session")),
                "id" => Some(quoted(fallbacks.id.as_deref().unwrap_or("recovered").as_bytes())),
                "cwd" => fallbacks.cwd.as_ref().map(|cwd| quoted(cwd.as_bytes())),
                "createdAt" => Some(fallbacks.created_at.to_string().into_bytes()),
                "delegationDepth" => Some(u8::from(has_parent).to_string().into_bytes()),
                "isSeeded" => Some(b"false".into()),
                _ => None,
            };
            let name = &fault.member;
            match &text {
                Some(text) => {
                    changes.made_up(format_args!("the header's {name}: {}", String::from_utf8_lossy(text)))
                }
                None => changes.mended(format_args!(
                    "set the header's {name} aside, at a place in the log that DSH ignores"
                )),
            }
            change(header, key, text.as_deref(), changes)?;
        }
    }
    Ok(())
}
