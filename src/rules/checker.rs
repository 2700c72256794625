//! Feeds a log's lines to the rules of its dialect.

use super::dsh::{self, Log};
use super::json::{Diagnosis, Scanner, SyntaxError, Value, diagnose};
use super::problem::{Problem, Readers, Rule};

use super::report::Report;
use super::{Dialect, Options, Place, Subject, Summary};
use crate::printable::Printable;

/// The rules that need no header, and that `--rules json` keeps.
const GENERIC_RULES: [Rule; 4] = [Rule::Json, Rule::Limit, Rule::Utf8, Rule::Damaged];

enum Stage {
    Generic,
    BeforeHeader,
    Events(Box<Log>),
    /// The header does not say which rules apply, or names a format that we do not know.
    UnknownFormat,
}

pub struct Checker<'a> {
    options: &'a Options,
    place: Option<Place>,
    scanner: Scanner,
    stage: Stage,
    report: Report,
    summary: Summary,
    /// The rules that ran, if any, may be those of the wrong format.
    is_format_unsure: bool,
}

impl<'a> Checker<'a> {
    pub fn new(options: &'a Options, subject: &Subject) -> Self {
        Self {
            options,
            place: subject.place.clone(),
            scanner: Scanner::default(),
            stage: if subject.dialect == Dialect::Dsh { Stage::BeforeHeader } else { Stage::Generic },
            report: Report::new(),
            summary: Summary::default(),
            is_format_unsure: false,
        }
    }

    /// Takes the next line, without its `\n`.
    pub fn row(&mut self, row: &[u8], problems: &mut Vec<Problem>) {
        self.report.next_line();
        let mut scanner = std::mem::take(&mut self.scanner);
        match scanner.scan(row) {
            Ok(document) => {
                self.value(document.root(), document.lone_surrogate());
                if let Err(error) = str::from_utf8(row) {
                    self.invalid_utf8(error.valid_up_to());
                }
            }
            Err(error) => self.unparsable(row, error),
        }
        self.scanner = scanner;
        self.hand_over(problems);
    }

    /// The next line is a damage marker: reports it, and expects that rows may be missing here.
    pub fn damage(&mut self, cause: &str, problems: &mut Vec<Problem>) {
        self.report.next_line();
        let message = format!("the stored log is damaged here: {}", Printable(cause));
        self.report.add(Problem::new(Rule::Damaged, self.report.line, message));
        self.lose(None);
        self.hand_over(problems);
    }

    pub fn finish(mut self, problems: &mut Vec<Problem>) -> Summary {
        match std::mem::replace(&mut self.stage, Stage::Generic) {
            Stage::Generic => {}
            Stage::BeforeHeader => {
                let problem = Problem::new(Rule::Header, 1, "the log is empty, so it has no header");
                self.report.add(
                    problem.with_fix("put the text back, or move the log away with `sessionfs quarantine`"),
                );
            }
            Stage::Events(log) => log.finish(&mut self.report, &mut self.summary),
            Stage::UnknownFormat => self.report.suspend_lines(Rule::Seq, 1..self.report.line + 1),
        }
        if self.is_format_unsure {
            for &rule in Rule::ALL.iter().filter(|&rule| !GENERIC_RULES.contains(rule) && *rule != Rule::Seq)
            {
                self.report.suspend_lines(rule, 1..self.report.line + 1);
            }
        }
        self.hand_over(problems);
        Summary { suspended: self.report.into_suspensions(), ..self.summary }
    }

    #[inline]
    fn value(&mut self, row: Value<'_>, lone_surrogate: Option<usize>) {
        match &mut self.stage {
            Stage::Generic => self.summary.events += 1,
            Stage::BeforeHeader => self.first_row(row),
            Stage::Events(log) => log.row(row, lone_surrogate, &mut self.report),
            Stage::UnknownFormat => {
                self.summary.events += 1;
                self.summary.last_seq = row.get("seq").count().or(self.summary.last_seq);
            }
        }
    }

    fn first_row(&mut self, row: Value<'_>) {
        if row.items().next().is_some_and(Value::is_object) {
            self.add_diagnosed(Rule::Json, 0, Diagnosis::whole_log_in_array());
            return self.lose(None);
        }
        let opening = dsh::Opening::read(row, self.place.as_ref(), self.options.target, &mut self.report);
        self.summary.header = opening.header.clone();
        self.begin(&opening);
        if opening.is_event {
            self.value(row, None);
        }
    }

    fn begin(&mut self, opening: &dsh::Opening) {
        self.stage = match Log::new(opening, self.options, &mut self.report) {
            Some(log) => Stage::Events(Box::new(log)),
            None => Stage::UnknownFormat,
        };
        self.is_format_unsure = opening.is_format_disputed || matches!(self.stage, Stage::UnknownFormat);
    }

    #[cold]
    fn unparsable(&mut self, row: &[u8], error: SyntaxError) {
        let is_limit = matches!(error, SyntaxError::TooDeep(_) | SyntaxError::TooLong);
        self.add_diagnosed(
            if is_limit { Rule::Limit } else { Rule::Json },
            error.offset(),
            diagnose(row, error),
        );
        if let Err(error) = str::from_utf8(row) {
            self.invalid_utf8(error.valid_up_to());
        }
        self.lose(Some(row));
    }

    fn add_diagnosed(&mut self, rule: Rule, offset: usize, diagnosis: Diagnosis) {
        let problem = Problem::new(rule, self.report.line, diagnosis.message).with_fix(diagnosis.fix);
        self.report.add(Problem { column: offset as u64 + 1, ..problem });
    }

    #[cold]
    fn invalid_utf8(&mut self, offset: usize) {
        let problem = Problem::new(Rule::Utf8, self.report.line, "the row holds bytes that are not UTF-8");
        let column = offset as u64 + 1;
        self.report.add(Problem { refused_by: Readers::NONE, column, seq: self.report.seq, ..problem });
    }

    /// The current line stands for rows that cannot be read: this text, or any number if there is none.
    fn lose(&mut self, text: Option<&[u8]>) {
        if matches!(self.stage, Stage::BeforeHeader) {
            self.begin(&dsh::Opening::unreadable(self.place.as_ref()));
        }
        match &mut self.stage {
            Stage::Events(log) => log.lose(text),
            Stage::Generic => self.summary.events += u64::from(text.is_some()),
            Stage::BeforeHeader | Stage::UnknownFormat => {}
        }
    }

    #[inline]
    fn hand_over(&mut self, problems: &mut Vec<Problem>) {
        if let Some(found) = self.report.take() {
            problems.extend(
                found.filter(|problem| !self.options.json_only || GENERIC_RULES.contains(&problem.rule)),
            );
        }
    }
}
