//! Explains a JSON syntax error to the user, by guessing its likely cause and suggesting a fix.

use super::scan::{MAX_DEPTH, SyntaxError};
use crate::rows::is_utf16;
use crate::rows::quote::quote;

/// The explanation of why a line is not a JSON row, and what the user can do about it.
#[derive(Clone, Debug)]
pub struct Diagnosis {
    pub message: String,
    pub fix: &'static str,
}

const ONE_A_LINE: &str = "put each row on one line: pipe the text through `jq -c .`";
const UNWRAP_ARRAY: &str = "write one row a line: pipe the text through `jq -c '.[]'`";

impl Diagnosis {
    fn new(message: impl Into<String>, fix: &'static str) -> Self {
        Self { message: message.into(), fix }
    }

    pub fn whole_log_in_array() -> Self {
        Self::new("the log is one JSON array, not one row a line", UNWRAP_ARRAY)
    }
}

pub fn diagnose(row: &[u8], error: SyntaxError) -> Diagnosis {
    of_whole_row(row, error).unwrap_or_else(|| at_offset(row, error))
}

/// Recognises the mistakes that affect a whole line, such as a wrong encoding or pretty-printed JSON.
fn of_whole_row(row: &[u8], error: SyntaxError) -> Option<Diagnosis> {
    let trimmed = row.trim_ascii();
    Some(match (row, trimmed) {
        _ if matches!(error, SyntaxError::TooDeep(_) | SyntaxError::TooLong) => return None,
        (_, []) => Diagnosis::new("the row is blank", "delete the line"),
        ([0xEF, 0xBB, 0xBF, ..], _) => {
            Diagnosis::new("the row starts with a byte order mark", "save the text as UTF-8 without a BOM")
        }
        (row, _) if is_utf16(row) => {
            Diagnosis::new("the text is UTF-16", "convert it: `iconv -f UTF-16 -t UTF-8`")
        }
        ([0, 0, ..], _) => Diagnosis::new(
            "the row starts with NUL bytes, as a crash leaves them",
            "remove them: pipe the text through `tr -d '\\000'`",
        ),
        ([0x28, 0xB5, 0x2F, 0xFD, ..] | [0x1F, 0x8B, ..], _) => Diagnosis::new(
            "this is compressed data, but the log is needed as plain text here",
            "decompress it with `zstd -dc`, and save the text that comes out",
        ),
        _ if trimmed.starts_with(b"#sessionfs damaged") => Diagnosis::new(
            "this is a damage marker that does not belong to this log, or was changed",
            "delete the line, or put the marker back exactly as it was shown",
        ),
        (_, b"[" | b"]") => {
            Diagnosis::new("the text is a JSON array spread over several lines", UNWRAP_ARRAY)
        }
        (_, [b'{'] | [b'}' | b']', ..]) | ([b' ' | b'\t', ..], [b'"', ..]) => {
            Diagnosis::new("the line is part of pretty-printed JSON", ONE_A_LINE)
        }
        _ => return None,
    })
}

/// Explains the error from its kind and from the text around its offset.
fn at_offset(row: &[u8], error: SyntaxError) -> Diagnosis {
    let (before, rest) = row.split_at(error.offset().min(row.len()));
    match error {
        SyntaxError::TooDeep(_) => Diagnosis::new(
            format!("the row nests deeper than the limit of {MAX_DEPTH} levels"),
            "flatten the value, or store it as a string",
        ),
        SyntaxError::TooLong => Diagnosis::new("the row is longer than the limit of 4 GiB", "shorten it"),
        SyntaxError::Trailing(_) if before.ends_with(b"\r") => Diagnosis::new(
            "lines end in a carriage return alone",
            "convert them: pipe the text through `tr '\\r' '\\n'`",
        ),
        SyntaxError::Trailing(_) if rest.starts_with(b"{") => {
            Diagnosis::new("two rows are on one line", ONE_A_LINE)
        }
        SyntaxError::Trailing(_) if rest.trim_ascii() == b"," => Diagnosis::new(
            "a comma follows the row, as in a JSON array",
            "delete the comma; for a whole array, pipe the text through `jq -c '.[]'`",
        ),
        SyntaxError::Trailing(_) => Diagnosis::new(
            format!("`{}` follows the end of the row", quote(rest)),
            "delete it, or the bracket that closes too early",
        ),
        SyntaxError::Control(_) => Diagnosis::new(
            "a string holds a raw control character",
            "write it as an escape, such as \\t, or add the missing closing quote",
        ),
        SyntaxError::Escape(_) => Diagnosis::new(
            "a string holds an escape that JSON does not have",
            "write a backslash as \\\\, and follow \\u with four hex digits",
        ),
        SyntaxError::Unexpected(_) if rest.is_empty() => Diagnosis::new(
            "the row ends before its JSON does",
            "add the missing quote or brackets; if the row goes on in the next line, join them with `jq -c .`",
        ),
        SyntaxError::Unexpected(_) => Diagnosis::new(
            format!("the row stops being JSON at `{}`", quote(&rest[..rest.len().min(20)])),
            "look for a missing or extra quote, comma or bracket just before this column",
        ),
    }
}
