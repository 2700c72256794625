//! Reading through a handle, which follows appends to its file and nothing else.

use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use super::editor::Editor;
use super::errno::{Errno, Result};
use super::handles::{Body, OpenText, Stored};
use super::nodes::Node;
use super::tree::Target;
use super::{Caller, Fs};
use crate::agents::Version;
use crate::frames::{self, Piece, Source};

/// Bytes that were read, as parts of shared buffers.
pub type Parts = Vec<(Piece, Range<usize>)>;

impl Fs {
    pub(super) fn read(&self, caller: Caller, handle: u64, offset: u64, size: u64) -> Result<Parts> {
        let handle = self.handles.get(handle)?;
        let wanted = offset..offset.saturating_add(size);
        let clip = |len: u64| wanted.start.min(len)..wanted.end.min(len);
        let bytes = match &mut *handle.body.lock() {
            Body::Text(text) => match text.editor.as_ref().and_then(Editor::draft) {
                Some(draft) => draft.text().to_vec(clip(draft.len()))?,
                None => return self.read_stored(caller, &handle.node, text, wanted),
            },
            Body::Plain(plain) => {
                let range = clip(plain.file.metadata()?.len());
                let mut bytes = vec![0; (range.end - range.start) as usize];
                let count = plain.file.read_at(&mut bytes, offset)?;
                bytes.truncate(count);
                bytes
            }
            Body::Errors => self.notices.read(offset, size)?,
            Body::Control => {
                let status = self.status().encode()?;
                let range = clip(status.len() as u64);
                status[range.start as usize..range.end as usize].to_vec()
            }
            Body::Listing(_) => return Err(Errno::IS_A_FOLDER),
        };
        let all = 0..bytes.len();
        Ok(vec![(Arc::new(bytes), all)])
    }

    fn read_stored(
        &self,
        caller: Caller,
        node: &Node,
        text: &mut OpenText,
        wanted: Range<u64>,
    ) -> Result<Parts> {
        let Some(stored) = &mut text.stored else { return Ok(Parts::new()) };
        let len = |stored: &Stored| stored.range.end - stored.range.start;
        // Cached reads are whole pages, and the kernel takes a short one for the end of the file.
        let is_cached = node.state().cached.is_some();
        if wanted.start >= len(stored) || is_cached && wanted.end > len(stored) {
            self.follow(node, stored, &text.target, self.store.refresh(&stored.version)?)?;
        }
        let share = |stored: &mut Stored| {
            let (start, len) = (stored.range.start, len(stored));
            stored.text.share(start + wanted.start.min(len)..start + wanted.end.min(len))
        };
        let parts = match share(stored) {
            Err(frames::Error::Changed) => {
                self.follow(node, stored, &text.target, self.store.reindex(&stored.version)?)?;
                share(stored)
            }
            parts => parts,
        }?;
        if !is_cached {
            text.reader.meet(caller, &self.processes).note_read(&text.target, &stored.base);
        }
        Ok(parts)
    }

    /// Moves a handle on to what its file holds now.
    fn follow(&self, node: &Node, stored: &mut Stored, target: &Target, newer: Version) -> Result<()> {
        if !Arc::ptr_eq(newer.text.index(), stored.version.text.index()) {
            self.note_growth(node, &newer);
            let base = if newer.text.continues(&stored.base)? {
                newer.text.index().clone()
            } else {
                stored.base.clone()
            };
            *stored = Stored { base, ..Stored::new(newer, target)? };
        }
        Ok(())
    }
}
