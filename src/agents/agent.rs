//! What sessionfs asks of an agent. Only what few agents have gets a default, so that nothing else is forgotten.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use super::edit::Editor;
use super::effects::{Change, SideEffect};
use super::given_titles::TitlesById;
use super::notes::Notes;
use super::repair::{Job, Plan};
use super::survey::Surveyor;
use super::timeline::Timeline;
use super::{Homes, Options, Problem, Rules, Summary, Version};
use crate::error::Result;
use crate::frames::Encoding;

pub trait Agent: Sync {
    /// As its users call it.
    fn name(&self) -> &'static str;

    // Layout

    /// Where it keeps its logs, going by the environment and its settings. The first is the default.
    fn default_roots(&self, homes: &Homes) -> Result<Vec<PathBuf>>;
    /// The root that `folder` stands for, if that is its home.
    fn root_in_home(&self, homes: &Homes, folder: &Path) -> Option<PathBuf>;
    fn is_root(&self, folder: &Path) -> bool;
    /// The root, if `file` lies where one of its logs would.
    fn root_of<'p>(&self, file: &'p Path) -> Option<&'p Path>;
    /// Whether `file` lies anywhere in what is, or was copied from, one of its roots.
    fn is_inside_root(&self, file: &Path) -> bool;
    fn is_log_name(&self, name: &OsStr) -> bool;
    /// Whether a log that starts with this row is its own, under any name.
    fn is_header(&self, row: &[u8]) -> bool;
    /// The logs of the session that has this folder to itself. It reads the last.
    fn logs_of_session(&self, folder: &Path) -> Vec<PathBuf>;
    /// The file that it reads instead of this log.
    fn read_instead(&self, log: &Path) -> Option<PathBuf>;
    /// Whether it reads a plain log rather than the compressed one beside it.
    fn prefers_plain(&self) -> bool;
    /// Another place in the root that has the session id of `log`.
    fn namesake(&self, log: &Path) -> Option<PathBuf>;
    /// Whether any file at `path` would stop it from listing the root.
    fn blocks_root(&self, path: &Path) -> bool;
    /// Why a new log may not be made at `log`, below `root`.
    fn misplacement(&self, log: &Path, root: &Path) -> Option<String>;
    /// Where to store a new log that shows as `shown`. `default` is for a root without logs.
    fn path_for_new_log(&self, shown: &Path, default: Encoding) -> PathBuf;
    /// Its files and folders that are no logs, and may hold text of the sessions at or below `paths`.
    fn files_outside_logs(&self, homes: &Homes, paths: &[PathBuf]) -> Vec<PathBuf>;
    /// Where it keeps what the logs of this canonical root name by hash, if that is a home's root.
    fn attachments(&self, homes: &Homes, root: &Path) -> Option<Attachments>;
    fn surveyor<'a>(&self, options: &'a Options) -> Box<dyn Surveyor + 'a>;

    // Lock

    fn is_lock(&self, path: &Path) -> bool;
    /// What names the lock of `log`. Logs that share it are locked together.
    fn lock_path(&self, log: &Path) -> Option<PathBuf>;
    /// Takes its lock on the session of `log`, without waiting. `None` if it is held. Unless `create`,
    /// a missing lock file counts as free.
    fn lock(&self, log: &Path, create: bool) -> io::Result<Option<SessionLock>>;
    /// Why the log seems to be open all the same, to a writer whose lock cannot be seen.
    fn sign_of_writer(&self, options: &Options, log: &Version) -> Result<Option<String>>;

    // Framing

    /// Whether it needs the header alone in the first frame, and no skippable frame.
    fn has_strict_frames(&self) -> bool;
    /// Whether a new log's frame is to end after this row.
    fn ends_frame(&self, row: &[u8]) -> bool;
    /// Set if no row may move in the text of a log that starts with this row.
    fn fixed_offsets(&self, header: &[u8]) -> Option<&'static FixedOffsets>;

    // Rules

    /// Without a `path`, no rule about the log's place or surroundings applies.
    fn rules<'a>(&self, options: &'a Options, path: Option<&Path>) -> Box<dyn Rules + 'a>;
    /// The problems that are not in the rows: of the frames, and with other files.
    fn check_file(&self, host: &dyn Host, log: &Version, summary: &Summary) -> Result<Vec<Problem>>;
    /// Where the log at `path` would contradict other logs. A save may not add any.
    fn conflicts(&self, host: &dyn Host, path: &Path, summary: &Summary, is_sound: bool) -> Vec<Problem>;
    /// Fails if that would harm it, whatever the rows are.
    fn veto(&self, log: &Path, intent: Intent<'_>) -> Result<()>;

    // Loss

    /// What a new version lacks at its end, in words. `cut` says so of the rows, if the last ones are gone.
    fn loss(&self, before: &Summary, after: &Summary, cut: Option<String>) -> Option<String>;
    /// What the user must know of a save that added or removed rows.
    fn save_warnings(&self, options: &Options, path: &Path, before: &Summary, after: &Summary)
    -> Vec<String>;

    /// What else must change, or be said, now that a log has. It reads no more than headers.
    fn side_effects(&self, host: &dyn Host, change: Change<'_>) -> Vec<SideEffect>;

    // Mends

    fn plan_repair(&self, job: &Job, notes: &mut Notes) -> Result<Plan>;

    // Conversation

    fn timeline(&self) -> Box<dyn Timeline>;
    /// Returns the function that reads the titles of a root's sessions, if the agent keeps any outside its logs.
    fn given_titles(&self) -> Option<fn(&Path) -> TitlesById> {
        None
    }
    /// `None` if its turns and sessions cannot be edited.
    fn editor(&self) -> Option<&dyn Editor>;
    /// The sessions that were started from session `id`, whose log is `log`, oldest first.
    fn children(&self, log: &Path, id: &str) -> Vec<ChildSession>;
}

/// How to change a log whose rows keep their offsets: a shorter row is padded, and a deleted one blanked.
pub struct FixedOffsets {
    /// Who depends on them.
    pub reason: &'static str,
    /// The number that tells a row from the others, given its start.
    pub number: fn(&[u8]) -> Option<u64>,
    /// What takes the place of the last row if that is deleted.
    pub filler: fn(&[u8]) -> Option<Vec<u8>>,
}

/// What is about to be done to a log.
#[derive(Clone, Copy)]
pub enum Intent<'a> {
    /// Store a new text, or bring the file back.
    Write,
    /// Put back a version of `to` bytes of text. `has_grown` if the rows that go are not all our own.
    Shorten { to: u64, has_grown: bool },
    /// Remove or move it, along with all that is at or below `with`.
    TakeAway { with: &'a Path },
}

/// A folder of files that are stored under their hashes.
pub struct Attachments {
    /// It need not exist yet.
    pub folder: PathBuf,
    /// The hash that a file must have at this path below the folder. `None` if none belongs there.
    pub sha256_of: fn(&Path) -> Option<&str>,
}

/// What an agent may ask of its caller.
pub trait Host: Sync {
    fn options(&self) -> &Options;
    fn open(&self, log: &Path) -> Result<Version>;
    /// A folder for large temporary files.
    fn spool_dir(&self) -> PathBuf;
}

/// Keeps the agent from opening a session until it is dropped. The agent never waits, so hold it briefly.
pub struct SessionLock {
    _guard: Box<dyn Send>,
}

impl SessionLock {
    pub(super) fn holding(guard: impl Send + 'static) -> Self {
        Self { _guard: Box::new(guard) }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct ChildSession {
    pub created_at: Option<i64>,
    pub id: String,
    /// Otherwise a fork.
    pub is_subagent: bool,
}
