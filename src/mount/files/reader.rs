//! Handles that read a log. Each sees one stored file, and follows appends to it.

use std::ops::Range;
use std::sync::Arc;

use super::mode::{Caching, Parts};
use super::services::Services;
use crate::agents::Version;
use crate::frames::{self, Reader};
use crate::mount::cached::{CachedText, Extent};
use crate::mount::errno::Result;
use crate::mount::nodes::{Node, Opened};
use crate::mount::processes::{Caller, LastCaller};
use crate::mount::view::Target;
use crate::store::save::Base;

/// Fills the page cache of a shared node.
pub struct CachedReader {
    text: Arc<CachedText>,
    /// With the index that it reads by.
    reader: (Base, Reader),
    caller: LastCaller,
}

impl CachedReader {
    pub fn open(services: &Services, caller: Caller, node: &Node, target: Target) -> Result<(Self, Caching)> {
        let Services { context, kernel, processes, .. } = services;
        if target.section.is_none() {
            context.prefetch.note_read(&target.stored);
        }
        let open =
            || if let Some(Opened::Cached(text)) = &node.state().open { Some(text.clone()) } else { None };
        // Through `/proc/self/fd` a file can be opened that has no path any more.
        let version = match (context.open_log(&target.stored, &node.path()), open()) {
            (Err(_), Some(text)) => text.served().version,
            (version, _) => version?,
        };
        let extent = Extent::new(version, &target)?;

        let mut state = node.state();
        let is_cold = state.pages_of.is_none();
        let text = if let Some(Opened::Cached(text)) = state.open.clone() {
            drop(state);
            let (_, was_rewritten) = text.update(kernel, |served| match served.stamp.inode {
                inode
                    if inode == extent.version.stamp.inode
                        && served.stamp.len <= extent.version.stamp.len =>
                {
                    Ok(extent.version.clone())
                }
                _ => context.store.refresh(served),
            })?;
            node.state().is_outdated |= was_rewritten;
            text
        } else {
            state.show(extent.version.stamp);
            let pages_of = state.pages_of.replace(extent.index().clone());
            state.is_outdated |= pages_of.is_some_and(|index| !index.same_bytes(extent.index()));
            let text = Arc::new(CachedText::new(node.id, target, extent));
            state.open = Some(Opened::Cached(text.clone()));
            drop(state);
            text
        };

        let shown = text.shown();
        let mut own = Self {
            text,
            reader: (shown.index().clone(), shown.version.text.reader()),
            caller: LastCaller::default(),
        };
        let process = own.caller.process(caller, processes);
        process.note_open(&own.text.target, &own.text.base());
        let is_outdated = node.state().is_outdated;
        if !is_cold {
            // The first read then reaches us, and tells who the reader is.
            kernel.invalidate(node.id, 0..1);
        } else if is_outdated || !process.is_walking() {
            // A read at the end then asks for the size, even within a moment of the lookup.
            kernel.invalidate(node.id, 0..0);
        }
        Ok((own, if is_outdated { Caching::Anew } else { Caching::Keep }))
    }

    pub fn read(&mut self, services: &Services, caller: Caller, wanted: Range<u64>) -> Result<Parts> {
        let served = self.text.served();
        let parts = match self.share(&served, &wanted) {
            Err(frames::Error::Changed) => {
                let newer = Extent::new(services.context.store.reindex(&served.version)?, &self.text.target)?;
                self.text.serve(newer.clone());
                self.share(&newer, &wanted)
            }
            parts => parts,
        }?;
        self.note_read(services, caller);
        Ok(parts)
    }

    pub fn note_read(&mut self, services: &Services, caller: Caller) {
        self.caller.process(caller, &services.processes).note_read(&self.text.target, &self.text.base());
    }

    fn share(&mut self, extent: &Extent, wanted: &Range<u64>) -> frames::Result<Parts> {
        if !Arc::ptr_eq(&self.reader.0, extent.index()) {
            self.reader = (extent.index().clone(), extent.version.text.reader());
        }
        self.reader.1.share(extent.locate(wanted))
    }
}

/// Reads past the page cache, on a private node.
pub struct DirectReader {
    pub target: Target,
    pub extent: Extent,
    reader: Reader,
    /// What a process that reads here has read: the version, unless that was rewritten in place since.
    pub base: Base,
}

impl DirectReader {
    pub fn new(version: Version, target: Target) -> Result<Self> {
        let (reader, base) = (version.text.reader(), version.text.index().clone());
        Ok(Self { extent: Extent::new(version, &target)?, target, reader, base })
    }

    pub fn read(&mut self, services: &Services, wanted: Range<u64>) -> Result<Parts> {
        let store = &services.context.store;
        if wanted.start >= self.extent.len() {
            self.follow(store.refresh(&self.extent.version)?)?;
        }
        Ok(match self.reader.share(self.extent.locate(&wanted)) {
            Err(frames::Error::Changed) => {
                self.follow(store.reindex(&self.extent.version)?)?;
                self.reader.share(self.extent.locate(&wanted))
            }
            parts => parts,
        }?)
    }

    fn follow(&mut self, newer: Version) -> Result<()> {
        if !Arc::ptr_eq(newer.text.index(), self.extent.index()) {
            let base =
                if newer.text.continues(&self.base)? { newer.text.index() } else { &self.base }.clone();
            *self = Self { base, ..Self::new(newer, self.target.clone())? };
        }
        Ok(())
    }
}
