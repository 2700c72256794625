//! A handle on a private node. What is written goes to its draft, which each `flush` and `fsync` saves.
//!
//! A refusal is provisional. `flush` comes on every `close`, even the shell's right after `>`, so the
//! draft stays, and the verdict is repeated until the draft changes. `release` only reports.

use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use rustix::fs::Access;

use super::mode::{OpenMode, Parts, clip, one_part};
use super::reader::DirectReader;
use super::services::Services;
use crate::error::{self, Context, Error, ErrorKind};
use crate::error_code::ErrorCode;
use crate::frames::Source;
use crate::mount::draft::{Draft, DraftStatus};
use crate::mount::errno::{Errno, Result};
use crate::mount::nodes::{Node, Opened};
use crate::mount::processes::{Caller, LastCaller, Process, describe_bases};
use crate::mount::saving::Submission;
use crate::mount::tree::Destination;
use crate::mount::view::Target;
use crate::store::save::{Base, Saved, check_appended};
use crate::sys::{self, linux};

pub struct DraftWriter {
    destination: Destination,
    /// Where it was opened, below the mountpoint.
    path: PathBuf,
    /// The stored log, if there is one.
    stored: Option<DirectReader>,
    append: bool,
    /// The draft is made at the first change.
    draft: Option<Draft>,
    pub status: Arc<DraftStatus>,
    /// The stored version when the draft began, and whether the draft still has any of its text.
    began_at: Option<Base>,
    inherits: bool,
    /// A save has moved the bounds of its section, so the draft no longer stands for that.
    is_displaced: bool,
    last_reader: LastCaller,
    last_writer: LastCaller,
    /// Who has written since the last save, and what each had read by then.
    writers: Vec<(Arc<Process>, Option<Base>)>,
    /// The refusal of the draft as it is.
    verdict: Option<Error>,
    /// The draft is incomplete for good: a write failed, or a writer was killed.
    ruined: Option<Error>,
    /// In an appending draft, where the rows that are known to parse end.
    checked: u64,
    /// For a new file whose size was announced, how many bytes have not come yet.
    missing: Option<u64>,
}

impl DraftWriter {
    pub fn open(services: &Services, node: &Node, destination: Destination, mode: OpenMode) -> Result<Self> {
        let (path, spool) = (node.path(), || services.context.store.state.spool());
        let (stored, mut draft) = match &destination {
            Destination::Log(target) => (Some(open_stored(services, node, target, mode)?), None),
            Destination::Checked(file) if !mode.truncate && !node.state().is_new => {
                let mut copy = spool()?;
                let len = io::copy(&mut sys::open_regular(file.path())?, &mut copy)?;
                (None, Some(Draft::of_file(copy, len)))
            }
            Destination::NewLog(_) | Destination::Checked(_) => (None, None),
        };
        let status = Arc::<DraftStatus>::default();
        if mode.truncate || stored.is_none() && draft.is_none() {
            draft = Some(Draft::empty(spool()?));
            status.mark_changed(0);
        }
        node.state().drafts.push(status.clone());
        Ok(Self {
            began_at: stored.as_ref().map(|stored| stored.base.clone()),
            destination,
            path,
            stored,
            append: mode.append,
            draft,
            status,
            inherits: false,
            is_displaced: false,
            last_reader: LastCaller::default(),
            last_writer: LastCaller::default(),
            writers: Vec::new(),
            verdict: None,
            ruined: None,
            checked: 0,
            missing: None,
        })
    }

    pub fn read(&mut self, services: &Services, caller: Caller, wanted: Range<u64>) -> Result<Parts> {
        match (&self.draft, &mut self.stored) {
            (Some(draft), _) => Ok(one_part(draft.text().to_vec(clip(&wanted, draft.len()))?)),
            (None, Some(stored)) => {
                let parts = stored.read(services, wanted)?;
                self.last_reader.process(caller, &services.processes).note_read(&stored.target, &stored.base);
                Ok(parts)
            }
            (None, None) => Ok(Parts::new()),
        }
    }

    pub fn write(&mut self, services: &Services, caller: Caller, offset: u64, bytes: &[u8]) -> Result<()> {
        let append = self.append;
        self.edit(services, Some(caller), |draft| {
            draft.write_at(if append { draft.len() } else { offset }, bytes)
        })?;
        self.expect_less(bytes.len() as u64);
        // The shell's `echo` hears only this. The flush refuses it again, with the place.
        if let (Some(draft), Some(stored), true) =
            (&self.draft, &self.stored, append && bytes.contains(&b'\n'))
        {
            self.checked = check_appended(&stored.target.stored, &mut draft.text(), self.checked)?;
        }
        Ok(())
    }

    pub fn truncate(&mut self, services: &Services, caller: Option<Caller>, size: u64) -> Result<()> {
        self.expect_less(self.status.len().saturating_sub(size));
        self.edit(services, caller, |draft| draft.set_len(size))
    }

    /// restic announces a file's size, then writes its parts in any order and may close it between them.
    pub fn allocate(&mut self, services: &Services, caller: Caller, size: u64) -> Result<()> {
        if self.stored.is_some() || self.draft.as_ref().is_none_or(|draft| draft.len() > 0) {
            return Err(Errno::UNSUPPORTED);
        }
        self.edit(services, Some(caller), |draft| draft.set_len(size))?;
        self.missing = Some(size);
        Ok(())
    }

    fn expect_less(&mut self, bytes: u64) {
        self.missing = self.missing.map(|missing| missing.saturating_sub(bytes));
    }

    /// Whether announced bytes are still to come, perhaps through another `open`.
    pub fn awaits_bytes(&self) -> bool {
        self.missing > Some(0) && self.ruined.is_none()
    }

    /// Changes the draft, which starts as the stored text.
    fn edit(
        &mut self,
        services: &Services,
        caller: Option<Caller>,
        change: impl FnOnce(&mut Draft) -> Result<()>,
    ) -> Result<()> {
        let store = &services.context.store;
        if let Some(caller) = caller {
            let writer = self.last_writer.process(caller, &services.processes).clone();
            writer.author();
            let base = self.stored.as_ref().and_then(|stored| writer.base(&stored.target));
            self.writers.retain(|(earlier, base)| !Arc::ptr_eq(earlier, &writer) && base.is_some());
            self.writers.push((writer, base));
        }
        let draft = match (&mut self.draft, &mut self.stored) {
            (Some(draft), _) => draft,
            (None, None) => return Err(Errno::BAD_HANDLE),
            (None, Some(stored)) => {
                if self.append {
                    *stored = DirectReader::new(store.open(&stored.target.stored)?, stored.target.clone())?;
                }
                let extent = &stored.extent;
                let draft = Draft::copy_of(&extent.version.text, extent.range.clone(), store.state.spool()?);
                (self.began_at, self.inherits) = (Some(stored.base.clone()), true);
                self.checked = if self.append { draft.text().row_start(draft.len())? } else { 0 };
                self.draft.insert(draft)
            }
        };
        let changed = change(draft);
        self.inherits &= draft.len() > 0;
        self.checked = self.checked.min(draft.len());
        self.verdict = None;
        self.status.mark_changed(draft.len());
        changed.inspect_err(|&Errno(errno)| {
            let failure = Err::<(), _>(io::Error::from_raw_os_error(errno));
            let action = "hold the new text in the state folder (at most 16 GiB)";
            self.ruined = failure.doing(action, self.destination.stored()).err();
        })
    }

    /// Saves a changed draft. `is_sync` if the writer asked for that itself, with `fsync`.
    pub fn flush(
        &mut self,
        services: &Services,
        caller: Caller,
        node: &Node,
        is_sync: bool,
    ) -> error::Result<()> {
        if !self.status.is_changed() {
            return Ok(());
        }
        // A killed writer flushes too, and half of a text can look whole.
        if let (None, Some(signal)) = (&self.ruined, linux::dying_of(caller.0)) {
            let message = format!("the writer was killed by signal {signal} before it had finished");
            self.ruined = Some(self.refusal(ErrorCode::Killed, message).with_hint("run it again"));
        }
        if let Some(error) = &self.ruined {
            return Err(error.clone());
        } else if self.awaits_bytes() {
            return if is_sync { Err(self.unfinished()) } else { Ok(()) };
        }
        if self.verdict.as_ref().is_none_or(|verdict| verdict.code == ErrorCode::UnseenWriter) {
            self.verdict =
                self.ensure_finished(caller, is_sync).and_then(|()| self.save(services, caller, node)).err();
        }
        self.verdict.clone().map_or(Ok(()), Err)
    }

    /// A new log has no old one to show that it is cut short, and we cannot see whether this writer was killed.
    fn ensure_finished(&self, caller: Caller, is_sync: bool) -> error::Result<()> {
        let has_said_so = is_sync || self.missing.is_some() || self.status.changes().modified.is_some();
        if caller.is_visible() || has_said_so || !matches!(self.destination, Destination::NewLog(_)) {
            return Ok(());
        }
        let message =
            "the writer is outside the mount's PID namespace, so sessionfs cannot tell whether it finished";
        Err(self.refusal(ErrorCode::UnseenWriter, message).with_hint(
            "restore with `cp -a`, tar, rsync or restic, or write under another name and rename the file",
        ))
    }

    fn save(&mut self, services: &Services, caller: Caller, node: &Node) -> error::Result<()> {
        let Some(draft) = &self.draft else { return Ok(()) };
        if self.is_displaced {
            let message = "the start of this text is stored, and has changed which rows this file stands for";
            let error = Error::new(ErrorKind::Stale, self.destination.stored(), ErrorCode::Stale, message);
            return Err(
                error.with_hint("read the log again, and add the rest to the file that it now belongs in")
            );
        }
        let writers: Vec<_> = self.writers.iter().map(|(writer, _)| writer.clone()).collect();
        let saver = self.last_writer.last().cloned().unwrap_or_else(|| services.processes.of(Caller(0)));
        let submission = Submission {
            path: &self.path,
            destination: &self.destination,
            is_rename: false,
            bases: self.bases(),
            changes: self.status.changes(),
            caller,
            saver: &saver,
            writers: &writers,
        };
        log::debug!(
            "process {} saves {} bytes from node {:x}, based on {}",
            saver.id(),
            draft.len(),
            node.id,
            describe_bases(&submission.bases)
        );
        let saved = services.saver.submit(&submission, &mut draft.text())?;
        if let Destination::NewLog(stored) = &self.destination {
            self.destination = Destination::Log(Target::whole(stored.clone()));
        }
        if let (Some(Saved { version, replaced, .. }), Destination::Log(target)) = (saved, &self.destination)
        {
            self.is_displaced = target.section.is_some() && replaced.is_none();
            self.writers.clear();
            (self.began_at, self.inherits) = (Some(version.text.index().clone()), true);
            node.state().open = Some(Opened::Direct(Box::new(version.clone())));
            self.stored = DirectReader::new(version, target.clone()).ok().or(self.stored.take());
        }
        node.state().is_new = false;
        self.status.mark_stored();
        // The next append goes behind whatever the log holds by then.
        self.draft.take_if(|_| self.append && self.stored.is_some());
        Ok(())
    }

    /// Returns the versions of the log that the draft was made from.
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

    /// Reports and keeps a draft that will not be stored.
    pub fn give_up(&mut self, services: &Services) {
        if let Some(draft) = self.draft.as_ref().filter(|_| self.status.is_changed()) {
            let error = self.ruined.clone().or(self.verdict.clone()).unwrap_or_else(|| self.unfinished());
            let is_partial = self.ruined.as_ref().is_some_and(|error| !error.is_refusal());
            services.saver.report_refusal(
                &self.path,
                &self.destination,
                &error,
                &mut draft.text(),
                &self.bases(),
                is_partial,
            );
            self.status.mark_stored();
        }
    }

    fn unfinished(&self) -> Error {
        match self.missing {
            None | Some(0) => self
                .refusal(ErrorCode::Unfinished, "the mount ended before the writer had finished")
                .with_hint("mount again, and save again"),
            Some(missing) => self
                .refusal(
                    ErrorCode::Unfinished,
                    format!("{missing} of the bytes that were allocated for it never came"),
                )
                .with_hint("write it again"),
        }
    }

    fn refusal(&self, code: impl Into<ErrorCode>, message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Invalid, self.destination.stored(), code, message)
    }
}

fn open_stored(services: &Services, node: &Node, target: &Target, mode: OpenMode) -> Result<DirectReader> {
    let version = services.context.open_log(&target.stored, &node.path())?;
    match rustix::fs::access(&target.stored, Access::WRITE_OK) {
        // On a read-only disk the save will say so, and keep the text.
        Err(errno) if mode.changes() && errno != rustix::io::Errno::ROFS => return Err(errno.into()),
        _ => {}
    }
    let range = target.range_in(&version)?;
    let mut state = node.state();
    // A node that readers once shared was not looked up for this `open`, so its size may be long out of date.
    if mode.read && !mode.truncate && state.was_shared && state.handles == 1 {
        state.ensure_not_shrunk(range.end - range.start)?;
    }
    state.show(version.stamp);
    state.open = Some(Opened::Direct(Box::new(version.clone())));
    drop(state);
    // The size that came with the lookup may be of another version.
    services.kernel.invalidate(node.id, 0..0);
    DirectReader::new(version, target.clone())
}
