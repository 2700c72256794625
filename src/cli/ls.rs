//! The `ls` command, which lists sessions for people or as JSON.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::path::PathBuf;

use anstyle::Style;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::Timestamp;
use rustc_hash::FxHashMap;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::columns::{self, NARROWEST_TEXT, clip, padding};
use super::findings::{DIM, ERROR, WARNING};
use super::options::RuleFlags;
use super::output::{Failure, print_stderr};
use super::{Global, Outcome, Status, locate};
use crate::ops::catalog::{Catalog, Detail, Session};
use crate::ops::check::Verdict;
use crate::printable;
use crate::store::Store;

const EXAMPLES: &str = "\
Examples:
  sessionfs ls
  sessionfs ls --sort size | head
  sessionfs ls --state stuck --state broken
  sessionfs ls --json | jq -r 'select(.open) | .title'";
const WIDEST_PROJECT: usize = 20;
/// Subagents below this depth are indented no further.
const DEEPEST: usize = 8;
/// A size is highlighted from this value on.
const MANY_BYTES: u64 = 10_000_000;

/// List sessions with their title, project, age, size and state, newest first
///
/// A line has the start of the id, the state, the age, turns, decoded size, the tokens in its context, project and
/// title. Subagents stand under their parents. Any command takes that id, or a part of the title, for the session.
/// A session is `sound` if it is healthy, `stuck` if it opens but its next turn will fail, and `broken` if it will
/// not open whole.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct LsArgs {
    /// Roots, homes, project or session folders, logs or sessions
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print a JSON object per session
    #[arg(long)]
    json: bool,
    /// What comes first: the newest, the largest, the one that used most tokens, or the one with the largest context
    #[arg(long, value_enum, default_value_t)]
    sort: Order,
    /// List only the sessions in this state; may be repeated
    #[arg(long = "state", value_name = "STATE", value_parser = state_parser())]
    states: Vec<Verdict>,
    #[command(flatten)]
    rules: RuleFlags,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Order {
    #[default]
    Time,
    Size,
    Tokens,
    Context,
}

fn state_parser() -> impl TypedValueParser<Value = Verdict> {
    let named = |name: String| Verdict::ALL.into_iter().find(|state| state.name() == name).ok_or("unknown");
    PossibleValuesParser::new(Verdict::ALL.map(Verdict::name)).try_map(named)
}

pub fn run(global: &Global, args: &LsArgs) -> Outcome {
    let located = locate::to_read(global, &args.paths)?;
    let store = Store::new(args.rules.apply(global.config_to_list(&located)));
    let paths: Vec<_> = located.into_iter().map(|located| located.path).collect();
    let listing = Catalog::default().list(&store, &paths, Detail::State)?;
    let mut sessions: Vec<_> = listing.sessions.iter().collect();
    sessions.sort_by_cached_key(|session| {
        let amount = match args.sort {
            Order::Time => 0,
            Order::Size => session.bytes,
            Order::Tokens => session.about.usage.total(),
            Order::Context => session.about.context_tokens.unwrap_or(0),
        };
        Reverse((amount, session.about.updated))
    });
    let is_wanted = |session: &Session| {
        args.states.is_empty() || session.state.is_some_and(|state| args.states.contains(&state))
    };
    let printed = if args.json {
        print_json(&store, sessions.iter().copied().filter(|session| is_wanted(session)))
    } else {
        // A short id must also differ from the ids of the sessions that are left out.
        let with_ids = sessions.iter().copied().zip(locate::short_ids(&sessions));
        let (wanted, ids): (Vec<_>, Vec<_>) = with_ids.filter(|(session, _)| is_wanted(session)).unzip();
        print_text(&wanted, &ids)
    };

    if listing.strays > 0 {
        let words: Vec<_> = paths.iter().map(|path| printable::path_word(path)).collect();
        let strays = printable::count(listing.strays, "stray file");
        print_stderr(format_args!(
            "Left out {strays}, which may keep sessions from opening; see: sessionfs check {}",
            words.join(" ")
        ));
    }
    let mut status = Status::Fine;
    for failure in listing.failures {
        Failure::from(failure).report();
        status = Status::CouldNotRun;
    }
    for path in paths.iter().filter(|path| !sessions.iter().any(|session| session.path.starts_with(path))) {
        status = Failure::about(path, "this folder holds no log").report();
    }
    Ok(status.max(printed.map_or_else(|error| Failure::Output(error).report(), |()| Status::Fine)))
}

#[derive(Serialize)]
struct JsonSession<'a> {
    id: &'a str,
    title: Option<&'a str>,
    cwd: Option<&'a str>,
    path: &'a str,
    format: Option<u32>,
    created: Option<String>,
    updated: Option<String>,
    turns: u64,
    bytes: u64,
    stored_bytes: u64,
    tokens: u64,
    context_tokens: Option<u64>,
    model: Option<&'a str>,
    parent: Option<&'a str>,
    subagent: bool,
    state: Option<Verdict>,
    open: bool,
}

fn print_json<'a>(store: &Store, sessions: impl Iterator<Item = &'a Session>) -> io::Result<()> {
    let mut out = io::BufWriter::with_capacity(64 << 10, io::stdout().lock());
    for Session { path, id, about, bytes, stored_bytes, state } in sessions {
        let object = JsonSession {
            id,
            title: about.title.as_deref(),
            cwd: about.cwd.as_deref(),
            path: &path.to_string_lossy(),
            format: about.format,
            created: columns::rfc_3339(about.created),
            updated: columns::rfc_3339(about.updated),
            turns: about.turns,
            bytes: *bytes,
            stored_bytes: *stored_bytes,
            tokens: about.usage.total(),
            context_tokens: about.context_tokens,
            model: about.model.as_deref(),
            parent: about.parent.as_deref(),
            subagent: about.is_subagent,
            state: *state,
            open: store.is_open_in_agent(path),
        };
        writeln!(out, "{}", printable::json(&object))?;
    }
    out.flush()
}

fn print_text(sessions: &[&Session], ids: &[String]) -> io::Result<()> {
    let projects: Vec<_> = sessions.iter().map(|session| clip(project(session), WIDEST_PROJECT)).collect();
    let [id_width, project_width] =
        [ids, &projects].map(|texts| texts.iter().map(|text| text.width()).max().unwrap_or(0));
    let digits = sessions.iter().map(|session| session.about.turns).max().unwrap_or(0).to_string().len();
    let (now, line_width) = (Timestamp::now().as_millisecond(), columns::line_width());
    let has_colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
    // Leaving styles out is much quicker than stripping them.
    let style = |style: Style, is_due: bool| if has_colour && is_due { style } else { Style::new() };
    let mut out = io::BufWriter::with_capacity(64 << 10, anstream::AutoStream::always(io::stdout().lock()));
    for (at, depth) in under_parents(sessions) {
        let (Session { about, bytes, state, .. }, id, project) = (sessions[at], &ids[at], &projects[at]);
        let state = state.unwrap_or(Verdict::Broken);
        let is_nearly_full =
            about.context_tokens.zip(about.window).is_some_and(|(used, window)| used > window / 4 * 3);
        let (dim, bad) = (style(DIM, true), style(ERROR, state != Verdict::Sound));
        let (large, full) = (style(WARNING, *bytes >= MANY_BYTES), style(WARNING, is_nearly_full));
        let indent = if depth == 0 { String::new() } else { "  ".repeat(depth.min(DEEPEST) - 1) + "└ " };
        let room = line_width.saturating_sub(id_width + digits + project_width + indent.width() + 50);
        let (title, untitled) = match (&about.title, &about.prompt) {
            (Some(title), _) => (&**title, Style::new()),
            (None, prompt) => (prompt.as_deref().unwrap_or("(untitled)"), dim),
        };
        writeln!(
            out,
            "{id}{}  {bad}{:6}{bad:#}  {:>8}  {:>digits$} {:5}  {large}{:>6}{large:#}  {full}{:>4} tokens{full:#}  \
             {dim}{project}{dim:#}{}  {indent}{untitled}{}{untitled:#}",
            padding(id, id_width),
            state.name(),
            about.updated.map_or("-".to_owned(), |updated| age(now.saturating_sub(updated))),
            about.turns,
            if about.turns == 1 { "turn" } else { "turns" },
            columns::size(*bytes),
            about.context_tokens.map_or("-".to_owned(), columns::amount),
            padding(project, project_width),
            clip(title, room.max(NARROWEST_TEXT)),
        )?;
    }
    out.flush()
}

fn project(session: &Session) -> &str {
    let cwd = session.about.cwd.as_deref().unwrap_or("-");
    cwd.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(cwd)
}

pub fn age(milliseconds: i64) -> String {
    let minutes = milliseconds / 60_000;
    let units = [(365 * 24 * 60, "y"), (30 * 24 * 60, "mo"), (24 * 60, "d"), (60, "h"), (1, "m")];
    let unit = units.into_iter().find(|(length, _)| minutes >= *length);
    unit.map_or("now".to_owned(), |(length, name)| format!("{}{name} ago", minutes / length))
}

/// Orders the sessions so that subagents follow their parents. Returns the index and the depth of each, once.
fn under_parents(sessions: &[&Session]) -> Vec<(usize, usize)> {
    let by_id: FxHashMap<_, _> =
        sessions.iter().enumerate().rev().map(|(at, session)| (&*session.id, at)).collect();
    let parent = |at: usize| {
        by_id.get(sessions[at].about.parent.as_deref()?).filter(|_| sessions[at].about.is_subagent)
    };
    let mut children = FxHashMap::<_, Vec<_>>::default();
    (0..sessions.len())
        .for_each(|at| parent(at).into_iter().for_each(|above| children.entry(*above).or_default().push(at)));
    let (mut order, mut is_placed) = (Vec::with_capacity(sessions.len()), vec![false; sessions.len()]);
    // The second round, over all sessions, catches those that are their own ancestors.
    let mut waiting = Vec::new();
    for top in (0..sessions.len()).filter(|&at| parent(at).is_none()).chain(0..sessions.len()) {
        waiting.push((top, 0));
        while let Some((at, depth)) = waiting.pop() {
            if !std::mem::replace(&mut is_placed[at], true) {
                order.push((at, depth));
                waiting
                    .extend(children.get(&at).into_iter().flatten().rev().map(|&child| (child, depth + 1)));
            }
        }
    }
    order
}
