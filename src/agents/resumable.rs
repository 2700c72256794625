//! Passes over a log whose state can be written out, so that another process goes on where they stood.
//!
//! The bytes have no version: only the build that wrote them may read them, with the same options and path.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Both fail for a pass that cannot be resumed, which then starts over.
pub trait Resumable {
    fn save(&self, _out: &mut Vec<u8>) -> Option<()> {
        None
    }

    /// Called on a new pass, which is of no use if this fails.
    fn restore(&mut self, _saved: &mut &[u8]) -> Option<()> {
        None
    }
}

pub(super) fn put(state: &impl Serialize, out: &mut Vec<u8>) -> Option<()> {
    postcard::to_io(state, out).ok().map(drop)
}

pub(super) fn take<T: DeserializeOwned>(saved: &mut &[u8]) -> Option<T> {
    let state;
    (state, *saved) = postcard::take_from_bytes(saved).ok()?;
    Some(state)
}
