//! A file for each name at the top of the mount. [`super::view`] has what they are made of.

mod attachments;
mod by_name;
mod errors;
mod frames;
mod kept;
mod per_version;
mod projects;
mod sections;
mod sessions;
mod transcripts;
mod turns;

use std::sync::Arc;

use super::context::Context;
use super::view::Entry;
use crate::store::Section;

/// Made once, so a view may keep state. One that is `None` is not in this mount.
pub fn all(context: &Arc<Context>) -> Vec<(&'static str, Option<Entry>)> {
    let projects = projects::Projects::new(context);
    vec![
        ("sessions", Some(sessions::top(context))),
        ("attachments", attachments::top(context)),
        ("by-name", Some(by_name::top(context, &projects))),
        ("transcripts", Some(transcripts::top(context, &projects))),
        ("turns", Some(turns::top(context))),
        ("frames", Some(frames::top(context))),
        ("history", Some(kept::top(context, Section::History))),
        ("rejected", Some(kept::top(context, Section::Rejected))),
        ("errors", Some(errors::top(context))),
    ]
}
