//! Compares what the user has chosen in two copies of a session, apart from the words of its turns.
//!
//! A copy in another format can be taken only whole. It may not take the place of the root's log if that would bring
//! back a laxer sandbox, another model, or messages that the model is no longer sent.

use rustc_hash::FxHashMap;

use crate::agents::Version;
use crate::agents::dsh::model::{Event, EventKind, OwnMessage, Surface};
use crate::error::{Error, Result};
use crate::rows::json::Value;

/// How a prompt or a reply reaches the model. With each kind, the model gets less of it than with the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Delivery {
    Whole,
    Retold,
    Summarised,
    Hidden,
}

/// One value that a setting was given.
struct SettingChange {
    time: Option<i64>,
    fingerprint: u64,
}

#[derive(Default)]
pub struct Choices {
    /// The key is the fingerprint of the type of the setting's rows.
    settings: FxHashMap<u64, Vec<SettingChange>>,
    /// The key is the fingerprint of a message's id. The value has the message's line too.
    deliveries: FxHashMap<u64, (Delivery, u64)>,
}

impl Choices {
    pub fn of(log: &Version, format: u32) -> Result<Self> {
        // Each message on the surface holds the ids of the prompts and replies that it stands for.
        let (mut choices, mut surface) = (Self::default(), Surface::<Vec<u64>>::default());
        log.each_line(|line| {
            let Some(event) = line.value().map(|row| Event::read(row, format)) else {
                return Ok(());
            };
            if let Some(value) = setting_in(&event) {
                let change = SettingChange { time: event.time(), fingerprint: value.fingerprint() };
                choices.settings.entry(event.type_name.fingerprint()).or_default().push(change);
            } else if event.kind.is_message() {
                choices.follow_message(line.number, &event, &mut surface);
            }
            Ok::<_, Error>(())
        })?;
        Ok(choices)
    }

    fn follow_message(&mut self, line: u64, event: &Event<'_>, surface: &mut Surface<Vec<u64>>) {
        let (span, id) = (surface.replaced_by(event), event.message().get("id"));
        let is_dialogue = matches!(event.kind, EventKind::UserMessage | EventKind::AssistantMessage);
        let (ids, delivery): (Vec<u64>, _) = match span.clone() {
            None => {
                (Vec::from_iter((is_dialogue && id.is_name()).then(|| id.fingerprint())), Delivery::Whole)
            }
            Some(span) => {
                let ids = surface.nodes()[span].iter().flat_map(|node| &node.message).copied().collect();
                match OwnMessage::of(event) {
                    Some(OwnMessage::Note) => (ids, Delivery::Hidden),
                    Some(OwnMessage::Transcript) => (ids, Delivery::Retold),
                    None => (ids, Delivery::Summarised),
                }
            }
        };
        for id in &ids {
            let (known, _) = self.deliveries.entry(*id).or_insert((delivery, line));
            *known = delivery.max(*known);
        }
        surface.insert(event.seq().unwrap_or(0), ids, span);
    }

    /// Returns the lines of the prompts and replies that are delivered in this way, in no particular order.
    pub fn lines_of(&self, wanted: Delivery) -> impl Iterator<Item = u64> {
        self.deliveries.values().filter(move |(delivery, _)| *delivery == wanted).map(|(_, line)| *line)
    }

    /// Whether this copy hides a message that `other` has and does not hide.
    pub fn hides_more_than(&self, other: &Self) -> bool {
        self.deliveries_undone_by(other).any(|delivery| delivery == Delivery::Hidden)
    }

    /// Whether `other` has made all of these choices too. It may have changed a setting again since.
    pub fn are_shared_by(&self, other: &Self) -> bool {
        let is_shared = |(name, changes): (&u64, &Vec<SettingChange>)| {
            let (Some(last), Some(theirs)) = (changes.last(), other.settings.get(name)) else { return false };
            let in_force = theirs.iter().rposition(|change| change.time <= last.time).unwrap_or(0);
            theirs[in_force..].iter().any(|change| change.fingerprint == last.fingerprint)
        };
        self.settings.iter().all(is_shared) && self.deliveries_undone_by(other).next().is_none()
    }

    fn deliveries_undone_by(&self, other: &Self) -> impl Iterator<Item = Delivery> {
        let own = self.deliveries.iter().map(|(id, (own, _))| (id, *own));
        own.filter_map(|(id, own)| other.deliveries.get(id).filter(|(theirs, _)| *theirs < own).map(|_| own))
    }
}

/// Returns the value that a row gives to a setting. An upgrade keeps each of these values as it is.
fn setting_in<'a>(event: &Event<'a>) -> Option<Value<'a>> {
    match event.kind {
        EventKind::Setting | EventKind::PlanMode => Some(event.data),
        EventKind::RequestHeader => Some(event.data.get("header").get("config").get("model")),
        _ => event.type_name.is("model/selection").then_some(event.data),
    }
}
