//! Holds everything that is particular to one agent tool, behind the traits of `agent.rs`. This layer knows nothing
//! of the store or of FUSE.
//!
//! - Each agent's folder is private, so the rest of the crate can reach it only through those traits.
//! - An agent changes no log. It finds problems and makes plans, and the store carries them out.
//! - A problem is reported on the row at fault, though perhaps only when a later row or the end of
//!   the log proves it. So problems do not arrive in the order of their lines.
//! - One fault gives few problems. Where a fault leaves a rule unsure about other rows, the
//!   [`Summary`] has a [`Suspension`] for them.

mod agent;
mod checker;
mod codex;
mod dsh;
pub mod edit;
pub mod effects;
pub mod excerpts;
pub mod export;
pub mod failed_turn;
mod find;
pub mod following;
mod generic;
pub mod given_titles;
mod homes;
pub mod import;
pub mod layout;
pub mod notes;
pub mod notices;
mod options;
mod problem;
pub mod repair;
mod rule_pass;
pub mod saving;
mod summary;
pub mod survey;
pub mod timeline;
mod version;

pub use crate::rule::Rule;
pub use agent::*;
pub use checker::{Checker, Rules};
#[cfg(any(test, fuzzing))]
pub use codex::{fuzz_rollout, fuzz_settings};
#[cfg(any(test, fuzzing))]
pub use dsh::fuzz_names;
pub use homes::Homes;
pub use options::*;
pub use problem::*;
pub use rule_pass::run_rules_over;
pub use saving::{FixedOffsets, Intent};
pub use summary::*;
pub use version::Version;

/// These are the agents that we know. The first one gives commands their default root.
pub const ALL: &[&dyn KnownAgent] = &[&dsh::Dsh, &codex::Codex];

/// This agent handles any log that none of them claims.
const FALLBACK: &dyn Agent = &generic::Generic;
