//! Defines the traits through which sessionfs asks about an agent.
//!
//! [`Agent`] has the little that is needed to read and judge any log. An agent whose home we know is also a
//! [`KnownAgent`]. All else is a small trait of its own, which an agent implements only if it has that ability.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use super::edit::Editor;
use super::effects::{Change, SideEffect};
use super::excerpts::Excerpts;
use super::export::Exporter;
use super::following::{EditRepair, StreamPieces};
use super::given_titles::TitleIndex;
use super::notes::Notes;
use super::repair::{Job, Plan};
use super::saving::{ByteOffsets, SaveRules, StrictFraming};
use super::survey::Surveyor;
use super::timeline::Timeline;
use super::{Homes, Options, Problem, Rules, Summary, Version};
use crate::error::Result;
use crate::frames::Encoding;
use crate::rows::json::{PathSegment, Value};

/// A tool that writes logs.
pub trait Agent: Sync {
    /// Returns the name by which its users call it.
    fn name(&self) -> &'static str;
    /// Starts a pass of its rules. Without a `path`, no rule about the log's place or surroundings applies.
    fn rules<'a>(&self, options: &'a Options, path: Option<&Path>) -> Box<dyn Rules + 'a>;
    /// Returns the problems that are not in the rows: those of the frames, and those with other files.
    fn check_file(&self, host: &dyn Host, log: &Version, summary: &Summary) -> Result<Vec<Problem>>;
    fn plan_repair(&self, job: &Job, notes: &mut Notes) -> Result<Plan>;
    /// Starts a pass that reads the rows as a conversation.
    fn timeline(&self) -> Box<dyn Timeline>;

    fn editor(&self) -> Option<&dyn Editor> {
        None
    }
    fn exporter(&self) -> Option<&dyn Exporter> {
        None
    }
    fn save_rules(&self) -> Option<&dyn SaveRules> {
        None
    }
    fn stream_pieces(&self) -> Option<&dyn StreamPieces> {
        None
    }
    fn edit_repair(&self) -> Option<&dyn EditRepair> {
        None
    }
    fn strict_framing(&self) -> Option<&dyn StrictFraming> {
        None
    }
    fn byte_offsets(&self) -> Option<&dyn ByteOffsets> {
        None
    }
}

/// An agent that keeps its logs in a home of its own, and whose layout and lock we know.
pub trait KnownAgent: Agent + Layout + HomeLayout + Locking {
    /// Whether `row` is one of this agent's, and the number at `path` in it came from the model, a tool or a plugin.
    /// The agent's own counts, times and seqs are not content.
    fn is_content_number(&self, row: Value<'_>, path: &[PathSegment]) -> bool;

    fn session_folders(&self) -> Option<&dyn SessionFolders> {
        None
    }
    fn attachment_store(&self) -> Option<&dyn AttachmentStore> {
        None
    }
    fn title_index(&self) -> Option<&dyn TitleIndex> {
        None
    }
    fn excerpts(&self) -> Option<&dyn Excerpts> {
        None
    }
}

/// How an agent names its logs, and where in a root it puts them.
pub trait Layout {
    fn is_root(&self, folder: &Path) -> bool;
    /// Returns the root, if `file` lies where one of the agent's logs would.
    fn root_of<'p>(&self, file: &'p Path) -> Option<&'p Path>;
    /// Says whether `file` lies anywhere in one of its roots, or in a copy of a part of one.
    fn is_inside_root(&self, file: &Path) -> bool;
    fn is_log_name(&self, name: &OsStr) -> bool;
    /// Says whether a log that starts with this row is the agent's own, under any name.
    fn is_header(&self, row: &[u8]) -> bool;
    /// Returns the file that the agent reads instead of this log.
    fn read_instead(&self, log: &Path) -> Option<PathBuf>;
    /// Says whether it reads a plain log rather than the compressed one beside it.
    fn prefers_plain(&self) -> bool;
    /// Returns another place in the root that has the same session id as `log`.
    fn duplicate_of(&self, homes: &Homes, log: &Path) -> Option<PathBuf>;
    /// Returns the sessions that were started from session `id`, whose log is `log`, oldest first.
    fn children(&self, homes: &Homes, log: &Path, id: &str) -> Vec<ChildSession>;
    fn surveyor<'a>(&self, options: &'a Options) -> Box<dyn Surveyor + 'a>;
}

/// What an agent keeps around its roots.
pub trait HomeLayout {
    /// Returns where it keeps its logs, going by the environment and its settings. The first is the default.
    fn default_roots(&self, homes: &Homes) -> Result<Vec<PathBuf>>;
    /// Returns the root that `folder` stands for, if that is one of its homes.
    fn root_in_home(&self, homes: &Homes, folder: &Path) -> Option<PathBuf>;
    /// Returns its files and folders that are no logs, and may hold text of the sessions at or below `paths`.
    fn files_outside_logs(&self, homes: &Homes, paths: &[PathBuf]) -> Vec<PathBuf>;
    /// Returns what else must change, or be said, now that a log has changed. It reads no more than headers.
    fn side_effects(&self, host: &dyn Host, change: Change<'_>) -> Vec<SideEffect>;
}

/// How an agent shows that it has a session open.
pub trait Locking {
    fn is_lock(&self, path: &Path) -> bool;
    /// Returns the path that names the lock of `log`. Logs that share it are locked together.
    fn lock_path(&self, homes: &Homes, log: &Path) -> Option<PathBuf>;
    /// Takes the agent's lock on the session of `log` without waiting, and returns `None` if it is held.
    /// A missing lock file is made if `create` is set, and otherwise counts as free.
    fn lock(&self, homes: &Homes, log: &Path, create: bool) -> io::Result<Option<SessionLock>>;
    /// Tells the user how to make the agent give up the lock of a session.
    fn how_to_unlock(&self) -> &'static str {
        "close it there, and try again"
    }
    /// Whether it is worth opening this log to ask for a [sign of its writer](Self::sign_of_writer).
    fn may_have_unseen_writer(&self, options: &Options, log: &Path) -> bool;
    /// Says why the log seems to be open all the same, in a writer whose lock cannot be seen.
    fn sign_of_writer(&self, options: &Options, log: &Version) -> Result<Option<String>>;
}

/// The layout of an agent that gives each session a folder of its own, and is strict about what lies around it.
pub trait SessionFolders {
    /// Returns the logs of the session in this folder. The agent reads the last one.
    fn logs_of_session(&self, folder: &Path) -> Vec<PathBuf>;
    /// Returns a warning for each other file in the folder of `log` that has turns which `log` lacks.
    fn unread_turns(&self, host: &dyn Host, log: &Version) -> Vec<Problem>;
    /// Says whether any file at `path` would stop the agent from listing the root.
    fn blocks_root(&self, path: &Path) -> bool;
    /// Says why a new log may not be made at `log`, below `root`.
    fn misplacement(&self, log: &Path, root: &Path) -> Option<String>;
    /// Returns where to store a new log that shows as `shown`. A root without logs gets the `default` encoding.
    fn path_for_new_log(&self, shown: &Path, default: Encoding) -> PathBuf;
}

/// The ability of an agent whose logs name images and other files by their hashes.
pub trait AttachmentStore {
    /// Returns where the files that the logs of this canonical root name are kept, if it is the root of a home.
    fn attachments(&self, homes: &Homes, root: &Path) -> Option<Attachments>;
}

/// A folder of files that are stored under their hashes.
pub struct Attachments {
    /// The folder need not exist yet.
    pub folder: PathBuf,
    /// This returns the hash that a file must have at a given path below the folder, or `None` if no file belongs
    /// there.
    pub sha256_of: fn(&Path) -> Option<&str>,
}

/// What an agent may ask of its caller.
pub trait Host: Sync {
    fn options(&self) -> &Options;
    fn open(&self, log: &Path) -> Result<Version>;
    /// Returns a folder for large temporary files.
    fn spool_dir(&self) -> PathBuf;
    /// Returns how many turns of this log had ended when sessionfs last changed it, if a receipt says so.
    fn turns_at_last_change(&self, log: &Path) -> Option<u64>;

    fn homes(&self) -> &Homes {
        &self.options().homes
    }

    /// Returns false if only the severity of each problem is used, so that no time need be spent on its way out.
    fn shows_fixes(&self) -> bool {
        true
    }
}

/// A guard that keeps the agent from opening a session until it is dropped. The agent never waits for it, so hold
/// it briefly.
pub struct SessionLock {
    _guard: Box<dyn Send>,
}

impl SessionLock {
    /// Returns the lock of a session that has none to take.
    pub fn none() -> Self {
        Self::holding(())
    }

    pub(super) fn holding(guard: impl Send + 'static) -> Self {
        Self { _guard: Box::new(guard) }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct ChildSession {
    pub created_at: Option<i64>,
    pub id: String,
    /// If this is false, the child is a fork.
    pub is_subagent: bool,
}
