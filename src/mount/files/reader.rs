//! Handles that read a log. Each sees one stored file, and follows appends to it.

use std::ops::Range;
use std::sync::Arc;

use super::mode::{Caching, Parts};
use super::services::Services;
use crate::agents::Version;
use crate::frames::{self, TextReader};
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
    reader: (Base, TextReader),
    /// What has been read here, as [`CachedText::base`] gave it. It stays behind when the file is rewritten.
    base: (Base, u64),
    caller: LastCaller,
    /// The kernel may take the log to be longer than it is, so it must not get pages through this handle.
    pub has_shrunk: bool,
}

impl CachedReader {
    pub fn open(services: &Services, caller: Caller, node: &Node, target: Target) -> Result<(Self, Caching)> {
        let Services { context, kernel, nodes, processes, .. } = services;
        let is_cold = node.state().pages_of.is_none();
        let text = loop {
            let (open, path) = {
                let state = node.state();
                (state.open.clone(), state.path.clone())
            };
            if let Some(Opened::Cached(text)) = open {
                let len_before = text.shown().len();
                let (_, was_rewritten) = text.update(kernel, |served| context.store.reopen(served))?;
                let mut state = node.state();
                state.is_outdated |= was_rewritten;
                state.longest = state.longest.max(len_before);
                break text;
            }
            let extent = Extent::new(context.open_log(&target.stored, &path)?, &target)?;
            let mut state = node.state();
            if !matches!(state.open, Some(Opened::Cached(_))) {
                state.show(extent.version.stamp);
                let pages_of = state.pages_of.replace(extent.index().clone());
                state.is_outdated |= pages_of.is_some_and(|index| !index.same_bytes(extent.index()));
                let text = Arc::new(CachedText::new(node.id, target, extent));
                state.open = Some(Opened::Cached(text.clone()));
                break text;
            }
        };

        // The log may have changed since its lookup, and `sendfile` and `mmap` do not ask for the size again. We
        // can raise the kernel's size but not lower it, and it would pad the text with zeros. So a log that has
        // shrunk needs another node. If it has no name to look up, it gets direct I/O, and no page is filled.
        let shown = text.shown();
        let (is_outdated, has_shrunk, is_alone) = {
            let state = node.state();
            (state.is_outdated, state.is_outdated && state.longest > shown.len(), state.handles == 1)
        };
        nodes.send_reader_back(caller, node, has_shrunk)?;
        if is_outdated {
            text.raise_size(kernel)?;
        }

        let mut own = Self {
            base: text.base(),
            text,
            reader: (shown.index().clone(), shown.version.text.reader().evicting_behind()),
            caller: LastCaller::default(),
            has_shrunk,
        };
        let process = own.caller.process(caller, processes);
        let has_this_base = process.note_open(&own.text.target, &own.base.0);
        let is_walking = process.is_walking();
        if !has_this_base || !is_cold && is_alone {
            // The first read then reaches us, and tells who the reader is. Beside other readers this would have
            // to wait for theirs.
            kernel.invalidate(node.id, 0..1);
        } else if is_outdated || !is_walking || !is_alone {
            // A read at the end then asks for the size, which tells that too, and shows an append at once.
            kernel.invalidate(node.id, 0..0);
        } else if is_cold {
            own.text.preload(kernel);
        }
        let caching = if is_outdated { Caching::Anew } else { Caching::Keep };
        Ok((own, if has_shrunk { Caching::None } else { caching }))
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
        let now = self.text.base();
        if now.1 == self.base.1 {
            self.base = now;
        }
        self.caller.process(caller, &services.processes).note_read(&self.text.target, &self.base.0);
    }

    fn share(&mut self, extent: &Extent, wanted: &Range<u64>) -> frames::Result<Parts> {
        if !Arc::ptr_eq(&self.reader.0, extent.index()) {
            self.reader = (extent.index().clone(), extent.version.text.reader().evicting_behind());
        }
        self.reader.1.share(extent.locate(wanted))
    }
}

impl Drop for CachedReader {
    /// What a walk has read is in the page cache, and need not be in ours too.
    fn drop(&mut self) {
        if self.text.target.section.is_none()
            && self.caller.last().is_some_and(|process| process.is_walking())
        {
            self.text.served().version.text.evict();
        }
    }
}

/// Reads past the page cache, on a private node.
pub struct DirectReader {
    pub target: Target,
    pub extent: Extent,
    reader: TextReader,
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
