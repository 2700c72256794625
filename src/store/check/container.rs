//! What the harness demands of a log's frames. Damage is not here: it shows as a row.

use crate::frames::{Chunk, Encoding, FileSource, Kind, MAX_ROW, Source};
use crate::rules::json::Scanner;
use crate::rules::{Dialect, Options, Problem, Readers, Rule, Subject, Summary};
use crate::store::{Context, Result, Version};

pub(super) fn check(
    version: &Version,
    subject: &Subject,
    summary: &Summary,
    options: &Options,
    each: &mut impl FnMut(Problem),
) -> Result<()> {
    let is_dsh = subject.dialect == Dialect::Dsh && !options.json_only;
    let mut check = || {
        let (text, index) = (&version.text, version.text.index());
        if let Some(torn) = index.chunks().last().filter(|chunk| chunk.kind == Kind::Torn) {
            each(torn_tail(version, torn, is_dsh)?);
        }
        if !is_dsh || !subject.compressed {
            return Ok(());
        }
        let starts_well =
            index.chunks().first().is_some_and(|chunk| matches!(chunk.kind, Kind::Frames | Kind::Torn));
        if summary.header.is_some() && starts_well && !text.first_row_is_alone()? {
            each(Problem::new(Rule::HeaderFrame, 1, "the first frame does not hold exactly the header line"));
        }
        for chunk in index.chunks().iter().filter(|chunk| chunk.kind == Kind::Skippable) {
            let message = format!(
                "stored byte {} starts a skippable frame, which the harness cannot read",
                chunk.stored.start
            );
            each(Problem::new(Rule::SkippableFrame, chunk.first_line(), message));
        }
        let whole =
            index.chunks().iter().rfind(|chunk| chunk.kind != Kind::Torn).map_or(0, |chunk| chunk.text().end);
        if whole > 0 && text.reader().to_vec(whole - 1..whole)? != b"\n" {
            each(Problem::new(
                Rule::TornRow,
                text.line_at(whole - 1)?,
                "the last whole frame ends inside a row",
            ));
        }
        Ok(())
    };
    crate::frames::Result::doing(check(), "read it", &version.path)
}

fn torn_tail(version: &Version, torn: &Chunk, is_dsh: bool) -> crate::frames::Result<Problem> {
    let index = version.text.index();
    let (line, bytes) = (index.rows() + 1, torn.stored.end - torn.stored.start);
    if is_dsh && index.encoding == Encoding::Plain && bytes <= MAX_ROW {
        let row = FileSource::new(version.file(), torn.stored.end).to_vec(torn.stored.clone())?;
        if Scanner::default().scan(&row).is_ok_and(|document| document.root().is_object()) {
            let problem =
                Problem::new(Rule::TornRow, line, "the last row lacks its newline, so the harness drops it");
            return Ok(problem.with_fix("add a newline at the end of the file, or run `sessionfs repair`"));
        }
    }
    let unit = if index.encoding == Encoding::Plain { "row" } else { "frame" };
    let message =
        format!("the file ends {bytes} bytes into a {unit}: it is being written, or its writer was killed");
    Ok(Problem { refused_by: Readers::NONE, ..Problem::new(Rule::TornTail, line, message) })
}
