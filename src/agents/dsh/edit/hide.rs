//! Takes turns off the surface: a short note replaces each run of their messages, as a summary would.
//!
//! System prompts and changes of tools stay. DSH sends its other context again once that is off the surface.

use std::cell::OnceCell;
use std::ops::{Range, RangeInclusive};

use super::header::Header;
use super::open_turn::OpenTurn;
use super::outline::Outline;
use super::queues::{Queues, TARGETS};
use super::rows::{Appender, command, refusal, spool};
use super::shadows::replaced_span;
use crate::agents::dsh::row::{first_seq, message};
use crate::agents::dsh::rules::Kind;
use crate::agents::dsh::rules::formats::PLUGIN_SOURCES;
use crate::agents::dsh::surface::{Node, Surface, end_keys};
use crate::agents::dsh::tokens;
use crate::agents::edit::{Edit, Hidden, NewText, Turns};
use crate::agents::{Host, Version};
use crate::error::{Hint, Result};
use crate::rows::json::Value;

const NOTE_ID: &str = "sessionfs-hidden-";
const NOTE: &str = r#"[{"type":"text","text":"[The user has taken a part of the conversation out here.]"}]"#;

/// Whether `hide` wrote this row.
pub fn is_note(row: Value<'_>) -> bool {
    message(row).get("id").escaped().is_some_and(|id| id.starts_with(NOTE_ID.as_bytes()))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Fixed,
    Note,
    Said,
}

struct Message {
    role: Role,
    /// Its own line, or those of the first and last message that it stands for.
    lines: RangeInclusive<u64>,
    /// Of those lines, once the whole log is read.
    turns: OnceCell<RangeInclusive<u64>>,
    bytes: u64,
}

/// What the model would be sent.
#[derive(Default)]
struct Request {
    surface: Surface<Message>,
    waiting: Queues<Message>,
    header_bytes: u64,
    open: OpenTurn,
}

impl Request {
    fn row(&mut self, line: u64, row: Value<'_>, kind: Kind, format: u32) {
        self.open.row(row, kind);
        let said = |holder: Value<'_>| Message {
            role: Role::Said,
            lines: line..=line,
            turns: OnceCell::new(),
            bytes: tokens::message_bytes(holder.get("content").raw().len()),
        };
        match kind {
            Kind::RequestHeader => self.header_bytes = tokens::header_bytes(row.get("data").get("header")),
            Kind::Inbox => {
                _ = self.waiting.splice(row.get("data"), row.get("data").get("inserted").items().map(said))
            }
            _ if kind.is_surface() || kind == Kind::Steering => {
                let (mut new, span) = (said(message(row)), replaced_span(&self.surface, row, format));
                if matches!(kind, Kind::SystemMessage | Kind::DeveloperMessage) {
                    new.role = Role::Fixed;
                } else if let Some(span) = span.clone() {
                    let covered =
                        self.surface.nodes()[span].iter().filter(|node| node.message.role == Role::Said);
                    let all = covered.map(|node| node.message.lines.clone()).reduce(union);
                    new.role = if is_note(row) { Role::Note } else { Role::Said };
                    new.lines = all.unwrap_or(new.lines);
                }
                self.surface.insert(first_seq(row).unwrap_or(0), new, span);
            }
            _ => {}
        }
    }

    fn messages(&self) -> impl Iterator<Item = &Message> {
        self.surface.nodes().iter().map(|node| &node.message).chain(self.waiting.0.iter().flatten())
    }
}

fn union(one: RangeInclusive<u64>, other: RangeInclusive<u64>) -> RangeInclusive<u64> {
    *one.start().min(other.start())..=*one.end().max(other.end())
}

struct Hiding<'a> {
    outline: &'a Outline,
    request: &'a Request,
    turns: Turns,
}

pub fn hide(host: &dyn Host, log: &Version, wanted: &Hidden) -> Result<Edit> {
    let (header, mut request) = (Header::of_known_format(log)?, Request::default());
    let format = header.format;
    let outline = Outline::read(log, header, |line, row, kind| request.row(line, row, kind, format))?;
    let (outline, request) = (&outline, &request);
    let of = |turns| Hiding { outline, request, turns };
    let before = of(Turns::default()).tokens_left();
    let hiding = match wanted {
        Hidden::Turns(selection) => of(outline.select(log, selection)?),
        Hidden::ToFit(most) if before <= *most => {
            let summary = format!("the model is sent about {before} tokens, which is within {most}");
            return Ok(Edit { text: NewText::Unchanged, summary, warnings: Vec::new() });
        }
        Hidden::ToFit(most) => fewest_to_fit(log, *most, outline.last_turn(), of)?,
    };
    let (turns, warnings) = (&hiding.turns, hiding.summaries_left(log));
    if turns.others(outline.last_turn()).0.is_empty() || hiding.hides_any() && !hiding.keeps_any() {
        let message = format!("without {turns}, the model would be sent nothing of the conversation");
        return Err(
            refusal(&log.path, "nothing-left", message).with_hint("keep a turn, or start a new session")
        );
    } else if !hiding.hides_any() {
        let summary = format!("the model is sent no message of {turns}");
        return Ok(Edit { text: NewText::Unchanged, summary, warnings });
    }
    let text = spool(host, |out| {
        hiding.append(&mut Appender { out, next_seq: outline.next_seq, time: outline.time });
        Ok(())
    })?;
    let summary = match hiding.tokens_left() {
        left if left < before => format!("{turns}, which leaves about {left} of {before} tokens"),
        _ => format!("{turns}, which saves no tokens, since the note that the model gets instead is as long"),
    };
    Ok(Edit { text: NewText::Appended(text), summary, warnings })
}

fn fewest_to_fit<'a>(
    log: &Version,
    most: u64,
    last: u64,
    of: impl Fn(Turns) -> Hiding<'a>,
) -> Result<Hiding<'a>> {
    let through = |turn| of(Turns(vec![0..=turn]));
    let candidates: Vec<u64> = (1..last).collect();
    match candidates.get(candidates.partition_point(|&turn| through(turn).tokens_left() > most)) {
        Some(&turn) => Ok(through(turn)),
        None => {
            let least = through(last.saturating_sub(1)).tokens_left();
            let message = format!(
                "with only its last turn the model would be sent about {least} tokens, which is more than {most}"
            );
            let trim = Hint::command("to shorten large results and pastes", command("trim", &log.path, ""));
            Err(refusal(&log.path, "nothing-left", message).with_hint(trim))
        }
    }
}

impl Hiding<'_> {
    fn hides(&self, message: &Message) -> bool {
        message.role == Role::Said && self.turns.covers(self.turns_of(message))
    }

    fn turns_of<'m>(&self, message: &'m Message) -> &'m RangeInclusive<u64> {
        message.turns.get_or_init(|| self.outline.turns_at(&message.lines))
    }

    fn hides_any(&self) -> bool {
        self.request.messages().any(|message| self.hides(message))
    }

    fn keeps_any(&self) -> bool {
        self.request.messages().any(|message| message.role == Role::Said && !self.hides(message))
    }

    /// The spans of the surface that a note replaces. They take in the earlier notes beside them.
    fn runs(&self) -> Vec<Range<usize>> {
        let goes = |node: &Node<Message>| node.message.role == Role::Note || self.hides(&node.message);
        let (mut runs, mut start) = (Vec::new(), 0);
        for run in self.request.surface.nodes().chunk_by(|left, right| goes(left) && goes(right)) {
            if run.iter().any(|node| self.hides(&node.message)) {
                runs.push(start..start + run.len());
            }
            start += run.len();
        }
        runs
    }

    /// By the estimate of the rules.
    fn tokens_left(&self) -> u64 {
        let (nodes, runs) = (self.request.surface.nodes(), self.runs());
        let all: u64 = self.request.messages().map(|message| message.bytes).sum();
        let replaced = runs.iter().flat_map(|run| &nodes[run.clone()]).map(|node| &node.message);
        let cancelled = self.request.waiting.0.iter().flatten().filter(|message| self.hides(message));
        let gone: u64 = replaced.chain(cancelled).map(|message| message.bytes).sum();
        let notes = runs.len() as u64 * tokens::message_bytes(NOTE.len());
        tokens::of_bytes(all - gone + notes + self.request.header_bytes)
    }

    fn summaries_left(&self, log: &Version) -> Vec<String> {
        let left =
            self.request.messages().filter(|message| message.role == Role::Said && !self.hides(message));
        let spans =
            left.map(|message| self.turns_of(message).clone()).filter(|span| self.turns.overlaps(span));
        let warning = |span| {
            let turns = Turns(vec![span]);
            let hide = command("hide", &log.path, &turns.argument());
            format!(
                "the model is still sent a summary of {turns}, which may hold their words; to hide it, run `{hide}`"
            )
        };
        spans.map(warning).collect()
    }

    fn append(&self, out: &mut Appender) {
        let (format, Request { surface, waiting, open, .. }) = (self.outline.header.format, self.request);
        let mut runs: Vec<Vec<u64>> = self
            .runs()
            .into_iter()
            .map(|run| surface.nodes()[run].iter().map(|node| node.seq).collect())
            .collect();
        // Else DSH would answer the hidden calls on resuming, and send results without their calls.
        if self.turns.contains(self.outline.last_turn()) || open.is_compacting {
            let (results, last) = (open.close(format, out), surface.nodes().last().map(|node| node.seq));
            runs.last_mut()
                .filter(|run| run.last().copied() == last)
                .into_iter()
                .for_each(|run| run.extend(&results));
        }
        for (target, queue) in TARGETS.iter().zip(&waiting.0) {
            for (start, _) in queue.iter().enumerate().rev().filter(|(_, message)| self.hides(message)) {
                let data = format!(
                    r#"{{"target":"{target}","start":{start},"removedCount":1,"inserted":[],"outcome":"canceled"}}"#
                );
                out.push("agent/inbox/spliced", data.as_bytes(), "");
            }
        }
        runs.iter().for_each(|run| replace(run, format, out));
    }
}

fn replace(run: &[u64], format: u32, out: &mut Appender) {
    let (Some(first), Some(last)) = (run.first(), run.last()) else { return };
    let source = match PLUGIN_SOURCES.is_in(format) {
        true => r#"{"kind":"plugin","plugin":"sessionfs"}"#,
        false => r#"{"kind":"plugin:sessionfs"}"#,
    };
    let id = format!("{NOTE_ID}{}-{}", out.time, out.next_seq);
    let data = format!(r#"{{"content":{NOTE},"source":{source},"role":"user","id":"{id}"}}"#);
    // No pairs, which the oldest releases refuse.
    let cited = run.iter().map(u64::to_string).collect::<Vec<_>>().join(",");
    let [start, end] = end_keys(format);
    let envelope = format!(
        r#","sourceEventSeqs":[{cited}],"surfaceOp":{{"op":"replace","{start}":{first},"{end}":{last}}}"#
    );
    out.push("user/message", data.as_bytes(), &envelope);
}
