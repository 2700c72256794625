//! Checks that DSH can add up a log's tokens.
//!
//! When DSH opens a log, it adds up the token counts in JavaScript's arithmetic, and fails unless each sum is a whole
//! number, 0 or more. A value of the wrong type is therefore a fault only if the final sum is wrong. So each sum
//! keeps a problem for every suspect value, and those problems are reported or dropped at the end of the log.

use super::event::CheckedEvent;
use super::header::COUNT;
use crate::agents::dsh::model::formats::WRAPPED_RESULTS;
use crate::agents::dsh::model::{EventKind, MeteredSurface, span_keys};
use crate::agents::dsh::rules::report::{ReaderSet, RuleReport};
use crate::agents::{Problem, Rule};
use crate::rows::json::{Type, Value};

const BUCKETS: [&str; 4] = ["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"];
const MOST_SUSPECTS: usize = 1000;
const NESTED_RESULTS: u32 = 16;

/// A JavaScript value, as far as addition and subtraction can tell.
#[derive(Debug)]
enum JsValue {
    Number(f64),
    Text(String),
}

impl Default for JsValue {
    fn default() -> Self {
        Self::Number(0.0)
    }
}

impl JsValue {
    fn of(value: Value<'_>) -> Self {
        match value.kind() {
            Type::Missing => Self::Number(f64::NAN),
            Type::Null | Type::Bool => Self::Number(f64::from(value.is_true())),
            Type::Number => Self::Number(value.number().unwrap_or(f64::NAN)),
            Type::String => Self::Text(value.string().unwrap_or_default()),
            Type::Array | Type::Object => {
                let inner = value.raw().strip_prefix(b"[").and_then(|rest| rest.strip_suffix(b"]"));
                Self::Text(String::from_utf8_lossy(inner.unwrap_or(b"object")).into_owned())
            }
        }
    }

    fn number(&self) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Text(text) if text.trim().is_empty() => 0.0,
            Self::Text(text) => text.trim().parse().unwrap_or(f64::NAN),
        }
    }

    fn added_to(&self, sum: f64) -> Self {
        match self {
            Self::Number(number) => Self::Number(sum + number),
            Self::Text(text) => Self::Text(format!("{sum}{text}")),
        }
    }

    fn is_count(&self) -> bool {
        matches!(self, Self::Number(number) if number.fract() == 0.0 && (0.0..(1_u64 << 53) as f64).contains(number))
    }
}

/// The running total of one kind of token.
#[derive(Debug, Default)]
struct TokenSum {
    total: JsValue,
    last: JsValue,
    suspects: Vec<Problem>,
}

/// What a compaction says about the next row: the span that the row replaces, and the tokens in that span.
#[derive(Debug)]
struct CompactedSpan {
    ends: (u64, u64),
    tokens: f64,
    is_overcount: bool,
    suspect: Option<Problem>,
}

/// The rules about token counts, which repeat DSH's arithmetic.
#[derive(Debug, Default)]
pub struct TokenMeter {
    sums: [TokenSum; 4],
    /// The turn and step of the last usage. A further usage in the same step supersedes that usage.
    last_position: Option<[Option<u64>; 2]>,
    /// The problems in the last usage, from which alone DSH works out how full the context is.
    pressure: Vec<Problem>,
    claim: Option<CompactedSpan>,
    /// The surface is followed only for a release of format 0, which fails if `surface_tokens` ends below zero.
    surface: MeteredSurface,
    surface_tokens: f64,
    /// The compactions that subtract more tokens than their spans have.
    overcounts: Vec<Problem>,
    has_gap: bool,
}

impl TokenMeter {
    /// Notes a row that the meter does not read. A compaction's token count applies only to the very next row.
    pub fn interrupt(&mut self) {
        self.claim = None;
    }

    /// Notes that rows are missing here, so that the tokens on the surface are no longer known.
    pub fn note_gap(&mut self) {
        self.interrupt();
        self.has_gap = true;
    }

    pub fn event(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) {
        let (claim, data) = (self.claim.take(), event.data);
        if report.concerns(ReaderSet::BEFORE_V3) {
            self.surface_tokens += self.surface.follow(event) as f64;
        }
        match event.kind {
            EventKind::CompactionSummary | EventKind::CompactionPrune => {
                self.claim = read_compacted_span(data, self.surface.compacted_by(event), report)
            }
            EventKind::RetryStarted if self.last_position == Some(position(data)) => {
                self.last_position = None
            }
            EventKind::AssistantMessage | EventKind::AssistantAttempt => {
                let stated = Some(data.get("usage"))
                    .filter(|usage| usage.exists() && event.kind == EventKind::AssistantMessage);
                if let Some(usage) = stated.or_else(|| streamed_usage(data.get("stream"), report)) {
                    self.usage(data, usage, report);
                }
            }
            _ => {}
        }
        if event.kind.is_message() {
            self.measure(event, claim, report);
        }
    }

    pub fn usage(&mut self, data: Value<'_>, usage: Value<'_>, report: &mut RuleReport) {
        // Releases from format 3 on skip a usage chunk that has no `usage`.
        let by = if usage.exists() { ReaderSet::ALL } else { ReaderSet::BEFORE_V3 };
        if !report.expect(Rule::Projection, by, usage.is_object(), usage, "an object with token counts") {
            return;
        }
        let supersedes = self.last_position.replace(position(data)) == Some(position(data));
        let values = usage.pick(BUCKETS, |_| {});
        let mut pressure = JsValue::default();
        self.pressure.clear();
        for (index, (sum, value)) in self.sums.iter_mut().zip(values).enumerate() {
            let amount =
                if index >= 2 && value.is_nullish() { JsValue::default() } else { JsValue::of(value) };
            // A count this large can push the sum beyond JavaScript's safe integers.
            if !amount.is_count() || amount.number() > 1e15 {
                let suspect = report.problem_expecting(Rule::Projection, ReaderSet::ALL, value, COUNT);
                self.pressure.extend(suspect.clone().filter(|_| index != 1));
                sum.suspects.extend(suspect.filter(|_| sum.suspects.len() < MOST_SUSPECTS));
            }
            if index != 1 && matches!(pressure, JsValue::Number(_)) {
                pressure = amount.added_to(pressure.number());
            }
            sum.total =
                amount.added_to(sum.total.number() - if supersedes { sum.last.number() } else { 0.0 });
            sum.last = amount;
        }
        if pressure.is_count() {
            self.pressure.clear();
        }
    }

    pub fn finish(self, report: &mut RuleReport) {
        let wrong_sums =
            self.sums.into_iter().filter(|sum| !sum.total.is_count()).flat_map(|sum| sum.suspects);
        if self.has_gap {
            for Problem { line, .. } in &self.overcounts {
                report.suspend_lines(Rule::Projection, *line..line + 1);
            }
        }
        let overdrawn = self.overcounts.into_iter().filter(|_| self.surface_tokens < 0.0 && !self.has_gap);
        let mut problems: Vec<Problem> = wrong_sums.chain(self.pressure).chain(overdrawn).collect();
        problems.sort_by_key(|problem| problem.line);
        problems.into_iter().for_each(|problem| report.add(problem));
    }

    fn measure(&mut self, event: &CheckedEvent<'_>, claim: Option<CompactedSpan>, report: &mut RuleReport) {
        let content = event.message.get("content");
        let is_counted = !event.is_replacement() || claim.is_some();
        check_lengths(
            content,
            event,
            if is_counted { ReaderSet::ALL } else { ReaderSet::ONLY_V3 },
            NESTED_RESULTS,
            report,
        );
        let Some(claim) = claim else { return };
        let [start, end] = span_keys(event.format).map(|key| event.surface_op.get(key).count());
        let Some(ends) = start.zip(end) else { return };
        if claim.ends != ends {
            report.expect(
                Rule::Projection,
                ReaderSet::ALL,
                false,
                event.surface_op,
                "the shadowedRange of the row before",
            );
        } else if event.kind == EventKind::SystemMessage {
            report.fault(
                Rule::Projection,
                ReaderSet::FROM_V4,
                event.row,
                "is a system message that stands in for a compacted span",
            );
        }
        self.surface_tokens -= claim.tokens;
        match claim.suspect {
            Some(suspect) if claim.tokens.fract() != 0.0 => report.add(suspect),
            Some(suspect) if claim.is_overcount && self.overcounts.len() < MOST_SUSPECTS => {
                self.overcounts.push(suspect)
            }
            _ => {}
        }
    }
}

fn position(data: Value<'_>) -> [Option<u64>; 2] {
    data.pick(["turn", "step"], |_| {}).map(Value::count)
}

/// `due` is the number of tokens that a release of format 0 counts in the span.
fn read_compacted_span(data: Value<'_>, due: u64, report: &RuleReport) -> Option<CompactedSpan> {
    let [range, stated] = data.pick(["shadowedRange", "shadowedTokenCount"], |_| {});
    let tokens = JsValue::of(stated).number();
    let by = match tokens {
        _ if !tokens.is_finite() => ReaderSet::ALL,
        _ if tokens.fract() != 0.0 => ReaderSet::BEFORE_V3 | ReaderSet::FROM_V4,
        _ => ReaderSet::BEFORE_V3,
    };
    let is_overcount = report.concerns(ReaderSet::BEFORE_V3) && tokens > due as f64;
    let suspect = if is_overcount && tokens.fract() == 0.0 {
        let text =
            format!("is {stated}, but the span has {due} tokens, so the session's total ends below zero");
        report
            .problem_at(Rule::Projection, by, stated, text)
            .map(|problem| problem.with_fix(format!("make it {due}, or run `sessionfs repair --warnings`")))
    } else {
        report.problem_expecting(Rule::Projection, by, stated, "the number of tokens in the span")
    };
    let ends = range.get("start").count().zip(range.get("end").count())?;
    Some(CompactedSpan { ends, tokens, is_overcount, suspect })
}

/// Returns the usage in a stream's last usage chunk. DSH searches from the end, and fails on a `null` on the way.
fn streamed_usage<'a>(stream: Value<'a>, report: &mut RuleReport) -> Option<Value<'a>> {
    let chunk_of =
        |record: Value<'a>| if record.get("type").is("chunk") { record.get("chunk") } else { record };
    let stops = |record: &Value<'a>| {
        chunk_of(*record).is_nullish()
            || record.get("chunk").get("type").is("usage") && record.get("type").is("chunk")
    };
    let chunk = chunk_of(stream.items().filter(stops).last()?);
    report.expect(Rule::Projection, ReaderSet::ALL, !chunk.is_nullish(), chunk, "an object");
    Some(chunk.get("usage")).filter(|usage| usage.exists())
}

/// Checks that DSH can take the length of each text. On `null` every release throws. Any other value without a length
/// makes the sum NaN, which the releases in `spoils` refuse.
fn check_lengths(
    content: Value<'_>,
    event: &CheckedEvent<'_>,
    spoils: ReaderSet,
    depth: u32,
    report: &mut RuleReport,
) {
    for block in content.items() {
        report.expect(Rule::Projection, ReaderSet::ALL, !block.is_nullish(), block, "an object");
        let [kind, text, name, arguments, inner] =
            block.pick(["type", "text", "name", "arguments", "content"], |_| {});
        let mut measure = |value: Value<'_>| {
            let by = if value.is_nullish() { ReaderSet::ALL } else { spoils };
            report.expect(Rule::Projection, by, value.is_string() || value.is_array(), value, "a string");
        };
        if kind.is("text") || kind.is("reasoning") {
            measure(text);
        } else if kind.is("tool-call") {
            [name, arguments].into_iter().for_each(measure);
        } else if kind.is("tool-result") && WRAPPED_RESULTS.is_in(event.format) && depth > 0 {
            report.expect(
                Rule::Projection,
                ReaderSet::ALL,
                inner.is_array() || inner.is_string(),
                inner,
                "an array",
            );
            check_lengths(inner, event, spoils, depth - 1, report);
        }
    }
}
