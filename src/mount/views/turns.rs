//! `turns/P/0001.jsonl`: the rows of each turn of a log, from its queued prompt on.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::per_version::PerVersion;
use super::sections;
use crate::agents::timeline::{self, Event, Wanted};
use crate::agents::{Version, layout};
use crate::error::{Error, Hint, Result};
use crate::mount::context::Context;
use crate::mount::view::{Division, Entry};
use crate::printable;

const LOGS_KEPT: usize = 1024;

/// Each turn's bytes, from turn 0 on.
struct Turns(PerVersion<Arc<[Range<u64>]>>);

pub fn top(context: &Arc<Context>) -> Entry {
    sections::top(context, Arc::new(Turns(PerVersion::new(LOGS_KEPT))))
}

impl Turns {
    fn ranges(&self, log: &Version) -> Result<Arc<[Range<u64>]>> {
        self.0.get_or(log, || {
            let mut ranges = Vec::new();
            timeline::read(log, Wanted::TURNS, |event| {
                if let Event::Turn(turn) = event {
                    ranges.push(turn.bytes);
                }
                Ok::<_, Error>(())
            })?;
            Ok(ranges.into())
        })
    }
}

impl Division for Turns {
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

    /// Editors empty a file while they save it.
    fn may_be_empty(&self) -> bool {
        false
    }

    fn how_to_remove(&self, log: &Path, number: u64) -> Hint {
        let word = printable::path_word(log);
        match layout::agent_of(log).editor() {
            Some(_) if number > 0 => {
                Hint::command("to cut the turn out", format!("sessionfs drop {word} {number}"))
            }
            _ => Hint::command(
                "to take the whole log out of the store",
                format!("sessionfs quarantine {word}"),
            ),
        }
    }
}
