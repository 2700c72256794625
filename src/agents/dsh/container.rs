//! Checks what DSH demands of a log's zstd frames and of its last line. Damaged frames are not reported here,
//! because they appear in the text as marker rows.

use crate::agents::generic::torn_tail;
use crate::agents::{Problem, Rule, Summary, Version};
use crate::error::{Context, Result};
use crate::frames::{ChunkKind, Encoding, FileSource, MAX_ROW, Source};
use crate::rows::json::Scanner;

pub fn check(version: &Version, summary: &Summary) -> Result<Vec<Problem>> {
    let mut problems = Vec::new();
    let mut each = |problem| problems.push(problem);
    let mut check = || {
        let (text, index) = (&version.text, version.text.index());
        unterminated_row(version)?
            .map(|_| lacks_newline(version))
            .or_else(|| torn_tail(version))
            .map(&mut each);
        if index.encoding == Encoding::Plain {
            return Ok(());
        }
        let starts_well = index
            .chunks()
            .first()
            .is_some_and(|chunk| matches!(chunk.kind, ChunkKind::Frames | ChunkKind::Torn));
        if summary.header.is_some() && starts_well && !text.first_row_is_alone()? {
            each(Problem::new(
                Rule::HeaderFrame,
                1,
                "the first line is not compressed on its own, as DSH requires",
            ));
        }
        for chunk in index.chunks().iter().filter(|chunk| chunk.kind == ChunkKind::Skippable) {
            let message = format!(
                "stored byte {} starts an extra block of zstd data (a skippable frame), which DSH cannot read",
                chunk.stored.start
            );
            each(Problem::new(Rule::SkippableFrame, chunk.first_line(), message));
        }
        let whole = index
            .chunks()
            .iter()
            .rfind(|chunk| chunk.kind != ChunkKind::Torn)
            .map_or(0, |chunk| chunk.text().end);
        if whole > 0 && text.reader().to_vec(whole - 1..whole)? != b"\n" {
            each(Problem::new(
                Rule::TornRow,
                text.line_at(whole - 1)?,
                "the last complete block of compressed data ends inside a row",
            ));
        }
        Ok(())
    };
    crate::frames::Result::doing(check(), "read it", &version.path)?;
    Ok(problems)
}

/// Returns the last row of an uncompressed log if it is complete but lacks its newline.
pub fn unterminated_row(version: &Version) -> crate::frames::Result<Option<Vec<u8>>> {
    let index = version.text.index();
    let torn = index
        .chunks()
        .last()
        .filter(|chunk| chunk.kind == ChunkKind::Torn && index.encoding == Encoding::Plain);
    let Some(torn) = torn.filter(|torn| torn.stored.end - torn.stored.start <= MAX_ROW) else {
        return Ok(None);
    };
    let row = FileSource::new(version.file(), torn.stored.end).to_vec(torn.stored.clone())?;
    Ok(Scanner::default().scan(&row).is_ok_and(|document| document.root().is_object()).then_some(row))
}

fn lacks_newline(version: &Version) -> Problem {
    let line = version.text.index().rows() + 1;
    Problem::new(Rule::TornRow, line, "the last row lacks its newline, so DSH drops it")
        .with_fix("add a newline at the end of the file, or run `sessionfs repair`")
}
