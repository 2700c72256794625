//! Writing through a handle: a changed draft is saved in each `flush`, and `release` only reports.
//!
//! A refusal is provisional. `flush` comes on every `close`, even the shell's right after `>`, so the
//! draft stays, and the verdict is repeated until the draft changes.

use std::os::unix::fs::FileExt;
use std::sync::Arc;

use super::attr::{Attr, Changes};
use super::draft::{Draft, Glimpse};
use super::errno::{Errno, Result};
use super::handles::{Body, Handle, OpenText, Stored};
use super::nodes::Node;
use super::open::OpenMode;
use super::processes::{Acquaintance, Process};
use super::saving::Submission;
use super::tree::{Entry, Target};
use super::{Caller, Fs};
use crate::frames::Source;
use crate::platform;
use crate::store::save::{Base, check_appended};
use crate::store::{Context, Error, ErrorKind, Store, Version};

pub struct Editor {
    append: bool,
    /// Made at the first change.
    draft: Option<Draft>,
    pub glimpse: Arc<Glimpse>,
    /// The stored version when the draft began, and whether the draft still has any of its text.
    began_at: Option<Base>,
    inherits: bool,
    writer: Acquaintance,
    /// Who has written since the last save, and what each had read by then.
    writers: Vec<(Arc<Process>, Option<Base>)>,
    /// The refusal of the draft as it is.
    verdict: Option<Error>,
    /// The draft is incomplete for good: a write failed, or a writer was killed.
    ruined: Option<Error>,
    /// In an appending draft, where the rows that are known to parse end.
    checked: u64,
    /// For a new log whose size was announced, how many bytes have not come yet.
    missing: u64,
}

impl Editor {
    pub fn open(store: &Store, stored: Option<&Stored>, mode: OpenMode) -> Result<Self> {
        let draft =
            (mode.truncate || stored.is_none()).then(|| store.state.spool().map(Draft::empty)).transpose()?;
        let glimpse = Arc::<Glimpse>::default();
        draft.as_ref().inspect(|_| glimpse.mark_changed(0));
        Ok(Self {
            append: mode.append,
            draft,
            glimpse,
            began_at: stored.map(|stored| stored.base.clone()),
            inherits: false,
            writer: Acquaintance::default(),
            writers: Vec::new(),
            verdict: None,
            ruined: None,
            checked: 0,
            missing: 0,
        })
    }

    pub fn draft(&self) -> Option<&Draft> {
        self.draft.as_ref()
    }

    fn bases(&self) -> Vec<Base> {
        let mut bases: Vec<Base> = self.writers.iter().filter_map(|(_, base)| base.clone()).collect();
        // Rows added to the log as it is now depend on nothing that their writer read earlier.
        if self.append && self.inherits {
            bases.clear();
        }
        if self.inherits || bases.is_empty() {
            bases.extend(self.began_at.clone());
        }
        bases
    }
}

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
        self.change(&node, changes)?;
        self.attr(&node, caller, handle)
    }

    pub(super) fn truncate_handle(&self, caller: Option<Caller>, id: u64, size: u64) -> Result<()> {
        let handle = self.handles.get(id)?;
        let mut body = handle.body.lock();
        self.follow_rename(id, &handle, &mut body)?;
        match &mut *body {
            Body::Plain(plain) => Ok(plain.file.set_len(size)?),
            Body::Text(text) => self.edit(caller, text, |draft| draft.set_len(size)),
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

    pub(super) fn sync(&self, caller: Caller, id: u64) -> Result<()> {
        let handle = self.handles.get(id)?;
        let body = handle.body.lock();
        match &*body {
            Body::Plain(plain) => return Ok(plain.file.sync_all()?),
            Body::Control => self.finish_pending_saves(),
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
        if let (None, Some(signal)) = (&editor.ruined, platform::dying_of(caller.0)) {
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

    fn save_draft(&self, handle: &Handle, text: &mut OpenText) -> crate::store::Result<()> {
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
            let mut state = handle.node.state();
            state.handles -= 1;
            let is_shared = state.handles > 0 && matches!(state.entry, Entry::NewLog { .. });
            let closed = (state.handles == 0).then(|| (state.open.take(), state.open_plain.take()));
            if let (Body::Text(text), false) = (&*body, is_shared) {
                state.drafts.retain(|draft| {
                    text.editor.as_ref().is_none_or(|editor| !Arc::ptr_eq(draft, &editor.glimpse))
                });
            }
            drop((state, closed));
            match &mut *body {
                Body::Plain(plain) if plain.is_writable => {
                    plain.writer.last().into_iter().for_each(|writer| writer.set_copying(None))
                }
                Body::Text(text)
                    if !is_shared
                        && text
                            .editor
                            .as_ref()
                            .is_some_and(|editor| editor.missing == 0 || editor.ruined.is_some()) =>
                {
                    self.give_up_draft(text);
                    self.handles.drop_unborn(&handle.node);
                }
                _ => {}
            }
        }
        self.activity.end_report(id);
    }

    /// Reports and keeps a draft that will not be stored.
    pub(super) fn give_up_draft(&self, text: &mut OpenText) {
        let Some(editor) = text.editor.as_mut().filter(|editor| editor.glimpse.is_changed()) else { return };
        let unfinished = || {
            let message = "the mount ended before the writer had finished; mount again, and save again";
            Error::new(ErrorKind::Invalid, &text.target.stored, "unfinished", message)
        };
        let error = editor.ruined.clone().or(editor.verdict.clone()).unwrap_or_else(unfinished);
        if let Some(draft) = &editor.draft {
            self.report_refusal(&text.path, &text.target, &error, &mut draft.text());
        }
        editor.glimpse.mark_stored();
    }
}
