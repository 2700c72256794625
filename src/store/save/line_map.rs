//! Records the alignment for the judge, which asks for each line of the new log which old line it was.
//!
//! A line has three numbers: in the new log, in the old log, and in the *written text*, which is what the user saved.
//! The written text may be only a part of the log, and may have blank lines that the log does not get.

use std::ops::Range;

use rustc_hash::FxHashMap;

/// Where a line of the new log comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Origin {
    pub old_line: Option<u64>,
    pub is_changed: bool,
    /// This is the line's number in the written text, where blank lines count.
    pub written_line: u64,
}

/// A line's numbers in the new log, the old log and the written text.
#[derive(Clone, Copy, PartialEq, Eq)]
struct LineNumbers {
    new: u64,
    old: u64,
    written: u64,
}

/// The origin of every line of the new log, stored as stretches so that it stays small.
pub(super) struct LineMap {
    /// Each entry is the start of a stretch in which the numbers advance together, and says whether it was inserted.
    runs: Vec<(LineNumbers, bool)>,
    /// This is a sparse bit set of the new lines that were changed.
    changed: FxHashMap<u64, u64>,
    next: LineNumbers,
    /// This is the line of the log at which the alignment starts.
    first: u64,
    /// The alignment covers this many lines before the written text, and this many after it.
    context: (u64, u64),
    changed_count: u64,
    pub inserted: u64,
    pub deleted: u64,
    /// These are numbered as in the old log.
    deleted_lines: Vec<Range<u64>>,
    /// This is the line of the written text before which the first row was deleted.
    pub first_deleted: Option<u64>,
}

impl LineMap {
    pub fn starting_at(first: u64, context: (u64, u64)) -> Self {
        let next = LineNumbers { new: first, old: first, written: 1 };
        let (runs, changed) = (Vec::new(), FxHashMap::default());
        Self {
            runs,
            changed,
            next,
            first,
            context,
            changed_count: 0,
            inserted: 0,
            deleted: 0,
            deleted_lines: Vec::new(),
            first_deleted: None,
        }
    }

    pub fn keep(&mut self, lines: u64) {
        self.advance(lines, false);
    }

    pub fn change(&mut self) {
        self.amend(0);
        self.advance(1, false);
    }

    /// Marks the line that is this many lines before the next one as changed.
    pub fn amend(&mut self, lines_back: u64) {
        let line = self.next.new - lines_back;
        *self.changed.entry(line / 64).or_default() |= 1 << (line % 64);
        self.changed_count += 1;
    }

    pub fn insert(&mut self) {
        self.inserted += 1;
        self.advance(1, true);
    }

    pub fn delete(&mut self) {
        self.first_deleted.get_or_insert(self.written_line());
        self.deleted += 1;
        match self.deleted_lines.last_mut().filter(|lines| lines.end == self.next.old) {
            Some(lines) => lines.end += 1,
            None => self.deleted_lines.push(self.next.old..self.next.old + 1),
        }
        self.next.old += 1;
    }

    pub fn skip_blank(&mut self) {
        self.next.written += 1;
    }

    /// Records that the line just added is not in the written text.
    pub fn unwritten(&mut self) {
        self.next.written -= 1;
    }

    /// Returns the line of the written text that the next step is about.
    pub fn written_line(&self) -> u64 {
        self.without_context(self.next.written)
    }

    fn without_context(&self, line: u64) -> u64 {
        line.saturating_sub(self.context.0).max(1)
    }

    pub fn deleted_lines(&self) -> &[Range<u64>] {
        &self.deleted_lines
    }

    pub fn rows_changed(&self) -> u64 {
        self.changed_count + self.inserted + self.deleted
    }

    /// Returns whether `line` of the new log is in the written text, or directly after it.
    pub fn is_written(&self, line: u64) -> bool {
        (self.first + self.context.0..=self.next.new.saturating_sub(self.context.1)).contains(&line)
    }

    /// Returns whether a line of the old log is in the new one, changed or not.
    pub fn keeps(&self, old_line: u64) -> bool {
        let ends = self.runs.iter().skip(1).map(|(start, _)| start.new).chain([self.next.new]);
        let holds = |(&(start, is_inserted), end): (&(LineNumbers, bool), u64)| {
            !is_inserted && (start.old..start.old + end - start.new).contains(&old_line)
        };
        !(self.first..self.next.old).contains(&old_line) || self.runs.iter().zip(ends).any(holds)
    }

    /// Returns where a line of the new log comes from. Lines before and after the written text count as unchanged.
    pub fn origin(&self, line: u64) -> Origin {
        let (start, is_inserted) =
            match self.runs.partition_point(|(start, _)| start.new <= line).checked_sub(1) {
                _ if line >= self.next.new => (self.next, false),
                Some(run) => self.runs[run],
                None => (LineNumbers { new: line, old: line, written: 1 }, false),
            };
        let is_changed = self.changed.get(&(line / 64)).is_some_and(|bits| bits >> (line % 64) & 1 == 1);
        let step = line - start.new;
        Origin {
            old_line: (!is_inserted).then_some(start.old + step),
            is_changed: is_changed || is_inserted,
            written_line: self.without_context(start.written + step),
        }
    }

    fn advance(&mut self, lines: u64, is_inserted: bool) {
        let after = |start: LineNumbers, lines| LineNumbers {
            new: start.new + lines,
            old: start.old + if is_inserted { 0 } else { lines },
            written: start.written + lines,
        };
        let goes_on = |&(start, was_inserted): &(LineNumbers, bool)| {
            was_inserted == is_inserted && after(start, self.next.new - start.new) == self.next
        };
        if !self.runs.last().is_some_and(goes_on) {
            self.runs.push((self.next, is_inserted));
        }
        self.next = after(self.next, lines);
    }
}
