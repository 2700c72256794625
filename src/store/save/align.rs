//! Pairs the lines of a new text with the lines of the old one, in one pass over both.
//!
//! A save needs the pairing to keep the frames that did not change, and to tell old errors from new ones. The texts
//! can be too large for an ordinary diff. So equal stretches are compared as bytes. Where the texts differ, lines are
//! read ahead on both sides until the same row occurs on both. The rows in between are paired by event type and time,
//! which survive renumbering, and otherwise by position.
//!
//! Any pairing gives the right text. A poor one only rewrites more frames, and may take an old error for a new one.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Algorithm, DiffOp};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::tidy::LineSpan;
use crate::agents::{self, Version};
use crate::error::{self, Context};
use crate::frames::{Result, Source};

/// After this many rows without an equal pair, the rows' events are compared too, and again each time the number
/// doubles.
const EVENTS_FROM: usize = 64;
/// At most this many rows are read ahead on one side.
const WINDOW: usize = 1 << 17;
/// A row longer than this is not parsed to find its event.
const LONGEST_PARSED_ROW: u64 = 4 << 20;

/// One step on the way from the old text to the new one.
pub(super) enum AlignStep {
    /// This many lines stay as they are stored.
    Kept(u64),
    /// The new text has a blank line, which is left out.
    Blank,
    Changed {
        old: LineSpan,
        new: LineSpan,
    },
    Inserted {
        at: u64,
        new: LineSpan,
    },
    /// `at` is the offset in the new text at which the line is missing.
    Deleted {
        old: LineSpan,
        at: u64,
    },
    /// `row`, padded with spaces, takes the place of an old line. If `is_written` is false, the new text has no such
    /// line, and the row only fills the gap.
    Padded {
        old: LineSpan,
        row: Vec<u8>,
        is_written: bool,
    },
    /// A blank line of the old text stays, although the new text lacks it.
    KeptBlank,
}

/// The callback that takes each step. It is also given the new text, from which it reads the step's rows.
pub(super) type StepSink<'a> = dyn FnMut(AlignStep, &mut dyn Source) -> Result<()> + 'a;

/// Returns whether `text` is exactly the `range` of the log.
pub(super) fn is_same(log: &Version, range: Range<u64>, text: &mut dyn Source) -> error::Result<bool> {
    let len = text.len();
    if range.end - range.start != len {
        return Ok(false);
    }
    let common = common_start(&mut log.text.reader(), range.start, text, 0, len);
    Ok(common.doing("read it", &log.path)?.bytes == len)
}

/// Aligns all of `new` with the whole lines that `range` covers in `old`.
pub(super) fn align(
    old: &mut dyn Source,
    range: Range<u64>,
    new: &mut dyn Source,
    sink: &mut StepSink,
) -> Result<()> {
    let new_end = new.len();
    let mut aligner = Aligner { old: Side::new(old, range), new: Side::new(new, 0..new_end), sink };
    loop {
        aligner.keep_equal_lines()?;
        if aligner.old.left.is_empty() && aligner.new.left.is_empty() {
            return Ok(());
        }
        aligner.resolve_difference()?;
    }
}

struct Aligner<'a, 'b> {
    old: Side<'a>,
    new: Side<'a>,
    sink: &'a mut StepSink<'b>,
}

/// The old or the new text, with the lines that have been read ahead in it.
struct Side<'a> {
    text: &'a mut dyn Source,
    /// This range of the text has not been aligned yet.
    left: Range<u64>,
    /// These are the first lines of that range.
    ahead: Vec<LineSpan>,
    /// This maps the hash of a row to the first line in `ahead` that has it.
    rows: FxHashMap<u128, usize>,
    /// These are hashes of the type and time of the lines in `ahead`, for as many lines as were needed.
    events: Vec<Option<u64>>,
}

impl<'a> Side<'a> {
    fn new(text: &'a mut dyn Source, left: Range<u64>) -> Self {
        Self { text, left, ahead: Vec::new(), rows: FxHashMap::default(), events: Vec::new() }
    }

    fn has_more(&self) -> bool {
        self.next_start() < self.left.end
    }

    fn next_start(&self) -> u64 {
        self.ahead.last().map_or(self.left.start, |line| line.whole.end)
    }

    /// Reads one more line ahead. If `other` has the same row, returns its index on both sides, this side first.
    fn read(&mut self, other: &Side) -> Result<Option<(usize, usize)>> {
        if !self.has_more() {
            return Ok(None);
        }
        let start = self.next_start();
        let (line, place) = (LineSpan::at(self.text, start)?, self.ahead.len());
        let hash = if line.is_blank() { None } else { Some(self.text.hash(line.row.clone())?) };
        self.ahead.push(line);
        Ok(hash.and_then(|hash| {
            self.rows.entry(hash).or_insert(place);
            Some((place, *other.rows.get(&hash)?))
        }))
    }

    fn events(&mut self, count: usize) -> Result<&[Option<u64>]> {
        for line in self.ahead.iter().take(count).skip(self.events.len()) {
            let is_short = line.row.end - line.row.start <= LONGEST_PARSED_ROW;
            let row = if is_short { self.text.to_vec(line.row.clone())? } else { Vec::new() };
            let agents::RowHead { kind, time, .. } = agents::row_head(&row);
            self.events
                .push(kind.zip(time).map(|(kind, time)| xxh3_64_with_seed(kind.as_bytes(), time as u64)));
        }
        Ok(&self.events[..count])
    }

    fn take(&mut self, place: usize) -> LineSpan {
        self.left.start = self.ahead[place].whole.end;
        self.ahead[place].clone()
    }

    fn forget_ahead(&mut self) {
        self.ahead.clear();
        self.events.clear();
        self.rows.clear();
        self.rows.shrink_to(2 * EVENTS_FROM);
    }
}

impl Aligner<'_, '_> {
    fn keep_equal_lines(&mut self) -> Result<()> {
        let (old_len, new_len) =
            (self.old.left.end - self.old.left.start, self.new.left.end - self.new.left.start);
        let most = old_len.min(new_len);
        let common =
            common_start(self.old.text, self.old.left.start, self.new.text, self.new.left.start, most)?;
        // A last line without a newline is kept only if both texts end with it.
        let to_the_end = common.bytes == old_len && old_len == new_len && common.in_lines < common.bytes;
        let (bytes, lines) =
            if to_the_end { (common.bytes, common.lines + 1) } else { (common.in_lines, common.lines) };
        self.old.left.start += bytes;
        self.new.left.start += bytes;
        if lines > 0 { self.emit(AlignStep::Kept(lines)) } else { Ok(()) }
    }

    /// Aligns the lines at which the texts differ. It always consumes at least one line.
    fn resolve_difference(&mut self) -> Result<()> {
        self.old.forget_ahead();
        self.new.forget_ahead();
        for rounds in 1..=WINDOW {
            let found = match self.old.read(&self.new)? {
                None => self.new.read(&self.old)?.map(|(new, old)| (old, new)),
                found => found,
            };
            if let Some((old, new)) = found {
                let pairs = self.pair_events(old, new)?;
                self.emit_up_to(&pairs, (old, new))?;
                return self.emit_equal_rows(old, new);
            } else if !self.old.has_more() && !self.new.has_more() {
                break;
            } else if rounds >= EVENTS_FROM && rounds.is_power_of_two() {
                let pairs = self.pair_events(self.old.ahead.len(), self.new.ahead.len())?;
                if let Some(&(old, new)) = pairs.last() {
                    return self.emit_up_to(&pairs, (old + 1, new + 1));
                }
            }
        }
        let ends = (self.old.ahead.len(), self.new.ahead.len());
        let pairs = self.pair_events(ends.0, ends.1)?;
        self.emit_up_to(&pairs, ends)
    }

    /// Returns the pairs of indexes, in order, at which the first `old` and `new` lines hold the same event.
    fn pair_events(&mut self, old: usize, new: usize) -> Result<Vec<(usize, usize)>> {
        if old == 0 || new == 0 || old + new == 2 {
            return Ok(Vec::new());
        }
        let (old, new) = (self.old.events(old)?, self.new.events(new)?);
        // Events that only one side has are left out, which keeps the diff fast.
        let shared_with = |own: &[Option<u64>], other: &[Option<u64>]| -> (Vec<usize>, Vec<u64>) {
            let other: FxHashSet<_> = other.iter().flatten().collect();
            let is_shared = |event: &u64| other.contains(event);
            own.iter()
                .enumerate()
                .filter_map(|(place, event)| Some((place, event.filter(is_shared)?)))
                .unzip()
        };
        let ((old_places, old_events), (new_places, new_events)) =
            (shared_with(old, new), shared_with(new, old));
        let mut pairs = Vec::new();
        for step in similar::capture_diff_slices(Algorithm::Myers, &old_events, &new_events) {
            if let DiffOp::Equal { old_index, new_index, len } = step {
                pairs.extend((0..len).map(|n| (old_places[old_index + n], new_places[new_index + n])));
            }
        }
        Ok(pairs)
    }

    /// Emits the steps for the lines before `ends`. Each of `pairs` is a changed line, and the lines between them are
    /// paired by position.
    fn emit_up_to(&mut self, pairs: &[(usize, usize)], ends: (usize, usize)) -> Result<()> {
        let mut done = (0, 0);
        for &(old, new) in pairs {
            self.emit_by_position(done.0..old, done.1..new)?;
            self.emit_by_position(old..old + 1, new..new + 1)?;
            done = (old + 1, new + 1);
        }
        self.emit_by_position(done.0..ends.0, done.1..ends.1)
    }

    fn emit_by_position(&mut self, mut old: Range<usize>, new: Range<usize>) -> Result<()> {
        for place in new {
            let new = self.new.take(place);
            let step = match (new.is_blank(), old.is_empty()) {
                (true, _) => AlignStep::Blank,
                (false, true) => AlignStep::Inserted { at: self.old.left.start, new },
                (false, false) => {
                    AlignStep::Changed { old: self.old.take(old.next().unwrap_or_default()), new }
                }
            };
            self.emit(step)?;
        }
        old.try_for_each(|place| {
            let old = self.old.take(place);
            self.emit(AlignStep::Deleted { old, at: self.new.left.start })
        })
    }

    /// Emits the step for two lines that hold the same row. The stored line stays, unless it has stray bytes around
    /// the row and the writer changed those.
    fn emit_equal_rows(&mut self, old: usize, new: usize) -> Result<()> {
        let (old, new) = (self.old.take(old), self.new.take(new));
        let is_kept = old.is_tidy(self.old.text)?
            || self.old.text.hash(old.whole.clone())? == self.new.text.hash(new.whole.clone())?;
        self.emit(if is_kept { AlignStep::Kept(1) } else { AlignStep::Changed { old, new } })
    }

    fn emit(&mut self, step: AlignStep) -> Result<()> {
        (self.sink)(step, self.new.text)
    }
}

/// The size of the prefix that two texts have in common.
#[derive(Default)]
pub(super) struct CommonPrefix {
    pub bytes: u64,
    /// `in_lines` counts the bytes of the prefix that make whole lines, and `lines` counts those lines.
    pub in_lines: u64,
    pub lines: u64,
}

/// Measures the common prefix of two texts from the given offsets, up to `most` bytes.
pub(super) fn common_start(
    a: &mut dyn Source,
    a_from: u64,
    b: &mut dyn Source,
    b_from: u64,
    most: u64,
) -> Result<CommonPrefix> {
    const STRIDE: usize = 1024;
    let mut common = CommonPrefix::default();
    while common.bytes < most {
        let (x, y) = (a.bytes_at(a_from + common.bytes)?, b.bytes_at(b_from + common.bytes)?);
        let len = x.len().min(y.len()).min((most - common.bytes) as usize);
        let (x, y) = (&x[..len], &y[..len]);
        let coarse =
            (STRIDE * x.chunks(STRIDE).zip(y.chunks(STRIDE)).take_while(|(x, y)| x == y).count()).min(len);
        let equal = coarse + x[coarse..].iter().zip(&y[coarse..]).take_while(|(x, y)| x == y).count();
        if let Some(last) = memchr::memrchr(b'\n', &x[..equal]) {
            common.in_lines = common.bytes + last as u64 + 1;
            common.lines += memchr::memchr_iter(b'\n', &x[..=last]).count() as u64;
        }
        common.bytes += equal as u64;
        if equal < len || len == 0 {
            break;
        }
    }
    Ok(common)
}
