//! Listing a folder. A listing decodes no log but the one whose frames it lists.
//!
//! The kernel looks a file's name up at each use, because a save rebinds it. Only a listing lends it
//! names, for a moment, which spares `ls -l` and `grep -r` a request or two for each file. A save waits
//! until those names have lapsed before it returns.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::attr::Attr;
use super::errno::{Errno, Result};
use super::handles::{Body, Handle, Listing};
use super::nodes::Node;
use super::tree::{Entry, Found, Kind, Target};
use super::{Caller, Fs, nodes, tree};
use crate::store::Shelf;

pub const LOAN: Duration = Duration::from_millis(10);
/// The kernel counts in ticks of up to 10 ms, and rounds up at both ends.
const LOAN_AT_MOST: Duration = Duration::from_millis(30);

/// When a name was last lent.
#[derive(Default)]
pub struct Loans(Mutex<Option<Instant>>);

impl Loans {
    pub fn wait_out(&self) {
        let last = *self.0.lock();
        std::thread::sleep(last.map_or(Duration::ZERO, |last| LOAN_AT_MOST.saturating_sub(last.elapsed())));
    }
}

/// A listed name's path in the mount and what it stands for; `None` for `.` and `..`.
type Child<'a> = Option<(PathBuf, &'a Found)>;

impl Fs {
    pub(super) fn open_folder(&self, id: u64) -> Result<u64> {
        let node = self.nodes.get(id)?;
        Ok(self.register(&Handle::new(node, Body::Listing(None))))
    }

    /// Passes each entry from place `from` on to `add`, with the next place, until it says that it is full.
    pub(super) fn list(
        &self,
        handle: u64,
        from: u64,
        mut add: impl FnMut(u64, &OsStr, u64, Kind) -> bool,
    ) -> Result<()> {
        let handle = self.handles.get(handle)?;
        self.each_entry(&handle, from, |next, name, child| match child {
            None => add(next, name, handle.node.id, Kind::Folder),
            Some((path, found)) => add(next, name, nodes::key(&path, found), found.entry.kind()),
        })
    }

    /// Like [`Self::list`], and counts as a lookup of each entry. Only one with an [`Attr`] is lent.
    pub(super) fn list_with_attrs(
        &self,
        caller: Caller,
        handle: u64,
        from: u64,
        mut add: impl FnMut(u64, &OsStr, u64, Kind, Option<Attr>) -> bool,
    ) -> Result<()> {
        let handle = self.handles.get(handle)?;
        self.each_entry(&handle, from, |next, name, child| {
            let Some((path, found)) = child else {
                return add(next, name, handle.node.id, Kind::Folder, None);
            };
            let node = self.nodes.look_up(path, found.clone());
            let is_full = add(next, name, node.id, found.entry.kind(), self.attr_to_lend(&node, caller));
            if is_full {
                self.nodes.forget(node.id, 1);
            }
            is_full
        })
    }

    /// `None` for a file that is open, or whose size would take decoding.
    fn attr_to_lend(&self, node: &Node, caller: Caller) -> Option<Attr> {
        let (entry, is_open) = {
            let state = node.state();
            (state.entry.clone(), state.handles > 0)
        };
        match entry {
            _ if is_open && entry.kind() == Kind::File => return None,
            Entry::Text { target: Target { frame: Some(_), .. }, .. } => return None,
            Entry::Text { target, .. } => {
                *self.loans.0.lock() = Some(Instant::now());
                self.store.known_len(&target.stored, &fs::symlink_metadata(&target.stored).ok()?)?;
            }
            _ => {}
        }
        self.attr(node, caller, None).ok().filter(|attr| !attr.is_volatile)
    }

    fn each_entry(
        &self,
        handle: &Handle,
        from: u64,
        mut visit: impl FnMut(u64, &OsStr, Child) -> bool,
    ) -> Result<()> {
        let Body::Listing(listing) = &mut *handle.body.lock() else { return Err(Errno::NOT_A_FOLDER) };
        let (folder, path) = handle.node.place();
        let Listing { frames, others } = match listing {
            Some(listing) if from > 0 => listing,
            _ => listing.insert(self.listing(&folder, &path)?),
        };
        let count = frames.as_ref().map_or(0, |(_, count, _)| *count);
        for place in from..2 + count + others.len() as u64 {
            let mut visit_child = |name: &OsStr, found: &Found| {
                let child = path.join(name);
                !self.hidden.contains(&child) && visit(place + 1, name, Some((child, found)))
            };
            let is_full = match (place.checked_sub(2), &frames) {
                (None, _) => visit(place + 1, [".", ".."][place as usize].as_ref(), None),
                (Some(number), Some((stored, _, inode))) if number < count => visit_child(
                    tree::frame_name(number, count).as_ref(),
                    &tree::frame(stored, number, *inode),
                ),
                (Some(number), _) => others
                    .get((number - count) as usize)
                    .is_some_and(|(name, found)| visit_child(name, found)),
            };
            if is_full {
                break;
            }
        }
        Ok(())
    }

    fn listing(&self, folder: &Entry, path: &Path) -> Result<Listing> {
        let frames = match folder {
            Entry::Shelf { shelf: Shelf::Rejected, .. } => {
                self.activity.wait_for_reports();
                None
            }
            // One log that cannot be read must not fail `ls -R`.
            Entry::Frames { stored } => (self.open_log(stored, path).ok())
                .map(|version| (stored.clone(), version.text.index().frames(), version.stamp.inode)),
            _ => None,
        };
        Ok(Listing { frames, others: self.children(folder, path)? })
    }
}
