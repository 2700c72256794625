//! sessionfs shows the zstd-compressed JSONL logs of agent tools as plain text, and stores edits
//! only if they leave the log no worse.
//!
//! The product is the `sessionfs` command; this library holds its code. Each module uses only those
//! listed after it: `cli`, `mount`, `ops`, `store`, `agents`, `rows`, `frames`, `sys`.

// Some of the store serves only the mount.
#![cfg_attr(not(all(feature = "mount", target_os = "linux")), allow(dead_code, unused_imports))]

mod agents;
mod cli;
mod command_line;
mod error;
mod error_code;
mod frames;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
#[cfg(all(feature = "mount", target_os = "linux"))]
mod mount;
mod ops;
mod own_folders;
mod printable;
mod rows;
mod rule;
mod store;
mod sys;

pub use cli::run;
