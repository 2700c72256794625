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

use super::context::MountContext;
use super::view::TreeEntry;
use crate::store::HistorySection;

/// Made once, so a view may keep state. One that is `None` is not in this mount.
pub fn all(context: &Arc<MountContext>) -> Vec<(&'static str, Option<TreeEntry>)> {
    let projects = projects::Projects::new(context);
    vec![
        ("sessions", Some(sessions::top(context))),
        ("attachments", attachments::top(context)),
        ("by-name", Some(by_name::top(context, &projects))),
        ("transcripts", Some(transcripts::top(context, &projects))),
        ("turns", Some(turns::top(context))),
        ("frames", Some(frames::top(context))),
        ("history", Some(kept::top(context, HistorySection::History))),
        ("rejected", Some(kept::top(context, HistorySection::Rejected))),
        ("errors", Some(errors::top(context))),
    ]
}
