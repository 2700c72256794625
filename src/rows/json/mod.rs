//! A row as `JSON.parse` reads it, without building a tree.
//!
//! - The grammar is `JSON.parse`'s: lone surrogates pass, the last of a repeated key wins, numbers
//!   are doubles. Bytes that are not UTF-8 pass inside strings.
//! - A [`Value`] borrows the row and knows its byte span, so a row can be edited by splicing.
//! - Nothing recurses without a bound, and memory does not follow the number of tokens.

mod compare;
mod diagnose;
mod scan;
mod text;
mod value;

#[cfg(test)]
mod tests;

pub use diagnose::{Diagnosis, diagnose};
pub use scan::{Document, Scanner, SyntaxError, TapeSpan, escaped_unit};
pub use text::{lone_surrogates, unescape};
pub use value::{MAX_SAFE_INTEGER, Member, MemberPath, PathSegment, Type, Value};
