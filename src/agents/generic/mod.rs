//! Handles the log of any other tool. Such a log has one JSON value on each line, and no known place or lock.

mod timeline;

use std::path::Path;

use super::notes::Notes;
use super::repair::{Job, Plan};
use super::timeline::Timeline;
use super::{Agent, Host, Options, Problem, Readers, Rule, Rules, Summary, Version};
use crate::error::Result;
use crate::frames::ChunkKind;
use crate::rows::json::Value;

pub struct Generic;

impl Agent for Generic {
    fn name(&self) -> &'static str {
        "another tool"
    }

    fn rules<'a>(&self, _: &'a Options, _: Option<&Path>) -> Box<dyn Rules + 'a> {
        Box::new(RowCount(0))
    }

    fn check_file(&self, _: &dyn Host, log: &Version, _: &Summary) -> Result<Vec<Problem>> {
        Ok(torn_tail(log).into_iter().collect())
    }

    fn plan_repair(&self, job: &Job, notes: &mut Notes) -> Result<Plan> {
        job.accept_salvage(job.host.open(job.path)?, notes)
    }

    fn timeline(&self) -> Box<dyn Timeline> {
        Box::<timeline::RowByRow>::default()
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

/// Returns a warning if the file ends inside a frame or a row.
pub(super) fn torn_tail(log: &Version) -> Option<Problem> {
    let index = log.text.index();
    let torn = index.chunks().last().filter(|chunk| chunk.kind == ChunkKind::Torn)?;
    let bytes = torn.stored.end - torn.stored.start;
    let message = format!(
        "the file ends {bytes} bytes into an unfinished write: its writer is still at work, or was killed"
    );
    Some(Problem { refused_by: Readers::NONE, ..Problem::new(Rule::TornTail, index.rows() + 1, message) })
}
