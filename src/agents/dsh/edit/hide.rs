//! The `hide` command, which takes turns out of what the model is sent and leaves them in the log.
//!
//! It only appends rows. A short note replaces each run of the turns' messages on the surface, as a summary would.
//! System prompts and changes of tools are never hidden. Other context needs no such care, because DSH sends it again
//! once it is off the surface.

use std::ops::Range;

use super::log_end::{LogEnd, MessageClass, Outgoing};
use super::rows::{refusal, spool};
use crate::agents::dsh::model::{Appender, NewRow, NextRequest, OwnMessage, SurfaceNode, text_block, tokens};
use crate::agents::edit::{Edit, Hidden, NewText, Turns};
use crate::agents::{Host, Version};
use crate::command_line::CommandLine;
use crate::error::{Hint, Result};
use crate::error_code::ErrorCode;
use crate::rows::splice::array;

const NOTE: &str = "[The user has taken a part of the conversation out here.]";

/// One choice of turns to hide, which can be measured before it is written.
pub struct HidePlan<'a> {
    end: &'a LogEnd,
    turns: Turns,
}

pub fn hide(host: &dyn Host, log: &Version, wanted: &Hidden) -> Result<Edit> {
    let end = LogEnd::read(log, |_, _| {})?;
    let (outline, of) = (&end.outline, |turns| HidePlan::new(&end, turns));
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

impl<'a> HidePlan<'a> {
    pub fn new(end: &'a LogEnd, turns: Turns) -> Self {
        Self { end, turns }
    }

    /// Says whether this plan takes some of the conversation from the model, and leaves it some.
    pub fn is_possible(&self) -> bool {
        self.hides_any() && self.keeps_any() && !self.turns.others(self.end.outline.last_turn()).0.is_empty()
    }

    fn hides(&self, message: &Outgoing) -> bool {
        message.is_conversation() && self.turns.covers(self.end.turns_of(message))
    }

    fn hides_any(&self) -> bool {
        self.end.request.messages().any(|message| self.hides(message))
    }

    fn keeps_any(&self) -> bool {
        self.end.request.messages().any(|message| message.is_conversation() && !self.hides(message))
    }

    /// Returns the spans of the surface that are each replaced with a note. A span includes any earlier notes beside
    /// it.
    fn runs(&self) -> Vec<Range<usize>> {
        let goes = |node: &SurfaceNode<Outgoing>| {
            node.message.class == MessageClass::Own(OwnMessage::Note) || self.hides(&node.message)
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
        tokens::of_bytes(self.bytes_left())
    }

    pub fn bytes_left(&self) -> u64 {
        let (nodes, runs) = (self.end.request.surface.nodes(), self.runs());
        let replaced = runs.iter().flat_map(|run| &nodes[run.clone()]).map(|node| &node.message);
        let cancelled = self.end.request.inbox.messages().filter(|message| self.hides(message));
        let gone: u64 = replaced.chain(cancelled).map(|message| message.bytes).sum();
        let notes = runs.len() as u64 * tokens::message_bytes(array([text_block(NOTE)]).len());
        self.end.bytes() - gone + notes
    }

    /// Returns a warning for each summary that stays visible although it covers some of the hidden turns.
    fn summaries_left(&self, log: &Version) -> Vec<String> {
        let left =
            self.end.request.messages().filter(|message| message.is_conversation() && !self.hides(message));
        let spans =
            left.map(|message| self.end.turns_of(message).clone()).filter(|span| self.turns.overlaps(span));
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
        let NextRequest { surface, inbox } = &self.end.request;
        let mut runs: Vec<Vec<u64>> = self.runs().into_iter().map(|run| surface.seqs(run)).collect();
        let (results, last) =
            (self.end.close_open_turn(&self.turns, out), surface.nodes().last().map(|node| node.seq));
        if let Some(run) = runs.last_mut().filter(|run| run.last().copied() == last) {
            run.extend(results);
        }
        for place in inbox.positions(|message| self.hides(message)) {
            out.push(NewRow::dequeue(place, true));
        }
        for run in runs {
            OwnMessage::Note.append(&[text_block(NOTE)], &run, self.end.outline.header.format, out);
        }
    }
}
