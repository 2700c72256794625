//! Writes a conversation as a document, to any writer.

pub mod markdown;

use std::io;

use crate::error::Error;

/// The error of a rendering, which tells a failure to read the log from a failure to write the output.
#[derive(Debug)]
pub enum RenderError {
    Log(Error),
    Sink(io::Error),
}

impl From<Error> for RenderError {
    fn from(error: Error) -> Self {
        Self::Log(error)
    }
}

impl From<io::Error> for RenderError {
    fn from(error: io::Error) -> Self {
        Self::Sink(error)
    }
}
