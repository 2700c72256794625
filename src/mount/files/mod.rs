//! Open files: the table of handles, and a file for each kind of handle.

mod flock;
mod generated;
mod handles;
mod mode;
mod plain;
mod reader;
mod services;
mod writer;

pub use flock::Flock;
pub use generated::GeneratedText;
pub use handles::Files;
pub use mode::{Caching, OpenMode};
pub use plain::PlainFile;
pub use services::Services;
