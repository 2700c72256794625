//! Tracks the messages that wait in the inbox, because the next turn sends them too.

use super::super::event::CheckedEvent;
use super::super::inbox::InboxRules;
use super::super::report::RuleReport;
use super::content::{MessageReader, MessageRole, SentMessage};
use super::{PendingProblem, TurnEffect};
use crate::agents::dsh::model::InboxSplice;
use crate::agents::{Choice, Problem, Rule};
use crate::rows::json::Value;

/// At most this many queued messages are judged.
const MOST_WAITING: usize = 100;

/// A message in the inbox. `id` is the fingerprint of its id.
#[derive(Debug)]
struct QueuedMessage {
    id: u64,
    message: SentMessage,
    /// The warning to give if the message is still queued at the end. Only a message that the user wrote has a
    /// warning.
    warning: Option<Problem>,
}

#[derive(Debug, Default)]
pub struct QueuedMessages {
    entries: Vec<QueuedMessage>,
}

impl QueuedMessages {
    /// Handles a splice, which `inbox` must have applied already.
    pub fn splice(
        &mut self,
        event: &CheckedEvent<'_>,
        reader: &mut MessageReader,
        inbox: &InboxRules,
        report: &RuleReport,
    ) {
        self.entries.retain(|entry| inbox.is_waiting(entry.id));
        let inserted = InboxSplice::read(event.data).inserted;
        for queued in inserted.items().take(MOST_WAITING) {
            let id = queued.get("id").fingerprint();
            self.entries.retain(|entry| entry.id != id);
            if self.entries.len() < MOST_WAITING {
                let is_prompt = queued.get("source").get("kind").is("user");
                let warning = is_prompt.then(|| still_queued(queued, inserted, report));
                self.entries.push(QueuedMessage {
                    id,
                    message: reader.read(event, MessageRole::User, queued, report),
                    warning,
                });
            }
        }
    }

    pub fn waiting_prompts(&mut self, inbox: &InboxRules) -> impl Iterator<Item = PendingProblem> {
        let waiting = self.entries.iter_mut().filter(|entry| inbox.is_waiting(entry.id));
        waiting.filter_map(|entry| {
            Some(PendingProblem { problem: entry.warning.take()?, effect: TurnEffect::Harmless })
        })
    }

    pub fn into_waiting(self, inbox: &InboxRules) -> impl Iterator<Item = SentMessage> {
        self.entries.into_iter().filter(|entry| inbox.is_waiting(entry.id)).map(|entry| entry.message)
    }
}

fn still_queued(queued: Value<'_>, inserted: Value<'_>, report: &RuleReport) -> Problem {
    let words = queued.get("content").items().map(|block| block.get("text")).find(|text| text.is_string());
    let words = words.map(|words| format!(" {words}")).unwrap_or_default();
    let text = format!("is a prompt{words} that is still queued, so the next turn sends it");
    let (row, span) = (inserted.row(), inserted.span());
    // The script's pattern matches from the first `inserted` key to the row's last `]`, which must be exactly this
    // array.
    let is_exact = inserted.only_item().is_some()
        && memchr::memmem::find(row, br#""inserted":["#).map(|at| at + 11) == Some(span.start)
        && !row[span.end..].contains(&b']');
    let script = is_exact.then(|| format!(r#"{}s/"inserted":\[.*\]/"inserted":[]/"#, report.line));
    let choice = script.map(|script| Choice::sed("to take it out of the queue", script));
    report.warning_at(Rule::QueuedPrompt, queued, text).with_choices(choice)
}
