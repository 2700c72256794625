//! Takes turns off the surface: a short note replaces each run of their messages, as a summary would.
//!
//! System prompts and changes of tools stay. DSH sends its other context again once that is off the surface.

use std::cell::OnceCell;
use std::ops::{Range, RangeInclusive};

use super::header::Header;
use super::open_turn::OpenTurn;
use super::outline::Outline;
use super::rows::{command, refusal, spool};
use crate::agents::dsh::model::{
    Appender, Event, EventKind, NewRow, NextRequest, SurfaceNode, own_message, text_block, tokens,
};
use crate::agents::edit::{Edit, Hidden, NewText, Turns};
use crate::agents::{Host, Version};
use crate::error::{Hint, Result};
use crate::rows::splice::{array, quoted};

const NOTE_ID: &str = "sessionfs-hidden-";
const NOTE: &str = "[The user has taken a part of the conversation out here.]";

/// Whether this is a note that `hide` wrote.
pub fn is_note(event: &Event<'_>) -> bool {
    event.message().get("id").escaped().is_some_and(|id| id.starts_with(NOTE_ID.as_bytes()))
}

/// What `hide` may do with a message.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    /// A system prompt or a change of the tools is never hidden.
    Instruction,
    /// The note of an earlier `hide` is merged with a new one beside it.
    Note,
    Conversation,
}

/// What `hide` remembers of a message that the model would be sent.
struct Hideable {
    part: Part,
    /// Its own line or, for a summary, those of the first and the last message that it stands for.
    lines: RangeInclusive<u64>,
    /// The turns of those lines, which are known once the whole log is read.
    turns: OnceCell<RangeInclusive<u64>>,
    bytes: u64,
}

/// How the log stands at its end.
#[derive(Default)]
struct LogEnd {
    request: NextRequest<Hideable>,
    /// The size of the tools, and of a system prompt that is no message.
    header_bytes: u64,
    open: OpenTurn,
}

impl LogEnd {
    fn follow(&mut self, line: u64, event: &Event<'_>) {
        self.open.follow(event);
        if event.kind == EventKind::RequestHeader {
            self.header_bytes = tokens::header_bytes(event.data.get("header"));
        }
        self.request.follow(event, |arrival| {
            let part = match event.kind {
                EventKind::SystemMessage | EventKind::DeveloperMessage => Part::Instruction,
                _ if !arrival.replaces.is_empty() && is_note(event) => Part::Note,
                _ => Part::Conversation,
            };
            let covered = arrival.replaces.iter().filter(|node| node.message.part == Part::Conversation);
            let lines = covered.map(|node| node.message.lines.clone()).reduce(union).unwrap_or(line..=line);
            let bytes = tokens::message_bytes(arrival.message.get("content").raw().len());
            Hideable { part, lines, turns: OnceCell::new(), bytes }
        });
    }
}

fn union(one: RangeInclusive<u64>, other: RangeInclusive<u64>) -> RangeInclusive<u64> {
    *one.start().min(other.start())..=*one.end().max(other.end())
}

struct Hiding<'a> {
    outline: &'a Outline,
    end: &'a LogEnd,
    turns: Turns,
}

pub fn hide(host: &dyn Host, log: &Version, wanted: &Hidden) -> Result<Edit> {
    let mut end = LogEnd::default();
    let outline = &Outline::read(log, Header::of_known_format(log)?, |line, event| end.follow(line, event))?;
    let of = |turns| Hiding { outline, end: &end, turns };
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
    fn hides(&self, message: &Hideable) -> bool {
        message.part == Part::Conversation && self.turns.covers(self.turns_of(message))
    }

    fn turns_of<'m>(&self, message: &'m Hideable) -> &'m RangeInclusive<u64> {
        message.turns.get_or_init(|| self.outline.turns_at(&message.lines))
    }

    fn hides_any(&self) -> bool {
        self.end.request.messages().any(|message| self.hides(message))
    }

    fn keeps_any(&self) -> bool {
        self.end.request.messages().any(|message| message.part == Part::Conversation && !self.hides(message))
    }

    /// The spans of the surface that a note replaces. They take in the earlier notes beside them.
    fn runs(&self) -> Vec<Range<usize>> {
        let goes =
            |node: &SurfaceNode<Hideable>| node.message.part == Part::Note || self.hides(&node.message);
        let (mut runs, mut start) = (Vec::new(), 0);
        for run in self.end.request.surface.nodes().chunk_by(|left, right| goes(left) && goes(right)) {
            if run.iter().any(|node| self.hides(&node.message)) {
                runs.push(start..start + run.len());
            }
            start += run.len();
        }
        runs
    }

    /// By the estimate of the rules.
    fn tokens_left(&self) -> u64 {
        let (nodes, runs) = (self.end.request.surface.nodes(), self.runs());
        let all: u64 = self.end.request.messages().map(|message| message.bytes).sum();
        let replaced = runs.iter().flat_map(|run| &nodes[run.clone()]).map(|node| &node.message);
        let cancelled = self.end.request.inbox.messages().filter(|message| self.hides(message));
        let gone: u64 = replaced.chain(cancelled).map(|message| message.bytes).sum();
        let notes = runs.len() as u64 * tokens::message_bytes(array([text_block(NOTE)]).len());
        tokens::of_bytes(all - gone + notes + self.end.header_bytes)
    }

    fn summaries_left(&self, log: &Version) -> Vec<String> {
        let left = self
            .end
            .request
            .messages()
            .filter(|message| message.part == Part::Conversation && !self.hides(message));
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
        let (format, LogEnd { request: NextRequest { surface, inbox }, open, .. }) =
            (self.outline.header.format, self.end);
        let mut runs: Vec<Vec<u64>> = self.runs().into_iter().map(|run| surface.seqs(run)).collect();
        // Else DSH would answer the hidden calls on resuming, and send results without their calls.
        if self.turns.contains(self.outline.last_turn()) || open.is_compacting {
            let (results, last) = (open.close(format, out), surface.nodes().last().map(|node| node.seq));
            runs.last_mut()
                .filter(|run| run.last().copied() == last)
                .into_iter()
                .for_each(|run| run.extend(&results));
        }
        for place in inbox.positions(|message| self.hides(message)) {
            out.push(NewRow::dequeue(place, true));
        }
        for run in runs {
            let id = quoted(format!("{NOTE_ID}{}-{}", out.time, out.next_seq).as_bytes());
            out.push(own_message(&id, &[text_block(NOTE)], format).replacing(&run, format));
        }
    }
}
