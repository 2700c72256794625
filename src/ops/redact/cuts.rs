//! Describes the changes of a redaction as byte ranges of a text with their replacements, and applies them.
//!
//! Working on offsets leaves every other byte as it was, also in rows that do not parse.

use std::borrow::Cow;
use std::io::Write;
use std::ops::Range;

use crate::frames::{self, Source};
use crate::rows::placeholders::PLACEHOLDER;

pub struct Cut {
    pub span: Range<u64>,
    /// A secret starts here, so the placeholder goes here. Its other pieces are only emptied.
    pub is_start: bool,
    pub replacement: Cow<'static, [u8]>,
}

impl Cut {
    pub fn new(span: Range<u64>, is_start: bool) -> Self {
        Self::replacing(span, is_start, PLACEHOLDER.as_bytes())
    }

    /// Makes a cut that has `replacement` in place of the placeholder.
    pub fn replacing(span: Range<u64>, is_start: bool, replacement: &'static [u8]) -> Self {
        Self { span, is_start, replacement: Cow::Borrowed(if is_start { replacement } else { b"" }) }
    }
}

/// A span of a row that starts at the offset `row`, as a span of the whole text.
pub fn in_text(row: u64, span: Range<usize>) -> Range<u64> {
    row + span.start as u64..row + span.end as u64
}

/// Sorts the cuts and joins those that overlap.
pub fn settle(cuts: &mut Vec<Cut>) {
    // Where a secret goes on from an earlier piece, one that starts with it is a part of it. Two searches may also find
    // one secret, while only one of them sees that it is a number. The shorter replacement, a number, then wins.
    cuts.sort_unstable_by_key(|cut| (cut.span.start, cut.is_start, cut.replacement.len()));
    cuts.dedup_by(|next, kept| {
        let overlaps = next.span.start < kept.span.end;
        if overlaps {
            kept.span.end = kept.span.end.max(next.span.end);
        }
        overlaps
    });
}

/// Makes settled cuts keep the length of every row of `text`: a secret that is shorter than the placeholder
/// becomes asterisks, and a row that shrinks is padded.
pub fn keep_offsets(text: &mut dyn Source, cuts: Vec<Cut>) -> frames::Result<Vec<Cut>> {
    let (mut fitted, mut cuts) = (Vec::new(), cuts.into_iter().peekable());
    while let Some(start) = cuts.peek().map(|cut| cut.span.start).filter(|start| *start < text.len()) {
        let (newline, mut saved) = (text.row_end(start)? - 1, 0);
        while let Some(mut cut) = cuts.next_if(|cut| cut.span.start <= newline) {
            let length = (cut.span.end - cut.span.start) as usize;
            if cut.replacement.len() > length {
                cut.replacement = vec![b'*'; length].into();
            }
            saved += length - cut.replacement.len();
            fitted.push(cut);
        }
        if saved > 0 {
            fitted.push(Cut { replacement: vec![b' '; saved].into(), ..Cut::new(newline..newline, false) });
        }
    }
    Ok(fitted.into_iter().chain(cuts).collect())
}

/// Writes `text` with settled cuts made.
pub fn splice(text: &mut dyn Source, cuts: &[Cut], mut out: impl Write) -> frames::Result<()> {
    let mut done = 0;
    for cut in cuts {
        text.feed(done..cut.span.start, &mut |bytes| Ok(out.write_all(bytes)?))?;
        out.write_all(&cut.replacement)?;
        done = cut.span.end;
    }
    text.feed(done..text.len(), &mut |bytes| Ok(out.write_all(bytes)?))?;
    Ok(out.flush()?)
}
