//! Prints the report of `check` for people.
//!
//! Each session's part opens with one plain sentence and ends with the command to run next. Between them, a pipe gets
//! a `path:line:column` line for each problem, which editors and scripts can follow. A terminal gets each kind of
//! problem once, and the session's short id in the place of its path.

use std::collections::HashMap;
use std::io::{self, Write};

use super::diagnosis::{self, Diagnosis};
use super::next_step::{self, NextStep, StepKind};
use super::{BOLD, DIM, GOOD, Tally, commands, severity};
use crate::agents::survey::Role;
use crate::agents::{Options, Problem, layout};
use crate::cli::locate::{ShortNames, short_id};
use crate::command_line::{CommandLine, Suggestion};
use crate::ops::check::{CheckReport, Finding};
use crate::printable::{self, Printable, count};
use crate::rows::quote::excerpt;

const SHOWN_TITLE: usize = 100;
const SHOWN_ID: usize = 8;
/// A group of like problems names this many of its lines.
const SHOWN_LINES: usize = 5;

pub struct TextReport<'a> {
    options: &'a Options,
    /// This is set if the report is for a terminal.
    short_names: Option<ShortNames<'a>>,
    /// This counts the files that have been reported on.
    files: u64,
    /// The last file's command waits here. If no other file has a problem, it comes after the tally.
    held_back: Option<Suggestion>,
    /// This is the first command against an error, with the name of its session.
    first_step: Option<(String, Suggestion)>,
    repairable: u64,
}

impl<'a> TextReport<'a> {
    pub fn new(options: &'a Options, short_names: Option<ShortNames<'a>>) -> Self {
        Self { options, short_names, files: 0, held_back: None, first_step: None, repairable: 0 }
    }

    /// Prints the findings of one file. For a log in an older format that has only warnings, it prints just their
    /// number, unless that file `is_asked_for`.
    pub fn add(&mut self, out: &mut impl Write, report: &CheckReport, is_asked_for: bool) -> io::Result<()> {
        if report.findings.is_empty() {
            return Ok(());
        }
        self.end_file(out)?;
        self.files += 1;
        let path = printable::path(&report.path);
        let short_name = self.short_names.as_ref().and_then(|names| names.of(&report.path));
        let name = self.name(report, short_name.as_deref());
        writeln!(out, "{BOLD}{name}: {}{BOLD:#}", opening(report))?;
        if let Role::Superseded(read) = &report.role {
            let (agent, read) = (layout::agent_name(read), read.file_name().unwrap_or_default());
            writeln!(
                out,
                "{path}: {agent} reads {} instead of this log",
                Printable(read.as_encoded_bytes())
            )?;
            if !is_asked_for && report.errors == 0 {
                return writeln!(
                    out,
                    "    {DIM}--all shows its {}{DIM:#}",
                    count(report.warnings, "warning")
                );
            }
        } else if self.short_names.is_some() && short_name.is_none() && report.summary.header.is_some() {
            writeln!(out, "  {DIM}{path}{DIM:#}")?;
        }
        let shorten = |command: CommandLine| match &short_name {
            Some(name) => command.with_name_for(&report.path, name),
            None => command,
        };
        self.print_findings(out, report, &shorten)?;
        if let Some(NextStep { suggestion, kind }) = NextStep::of(report, self.options) {
            let suggestion = Suggestion { command: shorten(suggestion.command), ..suggestion };
            self.repairable += u64::from(kind == StepKind::Repair);
            if kind != StepKind::ForWarning {
                self.first_step.get_or_insert_with(|| (name, suggestion.clone()));
            }
            self.held_back = Some(suggestion);
        }
        Ok(())
    }

    /// Prints the tally, and then the one command to run next. `repair_all` mends all that was checked.
    pub fn finish(mut self, out: &mut impl Write, tally: &Tally, repair_all: CommandLine) -> io::Result<()> {
        let only_step = self.held_back.take_if(|_| self.files == 1);
        self.end_file(out)?;
        tally.print(out, self.options)?;
        let step = match (only_step, self.first_step) {
            (Some(step), _) => step,
            _ if self.repairable > 1 => Suggestion::new(
                format!("to mend the {} logs that need no choice of yours", self.repairable),
                repair_all,
            ),
            (_, Some((name, step))) => {
                writeln!(out, "Start with {name}.")?;
                step
            }
            (None, None) => return Ok(()),
        };
        print_step(out, &step)
    }

    fn end_file(&mut self, out: &mut impl Write) -> io::Result<()> {
        self.held_back.take().map_or(Ok(()), |step| print_step(out, &step))?;
        if self.files > 0 { writeln!(out) } else { Ok(()) }
    }

    fn name(&self, report: &CheckReport, short_name: Option<&str>) -> String {
        let summary = &report.summary;
        let shown = |text: &str| excerpt(text.as_bytes(), 0..SHOWN_TITLE);
        let Some(header) = &summary.header else {
            return short_name.map_or_else(|| printable::path(&report.path), |id| format!("Session {id}"));
        };
        let title = summary.title.as_ref().map(|title| format!("\"{}\"", shown(title)));
        let details = match self.short_names {
            Some(_) => short_name.map_or_else(|| short_id(&header.id, SHOWN_ID), str::to_owned),
            None => {
                let format = summary.unversioned.map_or(format!("format {}", header.format), str::to_owned);
                format!("{}, {format}, {}", shown(&header.id), count(summary.events, "event"))
            }
        };
        format!("{} ({details})", title.as_deref().unwrap_or("Untitled session"))
    }

    fn print_findings(
        &self,
        out: &mut impl Write,
        report: &CheckReport,
        shorten: &dyn Fn(CommandLine) -> CommandLine,
    ) -> io::Result<()> {
        let (path, is_grouped) = (printable::path(&report.path), self.short_names.is_some());
        let groups = match is_grouped {
            true => grouped(&report.findings),
            false => report.findings.iter().map(|finding| vec![finding]).collect(),
        };
        let way_out = |group: &[&'_ Finding]| {
            let problem = &group[0].problem;
            let commands = commands(&report.path, problem, self.options).into_iter();
            let commands = commands.map(|(purpose, command)| (purpose.map(str::to_owned), shorten(command)));
            (fix(report, problem), commands.collect::<Vec<_>>())
        };
        let mut groups = groups.iter().map(|group| (group, way_out(group))).peekable();
        while let Some((group, way_out)) = groups.next() {
            let (Finding { problem, excerpt, .. }, (severity, style)) = (group[0], severity(group[0]));
            let place = match is_grouped {
                true => format!("  {}", lines_of(group)),
                false => format!("{path}:{}:{}", problem.line, problem.column),
            };
            let (rule, message) = (problem.rule.name(), Printable(&problem.message));
            writeln!(out, "{place}: {style}{severity}: {rule}{style:#}: {message}")?;
            if let Some(excerpt) = excerpt.as_ref().filter(|excerpt| !excerpt.is_empty()) {
                writeln!(out, "    {DIM}{excerpt}{DIM:#}")?;
            }
            if groups.peek().is_some_and(|(_, next)| *next == way_out) {
                continue;
            }
            writeln!(out, "    {GOOD}fix:{GOOD:#} {}", Printable(way_out.0))?;
            for (purpose, command) in way_out.1 {
                purpose
                    .map_or(Ok(()), |purpose| writeln!(out, "      {DIM}# {}{DIM:#}", Printable(purpose)))?;
                writeln!(out, "      {command}")?;
            }
        }
        let place = if is_grouped { "  ".to_owned() } else { format!("{path}: ") };
        for (rule, more) in &report.omitted {
            writeln!(out, "{place}and {more} more of {}; --all or --json lists them", rule.name())?;
        }
        Ok(())
    }
}

fn opening(report: &CheckReport) -> String {
    match (Diagnosis::of(report), &report.role) {
        (Some(diagnosis), _) => diagnosis.sentence,
        (None, Role::Superseded(_)) => {
            "An older copy of this session's log lies beside it, and is not used.".to_owned()
        }
        (None, Role::Stray) => "This file is not used, and stops no session from opening.".to_owned(),
        (None, Role::Read) => diagnosis::of_warnings(report)
            .unwrap_or_else(|| format!("No error was found, only {}.", count(report.warnings, "warning"))),
    }
}

/// Returns the way out of a problem. If `repair` mends it, that comes before the way to mend it by hand.
fn fix(report: &CheckReport, problem: &Problem) -> String {
    if report.role != Role::Read || !next_step::is_mended_by_repair(report, problem) {
        problem.fix.clone()
    } else if problem.fix.contains("sessionfs repair") {
        // The same fault needs the flag only while it is a warning.
        problem.fix.replace("repair --warnings", "repair")
    } else {
        format!("run `sessionfs repair`, or {}", problem.fix)
    }
}

/// Groups the findings whose messages differ only in their numbers, in the order in which each kind first appears.
fn grouped(findings: &[Finding]) -> Vec<Vec<&Finding>> {
    let (mut groups, mut positions) = (Vec::<Vec<_>>::new(), HashMap::new());
    for finding in findings {
        let words = finding.problem.message.replace(|character: char| character.is_ascii_digit(), "");
        let position =
            *positions.entry((finding.problem.rule, finding.severity as u8, words)).or_insert_with(|| {
                groups.push(Vec::new());
                groups.len() - 1
            });
        groups[position].push(finding);
    }
    groups
}

/// Names the lines of a group, as in "line 9" or "lines 9, 16, 23, 30, 37 and 15 more".
fn lines_of(group: &[&Finding]) -> String {
    let mut lines: Vec<_> = group.iter().map(|finding| finding.problem.line).collect();
    lines.dedup();
    format!("line{} {}", if lines.len() > 1 { "s" } else { "" }, printable::listed(&lines, SHOWN_LINES))
}

fn print_step(out: &mut impl Write, Suggestion { purpose, command }: &Suggestion) -> io::Result<()> {
    writeln!(out, "Next, {}, run:\n  {BOLD}{command}{BOLD:#}", Printable(purpose))
}
