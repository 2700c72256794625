//! The `hide` command, which takes turns out of what the model is sent and leaves them in the log.
//!
//! It only appends rows. A short note replaces each run of the turns' messages on the surface, as a summary would.
//! System prompts and changes of tools are never hidden. Other context needs no such care, because DSH sends it again
//! once it is off the surface.

use std::cell::OnceCell;
use std::ops::{Range, RangeInclusive};

use super::header::Header;
use super::open_turn::OpenTurn;
use super::outline::Outline;
use super::rows::{refusal, spool};
use crate::agents::dsh::model::{
    Appender, Event, EventKind, NewRow, NextRequest, SurfaceNode, own_message, text_block, tokens,
};
use crate::agents::edit::{Edit, Hidden, NewText, Turns};
use crate::agents::{Host, Version};
use crate::command_line::CommandLine;
use crate::error::{Hint, Result};
use crate::error_code::ErrorCode;
use crate::rows::splice::{array, quoted};

const NOTE_ID: &str = "sessionfs-hidden-";
const NOTE: &str = "[The user has taken a part of the conversation out here.]";

/// Returns whether this message is a note that `hide` wrote.
pub fn is_note(event: &Event<'_>) -> bool {
    event.message().get("id").escaped().is_some_and(|id| id.starts_with(NOTE_ID.as_bytes()))
}

/// The class of a message, which decides what `hide` may do with it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum MessageClass {
    /// A system prompt or a change of the tools is never hidden.
    Instruction,
    /// The note of an earlier `hide` is merged with a new one beside it.
    Note,
    Conversation,
}

/// What `hide` remembers about a message that the model would be sent.
struct Hideable {
    class: MessageClass,
    /// This is the message's own line. For a summary, it spans the lines of the messages that the summary replaced.
    lines: RangeInclusive<u64>,
    /// These are the turns of those lines, which are known only once the whole log has been read.
    turns: OnceCell<RangeInclusive<u64>>,
    bytes: u64,
}

/// The state of the session after the last row of its log.
#[derive(Default)]
struct LogEnd {
    request: NextRequest<Hideable>,
    /// This is the size of the tool definitions, and of the system prompt in formats where that is not a message.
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
            let class = match event.kind {
                EventKind::SystemMessage | EventKind::DeveloperMessage => MessageClass::Instruction,
                _ if !arrival.replaces.is_empty() && is_note(event) => MessageClass::Note,
                _ => MessageClass::Conversation,
            };
            let covered =
                arrival.replaces.iter().filter(|node| node.message.class == MessageClass::Conversation);
            let lines = covered.map(|node| node.message.lines.clone()).reduce(union).unwrap_or(line..=line);
            let bytes = tokens::message_bytes(arrival.message.get("content").raw().len());
            Hideable { class, lines, turns: OnceCell::new(), bytes }
        });
    }
}

fn union(one: RangeInclusive<u64>, other: RangeInclusive<u64>) -> RangeInclusive<u64> {
    *one.start().min(other.start())..=*one.end().max(other.end())
}

/// One choice of turns to hide, which can be measured before it is written.
struct HidePlan<'a> {
    outline: &'a Outline,
    end: &'a LogEnd,
    turns: Turns,
}

pub fn hide(host: &dyn Host, log: &Version, wanted: &Hidden) -> Result<Edit> {
    let mut end = LogEnd::default();
    let outline = &Outline::read(log, Header::of_known_format(log)?, |line, event| end.follow(line, event))?;
    let of = |turns| HidePlan { outline, end: &end, turns };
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
    log::debug!(
        "hiding {turns} of {} turns, of which the model is sent about {before} tokens",
        outline.last_turn()
    );
    if turns.others(outline.last_turn()).0.is_empty() || hiding.hides_any() && !hiding.keeps_any() {
        let message = format!("without {turns}, the model would be sent nothing of the conversation");
        return Err(refusal(&log.path, ErrorCode::NothingLeft, message)
            .with_hint("keep a turn, or start a new session"));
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

/// Chooses the fewest turns from the start whose hiding leaves at most `most` tokens. The last turn is never chosen.
fn fewest_to_fit<'a>(
    log: &Version,
    most: u64,
    last: u64,
    of: impl Fn(Turns) -> HidePlan<'a>,
) -> Result<HidePlan<'a>> {
    let through = |turn| of(Turns(vec![0..=turn]));
    let candidates: Vec<u64> = (1..last).collect();
    match candidates.get(candidates.partition_point(|&turn| through(turn).tokens_left() > most)) {
        Some(&turn) => Ok(through(turn)),
        None => {
            let least = through(last.saturating_sub(1)).tokens_left();
            let message = format!(
                "with only its last turn the model would be sent about {least} tokens, which is more than {most}"
            );
            let trim =
                Hint::command("to shorten large results and pastes", CommandLine::on("trim", &log.path));
            Err(refusal(&log.path, ErrorCode::NothingLeft, message).with_hint(trim))
        }
    }
}

impl HidePlan<'_> {
    fn hides(&self, message: &Hideable) -> bool {
        message.class == MessageClass::Conversation && self.turns.covers(self.turns_of(message))
    }

    fn turns_of<'m>(&self, message: &'m Hideable) -> &'m RangeInclusive<u64> {
        message.turns.get_or_init(|| self.outline.turns_at(&message.lines))
    }

    fn hides_any(&self) -> bool {
        self.end.request.messages().any(|message| self.hides(message))
    }

    fn keeps_any(&self) -> bool {
        self.end
            .request
            .messages()
            .any(|message| message.class == MessageClass::Conversation && !self.hides(message))
    }

    /// Returns the spans of the surface that are each replaced with a note. A span includes any earlier notes beside
    /// it.
    fn runs(&self) -> Vec<Range<usize>> {
        let goes = |node: &SurfaceNode<Hideable>| {
            node.message.class == MessageClass::Note || self.hides(&node.message)
        };
        let (mut runs, mut start) = (Vec::new(), 0);
        for run in self.end.request.surface.nodes().chunk_by(|left, right| goes(left) && goes(right)) {
            if run.iter().any(|node| self.hides(&node.message)) {
                runs.push(start..start + run.len());
            }
            start += run.len();
        }
        runs
    }

    /// Estimates the tokens that the model would still be sent, in the same way as the rules do.
    fn tokens_left(&self) -> u64 {
        let (nodes, runs) = (self.end.request.surface.nodes(), self.runs());
        let all: u64 = self.end.request.messages().map(|message| message.bytes).sum();
        let replaced = runs.iter().flat_map(|run| &nodes[run.clone()]).map(|node| &node.message);
        let cancelled = self.end.request.inbox.messages().filter(|message| self.hides(message));
        let gone: u64 = replaced.chain(cancelled).map(|message| message.bytes).sum();
        let notes = runs.len() as u64 * tokens::message_bytes(array([text_block(NOTE)]).len());
        tokens::of_bytes(all - gone + notes + self.end.header_bytes)
    }

    /// Returns a warning for each summary that stays visible although it covers some of the hidden turns.
    fn summaries_left(&self, log: &Version) -> Vec<String> {
        let left = self
            .end
            .request
            .messages()
            .filter(|message| message.class == MessageClass::Conversation && !self.hides(message));
        let spans =
            left.map(|message| self.turns_of(message).clone()).filter(|span| self.turns.overlaps(span));
        let warning = |span| {
            let turns = Turns(vec![span]);
            let hide = CommandLine::on("hide", &log.path).arg(turns.argument());
            format!(
                "the model is still sent a summary of {turns}, which may hold their words; to hide it, run `{hide}`"
            )
        };
        spans.map(warning).collect()
    }

    /// Appends the rows that hide the turns and cancel their queued prompts.
    fn append(&self, out: &mut Appender) {
        let (format, LogEnd { request: NextRequest { surface, inbox }, open, .. }) =
            (self.outline.header.format, self.end);
        let mut runs: Vec<Vec<u64>> = self.runs().into_iter().map(|run| surface.seqs(run)).collect();
        // Whatever is open must be closed first. Otherwise DSH would answer the hidden calls when it resumes, and
        // would send those results without their calls.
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
