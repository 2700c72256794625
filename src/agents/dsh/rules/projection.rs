//! Checks the values from which DSH derives a session's title, todos, plan mode and similar state.
//!
//! DSH calls this state a projection, and computes it when it opens a log. A value of the wrong type makes the
//! opening fail. Some values fail at once, and others fail only if no later row supersedes them.

use super::event::CheckedEvent;
use super::message::NAME;
use super::payload::check_distinct_routes;
use super::shape::Shapes;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::rules::report::{ReaderSet, RuleReport};
use crate::agents::{Platform, Problem, Rule};
use crate::rows::json::Value;

/// A part of the state that depends only on the last row of its kind.
#[derive(Clone, Copy)]
enum Latest {
    Title,
    Todos,
    PlanMode,
    Directory,
    ContextWindow,
}

/// The rules about the state that DSH derives when it opens a log.
#[derive(Debug, Default)]
pub struct ProjectionRules {
    /// The problems in the last row of each kind, indexed by [`Latest`].
    latest: [Vec<Problem>; 5],
    has_model_policy: bool,
    is_plan_command_running: bool,
    is_subagent: bool,
    platform: Platform,
}

impl ProjectionRules {
    pub fn new(platform: Platform) -> Self {
        Self { platform, ..Self::default() }
    }

    pub fn event(&mut self, event: &CheckedEvent<'_>, shapes: &'static Shapes, report: &mut RuleReport) {
        let data = event.data;
        if data.raw() == b"null" && reads_data(event.kind) {
            report.expect(Rule::Projection, ReaderSet::ALL, false, data, "an object");
            return;
        }
        let platform = self.platform;
        let mut expect_latest = |which: Latest, key, holds: &dyn Fn(Value<'_>) -> bool, wanted| {
            let value = data.get(key);
            let problem = (!holds(value))
                .then(|| report.problem_expecting(Rule::Projection, ReaderSet::ALL, value, wanted));
            self.latest[which as usize] = problem.flatten().into_iter().collect();
        };
        match event.kind {
            EventKind::Title => expect_latest(
                Latest::Title,
                "title",
                &|title| title.is_name() || title.raw() == b"null",
                NAME,
            ),
            EventKind::PlanMode => expect_latest(
                Latest::PlanMode,
                "active",
                &|active| matches!(active.raw(), b"true" | b"false"),
                "true or false",
            ),
            EventKind::WorkingDirectory => expect_latest(
                Latest::Directory,
                "cwd",
                &|cwd| is_directory(cwd, platform),
                "an absolute path",
            ),
            EventKind::RequestContext if !data.is_object() && report.concerns(ReaderSet::FROM_V4) => {
                report.expect(Rule::Projection, ReaderSet::FROM_V4, false, data, "an object");
            }
            EventKind::RequestContext => {
                expect_latest(
                    Latest::ContextWindow,
                    "contextWindow",
                    &|size| !size.exists() || size.count() > Some(0),
                    "a whole number above 0",
                );
            }
            EventKind::Todos => {
                let check = |report: &mut RuleReport| {
                    shapes.check("shownTodos", data.get("todos"), Rule::Projection, ReaderSet::ALL, report)
                };
                self.latest[Latest::Todos as usize] = report.capture(check);
            }
            EventKind::TurnStart => self.latest[Latest::Todos as usize].clear(),
            EventKind::TurnEnd if self.is_subagent => {
                let reason = data.get("reason");
                report.expect(
                    Rule::Projection,
                    ReaderSet::FROM_V4,
                    !reason.is_nullish(),
                    reason,
                    "an object",
                );
            }
            EventKind::Descriptor => self.is_subagent = true,
            EventKind::CommandRun | EventKind::CommandDone => self.plan_command(event, report),
            EventKind::ModelPolicy if !std::mem::replace(&mut self.has_model_policy, true) => {
                let routes = data.get("allowedModels");
                shapes.check("allowedRoutes", routes, Rule::Projection, ReaderSet::ALL, report);
                check_distinct_routes(routes, Rule::Projection, ReaderSet::ALL, report);
            }
            _ => {}
        }
    }

    pub fn finish(self, report: &mut RuleReport) {
        self.latest.into_iter().flatten().for_each(|problem| report.add(problem));
    }

    fn plan_command(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) {
        let [id, name, arguments, kind] = event.data.pick(["commandId", "name", "args", "kind"], |_| {});
        if event.kind == EventKind::CommandDone {
            let is_safe =
                std::mem::take(&mut self.is_plan_command_running) || id.exists() || !kind.is("success");
            report.expect(Rule::Projection, ReaderSet::ALL, is_safe, id, NAME);
        } else if name.is("plan") && arguments.exists() {
            self.is_plan_command_running = true;
            report.expect(Rule::Projection, ReaderSet::ALL, arguments.is_string(), arguments, "a string");
        }
    }
}

fn is_directory(cwd: Value<'_>, platform: Platform) -> bool {
    cwd.raw() == b"null" || cwd.bytes().is_some_and(|cwd| platform.is_absolute(&cwd))
}

/// Whether every release reads a member of `data` in an event of this kind, and so fails if `data` is `null`.
fn reads_data(kind: EventKind) -> bool {
    use EventKind::*;
    matches!(
        kind,
        TurnStart | StepStart | ToolCall | Setting | Retry | RetryStarted | CommandRun | CommandDone
    ) || matches!(kind, PlanMode | Title | Todos | RequestContext | WorkingDirectory)
}
