//! Collects the problems of one file. It counts them all, keeps the first few of each rule, and finds the frame and
//! the text of each one that it keeps.

use std::collections::BTreeMap;

use super::{CheckReport, Verdict};
use crate::agents::survey::Item;
use crate::agents::{Problem, Rule, Severity, Summary, Version};
use crate::error::{Context, Result};
use crate::frames::Encoding;
use crate::rows::quote::excerpt;

/// An excerpt shows this many bytes of the row before and after the problem's column.
const SHOWN_BEFORE: usize = 40;
const SHOWN_AFTER: usize = 60;

/// A problem as it is reported, with its place in the stored file.
pub struct Finding {
    pub problem: Problem,
    /// In a file that the agent does not read, every problem of a row is only a warning.
    pub severity: Severity,
    /// In a compressed log, this is the frame in which the row starts.
    pub frame: Option<u64>,
    /// This is the text of the row around the column, made safe to print.
    pub excerpt: Option<String>,
}

impl Finding {
    pub fn is_error(&self) -> bool {
        self.severity > Severity::Warning
    }
}

/// The findings of one file, while it is being checked.
pub(super) struct FindingCollector {
    /// This is true if the agent reads this file's rows.
    is_read: bool,
    most: usize,
    about_file: Vec<Finding>,
    about_rows: Vec<Finding>,
    /// Problems are counted by rule and severity, so that warnings cannot crowd out errors.
    counts: BTreeMap<(Rule, Severity), u64>,
}

impl FindingCollector {
    pub fn new(is_read: bool, most: usize) -> Self {
        Self { is_read, most, about_file: Vec::new(), about_rows: Vec::new(), counts: BTreeMap::new() }
    }

    /// Adds a problem with the file's name or place. It keeps its severity even if the agent does not read the rows.
    pub fn add_about_file(&mut self, problem: Problem) {
        let severity = problem.severity();
        *self.counts.entry((problem.rule, severity)).or_default() += 1;
        self.about_file.push(Finding { problem, severity, frame: None, excerpt: None });
    }

    pub fn add(&mut self, problem: Problem) {
        let severity = if self.is_read { problem.severity() } else { Severity::Warning };
        let count = self.counts.entry((problem.rule, severity)).or_default();
        *count += 1;
        if *count <= self.most as u64 {
            self.about_rows.push(Finding { problem, severity, frame: None, excerpt: None });
        }
    }

    /// Finds the frame and the excerpt of each finding. This reads the log again, as far as the last finding, because
    /// the rules report some rows only after they have passed them.
    pub fn locate(&mut self, version: &Version) -> Result<()> {
        self.about_rows.sort_by_key(|finding| (finding.problem.line, finding.problem.column));
        let (mut rows, mut offset) = (version.text.rows(), 0);
        let mut findings = self.about_rows.iter_mut().peekable();
        while findings.peek().is_some()
            && let Some(row) = rows.next_row().doing("read it", &version.path)?
        {
            while let Some(finding) = findings.next_if(|finding| finding.problem.line <= row.line) {
                let column = finding.problem.column.saturating_sub(1) as usize;
                let start = column.saturating_sub(SHOWN_BEFORE);
                finding.excerpt = Some(excerpt(row.bytes, start..start + SHOWN_BEFORE + SHOWN_AFTER));
                if version.text.index().encoding == Encoding::Zstd {
                    let frame = version.text.frame_at(offset).doing("read it", &version.path)?;
                    finding.frame = frame.map(|frame| frame.number);
                }
            }
            offset += row.bytes.len() as u64 + 1;
        }
        Ok(())
    }

    pub fn into_report(mut self, item: &Item, summary: Summary) -> CheckReport {
        let total = |errors| {
            let counts =
                self.counts.iter().filter(|((_, severity), _)| (*severity > Severity::Warning) == errors);
            counts.map(|(_, count)| count).sum()
        };
        let state =
            self.counts.keys().map(|(_, severity)| *severity).max().map_or(Verdict::Sound, Verdict::of);
        let (errors, warnings) = (total(true), total(false));
        let omitted =
            self.counts.iter().map(|(&(rule, _), count)| (rule, count.saturating_sub(self.most as u64)));
        let omitted = omitted.filter(|&(_, count)| count > 0).collect();
        self.about_file.append(&mut self.about_rows);
        let (path, role) = (item.path.clone(), item.role.clone());
        CheckReport {
            path,
            role,
            state,
            summary,
            findings: self.about_file,
            omitted,
            errors,
            warnings,
            is_unread: false,
        }
    }
}
