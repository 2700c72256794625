//! Where turns begin, how they end, and their tokens.

use super::said;
use crate::agents::dsh::model::{Event, EventKind, InboxSplice, QueueName, is_prompt};
use crate::agents::timeline::text::{failure, join, plain};
use crate::agents::timeline::{Ending, Place, Record, Usage};
use crate::rows::json::Value;

#[derive(Default)]
pub struct TurnFinder {
    /// The first of the rows just read that each queued a message.
    queuing: Option<Place>,
    /// The number that the last step gave its turn.
    stated: Option<u64>,
    /// Of the request under way. It is stored with the pieces and again with the reply, and the last counts.
    usage: Option<Usage>,
}

impl TurnFinder {
    pub fn event(&mut self, event: &Event<'_>, out: &mut Record) {
        let (queuing, data) = (self.queuing.take(), event.data);
        let is_over = !matches!(out.turn().ending, Ending::Queued | Ending::Open);
        match event.kind {
            EventKind::Inbox => {
                let splice = InboxSplice::read(data);
                let Some(message) = splice.inserted.items().next() else { return };
                let start = *self.queuing.insert(queuing.unwrap_or(out.place()));
                // Anything else that is queued for the next step waits until a turn starts.
                if is_over && (splice.queue() == Some(QueueName::NextTurn) || is_prompt(message)) {
                    self.begin(start, out);
                    out.set_ending(Ending::Queued);
                }
            }
            EventKind::TurnStart => self.start(queuing, out),
            EventKind::StepStart => {
                self.count_request(out);
                let stated = data.get("turn").count();
                // The turn/start was lost.
                if out.turn().ending == Ending::Queued || is_over && stated != self.stated {
                    self.start(queuing, out);
                }
                self.stated = stated;
            }
            EventKind::StepEnd | EventKind::RetryStarted => self.count_request(out),
            EventKind::TurnEnd => {
                self.count_request(out);
                out.set_ending(ending(data.get("reason")));
            }
            EventKind::AssistantChunk => self.usage = streamed_usage(data).or(self.usage),
            EventKind::AssistantMessage | EventKind::AssistantAttempt => {
                let streamed = || data.get("stream").items().filter_map(streamed_usage).last();
                self.usage = usage(data.get("usage")).or_else(streamed).or(self.usage);
            }
            EventKind::UserMessage | EventKind::Steering if !is_over && is_prompt(event.message()) => {
                out.prompt(|| said(event.message()));
            }
            _ => {}
        }
        if event.kind == EventKind::Inbox && out.turn().ending == Ending::Queued {
            let prompt = InboxSplice::read(data).inserted.items().find(|message| is_prompt(*message));
            prompt.into_iter().for_each(|prompt| out.prompt(|| said(prompt)));
        }
    }

    fn start(&mut self, queuing: Option<Place>, out: &mut Record) {
        if out.turn().ending == Ending::Queued {
            // What was queued first may have been taken back, so the turn's own message is asked.
            out.doubt_prompt();
            out.set_ending(Ending::Open);
        } else {
            self.begin(queuing.unwrap_or(out.place()), out);
        }
    }

    fn begin(&mut self, start: Place, out: &mut Record) {
        self.count_request(out);
        out.begin_turn(start);
    }

    pub fn count_request(&mut self, out: &mut Record) {
        self.usage.take().into_iter().for_each(|usage| out.count(usage));
    }
}

fn streamed_usage(record: Value) -> Option<Usage> {
    usage(record.get("chunk").get("usage"))
}

fn usage(stated: Value) -> Option<Usage> {
    stated.is_object().then(|| {
        let keys = ["inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens"];
        let [fresh, read, written, output] =
            stated.pick(keys, |_| {}).map(|count| count.count().unwrap_or(0));
        Usage { input: fresh.saturating_add(read).saturating_add(written), output }
    })
}

/// From the `reason` of a `turn/end`.
pub fn ending(reason: Value) -> Ending {
    let [kind, error, cause] = reason.pick(["kind", "error", "reason"], |_| {});
    let cause = if cause.is_object() { cause.get("kind") } else { cause };
    match () {
        _ if kind.is("completed") => Ending::Completed,
        _ if kind.is("error") => Ending::Failed(join([failure(error), plain(cause)], ": ")),
        _ => Ending::Stopped(join([plain(kind), failure(error), plain(cause)], ": ")),
    }
}
