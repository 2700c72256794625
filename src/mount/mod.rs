//! The filesystem. Knows nothing of JSON or zstd, and, outside `adapter`, `kernel`, `workers` and `serve`,
//! nothing of FUSE. `docs/semantics.md` says what each operation does.
//!
//! `views/` says what each name stands for, in the terms of `view`, and `tree` joins them. `nodes` are what the
//! kernel knows of that, `files/` what it has open, and `saving` the way to the store. `fs` holds them all.
//!
//! Invariants:
//! - A reader sees one stored version from `open` to `close`, plus appends, and never a draft. So a
//!   node stands for a stored file, not for a path, and readers and writers never share one.
//! - Each handle that writes to a log has a private draft. It is saved in `flush` and `fsync`, as is a
//!   file renamed onto a log, before the reply. `release` never stores.
//! - No operation deletes or moves a log.
//! - No lock that two logs share is held while decoding, saving or running a hook.

mod activity;
mod adapter;
mod advice;
mod attr;
mod cached;
mod changes;
mod context;
pub mod control;
mod draft;
mod errno;
mod files;
mod folders;
mod fs;
mod guests;
mod hidden;
mod kernel;
mod leases;
mod listing;
mod nodes;
mod notices;
mod processes;
mod rename;
mod retries;
mod root;
mod saving;
pub mod serve;
mod tree;
mod view;
mod views;
mod workers;

#[cfg(test)]
mod tests;

pub use context::MountSettings;
