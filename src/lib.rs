//! sessionfs shows the zstd-compressed JSONL logs of agent tools as plain text, and stores edits
//! only if they leave the log no worse.
//!
//! The product is the `sessionfs` command; this library holds its code. Each module uses only those
//! listed after it: `cli`, `fs`, `repair`, `store`, `rules`, `frames`.

// Some of the store serves only the mount.
#![cfg_attr(not(feature = "mount"), allow(dead_code, unused_imports))]

mod cli;
mod frames;
#[cfg(feature = "mount")]
mod fs;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
#[cfg(feature = "mount")]
mod platform;
mod printable;
mod repair;
mod rules;
mod store;

pub use cli::run;
