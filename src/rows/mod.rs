//! Works on rows of JSON as bytes: it scans, splices, spools and quotes them. This layer knows nothing of any agent.
//!
//! A row is never parsed into a tree and printed again, so an edit leaves every byte outside the edited members as it
//! was.

pub mod json;
pub mod lines;
pub mod placeholders;
pub mod quote;
pub mod splice;
pub mod spool;
pub mod substitute;

/// The byte order mark of UTF-8, which some editors put before the first row.
pub const BOM: &[u8] = b"\xEF\xBB\xBF";

/// Says whether a text starts as rows do that were saved as UTF-16, with a byte order mark or without one.
pub fn is_utf16(start: &[u8]) -> bool {
    matches!(start, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [b'{', 0, ..] | [0, b'{', ..])
}
