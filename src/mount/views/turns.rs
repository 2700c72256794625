//! `turns/P/0001.jsonl`: the rows of each turn of a log, from its queued prompt on.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::per_version::PerVersion;
use super::sections;
use crate::agents::timeline::TurnBounds;
use crate::agents::{Agent, Version, layout};
use crate::command_line::CommandLine;
use crate::error::{Error, Hint, Result};
use crate::mount::context::MountContext;
use crate::mount::view::{Division, SectionFinder, TreeEntry};
use crate::rows::lines::Line;

const LOGS_KEPT: usize = 1024;

/// Each turn's bytes, from turn 0 on.
struct TurnDivision(PerVersion<Arc<[Range<u64>]>>);

pub fn top(context: &Arc<MountContext>) -> TreeEntry {
    sections::top(context, Arc::new(TurnDivision(PerVersion::new(LOGS_KEPT))))
}

impl TurnDivision {
    fn ranges(&self, log: &Version) -> Result<Arc<[Range<u64>]>> {
        self.0.get_or(log, || {
            let mut bounds = TurnBounds::new(log.agent()?);
            log.each_line(|line| {
                bounds.line(line);
                Ok::<_, Error>(())
            })?;
            Ok(bytes_of(bounds, log))
        })
    }
}

fn bytes_of(bounds: TurnBounds, log: &Version) -> Arc<[Range<u64>]> {
    bounds.finish(log).1.iter().map(|turn| turn.start.offset..turn.end.offset).collect()
}

struct TurnSectionFinder<'a> {
    turns: &'a TurnDivision,
    agent: &'static dyn Agent,
    bounds: TurnBounds,
}

impl SectionFinder for TurnSectionFinder<'_> {
    fn line(&mut self, line: &Line) {
        if line.number == 1 {
            self.bounds = TurnBounds::new(self.agent);
        }
        self.bounds.line(line);
    }

    fn finish(self: Box<Self>, log: &Version) {
        // A new first row can make it another agent's log.
        if log.agent().is_ok_and(|agent| agent.name() == self.agent.name()) {
            self.turns.0.put(log, bytes_of(self.bounds, log));
        }
    }
}

impl Division for TurnDivision {
    fn noun(&self) -> &'static str {
        "turn"
    }

    fn digits(&self) -> usize {
        4
    }

    fn count(&self, log: &Version) -> Result<u64> {
        Ok(self.ranges(log)?.len() as u64)
    }

    fn range(&self, log: &Version, number: u64) -> Result<Option<Range<u64>>> {
        Ok(self.ranges(log)?.get(number as usize).cloned())
    }

    fn finder(&self, log: &Version) -> Option<Box<dyn SectionFinder + '_>> {
        let agent = log.agent().ok()?;
        Some(Box::new(TurnSectionFinder { turns: self, agent, bounds: TurnBounds::new(agent) }))
    }

    /// Editors empty a file while they save it.
    fn may_be_empty(&self) -> bool {
        false
    }

    fn how_to_remove(&self, log: &Path, number: u64) -> Hint {
        match layout::agent_of(log).editor() {
            Some(_) if number > 0 => {
                Hint::command("to cut the turn out", CommandLine::on("drop", log).arg(number.to_string()))
            }
            _ => Hint::command("to take the whole log out of the store", CommandLine::on("quarantine", log)),
        }
    }
}
