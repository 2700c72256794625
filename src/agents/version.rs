//! An open log. It stays readable, as it was, after the file is replaced.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{ALL, Agent, Checker, FALLBACK, Options, Problem, Summary, layout};
use crate::error::{Context, Result};
use crate::frames::{Rows, Source, Text};
use crate::rows::json::Value;
use crate::sys::Stamp;
use crate::sys::fs::{File, Metadata};

#[derive(Clone)]
pub struct Version {
    pub path: PathBuf,
    /// Of the file when `text` was indexed.
    pub stamp: Stamp,
    pub metadata: Metadata,
    pub text: Arc<Text>,
    /// The last change that was seen was an append.
    pub grew: bool,
}

impl Version {
    pub fn file(&self) -> &File {
        self.text.file()
    }

    /// Whose log this is: by its name, or else by its first row.
    pub fn agent(&self) -> Result<&'static dyn Agent> {
        if let Some(agent) = layout::agent_named(&self.path) {
            return Ok(agent);
        }
        let first = self.first_row()?;
        Ok(ALL.iter().copied().find(|agent| agent.is_header(&first)).unwrap_or(FALLBACK))
    }

    /// Or its start, if it is too long for a header.
    pub fn first_row(&self) -> Result<Vec<u8>> {
        let mut start = self
            .text
            .reader()
            .to_vec(0..self.text.len().min(layout::LONGEST_HEADER))
            .doing("read it", &self.path)?;
        start.truncate(memchr::memchr(b'\n', &start).unwrap_or(start.len()));
        Ok(start)
    }

    /// Runs an agent's rules over every row, and stops if `report` fails.
    pub fn run_rules(
        &self,
        agent: &dyn Agent,
        options: &Options,
        report: impl FnMut(Problem) -> Result<()>,
    ) -> Result<Summary> {
        self.run_rules_with(agent, options, |_, _| {}, report)
    }

    /// Shows `observe` each line too, and its value if it is JSON.
    pub fn run_rules_with(
        &self,
        agent: &dyn Agent,
        options: &Options,
        observe: impl FnMut(&[u8], Option<Value<'_>>),
        report: impl FnMut(Problem) -> Result<()>,
    ) -> Result<Summary> {
        run_rules_over(self.text.rows(), &self.path, agent, options, observe, report)
    }
}

/// Like [`Version::run_rules_with`], for the rows of the log at `path`.
pub fn run_rules_over(
    mut rows: Rows<impl Source>,
    path: &Path,
    agent: &dyn Agent,
    options: &Options,
    mut observe: impl FnMut(&[u8], Option<Value<'_>>),
    mut report: impl FnMut(Problem) -> Result<()>,
) -> Result<Summary> {
    let (mut checker, mut problems) = (Checker::new(agent, options, Some(path)), Vec::new());
    while let Some(row) = rows.next_row().doing("read it", path)? {
        match row.damage {
            Some(damage) => {
                observe(row.bytes, None);
                checker.damage(&damage.cause.to_string(), &mut problems);
            }
            None => checker.row_with(row.bytes, &mut problems, |value| observe(row.bytes, value)),
        }
        problems.drain(..).try_for_each(&mut report)?;
    }
    let summary = checker.finish(&mut problems);
    problems.into_iter().try_for_each(report)?;
    Ok(summary)
}
