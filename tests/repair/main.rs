//! `repair`: each kind of fault in each format, the store around the logs, and random damage.

#![allow(clippy::unwrap_used)]

#[path = "../common/mod.rs"]
mod common;

mod command;
mod faults;
mod places;
mod properties;
mod story;
