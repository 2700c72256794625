//! Decides whether a new version is no worse than the old one.
//!
//! An error is old if the aligned row had it for the same readers, or if the row is unchanged and an
//! earlier fault kept that rule from running there. The old version is read only if that must be known.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::line_map::{LineMap, Origin};
use super::tidy::Line;
use crate::agents::{Agent, Checker, Host, Options, Problem, Readers, Rule, Summary};
use crate::frames::Source;
use crate::printable::count;

use crate::agents::Version;
use crate::error::{Context, Error, Result};

pub(super) struct Judge<'a> {
    pub host: &'a dyn Host,
    pub options: &'a Options,
    pub agent: &'a dyn Agent,
    pub old: &'a Version,
    pub new: &'a Version,
    pub map: &'a LineMap,
}

pub(super) struct Verdict {
    pub errors_left: u64,
    pub warnings: Vec<String>,
}

/// Whether `check` would count it for the target release or for the log's own.
pub(super) fn is_error(problem: &Problem) -> bool {
    problem.refused_by != Readers::NONE || problem.stops_next_turn
}

/// Refuses what needs no alignment. The shell hands over an empty text before every `> log`.
pub(super) fn refuse_obvious(old: &Version, text: &mut dyn Source, must_have_rows: bool) -> Result<()> {
    if must_have_rows && text.len() == 0 && old.text.len() > 0 {
        let rows = count(old.text.index().rows(), "row");
        let message = format!(
            "the new text is empty, and the log has {rows}; to remove a log, use `sessionfs quarantine`"
        );
        return Err(Error::invalid(&old.path, 1, Rule::EventsDropped.name(), message));
    }
    refuse_utf16(&old.path, text)
}

pub(super) fn refuse_utf16(path: &Path, text: &mut dyn Source) -> Result<()> {
    let start = text.to_vec(0..text.len().min(2)).doing("read the new text", path)?;
    if matches!(start[..], [0xFF, 0xFE] | [0xFE, 0xFF] | [b'{', 0] | [0, b'{']) {
        let message = "the text is UTF-16; save it as UTF-8, or convert it with `iconv -f UTF-16 -t UTF-8`";
        return Err(Error::invalid(path, 1, Rule::Json.name(), message));
    }
    Ok(())
}

/// Checks the grammar of the whole lines of `text` from `from` on. Returns where they end.
pub fn check_appended(path: &Path, text: &mut dyn Source, mut from: u64) -> Result<u64> {
    let (options, mut problems) = (Options::default(), Vec::new());
    let mut checker = Checker::of_json(&options);
    let mut check = || -> crate::frames::Result<bool> {
        let end = text.row_start(text.len())?;
        while from < end {
            let line = Line::at(text, from)?;
            if !line.is_blank() {
                checker.row(&text.to_vec(line.row)?, &mut problems);
            }
            if problems.iter().any(|problem| problem.rule == Rule::Json) {
                return Ok(false);
            }
            from = line.whole.end;
        }
        Ok(true)
    };
    match check().doing("read the new text", path)? {
        true => Ok(from),
        false => Err(Error::invalid(path, 1, Rule::Json.name(), "an appended row is not JSON")),
    }
}

/// What the rules said of the old version.
struct Before {
    /// By line, rule and detail: who refuses it, and its extent.
    problems: FxHashMap<(u64, Rule, u64), (Readers, u64)>,
    summary: Summary,
}

impl Judge<'_> {
    /// `is_lenient` lets a row that did not parse change into another that does not.
    pub fn decide(&self, allow_drop: bool, is_lenient: bool) -> Result<Verdict> {
        let (mut before, mut errors_left) = (None, 0);
        let after = self.new.run_rules(self.agent, self.options, |problem| {
            let origin = self.map.origin(problem.line);
            let is_error = problem.refused_by != Readers::NONE;
            if !is_error && (problem.rule != Rule::Utf8 || !origin.is_changed) {
                return Ok(());
            }
            let must_parse = problem.rule == Rule::Json && origin.is_changed && !is_lenient;
            if must_parse || !self.before(&mut before)?.had(&problem, origin) {
                return Err(self.refusal(&problem, origin));
            }
            errors_left += u64::from(is_error);
            Ok(())
        })?;

        let conflicts =
            |summary: &Summary, is_sound| self.agent.conflicts(self.host, &self.old.path, summary, is_sound);
        // `redact` changes the logs of a family one after the other.
        let after_conflicts = if is_lenient { Vec::new() } else { conflicts(&after, errors_left == 0) };
        if let Some(problem) = after_conflicts.last()
            && after_conflicts.len() > conflicts(&self.before(&mut before)?.summary, true).len()
        {
            return Err(self.refusal(problem, self.map.origin(problem.line)));
        }

        let mut warnings = Vec::new();
        let old_rows = self.old.text.index().rows();
        if self.map.deleted + self.map.inserted > 0 || self.map.origin(old_rows).is_changed {
            let before = &self.before(&mut before)?.summary;
            if !allow_drop && let Some(loss) = self.loss(before, &after) {
                let message = format!(
                    "the log would end earlier than it does: {loss}. A killed writer, a stale buffer and an old backup \
                     all look like this; if you mean it, use --allow-drop with `sed -i`, `mv` or `sessionfs edit`"
                );
                let line = self.map.origin(self.new.text.index().rows().max(1)).written_line;
                return Err(Error::invalid(&self.old.path, line, Rule::EventsDropped.name(), message));
            }
            // Damage excuses a gap of any width, so the rules cannot see one grow.
            let is_excused = self.old.text.index().damaged().next().is_some() && !self.options.json_only;
            if let Some(line) =
                self.map.first_deleted.filter(|_| is_excused && after.skipped > before.skipped)
            {
                let message = format!(
                    "deleting rows beside the damage would leave {} missing instead of {}; \
                     put them back, or run `sessionfs repair`",
                    count(after.skipped, "seq"),
                    before.skipped
                );
                return Err(Error::invalid(&self.old.path, line, Rule::Seq.name(), message));
            }
            warnings = self.agent.save_warnings(self.options, &self.old.path, before, &after);
        }
        Ok(Verdict { errors_left, warnings })
    }

    /// What the new version lacks at its end, in words.
    fn loss(&self, before: &Summary, after: &Summary) -> Option<String> {
        let (old, new) = (self.old.text.index(), self.new.text.index());
        // Markers are not rows, and deleting one at the end drops nothing.
        let rows = |index: &crate::frames::Index| index.rows() - index.damaged().count() as u64;
        let last_markers =
            old.chunks().iter().rev().map_while(|chunk| chunk.damage().filter(|damage| damage.rows == 0));
        let last_row = old.rows() - last_markers.count() as u64;
        let is_cut = !self.map.keeps(last_row) && rows(new) < rows(old);
        let cut = is_cut.then(|| format!("{} instead of {}", count(rows(new), "row"), rows(old)));
        self.options.judge(self.agent).loss(before, after, cut)
    }

    fn before<'b>(&self, slot: &'b mut Option<Before>) -> Result<&'b Before> {
        if let Some(before) = slot {
            return Ok(before);
        }
        let mut problems: FxHashMap<_, (Readers, u64)> = FxHashMap::default();
        let summary = self.old.run_rules(self.agent, self.options, |problem| {
            let (readers, extent) = problems.entry((problem.line, problem.rule, problem.detail)).or_default();
            readers.writer |= problem.refused_by.writer;
            readers.target |= problem.refused_by.target;
            *extent = problem.extent.max(*extent);
            Ok(())
        })?;
        Ok(slot.insert(Before { problems, summary }))
    }

    fn refusal(&self, problem: &Problem, origin: Origin) -> Error {
        if self.map.is_written(problem.line) {
            return problem.to_error(&self.old.path, origin.written_line);
        }
        let mut error = problem.to_error(&self.old.path, 1);
        (error.at, error.message) =
            (None, format!("at line {} of the whole log, {}", problem.line, error.message));
        error
    }
}

impl Before {
    fn had(&self, problem: &Problem, origin: Origin) -> bool {
        let Some(line) = origin.old_line else { return false };
        let covers = |&(readers, extent): &(Readers, u64)| {
            let Readers { writer, target } = problem.refused_by;
            readers.writer >= writer && readers.target >= target && extent >= problem.extent
        };
        let was_suspended = || {
            let all = &self.summary.suspended;
            let next =
                all.get(all.partition_point(|pause| (pause.rule, pause.lines.end) <= (problem.rule, line)));
            next.is_some_and(|pause| pause.rule == problem.rule && pause.lines.contains(&line))
        };
        self.problems.get(&(line, problem.rule, problem.detail)).is_some_and(covers)
            || !origin.is_changed && was_suspended()
    }
}
