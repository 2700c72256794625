//! Checks the rows that refer to an earlier row by id: the end of a command, the start of a retry, and the end of a
//! dispatch. A dispatch is a tool call that is made by a program which the model wrote.

use rustc_hash::{FxHashMap, FxHashSet};

use super::event::CheckedEvent;
use super::header::COUNT;
use super::message::NAME;
use super::turns::TurnRules;
use crate::agents::Rule;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::formats::LEGACY_FORMS;
use crate::agents::dsh::rules::report::{ReaderSet, RuleReport};
use crate::rows::json::Value;

/// A dispatch that has started. `members` holds the fingerprints of the members in [`DISPATCH_KEYS`].
#[derive(Debug)]
struct Dispatch {
    members: [u64; 4],
    is_settled: bool,
}

const DISPATCH_KEYS: [&str; 4] = ["rootCallId", "parentCallId", "name", "arguments"];

/// A retry that an `llm/retry` has scheduled. `position` holds the fingerprints of its turn and step.
#[derive(Debug)]
struct Retry {
    position: [u64; 2],
    is_started: bool,
}

/// The rules about commands, dispatches and retries. Ids and other values are kept as fingerprints.
#[derive(Debug, Default)]
pub struct PairedRowRules {
    commands: FxHashSet<u64>,
    command_rows: FxHashSet<u64>,
    dispatches: FxHashMap<u64, Dispatch>,
    /// The scheduled retries, by their id and number.
    retries: FxHashMap<(u64, u64), Retry>,
    /// For each turn, step, provider and policy, the id of its retries and the number of the last retry.
    chains: FxHashMap<[u64; 4], (u64, u64)>,
    provider: Option<u64>,
    /// Whether rows were lost since the last `request/header`.
    may_have_lost_provider: bool,
    /// Whether rows were lost since the last turn began. The row that a later row refers to may be among them.
    has_gap: bool,
    /// The rules that a row has broken since the last turn began.
    broken: Vec<Rule>,
}

impl PairedRowRules {
    pub fn note_gap(&mut self) {
        (self.has_gap, self.may_have_lost_provider) = (true, true);
    }

    pub fn event(&mut self, event: &CheckedEvent<'_>, turns: &TurnRules, report: &mut RuleReport) {
        let (rule, is_in_order) = match event.kind {
            EventKind::CommandRun | EventKind::CommandDone => (Rule::Command, self.command(event, report)),
            EventKind::DispatchStart | EventKind::Dispatch => (Rule::Dispatch, self.dispatch(event, report)),
            EventKind::Retry => (Rule::Retry, self.retry(event, turns, report)),
            EventKind::RetryStarted => (Rule::Retry, self.start_retry(event, report)),
            EventKind::RequestHeader => {
                let provider = event.data.get("header").get("config").get("provider");
                (self.provider, self.may_have_lost_provider) =
                    (Some(provider.fingerprint()), !provider.is_name());
                return;
            }
            EventKind::TurnStart => return (self.has_gap, self.broken) = (false, Vec::new()),
            _ => return,
        };
        if !is_in_order && !self.broken.contains(&rule) {
            self.broken.push(rule);
        }
        if self.has_gap || self.broken.contains(&rule) {
            report.suspend(rule);
        }
    }

    /// Returns the releases that check structure, or no release if lost rows could explain the fault.
    fn unless_gap(&self, event: &CheckedEvent<'_>) -> ReaderSet {
        event.structure_readers().when(!self.has_gap)
    }

    fn command(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) -> bool {
        let (by, unless_gap) = (event.structure_readers(), self.unless_gap(event));
        let [id, kind, source] = event.data.pick(["commandId", "kind", "sourceEventSeq"], |_| {});
        self.command_rows.insert(event.seq);
        if !report.expect(Rule::Command, by, id.is_name(), id, NAME) {
            return false;
        }
        if event.kind == EventKind::CommandRun {
            return report.expect(
                Rule::Command,
                unless_gap,
                self.commands.insert(id.fingerprint()),
                id,
                "an id that no other command has",
            );
        }
        if let Some(seq) = source.exists().then(|| event.earlier.seq(source, by, report)).flatten() {
            let is_command = !event.suspends_if_doubtful(Rule::Command, seq..=seq, report)
                && self.command_rows.contains(&seq);
            report.expect(
                Rule::Command,
                by,
                kind.is("success") && !is_command,
                source,
                "left out, or a successful command's own result",
            );
        }
        report.expect(
            Rule::Command,
            unless_gap,
            self.commands.contains(&id.fingerprint()),
            id,
            "that of an earlier command/run",
        )
    }

    fn dispatch(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) -> bool {
        let (by, unless_gap) = (event.structure_readers(), self.unless_gap(event));
        let mut expect = |by, holds, at, wanted| report.expect(Rule::Dispatch, by, holds, at, wanted);
        let (id, values) = (event.data.get("subCallId"), event.data.pick(DISPATCH_KEYS, |_| {}));
        let members @ [root, parent, ..] = values.map(Value::fingerprint);
        let mut is_in_order = [id, values[0], values[1]]
            .into_iter()
            .fold(true, |all, id| all & expect(by, id.is_name(), id, NAME));
        if event.kind == EventKind::DispatchStart {
            let is_nested = parent == root
                || self.dispatches.get(&parent).is_some_and(|parent| parent.members[0] == root);
            is_in_order &= expect(unless_gap, is_nested, values[1], "the root call, or a dispatch under it");
            let is_new =
                self.dispatches.insert(id.fingerprint(), Dispatch { members, is_settled: false }).is_none();
            return is_in_order & expect(unless_gap, is_new, id, "an id that no other dispatch has");
        }
        let Some(start) = self.dispatches.get_mut(&id.fingerprint()).filter(|start| !start.is_settled) else {
            return expect(unless_gap, false, id, "that of a dispatch that has started and not ended");
        };
        start.is_settled = true;
        for ((value, own), started) in values.into_iter().zip(members).zip(start.members) {
            is_in_order &= expect(by, own == started, value, "the same as at the dispatch's start");
        }
        is_in_order
    }

    fn retry(&mut self, event: &CheckedEvent<'_>, turns: &TurnRules, report: &mut RuleReport) -> bool {
        let keys = ["turn", "step", "provider", "policyKey", "retryId", "retry"];
        let [turn, step, provider, policy, stated_id, stated] = event.data.pick(keys, |_| {});
        if turns.is_unsure() || self.may_have_lost_provider {
            report.suspend(Rule::Retry);
        }
        let (by, unless_gap) = (event.structure_readers(), self.unless_gap(event));
        let mut expect = |by, holds, at, wanted| report.expect(Rule::Retry, by, holds, at, wanted);
        let chain @ [turn_print, step_print, ..] = [turn, step, provider, policy].map(Value::fingerprint);
        let prior = self.chains.get(&chain).copied();
        // The upgrade from format 0 supplies a missing id.
        let is_implied = LEGACY_FORMS.is_in(event.format) && !stated_id.exists();
        let id = if is_implied { prior.map_or(event.seq, |(id, _)| id) } else { stated_id.fingerprint() };
        let next = prior.map_or(1, |(_, number)| number + 1);
        let number = stated.count().unwrap_or(next);

        let unless_unsure = by.when(!turns.is_unsure());
        let keeps_id = prior.map_or(!self.retries.contains_key(&(id, 1)), |(prior, _)| prior == id);
        let is_in_order =
            expect(
                unless_unsure,
                turn.count().is_some() && turn.count() == turns.turn(),
                turn,
                "the open turn",
            ) & expect(unless_unsure, step.count() == Some(turns.latest_step()), step, "the current step")
                & expect(
                    by.when(!self.may_have_lost_provider),
                    Some(chain[2]) == self.provider,
                    provider,
                    "that of the last request/header",
                )
                & expect(by, stated_id.is_name() || is_implied, stated_id, NAME)
                & expect(by, stated.count().is_some(), stated, COUNT)
                & expect(
                    unless_gap,
                    number == next,
                    stated,
                    "one more than the last retry of this step and policy",
                )
                & expect(
                    unless_gap,
                    keeps_id,
                    stated_id,
                    "one id for all retries of this step and policy, and no others",
                );
        self.chains.insert(chain, (id, number));
        self.retries.insert((id, number), Retry { position: [turn_print, step_print], is_started: false });
        is_in_order
    }

    fn start_retry(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) -> bool {
        let [turn, step, id, number] = event.data.pick(["turn", "step", "retryId", "retry"], |_| {});
        let (by, unless_gap) = (event.structure_readers(), self.unless_gap(event));
        let retry = number.count().and_then(|number| self.retries.get_mut(&(id.fingerprint(), number)));
        let Some(retry) = retry.filter(|retry| !retry.is_started) else {
            report.fault(
                Rule::Retry,
                unless_gap,
                event.row,
                "starts a retry that no llm/retry schedules, or starts it again",
            );
            return false;
        };
        retry.is_started = true;
        [turn, step].into_iter().zip(retry.position).fold(true, |all, (value, scheduled)| {
            all & report.expect(
                Rule::Retry,
                by,
                value.fingerprint() == scheduled,
                value,
                "the same as in its llm/retry",
            )
        })
    }
}
