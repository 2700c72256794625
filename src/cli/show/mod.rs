//! The `show` command, which prints a conversation, its turns, or what the model is sent next.

mod page;
mod turns;

use std::io::{self, Write};
use std::path::PathBuf;

use serde::Serialize;

use self::page::Page;
use super::findings::BOLD;
use super::options::RuleFlags;
use super::output::{Failure, print_stderr};
use super::{Global, Outcome, Status, columns, locate};
use crate::agents::survey::Survey;
use crate::agents::timeline::{self, Entry, Moment, TimelineItem, Tone, Wanted};
use crate::agents::{Homes, Version, layout};
use crate::ops::check::{self, CheckReport, Finding};
use crate::ops::render::{self, markdown};
use crate::printable::{self, Printable, count};
use crate::store::Store;

const EXAMPLES: &str = "\
Examples:
  sessionfs show quince
  sessionfs show --turns quince
  sessionfs show --markdown quince | less
  sessionfs show --full ./bug-report.jsonl.zstd | less";
/// At most this many problems of each rule are shown.
const MOST_PROBLEMS: usize = 1000;

/// Print a conversation, its turns, or what the model is sent next
///
/// By default there is a line per message, tool call and turn end, and the columns are the line, the row's number
/// (seq) and the local time. Failures, retries, compactions and the problems that `check` finds are in capitals.
/// The exit status is 1 if the log has an error.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ShowArgs {
    /// A session's id or a part of its title, a log, or its session folder
    #[arg(value_name = "SESSION")]
    log: PathBuf,
    /// Print a line per turn, with its lines, bytes and tokens
    #[arg(long, conflicts_with_all = ["context", "markdown"])]
    turns: bool,
    /// Print only what the model is sent next
    #[arg(long)]
    context: bool,
    /// Print a document, without what the agent added
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Print a JSON object per entry, or per turn
    #[arg(long)]
    json: bool,
    /// Print whole texts, and the model's reasoning
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    rules: RuleFlags,
}

pub fn run(global: &Global, args: &ShowArgs) -> Outcome {
    let located = [locate::log(global, &args.log)?];
    let store = Store::new(args.rules.apply(global.config(&located)));
    let log = store.open(&located[0].path)?;
    let survey = Survey::of(std::slice::from_ref(&log.path), &store.config.rules)?;
    let item = survey.items.iter().find(|item| item.path == log.path);
    let report =
        check::file(&store, item.ok_or_else(|| Failure::about(&log.path, "this is no log"))?, MOST_PROBLEMS);

    if args.turns {
        turns::print(&log, args.json)?;
    } else if args.markdown {
        print_markdown(&store.config.rules.homes, &log, args.context)?;
    } else {
        let largest = log.text.index().rows().max(report.summary.last_seq.unwrap_or(0));
        let mut out = match args.json {
            true => EntryPrinter::Json(io::BufWriter::new(io::stdout().lock())),
            false => EntryPrinter::Page(Page::new(largest, args.full)),
        };
        if args.context {
            print_context(&log, &mut out)
        } else {
            print_entries(&store.config.rules.homes, &log, &report, &mut out)
        }?;
    }

    let has_problems_in_place = !(args.turns || args.markdown || args.context || args.json);
    if has_problems_in_place && report.errors + report.warnings > 0 {
        let omitted: u64 = report.omitted.iter().map(|(_, more)| more).sum();
        let omitted = if omitted > 0 { format!(", {omitted} of them not shown") } else { String::new() };
        let (tally, way_out) = problems(&report);
        writeln!(anstream::stdout(), "{BOLD}{tally}{omitted}{BOLD:#}; {way_out}").map_err(Failure::Output)?;
    } else if report.errors > 0 {
        let (tally, way_out) = problems(&report);
        print_stderr(format_args!("This session is {}, with {tally}; {way_out}", report.state.name()));
    }
    Ok(if report.errors > 0 { Status::Problems } else { Status::Fine })
}

fn problems(report: &CheckReport) -> (String, String) {
    let (errors, warnings) = (count(report.errors, "error"), count(report.warnings, "warning"));
    (
        format!("{errors} and {warnings}"),
        format!("see: sessionfs check {}", printable::path_word(&report.path)),
    )
}

impl From<render::RenderError> for Failure {
    fn from(failure: render::RenderError) -> Self {
        match failure {
            render::RenderError::Log(error) => Self::Store(error),
            render::RenderError::Sink(error) => Self::Output(error),
        }
    }
}

fn print_markdown(homes: &Homes, log: &Version, only_sent: bool) -> Result<(), render::RenderError> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    if only_sent {
        markdown::write_sent(homes, log, &mut out)
    } else {
        markdown::write(homes, log, &mut out)
    }?;
    Ok(out.flush()?)
}

fn print_context(log: &Version, out: &mut EntryPrinter) -> Result<(), render::RenderError> {
    let about = timeline::read(log, Wanted::SENT, |_| Ok::<_, render::RenderError>(()))?;
    timeline::read_sent(log, &about.sent, |entry| out.entry(&entry).map_err(render::RenderError::Sink))?;
    out.flush()?;
    if let EntryPrinter::Page(_) = out {
        let size = columns::size(about.sent.iter().map(|sent| sent.size).sum());
        let window = about.window.map(|window| format!("; its window is {} tokens", columns::amount(window)));
        let rows = count(about.sent.chunk_by(|one, next| one.line == next.line).count() as u64, "row");
        print_stderr(format_args!("The model is sent {size} from {rows}{}.", window.unwrap_or_default()));
    }
    Ok(())
}

/// Prints the log's entries. Each problem is inserted at its line, and each child session that the log does not
/// name is inserted at its time.
fn print_entries(
    homes: &Homes,
    log: &Version,
    report: &CheckReport,
    out: &mut EntryPrinter,
) -> Result<(), render::RenderError> {
    let mut problems: Vec<_> = report.findings.iter().map(problem).collect();
    problems.sort_by_key(|entry| entry.at.line);
    let mut problems = problems.into_iter().peekable();
    let mut children = unlisted_children(homes, report).into_iter().peekable();
    let mut turn = 0;
    let in_turn = |entry: Entry, turn| Entry { at: Moment { turn, ..entry.at }, ..entry };
    timeline::read(log, Wanted::ENTRIES, |event| {
        match event {
            TimelineItem::Entry(entry) => {
                let is_earlier = |child: &Entry| child.at.time < entry.at.time && entry.at.line > 1;
                while let Some(child) = children.next_if(is_earlier) {
                    out.entry(&in_turn(child, turn))?;
                }
                out.entry(&entry)?;
            }
            TimelineItem::Line(line) => {
                while let Some(problem) = problems.next_if(|problem| problem.at.line <= line) {
                    out.problem(&in_turn(problem, turn))?;
                }
            }
            TimelineItem::Turn(ended) => turn = ended.number + 1,
        }
        Ok::<_, render::RenderError>(())
    })?;
    problems.try_for_each(|problem| out.problem(&in_turn(problem, turn - 1)))?;
    children.try_for_each(|child| out.entry(&in_turn(child, turn - 1)))?;
    Ok(out.flush()?)
}

enum EntryPrinter {
    Page(Page),
    Json(io::BufWriter<io::StdoutLock<'static>>),
}

#[derive(Serialize)]
struct JsonEntry<'a> {
    line: Option<u64>,
    seq: Option<u64>,
    time: Option<String>,
    turn: u64,
    role: &'a str,
    kind: &'a str,
    label: &'a str,
    subject: Option<&'a str>,
    bytes: usize,
    text: &'a str,
}

impl EntryPrinter {
    fn entry(&mut self, entry @ Entry { at, kind, label, subject, text, .. }: &Entry) -> io::Result<()> {
        let out = match self {
            Self::Page(page) => return page.entry(entry),
            Self::Json(out) => out,
        };
        let object = JsonEntry {
            line: Some(at.line).filter(|line| *line > 0),
            seq: at.seq,
            time: columns::rfc_3339(at.time),
            turn: at.turn,
            role: kind.role(),
            kind: kind.name(),
            label,
            subject: Some(&**subject).filter(|subject| !subject.is_empty()),
            bytes: text.len(),
            text,
        };
        writeln!(out, "{}", printable::json(&object))
    }

    fn problem(&mut self, entry: &Entry) -> io::Result<()> {
        match self {
            Self::Page(page) => page.problem(entry),
            Self::Json(_) => self.entry(entry),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Page(page) => page.flush(),
            Self::Json(out) => out.flush(),
        }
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

fn unlisted_children(homes: &Homes, report: &CheckReport) -> Vec<Entry> {
    let mut children = report.summary.header.as_ref().map_or(Vec::new(), |header| {
        layout::agent_around(&report.path)
            .map_or(Vec::new(), |agent| agent.children(homes, &report.path, &header.id))
    });
    children.retain(|child| report.summary.children.iter().all(|listed| listed.id != child.id));
    let entries = children.into_iter().map(|child| {
        let label = if child.is_subagent { "CHILD" } else { "FORK" };
        Moment { time: child.created_at, ..Moment::default() }.note(Tone::Notice, label, child.id)
    });
    entries.collect()
}
