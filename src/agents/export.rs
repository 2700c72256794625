//! What an agent answers when it is asked to export sessions.
//!
//! An [`Exporter`] only says which files belong in the zip, and under which names. Its caller writes the zip.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::Host;
use crate::error::Result;

/// The ability of an agent to gather all that belongs to a session.
pub trait Exporter: Sync {
    /// Lists the files of the sessions that have these logs, with their subagents and attachments.
    fn plan_export(&self, host: &dyn Host, logs: &[PathBuf]) -> Result<ExportPlan>;
    /// Writes a copy of the planned files into the empty folder `scratch`. The copy has only their structure.
    fn anonymize(&self, host: &dyn Host, plan: &ExportPlan, scratch: &Path) -> Result<AnonymizedCopy>;
}

/// The contents of an export, laid out as in the agent's home.
#[derive(Default)]
pub struct ExportPlan {
    /// The key is the file's path in the zip, with `/` between its parts.
    pub files: BTreeMap<String, ExportedFile>,
    /// These folders belong in the zip even if they stay empty.
    pub folders: BTreeSet<String>,
    /// Each warning comes with the path that it is about.
    pub warnings: Vec<(PathBuf, String)>,
}

pub struct ExportedFile {
    pub source: PathBuf,
    pub kind: ExportedKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExportedKind {
    Log,
    Attachment,
    /// The file lies in a session's folder, and the agent does not read it as a log.
    Other,
}

/// The result of [`Exporter::anonymize`].
#[derive(Default)]
pub struct AnonymizedCopy {
    /// The sources of this plan lie in the scratch folder.
    pub plan: ExportPlan,
    /// Each pair is an original log and its copy.
    pub logs: Vec<(PathBuf, PathBuf)>,
    pub kept: KeptNames,
}

/// The only texts of an anonymized copy that come from the logs and are on no list of ours. The user is shown them.
#[derive(Default)]
pub struct KeptNames {
    pub unknown_types: BTreeSet<String>,
    pub error_codes: BTreeSet<String>,
}

impl ExportPlan {
    pub fn files_of(&self, kind: ExportedKind) -> impl Iterator<Item = (&str, &Path)> {
        let files = self.files.iter().filter(move |(_, file)| file.kind == kind);
        files.map(|(name, file)| (name.as_str(), file.source.as_path()))
    }

    pub fn session_count(&self) -> u64 {
        let folders = self.files_of(ExportedKind::Log).filter_map(|(name, _)| Some(name.rsplit_once('/')?.0));
        folders.collect::<BTreeSet<_>>().len() as u64
    }
}
