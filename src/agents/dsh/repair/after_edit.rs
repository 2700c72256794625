//! Repairs a log that the user has just edited, as `--repair` asks.
//!
//! An ordinary repair takes a missing row for lost and makes it up again, and takes one of two rows that disagree for
//! damaged. After an edit we know better: the user deleted that row, and changed that one. So the edit is first
//! carried over to the rows that depend on it, and the ordinary passes are left with little but renumbering.
//!
//! | The user | So |
//! |---|---|
//! | deleted a call's block, its `tool/call` or its result | the other two go as well, and so does that reply's stream |
//! | deleted a reply | its calls, their results and its rows of pieces go |
//! | changed a call's name or arguments in one of its two places | the other place follows |
//! | inserted a row | it loses its seq, which would otherwise attract the references to another row |
//!
//! What goes is not put in a carrier row, because the user meant to be rid of it. The history has it.

use std::borrow::Cow;
use std::io;

use rustc_hash::{FxHashMap, FxHashSet};

use super::changes::{RepairRecord, a_row};
use super::faults::Criteria;
use super::working_copy::{RepairResult, WorkingCopy};
use crate::agents::dsh::Dsh;
use crate::agents::dsh::model::{Event, EventKind, HeaderRow, blocks_of_type};
use crate::agents::following::{Dependents, EditRepair};
use crate::agents::notes::{Effect, Notes};
use crate::agents::{Host, Rule, Version};
use crate::error::{Context, Result};
use crate::rows::json::Value;
use crate::rows::splice::{Splice, array};
use crate::sys::fs::File;

/// The members that a call has both in its block and in its `tool/call` row.
const REPEATED_MEMBERS: [&str; 2] = ["name", "arguments"];

impl EditRepair for Dsh {
    fn number_of(&self, row: Value<'_>) -> Option<u64> {
        Event::of_any_format(row).seq()
    }

    fn dependents(&self) -> Box<dyn Dependents> {
        Box::<EditedRows>::default()
    }

    fn repair_rows(
        &self,
        host: &dyn Host,
        original: &Version,
        edited: &Version,
        notes: &mut Notes,
    ) -> Result<std::result::Result<File, String>> {
        let Some(format) = HeaderRow::scan(&edited.first_row()?, |header| header.format()).flatten() else {
            return Ok(Err("the log has no header that states its format".to_owned()));
        };
        let mut was_in_order = true;
        original.run_rules(self, host.options(), |problem| {
            was_in_order &= problem.rule != Rule::Seq;
            Ok(())
        })?;
        let spool_dir = host.spool_dir();
        let mut changes = RepairRecord::new(notes, &spool_dir).doing("make a temporary file", &spool_dir)?;
        let mut copy = WorkingCopy::read(edited, &[], spool_dir, &mut changes)?;
        // Any disorder is then the user's own, and sorting it out would move their rows back.
        copy.is_ordered = was_in_order;
        let criteria = Criteria { path: Some(&edited.path), ..Criteria::errors(host.options()) };
        let repair = || -> io::Result<_> {
            Ok(match copy.repair(format, criteria, &mut changes)? {
                RepairResult::Opens { events, .. } => Ok(copy.finish(events, None, changes)?),
                RepairResult::Refused(problem) | RepairResult::Newer(problem) => {
                    Err(format!("this fault would remain: {}: {}", problem.rule.name(), problem.message))
                }
            })
        };
        repair().doing("repair the new text", &edited.path)
    }
}

/// The turn and the step that a row states.
type Step = [Option<u64>; 2];

/// Something that a row brings to its step. A call or a reply is known by the fingerprint of its id, which need only
/// be unique within the step.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum StepPart {
    Start,
    End,
    Reply(u64),
    CallBlock(u64),
    CallRow(u64),
    Result(u64),
}

/// What one edit has done to the rows on which others depend.
#[derive(Default)]
struct EditedRows {
    /// This says how many of each part the edit added. A part that was only moved counts 0.
    added: FxHashMap<Step, FxHashMap<StepPart, i64>>,
    deleted_seqs: FxHashSet<u64>,
    /// These are the new values, as JSON text, of the members that the edit changed in only one place of a call.
    changed_members: FxHashMap<(Step, u64, &'static str), Vec<u8>>,
}

impl Dependents for EditedRows {
    fn deleted(&mut self, row: Value<'_>) {
        let event = Event::of_any_format(row);
        self.deleted_seqs.extend(event.seq());
        self.count(&event, parts_of(&event), -1);
    }

    fn inserted(&mut self, row: Value<'_>) {
        let event = Event::of_any_format(row);
        self.count(&event, parts_of(&event), 1);
    }

    fn changed(&mut self, old: Value<'_>, new: Value<'_>) {
        let (old, new) = (Event::of_any_format(old), Event::of_any_format(new));
        let (old_calls, new_calls) = (calls_in(&old), calls_in(&new));
        for &(id, before) in &old_calls {
            let Some(&(_, after)) = new_calls.iter().find(|(other, _)| *other == id) else {
                // With as many calls as before, this one has only got another id.
                let is_deleted = new_calls.len() < old_calls.len();
                self.count(&new, is_deleted.then_some(StepPart::CallBlock(id)), -1);
                continue;
            };
            for key in REPEATED_MEMBERS {
                let (place, value) = ((step_of(&new), id, key), after.get(key));
                if value.is_string()
                    && !value.equals(before.get(key))
                    && self.changed_members.remove(&place).is_none()
                {
                    self.changed_members.insert(place, value.raw().to_vec());
                }
            }
        }
    }

    fn adjust<'a>(&mut self, row: Value<'a>, is_inserted: bool, notes: &mut Notes) -> Option<Cow<'a, [u8]>> {
        let (event, mut splice) = (Event::of_any_format(row), Splice::new(row));
        if is_inserted {
            if event.seq().is_some_and(|seq| !self.deleted_seqs.contains(&seq)) {
                splice.replace(row.get(event.seq_key()), "null");
            }
            return Some(splice.finish());
        }
        let step = step_of(&event);
        let stays = match event.kind {
            EventKind::AssistantChunk | EventKind::Packed => !self.loses_stream(step),
            EventKind::ToolCall => !self.is_call_deleted(step, event.data.get("callId").fingerprint()),
            EventKind::ToolResult => !self.is_call_deleted(step, call_of_result(&event)),
            EventKind::AssistantMessage => self.remove_deleted_calls(&event, &mut splice, notes),
            _ => true,
        };
        if !stays {
            notes.add(Effect::Mended, format_args!("removed {} that depended on a deleted row", a_row(row)));
            return None;
        }
        for (id, call) in calls_in(&event) {
            for key in REPEATED_MEMBERS {
                if self
                    .changed_members
                    .get(&(step, id, key))
                    .is_some_and(|value| splice.set(call, key, value))
                {
                    notes.add(
                        Effect::Mended,
                        format_args!("gave {} the edited {key} of its call", a_row(row)),
                    );
                }
            }
        }
        Some(splice.finish())
    }
}

impl EditedRows {
    fn count(&mut self, event: &Event<'_>, parts: impl IntoIterator<Item = StepPart>, change: i64) {
        for part in parts {
            *self.added.entry(step_of(event)).or_default().entry(part).or_default() += change;
        }
    }

    /// Returns the parts that were deleted from a step. A step that was deleted whole has none, because a row that
    /// states its numbers now belongs to another step, which the user has renumbered.
    fn deleted_parts(&self, step: Step) -> impl Iterator<Item = StepPart> {
        let is_gone = |parts: &FxHashMap<StepPart, i64>| {
            [StepPart::Start, StepPart::End]
                .iter()
                .all(|part| parts.get(part).is_some_and(|added| *added < 0))
        };
        let parts = self.added.get(&step).filter(|parts| !is_gone(parts)).into_iter().flatten();
        parts.filter(|(_, added)| **added < 0).map(|(part, _)| *part)
    }

    fn is_call_deleted(&self, step: Step, id: u64) -> bool {
        let own = [StepPart::CallBlock(id), StepPart::CallRow(id), StepPart::Result(id)];
        self.deleted_parts(step).any(|part| own.contains(&part))
    }

    fn loses_stream(&self, step: Step) -> bool {
        self.deleted_parts(step).any(|part| !matches!(part, StepPart::Start | StepPart::End))
    }

    /// Takes the deleted calls out of a reply. Returns false if nothing but reasoning is left of it, since some
    /// providers refuse such a reply.
    fn remove_deleted_calls<'a>(
        &self,
        event: &Event<'a>,
        splice: &mut Splice<'a>,
        notes: &mut Notes,
    ) -> bool {
        let (message, step) = (event.message(), step_of(event));
        let content = message.get("content");
        let is_deleted = |block: Value<'_>| {
            block.get("type").is("tool-call") && self.is_call_deleted(step, block.get("id").fingerprint())
        };
        let stays: Vec<_> = content.items().map(|block| !is_deleted(block)).collect();
        if !stays.contains(&false) {
            return true;
        } else if content.items().all(|block| is_deleted(block) || block.get("type").is("reasoning")) {
            return false;
        }
        // What the provider needs to take the reply back has one entry for each block.
        let replayed = message.get("source").get("replayState").get("blocks");
        for list in [content, replayed].into_iter().filter(|list| list.items().count() == stays.len()) {
            let kept = list.items().zip(&stays).filter(|(_, stays)| **stays);
            splice.replace(list, array(kept.map(|(item, _)| item.raw())));
        }
        splice.replace(event.data.get("stream"), "[]");
        splice.replace(event.source_seqs, "[]");
        notes.add(Effect::Mended, "took a deleted call out of the reply that announced it");
        true
    }
}

fn step_of(event: &Event<'_>) -> Step {
    event.data.pick(["turn", "step"], |_| {}).map(Value::count)
}

/// Returns the calls that a row announces or starts: the id of each, and the object with its name and arguments.
fn calls_in<'a>(event: &Event<'a>) -> Vec<(u64, Value<'a>)> {
    match event.kind {
        EventKind::AssistantMessage => blocks_of_type(event.message(), "tool-call")
            .map(|block| (block.get("id").fingerprint(), block))
            .collect(),
        EventKind::ToolCall => vec![(event.data.get("callId").fingerprint(), event.data)],
        _ => Vec::new(),
    }
}

fn call_of_result(event: &Event<'_>) -> u64 {
    let source = Some(event.message().get("source")).filter(|source| source.is_object());
    source.unwrap_or(event.data).get("callId").fingerprint()
}

fn parts_of(event: &Event<'_>) -> Vec<StepPart> {
    let calls = calls_in(event).into_iter().map(|(id, _)| id);
    match event.kind {
        EventKind::StepStart => vec![StepPart::Start],
        EventKind::StepEnd => vec![StepPart::End],
        EventKind::AssistantMessage => calls
            .map(StepPart::CallBlock)
            .chain([StepPart::Reply(event.message().get("id").fingerprint())])
            .collect(),
        EventKind::ToolCall => calls.map(StepPart::CallRow).collect(),
        // Without its replacement, the call still has its first result.
        EventKind::ToolResult if !event.is_replacement() => vec![StepPart::Result(call_of_result(event))],
        _ => Vec::new(),
    }
}
