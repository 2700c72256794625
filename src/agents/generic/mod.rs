//! The log of any other tool: one JSON value a line, in no known place and under no lock.

mod timeline;

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use super::edit::Editor;
use super::effects::{Change, SideEffect};
use super::notes::Notes;
use super::repair::{Job, Plan};
use super::survey::{Role, Surveyor};
use super::timeline::Timeline;
use super::{
    Agent, ChildSession, Homes, Host, Options, Problem, Readers, Rule, Rules, SessionLock, Summary, Version,
};
use crate::error::Result;
use crate::frames::{ChunkKind, Encoding};
use crate::rows::json::Value;

pub struct Generic;

impl Agent for Generic {
    fn name(&self) -> &'static str {
        "another tool"
    }

    fn default_roots(&self, _: &Homes) -> Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }

    fn root_in_home(&self, _: &Homes, _: &Path) -> Option<PathBuf> {
        None
    }

    fn is_root(&self, _: &Path) -> bool {
        false
    }

    fn root_of<'p>(&self, _: &'p Path) -> Option<&'p Path> {
        None
    }

    fn is_inside_root(&self, _: &Path) -> bool {
        false
    }

    fn is_log_name(&self, _: &OsStr) -> bool {
        false
    }

    fn is_header(&self, _: &[u8]) -> bool {
        false
    }

    fn logs_of_session(&self, _: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    fn read_instead(&self, _: &Path) -> Option<PathBuf> {
        None
    }

    fn prefers_plain(&self) -> bool {
        false
    }

    fn namesake(&self, _: &Path) -> Option<PathBuf> {
        None
    }

    fn blocks_root(&self, _: &Path) -> bool {
        false
    }

    fn misplacement(&self, _: &Path, _: &Path) -> Option<String> {
        None
    }

    fn path_for_new_log(&self, shown: &Path, _: Encoding) -> PathBuf {
        shown.to_owned()
    }

    fn files_outside_logs(&self, _: &Homes, _: &[PathBuf]) -> Vec<PathBuf> {
        Vec::new()
    }

    fn attachments(&self, _: &Homes, _: &Path) -> Option<super::Attachments> {
        None
    }

    fn surveyor<'a>(&self, _: &'a Options) -> Box<dyn Surveyor + 'a> {
        Box::new(Self)
    }

    fn is_lock(&self, _: &Path) -> bool {
        false
    }

    fn lock_path(&self, _: &Path) -> Option<PathBuf> {
        None
    }

    fn lock(&self, _: &Path, _: bool) -> io::Result<Option<SessionLock>> {
        Ok(Some(SessionLock::holding(())))
    }

    fn sign_of_writer(&self, _: &Options, _: &Version) -> Result<Option<String>> {
        Ok(None)
    }

    fn has_strict_frames(&self) -> bool {
        false
    }

    fn ends_frame(&self, _: &[u8]) -> bool {
        false
    }

    fn fixed_offsets(&self, _: &[u8]) -> Option<&'static super::FixedOffsets> {
        None
    }

    fn rules<'a>(&self, _: &'a Options, _: Option<&Path>) -> Box<dyn Rules + 'a> {
        Box::new(RowCount(0))
    }

    fn check_file(&self, _: &dyn Host, log: &Version, _: &Summary) -> Result<Vec<Problem>> {
        Ok(torn_tail(log).into_iter().collect())
    }

    fn conflicts(&self, _: &dyn Host, _: &Path, _: &Summary, _: bool) -> Vec<Problem> {
        Vec::new()
    }

    fn veto(&self, _: &Path, _: super::Intent<'_>) -> Result<()> {
        Ok(())
    }

    fn loss(&self, _: &Summary, _: &Summary, cut: Option<String>) -> Option<String> {
        cut
    }

    fn save_warnings(&self, _: &Options, _: &Path, _: &Summary, _: &Summary) -> Vec<String> {
        Vec::new()
    }

    fn side_effects(&self, _: &dyn Host, _: Change<'_>) -> Vec<SideEffect> {
        Vec::new()
    }

    fn plan_repair(&self, job: &Job, notes: &mut Notes) -> Result<Plan> {
        job.accept_salvage(job.host.open(job.path)?, notes)
    }

    fn editor(&self) -> Option<&dyn Editor> {
        None
    }

    fn timeline(&self) -> Box<dyn Timeline> {
        Box::<timeline::RowByRow>::default()
    }

    fn children(&self, _: &Path, _: &str) -> Vec<ChildSession> {
        Vec::new()
    }
}

impl Surveyor for Generic {
    fn enter(&mut self, _: &Path, _: &[PathBuf]) -> Vec<PathBuf> {
        Vec::new()
    }

    fn judge(&mut self, _: &Path) -> Option<(Role, Vec<Problem>)> {
        None
    }
}

struct RowCount(u64);

impl Rules for RowCount {
    fn row(&mut self, _: Value<'_>, _: Option<usize>, _: &mut Vec<Problem>) -> Option<u64> {
        self.0 += 1;
        None
    }

    fn unreadable(&mut self, text: Option<&[u8]>, _: &mut Vec<Problem>) {
        self.0 += u64::from(text.is_some());
    }

    fn finish(self: Box<Self>, _: &mut Vec<Problem>) -> Summary {
        Summary { events: self.0, ..Summary::default() }
    }
}

/// A warning, if the file ends inside a frame or a row.
pub(super) fn torn_tail(log: &Version) -> Option<Problem> {
    let index = log.text.index();
    let torn = index.chunks().last().filter(|chunk| chunk.kind == ChunkKind::Torn)?;
    let bytes = torn.stored.end - torn.stored.start;
    let unit = if index.encoding == Encoding::Plain { "row" } else { "frame" };
    let message =
        format!("the file ends {bytes} bytes into a {unit}: it is being written, or its writer was killed");
    Some(Problem { refused_by: Readers::NONE, ..Problem::new(Rule::TornTail, index.rows() + 1, message) })
}
