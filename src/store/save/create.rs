//! Makes a new log from text: a restore, a fork or an import.
//!
//! A backup of a broken log must be restorable, so errors in its rows are only counted. A text is refused only if
//! it has no header, or if it would stop the agent from listing the root.
//!
//! A damage marker is stored like a row. It is all that a backup has of the damage, and without it a log that has lost
//! its last turns would pass for sound.

use std::io::{BufWriter, Write};
use std::ops::Range;

use super::rewrite::WRITE_BUFFER;
use super::tidy::LineSpan;
use super::{LogSaver, Save, Saved, judge};
use crate::agents::{self, Agent, Rule, layout};
use crate::error::{Context, Error, Result};
use crate::frames::{self, Encoding, FrameWriter, MARKER, Prior, Source};
use crate::store::commit::{self, ChangeRecord};
use crate::store::{Warning, files};
use crate::sys::Attributes;

/// No header and no `turn/end` row is longer than this.
const SHORT_ROW: u64 = 1 << 20;

impl LogSaver<'_> {
    pub fn create(&self, save: Save, attributes: Attributes) -> Result<Saved> {
        let (path, host) = (save.path, self.committer.host);
        judge::refuse_utf16(path, save.text)?;
        let (agent, encoding) =
            (layout::agent_of(path), layout::encoding_named(path).unwrap_or(Encoding::Zstd));
        let header = first_row(save.text).doing("read the new text", path)?;
        if !layout::agent_named(path).is_some_and(|agent| agent.is_header(&header)) {
            let message = "a new log must start with its header, the row of type session or session_meta";
            let hint = "put the header back; if it is lost, copy the stored file into the root itself, where `repair` rebuilds it";
            return Err(Error::invalid(path, 1, Rule::Header, message).with_hint(hint));
        }
        let _lock = self.begin(path, save.is_dry)?;
        // The commit checks for a duplicate under a lock. Checking now as well avoids wasted work, and covers a dry
        // run.
        if let Some(other) = layout::duplicate_of(host.homes(), path) {
            return Err(commit::duplicate(path, &other));
        }
        if save.is_dry && files::exists(path) {
            return Err(commit::in_the_way(path, path));
        }
        let (file, candidate) = self.output(path, save.is_dry, attributes)?;
        let Save { text, author, action, mut notes, starts_session, .. } = save;
        let out =
            FrameWriter::new(BufWriter::with_capacity(WRITE_BUFFER, &*file), encoding, &host.spool_dir());
        let keeps_offsets = agent.fixed_offsets(&header).is_some();
        let markers = frame_by_turn(agent, text, keeps_offsets, out.doing("write it", path)?)
            .doing("write it", path)?;
        let mut new = self.logs.read_back(path, file, encoding, Prior::Nothing)?;

        // `--rules json` applies only to edits. No flag may let in a log that stops its root from being listed.
        let options = agents::Options { json_only: false, ..host.options().clone() };
        let mut errors_left = 0;
        new.run_rules(agent, &options, |problem| {
            errors_left += u64::from(problem.is_error());
            let refusal = || {
                problem.to_error(path, problem.line).with_hint("write it at the path that its header names")
            };
            if problem.rule == Rule::HeaderPath { Err(refusal()) } else { Ok(()) }
        })?;

        let mut warnings = Vec::from_iter((markers > 0).then_some(Warning::DamageKept(markers)));
        notes.extend(warnings.iter().map(Warning::to_string));
        let (rows_changed, frames_changed) = (new.text.index().rows(), new.text.index().frames());
        if candidate.is_some() {
            let record = ChangeRecord {
                rows_changed,
                frames_changed,
                notes,
                starts_session,
                ..ChangeRecord::new(author, action)
            };
            warnings.extend(self.committer.replace(path, None, candidate, record)?.warnings);
            new = self.logs.adopt(new);
        }
        Ok(Saved {
            version: new,
            replaced: None,
            ended_turns: None,
            rows_changed,
            frames_changed,
            errors_left,
            warnings,
            notes: Vec::new(),
            repaired_from: None,
        })
    }
}

/// Returns the first row that is neither blank nor a damage marker. The result is empty if there is none, or if it
/// is too long for a header.
fn first_row(text: &mut dyn Source) -> frames::Result<Vec<u8>> {
    let mut offset = 0;
    while offset < text.len() {
        let line = LineSpan::at(text, offset)?;
        let row = short_row(&line, text)?;
        if !line.is_blank() && !row.starts_with(MARKER.as_bytes()) {
            return Ok(row);
        }
        offset = line.whole.end;
    }
    Ok(Vec::new())
}

/// Writes the header and each turn as a frame. Returns how many damage markers there are.
///
/// A marker before the header would keep the session from being listed, so it goes behind the header. Where rows must
/// keep their offsets, all markers go to the end.
fn frame_by_turn(
    agent: &dyn Agent,
    text: &mut dyn Source,
    keeps_offsets: bool,
    mut writer: FrameWriter<impl Write>,
) -> frames::Result<u64> {
    let (mut offset, mut markers, mut is_header) = (0, 0, true);
    let mut waiting_markers = Vec::new();
    while offset < text.len() {
        let line = LineSpan::at(text, offset)?;
        offset = line.whole.end;
        let row = short_row(&line, text)?;
        if row.starts_with(MARKER.as_bytes()) {
            markers += 1;
            waiting_markers.push(line.row);
        } else if keeps_offsets || !line.is_blank() {
            let kept = if keeps_offsets { line.padded(text)? } else { line.row };
            add_row(text, kept, &mut writer)?;
            if std::mem::take(&mut is_header)
                || agent.strict_framing().is_some_and(|framing| framing.ends_frame(&row))
            {
                writer.end_frame()?;
            }
        }
        if !is_header && !keeps_offsets || offset == text.len() {
            waiting_markers.drain(..).try_for_each(|marker| add_row(text, marker, &mut writer))?;
        }
    }
    if writer.pending() > 0 {
        writer.end_frame()?;
    }
    writer.finish()?;
    Ok(markers)
}

fn add_row(
    text: &mut dyn Source,
    row: Range<u64>,
    writer: &mut FrameWriter<impl Write>,
) -> frames::Result<()> {
    text.feed(row, &mut |bytes| Ok(writer.add_text(bytes)?))?;
    Ok(writer.add_text(b"\n")?)
}

/// Returns the row's bytes, or no bytes if it is longer than [`SHORT_ROW`].
fn short_row(line: &LineSpan, text: &mut dyn Source) -> frames::Result<Vec<u8>> {
    if line.row.end - line.row.start > SHORT_ROW { Ok(Vec::new()) } else { text.to_vec(line.row.clone()) }
}
