//! The estimate of a request's tokens, by which `check` judges the window and `hide --fit` fits it.

use crate::rows::json::Value;

const BYTES_PER_TOKEN: u64 = 4;
/// What a request spends on a message besides its content.
const BYTES_AROUND_MESSAGE: u64 = 32;

/// `content` is the length of its `content` as stored.
pub fn message_bytes(content: usize) -> u64 {
    content as u64 + BYTES_AROUND_MESSAGE
}

/// The tools of a request header, and a system prompt that is no message.
pub fn header_bytes(header: Value<'_>) -> u64 {
    header.pick(["tools", "system"], |_| {}).iter().map(|part| part.raw().len() as u64).sum()
}

pub fn of_bytes(bytes: u64) -> u64 {
    bytes / BYTES_PER_TOKEN
}
