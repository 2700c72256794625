//! `frames/P/000000.jsonl`: the text of each frame of a log.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::sections;
use crate::agents::Version;
use crate::command_line::CommandLine;
use crate::error::{Context as _, Hint, Result};
use crate::mount::context::MountContext;
use crate::mount::view::{Division, TreeEntry};
use crate::store::save::Part;

struct Frames;

pub fn top(context: &Arc<MountContext>) -> TreeEntry {
    sections::top(context, Arc::new(Frames))
}

impl Division for Frames {
    fn noun(&self) -> &'static str {
        "frame"
    }

    fn digits(&self) -> usize {
        6
    }

    fn count(&self, log: &Version) -> Result<u64> {
        Ok(log.text.index().frames())
    }

    fn range(&self, log: &Version, number: u64) -> Result<Option<Range<u64>>> {
        Ok(log.text.frame(number).doing("read it", &log.path)?.map(|frame| frame.text))
    }

    fn part(&self, number: u64, _: Range<u64>) -> Part {
        Part::Frame(number)
    }

    fn may_be_empty(&self) -> bool {
        true
    }

    fn how_to_remove(&self, log: &Path, _: u64) -> Hint {
        Hint::command(
            "empty it instead, or, to take the whole log out of the store",
            CommandLine::on("quarantine", log),
        )
    }
}
