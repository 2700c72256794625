//! Messages that wait in the inbox. The next turn sends them too.

use super::super::event::CheckedEvent;
use super::super::inbox::InboxRules;
use super::super::report::Report;
use super::content::{Message, Reader, Role};
use super::{Effect, Finding};
use crate::agents::dsh::model::InboxSplice;
use crate::agents::{Choice, Problem, Rule};
use crate::rows::json::Value;

/// Later messages of a longer queue are not judged.
const MOST_WAITING: usize = 100;

#[derive(Debug)]
struct Entry {
    id: u64,
    message: Message,
    /// Set if the user wrote it.
    warning: Option<Problem>,
}

#[derive(Debug, Default)]
pub struct Queue {
    entries: Vec<Entry>,
}

impl Queue {
    /// Takes a splice that `inbox` has already applied.
    pub fn splice(
        &mut self,
        event: &CheckedEvent<'_>,
        reader: &mut Reader,
        inbox: &InboxRules,
        report: &Report,
    ) {
        self.entries.retain(|entry| inbox.is_waiting(entry.id));
        let inserted = InboxSplice::read(event.data).inserted;
        for queued in inserted.items().take(MOST_WAITING) {
            let id = queued.get("id").fingerprint();
            self.entries.retain(|entry| entry.id != id);
            if self.entries.len() < MOST_WAITING {
                let is_prompt = queued.get("source").get("kind").is("user");
                let warning = is_prompt.then(|| still_queued(queued, inserted, report));
                self.entries.push(Entry {
                    id,
                    message: reader.read(event, Role::User, queued, report),
                    warning,
                });
            }
        }
    }

    pub fn waiting_prompts(&mut self, inbox: &InboxRules) -> impl Iterator<Item = Finding> {
        let waiting = self.entries.iter_mut().filter(|entry| inbox.is_waiting(entry.id));
        waiting.filter_map(|entry| Some(Finding { problem: entry.warning.take()?, effect: Effect::Harmless }))
    }

    pub fn into_waiting(self, inbox: &InboxRules) -> impl Iterator<Item = Message> {
        self.entries.into_iter().filter(|entry| inbox.is_waiting(entry.id)).map(|entry| entry.message)
    }
}

fn still_queued(queued: Value<'_>, inserted: Value<'_>, report: &Report) -> Problem {
    let words = queued.get("content").items().map(|block| block.get("text")).find(|text| text.is_string());
    let words = words.map(|words| format!(" {words}")).unwrap_or_default();
    let text = format!("is a prompt{words} that is still queued, so the next turn sends it");
    let (row, span) = (inserted.row(), inserted.span());
    // The pattern runs from the first such key to the last bracket of the row.
    let is_exact = inserted.only_item().is_some()
        && memchr::memmem::find(row, br#""inserted":["#).map(|at| at + 11) == Some(span.start)
        && !row[span.end..].contains(&b']');
    let script = is_exact.then(|| format!(r#"{}s/"inserted":\[.*\]/"inserted":[]/"#, report.line));
    let choice = script.map(|script| Choice::sed("to take it out of the queue", script));
    report.warning_at(Rule::QueuedPrompt, queued, text).with_choices(choice)
}
