//! Works out what must be removed from one stored file, and writes the file without it.
//!
//! Torn and damaged bytes are no part of a log's text and cannot be changed, only dropped. They go if
//! a secret shows in them, or if the user says so; otherwise they are a doubt that is reported.

use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom};
use std::path::Path;

use super::content::holds_frame;
use super::cuts;
use super::cuts::Cut;
use super::finder::SecretFinder;
use super::secrets::Secrets;
use crate::agents::{Version, layout};
use crate::frames::{self, Chunk, ChunkKind, Decoder, Encoding, FileSource, Framer, Framing, Source};
use crate::rows::json::Scanner;
use crate::sys::fs::File;

/// This many bytes hold at most the start of a frame's header, and so no secret.
const HARMLESS: usize = 4;

#[derive(Default)]
pub struct RedactionPlan {
    cuts: Vec<Cut>,
    /// How many times a secret occurs.
    pub places: u64,
    pub cuts_torn_tail: bool,
    /// The number of torn or damaged bytes that are dropped.
    pub dropped_bytes: u64,
    /// The number of torn or damaged bytes that stay, though they cannot be searched.
    pub doubtful_bytes: u64,
    /// A secret is in the header's id or cwd.
    pub secret_in_place: bool,
    pub secret_in_skippable: bool,
    /// Compressed data starts on this line of the text, as it does if frames were appended to a plain log.
    pub compressed_line: Option<u64>,
    /// The last row of a plain file lacks its newline, and belongs to the new text.
    writes_last_row: bool,
}

impl RedactionPlan {
    /// A file that `is_log` must stay one that the harness reads. Any other is just text.
    pub fn of(
        version: &Version,
        secrets: &Secrets,
        is_log: bool,
        keeps_offsets: bool,
        drop_unreadable: bool,
    ) -> frames::Result<Self> {
        let mut finder = SecretFinder::new(secrets, is_log && layout::is_in_place(&version.path));
        let (mut rows, mut offset, mut plan) = (version.text.rows(), 0, Self::default());
        while let Some(row) = rows.next_row()? {
            if row.damage.is_none() {
                finder.row(offset, row.bytes);
                plan.note_compressed_data(row.line, row.bytes);
            }
            offset += row.bytes.len() as u64 + 1;
        }
        let index = version.text.index();
        let last_row = match index.encoding {
            Encoding::Plain => stored(version).to_vec(index.text_len()..index.stored_len())?,
            Encoding::Zstd => Vec::new(),
        };
        finder.row(offset, &last_row);
        plan.note_compressed_data(index.rows() + 1, &last_row);
        plan.secret_in_place = finder.secret_in_place;
        plan.cuts = finder.finish();
        if keeps_offsets {
            plan.cuts = cuts::keep_offsets(&mut version.text.reader(), plan.cuts)?;
        }
        plan.places = plan.cuts.iter().filter(|cut| cut.is_start).count() as u64;

        if index.encoding == Encoding::Plain {
            let is_cut = plan.cuts.last().is_some_and(|cut| cut.span.start >= index.text_len());
            plan.cuts_torn_tail = is_cut;
            // A log may not gain a row that is not JSON.
            plan.writes_last_row = !is_log || is_cut && Scanner::default().scan(&last_row).is_ok();
            if is_cut && !plan.writes_last_row {
                plan.cuts.retain(|cut| cut.span.start < index.text_len());
                plan.dropped_bytes = last_row.len() as u64;
            }
            return Ok(plan);
        }
        let mut markers = Vec::new();
        for chunk in index.chunks().iter().filter(|chunk| chunk.kind != ChunkKind::Frames) {
            if plan.weigh(version, chunk, secrets, drop_unreadable)? {
                plan.cuts_torn_tail |= chunk.kind == ChunkKind::Torn;
                markers.extend(chunk.marker().map(|span| Cut::new(span, false)));
            }
        }
        plan.cuts.append(&mut markers);
        cuts::settle(&mut plan.cuts);
        Ok(plan)
    }

    fn note_compressed_data(&mut self, line: u64, row: &[u8]) {
        self.compressed_line = self.compressed_line.or_else(|| holds_frame(row).then_some(line));
    }

    /// Says whether the stored bytes of a chunk that is no sound frame have to go.
    fn weigh(
        &mut self,
        version: &Version,
        chunk: &Chunk,
        secrets: &Secrets,
        forced: bool,
    ) -> io::Result<bool> {
        let len = chunk.stored.end - chunk.stored.start;
        let bytes = || {
            let mut file = version.file();
            file.seek(SeekFrom::Start(chunk.stored.start)).map(|_| file.take(len))
        };
        let shows_raw = secrets.occur_in(bytes()?)?;
        if chunk.kind == ChunkKind::Skippable {
            self.secret_in_skippable |= shows_raw;
            return Ok(false);
        }
        let next_cut = self.cuts.get(self.cuts.partition_point(|cut| cut.span.end <= chunk.text().start));
        let is_cut =
            !chunk.text().is_empty() && next_cut.is_some_and(|cut| cut.span.start < chunk.text().end);
        let shows = shows_raw | secrets.occur_in(Decoder::new(bytes()?))?;
        self.places += u64::from(shows && !is_cut);
        let mut content = BufReader::new(bytes()?).bytes().filter(|byte| !matches!(byte, Ok(0)));
        if content.nth(HARMLESS).transpose()?.is_none() && !shows {
            return Ok(false);
        }
        // The harness would cut a torn tail off too, so it goes on less evidence.
        let goes = shows || is_cut || forced || chunk.kind == ChunkKind::Torn && self.places > 0;
        *(if goes { &mut self.dropped_bytes } else { &mut self.doubtful_bytes }) += len;
        Ok(goes)
    }

    pub fn changes_anything(&self) -> bool {
        self.places > 0 || self.dropped_bytes > 0
    }

    pub fn write_text(&self, version: &Version, out: &File) -> frames::Result<()> {
        let out = BufWriter::new(out);
        match self.writes_last_row {
            true => cuts::splice(&mut stored(version), &self.cuts, out),
            false => cuts::splice(&mut version.text.reader(), &self.cuts, out),
        }
    }

    /// Writes the new stored bytes of a file that is not a log, and so is not judged by any rules.
    pub fn write_stored(&self, version: &Version, out: &File, spool_dir: &Path) -> frames::Result<()> {
        if version.text.index().encoding == Encoding::Plain {
            return self.write_text(version, out);
        }
        let framing = Framing { cut_torn_tail: self.cuts_torn_tail, ..Framing::default() };
        let mut framer = Framer::new(&version.text, BufWriter::new(out), framing, spool_dir)?;
        for cut in &self.cuts {
            framer.edit_at(cut.span.start)?;
            framer.add(&cut.replacement)?;
            framer.drop_until(cut.span.end)?;
        }
        framer.finish().map(drop)
    }
}

fn stored(version: &Version) -> FileSource<'_> {
    FileSource::new(version.file(), version.text.index().stored_len())
}
