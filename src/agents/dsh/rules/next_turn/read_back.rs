//! Checks the stored members that DSH does not look at when it opens a log, but reads back as it prepares a turn.
//!
//! If such a member is missing or has the wrong type, DSH throws, or builds a new row that it cannot store. The turn
//! fails before anything supersedes the member, so all later turns fail too. These are not shapes of `data/`, because
//! DSH takes far more than a shape would: a value of any type may do, as long as it is there and is not `null`.

use super::super::event::CheckedEvent;
use super::super::message::NAME;
use super::super::report::{ReaderSet, RuleReport};
use super::super::vocabulary::Release;
use super::{MOST_HELD_PER_RULE, PendingProblem, TurnEffect};
use crate::agents::dsh::model::EventKind;
use crate::agents::{Problem, Rule};
use crate::rows::json::Value;

/// At most this many changes of one message are reported.
const MOST_CHANGES: usize = 64;

/// The problems in the rows, other than messages, that the next turn reads back.
#[derive(Default)]
pub struct ReadBackRows {
    /// DSH goes through the tools of every request header, and these problems stop it.
    unreadable_tools: Vec<Problem>,
    /// Each of the other fields has the problems of the last row of its kind.
    nameless_tools: Vec<Problem>,
    stop: Option<Problem>,
    selection: Vec<Problem>,
    agent_preset: Option<Problem>,
}

impl ReadBackRows {
    pub fn event(&mut self, event: &CheckedEvent<'_>, target: Release, report: &mut RuleReport) {
        let data = event.data;
        if event.kind == EventKind::RequestHeader {
            let [config, tools] = data.get("header").pick(["config", "tools"], |_| {});
            let stop = config.get("stop");
            let holds = !stop.exists() || stop.is_array() || !ReaderSet::FROM_V3.contains(target);
            self.stop = expect(holds, stop, "an array", "compare its request with this one", report);
            if ReaderSet::FROM_V4.contains(target) {
                self.tools(tools, report);
            }
        } else if event.name == "model/selection" {
            let [provider, model, effort] = data.pick(["provider", "model", "reasoningEffort"], |_| {});
            let names = [provider, model].into_iter().chain(effort.exists().then_some(effort));
            let check = |name: Value<'_>| expect(name.is_name(), name, NAME, "run in `dsh web`", report);
            self.selection = names.filter(|_| !data.is_nullish()).filter_map(check).collect();
        } else if event.name == "agent-preset/selected" {
            let preset = data.get("agentPreset");
            let holds = preset.is_string() || preset.raw() == b"null";
            self.agent_preset = expect(holds, preset, "a string", "run in `dsh web`", report);
        }
    }

    fn tools(&mut self, tools: Value<'_>, report: &mut RuleReport) {
        self.nameless_tools.clear();
        if self.unreadable_tools.len() >= MOST_HELD_PER_RULE {
            return report.suspend(Rule::RequestHeader);
        }
        let problem = |at: Value<'_>, text: &str, fix: &str| {
            let fix = || format!("{fix}, or run `sessionfs repair`");
            (!report.is_refused_within(at))
                .then(|| report.warning_at(Rule::RequestHeader, at, text).with_fix(fix()))
        };
        if tools.exists() && !tools.is_array() {
            let text =
                "is not an array, and the next turn fails as it goes through the tools of all requests";
            self.unreadable_tools.extend(problem(tools, text, "make it an array"));
        }
        for tool in tools.items().filter(|tool| !tool.get("name").is_name()) {
            if tool.is_nullish() {
                let text = "is null, and the next turn fails as it goes through the tools of all requests";
                self.unreadable_tools.extend(problem(tool, text, "delete it"));
            } else {
                let text =
                    "is a tool without a name, and the next turn fails as it announces which tools are gone";
                self.nameless_tools.extend(problem(tool, text, "give it a name"));
            }
        }
    }

    /// DSH need not compare the requests for a model that is sent updates, and `sends_updates` says if this one is.
    pub fn finish(self, sends_updates: bool) -> impl Iterator<Item = PendingProblem> {
        let (compared, not_compared) = if sends_updates { (None, self.stop) } else { (self.stop, None) };
        let certain = self.unreadable_tools.into_iter().chain(self.nameless_tools).chain(compared);
        let possible = self.selection.into_iter().chain(self.agent_preset).chain(not_compared);
        (certain.map(|problem| PendingProblem { problem, effect: TurnEffect::Fails }))
            .chain(possible.map(|problem| PendingProblem { problem, effect: TurnEffect::MayFail }))
    }
}

/// Whether a message with this source is a *baseline*, which gives the model all files such as `AGENTS.md` at once.
pub fn is_baseline(source: Value<'_>) -> bool {
    source.get("kind").is("agent-instructions") && source.get("baseline").is_true()
}

/// Checks the source of a baseline. When DSH replaces the last one, it copies the scope and the path of each file that
/// is gone into the new one. It does so whenever `baselineIdentity` differs from that of its present settings and folder.
pub fn check_baseline(source: Value<'_>, report: &RuleReport) -> Vec<PendingProblem> {
    let [changes, identity] = source.pick(["changes", "baselineIdentity"], |_| {});
    let check = |holds: bool, at: Value<'_>, wanted: &str, is_always_read: bool| {
        let problem = expect(holds, at, wanted, "replace these instructions", report)?;
        let is_certain = is_always_read && !identity.is_string();
        Some(PendingProblem {
            problem,
            effect: if is_certain { TurnEffect::Fails } else { TurnEffect::MayFail },
        })
    };
    let copied = changes.items().filter(|change| !change.get("action").is("remove"));
    let of_changes = copied.filter_map(|change| {
        let [scope, path] = change.pick(["scope", "path"], |_| {});
        check(change.is_object(), change, "an object", true)
            .or_else(|| check(scope.exists() || !change.is_object(), scope, "a string", true))
            .or_else(|| check(path.exists() || !scope.exists(), path, "a string", false))
    });
    check(changes.is_array(), changes, "an array", true)
        .into_iter()
        .chain(of_changes.take(MOST_CHANGES))
        .collect()
}

/// Makes a problem unless `holds` is true, or the value is already reported for keeping the log from opening.
fn expect(holds: bool, at: Value<'_>, wanted: &str, purpose: &str, report: &RuleReport) -> Option<Problem> {
    (!holds && !report.is_refused_within(at)).then(|| {
        let text = format!("is {at}, but must be {wanted} for the next turn to {purpose}");
        Problem { blocks_save: true, ..report.warning_at(Rule::ReadBack, at, text) }
    })
}
