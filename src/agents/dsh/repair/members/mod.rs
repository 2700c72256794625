//! The members pass, which corrects the JSON member that a fault names with the smallest change that can work.
//!
//! A faulty member gets a substitute if there is one, and is removed otherwise. If the member is missing or essential
//! and has no substitute, the fault passes to the value that contains it. From `data` it passes to the whole row,
//! which then goes into a carrier row. So each round makes progress, and whatever a row loses is kept.

mod substitutes;

use std::io;

use super::changes::{RepairRecord, a_row};
use super::faults::{ByLine, Fault};
use crate::agents::dsh::model::Event;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::MeteredSurface;
use crate::agents::dsh::model::formats::{CHUNK_ROWS, PLUGIN_SOURCES, SYSTEM_MESSAGES};
use crate::agents::{Flaw, Rule};
use crate::rows::json::{MemberPath, PathSegment, Value};
use crate::rows::splice::{Splice, quoted};
use crate::rows::spool::{Spool, SpoolWriter};
pub use substitutes::empty_system_prompt;
use substitutes::{FaultyMember, Substitute, substitute};

/// What the members pass knows about the log when it reaches a row.
pub struct RowContext {
    pub format: u32,
    /// This is true if every release that matters skips an unknown row once it is marked `ignorable`.
    pub marking_suffices: bool,
    /// This is the header's id, as JSON text.
    pub session_id: Vec<u8>,
    /// If this is true, each faulty row is carried whole, with no attempt to correct its members.
    pub is_last_resort: bool,
    pub line: u64,
    pub last_time: i64,
    /// These are the provider and the model of the last request, as JSON text.
    pub route: [Option<Vec<u8>>; 2],
    /// This is the surface before the row, from which a compaction gets its count of tokens.
    pub surface: MeteredSurface,
}

/// Corrects the rows that `faults` name, which must be ordered by line. Returns `None` if no row changed.
pub fn repair(
    rows: &Spool,
    faults: &[Fault],
    mut context: RowContext,
    mut out: SpoolWriter,
    changes: &mut RepairRecord,
) -> io::Result<Option<Spool>> {
    let (mut faults, mut has_changed) = (ByLine::new(faults), false);
    rows.each(|row| {
        context.line += 1;
        let own = faults.of_next_row();
        if own.is_empty() {
            out.push(row.row());
        } else {
            has_changed = true;
            let repaired = repair_row(row, own, &context, changes);
            out.push(&repaired.unwrap_or_else(|| give_up(row, &context, changes)));
        }
        let event = Event::read(row, context.format);
        context.surface.follow(&event);
        context.last_time = event.time().unwrap_or(context.last_time);
        if row.get("type").is("request/header") {
            let config = row.get("data").get("header").get("config");
            context.route = ["provider", "model"]
                .map(|key| config.get(key).is_name().then(|| config.get(key).raw().to_vec()));
        }
    })?;
    Ok(Some(out.finish()?).filter(|_| has_changed))
}

/// Returns whether the row takes a span out of what the model is sent, as a rewind or a summary does.
fn is_withdrawal(row: Value<'_>) -> bool {
    let event = Event::of_any_format(row);
    let (operation, message) = (event.surface_op, event.message());
    let has_span = |keys: [&str; 2]| keys.iter().all(|key| operation.get(key).count().is_some());
    let is_update = ["tool/result", "system/message"].iter().any(|name| row.get("type").is(name))
        || message.get("role").is("system")
        || message.get("source").get("kind").is("tool");
    !is_update && (has_span(["start", "end"]) || has_span(["startSeq", "endSeq"]))
}

/// Returns the row that takes the place of one that cannot be corrected. That is usually a carrier. But a carrier
/// replaces no messages, so a row that withdrew some gets a stand-in, or the model would be sent them again.
fn give_up(row: Value<'_>, context: &RowContext, changes: &mut RepairRecord) -> Vec<u8> {
    if is_withdrawal(row) && !context.is_last_resort {
        changes.stand_in(row, context.format)
    } else {
        changes.carry(row, None, context.last_time)
    }
}

/// Returns the corrected row, or `None` if the row cannot be corrected.
fn repair_row(
    row: Value<'_>,
    faults: &[Fault],
    context: &RowContext,
    changes: &mut RepairRecord,
) -> Option<Vec<u8>> {
    if context.is_last_resort {
        return None;
    }
    let kind = Event::read(row, context.format).kind;
    let is_unknown = faults.iter().any(|fault| fault.rule == Rule::UnknownType);
    let mut splice = Splice::new(row);
    if let Some(name) = message_type(row, context.format).filter(|name| !row.get("type").is(name)) {
        changes.made_up(format_args!("the type {name} for a row that holds such a message"));
        changes.keep_member(row, row.get("type"));
        splice.set(row, "type", quoted(name.as_bytes()));
    } else if is_unknown {
        (context.marking_suffices && !is_withdrawal(row) && splice.set(row, "ignorable", "true"))
            .then_some(())?;
        changes.mended(format_args!("marked {} ignorable, so that DSH passes over it", a_row(row)));
    } else {
        let edits =
            faults.iter().map(|fault| edit_for(row, kind, fault, context)).collect::<Option<Vec<_>>>()?;
        edits.into_iter().for_each(|edit| edit.apply(row, &mut splice, changes));
    }
    (!splice.is_empty()).then(|| splice.finish().into_owned())
}

/// Returns the type that a row on the surface must have, judging by the message that it holds.
fn message_type(row: Value<'_>, format: u32) -> Option<&'static str> {
    let (message, is_nested) =
        (Event::of_kind(row, EventKind::Other).message(), row.get("data").get("message").exists());
    let (role, source) = (message.get("role"), message.get("source").get("kind"));
    (row.get("surfaceOp").exists() && message.get("content").is_array()).then_some(())?;
    match is_nested {
        _ if row.get("type").is("steering/message") => None,
        false => role.is("user").then_some("user/message"),
        true if source.is("model") && role.is("assistant") => Some("assistant/message"),
        true if source.is("tool") && message.get("source").get("callId").exists() => Some("tool/result"),
        true => (role.is("system")
            && SYSTEM_MESSAGES.is_in(format)
            && source.is(if PLUGIN_SOURCES.is_in(format) { "plugin" } else { "system-prompt" }))
        .then_some("system/message"),
    }
}

/// A change to one member of a row.
struct MemberEdit<'a> {
    parent: Value<'a>,
    /// The key is `None` if the parent is an array.
    key: Option<&'a str>,
    old: Value<'a>,
    /// If this is `None`, the member is removed.
    new: Option<Substitute>,
}

impl<'a> MemberEdit<'a> {
    fn of(parent: Value<'a>, key: &'a str, new: Option<Substitute>) -> Self {
        Self { parent, key: Some(key), old: parent.get(key), new }
    }

    fn apply(self, row: Value<'a>, splice: &mut Splice<'a>, changes: &mut RepairRecord) {
        let is_applied = match (&self.new, self.key) {
            (None, _) => splice.remove(self.parent, self.old),
            (Some(new), Some(key)) => splice.set(self.parent, key, new.text()),
            (Some(new), None) => splice.replace(self.old, new.text()),
        };
        if !is_applied {
            return;
        }
        let member = format!("{} of {}", without_indexes(self.old.path()), a_row(row));
        match self.new {
            Some(Substitute::Same(_)) => {
                return changes.mended(format_args!("rewrote {member} in a form that DSH reads"));
            }
            Some(Substitute::Derived(_)) if self.old.exists() => {
                changes.mended(format_args!("corrected {member}"))
            }
            Some(Substitute::Derived(_)) => changes.mended(format_args!("supplied {member}")),
            Some(Substitute::Invented(_)) => changes.made_up(member),
            None => {
                changes.mended(format_args!("set {member} aside, at a place in the log that DSH ignores"))
            }
        }
        changes.keep_member(row, self.old);
    }
}

/// Spells a path with `[]` for every index, so that the notes about the items of one array are counted together.
fn without_indexes(mut path: MemberPath) -> String {
    path.0
        .iter_mut()
        .filter(|step| matches!(step, PathSegment::Index(_)))
        .for_each(|step| *step = PathSegment::Index(0));
    path.to_string().replace("[0]", "[]")
}

/// Chooses the change that corrects a fault. Returns `None` if the whole row has to be carried.
fn edit_for<'a>(
    row: Value<'a>,
    kind: EventKind,
    fault: &'a Fault,
    context: &RowContext,
) -> Option<MemberEdit<'a>> {
    let (mut chain, mut keys) = (vec![row], Vec::new());
    for step in &fault.member.0 {
        let parent = *chain.last()?;
        let (child, key) = match step {
            PathSegment::Key(key) if parent.is_object() => (parent.get(key), key.as_str()),
            PathSegment::Index(index) => (parent.items().nth(*index)?, "[]"),
            PathSegment::Key(_) => break,
        };
        chain.push(child);
        keys.push(key);
    }
    let is_unexpected = fault.flaw == Flaw::Unexpected;
    if !is_unexpected
        && (fault.rule == Rule::Stream
            || keys.starts_with(&["data", "stream"])
            || kind == EventKind::AssistantChunk)
        && keys.first() == Some(&"data")
    {
        return detach_stream(row, kind, context.format);
    }
    while let (Some(&key), &[.., parent, old]) = (keys.last(), &chain[..]) {
        let edit = |new| Some(MemberEdit { parent, key: parent.is_object().then_some(key), old, new });
        if is_unexpected && old.exists() && keys != ["data"] {
            return edit(None);
        }
        let member = FaultyMember { row, kind, rule: fault.rule, keys: &keys, parent, old, context };
        match substitute(&member).filter(|new| new.text() != old.raw()) {
            Some(new) => return edit(Some(new)),
            None if keys.len() == 1 && !["ignorable", "sourceEventSeqs"].contains(&key) => return None,
            // A plugin's source need not have a `form`, and without one it needs no other member.
            None if !old.exists() && parent.get("kind").is("plugin") && parent.get("form").exists() => {
                return Some(MemberEdit::of(parent, "form", None));
            }
            None if old.exists() && !member.is_essential() => return edit(None),
            None => _ = (keys.pop(), chain.pop()),
        }
    }
    None
}

/// Returns the change that empties a reply's stream, or its list of chunk rows. A reply is complete without them.
fn detach_stream(row: Value<'_>, kind: EventKind, format: u32) -> Option<MemberEdit<'_>> {
    let (parent, key) =
        if CHUNK_ROWS.is_in(format) { (row, "sourceEventSeqs") } else { (row.get("data"), "stream") };
    let edit = MemberEdit::of(parent, key, Some(Substitute::Derived(b"[]".to_vec())));
    (kind == EventKind::AssistantMessage && edit.old.raw() != b"[]").then_some(edit)
}
