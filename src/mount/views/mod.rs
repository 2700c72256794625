//! A file for each name at the top of the mount. [`super::view`] has what they are made of.

mod errors;
mod frames;
mod kept;
mod sections;
mod sessions;

use std::sync::Arc;

use super::context::Context;
use super::view::Entry;
use crate::store::Shelf;

/// Made once, so a view may keep state. One that is `None` is not in this mount.
pub fn all(context: &Arc<Context>) -> Vec<(&'static str, Option<Entry>)> {
    vec![
        ("sessions", Some(sessions::top(context))),
        ("frames", Some(frames::top(context))),
        ("history", Some(kept::top(context, Shelf::History))),
        ("rejected", Some(kept::top(context, Shelf::Rejected))),
        ("errors", Some(errors::top(context))),
    ]
}
