//! Makes a new log from text: a restore.
//!
//! A backup of a broken log must be restorable, so errors in its rows are only counted. It is refused
//! only without a header, or if it would stop the harness from listing the root.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use super::rewrite::WRITE_BUFFER;
use super::tidy::Line;
use super::{Saved, judge};
use crate::agents::{self, Agent, Readers, Rule, layout};
use crate::error::{Context, Error, Result};
use crate::frames::{self, Encoding, FrameWriter, MARKER, Prior, Source};
use crate::printable;
use crate::store::commit::Record;
use crate::store::history::{Action, Author};
use crate::store::{Store, Warning};
use crate::sys::Attributes;

/// No header and no `turn/end` is longer.
const SHORT_ROW: u64 = 1 << 20;

impl Store {
    /// Stores `text` as the new log `path`, which has an agent's name for one.
    pub fn restore(
        &self,
        path: &Path,
        text: &mut dyn Source,
        attributes: Attributes,
        author: &Author,
    ) -> Result<Saved> {
        judge::refuse_utf16(path, text)?;
        let (agent, encoding) =
            (layout::agent_of(path), layout::encoding_named(path).unwrap_or(Encoding::Zstd));
        if !starts_with_header(agent, text).doing("read the new text", path)? {
            let message = "a new log must start with its header, the row of type session or session_meta; \
                           if the header is lost, copy the stored file into the root and run `sessionfs repair`";
            return Err(Error::invalid(path, 1, Rule::Header.name(), message));
        }
        let _lock = self.save_locks.take(path);
        self.recover();
        refuse_duplicate(agent, path)?;
        let candidate = self.candidate(path, attributes)?;
        let markers = frame_by_turn(agent, text, candidate.file(), encoding, &self.state.spool_dir())
            .doing("write it", path)?;
        let new = self.read_back(path, &candidate, encoding, Prior::Nothing)?;

        // `--rules json` is for edits: no flag may stop a root from listing.
        let options = agents::Options { json_only: false, ..self.config.rules.clone() };
        let mut errors_left = 0;
        new.run_rules(agent, &options, |problem| {
            errors_left += u64::from(problem.refused_by != Readers::NONE);
            if problem.rule == Rule::HeaderPath { Err(problem.to_error(path, problem.line)) } else { Ok(()) }
        })?;

        let left_out = (markers > 0).then_some(Warning::MarkersLeftOut(markers));
        let (rows_changed, frames_changed) = (new.text.index().rows(), new.text.index().frames());
        let record = Record {
            rows_changed,
            frames_changed,
            notes: left_out.iter().map(Warning::to_string).collect(),
            ..Record::new(author, Action::Restore)
        };
        let mut warnings = self.commit(path, None, Some(candidate), record)?.warnings;
        warnings.extend(left_out);
        Ok(Saved {
            version: self.adopt(new),
            replaced: None,
            rows_changed,
            frames_changed,
            errors_left,
            warnings,
        })
    }
}

fn starts_with_header(agent: &dyn Agent, text: &mut dyn Source) -> frames::Result<bool> {
    let mut offset = 0;
    while offset < text.len() {
        let line = Line::at(text, offset)?;
        let row = short_row(&line, text)?;
        if !line.is_blank() && !row.starts_with(MARKER.as_bytes()) {
            return Ok(agent.is_header(&row));
        }
        offset = line.whole.end;
    }
    Ok(false)
}

fn refuse_duplicate(agent: &dyn Agent, log: &Path) -> Result<()> {
    let Some(twin) = agent.namesake(log) else { return Ok(()) };
    let message = format!(
        "{} has the same session id, which would stop the root from listing; quarantine that one first",
        printable::path(&twin)
    );
    Err(Error::invalid(log, 1, Rule::DuplicateId.name(), message))
}

/// Writes the header and each turn as a frame. Returns how many damage markers were left out.
fn frame_by_turn(
    agent: &dyn Agent,
    text: &mut dyn Source,
    out: &File,
    encoding: Encoding,
    spool_dir: &Path,
) -> frames::Result<u64> {
    let mut writer = FrameWriter::new(BufWriter::with_capacity(WRITE_BUFFER, out), encoding, spool_dir)?;
    let (mut offset, mut markers, mut is_header) = (0, 0, true);
    let first = Line::at(text, 0)?;
    let keeps_offsets = agent.fixed_offsets(&short_row(&first, text)?).is_some();
    while offset < text.len() {
        let line = Line::at(text, offset)?;
        offset = line.whole.end;
        let row = short_row(&line, text)?;
        if row.starts_with(MARKER.as_bytes()) {
            markers += 1;
        } else if keeps_offsets || !line.is_blank() {
            let kept = if keeps_offsets { line.padded(text)? } else { line.row };
            text.feed(kept, &mut |bytes| Ok(writer.add_text(bytes)?))?;
            writer.add_text(b"\n")?;
            if std::mem::take(&mut is_header) || agent.ends_frame(&row) {
                writer.end_frame()?;
            }
        }
    }
    if writer.pending() > 0 {
        writer.end_frame()?;
    }
    writer.finish()?;
    Ok(markers)
}

/// The row, or nothing if it is long.
fn short_row(line: &Line, text: &mut dyn Source) -> frames::Result<Vec<u8>> {
    if line.row.end - line.row.start > SHORT_ROW { Ok(Vec::new()) } else { text.to_vec(line.row.clone()) }
}
