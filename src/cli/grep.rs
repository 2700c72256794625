//! The `grep` command, which searches the messages of sessions and prints the matches.

use std::io::{self, Write};
use std::path::PathBuf;

use anstyle::Style;
use serde_json::json;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::columns::{self, clip};
use super::findings::{BOLD, DIM, ERROR};
use super::output::Failure;
use super::{Global, Outcome, Status, locate};
use crate::agents::timeline::EntryKind;
use crate::ops::catalog::SessionLogs;
use crate::ops::search::{Flags, Hit, HitSession, Search, SearchItem};
use crate::printable::{self, Printable};
use crate::store::Store;

const EXAMPLES: &str = "\
Examples:
  sessionfs grep -i 'quince|medlar'
  sessionfs grep -F 'said \"goodbye\"' ~/.codex
  sessionfs grep -l quince | xargs -d '\\n' sessionfs ls
  sessionfs grep --all -o 'sk-[a-z0-9]{32}' | sessionfs redact --from -";
/// This many characters of an id are shown. In an id that starts with the time, they reach the millisecond.
const SHOWN_ID: usize = 13;
const SHOWN_TITLE: usize = 32;
/// The text around a match gets at least this many columns.
const NARROWEST: usize = 60;

/// Search the text of conversations, and report each message once
///
/// It searches prompts, replies, reasoning, tool calls, results and summaries. A line has the session's id and
/// title, the turn, the line in the log, the role, and the first match in that message. The exit status is 0 if
/// there is a match, 1 if there is none, and 2 if something could not be searched.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct GrepArgs {
    /// A regular expression, as ripgrep takes it
    pattern: String,
    /// Roots, homes, project or session folders, logs or sessions
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Match in any letter case
    #[arg(short, long)]
    ignore_case: bool,
    /// Take the pattern as plain text
    #[arg(short = 'F', long)]
    fixed_strings: bool,
    /// Print only the path of each log that has a match
    #[arg(short = 'l', long)]
    files_with_matches: bool,
    /// Print only the matched text: every match, each on a line of its own
    #[arg(short, long)]
    only_matching: bool,
    /// Also search what the agent added, and every other string that `redact` searches in a log
    #[arg(long)]
    all: bool,
    /// Print a JSON object per message, or with -l the first of each log
    #[arg(long)]
    json: bool,
}

pub fn run(global: &Global, args: &GrepArgs) -> Outcome {
    let flags = Flags {
        ignores_case: args.ignore_case,
        is_fixed: args.fixed_strings,
        takes_all: args.all,
        wants_one: args.files_with_matches,
        wants_every_match: args.only_matching || args.json,
    };
    let search = Search::new(&args.pattern, flags).map_err(|error| {
        let lines: Vec<_> = error.to_string().lines().map(|line| Printable(line).to_string()).collect();
        Failure::Usage(format!("{}\nTo search for it as plain text, add -F.", lines.join("\n")))
    })?;
    let located = locate::to_read(global, &args.paths)?;
    let store = Store::new(global.config_to_list(&located));
    let (mut logs, mut has_failed) = (Vec::new(), false);
    let mut fail = |failure: Failure| {
        failure.report();
        has_failed = true;
    };
    for located in &located {
        let SessionLogs { items, unlisted, .. } = SessionLogs::at(&store, &located.path)?;
        unlisted.into_iter().map(Failure::from).for_each(&mut fail);
        if items.is_empty() {
            fail(Failure::about(&located.path, "this folder holds no log"));
        }
        logs.extend(items.into_iter().map(|item| item.path));
    }
    logs.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    logs.dedup();

    let mut out = io::BufWriter::new(anstream::stdout());
    let mark = match anstream::AutoStream::choice(&io::stdout()) {
        anstream::ColorChoice::Never => None,
        _ => Some(ERROR),
    };
    let (width, mut has_match) = (columns::line_width(), false);
    let printed = search.run(&store, &logs, |finding| match finding {
        SearchItem::Hit(source, hit) => {
            has_match = true;
            match (args.json, args.files_with_matches) {
                (true, _) => print_json(&mut out, source, hit),
                (false, true) => writeln!(out, "{}", printable::path(source.path)),
                (false, false) if args.only_matching => print_matches(&mut out, hit),
                (false, false) => print_text(&mut out, source, hit, width, mark),
            }
        }
        SearchItem::Failure(error) => out.flush().map(|()| fail(error.into())),
    });
    printed.and_then(|()| out.flush()).map_err(Failure::Output)?;
    Ok(match (has_failed, has_match) {
        (true, _) => Status::CouldNotRun,
        (false, true) => Status::Fine,
        (false, false) => Status::Problems,
    })
}

fn print_json(out: &mut impl Write, source: &HitSession, hit: &Hit) -> io::Result<()> {
    let object = json!({
        "id": source.id,
        "title": source.about.title,
        "path": source.path.to_string_lossy(),
        "turn": hit.turn,
        "role": hit.role(),
        "kind": hit.kind.map_or("string", EntryKind::name),
        "line": hit.line,
        "text": hit.text,
        "match": hit.text[hit.matched.clone()],
        "matches": hit.matches,
    });
    writeln!(out, "{}", printable::json(&object))
}

/// Prints the matches so that `redact` can read them: a match of several lines stays several lines, and tabs stay tabs.
fn print_matches(out: &mut impl Write, hit: &Hit) -> io::Result<()> {
    hit.matches.iter().flat_map(|text| text.lines()).try_for_each(|line| {
        let cells: Vec<_> = line.split('\t').map(|cell| Printable(cell).to_string()).collect();
        writeln!(out, "{}", cells.join("\t"))
    })
}

/// Prints one match. If there is no colour to `mark` it with, the match is put between « and ».
fn print_text(
    out: &mut impl Write,
    source: &HitSession,
    hit: &Hit,
    width: usize,
    mark: Option<Style>,
) -> io::Result<()> {
    let id = locate::short_id(&source.id, SHOWN_ID);
    let title = clip(source.about.title.as_deref().unwrap_or("(untitled)"), SHOWN_TITLE);
    let place = format!("turn {}, line {}, {}:", hit.turn, hit.line, hit.role());
    let room = width.saturating_sub(id.width() + title.width() + place.len() + 8).max(NARROWEST);

    let matched = clip(&hit.text[hit.matched.clone()], room);
    let room = room - matched.width().min(room);
    let (before, after) = (&hit.text[..hit.matched.start], &hit.text[hit.matched.end..]);
    let (before, is_whole) = fitting(one_line(before).chars().rev(), room / 3);
    let before: String = before.chars().rev().collect();
    let start = if is_whole && !hit.is_cut[0] { "" } else { "…" };
    let (after, is_whole) = fitting(one_line(after).chars(), room.saturating_sub(before.width()));
    let end = if is_whole && !hit.is_cut[1] { "" } else { "…" };
    let matched = mark.map_or_else(|| format!("«{matched}»"), |mark| format!("{mark}{matched}{mark:#}"));
    writeln!(
        out,
        "{DIM}{id}{DIM:#}  {BOLD}{title}{BOLD:#}  {DIM}{place}{DIM:#} {start}{before}{matched}{after}{end}"
    )
}

fn one_line(text: &str) -> String {
    let mut characters: Vec<_> = text.chars().map(|c| if c.is_whitespace() { ' ' } else { c }).collect();
    characters.dedup_by(|a, b| *a == ' ' && *b == ' ');
    Printable(String::from_iter(characters)).to_string()
}

/// Returns the characters that fit in `room` columns, and whether those are all of them.
fn fitting(characters: impl Iterator<Item = char> + Clone, mut room: usize) -> (String, bool) {
    let fits =
        |character: &char| room.checked_sub(character.width().unwrap_or(0)).map(|left| room = left).is_some();
    let start: String = characters.clone().take_while(fits).collect();
    let is_whole = start.chars().count() == characters.count();
    (start, is_whole)
}
