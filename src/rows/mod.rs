//! Rows of JSON as bytes: scanning, splicing, spooling and quoting them. Knows nothing of any agent.
//!
//! A row is never parsed and printed again, so every byte that an edit does not name stays.

pub mod json;
pub mod lines;
pub mod quote;
pub mod splice;
pub mod spool;
pub mod substitute;
