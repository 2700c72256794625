//! Tracks which version of a log each process has read, and which processes wrote each file.
//!
//! A save must be refused if the log has changed since its writer read it, or it would undo another's edit. The
//! kernel does not say where a written text came from, so we take the version that the writing process last read.
//! That version is the save's *base*.
//!
//! The base is noted at the read, because `sed -i` opens the log before its temporary file. A written file keeps
//! the bases that its writers had when they last wrote to it, since it may outlive them: in
//! `jq … log > tmp && mv tmp log`, `jq` is gone by the time of `mv`.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use lru::LruCache;
use parking_lot::Mutex;

use super::view::Target;
use crate::agents::Version;
use crate::printable;
use crate::store::history::Author;
use crate::store::save::{Base, Saved};
use crate::sys::linux::{ProgramImage, Task};

const FILES_REMEMBERED: NonZeroUsize = NonZeroUsize::new(1 << 16).expect("not zero");
const FEWEST_PRUNED: usize = 64;

/// A file keeps this many of its writer's bases as they were; of the others, the writer's latest count.
const RECENT: usize = 8;

/// The thread that makes a request. Its id is 0 if it is outside our PID namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Caller(pub u32);

impl Caller {
    pub fn is_visible(self) -> bool {
        self.0 != 0
    }

    /// Whether the caller got a signal that tells it to end. The kernel holds a signal back until we have answered.
    pub fn is_interrupted(self) -> bool {
        let pending = self.pending_signals();
        let ending = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGKILL, libc::SIGTERM];
        ending.iter().any(|signal| pending >> (signal - 1) & 1 == 1)
    }

    pub fn has_signal(self) -> bool {
        self.pending_signals() != 0
    }

    fn pending_signals(self) -> u128 {
        let status = std::fs::read(format!("/proc/{}/status", self.0)).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        let signals = |name: &str| {
            let mask = status.lines().find_map(|line| line.strip_prefix(name));
            mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0)
        };
        (signals("SigPnd:") | signals("ShdPnd:")) & !signals("SigBlk:")
    }
}

/// Names versions for the debug log, by the fingerprints of their stored bytes.
pub fn describe_bases(bases: &[Base]) -> String {
    let names: Vec<_> = bases.iter().map(|base| format!("version {:032x}", base.fingerprint())).collect();
    if names.is_empty() { "no version".to_owned() } else { names.join(" and ") }
}

/// The bases that a process got most recently, with the newest last. Written files share the list until it changes.
type Recent = Arc<Vec<(Target, Base)>>;

#[derive(Default)]
struct Bases {
    all: HashMap<Target, Base>,
    recent: Recent,
}

impl Bases {
    fn set(&mut self, target: &Target, base: &Base) {
        log::debug!(
            "a reader of {} has {}",
            printable::path(&target.stored),
            describe_bases(std::slice::from_ref(base))
        );
        self.all.insert(target.clone(), base.clone());
        let recent = Arc::make_mut(&mut self.recent);
        recent.retain(|(other, _)| other != target);
        recent.drain(..recent.len().saturating_sub(RECENT - 1));
        recent.push((target.clone(), base.clone()));
    }
}

/// A process, for as long as it runs one program. After an `exec` it gets a new `Process`, because the history
/// must name the new command. The bases carry over, because the new program may be handed text that was read.
pub struct Process {
    /// This is `None` for a caller that we cannot see. Such a caller has no base.
    task: Option<Task>,
    image: Option<ProgramImage>,
    author: OnceLock<Author>,
    bases: Arc<Mutex<Bases>>,
    /// The log of which the process is making a backup.
    copying: Mutex<Option<PathBuf>>,
    /// If its last save was repaired, these are the version that was stored and the one that it had edited.
    repaired: Mutex<Option<(Base, Version)>>,
}

impl Process {
    fn new(seen: Option<(Task, ProgramImage)>, bases: Arc<Mutex<Bases>>) -> Arc<Self> {
        let (task, image) = seen.unzip();
        Arc::new(Self {
            task,
            image,
            author: OnceLock::new(),
            bases,
            copying: Mutex::default(),
            repaired: Mutex::default(),
        })
    }

    pub fn id(&self) -> u32 {
        self.task.as_ref().map_or(0, |task| task.id)
    }

    /// Call it once while the process is at work: by its last `flush` its arguments are gone.
    pub fn author(&self) -> &Author {
        self.author.get_or_init(|| Author::new(self.id(), self.task.iter().flat_map(Task::arguments)))
    }

    pub fn base(&self, target: &Target) -> Option<Base> {
        self.bases.lock().all.get(target).cloned()
    }

    pub fn note_read(&self, target: &Target, base: &Base) {
        let mut bases = self.bases.lock();
        let is_news = match bases.all.get(target) {
            // An editor reads the log again to back it up, which does not refresh its buffer.
            Some(_) if self.copying.lock().as_ref() == Some(&target.stored) => false,
            known => known.is_none_or(|known| !Arc::ptr_eq(known, base)),
        };
        if is_news {
            bases.set(target, base);
        }
    }

    /// A cached read may never reach us, so opening counts until one does. Returns whether `base` is now the process's base.
    pub fn note_open(&self, target: &Target, base: &Base) -> bool {
        let mut bases = self.bases.lock();
        let known = bases.all.get(target).map(|known| Arc::ptr_eq(known, base));
        if known.is_none() {
            bases.set(target, base);
        }
        known.unwrap_or(true)
    }

    /// Whether it reads one log after the other, as `grep -r` does.
    pub fn is_walking(&self) -> bool {
        self.bases.lock().all.len() >= RECENT
    }

    /// A save of one section leaves what it read of the others current, if `replaced` had the same sections.
    pub fn note_save(&self, target: &Target, replaced: Option<&Base>, new: &Base) {
        let mut bases = self.bases.lock();
        if let (Some(_), Some(replaced)) = (&target.section, replaced) {
            let Bases { all, recent } = &mut *bases;
            let both =
                all.iter_mut().chain(Arc::make_mut(recent).iter_mut().map(|(other, base)| (&*other, base)));
            let noun = |target: &Target| target.section.as_ref().map(|section| section.division.noun());
            let others =
                both.filter(|(other, _)| noun(other) == noun(target) && other.stored == target.stored);
            others.filter(|(_, base)| base.same_bytes(replaced)).for_each(|(_, base)| *base = new.clone());
        }
        // A process that has read nothing stays free to overwrite, like `cp`.
        if bases.all.contains_key(target) {
            bases.set(target, new);
        }
    }

    pub fn note_repair(&self, saved: &Saved) {
        let stored = saved.version.text.index();
        *self.repaired.lock() = saved.repaired_from.clone().map(|original| (stored.clone(), original));
    }

    /// If one of `bases` is a repaired save of this process, returns the version that the process had edited.
    pub fn before_repair(&self, bases: &[Base]) -> Option<Version> {
        let (stored, original) = self.repaired.lock().clone()?;
        bases.iter().any(|base| base.same_bytes(&stored)).then_some(original)
    }

    pub fn set_copying(&self, log: Option<PathBuf>) {
        *self.copying.lock() = log;
    }
}

/// The last process that used a handle, so that `/proc` is read once and not per request.
#[derive(Default)]
pub struct LastCaller(Option<(u32, Arc<Process>)>);

impl LastCaller {
    pub fn process(&mut self, caller: Caller, processes: &Processes) -> &Arc<Process> {
        self.0.take_if(|(thread, _)| *thread != caller.0);
        &self.0.get_or_insert_with(|| (caller.0, processes.of(caller))).1
    }

    pub fn last(&self) -> Option<&Arc<Process>> {
        self.0.as_ref().map(|(_, process)| process)
    }
}

/// How a file that may yet be renamed onto a log came to be.
#[derive(Clone, Default)]
pub struct Provenance {
    writers: Vec<(Arc<Process>, Recent)>,
    /// The file is a log that was renamed to a backup name. That version is a base only if the same process puts it back.
    renamed_away: Option<(Arc<Process>, Base)>,
    pub time_was_set: bool,
    /// The thread whose rename of it has just been refused as stale.
    stale_for: Option<u32>,
}

impl Provenance {
    pub fn bases(&self, target: &Target, saver: &Arc<Process>) -> Vec<Base> {
        let is_saver = |process: &Process| Arc::ptr_eq(&process.bases, &saver.bases);
        let put_back =
            self.renamed_away.iter().filter(|(process, _)| is_saver(process)).map(|(_, base)| base);
        let of_writer = |(process, recent): &(Arc<Process>, Recent)| {
            let then = recent.iter().find(|(other, _)| other == target).map(|(_, base)| base.clone());
            then.or_else(|| process.base(target).filter(|_| recent.len() == RECENT))
        };
        self.writers.iter().filter_map(of_writer).chain(put_back.cloned()).collect()
    }

    pub fn writers(&self) -> impl Iterator<Item = &Arc<Process>> {
        self.writers
            .iter()
            .map(|(process, _)| process)
            .chain(self.renamed_away.iter().map(|(process, _)| process))
    }
}

pub struct Processes {
    /// The process of each thread, and how many threads were alive when the dead ones were last removed.
    known: Mutex<(HashMap<Task, Arc<Process>>, usize)>,
    files: Mutex<LruCache<PathBuf, Provenance>>,
}

impl Default for Processes {
    fn default() -> Self {
        Self { known: Mutex::default(), files: Mutex::new(LruCache::sparse(FILES_REMEMBERED)) }
    }
}

impl Processes {
    pub fn of(&self, caller: Caller) -> Arc<Process> {
        let Some((thread, image)) = Task::inspect(caller.0) else {
            return Process::new(None, Arc::default());
        };
        if let Some(process) = self.known.lock().0.get(&thread).filter(|process| process.image == Some(image))
        {
            return process.clone();
        }
        let first = thread.process().unwrap_or(thread);
        let (known, alive_before) = &mut *self.known.lock();
        if known.len() >= FEWEST_PRUNED.max(2 * *alive_before) {
            known.retain(|task, _| task.exists());
            *alive_before = known.len();
        }
        let process = match known.get(&first) {
            Some(process) if process.image == Some(image) => process.clone(),
            Some(before_exec) => Process::new(Some((first, image)), before_exec.bases.clone()),
            None => Process::new(Some((first, image)), Arc::default()),
        };
        known.extend([(first, process.clone()), (thread, process.clone())]);
        process
    }

    pub fn note_write(&self, file: &Path, writer: &Arc<Process>) {
        let bases = writer.bases.lock().recent.clone();
        let mut files = self.files.lock();
        let provenance = files.get_or_insert_mut_ref(file, Provenance::default);
        // A loop of thousands of commands may write one file; those that read nothing add nothing.
        provenance.writers.retain(|(process, bases)| !Arc::ptr_eq(process, writer) && !bases.is_empty());
        provenance.writers.push((writer.clone(), bases));
        provenance.time_was_set = false;
    }

    pub fn note_time_set(&self, file: &Path) {
        self.files.lock().get_or_insert_mut_ref(file, Provenance::default).time_was_set = true;
    }

    /// The kernel repeats a rename that failed with `ESTALE`, once. Says whether this is that repeat.
    pub fn take_stale(&self, file: &Path, caller: Caller) -> bool {
        self.files.lock().get_mut(file).and_then(|provenance| provenance.stale_for.take()) == Some(caller.0)
    }

    pub fn note_stale(&self, file: &Path, caller: Caller) {
        self.files.lock().get_or_insert_mut_ref(file, Provenance::default).stale_for = Some(caller.0);
    }

    pub fn note_renamed_away(&self, file: &Path, by: Arc<Process>, base: Base) {
        self.files
            .lock()
            .put(file.to_owned(), Provenance { renamed_away: Some((by, base)), ..Provenance::default() });
    }

    pub fn note_rename(&self, from: &Path, to: &Path) {
        let mut files = self.files.lock();
        let provenance = files.pop(from).unwrap_or_default();
        files.put(to.to_owned(), provenance);
    }

    /// Returns `None` for a file that was not written through this mount.
    pub fn provenance(&self, file: &Path) -> Option<Provenance> {
        self.files.lock().get(file).cloned()
    }

    /// Call this when the file is removed or truncated.
    pub fn forget_file(&self, file: &Path) {
        self.files.lock().pop(file);
    }
}
