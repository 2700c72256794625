//! Checks packed runs of stream pieces. A run is a row in formats 0 and 1, and a record in `data.stream` afterwards.

use super::header::COUNT;
use super::known_types::PACKED_TYPES;
use crate::agents::Rule;
use crate::agents::dsh::rules::report::{ReaderSet, RuleReport};
use crate::rows::json::{MAX_SAFE_INTEGER, Value};

/// Consecutive stream pieces of one content block.
pub struct PackedRun<'a> {
    /// The type of the block: `text`, `reasoning` or `tool-call`.
    pub block_type: &'static str,
    pub index: Value<'a>,
    pub pieces: Value<'a>,
    pub id: Value<'a>,
    pub name: Value<'a>,
    /// The number of pieces, or `None` if the run is too malformed to tell.
    pub count: Option<u64>,
}

/// A run of pieces that is stored as a row, as in formats 0 and 1.
pub struct PackedRow<'a> {
    pub seq: Value<'a>,
    pub turn: Value<'a>,
    pub step: Value<'a>,
    pub run: PackedRun<'a>,
}

impl<'a> PackedRow<'a> {
    #[inline]
    pub fn read(row: Value<'a>, name: &'static str, report: &mut RuleReport) -> Self {
        let mut unexpected = |member| report.unexpected(Rule::Packed, ReaderSet::ALL, member);
        let [_, seq, time, data] = row.pick(["type", "seq0", "time0", "data"], &mut unexpected);
        let [turn, step, index, gaps, pieces, id, tool] = if name == "tool-call-chunks" {
            data.pick(["turn", "step", "index", "dt", "args", "id", "name"], unexpected)
        } else {
            let [turn, step, index, gaps, pieces] =
                data.pick(["turn", "step", "index", "dt", "texts"], unexpected);
            [turn, step, index, gaps, pieces, pieces.get("id"), pieces.get("name")]
        };
        report.seq = seq.count();
        let mut run = PackedRun::new(name, index, pieces, id, tool);
        if report.expect(Rule::Packed, ReaderSet::ALL, data.is_object(), data, "an object") {
            for count in [turn, step] {
                check_count(count, Rule::Packed, ReaderSet::ALL, report);
            }
            run.check(time, gaps, Rule::Packed, ReaderSet::ALL, report);
        }
        Self { seq, turn, step, run }
    }
}

impl<'a> PackedRun<'a> {
    fn new(
        record_type: &'static str,
        index: Value<'a>,
        pieces: Value<'a>,
        id: Value<'a>,
        name: Value<'a>,
    ) -> Self {
        Self {
            block_type: record_type.strip_suffix("-chunks").unwrap_or(record_type),
            index,
            pieces,
            id,
            name,
            count: None,
        }
    }

    /// Reads and checks a record of `data.stream`. Returns `None` if the record is not a packed run.
    pub fn from_record(record: Value<'a>, by: ReaderSet, report: &mut RuleReport) -> Option<Self> {
        let kind = record.get("type");
        let name = PACKED_TYPES.into_iter().find(|name| kind.is(name))?;
        let unexpected = |member| report.unexpected(Rule::Stream, by, member);
        let [_, time, index, gaps, pieces, id, tool] = if name == "tool-call-chunks" {
            record.pick(["type", "time0", "index", "dt", "args", "id", "name"], unexpected)
        } else {
            let [kind, time, index, gaps, pieces] =
                record.pick(["type", "time0", "index", "dt", "texts"], unexpected);
            [kind, time, index, gaps, pieces, pieces.get("id"), pieces.get("name")]
        };
        let mut run = Self::new(name, index, pieces, id, tool);
        run.check(time, gaps, Rule::Stream, by, report);
        Some(run)
    }

    fn check(
        &mut self,
        time: Value<'_>,
        gaps: Value<'_>,
        rule: Rule,
        by: ReaderSet,
        report: &mut RuleReport,
    ) {
        check_count(self.index, rule, by, report);
        if self.block_type == "tool-call" {
            for text in [Some(self.id), Some(self.name).filter(|name| name.exists())].into_iter().flatten() {
                let by = if text.is_string() { by & ReaderSet::FROM_V3 } else { by };
                report.expect(rule, by, text.is_name(), text, "a string that is not empty");
            }
        }
        let (mut count, mut are_strings) = (0, true);
        for piece in self.pieces.items() {
            count += 1;
            are_strings &= piece.is_string();
        }
        report.expect(rule, by, count > 0 && are_strings, self.pieces, "one or more strings");

        let start = time.integer().or_else(|| negative_zero(time, rule, report));
        report.expect(rule, by, start.is_some(), time, "a whole number");
        let (mut end, mut gap_count, mut is_safe) = (start.unwrap_or(0), 0, true);
        for gap in gaps.items() {
            gap_count += 1;
            let gap = match gap.integer() {
                Some(gap) => gap,
                None => negative_zero(gap, rule, report).unwrap_or(i64::MAX),
            };
            end = end.saturating_add(gap);
            is_safe &= end.abs_diff(0) <= MAX_SAFE_INTEGER;
        }
        let fits = gaps.is_array() && (count == 0 || gap_count + 1 == count);
        report.expect(rule, by, fits && is_safe, gaps, "a whole number between every two pieces");
        self.count = Some(count).filter(|_| count > 0 && fits);
    }
}

/// Returns 0 if the value is `-0`. Only the upgrade refuses `-0`, and only in a packed row.
#[cold]
fn negative_zero(value: Value<'_>, rule: Rule, report: &mut RuleReport) -> Option<i64> {
    let by = ReaderSet::FROM_V3.when(rule == Rule::Packed);
    report.expect(rule, by, !value.is_negative_zero(), value, "0");
    value.is_negative_zero().then_some(0)
}

/// Checks that the value is a count. Releases of format 0 accept any number.
#[inline]
fn check_count(value: Value<'_>, rule: Rule, by: ReaderSet, report: &mut RuleReport) {
    if value.count().is_none() {
        report.expect(
            rule,
            if value.number().is_some() { by & ReaderSet::FROM_V3 } else { by },
            false,
            value,
            COUNT,
        );
    }
}
