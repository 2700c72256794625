//! Prints what `check` found, for people and as JSON.

mod diagnosis;
mod next_step;
mod text;

use std::io::{self, Write};
use std::path::Path;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use self::diagnosis::Diagnosis;
pub use self::next_step::repair as repair_command;
pub use self::text::TextReport;
use super::Status;
use crate::agents::survey::Role;
use crate::agents::{Options, Problem, Remedy};
use crate::command_line::{CHOSEN_FOLDER, CommandLine, Suggestion};
use crate::ops::check::{CheckReport, Finding, Verdict};
use crate::printable::{self, count};
use crate::rows::substitute;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const ERROR: Style = AnsiColor::Red.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const GOOD: Style = AnsiColor::Green.on_default();

fn severity(finding: &Finding) -> (&'static str, Style) {
    if finding.is_error() { ("error", ERROR) } else { ("warning", WARNING) }
}

/// Returns the commands that fix the problem, the likeliest first. If there is a choice, each comes with its
/// purpose.
pub fn commands<'p>(
    log: &Path,
    problem: &'p Problem,
    options: &Options,
) -> Vec<(Option<&'p str>, CommandLine)> {
    let on_log = |name| CommandLine::sessionfs(name).args(options.flags()).path(log);
    let sed = |script: &String| match cfg!(windows) {
        true => on_log("edit").arg("--substitute").arg(substitute::without_quotes(script)),
        false => on_log("edit").args(["--", "sed", script]),
    };
    let command = |remedy: &'p Remedy| match remedy {
        Remedy::Command { name, arguments } => on_log(name).args(arguments),
        Remedy::Sed(script) => sed(script),
        Remedy::MoveToChosenFolder => on_log("move").placeholder(CHOSEN_FOLDER),
        Remedy::Line(command) => command.clone(),
        Remedy::MakeFolder(folder) if cfg!(windows) => CommandLine::program("mkdir").arg(folder),
        Remedy::MakeFolder(folder) => CommandLine::program("mkdir").args(["-p", "--", folder]),
    };
    match &problem.choices[..] {
        [] => problem.sed.iter().map(|script| (None, sed(script))).collect(),
        choices => choices.iter().map(|choice| (Some(&*choice.purpose), command(&choice.remedy))).collect(),
    }
}

#[derive(Serialize)]
struct JsonReport<'a> {
    path: String,
    id: Option<&'a str>,
    format: Option<u32>,
    ok: bool,
    state: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    diagnosis: Option<Diagnosis>,
    events: u64,
    title: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    superseded_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    omitted: Option<u64>,
    problems: Vec<JsonProblem<'a>>,
}

#[derive(Serialize)]
struct JsonProblem<'a> {
    rule: &'a str,
    severity: &'a str,
    line: u64,
    column: u64,
    frame: Option<u64>,
    seq: Option<u64>,
    message: &'a str,
    fix: &'a str,
    #[serde(flatten)]
    command: Option<CommandLine>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    choices: Vec<Suggestion>,
}

pub fn print_json(out: &mut impl Write, report: &CheckReport, options: &Options) -> io::Result<()> {
    let header = report.summary.header.as_ref();
    let problems = report.findings.iter().map(|finding @ Finding { problem, .. }| {
        let commands = commands(&report.path, problem, options);
        JsonProblem {
            rule: problem.rule.name(),
            severity: severity(finding).0,
            line: problem.line,
            column: problem.column,
            frame: finding.frame,
            seq: problem.seq,
            message: &problem.message,
            fix: &problem.fix,
            command: commands.first().map(|(_, command)| command).or(problem.fix_command.as_ref()).cloned(),
            choices: commands
                .into_iter()
                .filter_map(|(purpose, command)| Some(Suggestion::new(purpose?, command)))
                .collect(),
        }
    });
    let object = JsonReport {
        path: report.path.to_string_lossy().into_owned(),
        id: header.map(|header| header.id.as_str()),
        format: header.filter(|_| report.summary.unversioned.is_none()).map(|header| header.format),
        ok: report.state == Verdict::Sound,
        state: report.state,
        diagnosis: Diagnosis::of(report),
        events: report.summary.events,
        title: report.summary.title.as_deref(),
        superseded_by: match &report.role {
            Role::Superseded(read) => Some(read.to_string_lossy().into_owned()),
            Role::Read | Role::Stray => None,
        },
        omitted: report.omitted.iter().map(|(_, more)| *more).reduce(|sum, more| sum + more),
        problems: problems.collect(),
    };
    writeln!(out, "{}", printable::json(&object))
}

#[derive(Default)]
pub struct Tally {
    /// This counts the plain `.jsonl` files that neither DSH nor Codex wrote.
    pub skipped: u64,
    unversioned: Option<&'static str>,
    has_versioned: bool,
    sound: u64,
    stuck: u64,
    broken: u64,
    unread: u64,
    superseded: u64,
    strays: u64,
    errors: u64,
    warnings: u64,
}

impl Tally {
    pub fn add(&mut self, report: &CheckReport) {
        *match report.role {
            _ if report.is_unread && !matches!(report.role, Role::Superseded(_)) => &mut self.unread,
            Role::Stray => &mut self.strays,
            Role::Superseded(_) => &mut self.superseded,
            Role::Read => match report.state {
                Verdict::Sound => &mut self.sound,
                Verdict::Stuck => &mut self.stuck,
                Verdict::Broken => &mut self.broken,
            },
        } += 1;
        self.unversioned = self.unversioned.or(report.summary.unversioned);
        self.has_versioned |= report.summary.unversioned.is_none() && report.summary.header.is_some();
        self.errors += report.errors;
        self.warnings += report.warnings;
    }

    pub fn status(&self, fails_on_warning: bool) -> Status {
        match self {
            Self { unread: 1.., .. } => Status::CouldNotRun,
            Self { errors: 1.., .. } => Status::Problems,
            Self { warnings: 1.., .. } if fails_on_warning => Status::Problems,
            _ => Status::Fine,
        }
    }

    fn print(&self, out: &mut impl Write, options: &Options) -> io::Result<()> {
        let logs = count(self.sound + self.stuck + self.broken + self.unread, "log");
        let against = match self.unversioned {
            _ if options.json_only => "as JSON".to_owned(),
            Some(agent) if self.has_versioned => {
                format!("for {agent} and for DSH {}", options.target)
            }
            Some(agent) => format!("for {agent}"),
            None => format!("for DSH {}", options.target),
        };
        write!(out, "Checked {logs} {against}: {} healthy, {} broken", self.sound, self.broken)?;
        for (number, state) in [(self.stuck, "stuck"), (self.unread, "unreadable")] {
            if number > 0 {
                write!(out, ", {number} {state}")?;
            }
        }
        for (number, noun) in [(self.superseded, "unused older log"), (self.strays, "stray file")] {
            if number > 0 {
                write!(out, "; {}", count(number, noun))?;
            }
        }
        if self.skipped > 0 {
            write!(out, "; {}", skipped(self.skipped))?;
        }
        let style = if self.errors > 0 { ERROR } else { GOOD };
        writeln!(
            out,
            ". {style}{}{style:#}, {}.",
            count(self.errors, "error"),
            count(self.warnings, "warning")
        )
    }
}

pub fn skipped(files: u64) -> String {
    format!("skipped {} that neither DSH nor Codex wrote", count(files, "plain .jsonl file"))
}
