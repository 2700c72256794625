//! Cuts the queued messages of dropped turns out of the inbox.
//!
//! A queued message belongs to the turn that takes it, which may be later than the turn during which it was queued.
//! So the first pass finds the owner of each message, and the second pass rewrites the splices.

use rustc_hash::FxHashMap;

use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::{Event, Inbox, InboxSplice};
use crate::rows::json::Value;
use crate::rows::splice::{Splice, array};

/// The line that owns each queued message. Messages are numbered, and one that is edited while it waits keeps its
/// number.
#[derive(Default)]
pub struct PromptOwners {
    /// By its number, this is the line where a message was sent or taken, or else the line where it was queued.
    lines: Vec<u64>,
    /// This is the number of the message of each insertion, in the order of the log.
    inserted: Vec<usize>,
    /// These are the numbers of the messages that have not been sent yet, by the fingerprint of their id.
    unsent: FxHashMap<u64, usize>,
    inbox: Inbox<usize>,
}

impl PromptOwners {
    pub fn follow(&mut self, line: u64, event: &Event<'_>) {
        match event.kind {
            EventKind::Inbox => self.splice(line, &InboxSplice::read(event.data)),
            EventKind::UserMessage | EventKind::Steering => {
                if let Some(number) = self.unsent.remove(&event.message().get("id").fingerprint()) {
                    self.lines[number] = line;
                }
            }
            _ => {}
        }
    }

    fn splice(&mut self, line: u64, splice: &InboxSplice<'_>) {
        let first = self.inserted.len();
        for queued in splice.inserted.items() {
            let number = *self.unsent.entry(queued.get("id").fingerprint()).or_insert(self.lines.len());
            if number == self.lines.len() {
                self.lines.push(line);
            }
            self.inserted.push(number);
        }
        let removed = self.inbox.apply(splice, self.inserted[first..].iter().copied());
        if !splice.outcome.exists() {
            removed.into_iter().for_each(|number| self.lines[number] = line);
        }
    }

    pub fn inbox(&self, is_kept: impl Fn(u64) -> bool) -> InboxCutter {
        let stays: Vec<_> = self.inserted.iter().map(|&number| is_kept(self.lines[number])).collect();
        InboxCutter { stays: stays.into_iter(), inbox: Inbox::default() }
    }
}

/// The replay of the queues in the second pass.
pub struct InboxCutter {
    /// For each insertion still to come, this says whether its message stays.
    stays: std::vec::IntoIter<bool>,
    inbox: Inbox<bool>,
}

impl InboxCutter {
    /// Rewrites a splice so that it covers only the messages that stay. Returns whether the row is still needed.
    pub fn splice<'a>(&mut self, splice: &mut Splice<'a>, data: Value<'a>, is_in_kept_turn: bool) -> bool {
        let stated @ InboxSplice { inserted, .. } = InboxSplice::read(data);
        let stays: Vec<bool> = self.stays.by_ref().take(inserted.items().count()).collect();
        let Some((name, span)) = self.inbox.locate(&stated) else { return is_in_kept_turn };
        let queue = self.inbox.queue(name);
        let start = queue.range(..span.start).filter(|&&stays| stays).count();
        let removed = queue.range(span.clone()).filter(|&&stays| stays).count();
        if start != span.start {
            splice.set_count(data, "start", start as u64);
        }
        if removed != span.len() {
            splice.set_count(data, "removedCount", removed as u64);
        }
        if stays.contains(&false) {
            let kept = inserted.items().zip(&stays).filter(|&(_, &stays)| stays);
            splice.replace(inserted, array(kept.map(|(message, _)| message.raw())));
        }
        let is_needed =
            removed > 0 || stays.contains(&true) || is_in_kept_turn && span.is_empty() && stays.is_empty();
        self.inbox.replace(name, span, stays);
        is_needed
    }
}
