//! Runs an agent's rules over a version of a log, from its start or from where an earlier version ended.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::version::until_failure;
use super::{Agent, Checker, Options, Problem, Summary, Version};
use crate::error::{Context, Result};
use crate::frames::{Index, Rows, Source};
use crate::rows::lines::{self, Line};

/// With more problems than this a [`HeadStart`] is given up.
const MOST_HELD: usize = 1000;

impl Version {
    /// Runs an agent's rules over every row, and stops if `report` fails.
    pub fn run_rules(
        &self,
        agent: &dyn Agent,
        options: &Options,
        report: impl FnMut(Problem) -> Result<()>,
    ) -> Result<Summary> {
        self.run_rules_with(agent, options, |_| {}, report)
    }

    /// Shows `observe` each line too.
    pub fn run_rules_with(
        &self,
        agent: &dyn Agent,
        options: &Options,
        mut observe: impl FnMut(&Line),
        mut report: impl FnMut(Problem) -> Result<()>,
    ) -> Result<Summary> {
        let mut pass = RulePass::new(agent, options, &self.path);
        self.each_line(|line| {
            observe(line);
            pass.line(line, &mut report)
        })?;
        pass.finish(report)
    }

    /// Like [`Self::run_rules`], but reads only the rows behind those of `start`. `None` if this version does
    /// not begin with all of those.
    pub fn resume_rules(
        &self,
        HeadStart { pass, path, index, lines }: HeadStart,
        mut report: impl FnMut(Problem) -> Result<()>,
    ) -> Result<Option<Summary>> {
        let fits = path == self.path && lines == index.rows() && !index.ends_inside_row();
        let Some(mut pass) = pass.filter(|_| fits) else { return Ok(None) };
        if !self.text.continues(&index).doing("read it", &path)? {
            return Ok(None);
        }
        let offset = index.text_len();
        self.each_of(self.text.rows().after(lines, offset), offset, |line| pass.line(line, &mut report))?;
        pass.finish(report).map(Some)
    }
}

/// Like [`Version::run_rules`], for the rows of the log at `path`.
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
    /// Found, and not yet reported.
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

/// The rules, run beside another pass over a version, so that rows appended to it are judged without a second.
pub struct HeadStart<'a> {
    pass: Option<RulePass<'a>>,
    path: PathBuf,
    index: Arc<Index>,
    lines: u64,
}

impl<'a> HeadStart<'a> {
    pub fn new(log: &Version, options: &'a Options) -> Result<Self> {
        let pass = Some(RulePass::new(log.agent()?, options, &log.path));
        Ok(Self { pass, path: log.path.clone(), index: log.text.index().clone(), lines: 0 })
    }

    /// Takes each line of the version, once and in order.
    pub fn line(&mut self, line: &Line) {
        self.lines += 1;
        self.pass.take_if(|pass| {
            pass.checker.line(line, &mut pass.problems);
            pass.problems.len() > MOST_HELD || line.number != self.lines
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Error;
    use crate::frames::{self, Cache, Encoding, Prior, Text};
    use crate::sys::{Stamp, fs};

    const HEADER: &str = "{\"type\":\"session\",\"version\":4,\"id\":\"chat\",\"createdAt\":1}\n";

    /// Rows of an unknown type, each a problem.
    fn notes(seqs: std::ops::Range<u64>) -> String {
        seqs.map(|seq| format!("{{\"type\":\"note/{seq}\",\"seq\":{seq},\"time\":1,\"data\":{{}}}}\n"))
            .collect()
    }

    fn version(text: &str) -> Version {
        let file = Arc::new(tempfile::tempfile().unwrap());
        std::io::Write::write_all(&mut &*file, &zstd::encode_all(text.as_bytes(), 1).unwrap()).unwrap();
        let (metadata, cache): (fs::Metadata, _) = (file.metadata().unwrap(), Cache::new(0, 1));
        let index = frames::scan(&file, metadata.len(), Encoding::Zstd, Prior::Nothing, &cache).unwrap();
        let (path, text) = ("chat/session.v4.jsonl.zstd".into(), Text::new(file, Arc::new(index), cache));
        Version { path, stamp: Stamp::of(&metadata), metadata, text, grew: false }
    }

    /// The problems of `new`, with a head start over `old` or without one.
    fn problems(old: Option<&str>, new: &str) -> Option<Vec<(u64, &'static str)>> {
        let (options, new, mut found) = (Options::default(), version(new), Vec::new());
        let report = |problem: Problem| {
            found.push((problem.line, problem.rule.name()));
            Ok(())
        };
        let summary = match old.map(version) {
            Some(old) => {
                let mut start = HeadStart::new(&old, &options).unwrap();
                let take = |line: &Line| {
                    start.line(line);
                    Ok::<_, Error>(())
                };
                old.each_line(take).unwrap();
                new.resume_rules(start, report).unwrap()
            }
            None => Some(new.run_rules(new.agent().unwrap(), &options, report).unwrap()),
        };
        summary.map(|_| found)
    }

    #[test]
    fn a_head_start_finds_what_a_whole_pass_finds() {
        let old = HEADER.to_owned() + &notes(0..3);
        let new = old.clone() + &notes(4..6) + "{\n";
        let whole = problems(None, &new).unwrap();
        assert!(whole.contains(&(5, "seq")) && whole.contains(&(7, "json")), "{whole:?}");
        assert_eq!(problems(Some(&old), &new), Some(whole));
    }

    #[test]
    fn a_head_start_is_not_used_unless_rows_were_only_added() {
        let old = HEADER.to_owned() + &notes(0..3);
        assert_eq!(problems(Some(&old), &(old.replace("note/1", "note/x") + &notes(3..4))), None);
        assert_eq!(problems(Some(old.trim_end()), &(old.trim_end().to_owned() + "x\n")), None);
        let faulty = old + &"{\n".repeat(MOST_HELD);
        assert_eq!(problems(Some(&faulty), &(faulty.clone() + "{\n")), None);
    }
}
