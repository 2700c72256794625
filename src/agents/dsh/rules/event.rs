//! The members that every event has, and whether its type is known.

use std::ops::RangeInclusive;

use super::formats::{CLOSED_PAYLOADS, LEGACY_FORMS, PLUGIN_SOURCES};
use super::kind::{EventType, Kind, RETIRED_TYPES};
use super::sequence::Sequence;
use super::sources::{EarlierSeqs, Sources};
use crate::agents::dsh::rules::report::{ReaderSet, Report};
use crate::agents::{Problem, Rule};
use crate::rows::json::{Member, Value};
use crate::rows::quote::sed_pattern;

/// The members of a row, whatever they hold.
pub struct Envelope<'a> {
    pub row: Value<'a>,
    pub name: Value<'a>,
    pub seq: Value<'a>,
    pub time: Value<'a>,
    pub data: Value<'a>,
    pub surface_op: Value<'a>,
    pub sources: Value<'a>,
    ignorable: Value<'a>,
    has_others: bool,
}

const KEYS: [&str; 7] = ["type", "seq", "time", "data", "surfaceOp", "sourceEventSeqs", "ignorable"];

impl<'a> Envelope<'a> {
    #[inline]
    pub fn of(row: Value<'a>) -> Self {
        let mut has_others = false;
        let [name, seq, time, data, surface_op, sources, ignorable] = row.pick(KEYS, |_| has_others = true);
        Self { row, name, seq, time, data, surface_op, sources, ignorable, has_others }
    }

    pub fn check(&self, event_type: EventType, format: u32, report: &mut Report) {
        if self.has_others {
            self.row
                .pick(KEYS, |member: Member<'_>| report.unexpected(Rule::Envelope, ReaderSet::ALL, member));
        }
        let Self { name, time, data, ignorable, .. } = *self;
        if time.integer().is_none() {
            // Only the newer readers tell -0 from 0, and not in a chunk.
            let by = if time.is_negative_zero() {
                ReaderSet::FROM_V3.when(event_type.kind != Kind::AssistantChunk)
            } else {
                ReaderSet::ALL
            };
            report.expect(Rule::Envelope, by, false, time, "a whole number");
        }
        report.expect(Rule::Envelope, ReaderSet::ALL, data.exists(), data, "there");
        let is_flag = !ignorable.exists() || ignorable.is_true();
        report.expect(Rule::Envelope, ReaderSet::ALL, is_flag, ignorable, "true or left out");
        let unknown_to = ReaderSet::ALL.without(event_type.known_to);
        if report.expect(Rule::Envelope, ReaderSet::ALL, name.is_string(), name, "a string")
            && report.concerns(unknown_to)
        {
            self.unknown_type(unknown_to, format, report);
        }
        let is_message = event_type.kind.is_surface() || event_type.kind == Kind::Steering;
        if !is_message && (self.surface_op.exists() || self.sources.exists()) {
            let by = match event_type.kind {
                // The upgrade folds a chunk into its reply, and its envelope goes.
                Kind::AssistantChunk => ReaderSet::BEFORE_V3,
                _ => event_type.known_to | ReaderSet::BEFORE_V3,
            };
            for key in ["surfaceOp", "sourceEventSeqs"] {
                report.forbid(Rule::Surface, by, self.row, key);
            }
        }
    }

    #[cold]
    fn unknown_type(&self, unknown_to: ReaderSet, format: u32, report: &mut Report) {
        let is_retired =
            LEGACY_FORMS.is_in(format) && RETIRED_TYPES.iter().any(|retired| self.name.is(retired));
        let marking_fails =
            if is_retired { ReaderSet::ALL } else { ReaderSet::FROM_V3.when(CLOSED_PAYLOADS.is_in(format)) }
                & unknown_to;
        let by = if self.ignorable.is_true() { marking_fails } else { unknown_to };
        let cause = match report.concerns(marking_fails) {
            true if is_retired => "a retired type that no release reads",
            true => {
                "a type that the harness does not know, and that its upgrade refuses even when marked ignorable"
            }
            false => "a type that the harness does not know, and the row is not marked ignorable",
        };
        let text = format!("is {}, {cause}", self.name);
        let Some(problem) = report.problem_at(Rule::UnknownType, by, self.name, text) else { return };
        let problem = Problem {
            column: 1,
            about: self.name.string(),
            ..problem.distinguished_by(self.name.fingerprint())
        };
        report.add(if report.concerns(marking_fails) {
            problem.with_fix("run `sessionfs repair`, which keeps the row whole inside one of a known type")
        } else {
            Problem { sed: self.marking_script(report.line), ..problem }
        });
    }

    /// Marks every row that starts as this one does, or else this line.
    fn marking_script(&self, line: u64) -> Option<String> {
        let start = &self.row.row()[..self.name.span().end];
        let is_type_first = start.strip_suffix(self.name.raw()) == Some(b"{\"type\":");
        let address = match sed_pattern(start).filter(|_| is_type_first) {
            Some(pattern) => format!("/^{pattern}/"),
            None => line.to_string(),
        };
        (!self.ignorable.exists()).then(|| format!("{address}s/{{/{{\"ignorable\":true,/"))
    }
}

/// A row of a known type, as the rules that relate rows see it.
pub struct Event<'a> {
    pub format: u32,
    pub name: &'static str,
    pub kind: Kind,
    pub seq: u64,
    pub row: Value<'a>,
    pub data: Value<'a>,
    pub surface_op: Value<'a>,
    pub sources: Sources<'a>,
    /// Missing unless the row is on the surface.
    pub message: Value<'a>,
    pub earlier: EarlierSeqs,
    /// Whether half of a surrogate pair is anywhere in the row.
    pub has_lone_surrogate: bool,
    sequence: &'a Sequence,
}

impl<'a> Event<'a> {
    #[inline]
    pub fn new(
        envelope: &Envelope<'a>,
        event_type: EventType,
        format: u32,
        seq: u64,
        sequence: &'a Sequence,
        report: &mut Report,
    ) -> Self {
        let EventType { name, kind, .. } = event_type;
        let Envelope { row, data, surface_op, .. } = *envelope;
        let earlier = EarlierSeqs::new(seq, sequence);
        let message = match kind {
            Kind::UserMessage => data,
            _ if kind.is_surface() => data.get("message"),
            _ => envelope.name.get("message"),
        };
        let sources = Sources::read(envelope.sources, kind, format, earlier, report);
        Self {
            format,
            name,
            kind,
            seq,
            row,
            data,
            surface_op,
            sources,
            message,
            earlier,
            has_lone_surrogate: false,
            sequence,
        }
    }

    /// Whether an earlier fault makes one of these seqs doubtful. If so, suspends the rule here.
    pub fn suspends_if_doubtful(&self, rule: Rule, seqs: RangeInclusive<u64>, report: &mut Report) -> bool {
        let is_doubtful = self.sequence.doubts(*seqs.start(), *seqs.end());
        if is_doubtful {
            report.suspend(rule);
        }
        is_doubtful
    }

    /// The readers that hold turns, steps and everything else that spans rows to their structure.
    pub fn structure_readers(&self) -> ReaderSet {
        ReaderSet::FROM_V4 | ReaderSet::ONLY_V3.when(CLOSED_PAYLOADS.is_in(self.format))
    }

    /// The readers that hold payloads to closed shapes.
    pub fn payload_readers(&self) -> ReaderSet {
        ReaderSet::FROM_V3.when(CLOSED_PAYLOADS.is_in(self.format))
    }

    pub fn is_replacement(&self) -> bool {
        self.surface_op.is_object()
    }

    /// Whether the message comes from this plugin, which has this kind of source from format 4.
    pub fn is_from(&self, source: Value<'_>, plugin: &str, kind: &str) -> bool {
        let stated = source.get("kind");
        stated.is(kind)
            || PLUGIN_SOURCES.is_in(self.format) && stated.is("plugin") && source.get("plugin").is(plugin)
    }
}
