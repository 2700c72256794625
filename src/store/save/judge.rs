//! Decides whether a new version of a log is no worse than the old one.
//!
//! A broken log must stay editable, so a save is refused only for a problem that is new. A problem is old if the row
//! that it is aligned with had the same problem, at least as severely. The old version is read only when that has to
//! be known.
//!
//! One fault can hide another, so a broken log needs two more tests:
//!
//! - An old fault may have kept a rule from judging a row. If that row is unchanged and now has a problem, repairing
//!   the old fault may merely have uncovered it. The problem counts as new only if the save repairs nothing.
//! - A changed row may not move further from what the other rows call for, even if its rule reports the same problem
//!   as before, or none. See [`Summary::discrepancies`].

use std::cell::OnceCell;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use super::advice::Advisor;
use super::line_map::{LineMap, Origin};
use super::tidy::LineSpan;
use super::unfold::SpreadRow;
use super::{Part, Policy};
use crate::agents::{Agent, Checker, Host, Options, Problem, Readers, Rule, Summary, Version};
use crate::command_line::CommandLine;
use crate::error::{Context, Error, Hint, Result};
use crate::frames::Source;
use crate::printable::{self, count};
use crate::rows::is_utf16;
use crate::rows::lines::LineObserver;
use crate::store::Warning;

/// From this size of text on, a warning about an unchanged row is not worth reading the old version for, and is left
/// out. The exceptions are a save that adds or deletes rows, and one that grows the text by [`MUCH_GROWTH`].
const LARGE: u64 = 8 << 20;
const MUCH_GROWTH: u64 = 16 << 10;
const MOST_WARNINGS: usize = 10;
/// Up to this many problems wait for the end of the pass before they are weighed. Weighing one may read the old
/// version, and two passes at once would each hold a copy of a long row.
const MOST_HELD: usize = 10_000;

/// The comparison of one new version with the version that it replaces.
pub(super) struct Judge<'a> {
    pub host: &'a dyn Host,
    pub agent: &'a dyn Agent,
    pub old: &'a Version,
    pub new: &'a Version,
    pub map: &'a LineMap,
    pub policy: Policy,
    pub allow_drop: bool,
    pub is_append: bool,
    /// This is true if no message of the old version's last turn is left.
    pub lacks_last_turn: bool,
    /// If the user wrote the text, this is the part of the log that it replaces. It is `None` for sessionfs's own
    /// edits.
    pub written: Option<&'a Part>,
    /// This is true if the user gave `--repair`, so that no refusal suggests it.
    pub has_repair: bool,
    pub before: OnceCell<Result<OldProblems>>,
}

/// What the user is told about a save that was accepted.
pub(super) struct Acceptance {
    pub errors_left: u64,
    pub ended_turns: u64,
    /// The target release opens the new version, though its next turn may fail.
    opens: bool,
    pub warnings: Vec<Warning>,
}

/// The result of comparing the new version's problems with the old version's.
#[derive(Default)]
struct ComparedProblems {
    /// These are the new warnings that are shown. `unshown` counts the rest.
    shown: Vec<Warning>,
    unshown: u64,
    /// These problems of the old version are still there, exactly as they were.
    unrepaired: FxHashSet<ProblemKey>,
    /// This is the first error that the old version may have had too, hidden by another fault.
    uncovered: Option<Problem>,
}

/// The identity of a problem: its line in the old version, its rule and its detail.
type ProblemKey = (u64, Rule, u64);

fn may_refuse(problem: &Problem, origin: Origin) -> bool {
    problem.refuses_save() && (problem.rule != Rule::Utf8 || origin.is_changed)
}

/// Refuses a text that is empty or in UTF-16, for which no alignment is needed. An empty text is common, because the
/// shell hands one over before every `> log`.
pub(super) fn refuse_obvious(old: &Version, text: &mut dyn Source, must_have_rows: bool) -> Result<()> {
    if must_have_rows && text.len() == 0 && old.text.len() > 0 {
        let rows = count(old.text.index().rows(), "row");
        let message = format!("the new text is empty, and the log has {rows}");
        let hint = Hint::command("to remove the log", CommandLine::on("quarantine", &old.path));
        return Err(Error::invalid(&old.path, 1, Rule::EventsDropped, message).with_hint(hint));
    }
    refuse_utf16(&old.path, text)
}

pub(super) fn refuse_utf16(path: &Path, text: &mut dyn Source) -> Result<()> {
    let start = text.to_vec(0..text.len().min(2)).doing("read the new text", path)?;
    if is_utf16(&start) {
        let hint = "save it as UTF-8, or convert it with `iconv -f UTF-16 -t UTF-8`";
        return Err(Error::invalid(path, 1, Rule::Json, "the text is UTF-16").with_hint(hint));
    }
    Ok(())
}

/// Checks that the whole lines of `text` from the offset `from` on are JSON. Returns the offset at which they end.
pub fn check_appended(path: &Path, text: &mut dyn Source, mut from: u64) -> Result<u64> {
    let (options, mut problems) = (Options::default(), Vec::new());
    let mut checker = Checker::of_json(&options);
    let mut check = || -> crate::frames::Result<bool> {
        let end = text.row_start(text.len())?;
        while from < end {
            let line = LineSpan::at(text, from)?;
            let (mut row, mut row_end) = (text.to_vec(line.row.clone())?, line.whole.end);
            // A lone brace starts a pretty-printed row, whose other lines may come with a later write.
            if row == b"{" {
                match SpreadRow::at(text, &line, |_, _| {})? {
                    Some(spread) if spread.is_closed() && spread.end <= end => {
                        (row, row_end) = (spread.row, spread.end)
                    }
                    _ => break,
                }
            }
            if !line.is_blank() {
                checker.row(&row, &mut problems);
            }
            if problems.iter().any(|problem| problem.rule == Rule::Json) {
                return Ok(false);
            }
            from = row_end;
        }
        Ok(true)
    };
    match check().doing("read the new text", path)? {
        true => Ok(from),
        false => Err(Error::invalid(path, 1, Rule::Json, "an appended row is not JSON")),
    }
}

/// What the rules found in the old version.
pub(super) struct OldProblems {
    problems: FxHashMap<ProblemKey, Impact>,
    is_broken: bool,
    summary: Summary,
}

/// How severe a problem is. A save may not make any part of this worse.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Impact {
    refused_by: Readers,
    stops_next_turn: bool,
    extent: u64,
}

impl Impact {
    fn is_error(self) -> bool {
        self.refused_by != Readers::NONE || self.stops_next_turn
    }

    /// Returns the worse of this impact and that of `problem`, part by part.
    fn with(self, problem: &Problem) -> Self {
        let (own, other) = (self.refused_by, problem.refused_by);
        Self {
            refused_by: Readers { writer: own.writer || other.writer, target: own.target || other.target },
            stops_next_turn: self.stops_next_turn || problem.stops_next_turn || other.target,
            extent: self.extent.max(problem.extent),
        }
    }
}

impl Judge<'_> {
    /// Accepts the new version, or returns the error that refuses it.
    pub fn decide(&self, observer: LineObserver) -> Result<Acceptance> {
        let is_reshaped = self.is_reshaped();
        log::debug!(
            "judging {} as {:?}: {} rows differ, {} inserted and {} deleted",
            printable::path(&self.old.path),
            self.policy,
            self.map.rows_changed(),
            self.map.inserted,
            self.map.deleted
        );
        let (after, mut verdict) = self.judge_rows(observer)?;
        // Only an edit is checked against other logs. `redact` changes a parent and its subagents one after the
        // other, so they disagree in between.
        if self.policy == Policy::Edit {
            self.refuse_conflicts(&after, verdict.opens)?;
        }
        if is_reshaped || self.is_append {
            // An append loses nothing and always changes the end of the log, so the old version need not be read.
            let before = if is_reshaped { &self.before()?.summary } else { &Summary::default() };
            is_reshaped.then(|| self.refuse_loss(before, &after)).transpose()?;
            if let Some(rules) = self.agent.save_rules() {
                let warnings = rules.save_warnings(self.options(), &self.old.path, before, &after);
                verdict.warnings.extend(warnings.into_iter().map(Warning::Agent));
            }
        }
        if self.written.is_some() && self.edits_system_prompt(&after)? {
            verdict.warnings.push(Warning::SystemPromptEdited { agent: self.agent.name() });
        }
        if let Some(rules) =
            self.agent.save_rules().filter(|_| self.written.is_some() && after.has_retold_turns)
        {
            let lines = rules.outdated_copies(self.old, self.new)?;
            verdict.warnings.extend((!lines.is_empty()).then_some(Warning::UnsentEdit { lines }));
        }
        if self.options().json_only {
            verdict.errors_left = self.count_errors()?;
        }
        Ok(verdict)
    }

    /// Returns whether the save changes a system prompt. The old version is read only if a row that holds one has
    /// changed.
    fn edits_system_prompt(&self, after: &Summary) -> Result<bool> {
        let prompts = &after.system_prompts;
        let is_edited =
            |&line: &u64| matches!(self.map.origin(line), Origin { is_changed: true, old_line: Some(_), .. });
        Ok(prompts.lines.iter().any(is_edited)
            && self.before()?.summary.system_prompts.fingerprint != prompts.fingerprint)
    }

    fn options(&self) -> &Options {
        self.host.options()
    }

    /// Returns whether rows were deleted, rows were inserted other than by an append, or the last row or turn
    /// changed.
    fn is_reshaped(&self) -> bool {
        self.map.deleted > 0
            || self.lacks_last_turn
            || self.map.inserted > 0 && !self.is_append
            || self.map.origin(self.old.text.index().rows()).is_changed
    }

    fn judge_rows(&self, observer: LineObserver) -> Result<(Summary, Acceptance)> {
        let (old_len, new_len) = (self.old.text.len(), self.new.text.len());
        let weighs_all =
            old_len < LARGE || new_len > old_len + MUCH_GROWTH && !self.is_append || self.is_reshaped();
        let mut opens = true;
        let (mut errors_left, mut held, mut weighed) = (0, Vec::new(), ComparedProblems::default());
        let take = |problem: Problem| {
            let origin = self.map.origin(problem.line);
            errors_left += u64::from(problem.is_error());
            opens &= !problem.refused_by.target;
            // `repair` and `redact` report the remaining problems themselves.
            let is_reported = self.policy == Policy::Edit && (weighs_all || origin.is_changed);
            if may_refuse(&problem, origin) || is_reported {
                held.push(problem);
            }
            if held.len() < MOST_HELD { Ok(()) } else { self.weigh(&mut held, &mut weighed) }
        };
        let (new, agent, options) = (self.new, self.agent, self.options());
        let summary = new.run_rules_with(agent, options, observer, take)?;
        self.weigh(&mut held, &mut weighed)?;
        // This applies only to the user's text. The edits of sessionfs renumber rows, and carry the faults of a
        // broken log along as they are.
        if self.written.is_some() && !options.json_only {
            self.refuse_hidden_faults(&weighed, &summary)?;
        }
        let ComparedProblems { shown: mut warnings, unshown, .. } = weighed;
        warnings.extend(
            (unshown > 0).then(|| Warning::MoreProblems { log: self.new.path.clone(), count: unshown }),
        );
        let ended_turns = summary.ended_turns;
        Ok((summary, Acceptance { errors_left, ended_turns, opens, warnings }))
    }

    /// Refuses the save for the first of `problems` that is a new error, and adds a warning for each other new one.
    fn weigh(&self, problems: &mut Vec<Problem>, weighed: &mut ComparedProblems) -> Result<()> {
        for problem in problems.drain(..) {
            let origin = self.map.origin(problem.line);
            let is_unreadable = matches!(problem.rule, Rule::Json | Rule::Damaged);
            let must_parse = is_unreadable && origin.is_changed && self.policy == Policy::Edit;
            if let Some(line) = origin.old_line.filter(|_| !must_parse) {
                let (before, key) = (self.before()?, (line, problem.rule, problem.detail));
                if let Some(old) = before.problems.get(&key).filter(|old| old.with(&problem) == **old) {
                    weighed.unrepaired.extend((Impact::default().with(&problem) == *old).then_some(key));
                    continue;
                } else if !origin.is_changed && before.was_suspended(problem.rule, line) {
                    if may_refuse(&problem, origin) {
                        weighed.uncovered.get_or_insert(problem);
                    }
                    continue;
                }
            }
            if may_refuse(&problem, origin) && !self.excuses(&problem)? {
                return Err(self.refusal(&problem, origin));
            } else if weighed.shown.len() == MOST_WARNINGS {
                weighed.unshown += 1;
            } else {
                weighed
                    .shown
                    .push(Warning::NewProblem { log: self.new.path.clone(), problem: problem.into() });
            }
        }
        Ok(())
    }

    /// Refuses a new fault that an old one would otherwise cover up.
    fn refuse_hidden_faults(&self, weighed: &ComparedProblems, after: &Summary) -> Result<()> {
        if let Some(problem) = &weighed.uncovered {
            let mut errors = self.before()?.problems.iter().filter(|(_, impact)| impact.is_error());
            if self.map.deleted == 0 && errors.all(|(key, _)| weighed.unrepaired.contains(key)) {
                return Err(self.refusal(problem, self.map.origin(problem.line)));
            }
        }
        for new in &after.discrepancies {
            let origin = self.map.origin(new.line);
            if let Some(line) = origin.old_line.filter(|_| origin.is_changed)
                && self.before()?.discrepancy(line, new.rule).is_some_and(|old| new.extent > old)
            {
                return Err(self.refusal(new, origin));
            }
        }
        Ok(())
    }

    /// Returns whether the policy tolerates a new problem that stops only the next turn. A secret must be redacted
    /// whatever the next turn does, and a repaired log that opens is better than one that did not.
    fn excuses(&self, problem: &Problem) -> Result<bool> {
        let is_of_next_turn = problem.refused_by == Readers::NONE && problem.rule != Rule::Utf8;
        Ok(match self.policy {
            Policy::Edit => false,
            Policy::Repair => is_of_next_turn && self.before()?.is_broken,
            Policy::Redact => is_of_next_turn,
        })
    }

    /// Refuses a save that adds a conflict between this log and other logs, such as those of its subagents.
    fn refuse_conflicts(&self, after: &Summary, is_sound: bool) -> Result<()> {
        let Some(rules) = self.agent.save_rules() else { return Ok(()) };
        let conflicts = |summary, is_sound| rules.conflicts(self.host, &self.old.path, summary, is_sound);
        let now = conflicts(after, is_sound);
        match now.last() {
            Some(problem) if now.len() > conflicts(&self.before()?.summary, true).len() => {
                Err(self.refusal(problem, self.map.origin(problem.line)))
            }
            _ => Ok(()),
        }
    }

    /// Refuses a save that shortens the log without `--allow-drop`, or that deletes rows beside damage.
    fn refuse_loss(&self, before: &Summary, after: &Summary) -> Result<()> {
        if !self.allow_drop
            && let Some(loss) = self.loss(before, after)?
        {
            let message = format!(
                "the log would end earlier than it does: {loss}. That happens when a program is killed \
                 while it saves, an editor has an outdated text, or an old backup is restored"
            );
            log::debug!("the save is refused, because the log would end earlier");
            let line = self.map.origin(self.new.text.index().rows().max(1)).written_line;
            let error = Error::invalid(&self.old.path, line, Rule::EventsDropped, message);
            return Err(error.with_hint(self.advisor().for_loss()));
        }
        // The rules excuse a gap of any width beside damage, so they cannot see that a gap has grown.
        let is_excused = !self.old.markers()?.is_empty() && !self.options().json_only;
        let Some(line) = self.map.first_deleted.filter(|_| is_excused && after.skipped > before.skipped)
        else {
            return Ok(());
        };
        log::debug!("the save is refused, because it deletes rows beside damage at line {line}");
        let missing = count(after.skipped, "seq");
        let message = format!(
            "deleting rows beside the damage would leave {missing} missing instead of {}",
            before.skipped
        );
        let repair = CommandLine::on("repair", &self.old.path);
        let hint = Hint::command("put them back; or, to mend the damage first", repair);
        Err(Error::invalid(&self.old.path, line, Rule::Seq, message).with_hint(hint))
    }

    /// Counts the new version's errors by all the rules, even if the save was judged by fewer.
    fn count_errors(&self) -> Result<u64> {
        let (options, mut errors) = (Options { json_only: false, ..self.options().clone() }, 0);
        self.new.run_rules(self.agent, &options, |problem| {
            errors += u64::from(problem.is_error());
            Ok(())
        })?;
        Ok(errors)
    }

    /// Describes what the new version lacks at its end, or returns `None` if it lacks nothing.
    fn loss(&self, before: &Summary, after: &Summary) -> Result<Option<String>> {
        let (old_lines, old_markers) = (self.old.text.index().rows(), self.old.markers()?);
        // Damage markers are not rows, so deleting one at the end loses nothing.
        let old_rows = old_lines - old_markers.len() as u64;
        let new_rows = self.new.text.index().rows() - self.new.markers()?.len() as u64;
        let from_the_end = old_markers.iter().rev().zip((1..=old_lines).rev());
        let last_row =
            old_lines - from_the_end.take_while(|(marker, line)| marker.line == *line).count() as u64;
        let is_cut = !self.map.keeps(last_row) && new_rows < old_rows;
        let cut = is_cut.then(|| format!("{} instead of {old_rows}", count(new_rows, "row")));
        let of_turn = || self.lacks_last_turn.then(|| "its last turn would be gone".to_owned());
        let loss = match self.options().judge(self.agent).save_rules() {
            Some(rules) => rules.loss(before, after, cut),
            None => cut,
        };
        Ok(loss.or_else(of_turn))
    }

    /// Returns what the rules find in the old version, which is read on the first call.
    fn before(&self) -> Result<&OldProblems> {
        let judge = || {
            let (mut problems, mut is_broken) = (FxHashMap::<_, Impact>::default(), false);
            let summary = self.old.run_rules(self.agent, self.options(), |problem| {
                let impact = problems.entry((problem.line, problem.rule, problem.detail)).or_default();
                *impact = impact.with(&problem);
                is_broken |= problem.refused_by.target;
                Ok(())
            })?;
            Ok(OldProblems { problems, is_broken, summary })
        };
        self.before.get_or_init(judge).as_ref().map_err(Error::clone)
    }

    fn advisor(&self) -> Advisor<'_> {
        let Self { host, agent, old, new, map, written, has_repair, .. } = *self;
        Advisor { host, agent, old, new, map, written, has_repair }
    }

    fn refusal(&self, problem: &Problem, origin: Origin) -> Error {
        log::debug!(
            "the save is refused by the rule {} at line {}: {origin:?}",
            problem.rule.name(),
            problem.line
        );
        let error = problem
            .to_error(&self.old.path, origin.written_line)
            .with_hint(self.advisor().for_problem(problem));
        match self.map.is_written(problem.line) {
            true => error,
            false => Error {
                at: None,
                message: format!("at line {} of the whole log, {}", problem.line, error.message),
                ..error
            },
        }
    }
}

impl OldProblems {
    /// Returns whether another fault kept this rule from judging this line.
    fn was_suspended(&self, rule: Rule, line: u64) -> bool {
        let all = &self.summary.suspended;
        let next = all.get(all.partition_point(|pause| (pause.rule, pause.lines.end) <= (rule, line)));
        next.is_some_and(|pause| pause.rule == rule && pause.lines.contains(&line))
    }

    /// Returns the extent of the discrepancy that this rule noted on this line.
    fn discrepancy(&self, line: u64, rule: Rule) -> Option<u64> {
        let all = &self.summary.discrepancies;
        let on_line = all[all.partition_point(|noted| noted.line < line)..].iter();
        on_line
            .take_while(|noted| noted.line == line)
            .find(|noted| noted.rule == rule)
            .map(|noted| noted.extent)
    }
}
