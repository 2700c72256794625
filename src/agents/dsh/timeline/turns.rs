//! Finds where each turn begins, how it ends, and how many tokens it used.

use super::message_text;
use crate::agents::dsh::model::{Event, EventKind, InboxSplice, QueueName, is_prompt};
use crate::agents::timeline::text::{failure, join, plain};
use crate::agents::timeline::{Ending, RowStart, TimelineBuilder, Usage};
use crate::rows::json::Value;

/// The state needed to divide a log into turns. A turn begins at the row that queued its prompt.
#[derive(Default)]
pub struct TurnTracker {
    /// If the latest rows each queued a message, this is the place of the first of those rows.
    queuing: Option<RowStart>,
    /// The turn number that the last `step/start` stated.
    stated: Option<u64>,
    /// The usage of the current request. DSH stores it with the pieces and again with the reply, and the last copy
    /// counts.
    usage: Option<Usage>,
}

impl TurnTracker {
    pub fn event(&mut self, event: &Event<'_>, out: &mut TimelineBuilder) {
        let (queuing, data) = (self.queuing.take(), event.data);
        let is_over = !matches!(out.turn().ending, Ending::Queued | Ending::Open);
        match event.kind {
            EventKind::Inbox => {
                let splice = InboxSplice::read(data);
                let Some(message) = splice.inserted.items().next() else { return };
                let start = *self.queuing.insert(queuing.unwrap_or(out.place()));
                // A message for the next step that is not a prompt starts no turn. It waits until a turn starts.
                if is_over && (splice.queue() == Some(QueueName::NextTurn) || is_prompt(message)) {
                    self.begin(start, out);
                    out.set_ending(Ending::Queued);
                }
            }
            EventKind::TurnStart => self.start(queuing, out),
            EventKind::StepStart => {
                self.count_request(out);
                let stated = data.get("turn").count();
                // A step that belongs to no open turn means that the `turn/start` was lost.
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
                out.prompt(|| message_text(event.message()));
            }
            _ => {}
        }
        if event.kind == EventKind::Inbox && out.turn().ending == Ending::Queued {
            let prompt = InboxSplice::read(data).inserted.items().find(|message| is_prompt(*message));
            prompt.into_iter().for_each(|prompt| out.prompt(|| message_text(prompt)));
        }
    }

    fn start(&mut self, queuing: Option<RowStart>, out: &mut TimelineBuilder) {
        if out.turn().ending == Ending::Queued {
            // The prompt that was queued first may have been withdrawn, so the turn's own message takes precedence.
            out.doubt_prompt();
            out.set_ending(Ending::Open);
        } else {
            self.begin(queuing.unwrap_or(out.place()), out);
        }
    }

    fn begin(&mut self, start: RowStart, out: &mut TimelineBuilder) {
        self.count_request(out);
        out.begin_turn(start);
    }

    /// Adds the current request's usage to the turn, once no later row can supersede that usage.
    pub fn count_request(&mut self, out: &mut TimelineBuilder) {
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

/// Returns how a turn ended, given the `reason` of its `turn/end`.
pub fn ending(reason: Value) -> Ending {
    let [kind, error, cause] = reason.pick(["kind", "error", "reason"], |_| {});
    let cause = if cause.is_object() { cause.get("kind") } else { cause };
    match () {
        _ if kind.is("completed") => Ending::Completed,
        _ if kind.is("error") => Ending::Failed(join([failure(error), plain(cause)], ": ")),
        _ => Ending::Stopped(join([plain(kind), failure(error), plain(cause)], ": ")),
    }
}
