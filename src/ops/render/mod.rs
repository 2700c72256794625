//! A conversation as a document, written to any sink.

pub mod markdown;

use std::io;

use crate::error::Error;

/// Which side failed.
#[derive(Debug)]
pub enum Failure {
    Log(Error),
    Sink(io::Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Log(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Sink(error)
    }
}
