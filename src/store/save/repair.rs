//! Repairs a text that the judge has refused, if the user asked for that with `--repair`.
//!
//! The edited log is built in a temporary file, under no rules but those of JSON. The agent carries the edit over to
//! the rows that depend on it, and repairs the rest. The result is then judged against the stored log like any other
//! text, so the edit and its repair are one commit, and a dry run needs nothing special.
//!
//! A repair knows many ways to make a log sound, and the easiest is often to put back what the user changed. Rather
//! than teach each of them what the user meant, [`Comparison::reversal`] looks at the result, and the save is refused
//! if any part of the edit is gone from it.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::Part;
use super::attempt::{Accepted, Attempt};
use super::diff::{RowChange, diff};
use crate::agents::following::EditRepair;
use crate::agents::notes::Notes;
use crate::agents::{Host, Options, Rule, Version};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::frames::{self, FileSource, Rows, Source};
use crate::rows::json::{Scanner, Value};
use crate::rows::lines::LineObserver;
use crate::rows::quote::quote;
use crate::rows::spool::SpoolWriter;
use crate::store::Warning;
use crate::sys::fs::File;

/// Members that are nested deeper than this are compared as a whole.
const COMPARED_DEPTH: u32 = 32;

impl Attempt<'_> {
    /// Returns the repaired version of a text that met this refusal, or else the refusal.
    pub fn with_repair(
        &self,
        refusal: Error,
        text: &mut dyn Source,
        observer: LineObserver,
    ) -> Result<Option<Accepted>> {
        // A header that names another place is a wish to move or copy the session, and the refusal says how.
        let is_of_rows = matches!(refusal.code, ErrorCode::Rule(rule) if rule != Rule::HeaderPath);
        let is_wanted = self.repair && is_of_rows && refusal.kind == ErrorKind::Invalid;
        let Some(agent) =
            self.old.agent()?.edit_repair().filter(|_| is_wanted && !self.host.options().json_only)
        else {
            return Err(refusal);
        };
        let give_up = |reason: &str| {
            Err(Error {
                message: format!("{}; no repair mends that: {reason}", refusal.message),
                ..refusal.clone()
            })
        };
        let comparison = Comparison { agent, original: self.original_of(agent, text)? };
        let (original, path) = (comparison.original, &self.old.path);
        let host = JsonRulesOnly(self.host, Options { json_only: true, ..self.host.options().clone() });
        let replaced = self.part.range_in(original)?;
        let lenient = Attempt { host: &host, old: original, replaced, is_dry: true, ..self.clone() };
        let Some(edited) = lenient.judge(text, &mut |_| {})? else { return Err(refusal) };

        let mut notes = Notes::default();
        let (adjusted, deleted_types) =
            comparison.carry_over(&edited.version, &self.host.spool_dir(), &mut notes)?;
        // This second pass cuts the pieces of the replies that were adjusted.
        let Some(adjusted) = lenient.judge_whole(&adjusted, &mut |_| {})? else {
            return give_up("it would take back the whole edit");
        };
        let repaired = match agent.repair_rows(self.host, original, &adjusted.version, &mut notes)? {
            Ok(repaired) => repaired,
            Err(reason) => return give_up(&reason),
        };
        let mut repaired_text = FileSource::whole(&repaired).doing("read the repaired text", path)?;
        if let Some(reversal) = comparison.reversal(&adjusted, &deleted_types, &mut repaired_text)? {
            return give_up(&reversal);
        }

        let mut accepted =
            match (Attempt { is_written: false, ..self.clone() }).judge_whole(&repaired, observer) {
                Ok(Some(accepted)) => accepted,
                Err(error) if error.kind == ErrorKind::Invalid => return give_up(&error.message),
                outcome => return outcome,
            };
        let of_edit = edited.warnings.into_iter();
        accepted
            .warnings
            .extend(of_edit.filter(|warning| matches!(warning, Warning::SystemPromptEdited { .. })));
        accepted.notes = [edited.notes, adjusted.notes].concat();
        accepted.notes.extend(notes.into_sorted().iter().map(ToString::to_string));
        Ok(Some(Accepted { repaired_from: Some(original.clone()), ..accepted }))
    }

    /// Judges a text of the whole log. The user's own text has already passed the test for a lost end.
    fn judge_whole(&self, text: &File, observer: LineObserver) -> Result<Option<Accepted>> {
        let mut text = FileSource::whole(text).doing("read the repaired text", &self.old.path)?;
        Attempt { part: Part::Whole, replaced: 0..self.old.text.len(), allow_drop: true, ..self.clone() }
            .judge(&mut text, observer)
    }

    /// Returns the version that the text is an edit of. After a repaired save, an editor's buffer is still an edit of
    /// the version before it, unless the editor has read the log again. The rows' numbers tell which.
    fn original_of(&self, agent: &dyn EditRepair, text: &mut dyn Source) -> Result<&Version> {
        let Some(earlier) = self.earlier.filter(|_| self.part == Part::Whole) else { return Ok(self.old) };
        let mut distance = |original| {
            let (mut renumbered, mut differing) = (0, 0);
            Comparison { agent, original }.each_difference(text, |_, old, new| {
                let numbers = old.zip(new).map(|(old, new)| [old, new].map(|row| agent.number_of(row)));
                renumbered += u64::from(numbers.is_some_and(|[old, new]| old != new));
                differing += 1;
            })?;
            Result::Ok((renumbered, differing))
        };
        Ok(if distance(earlier)? <= distance(self.old)? { earlier } else { self.old })
    }
}

/// The types of rows, each as JSON text.
type RowTypes = FxHashSet<Vec<u8>>;

/// Compares texts with the version that they were made from, event by event.
#[derive(Clone, Copy)]
struct Comparison<'a> {
    agent: &'a dyn EditRepair,
    original: &'a Version,
}

impl Comparison<'_> {
    /// Calls `each` with the old and the new row of each difference, and with their line numbers. A row that has
    /// given way to another event is reported as deleted, and the other as inserted. Lines that are not JSON are
    /// passed over.
    fn each_difference(
        &self,
        text: &mut dyn Source,
        mut each: impl FnMut((u64, u64), Option<Value>, Option<Value>),
    ) -> Result<()> {
        let (mut old_scanner, mut new_scanner) = (Scanner::default(), Scanner::default());
        diff(self.original, text, |RowChange { lines_before, old, new }| {
            let old = old.as_ref().and_then(|row| old_scanner.scan(row).ok());
            let new = new.as_ref().and_then(|row| new_scanner.scan(row).ok());
            let lines = (lines_before.0 + 1, lines_before.1 + 1);
            match (old.as_ref().map(|row| row.root()), new.as_ref().map(|row| row.root())) {
                (Some(old), Some(new)) if !self.is_same_event(old, new) => {
                    each(lines, Some(old), None);
                    each(lines, None, Some(new));
                }
                (old, new) => each(lines, old, new),
            }
        })
    }

    fn is_same_event(&self, old: Value, new: Value) -> bool {
        let (old_event, new_event) = (EventName::of(old), EventName::of(new));
        old_event.kind == new_event.kind
            && (old_event.time == new_event.time || self.agent.number_of(old) == self.agent.number_of(new))
    }

    /// Returns the text of `edited` with the edit carried over to the rows that depend on it, and the types of the
    /// rows that are gone.
    fn carry_over(&self, edited: &Version, spool_dir: &Path, notes: &mut Notes) -> Result<(File, RowTypes)> {
        let (mut dependents, mut inserted_lines) = (self.agent.dependents(), FxHashSet::default());
        let mut deleted_types = RowTypes::default();
        self.each_difference(&mut edited.text.reader(), |(_, line), old, new| match (old, new) {
            (Some(old), Some(new)) => dependents.changed(old, new),
            (Some(old), None) => {
                deleted_types.insert(EventName::of(old).kind);
                dependents.deleted(old);
            }
            (None, Some(new)) => {
                inserted_lines.insert(line);
                dependents.inserted(new);
            }
            (None, None) => {}
        })?;
        let mut out = SpoolWriter::new(spool_dir).doing("make a temporary file", spool_dir)?;
        edited.each_line(|line| {
            match line
                .value()
                .map(|row| (row, dependents.adjust(row, inserted_lines.contains(&line.number), notes)))
            {
                Some((_, Some(adjusted))) => out.push(&adjusted),
                Some((row, None)) => _ = deleted_types.insert(EventName::of(row).kind),
                None => out.push(line.bytes),
            }
            Result::Ok(())
        })?;
        Ok((out.finish().doing("write a temporary file", spool_dir)?.0, deleted_types))
    }

    /// Says which part of an edit its repair has taken back, if any.
    fn reversal(
        &self,
        edited: &Accepted,
        deleted_types: &RowTypes,
        repaired: &mut dyn Source,
    ) -> Result<Option<String>> {
        let (mut original_rows, mut scanner) = (self.original.text.rows(), Scanner::default());
        let (mut removed, mut added, mut found) = (Vec::new(), Vec::new(), Ok(None));
        Comparison { original: &edited.version, ..*self }.each_difference(
            repaired,
            |(line, _), written, now| {
                let origin = edited.map.origin(line);
                match (written, now, origin.old_line) {
                    (Some(written), None, _) => removed.push((EventName::of(written), origin.is_changed)),
                    (None, Some(now), _) => added.push(EventName::of(now)),
                    (Some(written), Some(now), Some(old_line))
                        if origin.is_changed && matches!(found, Ok(None)) =>
                    {
                        found = row_at(&mut original_rows, old_line).map(|row| {
                            let before = scanner
                                .scan(&row)
                                .ok()
                                .filter(|row| self.is_same_event(row.root(), written))?;
                            let member = reversed_member([before.root(), written, now], COMPARED_DEPTH)?;
                            Some(format!(
                                "it would take back the change of {member} in a {} row",
                                EventName::of(written)
                            ))
                        });
                    }
                    _ => {}
                }
            },
        )?;
        if let Some(reversal) = found.doing("read it", &self.original.path)? {
            return Ok(Some(reversal));
        }
        // The alignment cannot pair a row whose number and time the repair has both supplied.
        for (row, is_edited) in removed {
            let is_it =
                |now: &EventName| now.kind == row.kind && (row.time.is_none() || now.time == row.time);
            match added.iter().position(is_it) {
                Some(position) => drop(added.swap_remove(position)),
                None if is_edited => {
                    return Ok(Some(format!("it would take out a {row} row that this save wrote")));
                }
                None => {}
            }
        }
        let made_up = added.iter().find(|row| deleted_types.contains(&row.kind));
        Ok(made_up.map(|row| format!("it would make up a {row} row in place of a deleted one")))
    }
}

/// The type and the time of a row, which stay when it is renumbered.
struct EventName {
    /// This is JSON text.
    kind: Vec<u8>,
    time: Option<i64>,
}

impl EventName {
    fn of(row: Value) -> Self {
        let [kind, time, first_time] = row.pick(["type", "time", "time0"], |_| {});
        Self { kind: kind.raw().to_vec(), time: time.integer().or(first_time.integer()) }
    }
}

impl std::fmt::Display for EventName {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&quote(&self.kind))
    }
}

/// Reads on to the row on this line.
fn row_at(rows: &mut Rows, line: u64) -> frames::Result<Vec<u8>> {
    while let Some(row) = rows.next_row()? {
        if row.line == line {
            return Ok(row.bytes.to_vec());
        }
    }
    Ok(Vec::new())
}

/// Returns the path of a member that the user changed, and that the repair has changed back. A text that the user wrote
/// may not be changed at all, but a number may be corrected, and an object may be completed.
fn reversed_member(values @ [before, written, now]: [Value; 3], depth: u32) -> Option<String> {
    if written.equals(before) || written.equals(now) {
        None
    } else if depth > 0 && values.iter().all(|value| value.is_object()) {
        written.members().chain(before.members()).find_map(|member| {
            let key = String::from_utf8_lossy(&member.key()).into_owned();
            reversed_member(values.map(|value| value.get(&key)), depth - 1)
        })
    } else if depth > 0
        && values.iter().all(|value| value.is_array() && value.items().count() == now.items().count())
    {
        let mut items = before.items().zip(written.items()).zip(now.items());
        items.find_map(|((before, written), now)| reversed_member([before, written, now], depth - 1))
    } else {
        (now.equals(before) || written.is_string()).then(|| written.path().to_string())
    }
}

/// A host whose options keep only the rules of JSON.
struct JsonRulesOnly<'a>(&'a dyn Host, Options);

impl Host for JsonRulesOnly<'_> {
    fn options(&self) -> &Options {
        &self.1
    }

    fn open(&self, log: &Path) -> Result<Version> {
        self.0.open(log)
    }

    fn spool_dir(&self) -> PathBuf {
        self.0.spool_dir()
    }

    fn turns_at_last_change(&self, log: &Path) -> Option<u64> {
        self.0.turns_at_last_change(log)
    }
}
