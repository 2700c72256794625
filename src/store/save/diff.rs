//! What a save would change, by the same alignment as the save itself.

use super::align::{Step, align};
use crate::agents::Version;
use crate::error::{Context, Result};
use crate::frames::Source;

/// A row that is changed, deleted or inserted.
pub struct Change {
    /// On each side, how many lines come before it.
    pub lines_before: (u64, u64),
    pub old: Option<Vec<u8>>,
    pub new: Option<Vec<u8>>,
}

pub fn diff(log: &Version, text: &mut dyn Source, mut each: impl FnMut(Change)) -> Result<()> {
    let (mut old_rows, mut lines) = (log.text.reader(), (0, 0));
    let mut take = |step: Step, text: &mut dyn Source| {
        let (old, new) = match step {
            Step::Kept(count) => {
                lines = (lines.0 + count, lines.1 + count);
                return Ok(());
            }
            Step::Blank | Step::KeptBlank | Step::Padded { .. } => return Ok(()),
            Step::Changed { old, new } => (Some(old), Some(new)),
            Step::Inserted { new, .. } => (None, Some(new)),
            Step::Deleted { old } => (Some(old), None),
        };
        let old = old.map(|line| old_rows.to_vec(line.row)).transpose()?;
        let new = new.map(|line| text.to_vec(line.row)).transpose()?;
        let lines_before = lines;
        lines = (lines.0 + u64::from(old.is_some()), lines.1 + u64::from(new.is_some()));
        each(Change { lines_before, old, new });
        Ok(())
    };
    align(&mut log.text.reader(), 0..log.text.len(), text, &mut take).doing("read it", &log.path)
}
