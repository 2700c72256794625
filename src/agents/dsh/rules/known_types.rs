//! Which releases of DSH know each type of event.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::agents::Release;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::formats::{CHUNK_ROWS, LEGACY_FORMS};
use crate::agents::dsh::rules::report::ReaderSet;
use crate::rows::json::Value;

/// The only version of `subagent/descriptor` that an upgrade accepts.
pub const DESCRIPTOR_VERSION: u64 = 3;

pub const PACKED_TYPES: [&str; 3] = ["text-chunks", "reasoning-chunks", "tool-call-chunks"];
/// Old type names in format 0, which only the upgrade understands.
const RENAMED_TYPES: [&str; 4] = ["compact/start", "compact/summary", "compact/end", "compact/prune"];
/// Types of format 0 that every release refuses, even when the row is marked ignorable.
pub const RETIRED_TYPES: [&str; 2] = ["mode/set", "request/header-delta"];

/// A type of event, with the releases that know it.
#[derive(Clone, Copy, Debug)]
pub struct EventType {
    pub name: &'static str,
    pub kind: EventKind,
    pub known_to: ReaderSet,
    is_versioned: bool,
}

impl EventType {
    const UNKNOWN: Self =
        Self { name: "", kind: EventKind::Unknown, known_to: ReaderSet::NONE, is_versioned: false };
}

/// The event types that one log's writer and the target know.
#[derive(Clone, Debug)]
pub struct KnownTypes {
    built_in: FxHashMap<&'static [u8], EventType>,
    /// The types that only a later release than the target writes.
    newer: FxHashSet<&'static str>,
    format: u32,
    target: Release,
    /// The types that the user says a plugin of theirs has registered.
    user_known: Vec<String>,
}

impl KnownTypes {
    pub fn new(format: u32, writer: Release, target: Release, mut user_known: Vec<String>) -> Self {
        user_known.extend(target.added_types(format));
        let mut built_in = FxHashMap::default();
        let mut add = |name: &'static str, by: ReaderSet| {
            let is_versioned = target.newer_signs(name, format).is_some();
            let unknown =
                EventType { name, kind: EventKind::named(name), known_to: ReaderSet::NONE, is_versioned };
            let entry = built_in.entry(name.as_bytes()).or_insert(unknown);
            entry.known_to = entry.known_to | by;
        };
        for release in [writer, target].into_iter().filter(|release| release.format() >= format) {
            release
                .types(format)
                .into_iter()
                .for_each(|name| add(name, ReaderSet::writer_of(release.format())));
        }
        if CHUNK_ROWS.is_in(format) {
            PACKED_TYPES.into_iter().for_each(|name| add(name, ReaderSet::ALL));
        }
        if LEGACY_FORMS.is_in(format) {
            add("steering/message", ReaderSet::ALL);
            RENAMED_TYPES.into_iter().for_each(|name| add(name, ReaderSet::FROM_V3));
        }
        Self { built_in, newer: target.newer_types(format), format, target, user_known }
    }

    /// Returns the part of a row which shows that a later release wrote the row: its type, or a member of its `data`.
    #[inline]
    pub fn sign_of_newer<'a>(
        &self,
        event_type: EventType,
        name: Value<'a>,
        data: Value<'a>,
    ) -> Option<Value<'a>> {
        if event_type.kind == EventKind::Unknown {
            return name.string().is_some_and(|name| self.newer.contains(name.as_str())).then_some(name);
        } else if !event_type.is_versioned {
            return None;
        }
        let signs = self.target.newer_signs(event_type.name, self.format)?;
        let version = Some(data.get("version")).filter(|version| version.count() > Some(signs.version_above));
        version.or_else(|| signs.members.iter().map(|key| data.get(key)).find(|member| member.exists()))
    }

    #[inline]
    pub fn find(&self, name: &[u8]) -> EventType {
        let is_user_known = || self.user_known.iter().any(|known| known.as_bytes() == name);
        match self.built_in.get(name) {
            Some(&known) if is_user_known() => EventType { known_to: ReaderSet::ALL, ..known },
            Some(&known) => known,
            None if is_user_known() => {
                EventType { kind: EventKind::Other, known_to: ReaderSet::ALL, ..EventType::UNKNOWN }
            }
            None => EventType::UNKNOWN,
        }
    }
}
