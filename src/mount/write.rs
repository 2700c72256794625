//! Writing through a handle. What is written to a log goes to the handle's draft, which `close` saves.

use std::os::unix::fs::FileExt;
use std::sync::Arc;

use super::attr::Attr;
use super::changes::Changes;
use super::draft::Draft;
use super::editor::Editor;
use super::errno::{Errno, Result};
use super::handles::{Body, Handle, OpenText, Stored};
use super::open::OpenMode;
use super::processes::Acquaintance;
use super::tree::Entry;
use super::{Caller, Fs};
use crate::error::Context;
use crate::frames::Source;
use crate::store::save::check_appended;

impl Fs {
    pub(super) fn write(&self, caller: Caller, id: u64, offset: u64, bytes: &[u8]) -> Result<()> {
        let handle = self.handles.get(id)?;
        let mut body = handle.body.lock();
        self.follow_rename(id, &handle, &mut body)?;
        match &mut *body {
            Body::Plain(plain) => {
                let offset = if plain.append { plain.file.metadata()?.len() } else { offset };
                plain.file.write_all_at(bytes, offset)?;
                if let Entry::Plain { real, .. } = handle.node.place().0 {
                    self.processes.note_write(&real, plain.writer.meet(caller, &self.processes));
                }
                self.activity.note_write();
                Ok(())
            }
            Body::Text(text) => {
                let append = text.editor.as_ref().is_some_and(|editor| editor.append);
                self.edit(Some(caller), text, |draft| {
                    draft.write_at(if append { draft.len() } else { offset }, bytes)
                })?;
                let editor = text.editor.as_mut().ok_or(Errno::BAD_HANDLE)?;
                editor.missing = editor.missing.saturating_sub(bytes.len() as u64);
                // The shell's `echo` hears only this. The flush refuses it again, with the place.
                if let Some(draft) = editor
                    .draft
                    .as_ref()
                    .filter(|_| append && text.stored.is_some() && bytes.contains(&b'\n'))
                {
                    editor.checked = check_appended(&text.target.stored, &mut draft.text(), editor.checked)?;
                }
                Ok(())
            }
            _ => Err(Errno::BAD_HANDLE),
        }
    }

    /// Changes the draft, which starts as the stored text.
    fn edit(
        &self,
        caller: Option<Caller>,
        text: &mut OpenText,
        change: impl FnOnce(&mut Draft) -> Result<()>,
    ) -> Result<()> {
        let editor = text.editor.as_mut().ok_or(Errno::BAD_HANDLE)?;
        if let Some(caller) = caller {
            let writer = editor.writer.meet(caller, &self.processes).clone();
            writer.author();
            editor.glimpse.set_process(writer.id());
            editor.writers.retain(|(earlier, base)| !Arc::ptr_eq(earlier, &writer) && base.is_some());
            editor.writers.push((writer.clone(), writer.base(&text.target)));
        }
        let draft = match (&mut editor.draft, &mut text.stored) {
            (Some(draft), _) => draft,
            (None, None) => return Err(Errno::BAD_HANDLE),
            (None, Some(stored)) => {
                if editor.append {
                    *stored = Stored::new(self.store.open(&text.target.stored)?, &text.target)?;
                }
                let draft =
                    Draft::copy_of(&stored.version.text, stored.range.clone(), self.store.state.spool()?);
                (editor.began_at, editor.inherits) = (Some(stored.base.clone()), true);
                editor.checked = if editor.append { draft.text().row_start(draft.len())? } else { 0 };
                editor.draft.insert(draft)
            }
        };
        let changed = change(draft);
        editor.inherits &= draft.len() > 0;
        editor.checked = editor.checked.min(draft.len());
        editor.verdict = None;
        editor.glimpse.mark_changed(draft.len());
        changed.inspect_err(|&Errno(errno)| {
            let failure = Err::<(), _>(std::io::Error::from_raw_os_error(errno));
            editor.ruined = failure
                .doing("hold the new text in the state folder (at most 16 GiB)", &text.target.stored)
                .err();
        })
    }

    /// A file that was renamed onto a log while open, as `sponge` does, now writes to that log.
    fn follow_rename(&self, id: u64, handle: &Handle, body: &mut Body) -> Result<()> {
        let Body::Plain(plain) = body else { return Ok(()) };
        let (Entry::Text { target, .. }, path) = handle.node.place() else { return Ok(()) };
        let stored = Stored::new(self.open_log(&target.stored, &path)?, &target)?;
        let editor = Editor::open(
            &self.store,
            Some(&stored),
            OpenMode { append: plain.append, ..OpenMode::default() },
        )?;
        editor.glimpse.set_handle(id);
        handle.node.state().drafts.push(editor.glimpse.clone());
        let (stored, editor) = (Some(stored), Some(editor));
        *body =
            Body::Text(Box::new(OpenText { target, path, stored, reader: Acquaintance::default(), editor }));
        Ok(())
    }

    pub(super) fn set_attr(
        &self,
        caller: Caller,
        id: u64,
        handle: Option<u64>,
        size: Option<u64>,
        changes: Changes,
    ) -> Result<Attr> {
        let node = self.nodes.get(id)?;
        match (size, handle) {
            (None, _) => {}
            (Some(size), Some(handle)) => self.truncate_handle(Some(caller), handle, size)?,
            // `truncate(2)` has no `close` to wait for.
            (Some(size), None) => {
                let (handle, _) = self.open(id, OpenMode { write: true, ..OpenMode::default() })?;
                let saved = self
                    .truncate_handle(Some(caller), handle, size)
                    .and_then(|()| self.flush(caller, handle));
                self.release(handle);
                saved?;
            }
        }
        self.change(caller, &node, changes)?;
        self.attr(&node, caller, handle)
    }

    pub(super) fn truncate_handle(&self, caller: Option<Caller>, id: u64, size: u64) -> Result<()> {
        let handle = self.handles.get(id)?;
        let mut body = handle.body.lock();
        self.follow_rename(id, &handle, &mut body)?;
        match &mut *body {
            Body::Plain(plain) => Ok(plain.file.set_len(size)?),
            Body::Text(text) => {
                // What is cut off need not come any more.
                if let Some(editor) = &mut text.editor {
                    editor.missing = editor.missing.saturating_sub(editor.glimpse.len().saturating_sub(size));
                }
                self.edit(caller, text, |draft| draft.set_len(size))
            }
            _ => Err(Errno::READ_ONLY),
        }
    }

    /// restic announces a file's size, then writes its parts in any order and may close it between them.
    pub(super) fn allocate(&self, caller: Caller, id: u64, size: u64) -> Result<()> {
        let handle = self.handles.get(id)?;
        let Body::Text(text) = &mut *handle.body.lock() else { return Err(Errno::UNSUPPORTED) };
        if text.stored.is_some() || text.editor.as_ref().is_none_or(|editor| editor.glimpse.len() > 0) {
            return Err(Errno::UNSUPPORTED);
        }
        self.edit(Some(caller), text, |draft| draft.set_len(size))?;
        text.editor.iter_mut().for_each(|editor| editor.missing = size);
        Ok(())
    }
}
