//! Prints a line of text or a JSON object for each turn, for `show --turns`.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anstyle::Style;
use jiff::tz::TimeZone;
use serde_json::json;

use crate::agents::Version;
use crate::agents::timeline::{self, Ending, Turn, Wanted};
use crate::cli::columns::{self, NARROWEST_TEXT, clip};
use crate::cli::findings::{BOLD, DIM, ERROR, WARNING};
use crate::ops::render::RenderError;
use crate::printable;

/// A turn is marked as large from `LARGE` bytes on, or from `LARGE_AMONG_OTHERS` on if it is a quarter of the log.
const LARGE: u64 = 1_000_000;
const LARGE_AMONG_OTHERS: u64 = 100_000;
/// A turn is also marked as large if it adds this many tokens to what the model is sent.
const MANY_TOKENS: u64 = 50_000;

/// A turn, with the facts about it that depend on the rest of the log.
struct TurnRow<'a> {
    turn: &'a Turn,
    /// This is true if the turn's prompt is no longer sent to the model.
    is_hidden: bool,
    /// This is true if the model is sent the turn as plain text.
    is_flattened: bool,
    has_many_bytes: bool,
    has_many_tokens: bool,
}

pub fn print(log: &Version, as_json: bool) -> Result<(), RenderError> {
    let (about, turns) = timeline::outline(log, Wanted::SENT)?;
    let flattened: BTreeSet<_> = about.sent.iter().filter_map(|sent| sent.retells).collect();
    let mut sent: Vec<_> = about.sent.into_iter().map(|sent| sent.line).collect();
    sent.sort_unstable();
    let mut context = 0;
    let rows = turns.iter().skip(1).map(|turn| {
        let before = context;
        context = turn.context.unwrap_or(before);
        let is_quarter =
            turn.size() >= LARGE_AMONG_OTHERS && turn.size() >= log.text.len() / 4 && about.turns > 4;
        let is_flattened = flattened.contains(&turn.number);
        TurnRow {
            turn,
            is_flattened,
            is_hidden: !is_flattened
                && turn.prompt_line.is_some_and(|line| sent.binary_search(&line).is_err()),
            has_many_bytes: turn.size() >= LARGE || is_quarter,
            has_many_tokens: context.saturating_sub(before) >= MANY_TOKENS,
        }
    });
    let mut out = io::BufWriter::new(anstream::stdout());
    let digits = [turns.len() as u64 - 1, log.text.index().rows()].map(|largest| largest.to_string().len());
    let (zone, width) = (TimeZone::system(), columns::line_width());
    for row in rows {
        if as_json { row.print_json(&mut out) } else { row.print_text(&mut out, digits, &zone, width) }?;
    }
    Ok(out.flush()?)
}

impl TurnRow<'_> {
    fn print_json(&self, out: &mut impl Write) -> io::Result<()> {
        let turn = self.turn;
        let object = json!({
            "turn": turn.number,
            "first_line": turn.lines.start,
            "last_line": turn.lines.end - 1,
            "bytes": turn.size(),
            "tokens": turn.usage.total(),
            "input_tokens": turn.usage.input,
            "output_tokens": turn.usage.output,
            "context_tokens": turn.context,
            "time": columns::rfc_3339(turn.time),
            "ending": turn.ending.name(),
            "reason": turn.ending.reason(),
            "hidden": self.is_hidden,
            "flattened": self.is_flattened,
            "prompt": turn.prompt,
        });
        writeln!(out, "{}", printable::json(&object))
    }

    /// Prints the turn as a line. `digits` holds the widths of a turn number and of a line number.
    fn print_text(
        &self,
        out: &mut impl Write,
        digits: [usize; 2],
        zone: &TimeZone,
        width: usize,
    ) -> io::Result<()> {
        let (turn, [digits, line_digits]) = (self.turn, digits);
        let time = columns::timestamp(turn.time).map(|time| time.to_zoned_datetime(zone.clone()));
        let time = time.map(|time| time.strftime("%m-%d %H:%M").to_string()).unwrap_or_default();
        let (lines, lines_width) =
            (format!("{}-{}", turn.lines.start, turn.lines.end - 1), 2 * line_digits + 1);
        let [large, costly] = [self.has_many_bytes, self.has_many_tokens]
            .map(|is_so| if is_so { WARNING } else { Style::new() });
        write!(
            out,
            "{BOLD}turn {:<digits$}{BOLD:#}  {DIM}{time:11}  lines {lines:lines_width$}{DIM:#}  \
             {large}{:>6}{large:#}  {costly}{:>4} tokens{costly:#} ",
            turn.number,
            columns::size(turn.size()),
            columns::amount(turn.usage.total()),
        )?;
        let ending = turn.ending.name().to_uppercase();
        let marks = [
            (self.has_many_bytes || self.has_many_tokens, WARNING, "LARGE"),
            (self.is_hidden, DIM, "HIDDEN"),
            (self.is_flattened, DIM, "FLATTENED"),
            (turn.ending != Ending::Completed, ERROR, &ending),
        ];
        let mut used = digits + lines_width + 50;
        for (_, style, mark) in marks.into_iter().filter(|(is_due, ..)| *is_due) {
            write!(out, " {style}{mark}{style:#}")?;
            used += 1 + mark.len();
        }
        let room = width.saturating_sub(used).max(NARROWEST_TEXT);
        let reason =
            turn.ending.reason().map(|reason| format!("({}) ", clip(reason, room / 2))).unwrap_or_default();
        writeln!(out, " {}", clip(&(reason + &turn.prompt), room))
    }
}
