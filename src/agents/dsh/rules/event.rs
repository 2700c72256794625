//! Checks the members that every event has, and whether its type is known.

use std::ops::{Deref, RangeInclusive};

use super::known_types::{EventType, RETIRED_TYPES};
use super::sequence::Sequence;
use super::sources::{EarlierSeqs, Sources};
use crate::agents::dsh::model::formats::{CLOSED_PAYLOADS, LEGACY_FORMS, PLUGIN_SOURCES};
use crate::agents::dsh::model::{Event, EventKind};
use crate::agents::dsh::rules::report::{ReaderSet, RuleReport};
use crate::agents::{Problem, Rule};
use crate::rows::json::{Member, Value};
use crate::rows::quote::sed_pattern;

/// Checks an event's envelope, which is every member of the row apart from the contents of `data`.
pub fn check_envelope(event: &Event<'_>, event_type: EventType, format: u32, report: &mut RuleReport) {
    if event.has_other_members {
        event.row.pick(Event::KEYS, |member: Member<'_>| {
            report.unexpected(Rule::Envelope, ReaderSet::ALL, member)
        });
    }
    let Event { type_name: name, stated_time: time, data, ignorable, .. } = *event;
    if time.integer().is_none() {
        // Only releases from format 3 on tell -0 from 0, and even they accept -0 in a chunk.
        let by = if time.is_negative_zero() {
            ReaderSet::FROM_V3.when(event_type.kind != EventKind::AssistantChunk)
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
        unknown_type(event, unknown_to, format, report);
    }
    if !event.kind.is_message() && (event.surface_op.exists() || event.source_seqs.exists()) {
        let by = match event_type.kind {
            // The upgrade folds a chunk into its reply, and discards the chunk's envelope.
            EventKind::AssistantChunk => ReaderSet::BEFORE_V3,
            _ => event_type.known_to | ReaderSet::BEFORE_V3,
        };
        for key in ["surfaceOp", "sourceEventSeqs"] {
            report.forbid(Rule::Surface, by, event.row, key);
        }
    }
}

#[cold]
fn unknown_type(event: &Event<'_>, unknown_to: ReaderSet, format: u32, report: &mut RuleReport) {
    let is_retired =
        LEGACY_FORMS.is_in(format) && RETIRED_TYPES.iter().any(|retired| event.type_name.is(retired));
    let marking_fails =
        if is_retired { ReaderSet::ALL } else { ReaderSet::FROM_V3.when(CLOSED_PAYLOADS.is_in(format)) }
            & unknown_to;
    let by = if event.ignorable.is_true() { marking_fails } else { unknown_to };
    let cause = match report.concerns(marking_fails) {
        true if is_retired => "a retired type that no release reads",
        true => {
            "a type of event that DSH does not know, and refuses in a log of this old format even if \
             the row is marked ignorable"
        }
        false => "a type of event that DSH does not know, and the row does not tell DSH to ignore it",
    };
    let text = format!("is {}, {cause}", event.type_name);
    let Some(problem) = report.problem_at(Rule::UnknownType, by, event.type_name, text) else { return };
    let problem = Problem {
        column: 1,
        about: event.type_name.string(),
        ..problem.distinguished_by(event.type_name.fingerprint())
    };
    report.add(if report.concerns(marking_fails) {
        problem.with_fix("run `sessionfs repair`, which keeps the row at a place in the log that DSH ignores")
    } else {
        Problem { sed: marking_script(event, report.line), ..problem }
    });
}

/// Returns a sed script that marks as ignorable every row that starts with this row's type. If the type is not the
/// row's first member, the script marks only this line.
fn marking_script(event: &Event<'_>, line: u64) -> Option<String> {
    let start = &event.row.row()[..event.type_name.span().end];
    let is_type_first = start.strip_suffix(event.type_name.raw()) == Some(b"{\"type\":");
    let address = match sed_pattern(start).filter(|_| is_type_first) {
        Some(pattern) => format!("/^{pattern}/"),
        None => line.to_string(),
    };
    (!event.ignorable.exists()).then(|| format!("{address}s/{{/{{\"ignorable\":true,/"))
}

/// An event whose envelope has been checked, with what the rules that relate rows need to know about it.
pub struct CheckedEvent<'a> {
    event: Event<'a>,
    pub format: u32,
    /// The name of the event's type. It is empty if neither the writer nor the target knows the type.
    pub name: &'static str,
    /// The seq that the rules assign to the event, even if the row states none.
    pub seq: u64,
    pub sources: Sources<'a>,
    /// The value where DSH looks for the message. It is missing unless the event's type holds a message.
    pub message: Value<'a>,
    pub earlier: EarlierSeqs,
    /// Whether the row contains half of a surrogate pair anywhere.
    pub has_lone_surrogate: bool,
    sequence: &'a Sequence,
}

impl<'a> Deref for CheckedEvent<'a> {
    type Target = Event<'a>;

    #[inline]
    fn deref(&self) -> &Event<'a> {
        &self.event
    }
}

impl<'a> CheckedEvent<'a> {
    #[inline]
    pub fn new(
        event: Event<'a>,
        name: &'static str,
        format: u32,
        seq: u64,
        sequence: &'a Sequence,
        report: &mut RuleReport,
    ) -> Self {
        let earlier = EarlierSeqs::new(seq, sequence);
        let message = match event.kind {
            EventKind::UserMessage => event.data,
            kind if kind.is_message() => event.data.get("message"),
            _ => event.type_name.get("message"),
        };
        let sources = Sources::read(event.source_seqs, event.kind, format, earlier, report);
        Self { event, format, name, seq, sources, message, earlier, has_lone_surrogate: false, sequence }
    }

    /// Returns whether an earlier fault makes any of these seqs doubtful, and if so suspends the rule for this row.
    pub fn suspends_if_doubtful(
        &self,
        rule: Rule,
        seqs: RangeInclusive<u64>,
        report: &mut RuleReport,
    ) -> bool {
        let is_doubtful = self.sequence.doubts(*seqs.start(), *seqs.end());
        if is_doubtful {
            report.suspend(rule);
        }
        is_doubtful
    }

    /// Returns the releases that check the structure between this log's rows, such as the nesting of turns and steps.
    pub fn structure_readers(&self) -> ReaderSet {
        ReaderSet::FROM_V4 | ReaderSet::ONLY_V3.when(CLOSED_PAYLOADS.is_in(self.format))
    }

    /// Returns the releases that require this log's payloads to have exactly the known members.
    pub fn payload_readers(&self) -> ReaderSet {
        ReaderSet::FROM_V3.when(CLOSED_PAYLOADS.is_in(self.format))
    }

    /// Whether a message's `source` names this plugin. From format 4 on, the plugin has a `kind` of its own instead.
    pub fn is_from(&self, source: Value<'_>, plugin: &str, kind: &str) -> bool {
        let stated = source.get("kind");
        stated.is(kind)
            || PLUGIN_SOURCES.is_in(self.format) && stated.is("plugin") && source.get("plugin").is(plugin)
    }
}
