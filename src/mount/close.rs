//! A changed draft is saved in each `flush` and `fsync`, and `release` only reports.
//!
//! A refusal is provisional. `flush` comes on every `close`, even the shell's right after `>`, so the
//! draft stays, and the verdict is repeated until the draft changes.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::errno::Result;
use super::handles::{Body, Handle, OpenText, Stored};
use super::nodes::Node;
use super::saving::Submission;
use super::tree::{Entry, Target};
use super::{Caller, Fs};
use crate::agents::Version;
use crate::error::{Error, ErrorKind};
use crate::sys::linux;

impl Fs {
    pub(super) fn sync(&self, caller: Caller, id: u64) -> Result<()> {
        let handle = self.handles.get(id)?;
        let body = handle.body.lock();
        match &*body {
            Body::Plain(plain) => return Ok(plain.file.sync_all()?),
            Body::Control => self.finish_pending_saves(),
            Body::Text(text) => match text.editor.as_ref().map_or(0, |editor| editor.missing) {
                0 => {}
                missing => return Err(unfinished(&text.target, missing).into()),
            },
            _ => {}
        }
        drop(body);
        self.flush(caller, id)
    }

    pub(super) fn flush(&self, caller: Caller, id: u64) -> Result<()> {
        let handle = self.handles.get(id)?;
        let Body::Text(text) = &mut *handle.body.lock() else { return Ok(()) };
        let Some(editor) = text.editor.as_mut().filter(|editor| editor.glimpse.is_changed()) else {
            return Ok(());
        };
        // A killed writer flushes too, and half of a text can look whole.
        if let (None, Some(signal)) = (&editor.ruined, linux::dying_of(caller.0)) {
            let message =
                format!("the writer was killed by signal {signal} before it had finished; run it again");
            editor.ruined = Some(Error::new(ErrorKind::Invalid, &text.target.stored, "killed", message));
        }
        if editor.ruined.is_none() && editor.verdict.is_none() && editor.missing == 0 {
            let verdict = self.save_draft(&handle, text).err();
            text.editor.iter_mut().for_each(|editor| editor.verdict = verdict.clone());
        }
        match text.editor.as_ref().and_then(|editor| editor.ruined.as_ref().or(editor.verdict.as_ref())) {
            Some(error) => {
                self.activity.expect_report(id);
                Err(error.into())
            }
            None => {
                self.activity.end_report(id);
                Ok(())
            }
        }
    }

    fn save_draft(&self, handle: &Handle, text: &mut OpenText) -> crate::error::Result<()> {
        let Some(editor) = &mut text.editor else { return Ok(()) };
        let Some(draft) = &editor.draft else { return Ok(()) };
        let writers: Vec<_> = editor.writers.iter().map(|(writer, _)| writer.clone()).collect();
        let saver = editor.writer.last().cloned().unwrap_or_else(|| self.processes.of(Caller(0)));
        let submission = Submission {
            path: &text.path,
            target: &text.target,
            is_new: text.stored.is_none(),
            is_rename: false,
            bases: editor.bases(),
            changes: editor.glimpse.changes(),
            saver: &saver,
            writers: &writers,
        };
        let version = self.submit(&submission, &mut draft.text())?;
        editor.glimpse.mark_stored();
        if let Some(version) = version {
            editor.writers.clear();
            (editor.began_at, editor.inherits) = (Some(version.text.index().clone()), true);
            self.rebind(&handle.node, &text.target, &version);
            text.stored = Stored::new(version, &text.target).ok().or(text.stored.take());
        }
        // The next append goes behind whatever the log holds by then.
        editor.draft.take_if(|_| editor.append);
        Ok(())
    }

    /// After a save the writer's node stands for the new file, unless others still read the old one by it.
    fn rebind(&self, node: &Node, target: &Target, version: &Version) {
        self.handles.drop_unborn(node);
        self.nodes.retire(node);
        let mut state = node.state();
        if state.handles <= 1 || matches!(state.entry, Entry::NewLog { .. }) {
            state.entry = Entry::Text { target: target.clone(), writable: true };
            (state.inode, state.open, state.open_plain) = (version.stamp.inode, Some(version.clone()), None);
        }
    }

    pub(super) fn release(&self, id: u64) {
        self.activity.begin_report(id);
        if let Some(handle) = self.handles.remove(id) {
            let mut body = handle.body.lock();
            let is_last = handle.opens.fetch_sub(1, Relaxed) == 1;
            match &mut *body {
                Body::Plain(plain) if plain.is_writable => {
                    plain.writer.last().into_iter().for_each(|writer| writer.set_copying(None))
                }
                Body::Text(text) if is_last => self.release_editor(&handle.node, text),
                _ => {}
            }
            handle.node.close();
        }
        self.activity.end_report(id);
    }

    fn release_editor(&self, node: &Node, text: &mut OpenText) {
        let Some(editor) = &text.editor else { return };
        node.state().drafts.retain(|draft| !Arc::ptr_eq(draft, &editor.glimpse));
        if editor.missing == 0 || editor.ruined.is_some() {
            self.give_up_draft(text);
            self.handles.drop_unborn(node);
        }
    }

    /// Gives up a new log that still waits for parts. False if someone has it open.
    pub(super) fn give_up_unborn(&self, path: &Path) -> bool {
        let Some(handle) = self.handles.unborn_at(path) else { return false };
        let Body::Text(text) = &mut *handle.body.lock() else { return false };
        let is_closed = handle.opens.load(Relaxed) == 0;
        if is_closed {
            self.give_up_draft(text);
            self.handles.drop_unborn(&handle.node);
        }
        is_closed
    }

    /// Reports and keeps a draft that will not be stored.
    pub(super) fn give_up_draft(&self, text: &mut OpenText) {
        let Some(editor) = text.editor.as_mut().filter(|editor| editor.glimpse.is_changed()) else { return };
        let error = editor.ruined.clone().or(editor.verdict.clone());
        let error = error.unwrap_or_else(|| unfinished(&text.target, editor.missing));
        if let Some(draft) = &editor.draft {
            self.report_refusal(&text.path, &text.target, &error, &mut draft.text());
        }
        editor.glimpse.mark_stored();
    }
}

fn unfinished(target: &Target, missing: u64) -> Error {
    let message = match missing {
        0 => "the mount ended before the writer had finished; mount again, and save again".to_owned(),
        _ => format!("{missing} of the bytes that were allocated for it never came; write it again"),
    };
    Error::new(ErrorKind::Invalid, &target.stored, "unfinished", message)
}
