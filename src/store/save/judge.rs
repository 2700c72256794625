//! Decides whether a new version is no worse than the old one.
//!
//! A problem is old if the aligned row had it, no less gravely. The old version is read only if that must be known.
//!
//! One fault can hide another, so a broken log needs two more tests:
//! - A problem on an unchanged row, where a fault kept its rule from being sure, may have been uncovered by mending
//!   that fault. It counts as new only if the save mends nothing.
//! - A changed row may not move further from what the other rows call for, even where its rule reports the same
//!   problem as before, or none. See [`Summary::discrepancies`].

use std::cell::OnceCell;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use super::advice::Advisor;
use super::line_map::{LineMap, Origin};
use super::tidy::Line;
use super::{Part, Policy};
use crate::agents::{Agent, Checker, Host, Options, Problem, Readers, Rule, Summary, Version};
use crate::error::{Context, Error, Hint, Result};
use crate::frames::Source;
use crate::printable::{self, count};
use crate::rows::lines;
use crate::store::Warning;

/// From this size of text on, the old version is not read for a warning alone, on a row that is unchanged,
/// unless rows came or went or the text grew by [`MUCH_GROWTH`].
const LARGE: u64 = 8 << 20;
const MUCH_GROWTH: u64 = 16 << 10;
const MOST_WARNINGS: usize = 10;
/// So many problems wait for the end of the pass. Weighing one may read the old version, and the two passes
/// would each hold a copy of a long row.
const MOST_HELD: usize = 10_000;

/// Is shown each line of the new version during the judge's pass, which spares its owner a pass of its own.
pub type LineObserver<'a> = &'a mut dyn FnMut(&lines::Line);

pub(super) struct Judge<'a> {
    pub host: &'a dyn Host,
    pub agent: &'a dyn Agent,
    pub old: &'a Version,
    pub new: &'a Version,
    pub map: &'a LineMap,
    pub policy: Policy,
    pub allow_drop: bool,
    pub is_append: bool,
    /// No message of the old version's last turn is left.
    pub lacks_last_turn: bool,
    /// What the text stands for, if the user wrote it.
    pub written: Option<&'a Part>,
    pub before: OnceCell<Result<Before>>,
}

pub(super) struct Verdict {
    pub errors_left: u64,
    pub warnings: Vec<Warning>,
}

#[derive(Default)]
struct Weighed {
    /// The warnings that are new.
    shown: Vec<Warning>,
    unshown: u64,
    /// The problems of the old version that are still there, just as they were.
    unmended: FxHashSet<ProblemKey>,
    /// The first error that the old version may have had, hidden by another.
    uncovered: Option<Problem>,
}

/// The line of a problem in the old version, its rule and its detail.
type ProblemKey = (u64, Rule, u64);

fn may_refuse(problem: &Problem, origin: Origin) -> bool {
    problem.refuses_save() && (problem.rule != Rule::Utf8 || origin.is_changed)
}

/// Refuses what needs no alignment. The shell hands over an empty text before every `> log`.
pub(super) fn refuse_obvious(old: &Version, text: &mut dyn Source, must_have_rows: bool) -> Result<()> {
    if must_have_rows && text.len() == 0 && old.text.len() > 0 {
        let rows = count(old.text.index().rows(), "row");
        let message = format!("the new text is empty, and the log has {rows}");
        let hint = Hint::command(
            "to remove the log",
            format!("sessionfs quarantine {}", printable::path_word(&old.path)),
        );
        return Err(Error::invalid(&old.path, 1, Rule::EventsDropped.name(), message).with_hint(hint));
    }
    refuse_utf16(&old.path, text)
}

pub(super) fn refuse_utf16(path: &Path, text: &mut dyn Source) -> Result<()> {
    let start = text.to_vec(0..text.len().min(2)).doing("read the new text", path)?;
    if matches!(start[..], [0xFF, 0xFE] | [0xFE, 0xFF] | [b'{', 0] | [0, b'{']) {
        let hint = "save it as UTF-8, or convert it with `iconv -f UTF-16 -t UTF-8`";
        return Err(Error::invalid(path, 1, Rule::Json.name(), "the text is UTF-16").with_hint(hint));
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
pub(super) struct Before {
    problems: FxHashMap<ProblemKey, Gravity>,
    is_broken: bool,
    summary: Summary,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Gravity {
    refused_by: Readers,
    stops_next_turn: bool,
    extent: u64,
}

impl Gravity {
    fn is_error(self) -> bool {
        self.refused_by != Readers::NONE || self.stops_next_turn
    }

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
    pub fn decide(&self, observer: Option<LineObserver>) -> Result<Verdict> {
        let is_reshaped = self.is_reshaped();
        let (after, mut verdict) = self.judge_rows(observer)?;
        // `redact` changes the logs of a family one after the other.
        if self.policy == Policy::Edit {
            self.refuse_conflicts(&after, verdict.errors_left == 0)?;
        }
        if is_reshaped || self.is_append {
            // An append loses nothing, and differs from any log in its end.
            let before = if is_reshaped { &self.before()?.summary } else { &Summary::default() };
            is_reshaped.then(|| self.refuse_loss(before, &after)).transpose()?;
            let warnings = self.agent.save_warnings(self.options(), &self.old.path, before, &after);
            verdict.warnings.extend(warnings.into_iter().map(Warning::Agent));
        }
        if self.written.is_some() && self.edits_system_prompt(&after)? {
            verdict.warnings.push(Warning::SystemPromptEdited { agent: self.agent.name() });
        }
        if self.options().json_only {
            verdict.errors_left = self.count_errors()?;
        }
        Ok(verdict)
    }

    /// The old version is read only if a row that holds a system prompt has changed.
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

    /// Whether rows came, other than by an append, or went, or the last one changed.
    fn is_reshaped(&self) -> bool {
        self.map.deleted > 0
            || self.lacks_last_turn
            || self.map.inserted > 0 && !self.is_append
            || self.map.origin(self.old.text.index().rows()).is_changed
    }

    fn judge_rows(&self, observer: Option<LineObserver>) -> Result<(Summary, Verdict)> {
        let (old_len, new_len) = (self.old.text.len(), self.new.text.len());
        let weighs_all =
            old_len < LARGE || new_len > old_len + MUCH_GROWTH && !self.is_append || self.is_reshaped();
        let (mut errors_left, mut held, mut weighed) = (0, Vec::new(), Weighed::default());
        let take = |problem: Problem| {
            let origin = self.map.origin(problem.line);
            errors_left += u64::from(problem.is_error());
            // Whoever repairs or redacts reports what is left.
            let is_reported = self.policy == Policy::Edit && (weighs_all || origin.is_changed);
            // A failed turn stays on record when its cause is mended.
            if may_refuse(&problem, origin) || is_reported && problem.rule != Rule::LastTurn {
                held.push(problem);
            }
            if held.len() < MOST_HELD { Ok(()) } else { self.weigh(&mut held, &mut weighed) }
        };
        let (new, agent, options) = (self.new, self.agent, self.options());
        let summary = new.run_rules_with(agent, options, observer.unwrap_or(&mut |_| {}), take)?;
        self.weigh(&mut held, &mut weighed)?;
        // Our own edits renumber rows, and carry the faults of a broken log along as they are.
        if self.written.is_some() && !options.json_only {
            self.refuse_hidden_faults(&weighed, &summary)?;
        }
        let Weighed { shown: mut warnings, unshown, .. } = weighed;
        warnings.extend(
            (unshown > 0).then(|| Warning::MoreProblems { log: self.old.path.clone(), count: unshown }),
        );
        Ok((summary, Verdict { errors_left, warnings }))
    }

    /// Refuses the save for the first of `problems` that is a new error, and warns of the others that are new.
    fn weigh(&self, problems: &mut Vec<Problem>, weighed: &mut Weighed) -> Result<()> {
        for problem in problems.drain(..) {
            let origin = self.map.origin(problem.line);
            let is_unreadable = matches!(problem.rule, Rule::Json | Rule::Damaged);
            let must_parse = is_unreadable && origin.is_changed && self.policy == Policy::Edit;
            if let Some(line) = origin.old_line.filter(|_| !must_parse) {
                let (before, key) = (self.before()?, (line, problem.rule, problem.detail));
                if let Some(old) = before.problems.get(&key).filter(|old| old.with(&problem) == **old) {
                    weighed.unmended.extend((Gravity::default().with(&problem) == *old).then_some(key));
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
                    .push(Warning::NewProblem { log: self.old.path.clone(), problem: problem.into() });
            }
        }
        Ok(())
    }

    /// Refuses a new fault that an old one would otherwise cover up.
    fn refuse_hidden_faults(&self, weighed: &Weighed, after: &Summary) -> Result<()> {
        if let Some(problem) = &weighed.uncovered {
            let mut errors = self.before()?.problems.iter().filter(|(_, gravity)| gravity.is_error());
            if self.map.deleted == 0 && errors.all(|(key, _)| weighed.unmended.contains(key)) {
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

    /// A secret must go whatever the next turn does, and a log that opens is better than one that did not.
    fn excuses(&self, problem: &Problem) -> Result<bool> {
        let is_of_next_turn = problem.refused_by == Readers::NONE && problem.rule != Rule::Utf8;
        Ok(match self.policy {
            Policy::Edit => false,
            Policy::Repair => is_of_next_turn && self.before()?.is_broken,
            Policy::Redact => is_of_next_turn,
        })
    }

    fn refuse_conflicts(&self, after: &Summary, is_sound: bool) -> Result<()> {
        let conflicts =
            |summary, is_sound| self.agent.conflicts(self.host, &self.old.path, summary, is_sound);
        let now = conflicts(after, is_sound);
        match now.last() {
            Some(problem) if now.len() > conflicts(&self.before()?.summary, true).len() => {
                Err(self.refusal(problem, self.map.origin(problem.line)))
            }
            _ => Ok(()),
        }
    }

    fn refuse_loss(&self, before: &Summary, after: &Summary) -> Result<()> {
        if !self.allow_drop
            && let Some(loss) = self.loss(before, after)?
        {
            let message = format!(
                "the log would end earlier than it does: {loss}. A killed writer, a stale buffer and an old backup \
                 all look like this"
            );
            let line = self.map.origin(self.new.text.index().rows().max(1)).written_line;
            let error = Error::invalid(&self.old.path, line, Rule::EventsDropped.name(), message);
            return Err(error.with_hint(self.advisor().for_loss()));
        }
        // Damage excuses a gap of any width, so the rules cannot see one grow.
        let is_excused = !self.old.markers()?.is_empty() && !self.options().json_only;
        let Some(line) = self.map.first_deleted.filter(|_| is_excused && after.skipped > before.skipped)
        else {
            return Ok(());
        };
        let missing = count(after.skipped, "seq");
        let message = format!(
            "deleting rows beside the damage would leave {missing} missing instead of {}",
            before.skipped
        );
        let repair = format!("sessionfs repair {}", printable::path_word(&self.old.path));
        let hint = Hint::command("put them back; or, to mend the damage first", repair);
        Err(Error::invalid(&self.old.path, line, Rule::Seq.name(), message).with_hint(hint))
    }

    /// By all rules, whichever the save was judged by.
    fn count_errors(&self) -> Result<u64> {
        let (options, mut errors) = (Options { json_only: false, ..self.options().clone() }, 0);
        self.new.run_rules(self.agent, &options, |problem| {
            errors += u64::from(problem.is_error());
            Ok(())
        })?;
        Ok(errors)
    }

    /// What the new version lacks at its end, in words.
    fn loss(&self, before: &Summary, after: &Summary) -> Result<Option<String>> {
        let (old_lines, old_markers) = (self.old.text.index().rows(), self.old.markers()?);
        // Markers are not rows, and deleting one at the end drops nothing.
        let old_rows = old_lines - old_markers.len() as u64;
        let new_rows = self.new.text.index().rows() - self.new.markers()?.len() as u64;
        let from_the_end = old_markers.iter().rev().zip((1..=old_lines).rev());
        let last_row =
            old_lines - from_the_end.take_while(|(marker, line)| marker.line == *line).count() as u64;
        let is_cut = !self.map.keeps(last_row) && new_rows < old_rows;
        let cut = is_cut.then(|| format!("{} instead of {old_rows}", count(new_rows, "row")));
        let of_turn = || self.lacks_last_turn.then(|| "its last turn would be gone".to_owned());
        Ok(self.options().judge(self.agent).loss(before, after, cut).or_else(of_turn))
    }

    fn before(&self) -> Result<&Before> {
        let judge = || {
            let (mut problems, mut is_broken) = (FxHashMap::<_, Gravity>::default(), false);
            let summary = self.old.run_rules(self.agent, self.options(), |problem| {
                let gravity = problems.entry((problem.line, problem.rule, problem.detail)).or_default();
                *gravity = gravity.with(&problem);
                is_broken |= problem.refused_by.target;
                Ok(())
            })?;
            Ok(Before { problems, is_broken, summary })
        };
        self.before.get_or_init(judge).as_ref().map_err(Error::clone)
    }

    fn advisor(&self) -> Advisor<'_> {
        let Self { host, agent, old, new, map, written, .. } = *self;
        Advisor { host, agent, old, new, map, written }
    }

    fn refusal(&self, problem: &Problem, origin: Origin) -> Error {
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

impl Before {
    fn was_suspended(&self, rule: Rule, line: u64) -> bool {
        let all = &self.summary.suspended;
        let next = all.get(all.partition_point(|pause| (pause.rule, pause.lines.end) <= (rule, line)));
        next.is_some_and(|pause| pause.rule == rule && pause.lines.contains(&line))
    }

    /// The extent of the discrepancy that this rule noted on this line.
    fn discrepancy(&self, line: u64, rule: Rule) -> Option<u64> {
        let all = &self.summary.discrepancies;
        let on_line = all[all.partition_point(|noted| noted.line < line)..].iter();
        on_line
            .take_while(|noted| noted.line == line)
            .find(|noted| noted.rule == rule)
            .map(|noted| noted.extent)
    }
}
