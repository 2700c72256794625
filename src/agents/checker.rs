//! Checks that each line of a log is JSON, and feeds the rows to its agent's rules.

use std::path::Path;

use super::{Agent, FALLBACK, Options, Problem, Rule, Summary};
use crate::printable::Printable;
use crate::rows::json::{Diagnosis, Document, Scanner, SyntaxError, Value, diagnose};
use crate::rows::lines::Line;

/// These rules apply to every agent's logs, and are the only ones that `--rules json` keeps.
pub(super) const COMMON_RULES: [Rule; 4] = [Rule::Json, Rule::Limit, Rule::Utf8, Rule::Damaged];

/// One pass of an agent's rules over one log. They see each line once, and keep only small facts about it.
pub trait Rules {
    /// Takes the next row, with the offset of its first unpaired surrogate. Returns the row's seq.
    fn row(
        &mut self,
        row: Value<'_>,
        lone_surrogate: Option<usize>,
        problems: &mut Vec<Problem>,
    ) -> Option<u64>;
    /// Takes a line that cannot be read. `text` is that line, or `None` for damage, where any number of rows may be
    /// lost.
    fn unreadable(&mut self, text: Option<&[u8]>, problems: &mut Vec<Problem>);
    /// Returns whether a blank line is allowed. Such a line is passed to [`Self::unreadable`].
    fn allows_blank_lines(&self) -> bool {
        false
    }
    fn finish(self: Box<Self>, problems: &mut Vec<Problem>) -> Summary;
}

pub struct Checker<'a> {
    rules: Box<dyn Rules + 'a>,
    json_only: bool,
    scanner: Scanner,
    line: u64,
}

impl<'a> Checker<'a> {
    pub fn new(agent: &dyn Agent, options: &'a Options, path: Option<&Path>) -> Self {
        Self::with_rules(agent.rules(options, path), options)
    }

    pub fn with_rules(rules: Box<dyn Rules + 'a>, options: &Options) -> Self {
        Self { rules, json_only: options.json_only, scanner: Scanner::default(), line: 0 }
    }

    /// Returns a checker that applies no agent's rules, and only checks the JSON.
    pub fn of_json(options: &'a Options) -> Self {
        Self::new(FALLBACK, options, None)
    }

    /// Takes the next line, without its `\n`.
    pub fn row(&mut self, row: &[u8], problems: &mut Vec<Problem>) {
        let mut scanner = std::mem::take(&mut self.scanner);
        self.scanned(row, &scanner.scan(row), problems);
        self.scanner = scanner;
    }

    /// Takes the next line from a pass that has already scanned its JSON.
    pub fn line(&mut self, line: &Line, problems: &mut Vec<Problem>) {
        match line.damage {
            Some(damage) => self.damage(&damage.cause.to_string(), problems),
            None => self.scanned(line.bytes, &line.json, problems),
        }
    }

    fn scanned(&mut self, row: &[u8], json: &Result<Document, SyntaxError>, problems: &mut Vec<Problem>) {
        self.line += 1;
        let line = self.line;
        match json {
            Ok(document) => {
                let seq = self.rules.row(document.root(), document.lone_surrogate(), problems);
                problems.extend(invalid_utf8(row, line, seq));
            }
            Err(_) if self.rules.allows_blank_lines() && row.trim_ascii().is_empty() => {
                self.rules.unreadable(Some(row), problems);
            }
            &Err(error) => {
                let is_limit = matches!(error, SyntaxError::TooDeep(_) | SyntaxError::TooLong);
                let rule = if is_limit { Rule::Limit } else { Rule::Json };
                problems.push(diagnosed(rule, line, error.offset(), diagnose(row, error)));
                problems.extend(invalid_utf8(row, line, None));
                self.rules.unreadable(Some(row), problems);
            }
        }
        keep_wanted(self.json_only, problems);
    }

    /// Takes a line that is a damage marker. It reports the damage, and tells the rules that rows may be missing
    /// here.
    pub fn damage(&mut self, cause: &str, problems: &mut Vec<Problem>) {
        self.line += 1;
        let message = format!("the stored log is damaged here: {}", Printable(cause));
        problems.push(Problem::new(Rule::Damaged, self.line, message));
        self.rules.unreadable(None, problems);
        keep_wanted(self.json_only, problems);
    }

    pub fn finish(self, problems: &mut Vec<Problem>) -> Summary {
        let summary = self.rules.finish(problems);
        keep_wanted(self.json_only, problems);
        summary
    }
}

#[inline]
fn keep_wanted(json_only: bool, problems: &mut Vec<Problem>) {
    if json_only {
        problems.retain(|problem| COMMON_RULES.contains(&problem.rule));
    }
}

pub(super) fn diagnosed(rule: Rule, line: u64, offset: usize, diagnosis: Diagnosis) -> Problem {
    Problem {
        column: offset as u64 + 1,
        ..Problem::new(rule, line, diagnosis.message).with_fix(diagnosis.fix)
    }
}

#[inline]
fn invalid_utf8(row: &[u8], line: u64, seq: Option<u64>) -> Option<Problem> {
    let column = simdutf8::compat::from_utf8(row).err()?.valid_up_to() as u64 + 1;
    let problem = Problem::warning(Rule::Utf8, line, "the row holds bytes that are not UTF-8");
    Some(Problem { column, seq, blocks_save: true, ..problem })
}
