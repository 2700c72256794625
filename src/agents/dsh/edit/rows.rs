//! Reading a log row by row, and writing the rows of an edit.

use std::path::Path;

use crate::agents::dsh::container::unterminated_row;
use crate::agents::{Host, Version};
use crate::error::{Context, Error, ErrorKind, Hint, Result};
use crate::printable;
use crate::rows::json::{Scanner, Value};
use crate::rows::splice::Splice;
use crate::rows::spool::Writer;
use crate::sys::fs::File;

/// Visits each line with its number, and its value unless it is damage or no JSON.
pub fn each_line(
    log: &Version,
    mut visit: impl FnMut(u64, &[u8], Option<Value<'_>>) -> Result<()>,
) -> Result<()> {
    log.each_line(|line| visit(line.number, line.bytes, line.value()))
}

/// The rows that `write` pushes, in a temporary file.
pub fn spool(host: &dyn Host, write: impl FnOnce(&mut Writer) -> Result<()>) -> Result<File> {
    let folder = host.spool_dir();
    let mut out = Writer::new(&folder).doing("make a temporary file", &folder)?;
    write(&mut out)?;
    Ok(out.finish().doing("write a temporary file", &folder)?.0)
}

/// A row with some members changed. The row must be JSON.
pub fn changed(row: &[u8], change: impl for<'a> FnOnce(&mut Splice<'a>, Value<'a>)) -> Vec<u8> {
    let mut scanner = Scanner::default();
    let Ok(document) = scanner.scan(row) else { return row.to_vec() };
    let mut splice = Splice::new(document.root());
    change(&mut splice, document.root());
    splice.finish().into_owned()
}

pub fn refusal(path: &Path, rule: &'static str, message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Invalid, path, rule, message)
}

/// `sessionfs VERB LOG REST`, for a shell.
pub fn command(verb: &str, log: &Path, rest: &str) -> String {
    format!("sessionfs {verb} {} {rest}", printable::path_word(log)).trim_end().to_owned()
}

/// The text of a log leaves such a row out, so an edit would pass it by.
pub fn refuse_unterminated_row(log: &Version) -> Result<()> {
    match unterminated_row(log).doing("read it", &log.path)? {
        Some(_) => Err(needs_repair(log, log.text.index().rows() + 1, "the last row lacks its newline")),
        None => Ok(()),
    }
}

pub fn needs_repair(log: &Version, line: u64, cause: &str) -> Error {
    Error::invalid(&log.path, line, "needs-repair", format!("{cause}, so the log cannot be edited yet"))
        .with_hint(Hint::command("to mend it first", command("repair", &log.path, "")))
}
