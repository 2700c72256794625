//! The sessions that were started from another. Only their own headers say so in every format.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use super::layout;
use crate::agents::ChildSession;
use crate::frames::{Decoder, Encoding};
use crate::rows::json::Scanner;
use crate::sys;

const LONGEST_HEADER: u64 = 64 << 10;

/// The children of session `id` in the store of its `log`, oldest first. Unreadable logs are passed over.
pub fn children_of(log: &Path, id: &str) -> Vec<ChildSession> {
    let projects = layout::store_root(log).into_iter().flat_map(sys::folders_in);
    let sessions = projects.flat_map(|project| sys::folders_in(&project));
    let mut children: Vec<_> = sessions.filter_map(|session| child_in(&session, id)).collect();
    children.sort();
    children
}

fn child_in(session: &Path, parent: &str) -> Option<ChildSession> {
    let (name, log) = layout::generations(session).pop()?;
    let file = sys::open_regular(&log).ok()?;
    let text: Box<dyn Read> =
        if name.encoding == Encoding::Zstd { Box::new(Decoder::new(file)) } else { Box::new(file) };
    let header = BufReader::with_capacity(256, text.take(LONGEST_HEADER)).split(b'\n').next()?.ok()?;
    let mut scanner = Scanner::default();
    let document = scanner.scan(&header).ok()?;
    let [id, created_at, own_parent, origin] =
        document.root().pick(["id", "createdAt", "parentSession", "origin"], |_| {});
    let child = ChildSession {
        created_at: created_at.integer(),
        id: id.string()?,
        is_subagent: origin.is("subagent"),
    };
    (own_parent.string()? == parent).then_some(child)
}
