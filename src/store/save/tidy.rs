//! Finds the row within a line, by leaving out the byte order mark, the carriage return and the white space that
//! editors add around it. The row itself is never parsed and printed again, so it keeps its bytes.

use std::ops::Range;

use crate::frames::{Limit, MAX_ROW, Result, Source};
use crate::rows::BOM;

/// The position of a line in a text, and of the row within that line.
#[derive(Clone, Debug)]
pub(super) struct LineSpan {
    /// This range includes the newline, if the line has one.
    pub whole: Range<u64>,
    /// This range is empty for a blank line.
    pub row: Range<u64>,
}

impl LineSpan {
    /// Returns the line that starts at `start`, which must be before the end of `text`.
    pub fn at(text: &mut dyn Source, start: u64) -> Result<Self> {
        let end = text.row_end(start)?;
        let has_bom = match text.bytes_at(start)? {
            [0xEF, ..] => text.to_vec(start..end.min(start + 3))? == BOM,
            _ => false,
        };
        let (mut row, mut offset) = (None::<Range<u64>>, start + if has_bom { 3 } else { 0 });
        text.feed(offset..end, &mut |bytes| {
            let is_text = |byte: &u8| !matches!(byte, b' ' | b'\t' | b'\r' | b'\n');
            if let (Some(first), Some(last)) =
                (bytes.iter().position(is_text), bytes.iter().rposition(is_text))
            {
                row.get_or_insert(offset + first as u64..0).end = offset + last as u64 + 1;
            }
            offset += bytes.len() as u64;
            Ok(())
        })?;
        let row = row.unwrap_or(start..start);
        if row.end - row.start > MAX_ROW {
            return Err(Limit::Row.into());
        }
        Ok(Self { whole: start..end, row })
    }

    pub fn is_blank(&self) -> bool {
        self.row.is_empty()
    }

    /// Returns the range of the row together with the spaces that follow it.
    pub fn padded(&self, text: &mut dyn Source) -> Result<Range<u64>> {
        let behind = text.to_vec(self.row.end..self.whole.end)?;
        Ok(self.row.start..self.row.end + behind.iter().take_while(|&&byte| byte == b' ').count() as u64)
    }

    /// Returns whether the line is exactly its row and a newline.
    pub fn is_tidy(&self, text: &mut dyn Source) -> Result<bool> {
        let fits = self.row.start == self.whole.start && self.row.end + 1 == self.whole.end;
        Ok(fits && text.bytes_at(self.row.end)?.starts_with(b"\n"))
    }
}
