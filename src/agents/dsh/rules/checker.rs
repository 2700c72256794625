//! The entry point of the rules. It reads the header, and passes the other rows to the rules of the log's format.

use std::path::Path;

use super::report::RuleReport;
use super::surroundings::LogEnvironment;
use super::{EventChecker, FirstRow};
use crate::agents::checker::{COMMON_RULES, diagnosed};
use crate::agents::dsh::layout::{self, Place};
use crate::agents::{Options, Problem, Rule, Rules, Summary};
use crate::rows::json::{Diagnosis, Value};

/// How far the check of a log has come.
enum CheckStage {
    BeforeHeader,
    Events(Box<EventChecker>),
    /// The header does not say which rules apply, or it names a format that sessionfs does not know.
    UnknownFormat,
}

/// One pass of the rules over a DSH log.
pub struct DshRules<'a> {
    options: &'a Options,
    place: Option<Place>,
    surroundings: LogEnvironment,
    stage: CheckStage,
    report: RuleReport,
    summary: Summary,
    /// Whether the log's format is in doubt, so that the rules that ran may be those of the wrong format.
    is_format_unsure: bool,
}

impl Rules for DshRules<'_> {
    fn row(
        &mut self,
        row: Value<'_>,
        lone_surrogate: Option<usize>,
        problems: &mut Vec<Problem>,
    ) -> Option<u64> {
        self.report.next_line();
        self.value(row, lone_surrogate);
        self.drain_problems(problems);
        self.report.seq
    }

    fn unreadable(&mut self, text: Option<&[u8]>, problems: &mut Vec<Problem>) {
        self.report.next_line();
        self.note_gap(text);
        self.drain_problems(problems);
    }

    fn finish(mut self: Box<Self>, problems: &mut Vec<Problem>) -> Summary {
        match std::mem::replace(&mut self.stage, CheckStage::UnknownFormat) {
            CheckStage::BeforeHeader => {
                let problem = Problem::new(Rule::Header, 1, "the log is empty, so it has no header");
                self.report.add(
                    problem.with_fix("put the text back, or move the log away with `sessionfs quarantine`"),
                );
            }
            CheckStage::Events(log) => log.finish(&mut self.report, &mut self.summary),
            CheckStage::UnknownFormat => self.report.suspend_lines(Rule::Seq, 1..self.report.line + 1),
        }
        if self.is_format_unsure {
            for &rule in Rule::ALL.iter().filter(|&rule| !COMMON_RULES.contains(rule) && *rule != Rule::Seq) {
                self.report.suspend_lines(rule, 1..self.report.line + 1);
            }
        }
        self.drain_problems(problems);
        let discrepancies = std::mem::take(&mut self.report.discrepancies);
        Summary { suspended: self.report.into_suspensions(), discrepancies, ..self.summary }
    }
}

impl<'a> DshRules<'a> {
    pub fn new(options: &'a Options, log: Option<&Path>) -> Self {
        Self::with(options, log.and_then(layout::place), LogEnvironment::of(log, options))
    }

    /// Makes the rules for a new text of this log. They check its attachments and `cwd`, but not the log's own path.
    pub fn of_draft(options: &'a Options, log: &Path) -> Self {
        Self::with(options, None, LogEnvironment::of(Some(log), options))
    }

    fn with(options: &'a Options, place: Option<Place>, surroundings: LogEnvironment) -> Self {
        let (report, summary) = (RuleReport::new(), Summary::default());
        Self {
            options,
            place,
            surroundings,
            stage: CheckStage::BeforeHeader,
            report,
            summary,
            is_format_unsure: false,
        }
    }

    #[inline]
    fn value(&mut self, row: Value<'_>, lone_surrogate: Option<usize>) {
        match &mut self.stage {
            CheckStage::BeforeHeader => self.first_row(row),
            CheckStage::Events(log) => log.row(row, lone_surrogate, &mut self.report),
            CheckStage::UnknownFormat => {
                self.summary.events += 1;
                self.summary.last_seq = row.get("seq").count().or(self.summary.last_seq);
            }
        }
    }

    fn first_row(&mut self, row: Value<'_>) {
        if row.items().next().is_some_and(Value::is_object) {
            self.report.add(diagnosed(Rule::Json, self.report.line, 0, Diagnosis::whole_log_in_array()));
            return self.note_gap(None);
        }
        let first_row = FirstRow::read(row, self.place.as_ref(), self.options, &mut self.report);
        self.summary.header = first_row.header.clone();
        self.begin(&first_row);
        if first_row.is_event {
            self.value(row, None);
        } else if let CheckStage::Events(events) = &mut self.stage {
            events.header(row, &self.report);
        }
    }

    fn begin(&mut self, first_row: &FirstRow) {
        self.stage =
            match EventChecker::new(first_row, self.options, self.surroundings.clone(), &mut self.report) {
                Some(log) => CheckStage::Events(Box::new(log)),
                None => CheckStage::UnknownFormat,
            };
        self.is_format_unsure =
            first_row.is_format_disputed || matches!(self.stage, CheckStage::UnknownFormat);
    }

    fn note_gap(&mut self, text: Option<&[u8]>) {
        if matches!(self.stage, CheckStage::BeforeHeader) {
            self.begin(&FirstRow::unreadable(self.place.as_ref()));
        }
        if let CheckStage::Events(log) = &mut self.stage {
            log.note_gap(text);
        }
    }

    /// Moves the problems found since the last call into `problems`.
    #[inline]
    fn drain_problems(&mut self, problems: &mut Vec<Problem>) {
        if let Some(found) = self.report.take() {
            problems.extend(found);
        }
    }
}
