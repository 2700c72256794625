//! What the model is sent next: the messages on the surface, and then those that wait in the inbox.

use super::{Event, EventKind, Inbox, InboxSplice, Surface, SurfaceNode};
use crate::rows::json::Value;

/// The messages of the next request, with a `T` for each.
pub struct NextRequest<T> {
    pub surface: Surface<T>,
    pub inbox: Inbox<T>,
}

/// A message that an event adds to the next request.
pub struct Arrival<'a, 'r, T> {
    pub message: Value<'a>,
    /// If the message is queued, this is its position among those that its row queues.
    pub queued_as: Option<usize>,
    /// The messages whose place it takes on the surface.
    pub replaces: &'r [SurfaceNode<T>],
}

impl<T> Default for NextRequest<T> {
    fn default() -> Self {
        Self { surface: Surface::default(), inbox: Inbox::default() }
    }
}

impl<T> NextRequest<T> {
    /// Replays the next event of a log. `describe` makes the `T` of each message that the event adds.
    pub fn follow<'a>(&mut self, event: &Event<'a>, mut describe: impl FnMut(Arrival<'a, '_, T>) -> T) {
        if event.kind == EventKind::Inbox {
            let splice = InboxSplice::read(event.data);
            let queued = |(at, message)| describe(Arrival { message, queued_as: Some(at), replaces: &[] });
            self.inbox.apply(&splice, splice.inserted.items().enumerate().map(queued));
        } else if event.kind.is_message() {
            let span = self.surface.replaced_by(event);
            let replaces = &self.surface.nodes()[span.clone().unwrap_or_default()];
            let message = describe(Arrival { message: event.message(), queued_as: None, replaces });
            self.surface.insert(event.seq().unwrap_or(0), message, span);
        }
    }

    /// The messages in the order in which the model gets them.
    pub fn messages(&self) -> impl Iterator<Item = &T> {
        self.surface.nodes().iter().map(|node| &node.message).chain(self.inbox.messages())
    }
}
