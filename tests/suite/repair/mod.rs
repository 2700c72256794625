//! `repair`: each kind of fault in each format, the store around the logs, and random damage.

mod command;
mod faults;
mod places;
mod properties;
pub mod story;
