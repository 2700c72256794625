//! Chooses the next step for a conversation that the provider refuses, without knowing why it does.
//!
//! The log says which requests were accepted: each reply proves that the messages before it were. The *suspects* are
//! the turns that have any other message. The last answered turn is always one, since its reply was never sent back.
//!
//! The steps go from the least loss to the most. The log also says which of them were tried, because `flatten` and
//! `hide` leave their own messages, and what `trim` has done shows in the size of the request.

use rustc_hash::FxHashMap;

use super::hide::HidePlan;
use super::log_end::{LogEnd, MessageClass, Outgoing};
use super::trim;
use crate::agents::dsh::model::{Event, EventKind, OwnMessage, tokens};
use crate::agents::edit::{Limits, Turns};
use crate::agents::failed_turn::Objection;
use crate::agents::{Choice, Version};
use crate::error::Result;

/// `trim` is tried with its default size first, and then with the small one.
const DEFAULT_TRIM: u64 = Limits::DEFAULT_LONGEST as u64;
const SMALL_TRIM: u64 = 4 << 10;

/// What came of the steps that were taken since a turn last ran to its end.
#[derive(Clone, Copy)]
pub enum EarlierSteps {
    NotTaken,
    /// The next request was refused as before.
    Refused,
    /// The provider answered, and then refused what that same turn added.
    RefusedAfterAnswer,
}

/// Returns the step, which is `None` if nothing is left to try.
pub fn next_step(log: &Version, objection: Objection) -> Result<(Option<Choice>, EarlierSteps)> {
    let mut evidence = Evidence::default();
    let end = LogEnd::read(log, |line, event| evidence.follow(line, event))?;
    let suspects = end.outline.turn_at(evidence.last_reply).max(1)..=end.outline.last_turn();
    let earlier = match evidence.tried {
        Some(_) => EarlierSteps::Refused,
        None if evidence.was_step_answered => EarlierSteps::RefusedAfterAnswer,
        None => EarlierSteps::NotTaken,
    };
    let cure = Cure { end: &end, evidence, suspects: Turns(vec![suspects]) };
    let step = match objection {
        _ if cure.has_only_retries() => None,
        Objection::Bytes if cure.image_bytes() > end.bytes() - cure.fixed_bytes() => Some(remove_images()),
        Objection::Size | Objection::Bytes => cure.step_for_size(),
        _ => cure.step_for_other_refusal(objection),
    };
    Ok((step, earlier))
}

fn remove_images() -> Choice {
    Choice::command(
        "to put a note in the place of each image",
        "trim",
        ["--images", "--over", "1G"].map(str::to_owned),
    )
}

/// What the log says about the requests and the steps since the last reply.
#[derive(Default)]
struct Evidence {
    /// This is the line of the last reply, or 0 if there is none.
    last_reply: u64,
    /// These are the fingerprints of the provider and the model of the last request, and of the last one answered.
    model: Option<[u64; 2]>,
    answering_model: Option<[u64; 2]>,
    has_failed: bool,
    tried: Option<TriedSteps>,
    /// A reply has followed a step, and no turn has run to its end since.
    was_step_answered: bool,
    /// For each line that has any, these are the sizes of the texts that `trim` could shorten.
    long_texts: FxHashMap<u64, Vec<u64>>,
    /// For each line that has any images, this is their size.
    images: FxHashMap<u64, u64>,
}

/// The messages that `flatten` and `hide` have added since a turn failed.
#[derive(Clone, Copy)]
struct TriedSteps {
    first_line: u64,
    last_kind: OwnMessage,
}

impl Evidence {
    fn follow(&mut self, line: u64, event: &Event<'_>) {
        match event.kind {
            EventKind::AssistantMessage => {
                (self.last_reply, self.answering_model) = (line, self.model);
                self.was_step_answered |= self.tried.is_some();
                (self.has_failed, self.tried) = (false, None);
            }
            EventKind::RequestHeader => {
                let config = event.data.get("header").get("config");
                self.model = Some(config.pick(["provider", "model"], |_| {}).map(|name| name.fingerprint()));
            }
            EventKind::TurnEnd if event.data.get("reason").get("kind").is("error") => self.has_failed = true,
            EventKind::TurnEnd => self.was_step_answered = false,
            kind if kind.is_message() => {
                if let Some(own) = OwnMessage::of(event).filter(|_| self.has_failed) {
                    let first_line = self.tried.map_or(line, |tried| tried.first_line);
                    self.tried = Some(TriedSteps { first_line, last_kind: own });
                }
                let sizes: Vec<_> = trim::sizes_of_texts(event).filter(|&size| size > SMALL_TRIM).collect();
                self.long_texts.extend((!sizes.is_empty()).then_some((line, sizes)));
                self.images.extend(Some((line, trim::size_of_images(event))).filter(|(_, size)| *size > 0));
            }
            _ => {}
        }
    }
}

struct Cure<'a> {
    end: &'a LogEnd,
    evidence: Evidence,
    suspects: Turns,
}

impl Cure<'_> {
    /// Returns the step for a refusal that is not about size.
    fn step_for_other_refusal(&self, objection: Objection) -> Option<Choice> {
        let Some(tried) = self.evidence.tried else {
            let has_new_model = self.evidence.answering_model != self.evidence.model;
            let hide = (objection == Objection::Content).then(|| self.hide_suspects()).flatten();
            let flatten_suspects = || self.flatten(Some(&self.suspects), u64::MAX).filter(|_| !has_new_model);
            return hide.or_else(flatten_suspects).or_else(|| self.flatten(None, u64::MAX));
        };
        // `flatten` keeps images, so it does nothing for them once they are all in transcripts.
        let is_about_images = objection == Objection::Image && self.image_bytes() > 0;
        let has_image = |message: &Outgoing| {
            message.class == MessageClass::Original && self.evidence.images.contains_key(&message.line)
        };
        if is_about_images && !self.conversation().any(has_image) {
            return Some(remove_images());
        }
        let remove = || match tried.last_kind {
            _ if is_about_images => Some(remove_images()),
            OwnMessage::Transcript => self.hide_suspects(),
            OwnMessage::Note => None,
        };
        // The prompts with which the user has tried again since the first step are no reason to flatten again.
        self.flatten(None, tried.first_line)
            .or_else(remove)
            .or_else(|| self.hide_to_fit(self.half_of_history()))
    }

    /// Says whether the steps have taken away all but the prompts with which the user has tried again since.
    fn has_only_retries(&self) -> bool {
        self.evidence
            .tried
            .is_some_and(|tried| self.conversation().all(|message| *message.lines.start() > tried.first_line))
    }

    fn image_bytes(&self) -> u64 {
        let sizes = self.conversation().filter_map(|message| self.evidence.images.get(&message.line));
        sizes.copied().fold(0, u64::saturating_add)
    }

    /// Returns the step that halves the request. It takes from the suspects if they are what makes the request large.
    fn step_for_size(&self) -> Option<Choice> {
        let half_of_history = self.half_of_history();
        let trim = [DEFAULT_TRIM, SMALL_TRIM].into_iter().find_map(|size| self.trim(size, half_of_history));
        let are_suspects_large =
            HidePlan::new(self.end, self.suspects.clone()).bytes_left() <= half_of_history;
        let half =
            Some(self.end.bytes() / 2).filter(|&half| half > self.fixed_bytes()).unwrap_or(half_of_history);
        let later = self.end.request.messages().filter(|message| !self.was_accepted(message));
        let accepted = self.end.bytes() - later.map(|message| message.bytes).sum::<u64>();
        let has_been_answered = self.evidence.last_reply > 0;
        trim.or_else(|| self.hide_suspects().filter(|_| are_suspects_large && has_been_answered))
            .or_else(|| self.hide_to_fit(if has_been_answered { half.min(accepted) } else { half }))
            .or_else(|| self.hide_suspects())
    }

    /// Returns the step if those turns, or any, have a message before line `before` that is not plain text yet.
    fn flatten(&self, turns: Option<&Turns>, before: u64) -> Option<Choice> {
        let is_due = |message: &Outgoing| {
            message.class == MessageClass::Original
                && message.line < before
                && turns.is_none_or(|turns| turns.covers(self.end.turns_of(message)))
        };
        let mut sent = self.end.request.surface.nodes().iter().map(|node| &node.message);
        let which = turns.map_or("all turns".to_owned(), Turns::to_string);
        let purpose = format!("to send the model {which} as plain text, which leaves out only its reasoning");
        sent.any(is_due)
            .then(|| Choice::command(purpose, "flatten", Vec::from_iter(turns.map(Turns::argument))))
    }

    /// The last turn is spared if the model would otherwise be sent nothing.
    fn hide_suspects(&self) -> Option<Choice> {
        let but_last = self.suspects.0.iter().map(|span| *span.start()..=span.end().saturating_sub(1));
        let but_last = Turns(but_last.filter(|span| !span.is_empty()).collect());
        let is_possible = |turns: &Turns| HidePlan::new(self.end, turns.clone()).is_possible();
        let turns = [self.suspects.clone(), but_last].into_iter().find(is_possible)?;
        let purpose =
            format!("to keep {turns} from the model, since the provider has never accepted all of that text");
        Some(Choice::command(purpose, "hide", [turns.argument()]))
    }

    /// Aims at `bytes`, or as near to that as hiding all turns but the last comes.
    fn hide_to_fit(&self, bytes: u64) -> Option<Choice> {
        let all_but_last =
            HidePlan::new(self.end, Turns(vec![0..=self.end.outline.last_turn().checked_sub(1)?]));
        let most = tokens::of_bytes(bytes.max(all_but_last.bytes_left()));
        let purpose =
            format!("to keep the oldest turns from the model, so that it is sent about {most} tokens");
        (all_but_last.is_possible() && most < tokens::of_bytes(self.end.bytes()))
            .then(|| Choice::command(purpose, "hide", ["--fit".to_owned(), most.to_string()]))
    }

    /// Returns the step if it gets the request down to `bytes`. The small size is not used if it would cut a text
    /// that the provider has accepted.
    fn trim(&self, size: u64, bytes: u64) -> Option<Choice> {
        let saving = |message: &Outgoing| -> u64 {
            let texts = self.evidence.long_texts.get(&message.line).into_iter().flatten();
            texts.map(|text| text.saturating_sub(size)).sum()
        };
        let cuts_accepted =
            self.conversation().any(|message| self.was_accepted(message) && saving(message) > 0);
        let is_enough = self.end.bytes().saturating_sub(self.conversation().map(saving).sum()) <= bytes;
        let size_flag = format!("{}K", size >> 10);
        let purpose = format!("to shorten each tool result and paste to {size_flag}");
        let arguments = if size == DEFAULT_TRIM { Vec::new() } else { vec!["--over".to_owned(), size_flag] };
        (is_enough && (size == DEFAULT_TRIM || !cuts_accepted))
            .then(|| Choice::command(purpose, "trim", arguments))
    }

    fn was_accepted(&self, message: &Outgoing) -> bool {
        *message.lines.end() < self.evidence.last_reply
    }

    fn conversation(&self) -> impl Iterator<Item = &Outgoing> {
        self.end.request.messages().filter(|message| message.is_conversation())
    }

    /// Returns the size of what no step can take away, such as the system prompt and the tools.
    fn fixed_bytes(&self) -> u64 {
        self.end.bytes() - self.conversation().map(|message| message.bytes).sum::<u64>()
    }

    fn half_of_history(&self) -> u64 {
        (self.fixed_bytes() + self.end.bytes()) / 2
    }
}
