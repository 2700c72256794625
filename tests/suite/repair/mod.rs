//! `repair`: each kind of fault in each format, the store around the logs, and random damage.

mod command;
pub mod faults;
mod places;
mod properties;
pub mod story;
