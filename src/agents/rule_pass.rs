//! Runs an agent's rules over a version of a log.

use std::path::Path;

use super::version::until_failure;
use super::{Agent, Checker, Options, Problem, Summary, Version};
use crate::error::Result;
use crate::frames::{Rows, Source};
use crate::rows::lines::{self, Line, LineObserver};

impl Version {
    /// Runs an agent's rules over every row, and stops if `report` fails.
    pub fn run_rules(
        &self,
        agent: &dyn Agent,
        options: &Options,
        report: impl FnMut(Problem) -> Result<()>,
    ) -> Result<Summary> {
        self.run_rules_with(agent, options, &mut |_| {}, report)
    }

    /// Works like [`Self::run_rules`], and also shows each line to `observe`.
    pub fn run_rules_with(
        &self,
        agent: &dyn Agent,
        options: &Options,
        observe: LineObserver,
        mut report: impl FnMut(Problem) -> Result<()>,
    ) -> Result<Summary> {
        let mut pass = RulePass::new(agent, options, &self.path);
        self.each_line_observed(observe, |line| pass.line(line, &mut report))?;
        pass.finish(report)
    }
}

/// Works like [`Version::run_rules`], for the given rows of the log at `path`.
pub fn run_rules_over(
    mut rows: Rows<impl Source>,
    path: &Path,
    agent: &dyn Agent,
    options: &Options,
    mut report: impl FnMut(Problem) -> Result<()>,
) -> Result<Summary> {
    let mut pass = RulePass::new(agent, options, path);
    until_failure(path, |visit| lines::each(&mut rows, visit), |line| pass.line(line, &mut report))?;
    pass.finish(report)
}

struct RulePass<'a> {
    checker: Checker<'a>,
    /// These problems have been found but not yet reported.
    problems: Vec<Problem>,
}

impl<'a> RulePass<'a> {
    fn new(agent: &dyn Agent, options: &'a Options, path: &Path) -> Self {
        Self { checker: Checker::new(agent, options, Some(path)), problems: Vec::new() }
    }

    #[inline]
    fn line(&mut self, line: &Line, report: impl FnMut(Problem) -> Result<()>) -> Result<()> {
        self.checker.line(line, &mut self.problems);
        if self.problems.is_empty() { Ok(()) } else { self.problems.drain(..).try_for_each(report) }
    }

    fn finish(mut self, report: impl FnMut(Problem) -> Result<()>) -> Result<Summary> {
        let summary = self.checker.finish(&mut self.problems);
        self.problems.into_iter().try_for_each(report).map(|()| summary)
    }
}
