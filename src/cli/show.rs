use std::io::{self, Write};
use std::iter::Peekable;
use std::path::PathBuf;
use std::vec::IntoIter;

use anstyle::Style;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use unicode_width::UnicodeWidthChar;

use super::findings::{BOLD, DIM, ERROR, WARNING};
use super::options::RuleFlags;
use super::output::Failure;
use super::{Global, Outcome, Status, locate};
use crate::agents::survey::Survey;
use crate::agents::timeline::{Entry, Moment, Tone};
use crate::agents::{layout, timeline};
use crate::ops::check;
use crate::ops::check::{Finding, Report};
use crate::printable::{self, Printable, count};

use crate::agents::Version;
use crate::store::Store;

const EXAMPLES: &str = "\
Examples:
  sessionfs show ~/.dsh/sessions/*/chat
  sessionfs show --full ./bug-report.jsonl.zstd | less";
/// Problems shown of each rule.
const MOST_PROBLEMS: usize = 1000;
/// Of a line where there is no terminal to ask, and of the least text that is worth showing.
const DEFAULT_WIDTH: usize = 160;
const NARROWEST_TEXT: usize = 30;
const LABEL_WIDTH: usize = 9;
const LONGEST_LABEL: usize = 24;

/// Print the conversation: a line per message, tool call and turn end, with problems in place
///
/// The columns are line, seq and local time. Failures, retries, compactions and the problems that `check`
/// finds are in capitals. The exit status is 1 if the log has an error.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A log or its session folder
    log: PathBuf,
    /// Print whole texts, and the model's reasoning
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    rules: RuleFlags,
}

pub fn run(global: &Global, args: &Args) -> Outcome {
    let located = [locate::log(&args.log)?];
    let store = Store::new(args.rules.apply(global.config(&located)));
    let version = store.open(&located[0].path)?;
    let survey = Survey::of(std::slice::from_ref(&version.path), &store.config.rules)?;
    let item = survey.items.first().ok_or_else(|| Failure::about(&version.path, "this is no log"))?;
    let report = check::file(&store, item, MOST_PROBLEMS);

    let mut page = Page::new(&version, &report, args.full);
    timeline::read(&version, timeline::Wanted::ENTRIES, |event| match event {
        timeline::Event::Entry(entry) => page.print([entry].into_iter(), 0).map_err(Failure::Output),
        timeline::Event::Line(line) => page.print([].into_iter(), line).map_err(Failure::Output),
        timeline::Event::Turn(_) => Ok(()),
    })?;
    page.print([].into_iter(), u64::MAX).map_err(Failure::Output)?;
    page.close(&report).map_err(Failure::Output)?;
    Ok(if report.errors > 0 { Status::Problems } else { Status::Fine })
}

struct Page {
    out: io::BufWriter<anstream::Stdout>,
    /// `None` for whole texts.
    width: Option<usize>,
    /// Of a line number or a seq.
    digits: usize,
    zone: TimeZone,
    date: Option<Date>,
    /// By line.
    problems: Peekable<IntoIter<Entry>>,
    /// By time: those that the log itself does not name.
    children: Peekable<IntoIter<Entry>>,
}

impl Page {
    fn new(version: &Version, report: &Report, is_full: bool) -> Self {
        let columns = terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0));
        let largest = version.text.index().rows().max(report.summary.last_seq.unwrap_or(0));
        let mut problems: Vec<_> = report.findings.iter().map(problem).collect();
        problems.sort_by_key(|entry| entry.at.line);
        Self {
            out: io::BufWriter::new(anstream::stdout()),
            width: (!is_full).then(|| columns.unwrap_or(DEFAULT_WIDTH)),
            digits: largest.to_string().len().max("line".len()),
            zone: TimeZone::system(),
            date: None,
            problems: problems.into_iter().peekable(),
            children: unlisted_children(report).into_iter().peekable(),
        }
    }

    /// Prints the entries, then the problems up to `line`.
    fn print(&mut self, entries: impl Iterator<Item = Entry>, line: u64) -> io::Result<()> {
        for entry in entries {
            while let Some(child) =
                self.children.next_if(|child| child.at.time < entry.at.time && entry.at.line > 1)
            {
                self.entry(&child, self.width)?;
            }
            if entry.tone != Tone::Detail || self.width.is_none() {
                self.entry(&entry, self.width)?;
            }
        }
        // Never clipped: the way out comes last.
        while let Some(problem) = self.problems.next_if(|problem| problem.at.line <= line) {
            self.entry(&problem, None)?;
        }
        Ok(())
    }

    fn close(&mut self, report: &Report) -> io::Result<()> {
        while let Some(child) = self.children.next() {
            self.entry(&child, self.width)?;
        }
        if report.errors + report.warnings > 0 {
            let omitted: u64 = report.omitted.iter().map(|(_, more)| more).sum();
            let omitted = if omitted > 0 { format!(", {omitted} of them not shown") } else { String::new() };
            let (errors, warnings) = (count(report.errors, "error"), count(report.warnings, "warning"));
            let path = printable::path_word(&report.path);
            writeln!(
                self.out,
                "{BOLD}{errors} and {warnings}{omitted}{BOLD:#}; see: sessionfs check {path}"
            )?;
        }
        self.out.flush()
    }

    fn entry(
        &mut self,
        Entry { at, tone, label, subject, text, .. }: &Entry,
        width: Option<usize>,
    ) -> io::Result<()> {
        let between = if subject.is_empty() || text.is_empty() { "" } else { ": " };
        let text = &format!("{subject}{between}{text}");
        let time = at.time.and_then(|time| Timestamp::from_millisecond(time).ok());
        let time = time.map(|time| time.to_zoned_datetime(self.zone.clone()));
        let digits = self.digits;
        if let Some(time) = time.as_ref().filter(|time| self.date.replace(time.date()) != Some(time.date())) {
            writeln!(
                self.out,
                "{DIM}{:>digits$} {:>digits$}  {}{DIM:#}",
                "line",
                "seq",
                time.strftime("%Y-%m-%d %Z")
            )?;
        }
        let number = |number: Option<u64>| number.map(|number| number.to_string()).unwrap_or_default();
        let place = format!(
            "{:>digits$} {:>digits$}  {:8}",
            number(Some(at.line).filter(|line| *line > 0)),
            number(at.seq),
            time.map(|time| time.strftime("%H:%M:%S").to_string()).unwrap_or_default(),
        );
        let label = format!("{:LABEL_WIDTH$}", clip(label, LONGEST_LABEL));
        let (label_style, style) = match tone {
            Tone::Speech => (BOLD, Style::new()),
            Tone::Plain => (Style::new(), Style::new()),
            Tone::Background | Tone::Detail => (DIM, DIM),
            Tone::Notice => (WARNING, Style::new()),
            Tone::Failure => (ERROR, Style::new()),
        };
        write!(self.out, "{DIM}{place}{DIM:#}  {label_style}{label}{label_style:#}  ")?;
        let indent = place.len() + label.chars().count() + 4;
        if let Some(width) = width {
            let text = clip(text, width.saturating_sub(indent).max(NARROWEST_TEXT));
            return writeln!(self.out, "{style}{text}{style:#}");
        }
        // Indented, so that no text can pass for an entry.
        for (position, line) in text.trim_end().split('\n').enumerate() {
            let (indent, line) =
                (if position == 0 { 0 } else { indent }, line.trim_end().replace('\t', "    "));
            writeln!(self.out, "{:indent$}{style}{}{style:#}", "", Printable(line))?;
        }
        Ok(())
    }
}

fn problem(finding @ Finding { problem, .. }: &Finding) -> Entry {
    let (tone, label) = if finding.is_error() { (Tone::Failure, "ERROR") } else { (Tone::Notice, "WARNING") };
    let text = format!("{}: {}; {}", problem.rule.name(), problem.message, problem.fix);
    Moment { line: problem.line, seq: problem.seq, ..Moment::default() }.note(
        tone,
        label,
        Printable(text).to_string(),
    )
}

fn unlisted_children(report: &Report) -> Vec<Entry> {
    let mut children = report.summary.header.as_ref().map_or(Vec::new(), |header| {
        layout::agent_around(&report.path)
            .map_or(Vec::new(), |agent| agent.children(&report.path, &header.id))
    });
    children.retain(|child| report.summary.children.iter().all(|listed| listed.id != child.id));
    let entries = children.into_iter().map(|child| {
        let label = if child.is_subagent { "CHILD" } else { "FORK" };
        Moment { time: child.created_at, ..Moment::default() }.note(Tone::Notice, label, child.id)
    });
    entries.collect()
}

/// The text as one printable line of at most `width` columns.
fn clip(text: &str, width: usize) -> String {
    // Marks of no width take no room, so they need a bound of their own.
    let most = 4 * width;
    let characters = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let start = Printable(characters.take(most + 1).collect::<String>()).to_string();
    let fitting = |width: usize| {
        let columns = start.chars().take(most).scan(0, |used, character| {
            *used += character.width().unwrap_or(0);
            Some((*used, character))
        });
        columns.take_while(|(used, _)| *used <= width).map(|(_, character)| character).collect::<String>()
    };
    if fitting(width) == start { start } else { fitting(width - 1) + "…" }
}
