//! Checks the rows that tie a log to other sessions: inherited rows, delivery markers, and the list of subagents.

use rustc_hash::FxHashSet;

use super::event::CheckedEvent;
use super::header::{COUNT, FirstRow, Inherited};
use super::message::NAME;
use super::shape::Shapes;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::formats::SEED_MARKER;
use crate::agents::dsh::rules::report::{ReaderSet, RuleReport};
use crate::agents::{Child, Delegation, Problem, Rule, Summary};
use crate::rows::json::Value;

/// At most this many problems wait for a later `session/end-seed` marker. Further problems are reported at once.
const MOST_HELD: usize = 10_000;

/// The rules about a session's parent and children.
#[derive(Debug)]
pub struct LineageRules {
    id: Option<Vec<u8>>,
    inherited: Inherited,
    has_parent: bool,
    has_marker: bool,
    has_gap: bool,
    /// Problems that are dropped if a later marker shows that their rows are inherited.
    held: Vec<Problem>,
    child_ids: FxHashSet<u64>,
    children: Vec<Child>,
    descriptors: u64,
    delegation: Option<Delegation>,
}

impl LineageRules {
    pub fn new(first_row: &FirstRow) -> Self {
        Self {
            id: first_row.id.clone(),
            inherited: first_row.inherited,
            has_parent: first_row.has_parent,
            has_marker: false,
            has_gap: false,
            held: Vec::new(),
            child_ids: FxHashSet::default(),
            children: Vec::new(),
            descriptors: 0,
            delegation: None,
        }
    }

    pub fn note_gap(&mut self) {
        self.has_gap = true;
    }

    /// Returns the seq of the first event that is not inherited, if the header states it.
    pub fn cut(&self) -> Option<u64> {
        if let Inherited::Count(count) = self.inherited { Some(count) } else { None }
    }

    pub fn event(&mut self, event: &CheckedEvent<'_>, shapes: &'static Shapes, report: &mut RuleReport) {
        match event.kind {
            EventKind::EndSeed if SEED_MARKER.is_in(event.format) => self.end_seed(event.data, report),
            EventKind::Delivery => self.delivery(event, report),
            EventKind::Catalog => {
                let problems = report.capture(|report| self.catalog(event, shapes, report));
                self.unless_inherited(Rule::Catalog, event.seq, problems, report);
            }
            EventKind::Descriptor if self.cut().is_none_or(|cut| event.seq >= cut) => {
                self.descriptors += 1;
                self.delegation = described(event.data).filter(|_| self.descriptors == 1);
            }
            _ => {}
        }
    }

    pub fn finish(self, events: u64, report: &mut RuleReport, summary: &mut Summary) {
        let lack = match self.inherited {
            Inherited::Count(count) if count > events => {
                Some(format!("seedLength is {count}, but the log has only {events} events"))
            }
            Inherited::UpToMarker if !self.has_marker => {
                Some("isSeeded is true, but no session/end-seed has data.inherited".to_owned())
            }
            _ => None,
        };
        let is_excused = self.has_gap && lack.is_some();
        if is_excused {
            report.suspend_lines(Rule::Seed, 1..2);
        } else if let Some(message) = lack {
            report.add(Problem {
                refused_by: report.readers(ReaderSet::ALL),
                ..Problem::new(Rule::Seed, 1, message)
            });
        }
        for problem in self.held {
            if self.has_marker {
                report.add(problem)
            } else {
                report.suspend_lines(problem.rule, problem.line..problem.line + 1)
            }
        }
        (summary.children, summary.delegation) = (self.children, self.delegation);
    }

    fn end_seed(&mut self, data: Value<'_>, report: &mut RuleReport) {
        if !report.expect(Rule::Seed, ReaderSet::ALL, data.is_object(), data, "an object") {
            self.has_gap = true;
        }
        let mark = data.get("inherited");
        if !mark.is_true() {
            return;
        }
        match self.inherited {
            Inherited::None => {
                report.fault(Rule::Seed, ReaderSet::ALL, mark, "is true, but the header's isSeeded is false")
            }
            Inherited::Unknown => report.suspend(Rule::Seed),
            Inherited::Count(_) | Inherited::UpToMarker => {}
        }
        (self.has_marker, self.descriptors, self.delegation) = (true, 0, None);
        self.held.clear();
        self.children.clear();
        self.child_ids.clear();
    }

    /// Reports these problems unless their row is inherited, or holds them back until that is known.
    fn unless_inherited(&mut self, rule: Rule, seq: u64, problems: Vec<Problem>, report: &mut RuleReport) {
        match self.inherited {
            Inherited::Unknown => report.suspend(rule),
            Inherited::Count(cut) if seq < cut => {}
            Inherited::UpToMarker if self.held.len() < MOST_HELD => self.held.extend(problems),
            _ => problems.into_iter().for_each(|problem| report.add(problem)),
        }
    }

    fn delivery(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) {
        let (data, by) = (event.data, event.structure_readers());
        if !report.expect(Rule::Delivery, by, data.is_object(), data, "an object") {
            return;
        }
        let [version, through, id] = data.pick(["sessionFormatVersion", "throughSeq", "sessionId"], |_| {});
        let format = if version.exists() { version.count() } else { Some(0) };
        report.expect(Rule::Delivery, by, format.is_some(), version, COUNT);
        let claims_upgrade = match format {
            Some(3) => event.payload_readers(),
            Some(claimed @ 4..) if claimed > event.format.into() => ReaderSet::since(claimed),
            _ => ReaderSet::NONE,
        };
        report.expect(Rule::Delivery, claims_upgrade, false, version, "no newer than the log's own format");
        if format != Some(event.format.into()) {
            return;
        }
        event.earlier.seq(through, by, report);
        if !report.expect(Rule::Delivery, by, id.is_name(), id, NAME) {
            return;
        }
        let Some(own) = &self.id else { return report.suspend(Rule::Delivery) };
        let problem = (id.bytes().as_deref() != Some(own))
            .then(|| report.problem_expecting(Rule::Delivery, by, id, "the id in the header"));
        if self.has_parent {
            self.unless_inherited(Rule::Delivery, event.seq, problem.flatten().into_iter().collect(), report);
        } else {
            report.add(problem.flatten());
        }
    }

    fn catalog(&mut self, event: &CheckedEvent<'_>, shapes: &'static Shapes, report: &mut RuleReport) {
        shapes.check("catalogEntry", event.data, Rule::Catalog, ReaderSet::ALL, report);
        let [version, id, created_at, mode, label] =
            event.data.pick(["version", "childId", "childCreatedAt", "mode", "label"], |_| {});
        report.expect(Rule::Catalog, ReaderSet::ONLY_V3, version.number() == Some(0.0), version, "0");
        let by = if created_at.is_negative_zero() { ReaderSet::FROM_V4 } else { ReaderSet::ALL };
        report.expect(Rule::Catalog, by, created_at.count().is_some(), created_at, COUNT);
        let is_new = self.child_ids.insert(id.fingerprint());
        report.expect(
            Rule::Catalog,
            ReaderSet::FROM_V4,
            is_new || !id.is_string(),
            id,
            "a child that is not listed yet",
        );
        if let (true, Some(id), Some(created_at), Some(mode)) =
            (is_new, id.string(), created_at.count(), mode.string())
        {
            let delegation = Delegation { mode, label: label.string() };
            self.children.push(Child { line: report.line, seq: event.seq, id, created_at, delegation });
        }
    }
}

/// Returns what a `subagent/descriptor` says, if the upgrade of the parent's log would accept it.
fn described(data: Value<'_>) -> Option<Delegation> {
    let [version, provider, mode, label] = data.pick(["version", "provider", "mode", "label"], |_| {});
    let mode = match version.count()? {
        1 => "continuable",
        2 | 3 => ["continuable", "one-shot"].into_iter().find(|known| mode.is(known))?,
        _ => return None,
    };
    let is_labelled = label.is_string() || !label.exists() && mode == "one-shot";
    (provider.is_string() && is_labelled).then(|| Delegation { mode: mode.to_owned(), label: label.string() })
}
