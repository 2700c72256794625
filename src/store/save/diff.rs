//! Lists what a save would change, using the same alignment as the save itself.

use super::align::{AlignStep, align};
use crate::agents::Version;
use crate::error::{Context, Result};
use crate::frames::Source;

/// A row that is changed, deleted or inserted.
pub struct RowChange {
    /// These are the numbers of lines before this row, in the old text and in the new one.
    pub lines_before: (u64, u64),
    pub old: Option<Vec<u8>>,
    pub new: Option<Vec<u8>>,
}

/// Calls `each` with every row in which `text` differs from the log.
pub fn diff(log: &Version, text: &mut dyn Source, mut each: impl FnMut(RowChange)) -> Result<()> {
    let (mut old_rows, mut lines) = (log.text.reader(), (0, 0));
    let mut take = |step: AlignStep, text: &mut dyn Source| {
        let (old, new) = match step {
            AlignStep::Kept(count) => {
                lines = (lines.0 + count, lines.1 + count);
                return Ok(());
            }
            AlignStep::Blank | AlignStep::KeptBlank | AlignStep::Padded { .. } => return Ok(()),
            AlignStep::Changed { old, new } => (Some(old), Some(new)),
            AlignStep::Inserted { new, .. } => (None, Some(new)),
            AlignStep::Deleted { old, .. } => (Some(old), None),
        };
        let old = old.map(|line| old_rows.to_vec(line.row)).transpose()?;
        let new = new.map(|line| text.to_vec(line.row)).transpose()?;
        let lines_before = lines;
        lines = (lines.0 + u64::from(old.is_some()), lines.1 + u64::from(new.is_some()));
        each(RowChange { lines_before, old, new });
        Ok(())
    };
    align(&mut log.text.reader(), 0..log.text.len(), text, &mut take).doing("read it", &log.path)
}
