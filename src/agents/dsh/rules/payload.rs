//! Checks what an upgrade from format 2 or older requires of an event's `data`: its shape, and the relations between
//! its members.

use rustc_hash::FxHashSet;

use super::event::CheckedEvent;
use super::known_types::DESCRIPTOR_VERSION;
use super::message::queued_messages;
use super::shape::Shapes;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::rules::report::{ReaderSet, RuleReport};
use crate::agents::{Problem, Rule};
use crate::rows::json::Value;

pub fn check(event: &CheckedEvent<'_>, shapes: &'static Shapes, report: &mut RuleReport) {
    let (data, by) = (event.data, event.payload_readers());
    shapes.check(event.name, data, Rule::Payload, by, report);
    if !data.is_object() {
        return;
    }
    let mut expect = |holds, at, wanted| report.expect(Rule::Payload, by, holds, at, wanted);
    match event.kind {
        EventKind::Retry => {
            let (retry, most) = (data.get("retry"), data.get("maxRetries").count());
            expect(most.is_none_or(|most| retry.count() <= Some(most)), retry, "at most maxRetries");
        }
        EventKind::CompactionSummary => {
            let output = data.get("rawOutput");
            expect(
                output.exists() || !data.get("llmStreamCall").is_true(),
                output,
                "there with llmStreamCall",
            );
        }
        EventKind::ModelPolicy => check_distinct_routes(data.get("allowedModels"), Rule::Payload, by, report),
        EventKind::Descriptor => check_descriptor(data, by, report),
        EventKind::UserMessage => check_source(data.get("source"), by, report),
        EventKind::Inbox | EventKind::TitleRequest => {
            queued_messages(event)
                .items()
                .for_each(|message| check_source(message.get("source"), by, report));
        }
        _ => {}
    }
}

pub fn check_distinct_routes(routes: Value<'_>, rule: Rule, by: ReaderSet, report: &mut RuleReport) {
    let mut seen = FxHashSet::default();
    for route in routes.items() {
        if !seen.insert(["provider", "model"].map(|key| route.get(key).fingerprint())) {
            report.fault(rule, by, route, "repeats an earlier provider and model");
        }
    }
}

fn check_descriptor(data: Value<'_>, by: ReaderSet, report: &mut RuleReport) {
    let version = data.get("version");
    if version.count() != Some(DESCRIPTOR_VERSION) {
        let member = data.members().filter(|member| member.is("version")).last();
        let sed = member.and_then(|member| {
            report.sed(data.row(), member.span(), &format!("\"version\":{DESCRIPTOR_VERSION}"))
        });
        let problem = report.problem_expecting(Rule::DescriptorVersion, by, version, DESCRIPTOR_VERSION);
        report.add(problem.map(|problem| Problem { sed, ..problem }));
    }
    let [provider, model, filter] = data.pick(["agentProvider", "agentModel", "toolFilter"], |_| {});
    for (member, partner) in [(provider, model), (model, provider)] {
        let is_paired = member.exists() || !partner.exists();
        report.expect(
            Rule::Payload,
            by,
            is_paired,
            member,
            "there: agentProvider and agentModel come together",
        );
    }
    let is_empty = filter.is_object() && filter.members().next().is_none();
    report.expect(Rule::Payload, by, !is_empty, filter, "left out, or have allow or deny");
}

fn check_source(source: Value<'_>, by: ReaderSet, report: &mut RuleReport) {
    let kind = source.get("kind");
    if kind.is("session-reference") {
        check_references(source.get("references"), by, report);
    } else if kind.is("goal") && source.get("change").is_object() {
        let change = source.get("change");
        let goal = change.get(if change.get("operation").is("clear") { "cleared" } else { "goal" });
        for (own, changed) in [("goalId", "id"), ("revision", "revision")] {
            let own = source.get(own);
            report.expect(Rule::Payload, by, own.equals(goal.get(changed)), own, "the same as in its change");
        }
    }
}

fn check_references(references: Value<'_>, by: ReaderSet, report: &mut RuleReport) {
    let mut sessions = FxHashSet::default();
    for (position, reference) in (0..).zip(references.items().filter(|reference| reference.is_object())) {
        let mut expect =
            |holds, key, wanted| report.expect(Rule::Payload, by, holds, reference.get(key), wanted);
        let count = |key| reference.get(key).count();
        expect(count("inputIndex") == Some(position), "inputIndex", "the reference's position");
        expect(sessions.insert(reference.get("sessionId").fingerprint()), "sessionId", "named only once");
        let counts = ["originalMessages", "retainedMessages", "omittedMessages", "omittedBytes"].map(count);
        if let [Some(original), Some(retained), Some(omitted), Some(omitted_bytes)] = counts {
            expect(
                retained + omitted == original,
                "omittedMessages",
                "originalMessages less retainedMessages",
            );
            let is_truncated = reference.get("truncated").is_true();
            expect(
                is_truncated == (omitted + omitted_bytes > 0),
                "truncated",
                "true exactly if something is omitted",
            );
        }
    }
}
