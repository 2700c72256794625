//! The record of one change to a store. Its JSON is a stored format: add fields, never change one.

use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Save,
    /// A new log.
    Restore,
    Repair,
    Redact,
    Move,
    Quarantine,
    Undo,
    Hide,
    Drop,
    Trim,
    Fork,
    Import,
    /// A new file that is no log.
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
    /// Rises with each change in a state folder, whatever the clock does. Layout 1 began without it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order: Option<i64>,
    pub path: ExactPath,
    pub action: Action,
    /// Shared by the changes that one `undo` takes back.
    pub run: String,
    /// The run is taken back whole, whichever part of it `undo` is given.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub indivisible: bool,
    /// The agent had no later file that it read instead of this one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_newest: bool,
    pub command: String,
    /// Of the stored file; null where there was or is none, and for a move.
    pub sha256_before: Option<String>,
    pub sha256_after: Option<String>,
    pub rows_changed: u64,
    pub frames_changed: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_to: Option<ExactPath>,
    /// Folders that the change had to make, outermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub made_folders: Vec<ExactPath>,
    /// Of the logs that the change moved or removed, those whose id was in another place too. Release 0.2.0 did
    /// not record it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duplicates: Option<Vec<ExactPath>>,
    /// The number of the receipt, in the same folder, that this one takes back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<u64>,
    /// What was made up, or could not be recovered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub side_files: Vec<SideFile>,
}

/// A file of the agent's that was replaced to go with the change. The old one is kept.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SideFile {
    pub path: ExactPath,
    pub sha256_after: String,
}

impl Receipt {
    /// Whether the change made a file where there was none.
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
