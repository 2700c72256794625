//! The `flatten` command, which makes the model get turns as plain text.
//!
//! A provider can refuse a history for a reason that no rule knows, but nearly all such reasons concern calls, ids,
//! reasoning or the roles of messages. A [transcript](super::transcript) has none of those.
//!
//! Like `hide`, it only appends. Each turn gets a transcript of its own, so that `hide`, `drop` and `fork` can still
//! take the turns one by one. Summaries and the notes of `hide` are plain text already, and stay. Updates of the
//! system prompt and of the tools go with their turn, and DSH then states both afresh.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::log_end::{LogEnd, MessageClass, Outgoing};
use super::rows::spool;
use super::transcript::{AttachmentUse, Omissions, Transcript};
use crate::agents::dsh::model::formats::SYSTEM_MESSAGES;
use crate::agents::dsh::model::{Appender, Event, EventKind, OwnMessage, tokens};
use crate::agents::dsh::{Dsh, layout};
use crate::agents::edit::{Edit, NewText, Turns};
use crate::agents::timeline::Selection;
use crate::agents::{Host, Rule, Version};
use crate::error::{Context, Result};
use crate::frames::Source;
use crate::printable::count;
use crate::rows::json::{Scanner, Value};
use crate::rows::splice::array;

pub fn flatten(host: &dyn Host, log: &Version, selection: Option<&Selection>) -> Result<Edit> {
    let mut attachments = Attachments::default();
    let end = LogEnd::read(log, |_, event| attachments.follow(event))?;
    let turns = match selection {
        Some(selection) => end.outline.select(log, selection)?,
        None => Turns(vec![0..=end.outline.last_turn()]),
    };
    let spans = spans_of(&end, &turns);
    if spans.is_empty() {
        let summary = format!("the model is sent no message of {turns} that is not plain text already");
        return Ok(Edit { text: NewText::Unchanged, summary, warnings: Vec::new() });
    }
    attachments.find_unusable(host, log)?;
    let (surface, format) = (&end.request.surface, end.outline.header.format);
    let (mut omissions, mut bytes) = (Omissions::default(), end.bytes());
    let (mut text, mut scanner) = (log.text.reader(), Scanner::default());
    let appended = spool(host, |out| {
        let out = &mut Appender { out, next_seq: end.outline.next_seq, time: end.outline.time };
        let mut late_results = end.close_open_turn(&turns, out);
        for span in spans {
            let (mut transcript, mut seqs) = (Transcript::new(&mut omissions), surface.seqs(span.clone()));
            for node in &surface.nodes()[span.clone()] {
                let row = text.to_vec(node.message.row.clone()).doing("read it", &log.path)?;
                let Ok(document) = scanner.scan(&row) else { continue };
                let mut images = 0;
                transcript.add(&Event::read(document.root(), format), format, &mut |block| {
                    attachments.use_of(block, node.seq, node.message.line, &mut images)
                });
                bytes -= node.message.bytes;
            }
            if span.end == surface.nodes().len() && !late_results.is_empty() {
                transcript.note_cut_off();
                seqs.append(&mut late_results);
            }
            let blocks = transcript.finish();
            bytes += tokens::message_bytes(array(&blocks).len());
            OwnMessage::Transcript.append(&blocks, &seqs, format, out);
        }
        Ok(())
    })?;
    let (tokens, lost) = (tokens::of_bytes(bytes), describe(&omissions));
    let summary = format!("{turns}; the next request has about {tokens} tokens, and {lost}");
    Ok(Edit { text: NewText::Appended(appended), summary, warnings: Vec::new() })
}

/// Returns the spans of the surface that each become one transcript.
fn spans_of(end: &LogEnd, turns: &Turns) -> Vec<Range<usize>> {
    let nodes = end.request.surface.nodes();
    let turn_of = |message: &Outgoing| {
        let turn = *end.turns_of(message).start();
        matches!(message.class, MessageClass::Original | MessageClass::Instruction)
            .then_some(turn)
            .filter(|&turn| turns.contains(turn))
    };
    // The first system prompt must stay the first message.
    let has_system_prompt = SYSTEM_MESSAGES.is_in(end.outline.header.format)
        && nodes.first().is_some_and(|node| node.message.class == MessageClass::Instruction);
    let (mut spans, mut start) = (Vec::new(), usize::from(has_system_prompt));
    for run in nodes[start..].chunk_by(|one, next| turn_of(&one.message) == turn_of(&next.message)) {
        if turn_of(&run[0].message).is_some() && run.iter().any(|node| node.message.is_conversation()) {
            spans.push(start..start + run.len());
        }
        start += run.len();
    }
    spans
}

fn describe(&Omissions { reasoning, attachments, unknown_blocks }: &Omissions) -> String {
    let counted = [
        (reasoning, "reasoning block"),
        (attachments, "unusable attachment"),
        (unknown_blocks, "unknown block"),
    ];
    let counted = counted.into_iter().filter(|(number, _)| *number > 0);
    let lost: String = counted.map(|(number, noun)| format!(", {}", count(number, noun))).collect();
    format!("the model no longer gets: the ids of any tool calls{lost}")
}

/// What is known of the images and files in the log.
#[derive(Default)]
struct Attachments {
    has_any: bool,
    /// Each item is the seq of a message and the position of an image in it that DSH no longer sends.
    offloaded: FxHashSet<(u64, u64)>,
    /// Each item is the line and the column of a block that the rules object to.
    unusable: FxHashSet<(u64, u64)>,
}

impl Attachments {
    fn follow(&mut self, event: &Event<'_>) {
        if event.kind == EventKind::ImageOffload {
            for target in event.data.get("targets").items() {
                let (seq, images) = (target.get("seq").count(), target.get("imageIndexes").items());
                self.offloaded.extend(images.filter_map(|image| seq.zip(image.count())));
            }
        } else if event.kind.is_message() && !self.has_any {
            self.has_any = memchr::memmem::find(event.message().raw(), b"\"attachment\"").is_some();
        }
    }

    fn find_unusable(&mut self, host: &dyn Host, log: &Version) -> Result<()> {
        if !self.has_any {
            return Ok(());
        }
        // A root that was copied without its attachments may be complete on its owner's machine.
        let home = layout::store_root(&log.path).and_then(|root| host.homes().dsh.of_root(root));
        let knows_objects = home.is_some_and(|home| home.is_in_use || home.attachments.is_dir());
        log.run_rules(&Dsh, host.options(), |problem| {
            let is_about_block = matches!(problem.rule, Rule::Attachment | Rule::Content);
            if is_about_block && (knows_objects || !problem.is_outside_log) {
                self.unusable.insert((problem.line, problem.column));
            }
            Ok(())
        })?;
        Ok(())
    }

    /// `images` counts the images of the message that came before this block.
    fn use_of(&self, block: Value<'_>, seq: u64, line: u64, images: &mut u64) -> AttachmentUse {
        let position = block.get("type").is("image").then(|| std::mem::replace(images, *images + 1));
        if block.get("offloaded").is_true()
            || position.is_some_and(|image| self.offloaded.contains(&(seq, image)))
        {
            AttachmentUse::Offloaded
        } else if !block.get("attachment").is_object()
            || self.unusable.contains(&(line, block.span().start as u64 + 1))
        {
            AttachmentUse::Unusable
        } else {
            AttachmentUse::Keep
        }
    }
}
