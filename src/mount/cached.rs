//! The text behind a node's page cache, while readers have it open.
//!
//! The kernel pads a file's last page with zeros, and on hearing of a larger size it raises the size before it
//! drops that page. So growth goes in three steps, and only then may a reply carry the new size: reads are
//! served from the new version, the old last page is dropped, and the size is raised.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::errno::Result;
use super::kernel::Kernel;
use super::view::Target;
use crate::agents::Version;
use crate::frames::Source;
use crate::store::save::Base;

const LONGEST_PRELOADED: u64 = 1 << 20;

/// A version of a log, and a target's range in it.
#[derive(Clone)]
pub struct Extent {
    pub version: Version,
    pub range: Range<u64>,
}

impl Extent {
    pub fn new(version: Version, target: &Target) -> Result<Self> {
        Ok(Self { range: target.range_in(&version)?, version })
    }

    pub fn len(&self) -> u64 {
        self.range.end - self.range.start
    }

    pub fn index(&self) -> &Base {
        self.version.text.index()
    }

    fn last_byte(&self) -> Result<Option<u8>> {
        let last = self.locate(&(self.len().saturating_sub(1)..self.len()));
        Ok(self.version.text.reader().to_vec(last)?.pop())
    }

    /// Where the bytes `wanted` of the target are in the log, as far as it has them.
    pub fn locate(&self, wanted: &Range<u64>) -> Range<u64> {
        self.range.start + wanted.start.min(self.len())..self.range.start + wanted.end.min(self.len())
    }
}

pub struct CachedText {
    node: u64,
    pub target: Target,
    /// Held while the kernel is told of a change. A `read` never takes it.
    updating: Mutex<()>,
    versions: Mutex<Versions>,
}

struct Versions {
    /// What reads are answered from.
    served: Extent,
    /// What the kernel has the size of.
    shown: Extent,
    /// How often the file was rewritten in place.
    rewrites: u64,
}

impl CachedText {
    pub fn new(node: u64, target: Target, extent: Extent) -> Self {
        let versions = Versions { rewrites: 0, served: extent.clone(), shown: extent };
        Self { node, target, updating: Mutex::default(), versions: Mutex::new(versions) }
    }

    pub fn served(&self) -> Extent {
        self.versions.lock().served.clone()
    }

    pub fn shown(&self) -> Extent {
        self.versions.lock().shown.clone()
    }

    /// The index of what is shown, and how many rewrites came before it.
    pub fn base(&self) -> (Base, u64) {
        let versions = self.versions.lock();
        (versions.shown.index().clone(), versions.rewrites)
    }

    /// For a `read` that found the file changed under it. The next [`Self::update`] tells the kernel.
    pub fn serve(&self, extent: Extent) {
        self.versions.lock().served = extent;
    }

    /// Fills the page cache with a short text, which spares the requests to read it. An error is met again by
    /// the reader.
    pub fn preload(&self, kernel: &Kernel) {
        let _no_update = self.updating.lock();
        let Extent { version, range } = self.shown();
        if range.end - range.start > LONGEST_PRELOADED {
            return;
        }
        // In one call, since the kernel keeps no page that it gets in parts.
        match version.text.reader().share(range).as_deref() {
            Ok([]) | Err(_) => {}
            Ok([(piece, range)]) => kernel.store(self.node, 0, &piece[range.clone()]),
            Ok(parts) => {
                let parts: Vec<_> = parts.iter().map(|(piece, range)| &piece[range.clone()]).collect();
                kernel.store(self.node, 0, &parts.concat());
            }
        }
    }

    /// For a node whose size in the kernel may be that of a shorter text.
    pub fn raise_size(&self, kernel: &Kernel) -> Result<()> {
        let _no_update = self.updating.lock();
        let shown = self.shown();
        shown.last_byte()?.inspect(|&last| kernel.store(self.node, shown.len() - 1, &[last]));
        Ok(())
    }

    /// Moves on to the version that `newest` gives for the one being served. Also says whether the file was
    /// rewritten, so that its readers may have seen parts of two texts.
    pub fn update(
        &self,
        kernel: &Kernel,
        newest: impl FnOnce(&Version) -> crate::error::Result<Version>,
    ) -> Result<(Extent, bool)> {
        let _one_at_a_time = self.updating.lock();
        let (old, new) = (self.shown(), Extent::new(newest(&self.served().version)?, &self.target)?);
        let is_same = Arc::ptr_eq(new.index(), old.index()) || new.index().same_bytes(old.index());
        let continues = is_same || new.version.text.continues(old.index())?;
        let has_grown = continues && new.range.start == old.range.start && new.len() >= old.len();
        let last = if new.len() > old.len() { new.last_byte()? } else { None };
        self.serve(new.clone());
        if !has_grown {
            kernel.invalidate(self.node, 0..u64::MAX);
        } else if last.is_some() {
            kernel.invalidate(self.node, old.len()..old.len() + 1);
        }
        last.inspect(|&last| kernel.store(self.node, new.len() - 1, &[last]));

        let mut versions = self.versions.lock();
        versions.rewrites += u64::from(!continues);
        versions.shown = new.clone();
        Ok((new, !has_grown))
    }
}
