//! The tests that need Rust, for a fixture or for an assertion. `tests/sessions/main.rs` says how to add a test.

#![allow(clippy::unwrap_used)]

#[path = "../common/mod.rs"]
mod common;

mod agreement;
mod backup;
mod check;
mod check_rules;
mod damage;
mod debug_host;
mod docs;
mod edit;
mod error_words;
mod faults;
mod layers;
mod live;
mod model;
mod mount;
mod next_turn;
mod odd_input;
mod recipes;
mod redact;
mod repair;
mod shell_helpers;
mod show;
mod state;
mod windows;
