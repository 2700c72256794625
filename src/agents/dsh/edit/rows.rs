//! Helpers that all edits share, to read a log row by row, write the new rows, and refuse an edit.

use std::path::Path;

use crate::agents::dsh::container::unterminated_row;
use crate::agents::{Host, Version};
use crate::command_line::CommandLine;
use crate::error::{Context, Error, ErrorKind, Hint, Result};
use crate::error_code::ErrorCode;
use crate::printable;
use crate::rows::json::{Scanner, Value};
use crate::rows::splice::Splice;
use crate::rows::spool::SpoolWriter;
use crate::sys::fs::File;

/// Calls `visit` with the number, the bytes and the value of each line. The value is `None` if the line is damaged or
/// is not JSON.
pub fn each_line(
    log: &Version,
    mut visit: impl FnMut(u64, &[u8], Option<Value<'_>>) -> Result<()>,
) -> Result<()> {
    log.each_line(|line| visit(line.number, line.bytes, line.value()))
}

/// Returns a temporary file with the rows that `write` pushes.
pub fn spool(host: &dyn Host, write: impl FnOnce(&mut SpoolWriter) -> Result<()>) -> Result<File> {
    let folder = host.spool_dir();
    let mut out = SpoolWriter::new(&folder).doing("make a temporary file", &folder)?;
    write(&mut out)?;
    Ok(out.finish().doing("write a temporary file", &folder)?.0)
}

/// Returns the row as `change` edits it. A row that is not JSON is returned as it is.
pub fn changed(row: &[u8], change: impl for<'a> FnOnce(&mut Splice<'a>, Value<'a>)) -> Vec<u8> {
    let mut scanner = Scanner::default();
    let Ok(document) = scanner.scan(row) else { return row.to_vec() };
    let mut splice = Splice::new(document.root());
    change(&mut splice, document.root());
    splice.finish().into_owned()
}

/// Returns the error with which an edit is refused.
pub fn refusal(path: &Path, code: impl Into<ErrorCode>, message: impl Into<String>) -> Error {
    let code = code.into();
    log::debug!("the edit of {} is refused with the code {code}", printable::path(path));
    Error::new(ErrorKind::Invalid, path, code, message)
}

/// Refuses a log whose last row lacks its newline. The decoded text leaves that row out, so an edit would miss it.
pub fn refuse_unterminated_row(log: &Version) -> Result<()> {
    match unterminated_row(log).doing("read it", &log.path)? {
        Some(_) => Err(needs_repair(log, log.text.index().rows() + 1, "the last row lacks its newline")),
        None => Ok(()),
    }
}

/// Returns the error for a log that must be repaired before it can be edited.
pub fn needs_repair(log: &Version, line: u64, cause: &str) -> Error {
    log::debug!("the edit of {} needs a repair first, at line {line}", printable::path(&log.path));
    Error::invalid(
        &log.path,
        line,
        ErrorCode::NeedsRepair,
        format!("{cause}, so the log cannot be edited yet"),
    )
    .with_hint(Hint::command("to mend it first", CommandLine::on("repair", &log.path)))
}
