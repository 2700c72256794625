//! Defines the receipt, which records one change of a file. Its JSON is a stored format: add fields, never change
//! one.

use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Save,
    /// A new log was made from a text.
    Restore,
    Repair,
    Redact,
    Move,
    Quarantine,
    Undo,
    Hide,
    Flatten,
    Drop,
    Trim,
    Fork,
    Import,
    /// A new file that is not a log was added, such as an image.
    Attach,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::Save => "save",
            Self::Restore => "restore",
            Self::Repair => "repair",
            Self::Redact => "redact",
            Self::Move => "move",
            Self::Quarantine => "quarantine",
            Self::Undo => "undo",
            Self::Hide => "hide",
            Self::Flatten => "flatten",
            Self::Drop => "drop",
            Self::Trim => "trim",
            Self::Fork => "fork",
            Self::Import => "import",
            Self::Attach => "attach",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub time: Timestamp,
    /// This rises with each change in a state folder, whatever the clock does. Early receipts of layout 1 lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order: Option<i64>,
    pub path: ExactPath,
    pub action: Action,
    /// All the changes that one `undo` takes back share this id.
    pub run: String,
    /// If this is true, `undo` takes back the whole run, whichever part of it the user names.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub indivisible: bool,
    /// This is true if the agent had no later file that it read instead of this one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_newest: bool,
    pub command: String,
    /// These two are hashes of the stored file. Each is null if there was no file at that time. For a move, both
    /// are null.
    pub sha256_before: Option<String>,
    pub sha256_after: Option<String>,
    pub rows_changed: u64,
    pub frames_changed: u64,
    /// This many turns of the log had ended when it was changed, which tells whether one has been tried since.
    /// Release 0.2.0 did not record it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended_turns: Option<u64>,
    /// If a save removed prompts or replies, this is the time of the latest, in milliseconds since 1970. It keeps
    /// `import --update` from bringing them back once the old version is gone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dropped_until: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_to: Option<ExactPath>,
    /// These are the folders that the change had to make, outermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub made_folders: Vec<ExactPath>,
    /// These are the moved or removed logs whose session id also existed in another place. Release 0.2.0 did not
    /// record them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duplicates: Option<Vec<ExactPath>>,
    /// This is the number of the receipt, in the same folder, that this one takes back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<u64>,
    /// These say what was made up, or could not be recovered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub side_files: Vec<SideFile>,
}

/// One of the agent's own files that was replaced along with the change. Its old bytes are kept.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SideFile {
    pub path: ExactPath,
    pub sha256_after: String,
}

impl Receipt {
    /// Returns whether the change made a file where there was none.
    pub fn is_creation(&self) -> bool {
        self.sha256_before.is_none() && self.sha256_after.is_some()
    }

    pub fn read(file: &Path) -> io::Result<Self> {
        Ok(serde_json::from_slice(&crate::sys::fs::read(file)?)?)
    }
}

/// A path in JSON: a string, or its bytes if it is not UTF-8.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Spelling", into = "Spelling")]
pub struct ExactPath(pub PathBuf);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Spelling {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<Spelling> for ExactPath {
    fn from(spelling: Spelling) -> Self {
        match spelling {
            Spelling::Text(text) => Self(text.into()),
            Spelling::Bytes(bytes) => Self(crate::sys::name_from_bytes(bytes).into()),
        }
    }
}

impl From<ExactPath> for Spelling {
    fn from(path: ExactPath) -> Self {
        path.0
            .into_os_string()
            .into_string()
            .map_or_else(|name| Self::Bytes(name.into_encoded_bytes()), Self::Text)
    }
}
