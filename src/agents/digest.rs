//! What one pass over a log gathers for a listing and for `hide`: the rules' state, the turns and a [`Hider`].
//!
//! - It can be saved, and then needs only the rows that were appended since.
//! - Restored or not, it ends as a pass over the whole log would.

use std::ops::Range;

use super::edit::Hider;
use super::resumable::Resumable;
use super::timeline::{Bounds, Conversation, Place};
use super::{HeadStart, Options, Version};
use crate::error::Result;

pub struct Digest<'a> {
    rules: HeadStart<'a>,
    bounds: Bounds,
    hider: Option<Box<dyn Hider>>,
}

/// A [`Digest`] of a whole log.
pub struct Digested<'a> {
    pub rules: HeadStart<'a>,
    pub conversation: Conversation,
    /// From turn 0 on.
    pub turns: Vec<Range<Place>>,
    pub hider: Option<Box<dyn Hider>>,
}

impl<'a> Digest<'a> {
    /// Only one with a `hider` can be saved.
    pub fn new(log: &Version, options: &'a Options, hider: Option<Box<dyn Hider>>) -> Result<Self> {
        Ok(Self { rules: HeadStart::new(log, options)?, bounds: Bounds::new(log.agent()?), hider })
    }

    /// `None` unless `saved` is of the start of this log.
    pub fn restored(mut self, log: &Version, mut saved: &[u8]) -> Option<Self> {
        self.rules.restore(&mut saved)?;
        self.bounds.restore(&mut saved)?;
        self.hider.as_mut()?.restore(&mut saved)?;
        self.rules.fits(log).ok()?.then_some(self)
    }

    /// Reads the rows that it has not seen. Returns how many bytes those were.
    pub fn catch_up(&mut self, log: &Version) -> Result<u64> {
        let Self { rules, bounds, hider } = self;
        rules.catch_up(log, |line| {
            bounds.line(line);
            hider.iter_mut().for_each(|hider| hider.line(line));
        })
    }

    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        let (mut out, hider) = (Vec::new(), self.hider.as_ref()?);
        self.rules.save(&mut out)?;
        self.bounds.save(&mut out)?;
        hider.save(&mut out).map(|()| out)
    }

    /// After it has caught up with `log`.
    pub fn finish(self, log: &Version) -> Digested<'a> {
        let (conversation, turns) = self.bounds.finish(log);
        Digested { rules: self.rules, conversation, turns, hider: self.hider }
    }
}
