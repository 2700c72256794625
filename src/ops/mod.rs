//! Carries out what a user asks for, in terms of the store and the [`Agent`](crate::agents::Agent) trait. This
//! layer knows nothing of FUSE or of any one agent, and prints nothing.

pub mod catalog;
pub mod check;
pub mod diff;
pub mod edit;
pub mod export;
pub mod import;
mod parallel;
pub mod redact;
pub mod render;
pub mod repair;
pub mod search;
pub mod sessions;
pub mod working;
